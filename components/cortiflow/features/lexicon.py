"""Stage `lexicon`: a word embedding in one common form, converted once for all stimuli."""

import gzip
import io
import json
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any

import numpy as np

from cortiflow.array_types import Flags, Floats
from cortiflow.data.arrays import hdf5_datasets
from cortiflow.data.model import texts
from cortiflow.data.words import plain
from cortiflow.errors import InputError
from cortiflow.features.artifacts import Lexicon, LexiconWords
from cortiflow.features.inputs import LexiconInputs, LexiconSettings, LexiconSource
from cortiflow.features.pretrained import HUB_PREFIX, find_model
from cortiflow.stage import Job, Phase, stage
from cortiflow.store.locate import locate
from cortiflow.store.location import Location

_HDF5_SUFFIXES = (".hf5", ".h5", ".hdf5", ".hdf")
_WORDS_PER_CHUNK = 4096


def find_lexicon(source: str) -> LexiconSource:
    """Check a file's header, or resolve a Hugging Face model to its commit.

    Parameters
    ----------
    source : str
        `hf:MODEL`, or the location of an HDF5, word2vec or GloVe file.
    """
    if source.startswith(HUB_PREFIX):
        model = find_model(source.removeprefix(HUB_PREFIX))
        size = 4 * model.width("text") * model.tower("text").get("vocab_size", 50_000)
        settings = LexiconSettings(model=model.pinned, transformers=model.transformers)
        inputs = LexiconInputs(file=None, model_files=model.files)
        return LexiconSource(settings, inputs, model.width("text"), size, 6 * size)
    location = locate(source).require_file()
    with ExitStack() as stack:
        if location.name.lower().endswith(_HDF5_SUFFIXES):  # One word's values lie all over the file.
            width = len(_hdf5_arrays(location, stack)[1])
        else:
            width = next(_file_blocks(location, stack, 1))[1].shape[1]
    inputs = LexiconInputs(file=location, model_files={})
    return LexiconSource(LexiconSettings(), inputs, width, location.size() // 2, 64 << 20)


@stage(Phase.READ, cpus=1, memory_gib=8, downloads_models=True)
def lexicon(settings: LexiconSettings, inputs: LexiconInputs, job: Job[Lexicon]) -> None:
    """Store an embedding's vectors, with a file's words or a model's tokenizer."""
    if settings.model is not None:
        vectors, tokenizer = _input_embeddings(settings.model, inputs.model_files)
        job.output.tokenizer.write(tokenizer.encode())
        job.output.vectors.write(vectors, entry=_WORDS_PER_CHUNK)
        return
    assert inputs.file is not None
    with ExitStack() as stack:
        blocks = _file_blocks(inputs.file, stack, _WORDS_PER_CHUNK)
        words, first = next(blocks)
        array = job.output.vectors.write(first)
        for more_words, vectors in blocks:
            words += more_words
            array.append(vectors)
    job.output.words.write(LexiconWords(texts(words)))


def look_up(embedding: Lexicon, words: list[str]) -> tuple[Floats, Flags]:
    """Find the vectors of some words.

    Parameters
    ----------
    embedding : Lexicon
    words : list of str

    Returns
    -------
    vectors : array of shape (n_words, n_features)
        For a model, the mean over a word's tokens. Zero for a word that is not known.
    known : bool array of shape (n_words,)
    """
    if embedding.tokenizer.exists():
        from tokenizers import Tokenizer

        description = embedding.tokenizer.read().decode()
        tokenizer = Tokenizer.from_str(description)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # Byte-level vocabularies, such as GPT-2's, mark the start of a word with its leading space.
        space = " " if "ByteLevel" in json.dumps(json.loads(description)["pre_tokenizer"]) else ""
        encodings = tokenizer.encode_batch([space + word for word in words], add_special_tokens=False)
        pieces = [encoding.ids for encoding in encodings]
    else:
        entries = list(enumerate(embedding.words.read().word))[::-1]
        exact = {word: row for row, word in entries}
        alike = {_folded(word): row for row, word in entries}
        rows = [exact.get(word, alike.get(_folded(word))) for word in words]
        pieces = [[] if row is None else [row] for row in rows]
    table = embedding.vectors.open()
    counts = np.array([len(ids) for ids in pieces], int)
    vectors = np.zeros((len(words), table.shape[1]), np.float32)
    if counts.any():
        used, index = np.unique(list(chain.from_iterable(pieces)), return_inverse=True)
        np.add.at(vectors, np.repeat(np.arange(len(words)), counts), np.asarray(table.oindex[used, :])[index])
    return vectors / np.maximum(counts, 1, dtype=np.float32)[:, None], counts > 0


def _folded(word: str) -> str:
    """Alike for spellings that differ in letter case, in how accents are encoded, or in ligatures and widths."""
    return word.lower() if word.isascii() else plain(unicodedata.normalize("NFKC", word))


def _input_embeddings(model: str, files: dict[str, Location]) -> tuple[Floats, str]:
    from cortiflow.features.loading import Checkpoint

    with ExitStack() as stack:
        checkpoint = Checkpoint.of(model, files, stack)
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
    width = int(cells[1]) if has_header else len(cells) - 1
    remaining = lines if has_header else chain(first, lines)
    if first and width < 1:
        raise ValueError("its first line is not a word followed by numbers")
    count = 0
    while block := list(islice(remaining, size)):
        words = []
        vectors = np.empty((len(block), width), np.float32)
        for vector, (number, line) in zip(vectors, block, strict=True):
            word, *values = line.rsplit(None, width)  # Some of GloVe's words hold spaces.
            if len(values) == width - 1:  # And a word may be nothing but an unusual space.
                values = [word, *values]
                word = " "
            try:
                vector[:] = np.array(values, np.float32).reshape(width)
            except ValueError as error:
                raise ValueError(f"line {number} is not a word and {width} numbers") from error
            words.append(word)
        count += len(block)
        yield words, vectors
    if has_header and count != int(cells[0]):
        raise ValueError(f"its first line announces {cells[0]} words, but {count} follow")
