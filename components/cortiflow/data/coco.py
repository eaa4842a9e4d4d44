"""Captions and objects from COCO's annotation files (Lin et al., 2014)."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TypeVar

import msgspec
import numpy as np

from cortiflow.array_types import Floats, Integers, Texts
from cortiflow.data.model import Columns, Objects, Tokens, texts
from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location

T = TypeVar("T")
_FROM_SQUARE = 0.03  # NSD's crops end on whole pixels


@dataclass(frozen=True)
class Crops(Columns):
    """Each stimulus's COCO image, and the fraction of it that was removed from each side."""

    stimulus: Texts
    image_id: Integers
    top: Floats
    bottom: Floats
    left: Floats
    right: Floats


@dataclass(frozen=True)
class Coco:
    """Where the annotations of some stimuli are: a folder, COCO's splits such as `train2017`, and their images."""

    folder: Location
    splits: list[str]
    crops: Crops

    def files(self, kind: str) -> list[Location]:
        """A file for each split, in the folder or in its `annotations`.

        Parameters
        ----------
        kind : {"captions", "instances"}
        """
        folder = self.folder / "annotations" if (self.folder / "annotations").names() else self.folder
        files = [folder / f"{kind}_{split}.json" for split in self.splits]
        if lacking := [file for file in files if not file.is_file()]:
            raise InputError(f"{lacking[0].why_missing()} Set 'coco' to the unzipped annotations_trainval2017.zip.")
        return files


# Typed decoding skips the outlines, which are most of a 450 MB file and would take gigabytes as Python objects.
class _Caption(msgspec.Struct):
    id: int
    image_id: int
    caption: str


class _Captions(msgspec.Struct):
    annotations: list[_Caption]


class _Image(msgspec.Struct):
    id: int
    width: float
    height: float


class _Instance(msgspec.Struct):
    image_id: int
    category_id: int
    bbox: tuple[float, float, float, float]


class _Category(msgspec.Struct):
    id: int
    name: str


class _Instances(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Instance]
    categories: list[_Category]


def _decoded(location: Location, kind: type[T]) -> T:
    with location.reading("COCO annotations"):
        return msgspec.json.decode(location.read().decode("utf-8-sig"), type=kind)


def read_captions(files: list[Location], crops: Crops) -> Tokens:
    """Read the stimuli's captions: a row for each, and those of a stimulus in the order of their ids.

    Parameters
    ----------
    files : list of Location
        COCO's `captions_*.json`.
    crops : Crops
        The stimuli.
    """
    by_image = defaultdict(list)
    for file in files:
        for item in sorted(_decoded(file, _Captions).annotations, key=lambda item: item.id):
            if text := " ".join(item.caption.split()):
                by_image[item.image_id].append(text)
    _require_all(crops, set(by_image), files)
    captions = [by_image[image] for image in crops.image_id]
    stimuli = np.repeat(crops.stimulus, list(map(len, captions)))
    return Tokens(stimuli, np.full(len(stimuli), np.nan), texts(text for own in captions for text in own))


def read_objects(files: list[Location], crops: Crops) -> Objects:
    """Read the stimuli's objects: a row for each category in each stimulus, crowds included.

    Parameters
    ----------
    files : list of Location
        COCO's `instances_*.json`.
    crops : Crops
        The stimuli. An object is shown if its box overlaps what the crop leaves.
    """
    names: dict[int, str] = {}
    images: dict[int, _Image] = {}
    instances = defaultdict(list)
    for file in files:
        content = _decoded(file, _Instances)
        names |= {category.id: category.name for category in content.categories}
        images |= {image.id: image for image in content.images}
        for instance in content.annotations:
            if instance.category_id not in names:
                raise InputError(f"{file} uses the category {instance.category_id}, which it does not list.")
            instances[instance.image_id].append(instance)
    _require_all(crops, set(images), files)
    rows: list[tuple[str, str, bool]] = []
    for stimulus, image_id, top, bottom, left, right in zip(*vars(crops).values(), strict=True):
        image = images[image_id]
        x0 = left * image.width
        x1 = (1 - right) * image.width
        y0 = top * image.height
        y1 = (1 - bottom) * image.height
        if abs((x1 - x0) - (y1 - y0)) > _FROM_SQUARE * (x1 - x0):
            raise InputError(
                f"the cropBox of '{stimulus}' leaves {x1 - x0:.0f} × {y1 - y0:.0f} pixels of COCO image {image_id}, "
                "not a square. It must hold the fractions removed from the top, bottom, left and right."
            )
        shown: dict[int, bool] = defaultdict(bool)
        for instance in instances[image_id]:
            x, y, width, height = instance.bbox
            shown[instance.category_id] |= bool(x < x1 and x + width > x0 and y < y1 and y + height > y0)
        rows += [(stimulus, names[category], shown[category]) for category in sorted(shown)]
    found = Objects(
        stimulus=texts(row[0] for row in rows),
        time=np.full(len(rows), np.nan),
        text=texts(row[1] for row in rows),
        shown=np.array([row[2] for row in rows], bool),
    )
    return found.with_categories([names[category] for category in sorted(names)])


def _require_all(crops: Crops, known: set[int], files: list[Location]) -> None:
    if lacking := [image for image in crops.image_id if image not in known]:
        raise InputError(f"the COCO images {listing(lacking)} are not in {listing(files)}.")
