"""From recorded samples to one response per row."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cortiflow.stats.scores import centred, finite, n_present


@dataclass(frozen=True)
class Averaged:
    """Responses with their repeats averaged."""

    means: Tensor
    """(rows, targets); NaN where a target has no sample of a row."""
    repeats: Tensor
    """(rows, targets), or (rows, 1) if no sample is missing: how many samples each mean has."""
    variances: Tensor
    """(repeated rows, targets): across the repeats of each row that any target has two of, in z units; else 0."""


def z_scored(values: Tensor) -> Tensor:
    """Give columns zero mean and unit variance over their finite samples. Constant ones become NaN.

    Parameters
    ----------
    values : tensor of shape (n_samples, n_targets)
    """
    if values.sum().isfinite():
        deviations = values - values[0]  # makes a constant column exactly zero
        deviations -= deviations.mean(0)
        return deviations.div_(deviations.square().mean(0).sqrt_())
    present = finite(values)
    deviations = centred(values, present)
    scale = (deviations.square().sum(0) / n_present(present)).sqrt()
    return deviations.div_(scale).masked_fill_(~present, torch.nan)


def average_repeats(samples: Tensor, group: Tensor, row: Tensor) -> Averaged:
    """Z-score within each group, then average the samples of each row.

    Parameters
    ----------
    samples : tensor of shape (n_samples, n_targets)
    group, row : int tensors of shape (n_samples,)
        A group is a scan session, or one showing of a continuous stimulus.
    """
    z = torch.empty_like(samples, memory_format=torch.contiguous_format)
    for members in group.argsort(stable=True).split(group.unique(return_counts=True)[1].tolist()):
        z.index_copy_(0, members, z_scored(samples.index_select(0, members)))
    shown = row.bincount()
    members = row.argsort(stable=True)
    repeats = shown[:, None].to(z.dtype)
    if not z.sum().isfinite():
        present = 1 + 0 * z  # Arithmetic is many times as fast as a mask.
        repeats = _sums(present.nan_to_num_(0), members, shown)
        z.nan_to_num_(0, 0, 0)
    means = _sums(z, members, shown).div_(repeats)

    repeated = repeats.amax(1) > 1
    if not repeated.any():
        return Averaged(means, repeats, means[:0])
    squares = _sums(z.square_(), members[repeated.repeat_interleave(shown)], shown[repeated])
    counts = repeats[repeated]
    own_means = means.index_select(0, repeated.nonzero()[:, 0])
    deviations = squares.sub_(own_means.square_().mul_(counts)).clamp_(min=0)
    return Averaged(means, repeats, deviations.div_(counts - 1).nan_to_num_(0, 0, 0))


def _sums(values: Tensor, members: Tensor, counts: Tensor) -> Tensor:
    """Sums of the rows that `members` lists, so many of them at a time as `counts` says."""
    return torch.nn.functional.embedding_bag(members, values, counts.cumsum(0) - counts, mode="sum")
