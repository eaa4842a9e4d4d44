"""Collecting a run's tasks, each under a key that covers all that its result depends on."""

import hashlib
import json
from typing import Any

from cortiflow.artifacts import C, Planned
from cortiflow.data.model import Columns
from cortiflow.errors import InputError
from cortiflow.planning.estimates import Estimate
from cortiflow.planning.planner import Labels
from cortiflow.record import AnalysisEntry
from cortiflow.stage import I, O, Phase, S, Stage
from cortiflow.store.store import Store
from cortiflow_pipelines.planning.libraries import defining_libraries
from cortiflow_pipelines.planning.plan import Source, Task
from cortiflow_pipelines.planning.stages import STAGES
from cortiflow_pipelines.planning.task_code import stage_code

MOST_TASKS = 250_000


class TaskGraph:
    """The `Planner` of a run: its tasks, and the small tables that planning makes for them.

    Parameters
    ----------
    fingerprints : dict
        By location, of every raw file that a task will read.
    """

    def __init__(self, fingerprints: dict[str, str]) -> None:
        self._fingerprints = fingerprints
        self._tasks: dict[str, Task] = {}
        self._phases: dict[str, Phase] = {}
        self._digests: dict[int, tuple[Columns, str]] = {}
        self.tables: dict[str, Columns] = {}
        self.results: list[AnalysisEntry] = []
        """The `key` and the `labels` of each task that writes results."""

    def table(self, columns: C) -> Planned[C]:
        """See `Planner.table`."""
        if id(columns) not in self._digests:
            self._digests[id(columns)] = columns, columns.digest()
        key = self._digests[id(columns)][1]
        self.tables.setdefault(key, columns)
        return Planned(type(columns), key)

    def add(
        self,
        stage: Stage[S, I, O],
        settings: S,
        inputs: I,
        labels: Labels,
        estimate: Estimate,
        *,
        group: str | None = None,
        accelerated: bool = True,
    ) -> O:
        """See `Planner.add`."""
        artifacts, files = inputs.flattened()
        if late := [name for name, own in artifacts.items() if self._phases.get(own.key, 0) >= stage.phase]:
            raise TypeError(f"{stage.name} must be in a later phase than its input '{late[0]}'.")
        sources = {
            name: Source(location=str(file), fingerprint=self._fingerprints[str(file)]) for name, file in files.items()
        }
        identity: dict[str, Any] = {"stage": stage.name, "settings": settings.model_dump(mode="json")}
        identity["inputs"] = {name: own.key for name, own in artifacts.items()}
        identity["code"] = stage_code(stage, identity["settings"])
        identity["libraries"] = defining_libraries(stage, identity["settings"])
        contents = {name: source.fingerprint for name, source in sources.items()}
        key = hashlib.sha256(json.dumps([identity, contents], sort_keys=True).encode()).hexdigest()[:32]
        if len(self._tasks) >= MOST_TASKS:
            raise InputError(f"the study needs more than the limit of {MOST_TASKS:,} tasks. Split it.")
        if key not in self._tasks:
            details = {"key": key, "labels": labels, "sources": sources, "estimate": estimate, "group": group}
            self._tasks[key] = Task.model_validate(identity | details | {"accelerated": accelerated and stage.uses_gpu})
            self._phases[key] = stage.phase
        if stage.output.has_results():
            self.results.append(AnalysisEntry(key=key, labels=labels))
        return stage.output(key)

    def tasks(self) -> list[Task]:
        """In the order of the stages."""
        order = list(STAGES)
        return sorted(self._tasks.values(), key=lambda task: order.index(task.stage))


def store_tables(tables: dict[str, Columns], store: Store) -> None:
    """Write those of a graph's tables that the store lacks.

    Parameters
    ----------
    tables : dict
        By key.
    store : Store
    """
    for key in store.missing(tables):
        with store.writing(key, {"stage": "plan"}) as artifact:
            Planned(type(tables[key]), key, artifact).table.write(tables[key])
