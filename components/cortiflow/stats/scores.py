"""Accuracy of predictions, per target. Samples that are NaN in `observed` are left out."""

from collections.abc import Sequence

import torch
from torch import Tensor


def centred(values: Tensor, present: Tensor) -> Tensor:
    """Take each column's mean off.

    Parameters
    ----------
    values : tensor of shape (n_samples, n_targets)
    present : bool tensor of the same shape
        The other values are left out of the mean, and become zero.
    """
    first = values.gather(0, present.to(torch.uint8).argmax(0, keepdim=True))
    shifted = torch.where(present, values - first, 0)  # makes a constant column exactly zero
    return shifted.sub_(shifted.sum(0) / present.sum(0)).masked_fill_(~present, 0)


def correlation(observed: Tensor, predicted: Tensor) -> Tensor:
    """Pearson's r.

    Parameters
    ----------
    observed, predicted : tensors of shape (n_samples, n_targets)

    Returns
    -------
    tensor of shape (n_targets,)
        NaN where either is constant.
    """
    present = observed.isfinite()
    y = centred(observed.double(), present)
    y_hat = centred(predicted.double(), present)
    return ((y * y_hat).sum(0) / (y.square().sum(0) * y_hat.square().sum(0)).sqrt()).clamp(-1, 1)


def explained_by_band(y: Tensor, parts: Sequence[Tensor], offset: Tensor) -> Tensor:
    """The numerators Σ ŷ_j (2y − ŷ) of the split R².

    Parameters
    ----------
    y : tensor of shape (n_samples, n_targets)
        Centred responses.
    parts : list of tensors of that shape
        Each band's prediction ŷ_j.
    offset : tensor that broadcasts to that shape
        The rest of the prediction ŷ. The bands share it equally, so that their scores add up to the joint one.

    Returns
    -------
    tensor of shape (n_bands, n_targets)
    """
    shares = [part + offset / len(parts) for part in parts]
    weight = 2 * y - sum(shares)
    return torch.stack([(share * weight).sum(0) for share in shares])


def split_r2(observed: Tensor, parts: Sequence[Tensor], intercept: Tensor) -> Tensor:
    """Each band's part of R² (Dupré la Tour et al., 2022).

    Parameters
    ----------
    observed : tensor of shape (n_samples, n_targets)
    parts : list of tensors of that shape
        Each band's prediction.
    intercept : tensor of shape (n_targets,)

    Returns
    -------
    tensor of shape (n_bands, n_targets)
        It sums to R² over the bands.
    """
    present = observed.isfinite()
    y = centred(observed.double(), present)
    offset = intercept - torch.where(present, observed.double(), 0).sum(0) / present.sum(0)
    explained = explained_by_band(y, [part * present for part in parts], offset * present)
    total = y.square().sum(0)
    return torch.where(total > 0, explained / total, torch.nan)
