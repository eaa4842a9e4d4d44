"""The on-off R² that parts noise from response: where a mixture of two Gaussians changes sides."""

import numpy as np
import torch

from cortiflow.array_types import Floats

_MOST_VALUES = 1_000_000
_ITERATIONS = 100
_CONVERGED = 1e-10


def tail_threshold(values: Floats) -> float:
    """The value above which the mixture's upper tail is the likelier source; −∞ if values are too few or too alike.

    Parameters
    ----------
    values : array of shape (targets,)
        Finite.
    """
    if len(values) > _MOST_VALUES:
        values = np.random.default_rng(0).choice(values, _MOST_VALUES, replace=False)
    values = np.sort(values.astype(float))
    if len(values) < 4 or values[0] == values[-1]:
        return -np.inf
    weights, means, variances = _mixture(values)
    low, high = _robust_range(values)
    points = np.linspace(min(low, means.min()), max(high, means.max()), 500)
    log_densities = np.log(weights / np.sqrt(variances)) - (points[:, None] - means) ** 2 / (2 * variances)
    tail = log_densities[-1].argmax()
    (below,) = np.nonzero(log_densities[:, tail] <= log_densities[:, 1 - tail])
    return float(points[below[-1] if len(below) else 0])


def _mixture(ascending: Floats) -> tuple[Floats, Floats, Floats]:
    """EM from the best split into two groups, so that no start is random."""
    x = torch.from_numpy(ascending - ascending.mean())
    sizes = torch.arange(1, len(x), dtype=x.dtype, device="cpu")
    split = int((x.cumsum(0)[:-1].square() / (sizes * sizes.flip(0))).argmax())
    powers = torch.stack([torch.ones_like(x), x, x * x])
    totals = powers.sum(1)
    floor = 1e-12 * float(x.var())

    def maximise(upper: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        sums = powers @ upper
        count, first, second = torch.stack([totals - sums, sums], dim=1)
        count = count.clamp(min=1e-12)
        return count / len(x), first / count, (second / count - (first / count).square()).clamp(min=floor)

    weights, means, variances = maximise((torch.arange(len(x), device="cpu") > split).double())
    previous = -np.inf
    for _ in range(_ITERATIONS):
        constant = (weights / variances.sqrt()).log() - means.square() / (2 * variances)
        quadratics = torch.stack([constant, means / variances, -0.5 / variances], dim=1)
        log_odds = (quadratics[1] - quadratics[0]) @ powers
        likelihood = float(quadratics[0] @ totals + torch.nn.functional.softplus(log_odds, threshold=40).sum()) / len(x)
        weights, means, variances = maximise(log_odds.sigmoid_())
        if abs(likelihood - previous) < _CONVERGED:
            break
        previous = likelihood
    return weights.numpy(), means.numpy() + ascending.mean(), variances.numpy()


def _robust_range(values: Floats) -> tuple[float, float]:
    while True:
        lowest, low, middle, high, highest = np.percentile(values, [0.1, 10, 50, 90, 99.9])
        floor = middle - 5 * (middle - low)
        ceiling = middle + 5 * (high - middle)
        if highest <= ceiling and lowest >= floor:
            break
        values = values[((values <= ceiling) | (highest <= ceiling)) & ((values >= floor) | (lowest >= floor))]
    bottom = values.min() if values.min() >= middle - 1.1 * (middle - lowest) else lowest
    return float(bottom), float(values.max() if values.max() <= middle + 1.1 * (highest - middle) else highest)
