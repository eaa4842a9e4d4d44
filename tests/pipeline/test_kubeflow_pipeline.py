"""The compiled pipeline, and its steps run one by one. tests/cluster runs them in containers."""

import json
from pathlib import Path

import numpy as np
import pytest
import typer
import yaml

import cortiflow
from cortiflow.errors import InputError
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.engines import running
from cortiflow_pipelines.engines.batch_state import BatchState
from cortiflow_pipelines.engines.batches import BatchRun
from cortiflow_pipelines.engines.kubeflow import steps
from cortiflow_pipelines.engines.kubeflow.pipeline import Cluster, compile_pipeline, kubernetes_objects
from cortiflow_pipelines.engines.packing import loops, pack
from cortiflow_pipelines.planning.stages import PHASES, STAGES
from cortiflow_pipelines.workers import pool
from cortiflow_pipelines.workers.worker import Failure
from services import SECRET, upload
from studies import cortiflow as command
from studies import scene_study

REPOSITORY = Path(__file__).parents[2]
LIMITS = dict.fromkeys(STAGES, 16 << 30)
LOOPS = [name for stage in STAGES.values() for name, _ in loops(stage)]


@pytest.fixture(scope="module")
def compiled():
    return compile_pipeline(Cluster("cortiflow"))


def test_the_checked_in_pipelines_are_current(compiled):
    assert (REPOSITORY / "pipelines/cortiflow.yaml").read_text() == compiled, "run 'make pipelines'"
    native = REPOSITORY / "k8s/components/native-pipeline/pipeline.yaml"
    assert native.read_text() == kubernetes_objects(Cluster("cortiflow")), "run 'make pipelines'"


def test_the_pipeline_is_small_static_and_never_cached(compiled):
    spec, _ = yaml.safe_load_all(compiled)
    assert len(compiled) < 300_000
    assert set(spec["root"]["inputDefinitions"]["parameters"]) == {"study", "store"}
    dags = [component["dag"] for component in [spec["root"], *spec["components"].values()] if "dag" in component]
    assert not any("outputs" in dag for dag in dags)  # Nothing is collected from loops.
    tasks = {name: task for dag in dags for name, task in dag["tasks"].items() if "for-loop" not in name}
    assert not any(task.get("cachingOptions") for task in tasks.values())
    for task in (task for dag in dags for task in dag["tasks"].values()):
        if "parameterIterator" in task:
            assert task["iteratorPolicy"] == {"parallelismLimit": 8}
        if "executorLabel" in spec["components"][task["componentRef"]["name"]]:
            assert task["retryPolicy"]["maxRetryCount"] == 2
    assert tasks["finish"]["triggerPolicy"]["strategy"] == "ALL_UPSTREAM_TASKS_COMPLETED"
    before = {"plan"}
    for phase in PHASES:
        names = {f"{name}-batches".replace("_", "-") for stage in phase for name, _ in loops(stage)}
        assert all(set(tasks[name]["dependentTasks"]) >= before for name in names)
        before = names
    assert set(tasks["publish"]["dependentTasks"]) == before


def test_only_gpu_loops_ask_for_gpus(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    options = ["--image", "example/lab", "--gpu-nodes", "pool=a100", "--pod-memory", "fit=48GiB"]
    assert command("compile", tmp_path / "p.yaml", *options, "--model-cache", "models").returncode == 0
    assert SECRET not in (tmp_path / "p.yaml").read_text()
    spec, platform = yaml.safe_load_all((tmp_path / "p.yaml").read_text())
    pods = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    assert set(pods) == {f"exec-{name}".replace("_", "-") for name in [*LOOPS, "plan", "publish", "finish"]}
    for name, executor in spec["deploymentSpec"]["executors"].items():
        container, on_gpu = executor["container"], name.endswith("-gpu")
        assert container["image"] == f"example/lab:{cortiflow.__version__}-{'cuda' if on_gpu else 'cpu'}"
        assert container["resources"].get("accelerator", {}).get("resourceType") == (
            "nvidia.com/gpu" if on_gpu else None
        )
        assert pods[name].get("nodeSelector") == ({"labels": {"pool": "a100"}} if on_gpu else None)
        assert ("tolerations" in pods[name]) == on_gpu
        assert (container["resources"]["resourceMemoryLimit"] == "49152Mi") == name.startswith("exec-fit")
        assert ("pvcMount" in pods[name]) == (name.split("-")[1] in ("plan", "lexicon", "features", "label"))
        assert pods[name]["activeDeadlineSeconds"] == "43200"


def test_compile_does_not_overwrite_a_study(tmp_path):
    (tmp_path / "study.yaml").write_text("name: mine")
    assert command("compile", tmp_path / "study.yaml").returncode == 2
    assert (tmp_path / "study.yaml").read_text() == "name: mine"


def plan(run, study, folder):
    outputs = {name: {"outputFile": str(folder / "outputs" / name)} for name in LOOPS}
    steps.plan(run, str(study), LIMITS, json.dumps({"outputs": {"parameters": outputs}}))
    return {name: json.loads((folder / "outputs" / name).read_text()) for name in LOOPS}


def test_a_study_of_true_size_is_packed_into_few_pods(tmp_path, monkeypatch, capsys):
    """8 subjects × 12 models × 20 shards, from sparse files that are never read."""
    monkeypatch.setattr("cortiflow.store.folder.LocalLocation.fingerprint", lambda file: file.name)
    (tmp_path / "responses").mkdir()
    (tmp_path / "stimuli.tsv").write_text("stimulus\n" + "".join(f"{n}\n" for n in range(10_000)))
    rows = "".join(f"{n}\t{'test' if n < 1000 else 'train'}\n" for n in range(10_000))
    (tmp_path / "samples.tsv").write_text("stimulus\tsplit\n" + rows)
    for name, width in [(f"responses/{n}", 409_600) for n in range(8)] + [(f"f{n}", 768) for n in range(12)]:
        np.lib.format.open_memmap(tmp_path / f"{name}.npy", "w+", np.float32, (10_000, width))
    study = {
        "dataset": {"kind": "arrays", "root": "."},
        "features": {f"f{n}": {"kind": "array", "path": f"f{n}.npy"} for n in range(12)},
        "models": {f"m{n}": {"features": f"f{n}"} for n in range(12)},
    }
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    run = BatchRun(BatchState(Store(locate(tmp_path / "store")), steps.KUBEFLOW, "run"))
    lists = plan(run, tmp_path / "study.yaml", tmp_path)
    assert "Warning: 1,920 fit tasks share at most 32 pods" in capsys.readouterr().out
    assert (len(lists["fit"]), lists["fit_gpu"]) == (32, [])
    assert sum(map(len, lists.values())) < 100
    assert len(json.dumps(lists)) < 2000

    tasks = running.plan_study(str(tmp_path / "study.yaml"), 1 << 33)[0].tasks
    for gpu in (False, True):
        batches = pack(tasks, gpu, steps.KUBEFLOW.limits)
        assert [task.key for batch in batches for task in batch.tasks] == [task.key for task in tasks]
        assert {batch.loop.name for batch in batches if "fit" in batch.id} == {"fit_gpu" if gpu else "fit"}
    assert {len(batch.tasks) for batch in pack(tasks, False, steps.KUBEFLOW.limits) if "fit" in batch.id} == {60}


@pytest.fixture
def on_s3(scenes, bucket):
    upload(scenes / "data", bucket / "data")
    (bucket / "study.yaml").write(json.dumps(scene_study()).encode())
    return lambda run: BatchRun(steps.open_state(str(bucket / "store"), run)), bucket / "study.yaml"


def test_with_nothing_new_no_pod_is_asked_for(on_s3, tmp_path, monkeypatch):
    open_run, study = on_s3
    monkeypatch.setenv("CORTIFLOW_DEVICE", "cuda")
    lists = plan(open_run("first"), study, tmp_path)
    assert (lists["fit"], lists["fit_gpu"]) == ([], ["fit_gpu-0"])
    assert (lists["features"], lists["features_gpu"]) == (["features-0"], [])
    for batch in (batch for batches in lists.values() for batch in batches):
        open_run("first").work(batch, "cpu")
    assert not any(plan(open_run("second"), study, tmp_path).values())
    open_run("second").finish(str(study))
    assert "scores.parquet" in (study.parent / "store/results/scenes").names()


def test_a_task_is_retried_in_its_pod_and_a_killed_pod_is_named(on_s3, tmp_path, monkeypatch, capsys):
    open_run, study = on_s3
    plan(open_run("run"), study, tmp_path)
    outcomes, run_tasks = [Failure("a passing fault", False)], pool.run_tasks
    monkeypatch.setattr(pool, "run_tasks", lambda *given: outcomes.pop() if outcomes else run_tasks(*given))
    open_run("run").work("ingest-0", "cpu")

    def killed(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(pool, "run_tasks", killed)
    with pytest.raises(KeyboardInterrupt):
        open_run("run").work("responses-0", "cpu")
    with pytest.raises(typer.Exit):
        open_run("run").finish(str(study))
    assert "responses (subject sim01): its pod ended without a result" in capsys.readouterr().err


def test_a_wrong_study_is_named_by_the_exit_step(on_s3, tmp_path):
    open_run, study = on_s3
    study.write(json.dumps(scene_study(subjects=["sim9"])).encode())
    with pytest.raises(InputError):
        plan(open_run("run"), study, tmp_path)
    with pytest.raises(InputError, match="plan: there is no subject 'sim9'"):
        open_run("run").finish(str(study))
    with pytest.raises(InputError, match="as the run's id"):
        open_run("{{$.pipeline_job_uuid}}")
