"""Listing the runs that a store holds."""

from collections import Counter

from cortiflow.data.dataset import in_parallel
from cortiflow.errors import InputError
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow.stored_runs import StoredRun, by_study, stored_runs
from cortiflow_pipelines import display
from cortiflow_pipelines.runs.choosing import studies_of


def existing_store(root: str) -> Store:
    """Open a store. Raises an `InputError` if there is none.

    Parameters
    ----------
    root : str
        A folder or `s3://...`.
    """
    store = Store(locate(root))
    if not store.exists():
        raise InputError(f"there is no store at {store.root}. Name one with --store.")
    return store


def show_runs(root: str, given: str | None) -> None:
    """Print a table of runs, with their states and how many of their tasks are done.

    Parameters
    ----------
    root : str
        The store.
    given : str or None
        A study's name or file. None for all studies.
    """
    store = existing_store(root)
    studies = studies_of(store, given) if given else by_study(stored_runs(store, store.studies()))
    studies.sort(key=lambda study: (study.name, study.runs[0].id))
    in_parallel(lambda run: (run.plan, run.record), [run for study in studies for run in study.runs])
    namesakes = Counter(study.name for study in studies)
    rows = []
    footnotes = []
    for study in studies:
        shares_its_name = namesakes[study.name] > 1
        if shares_its_name:
            footnotes.append(f"{study.handle}: {study.place}")
        for run in study.runs:
            name = study.handle if shares_its_name else run.name
            state = "damaged" if run.damaged_files else run.state
            rows.append([name, run.id, f"{run.started:%Y-%m-%d %H:%M}", state, *_counts(run, store)])
            footnotes += [f"{run.folder / file} is damaged." for file in run.damaged_files]
    display.show_table(["study", "run", "started (UTC)", "state", "subjects", "tasks done"], rows, 4)
    for footnote in footnotes:
        display.say(footnote)


def _counts(run: StoredRun, store: Store) -> list[str]:
    """Its subjects, and how many of its tasks are done."""
    if run.plan:
        subjects = run.plan["dataset"]["counts"]
        keys = [task["key"] for task in run.plan["tasks"]]
    elif run.record and run.record.tasks:
        subjects = run.record.dataset.counts
        keys = [task.key for task in run.record.tasks]
    else:
        return ["", ""]
    done = len(keys) - (0 if run.state == "succeeded" else len(store.missing(keys)))
    return [str(len(subjects)), f"{done:,}/{len(keys):,}"]
