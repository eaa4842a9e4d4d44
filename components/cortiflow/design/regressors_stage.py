"""Stage `design`: one feature space's regressors, shared by all subjects with the same rows."""

import numpy as np

from cortiflow.compute.tiles import tile_width, tiles
from cortiflow.data.model import Events, Floats, column
from cortiflow.data.settings import Settings
from cortiflow.design.layout import Rows
from cortiflow.design.regressors import delayed, scaled, standardise
from cortiflow.design.sampling import Grid
from cortiflow.errors import InputError
from cortiflow.task import Job

FEATURE_CHUNK = 1024


class DesignSettings(Settings):
    tr: float | None
    delays: list[int]
    standardise: bool


def design(settings: DesignSettings, job: Job) -> None:
    """From the inputs `rows` and `features 0`, ..., write the arrays `train` and `test`, grouped by delay."""
    rows = job.table("rows", Rows)
    grid = Grid(rows, settings.tr)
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
    varies, scaling = False, np.repeat([[0.0], [1.0]], width, axis=1)
    for columns in tiles(width, tile_width(job.memory, design_bytes(longest, settings), FEATURE_CHUNK)):
        values = np.zeros((grid.starts[-1], columns.stop - columns.start))
        for sampling, features in sets:
            (touched,) = np.diff(sampling.indptr).nonzero()
            values[touched] += sampling[touched] @ features[:, columns]
        if settings.standardise:
            scaling[:, columns] = _scaling(grid, values)
        for number, block in enumerate(_regressors(grid, values, scaling[:, columns], settings)):
            varies |= bool(np.ptp(block[splits["train"]], axis=0).any())
            for name, part in splits.items():
                arrays[name][:, number * width + columns.start : number * width + columns.stop] = block[part]
        job.progress(columns.stop / width)
    job.output.write_array("scaling", scaling, ["statistic", "feature"], {})
    if not varies:
        raise InputError(
            "the features do not vary in the training set."
            + (" Check that they change within runs." if settings.tr else "")
        )


def _scaling(grid: Grid, values: Floats) -> Floats:
    """The training rows' mean and deviation; for continuous data, those of an average run. New stimuli get them."""
    runs = (
        [values[grid.place[run]] for run in grid.runs if not grid.rows.test[run.start]]
        if grid.tr
        else [values[: grid.rows.n_train]]
    )
    return np.array(
        [np.mean([run.mean(0) for run in runs], axis=0), np.mean([run.var(0) for run in runs], axis=0) ** 0.5]
    )


def _regressors(grid: Grid, values: Floats, scaling: Floats, settings: DesignSettings) -> list[Floats]:
    """Scale and delay (moments, features) values: (rows, features) for each delay."""
    if grid.tr is None:
        return [scaled(values, *scaling)]
    by_run = []
    for start, slots in zip(grid.starts, grid.slots, strict=False):
        run = values[start : start + slots[-1] + 1]
        if settings.standardise:
            unknown = np.count_nonzero(run, axis=1) == 0
            unknown[slots] = False
            run = standardise(run, run[slots])
            run[unknown] = 0
        by_run.append(delayed(run.astype(np.float32), slots, settings.delays))
    return [np.vstack(parts) for parts in zip(*by_run, strict=True)]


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
