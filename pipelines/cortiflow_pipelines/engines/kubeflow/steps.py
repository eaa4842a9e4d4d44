"""What is particular to Kubeflow in the pipeline's containers: their loops' lists, and what its UI shows."""

import json
import os
import re
from collections import Counter
from pathlib import Path

from cortiflow.compute.budget import format_size
from cortiflow.errors import InputError
from cortiflow.record import RunRecord
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines import display
from cortiflow_pipelines.engines.batch_audit import BatchAudit
from cortiflow_pipelines.engines.batch_state import BatchState, Scheduler
from cortiflow_pipelines.engines.batches import BatchRun
from cortiflow_pipelines.engines.packing import Batch, BatchLimits
from cortiflow_pipelines.runs.outputs import page_of
from cortiflow_pipelines.workers.failures import raise_failures

KUBEFLOW = Scheduler("kubeflow", job="pod", limits=BatchLimits(per_loop=32, in_all=256))
"""Argo keeps every pod's status in one Kubernetes object, which must stay near 1 MB."""


def open_state(store: str, run: str) -> BatchState:
    """The state that the pods of one run share.

    Parameters
    ----------
    store : str
        Its URI, which must be on S3.
    run : str
        Kubeflow's id of the run.
    """
    if not store.lower().startswith("s3://"):
        raise InputError("the pipeline's store must be s3://...: pods share no other storage.")
    if not re.fullmatch(r"\w[\w.-]*", run):
        raise InputError(f"Kubeflow gave {run!r} as the run's id. This needs Kubeflow Pipelines 2.18.")
    return BatchState(Store(locate(store)), KUBEFLOW, run)


def plan(run: BatchRun, study: str, pod_memory: dict[str, int], executor_input: str) -> None:
    """Plan a run, and give Kubeflow each loop's batch ids.

    Parameters
    ----------
    run : BatchRun
    study : str
        The study file.
    pod_memory : dict of str to int
        The pods' limits in bytes, by stage.
    executor_input : str
        Kubeflow's description of this step, as JSON. It names the files of the step's outputs.
    """
    with run.refusing(study):
        gpu = _has_gpu()
    batches = run.plan(study, pod_memory, gpu)
    _warn_of_size(batches, pod_memory)
    _write_loops(batches, executor_input)


def plan_audit(audit: BatchAudit, study: str, audited: str, sample: float, executor_input: str) -> None:
    """Plan an audit, and give Kubeflow each loop's batch ids.

    Parameters
    ----------
    audit : BatchAudit
    study, audited, sample
        As for `BatchAudit.plan`.
    executor_input : str
        As for `plan`.
    """
    _write_loops(audit.plan(study, audited, sample, _has_gpu()), executor_input)


def publish(run: BatchRun, executor_input: str, page: str) -> None:
    """Conclude a run, and hand Kubeflow's UI the headline scores and the report. It fails if the run did.

    Parameters
    ----------
    run : BatchRun
    executor_input : str
        As for `plan`.
    page : str
        The file in which Kubeflow expects the report.
    """
    record = run.conclude()
    raise_failures(record.failures)
    _write_file(page, page_of(record, run.state.store))
    outputs = json.loads(executor_input)["outputs"]
    scores = outputs["artifacts"]["scores"]["artifacts"][0]
    metrics = {"name": scores.get("name", ""), "uri": scores["uri"], "metadata": _headline(record)}
    _write_file(outputs["outputFile"], json.dumps({"artifacts": {"scores": {"artifacts": [metrics]}}}))
    display.show_summary(record.summary, record.single_trials, record.fdr)


def _has_gpu() -> bool:
    device = os.environ.get("CORTIFLOW_DEVICE", "cpu").strip().lower()
    if device not in ("cpu", "cuda"):
        raise InputError(f"the cluster's CORTIFLOW_DEVICE must be cpu or cuda, not '{device}'.")
    return device == "cuda"


def _write_loops(batches: list[Batch], executor_input: str) -> None:
    for loop, output in json.loads(executor_input)["outputs"]["parameters"].items():
        _write_file(output["outputFile"], json.dumps([batch.id for batch in batches if batch.loop.name == loop]))


def _warn_of_size(batches: list[Batch], pod_memory: dict[str, int]) -> None:
    tasks = [task for batch in batches for task in batch.tasks]
    most_pods = KUBEFLOW.limits.per_loop
    for stage, count in Counter(task.stage for task in tasks).items():
        if count > 10 * most_pods:
            display.say(
                f"Warning: {count:,} {stage} tasks share at most {most_pods} pods, "
                "to stay within Kubernetes' size limits."
            )
        need = max(task.estimate.memory for task in tasks if task.stage == stage)
        if need > pod_memory[stage]:
            display.say(
                f"Warning: a {stage} task may need {format_size(need)}, but its pod has "
                f"{format_size(pod_memory[stage])}. Compile the pipeline with --pod-memory {stage}=SIZE."
            )


def _headline(record: RunRecord) -> dict[str, float]:
    """Per model rather than per subject, so that runs of a growing cohort can be compared in the UI."""
    metrics: dict[str, float] = {"subjects": len(record.dataset.counts)}
    metrics["tasks computed"] = sum(task.status == "computed" for task in record.tasks)
    for model in record.study["models"]:
        rows = [row for row in record.summary if row.model == model and row.scored_targets]
        if rows:
            metrics[f"{model}: mean r"] = sum(row.mean_r or 0 for row in rows) / len(rows)
            metrics[f"{model}: max r"] = max(row.max_r or 0 for row in rows)
            metrics[f"{model}: significant targets"] = sum(row.significant_targets for row in rows)
    return metrics


def _write_file(path: str, text: str) -> None:
    locate(Path(path)).write(text.encode())
