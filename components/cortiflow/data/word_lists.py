"""Transcripts that list the words of each TR, as those of Algonauts 2025 do."""

import ast
import math
from typing import Any

from cortiflow.data.tables import Table, read_table
from cortiflow.data.textgrid import Interval
from cortiflow.errors import InputError
from cortiflow.store.location import Location

_COLUMNS = ("words_per_tr", "onsets_per_tr", "durations_per_tr")
_LONGEST_CELL = 10_000


def read_word_lists(location: Location) -> list[Interval]:
    """Read a table whose cells are Python lists: of words, of their onsets and of their durations in seconds.

    Parameters
    ----------
    location : Location
    """
    table = read_table(location, _COLUMNS, allow_empty=True)
    columns = [_lists(table, name) for name in _COLUMNS]
    intervals = []
    for row, (words, onsets, durations) in enumerate(zip(*columns, strict=True)):
        are_times = all(isinstance(value, int | float) and math.isfinite(value) for value in onsets + durations)
        if not (are_times and len(words) == len(onsets) == len(durations)):
            raise InputError(f"{table.where(row)}: each word needs one onset and one duration, in seconds.")
        for word, onset, duration in zip(words, onsets, durations, strict=True):
            intervals.append(Interval(onset, onset + duration, str(word)))
    return intervals


def _lists(table: Table, name: str) -> list[list[Any]]:
    found = []
    for row, cell in enumerate(table.optional(name)):
        try:
            values = ast.literal_eval(cell[:_LONGEST_CELL]) if cell not in ("", "[]") else []
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            values = None
        if not isinstance(values, list):
            raise InputError(f"{table.where(row)}: '{name}' must be a list such as ['so', 'no'] or [1.2, 1.5].")
        found.append(values)
    return found
