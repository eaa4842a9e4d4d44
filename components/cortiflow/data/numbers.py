"""Numbers as people and spreadsheets write them: with a decimal point or comma, and with thousands set apart."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from cortiflow.array_types import Floats

_MISSING = {"", "n/a", "#n/a", "n.a.", "na", "<na>", "nan", "null", "none", "?", ".", "-", "--", "\u2013", "\u2014"}
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_GROUPING = {".": re.compile(r"[,\s'\u2019]"), ",": re.compile(r"[.\s'\u2019]")}
"""What may set thousands apart, for each decimal mark."""
# Thousands have one mark throughout. Indian spreadsheets group by twos before the last three digits.
_WHOLE = r"\d*|[1-9]\d{0,2}(?P<gap>%s)\d{3}((?P=gap)\d{3})*|[1-9]\d?(,\d\d)+,\d{3}"
_NUMBER = {
    mark: re.compile(rf"[-+]?({_WHOLE % gap.pattern})([{mark}]\d*)?([eE][-+]?\d+)?") for mark, gap in _GROUPING.items()
}
_AS_ASCII = {0x2212: "-"} | {code + 0xFEE0: chr(code) for code in b"+-.0123456789"}  # The latter are full-width.
_AMBIGUOUS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")


class NumberError(ValueError):
    """A cell that cannot be read as a number.

    Parameters
    ----------
    row : int
        Its place in the column, from 0.
    reason : str
        The end of a sentence about the cell, such as "is not a number."
    """

    def __init__(self, row: int, reason: str) -> None:
        super().__init__(reason)
        self.row = row


def is_missing(cell: str) -> bool:
    """Whether a cell stands for a missing number. Among words or ids, most such cells are words or ids too.

    Parameters
    ----------
    cell : str
    """
    return cell.lower() in _MISSING


def as_number(cell: str, marks: str = ".,") -> float | None:
    """A cell's finite value, or None if it has none.

    Parameters
    ----------
    cell : str
    marks : str
        The decimal marks to try. The first that fits is taken.
    """
    cell = cell if cell.isascii() else cell.translate(_AS_ASCII)
    for mark in marks:
        if _NUMBER[mark].fullmatch(cell):
            plain = _GROUPING[mark].sub("", cell).replace(mark, ".")
            if _PLAIN.fullmatch(plain) and math.isfinite(value := float(plain)):
                return value
    return None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks of those cells that can be read in one way only.

    Parameters
    ----------
    cells : iterable of str
    """
    found = set()
    for cell in set(cells):
        fitting = [mark for mark in ".," if as_number(cell, mark) is not None]
        if len(fitting) == 1:
            found.add(fitting[0])
    return found


def read_numbers(cells: Sequence[str], marks_nearby: Callable[[], set[str]] = set) -> Floats:
    """Read a column, in which the other cells tell whether `1,200` is 1.2 or 1200.

    Parameters
    ----------
    cells : sequence of str
        The column.
    marks_nearby : callable
        Gives the decimal marks of the whole table. It is called only if the column leaves a doubt.

    Returns
    -------
    ndarray of shape (cells,)
        NaN where a cell is missing.

    Raises
    ------
    NumberError
        If a cell is no number, or may be either of two.
    """
    if _is_plain(cells) and np.isfinite(plain := np.array(cells, float)).all():
        return plain
    values = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        if (value := as_number(cell)) is not None:
            values[row] = value
        elif not is_missing(cell):
            raise NumberError(row, "is not a number.")
    if doubtful := [row for row, cell in enumerate(cells) if _AMBIGUOUS.fullmatch(cell)]:
        mark = _decimal_mark(cells, [cells[row] for row in doubtful], marks_nearby)
        if mark is None:
            row = next((row for row in doubtful if "," in cells[row]), doubtful[0])
            small, large = sorted((as_number(cells[row], mark) or 0 for mark in ".,"), key=abs)
            raise NumberError(
                row, f"may be {small:g} or {large:g}. Save the column with decimal points and no thousands separators."
            )
        values[doubtful] = [as_number(cells[row], mark) for row in doubtful]
    return values


def _is_plain(cells: Sequence[str]) -> bool:
    """Whether a column is as programs write it and leaves no doubt, so that it can be read several times as fast."""
    if not all(map(_PLAIN.fullmatch, cells)):
        return False
    pointed = [cell for cell in cells if "." in cell]
    return not (pointed and all(map(_AMBIGUOUS.fullmatch, pointed)))


def _decimal_mark(cells: Sequence[str], doubtful: list[str], marks_nearby: Callable[[], set[str]]) -> str | None:
    """For the `doubtful` cells of a column, whose one mark has three digits after it. None if nothing tells."""
    written = {cell[-4] for cell in doubtful}
    if len(written) > 1:
        return None
    own = decimal_marks(cells)
    if len(own) == 1:
        return own.pop()
    if written == {","}:
        marks = own or marks_nearby()
        return min(marks) if len(marks) == 1 else None
    # No program writes both 950 and 1.200, unless the latter is 1200.
    padded = any(cell.endswith("0") for cell in doubtful)
    hundreds = any(len(cell) == 3 and cell.isdecimal() for cell in cells)
    return None if own or (padded and hundreds) or marks_nearby() == {","} else "."
