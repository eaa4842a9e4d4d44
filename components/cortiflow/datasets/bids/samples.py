"""From a run's events to its samples."""

from dataclasses import dataclass

import numpy as np

from cortiflow.data.model import Flags, Floats, Samples, Texts, texts
from cortiflow.data.names import Names
from cortiflow.data.recordings import Moments, TrialEvents
from cortiflow.data.stimuli import StimulusSet, known_stimuli
from cortiflow.datasets.bids.files import label
from cortiflow.datasets.bids.runs import Run
from cortiflow.errors import InputError, Problems

_RESPONSE_SECONDS = 12  # how long after a continuous stimulus its volumes are kept
_JITTER = 0.1  # of a TR
_SPLITS = {"test": True, "true": True, "1": True, "yes": True, "train": False, "false": False, "0": False, "no": False}


@dataclass(frozen=True)
class _Shown:
    """A run's events that name a stimulus, by onset."""

    stimulus: Texts
    onset: Floats
    duration: Floats
    test: Flags


@dataclass(frozen=True)
class SampleMaker:
    column: str | None
    """Of the events. Without one, a run's task is its stimulus."""
    test_entities: dict[str, list[str]]
    test_stimuli: list[str]
    test_column: str | None
    known: StimulusSet | None
    problems: Problems

    def trials(self, run: Run, number: int, categories: bool) -> tuple[Samples, TrialEvents]:
        shown = self._shown(run, need_durations=True)
        count, types = len(shown.onset), shown.stimulus
        if count and not (shown.onset < run.times[-1] + run.tr).mean() > 0.5:
            raise InputError(f"most events begin after the run's end at {run.times[-1]:g} s. Are onsets in seconds?")
        if count and shown.duration.max() > run.times[-1]:
            raise InputError(f"an event lasts {shown.duration.max():g}, longer than the run. Are durations in seconds?")
        if categories:  # Or test trials would help to choose the training betas' shrinkage, and the other way round.
            types = texts(
                f"test {number} {n}" if test else f"train {name}"
                for n, (name, test) in enumerate(zip(types, shown.test, strict=True))
            )
        events = TrialEvents(np.full(count, number), shown.onset, shown.duration, types)
        return self._samples(run, shown.stimulus, shown.test, np.full(count, np.nan)), events

    def moments(self, run: Run, number: int, tr: float) -> tuple[Samples, Moments]:
        """The run on a grid of `tr` from its first volume. Each moment belongs to the stimulus that began last."""
        shown = self._shown(run, need_durations=False)
        times = np.arange(run.times[0], run.times[-1] + 1e-6, tr)
        # Counted from a stimulus's first volume, so that showings whose onsets jitter keep equally many.
        event = np.searchsorted(shown.onset, times + _JITTER * tr) - 1
        since = tr * (np.arange(len(times)) - np.searchsorted(event, event))
        kept = since < np.append(np.nan_to_num(shown.duration, nan=np.inf).round() + _RESPONSE_SECONDS, -1)[event]
        times, event = times[kept], event[kept]
        samples = self._samples(run, shown.stimulus[event], shown.test[event], times - shown.onset[event])
        samples.run[:] = [f"{run.name} {index}" for index in event]
        return samples, Moments(np.full(len(times), number), times)

    def _samples(self, run: Run, stimulus: Texts, test: Flags, time: Floats) -> Samples:
        session = run.bold.entities.get("ses", "")
        return Samples(stimulus, test, texts([session] * len(test)), texts([run.name] * len(test)), time)

    def _shown(self, run: Run, need_durations: bool) -> _Shown:
        test: Flags = np.zeros(1, bool)
        onset: Floats
        if self.column is None:
            task = run.bold.entities.get("task", "")
            name = (
                Names(self.known.rows.stimulus).find(task, "stimulus", self.known.described_in) if self.known else task
            )
            stimuli, onset, duration = texts([name]), np.zeros(1), np.full(1, np.nan)
        elif (table := run.events) is None:
            raise InputError("it has no events file. To leave it out, set 'tasks' or 'exclude'.")
        else:
            column = Names(table.header).find(self.column, "column", str(table.location))
            onsets, durations = table.numbers("onset"), table.numbers("duration")
            rows = [row for row, cell in enumerate(table.optional(column)) if cell]
            for row in rows:
                if np.isnan(onsets[row]) or durations[row] < 0 or (need_durations and np.isnan(durations[row])):
                    raise InputError(f"{table.where(row)}: the event needs an onset and a duration of 0 or more.")
            rows.sort(key=lambda row: onsets[row])
            stimuli = texts(known_stimuli(table, column, rows, self.known, self.problems))
            onset, duration, test = onsets[rows], durations[rows], np.zeros(len(rows), bool)
            if self.test_column:
                cells = table.texts(Names(table.header).find(self.test_column, "column", str(table.location)))
                if wrong := [row for row in rows if cells[row].lower() not in _SPLITS]:
                    raise InputError(f"{table.where(wrong[0])}: '{self.test_column}' must be train or test.")
                test |= np.array([_SPLITS[cells[row].lower()] for row in rows], bool)
        listed = Names(self.test_stimuli)
        test |= np.array([listed.get(stimulus) is not None for stimulus in stimuli], bool)
        test |= any(
            label(run.bold.entities.get(key, "")) in map(label, values) for key, values in self.test_entities.items()
        )
        return _Shown(stimuli, onset, duration, test)
