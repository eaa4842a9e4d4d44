"""The runs in a store, by study. A damaged record concerns its own run alone."""

import json
import os
import re
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from cortiflow.data.dataset import in_parallel
from cortiflow.data.names import Names
from cortiflow.errors import InputError
from cortiflow.origin import Origin, is_on_s3
from cortiflow.record import LaterFormat, RunRecord
from cortiflow.store.store import Store

ORIGIN = "origin.json"
PLAN = "plan.json"
RECORD = "run.json"
_RUN_ID = re.compile(r"\d{8}T\d{6}\.\d+-\w+")
_PLAN_KEYS = {"id", "study", "dataset", "tasks", "results", "analyses", "report"}
_OUTCOMES = {
    "failed": "failed",
    "unfinished": "is still running or was killed",
    "damaged": "has a damaged record",
    "succeeded": "succeeded",
}


class StoredRun:
    """A run's folder in the store. Its records are read on demand.

    Parameters
    ----------
    store : Store
    name : str
        The study's.
    run_id : str
    """

    def __init__(self, store: Store, name: str, run_id: str) -> None:
        self.name = name
        self.id = run_id
        self.folder = store.run_folder(name, run_id)
        self.files = set(self.folder.names()) & {ORIGIN, PLAN, RECORD}

    @cached_property
    def plan(self) -> dict[str, Any] | None:
        """The content of `plan.json`; None if that is missing or damaged."""
        plan = self._read(PLAN)
        return plan if plan.keys() >= _PLAN_KEYS else None

    @cached_property
    def record(self) -> RunRecord | None:
        """Its `run.json`; None if that is missing or damaged. One of a later format raises `LaterFormat`."""
        try:
            return RunRecord.from_json(self._read(RECORD), str(self.folder / RECORD))
        except LaterFormat:
            raise
        except ValueError:
            return None

    @cached_property
    def stated_origin(self) -> Origin | None:
        """The origin that the run recorded, if any. `plan.json` has a copy of `origin.json`, but is far larger."""
        with suppress(ValueError):
            return Origin.model_validate(self._read(ORIGIN))
        with suppress(ValueError):
            return Origin.model_validate((self.plan or {}).get("origin"))
        return None

    @cached_property
    def origin(self) -> Origin | None:
        """As stated, or else inferred from its plan or record. None if neither can be read."""
        if self.stated_origin:
            return self.stated_origin
        with suppress(KeyError, TypeError, ValueError):
            if self.plan:
                return Origin.of_plan(self.plan)
            if self.record:
                return Origin.of_record(self.record)
        return None

    @property
    def state(self) -> str:
        """`succeeded`, `failed`, `damaged`, or `unfinished`: still running, or killed."""
        if self.record:
            return self.record.state
        return "unfinished" if self.plan and RECORD not in self.files else "damaged"

    @property
    def outcome(self) -> str:
        """The state, as the end of a sentence."""
        return _OUTCOMES[self.state]

    @property
    def damaged_files(self) -> list[str]:
        """Those of `plan.json` and `run.json` that it should have, but that cannot be read."""
        was_planned = PLAN in self.files or bool(self.record and self.record.tasks)
        checks = {PLAN: was_planned and not self.plan, RECORD: RECORD in self.files and not self.record}
        return [name for name, is_damaged in checks.items() if is_damaged]

    @property
    def started(self) -> datetime:
        """When it was planned, to the second."""
        return datetime.strptime(self.id.partition(".")[0], "%Y%m%dT%H%M%S").replace(tzinfo=UTC)

    def results(self) -> RunRecord:
        """The record that its results are read through. Raises an `InputError` unless the run succeeded."""
        if not self.record or self.state != "succeeded":
            raise InputError(f"the run {self.id} of '{self.name}' has not succeeded: it {self.outcome}.")
        return self.record

    def _read(self, name: str) -> dict[str, Any]:
        if name in self.files:
            with suppress(FileNotFoundError, ValueError):  # `gc` may be removing it.
                if isinstance(content := json.loads((self.folder / name).read()), dict):
                    return content
        return {}


@dataclass(frozen=True)
class StoredStudy:
    """The runs that come from one study file, through its edits and moves."""

    id: str
    runs: list[StoredRun]
    """Oldest first."""

    @property
    def name(self) -> str:
        """The name that it had in its latest run."""
        return self.runs[-1].name

    @property
    def handle(self) -> str:
        """A name that no other study has."""
        return f"{self.name}-{self.id}"

    @property
    def origin(self) -> Origin | None:
        """That of its latest run that got as far as a plan, and can be read."""
        return next((run.origin for run in reversed(self.runs) if run.origin and run.origin.subjects), None)

    @property
    def place(self) -> str:
        """For people to know it by: its file, or else its data."""
        return (self.origin.file or f"data in {self.origin.root}") if self.origin else "unknown"

    def latest_success(self) -> StoredRun:
        """Its latest run that succeeded. Raises an `InputError` if none did."""
        if found := next((run for run in reversed(self.runs) if run.state == "succeeded"), None):
            return found
        last = self.runs[-1]
        raise InputError(f"no run of '{self.name}' has succeeded. The last, {last.id}, {last.outcome}.")


def stored_runs(store: Store, names: Iterable[str], known: Container[tuple[str, str]] = ()) -> list[StoredRun]:
    """List runs, oldest first.

    Parameters
    ----------
    store : Store
    names : iterable of str
        Of studies, as the store spells them.
    known : container of (str, str), optional
        The study's name and the id of runs to leave out.
    """
    places = [(name, run) for name in names for run in store.runs(name) if _RUN_ID.fullmatch(run)]
    runs = in_parallel(lambda place: StoredRun(store, *place), [place for place in places if place not in known])
    return sorted((run for run in runs if run.files - {ORIGIN}), key=lambda run: run.id)


def by_study(runs: list[StoredRun]) -> list[StoredStudy]:
    """Sort runs into their studies, of which several may have one name.

    Parameters
    ----------
    runs : list of StoredRun
        Oldest first.
    """
    origins = [origin for origin in in_parallel(lambda run: run.stated_origin, runs) if origin]
    adopters = {run_id: origin.id for origin in origins for run_id in origin.adopted}
    groups: dict[str, list[StoredRun]] = {}
    unclaimed = []
    for run in runs:
        if claim := run.stated_origin.id if run.stated_origin else adopters.get(run.id):
            groups.setdefault(claim, []).append(run)
        else:
            unclaimed.append(run)
    groups |= _inferred_studies(unclaimed)
    for run in (run for run in unclaimed if not run.origin):
        namesakes = [group for group in groups.values() if group[-1].name == run.name and group[0].origin]
        (namesakes[0] if len(namesakes) == 1 else groups.setdefault(run.id[-4:], [])).append(run)
    return [StoredStudy(study, sorted(group, key=lambda run: run.id)) for study, group in groups.items()]


def _inferred_studies(runs: list[StoredRun]) -> dict[str, list[StoredRun]]:
    """For runs that do not state their origin. Each joins the latest one that it could follow."""
    groups: dict[str, list[StoredRun]] = {}
    placed: list[tuple[StoredRun, str]] = []
    for run in runs:
        if run.origin:
            study = next((study for earlier, study in reversed(placed) if _could_follow(run, earlier)), run.origin.id)
            groups.setdefault(study, []).append(run)
            placed.append((run, study))
    return groups


def _could_follow(run: StoredRun, earlier: StoredRun) -> bool:
    """As an edit, or with the same results from data that have moved."""
    if not (run.origin and earlier.origin) or run.name != earlier.name:
        return False
    if run.origin.resembles(earlier.origin):
        return True
    has_moved = not is_on_s3(earlier.origin.root) and not os.path.lexists(earlier.origin.root)
    return has_moved and bool(run.plan and earlier.plan and run.plan["report"] == earlier.plan["report"])


def studies_named(store: Store, given: str) -> list[StoredStudy]:
    """Find the studies that a user's name may mean. Raises an `InputError` if there are none.

    Parameters
    ----------
    store : Store
    given : str
        A name, for all studies that have it; or `NAME-ID`, for one of them.
    """
    names = Names(store.studies())
    name, _, wanted = given.rpartition("-")
    if not names.get(given) and (found := names.get(name)):
        matches = [study for study in by_study(stored_runs(store, [found])) if study.id == wanted.lower()]
        if matches:
            return matches
    if studies := by_study(stored_runs(store, [names.find(given, "study", str(store.root))])):
        return studies
    raise InputError(f"there is no run of '{given}' in {store.root}.")


def only_study(studies: list[StoredStudy]) -> StoredStudy:
    """The one study of a name. Raises an `InputError` that lists them if there are several.

    Parameters
    ----------
    studies : list of StoredStudy
        Those of the name. Any whose records are all lost do not count.
    """
    known = [study for study in studies if study.origin] or studies[-1:]
    if len(known) > 1:
        options = "".join(f"\n  {study.handle}  ({study.place})" for study in known)
        raise InputError(f"{len(known)} studies in this store are named '{known[0].name}'. Name one of:{options}")
    return known[0]


def run_with_id(studies: list[StoredStudy], run_id: str) -> StoredRun:
    """Find a run. Raises an `InputError` if there is no such one.

    Parameters
    ----------
    studies : list of StoredStudy
        Where to look.
    run_id : str
    """
    runs = {run.id: run for study in studies for run in study.runs}
    return runs[Names(runs).find(run_id, "run", f"the study '{studies[0].name}'")]
