import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)

import brute_force
from cortiflow.ridge import BandedRidgeCV, RidgeCV

TOLERANCE = 1e-4


def whitened(rng, n, p):
    x = rng.normal(size=(n, p))
    u, _, vt = np.linalg.svd(x - x.mean(0), full_matrices=False)
    return u @ vt * n**0.5


def nearly_equal_eigenvalues(rng, n, p):
    """Every third of the rows has the same spectrum, with gaps on both sides of the solver's threshold."""
    spectrum = np.cumprod(1 + 10 ** rng.uniform(-7, -2, p))
    return np.vstack([whitened(rng, n // 3 + 1, p) * spectrum**0.5 for _ in range(3)])[:n]


DESIGNS = {
    "gaussian": lambda rng, n, p: rng.normal(size=(n, p)),
    "one-hot": lambda rng, n, p: np.eye(p)[np.arange(n) % p],
    "rare one-hot": lambda rng, n, p: np.eye(p)[np.sort(rng.integers(p, size=n))],
    "duplicated": lambda rng, n, p: np.repeat(rng.normal(size=(n, p)), 2, axis=1)[:, :p],
    "constant": lambda rng, n, p: rng.normal(size=(n, p)) * (np.arange(p) % 3 == 0) + 0.1 * (np.arange(p) % 2),
    "whitened": whitened,
    "nearly equal": nearly_equal_eigenvalues,
    "offset": lambda rng, n, p: rng.normal(size=(n, p)) + 1e6,
    "repeated rows": lambda rng, n, p: rng.normal(size=(n // 3 + 1, p))[rng.integers(n // 3 + 1, size=n)],
    "graded": lambda rng, n, p: rng.normal(size=(n, p)) * np.logspace(0, -4, p) @ rng.normal(size=(p, p)),
    "tiny": lambda rng, n, p: 1e-9 * rng.normal(size=(n, p)),
    "huge": lambda rng, n, p: 1e9 * rng.normal(size=(n, p)),
}


def responses(rng, bands, noise=(1e-3, 0.1, 0.3, 1, 1, 3, 3, 10, 100)):
    y = np.zeros((len(bands[0]), len(noise)))
    for band in bands:
        signal = (band - band.mean(0)) @ rng.normal(size=(band.shape[1], len(noise)))
        y += signal / (signal.std() or 1) * rng.choice([0.1, 1], len(noise))
    return y + np.array(noise) * rng.normal(size=y.shape) + 5


def assert_matches(model, bands, new_bands, y, splits):
    """The accuracy rules: a float64 solve's scores and predictions, and for one band the best loss on the grid."""
    pick = (lambda arrays: arrays[0]) if isinstance(model, RidgeCV) else list
    model.set_params(cv=splits).fit(pick(bands), y)
    chosen = model.best_alphas_.reshape(len(bands), -1)
    assert all((model.candidates_ == column).all(1).any() for column in chosen.T)
    is_exhaustive = len(bands) == 1 or model.form_ == "himalaya"
    candidates = model.candidates_ if is_exhaustive else np.unique(chosen.T, axis=0)
    losses = brute_force.losses(bands, y, candidates, splits, model.fit_intercept)
    index = [np.flatnonzero((candidates == column).all(1))[0] for column in chosen.T]
    chosen_losses = losses[index, np.arange(y.shape[1])]
    if is_exhaustive:
        np.testing.assert_array_less(chosen_losses, losses.min(0) * (1 + TOLERANCE))

    total = sum(((y[test] - y.mean(0)) ** 2).sum(0) for _, test in splits)
    np.testing.assert_allclose(1 - model.cv_r2_, chosen_losses / total, rtol=TOLERANCE, atol=TOLERANCE)

    weights, offsets = brute_force.solve_each(bands, y, chosen, model.fit_intercept)
    expected = np.hstack(new_bands) @ weights + offsets
    error = np.linalg.norm(model.predict(pick(new_bands)) - expected, axis=0)
    np.testing.assert_array_less(error, TOLERANCE * y.std(0) * len(expected) ** 0.5)
    return weights


def problem(seed, designs, n, widths):
    rng = np.random.default_rng(seed)
    both = [DESIGNS[design](rng, n + 12, width) for design, width in zip(designs, widths, strict=True)]
    bands = [band[:n] for band in both]
    return bands, [band[n:] for band in both], responses(rng, bands)


def k_fold(n, folds=4):
    return list(KFold(folds).split(np.arange(n)))


@pytest.mark.parametrize("form", ["primal", "kernel"])
@pytest.mark.parametrize(("n", "width"), [(120, 15), (60, 50), (50, 140)])
@pytest.mark.parametrize("design", DESIGNS)
def test_ridge_on_awkward_designs(design, n, width, form):
    assert_matches(RidgeCV(form=form), *problem(0, [design], n, [width]), k_fold(n))


@pytest.mark.parametrize("form", ["primal", "kernel"])
@pytest.mark.parametrize("widths", [(20, 6), (6, 70)])
@pytest.mark.parametrize("design", DESIGNS)
def test_two_bands_on_awkward_designs(design, widths, form):
    assert_matches(BandedRidgeCV(form=form), *problem(1, [design, design], 48, widths), k_fold(48, 3))


@pytest.mark.parametrize("design", DESIGNS)
def test_several_narrow_bands(design):
    model = BandedRidgeCV()
    assert_matches(model, *problem(2, [design, "gaussian", design], 90, (8, 5, 3)), k_fold(90, 3))
    assert model.form_ == "primal"


@pytest.mark.parametrize("widths", [(70, 60, 50), (8, 5, 3)])
@pytest.mark.parametrize("intercept", [True, False])
def test_himalayas_search_finds_the_best_of_its_candidates(widths, intercept):
    bands, new, _ = problem(3, ["gaussian"] * 3, 45, widths)
    y = responses(np.random.default_rng(0), bands, noise=(0.5, 1, 1, 2, 5))
    model = BandedRidgeCV(np.logspace(0, 5, 6), fit_intercept=intercept, search="himalaya")
    assert_matches(model, bands, new, y, k_fold(45, 3))
    assert model.form_ == "himalaya"


SPLITTERS = [
    KFold(3, shuffle=True, random_state=0),
    GroupKFold(4),
    LeaveOneOut(),
    RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ShuffleSplit(3, test_size=0.2, train_size=0.5, random_state=0),
    TimeSeriesSplit(3, gap=2),
    PredefinedSplit(np.arange(40) % 4 - 1),
]


@pytest.mark.parametrize("form", ["primal", "kernel"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("widths", [(9,), (55,), (12, 4), (55, 4), (30, 4, 25)])
@pytest.mark.parametrize("splitter", SPLITTERS, ids=lambda splitter: type(splitter).__name__)
def test_any_splitter(splitter, widths, intercept, form):
    bands, new, y = problem(4, ["gaussian"] * len(widths), 40, widths)
    splits = list(splitter.split(y, groups=np.arange(40) % 7 if isinstance(splitter, GroupKFold) else None))
    model = BandedRidgeCV(np.logspace(-1, 4, 6), form=form, fit_intercept=intercept)
    assert_matches(model, bands, new, y, splits)


@pytest.mark.parametrize("form", ["primal", "kernel"])
@pytest.mark.parametrize("design", ["rare one-hot", "duplicated", "repeated rows", "gaussian"])
@pytest.mark.parametrize("width", [20, 90])
def test_penalties_far_from_the_scale_of_the_features(design, width, form):
    model = RidgeCV(np.logspace(-7, 20, 28), form=form)
    assert_matches(model, *problem(5, [design], 60, [width]), k_fold(60))


@pytest.mark.parametrize("widths", [(900,), (400,), (900, 30)])
@pytest.mark.parametrize("decay", [0, 0.5, 1])
def test_compressed_filters_keep_the_accuracy(widths, decay):
    """Large enough for the kernel form to split its spectrum into segments."""
    rng = np.random.default_rng(6)
    both = [rng.normal(size=(612, width)) * np.arange(1, width + 1.0) ** -decay for width in widths]
    bands = [band[:600] for band in both]
    y = responses(rng, bands, noise=np.logspace(-1, 1.5, 60))
    grids = [bands[0].var(0).sum() * np.logspace(-2, 4, 9), [1e1, 1e4]][: len(widths)]
    model = BandedRidgeCV(grids, form="kernel")
    assert_matches(model, bands, [band[600:] for band in both], y, k_fold(600, 3))


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(12, 70),
    bands=st.lists(st.tuples(st.sampled_from(list(DESIGNS)), st.integers(1, 80)), min_size=1, max_size=4),
    form=st.sampled_from(["auto", "primal", "kernel"]),
    folds=st.integers(2, 5),
)
def test_any_shape(seed, n, bands, form, folds):
    designs, widths = zip(*bands, strict=True)
    train, new, y = problem(seed, designs, n, widths)
    grids = [(band.var(0).sum() or 1) * np.logspace(-2, 4, 5) for band in train]
    assert_matches(BandedRidgeCV(grids, form=form), train, new, y, k_fold(n, folds))


@pytest.mark.parametrize(
    ("widths", "form"),
    [
        ((10,), "primal"),
        ((400,), "kernel"),
        ((30, 5), "primal"),
        ((30, 5), "kernel"),
        ((5, 400), "kernel"),
        ((6, 5, 4), "primal"),
        ((6, 5, 4), "kernel"),
        ((200, 150, 4), "kernel"),
        ((200, 150, 4), "himalaya"),
    ],
)
def test_weights_jackknife_and_split_scores(widths, form):
    n = 160
    bands, new, _ = problem(7, ["gaussian"] * len(widths), n, widths)
    y = responses(np.random.default_rng(1), bands, noise=(0.3, 1, 1, 3))
    splits = list(KFold(3, shuffle=True, random_state=0).split(y))
    model = BandedRidgeCV(np.logspace(0, 4, 5), form=form, cv=splits, n_targets_batch=3).fit(bands, y)

    def assert_close(found, expected):
        assert (np.linalg.norm(found.T - expected, axis=0) < TOLERANCE * np.linalg.norm(expected, axis=0)).all()

    weights, offsets = brute_force.solve_each(bands, y, model.best_alphas_)
    assert_close(model.coef_, weights)
    np.testing.assert_allclose(model.intercept_, offsets, atol=TOLERANCE)

    def split_parts(features, weights, offsets, centre):
        """Each band's prediction from features centred on the whole training set."""
        pieces = np.split(weights, np.cumsum(widths)[:-1])
        parts = np.array([(x - b.mean(0)) @ w for x, b, w in zip(features, bands, pieces, strict=True)])
        return parts + (np.hstack(features) @ weights + offsets - centre - parts.sum(0)) / len(parts)

    explained = 0
    for (train, test), refit in zip(splits, model.jackknife(y), strict=True):
        fold_fit = brute_force.solve_each([band[train] for band in bands], y[train], model.best_alphas_)
        assert_close(refit, fold_fit[0])
        parts = split_parts([band[test] for band in bands], *fold_fit, y.mean(0))
        explained += (parts * (2 * (y[test] - y.mean(0)) - parts.sum(0))).sum(1)
    np.testing.assert_allclose(model.cv_split_r2_, explained / (n * y.var(0)), atol=TOLERANCE)

    y_new = np.hstack(new) @ weights + 5.3 + np.random.default_rng(2).normal(size=(12, 4))
    parts = split_parts(new, weights, offsets, y_new.mean(0))
    expected = (parts * (2 * (y_new - y_new.mean(0)) - parts.sum(0))).sum(1) / (12 * y_new.var(0))
    np.testing.assert_allclose(model.split_scores(new, y_new), expected, atol=TOLERANCE)
