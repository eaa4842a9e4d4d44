"""What a feature kind provides."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from cortiflow.data.dataset import Dataset, StimulusSet
from cortiflow.data.model import Events
from cortiflow.data.settings import Settings
from cortiflow.features.lexicon import LexiconSource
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
    transcripts: bool = False
    """Whether the input `stimuli` has the tables `words` and `phones`, rather than just the set's rows."""
    lexicon: LexiconSource | None = None
    """What the input `lexicon` is made from."""


@dataclass(frozen=True)
class Extracted:
    events: Events
    width: int
    read: Callable[[slice], NDArray[Any]]
    """The values of a range of events: (events, width)."""


class FeatureKind(Settings):
    """An entry of a study's `features` section."""

    @abstractmethod
    def needs(self, stimuli: StimulusSet, dataset: Dataset) -> Needs:
        """Check what can be checked from headers, and say what `extract` will read."""

    @abstractmethod
    def extract(self, job: Job, stack: ExitStack) -> Extracted:
        """Prepare to compute the values. Whatever is entered on `stack` stays open while they are read."""


def count_tokens(stimuli: StimulusSet) -> int:
    """Check that the transcripts are there, and estimate their words and phones."""
    sizes = [location.require_file().size() for location in stimuli.transcripts.values()]
    return sum(sizes) // 100 + sum(len(text.split()) for text in stimuli.rows.text)
