"""Stage `features`: one feature space for one stimulus set."""

from contextlib import ExitStack

import numpy as np
from pydantic import Field

from cortiflow.compute.tiles import tiles
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.features.kinds import AnyFeature
from cortiflow.task import Job

BLOCK_VALUES = 1 << 24


class FeatureSettings(Settings):
    extractor: AnyFeature = Field(discriminator="kind")


def features(settings: FeatureSettings, job: Job) -> None:
    """Write the table `events` and the array `values`, with a row for each."""
    with ExitStack() as stack:
        extracted = settings.extractor.extract(job, stack)
        events, width = extracted.events, extracted.width
        step = max(1, BLOCK_VALUES // width)
        sizes = {"event": len(events), "feature": width}
        values = job.output.create_array("values", sizes, {"event": step, "feature": 1024})
        for rows in tiles(len(events), step):
            block = extracted.read(rows).astype(np.float32, copy=False)
            if not np.isfinite(block).all():
                row, feature = np.argwhere(~np.isfinite(block))[0]
                stimulus = events.stimulus[rows][row]
                raise InputError(f"column {feature} (from 0) is not a finite number for the stimulus '{stimulus}'.")
            values[rows] = block
            job.progress(rows.stop / len(events))
    job.output.write_table("events", events.to_table())
