"""Stage `ingest`: raw files into the common data model."""

from contextlib import ExitStack
from typing import Literal

import numpy as np

from cortiflow.artifacts import TARGET_CHUNK, Planned
from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.array_file import ArrayFile
from cortiflow.data.coco import Crops, read_captions, read_objects
from cortiflow.data.model import Tokens, texts
from cortiflow.data.responses import BLOCK_VALUES, RawFiles
from cortiflow.data.settings import Settings
from cortiflow.data.transcript import read_transcript, split_words
from cortiflow.datasets.artifacts import Ingested, ResponseFiles, StimulusObjects, StimulusTexts
from cortiflow.inputs import Inputs, stored_as
from cortiflow.stage import Job, Phase, stage
from cortiflow.store.location import Location


class IngestResponses(RawFiles):
    """How to read a scan session's responses."""

    what: Literal["responses"] = "responses"
    copies: bool
    """Whether to store them, or only their targets."""


class IngestTexts(Settings):
    """Chooses `ingest_texts`."""

    what: Literal["texts"] = "texts"


class IngestObjects(Settings):
    """Chooses `ingest_objects`."""

    what: Literal["objects"] = "objects"


class TextSources(Inputs):
    """A stimulus set's rows and transcripts; or its crops and COCO's files of captions."""

    rows: Planned[Tokens] | None = None
    crops: Planned[Crops] | None = None
    files: dict[str, Location] = stored_as("")
    """Transcripts are named by their stimulus."""


class ObjectSources(Inputs):
    """A stimulus set's crops, and COCO's files of objects."""

    crops: Planned[Crops]
    instances: list[Location]


@stage(Phase.READ, name="ingest", cpus=1)
def ingest_responses(settings: IngestResponses, inputs: ResponseFiles, job: Job[Ingested]) -> None:
    """Store a scan session's targets, and with `copies` its responses."""
    with ExitStack() as stack:
        for number, file in enumerate(inputs.open(settings, stack)):
            if settings.copies:
                _copy(file, number, settings, job)
            stack.close()
    assert file.targets is not None
    job.output.targets.write(file.targets)


def _copy(file: ArrayFile, number: int, settings: IngestResponses, job: Job[Ingested]) -> None:
    """Store a file as (samples, targets), with any repeats one after another."""
    n_targets = file.shape[-1]
    skip, count = settings.rows[number]
    rows_each = file.shape[1] if len(file.shape) == 3 else 1
    step = max(1, BLOCK_VALUES // (rows_each * max(n_targets, 8 * TARGET_CHUNK)))
    array = job.output.parts[number].create((count, n_targets), sample=step * rows_each, target=2 * TARGET_CHUNK)
    for rows, values in read_ahead(file.read, tiles(skip + count // rows_each, step, skip)):
        stored = slice((rows.start - skip) * rows_each, (rows.stop - skip) * rows_each)
        array[stored] = values.reshape(-1, n_targets).astype(np.float32, copy=False)
        job.progress((number + stored.stop / count) / len(settings.rows))


@stage(Phase.READ, name="ingest", cpus=1)
def ingest_texts(settings: IngestTexts, inputs: TextSources, job: Job[StimulusTexts]) -> None:
    """Store a stimulus set's words, phones and captions."""
    transcripts = inputs.files if inputs.rows else {}
    if inputs.rows:
        captions = _captions(inputs.rows.read())
    else:
        assert inputs.crops is not None
        captions = read_captions(list(inputs.files.values()), inputs.crops.read())
    untranscribed = captions.select(np.array([stimulus not in transcripts for stimulus in captions.stimulus], bool))
    words = [split_words(untranscribed)]
    phones = [captions.select(slice(0))]
    for stimulus, location in sorted(transcripts.items()):
        spoken_words, spoken_phones = read_transcript(location, stimulus)
        words.append(spoken_words)
        phones.append(spoken_phones)
    job.output.words.write(Tokens.concatenate(words))
    job.output.phones.write(Tokens.concatenate(phones))
    job.output.captions.write(captions)


@stage(Phase.READ, name="ingest", cpus=1)
def ingest_objects(settings: IngestObjects, inputs: ObjectSources, job: Job[StimulusObjects]) -> None:
    """Store which of COCO's objects each picture holds."""
    job.output.table.write(read_objects(inputs.instances, inputs.crops.read()))


def _captions(rows: Tokens) -> Tokens:
    """A row per caption. Bars separate those of one stimulus."""
    split = [[" ".join(text.split()) for text in cell.split("|") if text.strip()] for cell in rows.text]
    own = rows.select(np.repeat(np.arange(len(rows)), list(map(len, split))))
    return Tokens(own.stimulus, own.time, texts(text for cell in split for text in cell))
