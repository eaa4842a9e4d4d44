"""Fitting several bands again, at penalties that were chosen before."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cortiflow.array_types import Floats, Integers
from cortiflow.compute.device import to_tensor
from cortiflow.compute.tiles import Matrix
from cortiflow.ridge.banded.problem import Problem
from cortiflow.ridge.banded.system import Reader, Solution, System
from cortiflow.ridge.gathering import by_penalties
from cortiflow.ridge.standardised import Standardised


def _solutions(
    system: System, data: Standardised, penalties: Any, reader: Reader | None
) -> Iterator[tuple[Tensor | slice, Solution]]:
    """For each candidate among the penalties: its targets, among those that have data, and their solution."""
    chosen = to_tensor(penalties, data.valid.device, torch.float64)[:, data.valid].cpu().numpy()
    prepared = system.prepare(data.y.T)
    order = np.lexsort(chosen[np.argsort([len(band.mean) for band in system.bands])])
    changes = np.flatnonzero(np.diff(chosen[:, order]).any(0)) + 1
    for members in np.split(order, changes) if len(order) else []:
        is_stretch = members[-1] - members[0] < len(members)
        index = slice(members[0], members[-1] + 1) if is_stretch else torch.as_tensor(members, device=system.device)
        yield index, system.solve(chosen[:, members[0]], prepared[index], bool(system.folds), reader)


def refitted(
    problem: Problem, responses: Matrix, targets: Integers, penalties: Floats
) -> Iterator[tuple[Integers, list[Tensor], Tensor]]:
    """Refit some targets on all samples. Each distinct column of penalties takes a factorisation.

    Parameters
    ----------
    problem : Problem
    responses : array of shape (samples, all targets)
    targets : array of int
    penalties : array of shape (bands, all targets)
        NaN for targets without data, which are left out.

    Yields
    ------
    places : array of int
        Among `targets`, in any order.
    coefs : list of tensor of shape (coefficients, places)
        Each band's, in the responses' units.
    mean : tensor of shape (places,)
    """
    system = problem.system
    (known,) = np.isfinite(penalties[0, targets]).nonzero()
    chosen = penalties[:, targets[known]]
    keys = chosen[np.argsort([x.shape[1] for x in problem.features])]
    for tile, y in by_penalties(responses, targets[known], keys, problem.width, problem.block_memory, system.device):
        data = Standardised(y, system.centred, system.device)
        coefs = [data.y.new_empty(size, len(data.scale)) for size in system.n_coefs]
        for index, solution in _solutions(system, data, chosen[:, tile], None):
            for band, own in zip(coefs, solution.coefs, strict=True):
                band[:, index] = own.float()
        yield known[tile], [data.spread(band.mul_(data.scale.float())) for band in coefs], data.spread(data.mean)


def refitted_weights(problem: Problem, responses: Matrix, targets: Integers, penalties: Floats) -> list[Floats]:
    """Each band's weights on its features, as (targets, features). NaN for targets without data.

    Parameters
    ----------
    problem, responses, targets, penalties
        As for `refitted`.
    """
    weights: list[Floats] = [np.full((len(targets), x.shape[1]), np.nan, np.float32) for x in problem.features]
    for places, coefs, _ in refitted(problem, responses, targets, penalties):
        for found, band, own, x in zip(weights, problem.system.bands, coefs, problem.features, strict=True):
            found[places] = band.weights(own, x).T.cpu()
    return weights


@dataclass(frozen=True)
class BandRefits:
    """One band's weights, averaged over delays, from one set of rows and without each of the system's folds."""

    system: System
    reader: Reader
    rows: Any
    """An index of the training rows that it uses."""

    def refit(self, responses: Any, penalties: Any) -> tuple[list[Any], list[Any]]:
        """See `cortiflow.ridge.refits.Refits.refit`."""
        system = self.system
        y = to_tensor(responses, system.device)
        if not isinstance(self.rows, slice):
            y = y.T.index_select(1, torch.as_tensor(self.rows, device=y.device)).T
        data = Standardised(y, True, system.device)
        n_targets = len(data.scale)
        weights = data.y.new_empty(1 + len(system.folds), len(self.reader.matrix), n_targets)
        explained = data.scale.new_empty(len(system.folds), n_targets)
        for index, solution in _solutions(system, data, penalties, self.reader):
            for found, own in zip(weights, solution.weights, strict=True):
                found[:, index] = own.float()
            if system.folds:
                explained[:, index] = torch.stack(solution.explained)[:, self.reader.band].double()
        weights *= data.scale.float()
        if system.folds:
            squares = data.squares_by_fold(system.folds)
            explained = (explained.sum(0) - explained) / (squares.sum(0) - squares)
        return list(data.spread(weights).mT.cpu().numpy()), list(data.spread(explained).cpu().numpy())
