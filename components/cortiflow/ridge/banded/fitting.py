"""Fitting any number of targets to several bands: one pass for their mixes, and then ray by ray."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.stats
import torch
from torch import Tensor

from cortiflow.array_types import Floats, Integers
from cortiflow.compute.tiles import Matrix, Progress, no_progress, tiles
from cortiflow.ridge.banded.mixes import Evidence, Mixes, estimate_mixes
from cortiflow.ridge.banded.problem import Problem
from cortiflow.ridge.banded.random_search import random_search, sampled_candidates
from cortiflow.ridge.banded.search import climb, first_rungs, ladder, needed_rungs, sizes_of
from cortiflow.ridge.gathering import Rows, assembled, read_rows
from cortiflow.ridge.grid import penalty_grids
from cortiflow.ridge.standardised import Standardised, TileFit

_NO_DATA = -1
_FEWEST_TRIED = 8
_MOST_TRIED = 64


@dataclass(frozen=True)
class Starts:
    """Where the search of each of a subject's targets begins. It is settled before any of them is fitted."""

    ladders: list[Floats]
    """Per ray, its (rungs, bands) candidates."""
    ray: Integers
    """(targets,); −1 for those without data."""
    rung: Integers
    """(targets,)."""
    are_final: bool
    """Whether there is nothing left to search."""


def estimated_starts(problem: Problem, alphas: Any, responses: Matrix, progress: Progress = no_progress) -> Starts:
    """Estimate each target's mix of bands and strength of signal.

    Parameters
    ----------
    problem : Problem
    alphas : None, array, or an array per band
        As for `penalty_grids`.
    responses : array of shape (samples, targets)
        In any units, and possibly lazy. A target that is constant or not finite has no data.
    progress : Progress, optional
    """
    system = problem.system
    pilot = system.pilot()
    found = []
    for data in _standardised_tiles(problem, responses, problem.width, progress):
        products = torch.stack(pilot.products(data.y.T)) / data.y.square().mean(0)
        found.append(data.spread(products).cpu().double().numpy())
    pairs, selves = np.concatenate(found, axis=-1)
    valid = np.isfinite(selves[0])
    expected = pilot.between.cpu().numpy(), pilot.own.cpu().numpy()
    mixes = estimate_mixes(Evidence(pairs[:, valid], selves[:, valid], *expected, pilot.penalty, pilot.n_parts))

    del pilot
    ladders = [ladder(system, alphas, shares) for shares in mixes.shares]
    sizes = mixes.size * _size_correction(problem, ladders[0], mixes, responses, np.flatnonzero(valid))
    first = np.empty(len(sizes), int)
    for number in np.unique(mixes.ray):
        members = mixes.ray == number
        first[members] = first_rungs(system, ladders[number], sizes[members])
        if number:
            ladders[number] = ladders[number][needed_rungs(first[members], len(ladders[number]))]
            first[members] = first_rungs(system, ladders[number], sizes[members])
    ray, rung = np.full((2, len(valid)), _NO_DATA)
    ray[valid] = mixes.ray
    rung[valid] = first
    return Starts(ladders, ray, rung, are_final=False)


def _size_correction(problem: Problem, rungs: Floats, mixes: Mixes, responses: Matrix, targets: Integers) -> float:
    """Real noise is not white, nor are real weights, so cross-validation on a few targets corrects all estimates."""
    system = problem.system
    (usable,) = (mixes.is_clear & np.isfinite(mixes.size) & (mixes.size > 0)).nonzero()
    if not len(usable):
        return 1.0
    # Those whose mix is the common one are best, and middling ones need fewest rungs.
    of_common = usable[mixes.ray[usable] == 0]
    usable = of_common if len(of_common) >= _FEWEST_TRIED else usable
    by_size = usable[np.argsort(mixes.size[usable], kind="stable")]
    tried = by_size[max(0, len(by_size) - _MOST_TRIED) // 2 :][:_MOST_TRIED]
    rows = assembled(read_rows(responses, targets[tried], problem.width, system.device), len(tried))
    prepared = system.prepare(Standardised(rows.T, system.centred, system.device).y.T)
    best, _ = climb(system, rungs, first_rungs(system, rungs, mixes.size[tried]), prepared, problem.width)
    ratios = np.log(sizes_of(system, rungs)[best] / mixes.size[tried])
    return float(np.exp(scipy.stats.trim_mean(ratios, 0.2)))


def randomly_searched(problem: Problem, alphas: Any, responses: Matrix, progress: Progress = no_progress) -> Starts:
    """Let himalaya choose each target's penalties.

    Parameters
    ----------
    problem, alphas, responses, progress
        As for `estimated_starts`.
    """
    candidates = sampled_candidates(penalty_grids(alphas, list(problem.system.variances)))
    width = max(1, int(problem.spare / (48 * problem.system.n_samples)))  # It repeats its eigenproblems for each tile.
    chosen = []
    for data in _standardised_tiles(problem, responses, width, progress):
        own = np.full(len(data.valid), _NO_DATA)
        if data.valid.any():
            found = random_search(problem.system, problem.features, candidates, data.y.contiguous(), problem.spare)
            own[data.valid.cpu().numpy()] = found
        chosen.append(own)
    ray, rung = np.divmod(np.concatenate(chosen), candidates.shape[1])
    return Starts(list(candidates), ray, rung, are_final=True)


SEARCHES = {"auto": estimated_starts, "himalaya": randomly_searched}


def _standardised_tiles(problem: Problem, responses: Matrix, width: int, progress: Progress) -> Iterator[Standardised]:
    system = problem.system
    for places, rows in read_rows(responses, np.arange(responses.shape[1]), width, system.device):
        yield Standardised(rows.T, system.centred, system.device)
        progress((places[-1] + 1) / responses.shape[1])


def fit_targets(
    problem: Problem, starts: Starts, responses: Matrix, targets: Integers
) -> Iterator[tuple[Integers, TileFit]]:
    """Choose the size of some targets' penalties by cross-validation, and refit them on all samples.

    Parameters
    ----------
    problem : Problem
    starts : Starts
    responses : array of shape (samples, targets)
        Those that `starts` is of.
    targets : array of int

    Yields
    ------
    targets : array of int
        Some of those that have data, in any order.
    fit : TileFit
    """
    with_data = targets[starts.ray[targets] != _NO_DATA]
    ordered = with_data[np.lexsort([starts.rung[with_data], starts.ray[with_data]])]
    for block in tiles(len(ordered), problem.block_width):
        yield from _fit_block(problem, starts, responses, ordered[block])


def _fit_block(
    problem: Problem, starts: Starts, responses: Matrix, targets: Integers
) -> Iterator[tuple[Integers, TileFit]]:
    system = problem.system
    units = torch.empty(3, len(targets), dtype=torch.float64, device=system.device)

    def prepared_rows() -> Iterator[Rows]:
        for places, rows in read_rows(responses, targets, problem.width, system.device):
            data = Standardised(rows.T, system.centred, system.device)
            units[:, places] = torch.stack([data.scale, data.mean, data.squares_by_fold(system.folds).sum(0)])
            yield places, system.prepare(data.y.T)

    prepared = assembled(prepared_rows(), len(targets))
    rays, firsts = np.unique(starts.ray[targets], return_index=True)
    for ray, first, stop in zip(rays, firsts, [*firsts[1:], len(targets)], strict=True):
        own = slice(first, stop)
        for places, fit in _fit_ray(problem, starts, ray, targets[own], prepared[own], units[:, own]):
            yield targets[own][places], fit
        system.factors.clear()


def _fit_ray(
    problem: Problem, starts: Starts, ray: int, targets: Integers, prepared: Tensor, units: Tensor
) -> Iterator[tuple[Integers, TileFit]]:
    system = problem.system
    rungs = starts.ladders[ray]
    best = starts.rung[targets]
    screened: Floats = np.empty((0, len(targets)))
    if not starts.are_final:
        best, screened = climb(system, rungs, best, prepared, problem.width)
    is_split = len(screened) == len(system.bands)
    for rung in np.unique(best)[::-1]:  # The last to be screened are likeliest to have their factors still.
        members = np.flatnonzero(best == rung)
        for tile in tiles(len(members), problem.width):
            places = members[tile]
            index = torch.as_tensor(places, device=system.device)
            solution = system.solve(rungs[rung], prepared[index], validate=not is_split)
            explained = units.new_tensor(screened[:, places]) if is_split else torch.stack(solution.explained).sum(0)
            scale, mean, squares = units[:, index]
            penalties = units.new_tensor(rungs[rung])[:, None].expand(-1, len(places))
            coefs = [band.float().mul_(scale.float()) for band in solution.coefs]
            yield places, TileFit(penalties, torch.where(squares > 0, explained / squares, torch.nan), coefs, mean)
