"""Packing missing tasks into pods."""

import math

from cortiflow_pipelines.plan import Task, units
from cortiflow_pipelines.stages import STAGES, Stage

MOST_PODS_PER_STAGE = 32
"""Argo keeps every pod's status in one Kubernetes object, which must stay near 1 MB."""
_SECONDS_WORTH_A_POD = 120
_GPU_SPEEDUP = 20  # a guess, which only makes GPU pods fewer


def loop_name(stage: Stage, on_gpu: bool) -> str:
    return f"{stage.name}_gpu" if on_gpu else stage.name


def loops(stage: Stage) -> list[tuple[str, bool]]:
    """A stage's loops, and whether each runs on a GPU. Without a GPU the plan leaves the second empty."""
    return [(loop_name(stage, on_gpu), on_gpu) for on_gpu in ((False, True) if stage.uses_gpu else (False,))]


def pack(tasks: list[Task], gpu: bool) -> dict[str, dict[str, list[str]]]:
    """For every loop, its batches by id, each with the keys of consecutive tasks of about equal total time."""
    packed: dict[str, dict[str, list[str]]] = {name: {} for stage in STAGES.values() for name, _ in loops(stage)}
    for stage in STAGES.values():
        for name, on_gpu in loops(stage):
            own = [task for task in tasks if task.stage == stage.name and on_gpu == (gpu and task.accelerated)]
            total, elapsed = sum(task.estimate.seconds for task in own), 0.0
            count = min(MOST_PODS_PER_STAGE, math.ceil(total / _SECONDS_WORTH_A_POD / (_GPU_SPEEDUP if on_gpu else 1)))
            for unit in units(own):
                seconds = sum(task.estimate.seconds for task in unit)
                number = int(count * (elapsed + seconds / 2) / total)
                packed[name].setdefault(f"{name}-{number}", []).extend(task.key for task in unit)
                elapsed += seconds
    return packed
