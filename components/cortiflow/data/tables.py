"""Tables as people and spreadsheets save them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from cortiflow.array_types import Floats
from cortiflow.data.names import Names
from cortiflow.data.numbers import NumberError, as_number, decimal_marks, is_missing, read_numbers
from cortiflow.data.records import records
from cortiflow.data.text import read_text
from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location

TABLE_SUFFIXES = (".tsv", ".csv")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
HEADER_WITHIN = 50
_MOST_BYTES = 256 << 20
_EMPTY = {"n/a", "#n/a", "<na>"}
_TOTALS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True)
class Table:
    """A table's cells as text, under a header in lower case."""

    location: Location
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    """Each row's line in the file."""

    def __contains__(self, name: str) -> bool:
        return name in self.header

    def where(self, row: int) -> str:
        """A row's file and line, to begin a message with.

        Parameters
        ----------
        row : int
            From 0.
        """
        return f"{self.location}, line {self.lines[row]}"

    def texts(self, name: str) -> list[str]:
        """A column's cells; all empty if the table does not have it.

        Parameters
        ----------
        name : str
        """
        if name not in self:
            return [""] * len(self.rows)
        if self.header.count(name) > 1:
            raise InputError(f"{self.location} has two columns named '{name}'.")
        index = self.header.index(name)
        return [row[index] for row in self.rows]

    def optional(self, name: str) -> list[str]:
        """A column of words or ids, in which `n/a` is empty. `NA`, `nan` and `None` are words like any other.

        Parameters
        ----------
        name : str
        """
        return ["" if cell.lower() in _EMPTY else cell for cell in self.texts(name)]

    def required(self, name: str) -> list[str]:
        """A column in which an empty cell raises `InputError`.

        Parameters
        ----------
        name : str
        """
        cells = self.texts(name)
        if "" in cells:
            raise InputError(f"{self.where(cells.index(''))}: '{name}' is empty.")
        return cells

    def numbers(self, name: str, cells: Sequence[str] | None = None) -> Floats:
        """A column of numbers; NaN where one is missing.

        Parameters
        ----------
        name : str
        cells : sequence of str, optional
            One for each row, read in place of the column's own.

        Raises
        ------
        InputError
            If a cell is no number, or may be either of two.
        """
        try:
            return read_numbers(self.texts(name) if cells is None else cells, lambda: self._decimal_marks)
        except NumberError as error:
            cell = self.texts(name)[error.row]
            raise InputError(f"{self.where(error.row)}: '{cell}' in column '{name}' {error}") from None

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """Those that the columns of numbers are sure to have."""
        marks: set[str] = set()
        for cells in zip(*self.rows, strict=True):
            if all(is_missing(cell) or as_number(cell) is not None for cell in cells):
                marks |= decimal_marks(cells)
        return marks


def read_table(location: Location, required: Collection[str], allow_empty: bool = False) -> Table:
    """Read a table whose cells are separated by tabs, commas, semicolons or bars.

    Parameters
    ----------
    location : Location
    required : collection of str
        Lower-case columns, by which the header is found. Any title above it is skipped, as are empty rows.
    allow_empty : bool
        Whether it may have no rows.
    """
    text = table_text(location)
    if not (found := _headers(location, text, required)):
        first = text.strip().partition("\n")[0].strip()[:80]
        raise InputError(
            f"{location} has no header with the columns {listing(required)}, separated by tabs, commas or "
            f"semicolons. Its first line is {first!r}."
        )
    table = table_below(location, text, *max(found, key=lambda header: len(header[2])))
    if not (table.rows or allow_empty):
        raise InputError(f"{location} has no rows.")
    return table


def has_header(location: Location, required: Collection[str]) -> bool:
    """Whether a table has some columns.

    Parameters
    ----------
    location, required
        As for `read_table`.
    """
    return bool(_headers(location, table_text(location), required))


def _headers(location: Location, text: str, required: Collection[str]) -> list[tuple[str, int, list[str]]]:
    """Each separator by which a line near the top has the columns, with that line's number and cells."""
    spaced = {name.replace("_", " "): name for name in required}
    found = []
    for separator in _separators(location):
        for line, cells in islice(records(text, separator, location, strict=False), HEADER_WITHIN):
            header = [spaced.get(cell.lower(), cell.lower()) for cell in cells]
            if set(header) >= set(required):
                found.append((separator, line, header))
                break
    return found


def table_text(location: Location) -> str:
    """The content of a table's file. A workbook in its place gets advice on how to save it.

    Parameters
    ----------
    location : Location
    """
    stem = location.name.rpartition(".")[0]
    if location.name.lower().endswith(WORKBOOK_SUFFIXES):
        raise _workbook_error(location.require_file(), stem)
    if not location.is_file():
        refuse_workbook(location.parent, stem)
    return read_text(location, _MOST_BYTES)


def table_below(location: Location, text: str, separator: str, header_line: int, header: list[str]) -> Table:
    """Make a table of the rows that follow a header.

    Parameters
    ----------
    location : Location
        The file, for messages.
    text, separator : str
    header_line : int
        From 1, or 0 if the text has no header.
    header : list of str
        The columns' names. Shorter rows are filled with empty cells.
    """
    rows = []
    lines = []
    for line, cells in records(text, separator, location, after=header_line):
        if any(cells[len(header) :]):
            raise InputError(
                f"{location}, line {line}: {len(cells)} values under {len(header)} columns. "
                f"Put quotes around a value that holds {separator!r}."
            )
        if len(cells) < len(header) and separator == "\t" and any("\t" in cell for cell in cells):
            raise InputError(f"{location}, line {line}: quotation marks join two cells. Remove them.")
        rows.append(cells[: len(header)] + [""] * (len(header) - len(cells)))
        lines.append(line)
    if _ends_in_totals(rows):
        raise InputError(f"{location}, line {lines[-1]}: this row holds the totals of the others. Remove it.")
    return Table(location, header, rows, lines)


def _ends_in_totals(rows: list[list[str]]) -> bool:
    """A stimulus may be named `total`, so the row's numbers must be the sums too."""
    if len(rows) < 3 or rows[-1][0].lower().rstrip(":") not in _TOTALS:
        return False
    columns = [[as_number(cell) or 0 for cell in cells] for cells in zip(*rows, strict=True)]
    totals = np.array([values[-1] for values in columns])
    sums = np.array([sum(values[:-1]) for values in columns])
    return bool(totals.any() and np.allclose(totals[totals != 0], sums[totals != 0], rtol=1e-3))


def _separators(location: Location) -> str:
    return ",;\t|" if location.name.lower().endswith(".csv") else "\t,;|"


def find_table(folder: Location, stem: str) -> Location | None:
    """A folder's `.tsv` or `.csv` of some name; None if it has neither.

    Parameters
    ----------
    folder : Location
    stem : str
        The name without its suffix, in any letter case.
    """
    names = Names(folder.names())
    found = [name for suffix in TABLE_SUFFIXES if (name := names.get(stem + suffix))]
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0]} and {found[1]}. Keep one.")
    return folder / found[0] if found else None


def refuse_workbook(folder: Location, stem: str) -> None:
    """For a table that was not found: if a workbook has its name, raise an `InputError` that says how to save it.

    Parameters
    ----------
    folder, stem
        As for `find_table`.
    """
    names = Names(folder.names())
    for suffix in WORKBOOK_SUFFIXES:
        if name := names.get(stem + suffix):
            raise _workbook_error(folder / name, stem)


def _workbook_error(location: Location, stem: str) -> InputError:
    return InputError(f"{location} is a workbook, which is not read. Save its sheet as 'CSV UTF-8', named {stem}.csv.")
