"""The end of a run: its record in the store, and its files for the user."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cortiflow.report.page import render_page
from cortiflow.results import TABLES, Run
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
        "failures": [asdict(failure) for key, failure in failures.items() if key in missing],
    }
    record["summary"] = [] if missing else Run(store, record).summary()
    record["single_trials"] = [] if missing else Run(store, record).single_trial_summary()
    record["tables"] = (
        [] if missing else [n for n in TABLES if next(Run(store, record).table_parts(n), None) is not None]
    )
    (plan.folder(store) / "run.json").write(json_bytes(record))
    return record


def write_outputs(run: Run, folder: Location) -> None:
    """Replace the run's tables, report and `run.json` in `folder`, and touch nothing else there."""
    for name in TABLES:
        parts = run.table_parts(name)
        if (first := next(parts, None)) is None:
            continue
        sink = pa.BufferOutputStream()
        with pq.ParquetWriter(sink, first.schema) as writer:
            writer.write_table(first)
            for part in parts:
                writer.write_table(part)
        (folder / f"{name}.parquet").write(memoryview(sink.getvalue()))
    (folder / "report.html").write(render_page(run.record).encode())
    (folder / "run.json").write(json_bytes(run.record))
