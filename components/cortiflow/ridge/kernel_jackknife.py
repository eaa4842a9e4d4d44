"""The wide band's weights on its features without each fold, as changes from those on all samples.

In the terms of `kernel`, the weights are A D (Qᵀy − QᵀZv), where A takes components to features and D = √S / (S + α).
Leaving out a block h subtracts its held-out residual e from y_h and moves v by Δv, so they fall by
A D Q_hᵀ e + A D QᵀZ Δv. Both maps depend only on α, so they are made once. Rotating every fold's weights by A instead
would cost more than refitting them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from torch import Tensor

from cortiflow.compute.linalg import matmul
from cortiflow.ridge.kernel import KernelSolver, KernelTile
from cortiflow.ridge.solver import Refit


@dataclass(frozen=True)
class KernelJackknife(KernelSolver):
    """A kernel solver whose refits hold only the wide band, as (features, targets)."""

    to_features: Tensor
    """(features, components)."""
    _maps: dict[int, tuple[list[Tensor], Tensor | None]] = field(default_factory=dict)

    @classmethod
    def of(cls, solver: object, band: int, to_features: Tensor, most_bytes: int) -> "KernelJackknife | None":
        """The jackknife of a solver, or None if it does not apply or would take too much memory.

        Parameters
        ----------
        solver : Solver
            It applies to the kernel form with folds.
        band : int
            Whose weights are wanted. It applies to the wide band.
        to_features : tensor of shape (features, components)
        most_bytes : int
            For the maps.
        """
        if not (isinstance(solver, KernelSolver) and solver.folds and band == solver.wide_index):
            return None
        size = len(solver.wide_penalties) * len(solver.wide.vectors) * len(to_features) * to_features.element_size()
        return cls(**vars(solver), to_features=to_features) if size <= most_bytes else None

    def refit(self, tile: KernelTile, choice: Tensor, folds: Sequence[int | None]) -> Iterator[Refit]:
        """See `Solver.refit`."""
        coefs = next(super().refit(tile, choice, [None])).coefs
        whole = matmul(self.to_features, coefs[self.wide_index])
        groups = self._grouped(choice)[1]
        if None in folds:
            yield Refit(None, slice(None), [whole])
        for number, residual, narrow in self._held_residuals(tile, choice, [n for n in folds if n is not None]):
            for index, targets, _ in groups:
                by_fold, by_narrow = self._map(index)
                change = matmul(by_fold[number], residual[:, targets])
                if by_narrow is not None:
                    change += matmul(by_narrow, narrow[:, targets] - coefs[1 - self.wide_index][:, targets])
                yield Refit(number, targets, [whole[:, targets] - change])

    def _map(self, index: int) -> tuple[list[Tensor], Tensor | None]:
        if index not in self._maps:
            spectrum = self.wide.spectrum
            shrunk = self.to_features * (spectrum.sqrt() / (spectrum + self.wide_penalties[index])).to(self.to_features)
            by_fold = [matmul(shrunk, self.wide.vectors[fold.rows].T) for fold in self.folds]
            self._maps[index] = by_fold, matmul(shrunk, self.narrow.inside.T) if self.narrow else None
        return self._maps[index]
