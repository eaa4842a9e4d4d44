"""Finding the pictures of stimuli, and reading them."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from cortiflow.data.dataset import Dataset
from cortiflow.data.images import open_brick, read_image
from cortiflow.data.stimuli import StimulusSet
from cortiflow.errors import InputError, listing
from cortiflow.features.inputs import FeatureInputs, Pictures

if TYPE_CHECKING:
    from PIL.Image import Image


def find_pictures(stimuli: StimulusSet, dataset: Dataset) -> Pictures:
    """Check that every stimulus has a picture, and say where they are, for `Needs.pictures`.

    Parameters
    ----------
    stimuli : StimulusSet
    dataset : Dataset
    """
    if (catalogue := stimuli.catalogue) and (brick := catalogue.images):

        def check() -> None:
            with ExitStack() as stack:
                open_brick(brick, catalogue.size, stack)

        dataset.once(str(brick), check)
        return Pictures(files=[], brick=brick)
    if not stimuli.images:
        raise InputError(f"this needs pictures: a column 'image' in {stimuli.described_in}.")
    if lacking := [name for name, file in zip(stimuli.rows.stimulus, stimuli.images, strict=True) if not file]:
        raise InputError(f"{stimuli.described_in} gives no image for {listing(map(repr, lacking))}.")
    files = [file for file in stimuli.images if file]
    folders = {str(file.parent): file.parent for file in files}
    listed = {path: dataset.once(path, lambda f=folder: set(f.names())) for path, folder in folders.items()}  # type: ignore[misc]
    if absent := [file for file in files if file.name not in listed[str(file.parent)] and not file.is_file()]:
        others = f" Nor do {len(absent) - 1:,} other images." if len(absent) > 1 else ""
        raise InputError(absent[0].why_missing() + others)
    return Pictures(files=files)


def picture_reader(inputs: FeatureInputs, stack: ExitStack) -> Callable[[int], "Image"]:
    """A function from a row of `inputs.stimuli` to its picture, in RGB.

    Parameters
    ----------
    inputs : FeatureInputs
    stack : ExitStack
        Keeps a catalogue's file open.
    """
    from PIL.Image import fromarray

    if (location := inputs.pictures.brick) is None:
        return lambda row: read_image(inputs.pictures.files[row])
    brick = open_brick(location, None, stack)
    numbers = inputs.catalogue_numbers()

    def read(row: int) -> "Image":
        with location.reading("images"):
            return fromarray(brick[numbers[row]])

    return read
