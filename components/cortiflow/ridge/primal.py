"""The primal form, for tall data: one small eigenproblem per fold and ratio between bands.

The weights are (XᵀX + αD)⁻¹ Xᵀy, where the diagonal D holds a ray's ratios. With D^-½ XᵀX D^-½ diagonalised, all sizes
α of that ray cost one division each, and `path` gives their validation errors.

A fold's training XᵀX and Xᵀy are those of all samples less those of its held rows. Its intercept is a rank-one step,
which subtracts the product of the training means. The responses are therefore multiplied by X only once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from cortiflow.compute.linalg import matmul
from cortiflow.compute.tiles import Progress
from cortiflow.ridge.components import Components
from cortiflow.ridge.folds import Fold, validation_counts
from cortiflow.ridge.grid import Grid
from cortiflow.ridge.path import PathProblem, RidgePath, ValidatedPath
from cortiflow.ridge.solver import Refit, Solver, along_rays


@dataclass(frozen=True)
class PrimalFold:
    """One fold's factors. The features are all bands' components, side by side."""

    held_features: Tensor
    """(features, held rows)."""
    train_mean: Tensor
    """(features,), over the training rows; zero without an intercept."""
    paths: list[ValidatedPath]
    """One per ray."""


class PrimalTile(NamedTuple):
    """What `PrimalSolver.prepare` makes of (samples, targets) responses `y`."""

    y: Tensor
    products: Tensor
    """Xᵀy over all samples."""
    held_products: list[Tensor]
    """Per fold, Xᵀy over its held rows: (features, targets)."""
    train_means: list[Tensor]
    """Per fold, the (targets,) mean over its training rows; zero without an intercept."""


@dataclass(frozen=True)
class PrimalSolver(Solver[PrimalTile]):
    """The primal form. Its candidates are ordered by ray, and then by size."""

    fold_factors: list[PrimalFold]
    whole: list[RidgePath]
    """On all samples, one per ray."""
    folds_partition: bool
    """Whether every sample is held by exactly one fold, so that the folds' products sum to those of all samples."""

    def prepare(self, y: Tensor) -> PrimalTile:
        """See `Solver.prepare`."""
        held_products = []
        train_means = []
        for fold, factors in zip(self.folds, self.fold_factors, strict=True):
            held = y[fold.rows]
            held_products.append(matmul(factors.held_features, held))
            train_means.append(held.sum(0) * (self.bands[0].centred / (len(held) - len(y))))
        if self.folds_partition:
            products = held_products[0].clone()
            for more in held_products[1:]:
                products += more
        else:
            products = torch.cat([matmul(band.scores().T, y) for band in self.bands])
        return PrimalTile(y, products, held_products, train_means)

    def search(self, tile: PrimalTile, memory: int) -> tuple[Tensor, Tensor]:
        """See `Solver.search`."""
        losses = self.candidates.new_zeros(len(self.candidates), tile.y.shape[1])
        for number, (fold, factors) in enumerate(zip(self.folds, self.fold_factors, strict=True)):
            y_test = tile.y[fold.rows][: fold.n_test] - tile.train_means[number]
            validation = partial(_validation_set, factors, y_test)
            if fold.n_test == len(fold.held):  # Centre the products already made, by a rank-one step.
                weight = 2 * len(tile.y) - fold.n_test
                held_products = tile.held_products[number]
                y_mean = tile.train_means[number]
                test_products = held_products.addr(factors.train_mean, y_mean, alpha=weight)
            else:
                test_products = matmul(validation(slice(None))[0].T, y_test)
            statistics = self._train_products(tile, number), test_products, y_test.square().sum(0)
            losses += torch.cat([path.losses(*statistics, validation) for path in factors.paths])
        return losses.min(0)

    def refit(self, tile: PrimalTile, choice: Tensor, folds: Sequence[int | None]) -> Iterator[Refit]:
        """See `Solver.refit`."""
        groups = list(along_rays(choice, [len(path.gains) for path in self.whole]))
        ranks = [len(band.spectrum) for band in self.bands]
        for number in folds:
            paths = self.whole if number is None else self.fold_factors[number].paths
            products = tile.products if number is None else self._train_products(tile, number)
            if len(groups) == 1:
                coefs = paths[groups[0][0]].weights(products, groups[0][2])
            else:
                coefs = torch.empty_like(products)
                for ray, targets, index in groups:
                    coefs[:, targets] = paths[ray].weights(products[:, targets], index)
            yield Refit(number, slice(None), list(coefs.split(ranks)))

    def _train_products(self, tile: PrimalTile, number: int) -> Tensor:
        n_train = len(tile.y) - len(self.folds[number].held)
        products = tile.products - tile.held_products[number]
        return products.addr_(self.fold_factors[number].train_mean, tile.train_means[number], alpha=-n_train)


def _validation_set(factors: PrimalFold, y_test: Tensor, targets: Tensor | slice) -> tuple[Tensor, Tensor]:
    return factors.held_features.T[: len(y_test)] - factors.train_mean, y_test[:, targets]


def primal_solver(band: Components, folds: list[Fold], grid: Grid, progress: Progress) -> PrimalSolver:
    """Factorise in the primal form.

    Parameters
    ----------
    band : Components
    folds : list of Fold
    grid : array of shape (penalties,)
    progress : Progress
    """
    dtype = torch.float32
    bands = [band]
    x = torch.cat([band.scores() for band in bands], dim=1).double()
    n_samples = len(x)
    gram = x.T @ x if len(bands) > 1 else bands[0].spectrum.diag()
    problems = [PathProblem(x.new_ones(len(gram)), x.new_tensor(grid), gram.diagonal(), dtype)]
    fold_factors = []
    for fold in folds:
        held = x[fold.rows]
        train_mean = held.sum(0) * (bands[0].centred / (len(held) - n_samples))
        test, unused = (held - train_mean).tensor_split([fold.n_test])
        test_gram = test.T @ test
        train_gram = (gram - test_gram).addmm_(unused.T, unused, alpha=-1)
        train_gram.addr_(train_mean, train_mean, alpha=n_samples)
        paths = [problem.validated_path(train_gram, test_gram) for problem in problems]
        fold_factors.append(PrimalFold(held.to(dtype).T.contiguous(), train_mean.to(dtype), paths))
        progress(len(fold_factors) / len(folds))
    nothing_unused = bool(folds) and all(fold.n_test == len(fold.held) for fold in folds)
    return PrimalSolver(
        [band.astype(dtype) for band in bands],
        folds,
        x.new_tensor(grid[:, None]),
        fold_factors,
        [problem.path(gram) if len(bands) > 1 else problem.orthogonal_path() for problem in problems],
        nothing_unused and bool((validation_counts(folds, n_samples) == 1).all()),
    )
