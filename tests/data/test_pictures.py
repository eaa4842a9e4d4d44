import struct

import numpy as np
import pytest
from PIL import Image, ImageCms

from cortiflow.data.images import read_image
from cortiflow.store.locate import locate

LEVELS = np.arange(16, 256, 16, dtype=np.uint8)[None]


def linear_profile(space):
    """Pillow's sRGB profile with a gamma of one, for `RGB ` or for `GRAY`."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    entry = profile.index(b"rTRC")
    (curve,) = struct.unpack_from(">I", profile, entry + 4)  # The three channels share it.
    profile[curve : curve + 12] = b"curv" + bytes(8)
    profile[16:20] = space
    if space == b"GRAY":
        profile[entry : entry + 4] = b"kTRC"
    return bytes(profile)


def displayed(path):
    return np.asarray(read_image(locate(path)))[..., 1].astype(int)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGB", "png"), ("RGBA", "png"), ("P", "png"), ("RGB", "tif"), ("L", "png"), ("LA", "png")]
)
def test_colour_profiles_are_applied(tmp_path, mode, suffix):
    profile = linear_profile(b"GRAY" if mode.startswith("L") else b"RGB ")
    Image.fromarray(LEVELS).convert(mode).save(tmp_path / f"a.{suffix}", icc_profile=profile)
    in_srgb = 255 * (1.055 * (LEVELS / 255) ** (1 / 2.4) - 0.055)
    np.testing.assert_allclose(displayed(tmp_path / f"a.{suffix}"), in_srgb, atol=1)


@pytest.mark.parametrize("profile", [b"damaged", linear_profile(b"RGB ")], ids=["damaged", "for colours"])
def test_a_profile_that_cannot_apply_is_ignored(tmp_path, profile):
    Image.fromarray(LEVELS).save(tmp_path / "a.png", icc_profile=profile)
    np.testing.assert_array_equal(displayed(tmp_path / "a.png"), LEVELS)


def test_sixteen_bits(tmp_path):
    deep = LEVELS * np.uint16(257)
    Image.fromarray(deep).save(tmp_path / "a.tif")
    Image.fromarray(65535 - deep).save(tmp_path / "zero_is_white.tif", tiffinfo={262: 0})
    (tmp_path / "a.pgm").write_bytes(b"P5 15 1 65535\n" + deep.astype(">u2").tobytes())
    (tmp_path / "ten_bits.pgm").write_bytes(b"P5 15 1 1020\n" + (LEVELS * np.uint16(4)).astype(">u2").tobytes())
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(displayed(path), LEVELS, path.name)
    Image.fromarray(deep).save(tmp_path / "clear.png", transparency=32 * 257)
    np.testing.assert_array_equal(displayed(tmp_path / "clear.png"), np.where(LEVELS == 32, 128, LEVELS))
