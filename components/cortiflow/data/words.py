"""Words in any script, without what aligners, speech recognisers and punctuation attach to them."""

import unicodedata

import regex

_INVISIBLE = regex.compile(r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
# Pauses, breaths, laughs and other marks that forced aligners write without brackets.
_BARE_MARKS = {"sentence_start", "sentence_end", "br", "cg", "ig", "lg", "ls", "ns", "sl", "sp", "sil", "spn", "h#"}
_SOUNDS = (
    "laugh|chuckl|giggl|cough|sigh|breath|inhal|exhal|sniff|gasp|sneez|clears|applau|cheer|music|noise|"
    "silence|pause|inaudible|unintelligible|indistinct|crosstalk"
)
_MARK = regex.compile(
    r"\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\}|\(\([^()]*\)\)|\+\+?[a-z_]+\+\+?|(?<!\S)%[a-z]+"
    # Round brackets and stars may as well hold spoken words.
    rf"|[(*](\w+ )?({_SOUNDS})\w*( \w+)?[)*]"
    # The length of a pause, or which of a word's pronunciations was heard.
    r"|\([\d.]+\)"
)
_LONG_MARK = regex.compile(r"\[[^\[\]]{1,40}\]")
_BREAK = regex.compile(r"[\s\u2014\u2026\u2581]+|--+|\.\.+")
_KEPT_WHOLE = regex.compile(r"(\p{L}\.){2,}|[b-hj-z]\.|'(s|d|m|t|ll|re|ve|em)")
"""Initials, and endings that are timed apart from their word."""
_CORE = regex.compile(r"[\p{L}\p{N}](.*[\p{L}\p{N}\p{M}])?")
_UNPAIRED = regex.compile(r"[{}]|\]$")
_WORD = regex.compile(r"[\p{L}\p{N}]\w*(?:'\w+)*")


def plain(text: str) -> str:
    """A text in lower case, with one spelling for each accent and for the apostrophe.

    Parameters
    ----------
    text : str
    """
    lower = _INVISIBLE.sub("", text).replace("\u0130", "i").lower()
    return unicodedata.normalize("NFC", lower).replace("\u2019", "'")


def without_long_marks(labels: list[str]) -> list[str]:
    """Empty the labels over which a recogniser has spread one mark, as in `[door` and `slams]`.

    Parameters
    ----------
    labels : list of str
        Of consecutive intervals.
    """
    joined = "\0".join(label.replace("\0", "") for label in labels)
    emptied: str = _LONG_MARK.sub(lambda mark: " " + "\0" * mark[0].count("\0"), joined)
    return emptied.split("\0") if labels else []


def words_of_label(label: str) -> list[str]:
    """The lower-case words in an interval's label; none for a pause or a noise.

    Parameters
    ----------
    label : str
        Lines after its first are taken for annotations.
    """
    words = []
    first_line = plain(label).strip().partition("\n")[0]
    for piece in _BREAK.split(_MARK.sub(" ", first_line)):
        if _UNPAIRED.search(piece):  # A slip in correcting by hand, which counts as typed unless it is a known mark.
            word = piece.strip("{}")
        elif _KEPT_WHOLE.fullmatch(piece) or piece in _BARE_MARKS:
            word = piece
        else:
            word = core[0] if (core := _CORE.search(piece)) else ""
        if word and word not in _BARE_MARKS:
            words.append(word)
    return words


def words_of_text(text: str, spoken: bool) -> list[str]:
    """The lower-case words of a caption or a transcript.

    Parameters
    ----------
    text : str
    spoken : bool
        Whether it is a transcript, whose marks for pauses and noises are no words.
    """
    text = plain(text)
    if spoken:
        text = "" if text.strip() in _BARE_MARKS else _MARK.sub(" ", text)
    words: list[str] = _WORD.findall(text)
    return words
