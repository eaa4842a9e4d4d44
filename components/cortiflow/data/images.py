"""Pictures as they are displayed: upright, in sRGB, and with anything transparent over mid-grey."""

import io
import warnings
from contextlib import ExitStack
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


def read_image(location: Location) -> "Image":
    from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

    with location.reading("an image"), warnings.catch_warnings(action="ignore"):
        try:
            image: Image.Image = Image.open(io.BytesIO(location.read()), formats=_FORMATS)
        except UnidentifiedImageError:
            raise ValueError(f"it is none of {', '.join(_FORMATS)}") from None
        if image.width * image.height > MOST_PIXELS:
            raise ValueError(f"it has {image.width:,} × {image.height:,} pixels, over the limit of {MOST_PIXELS:,}")
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I;16"):  # Pillow would clip these to white.
            image = Image.fromarray((np.asarray(image) / 257).round().astype(np.uint8))
        elif image.mode in ("I", "F"):
            raise ValueError("its 32-bit values have no agreed range; save it with 8 or 16 bits")
        elif image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, _BACKGROUND), image.convert("RGBA"))
        return image.convert("RGB")


def open_brick(location: Location, size: int | None, stack: ExitStack) -> Any:
    """NSD's (images, height, width, 3) array."""
    brick = hdf5_datasets(location, stack).get("imgBrick")
    if brick is None or brick.dtype != np.uint8 or brick.ndim != 4 or brick.shape[::3] != (size or len(brick), 3):
        found = "no such array" if brick is None else f"{brick.dtype} of shape {brick.shape}"
        raise InputError(f"{location} must hold imgBrick, uint8 of shape ({size}, height, width, 3), but has {found}.")
    return brick
