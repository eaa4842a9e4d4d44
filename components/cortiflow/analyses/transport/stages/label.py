"""Stage `label`: a language model's names for the ends of one subject's reliable personal axes."""

import difflib
from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from cortiflow.analyses.transport.artifacts import SubjectTransport
from cortiflow.analyses.transport.words import chat
from cortiflow.analyses.transport.words.artifacts import AxisLabels, StoredVocabulary
from cortiflow.analyses.transport.words.labelling import End, label_ends
from cortiflow.analyses.transport.words.vocabulary import Vocabulary
from cortiflow.array_types import Floats
from cortiflow.data.model import arrow_table
from cortiflow.data.settings import Settings
from cortiflow.features.artifacts import Lexicon
from cortiflow.features.lexicon import look_up
from cortiflow.inputs import Inputs, stored_as
from cortiflow.stage import FLOAT32, Job, Phase, stage
from cortiflow.store.location import Location

_SIGNS = {"positive": 1, "negative": -1}


class LabelSettings(Settings):
    """Which model is asked, and how often."""

    model: str
    """Its name at `endpoint`, or else as `Pretrained.pinned`."""
    endpoint: str | None
    transformers: str | None
    """That library's version, if it runs the model."""
    n_axes: int
    rounds: int
    seed: int
    """Of this subject."""


class LabelInputs(Inputs):
    """A subject's axes, and the words that describe them."""

    transport: SubjectTransport
    vocabulary: StoredVocabulary
    lexicon: Lexicon | None
    model_files: dict[str, Location] = stored_as("")
    """Of a chat model in a folder."""


@stage(Phase.COHORT, cpus=4, memory_gib=16, uses_gpu=True, downloads_models=True, tolerance=FLOAT32)
def label(settings: LabelSettings, inputs: LabelInputs, job: Job[AxisLabels]) -> None:
    """Label both ends of the first reliable axes. Without any, nothing is asked or written."""
    vocabulary = inputs.vocabulary.read()
    n_reliable = inputs.transport.details.columns().reliable_axes.item()
    axes = inputs.transport.axes.read()[: min(settings.n_axes, n_reliable)]
    ends = []
    for axis in axes:
        outermost = vocabulary.ends(axis)
        for side, sign in _SIGNS.items():
            ends.append(End([word for word, _ in outermost[side]], sign * axis))
    if not ends:
        return
    with ExitStack() as stack:
        if settings.endpoint:
            ask = chat.at_endpoint(settings.endpoint, settings.model)
        else:
            from cortiflow.features.loading import Checkpoint

            ask = chat.in_process(Checkpoint.of(settings.model, inputs.model_files, stack), job.device)
        rng = np.random.default_rng([settings.seed, *b"labels"])
        labels = label_ends(ends, ask, lambda words: _embed(words, vocabulary, inputs), settings.rounds, rng)
    table = arrow_table(
        axis=np.arange(1, len(axes) + 1).repeat(len(_SIGNS)),
        end=list(_SIGNS) * len(axes),
        label=pa.array([found.label for found in labels], pa.string()),
        score=np.array([found.score for found in labels]),
        rounds=[found.rounds for found in labels],
        origin=["model-labelled"] * len(labels),
    )
    job.output.axis_labels.write(table)
    if unlabelled := sum(found.label is None for found in labels):
        job.output.note.write(f"no answer could be used for {unlabelled} of {len(labels)} ends of axes.")


def _embed(words: list[str], vocabulary: Vocabulary, inputs: LabelInputs) -> Floats:
    """(words, features), from the embedding itself. A word that it lacks is replaced by the one spelt most alike."""
    vectors = np.zeros((len(words), vocabulary.vectors.shape[1]), np.float32)
    known = np.zeros(len(words), bool)
    if words and inputs.lexicon:
        mean, deviation = inputs.vocabulary.scaling.read()
        found, known = look_up(inputs.lexicon, words)
        vectors[:] = (found - mean) / deviation
    spellings = {word.lower(): row for row, word in enumerate(vocabulary.words)}
    for number in np.flatnonzero(~known):
        (nearest,) = difflib.get_close_matches(words[number], spellings, n=1, cutoff=0)
        vectors[number] = vocabulary.vectors[spellings[nearest]]
    return vectors
