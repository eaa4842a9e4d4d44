"""Features that the user has computed."""

import math
from contextlib import ExitStack
from typing import Literal

from cortiflow.data.arrays import ArrayFile, array_suffix, files_by_stem, only_file, open_array
from cortiflow.data.dataset import Dataset, StimulusSet
from cortiflow.data.model import Events
from cortiflow.data.names import Names
from cortiflow.data.settings import StudyPath
from cortiflow.data.tables import TABLE_SUFFIXES, read_number_table
from cortiflow.errors import InputError
from cortiflow.features.base import Extracted, FeatureKind, Needs
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow.task import Job


class Array(FeatureKind):
    kind: Literal["array"] = "array"
    path: StudyPath
    """A file with a row per row of `stimuli.tsv`; for stories, a folder with a file per story."""
    variable: str | None = None
    """Which array to read from a file that holds several."""

    def needs(self, stimuli: StimulusSet, dataset: Dataset) -> Needs:
        location = locate(self.path)
        if location.names() and not array_suffix(location.name):
            location = only_file(files_by_stem(location), stimuli.name, "file for", location)
        elif len(dataset.stimulus_sets) > 1:
            raise InputError(f"{location} must be a folder with a file per story, such as {stimuli.name}.npy.")
        if not stimuli.ordered and not (_is_table(location) and read_number_table(location)[0]):
            raise InputError(f"{location} needs a column 'stimulus', or the dataset a table 'stimuli' for its order.")
        with ExitStack() as stack:
            shape = self._open(location, stimuli.rows.events, stack).shape
        if not shape or shape[0] != len(stimuli.rows) or 0 in shape:
            raise InputError(
                f"{location} has shape {shape}, but {stimuli.described_in} has {len(stimuli.rows):,} rows."
            )
        return Needs(self.model_copy(update={"path": ""}), math.prod(shape[1:]), shape[0], {"file": location})

    def extract(self, job: Job, stack: ExitStack) -> Extracted:
        events = Events.from_table(job.inputs["stimuli"].table("table"))
        file = self._open(job.sources["file"], events, stack)
        width = math.prod(file.shape[1:])
        return Extracted(events, width, lambda rows: file.read(rows).reshape(-1, width))

    def _open(self, location: Location, events: Events, stack: ExitStack) -> ArrayFile:
        if not _is_table(location):
            return stack.enter_context(open_array(location, self.variable))
        ids, values = read_number_table(location)
        if ids is not None and ids != list(events.stimulus):
            rows, names = {stimulus: row for row, stimulus in enumerate(ids)}, Names(ids)
            if len(rows) < len(ids):
                raise InputError(f"{location} repeats stimuli, so its rows must be in the order of the stimuli table.")
            values = values[[rows[names.find(name, "stimulus", str(location))] for name in events.stimulus]]
        return ArrayFile(values.shape, values.__getitem__, streams=False)


def _is_table(location: Location) -> bool:
    return location.name.lower().endswith(TABLE_SUFFIXES)
