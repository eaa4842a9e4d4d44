"""The kernel form, for one wide band with or without a narrow one: one large eigenproblem in all.

The wide band's kernel is K = XXᵀ = Q S Qᵀ, and ridge on all samples leaves the residuals Ry, with R = α (K + αI)⁻¹.
Leaving out a block h is the same as replacing y_h by its own prediction, so the held-out residual is (R_hh)⁻¹ (Ry)_h.
An intercept is a direction that R removes entirely.

Minimising over the wide weights leaves (y − Zv)ᵀ R (y − Zv) + β‖v‖² for a narrow band Z: a small ridge problem in the
metric R. Without h, its products are ZᵀRy − Z̃ᵀ(Ry)_h, where Z̃ = (R_hh)⁻¹ (RZ)_h is Z's own held-out residual.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from cortiflow.compute.linalg import matmul
from cortiflow.compute.tiles import Progress
from cortiflow.ridge.components import Components
from cortiflow.ridge.filters import FilterBank, Scratch, filter_bank
from cortiflow.ridge.folds import Fold
from cortiflow.ridge.grid import Grid
from cortiflow.ridge.path import PathProblem, RidgePath, ValidatedPath
from cortiflow.ridge.solver import Refit, Solver, along_rays

# How far (R_hh)⁻¹ may amplify rounding errors, per square root of the samples that a loss averages
# them over, before float64 takes over.
_MOST_FLOAT32_GAIN = 15
_SMALLEST_PENALTY = 1e-12  # of the largest eigenvalue; below it, R_hh cannot be inverted even in float64


@dataclass(frozen=True)
class NarrowBand:
    """The narrow band Z, split by the wide band's components Q."""

    inside: Tensor
    """(narrow features, wide components): ZᵀQ."""
    outside: Tensor | None
    """(narrow features, samples): the part of Zᵀ that a thin Q misses."""
    whole: list[RidgePath]
    """One per wide penalty."""


@dataclass(frozen=True)
class KernelFold:
    """One fold's factors. Each list has an item per wide penalty; the last two are empty without a narrow band."""

    inverses: list[Tensor]
    """(R_hh)⁻¹: (held rows, held rows)."""
    narrow_residuals: list[Tensor]
    """Z̃ᵀ: (narrow features, held rows)."""
    paths: list[ValidatedPath]


class KernelTile(NamedTuple):
    """What `KernelSolver.prepare` makes of (samples, targets) responses `y`."""

    y: Tensor
    coordinates: Tensor
    """Qᵀy."""
    narrow_outside: Tensor | float
    """(narrow features, targets): the part of Zᵀy that a thin Q misses, or 0."""


@dataclass(frozen=True)
class KernelSolver(Solver[KernelTile]):
    """The kernel form. Its candidates are ordered by the wide band's penalty, and then by the narrow band's."""

    wide_index: int
    """Which of `bands` is the wide one."""
    wide_penalties: Tensor
    bank: FilterBank
    fold_factors: list[KernelFold]
    narrow: NarrowBand | None

    @property
    def wide(self) -> Components:
        """The wide band."""
        return self.bands[self.wide_index]

    def prepare(self, y: Tensor) -> KernelTile:
        """See `Solver.prepare`."""
        outside = 0.0 if self.narrow is None or self.narrow.outside is None else matmul(self.narrow.outside, y)
        return KernelTile(y, matmul(self.wide.vectors.T, y), outside)

    def search(self, tile: KernelTile, memory: int) -> tuple[Tensor, Tensor]:
        """See `Solver.search`."""
        losses = self.candidates.new_zeros(len(self.candidates), tile.y.shape[1])
        by_wide_penalty = losses.unflatten(0, (len(self.wide_penalties), -1))
        shaped = self.bank.shaped(tile.coordinates)
        scratch = Scratch()
        products = []
        if self.narrow:
            inside = self.narrow.inside
            products = [matmul(inside * f, tile.coordinates) + tile.narrow_outside for f in self.bank.table()]
        for fold, factors in zip(self.folds, self.fold_factors, strict=True):
            filtered = self.bank.apply(self.wide.vectors[fold.rows], shaped, tile.y[fold.rows], scratch)
            for index, inverse in enumerate(factors.inverses):
                residual = matmul(inverse[: fold.n_test], filtered[index])
                if not self.narrow:
                    by_wide_penalty[index] += residual.square_().sum(0)
                    continue
                z = factors.narrow_residuals[index]
                by_wide_penalty[index] += factors.paths[index].losses(
                    products[index] - matmul(z, filtered[index]),
                    matmul(z[:, : fold.n_test], residual),
                    residual.square().sum(0),
                    partial(_validation_set, z, residual),
                )
        return losses.min(0)

    def refit(self, tile: KernelTile, choice: Tensor, folds: Sequence[int | None]) -> Iterator[Refit]:
        """See `Solver.refit`."""
        wide_choice, groups = self._grouped(choice)
        spectrum = self.wide.spectrum[:, None]
        dtype = tile.y.dtype
        shrinkage = (spectrum.sqrt() / (spectrum + self.wide_penalties)).to(dtype)[:, wide_choice]

        def as_refit(number: int | None, coordinates: Tensor, narrow_coefs: Tensor) -> Refit:
            if self.narrow is None:
                return Refit(number, slice(None), [coordinates * shrinkage])
            wide_coefs = (coordinates - matmul(self.narrow.inside.T, narrow_coefs)).mul_(shrinkage)
            return Refit(number, slice(None), self._in_band_order(wide_coefs, narrow_coefs))

        if None in folds:
            narrow_coefs = tile.y[:0]
            if self.narrow:
                filters = (self.wide_penalties / (spectrum + self.wide_penalties)).to(dtype)[:, wide_choice]
                products = matmul(self.narrow.inside, filters * tile.coordinates) + tile.narrow_outside
                narrow_coefs = torch.empty_like(products)
                for index, targets, along in groups:
                    narrow_coefs[:, targets] = self.narrow.whole[index].weights(products[:, targets], along)
            yield as_refit(None, tile.coordinates, narrow_coefs)
        if numbers := [number for number in folds if number is not None]:
            # With a fold's responses replaced by their predictions, a fit to all samples is the fit without it.
            for number, residual, narrow_coefs in self._held_residuals(tile, choice, numbers):
                vectors = self.wide.vectors[self.folds[number].rows]
                yield as_refit(number, tile.coordinates - matmul(vectors.T, residual), narrow_coefs)

    def predict_held(self, tile: KernelTile, choice: Tensor) -> Iterator[tuple[Fold, Tensor | slice, list[Tensor]]]:
        """See `Solver.predict_held`."""
        for number, residual, narrow_coefs in self._held_residuals(tile, choice, range(len(self.folds))):
            fold = self.folds[number]
            intercept = residual.sum(0) * (-self.wide.centred / len(tile.y))
            parts = [tile.y[fold.rows] - residual - intercept]
            if self.narrow:
                narrow_part = matmul(self.bands[1 - self.wide_index].scores(fold.rows), narrow_coefs)
                parts = self._in_band_order(parts[0] - narrow_part, narrow_part)
            yield fold, slice(None), parts

    def _held_residuals(
        self, tile: KernelTile, choice: Tensor, numbers: Sequence[int]
    ) -> Iterator[tuple[int, Tensor, Tensor]]:
        """For each fold, the residuals on its held rows and the narrow band's weights."""
        wide_choice, groups = self._grouped(choice)
        filtered = self.bank.table().T[:, wide_choice].mul_(tile.coordinates)
        products = matmul(self.narrow.inside, filtered) + tile.narrow_outside if self.narrow else filtered[:0]
        if self.bank.thin:
            filtered -= tile.coordinates
        for number in numbers:
            rows = self.folds[number].rows
            factors = self.fold_factors[number]
            held = matmul(self.wide.vectors[rows], filtered)
            if self.bank.thin:
                held += tile.y[rows]
            narrow_coefs = torch.empty_like(products)
            for index, targets, along in groups:
                part = held[:, targets]
                residual = matmul(factors.inverses[index], part)
                if self.narrow:
                    z = factors.narrow_residuals[index]
                    weights = factors.paths[index].weights(products[:, targets] - matmul(z, part), along)
                    narrow_coefs[:, targets] = weights
                    residual -= matmul(z.T, weights)
                held[:, targets] = residual
            yield number, held, narrow_coefs

    def _grouped(self, choice: Tensor) -> tuple[Tensor, list[tuple[int, Tensor, Tensor]]]:
        """Each target's wide penalty; and for each such penalty, its targets and their narrow penalties."""
        n_narrow = len(self.candidates) // len(self.wide_penalties)
        return choice // n_narrow, list(along_rays(choice, [n_narrow] * len(self.wide_penalties)))

    def _in_band_order(self, wide: Tensor, narrow: Tensor) -> list[Tensor]:
        return [narrow, wide] if self.wide_index else [wide, narrow]


def _validation_set(z: Tensor, residual: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    return z.T[: len(residual)], residual[:, targets]


class _Float32TooCoarse(Exception):
    pass


def kernel_solver(band: Components, folds: list[Fold], grid: Grid, progress: Progress, exact: bool) -> KernelSolver:
    """Factorise in the kernel form. The result is in float32, unless a held-out block is too ill-conditioned for that.

    Parameters
    ----------
    band : Components
    folds : list of Fold
    grid : array of shape (penalties,)
    progress : Progress
    exact : bool
        Refits without a fold become as accurate as those on all samples, but a search becomes slow.
    """
    with suppress(_Float32TooCoarse):
        return _build([band], folds, [grid], progress, exact, torch.float32)
    return _build([band], folds, [grid], progress, exact, torch.float64)


def _build(
    bands: Sequence[Components],
    folds: list[Fold],
    grids: Sequence[Grid],
    progress: Progress,
    exact: bool,
    dtype: torch.dtype,
) -> KernelSolver:
    widths = [len(band.mean) for band in bands]
    wide_index = widths.index(max(widths))
    wide = bands[wide_index]
    vectors = wide.vectors.double()
    spectrum = wide.spectrum
    penalties = spectrum.new_tensor(grids[wide_index])
    solvable = penalties.clamp(min=_SMALLEST_PENALTY * float(spectrum[-1:].sum()))
    bank = filter_bank(spectrum, solvable, thin=wide.axes is not None, exact=exact)
    rounding = 1.0 if bank.thin else float(bank.table()[0].square().mean().sqrt())
    candidates = grids[0][:, None]

    narrow = None
    if len(bands) == 2:
        z = bands[1 - wide_index].scores().double()
        inside = vectors.T @ z
        outside = z - vectors @ inside if bank.thin else torch.zeros_like(z)
        outside_gram = outside.T @ outside
        narrow_penalties = z.new_tensor(grids[1 - wide_index])

        def problem(gram: Tensor) -> PathProblem:
            return PathProblem(z.new_ones(len(gram)), narrow_penalties, gram.diagonal(), dtype)

        def grams(filters: Tensor) -> list[Tensor]:
            return [(inside.T * f) @ inside + outside_gram for f in filters]

        exact_grams = grams(penalties[:, None] / (spectrum + penalties[:, None]))
        narrow = NarrowBand(
            inside.T.to(dtype).contiguous(),
            outside.T.to(dtype).contiguous() if bank.thin else None,
            [problem(gram).path(gram) for gram in exact_grams],
        )
        applied_grams = grams(bank.table())
        shaped = bank.shaped(inside)
        scratch = Scratch()

    fold_factors = []
    for fold in folds:
        held_vectors = vectors[fold.rows].contiguous()
        factors = KernelFold([], [], [])
        if narrow:
            filtered = bank.apply(held_vectors, shaped, z[fold.rows], scratch)
        for index, block in enumerate(bank.blocks(held_vectors, wide.centred / len(vectors))):
            inverse = torch.linalg.inv(block).T
            gain = rounding * inverse.norm() / len(block) ** 0.5
            if dtype == torch.float32 and gain > _MOST_FLOAT32_GAIN * len(vectors) ** 0.5:
                raise _Float32TooCoarse
            factors.inverses.append(inverse.to(dtype).contiguous())
            if narrow:
                residual = inverse @ filtered[index]
                gram = applied_grams[index]
                test = residual[: fold.n_test]
                path = problem(gram).validated_path(gram - filtered[index].T @ residual, test.T @ test)
                factors.paths.append(path)
                factors.narrow_residuals.append(residual.T.to(dtype).contiguous())
        fold_factors.append(factors)
        progress(len(fold_factors) / len(folds))
    return KernelSolver(
        [band.astype(dtype) for band in bands],
        folds,
        spectrum.new_tensor(candidates).roll(wide_index, dims=1),
        wide_index,
        penalties,
        bank.astype(dtype),
        fold_factors,
        narrow,
    )
