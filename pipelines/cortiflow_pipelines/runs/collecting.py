"""Removing from a store what no run needs, and on request the solver factors of those that stay."""

import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from cortiflow.compute.budget import format_size
from cortiflow.compute.tiles import tiles
from cortiflow.data.dataset import in_parallel
from cortiflow.data.names import Names
from cortiflow.errors import StoreError, listing
from cortiflow.ridge.stage import factorize
from cortiflow.store.artifact import FREED, MANIFEST, Artifact
from cortiflow.store.location import Location
from cortiflow.store.store import Store, json_bytes, read_json
from cortiflow.stored_runs import ORIGIN, PLAN, RECORD, StoredRun, by_study, stored_runs
from cortiflow_pipelines import display
from cortiflow_pipelines.planning.plan import Plan

_KEY = re.compile(r"[0-9a-f]{32}")
_ATTEMPT = re.compile(r"[0-9a-f]{16}")
_KEYS_AT_ONCE = 256
_LEASE_SECONDS = 600


@dataclass(frozen=True)
class _Garbage:
    key: str
    committed: bool
    """Whether the artifact itself goes, and not only attempts that were never committed."""
    attempts: list[Location]
    size: int


class _Needs:
    """The keys of the runs that stay. `refresh` adds those of runs that have started since."""

    def __init__(self, store: Store, runs: list[StoredRun], dropped: list[StoredRun]) -> None:
        self._store = store
        self._seen = {(run.name, run.id) for run in runs}
        self.kept: set[str] = set()
        self.being_written: set[str] = set()
        self.unknown: list[StoredRun] = []
        """Runs that are too damaged to say what they need."""
        self._add([run for run in runs if run not in dropped])

    def refresh(self) -> None:
        started = stored_runs(self._store, self._store.studies(), self._seen)
        self._seen |= {(run.name, run.id) for run in started}
        self._add(started)

    def _add(self, runs: list[StoredRun]) -> None:
        for run in runs:
            if (keys := self._keys(run)) is None:
                self.unknown.append(run)
            else:
                self.kept |= keys
                self.being_written |= keys if run.state == "unfinished" else set()

    def _keys(self, run: StoredRun) -> set[str] | None:
        with suppress(ValueError):
            return Plan.model_validate(run.plan).keys()
        if not run.record:
            return None
        with suppress(KeyError, TypeError, StoreError):
            # A record lists the tasks, and their manifests name the tables that planning made for them.
            keys = {task.key for task in run.record.tasks}
            manifests = in_parallel(self._store.manifest, keys - self._store.missing(keys))
            return keys | {read["key"] for manifest in manifests for read in manifest["inputs"].values()}
        return None


def collect(store: Store, keep: int | None, forget: list[str], delete: bool, factors: bool = False) -> None:
    """Say what no remaining run needs, and remove it if told to.

    Parameters
    ----------
    store : Store
    keep : int or None
        How many of each study's latest successes stay. None keeps all runs.
    forget : list of str
        The ids of runs to drop, whatever their state.
    delete : bool
        Without it, nothing is changed.
    factors : bool, default=False
        Also free the solver factors of the finished runs that stay.
    """
    runs = stored_runs(store, store.studies())
    in_parallel(lambda run: (run.plan, run.record), runs)
    dropped = _dropped(runs, keep, forget)
    needs = _Needs(store, runs, dropped)
    keys = [name for name in (store.root / "artifacts").names() if _KEY.fullmatch(name)]
    garbage = [found for found in in_parallel(lambda key: _garbage(store, key, needs), keys) if found]
    _explain([run for run in runs if run not in dropped], dropped, needs)
    _free_factors(store, needs, asked=factors, delete=delete)
    if delete:
        for run in dropped:  # First, so that no run is ever listed whose results are gone.
            for name in (RECORD, PLAN, ORIGIN):
                (run.folder / name).remove()
        garbage = [
            found for part in tiles(len(garbage), _KEYS_AT_ONCE) for found in _remove(store, garbage[part], needs)
        ]
    artifacts = sum(found.committed for found in garbage)
    size = format_size(sum(found.size for found in garbage))
    what = (
        f"{len(dropped):,} run(s), {artifacts:,} artifact(s) and the leftovers of {len(garbage) - artifacts:,} "
        f"task(s): {size}"
    )
    display.say(f"Removed {what}." if delete else f"Would remove {what}. Nothing was changed; add --delete to do so.")


def _free_factors(store: Store, needs: _Needs, asked: bool, delete: bool) -> None:
    """Their manifests stay, so all that was computed from them stays cached."""
    finished = set() if needs.unknown else needs.kept - needs.being_written
    caches = [found for found in in_parallel(lambda key: _factors(store, key), finished) if found]
    sizes = [size for size in in_parallel(lambda cache: cache.folder.total_size(), caches) if size]
    what = f"{len(sizes):,} set(s) of solver factors: {format_size(sum(sizes))}"
    if not asked:
        if sizes:
            display.say(f"Kept runs hold {what}. They only save time, and --factors frees them.")
        return
    if delete:
        in_parallel(_free, caches)
    display.say(f"Freed {what}." if delete else f"Would free {what}.")


def _factors(store: Store, key: str) -> Artifact | None:
    with suppress(StoreError):
        if store.manifest(key)["stage"] == factorize.name:
            return store.artifact(key)
    return None


def _free(cache: Artifact) -> None:
    (cache.folder / FREED).write(b"")  # First, so that no reader takes a missing file for damage.
    for name in {name.partition("/")[0] for name in cache.checksums}:
        if name in cache.checksums:
            (cache.folder / name).remove()
        else:
            (cache.folder / name).remove_folder()


def _explain(kept: list[StoredRun], dropped: list[StoredRun], needs: _Needs) -> None:
    for run in dropped:
        display.say(f"Run {run.id} of {run.name} ({run.state})")
    if inferred := [run.id for run in dropped if run.origin and not run.origin.file]:
        display.say(
            f"These runs name no study file, so their study is told by its data and models: {listing(inferred)}"
        )
    if unfinished := [run.id for run in kept if run.state == "unfinished"]:
        display.say(
            f"Unfinished runs are kept, since they may be running; --forget ID drops one: {listing(unfinished)}"
        )
    if damaged := [run.id for run in kept if run.damaged_files and run not in needs.unknown]:
        display.say(f"Damaged runs are kept, with all that they need; --forget ID drops one: {listing(damaged)}")
    for run in needs.unknown:
        display.say(
            f"Run {run.id} of {run.name} is too damaged to say what it needs, so every artifact is kept. "
            f"To free them, add --forget {run.id}"
        )


def _dropped(runs: list[StoredRun], keep: int | None, forget: list[str]) -> list[StoredRun]:
    """The named runs, and the finished, undamaged ones from before each study's last `keep` successes."""
    named = {Names(run.id for run in runs).find(given, "run") for given in forget}
    dropped = [run for run in runs if run.id in named]
    for study in by_study(runs):
        later_successes = 0
        for run in reversed(study.runs):
            if run.id in named or run.damaged_files or run.state == "unfinished":
                continue
            if keep is not None and later_successes >= keep:
                dropped.append(run)
            later_successes += run.state == "succeeded"
    return sorted(dropped, key=lambda run: run.id)


def _garbage(store: Store, key: str, needs: _Needs) -> _Garbage | None:
    if key in needs.being_written or needs.unknown:
        return None
    names = store.folder(key).names()
    live = None
    if key in needs.kept and MANIFEST in names:
        try:
            live = store.manifest(key)["attempt"]
        except StoreError:
            return None  # An audit will want to see it.
    attempts = [store.folder(key) / name for name in names if _ATTEMPT.fullmatch(name) and name != live]
    committed = MANIFEST in names and not live
    return (
        _Garbage(key, committed, attempts, sum(own.total_size() for own in attempts)) if attempts or committed else None
    )


def _remove(store: Store, garbage: list[_Garbage], needs: _Needs) -> list[_Garbage]:
    """A run writes its plan, then looks for leases; this takes a lease, then looks for plans. One sees the other."""
    with _lease(store) as until:
        needs.refresh()
        garbage = [g for g in garbage if g.key not in needs.being_written and not (g.committed and g.key in needs.kept)]
        garbage = [found for found in in_parallel(lambda g: _garbage(store, g.key, needs), garbage) if found]
        for found in garbage:
            if time.time() > until - _LEASE_SECONDS / 2:
                raise StoreError("the store is too slow to be tidied safely. Nothing that is needed was removed.")
            if found.committed:
                (store.folder(found.key) / MANIFEST).remove()
    for found in garbage:
        in_parallel(lambda attempt: attempt.remove_folder(), found.attempts)
    return garbage


@contextmanager
def _lease(store: Store) -> Iterator[float]:
    file = store.root / "leases" / f"{uuid.uuid4().hex}.json"
    until = time.time() + _LEASE_SECONDS
    file.write(json_bytes({"until": until}))
    try:
        yield until
    finally:
        file.remove()


def wait_for_collectors(store: Store) -> None:
    """Wait until no `gc` is removing anything. A run does so between writing its plan and looking at what is cached.

    Parameters
    ----------
    store : Store
    """
    for file in [store.root / "leases" / name for name in (store.root / "leases").names() if name.endswith(".json")]:
        with suppress(FileNotFoundError, StoreError):  # Only a crash damages a lease, so its holder is gone.
            while time.time() < read_json(file)["until"]:
                time.sleep(0.5)
