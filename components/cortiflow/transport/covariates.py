"""dEV against what else is known of the participants."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from cortiflow.data.model import Columns, Floats, Texts, texts
from cortiflow.data.names import Names
from cortiflow.data.tables import as_number, read_table
from cortiflow.errors import InputError, Problems, listing
from cortiflow.store.location import Location

_ID_COLUMNS = ("participant_id", "subject", "participant")
_FEWEST = 4


@dataclass(frozen=True)
class Covariates(Columns):
    """For each covariate, a row per subject in the study's order. Empty text is missing."""

    name: Texts
    value: Texts


def read_participants(location: Location, subjects: list[str]) -> Covariates:
    tables, problems = [], Problems()
    for name in _ID_COLUMNS:
        with problems.collect():
            tables.append((name, read_table(location, [name])))
    if not tables:
        raise InputError(problems.messages[0])
    id_column, table = tables[0]
    ids = [_plain(name) for name in table.required(id_column)]
    if len(set(ids)) < len(ids):
        raise InputError(f"{location} lists '{max(ids, key=ids.count)}' twice.")
    names, row_of = Names(ids), {name: row for row, name in enumerate(ids)}
    if absent := [subject for subject in subjects if names.get(_plain(subject)) is None]:
        raise InputError(f"{location} does not list {listing(absent)}.")
    rows = [row_of[names.find(_plain(subject), "participant")] for subject in subjects]
    columns = {name: texts(table.optional(name))[rows] for name in table.header if name not in ("", id_column)}
    for name, values in columns.items():
        odd = [value for value in values if value and as_number(value) is None]
        if odd and 2 * len(odd) < np.count_nonzero(values):
            raise InputError(f"{location}: '{name}' holds numbers, but also '{odd[0]}'. Write n/a for what is missing.")
    cells = [cell if (number := as_number(cell)) is None else repr(number) for own in columns.values() for cell in own]
    return Covariates(texts(np.repeat(list(columns), len(rows)).tolist()), texts(cell.casefold() for cell in cells))


def _plain(name: str) -> str:
    """Spreadsheets drop leading zeros, and BIDS adds a prefix."""
    name = name[4:] if name.lower().startswith("sub-") else name
    return str(int(name)) if name.isdecimal() else name


def relation(measure: Floats, values: Any) -> dict[str, Any]:
    """Pearson's and Spearman's correlation with numbers, or a one-way analysis of variance for levels."""
    import scipy.stats

    present = np.isfinite(measure) & np.array([value not in ("", "nan") for value in map(str, values)])
    measure, cells = measure[present], texts(map(str, values))[present]
    numbers = [as_number(cell) for cell in cells]
    is_numeric, levels = None not in numbers, sorted(set(cells))
    found: dict[str, Any] = {"subjects": len(cells), "test": "correlation" if is_numeric else "levels"}
    found |= dict.fromkeys(("r", "spearman_r", "explained_variance", "p"), np.nan)
    if len(cells) < _FEWEST or len(levels) < 2 or not np.ptp(measure):
        return found
    with warnings.catch_warnings(action="ignore"):
        if is_numeric:
            r, p = scipy.stats.pearsonr(measure, numbers)
            rank = scipy.stats.spearmanr(measure, numbers).statistic
            return found | {"r": r, "spearman_r": rank, "explained_variance": r**2, "p": p}
        groups = [measure[cells == level] for level in levels]
        explained = 1 - sum(len(group) * group.var() for group in groups) / (len(measure) * measure.var())
        return found | {"explained_variance": explained, "p": scipy.stats.f_oneway(*groups).pvalue}
