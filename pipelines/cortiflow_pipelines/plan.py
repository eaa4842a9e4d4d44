"""A plan: the tasks of a run, each under a key that covers all that its result depends on."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from cortiflow.data.model import Columns
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.origin import Origin
from cortiflow.store.location import Location
from cortiflow.store.store import Store
from cortiflow_pipelines.code_digest import code_digest
from cortiflow_pipelines.libraries import defining_libraries
from cortiflow_pipelines.stages import STAGES

MOST_TASKS = 250_000

# Rough rates of two CPU cores. Time left is rescaled by the speed seen so far.
_OPERATIONS_PER_SECOND = 1.3e11
_BYTES_PER_SECOND = 4e8
_SECONDS_PER_TASK = 0.05


class Estimate(Settings):
    memory: int
    """Bytes of arrays at the peak."""
    storage: int
    seconds: float
    """On two CPU cores."""


def estimate(memory: float, storage: float, moved: float = 0, operations: float = 0) -> Estimate:
    seconds = _SECONDS_PER_TASK + (storage + moved) / _BYTES_PER_SECOND + operations / _OPERATIONS_PER_SECOND
    return Estimate(memory=int(memory), storage=int(storage), seconds=round(seconds, 2))


class Source(Settings):
    location: str
    fingerprint: str


class Task(BaseModel):
    stage: str
    key: str
    labels: dict[str, str]
    """Names for people, such as the subject. They are not part of the key."""
    settings: dict[str, Any]
    inputs: dict[str, str]
    sources: dict[str, Source]
    code: str
    libraries: dict[str, str] = {}
    """The versions of those that define its result."""
    estimate: Estimate
    accelerated: bool
    """Whether it would use a GPU."""
    group: str | None
    """Missing tasks of one group are computed together, which changes only how long they take."""

    def __str__(self) -> str:
        labels = ", ".join(f"{name} {value}" for name, value in self.labels.items())
        return f"{self.stage} ({labels})" if labels else self.stage


def units(tasks: Iterable[Task]) -> list[list[Task]]:
    """The tasks that run together."""
    grouped: dict[str, list[Task]] = {}
    for task in tasks:
        grouped.setdefault(task.group or task.key, []).append(task)
    return list(grouped.values())


class Plan(BaseModel):
    id: str
    study: dict[str, Any]
    dataset: dict[str, Any]
    """How the data were taken: counts, stories, trimming."""
    notes: list[str]
    tasks: list[Task]
    """In the order of the phases."""
    results: list[dict[str, Any]]
    """Per subject and model, the keys that `cortiflow.results.Run` reads."""
    analyses: list[dict[str, Any]]
    """The `key` of each task that writes results, and the `labels` that its rows get."""
    report: str
    origin: Origin | None = None
    """Release 0.1.0 recorded none."""

    def keys(self) -> set[str]:
        """Of every artifact that the run makes or reads, planning's own tables included."""
        return {key for task in self.tasks for key in (task.key, *task.inputs.values())}

    @property
    def label(self) -> str:
        """What the study is called where it must not be taken for another of its name."""
        return self.origin.label if self.origin else str(self.study["name"])

    def folder(self, store: Store) -> Location:
        return store.run_folder(self.study["name"], self.id)


def new_run_id() -> str:
    """Ids sort by time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{secrets.token_hex(2)}"


def stage_code(stage: str) -> str:
    return code_digest(STAGES[stage].function.__module__)


class TaskGraph:
    """Collects tasks, and the small tables that planning makes for them. Equal tasks are one task."""

    def __init__(self, fingerprints: dict[str, str]) -> None:
        self._fingerprints = fingerprints
        self._tasks: dict[str, Task] = {}
        self.tables: dict[str, Columns] = {}
        self.results: list[dict[str, Any]] = []
        self._digests: dict[int, tuple[Columns, str]] = {}

    def table(self, columns: Columns) -> str:
        """The key of an artifact that holds `columns` as its table `table`."""
        if id(columns) not in self._digests:
            self._digests[id(columns)] = columns, columns.digest()
        key = self._digests[id(columns)][1]
        self.tables.setdefault(key, columns)
        return key

    def add(
        self,
        stage: str,
        settings: Settings,
        labels: dict[str, str],
        estimate: Estimate,
        inputs: dict[str, str] | None = None,
        sources: dict[str, Location] | None = None,
        group: str | None = None,
        accelerated: bool = True,
    ) -> str:
        """Add a task and return its key."""
        found = {
            name: Source(location=str(location), fingerprint=self._fingerprints[str(location)])
            for name, location in (sources or {}).items()
        }
        identity: dict[str, Any] = {"stage": stage, "settings": settings.model_dump(mode="json")}
        identity["inputs"] = inputs or {}
        identity["code"] = stage_code(stage)
        identity["libraries"] = defining_libraries(stage, identity["settings"], found)
        contents = {name: source.fingerprint for name, source in found.items()}
        key = hashlib.sha256(json.dumps([identity, contents], sort_keys=True).encode()).hexdigest()[:32]
        if len(self._tasks) >= MOST_TASKS:
            raise InputError(f"the study needs more than the limit of {MOST_TASKS:,} tasks. Split it.")
        if key not in self._tasks:
            details: dict[str, Any] = {
                "key": key,
                "labels": labels,
                "sources": found,
                "estimate": estimate,
                "group": group,
            }
            details["accelerated"] = accelerated and STAGES[stage].uses_gpu
            self._tasks[key] = Task.model_validate(identity | details)
        return key

    def result(self, stage: str, settings: Settings, labels: dict[str, str], *rest: Any, **options: Any) -> str:
        """Like `add`, for a task whose results are tables of the run, with `labels` as their first columns."""
        key = self.add(stage, settings, labels, *rest, **options)
        self.results.append({"key": key, "labels": labels})
        return key

    def tasks(self) -> list[Task]:
        order = list(STAGES)
        return sorted(self._tasks.values(), key=lambda task: order.index(task.stage))


def series(name: str, values: Iterable[Any]) -> dict[str, Any]:
    """Name values as `Job.series` reads them."""
    return {f"{name} {number}": value for number, value in enumerate(values)}


def store_tables(tables: dict[str, Columns], store: Store) -> None:
    for key in store.missing(tables):
        with store.writing(key, {"stage": "plan"}) as artifact:
            artifact.write_table("table", tables[key].to_table())
