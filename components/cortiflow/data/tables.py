"""Tables as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cortiflow.data.model import Floats
from cortiflow.data.names import Names
from cortiflow.data.text import read_text
from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location

TABLE_SUFFIXES = (".tsv", ".csv")
_MOST_BYTES = 256 << 20
_HEADER_WITHIN = 50
_LIKE_IDS = re.compile(
    r"stim\w*|(.*[ ._])?ids?|(image|item|trial|file)s?([ ._]?(id|name|number))?|index", re.IGNORECASE
)
_EMPTY = {"", "n/a", "na", "nan"}


@dataclass(frozen=True)
class Table:
    location: Location
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    """Each row's line in the file."""

    def __contains__(self, name: str) -> bool:
        return name in self.header

    def where(self, row: int) -> str:
        return f"{self.location}, line {self.lines[row]}"

    def texts(self, name: str) -> list[str]:
        """A column; all empty if the table does not have it."""
        if name not in self:
            return [""] * len(self.rows)
        if self.header.count(name) > 1:
            raise InputError(f"{self.location} has two columns named '{name}'.")
        index = self.header.index(name)
        return [row[index] for row in self.rows]

    def optional(self, name: str) -> list[str]:
        """A column in which `n/a` and its like are empty."""
        return ["" if cell.lower() in _EMPTY else cell for cell in self.texts(name)]

    def required(self, name: str) -> list[str]:
        cells = self.texts(name)
        if "" in cells:
            raise InputError(f"{self.where(cells.index(''))}: '{name}' is empty.")
        return cells

    def numbers(self, name: str) -> Floats:
        """A column of numbers, with a decimal point or comma; NaN where it is empty."""
        values = [as_number(cell) if cell else math.nan for cell in self.optional(name)]
        if None in values:
            row = values.index(None)
            raise InputError(f"{self.where(row)}: '{self.texts(name)[row]}' in column '{name}' is not a number.")
        return np.array(values, float)


def read_table(location: Location, required: Collection[str], allow_empty: bool = False) -> Table:
    """A table whose header has the `required` columns. Empty rows and any title above it are skipped."""
    text = read_text(location, _MOST_BYTES)
    found = []
    for separator in _separators(location):
        for line, cells in islice(_records(text, separator, location, strict=False), _HEADER_WITHIN):
            if {cell.lower() for cell in cells} >= set(required):
                found.append((separator, line, [cell.lower() for cell in cells]))
                break
    if not found:
        first = text.strip().partition("\n")[0].strip()[:80]
        raise InputError(
            f"{location} has no header with the columns {listing(required)}, separated by tabs, commas or "
            f"semicolons. Its first line is {first!r}."
        )
    table = _table(location, text, *max(found, key=lambda header: len(header[2])))
    if not (table.rows or allow_empty):
        raise InputError(f"{location} has no rows.")
    return table


def read_number_table(location: Location, key: str = "stimulus") -> tuple[list[str] | None, Floats]:
    """The column `key`, if there is one, and the other columns. A header is needed only for that."""
    text = read_text(location, _MOST_BYTES)
    if re.search(rf'(?im)(^|[\t,;|])[" ]*{key}[" ]*($|[\t,;|\r])', text):
        table = read_table(location, [key])
    else:
        last = text.strip().rpartition("\n")[2]
        separator = next((mark for mark in "\t;,|" if mark in last), " ")
        line, cells = next(_records(text, separator, location), (0, []))
        has_header = any(as_number(cell) is None for cell in cells)
        if ids := [cell for cell in cells if _LIKE_IDS.fullmatch(cell)]:
            raise InputError(f"{location}: if '{ids[0]}' holds the rows' ids, name it '{key}'; else rename it.")
        names = cells if has_header else [str(number + 1) for number in range(len(cells))]
        table = _table(location, text, separator, line * has_header, names)
    columns = [table.numbers(name) for name in table.header if name not in ("", key)]
    if not (columns and table.rows):
        raise InputError(f"{location} has no columns of numbers.")
    return table.required(key) if key in table else None, np.stack(columns, axis=1)


def _table(location: Location, text: str, separator: str, header_line: int, header: list[str]) -> Table:
    rows, lines = [], []
    for line, cells in _records(text, separator, location, after=header_line):
        if any(cells[len(header) :]):
            raise InputError(
                f"{location}, line {line}: {len(cells)} values under {len(header)} columns. "
                f"Put quotes around a value that holds {separator!r}."
            )
        rows.append(cells + [""] * (len(header) - len(cells)))
        lines.append(line)
    return Table(location, header, rows, lines)


def _separators(location: Location) -> str:
    return ",;\t|" if location.name.lower().endswith(".csv") else "\t,;|"


def _records(
    text: str, separator: str, location: Location, strict: bool = True, after: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the number of its last line."""
    lines = islice(io.StringIO(text, newline=""), after, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    start = 0
    try:
        for record in reader:
            cells, start = [cell.strip() for cell in record], reader.line_num
            if any(cells):
                yield after + start, cells
    except csv.Error as error:
        if strict:
            raise InputError(f"{location}, line {after + start + 1}: misplaced quotation mark ({error}).") from error


def as_number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def find_table(folder: Location, stem: str) -> Location | None:
    names = Names(folder.names())
    found = [name for suffix in TABLE_SUFFIXES if (name := names.get(stem + suffix))]
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0]} and {found[1]}. Keep one.")
    return folder / found[0] if found else None
