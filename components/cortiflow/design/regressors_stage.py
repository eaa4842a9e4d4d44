"""Stage `design`: one feature space's regressors, shared by all subjects with the same rows."""

from collections import defaultdict
from typing import Any

import numpy as np

from cortiflow.compute.tiles import tile_width, tiles
from cortiflow.data.model import Events, Floats, Integers, column
from cortiflow.data.settings import Settings
from cortiflow.design.layout import Rows
from cortiflow.design.regressors import delayed, lanczos_weights, standardise
from cortiflow.errors import InputError
from cortiflow.task import Job

FEATURE_CHUNK = 1024


class DesignSettings(Settings):
    tr: float | None
    delays: list[int]
    standardise: bool


class _Grid:
    """Every moment from each run's first sample to its last, so that delays cross censored volumes."""

    def __init__(self, rows: Rows, tr: float | None) -> None:
        self.rows, self.tr = rows, tr
        self.runs = rows.runs() if tr else [slice(len(rows))]
        self.slots: list[Integers] = [
            np.arange(len(rows)) if tr is None else ((rows.time[run] - rows.time[run.start]) / tr).round().astype(int)
            for run in self.runs
        ]
        self.starts = np.cumsum([0] + [slots[-1] + 1 for slots in self.slots])
        self.place = np.concatenate([start + slots for start, slots in zip(self.starts, self.slots, strict=False)])
        self.rows_of: dict[str, list[int]] = defaultdict(list)
        for row, stimulus in enumerate(rows.stimulus):
            self.rows_of[stimulus].append(row)

    def sampling(self, events: Events) -> Any:
        """The sparse (moments, events) matrix that resamples timed events and averages a stimulus's others.

        A stimulus that is in several sets takes its features from the first.
        """
        import scipy.sparse

        events_of = defaultdict(list)
        for event, (stimulus, time) in enumerate(zip(events.stimulus, events.time, strict=True)):
            if stimulus in self.rows_of:
                events_of[stimulus, self.tr is not None and not np.isnan(time)].append(event)
        entries: list[tuple[Integers, Integers, Floats]] = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
        for (stimulus, timed), members in events_of.items():
            rows, own = self.rows_of[stimulus], np.array(members)
            if not (timed and self.tr):
                moments, columns = (axis.ravel() for axis in np.meshgrid(self.place[rows], own))
                entries.append((moments, columns, np.full(len(moments), 1 / len(own))))
                continue
            entries += self._resampling(stimulus, events.time[own], own, self.tr)
        for stimulus, _ in events_of:
            self.rows_of.pop(stimulus, None)
        moments, columns, weights = map(np.concatenate, zip(*entries, strict=True))
        return scipy.sparse.csr_array((weights, (moments, columns)), shape=(self.starts[-1], len(events)))

    def _resampling(
        self, stimulus: str, times: Floats, columns: Integers, tr: float
    ) -> list[tuple[Integers, Integers, Floats]]:
        rows, entries = self.rows_of[stimulus], []
        for run in np.unique(self.rows.run[rows]):
            start, count = self.rows.time[self.runs[run].start], self.slots[run][-1] + 1
            moments, events, weights = lanczos_weights(times, start, tr, count)
            entries.append((moments + self.starts[run], columns[events], weights))
        n_moments, n_events = (len(np.unique(np.concatenate([entry[n] for entry in entries]))) for n in (0, 1))
        if n_events < len(times) / 2 and n_moments < len(rows) / 4:
            raise InputError(
                f"the events of '{stimulus}' run from {times.min():g} to {times.max():g}, but its samples from "
                f"{self.rows.time[rows].min():g} to {self.rows.time[rows].max():g}. Both must be seconds on one clock."
            )
        return entries

    def regressors(self, values: Floats, settings: DesignSettings) -> list[Floats]:
        """Scale and delay (moments, features) values: (rows, features) for each delay."""
        if self.tr is None:
            return [standardise(values, values[: self.rows.n_train]) if settings.standardise else values]
        by_run = []
        for start, slots in zip(self.starts, self.slots, strict=False):
            run = values[start : start + slots[-1] + 1]
            if settings.standardise:
                unknown = np.count_nonzero(run, axis=1) == 0
                unknown[slots] = False
                run = standardise(run, run[slots])
                run[unknown] = 0
            by_run.append(delayed(run.astype(np.float32), slots, settings.delays))
        return [np.vstack(parts) for parts in zip(*by_run, strict=True)]


def design(settings: DesignSettings, job: Job) -> None:
    """From the inputs `rows` and `features 0`, ..., write the arrays `train` and `test`, grouped by delay."""
    rows = job.table("rows", Rows)
    grid = _Grid(rows, settings.tr)
    sets = [(grid.sampling(Events.from_table(a.table("events"))), a.array("values")) for a in job.series("features")]
    width = sets[0][1].shape[1]
    if len(widths := {values.shape[1] for _, values in sets}) > 1:
        raise InputError(f"the number of columns differs between stimuli: {sorted(widths)}.")
    _describe(job)
    splits = {"train": slice(rows.n_train), "test": slice(rows.n_train, None)}
    arrays = {
        name: job.output.create_array(
            name,
            {"sample": len(rows.test[part]), "regressor": width * len(settings.delays)},
            {"regressor": min(width, FEATURE_CHUNK)},
        )
        for name, part in splits.items()
    }
    longest = max(grid.starts[-1], *(values.shape[0] for _, values in sets))
    varies = False
    for columns in tiles(width, tile_width(job.memory, design_bytes(longest, settings), FEATURE_CHUNK)):
        values = np.zeros((grid.starts[-1], columns.stop - columns.start))
        for sampling, features in sets:
            (touched,) = np.diff(sampling.indptr).nonzero()
            values[touched] += sampling[touched] @ features[:, columns]
        for number, block in enumerate(grid.regressors(values, settings)):
            varies |= bool(np.ptp(block[splits["train"]], axis=0).any())
            for name, part in splits.items():
                arrays[name][:, number * width + columns.start : number * width + columns.stop] = block[part]
        job.progress(columns.stop / width)
    if not varies:
        raise InputError(
            "the features do not vary in the training set."
            + (" Check that they change within runs." if settings.tr else "")
        )


def _describe(job: Job) -> None:
    """Hand on the columns' names, and the mean number of words that a network read."""
    parts = job.series("features")
    if "names.parquet" in parts[0].checksums:
        job.output.write_table("names", parts[0].table("names"))
    if words := sum(part.attributes.get("words", 0) for part in parts):
        job.output.attributes["words"] = words / len(
            {s for part in parts for s in column(part.table("events"), "stimulus")}
        )


def design_bytes(n_rows: int, settings: DesignSettings) -> int:
    """Memory per feature."""
    return n_rows * (40 + 8 * len(settings.delays))
