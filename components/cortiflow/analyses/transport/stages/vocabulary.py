"""Stage `vocabulary`: a feature space's words, categories or stimuli, and their map by UMAP."""

import warnings
from collections import Counter

import numpy as np

from cortiflow.analyses.transport.words.artifacts import StoredVocabulary, Words
from cortiflow.analyses.transport.words.function_words import FUNCTION_WORDS
from cortiflow.array_types import Floats
from cortiflow.data.model import Tokens, arrow_table, texts
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.features.artifacts import FeatureValues, Lexicon
from cortiflow.inputs import Inputs
from cortiflow.stage import Job, Phase, Tolerance, stage

MOST_WORDS = 20_000
_NEIGHBOURS = 100
_FEWEST_MAPPED = 10
_WORDS_PER_CHUNK = 4096


class VocabularySettings(Settings):
    """How the words' vectors are scaled and drawn."""

    standardise: bool
    """Whether the model z-scores this feature space."""
    umap_seed: int | None
    """None for no map."""


class VocabularyInputs(Inputs):
    """One feature space."""

    features: list[FeatureValues]
    """Of all subjects' stimuli."""
    lexicon: Lexicon | None


@stage(Phase.MAP, tolerance=Tolerance(ignored=("vocabulary.x", "vocabulary.y")))
def vocabulary(settings: VocabularySettings, inputs: VocabularyInputs, job: Job[StoredVocabulary]) -> None:
    """List the features' own names; or else an embedding's words; or else the stimuli's words, or the stimuli."""
    output = job.output
    lexicon = inputs.lexicon
    if inputs.features[0].names.exists():
        words = list(inputs.features[0].names.read().name)
        vectors: Floats = np.eye(len(words), dtype=np.float32)
        output.space.write(", ".join(words))
        output.feature_names.write(words)
    else:
        words, vectors = _listed(lexicon) if lexicon and lexicon.words.exists() else _used(inputs.features)
        if not words:
            raise InputError("the stimuli hold no word but function words.")
        mean = vectors.mean(0)
        deviation = vectors.std(0) if settings.standardise else np.ones(vectors.shape[1])
        scaling = np.stack([mean, np.where(deviation > 0, deviation, 1)])
        vectors = ((vectors - scaling[0]) / scaling[1]).astype(np.float32)
        output.scaling.write(scaling)
        output.space.write(_fingerprint(lexicon) if lexicon else None)
        if settings.umap_seed is not None and len(words) >= _FEWEST_MAPPED:
            x, y = _umap(vectors, settings.umap_seed).T
            output.word_map.write(arrow_table(word=words, x=x, y=y))
    output.words.write(Words(texts(words)))
    output.vectors.write(vectors, word=_WORDS_PER_CHUNK)


def _fingerprint(lexicon: Lexicon) -> str:
    """The checksum of an embedding's first chunk. Stored groups hold it, so it must stay as it is."""
    return lexicon.files.checksums[f"{lexicon.vectors.name}.zarr/c/0/0"]


def _listed(lexicon: Lexicon) -> tuple[list[str], Floats]:
    """An embedding's first words, which in word2vec's and GloVe's files are the most frequent, and their vectors."""
    words = Words.from_table(lexicon.words.arrow()[:MOST_WORDS]).word
    first_rows: dict[str, int] = {}
    for row, word in enumerate(words):
        if any(map(str.isalpha, word)) and word.lower() not in FUNCTION_WORDS:
            first_rows.setdefault(word.lower(), row)
    vectors = np.asarray(lexicon.vectors.open()[:MOST_WORDS])
    return list(first_rows), vectors[list(first_rows.values())]


def _used(parts: list[FeatureValues]) -> tuple[list[str], Floats]:
    """The stimuli's most frequent words, or else the stimuli, and the mean features of each."""
    are_words = "text" in parts[0].events.arrow().column_names
    if are_words:
        names = [Tokens.from_table(part.events.arrow()).text for part in parts]
    else:
        names = [part.events.read().stimulus for part in parts]
    counts = Counter(name for own in names for name in own if not (are_words and name in FUNCTION_WORDS))
    kept_names = sorted(name for name, _ in counts.most_common(MOST_WORDS))
    row_of = {name: row for row, name in enumerate(kept_names)}
    sums = np.zeros((len(kept_names), parts[0].values.open().shape[1]))
    for part, own in zip(parts, names, strict=True):
        if events := [event for event, name in enumerate(own) if name in row_of]:
            rows = [row_of[name] for name in own[events]]
            np.add.at(sums, rows, part.values.read()[events])
    occurrences = np.array([counts[name] for name in kept_names])
    return kept_names, sums / occurrences[:, None]


def _umap(vectors: Floats, seed: int) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        import umap

        neighbours = min(_NEIGHBOURS, len(vectors) - 2)
        return np.asarray(umap.UMAP(neighbours, metric="cosine", min_dist=0, random_state=seed).fit_transform(vectors))
