"""Several features of sounds and videos at once: each file is decoded once, and never held whole."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np
import torch

from cortiflow.array_types import Floats
from cortiflow.data.media import read_header
from cortiflow.data.model import Events, texts
from cortiflow.features.artifacts import FeatureNames
from cortiflow.features.base import Request
from cortiflow.features.media.averaging import StepMeans, Stretches
from cortiflow.features.media.decoding import Frame, decode
from cortiflow.features.media.kind import MediaFeature, Reader
from cortiflow.features.writing import FeatureWriter
from cortiflow.store.location import Location

_STORED_AT_ONCE = 1 << 21  # values


class _Task:
    """A request, and the rows that it has not stored yet."""

    def __init__(self, request: Request) -> None:
        assert isinstance(request.feature, MediaFeature)
        self.feature = request.feature
        self.request = request
        self.files = dict(zip(dict.fromkeys(request.inputs.stimuli.read().stimulus), request.inputs.media, strict=True))
        self._writer = FeatureWriter(request.job.output)
        self._events: list[Events] = []
        self._values: list[Floats] = []
        self._n_waiting = 0

    def begin(self, stimulus: str) -> None:
        self._stimulus = stimulus
        self._means = StepMeans(self.feature.step)
        self._n_rows = 0

    def add(self, stretches: Stretches) -> None:
        self._append(self._means.add(stretches))

    def end(self) -> None:
        self._append(self._means.finish())

    def finish(self) -> None:
        self._store()
        self._writer.finish()
        output = self.request.job.output
        if names := self.feature.column_names:
            output.names.write(FeatureNames(texts(names)))
        if step := self.feature.step:
            output.step.write(step)
            output.lag.write(step / 2 + self.feature.lookahead)
            output.rests_at_zero.write(self.feature.rests_at_zero)

    def _append(self, means: Floats) -> None:
        """A row's time is the last moment that it can depend on."""
        numbers = self._n_rows + 1 + np.arange(len(means))
        times = numbers * (self.feature.step or np.nan) + self.feature.lookahead
        self._n_rows += len(means)
        self._events.append(Events(texts([self._stimulus] * len(means)), times))
        self._values.append(means.astype(np.float32))
        self._n_waiting += means.size
        if self._n_waiting >= _STORED_AT_ONCE:
            self._store()

    def _store(self) -> None:
        if self._n_waiting:
            self._writer.append(Events.concatenate(self._events), np.vstack(self._values))
        self._events = []
        self._values = []
        self._n_waiting = 0


def read_media(requests: Sequence[Request]) -> None:
    """Compute and store features of sounds and videos.

    Parameters
    ----------
    requests : sequence of Request
        Of kinds that derive from `MediaFeature`.
    """
    by_stimuli = defaultdict(list)
    for request in requests:
        by_stimuli[request.inputs.stimuli.key].append(_Task(request))
    for tasks in by_stimuli.values():
        with ExitStack() as stack, torch.inference_mode():
            _over_stimuli(tasks, stack)
        for task in tasks:
            task.finish()


def _over_stimuli(tasks: list[_Task], stack: ExitStack) -> None:
    sharing = defaultdict(list)
    for task in tasks:
        files = [*task.files.values(), *task.request.inputs.model_files.values()]
        sharing[type(task.feature), task.feature.sharing, *map(str, files)].append(task)
    makers = [(own[0].feature.readers([task.request for task in own], stack), own) for own in sharing.values()]
    stimuli = list(tasks[0].files)
    for number, stimulus in enumerate(stimuli):
        by_file = defaultdict(list)
        for make_reader, own in makers:
            by_file[own[0].files[stimulus]].append((make_reader(), own))
        for task in tasks:
            task.begin(stimulus)
        for file, readers in by_file.items():
            for own, found, done in _over_file(file, readers):
                for task, stretches in zip(own, found, strict=True):
                    task.add(stretches)
                    task.request.job.progress((number + done) / len(stimuli))
        for task in tasks:
            task.end()


def _over_file(
    file: Location, readers: list[tuple[Reader, list[_Task]]]
) -> Iterator[tuple[list[_Task], list[Stretches], float]]:
    """Each reader's values as they come, with the share of the file that they reach."""
    header = read_header(file)
    rates = {reader.sound_rate for reader, _ in readers}
    for piece in decode(file, header, [rate for rate in rates if rate], None in rates, torch.get_num_threads()):
        rate = None if isinstance(piece, Frame) else piece.rate
        for reader, tasks in readers:
            for found in reader.read(piece) if reader.sound_rate == rate else []:
                yield tasks, found, min(1.0, found[0].ends[-1] / header.length)
    for reader, tasks in readers:
        for found in reader.finish():
            yield tasks, found, 1.0
