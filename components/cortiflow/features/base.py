"""What a feature kind provides."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from cortiflow.data.dataset import Dataset
from cortiflow.data.model import Events
from cortiflow.data.settings import Settings
from cortiflow.data.stimuli import StimulusSet
from cortiflow.errors import InputError
from cortiflow.features.lexicon import LexiconSource
from cortiflow.features.pretrained import Pretrained
from cortiflow.store.location import Location
from cortiflow.task import Job


@dataclass(frozen=True)
class Needs:
    """What a feature needs for one stimulus set."""

    extractor: "FeatureKind"
    """The settings that shape the values: no paths, because files count by their content."""
    width: int
    n_events: int
    """An estimate."""
    files: dict[str, Location] = field(default_factory=dict)
    """The task's sources."""
    texts: bool = False
    """Whether there is an input `texts`, with the tables `words`, `phones` and `captions`."""
    objects: bool = False
    """Whether there is an input `objects`."""
    lexicon: LexiconSource | None = None
    """What the input `lexicon` is made from."""
    network: Pretrained | None = None
    standardise: bool = True
    """Whether models z-score its columns by default."""
    work: float = 0
    """An estimate, in arithmetic operations."""


@dataclass(frozen=True)
class Extracted:
    events: Events
    width: int
    read: Callable[[slice], NDArray[Any]]
    """The values of a range of events: (events, width)."""
    names: list[str] | None = None
    """Of the columns."""


class FeatureKind(Settings):
    """An entry of a study's `features` section."""

    @abstractmethod
    def needs(self, stimuli: StimulusSet, dataset: Dataset) -> Needs:
        """Check what can be checked from headers, and say what a task will read beside its rows, `stimuli`."""

    def shards(self, stimuli: StimulusSet) -> list[StimulusSet]:
        """The parts of a set that are a task each."""
        return [stimuli]


class PlainFeature(FeatureKind):
    """A kind that runs no network."""

    @abstractmethod
    def extract(self, job: Job, stack: ExitStack) -> Extracted:
        """Prepare to compute the values. Whatever is entered on `stack` stays open while they are read."""


def count_words(stimuli: StimulusSet) -> int:
    """Check that there are words, and estimate how many."""
    if stimuli.coco:
        stimuli.coco.files("captions")
        return 55 * len(stimuli.rows)
    sizes = [location.require_file().size() for location in stimuli.transcripts.values()]
    count = sum(sizes) // 400 + sum(len(text.split()) for text in stimuli.rows.text)
    if not count and not sizes:
        raise InputError(f"this needs words: a column 'text' or 'transcript' in {stimuli.described_in}.")
    return count
