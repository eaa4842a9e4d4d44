"""Ridge the slow way, in float64: one SVD per fold and candidate."""

import numpy as np


def solve(bands, y, penalties, intercept=True):
    """Weights (features, targets) and intercepts at one penalty per band."""
    x = np.hstack(bands).astype(float)
    y = y.astype(float)
    scale = np.repeat(np.asarray(penalties, float) ** -0.5, [band.shape[1] for band in bands])
    x_mean, y_mean = (x.mean(0), y.mean(0)) if intercept else (0 * x[0], 0 * y[0])
    u, s, vt = np.linalg.svd((x - x_mean) * scale, full_matrices=False)
    weights = scale[:, None] * (vt.T @ ((s / (s**2 + 1))[:, None] * (u.T @ (y - y_mean))))
    return weights, y_mean - x_mean @ weights


def solve_each(bands, y, penalties, intercept=True):
    """As `solve`, with (bands, targets) penalties."""
    weights, offsets = np.empty((sum(band.shape[1] for band in bands), y.shape[1])), np.empty(y.shape[1])
    for candidate in np.unique(penalties.T, axis=0):
        chosen = (candidate == penalties.T).all(1)
        weights[:, chosen], offsets[chosen] = solve(bands, y[:, chosen], candidate, intercept)
    return weights, offsets


def losses(bands, y, candidates, splits, intercept=True):
    """Squared validation errors summed over folds: (candidates, targets)."""
    total = np.zeros((len(candidates), y.shape[1]))
    x = np.hstack(bands).astype(float)
    for train, test in splits:
        for row, penalties in zip(total, candidates, strict=True):
            weights, offset = solve([band[train] for band in bands], y[train], penalties, intercept)
            row += ((y[test] - x[test] @ weights - offset) ** 2).sum(0)
    return total
