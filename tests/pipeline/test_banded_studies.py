"""Models of several feature spaces through a study: their size, their folds, and their options."""

import numpy as np
import pytest

from cortiflow.compute.budget import BUDGET_SHARE, array_budget
from cortiflow.ridge import BandedRidgeCV
from cortiflow.ridge.banded.costs import banded_costs
from cortiflow.ridge.forms import choose_form
from studies import artifact, run

BUDGET = array_budget(int(BUDGET_SHARE * (24 << 30)))


def write(folder, widths, n_runs, n_targets, length=20):
    """A continuous study whose last run is for testing."""
    rng = np.random.default_rng(0)
    n = (n_runs + 1) * length
    (folder / "responses").mkdir()
    (folder / "stimuli.tsv").write_text("stimulus\n" + "".join(f"{row:05}\n" for row in range(n)))
    rows = (f"{row:05}\t{'train' if row < n - length else 'test'}\t{row // length}\n" for row in range(n))
    (folder / "samples.tsv").write_text("stimulus\tsplit\trun\n" + "".join(rows))
    y = rng.normal(size=(n, n_targets))
    features = {}
    for band, width in enumerate(widths):
        np.save(folder / f"{band}.npy", x := rng.normal(size=(n, width)))
        y += x @ rng.normal(size=(width, n_targets)) * (np.arange(n_targets) % len(widths) == band) / width**0.5
        features[f"band{band}"] = {"kind": "array", "path": f"{band}.npy"}
    np.save(folder / "responses/one.npy", y)
    models = {"joint": {"features": list(features), "delays": 0}}
    return {"dataset": {"kind": "arrays", "root": ".", "tr": 2}, "features": features, "models": models}


def arrays_of(folder, finished):
    (keys,) = finished.record["results"]
    return [artifact(folder, key).array("train")[:] for key in keys["designs"]], artifact(folder, keys["responses"])


@pytest.mark.parametrize(("n_runs", "folds", "expected"), [(15, None, 15), (100, None, 10), (20, 20, 20)])
@pytest.mark.parametrize("search", ["auto", "Himalaya"])
def test_a_study_gives_the_estimator_s_fit_with_many_runs_in_ten_folds(tmp_path, n_runs, folds, expected, search):
    study = write(tmp_path, (4, 3, 2), n_runs, 30)
    study["models"]["joint"] |= {"folds": folds, "search": search}
    finished = run(tmp_path, study)
    bands, responses = arrays_of(tmp_path, finished)
    model = BandedRidgeCV(cv=expected, search=search.lower()).fit(bands, responses.array("train")[:])
    np.testing.assert_allclose(finished.scores["cv_r2"], model.cv_r2_, atol=1e-5)
    np.testing.assert_allclose(finished.band_scores["alpha"], model.best_alphas_.ravel(), rtol=1e-5)
    weights = np.hstack([own[:, 0] for own in finished.weights("one", "joint").values()])
    np.testing.assert_allclose(weights, model.coef_, atol=1e-5)
    assert finished.summary()[0]["form"] == model.form_


def test_the_store_holds_little_more_than_regressors_and_responses(tmp_path):
    run(tmp_path, write(tmp_path, [10] * 6, 100, 50))
    given = sum(file.stat().st_size for file in [*tmp_path.glob("*.npy"), *tmp_path.glob("responses/*")])
    assert sum(file.stat().st_size for file in (tmp_path / "store").rglob("*") if file.is_file()) < 2.5 * given


def test_little_memory_changes_no_result(tmp_path):
    study = write(tmp_path, (60, 50, 3), 5, 2500)
    roomy = run(tmp_path, study, store="roomy")
    tight = run(tmp_path, study, memory="2MiB")
    np.testing.assert_allclose(tight.scores["cv_r2"], roomy.scores["cv_r2"], atol=1e-5)
    assert np.isclose(tight.scores["r"], roomy.scores["r"], atol=1e-4).mean() > 0.995


@pytest.mark.parametrize(
    ("n_samples", "widths"),
    [
        (37_400, [3840, 205, 3840]),
        (50_000, [2048, 2048]),
        (160_000, [1920, 1920, 3840]),
        (9000, [100_000] * 4),
        (1000, [1500, 1500]),
    ],
)
def test_large_shapes_fit_the_default_budget_of_24_gib(n_samples, widths):
    options = banded_costs(n_samples, widths, [n_samples // 10] * 10)
    assert choose_form(options, BUDGET).least_memory < BUDGET
