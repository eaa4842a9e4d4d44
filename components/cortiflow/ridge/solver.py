"""What every form of the solver provides."""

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
        """The products of (samples, targets) responses, centred if the bands are, that both steps need."""

    @abstractmethod
    def search(self, tile: Tile, memory: int) -> tuple[Tensor, Tensor]:
        """Each target's least squared validation error, summed over folds, and that candidate's index."""

    @abstractmethod
    def refit(self, tile: Tile, choice: Tensor, folds: Sequence[int | None]) -> Iterator[Refit]:
        """Weights at the chosen candidates, for each of `folds`, in pieces of any order."""

    def predict_held(self, tile: Tile, choice: Tensor) -> Iterator[tuple[Fold, Tensor | slice, list[Tensor]]]:
        """For a fold and some targets, each band's prediction of the held rows, without the intercept."""
        for number, targets, coefs in self.refit(tile, choice, range(len(self.folds))):
            assert number is not None
            fold = self.folds[number]
            pairs = zip(self.bands, coefs, strict=True)
            yield fold, targets, [matmul(band.scores(fold.rows), coef) for band, coef in pairs]


def along_rays(choice: Tensor, lengths: Sequence[int]) -> Iterator[tuple[int, Tensor, Tensor]]:
    """Group targets by the ray of their candidate: the ray, its targets, and their places along it."""
    sizes = choice.new_tensor(lengths)
    starts = sizes.cumsum(0) - sizes
    labels = (choice[:, None] >= starts).sum(1) - 1
    used, counts = labels.unique(return_counts=True)
    for ray, targets in zip(used.tolist(), labels.argsort(stable=True).split(counts.tolist()), strict=True):
        yield ray, targets, choice[targets] - starts[ray]
