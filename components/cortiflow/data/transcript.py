"""The words and phones of a stimulus."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np

from cortiflow.data.model import Tokens, texts
from cortiflow.data.textgrid import Tier, read_textgrid
from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location

PHONEMES = (  # noqa: SIM905
    "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH"
).split()
# Pauses, breaths, laughs and other marks of forced aligners.
_NOT_WORDS = {"", "sentence_start", "sentence_end", "br", "cg", "ig", "lg", "ls", "ns", "sl", "sp"}
_NOT_WORDS |= {"sil", "spn", "<eps>"}


def read_transcript(location: Location, stimulus: str) -> tuple[Tokens, Tokens]:
    """A TextGrid's lower-case words and its ARPAbet phonemes, each timed at its midpoint."""
    tiers = [tier for tier in read_textgrid(location) if not tier.is_points]
    word_tiers, phone_tiers = ([t for t in tiers if part in t.name.lower()] for part in ("word", "phon"))
    if not word_tiers:
        raise InputError(
            f"{location} has no interval tier with 'word' in its name, only: {listing(t.name for t in tiers)}."
        )
    words = _tokens(word_tiers, stimulus, lambda text: _plain(text).strip().strip("{}").strip())
    phones = _tokens(phone_tiers, stimulus, lambda text: text.upper().strip().rstrip("0123456789"))
    return (
        words.select(np.array([word not in _NOT_WORDS for word in words.text], bool)),
        phones.select(np.array([phone in PHONEMES for phone in phones.text], bool)),
    )


def _tokens(tiers: list[Tier], stimulus: str, clean: Callable[[str], str]) -> Tokens:
    intervals = sorted(interval for tier in tiers for interval in tier.intervals)
    return Tokens(
        texts([stimulus] * len(intervals)),
        np.array([(start + end) / 2 for start, end, _ in intervals]),
        texts(clean(interval.text) for interval in intervals),
    )


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower().replace("\u2019", "'")


def split_words(passages: Tokens) -> Tokens:
    """A row per lower-case word of each text, at that text's time."""
    words = [re.findall(r"\w+(?:'\w+)*", _plain(text)) for text in passages.text]
    repeated = passages.select(np.repeat(np.arange(len(words)), [len(row) for row in words]))
    return Tokens(repeated.stimulus, repeated.time, texts(word for row in words for word in row))
