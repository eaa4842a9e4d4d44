"""Praat TextGrids in the long, short and chronological layouts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from cortiflow.data.text import read_text
from cortiflow.errors import InputError
from cortiflow.store.location import Location

_MOST_BYTES = 64 << 20
# As in Praat itself, only quoted texts and free-standing numbers count; labels and comments are skipped.
_TOKEN = re.compile(
    r'"(?P<text>(?:[^"]|"")*+)"'
    r"|(?P<number>[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+)(?![^\s!])"
    r'|![^\r\n]*+|\[[\d ]*+\]|[^\s"=!\[]++'
)


class Interval(NamedTuple):
    """A label with its times in seconds. A point starts and ends at once."""

    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Tier:
    """A named sequence of intervals or points, such as one speaker's words."""

    name: str
    is_points: bool
    intervals: list[Interval] = field(default_factory=list)


class _Values:
    """The texts and numbers of a file, in order."""

    def __init__(self, content: str) -> None:
        self._content = content
        self._matches: Iterator[re.Match[str]] = (m for m in _TOKEN.finditer(content) if m.lastgroup)
        self.ahead = next(self._matches, None)

    def _take(self, kind: str) -> str:
        match = self.ahead
        if match is None:
            raise ValueError("it ends too early")
        if match.lastgroup != kind:
            raise self.error(f"expected a {kind}, not {match[0][:40]}")
        self.ahead = next(self._matches, None)
        return match[kind]

    def error(self, message: str) -> ValueError:
        line = self._content.count("\n", 0, self.ahead.start() if self.ahead else None) + 1
        return ValueError(f"line {line}: {message}")

    def text(self) -> str:
        return self._take("text").replace('""', '"')

    def number(self) -> float:
        return float(self._take("number"))

    def count(self) -> int:
        return int(self._take("number"))

    def tier(self) -> Tier:
        kind = self.text()
        name = self.text()
        _ = self.number()
        _ = self.number()
        if kind not in ("IntervalTier", "TextTier"):
            raise self.error(f"unknown tier class {kind[:40]!r}")
        return Tier(name, kind == "TextTier")

    def add_interval(self, tier: Tier) -> None:
        start = self.number()
        tier.intervals.append(Interval(start, start if tier.is_points else self.number(), self.text()))


def parse_textgrid(content: str) -> list[Tier]:
    """The tiers of a TextGrid's text.

    Parameters
    ----------
    content : str

    Raises
    ------
    ValueError
        If it is no TextGrid.
    """
    values = _Values(content)
    file_type = values.text()
    chronological = "chronological" in file_type
    if not chronological and not (file_type.startswith("ooTextFile") and values.text() == "TextGrid"):
        raise ValueError("it does not start as Praat's text files do")
    _ = values.number()
    _ = values.number()
    n_tiers = values.count()
    tiers = []
    for _ in range(n_tiers):
        tiers.append(values.tier())
        for _ in range(0 if chronological else values.count()):
            values.add_interval(tiers[-1])
    while values.ahead:
        if not chronological:
            raise values.error("there are more intervals than the tier's size says")
        if not 1 <= (number := values.count()) <= n_tiers:
            raise values.error(f"there is no tier {number}")
        values.add_interval(tiers[number - 1])
    return tiers


def read_textgrid(location: Location) -> list[Tier]:
    """Read a TextGrid's tiers.

    Parameters
    ----------
    location : Location

    Raises
    ------
    InputError
        If it is no TextGrid.
    """
    content = read_text(location, _MOST_BYTES)
    try:
        return parse_textgrid(content)
    except ValueError as error:
        raise InputError(f"{location} cannot be read as a TextGrid: {error}.") from error
