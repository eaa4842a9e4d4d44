"""Stage `vocabulary`: a feature space's words, categories or stimuli, and their map by UMAP."""

import warnings
from collections import Counter

import numpy as np
import pyarrow as pa

from cortiflow.analyses.transport.words.function_words import FUNCTION_WORDS
from cortiflow.array_types import Floats
from cortiflow.data.model import arrow_table, column
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.store.artifact import Artifact
from cortiflow.task import Job

MOST_WORDS = 20_000
_NEIGHBOURS = 100
_FEWEST_MAPPED = 10


class VocabularySettings(Settings):
    standardise: bool
    umap_seed: int | None
    """None for no map."""


def vocabulary(settings: VocabularySettings, job: Job) -> None:
    """From the inputs `features 0`, ... and any `lexicon`, write `words`, `vectors` and the result `vocabulary`."""
    parts = job.series("features")
    lexicon = job.inputs.get("lexicon")
    # It tells a stored group that was made with another embedding.
    job.output.attributes["space"] = lexicon and lexicon.checksums["vectors.zarr/c/0/0"]
    if "names.parquet" in parts[0].checksums:
        words = parts[0].table("names")["name"].to_pylist()
        vectors: Floats = np.eye(len(words), dtype=np.float32)
        job.output.attributes.update(space=", ".join(words), features=words)
    else:
        listed = lexicon and "words.parquet" in lexicon.checksums
        words, vectors = _listed(lexicon) if lexicon and listed else _used(parts)
        if not words:
            raise InputError("the stimuli hold no word but function words.")
        deviation = vectors.std(0) if settings.standardise else np.ones(vectors.shape[1])
        scaling = np.stack([vectors.mean(0), np.where(deviation > 0, deviation, 1)])
        job.output.write_array("scaling", scaling, ["statistic", "feature"], {})
        vectors = ((vectors - scaling[0]) / scaling[1]).astype(np.float32)
    job.output.write_table("words", pa.table({"word": words}))
    job.output.write_array("vectors", vectors, ["word", "feature"], {"word": 4096})
    if (
        settings.umap_seed is not None
        and len(words) >= _FEWEST_MAPPED
        and "scaling.zarr/zarr.json" in job.output.checksums
    ):
        x, y = _umap(vectors, settings.umap_seed).T
        job.output.write_result("vocabulary", arrow_table(word=words, x=x, y=y))


def _listed(lexicon: Artifact) -> tuple[list[str], Floats]:
    """An embedding's first words, which in word2vec's and GloVe's files are the most frequent."""
    words = lexicon.table("words")["word"][:MOST_WORDS].to_pylist()
    first = {word.lower(): row for row, word in reversed(list(enumerate(words))) if any(map(str.isalpha, word))}
    rows = sorted(row for word, row in first.items() if word not in FUNCTION_WORDS)
    return [words[row].lower() for row in rows], np.asarray(lexicon.array("vectors")[:MOST_WORDS])[rows]


def _used(parts: list[Artifact]) -> tuple[list[str], Floats]:
    """The mean features of each word of the stimuli, or else of each stimulus."""
    tables = [part.table("events") for part in parts]
    are_words = "text" in tables[0].column_names
    names = [column(table, "text" if are_words else "stimulus") for table in tables]
    counts = Counter(name for own in names for name in own if not (are_words and name in FUNCTION_WORDS))
    row_of = {name: row for row, name in enumerate(sorted(name for name, _ in counts.most_common(MOST_WORDS)))}
    sums = np.zeros((len(row_of), parts[0].array("values").shape[1]))
    for part, own in zip(parts, names, strict=True):
        if kept := [event for event, name in enumerate(own) if name in row_of]:
            np.add.at(sums, [row_of[name] for name in own[kept]], np.asarray(part.array("values")[:])[kept])
    return list(row_of), sums / np.array([counts[name] for name in row_of])[:, None]


def _umap(vectors: Floats, seed: int) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        import umap

        neighbours = min(_NEIGHBOURS, len(vectors) - 2)
        return np.asarray(umap.UMAP(neighbours, metric="cosine", min_dist=0, random_state=seed).fit_transform(vectors))
