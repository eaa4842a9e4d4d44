import gzip

import h5py
import numpy as np
import pytest

from cortiflow.compute.tiles import no_progress
from cortiflow.errors import InputError
from cortiflow.features.artifacts import Lexicon
from cortiflow.features.lexicon import find_lexicon, lexicon, look_up
from cortiflow.stage import Job
from cortiflow.store.artifact import ArtifactWriter
from cortiflow.store.locate import locate

FILLER = "".join(f"w{n} {n} 0\n" for n in range(5000))
GLOVE = "Dog 9 9\ndog 1 2\n. . . 7 7\nParis 3 4\n" + FILLER + "café -5e-1 6\n"


def vectors_of(source, folder, words):
    found, output = find_lexicon(str(source)), Lexicon("", ArtifactWriter(locate(folder / "artifact")))
    lexicon.function(found.settings, found.inputs, Job(output, "cpu", 1 << 30, no_progress))
    vectors, known = look_up(output, words)
    assert vectors.shape[1] == found.width
    return vectors, known


def write_english1000(path):
    entries = [line.rsplit(" ", 2) for line in GLOVE.splitlines()]
    with h5py.File(path, "w") as file:
        file["vocab"] = [word.encode() for word, *_ in entries]
        file["data"] = np.array([values for _, *values in entries], float).T


WRITERS = {
    "glove.txt": lambda path: path.write_text(GLOVE, "utf-8"),
    "windows.txt": lambda path: path.write_text("\n" + GLOVE.replace(" ", "\t"), "utf-8-sig", newline="\r\n"),
    "word2vec.vec.gz": lambda path: path.write_bytes(gzip.compress(f"5005 2\n{GLOVE}".replace("\n", " \n").encode())),
    "english1000sm.hf5": write_english1000,
}


@pytest.mark.parametrize("name", WRITERS)
def test_embedding_files(tmp_path, name):
    WRITERS[name](tmp_path / name)
    vectors, known = vectors_of(tmp_path / name, tmp_path, ["dog", "paris", "unheard", "café", "w4500"])
    assert vectors.tolist() == [[1, 2], [3, 4], [0, 0], [-0.5, 6], [4500, 0]]
    assert known.tolist() == [True, True, False, True, True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2\nb 1\n", "line 2 is not a word and 2 numbers"),
        (b"3 2\na 1 2\n", "announces 3 words, but 1 follow"),
        (b"\n", "holds no words"),
        (b"1 2\nword \x00\x80\xff\xfe", "cannot be read as a word embedding"),
    ],
)
def test_broken_embedding_files(tmp_path, content, message):
    (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        vectors_of(tmp_path / "vectors.txt", tmp_path, ["a"])


@pytest.mark.parametrize(("model", "space"), [("google-bert/bert-base-uncased", ""), ("distilbert/distilgpt2", " ")])
def test_a_word_is_the_mean_of_its_pieces(real_data, tmp_path, model, space):
    from transformers import AutoModel, AutoTokenizer

    words = ["house", "unbelievableness", "don't"]
    tokenizer, table = (AutoTokenizer.from_pretrained(model), AutoModel.from_pretrained(model).get_input_embeddings())
    pieces = [tokenizer(space + word, add_special_tokens=False).input_ids for word in words]
    assert len(pieces[0]) == 1 < len(pieces[1])
    expected = [table.weight[ids].mean(0).detach().numpy() for ids in pieces]
    np.testing.assert_allclose(vectors_of(f"hf:{model}", tmp_path, words)[0], expected, atol=1e-6)
    assert len(find_lexicon(f"hf:{model}").settings.model.partition("@")[2]) == 40


def test_entries_are_found_however_their_accents_and_apostrophes_are_encoded(tmp_path):
    (tmp_path / "vectors.txt").write_text("cafe\u0301 1\ndon\u2019t 2\n\u095b\u0930\u093e 3\n\ufb01n 4\n", "utf-8")
    vectors, _ = vectors_of(tmp_path / "vectors.txt", tmp_path, ["café", "don't", "\u091c\u093c\u0930\u093e", "fin"])
    assert vectors.ravel().tolist() == [1, 2, 3, 4]
