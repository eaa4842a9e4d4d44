"""Packing missing tasks into pods."""

import math

from cortiflow_pipelines.planning.plan import Task, units
from cortiflow_pipelines.planning.stages import STAGES, AnyStage

MOST_PODS_PER_STAGE = 32
MOST_PODS = 256
"""Argo keeps every pod's status in one Kubernetes object, which must stay near 1 MB."""
AUDIT_LOOPS = [("audit", False), ("audit_gpu", True)]
_SECONDS_WORTH_A_POD = 120
_GPU_SPEEDUP = 20  # a guess, which only makes GPU pods fewer


def loop_name(stage: AnyStage, on_gpu: bool) -> str:
    return f"{stage.name}_gpu" if on_gpu else stage.name


def loops(stage: AnyStage) -> list[tuple[str, bool]]:
    """A stage's loops, and whether each runs on a GPU. Without a GPU the plan leaves the second empty."""
    return [(loop_name(stage, on_gpu), on_gpu) for on_gpu in ((False, True) if stage.uses_gpu else (False,))]


def pack(tasks: list[Task], gpu: bool) -> dict[str, dict[str, list[str]]]:
    """For every loop, its batches by id, each with the keys of consecutive tasks of about equal total time."""
    due = {
        (name, on_gpu): [task for task in tasks if task.stage == stage.name and on_gpu == (gpu and task.accelerated)]
        for stage in STAGES.values()
        for name, on_gpu in loops(stage)
    }
    wanted = [_pods(own, on_gpu) for (_, on_gpu), own in due.items()]
    most = max(n for n in range(1, MOST_PODS_PER_STAGE + 1) if sum(min(n, count) for count in wanted) <= MOST_PODS)
    return {name: in_batches(name, own, on_gpu, most) for (name, on_gpu), own in due.items()}


def _pods(tasks: list[Task], on_gpu: bool) -> int:
    seconds = sum(task.estimate.seconds for task in tasks) / (_GPU_SPEEDUP if on_gpu else 1)
    return min(len(tasks), math.ceil(seconds / _SECONDS_WORTH_A_POD))


def in_batches(loop: str, tasks: list[Task], on_gpu: bool, most: int = MOST_PODS_PER_STAGE) -> dict[str, list[str]]:
    batches: dict[str, list[str]] = {}
    total = sum(task.estimate.seconds for task in tasks)
    elapsed = 0.0
    count = min(most, _pods(tasks, on_gpu))
    for unit in units(tasks):
        seconds = sum(task.estimate.seconds for task in unit)
        batches.setdefault(f"{loop}-{int(count * (elapsed + seconds / 2) / total)}", []).extend(
            task.key for task in unit
        )
        elapsed += seconds
    return batches
