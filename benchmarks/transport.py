"""Leave-one-out dEV against POT, and the bootstrap of personal axes against a scikit-learn loop."""

from typing import Any

import numpy as np
import ot
from sklearn.decomposition import PCA

from cortiflow.transport import leave_one_out_dev, personal_axes, transport_map
from timing import Row, timed

N_TARGETS, N_FEATURES, N_PEER_BOOTSTRAPS = 80_000, 985, 100


def cohort(n_subjects: int, n_targets: int) -> list[Any]:
    """Variances fall as 1/rank, each subject has axes of their own, and lengths vary as accuracies do."""
    rng, subjects = np.random.default_rng(0), []
    shared = np.linalg.qr(rng.normal(size=(N_FEATURES, N_FEATURES)))[0] / np.sqrt(np.arange(1, N_FEATURES + 1))[:, None]
    for _ in range(n_subjects):
        mixing = shared.copy()
        mixing[:40] += 0.02 * rng.normal(size=(40, N_FEATURES)) / np.sqrt(np.arange(1, 41))[:, None]
        weights = rng.standard_normal((n_targets, N_FEATURES), np.float32) @ mixing.astype(np.float32)
        subjects.append(weights * np.sqrt(rng.exponential(0.003, (n_targets, 1))).astype(np.float32))
    return subjects


def pot_dev(own: Any, others: list[Any]) -> float:
    """The quicker of POT's routes: the distance, without the map."""
    source, target = own.astype(float), np.concatenate(others, dtype=float)
    source -= source.mean(0)
    target -= target.mean(0)
    distance = ot.gaussian.empirical_bures_wasserstein_distance(source, target, reg=0, bias=False)
    return float(1 - distance**2 / source.var(0).sum())


def race_dev(shrink: int, device: str) -> Row:
    """POT needs two copies of the concatenated weights, 29 GB, so it is timed with fewer others and extrapolated."""
    subjects = cohort(24, N_TARGETS // shrink)
    ours, found = timed(lambda: leave_one_out_dev(subjects, device=device))
    (few, _), (more, expected) = (timed(pot_dev, subjects[0], subjects[1 : 1 + count]) for count in (2, 8))
    peer = len(subjects) * (few + (more - few) * (len(subjects) - 3) / 6)
    error = abs(leave_one_out_dev(subjects[:9], device=device)[0] - expected)
    print(f"  mean dEV {found.mean():.4f}; it differs from POT's by {error:.0e}")
    return Row("dEV, leave one out", "POT", peer, ours, 20, error < 1e-4, extrapolated=True)


def race_bootstrap(shrink: int, device: str) -> Row:
    subjects, n_peer = cohort(2, N_TARGETS // shrink), N_PEER_BOOTSTRAPS
    ours, _ = timed(lambda: personal_axes(subjects[0], subjects[1], device=device))
    change = np.eye(N_FEATURES) - transport_map(subjects[0], subjects[1])
    residuals = ((subjects[0] - subjects[0].mean(0)) @ change).astype(np.float32)
    axes, rng = (
        PCA().fit(residuals).components_[:100],
        np.random.default_rng(np.random.default_rng(0).integers(1 << 62)),
    )
    found = personal_axes(subjects[0], subjects[1], n_bootstraps=n_peer, device=device)  # from the same draws as `rng`

    def resampled() -> Any:
        drawn = PCA().fit(residuals[rng.integers(len(residuals), size=len(residuals))]).components_
        return np.abs(np.corrcoef(axes, drawn)[:100, 100:]).max(1)

    seconds, best = timed(lambda: [resampled() for _ in range(n_peer)])
    expected, peer = np.median(best, axis=0), seconds * 1000 / n_peer
    kept = int(np.argmin(expected >= 0.9))
    error = float(np.abs(found.reliability - expected[: len(found.axes)]).max())
    print(f"  axes kept: {kept} and {len(found.axes)}; reliabilities differ by at most {error:.4f}")
    accurate = kept == len(found.axes) and error <= 0.01
    return Row("axis bootstrap", "scikit-learn `PCA` in a loop", peer, ours, 20, accurate, extrapolated=True)
