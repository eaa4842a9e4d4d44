"""Running a task, or a group of them. Every engine does so through `run_tasks`."""

import os
import platform
import re
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import cortiflow
from cortiflow.artifacts import Output
from cortiflow.compute.budget import PROCESS_BYTES, array_budget
from cortiflow.data.dataset import in_parallel
from cortiflow.errors import InputError, StoreError
from cortiflow.stage import Job
from cortiflow.store.artifact import Artifact, Damaged
from cortiflow.store.locate import locate
from cortiflow.store.store import Missing, Store, digest
from cortiflow_pipelines.planning.libraries import library_version
from cortiflow_pipelines.planning.plan import Source, Task
from cortiflow_pipelines.planning.stages import function_of
from cortiflow_pipelines.planning.task_code import stage_code
from cortiflow_pipelines.workers.resident import releasing, watching

TaskProgress = Callable[[Task, float], None]
_LIBRARIES = "h5py himalaya nibabel nilearn numpy pillow pyarrow scikit-learn scipy torch transformers zarr".split()  # noqa: SIM905


@dataclass(frozen=True)
class Resources:
    """The device and the memory that tasks may use."""

    device: str
    memory: int
    """Bytes for the whole run."""
    processes: int = 1
    """That share the memory."""

    @property
    def arrays(self) -> int:
        """Bytes for one task's arrays."""
        return array_budget(self.memory, self.processes)


@dataclass(frozen=True)
class Failure:
    """Why a task left no artifact."""

    message: str
    """Names the stage, the subject and the cause."""
    bad_input: bool
    trace: str | None = None
    """For errors that nobody expected."""
    damage: bool = False
    """Whether an artifact was damaged or missing, so that computing that again would help."""


@cache
def versions() -> dict[str, str]:
    """Those of Cortiflow, Python and the numerical libraries, which manifests and run records keep for audits."""
    own = {"cortiflow": cortiflow.__version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}


def _no_progress(task: Task, done: float) -> None:
    """The `TaskProgress` that tells nobody."""


def run_tasks(
    tasks: Sequence[Task], store: Store, resources: Resources, progress: TaskProgress = _no_progress
) -> Failure | None:
    """Compute one unit of tasks in this process, and commit their artifacts.

    Parameters
    ----------
    tasks : sequence of Task
        One of `units`. Their inputs must be in the store.
    store : Store
    resources : Resources
    progress : callable, optional
        Told a task and the share of it that is done.

    Returns
    -------
    Failure or None
        Errors are returned rather than raised, since other tasks can go on.
    """
    shared = {name: value for name, value in tasks[0].labels.items() if all(t.labels[name] == value for t in tasks)}
    named = tasks[0].model_copy(update={"labels": shared})
    try:
        with releasing(), store.withdrawing_damage():
            if tasks[0].accelerated:
                from cortiflow.compute.device import choose_device, shrinks_to_fit

                device = str(choose_device(resources.device))
                shrinks_to_fit(_compute)(tasks, store, progress, device=device, memory=resources.arrays)
            else:
                _compute(tasks, store, progress, device="cpu", memory=resources.arrays)
    except (InputError, StoreError, OSError) as error:
        return Failure(f"{named}: {error}", isinstance(error, InputError), damage=isinstance(error, Missing))
    except Exception as error:
        if isinstance(error, MemoryError) or re.search("out of memory|can't allocate memory", str(error)):
            return Failure(f"{named}: it ran out of memory. Lower --memory or --workers, or free some.", False)
        return Failure(f"{named}: {type(error).__name__}: {error}", False, traceback.format_exc())
    return None


def _compute(tasks: Sequence[Task], store: Store, progress: TaskProgress, *, device: str, memory: int) -> None:
    stage = function_of(tasks[0].stage, tasks[0].settings)
    if stage is None or any(task.code != stage_code(stage, task.settings) for task in tasks):
        raise StoreError("the plan was made by another version of Cortiflow, or before an edit. Start the run again.")
    with ExitStack() as commits:
        work = []
        records = []
        transfers = []
        for task in tasks:
            found = in_parallel(lambda named: _input(store, *named), task.inputs.items())
            inputs = dict(zip(task.inputs, found, strict=True))
            sources = {name: locate(source.location) for name, source in task.sources.items()}
            records.append(_provenance(task, inputs, device))
            output = commits.enter_context(store.writing(task.key, records[-1]))
            typed = stage.inputs.from_flat({name: Output(task.inputs[name], inputs[name]) for name in inputs}, sources)
            job = Job(stage.output(task.key, output), device, memory, partial(progress, task))
            work.append((stage.settings.model_validate(task.settings), typed, job))
            transfers.append((found, output))
        with _measured(soft_limit=memory + PROCESS_BYTES // 2) as measures:
            if stage.together:
                stage.together(work)
            else:
                stage.function(*work[0])
        _require_planned_libraries(tasks)
        sizes = _unchanged_sizes({source.location: source for task in tasks for source in task.sources.values()})
        for task, (found, output), record in zip(tasks, transfers, records, strict=True):
            read = sum(sizes.pop(source.location, 0) for source in task.sources.values())
            read += sum(sum(artifact.transfers) for artifact in found)
            record |= measures | {"seconds": round(measures["seconds"] / len(tasks), 3)}
            record |= {"bytes_read": read, "bytes_written": sum(output.transfers)}


def _require_planned_libraries(tasks: Sequence[Task]) -> None:
    """After the work, since that is what loads them."""
    for name, planned in {pair for task in tasks for pair in task.libraries.items()}:
        if (loaded := library_version(name)) != planned:
            raise StoreError(f"the plan was made with {name} {planned}, but {loaded} was loaded. Start the run again.")


def _provenance(task: Task, inputs: dict[str, Artifact], device: str) -> dict[str, Any]:
    record = task.model_dump(mode="json", exclude={"key", "estimate", "accelerated", "group"})
    record["inputs"] = {
        name: {"key": key, "checksum": digest(inputs[name].checksums)} for name, key in task.inputs.items()
    }
    return record | {"versions": versions(), "image": os.environ.get("CORTIFLOW_IMAGE"), "device": device}


def _unchanged_sizes(sources: dict[str, Source]) -> dict[str, int]:
    def size(source: Source) -> int:
        location = locate(source.location)
        if location.fingerprint() != source.fingerprint:
            raise InputError(f"{source.location} has changed since the run was planned. Start the run again.")
        return location.size() if location.is_file() else 0

    return dict(zip(sources, in_parallel(size, sources.values()), strict=True))


def _input(store: Store, name: str, key: str) -> Artifact:
    try:
        return store.artifact(key)
    except Damaged:
        raise
    except StoreError as error:
        raise type(error)(f"its input '{name}' cannot be read: {error}") from error


@contextmanager
def _measured(soft_limit: int) -> Iterator[dict[str, Any]]:
    """Once the block has ended: its start, its duration and the process's peak memory during it."""
    record: dict[str, Any] = {"started": datetime.now(UTC).isoformat()}
    start = time.perf_counter()
    with watching(soft_limit) as watched:
        yield record
    record |= {"seconds": time.perf_counter() - start, "peak_memory": watched.peak}
