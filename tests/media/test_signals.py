"""Spectrograms, motion energy and their averages, against plain formulas and planted signals."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import spectrogram

from cortiflow.design.regressors import Signal, averaging_weights
from cortiflow.features.media.averaging import StepMeans, Stretches
from cortiflow.features.media.energy import EnergyStream, FilterBank, lightness
from cortiflow.features.motion_energy import MotionEnergy
from cortiflow.features.spectrogram import mel_frequencies
from media_files import at_samples, computed_rows, regular, write_media


@given(st.lists(st.integers(1, 40), min_size=1, max_size=30), st.integers(1, 25), st.integers(1, 30))
def test_steps_are_means_of_the_held_values(ticks, step, block):
    values = np.random.default_rng(0).normal(size=(len(ticks), 2)).astype(np.float32)
    ends = np.cumsum(ticks) / 100
    means = StepMeans(step / 100)
    found = [means.add(Stretches(ends[n : n + block], values[n : n + block])) for n in range(0, len(ends), block)]
    held = np.repeat(values, ticks, axis=0)
    parts = [held[n : n + step] for n in range(0, len(held), step)]
    found = np.vstack([*found, means.finish()])
    assert len(held) / step - 0.51 < len(found) <= len(parts)
    assert np.allclose(found, [part.mean(0) for part in parts][: len(found)], atol=1e-5)


@given(st.floats(0.3, 3), st.floats(0.01, 0.5), st.floats(-5, 5))
def test_resampling_keeps_the_scale_and_phase_at_any_rate(tr, share, start):
    step = share * tr
    times = np.arange(step / 2, 60 * tr, step)
    samples, events, weights = averaging_weights(times, Signal(step, False), start * tr, tr, 70)
    assert np.allclose(np.bincount(samples, weights), 1)
    slow = np.bincount(samples, weights * np.sin(times[events] / tr / 2))
    assert np.allclose(slow[10:50], np.sin((start + np.arange(10, 50)) / 2), atol=0.02)
    fast = np.bincount(samples, weights * np.sin(2 * np.pi * 0.9 * times[events] / tr))
    assert np.abs(fast[10:50]).max() < 0.03


def test_a_spectrogram_is_scipys_in_mel_bands(tmp_path):
    samples = (np.random.default_rng(0).normal(size=9 * 16_000) * np.linspace(0, 0.2, 9 * 16_000)).astype(np.float32)
    file = write_media(tmp_path / "a.wav", samples, codec="pcm_f32le")
    (found,) = computed_rows(tmp_path, file, 1, {"kind": "spectrogram", "bands": 20, "step": 0.01})
    hertz, _, density = spectrogram(np.pad(samples, 120), 16_000, "hann", 400, 240, 1024, detrend=False)
    corners = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + 8000 / 700), 22) / 2595) - 1)
    rising, falling = (hertz[:, None] - corners[:-2]) / np.diff(corners)[:-1], corners[2:] - hertz[:, None]
    power = density.T @ np.minimum(rising, falling / np.diff(corners)[1:]).clip(0) * hertz[1]
    assert np.allclose(found.values.read(), 10 * np.log10(1 + power / 0.5e-8), atol=0.01)


def test_a_tone_has_its_band_and_level_and_silence_is_zero(tmp_path):
    tone = 0.1 * np.sin(2 * np.pi * mel_frequencies(16)[9] * np.arange(10 * 44_100) / 44_100)
    (found,) = computed_rows(
        tmp_path, write_media(tmp_path / "a.flac", tone, rate=44_100), 1, {"kind": "spectrogram", "bands": 16}
    )
    levels = at_samples(found, 1, 16)
    assert (levels[5].argmax(), levels[5].max()) == (8, pytest.approx(80 - 20, abs=0.5))
    assert not levels[14:].any()


def energy_of(frames, fps, feature, device="cpu", block=50):
    stream = EnergyStream(FilterBank(feature.gabors, feature.size, torch.device(device)))
    frames = torch.as_tensor(frames, dtype=torch.float32, device=device)
    ends = np.arange(1, len(frames) + 1) / fps
    parts = [stream.add(frames[n : n + block], ends[n : n + block]) for n in range(0, len(frames), block)]
    parts.append(stream.finish())
    assert np.array_equal(np.concatenate([own for own, _ in parts]), ends)
    return torch.cat([energy for _, energy in parts]).cpu().numpy()


def test_lightness_and_the_default_pyramid(device):
    colours = torch.tensor([[0] * 3, [10] * 3, [119] * 3, [255] * 3, [255, 0, 0], [0, 0, 255]], dtype=torch.uint8)
    assert lightness(colours.to(device)).tolist() == pytest.approx([0, 2.74, 50.03, 100, 53.24, 32.3], abs=0.02)
    assert len({gabor.name for gabor in MotionEnergy().gabors}) == 2530


@pytest.mark.parametrize("block", [1, 7, 100])
def test_motion_energy_is_the_plain_sum_over_space_and_time(device, block):
    feature = MotionEnergy(size=(12, 20), spatial_frequencies=[2, 6], directions=4)
    frames = np.random.default_rng(0).uniform(0, 100, (30, 12, 20))
    found = energy_of(frames, 24, feature, device, block)
    t, y, x = np.meshgrid(np.arange(-7, 9) / 24, np.linspace(0, 1, 12), np.linspace(0, 20 / 12, 20), indexing="ij")
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(frames, [(7, 8), (0, 0), (0, 0)], mode="edge"), 16, 0)
    for gabor, own in zip(feature.gabors, found.T, strict=True):
        along = (x - gabor.x) * np.cos(np.radians(gabor.direction)) - (y - gabor.y) * np.sin(
            np.radians(gabor.direction)
        )
        envelope = np.exp(-((x - gabor.x) ** 2 + (y - gabor.y) ** 2) / (2 * gabor.deviation**2) - t**2 / 0.08)
        wave = envelope * np.exp(2j * np.pi * (gabor.cycles * along - gabor.hertz * t))
        assert np.allclose(np.exp(own), np.abs(np.einsum("nyxt,tyx->n", windows, wave)), atol=2, rtol=1e-3)


@pytest.mark.parametrize(("direction", "fps"), [(0, 24), (90, 60), (225, 15), (180, 29.97)])
def test_a_drifting_grating_drives_its_filter_alike_at_any_frame_rate(tmp_path, device, direction, fps):
    y, x = np.meshgrid(np.linspace(0, 1, 36), np.linspace(0, 64 / 36, 64), indexing="ij")
    along = x * np.cos(np.radians(direction)) - y * np.sin(np.radians(direction))
    settings = {"kind": "motion_energy", "size": (36, 64), "spatial_frequencies": [2, 4, 8]}
    best = []
    for own in sorted({24, fps}, key=lambda rate: rate != 24):
        stamps = regular(3, own)
        frames = [
            np.dstack([128 + 80 * np.sin(2 * np.pi * (4 * along - 2 * float(t)))] * 3).astype("u1") for t in stamps
        ]
        file = write_media(tmp_path / f"{own}.mp4", None, frames, stamps)
        (found,) = computed_rows(tmp_path, file, None, settings, device=device)
        (energy,) = found.values.read()
        drifting = np.array([not name.startswith("0 cycles") for name in found.names.read().name])
        assert found.names.read().name[drifting][energy[drifting].argmax()].startswith(f"4 cycles 2 Hz {direction}°")
        best.append(energy[drifting].max())
    # Holding each frame smooths the wave a little, and so do the filter's own steps unless they are the frames.
    assert best[-1] - best[0] == pytest.approx(np.log(np.sinc(2 / fps) * np.sinc(2 / 24)) * (fps != 24), abs=0.02)
