"""The runs that a store holds."""

from collections.abc import Container
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from cortiflow.data.dataset import in_parallel
from cortiflow.data.names import Names
from cortiflow.errors import InputError
from cortiflow.store.locate import locate
from cortiflow.store.store import Store, read_json
from cortiflow_pipelines import display
from cortiflow_pipelines.study import name_or_file


@dataclass(frozen=True)
class PastRun:
    study: str
    id: str
    plan: dict[str, Any]
    state: str
    """`succeeded`, `failed`, or `unfinished`: still running, or killed."""

    @property
    def started(self) -> datetime:
        return datetime.strptime(self.id.partition(".")[0], "%Y%m%dT%H%M%S").replace(tzinfo=UTC)


def existing_store(root: str) -> Store:
    store = Store(locate(root))
    if not store.exists():
        raise InputError(f"there is no store at {store.root}. Name one with --store.")
    return store


def past_runs(store: Store, studies: list[str], known: Container[tuple[str, str]] = ()) -> list[PastRun]:
    """By study, oldest first."""

    def read(place: tuple[str, str]) -> PastRun | None:
        folder = store.run_folder(*place)
        if not (folder / "plan.json").is_file():
            return None
        state = read_json(folder / "run.json")["state"] if (folder / "run.json").is_file() else "unfinished"
        return PastRun(*place, read_json(folder / "plan.json"), state)

    places = [(study, run) for study in studies for run in store.runs(study) if (study, run) not in known]
    return [run for run in in_parallel(read, places) if run]


def show_runs(root: str, study: str | None) -> None:
    store = existing_store(root)
    studies = [Names(store.studies()).find(name_or_file(study), "study", str(store.root))] if study else store.studies()
    rows = []
    for run in past_runs(store, studies):
        keys = [task["key"] for task in run.plan["tasks"]]
        done = len(keys) - (0 if run.state == "succeeded" else len(store.missing(keys)))
        counts = [str(len(run.plan["dataset"]["counts"])), f"{done:,}/{len(keys):,}"]
        rows.append([run.study, run.id, f"{run.started:%Y-%m-%d %H:%M}", run.state, *counts])
    display.show_table(["study", "run", "started (UTC)", "state", "subjects", "tasks done"], rows, 4)
