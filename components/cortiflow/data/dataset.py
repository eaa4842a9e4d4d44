"""What a dataset kind finds from listings, headers and small tables, before any data are read."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

from cortiflow.data.masks import MaskRule
from cortiflow.data.model import Samples, Tokens
from cortiflow.data.recordings import Recording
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
    ordered: bool = True
    """False if the user never gave `rows` an order, so that features must name their stimuli."""


@dataclass(frozen=True)
class ResponseFile:
    location: Location
    n_rows: int
    """That are used."""
    variable: str | None = None
    streams: bool = True
    right: Location | None = None
    """The right hemisphere's file, if `location` is the left's."""
    skip: int = 0
    """Leading rows to leave out."""


@dataclass(frozen=True)
class Scan:
    """Files that are ingested together: a subject's responses, or the raw runs of one scan session."""

    name: str
    files: list[ResponseFile]
    recording: Recording | None = None


@dataclass(frozen=True)
class Anatomy:
    """What the dataset knows of the way from a subject's targets to the cortex."""

    space: str | None = None
    """"anatomical", "mni", "pycortex", "fsnative", an fsaverage mesh, or a space that has no route."""
    freesurfer: Location | None = None
    """The subjects folder."""
    files: dict[str, Location] = field(default_factory=dict)


@dataclass(frozen=True)
class Subject:
    name: str
    samples: Samples
    """The responses of `scans`, one after another."""
    scans: list[Scan]
    n_targets: int
    mask: tuple[Location, MaskRule] | None = None
    anatomy: Anatomy = field(default_factory=Anatomy)


@dataclass
class Dataset:
    tr: float | None
    """Seconds between samples; None for trials."""
    categories: bool = False
    """Whether trials name their stimulus's category, so that trials with one name are not repeats."""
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
