"""What the stages `lexicon` and `features` read."""

from dataclasses import dataclass, field

from cortiflow.array_types import Integers
from cortiflow.artifacts import Planned
from cortiflow.data.model import Events, Numbered
from cortiflow.data.settings import Settings
from cortiflow.datasets.artifacts import StimulusObjects, StimulusTexts
from cortiflow.features.artifacts import Lexicon
from cortiflow.inputs import Inputs, stored_as
from cortiflow.store.location import Location


class LexiconSettings(Settings):
    """All empty for an embedding in a file."""

    model: str | None = None
    """`MODEL@COMMIT` on the Hub, or empty for a model in a folder."""
    transformers: str | None = None
    """The library's version."""


class LexiconInputs(Inputs):
    """An embedding's file, or a model's."""

    file: Location | None
    model_files: dict[str, Location] = stored_as("")


@dataclass(frozen=True)
class LexiconSource:
    """What a task `lexicon` is planned from."""

    settings: LexiconSettings
    inputs: LexiconInputs
    width: int
    """Values per word."""
    stored_bytes: int
    loaded_bytes: int


class Pictures(Inputs):
    """A file for each row of stimuli, or one HDF5 file with the pictures of a whole catalogue."""

    files: list[Location] = stored_as("image")
    brick: Location | None = stored_as("images", default=None)

    def __bool__(self) -> bool:
        return bool(self.files or self.brick)


NO_PICTURES = Pictures(files=[])


class FeatureInputs(Inputs):
    """The stimuli of one task, and whatever else the kind asked for in its `Needs`. The rest is None or empty."""

    stimuli: Planned[Events]
    """A row per stimulus, or per timed row of the table of stimuli."""
    texts: StimulusTexts | None
    objects: StimulusObjects | None
    lexicon: Lexicon | None
    file: Location | None
    more_files: list[Location]
    media: list[Location] = field(default_factory=list)
    """A sound or video for each stimulus."""
    pictures: Pictures = stored_as("")
    model_files: dict[str, Location] = stored_as("")

    def catalogue_numbers(self) -> Integers:
        """Each stimulus's row in the dataset's catalogue, if it has one: (n_stimuli,)."""
        return Numbered.from_table(self.stimuli.table.arrow()).number
