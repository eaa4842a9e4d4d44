"""Trials that name no stimulus. They evoke a response, which would otherwise go to their neighbours' betas."""

import re

import numpy as np

from cortiflow.array_types import Floats
from cortiflow.data.tables import Table
from cortiflow.datasets.bids.events import Shown

_NOTHING_SHOWN = re.compile(r"(?<![a-z])(rest|fix|fixation|blank|null|baseline|iti|isi|delay)(?![a-z])")
_TASK = re.compile(r"target|oddball|probe")
_ALWAYS_APART = 3.0  # seconds


def find_catch_trials(table: Table, shown: Shown) -> tuple[Floats, Floats]:
    """Find the rows without a stimulus that take a trial's place: not rests, and not what happens within a trial.

    Parameters
    ----------
    table : Table
        A run's events.
    shown : Shown
        Those of them that name a stimulus.

    Returns
    -------
    onsets, durations : arrays of shape (n_catch_trials,)
        In seconds.
    """
    if not len(shown):
        return np.zeros(0), np.zeros(0)
    onsets = table.numbers("onset")
    durations = table.numbers("duration")
    least_distance = min(_ALWAYS_APART, 0.75 * np.diff(np.unique(shown.onset)).min(initial=np.inf))
    found: list[int] = []
    for row in sorted(set(np.flatnonzero(onsets >= 0).tolist()) - set(shown.row), key=lambda row: onsets[row]):
        words = " ".join(table.rows[row]).lower()
        lasts_like_a_trial = shown.duration.min() / 2 <= durations[row] <= 2 * shown.duration.max() + 1
        is_trial = "catch" in words or (
            not _NOTHING_SHOWN.search(words) and (lasts_like_a_trial or _TASK.search(words))
        )
        is_within_trial = ((shown.onset <= onsets[row]) & (onsets[row] < shown.onset + shown.duration - 0.5)).any()
        distance = np.abs(np.append(shown.onset, onsets[found]) - onsets[row]).min()
        if is_trial and not is_within_trial and distance >= least_distance:
            found.append(row)
    return onsets[found], np.where(durations[found] >= 0, durations[found], np.median(shown.duration))
