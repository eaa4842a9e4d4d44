"""Factorising a design once, then fitting any number of targets to it, a tile at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cortiflow.array_types import Floats
from cortiflow.compute.device import device_budget, to_tensor
from cortiflow.compute.tiles import Matrix, Progress, no_progress, tile_width
from cortiflow.errors import InputError
from cortiflow.ridge.components import Components, decompose, decompose_kernel
from cortiflow.ridge.folds import Fold
from cortiflow.ridge.forms import Cost, Form, choose_form, costs
from cortiflow.ridge.grid import Grid, penalty_grids, rays, rays_through, sampled_rays
from cortiflow.ridge.kernel import kernel_solver
from cortiflow.ridge.primal import primal_solver
from cortiflow.ridge.random_search import himalaya_solver
from cortiflow.ridge.solver import Refit, Solver
from cortiflow.stats.scores import explained_by_band

# Wider tiles fall out of a CPU's cache. Himalaya repeats its factorisations for every tile.
_WIDEST_CPU_TILE = {"primal": 1024, "kernel": 1024, "himalaya": 1 << 20}
_WIDEST_CUDA_TILE = 1 << 16


@dataclass(frozen=True)
class TileFit:
    """The fits of a tile's targets, which are the last axis throughout. NaN for targets without data."""

    penalties: Tensor
    """(bands, targets)."""
    cv_r2: Tensor
    """(bands, targets): the cross-validated R², split between the bands."""
    coefs: list[Tensor]
    """Per band, (components, targets)."""
    mean: Tensor
    """The prediction for average features."""


def factorize(
    features: Sequence[Matrix],
    folds: list[Fold],
    alphas: Any,
    *,
    fit_intercept: bool,
    device: torch.device,
    memory: int,
    form: str = "auto",
    precomputed: bool = False,
    progress: Progress = no_progress,
) -> tuple[Solver[Any], list[Grid], Cost]:
    """Choose the solver's form, and do all the work that does not depend on the responses.

    Parameters
    ----------
    features : sequence of array of shape (samples, features)
        One per band.
    folds : list of Fold
    alphas : None, array, or an array per band
        As for `penalty_grids`.
    fit_intercept : bool
    device : torch.device
    memory : int
        The budget in bytes.
    form : {"auto", "primal", "kernel", "himalaya"}, default="auto"
    precomputed : bool, default=False
        Whether `features` are (samples, samples) kernels.
    progress : Progress, optional

    Returns
    -------
    solver : Solver
    grids : list of array of shape (penalties,)
        What each band searches.
    cost : Cost
        Of the form that was chosen.

    Raises
    ------
    InputError
        If no form fits in `memory`, or the named one cannot take these bands.
    """
    widths = [band.shape[1] for band in features]
    held = [len(fold.held) for fold in folds]
    options = costs(features[0].shape[0], widths, held, penalty_grids(alphas, widths, [1.0] * len(widths)))
    cost = choose_form(options, device_budget(device, memory), form)
    bands = [(decompose_kernel if precomputed else decompose)(x, fit_intercept, device) for x in features]
    progress(0.5)
    grids = penalty_grids(alphas, widths, [band.variance for band in bands])
    return build_solver(cost.form, bands, folds, grids, lambda done: progress(0.5 + done / 2)), grids, cost


def build_solver(
    form: Form,
    bands: Sequence[Components],
    folds: list[Fold],
    grids: Sequence[Grid],
    progress: Progress = no_progress,
    exact: bool = False,
) -> Solver[Any]:
    """A solver of a given form, on components that are already known.

    Parameters
    ----------
    form : Form
    bands : sequence of Components
    folds : list of Fold
        With none, it can only refit on all samples.
    grids : sequence of array of shape (penalties,)
        One per band.
    progress : Progress, optional
    exact : bool, default=False
        As for `kernel_solver`. Use it for refits without a fold.
    """
    if form == "primal":
        return primal_solver(bands, folds, rays(grids), progress)
    if form == "kernel":
        return kernel_solver(bands, folds, grids, progress, exact)
    return himalaya_solver(bands, folds, sampled_rays(grids))


def solver_at(features: Sequence[Matrix], penalties: Floats, device: torch.device, memory: int) -> Solver[Any]:
    """A solver that refits on all samples, with an intercept, at penalties that were chosen before.

    It has no folds and cannot search, so it is quicker to build than the solver that chose them.

    Parameters
    ----------
    features : sequence of array of shape (samples, features)
        One per band.
    penalties : array of shape (bands, targets)
        NaN for targets without data.
    device : torch.device
    memory : int
        In bytes. If no form fits, the smallest is taken.
    """
    chosen = np.unique(penalties[:, np.isfinite(penalties).all(0)].T.astype(np.float64), axis=0)
    if not len(chosen):
        chosen = np.ones((1, len(features)))
    grids = [np.unique(of_band) for of_band in chosen.T]
    options = costs(features[0].shape[0], [band.shape[1] for band in features], [0], grids)
    least_memory = min(cost.least_memory for cost in options)
    form = choose_form(options, max(least_memory, device_budget(device, memory))).form
    bands = [decompose(band, True, device) for band in features]
    if form == "primal":
        return primal_solver(bands, [], rays_through(chosen), no_progress)
    if form == "kernel":
        return kernel_solver(bands, [], grids, no_progress, exact=True)
    return himalaya_solver(bands, [], rays_through(chosen))


def targets_per_tile(cost: Cost, device: torch.device, memory: int) -> int:
    """How many targets to fit at once with the memory that the factors leave.

    Parameters
    ----------
    cost : Cost
    device : torch.device
    memory : int
        The budget in bytes.
    """
    spare = device_budget(device, memory) - cost.factor_bytes
    if cost.form == "himalaya":
        spare -= cost.scratch_bytes
    widest = _WIDEST_CPU_TILE[cost.form]
    return tile_width(spare, cost.target_bytes, widest if device.type == "cpu" else max(widest, _WIDEST_CUDA_TILE))


class _Standardised:
    """A tile's targets that have data, scaled to unit range so that float32 serves any units."""

    def __init__(self, responses: Any, like: Components) -> None:
        y = to_tensor(responses, like.vectors.device)
        low = y.amin(0)
        high = y.amax(0)
        self.valid = (high > low) & (high - low).isfinite()
        if not self.valid.all():
            y = y[:, self.valid]
            low = low[self.valid]
            high = high[self.valid]
        self.scale = (high - low).double()
        origin = (low + high) / 2 if like.centred else torch.zeros_like(low)
        self.y = (y - origin).div_(high - low).to(like.vectors.dtype).contiguous()
        self.mean = origin.double()
        if like.centred:
            rest = self.y.mean(0)
            self.y -= rest
            self.mean += rest * self.scale

    def spread(self, values: Tensor) -> Tensor:
        """Values of the valid targets, with NaN put in for the others."""
        if len(self.scale) == len(self.valid):
            return values
        spread = values.new_full((*values.shape[:-1], len(self.valid)), torch.nan)
        spread[..., self.valid] = values
        return spread

    def unscaled(self, solver: Solver[Any], pieces: Iterable[Refit]) -> list[Tensor]:
        """The pieces of one refit, joined, in the responses' units."""
        coefs = [self.y.new_empty(len(band.spectrum), len(self.scale)) for band in solver.bands]
        scale = self.scale.to(self.y.dtype)
        for _, targets, piece in pieces:
            for band, values in zip(coefs, piece, strict=True):
                band[:, targets] = values.mul_(scale[targets])
        return [self.spread(band) for band in coefs]


def fit_tile(solver: Solver[Any], responses: Any, memory: int) -> TileFit:
    """Choose each target's penalties by cross-validation, and refit it on all samples.

    Parameters
    ----------
    solver : Solver
    responses : array of shape (samples, targets)
        In any units. A target that is constant or not finite has no data.
    memory : int
        The budget in bytes.
    """
    data = _Standardised(responses, solver.bands[0])
    y = data.y
    explained = solver.candidates.new_zeros(len(solver.bands), y.shape[1])
    if not y.shape[1]:
        nothing = data.spread(explained)
        return TileFit(nothing, nothing, data.unscaled(solver, []), nothing[0])

    tile = solver.prepare(y)
    loss, choice = solver.search(tile, memory)
    total = _squares_by_fold(solver, y).sum(0)
    if len(solver.bands) == 1:
        explained += total - loss
    else:
        explained += _explained_by_fold(solver, tile, choice, y).sum(0)
    return TileFit(
        data.spread(solver.candidates[choice].T),
        data.spread(torch.where(total > 0, explained / total, torch.nan)),
        data.unscaled(solver, solver.refit(tile, choice, [None])),
        data.spread(data.mean),
    )


def _centre(solver: Solver[Any], y: Tensor) -> Tensor:
    return torch.zeros_like(y[0]) if solver.bands[0].centred else y.mean(0)


def _squares_by_fold(solver: Solver[Any], y: Tensor) -> Tensor:
    """(folds, targets): the denominators of the cross-validated R²."""
    centre = _centre(solver, y)
    return torch.stack([(y[fold.rows][: fold.n_test] - centre).square_().sum(0) for fold in solver.folds])


def _explained_by_fold(solver: Solver[Any], tile: Any, choice: Tensor, y: Tensor) -> Tensor:
    """(folds, bands, targets): its numerators."""
    explained = solver.candidates.new_zeros(len(solver.folds), len(solver.bands), y.shape[1])
    centre = _centre(solver, y)
    numbers = {id(fold): number for number, fold in enumerate(solver.folds)}
    for fold, targets, parts in solver.predict_held(tile, choice):
        held = y[fold.rows][:, targets]
        test = slice(fold.n_test)
        # A fold's intercept follows from its training residuals, y and each part all summing to zero.
        offset = (held - sum(parts)).sum(0) / (len(held) - len(y)) if solver.bands[0].centred else -centre[targets]
        explained[numbers[id(fold)]][:, targets] += explained_by_band(
            held[test] - centre[targets], [part[test] for part in parts], offset
        )
    return explained


def _choice(solver: Solver[Any], penalties: Any, data: _Standardised) -> Tensor:
    chosen = to_tensor(penalties, data.y.device, torch.float64)[:, data.valid]
    distance, choice = torch.cdist(chosen.T.log(), solver.candidates.log()).min(1)
    if not (distance < 1e-3).all():
        raise InputError("these responses or penalties are not those that the model was fitted with.")
    return choice


def cv_r2_without_folds(solver: Solver[Any], responses: Any, penalties: Any) -> Tensor:
    """The cross-validated split R² again and again, each time with one fold not scored.

    Parameters
    ----------
    solver : Solver
    responses : array of shape (samples, targets)
    penalties : array of shape (bands, targets)
        Each target's must be among the solver's candidates.

    Returns
    -------
    tensor of shape (folds, bands, targets)
        NaN for targets without data.
    """
    data = _Standardised(responses, solver.bands[0])
    explained = _explained_by_fold(solver, solver.prepare(data.y), _choice(solver, penalties, data), data.y)
    squares = _squares_by_fold(solver, data.y)[:, None]
    return data.spread((explained.sum(0) - explained) / (squares.sum(0) - squares))


def refit_pieces(solver: Solver[Any], responses: Any, penalties: Any, folds: Sequence[int | None]) -> Iterator[Refit]:
    """Refit at chosen penalties, for several folds at once.

    Parameters
    ----------
    solver : Solver
    responses : array of shape (samples, targets)
    penalties : array of shape (bands, targets)
        Each target's must be among the solver's candidates.
    folds : sequence of int or None
        The fold that each refit leaves out. None leaves out nothing.

    Yields
    ------
    Refit
        In any order, in the responses' units, and only for targets that have data.
    """
    data = _Standardised(responses, solver.bands[0])
    if not data.y.shape[1]:
        return
    choice = _choice(solver, penalties, data)
    (index,) = data.valid.nonzero(as_tuple=True)
    scale = data.scale.to(data.y.dtype)
    for fold, targets, coefs in solver.refit(solver.prepare(data.y), choice, folds):
        yield Refit(fold, index[targets], [values * scale[targets] for values in coefs])


def refit_tile(solver: Solver[Any], responses: Any, penalties: Any, fold: int | None = None) -> list[Tensor]:
    """Refit once at chosen penalties.

    Parameters
    ----------
    solver : Solver
    responses : array of shape (samples, targets)
    penalties : array of shape (bands, targets)
        Each target's must be among the solver's candidates.
    fold : int, optional
        The fold to leave out. By default all samples are used.

    Returns
    -------
    list of tensor of shape (components, targets)
        Each band's weights in the responses' units; NaN for targets without data.
    """
    coefs = [band.vectors.new_full((len(band.spectrum), responses.shape[1]), torch.nan) for band in solver.bands]
    for _, targets, piece in refit_pieces(solver, responses, penalties, [fold]):
        for band, values in zip(coefs, piece, strict=True):
            band[:, targets] = values
    return coefs
