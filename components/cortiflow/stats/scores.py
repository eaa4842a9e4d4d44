"""Accuracy of predictions, per target. Samples that are NaN in `observed` are left out."""

from collections.abc import Sequence

import torch
from torch import Tensor


def finite(values: Tensor) -> Tensor:
    """`values.isfinite()`, in a fraction of its time on a CPU.

    Parameters
    ----------
    values : tensor
    """
    return values.abs().lt_(torch.inf).bool()


def n_present(present: Tensor) -> Tensor:
    """Count each column's samples.

    Parameters
    ----------
    present : bool tensor of shape (n_samples, n_targets)
    """
    counts = torch.full(present.shape[1:], len(present), device=present.device)
    gappy = _with_gaps(present)
    counts[gappy] = present[:, gappy].sum(0)
    return counts


def _with_gaps(present: Tensor) -> Tensor:
    """The numbers of the columns that lack a sample. Masks are slow, so only these get one."""
    return (present.view(torch.uint8).amin(0) == 0).nonzero()[:, 0]


def centred(values: Tensor, present: Tensor) -> Tensor:
    """Take each column's mean off.

    Parameters
    ----------
    values : tensor of shape (n_samples, n_targets)
    present : bool tensor of the same shape
        The other values are left out of the mean, and become zero.
    """
    shifted = values - values[0]  # makes a constant column exactly zero
    shifted -= shifted.mean(0)
    if len(gappy := _with_gaps(present)):
        shifted[:, gappy] = _centred_with_gaps(values[:, gappy], present[:, gappy])
    return shifted


def _centred_with_gaps(values: Tensor, present: Tensor) -> Tensor:
    first = values.gather(0, present.to(torch.uint8).argmax(0, keepdim=True))
    shifted = torch.where(present, values - first, 0)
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
    present = finite(observed)
    y = centred(observed.double(), present)
    y_hat = centred(predicted.double(), present)
    return ((y * y_hat).sum(0) / (y.square_().sum(0) * y_hat.square_().sum(0)).sqrt()).clamp(-1, 1)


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
    present = finite(observed)
    responses = observed.double()
    y = centred(responses, present)
    offset = intercept - responses.nan_to_num(0, 0, 0).sum(0) / n_present(present)
    explained = explained_by_band(y, parts, offset)
    if len(gappy := _with_gaps(present)):
        mask = present[:, gappy]
        masked = [part[:, gappy] * mask for part in parts]
        explained[:, gappy] = explained_by_band(y[:, gappy], masked, offset[gappy] * mask)
    total = y.square_().sum(0)
    return torch.where(total > 0, explained / total, torch.nan)
