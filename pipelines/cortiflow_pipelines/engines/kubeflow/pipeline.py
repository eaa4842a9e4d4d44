"""The Kubeflow pipeline, generated from the list of stages. docs/kubeflow.md explains its shape."""

import hashlib
import inspect
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml
from kfp import compiler, dsl, kubernetes

import cortiflow
from cortiflow_pipelines.engines.packing import AUDIT_LOOPS, loops
from cortiflow_pipelines.planning.stages import PHASES, STAGES, AnyStage

_GIB = 1 << 30
_RETRIES = 2
_USER = 10001
_SECRET = "cortiflow-credentials"
_CONFIG_MAP = "cortiflow"
_SECRET_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "CORTIFLOW_CHAT_KEY")
_CONFIG_KEYS = ("AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "CORTIFLOW_DEVICE", "CORTIFLOW_PUSHGATEWAY")
# The whole description of a task. Kubeflow's launcher does not resolve the placeholder of the output file.
_EXECUTOR_INPUT = f"--executor-input={dsl.PIPELINE_TASK_EXECUTOR_INPUT_PLACEHOLDER}"


@dataclass(frozen=True)
class Cluster:
    """What a compiled pipeline knows of where it will run."""

    image: str
    """A repository, whose tags are VERSION-cpu and VERSION-cuda."""
    version: str = cortiflow.__version__
    gpu_nodes: tuple[str, str] = ("cortiflow/pool", "gpu")
    parallelism: int = 8
    timeout_hours: int = 12
    pod_memory: dict[str, int] = field(default_factory=dict)
    model_cache: str | None = None
    """A persistent volume claim for downloaded models."""

    def image_for(self, on_gpu: bool) -> str:
        """The tagged image of a pod.

        Parameters
        ----------
        on_gpu : bool
        """
        return f"{self.image}:{self.version}-{'cuda' if on_gpu else 'cpu'}"

    def memory(self, stage: AnyStage) -> int:
        """The memory limit of a stage's pods, in bytes.

        Parameters
        ----------
        stage : Stage
        """
        return self.pod_memory.get(stage.name, stage.memory_gib * _GIB)


def compile_pipeline(cluster: Cluster, audit: bool = False) -> str:
    """The pipeline as YAML, for upload.

    Parameters
    ----------
    cluster : Cluster
    audit : bool
        The pipeline that audits a run, instead of the one that makes it.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pipeline.yaml"
        compiler.Compiler().compile((build_audit if audit else build_pipeline)(cluster), str(path))
        return path.read_text()


def kubernetes_objects(cluster: Cluster, audit: bool = False) -> str:
    """The pipeline as Kubeflow's `Pipeline` and `PipelineVersion`. Versions are immutable, so named by content.

    Parameters
    ----------
    cluster, audit
        As for `compile_pipeline`.
    """
    text = compile_pipeline(cluster, audit)
    name = "cortiflow-audit" if audit else "cortiflow"
    specification, platform = yaml.safe_load_all(text)
    version = f"{name}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    shown = f"{name} {cluster.version}"
    specs = {
        ("Pipeline", name): {"displayName": name},
        ("PipelineVersion", version): {
            "displayName": shown,
            "pipelineName": name,
            "pipelineSpec": specification,
            "platformSpec": platform,
        },
    }
    api = "pipelines.kubeflow.org/v2beta1"
    return yaml.safe_dump_all(
        {"apiVersion": api, "kind": kind, "metadata": {"name": title}, "spec": spec}
        for (kind, title), spec in specs.items()
    )


def build_pipeline(cluster: Cluster) -> Any:
    """kfp's pipeline of a run: `plan`, each phase's loops after the last one's, `publish`, and `finish` at any exit.

    Parameters
    ----------
    cluster : Cluster
    """
    limits = json.dumps({name: cluster.memory(stage) for name, stage in STAGES.items()})
    loop_names = [name for stage in STAGES.values() for name, _ in loops(stage)]
    plan = _component(
        "plan",
        cluster.image_for(False),
        {"study": str, **dict.fromkeys(loop_names, dsl.OutputPath(list[str]))},
        lambda given: ["plan", "--study", given["study"], "--limits", limits, _EXECUTOR_INPUT],
    )
    publish = _component(
        "publish",
        cluster.image_for(False),
        {"scores": dsl.Output[dsl.Metrics], "report": dsl.Output[dsl.HTML]},
        lambda given: ["publish", "--page", given["report"].path, _EXECUTOR_INPUT],
    )
    finish = _component(
        "finish", cluster.image_for(False), {"study": str}, lambda given: ["finish", "--study", given["study"]]
    )
    fan_outs = {
        name: _fan_out(cluster, stage, name, on_gpu) for stage in STAGES.values() for name, on_gpu in loops(stage)
    }

    def pipeline(study: str, store: str) -> None:
        """Runs a Cortiflow study, computing only what the store lacks.

        Args:
            study: The study file, as s3://bucket/path/study.yaml.
            store: Where results are kept, as s3://bucket/path.
        """
        shared = {"store": store, "run": dsl.PIPELINE_JOB_ID_PLACEHOLDER}
        with dsl.ExitHandler(_configure(finish(study=study, **shared), cluster), name="study"):
            planned = _configure(plan(study=study, **shared), cluster, downloads_models=True)
            before = [planned]
            for phase in PHASES:
                before = [
                    fan_outs[name](batches=planned.outputs[name], store=store).after(*before).set_caching_options(False)
                    for stage in phase
                    for name, _ in loops(stage)
                ]
            _configure(publish(**shared), cluster).after(*before)

    pipeline.__annotations__.pop("return")
    return dsl.pipeline(name="cortiflow")(pipeline)


def build_audit(cluster: Cluster) -> Any:
    """kfp's pipeline of an audit. Recorded inputs are all there already, so every task can be audited at once.

    Parameters
    ----------
    cluster : Cluster
    """
    image = cluster.image_for(False)
    outputs = dict.fromkeys(dict(AUDIT_LOOPS), dsl.OutputPath(list[str]))
    plan = _component(
        "plan",
        image,
        {"study": str, "audited": str, "sample": float, **outputs},
        lambda given: [
            "plan-audit",
            *(part for n in ("study", "audited", "sample") for part in (f"--{n}", given[n])),
            _EXECUTOR_INPUT,
        ],
    )
    finish = _component("finish", image, {"study": str}, lambda given: ["finish-audit", "--study", given["study"]])
    largest = replace(max(STAGES.values(), key=cluster.memory), downloads_models=True)
    fan_outs = {name: _fan_out(cluster, largest, name, on_gpu, "--audit") for name, on_gpu in AUDIT_LOOPS}

    def pipeline(study: str, store: str, run_id: str = "latest", sample: float = 1.0) -> None:
        """Audits a past run of a Cortiflow study, and changes nothing of it.

        Args:
            study: The study's name, or its file as s3://bucket/path/study.yaml.
            store: Where its results are kept, as s3://bucket/path.
            run_id: Which run.
            sample: The share of each stage's tasks that is recomputed.
        """
        shared = {"store": store, "run": dsl.PIPELINE_JOB_ID_PLACEHOLDER}
        with dsl.ExitHandler(_configure(finish(study=study, **shared), cluster), name="audit"):
            planned = _configure(
                plan(study=study, audited=run_id, sample=sample, **shared), cluster, downloads_models=True
            )
            for name, fan_out in fan_outs.items():
                fan_out(batches=planned.outputs[name], store=store).set_caching_options(False)

    pipeline.__annotations__.pop("return")
    return dsl.pipeline(name="cortiflow-audit")(pipeline)


def _fan_out(cluster: Cluster, stage: AnyStage, name: str, on_gpu: bool, *flags: str) -> Any:
    """A loop in a pipeline of its own: kfp's local runner cannot loop over a task's output directly."""
    image = cluster.image_for(on_gpu)
    device = "cuda" if on_gpu else "cpu"
    options = ["--device", device, "--threads", str(stage.cpus), "--image", image, *flags]
    work = _component(name, image, {"batch": str}, lambda given: ["work", "--batch", given["batch"], *options])

    def loop(batches: list[str], store: str) -> None:
        with dsl.ParallelFor(batches, parallelism=cluster.parallelism) as batch:
            task = work(batch=batch, store=store, run=dsl.PIPELINE_JOB_ID_PLACEHOLDER)
            _configure(task, cluster, stage.cpus, cluster.memory(stage), stage.downloads_models)
            if on_gpu:
                task.set_accelerator_type("nvidia.com/gpu").set_accelerator_limit(1)
                kubernetes.add_toleration(task, key="nvidia.com/gpu", operator="Exists", effect="NoSchedule")
                kubernetes.add_node_selector(task, *cluster.gpu_nodes)

    loop.__annotations__.pop("return")
    return dsl.pipeline(name=f"{name}-batches".replace("_", "-"))(loop)


def _component(
    name: str, image: str, parameters: dict[str, Any], arguments: Callable[[dict[str, Any]], list[Any]]
) -> Any:
    """A container that runs `cortiflow step`. No shell is involved, so parameters stay single arguments."""
    annotations = {"store": str, "run": str, **parameters}

    def container(*values: Any) -> Any:
        given = dict(zip(annotations, values, strict=True))
        options = [*arguments(given), "--store", given["store"], "--run", given["run"]]
        return dsl.ContainerSpec(image=image, command=["cortiflow", "step"], args=options)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(key, kind, annotation=a) for key, a in annotations.items()])
    container.__name__ = name
    container.__annotations__ = annotations
    container.__signature__ = signature  # type: ignore[attr-defined]
    return dsl.container_component(container)


def _configure(
    task: Any, cluster: Cluster, cpus: int = 1, memory: int = 4 * _GIB, downloads_models: bool = False
) -> Any:
    # Kubeflow's cache keys on URIs, not on what they hold. The store is the cache.
    task.set_caching_options(False)
    size = f"{-(-memory >> 20)}Mi"
    task.set_cpu_request(str(cpus)).set_memory_request(size).set_memory_limit(size)
    seconds = cluster.timeout_hours * 3600
    # Argo counts the time of the attempts themselves against the longest back-off, which defaults to an hour.
    task.set_retry(_RETRIES, "30s", 2, f"{(_RETRIES + 1) * seconds}s", policy="Always")
    kubernetes.set_timeout(task, seconds)
    kubernetes.set_security_context(task, run_as_user=_USER, run_as_group=_USER, run_as_non_root=True)
    kubernetes.use_secret_as_env(task, _SECRET, {key: key for key in _SECRET_KEYS}, optional=True)
    kubernetes.use_secret_as_volume(task, _SECRET, "/home/cortiflow/.aws", optional=True)
    kubernetes.use_config_map_as_env(task, _CONFIG_MAP, {key: key for key in _CONFIG_KEYS}, optional=True)
    if downloads_models and cluster.model_cache:
        kubernetes.mount_pvc(task, cluster.model_cache, "/tmp/models")
    return task
