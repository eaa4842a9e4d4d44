"""Prometheus metrics, pushed once when a run or an audit ends.

Labels are the study, the stage and a status or direction: never a subject, a key or a run, so a study's
series stay a few dozen however often it runs.
"""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, get_args

from cortiflow.record import RunRecord, TaskRecord, TaskStatus
from cortiflow.store.store import Store
from cortiflow_pipelines.planning.stages import STAGES

_TIMEOUT_SECONDS = 5


def push_metrics(study: str, store: Store | None = None, record: RunRecord | None = None) -> None:
    """Push a run's outcome, and by stage its tasks' counts and costs.

    Parameters
    ----------
    study : str
        Its label.
    store : Store, optional
        Its manifests give the costs.
    record : RunRecord, optional
        Without one, planning failed.
    """

    def measure(gauge: Any) -> None:
        succeeded = bool(record and record.state == "succeeded")
        gauge("last_run_failed", "1 if the latest run failed.").set(not succeeded)
        gauge("last_run_timestamp_seconds", "When the latest run ended.").set(time.time())
        if succeeded:  # Otherwise the gateway keeps the earlier value.
            gauge("last_success_timestamp_seconds", "When a run last succeeded.").set(time.time())
        _task_metrics(gauge, record.tasks if record else [], store)

    _push(study, measure)


def push_audit(study: str, failed: int) -> None:
    """Push an audit's outcome.

    Parameters
    ----------
    study : str
        Its label.
    failed : int
        How many checks failed.
    """

    def measure(gauge: Any) -> None:
        gauge("audit_failed_checks", "Checks that the latest audit failed.").set(failed)
        gauge("last_audit_timestamp_seconds", "When the latest audit ended.").set(time.time())

    _push(study, measure)


def _push(study: str, measure: Callable[[Any], None]) -> None:
    """To the gateway that CORTIFLOW_PUSHGATEWAY names, if any."""
    if not (gateway := os.environ.get("CORTIFLOW_PUSHGATEWAY")):
        return
    from prometheus_client import CollectorRegistry, Gauge, pushadd_to_gateway

    registry = CollectorRegistry()
    try:
        measure(lambda name, meaning, *labels: Gauge(name, meaning, labels, namespace="cortiflow", registry=registry))
        pushadd_to_gateway(gateway, "cortiflow", registry, {"study": study}, timeout=_TIMEOUT_SECONDS)
    except Exception as error:  # Monitoring never fails a run. The address may hold a password.
        print(f"Warning: metrics were not pushed ({type(error).__name__}).", file=sys.stderr)


def _task_metrics(gauge: Any, tasks: list[TaskRecord], store: Store | None) -> None:
    count = gauge("tasks", "Tasks of the latest run; cached ones are cache hits.", "stage", "status")
    seconds = gauge("task_seconds", "Time spent in the latest run's computed tasks.", "stage")
    longest = gauge("longest_task_seconds", "The longest of those tasks.", "stage")
    memory = gauge("peak_memory_bytes", "The highest resident memory in any of them.", "stage")
    moved = gauge("moved_bytes", "Bytes that they read and wrote.", "stage", "direction")
    speed = gauge("targets_per_second", "Targets fitted per second of task time; 0 if none were.")
    statuses = Counter((task.stage, task.status) for task in tasks)
    for stage in STAGES:
        for status in get_args(TaskStatus):
            count.labels(stage, status).set(statuses[stage, status])
        keys = [task.key for task in tasks if (task.stage, task.status) == (stage, "computed")]
        manifests = [store.manifest(key) for key in keys] if store else []
        times = [manifest["seconds"] for manifest in manifests]
        seconds.labels(stage).set(sum(times))
        longest.labels(stage).set(max(times, default=0))
        memory.labels(stage).set(max((manifest["peak_memory"] for manifest in manifests), default=0))
        for direction in ("read", "written"):
            moved.labels(stage, direction).set(sum(manifest[f"bytes_{direction}"] for manifest in manifests))
        if targets := sum(manifest["attributes"].get("fitted_targets", 0) for manifest in manifests):
            speed.set(targets / max(sum(times), 1e-3))
