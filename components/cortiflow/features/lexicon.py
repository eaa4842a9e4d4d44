"""Stage `lexicon`: a word embedding in one common form, converted once for all stimuli."""

import gzip
import io
import json
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from cortiflow.array_types import Flags, Floats
from cortiflow.data.arrays import hdf5_datasets
from cortiflow.data.settings import Settings
from cortiflow.data.words import plain
from cortiflow.errors import InputError
from cortiflow.features.pretrained import HUB_PREFIX, find_model
from cortiflow.store.artifact import Artifact
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow.task import Job

_HDF5_SUFFIXES = (".hf5", ".h5", ".hdf5", ".hdf")
_WORDS_PER_CHUNK = 4096


class LexiconSettings(Settings):
    """All empty for an embedding in the source `file`."""

    model: str | None = None
    transformers: str | None = None


@dataclass(frozen=True)
class LexiconSource:
    settings: LexiconSettings
    files: dict[str, Location]
    width: int
    stored_bytes: int
    loaded_bytes: int


def find_lexicon(source: str) -> LexiconSource:
    """Check a file's header, or resolve a Hugging Face model to its commit."""
    if source.startswith(HUB_PREFIX):
        model = find_model(source.removeprefix(HUB_PREFIX))
        size = 4 * model.width("text") * model.tower("text").get("vocab_size", 50_000)
        settings = LexiconSettings(model=model.pinned, transformers=model.transformers)
        return LexiconSource(settings, model.files, model.width("text"), size, 6 * size)
    location = locate(source).require_file()
    with ExitStack() as stack:
        if location.name.lower().endswith(_HDF5_SUFFIXES):  # One word's values lie all over the file.
            width = len(_hdf5_arrays(location, stack)[1])
        else:
            width = next(_file_blocks(location, stack, 1))[1].shape[1]
    return LexiconSource(LexiconSettings(), {"file": location}, width, location.size() // 2, 64 << 20)


def lexicon(settings: LexiconSettings, job: Job) -> None:
    """Write the array `vectors`, and for its rows either the table `words` or a model's `tokenizer.json`."""
    if settings.model is not None:
        vectors, tokenizer = _input_embeddings(settings.model, job)
        job.output.write("tokenizer.json", tokenizer.encode())
        job.output.write_array("vectors", vectors, ["entry", "feature"], {"entry": _WORDS_PER_CHUNK})
        return
    with ExitStack() as stack:
        blocks = _file_blocks(job.sources["file"], stack, _WORDS_PER_CHUNK)
        words, first = next(blocks)
        array = job.output.write_array("vectors", first, ["entry", "feature"], {})
        for more_words, vectors in blocks:
            words += more_words
            array.append(vectors)
    job.output.write_table("words", pa.table({"word": words}))


def look_up(artifact: Artifact, words: list[str]) -> tuple[Floats, Flags]:
    """Each word's vector, the mean of its pieces' for a model and zero if unknown; and which are known."""
    if "tokenizer.json" in artifact.checksums:
        from tokenizers import Tokenizer

        description = artifact.read("tokenizer.json").decode()
        tokenizer = Tokenizer.from_str(description)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # Byte-level vocabularies, such as GPT-2's, mark the start of a word with its leading space.
        space = " " if "ByteLevel" in json.dumps(json.loads(description)["pre_tokenizer"]) else ""
        encodings = tokenizer.encode_batch([space + word for word in words], add_special_tokens=False)
        pieces = [encoding.ids for encoding in encodings]
    else:
        entries = list(enumerate(artifact.table("words")["word"].to_pylist()))[::-1]
        exact = {word: row for row, word in entries}
        alike = {_folded(word): row for row, word in entries}
        rows = [exact.get(word, alike.get(_folded(word))) for word in words]
        pieces = [[] if row is None else [row] for row in rows]
    table = artifact.array("vectors")
    counts = np.array([len(ids) for ids in pieces], int)
    vectors = np.zeros((len(words), table.shape[1]), np.float32)
    if counts.any():
        used, index = np.unique(list(chain.from_iterable(pieces)), return_inverse=True)
        np.add.at(vectors, np.repeat(np.arange(len(words)), counts), np.asarray(table.oindex[used, :])[index])
    return vectors / np.maximum(counts, 1, dtype=np.float32)[:, None], counts > 0


def _folded(word: str) -> str:
    """Alike for spellings that differ in letter case, in how accents are encoded, or in ligatures and widths."""
    return word.lower() if word.isascii() else plain(unicodedata.normalize("NFKC", word))


def _input_embeddings(model: str, job: Job) -> tuple[Floats, str]:
    from cortiflow.features.loading import Checkpoint

    with ExitStack() as stack:
        checkpoint = Checkpoint.of(model, job.sources, stack)
        tokenizer = checkpoint.tokenizer()
        network = checkpoint.model("auto")
        table = getattr(network, "text_model", network).get_input_embeddings()
        return table.weight.float().numpy(), tokenizer.backend_tokenizer.to_str()


def _file_blocks(location: Location, stack: ExitStack, size: int) -> Iterator[tuple[list[str], Floats]]:
    """Words and their vectors, `size` at a time; at least one block."""
    read = _hdf5_blocks if location.name.lower().endswith(_HDF5_SUFFIXES) else _text_blocks
    with location.reading("a word embedding (english1000's HDF5, or word2vec or GloVe text)"):
        blocks = read(location, stack, size)
        if (first := next(blocks, None)) is None:
            raise ValueError("it holds no words")
        yield first
        yield from blocks


def _hdf5_arrays(location: Location, stack: ExitStack) -> tuple[Any, Any]:
    datasets = hdf5_datasets(location, stack)
    if not {"data", "vocab"} <= set(datasets) or datasets["data"].shape[1:] != datasets["vocab"].shape:
        raise InputError(f"{location} is no word embedding: it needs 'vocab' (words) and 'data' (features × words).")
    return datasets["vocab"], datasets["data"]


def _hdf5_blocks(location: Location, stack: ExitStack, size: int) -> Iterator[tuple[list[str], Floats]]:
    words, vectors = _hdf5_arrays(location, stack)
    for start in range(0, len(words), size):
        part = slice(start, start + size)
        yield [word.decode() for word in words[part]], vectors[:, part].T.astype(np.float32)


def _text_blocks(location: Location, stack: ExitStack, size: int) -> Iterator[tuple[list[str], Floats]]:
    file: Any = stack.enter_context(location.open())
    if location.name.lower().endswith(".gz"):
        file = gzip.GzipFile(fileobj=file)
    text = io.TextIOWrapper(file, "utf-8-sig")
    lines = ((number, line.strip()) for number, line in enumerate(text, 1) if line.strip())
    first = list(islice(lines, 1))
    cells = first[0][1].split() if first else []
    has_header = len(cells) == 2 and all(cell.isdecimal() for cell in cells)
    width, remaining = (int(cells[1]), lines) if has_header else (len(cells) - 1, chain(first, lines))
    if first and width < 1:
        raise ValueError("its first line is not a word followed by numbers")
    count = 0
    while block := list(islice(remaining, size)):
        words = []
        vectors = np.empty((len(block), width), np.float32)
        for vector, (number, line) in zip(vectors, block, strict=True):
            word, *values = line.rsplit(None, width)  # Some of GloVe's words hold spaces.
            if len(values) == width - 1:  # And a word may be nothing but an unusual space.
                word, values = " ", [word, *values]
            try:
                vector[:] = np.array(values, np.float32).reshape(width)
            except ValueError as error:
                raise ValueError(f"line {number} is not a word and {width} numbers") from error
            words.append(word)
        count += len(block)
        yield words, vectors
    if has_header and count != int(cells[0]):
        raise ValueError(f"its first line announces {cells[0]} words, but {count} follow")
