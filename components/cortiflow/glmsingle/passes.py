"""The four passes over the data: screening, the noise components, their number, and the betas."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cortiflow.compute.linalg import matmul
from cortiflow.compute.tiles import Progress, tiles
from cortiflow.glmsingle.designs import Designs, unit_columns
from cortiflow.glmsingle.models import ComponentSearch, Estimates, FinalModels, Screening
from cortiflow.glmsingle.repeats import Repeats
from cortiflow.glmsingle.series import Series, by_hrf

Array = NDArray[Any]
WIDEST_TILE = 8192


@dataclass(frozen=True)
class Screened:
    """What the first pass finds. Every tensor is (targets,)."""

    mean: Tensor
    """Of the raw series."""
    energy: Tensor
    """The sum of squares of the detrended series."""
    hrf: Tensor
    """The best one's index in the library; −1 without data."""
    on_off_beta: Tensor
    explained: dict[str, Tensor]
    """The part of `energy` that types "A" and "B" explain."""
    n_runs: Tensor
    """How many runs have data of each target."""


def screen(series: Series, screening: Screening, progress: Progress) -> Screened:
    """The first pass: fit type A, and choose each target's HRF.

    Parameters
    ----------
    series : Series
    screening : Screening
    progress : Progress
    """
    parts = []
    for tile in series.tiles(progress):
        energy = torch.stack([run.square().sum(0) for run in tile.y]).sum(0)
        valid = (energy > 0) & energy.isfinite()
        best = torch.full_like(energy, torch.nan)
        index = torch.full_like(energy, -1, dtype=torch.long)
        (usable,) = valid.nonzero(as_tuple=True)
        for part in tiles(len(usable), 1024 if energy.is_cpu else WIDEST_TILE):
            some = part if len(usable) == len(valid) else usable[part]
            best[some], index[some] = screening.explained(tile.y[..., some]).max(0)
        beta, explained = (values.where(valid, torch.nan) for values in screening.on_off(tile.y))
        parts.append((tile.mean, energy, index, beta, explained, best, tile.has_data.sum(0)))
    mean, energy, index, beta, explained, best, n_runs = map(torch.cat, zip(*parts, strict=True))
    return Screened(mean, energy, index, beta, {"A": explained, "B": best}, n_runs)


def noise_components(series: Series, pool: Tensor, count: int, progress: Progress) -> Tensor:
    """The second pass: in each run, the leading principal time courses of the pool's series, each scaled to length 1.

    Parameters
    ----------
    series : Series
    pool : boolean tensor of shape (targets,)
    count : int
    progress : Progress

    Returns
    -------
    tensor of shape (r, t, count)
    """
    n_runs, longest = series.polynomials.shape[:2]
    products = series.polynomials.new_zeros(n_runs, longest, longest)
    if not count:
        return products[..., :0]
    for tile in series.tiles(progress, pool):
        for total, run in zip(products, tile.y, strict=True):
            run *= run.square().sum(0).rsqrt_().nan_to_num_(0, 0, 0)
            total += matmul(run, run.T)
    values, vectors = torch.linalg.eigh(products)
    return unit_columns((vectors * (values > 0)[:, None])[..., -count:].flip(-1))


def responsive_targets(on_off: Tensor, threshold: float) -> Tensor:
    """Flag the targets that choose the number of components: those above the threshold, or else the best 100.

    Parameters
    ----------
    on_off : tensor of shape (targets,)
        Type A's R², in percent.
    threshold : float
        In percent.
    """
    if (on_off > threshold).any():
        return on_off > threshold
    finite = on_off[on_off.isfinite()]
    return on_off >= finite.topk(min(100, len(finite))).values[-1]


def component_trend(
    series: Series, search: ComponentSearch, hrfs: Tensor, chosen: Tensor, group: int, progress: Progress
) -> Array:
    """The third pass: how well repeats agree with 0, 1, 2, ... noise components.

    Parameters
    ----------
    series : Series
    search : ComponentSearch
    hrfs : tensor of int, shape (targets,)
    chosen : boolean tensor of shape (targets,)
        The targets that are scored.
    group : int
        Half of how many targets are scored at once.
    progress : Progress

    Returns
    -------
    array of shape (components + 1,)
        Minus their median cross-validation error.
    """
    scores = [
        search.badness(index, y)
        for tile in series.tiles(progress, chosen)
        for index, _, y in by_hrf(tile.y, hrfs[tile.targets][chosen[tile.targets]], 2 * group)
    ]
    trend: Array = -np.median(torch.cat(scores, dim=1).cpu().numpy(), axis=1)
    return trend


def estimate(
    series: Series,
    designs: Designs,
    models: FinalModels,
    repeats: Repeats,
    screened: Screened,
    scale: Tensor,
    betas: dict[str, Any],
    group: int,
    progress: Progress,
) -> dict[str, Tensor]:
    """The last pass: estimate and write every target's betas.

    Parameters
    ----------
    series : Series
    designs : Designs
    models : FinalModels
    repeats : Repeats
    screened : Screened
    scale : tensor of shape (targets,)
        What the betas are multiplied by, such as to make them percent signal change.
    betas : dict of array of shape (trials, targets)
        By type, the arrays to fill.
    group : int
        How many targets are fitted at once.
    progress : Progress

    Returns
    -------
    dict of tensor of shape (targets,)
        "fraction", and for each type that has them "explained TYPE" and "reliability TYPE".
    """
    found: dict[str, Tensor] = {}
    lost = torch.as_tensor(~designs.trials.estimable, device=scale.device)
    for tile in series.tiles(progress):
        blocks = {name: tile.y.new_full((tile.y.shape[2], len(lost)), torch.nan) for name in betas}
        for index, members, y in by_hrf(tile.y, screened.hrf[tile.targets], group):
            estimates = models.estimate(index, y)
            targets = members + tile.targets.start
            if not (has_data := tile.has_data[:, members]).all():
                estimates = _with_gaps(estimates, has_data)
            values = {"fraction": estimates.fraction}
            values |= {f"explained {name}": energy for name, energy in estimates.explained.items()}
            values |= {f"reliability {name}": repeats.reliability(own) for name, own in estimates.betas.items()}
            for name, value in values.items():
                if name not in found:
                    found[name] = value.new_full(scale.shape, torch.nan)
                found[name][targets] = value
            for name, block in blocks.items():
                block[members] = estimates.betas[name].flatten(0, 1)[designs.slots].mul_(scale[targets]).T
        for name, block in blocks.items():
            block[:, lost] = torch.nan
            betas[name][:, tile.targets] = block.T.contiguous().cpu().numpy()
    return found


def _with_gaps(estimates: Estimates, has_data: Tensor) -> Estimates:
    """Make betas NaN in the runs that have no data of their target, by the (r, targets) flags.

    Such a target is not shrunk, since its empty runs would have a say in how much. Type C is fitted run by run.
    """
    betas = dict(estimates.betas)
    if "D" in betas:
        whole = has_data.all(0)
        betas["D"] = betas["D"].where(whole, betas["C"])
        explained = estimates.explained | {"D": estimates.explained["D"].where(whole, estimates.explained["C"])}
        estimates = Estimates(betas, explained, estimates.fraction.where(whole, 1))
    return replace(estimates, betas={name: own.where(has_data[:, None], torch.nan) for name, own in betas.items()})
