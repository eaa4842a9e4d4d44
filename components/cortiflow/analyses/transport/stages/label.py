"""Stage `label`: a language model's names for the ends of one subject's reliable personal axes."""

import difflib
from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from cortiflow.analyses.transport.words import chat
from cortiflow.analyses.transport.words.labelling import End, label_ends
from cortiflow.analyses.transport.words.vocabulary import Vocabulary
from cortiflow.array_types import Floats
from cortiflow.data.model import arrow_table, column
from cortiflow.data.settings import Settings
from cortiflow.features.artifacts import Lexicon
from cortiflow.features.lexicon import look_up
from cortiflow.task import Job


class LabelSettings(Settings):
    model: str
    """Its name at `endpoint`, or else as `Pretrained.pinned`."""
    endpoint: str | None
    transformers: str | None
    n_axes: int
    rounds: int
    seed: int


def label(settings: LabelSettings, job: Job) -> None:
    """From the inputs `transport`, `vocabulary` and any `lexicon`, write the result `axis_labels`."""
    vocabulary = Vocabulary.load(job.inputs["vocabulary"])
    n_reliable = column(job.inputs["transport"].table("transport_details"), "reliable_axes").item()
    axes = np.asarray(job.inputs["transport"].array("axes")[:])[: min(settings.n_axes, n_reliable)]
    places = [(number, end) for number in range(len(axes)) for end in ("positive", "negative")]
    ends = [
        End([word for word, _ in vocabulary.ends(axes[number])[end]], axes[number] * (1 if end == "positive" else -1))
        for number, end in places
    ]
    if not ends:
        return
    with ExitStack() as stack:
        if settings.endpoint:
            ask = chat.at_endpoint(settings.endpoint, settings.model)
        else:
            from cortiflow.features.loading import Checkpoint

            ask = chat.in_process(Checkpoint.of(settings.model, job.sources, stack), job.device)
        rng = np.random.default_rng([settings.seed, *b"labels"])
        labels = label_ends(ends, ask, lambda words: _embed(words, vocabulary, job), settings.rounds, rng)
    table = arrow_table(
        axis=[number + 1 for number, _ in places],
        end=[end for _, end in places],
        label=pa.array([found.label for found in labels], pa.string()),
        score=np.array([found.score for found in labels]),
        rounds=[found.rounds for found in labels],
        origin=["model-labelled"] * len(labels),
    )
    job.output.write_result("axis_labels", table)
    if unlabelled := sum(found.label is None for found in labels):
        job.output.attributes["note"] = f"no answer could be used for {unlabelled} of {len(labels)} ends of axes."


def _embed(words: list[str], vocabulary: Vocabulary, job: Job) -> Floats:
    """From the embedding itself; a word that it lacks is replaced by the known one that is spelt most alike."""
    vectors = np.zeros((len(words), vocabulary.vectors.shape[1]), np.float32)
    known = np.zeros(len(words), bool)
    if words and "lexicon" in job.inputs:
        mean, deviation = np.asarray(job.inputs["vocabulary"].array("scaling")[:])
        found, known = look_up(Lexicon("", job.inputs["lexicon"]), words)
        vectors[:] = (found - mean) / deviation
    spellings = {word.lower(): row for row, word in enumerate(vocabulary.words)}
    for number in np.flatnonzero(~known):
        (nearest,) = difflib.get_close_matches(words[number], spellings, n=1, cutoff=0)
        vectors[number] = vocabulary.vectors[spellings[nearest]]
    return vectors
