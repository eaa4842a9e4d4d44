"""Running one task. Every engine runs tasks through `run_task`."""

import hashlib
import json
import os
import platform
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import psutil

import cortiflow
from cortiflow.compute.tiles import Progress, no_progress
from cortiflow.errors import InputError, StoreError
from cortiflow.store.artifact import Artifact
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow.task import Job
from cortiflow_pipelines.plan import Task, stage_code
from cortiflow_pipelines.stages import STAGES

_LIBRARIES = ("h5py", "himalaya", "nibabel", "numpy", "pyarrow", "scipy", "torch", "transformers", "zarr")


@dataclass(frozen=True)
class Resources:
    device: str
    memory: int


@dataclass(frozen=True)
class Failure:
    message: str
    """Names the stage, the subject and the cause."""
    bad_input: bool
    trace: str | None = None
    """For errors that nobody expected."""


@cache
def versions() -> dict[str, str]:
    own = {"cortiflow": cortiflow.__version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}


def run_task(task: Task, store: Store, resources: Resources, progress: Progress = no_progress) -> Failure | None:
    """Compute a task and commit its artifact, or say why that failed."""
    try:
        _compute(task, store, resources, progress)
    except (InputError, StoreError, OSError) as error:
        return Failure(f"{task}: {error}", isinstance(error, InputError))
    except Exception as error:
        return Failure(f"{task}: {type(error).__name__}: {error}", False, traceback.format_exc())
    return None


def _compute(task: Task, store: Store, resources: Resources, progress: Progress) -> None:
    if task.code != stage_code(task.stage):
        raise StoreError("the plan was made by another version of Cortiflow. Start the run again.")
    stage = STAGES[task.stage]
    inputs = {name: _input(store, name, key) for name, key in task.inputs.items()}
    sources = {name: locate(source.location) for name, source in task.sources.items()}
    device = "cpu"
    if stage.uses_gpu:
        from cortiflow.compute.device import choose_device

        device = str(choose_device(resources.device))
    provenance = task.model_dump(mode="json", exclude={"key", "estimate"})
    provenance["inputs"] = {
        name: {"key": key, "checksum": _checksum(inputs[name])} for name, key in task.inputs.items()
    }
    provenance.update(versions=versions(), image=os.environ.get("CORTIFLOW_IMAGE"), device=device)
    with store.writing(task.key, provenance) as output, _measured(provenance):
        job = Job(inputs, sources, output, device, resources.memory, progress)
        stage.function(stage.parse_settings(task.settings), job)
        raw = sum(source.size() for source in sources.values() if source.is_file())
        provenance["bytes_read"] = raw + sum(sum(artifact.transfers) for artifact in inputs.values())
        provenance["bytes_written"] = sum(output.transfers)
        for name, source in task.sources.items():
            if sources[name].fingerprint() != source.fingerprint:
                raise InputError(f"{source.location} has changed since the run was planned. Start the run again.")


def _input(store: Store, name: str, key: str) -> Artifact:
    try:
        return store.artifact(key)
    except StoreError as error:
        raise StoreError(f"its input '{name}' cannot be read: {error}") from error


def _checksum(artifact: Artifact) -> str:
    return hashlib.sha256(json.dumps(artifact.checksums, sort_keys=True).encode()).hexdigest()[:32]


@contextmanager
def _measured(record: dict[str, Any]) -> Iterator[None]:
    """Add the block's start, duration and the process's peak memory during it to `record`."""
    process, finished = psutil.Process(), threading.Event()
    record.update(started=datetime.now(UTC).isoformat(), peak_memory=process.memory_info().rss)

    def watch() -> None:
        while not finished.wait(0.05):
            record["peak_memory"] = max(record["peak_memory"], process.memory_info().rss)

    watcher, start = threading.Thread(target=watch, daemon=True), time.perf_counter()
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
    record["seconds"] = round(time.perf_counter() - start, 3)
