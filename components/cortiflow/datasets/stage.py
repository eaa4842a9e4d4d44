"""Stage `ingest`: raw files into the common data model."""

from contextlib import ExitStack
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.arrays import ArrayFile, open_array, open_volume
from cortiflow.data.model import Tokens
from cortiflow.data.settings import Settings
from cortiflow.data.targets import Targets
from cortiflow.data.transcript import read_transcript, split_words
from cortiflow.task import TARGET_CHUNK, Job

BLOCK_VALUES = 1 << 25
"""How many values of a response file are read at once."""


class IngestResponses(Settings):
    """Sources `file 0`, ... and perhaps `mask` become the arrays `part-0`, ... and the table `targets`."""

    what: Literal["responses"] = "responses"
    variables: list[str | None]


class IngestTranscripts(Settings):
    """The input `rows` and a source per transcribed stimulus become the tables `words` and `phones`."""

    what: Literal["transcripts"] = "transcripts"


def ingest(settings: Annotated[IngestResponses | IngestTranscripts, Field(discriminator="what")], job: Job) -> None:
    if isinstance(settings, IngestResponses):
        _ingest_responses(settings, job)
    else:
        _ingest_transcripts(job)


def _ingest_responses(settings: IngestResponses, job: Job) -> None:
    for number, variable in enumerate(settings.variables):
        with open_array(job.sources[f"file {number}"], variable) as file:
            _copy(file, number, len(settings.variables), job)
            targets = file.targets or Targets(file.shape[-1])
    if mask := job.sources.get("mask"):
        with mask.reading("NIfTI"), ExitStack() as stack:
            image = open_volume(mask, stack)
            targets = Targets.of_volume(np.asarray(image.dataobj) != 0, image.affine, x_fastest=True)
    targets.save(job.output)
    job.output.attributes["parts"] = len(settings.variables)


def _copy(file: ArrayFile, number: int, n_files: int, job: Job) -> None:
    """Store a file as (samples, targets), with any repeats one after another."""
    n_targets = file.shape[-1]
    rows_each = file.shape[1] if len(file.shape) == 3 else 1
    step = max(1, BLOCK_VALUES // (rows_each * max(n_targets, 8 * TARGET_CHUNK)))
    sizes = {"sample": file.shape[0] * rows_each, "target": n_targets}
    chunks = {"sample": step * rows_each, "target": 2 * TARGET_CHUNK}
    array = job.output.create_array(f"part-{number}", sizes, chunks)
    blocks = read_ahead(file.read, tiles(file.shape[0], step), lambda done: job.progress((number + done) / n_files))
    for rows, values in blocks:
        array[rows.start * rows_each : rows.stop * rows_each] = values.reshape(-1, n_targets).astype("f4", copy=False)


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
