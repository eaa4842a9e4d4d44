"""Cortiflow beside himalaya and a lab's numpy script: the same data, folds, penalties and threads, in one process.

Each side is timed from arrays in memory to predictions for held-out samples, so the search and the
refit both count. Himalaya gets the quickest of its backends and batch sizes, found on two folds and fewer targets.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.linalg
import torch
from himalaya.backend import set_backend
from himalaya.kernel_ridge import KernelRidgeCV, MultipleKernelRidgeCV
from himalaya.ridge import RidgeCV as HimalayaRidgeCV
from numpy.typing import NDArray
from sklearn.model_selection import KFold
from torch.utils.flop_counter import FlopCounterMode

from cortiflow.compute.linalg import matmul
from cortiflow.compute.tiles import tiles
from cortiflow.ridge import BandedRidgeCV, RidgeCV
from timing import Row, median_of_three, timed

Array = NDArray[Any]
SHAPES = {"tall": (9000, [768]), "wide": (9000, [100_000]), "banded": (3737, [4925, 205])}
GOALS = {"cpu": {"tall": 40, "wide": 5, "banded": 25}, "cuda": {"tall": 10, "wide": 3, "banded": 10}}
N_TARGETS, CHECKED_TARGETS = 20_000, 256


@dataclass(frozen=True)
class Problem:
    job: str
    train: list[Array]
    """Per band, features; for the wide job, the kernel."""
    test: list[Array]
    y_train: Array
    y_test: Array
    alphas: Array

    def first(self, n_targets: int) -> "Problem":
        return replace(self, y_train=self.y_train[:, :n_targets], y_test=self.y_test[:, :n_targets])


def simulate(job: str, n_targets: int, shrink: int) -> Problem:
    """Features whose variances fall as 1/rank, as a network's do; each band explains 0.1% to 40%."""
    rng = np.random.default_rng(0)
    n, widths = SHAPES[job][0] // shrink, [width // shrink for width in SHAPES[job][1]]
    n_all = n + n // 10
    y = rng.standard_normal((n_all, n_targets), dtype=np.float32)
    bands = []
    for width in widths:
        x = rng.standard_normal((n_all, width), dtype=np.float32)
        variances = 1 / np.arange(1, width + 1)
        x *= np.sqrt(variances / variances.sum(), dtype=np.float32)
        leading = x[:, :5000]
        weights = rng.standard_normal((leading.shape[1], n_targets), dtype=np.float32)
        y += leading @ (weights * 10 ** rng.uniform(-1.5, -0.1, n_targets).astype(np.float32))
        bands.append((x @ x.T)[:, :n].copy() if job == "wide" else x)
    alphas = np.logspace(-3, 6.5, 20, dtype=np.float32)
    return Problem(job, [x[:n] for x in bands], [x[n:] for x in bands], y[:n], y[n:], alphas)


def ours(problem: Problem, device: str) -> tuple[Any, Array]:
    if problem.job == "banded":
        banded = BandedRidgeCV(cv=10, device=device).fit(problem.train, problem.y_train)
        return banded, banded.predict(problem.test)
    kernel = "precomputed" if problem.job == "wide" else "linear"
    model = RidgeCV(problem.alphas, cv=10, kernel=kernel, device=device).fit(problem.train[0], problem.y_train)
    if problem.job == "tall":
        assert model.coef_.shape == (problem.y_train.shape[1], problem.train[0].shape[1])
    return model, model.predict(problem.test[0])


def peer(problem: Problem, setting: tuple[str, int], n_candidates: int = 20, n_folds: int = 10) -> Array:
    backend, batch = set_backend(setting[0]), setting[1]
    batches = {"n_targets_batch": batch, "n_targets_batch_refit": batch}
    shared = {"cv": list(KFold(10).split(problem.y_train))[:n_folds], "fit_intercept": True}
    train, test = problem.train[0], problem.test[0]
    if problem.job == "tall":
        model = HimalayaRidgeCV(problem.alphas, solver_params=batches, **shared)
    elif problem.job == "wide":
        model = KernelRidgeCV(problem.alphas, kernel="precomputed", solver_params=batches, **shared)
    else:
        search = {"n_iter": n_candidates, "alphas": problem.alphas, "progress_bar": False, **batches}
        model = MultipleKernelRidgeCV("precomputed", solver_params=search, random_state=0, **shared)
        train = np.stack([x @ x.T for x in problem.train])
        test = np.stack([new @ x.T for new, x in zip(problem.test, problem.train, strict=True)])
    predictions: Array = backend.to_numpy(model.fit(train, problem.y_train).predict(test))
    return predictions


def best_peer_setting(job: str, n_targets: int, shrink: int, device: str) -> tuple[str, int]:
    pilot = simulate(job, n_targets // 4, shrink * (2 if job == "wide" else 1))
    backends = ["torch_cuda"] if device == "cuda" else ["numpy", "torch"]
    settings = [(backend, batch) for backend in backends for batch in (1000, 5000)]
    seconds = {setting: timed(peer, pilot, setting, 1, 2)[0] for setting in settings}
    print("  pilot, seconds:", {setting: round(value, 1) for setting, value in seconds.items()})
    return min(seconds, key=seconds.__getitem__)


def exact_errors(problem: Problem, chosen: Array, predictions: Array) -> tuple[float, float]:
    """The worst relative excess of validation loss, and of prediction error, against float64."""
    x, new, y = (a.astype(float) for a in (problem.train[0], problem.test[0], problem.y_train))
    n, alphas = len(y), problem.alphas.astype(float)
    y_mean, x_mean = y.mean(0), x.mean(0)
    x, new, y = x - x_mean, new - x_mean, y - y_mean
    losses = np.zeros((len(alphas), y.shape[1]))
    if problem.job == "tall":
        for train, test in KFold(10).split(x):
            x_fold, y_fold = x - x[train].mean(0), y - y[train].mean(0)
            gram, products = x_fold[train].T @ x_fold[train], x_fold[train].T @ y_fold[train]
            for loss, alpha in zip(losses, alphas, strict=True):
                weights = np.linalg.solve(gram + alpha * np.eye(len(gram)), products)
                loss += ((y_fold[test] - x_fold[test] @ weights) ** 2).sum(0)
        s, v = np.linalg.eigh(x.T @ x)
        expected = new @ v @ (v.T @ (x.T @ y) / (s[:, None] + chosen))
    else:  # Ten direct solves per penalty would take hours, so this uses the block identity, uncompressed.
        s, v = scipy.linalg.eigh(x - x.mean(1, keepdims=True), driver="evd")
        coordinates = v.T @ y
        for _, test in KFold(10).split(x):
            for loss, alpha in zip(losses, alphas, strict=True):
                rows = v[test] * (alpha / (s + alpha))
                loss += (np.linalg.solve(rows @ v[test].T - 1 / n, rows @ coordinates) ** 2).sum(0)
        expected = (new - new.mean(1, keepdims=True)) @ v @ (coordinates / (s[:, None] + chosen))
    reached = losses[np.searchsorted(alphas, chosen * 0.999), np.arange(y.shape[1])]
    errors = np.linalg.norm(predictions - y_mean - expected, axis=0) / np.linalg.norm(expected + y_mean, axis=0)
    return float((reached / losses.min(0)).max() - 1), float(errors.max())


def mean_r2(observed: Array, predicted: Array) -> float:
    return float(np.mean(1 - ((observed - predicted) ** 2).mean(0) / observed.var(0)))


def race(job: str, shrink: int, device: str) -> Row:
    n_targets = N_TARGETS // shrink
    setting = best_peer_setting(job, n_targets, shrink, device)
    problem = simulate(job, n_targets, shrink)
    our_seconds, (model, predictions) = (timed if job == "wide" else median_of_three)(ours, problem, device)
    if job == "banded":
        peer_seconds = 10 * timed(peer, problem, setting, 2)[0]
        print("  himalaya's time is ten times that of 2 candidates; accuracy, with all 20, is at half size")
        problem = simulate(job, n_targets // 10, 2 * shrink)
        predictions, peer_predictions = ours(problem, device)[1], peer(problem, setting)
    else:
        peer_seconds, peer_predictions = timed(peer, problem, setting)
    scores = [mean_r2(problem.y_test, values) for values in (predictions, peer_predictions)]
    print(f"  mean held-out R²: cortiflow {scores[0]:.5f}, himalaya {scores[1]:.5f}")
    accurate = scores[0] >= scores[1] - 5e-4
    if job != "banded":
        checked = slice(CHECKED_TARGETS)
        errors = exact_errors(problem.first(CHECKED_TARGETS), model.best_alphas_[checked], predictions[:, checked])
        print(f"  against float64: loss above the grid's best {errors[0]:.1e}, predictions {errors[1]:.1e}")
        accurate &= max(errors) <= 1e-4
    return Row(f"ridge, {job}", "himalaya", peer_seconds, our_seconds, GOALS[device][job], accurate, job == "banded")


def svd_script(problem: Problem) -> Array:
    """One SVD per fold, in float32, with the validation samples rotated once and the targets in cached batches."""
    x, y = (values - values.mean(0) for values in (problem.train[0], problem.y_train))
    losses = np.zeros((len(problem.alphas), y.shape[1]), np.float32)
    for train, test in KFold(10).split(x):
        centre = x[train].mean(0)
        u, s, vt = np.linalg.svd(x[train] - centre, full_matrices=False)
        rotated = (x[test] - centre) @ vt.T
        for part in tiles(y.shape[1], 2000):
            known = y[train, part]
            products, held = u.T @ known, y[test, part] - known.mean(0)
            for loss, alpha in zip(losses, problem.alphas, strict=True):
                error = rotated * (s / (s**2 + alpha)) @ products
                error -= held
                loss[part] += np.einsum("st,st->t", error, error)
    u, s, vt = np.linalg.svd(x, full_matrices=False)
    weights = vt.T @ (s[:, None] / (s[:, None] ** 2 + problem.alphas[losses.argmin(0)]) * (u.T @ y))
    return np.asarray((problem.test[0] - problem.train[0].mean(0)) @ weights + problem.y_train.mean(0))


def race_script(shrink: int, device: str) -> Row:
    problem = simulate("tall", N_TARGETS // shrink, shrink)
    seconds, (_, predictions) = median_of_three(ours, problem, device)
    peer_seconds, expected = timed(svd_script, problem)
    scores = [mean_r2(problem.y_test, values) for values in (predictions, expected)]
    print(f"  mean held-out R²: cortiflow {scores[0]:.5f}, the script {scores[1]:.5f}")
    return Row("ridge, tall", "numpy, an SVD per fold", peer_seconds, seconds, 5, scores[0] >= scores[1] - 1e-5)


def shares_of_peak(shrink: int, device: str) -> None:
    """The operations of each solver's matrix products, over its whole time, against the fastest product here."""
    square = torch.randn(4096 // shrink, 4096 // shrink, device=device)
    onednn = {torch.ops.mkldnn._linear_pointwise: lambda x, w, *_, **__: 2 * x[0] * w[0] * w[1]}
    in_place = {torch.ops.aten.addmm_: lambda _, x, w, **__: 2 * x[0] * w[0] * w[1]}
    for job in SHAPES:
        problem = simulate(job, N_TARGETS // shrink, shrink)
        with FlopCounterMode(display=False, custom_mapping=onednn | in_place) as counter:
            ours(problem, device)
        operations, seconds = counter.get_total_flops() / 1e9, timed(ours, problem, device)[0]  # Counting slows it.
        peak = 2e-9 * len(square) ** 3 / min(timed(lambda: matmul(square, square)[0, 0].item())[0] for _ in range(5))
        share = operations / seconds / peak
        print(f"  {job}: {operations:,.0f} GFLOP in {seconds:.1f} s, {share:.0%} of the peak of {peak:.0f} GFLOP/s")
