"""Stage `features`: one feature space for one stimulus set, or for a shard of it."""

from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
from pydantic import Field

from cortiflow.array_types import Floats
from cortiflow.compute.tiles import tiles
from cortiflow.data.model import Events
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.features.base import PlainFeature
from cortiflow.features.kinds import AnyFeature
from cortiflow.store.artifact import ArtifactWriter, ZarrArray
from cortiflow.task import Job

BLOCK_VALUES = 1 << 24


class FeatureSettings(Settings):
    extractor: AnyFeature = Field(discriminator="kind")
    transformers: str | None = None
    """The library's version, where it shapes the values."""


def features(settings: FeatureSettings, job: Job) -> None:
    """Write the table `events`, the array `values` with a row for each, and any table of `names` for its columns."""
    features_together([(settings, job)])


def features_together(tasks: Sequence[tuple[FeatureSettings, Job]]) -> None:
    """The same for several tasks, which share their networks and pictures."""
    requests = []
    for settings, job in tasks:
        if isinstance(settings.extractor, PlainFeature):
            _extract(settings.extractor, job)
        else:
            requests.append((settings.extractor, job))
    if not requests:
        return
    from cortiflow.features.passes import run_networks

    writers = {id(job): _Writer(job.output) for _, job in requests}
    for job, encoded in run_networks(requests):
        writers[id(job)].append(encoded.events, encoded.values)
        for name in ("words", "split"):
            job.output.attributes[name] = job.output.attributes.get(name, 0) + getattr(encoded, name)
    for writer in writers.values():
        writer.finish()
        if split := writer.output.attributes["split"]:
            writer.output.attributes["note"] = f"{split:,} texts were too long, and were averaged over pieces."


def _extract(extractor: PlainFeature, job: Job) -> None:
    writer = _Writer(job.output)
    with ExitStack() as stack:
        extracted = extractor.extract(job, stack)
        count = len(extracted.events)
        for rows in tiles(count, max(1, BLOCK_VALUES // extracted.width)) or [slice(0)]:
            writer.append(extracted.events.select(rows), extracted.read(rows))
            job.progress(rows.stop / max(1, count))
    writer.finish()
    if extracted.names:
        job.output.write_table("names", pa.table({"name": extracted.names}))


class _Writer:
    def __init__(self, output: ArtifactWriter) -> None:
        self.output = output
        self._events: list[Events] = []
        self._values: ZarrArray | None = None

    def append(self, events: Events, values: Floats) -> None:
        values = values.astype(np.float32, copy=False)
        if not np.isfinite(values).all():
            row, feature = np.argwhere(~np.isfinite(values))[0]
            stimulus = events.stimulus[row]
            raise InputError(f"column {feature} (from 0) is not a finite number for the stimulus '{stimulus}'.")
        if self._values is None:
            self._values = self.output.write_array("values", values, ["event", "feature"], {"feature": 1024})
        else:
            self._values.append(values)
        self._events.append(events)

    def finish(self) -> None:
        self.output.write_table("events", type(self._events[0]).concatenate(self._events).to_table())
