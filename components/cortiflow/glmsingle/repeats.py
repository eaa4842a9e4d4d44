"""Scoring betas by how well a condition's repeats in different runs agree. Betas are (r, n, targets)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cortiflow.glmsingle.designs import Designs

_FEWEST_CONDITIONS = 3


def _codes(labels: Any) -> Any:
    known: dict[Any, int] = {}
    return np.array([known.setdefault(label, len(known)) for label in labels], int)


def _conditions(types: Any) -> Any:
    """A trial without a type repeats no other."""
    return _codes(object() if str(name).lower() in ("", "nan", "none", "n/a", "<na>") else name for name in types)


class Repeats:
    """The pairs of trials that show one condition in different runs. `exist` says whether there are any.

    Parameters
    ----------
    designs : Designs
    sessions : sequence
        A label for each run. Betas are z-scored within each session before they are compared.
    """

    def __init__(self, designs: Designs, sessions: Sequence[Any]) -> None:
        trials = designs.trials
        self._estimable = designs.estimable[..., None]
        device = designs.slots.device
        n_runs, width = designs.estimable.shape
        slots = designs.slots.cpu().numpy()[trials.estimable]
        condition = _conditions(trials.trial_type[trials.estimable])
        run = trials.run[trials.estimable]
        showings, showing = np.unique(np.stack([condition, run]), axis=1, return_inverse=True)
        partners = np.bincount(condition)[condition] - np.bincount(showing)[showing]
        self.exist = bool(partners.any())

        # Only repeated trials are scored; each run's are packed to the front.
        weights = np.zeros(n_runs * width)
        labels = np.zeros((3, n_runs * width), int)
        half = (np.arange(showings.shape[1]) - np.searchsorted(showings[0], showings[0]))[showing] % 2
        repeated = partners > 0
        weights[slots] = partners
        renumbered = np.unique(condition[repeated], return_inverse=True)[1]
        self._n_conditions = len(set(renumbered))
        labels[:, slots[repeated]] = 1 + np.stack([renumbered, showing[repeated], 2 * renumbered + half[repeated]])
        by_run = weights.reshape(n_runs, width)
        order = np.argsort(by_run == 0, axis=1, kind="stable")[:, : max(1, (by_run > 0).sum(1).max())]
        packed = (order + width * np.arange(n_runs)[:, None]).ravel()
        self._packed = torch.as_tensor(packed, device=device)
        self._weights = torch.as_tensor(weights[packed], dtype=torch.float32, device=device).view(n_runs, -1, 1)
        self._condition, self._showing, self._half = torch.as_tensor(labels[:, packed], device=device)
        session = torch.as_tensor(_codes(sessions), device=device)
        sizes = (session[:, None] == session) * designs.estimable.sum(1).float()
        self._same_session = (session[:, None] == session).float()
        self._session_size = sizes.sum(1, keepdim=True)

    def scored_rows(self, matrix: Tensor) -> Tensor:
        """The rows that belong to repeated trials, each times the root of its number of pairs.

        Parameters
        ----------
        matrix : tensor of shape (r, n, m)

        Returns
        -------
        tensor of shape (r, repeated trials, m)
        """
        return self._pack(matrix) * self._weights.sqrt()

    def badness(self, betas: Tensor, rows: Tensor, changes: Tensor) -> tuple[Tensor, Tensor]:
        """The cross-validation error Σ (zᵏ_j − z⁰_i)² over pairs of repeats i and j.

        z⁰ are `betas`, z-scored, and zᵏ are candidate k's on the same scale.
        Candidate k is `betas + M @ changes[:, :, k]`.

        Parameters
        ----------
        betas : tensor of shape (r, n, targets)
        rows : tensor of shape (r, repeated trials, m)
            `scored_rows(M)`.
        changes : tensor of shape (r, m, candidates, targets)

        Returns
        -------
        base : tensor of shape (targets,)
            The error of `betas` themselves.
        added : tensor of shape (candidates, targets)
            What each candidate adds to it.
        """
        mean = (self._same_session @ betas.sum(1) / self._session_size.clamp(min=1))[:, None]
        squares = ((betas - mean) * self._estimable).square_().sum(1)
        variance = self._same_session @ squares / (self._session_size - 1).clamp(min=1)
        precision = torch.where(variance > 0, 1 / variance, 0)
        deviation = precision.sqrt()[:, None]
        z = (self._pack(betas) - mean).mul_(deviation).mul_(self._weights > 0)
        slope = (self._weights * z).sub_(self._sums(z, self._condition)).add_(self._sums(z, self._showing))
        pull = slope * (2 * variance.sqrt()[:, None]) * torch.where(self._weights > 0, self._weights.rsqrt(), 0)
        moved = torch.bmm(rows, changes.flatten(2)).unflatten(2, changes.shape[2:])
        added = (moved + pull[:, :, None]).mul_(moved).sum(1).mul_(precision[:, None]).sum(0)
        return 2 * (z * slope).sum((0, 1)), added

    def reliability(self, betas: Tensor) -> Tensor:
        """The correlation, over conditions, between the mean betas of alternate showings.

        Parameters
        ----------
        betas : tensor of shape (r, n, targets)

        Returns
        -------
        tensor of shape (targets,)
            NaN if fewer than three conditions are repeated.
        """
        if self._n_conditions < _FEWEST_CONDITIONS:
            return torch.full_like(betas[0, 0], torch.nan)
        sums = betas.new_zeros(1 + 2 * self._n_conditions, betas.shape[2])
        sums.index_add_(0, self._half, self._pack(betas).flatten(0, 1))
        halves: Tensor = (sums / self._half.bincount(minlength=len(sums))[:, None])[1:].view(-1, 2, sums.shape[1])
        halves -= halves.mean(0)
        return halves.prod(1).sum(0).div(halves.square().sum(0).sqrt().prod(0))

    def _pack(self, values: Tensor) -> Tensor:
        return values.flatten(0, 1).index_select(0, self._packed).view(len(values), -1, values.shape[2])

    @staticmethod
    def _sums(z: Tensor, labels: Tensor) -> Tensor:
        """For each trial, the sum over all that share its label."""
        flat = z.flatten(0, 1)
        return flat.new_zeros(int(labels.max()) + 1, flat.shape[1]).index_add_(0, labels, flat)[labels].view_as(z)
