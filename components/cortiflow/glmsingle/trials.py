"""The trials of a set of runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortiflow.errors import InputError

LONGEST_TRIAL = 3600


@dataclass(frozen=True)
class Trials:
    """A row per trial, by run and then by onset."""

    run: NDArray[Any]
    """From 0."""
    onset: NDArray[Any]
    """In seconds on the events' clock."""
    duration: NDArray[Any]
    """In seconds."""
    trial_type: NDArray[Any]
    """Equal for repeats."""
    estimable: NDArray[np.bool_]
    """False for a trial with too little data after it, or one at the same time as another."""

    def excluding(self, unusable: NDArray[np.bool_]) -> "Trials":
        """A copy in which further trials are not estimable.

        Parameters
        ----------
        unusable : boolean array of shape (trials,)
        """
        return replace(self, estimable=self.estimable & ~unusable)


def gather_trials(
    events: Sequence[Any], n_volumes: Sequence[int], tr: float, start_times: Sequence[float], duration: float | None
) -> Trials:
    """Check all runs' events, and join them.

    Parameters
    ----------
    events : sequence
        For each run, a table with `onset`, `duration` and `trial_type`, or a design with a row per volume.
    n_volumes : sequence of int
        Of each run.
    tr : float
        In seconds.
    start_times : sequence of float
        Of each run's first volume, in seconds on the events' clock.
    duration : float or None
        In seconds, of the trials of a design.
    """
    if len(events) != len(n_volumes):
        raise InputError(f"there are {len(n_volumes)} runs, but events for {len(events)}.")
    parts = []
    for run, (table, count, start) in enumerate(zip(events, n_volumes, start_times, strict=True)):
        if isinstance(table, np.ndarray) and table.dtype.names is None:
            table = _design_as_events(table, run, count, tr, start, duration)
        try:
            onsets, durations = (np.asarray(table[name], float) for name in ("onset", "duration"))
            types = np.array(list(np.asarray(table["trial_type"])), object)
            durations = np.broadcast_to(durations, onsets.shape)
        except (KeyError, ValueError, TypeError, IndexError) as error:
            raise InputError(
                f"run {run}: events need numbers in onset and duration, and trial_type: {error}"
            ) from error
        if len(types) != len(onsets):
            raise InputError(f"run {run}: there are {len(onsets)} onsets, but {len(types)} trial types.")
        if not (np.isfinite(onsets) & (durations >= 0) & (durations <= LONGEST_TRIAL)).all():
            raise InputError(f"run {run}: onsets must be finite, and durations from 0 to {LONGEST_TRIAL} seconds.")
        order = np.argsort(onsets, kind="stable")
        parts.append((np.full(len(order), run), onsets[order], durations[order], types[order]))
    run_of, onset, length, trial_type = map(np.concatenate, zip(*parts, strict=True))
    if not len(onset):
        raise InputError("no run has any events.")
    _, twin, counts = np.unique(np.stack([run_of, onset, length]), axis=1, return_inverse=True, return_counts=True)
    return Trials(run_of, onset, length, trial_type, counts[twin] == 1)


def _design_as_events(
    design: NDArray[Any], run: int, n_volumes: int, tr: float, start: float, duration: float | None
) -> dict[str, Any]:
    """A design is (volumes,) with a stimulus's number at each onset, or (volumes, conditions) with ones."""
    if duration is None:
        raise InputError("designs with a row per volume need the trials' duration.")
    if len(design) not in (n_volumes, n_volumes - 1):  # NSD's designs omit the last volume.
        raise InputError(f"run {run} has {n_volumes} volumes, but its design has {len(design)} rows.")
    volumes, *conditions = np.nonzero(design)
    types = conditions[0] if conditions else design[volumes]
    return {"onset": start + tr * volumes, "duration": duration, "trial_type": types}
