"""NSD's list of images, with their COCO ids and crops."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cortiflow.array_types import Flags, Integers, Texts
from cortiflow.data.coco import Coco, Crops
from cortiflow.data.model import Tokens, texts
from cortiflow.data.stimuli import Catalogue, StimulusSet
from cortiflow.data.tables import Table, read_table
from cortiflow.errors import InputError
from cortiflow.store.locate import locate
from cortiflow.store.location import Location

INFO = "nsd_stim_info_merged.csv"


def stimulus_ids(numbers: Iterable[int]) -> Texts:
    """The ids of some images, such as `nsd-00042`.

    Parameters
    ----------
    numbers : iterable of int
        Their `nsdId`s, which count from 0.
    """
    return texts(f"nsd-{number:05}" for number in numbers)


def plain_set(name: str, numbers: Integers) -> StimulusSet:
    """A set of images of which only the ids are known.

    Parameters
    ----------
    name : str
    numbers : int array of shape (n_images,)
        Their `nsdId`s.
    """
    rows = Tokens(stimulus_ids(numbers), np.full(len(numbers), np.nan), texts([""] * len(numbers)))
    return StimulusSet(name, rows, f"the set '{name}' (captions and objects need NSD's {INFO})", ordered=False)


def find_coco(given: str | None, root: Location) -> Location:
    """The folder of COCO's annotations: the given one, or the first of the usual places that holds files.

    Parameters
    ----------
    given : str or None
    root : Location
        The dataset.
    """
    if given:
        return locate(given)
    places = [root / "coco", root / "annotations", root / "nsddata_stimuli/stimuli/nsd/annotations"]
    return next((place for place in places if place.names()), places[0])


@dataclass(frozen=True)
class ImageInfo:
    """NSD's table of all its images."""

    table: Table
    order: Integers
    """The table's row for each `nsdId`."""

    @classmethod
    def read(cls, location: Location) -> "ImageInfo":
        """Read the table, and check its ids.

        Parameters
        ----------
        location : Location
            `nsd_stim_info_merged.csv`.
        """
        table = read_table(location, ["nsdid", "cocoid", "cocosplit", "cropbox", "shared1000"])
        numbers = table.numbers("nsdid")
        if not np.array_equal(np.sort(numbers), np.arange(len(numbers))):
            raise InputError(f"{location}: nsdId must count from 0, once for each row.")
        return cls(table, np.argsort(numbers))

    @property
    def shared(self) -> Flags:
        """By `nsdId`, whether an image is among those that all subjects saw: (n_images,)."""
        return np.isin(np.char.lower(self.table.texts("shared1000")), ["true", "1"])[self.order]

    def describe(self, name: str, numbers: Integers, coco: Location, images: Location | None = None) -> StimulusSet:
        """The set of some images, with the way to their annotations.

        Parameters
        ----------
        name : str
        numbers : int array of shape (n_images,)
            Their `nsdId`s.
        coco : Location
            The folder of COCO's annotations.
        images : Location, optional
            `nsd_stimuli.hdf5`.
        """
        if numbers.max() >= len(self.order):
            raise InputError(f"{self.table.location} has no row for the nsdId {numbers.max()}.")
        rows = self.order[numbers]
        plain = plain_set(name, numbers)
        own = Table(self.table.location, self.table.header, *self._rows(rows))
        boxes = np.array([_crop(cell, own.where(row)) for row, cell in enumerate(own.required("cropbox"))])
        own.required("cocoid")
        crops = Crops(plain.rows.stimulus, own.numbers("cocoid").astype(np.int64), *boxes.T)
        splits = sorted({split.lower() for split in own.required("cocosplit")})
        catalogue = Catalogue(len(self.order), dict(zip(crops.stimulus, numbers.tolist(), strict=True)), images)
        return StimulusSet(name, plain.rows, f"the set '{name}'", coco=Coco(coco, splits, crops), catalogue=catalogue)

    def _rows(self, rows: Integers) -> tuple[list[list[str]], list[int]]:
        return [self.table.rows[row] for row in rows], [self.table.lines[row] for row in rows]


def _crop(cell: str, where: str) -> list[float]:
    box = [float(number) for number in re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", cell)]
    if len(box) != 4 or min(box) < 0 or max(box[0] + box[1], box[2] + box[3]) >= 1:
        raise InputError(f"{where}: cropBox must be the fractions removed from four sides, not '{cell}'.")
    return box
