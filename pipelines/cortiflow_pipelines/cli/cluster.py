"""The commands `compile` and `submit`, and the `step` commands that the pipeline's containers run."""

import json
import os
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import psutil
import typer

import cortiflow
from cortiflow.errors import InputError
from cortiflow_pipelines.cli.options import StoreOption, StudyFile

if TYPE_CHECKING:
    from cortiflow_pipelines.engines.batch_audit import BatchAudit
    from cortiflow_pipelines.engines.batches import BatchRun
    from cortiflow_pipelines.engines.kubeflow.pipeline import Cluster

app = typer.Typer()
step = typer.Typer(help="What the Kubeflow pipeline's containers run.")
app.add_typer(step, name="step", hidden=True)

Image = Annotated[str, typer.Option(envvar="CORTIFLOW_IMAGE_REPOSITORY", help="The images' repository, without a tag.")]
ImageVersion = Annotated[str, typer.Option(help="The images' tags are this, then -cpu or -cuda.")]
GpuNodes = Annotated[str, typer.Option(metavar="LABEL=VALUE", help="Selects the nodes with GPUs.")]
Parallelism = Annotated[int, typer.Option(min=1, help="Pods at once, per stage.")]
Timeout = Annotated[int, typer.Option(min=1, help="How long a pod may run.")]
PodMemory = Annotated[list[str] | None, typer.Option(metavar="STAGE=SIZE", help="Replaces a stage's memory limit.")]
ModelCache = Annotated[str | None, typer.Option(metavar="CLAIM", help="A volume claim for downloaded models.")]
Namespace = Annotated[str | None, typer.Option(help="Your namespace, on a multi-user server.")]
ServiceAccount = Annotated[str | None, typer.Option(help="The pods' service account.")]
Required = Annotated[str, typer.Option()]
_GPU_NODES = "cortiflow/pool=gpu"


def cluster_settings(
    image: str,
    version: str = cortiflow.__version__,
    nodes: str = _GPU_NODES,
    parallelism: int = 8,
    hours: int = 12,
    memory: list[str] | None = None,
    cache: str | None = None,
) -> "Cluster":
    """Check the options that `compile`, `submit` and `audit` share.

    Parameters
    ----------
    image, version : str
        The images' repository, and the start of their tags.
    nodes : str
        `LABEL=VALUE` of the nodes with GPUs.
    parallelism : int
        Pods at once, per stage.
    hours : int
        How long a pod may run.
    memory : list of str, optional
        `STAGE=SIZE` for each limit that is replaced.
    cache : str, optional
        A volume claim for downloaded models.
    """
    if not find_spec("kfp"):
        raise InputError("this needs the extra 'kubeflow'. In Cortiflow's checkout: pip install '.[kubeflow]'")
    from cortiflow.compute.budget import memory_budget
    from cortiflow.data.names import Names
    from cortiflow_pipelines.engines.kubeflow.pipeline import Cluster
    from cortiflow_pipelines.planning.stages import STAGES

    if ":" in image.rpartition("/")[2]:
        raise InputError("--image takes a repository without a tag; give the tag's start with --image-version.")
    label, _, value = nodes.partition("=")
    if not (label and value):
        raise InputError(f"--gpu-nodes must be LABEL=VALUE, not '{nodes}'.")
    sizes = (item.partition("=") for item in memory or [])
    limits = {Names(STAGES).find(stage, "stage"): memory_budget(size) for stage, _, size in sizes}
    return Cluster(image, version, (label, value), parallelism, hours, limits, cache)


@app.command("compile")
def compile_(
    file: Annotated[str, typer.Argument(metavar="FILE.yaml")],
    kubernetes: Annotated[bool, typer.Option("--kubernetes", help="Write objects for kubectl instead.")] = False,
    audit: Annotated[bool, typer.Option("--audit", help="Write the pipeline that audits a run instead.")] = False,
    image: Image = "cortiflow",
    image_version: ImageVersion = cortiflow.__version__,
    gpu_nodes: GpuNodes = _GPU_NODES,
    parallelism: Parallelism = 8,
    timeout_hours: Timeout = 12,
    pod_memory: PodMemory = None,
    model_cache: ModelCache = None,
) -> None:
    """Write the Kubeflow pipeline, for upload in its UI."""
    cluster = cluster_settings(image, image_version, gpu_nodes, parallelism, timeout_hours, pod_memory, model_cache)
    from cortiflow.store.locate import locate
    from cortiflow_pipelines.engines.kubeflow.pipeline import compile_pipeline, kubernetes_objects

    target = locate(file)
    # `compile` is easily mistaken for a command that takes a study file.
    if target.is_file() and not any(mark in target.read() for mark in (b"schemaVersion:", b"pipelineSpec:")):
        raise InputError(f"{target} exists and is not a pipeline. Name the file to write, such as pipeline.yaml.")
    target.write((kubernetes_objects if kubernetes else compile_pipeline)(cluster, audit).encode())
    typer.echo(f"Wrote {target}, for the images {cluster.image_for(False)} and {cluster.image_for(True)}.")


@app.command()
def submit(
    study: StudyFile,
    store: StoreOption,
    host: Annotated[str, typer.Option(envvar="CORTIFLOW_KUBEFLOW_HOST", help="The URL of Kubeflow Pipelines.")],
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the run, and fail if it does.")] = False,
    cron: Annotated[str | None, typer.Option(help="Run on this schedule instead, such as '0 2 * * *'.")] = None,
    namespace: Namespace = None,
    service_account: ServiceAccount = None,
    image: Image = "cortiflow",
    image_version: ImageVersion = cortiflow.__version__,
    gpu_nodes: GpuNodes = _GPU_NODES,
    parallelism: Parallelism = 8,
    timeout_hours: Timeout = 12,
    pod_memory: PodMemory = None,
    model_cache: ModelCache = None,
) -> None:
    """Run a study on Kubeflow, once or on a schedule."""
    cluster = cluster_settings(image, image_version, gpu_nodes, parallelism, timeout_hours, pod_memory, model_cache)
    from cortiflow_pipelines.engines.kubeflow import client

    client.submit(study, store, client.Server(host, namespace, service_account), cluster, wait, cron)


def _run(store: str, run: str) -> "BatchRun":
    from cortiflow_pipelines.engines.batches import BatchRun
    from cortiflow_pipelines.engines.kubeflow.steps import open_state

    return BatchRun(open_state(store.strip(), run))


def _audit(store: str, run: str) -> "BatchAudit":
    from cortiflow_pipelines.engines.batch_audit import BatchAudit
    from cortiflow_pipelines.engines.kubeflow.steps import open_state

    return BatchAudit(open_state(store.strip(), run))


@step.command()
def plan(store: Required, run: Required, study: Required, limits: Required, executor_input: Required) -> None:
    """Freeze a plan, and list the batches of its missing tasks."""
    from cortiflow_pipelines.engines.kubeflow import steps

    steps.plan(_run(store, run), study.strip(), json.loads(limits), executor_input)


@step.command()
def work(
    store: Required,
    run: Required,
    batch: Required,
    device: Required,
    image: Required,
    threads: int = 1,
    audit: bool = False,
) -> None:
    """Run or audit one batch."""
    # Before numpy and torch load, or they would start a thread for every core of the node.
    os.environ.update(OMP_NUM_THREADS=str(min(threads, psutil.cpu_count() or 1)), CORTIFLOW_IMAGE=image)
    (_audit if audit else _run)(store, run).work(batch, device)


@step.command()
def publish(store: Required, run: Required, page: Required, executor_input: Required) -> None:
    """Write the results, and hand the scores and the report to Kubeflow."""
    from cortiflow_pipelines.engines.kubeflow import steps

    steps.publish(_run(store, run), executor_input, page)


@step.command()
def finish(store: Required, run: Required, study: Required) -> None:
    """Record how the run ended, and fail if it did."""
    _run(store, run).finish(study.strip())


@step.command()
def plan_audit(
    store: Required, run: Required, study: Required, audited: Required, executor_input: Required, sample: float = 1
) -> None:
    """List the batches of an audit."""
    from cortiflow_pipelines.engines.kubeflow import steps

    steps.plan_audit(_audit(store, run), study.strip(), audited.strip(), sample, executor_input)


@step.command()
def finish_audit(store: Required, run: Required, study: Required) -> None:
    """Gather an audit's findings, and fail if it did."""
    if not _audit(store, run).finish(study.strip()):
        raise typer.Exit(1)
