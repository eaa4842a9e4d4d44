"""What a dataset kind finds from listings, headers and small tables, before any data are read."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

from cortiflow.data.model import Samples, Tokens
from cortiflow.data.settings import Settings
from cortiflow.errors import Problems
from cortiflow.store.location import Location


@dataclass(frozen=True)
class StimulusSet:
    """Stimuli whose features are computed together, whichever subjects saw them."""

    name: str
    rows: Tokens
    """What the rows of an `array` feature describe, with any text."""
    described_in: str
    """Where `rows` come from, for messages."""
    transcripts: dict[str, Location]
    """TextGrids, by stimulus."""


@dataclass(frozen=True)
class ResponseFile:
    location: Location
    variable: str | None
    streams: bool = True
    repeats: int | None = None
    """If set, the array is (repeats, samples, targets)."""


@dataclass(frozen=True)
class Subject:
    name: str
    samples: Samples
    """The rows of `files`, one file after another."""
    files: list[ResponseFile]
    n_targets: int
    pycortex_mask: Location | None = None


@dataclass
class Dataset:
    tr: float | None
    """Seconds between samples; None for trials."""
    subjects: list[Subject] = field(default_factory=list)
    stimulus_sets: list[StimulusSet] = field(default_factory=list)
    resources: dict[str, Location] = field(default_factory=dict)
    """Files that features may ask for by name."""
    details: dict[str, Any] = field(default_factory=dict)
    """How the data were taken, for the run's record."""
    notes: list[str] = field(default_factory=list)
    """What was left out or assumed."""
    found: dict[str, Any] = field(default_factory=dict)
    """What features have looked up for one stimulus set and need again for the next."""


class DatasetKind(Settings):
    """The `dataset` section of a study."""

    @abstractmethod
    def describe(self, problems: Problems) -> Dataset:
        """Find the dataset's parts. What is wrong with a part goes to `problems`, and the part is left out."""
