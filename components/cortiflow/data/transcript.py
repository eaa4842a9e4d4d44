"""The words and phones of a stimulus."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from cortiflow.data.model import Tokens, texts
from cortiflow.data.phones import are_phones, as_phonemes
from cortiflow.data.tables import TABLE_SUFFIXES
from cortiflow.data.textgrid import Interval, Tier, read_textgrid
from cortiflow.data.word_lists import read_word_lists
from cortiflow.data.words import without_long_marks, words_of_label, words_of_text
from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location

_WORD_TIER = re.compile(r"(?<!key)word|\bwrd\b", re.IGNORECASE)
_PHONE_TIER = re.compile(r"(?<!micro)(?<!tele)(?<!head)phon|\bphn\b|^mau$", re.IGNORECASE)
_ONLY_THE_UNIT = re.compile(r"(.* - )?(word|phone|phoneme)s?", re.IGNORECASE)  # Aligners put the speaker first.
_OTHER_WORD_TIER = re.compile(r"ort(-mau)?|tokens?(align)?|mots?|wort|wörter|woord(en)?|palabras?", re.IGNORECASE)


def read_transcript(location: Location, stimulus: str) -> tuple[Tokens, Tokens]:
    """Read a TextGrid's words and phonemes, of all speakers and in the order of time.

    Parameters
    ----------
    location : Location
        Or a table of lists of words, which has no phonemes.
    stimulus : str
        The name that the rows get.

    Returns
    -------
    words, phonemes : Tokens
        In lower case and in ARPAbet. Each is timed at its midpoint, in seconds.
    """
    if location.name.lower().endswith(TABLE_SUFFIXES):
        return _tokens(_words(read_word_lists(location)), stimulus), _tokens([], stimulus)
    tiers = read_textgrid(location)
    phone_tiers = _named(tiers, _PHONE_TIER)
    word_tiers = _named(tiers, _WORD_TIER) or _named(tiers, _OTHER_WORD_TIER, whole=True)
    others = [tier for tier in tiers if not tier.is_points and tier not in word_tiers + phone_tiers and _filled(tier)]
    unnamed_phones = [tier for tier in others if are_phones([interval.text for interval in tier.intervals])]
    word_tiers = word_tiers or _likely_words([tier for tier in others if tier not in unnamed_phones])
    if not word_tiers:
        raise InputError(
            f"{location} has the tiers {listing(repr(tier.name) for tier in tiers)}, and it is not clear which "
            "holds the words. Put 'word' in the name of each that does."
        )
    words = [word for tier in _speakers(word_tiers, location) for word in _words(tier.intervals)]
    phones = [phone for tier in _speakers(phone_tiers or unnamed_phones[:1], location) for phone in _phonemes(tier)]
    return _tokens(words, stimulus), _tokens(phones, stimulus)


def split_words(passages: Tokens) -> Tokens:
    """A row per lower-case word of each text, at that text's time.

    Parameters
    ----------
    passages : Tokens
        A text with a time is taken for speech, whose marks for pauses and noises are dropped.
    """
    words = [words_of_text(text, np.isfinite(time)) for text, time in zip(passages.text, passages.time, strict=True)]
    repeated = passages.select(np.repeat(np.arange(len(words)), [len(row) for row in words]))
    return Tokens(repeated.stimulus, repeated.time, texts(word for row in words for word in row))


def _named(tiers: list[Tier], pattern: re.Pattern[str], whole: bool = False) -> list[Tier]:
    """Tiers of points count only if none of intervals has such a name."""
    matches = pattern.fullmatch if whole else pattern.search
    found = [tier for tier in tiers if matches(tier.name.strip())]
    return [tier for tier in found if not tier.is_points] or found


def _filled(tier: Tier) -> list[Interval]:
    return [interval for interval in tier.intervals if interval.text.strip()]


def _likely_words(tiers: list[Tier]) -> list[Tier]:
    """The only tier, or else the only one with a word to an interval."""
    if len(tiers) > 1:
        tiers = [tier for tier in tiers if np.mean([len(words_of_label(i.text)) > 1 for i in _filled(tier)]) < 0.1]
    return tiers if len(tiers) == 1 else []


def _speakers(tiers: list[Tier], location: Location) -> list[Tier]:
    """The tiers to be merged. Of two with the same intervals, one is a copy or an annotation of the other."""
    left_out: set[int] = set()
    for (number, tier), (other_number, other) in combinations(enumerate(tiers), 2):
        if {number, other_number} & left_out or not _same_intervals(tier, other):
            continue
        is_plain, other_is_plain = (bool(_ONLY_THE_UNIT.fullmatch(own.name.strip())) for own in (tier, other))
        if is_plain == other_is_plain and tier.intervals != other.intervals:
            raise InputError(
                f"{location}: the tiers '{tier.name}' and '{other.name}' label the same intervals. Remove one."
            )
        left_out.add(number if other_is_plain else other_number)
    return [tier for number, tier in enumerate(tiers) if number not in left_out]


def _same_intervals(tier: Tier, other: Tier) -> bool:
    own, others = ({(round(start, 3), round(end, 3)) for start, end, _ in _filled(t)} for t in (tier, other))
    return 2 * len(own & others) > min(len(own), len(others))


def _words(intervals: Sequence[Interval]) -> list[Interval]:
    """Several words in one interval share it equally."""
    found: list[Interval] = []
    labels = without_long_marks([interval.text for interval in intervals])
    for (start, end, _), label in zip(intervals, labels, strict=True):
        words = words_of_label(label)
        edges = np.linspace(start, end, len(words) + 1).tolist()
        found += map(Interval, edges, edges[1:], words)
    return found


def _phonemes(tier: Tier) -> list[Interval]:
    phonemes = as_phonemes([interval.text for interval in tier.intervals])
    return [own._replace(text=phoneme) for own, phoneme in zip(tier.intervals, phonemes, strict=True) if phoneme]


def _tokens(intervals: list[Interval], stimulus: str) -> Tokens:
    ordered = sorted(intervals)
    return Tokens(
        texts([stimulus] * len(ordered)),
        np.array([(start + end) / 2 for start, end, _ in ordered]),
        texts(interval.text for interval in ordered),
    )
