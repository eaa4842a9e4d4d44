"""Noise ceilings from repeated presentations (Allen et al., 2022)."""

from typing import TYPE_CHECKING

import numpy as np

from cortiflow.stats.summaries import Floats

if TYPE_CHECKING:
    from torch import Tensor

_LOWEST_USABLE_CEILING = 0.1


def ncsnr(noise_variance: "Tensor") -> "Tensor":
    """The signal's standard deviation over the noise's, for z-scored single presentations."""
    return ((1 - noise_variance).clamp(min=0) / noise_variance).sqrt()


def noise_ceiling(noise_variance: "Tensor", repeats: "Tensor") -> "Tensor":
    """The share of the variance of averaged responses that a perfect model would explain: (targets,).

    `repeats` (rows, targets) counts the presentations in each average. NaN where no signal was found.
    For repeated runs this is the explainable variance, carried over to the mean of the repeats.
    """
    noise_left = repeats.reciprocal().where(repeats > 0, np.nan).nanmean(0)
    ceiling = 1 / (1 + noise_left / ncsnr(noise_variance).square())
    return ceiling.where(ceiling > 0, np.nan)


def normalised_correlation(r: Floats, ceiling: Floats) -> Floats:
    """r as a share of the highest possible r. NaN below a ceiling of 0.1, where the ratio is mostly noise."""
    return np.asarray(r / np.sqrt(np.where(ceiling >= _LOWEST_USABLE_CEILING, ceiling, np.nan)))
