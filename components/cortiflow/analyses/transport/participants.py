"""The table of participants, whose columns are numbers or levels."""

import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np

from cortiflow.array_types import Texts
from cortiflow.data.model import Columns, texts
from cortiflow.data.names import Names, as_label
from cortiflow.data.numbers import as_number, is_missing
from cortiflow.data.tables import Table, read_table
from cortiflow.errors import InputError, Problems, listing
from cortiflow.store.location import Location

_ID_COLUMNS = ("participant_id", "subject", "participant")
_NO_LEVEL = {"NA", "NaN", "nan", "NULL"}  # as R, MATLAB, Python and databases write it
_NO_NUMBER = {"missing", "unknown"}
_QUANTITY = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[$€£¥₹]?) ?(?P<number>[-+\u2212\d.,' ]*\d) ?(?P<after>[^\d\s.,+-]\D*)?"
)
_LIKE_NEGATIVE = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")


@dataclass(frozen=True)
class Covariates(Columns):
    """For each covariate, a row per subject in the study's order. Empty text is missing."""

    name: Texts
    value: Texts


def read_participants(location: Location, subjects: list[str]) -> Covariates:
    """Read every named column of a table, with numbers and levels each spelt in one way.

    Parameters
    ----------
    location : Location
    subjects : list of str
        Other rows are ignored.

    Raises
    ------
    InputError
        If a subject is missing or listed twice, or a column is ambiguous.
    """
    id_column, table = _with_ids(location)
    ids = [_plain(name) for name in table.required(id_column)]
    if len(set(ids)) < len(ids):
        raise InputError(f"{location} lists '{max(ids, key=ids.count)}' twice.")
    names = Names(ids)
    if absent := [subject for subject in subjects if names.get(_plain(subject)) is None]:
        raise InputError(f"{location} does not list {listing(absent)}.")
    row_of = {name: row for row, name in enumerate(ids)}
    rows = [row_of[names.find(_plain(subject), "participant")] for subject in subjects]
    own = replace(table, rows=[table.rows[row] for row in rows], lines=[table.lines[row] for row in rows])
    covariates = [name for name in table.header if name not in ("", "unnamed: 0", id_column)]
    values = [value for name in covariates for value in _covariate(own, name)]
    return Covariates(texts(name for name in covariates for _ in rows), texts(values))


def _with_ids(location: Location) -> tuple[str, Table]:
    problems = Problems()
    for name in _ID_COLUMNS:
        with problems.collect():
            return name, read_table(location, [name])
    # Of the three, a complaint about the header is the least telling.
    raise InputError(min(problems.messages, key=lambda message: "has no header" in message))


def _plain(name: str) -> str:
    """Spreadsheets drop leading zeros, and BIDS adds a prefix."""
    name = name[4:] if name.lower().startswith("sub-") else name
    return str(int(name)) if name.isdecimal() else name


def _covariate(table: Table, name: str) -> list[str]:
    cells = [unicodedata.normalize("NFKC", cell) for cell in table.optional(name)]
    filled = {row: cell for row, cell in enumerate(cells) if not is_missing(cell) and cell.lower() not in _NO_NUMBER}
    quantities = {row: quantity for row, cell in filled.items() if (quantity := _quantity(cell))}
    units = [unit for _, unit in quantities.values()]
    usual_unit = max(dict.fromkeys(units), key=units.count, default="")
    odd = [row for row in filled if row not in quantities or quantities[row][1] != usual_unit]
    if filled and not odd:
        numbers = table.numbers(name, [quantities[row][0] if row in filled else "" for row in range(len(cells))])
        return ["" if np.isnan(number) else repr(number) for number in numbers.tolist()]
    measured = [filled[row] for row in filled if row in quantities or _LIKE_NEGATIVE.fullmatch(filled[row])]
    if _are_measurements(measured, list(filled.values()), set(units)):
        raise InputError(
            f"{table.where(odd[0])}: '{name}' holds numbers, but also '{cells[odd[0]]}'. "
            "Write them all alike, and n/a for what is missing; or give levels names that start with a letter."
        )
    return _levels(table, name, cells)


def _quantity(cell: str) -> tuple[str, str] | None:
    """The number and the unit of a cell such as `85%`, `$1,200` or `31 years`."""
    if as_number(cell) is not None:
        return cell, ""
    match = _QUANTITY.fullmatch(cell)
    if match is None or as_number(number := match["sign"] + match["number"]) is None:
        return None
    return number, match["before"] + (match["after"] or "").lower()


def _are_measurements(measured: list[str], filled: list[str], units: set[str]) -> bool:
    """Whether a column is meant as numbers, given those of its `filled` cells that look `measured`."""
    if units and all(unit.isalpha() for unit in units) and 2 * len(set(filled)) <= len(filled):
        return False  # Levels such as 1a and 1b, which repeat.
    words = set(filled) - set(measured)
    return 2 * len(measured) > len(filled) or len(set(measured)) > 2 * len(words)


def _levels(table: Table, name: str, cells: list[str]) -> list[str]:
    codes = set(cells) - {"", "NA"}
    if "NA" in cells and codes and all(re.fullmatch("[A-Z]{2}", code) for code in codes):
        raise InputError(
            f"{table.where(cells.index('NA'))}: in '{name}', NA may be a level like {min(codes)}. "
            "Write n/a if it is missing; else spell it out."
        )
    levels = []
    for cell in cells:
        is_sign = cell == "-" and "+" in codes
        is_mark = is_missing(cell) and not cell.isalpha() and not is_sign
        levels.append("" if is_mark or cell in _NO_LEVEL else as_label(cell))
    return levels
