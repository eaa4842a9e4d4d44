"""`fit_single_trials`: its arguments, the decisions between the passes, and its result."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cortiflow.compute.budget import memory_budget
from cortiflow.compute.device import choose_device, device_budget, shrinks_to_fit
from cortiflow.compute.tiles import Matrix, Progress, no_progress, tile_width
from cortiflow.errors import InputError
from cortiflow.glmsingle import hrf, passes
from cortiflow.glmsingle.designs import make_designs
from cortiflow.glmsingle.models import ComponentSearch, FinalModels, Screening, single_trial_inverse
from cortiflow.glmsingle.repeats import Repeats
from cortiflow.glmsingle.series import Series
from cortiflow.glmsingle.threshold import tail_threshold
from cortiflow.glmsingle.trials import Trials, gather_trials

Array = NDArray[Any]
_MOST_COMPONENTS = 10
_FRACTIONS = np.linspace(1, 0.05, 20).round(2)
_CPU_GROUP = 256  # targets whose candidate betas fit in a CPU's cache
_BASELINE_OVER_DEVIATION = 3
_BLENDED = 0.95


@dataclass(frozen=True)
class SingleTrials:
    """What `fit_single_trials` found. Per-target arrays are NaN for targets without data, and R² is in percent."""

    betas: Any
    """(trials, targets), of type `model`. NaN for a trial that is not `trials.estimable`, or in a run without data."""
    model: str
    """"D", or "B" if no condition is repeated in another run."""
    units: str
    """"percent" signal change, or "input" for data without a positive baseline."""
    trials: Trials
    resolution: Array
    """(trials,): the share of a trial's beta that is its own response. Below 1 for trials too close to tell apart."""
    hrf_index: Array
    """Into the library; −1 for targets without data."""
    n_components: int
    """How many noise components were regressed out."""
    fractions: Array
    """(targets,): the share of their length that ridge left the betas."""
    r2: dict[str, Array]
    """By type, from "A"."""
    reliability: dict[str, Array]
    """By type, from "B": the split-half correlation of the repeated conditions' betas."""
    other_betas: dict[str, Array]
    """The types asked for with `keep`."""
    threshold: float
    """Targets whose type A R² is above it count as responsive."""
    noise_pool: Array
    """(targets,): whether each is among those that the noise components come from."""
    components: list[Array]
    """For each run, (volumes, candidates); the first `n_components` were used."""
    trend: Array
    """Minus the responsive targets' median cross-validation error, for 0, 1, ... components."""

    def summary(self) -> dict[str, Any]:
        """Counts of trials and targets, what was chosen, and by type the responsive targets' median reliability."""
        responsive = self.r2["A"] > self.threshold
        scores = {name: values[responsive & np.isfinite(values)] for name, values in self.reliability.items()}
        return {
            "model": self.model,
            "units": self.units,
            "trials": len(self.trials.run),
            "unestimable_trials": int((~self.trials.estimable).sum()),
            "blended_trials": int((self.trials.estimable & (self.resolution < _BLENDED)).sum()),
            "targets_without_data": int((self.hrf_index < 0).sum()),
            "responsive_targets": int(responsive.sum()),
            "noise_pool": int(self.noise_pool.sum()),
            "n_components": self.n_components,
            "reliability": {name: float(np.median(r)) if len(r) else None for name, r in scores.items()},
        }


@shrinks_to_fit
def fit_single_trials(
    runs: Sequence[Matrix],
    events: Sequence[Any],
    tr: float,
    *,
    start_time: float | Sequence[float] = 0.0,
    duration: float | None = None,
    extra_regressors: Sequence[Any] | None = None,
    sessions: Sequence[Any] | None = None,
    hrf_library: Any = None,
    canonical_hrf: Any = None,
    noise_pool: Any = None,
    n_components: int | None = None,
    fractions: Any = None,
    keep: Collection[str] = (),
    out: Any = None,
    device: str = "auto",
    memory: int | str | None = None,
    progress: Progress = no_progress,
) -> SingleTrials:
    """Estimate each trial's response, with an HRF per target, noise regressors and fractional ridge.

    Parameters
    ----------
    runs : list of arrays of shape (n_volumes, n_targets)
        Anything that slices into arrays, such as Zarr or HDF5, is streamed.
    events : list with an item per run
        A table or dict with `onset` and `duration` in seconds, and `trial_type`, equal for repeats.
        Or a design with a row per volume, together with `duration`.
    tr : float
        In seconds.
    start_time : float, or one per run, default=0
        Volume k is at `start_time + k * tr` on the events' clock.
    duration : float, default=None
        In seconds, of the trials of a design with a row per volume.
    extra_regressors : list of arrays of shape (n_volumes, n_regressors) or None, default=None
    sessions : list with a label per run, default=None
        Betas are standardised within each session before repeats are compared.
    hrf_library, canonical_hrf : arrays of shape (n_steps, n_hrfs) and (n_steps,), default=None
        Responses to a 0.1 s stimulus, every 0.1 s from its onset.
    noise_pool : boolean array of shape (n_targets,), default=None
    n_components : int, default=None
        By default chosen by cross-validation, from 0 to 10.
    fractions : array, default=None
        By default 1, 0.95, ..., 0.05. Without repeats, give one and `n_components` to get type D.
    keep : some of "A", "B", "C", default=()
        Further types whose betas to return.
    out : array of shape (n_trials, n_targets), default=None
        Receives the betas, so that they need not fit in memory.
    device, memory
        As for `cortiflow.ridge.RidgeCV`.
    progress : callable, optional
        Is given the share of the work that is done, from 0 to 1.

    Returns
    -------
    SingleTrials
    """
    runs = [run if hasattr(run, "dtype") else np.asarray(run) for run in runs]
    n_volumes = _check_runs(runs, tr)
    n_targets = runs[0].shape[1]
    starts = _per_run(start_time if isinstance(start_time, Iterable) else [start_time] * len(runs), runs, "start_time")
    trials = gather_trials(events, n_volumes, tr, starts, duration)
    library = hrf.hrf_library() if hrf_library is None else _curves(hrf_library)
    canonical = hrf.canonical_hrf() if canonical_hrf is None else _curves(canonical_hrf)
    on = choose_device(device)
    extras = _per_run(extra_regressors, runs, "extra_regressors")
    designs = make_designs(trials, n_volumes, tr, starts, extras, (library, canonical), on)
    repeats = Repeats(designs, _per_run(sessions, runs, "sessions"))
    shrinkages = _fractions(fractions, on)
    denoise = repeats.exist or (n_components is not None and len(shrinkages) == 1)

    budget = device_budget(on, memory_budget(memory))
    padded_volumes = designs.polynomials.shape[:2].numel()
    padded_trials = designs.estimable.numel()
    series = Series(runs, designs.polynomials, tile_width(budget / 2, 40 * padded_volumes, passes.WIDEST_TILE))
    group = tile_width(budget / 4, 400 * padded_trials, _CPU_GROUP if on.type == "cpu" else passes.WIDEST_TILE)

    def phase(start: float, stop: float) -> Progress:
        return lambda done: progress(start + done * (stop - start))

    inverse = single_trial_inverse(designs)
    screened = passes.screen(series, Screening(designs, inverse), phase(0, 0.4))
    valid = screened.hrf >= 0
    if not valid.any():
        raise InputError("no target has data: all are constant, or hold NaN or infinite values.")
    # One regressor for all runs misjudges a target that some of them lack, so it has no say in the noise model.
    complete = valid & (screened.n_runs == screened.n_runs.max())
    on_off = (100 * screened.explained["A"] / screened.energy).where(complete, torch.nan)
    threshold = tail_threshold(on_off[complete].cpu().numpy())
    bright = screened.mean > 0.1 * float(np.nanpercentile(screened.mean.nan_to_num(0, 0, 0).cpu(), 99))
    deviation = (screened.energy / sum(n_volumes)).sqrt()
    percent = bool((screened.mean / deviation)[valid & bright].nanmedian() > _BASELINE_OVER_DEVIATION)
    pool = valid & (on_off < threshold) & (bright | (not percent))
    if noise_pool is not None:
        pool = valid & torch.as_tensor(np.asarray(noise_pool, bool), device=on)

    if not denoise:
        n_components = 0
    most = min(max(_MOST_COMPONENTS, n_components or 0), int(pool.sum()), designs.spare_volumes - 1) * denoise
    components = passes.noise_components(series, pool, most, phase(0.4, 0.5))
    trend = np.zeros(0)
    if n_components is None and most:
        search = ComponentSearch(designs, inverse, components, repeats)
        trend = passes.component_trend(
            series, search, screened.hrf, passes.responsive_targets(on_off, threshold), group, phase(0.5, 0.6)
        )
        n_components = int(np.argmax(1.05 * (trend - trend[0]) >= (trend - trend[0]).max()))
    n_components = n_components or 0
    if not 0 <= n_components <= most:
        raise InputError(f"n_components must be from 0 to {most} for these data, not {n_components}.")

    models = FinalModels(designs, inverse, components[..., :n_components] if denoise else None, shrinkages, repeats)
    final = "D" if denoise else "B"
    shape = (len(trials.run), n_targets)
    betas = {name: np.empty(shape, np.float32) for name in keep if name in "BC"[: 1 + denoise] and name != final}
    betas[final] = np.empty(shape, np.float32) if out is None else out
    scale = torch.where(screened.mean != 0, 100 / screened.mean.abs(), torch.nan) if percent else valid * 1.0
    found = passes.estimate(series, designs, models, repeats, screened, scale.float(), betas, group, phase(0.6, 1))
    if "A" in keep:
        betas["A"] = (screened.on_off_beta * scale).cpu().numpy()
    explained = screened.explained | _by_type(found, "explained")
    reliability = _by_type(found, "reliability")
    return SingleTrials(
        betas=betas.pop(final),
        model=final,
        units="percent" if percent else "input",
        trials=designs.trials,
        resolution=designs.resolution,
        hrf_index=screened.hrf.cpu().numpy(),
        n_components=n_components,
        fractions=found["fraction"].cpu().numpy(),
        r2={name: (100 * values / screened.energy).cpu().numpy() for name, values in explained.items()},
        reliability={name: values.cpu().numpy() for name, values in reliability.items()},
        other_betas=betas,
        threshold=threshold,
        noise_pool=pool.cpu().numpy(),
        components=[_unit_deviation(run[:count]) for run, count in zip(components, n_volumes, strict=True)],
        trend=trend,
    )


def _by_type(found: dict[str, Tensor], measure: str) -> dict[str, Tensor]:
    return {name[-1]: values for name, values in found.items() if name.startswith(measure)}


def _unit_deviation(columns: Tensor) -> Array:
    return (columns / columns.std(0) if columns.shape[1] else columns).cpu().numpy()


def _check_runs(runs: Sequence[Matrix], tr: float) -> list[int]:
    if not 0 < tr < 30:
        raise InputError(f"tr must be in seconds, not {tr}.")
    if not runs:
        raise InputError("there are no runs.")
    for number, run in enumerate(runs):
        if len(run.shape) != 2 or run.shape[1:] != runs[0].shape[1:] or 0 in run.shape:
            raise InputError(f"run {number} has shape {tuple(run.shape)}; each must be (volumes, the same targets).")
    return [run.shape[0] for run in runs]


def _per_run(values: Sequence[Any] | None, runs: Sequence[Matrix], name: str) -> list[Any]:
    if values is not None and len(values) != len(runs):
        raise InputError(f"{name} has {len(values)} items for {len(runs)} runs.")
    return [None] * len(runs) if values is None else list(values)


def _curves(table: Any) -> Array:
    curves = np.asarray(table, float).reshape(len(table), -1)
    if len(curves) < 2 or not (np.isfinite(curves).all() and (curves.max(0) > 0).all()):
        raise InputError("HRFs must be finite columns with a positive peak, with a row every 0.1 s.")
    return curves


def _fractions(given: Any, device: torch.device) -> Tensor:
    fractions = _FRACTIONS if given is None else np.unique(np.asarray(given, float))[::-1].copy()
    if not len(fractions) or fractions[-1] <= 0 or not fractions[0] <= 1:
        raise InputError(f"fractions must be above 0 and at most 1, not {given!r}.")
    return torch.as_tensor(fractions, device=device)
