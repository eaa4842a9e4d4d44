"""Simulated test sets: noise with the spectra of fMRI, and predictions that have nothing to do with it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import scipy.ndimage
import scipy.signal
import scipy.stats
from numpy.random import Generator

from cortiflow.array_types import Floats, Integers
from cortiflow.stats.dependence import Dependence, dependence_of
from cortiflow.stats.neighbours import Order

Spectrum = Literal["white", "AR", "slow", "1/f", "band-passed", "spiky"]
_STIMULI = {"natural": "", "skewed": ", skewed features", "blocks": ", blocks", "8 kinds": ", blocks of 8 kinds"}
_SETTLING = 200
_BREATH_HERTZ = 0.27


def autoregressive(shape: tuple[int, int], correlation: float, rng: Generator) -> Floats:
    """Columns of unit variance whose neighbouring values have this correlation."""
    white = rng.standard_normal(shape, np.float32)
    white[1:] *= np.sqrt(1 - correlation**2)
    return np.asarray(scipy.signal.lfilter([1], [1, -correlation], white, axis=0), np.float32)


def filtered(values: Floats, kernel: Floats) -> Floats:
    """Columns convolved with a kernel, less their first `_SETTLING` rows, at an overall variance of 1."""
    result = scipy.signal.fftconvolve(values, kernel[:, None].astype(np.float32), axes=0)[_SETTLING : len(values)]
    return np.asarray(result / result.std())


def haemodynamic(tr: float) -> Floats:
    times = np.arange(0, 30, tr)
    return np.asarray(scipy.stats.gamma.pdf(times, 6) - scipy.stats.gamma.pdf(times, 16) / 6)


def smoothed(values: Floats, width: float) -> Floats:
    """Targets that are related to their neighbours, over a standard deviation of `width` targets."""
    result = scipy.ndimage.gaussian_filter1d(values, width, axis=1, mode="wrap") if width else values
    return np.asarray(result / result.std())


@dataclass(frozen=True)
class TimeSeries:
    """Test runs of continuous data."""

    tr: float
    spectrum: Spectrum
    seconds: float = 600
    n_runs: int = 1
    stimulus: Literal["natural", "skewed", "blocks", "8 kinds"] = "natural"
    smoothness: float = 0

    def __str__(self) -> str:
        smooth = ", smooth in space" * bool(self.smoothness)
        stimulus = _STIMULI[self.stimulus]
        return f"TR {self.tr:g} s, {self.n_runs} × {self.seconds:g} s, {self.spectrum} noise{smooth}{stimulus}"

    @cached_property
    def order(self) -> Order:
        length = round(self.seconds / self.tr)
        rows = np.arange(self.n_runs * length)
        return Order(rows, rows // length, rows % length)

    @cached_property
    def dependence(self) -> Dependence:
        return dependence_of(self.order, self.tr, [])

    def predictions(self, count: int, rng: Generator) -> Floats:
        shape = (_SETTLING + len(self.order.row), count)
        neural = autoregressive(shape, np.exp(-self.tr / 2), rng)
        if self.stimulus == "skewed":
            neural = np.exp(neural) - np.exp(0.5)
        if self.stimulus in ("natural", "skewed"):
            return filtered(neural, haemodynamic(self.tr))
        block, since = np.divmod(self.tr * np.arange(shape[0]), 30)
        n_blocks = int(block[-1]) + 1
        n_kinds = 8 if self.stimulus == "8 kinds" else n_blocks
        kinds = np.concatenate([rng.permutation(n_kinds) for _ in range(n_blocks // n_kinds + 1)])
        neural = rng.standard_normal((n_kinds, count), np.float32)[kinds[block.astype(int)]] * (since < 18)[:, None]
        values = filtered(neural, haemodynamic(self.tr))
        # Where the same few kinds recur, two models are equally good only if they are so on those very kinds.
        return self.z_scored(values) if self.stimulus == "8 kinds" else values

    def noise(self, count: int, rng: Generator) -> Floats:
        shape = (len(self.order.row), count)

        def slow(seconds: float) -> Floats:
            return autoregressive(shape, np.exp(-self.tr / seconds), rng)

        def white() -> Floats:
            return rng.standard_normal(shape, np.float32)

        if self.spectrum == "white":
            values = white()
        elif self.spectrum == "AR":
            values = slow(3)
        elif self.spectrum == "slow":
            values = slow(8) + white()
        elif self.spectrum == "1/f":
            phase = 2 * np.pi * _BREATH_HERTZ * self.tr * np.arange(shape[0])[:, None] + rng.uniform(0, 7, count)
            values = slow(30) + slow(3) + white() + np.sin(phase + slow(20)).astype(np.float32)
        elif self.spectrum == "band-passed":
            band = scipy.signal.butter(2, [0.01, 0.1], "bandpass", fs=1 / self.tr, output="sos")
            longer = rng.standard_normal((shape[0] + 2 * _SETTLING, count), np.float32)
            values = scipy.signal.sosfiltfilt(band, longer, axis=0)[_SETTLING:-_SETTLING].astype(np.float32)
        else:
            values = slow(3) + 6 * white() * (rng.random(shape) < 0.02)
        return smoothed(values, self.smoothness)

    def z_scored(self, values: Floats) -> Floats:
        by_run = values.reshape(self.n_runs, -1, values.shape[1])
        return np.asarray(scipy.stats.zscore(by_run, axis=1).reshape(values.shape))


@dataclass(frozen=True)
class Trials:
    """Test runs of 72 trials, whose noise is related from one trial to the next, and within blocks."""

    n_runs: int
    block: int = 1
    """Trials of one kind in a row, with a rest after them."""
    correlation: float = 0.4
    block_share: float = 0
    """Of the noise's variance, which is common to a block."""
    repeats: tuple[int, ...] = (1,)
    """How often a run's stimuli, or blocks of them, are shown, in turn. Repeats are averaged."""
    smoothness: float = 0

    def __str__(self) -> str:
        design = f"blocks of {self.block}" if self.block > 1 else "random order"
        repeats = f", {min(self.repeats)} to {max(self.repeats)} repeats" * (max(self.repeats) > 1)
        shared = f" and {self.block_share:.0%} by block" * bool(self.block_share)
        smooth = ", smooth in space" * bool(self.smoothness)
        return f"{self.n_rows} trial rows, {design}{repeats}, noise AR {self.correlation:g}{shared}{smooth}"

    @property
    def n_rows(self) -> int:
        return 72 * self.n_runs

    @cached_property
    def order(self) -> Order:
        rng = np.random.default_rng(0)
        n_blocks = self.n_rows // self.block
        shown = rng.permutation(np.repeat(np.arange(n_blocks), np.resize(self.repeats, n_blocks)))
        within = rng.permuted(np.tile(np.arange(self.block), (len(shown), 1)), axis=1)
        rows = (self.block * shown[:, None] + within).ravel()
        return Order(rows, np.arange(len(rows)) // 72, np.arange(len(rows)) % 72)

    @cached_property
    def features(self) -> Floats:
        """Of 40 columns. Trials of one block are much alike."""
        rng = np.random.default_rng(1)
        kinds = rng.standard_normal((self.n_rows // self.block, 40), np.float32)
        return np.repeat(kinds, self.block, 0) + 0.3 * rng.standard_normal((self.n_rows, 40), np.float32)

    @cached_property
    def dependence(self) -> Dependence:
        return dependence_of(self.order, None, [self.features])

    def predictions(self, count: int, rng: Generator) -> Floats:
        """One value for each block."""
        return np.repeat(rng.standard_normal((self.n_rows // self.block, count), np.float32), self.block, 0)

    def noise(self, count: int, rng: Generator) -> Floats:
        rows: Integers = self.order.row
        if self.block > 1:
            n_blocks = len(rows) // self.block
            own = autoregressive((self.block, n_blocks * count), self.correlation, rng)
            values = own.reshape(self.block, n_blocks, count).swapaxes(0, 1).reshape(-1, count)
            common = np.repeat(rng.standard_normal((n_blocks, count), np.float32), self.block, 0)
            values = values * (1 - self.block_share) ** 0.5 + common * self.block_share**0.5
        else:
            values = autoregressive((len(rows), count), self.correlation, rng)
        repeats = np.bincount(rows)
        sums = np.add.reduceat(values[rows.argsort()], np.cumsum(repeats) - repeats)
        return smoothed(sums / repeats[:, None].astype(np.float32), self.smoothness)

    def z_scored(self, values: Floats) -> Floats:
        return np.asarray(scipy.stats.zscore(values))
