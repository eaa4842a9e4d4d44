"""What both forms of the solver for one band provide.

For each target, ridge minimises ‖y − Xw − b‖² + α‖w‖². `search` finds the penalty α with the least validation error,
and `refit` solves at it.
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
    coefs: Tensor
    """(components, targets)."""


@dataclass(frozen=True)
class Solver(ABC, Generic[Tile]):
    """Everything that depends on features and folds alone, ready for any number of targets."""

    band: Components
    folds: list[Fold]
    penalties: Tensor
    """(penalties,), ascending."""

    @abstractmethod
    def prepare(self, y: Tensor) -> Tile:
        """Make the products of the responses that `search` and `refit` both need.

        Parameters
        ----------
        y : tensor of shape (samples, targets)
            Centred if the band is.
        """

    @abstractmethod
    def search(self, tile: Tile) -> tuple[Tensor, Tensor]:
        """Find each target's best penalty.

        Parameters
        ----------
        tile : Tile
            As `prepare` gives it.

        Returns
        -------
        loss : tensor of shape (targets,)
            Its squared validation error, summed over folds.
        choice : tensor of int, shape (targets,)
            Its place in `penalties`.
        """

    @abstractmethod
    def refit(self, tile: Tile, choice: Tensor, folds: Sequence[int | None]) -> Iterator[Refit]:
        """Solve for the weights at the chosen penalties.

        Parameters
        ----------
        tile : Tile
            As `prepare` gives it.
        choice : tensor of int, shape (targets,)
            Each target's place in `penalties`.
        folds : sequence of int or None
            The fold that each refit leaves out. None leaves out nothing.

        Yields
        ------
        Refit
            In pieces of any order.
        """

    def predict_held(self, tile: Tile, choice: Tensor) -> Iterator[tuple[int, Tensor | slice, Tensor]]:
        """Predict each fold's held rows from its training rows, without the intercept.

        Parameters
        ----------
        tile : Tile
            As `prepare` gives it.
        choice : tensor of int, shape (targets,)
            Each target's place in `penalties`.

        Yields
        ------
        fold : int
        targets : tensor of int, or slice
        predictions : tensor of shape (held rows, targets)
        """
        for number, targets, coefs in self.refit(tile, choice, range(len(self.folds))):
            assert number is not None
            yield number, targets, matmul(self.band.scores(self.folds[number].rows), coefs)
