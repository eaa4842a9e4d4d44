"""The end of a run: its record in the store, and its files for the user."""

from dataclasses import asdict
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cortiflow.report.page import render_page
from cortiflow.results import Run
from cortiflow.store.location import Location
from cortiflow.store.store import FORMAT, Store, json_bytes
from cortiflow_pipelines.plan import Plan, Task
from cortiflow_pipelines.worker import Failure, versions

_METRICS = {
    "r": "Pearson correlation of predicted and observed test responses, repeats averaged",
    "r2": "1 - squared error / squared deviation from the test mean",
    "cv_r2": "the same over the training set's validation folds, at the chosen penalties",
    "q": "Benjamini-Hochberg, within subject and model",
    "noise_ceiling": "the share of the averaged test responses' variance that repeats show to be signal",
}


def record_run(plan: Plan, store: Store, planned: set[str], failures: dict[str, Failure]) -> dict[str, Any]:
    """Write `run.json` to the store. `planned` are the keys that were missing when the run began."""
    missing = store.missing(planned)

    def status(task: Task) -> str:
        if task.key in missing:
            return "failed" if task.key in failures else "skipped"
        return "computed" if task.key in planned else "cached"

    test = "block permutation" if plan.dataset["tr"] else "Student's t"
    record = {
        "format": FORMAT,
        "state": "failed" if missing else "succeeded",
        "finished": datetime.now(UTC).isoformat(),
        **plan.model_dump(mode="json", exclude={"tasks"}),
        "metrics": {**_METRICS, "p": f"one-sided, for r, by {test}"},
        "versions": versions(),
        "tasks": [{"stage": t.stage, "key": t.key, "status": status(t), **t.labels} for t in plan.tasks],
        "failures": list(map(asdict, dict.fromkeys(failure for key, failure in failures.items() if key in missing))),
    }
    record["notes"] = [*plan.notes, *_task_notes(plan, store, missing)]
    record |= {"summary": [], "single_trials": [], "tables": []}
    if not missing:
        run = Run(store, record)
        record |= {"summary": run.summary(), "single_trials": run.single_trial_summary(), "tables": run.table_names}
    (plan.folder(store) / "run.json").write(json_bytes(record))
    return record


def _task_notes(plan: Plan, store: Store, missing: set[str]) -> list[str]:
    """What tasks found amiss."""
    tasks = [
        task for task in plan.tasks if task.stage in ("features", "transport", "label") and task.key not in missing
    ]
    return [f"{task}: {note}" for task in tasks if (note := store.artifact(task.key).attributes.get("note"))]


def write_outputs(run: Run, folder: Location) -> None:
    """Replace the run's tables, report and `run.json` in `folder`, and touch nothing else there."""
    files: dict[str, bytes | memoryview] = {}
    for name in run.record["tables"]:
        parts = run.table_parts(name)
        first, sink = next(parts), pa.BufferOutputStream()
        with pq.ParquetWriter(sink, first.schema) as writer:
            for part in chain([first], parts):
                writer.write_table(part)
        files[f"{name}.parquet"] = memoryview(sink.getvalue())
    files |= run.files()
    files |= {"report.html": render_page(run.record).encode(), "run.json": json_bytes(run.record)}
    for name, content in files.items():  # Only once all are made, so that an error leaves no mixture of two runs.
        (folder / name).write(content)
