"""What every form of the solver provides.

For each target, banded ridge minimises ‖y − Σ X_j w_j − b‖² + Σ α_j ‖w_j‖². A candidate is one α_j for each band j.
`search` finds the candidate with the least validation error, and `refit` solves at it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from torch import Tensor

from cortiflow.compute.linalg import matmul
from cortiflow.ridge.components import Components
from cortiflow.ridge.folds import Fold

Tile = TypeVar("Tile")


class Refit(NamedTuple):
    """Weights of some of a tile's targets, fitted without one fold, or on all samples if that is None."""

    fold: int | None
    targets: Tensor | slice
    coefs: list[Tensor]
    """Per band, (components, targets)."""


@dataclass(frozen=True)
class Solver(ABC, Generic[Tile]):
    """Everything that depends on features and folds alone, ready for any number of targets."""

    bands: list[Components]
    folds: list[Fold]
    candidates: Tensor
    """(candidates, bands) penalties."""

    @abstractmethod
    def prepare(self, y: Tensor) -> Tile:
        """Make the products of the responses that `search` and `refit` both need.

        Parameters
        ----------
        y : tensor of shape (samples, targets)
            Centred if the bands are.
        """

    @abstractmethod
    def search(self, tile: Tile, memory: int) -> tuple[Tensor, Tensor]:
        """Find each target's best candidate.

        Parameters
        ----------
        tile : Tile
            As `prepare` gives it.
        memory : int
            The budget in bytes.

        Returns
        -------
        loss : tensor of shape (targets,)
            Its squared validation error, summed over folds.
        choice : tensor of int, shape (targets,)
            Its row of `candidates`.
        """

    @abstractmethod
    def refit(self, tile: Tile, choice: Tensor, folds: Sequence[int | None]) -> Iterator[Refit]:
        """Solve for the weights at the chosen candidates.

        Parameters
        ----------
        tile : Tile
            As `prepare` gives it.
        choice : tensor of int, shape (targets,)
            Each target's row of `candidates`.
        folds : sequence of int or None
            The fold that each refit leaves out. None leaves out nothing.

        Yields
        ------
        Refit
            In pieces of any order.
        """

    def predict_held(self, tile: Tile, choice: Tensor) -> Iterator[tuple[Fold, Tensor | slice, list[Tensor]]]:
        """Predict each fold's held rows from its training rows, without the intercept.

        Parameters
        ----------
        tile : Tile
            As `prepare` gives it.
        choice : tensor of int, shape (targets,)
            Each target's row of `candidates`.

        Yields
        ------
        fold : Fold
        targets : tensor of int, or slice
        parts : list of tensor of shape (held rows, targets)
            Each band's part of the prediction.
        """
        for number, targets, coefs in self.refit(tile, choice, range(len(self.folds))):
            assert number is not None
            fold = self.folds[number]
            pairs = zip(self.bands, coefs, strict=True)
            yield fold, targets, [matmul(band.scores(fold.rows), coef) for band, coef in pairs]
