"""Design matrices and their factorisations, in float64.

Everything factorises by run, so all runs are padded with zeros to one shape and handled as a batch.
Axes are named h (HRF), r (run), t (volume), n (trial of the run) and k (nuisance term).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cortiflow.array_types import Floats
from cortiflow.errors import InputError
from cortiflow.glmsingle.hrf import trial_responses
from cortiflow.glmsingle.trials import Trials

_LEAST_RESPONSE_SEEN = 0.1  # of a trial's energy, under every HRF
_NEGLIGIBLE = 1e-12  # of the largest eigenvalue
# Of a lone trial's energy: a contrast between trials that shows less than the first has 30 times its noise, and more.
_UNRESOLVED = 1e-3
_RESOLVED = 2e-2
_LEAST_RESOLUTION = 1 / 3
_TOO_CLOSE = "Give one event for each block of like stimuli, or fit the runs as time series with 'design: continuous'."


def spectrum(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Diagonalise xᵀx.

    Parameters
    ----------
    x : tensor of shape (..., t, n)

    Returns
    -------
    values, reciprocals : tensor of shape (..., n)
        The ascending eigenvalues and their reciprocals. Both are zero where an eigenvalue is negligible.
    vectors : tensor of shape (..., n, n)
    """
    values, vectors = torch.linalg.eigh(x.mT @ x)
    kept = values > _NEGLIGIBLE * values[..., -1:].clamp(min=1)
    return values * kept, torch.where(kept, 1 / values, 0), vectors


def orthonormal(x: Tensor) -> Tensor:
    """An orthonormal basis of the columns' span, with a zero column for each that is dependent.

    Parameters
    ----------
    x : tensor of shape (..., t, n)
    """
    _, inverse, vectors = spectrum(x)
    return x @ (vectors * inverse.sqrt()[..., None, :])


def residual(x: Tensor, basis: Tensor) -> Tensor:
    """What is left of each column once a basis is projected out.

    Parameters
    ----------
    x : tensor of shape (..., t, n)
    basis : tensor of shape (..., t, k)
        With orthonormal or zero columns.
    """
    return x - basis @ (basis.mT @ x)


def least_squares(x: Tensor) -> Tensor:
    """The pseudo-inverse, as (..., n, t).

    Parameters
    ----------
    x : tensor of shape (..., t, n)
    """
    _, inverse, vectors = spectrum(x)
    return (vectors * inverse[..., None, :]) @ vectors.mT @ x.mT


def unit_columns(x: Tensor) -> Tensor:
    """Scale each column to length 1. Zero columns stay zero.

    Parameters
    ----------
    x : tensor of shape (..., t, n)
    """
    return torch.nn.functional.normalize(x, dim=-2, eps=1e-150)


@dataclass(frozen=True)
class Designs:
    """All runs' design matrices, for every HRF of the library."""

    trials: Trials
    slots: Tensor
    """Each trial's place in the flattened (r, n)."""
    estimable: Tensor
    """(r, n)."""
    polynomials: Tensor
    """(r, t, k), orthonormal."""
    regressors: Tensor
    """(h, r, t, n), less the polynomials."""
    nuisance: Tensor
    """(h, r, t, k), orthonormal: extra regressors and the trials that cannot be estimated."""
    on_off: Tensor
    """(2, r, t): all trials as one regressor, less the polynomials, and then less extra regressors too."""
    resolution: Floats
    """(trials,): the share of a trial's beta that is its own response, and not its neighbours'; 1 in most designs."""
    spare_volumes: int
    """The fewest degrees of freedom that any run has left."""

    def without_nuisance(self, components: Tensor | None = None) -> Tensor:
        """The (h, r, t, n) regressors with all nuisance terms projected out.

        Parameters
        ----------
        components : tensor of shape (r, t, k), optional
            Noise components to project out too.
        """
        cleaned = residual(self.regressors, self.nuisance) if self.nuisance.shape[-1] else self.regressors
        if components is None or not components.shape[-1]:
            return cleaned
        return residual(cleaned, orthonormal(residual(unit_columns(components), self.nuisance)))


def make_designs(
    trials: Trials,
    n_volumes: Sequence[int],
    tr: float,
    start_times: Sequence[float],
    extras: Sequence[Any],
    curves: tuple[Floats, Floats],
    device: torch.device,
) -> Designs:
    """Build the regressors of all runs, and find the trials that cannot be estimated.

    Parameters
    ----------
    trials : Trials
    n_volumes : sequence of int
        Of each run.
    tr : float
        In seconds.
    start_times : sequence of float
        Of each run's first volume, in seconds on the events' clock.
    extras : sequence of array of shape (volumes, k) or None
        Each run's extra regressors.
    curves : (array of shape (steps, h), array of shape (steps, 1))
        The HRF library and the canonical HRF, with a row every 0.1 s.
    device : torch.device

    Raises
    ------
    InputError
        If no trial falls within its run, a run has too few volumes, or the trials are too close to be told apart.
    """
    n_runs = len(n_volumes)
    longest = max(n_volumes)
    counts = np.bincount(trials.run, minlength=n_runs)
    slots = trials.run * counts.max() + np.arange(len(trials.run)) - (counts.cumsum() - counts)[trials.run]
    volume = np.arange(longest)
    lags = (np.array(start_times)[trials.run] - trials.onset)[:, None] + tr * volume
    lags[volume >= np.array(n_volumes)[trials.run, None]] = -1
    responses, seen = _responses(curves[0], trials, tr, lags)
    trials = trials.excluding(seen.min(1) < _LEAST_RESPONSE_SEEN)
    if not trials.estimable.any():
        raise InputError("no trial falls within its run. Check that onsets and the TR are in seconds.")

    def padded(values: Any, places: Any = slots, width: int = counts.max()) -> Tensor:
        """From (trials, t, h) to (h, r, t, n)."""
        full = torch.zeros(n_runs * width, *values.shape[1:], dtype=torch.float64, device=device)
        full[torch.as_tensor(places, device=device)] = torch.as_tensor(values, device=device)
        return full.view(n_runs, width, *values.shape[1:]).permute(3, 0, 2, 1).contiguous()

    def per_run(columns: Sequence[Any]) -> Tensor:
        full = np.zeros((n_runs, longest, max(part.shape[1] for part in columns)))
        for run, part in enumerate(columns):
            full[run, : len(part), : part.shape[1]] = part
        return torch.as_tensor(full, device=device)

    degrees = [math.floor(count * tr / 120 + 0.5) for count in n_volumes]
    legendre = np.polynomial.legendre.legvander
    polynomials = orthonormal(
        per_run([legendre(np.linspace(-1, 1, n), d) for n, d in zip(n_volumes, degrees, strict=True)])
    )
    given = [_extra(extra, run, count) for run, (extra, count) in enumerate(zip(extras, n_volumes, strict=True))]
    extra = residual(unit_columns(per_run(given)), polynomials)
    lost = ~trials.estimable
    n_lost = np.bincount(trials.run[lost], minlength=n_runs)
    places = trials.run[lost] * n_lost.max() + np.arange(lost.sum()) - (n_lost.cumsum() - n_lost)[trials.run[lost]]
    stray = residual(unit_columns(padded(responses[lost], places, n_lost.max())), polynomials)
    nuisance = orthonormal(torch.cat([extra.expand(len(stray), -1, -1, -1), stray], dim=-1))

    spare = np.array(n_volumes) - counts - degrees - 1 - [part.shape[1] for part in given]
    if spare.min() < 1:
        run = spare.argmin()
        raise InputError(
            f"run {run} has {n_volumes[run]} volumes, too few for {counts[run]} trials and its confounds. {_TOO_CLOSE}"
        )
    on_off = residual(padded(_responses(curves[1], trials, tr, lags)[0])[0].sum(-1, keepdim=True), polynomials)
    estimable = padded(trials.estimable[:, None, None] * 1.0)[0, :, 0] > 0
    regressors, resolution = _resolved(
        residual(padded(responses) * estimable[:, None], polynomials), nuisance, estimable
    )
    resolution = resolution.flatten().cpu().numpy()[slots]
    if (typical := np.median(resolution[trials.estimable])) < _LEAST_RESOLUTION:
        raise InputError(
            f"the trials are too close together to be told apart: a beta would be {typical:.0%} its own trial's "
            f"response, and the rest its neighbours'. {_TOO_CLOSE}"
        )
    return Designs(
        trials,
        torch.as_tensor(slots, device=device),
        estimable,
        polynomials,
        regressors,
        nuisance,
        torch.stack([on_off, residual(on_off, orthonormal(extra))])[..., 0],
        resolution,
        int(spare.min()),
    )


def _resolved(regressors: Tensor, nuisance: Tensor, estimable: Tensor) -> tuple[Tensor, Tensor]:
    """The (h, r, t, n) regressors without contrasts between trials that a run cannot show, and the (r, n) resolution.

    Least squares would fill those contrasts with magnified noise. Without them, trials that cannot be told apart share
    their response. Each HRF keeps equally many, so that none fits better for having more.
    """
    values, _, vectors = spectrum(residual(regressors, nuisance))
    n_trials = estimable.sum(1, keepdim=True)
    lone_energy = regressors.square().sum((-2, -1))[..., None] / n_trials.clamp(min=1)
    is_sound = ((values > _UNRESOLVED * lone_energy).sum(-1, keepdim=True) == n_trials).all(0)
    if is_sound.all():
        return regressors, estimable.double()
    n_kept = torch.where(is_sound, n_trials, (values > _RESOLVED * lone_energy).sum(-1, keepdim=True).amin(0))
    from_largest = torch.arange(values.shape[-1], 0, -1, device=values.device)
    kept = vectors * (from_largest <= n_kept)[:, None]
    return regressors @ kept @ kept.mT, kept.square().sum(-1).mean(0)


def _responses(curves: Floats, trials: Trials, tr: float, lags: Floats) -> tuple[Floats, Floats]:
    """Each trial's regressor, (trials, t, h), and the share of its energy that its run holds, (trials, h)."""
    responses = np.empty((*lags.shape, curves.shape[1]))
    energies = np.empty((len(lags), curves.shape[1]))
    for duration in np.unique(trials.duration):
        alike = trials.duration == duration
        responses[alike], energies[alike] = trial_responses(curves, duration, tr, lags[alike])
    return responses, np.einsum("nth,nth->nh", responses, responses) / energies


def _extra(values: Any, run: int, n_volumes: int) -> Floats:
    extra = np.zeros((n_volumes, 0)) if values is None else np.asarray(values, float)
    if len(extra) != n_volumes:
        raise InputError(f"run {run} has {n_volumes} volumes, but its extra regressors have {len(extra)} rows.")
    if not np.isfinite(extra).all():
        raise InputError(f"run {run}: its extra regressors hold NaN or infinite values.")
    return extra if extra.ndim == 2 else extra[:, None]
