"""Stage `ingest`: raw files into the common data model."""

from contextlib import ExitStack
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.arrays import ArrayFile, open_array
from cortiflow.data.masks import MaskRule, read_mask
from cortiflow.data.model import Floats, Tokens
from cortiflow.data.settings import Settings
from cortiflow.data.targets import Targets
from cortiflow.data.transcript import read_transcript, split_words
from cortiflow.task import TARGET_CHUNK, Job

BLOCK_VALUES = 1 << 25
"""How many values of a response file are read at once."""


class IngestResponses(Settings):
    """Sources `file 0`, ... become the arrays `part-0`, ... and the table `targets`.

    Sources `right 0`, ... are the files' right hemispheres, and `mask` goes with the rule of that name.
    """

    what: Literal["responses"] = "responses"
    variables: list[str | None]
    skips: list[int]
    mask: MaskRule | None


class IngestTranscripts(Settings):
    """The input `rows` and a source per transcribed stimulus become the tables `words` and `phones`."""

    what: Literal["transcripts"] = "transcripts"


def ingest(settings: Annotated[IngestResponses | IngestTranscripts, Field(discriminator="what")], job: Job) -> None:
    if isinstance(settings, IngestResponses):
        _ingest_responses(settings, job)
    else:
        _ingest_transcripts(job)


def _ingest_responses(settings: IngestResponses, job: Job) -> None:
    masked = None
    for number, variable in enumerate(settings.variables):
        with ExitStack() as stack:
            file = stack.enter_context(open_array(job.sources[f"file {number}"], variable))
            if right := job.sources.get(f"right {number}"):
                file = _side_by_side(file, stack.enter_context(open_array(right)))
            if settings.mask:
                masked = masked or read_mask(job.sources["mask"], settings.mask, file.targets)
                file = _within(file, masked) if file.targets else file
            targets = masked or file.targets or Targets(file.shape[-1])
            _copy(file, number, settings, job)
    targets.save(job.output)


def _side_by_side(left: ArrayFile, right: ArrayFile) -> ArrayFile:
    targets = Targets.of_hemispheres("surface", left.shape[1], right.shape[1])
    shape = left.shape[0], targets.count
    return ArrayFile(shape, lambda rows: np.hstack([left.read(rows), right.read(rows)]), targets=targets)


def _within(file: ArrayFile, mask: Targets) -> ArrayFile:
    assert mask.voxels is not None
    assert mask.grid is not None
    columns, step = np.ravel_multi_index(tuple(mask.voxels.T), mask.grid), max(1, BLOCK_VALUES // file.shape[1])

    def read(rows: slice) -> Floats:
        return np.vstack([file.read(some)[:, columns] for some in tiles(rows.stop, step, rows.start)])

    return ArrayFile((file.shape[0], mask.count), read, targets=mask)


def _copy(file: ArrayFile, number: int, settings: IngestResponses, job: Job) -> None:
    """Store a file as (samples, targets), with any repeats one after another."""
    n_targets, skip = file.shape[-1], settings.skips[number]
    rows_each = file.shape[1] if len(file.shape) == 3 else 1
    step = max(1, BLOCK_VALUES // (rows_each * max(n_targets, 8 * TARGET_CHUNK)))
    sizes = {"sample": (file.shape[0] - skip) * rows_each, "target": n_targets}
    array = job.output.create_array(f"part-{number}", sizes, {"sample": step * rows_each, "target": 2 * TARGET_CHUNK})
    for rows, values in read_ahead(file.read, tiles(file.shape[0], step, skip)):
        stored = slice((rows.start - skip) * rows_each, (rows.stop - skip) * rows_each)
        array[stored] = values.reshape(-1, n_targets).astype(np.float32, copy=False)
        job.progress((number + rows.stop / file.shape[0]) / len(settings.skips))


def _ingest_transcripts(job: Job) -> None:
    rows = Tokens.from_table(job.inputs["rows"].table("table"))
    untranscribed = rows.select(np.array([stimulus not in job.sources for stimulus in rows.stimulus]))
    words, phones = [split_words(untranscribed)], [rows.select(slice(0))]
    for stimulus, location in sorted(job.sources.items()):
        spoken_words, spoken_phones = read_transcript(location, stimulus)
        words.append(spoken_words)
        phones.append(spoken_phones)
    job.output.write_table("words", Tokens.concatenate(words).to_table())
    job.output.write_table("phones", Tokens.concatenate(phones).to_table())
