"""All that transport needs to know of a set of weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from cortiflow.compute.device import to_tensor
from cortiflow.compute.linalg import add_lower_gram
from cortiflow.compute.tiles import Matrix, read_ahead, tiles
from cortiflow.errors import InputError

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Moments:
    """Sums over targets, in float64. A group's are the sum of its members'."""

    count: int
    """Of the targets that have data."""
    total: Tensor
    """(features,): the sum of their weights."""
    cross: Tensor
    """(features, features): WᵀW."""

    @classmethod
    def of(cls, weights: Matrix, device: torch.device | None = None) -> "Moments":
        """Sum over a set of weights, some targets at a time.

        Parameters
        ----------
        weights : array or tensor of shape (n_targets, n_features)
            Also a lazy one. Targets with a NaN have no data, and are left out.
        device : torch.device, optional
            By default the CPU.
        """
        if len(weights.shape) != 2:
            raise InputError(f"weights must be (targets, features), not of shape {tuple(weights.shape)}.")
        total = torch.zeros(weights.shape[1], dtype=torch.float64, device=device or "cpu")
        count = 0
        cross = total.new_zeros(len(total), len(total))
        for _, block, valid in weight_blocks(weights, total.device):
            used = valid & block.any(1)
            rows = (block if used.all() else block[used]).double()
            count += int(valid.sum())
            total += rows.sum(0)
            add_lower_gram(cross, rows.T)
        return cls(count, total, cross.tril() + cross.tril(-1).T)

    def __add__(self, other: "Moments") -> "Moments":
        if len(self.total) != len(other.total):
            raise InputError(f"one set of weights has {len(self.total)} features, and another {len(other.total)}.")
        return Moments(self.count + other.count, self.total + other.total, self.cross + other.cross)

    def __sub__(self, other: "Moments") -> "Moments":
        return self + Moments(-other.count, -other.total, -other.cross)

    @property
    def mean(self) -> Tensor:
        """(features,): the mean weights."""
        return self.total / self.count

    @property
    def covariance(self) -> Tensor:
        """(features, features), about the mean and over n − 1."""
        if self.count < 2:
            raise InputError(f"a covariance needs two targets with data, but there are {self.count}.")
        return self.cross.addr(self.total, self.mean, alpha=-1) / (self.count - 1)

    def packed(self) -> Any:
        """As one (1 + features, 1 + features) array: WᵀW for weights with a column of ones before them."""
        first = torch.cat([self.total.new_tensor([self.count]), self.total])
        return torch.cat([first[None], torch.cat([self.total[:, None], self.cross], 1)]).cpu().numpy()

    @classmethod
    def unpacked(cls, values: Any, device: torch.device) -> "Moments":
        """The reverse of `packed`.

        Parameters
        ----------
        values : array of shape (1 + n_features, 1 + n_features)
        device : torch.device
        """
        packed = to_tensor(values, device, torch.float64)
        return cls(round(float(packed[0, 0])), packed[0, 1:], packed[1:, 1:])


def weight_blocks(weights: Matrix, device: torch.device) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Read weights some targets at a time.

    Parameters
    ----------
    weights : array or tensor of shape (n_targets, n_features)
    device : torch.device

    Yields
    ------
    rows : slice
    block : tensor of shape (n_rows, n_features)
    valid : bool tensor of shape (n_rows,)
        Whether each target has data.
    """
    for rows, values in read_ahead(lambda rows: weights[rows], tiles(weights.shape[0], _ROWS_AT_ONCE)):
        block = to_tensor(values, device)
        yield rows, block, block.sum(1).isfinite()
