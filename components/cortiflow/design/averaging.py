"""From recorded samples to one response per row."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cortiflow.stats.scores import centred


@dataclass(frozen=True)
class Averaged:
    """Responses with their repeats averaged."""

    means: Tensor
    """(rows, targets); NaN where a target has no sample of a row."""
    repeats: Tensor
    """(rows, targets): how many samples each mean has."""
    variances: Tensor
    """(rows, targets): the variance across each row's repeats, in z units; NaN without repeats."""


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
    present = values.isfinite()
    deviations = centred(values, present)
    scale = (deviations.square().sum(0) / present.sum(0)).sqrt()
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
    order = row.argsort(stable=True)
    shown = row.bincount()

    def by_row(values: Tensor) -> Tensor:
        return torch.nn.functional.embedding_bag(order, values, shown.cumsum(0) - shown, mode="sum")

    repeats = shown[:, None].to(z.dtype).expand(-1, z.shape[1])
    if not z.sum().isfinite():
        repeats = by_row(z.isfinite().to(z.dtype))
        z.nan_to_num_(0, 0, 0)
    sums = by_row(z)
    means = sums / repeats
    deviations = by_row(z.square_()).sub_(sums.mul_(means)).clamp_(min=0)
    return Averaged(means, repeats, deviations.div_(repeats - 1).masked_fill_(repeats < 2, torch.nan))
