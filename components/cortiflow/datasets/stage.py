"""Stage `ingest`: raw files into the common data model."""

from contextlib import ExitStack
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.array_file import ArrayFile
from cortiflow.data.coco import Crops, read_captions, read_objects
from cortiflow.data.model import Tokens, texts
from cortiflow.data.responses import BLOCK_VALUES, RawFiles
from cortiflow.data.settings import Settings
from cortiflow.data.transcript import read_transcript, split_words
from cortiflow.task import TARGET_CHUNK, Job


class IngestResponses(RawFiles):
    """Writes the table `targets`, and with `copies` the arrays `part-0`, ..."""

    what: Literal["responses"] = "responses"
    copies: bool


class IngestTexts(Settings):
    """Writes the tables `words`, `phones` and `captions`.

    They come from the input `rows` and a source per transcribed stimulus, or from `crops` and COCO's files.
    """

    what: Literal["texts"] = "texts"


class IngestObjects(Settings):
    """The input `crops` and COCO's files become a table of `Objects`."""

    what: Literal["objects"] = "objects"


def ingest(
    settings: Annotated[IngestResponses | IngestTexts | IngestObjects, Field(discriminator="what")], job: Job
) -> None:
    if isinstance(settings, IngestResponses):
        _ingest_responses(settings, job)
    elif isinstance(settings, IngestTexts):
        _ingest_texts(job)
    else:
        job.output.write_table("table", read_objects(list(job.sources.values()), job.table("crops", Crops)).to_table())


def _ingest_responses(settings: IngestResponses, job: Job) -> None:
    with ExitStack() as stack:
        for number, file in enumerate(settings.open(job.sources, stack)):
            if settings.copies:
                _copy(file, number, settings, job)
            stack.close()
    assert file.targets is not None
    file.targets.save(job.output)


def _copy(file: ArrayFile, number: int, settings: IngestResponses, job: Job) -> None:
    """Store a file as (samples, targets), with any repeats one after another."""
    n_targets, (skip, count) = file.shape[-1], settings.rows[number]
    rows_each = file.shape[1] if len(file.shape) == 3 else 1
    step = max(1, BLOCK_VALUES // (rows_each * max(n_targets, 8 * TARGET_CHUNK)))
    sizes = {"sample": count, "target": n_targets}
    array = job.output.create_array(f"part-{number}", sizes, {"sample": step * rows_each, "target": 2 * TARGET_CHUNK})
    for rows, values in read_ahead(file.read, tiles(skip + count // rows_each, step, skip)):
        stored = slice((rows.start - skip) * rows_each, (rows.stop - skip) * rows_each)
        array[stored] = values.reshape(-1, n_targets).astype(np.float32, copy=False)
        job.progress((number + stored.stop / count) / len(settings.rows))


def _ingest_texts(job: Job) -> None:
    if "crops" in job.inputs:
        captions, transcripts = read_captions(list(job.sources.values()), job.table("crops", Crops)), {}
    else:
        captions, transcripts = _captions(job.table("rows", Tokens)), dict(job.sources)
    untranscribed = captions.select(np.array([stimulus not in transcripts for stimulus in captions.stimulus], bool))
    words, phones = [split_words(untranscribed)], [captions.select(slice(0))]
    for stimulus, location in sorted(transcripts.items()):
        spoken_words, spoken_phones = read_transcript(location, stimulus)
        words.append(spoken_words)
        phones.append(spoken_phones)
    for name, parts in {"words": words, "phones": phones, "captions": [captions]}.items():
        job.output.write_table(name, Tokens.concatenate(parts).to_table())


def _captions(rows: Tokens) -> Tokens:
    """A row per caption. Bars separate those of one stimulus."""
    split = [[" ".join(text.split()) for text in cell.split("|") if text.strip()] for cell in rows.text]
    own = rows.select(np.repeat(np.arange(len(rows)), list(map(len, split))))
    return Tokens(own.stimulus, own.time, texts(text for cell in split for text in cell))
