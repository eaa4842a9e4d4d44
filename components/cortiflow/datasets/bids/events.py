"""A run's events, and whether their times can be seconds on its clock."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from cortiflow.array_types import Flags, Floats, Integers, Texts
from cortiflow.data.model import Columns
from cortiflow.data.names import Names
from cortiflow.data.stimuli import StimulusSet
from cortiflow.data.tables import Table
from cortiflow.datasets.bids.runs import Run
from cortiflow.errors import InputError

RESPONSE_SECONDS = 12
"""How long the response to a stimulus outlasts it."""
_FAR_BEYOND = 10  # run lengths, which no scan that was stopped early explains
_MOST_OVERLAP = 1.5  # a typical event's duration over the time between events
_FEWEST_MILLISECONDS = 10
_ENOUGH_TO_JUDGE = 6


@dataclass(frozen=True)
class Shown(Columns):
    """A run's events that name a stimulus, by onset. Times are in seconds."""

    stimulus: Texts
    onset: Floats
    duration: Floats
    test: Flags
    row: Integers
    """In the events' table."""


def rows_with_names(table: Table, column: str, known: StimulusSet | None) -> list[int]:
    """The rows that name a stimulus.

    R and pandas write `NA` and `NaN` where BIDS has `n/a`. These are names if the table of stimuli lists them or,
    without such a table, if they are no more frequent than other names.

    Parameters
    ----------
    table : Table
        A run's events.
    column : str
    known : StimulusSet or None
        From the table of stimuli.
    """
    cells = table.optional(column)
    counts = Counter(filter(None, cells))
    marks = [cell for cell in counts if cell.lower() in ("na", "nan")]
    if known and marks:
        listed = Names(known.rows.stimulus)
        marks = [mark for mark in marks if listed.get(mark) is None]
    elif marks:
        usual = np.median([count for cell, count in counts.items() if cell not in marks] or 0)
        marks = [mark for mark in marks if counts[mark] > usual]
    return [row for row, cell in enumerate(cells) if cell and cell not in marks]


def require_seconds(shown: Shown, table: Table, run: Run, trials: bool) -> None:
    """Refuse onsets and durations that fit the run in milliseconds, minutes or volumes, and not in seconds.

    Parameters
    ----------
    shown : Shown
    table : Table
        That they come from. Its other rows, such as one for a closing rest, count toward filling the run.
    run : Run
    trials : bool
        False for continuous stimuli, which may outlast a scan.
    """
    if len(shown):
        _require_within_run(shown, table, run, trials)
    if len(np.unique(shown.onset)) >= _ENOUGH_TO_JUDGE:
        _require_filling_run(shown, table, run)
    if len(np.unique(shown.onset)) > 2:
        _require_apart(shown, table)


def _require_within_run(shown: Shown, table: Table, run: Run, trials: bool) -> None:
    ends = shown.onset + np.nan_to_num(shown.duration, nan=0 if trials else np.inf)
    outside = (shown.onset >= run.end) | (ends < -RESPONSE_SECONDS)
    farthest = int(np.abs(shown.onset).argmax())
    if outside.mean() >= 0.5 or abs(shown.onset[farthest]) > _FAR_BEYOND * run.end:
        raise InputError(
            f"{table.where(shown.row[farthest])}: the onset {shown.onset[farthest]:g} is outside the run, which ends "
            f"at {run.end:g} s. Are onsets in seconds from its first volume?"
        )
    longest = int(np.nan_to_num(shown.duration).argmax())
    if shown.duration[longest] > (run.times[-1] if trials else _FAR_BEYOND * run.end):
        raise InputError(
            f"{table.where(shown.row[longest])}: an event lasts {shown.duration[longest]:g}, longer than the run of "
            f"{run.end:g} s. Are durations in seconds?"
        )
    # An onset of some hundred milliseconds is within the run, but pushes the stimulus out of it.
    starts_late = shown.onset[0] > 2 * RESPONSE_SECONDS
    if not trials and starts_late and shown.duration[0] <= run.end < ends[0] - RESPONSE_SECONDS:
        raise InputError(
            f"{table.where(shown.row[0])}: from the onset {shown.onset[0]:g}, the stimulus ends at {ends[0]:g}, but "
            f"the run at {run.end:g} s. Are onsets in seconds? If the scan stopped early, shorten the duration."
        )


def _require_filling_run(shown: Shown, table: Table, run: Run) -> None:
    last = shown.onset[-1]
    end = np.nanmax(table.numbers("onset") + np.nan_to_num(table.numbers("duration")))
    n_volumes = run.file.skip + run.file.n_rows
    in_minutes = max(last, np.nanmax(table.numbers("onset"))) < run.end / 30
    fit_as_volumes = (shown.onset == shown.onset.round()).all() and 0.75 * n_volumes <= last <= n_volumes
    fit_as_seconds = end > 0.7 * run.end and last < run.end + RESPONSE_SECONDS
    if in_minutes or (fit_as_volumes and not fit_as_seconds):
        raise InputError(
            f"{table.where(shown.row[-1])}: the last onset is {last:g}, in a run of {run.end:g} s and {n_volumes} "
            f"volumes, so onsets seem to count {'minutes' if in_minutes else 'volumes'}. Give them in seconds. If "
            "they are, add a row for the rest that closes the run, or remove those after its end."
        )


def _require_apart(shown: Shown, table: Table) -> None:
    spacing = np.diff(np.unique(shown.onset)).mean()
    typical = np.median(np.nan_to_num(shown.duration[:-1]))
    if typical >= _FEWEST_MILLISECONDS and typical > _MOST_OVERLAP * spacing:
        raise InputError(
            f"{table.location}: events last about {typical:g}, but begin {spacing:.3g} apart. "
            "Are durations and onsets both in seconds?"
        )
