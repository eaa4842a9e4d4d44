"""From the rows of a continuous run's events to the times that each stimulus was played from its start."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from cortiflow.data.media import read_header
from cortiflow.data.model import Samples
from cortiflow.data.stimuli import StimulusSet
from cortiflow.data.tables import Table
from cortiflow.data.transcript import read_transcript
from cortiflow.datasets.bids.events import Shown
from cortiflow.errors import InputError

_SLACK = 1.0  # seconds
_MOST_OF_IT = 0.75
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Playback:
    """Tells how stimuli were played, from how long their timed words or frames go on. Events alone do not say."""

    known: StimulusSet | None
    _lengths: dict[str, float] = field(default_factory=dict)

    def length(self, stimulus: str) -> float:
        """The time of a stimulus's last word or frame, or else its file's length, in seconds; NaN if it has none.

        Parameters
        ----------
        stimulus : str
        """
        if self.known and stimulus not in self._lengths:
            times = self.known.rows.time[self.known.rows.stimulus == stimulus]
            if transcript := self.known.transcripts.get(stimulus):
                with suppress(InputError):  # The features that need the transcript say what is wrong with it.
                    times = read_transcript(transcript, stimulus)[0].time
            file = self.known.audio.get(stimulus) or self.known.video.get(stimulus)
            if file and np.isnan(times).all():
                with suppress(InputError):  # Likewise.
                    times = np.array([read_header(file).length])
            self._lengths[stimulus] = float(np.fmax.reduce(times, initial=np.nan))
        return self._lengths.get(stimulus, np.nan)

    def showings(self, shown: Shown, table: Table, run_end: float) -> Shown:
        """Join successive rows that mark parts of one showing, such as a story's opening music and its speech.

        Parameters
        ----------
        shown : Shown
        table : Table
            The events that they come from, for messages.
        run_end : float
            In seconds.

        Returns
        -------
        Shown
            A row for each time that a stimulus was played from its start.
        """
        parts = [shown.select(slice(0))]
        for (stimulus, _), members in groupby(range(len(shown)), lambda n: (shown.stimulus[n], shown.test[n])):
            streak = shown.select(list(members))
            if len(streak) > 1 and (length := self.length(stimulus)) > 0:
                parts += [_joined(rows, length, table) for rows in _by_showing(streak, length)]
            else:
                parts.append(streak)
        joined = Shown.concatenate(parts)
        self._require_long_enough(joined, table, run_end)
        return joined

    def require_whole(self, samples: Samples) -> None:
        """Refuse a stimulus whose parts are in several runs or among other stimuli: they would pass for repeats.

        Parameters
        ----------
        samples : Samples
            All of one subject's.
        """
        reach: dict[str, dict[str, float]] = defaultdict(dict)
        for stimulus, showing, time in zip(samples.stimulus, samples.run, samples.time, strict=True):
            reach[stimulus][showing] = time
        for stimulus, by_showing in reach.items():
            ends = list(by_showing.values())
            if len(ends) > 1 and max(ends) < _NEARLY_ALL * self.length(stimulus) <= sum(ends):
                raise InputError(
                    f"the times of '{stimulus}' go on to {self.length(stimulus):g} s, but none of its {len(ends)} "
                    f"showings beyond {max(ends):g} s. If these are its parts, give each a name and times from its "
                    "own start. If they are repeats, remove what was never played from the table or transcript."
                )

    def _require_long_enough(self, shown: Shown, table: Table, run_end: float) -> None:
        """A duration in minutes or volumes would drop most of the volumes that the stimulus has."""
        room = np.diff(shown.onset, append=run_end)
        for event in np.flatnonzero(shown.duration + _SLACK < _MOST_OF_IT * room):
            length = self.length(shown.stimulus[event])
            if shown.duration[event] + _SLACK < _MOST_OF_IT * length and length < room[event] + _SLACK:
                raise InputError(
                    f"{table.where(shown.row[event])}: '{shown.stimulus[event]}' lasts {shown.duration[event]:g}, but "
                    f"its own times go on to {length:g} s. Give the duration in seconds, or as n/a."
                )


def _by_showing(streak: Shown, length: float) -> list[Shown]:
    """A row starts the stimulus again once there has been time to play all of it."""
    starts = [0]
    for row in range(1, len(streak)):
        is_short = streak.duration[row] < length - _SLACK
        if streak.onset[row] - streak.onset[starts[-1]] >= length + (_SLACK if is_short else -_SLACK):
            starts.append(row)
    return [streak.select(rows) for rows in np.split(np.arange(len(streak)), starts[1:])]


def _joined(rows: Shown, length: float, table: Table) -> Shown:
    """One row for several, if the stimulus can only have played on through them."""
    starts = rows.onset - rows.onset[0]
    durations = np.nan_to_num(rows.duration, nan=np.inf)
    ends = np.maximum.accumulate(starts + durations)
    gaps = np.maximum(starts[1:] - ends[:-1], 0).sum()
    too_short = ends[-1] < length - _SLACK
    may_have_restarted = (durations[starts > 0] >= length - _SLACK).any()
    may_have_paused = gaps > _SLACK and ends[-1] - gaps >= length
    if too_short or may_have_restarted or may_have_paused:
        raise InputError(
            f"{table.where(rows.row[-1])}: several rows name '{rows.stimulus[0]}', whose times go on to {length:g} s, "
            "and it is unclear whether it played on, paused or began again. Keep one row for each time that it was "
            "played from its start, or give each part a name and times of its own."
        )
    return replace(rows.select([0]), duration=ends[-1:])
