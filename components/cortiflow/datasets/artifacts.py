"""What the stage `ingest` writes, and the parts that later stages' outputs share with it."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from cortiflow.array_types import Texts
from cortiflow.artifacts import Arrays, Output, Part, Table
from cortiflow.data.array_file import ArrayFile
from cortiflow.data.masks import Mask
from cortiflow.data.model import Columns, Objects, Tokens
from cortiflow.data.responses import RawFiles
from cortiflow.data.targets import Targets
from cortiflow.inputs import Inputs, stored_as
from cortiflow.store.location import Location


@dataclass(frozen=True)
class Sides(Columns):
    """A row per target."""

    hemisphere: Texts
    """"L", "R" or None."""


class _Places(Part):
    """A `Targets`, as a table and its geometry."""

    def read(self) -> Targets:
        return Targets.load(self._files)

    def write(self, targets: Targets) -> None:
        targets.save(self._writer)


class Sided(Output):
    """Says which hemisphere each target is in."""

    sides = Table(Sides, "targets")


class Placed(Sided):
    """Says where each target is."""

    targets = _Places()

    def parcel_names(self) -> list[str]:
        """Each target's name, or none unless they are parcels."""
        return self.sides.arrow()["parcel"].to_pylist() if self.files.attributes.get("named") else []


class SampleArrays(Output):
    """A scan session's recorded or estimated responses."""

    parts = Arrays("sample", "target", name="part")
    """One for each run or file."""


class Ingested(Placed, SampleArrays):
    """A scan session's targets, and its responses unless they can be read by column where they are."""


class StimulusTexts(Output):
    """What a stimulus set says."""

    words = Table(Tokens)
    phones = Table(Tokens)
    captions = Table(Tokens)


class StimulusObjects(Output):
    """What a stimulus set shows. Planning writes the same table where it has the labels at hand."""

    table = Table(Objects)


class ResponseFiles(Inputs):
    """A subject's raw responses."""

    files: list[Location] = stored_as("file")
    right_files: list[Location] = stored_as("right")
    """The right hemispheres, if `files` are the left ones."""
    mask: Location | None
    right_mask: Location | None
    atlas: dict[str, Location]
    """As `parcel_files` gives them, if the targets are parcels."""

    def open(self, how: RawFiles, stack: ExitStack) -> Iterator[ArrayFile]:
        """Each file in turn, as a (samples, targets) matrix.

        Parameters
        ----------
        how : RawFiles
        stack : ExitStack
            Keeps the files open.
        """
        mask = Mask(self.mask, how.mask, self.right_mask) if self.mask and how.mask else None
        return how.open(self.files, self.right_files, mask, self.atlas, stack)
