# ruff: noqa: RUF001
import unicodedata

import numpy as np
import pytest

from cortiflow.data.model import Tokens, texts
from cortiflow.data.transcript import read_transcript, split_words
from cortiflow.errors import InputError
from cortiflow.simulate.textgrid import format_textgrid
from cortiflow.store.locate import locate

WORDS = ["she", "thinks"]
PHONEMES = ["SH", "IY", "TH", "IH", "NG", "K", "S", "Y", "AE", "DH", "AY", "CH"]
IPA = "ʃ iː θ ˈɪ ŋ kʰ s j æ d̪ aj t͡ʃ"


def transcript(folder, *tiers):
    """Each tier is a name and labels, which share 12 seconds equally."""
    timed = {}
    for name, labels in tiers:
        edges = np.linspace(0, 12, len(labels) + 1).tolist()
        timed[name] = list(zip(edges, edges[1:], labels, strict=False))
    (folder / "a.TextGrid").write_text(format_textgrid(timed, "short"), "utf-8")
    return read_transcript(locate(folder / "a.TextGrid"), "a")


def timed_words(*cells):
    return list(split_words(Tokens(texts("a" * len(cells)), np.zeros(len(cells)), texts(cells))).text)


def test_marks_for_pauses_and_noises_are_no_words(tmp_path):
    marks = ["#", "[noise]", "[BLANK_AUDIO]", "<sil>", "</s>", "<p:>", "{cough}", "(laughs)", "*music*", "((unclear))"]
    marks += ["++BREATH++", "%HESITATION", "sp", "(0.5)", "...", "♪", "[background noise]."]
    words = ["noise", "music", "silence", "nan"]
    assert list(transcript(tmp_path, ("words", [*marks, "!SIL", "[door", "slams]", *words]))[0].text) == words
    assert timed_words(*marks, *words) == words


def test_what_is_attached_to_a_word_is_dropped(tmp_path):
    labels = [" River,", '"river."', "¿river?", "«river»", "(river)", "river(2)", "river[laugh]", "<b>river</b>"]
    labels += ["▁river", "river…", "river-", "\u200friver。", "RIVER\nNoun", "'river'", "riv\u00ader"]
    words = transcript(tmp_path, ("words", [*labels, "Don\u2019t!", "well-known,", "U.S.", "I."]))[0]
    assert list(words.text) == ["river"] * len(labels) + ["don't", "well-known", "u.s.", "i"]


def test_words_of_any_script_stay_whole(tmp_path):
    words = ["किताब", "हिंदी", "\u1ecd\u0300r\u1ecd\u0300", "தமிழ்", "น้ำ", "كَتَبَ", "می\u200cروم", "ёлка", "日本語"]
    written = [unicodedata.normalize("NFD", word) + "।" for word in words]
    assert list(transcript(tmp_path, ("words", written))[0].text) == words
    assert timed_words(" ".join(written)) == words


def test_the_words_of_a_phrase_share_its_interval(tmp_path):
    words = transcript(tmp_path, ("transcript", ["So it goes.", ""]))[0]
    assert (list(words.text), list(words.time)) == (["so", "it", "goes"], [1, 3, 5])


@pytest.mark.parametrize(
    "labels",
    [IPA, "S i: T I N k s j { D aI tS", "sh_B iy_E th_B ih_I ng_I k_I s_E y_S ae1_S dh_S ay_S ch_S sil_S"],
    ids=["IPA", "SAMPA", "Kaldi"],
)
def test_phones_in_other_alphabets(tmp_path, labels):
    phones = transcript(tmp_path, ("words", WORDS), ("phones", ["spn", *labels.split(), "<p:>"]))[1]
    assert list(phones.text) == PHONEMES


@pytest.mark.parametrize(
    "tiers",
    [
        [("1", IPA.split()), ("2", WORDS), ("3", ["she thinks"])],
        [("ORT-MAU", WORDS), ("KAN-MAU", ["Si:", "TINks"]), ("MAU", PHONEMES)],
        [("word class", ["pronoun", "verb"]), ("words", WORDS), ("phones", PHONEMES), ("keywords", ["thought"])],
        [("words", WORDS), ("Words", WORDS), ("segments", PHONEMES), ("microphone", ["left"])],
        [("A - words", ["she", ""]), ("B - words", ["", "thinks"]), ("A - phones", PHONEMES)],
    ],
)
def test_tiers_of_other_names_and_numbers(tmp_path, tiers):
    words, phones = transcript(tmp_path, *tiers)
    assert (list(words.text), list(phones.text)) == (WORDS, PHONEMES)


@pytest.mark.parametrize(
    ("tiers", "message"),
    [
        ([("Mary", WORDS), ("class", ["pronoun", "verb"])], "not clear which holds the words"),
        ([("segments", PHONEMES)], "not clear which holds the words"),
        ([("words old", WORDS), ("words new", ["he", "thinks"])], "label the same intervals"),
    ],
)
def test_tiers_that_are_in_doubt(tmp_path, tiers, message):
    with pytest.raises(InputError, match=message):
        transcript(tmp_path, *tiers)
