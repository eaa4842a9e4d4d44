"""Simulated people for transport's calibration, taken through the product's own fits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.ndimage
import scipy.signal
import torch

from cortiflow.analyses.transport.noise.basis import MOST_COMPONENTS, Basis
from cortiflow.analyses.transport.noise.signal import Signal
from cortiflow.analyses.transport.noise.signal_fit import SignalFit, delay_profile
from cortiflow.analyses.transport.paper.categories import unit_rows
from cortiflow.analyses.weights.refits import adjusted_refits, with_halves
from cortiflow.array_types import Floats
from cortiflow.ridge.fitting import factorize, fit_tile
from cortiflow.ridge.folds import make_folds
from cortiflow.ridge.refits import Refitting
from cortiflow.transport import Moments, adjust_weights

N_TARGETS, N_CATEGORIES, N_FOLDS = 300, 8, 5
_N_FEATURES, _N_SAMPLES, _N_STIMULUS_SETS = 8, 300, 60
_TR, _RESPONSE = 2.0, (0.3, 0.5, 0.2)
_CPU, _MEMORY = torch.device("cpu"), 1 << 30


@dataclass(frozen=True)
class Setting:
    """One kind of study. `noise` and `amounts` of data go round the subjects."""

    name: str
    n_subjects: int
    effect: float
    """The deviation over targets of a personal axis's weights, where one is planted."""
    noise: tuple[float, ...] = (1,)
    amounts: tuple[float, ...] = (1,)
    shared_stimuli: bool = True
    continuous: bool = False
    """With a haemodynamic response, slow features and noise, and a response to something that is not a feature."""
    smoothness: float = 0
    """Of tuning and noise, in targets."""
    rank: int = _N_FEATURES
    stored_group: bool = False
    """Whether the first half of the subjects are a stored group for the rest."""


@dataclass(frozen=True)
class Person:
    weights: Floats
    """(targets, features), adjusted."""
    moments: list[Moments]
    """Of all data, and if they were asked for, of each half and without each fold."""
    signal: Signal


class Population:
    """People with one tuning, to which a personal axis may be added."""

    def __init__(self, setting: Setting, rng: np.random.Generator) -> None:
        self.setting, self.rng = setting, rng
        self.deviations = np.arange(1, setting.rank + 1) ** -0.5
        self.directions = np.linalg.qr(rng.normal(size=(_N_FEATURES, setting.rank)))[0].T
        self.strengths = rng.uniform(0, 0.7, N_TARGETS)
        self.tuning = self.directions.T * self.deviations @ self._smooth(setting.rank)
        self.unmodelled = 0.5 * setting.continuous * self._smooth(1)
        self.centroids = unit_rows(rng.normal(size=(N_CATEGORIES, setting.rank)) * self.deviations @ self.directions)
        self.basis = Basis.of(self.directions.T * self.deviations**2 @ self.directions, False, MOST_COMPONENTS)
        self._stimuli: dict[tuple[float, int], Stimuli] = {}

    def person(self, number: int, planted: float = 0, refits: bool = False) -> Person:
        """The `number`th of a study. A personal axis, of `planted` times the effect, leans to the first category."""
        setting = self.setting
        axis = unit_rows(self.centroids[:1] + 0.25 * self.rng.normal(size=(1, _N_FEATURES)))
        tuning = self.tuning + planted * setting.effect * axis.T @ self._smooth(1)
        stimuli = self._next_stimuli(setting.amounts[number % len(setting.amounts)])
        noise = self._smooth(len(stimuli.evoked))
        if setting.continuous:
            noise = np.vstack([_slow(run) for run in np.array_split(noise, N_FOLDS)])
        signal = stimuli.evoked @ np.vstack([tuning, self.unmodelled]) * self.strengths
        responses = signal + setting.noise[number % len(setting.noise)] * noise
        responses = (responses - responses.mean(0)) / responses.std(0)
        return stimuli.fit(responses.astype(np.float32), refits, int(self.rng.integers(1 << 48)))

    def categories(self, person: Person) -> Any:
        return (person.weights @ self.centroids.T).argmax(1)

    def _smooth(self, count: int) -> Floats:
        """(count, targets) of unit variance."""
        values = self.rng.standard_normal((count, N_TARGETS))
        if not (width := self.setting.smoothness):
            return values
        return np.asarray(scipy.ndimage.gaussian_filter1d(values, width, mode="wrap") * (4 * np.pi * width**2) ** 0.25)

    def _next_stimuli(self, amount: float) -> "Stimuli":
        key = amount, 0 if self.setting.shared_stimuli else int(self.rng.integers(_N_STIMULUS_SETS))
        if key not in self._stimuli:
            self._stimuli[key] = self._new_stimuli(int(amount * _N_SAMPLES))
        return self._stimuli[key]

    def _new_stimuli(self, n_samples: int) -> "Stimuli":
        response = np.array(_RESPONSE if self.setting.continuous else [1.0])
        delays = list(range(1, len(response) + 1))
        sources: Floats = self.rng.normal(size=(n_samples + len(delays), self.setting.rank + 1))
        if self.setting.continuous:
            sources = _slow(sources)
        values = np.column_stack([sources[:, :-1] * self.deviations @ self.directions, sources[:, -1]])
        delayed = np.stack([values[len(delays) - delay : -delay] for delay in delays], axis=1)
        return Stimuli(delayed[:, :, :-1], response @ delayed, delays, self.basis)


def _slow(values: Floats) -> Floats:
    """With an autocorrelation of 0.4 between rows, and the same variance."""
    gain = (1 - 0.4**2) ** 0.5
    return np.asarray(scipy.signal.lfilter([gain], [1, -0.4], values, axis=0, zi=(1 - gain) * values[:1])[0])


class Stimuli:
    """(samples, delays, features) regressors, with all that the fits to them share."""

    def __init__(self, regressors: Floats, evoked: Floats, delays: list[int], basis: Basis) -> None:
        self.evoked, self._n_delays = evoked, len(delays)
        self._design = regressors.reshape(len(regressors), -1)
        labels = np.arange(len(regressors)) * N_FOLDS // len(regressors)
        folds = make_folds(((labels != label, labels == label) for label in range(N_FOLDS)), len(labels), _CPU)
        self._solver, self._cost = factorize(self._design, folds, None, fit_intercept=True, device=_CPU, memory=_MEMORY)
        gains = np.outer(delay_profile(delays, _TR), basis.gains())
        self._signal_fit = SignalFit(regressors @ basis.axes.T, np.zeros((len(labels), 0)), gains, labels, _CPU)

    @cached_property
    def _refits(self) -> list[Any]:
        refitting = Refitting(self._cost.form, self._solver.penalties.numpy(), self._design, self._n_delays, _MEMORY)
        return with_halves(refitting, self._solver.band, self._solver.folds, _CPU)

    def fit(self, responses: Floats, refits: bool, seed: int) -> Person:
        fitted = fit_tile(self._solver, responses)
        if refits:
            adjusted = adjusted_refits(self._refits, responses, fitted.penalties, fitted.cv_r2[0], 0.5)
        else:
            adjusted = [adjust_weights((self._refits[0].to_features @ fitted.coefs[0]).T, fitted.cv_r2[0])]
        signal = self._signal_fit.signal(self._signal_fit.project(responses), seed)
        return Person(adjusted[0], [Moments.of(values) for values in adjusted], signal)
