"""Clicks and flashes land where they were planted, whatever the file's form."""

from fractions import Fraction

import numpy as np
import pytest

from cortiflow.data.media import read_header
from cortiflow.features.media.decoding import decode
from cortiflow.store.locate import locate
from media_files import at_samples, clicks, computed_rows, flashes, regular, write_media

MEL = {"kind": "spectrogram", "bands": 8}
MOTION = {"kind": "motion_energy", "size": (8, 8), "spatial_frequencies": 2, "temporal_frequencies": 4}
FILM, NTSC = Fraction(24_000, 1001), Fraction(30_000, 1001)


def decoded(path, sound):
    location = locate(path)
    return list(decode(location, read_header(location), [16_000] if sound else [], not sound, 1))


def heard(path):
    return np.concatenate([piece.samples for piece in decoded(path, True)])


def click_time(samples, near):
    """The centre of the energy within a second."""
    places = np.arange(max(0, round((near - 1) * 16_000)), min(len(samples), round((near + 1) * 16_000)))
    energy = samples[places].astype(float) ** 4
    return (places @ energy) / energy.sum() / 16_000


def peaks(series, count):
    return sorted(np.argsort(series.mean(1))[-count:].tolist())


@pytest.mark.parametrize(
    ("suffix", "rate", "layout", "codec"),
    [
        ("wav", 8000, "mono", "pcm_u8"),
        ("wav", 96_000, "stereo", "pcm_s24le"),
        ("wav", 44_100, "5.1", "pcm_f32le"),
        ("wav", 11_025, "7.1", "pcm_s16le"),
        ("flac", 22_050, "5.1", None),
        ("mp3", 48_000, "stereo", None),
        ("mp3", 44_100, "mono", None),
        ("ogg", 48_000, "stereo", None),
        ("m4a", 44_100, "stereo", None),
        ("mp4", 48_000, "5.1", None),
        ("mkv", 32_000, "stereo", "aac"),
        ("webm", 48_000, "mono", None),
    ],
)
def test_clicks_keep_their_time_and_level(tmp_path, suffix, rate, layout, codec):
    path = write_media(tmp_path / f"a.{suffix}", clicks(12, [1.5, 11.5], rate), rate=rate, layout=layout, codec=codec)
    samples = heard(path)
    assert len(samples) / 16_000 == pytest.approx(12, abs=0.05)
    assert [click_time(samples, near) for near in (1.5, 11.5)] == pytest.approx([1.5, 11.5], abs=0.002)
    assert np.abs(samples).max() == pytest.approx(0.5, rel=0.2)


@pytest.mark.parametrize(("fps", "suffix", "rate"), [(FILM, "mp4", 11_025), (NTSC, "mkv", 8000)])
def test_events_land_on_their_sample_at_the_end_of_a_long_film(tmp_path, fps, suffix, rate):
    """Taking 23.976 frames a second for 24 would move the last flash by more than a sample."""
    stamps = regular(600, fps)
    sound = clicks(600, [2, 598], rate)
    path = write_media(tmp_path / f"a.{suffix}", sound, flashes(stamps, [3, 597], (16, 16)), stamps, rate=rate)
    mel, motion = computed_rows(tmp_path, path, 0.5, MEL, MOTION)
    assert peaks(at_samples(mel, 0.5, 1200), 2) == [4, 1196]
    assert peaks(at_samples(motion, 0.5, 1200), 2) == [6, 1194]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm"])
def test_frames_follow_their_stamps(tmp_path, suffix):
    """Ten seconds at 60 frames a second, a still of three, and then uneven ones."""
    uneven = 13 + np.cumsum(np.random.default_rng(0).choice([20, 40, 60], 250)) / 1000
    stamps = [*regular(10, 60), *uneven]
    path = write_media(tmp_path / f"a.{suffix}", None, flashes(stamps, [5, 20]), stamps)
    frames = decoded(path, False)
    assert [frame.start for frame in frames] == pytest.approx(np.array(stamps, float), abs=0.001)
    (motion,) = computed_rows(tmp_path, path, 1, MOTION)
    assert peaks(at_samples(motion, 1, 23), 2) == [5, 20]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(("sound_start", "picture_start"), [(100, 100), (2, 0), (0, 2), (53, 50)])
def test_the_clock_starts_with_the_first_stream(tmp_path, suffix, sound_start, picture_start):
    stamps = regular(12, 25)
    frames = flashes(stamps, [8])
    stamps = [stamp + picture_start for stamp in stamps]
    path = write_media(tmp_path / f"a.{suffix}", clicks(12, [7]), frames, stamps, sound_start=sound_start, codec="flac")
    origin = min(sound_start, picture_start)
    assert click_time(heard(path), 7 + sound_start - origin) == pytest.approx(7 + sound_start - origin, abs=0.002)
    shown = decoded(path, False)
    flash = max(shown, key=lambda frame: frame.pixels().mean())
    assert flash.start == pytest.approx(8 + picture_start - origin, abs=0.002)
    assert (shown[0].start, shown[0].pixels().any()) == (0, picture_start == origin)


def test_a_gap_in_the_sound_stays(tmp_path):
    import av

    whole = write_media(tmp_path / "whole.mkv", clicks(12, [1, 11]))
    with av.open(whole) as source, av.open(tmp_path / "gap.mkv", "w") as target:
        stream = target.add_stream_from_template(source.streams[0])
        for packet in source.demux():
            if packet.size and not 3 < packet.pts * packet.time_base < 6:
                packet.stream = stream
                target.mux(packet)
    assert click_time(heard(tmp_path / "gap.mkv"), 11) == pytest.approx(11, abs=0.002)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_frames_are_turned_upright(tmp_path, turns):
    upright = np.zeros((32, 64, 3), np.uint8)
    upright[:16, :16] = 255
    stored = [np.rot90(upright, -turns)] * 3
    path = write_media(tmp_path / "a.mp4", None, stored, regular(3, 1), rotation=90 * turns)
    frame = decoded(path, False)[0]
    assert np.abs(frame.pixels().astype(int) - upright).mean() < 3
    assert np.abs(frame.pixels((8, 16)).astype(int) - upright[::4, ::4]).mean() < 3


@pytest.mark.parametrize(("suffix", "full_range"), [("mp4", False), ("mp4", True), ("mkv", True), ("webm", False)])
def test_colours_and_pixel_shape_are_as_displayed(tmp_path, suffix, full_range):
    colours = np.array([[10, 10, 10], [245, 245, 245], [200, 40, 90]], np.uint8)
    frames = np.broadcast_to(colours[:, None, None], (3, 32, 32, 3))
    options = {"full_range": full_range, "pixel_aspect": 1 if suffix == "webm" else 2}
    shown = decoded(write_media(tmp_path / f"a.{suffix}", None, frames, regular(3, 1), **options), False)
    assert shown[0].pixels().shape == (32, 32 * options["pixel_aspect"], 3)
    assert np.abs([frame.pixels((8, 8)).mean((0, 1)) for frame in shown] - colours).max() < 4


@pytest.mark.parametrize("tr", [0.4, 1.49])
def test_no_row_depends_on_what_comes_after_its_time(tmp_path, networks, tr):
    rng = np.random.default_rng(0)
    stamps = regular(6, FILM)
    sound = 0.1 * rng.standard_normal(6 * 16_000)
    frames = rng.integers(256, size=(len(stamps), 16, 16, 3), dtype=np.uint8)
    settings = [MEL, MOTION, {"kind": "vision", "model": str(networks["vit"])}]
    before = computed_rows(tmp_path, write_media(tmp_path / "a.mkv", sound, frames, stamps, quality="0"), tr, *settings)
    change = float(stamps[77])
    sound[round(change * 16_000) :] = 0
    frames[77:] = 0
    after = computed_rows(tmp_path, write_media(tmp_path / "b.mkv", sound, frames, stamps, quality="0"), tr, *settings)
    for first, second in zip(before, after, strict=True):
        differs = np.abs(first.values.read() - second.values.read()).max(1) > 1e-3
        assert change < first.events.read().time[differs].min() < change + 1
