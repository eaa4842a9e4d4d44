"""A user's own events, each with a time on its stimulus's clock and with values."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from cortiflow.array_types import Floats, Integers
from cortiflow.data.model import Events, texts
from cortiflow.data.names import Names, as_label
from cortiflow.data.number_tables import UNNAMED, is_number_table
from cortiflow.data.numbers import as_number, is_missing
from cortiflow.data.tables import Table, has_header, read_table
from cortiflow.errors import InputError, listing, suggestion
from cortiflow.store.location import Location

_KEYS = ("stimulus", "time")
_JITTER = 0.1  # of a step; times may have been rounded


@dataclass(frozen=True)
class TimedEvents:
    """The rows of a table that are of known stimuli."""

    events: Events
    """By stimulus, and then by time."""
    values: Floats
    """(events, columns)"""
    names: list[str]
    """Of the columns."""
    text_columns: list[str]
    """Those that were left out, such as the words that the values are for."""

    @property
    def step(self) -> float | None:
        """The seconds from one row of a stimulus to its next, if that is always the same."""
        steps = np.diff(self.events.time)[self.events.stimulus[1:] == self.events.stimulus[:-1]]
        if not len(steps) or np.abs(steps - steps.mean()).max() >= _JITTER * steps.mean():
            return None
        return float(steps.mean())


def holds_timed_events(location: Location) -> bool:
    """Whether a file is a table with the columns `stimulus` and `time`.

    Parameters
    ----------
    location : Location
    """
    return is_number_table(location) and has_header(location, _KEYS)


def read_timed_events(location: Location, known: Collection[str], needed: Collection[str] = ()) -> TimedEvents:
    """Read a table with the columns `stimulus` and `time` in seconds, and then columns of numbers.

    Parameters
    ----------
    location : Location
    known : collection of str
        The stimuli whose rows are kept, as they are spelt here.
    needed : collection of str
        Those of them that must have a row.
    """
    table = read_table(location, _KEYS)
    others = [name for name in table.header if name not in _KEYS and not UNNAMED.fullmatch(name)]
    text_columns = [name for name in others if _holds_text(table.texts(name))]
    names = [name for name in others if name not in text_columns]
    if not names:
        raise InputError(f"{location} has no column of numbers beside 'time'. To count events, add a column of ones.")
    cells = table.required("stimulus")
    spellings = Names(known)
    spelt = {cell: spellings.get(cell) for cell in set(cells)}
    unknown = sorted(cell for cell, name in spelt.items() if name is None)
    if lacking := sorted(set(needed) - set(spelt.values())):
        nearest = suggestion(lacking[0], unknown).replace("Choose from", "Its other stimuli are")
        raise InputError(
            f"{location} has no rows for {listing(map(repr, lacking))}.{nearest} A stimulus without events needs one "
            "row of zeros."
        )
    _refuse_slips(table, unknown, known)
    kept = np.flatnonzero([spelt[cell] is not None for cell in cells])
    time, *values = (_filled(table, name, kept) for name in ["time", *names])
    events = Events(texts(spelt[cells[row]] for row in kept), time)
    order = np.lexsort((time, events.stimulus))
    return TimedEvents(events.select(order), np.stack(values, axis=1)[order], names, text_columns)


def _holds_text(cells: list[str]) -> bool:
    """Most of its filled cells are no numbers. So a slip among numbers is an error, and a numeral among words none."""
    filled = [cell for cell in cells if not is_missing(cell)]
    some = filled[:: len(filled) // 1000 + 1]
    return 2 * sum(as_number(cell) is None for cell in some) > len(some)


def _refuse_slips(table: Table, unknown: list[str], known: Collection[str]) -> None:
    """Rows of stimuli that the study does not use are left out, but a misspelt row must not be."""
    by_label = {as_label(name): name for name in known}
    for cell in unknown:
        if usual := by_label.get(as_label(cell)):
            raise InputError(f"{table.where(table.texts('stimulus').index(cell))}: spell '{cell}' as '{usual}'.")


def _filled(table: Table, name: str, rows: Integers) -> Floats:
    values = table.numbers(name)[rows]
    if len(missing := np.flatnonzero(np.isnan(values))):
        raise InputError(f"{table.where(rows[missing[0]])}: '{name}' is missing. Fill it in, or remove the row.")
    return values
