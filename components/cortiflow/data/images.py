"""Pictures as they are displayed: upright, in sRGB, and with anything transparent over mid-grey."""

import io
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from cortiflow.data.arrays import hdf5_datasets
from cortiflow.errors import InputError
from cortiflow.store.location import Location

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_PIXELS = 1 << 26
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM")  # Pillow would hand PostScript to another program.
_BACKGROUND = (128, 128, 128, 255)
_PROFILED_MODES = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK", "LAB": "LAB"}
"""The mode that a picture's colour profile describes, if that is not RGB."""


def read_image(location: Location) -> "Image":
    """Read a picture as it is displayed, as 8-bit RGB.

    Parameters
    ----------
    location : Location

    Raises
    ------
    InputError
        If it is no picture, has more than `MOST_PIXELS`, or has 32-bit or signed values.
    """
    from PIL import Image, ImageOps, UnidentifiedImageError

    with location.reading("an image"), warnings.catch_warnings(action="ignore"):
        try:
            image: Image.Image = Image.open(io.BytesIO(location.read()), formats=_FORMATS)
        except UnidentifiedImageError:
            raise ValueError(f"it is none of {', '.join(_FORMATS)}") from None
        if image.width * image.height > MOST_PIXELS:
            raise ValueError(f"it has {image.width:,} × {image.height:,} pixels, over the limit of {MOST_PIXELS:,}")
        profile = image.info.get("icc_profile")
        tiff_tags = getattr(image, "tag_v2", {})
        is_deep = image.mode.startswith("I;16") or (image.mode == "I" and image.format == "PPM")
        image = ImageOps.exif_transpose(image)
        if is_deep:
            image = _with_eight_bits(image, tiff_tags)
        elif image.mode in ("I", "F"):
            raise ValueError("its 32-bit or signed values have no agreed range; save it with 8 or 16 bits")
        colours = _in_srgb(image, profile)
        if not image.has_transparency_data:
            return colours
        colours.putalpha(image.convert("RGBA").getchannel("A"))
        return Image.alpha_composite(Image.new("RGBA", image.size, _BACKGROUND), colours).convert("RGB")


def _with_eight_bits(image: "Image", tiff_tags: Mapping[int, Any]) -> "Image":
    """Grey levels of 12 or 16 bits, which Pillow would clip to white."""
    from PIL import Image, TiffImagePlugin

    levels = np.asarray(image)
    white = 2 ** tiff_tags.get(TiffImagePlugin.BITSPERSAMPLE, (16,))[0] - 1
    grey = (levels * np.float32(255 / white)).round().astype(np.uint8)
    if tiff_tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0:  # Zero is white.
        grey = 255 - grey
    reduced = Image.fromarray(grey)
    if "transparency" in image.info:
        reduced.putalpha(Image.fromarray(levels != image.info["transparency"]))
    return reduced


def _in_srgb(image: "Image", profile: bytes | None) -> "Image":
    """The colours alone, without any transparency."""
    mode = _PROFILED_MODES.get(image.mode, "RGB")
    transform = _to_srgb(profile, mode) if profile else None
    converted: Image = transform.apply(image.convert(mode)) if transform else image.convert("RGB")
    return converted


@lru_cache(maxsize=32)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """None for a profile that is damaged or made for another mode, which viewers ignore too."""
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None


def open_brick(location: Location, size: int | None, stack: ExitStack) -> Any:
    """Open NSD's (images, height, width, 3) array of pictures, whose values are read on demand.

    Parameters
    ----------
    location : Location
        An HDF5 file with `imgBrick`.
    size : int or None
        The number of images that it must have.
    stack : ExitStack
        Keeps the file open.
    """
    brick = hdf5_datasets(location, stack).get("imgBrick")
    if brick is None or brick.dtype != np.uint8 or brick.ndim != 4 or brick.shape[::3] != (size or len(brick), 3):
        found = "no such array" if brick is None else f"{brick.dtype} of shape {brick.shape}"
        raise InputError(f"{location} must hold imgBrick, uint8 of shape ({size}, height, width, 3), but has {found}.")
    return brick
