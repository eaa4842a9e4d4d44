"""Tables that hold a matrix, with or without a header and a column of ids."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from cortiflow.array_types import Floats
from cortiflow.data.numbers import as_number, is_missing
from cortiflow.data.records import records
from cortiflow.data.tables import (
    HEADER_WITHIN,
    TABLE_SUFFIXES,
    WORKBOOK_SUFFIXES,
    Table,
    read_table,
    table_below,
    table_text,
)
from cortiflow.errors import InputError
from cortiflow.store.location import Location

_LIKE_IDS = re.compile(r"stim\w*|(.*[ ._])?ids?|(image|item|trial|file)s?([ ._]?(id|name|number))?|index")
UNNAMED = re.compile(r"|unnamed: \d+(\.\d+)?|\.\.\.\d+")  # The last two are how pandas and readr save it again.
_COMMENT = re.compile(r"(?m)^#(?!N/A)[^\r\n]*")
_FEWEST_IDS = 4  # Fewer numbers may equal the ids by chance.


def is_number_table(location: Location) -> bool:
    """Whether a file's suffix is one for `read_number_table`, such as `.tsv`, `.txt` or AFNI's `.1D`.

    Parameters
    ----------
    location : Location
    """
    return location.name.lower().endswith((*TABLE_SUFFIXES, ".txt", ".1d", *WORKBOOK_SUFFIXES))


def read_number_table(
    location: Location, key: str = "stimulus", expected: Sequence[str] = ()
) -> tuple[list[str] | None, Floats]:
    """Read the rows' ids, if the table has them, and its numbers.

    Parameters
    ----------
    location : Location
        The table. It needs a header only if it has ids.
    key : str
        The column of ids. Without it they are in the column that has no name, as pandas and R write them,
        unless that only counts the rows.
    expected : sequence of str
        The ids that rows without any would be matched with, in order. A column that may be these is refused.

    Returns
    -------
    ids : list of str, or None
    values : ndarray of shape (rows, columns)
    """
    ids, _, values = read_named_columns(location, key, expected)
    return ids, values


def read_named_columns(
    location: Location, key: str, expected: Sequence[str] = ()
) -> tuple[list[str] | None, list[str], Floats]:
    """Read a table of numbers with the names of its columns.

    Parameters
    ----------
    location, key, expected
        As for `read_number_table`.

    Returns
    -------
    ids : list of str, or None
    names : list of str
        In lower case.
    values : ndarray of shape (rows, columns)
    """
    text = table_text(location)
    if re.search(rf'(?im)(^|[\t,;|\r])[" ]*{key}[" ]*($|[\t,;|\r])', text):
        table = read_table(location, [key])
    else:
        table = _without_key(location, text)
    names = [name for name in table.header if name != key and not UNNAMED.fullmatch(name)]
    if not (names and table.rows):
        raise InputError(f"{location} has no columns of numbers.")
    ids = table.required(key) if key in table else _unnamed_ids(table, key, list(expected))
    return ids, names, np.stack([table.numbers(name) for name in names], axis=1)


def _without_key(location: Location, text: str) -> Table:
    """The header, if there is one, is the last line before the numbers that is no title or comment."""
    text = _COMMENT.sub("", text)
    last = next((line for line in reversed(text.splitlines()) if re.search(r"\d", line)), "")
    separator = next((mark for mark in "\t;,|" if mark in last), " ")
    top = list(islice(records(text, separator, location), HEADER_WITHIN))
    first = next((number for number, (_, cells) in enumerate(top) if _count_numbers(cells)), None)
    if first is None:
        raise InputError(f"{location} has no columns of numbers.")
    if first == 0 and len(top) > 1 and _is_header_with_numbers(top[0][1], top[1][1]):
        return table_below(location, text, separator, top[0][0], [name.lower() for name in top[0][1]])
    width = max(number for _, cells in top[first:] for number, cell in enumerate(cells, 1) if cell)
    for line, cells in reversed(top[:first]):
        header = [name.lower() for name in cells]
        row_name = top[first][1][0]
        if len(header) == width - 1 and (row_name == "1" or as_number(row_name) is None):
            header = ["", *header]  # R leaves out the heading of its row names.
        if width == 1 or not all(map(is_missing, header[1:])):
            return table_below(location, text, separator, line, header)
    return table_below(location, text, separator, top[first][0] - 1, [f"#{number + 1}" for number in range(width)])


def _count_numbers(cells: list[str]) -> int:
    return sum(as_number(cell) is not None for cell in cells)


def _is_header_with_numbers(cells: list[str], below: list[str]) -> bool:
    """Such as that of pandas, which numbers the columns that it has no names for."""
    if below[0] and (not cells[0] or (as_number(cells[0]) is None and _counts(cells[1:], 0))):
        return True
    if len(cells) > 1 and _counts(cells, 0):
        return not all(cell.isdecimal() for cell in below)
    words = sum(as_number(cell) is None and not is_missing(cell) for cell in cells)
    return words > _count_numbers(cells) and _count_numbers(cells) < _count_numbers(below)


def _counts(cells: Sequence[str], first: int) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, first))


def _unnamed_ids(table: Table, key: str, expected: list[str]) -> list[str] | None:
    found = []
    wanted = [name.lstrip("0") for name in expected]
    for name, cells in zip(table.header, zip(*table.rows, strict=True), strict=True):
        unnamed = UNNAMED.fullmatch(name)
        if unnamed and any(cells) and not (_counts(cells, 0) or _counts(cells, 1)):
            found.append(list(cells))
        elif _LIKE_IDS.fullmatch(name) or (not unnamed and _same_ids(cells, wanted)):
            raise InputError(
                f"{table.location}: if '{name}' holds the rows' ids, name it '{key}'. If not, add a column '{key}'."
            )
        elif _same_ids(cells, wanted) and [cell.lstrip("0") for cell in cells] != wanted:
            raise InputError(
                f"{table.location}: its column without a name may count the rows or hold their ids, which are in "
                f"another order. Name it '{key}' if it holds ids; else remove it."
            )
    if len(found) > 1:
        raise InputError(f"{table.location} has {len(found)} columns without a name. Name that of the ids '{key}'.")
    if found and "" in found[0]:
        raise InputError(f"{table.where(found[0].index(''))}: the row has no id.")
    return found[0] if found else None


def _same_ids(cells: Sequence[str], wanted: list[str]) -> bool:
    """In any order. Spreadsheets drop leading zeros, so `wanted` has none."""
    return len(cells) == len(wanted) >= _FEWEST_IDS and {cell.lstrip("0") for cell in cells} == set(wanted)
