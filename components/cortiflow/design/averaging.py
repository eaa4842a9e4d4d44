"""From recorded samples to one response per row."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cortiflow.stats.scores import centred


@dataclass(frozen=True)
class Averaged:
    means: Tensor
    """(rows, targets); NaN where a target has no sample of a row."""
    repeats: Tensor
    """(rows, targets): how many samples each mean has."""
    noise_variance: Tensor
    """(targets,): the mean variance across repeats, in z units; NaN without repeats."""


def z_scored(values: Tensor) -> Tensor:
    """Columns of zero mean and unit variance over their finite samples. Constant ones become NaN."""
    present = values.isfinite()
    deviations = centred(values, present)
    scale = (deviations.square().sum(0) / present.sum(0)).sqrt()
    return deviations.div_(scale).masked_fill_(~present, torch.nan)


def average_repeats(samples: Tensor, group: Tensor, row: Tensor) -> Averaged:
    """Z-score (samples, targets) within each group, then average the samples of each row."""
    n_rows = int(row.max()) + 1
    sums, squares, repeats = (samples.new_zeros(n_rows, samples.shape[1]) for _ in range(3))
    for members in group.argsort(stable=True).split(group.unique(return_counts=True)[1].tolist()):
        z = z_scored(samples[members])
        repeats.index_add_(0, row[members], z.isfinite().to(z.dtype))
        sums.index_add_(0, row[members], z.nan_to_num_(0, 0, 0))
        squares.index_add_(0, row[members], z.square_())
    means = sums.div_(repeats)
    repeated = row.bincount() > 1
    counts = repeats[repeated]
    variances = (squares[repeated] - counts * means[repeated].square()).clamp_(min=0) / (counts - 1)
    return Averaged(means, repeats, variances.masked_fill_(counts < 2, torch.nan).nanmean(0))
