"""Against the stored outputs of GLMsingle (Prince et al., 2022), on real and simulated data."""

import numpy as np
import pytest

from cortiflow.glmsingle import fit_single_trials, hrf


@pytest.fixture(scope="module")
def tables(real_data):
    return {name: np.loadtxt(real_data / f"glmsingle/hrf_{name}.tsv") for name in ("library", "canonical")}


@pytest.fixture(scope="module", params=["haxby_slice", "sim_rapid"])
def case(request, real_data):
    return dict(np.load(real_data / f"glmsingle/{request.param}.npz"))


def fit(case, tables, **options):
    edges = np.cumsum(case["run_lengths"])[:-1]
    return fit_single_trials(
        np.split(case["data"].T, edges),
        np.split(case["design"], edges),
        float(case["tr"]),
        duration=float(case["stimdur"]),
        sessions=case["sessions"],
        hrf_library=tables.get("library"),
        canonical_hrf=tables.get("canonical"),
        keep="ABC",
        **options,
    )


def assert_nearly_all_equal(found, expected):
    assert (found != expected).sum() <= max(1, len(found) / 1000)


def test_the_built_in_curves_are_the_published_ones(tables):
    for ours, name, tolerance in ((hrf.hrf_library(), "library", 6e-5), (hrf.canonical_hrf()[:, 0], "canonical", 7e-3)):
        np.testing.assert_allclose(ours / ours.max(0), tables[name] / tables[name].max(0), atol=tolerance)


def test_sampled_hrfs(case, tables):
    tr, duration = float(case["tr"]), float(case["stimdur"])
    for curves, expected in (
        (tables["library"], case["hrf_library"]),
        (tables["canonical"][:, None], case["hrf_assumed"]),
    ):
        found = hrf.trial_responses(curves, duration, tr, tr * np.arange(len(expected) + 2))[0]
        np.testing.assert_allclose(found[:-2].squeeze(), expected, atol=1e-6)
        assert not found[-2:].any()


def test_screening(case, tables):
    found, valid = fit(case, tables), np.isfinite(case["onoff_R2"])
    np.testing.assert_allclose(found.r2["A"], case["onoff_R2"], atol=2e-3)
    np.testing.assert_allclose(found.r2["B"], case["R2_B"], atol=2e-3)
    np.testing.assert_allclose(found.other_betas["A"], case["betas_A"], rtol=2e-4, atol=1e-5)
    assert found.threshold == pytest.approx(case["R2_threshold"], rel=1e-3)
    assert_nearly_all_equal(found.noise_pool, case["noisepool"])
    assert_nearly_all_equal(found.hrf_index[valid], case["HRFindex"][valid])
    assert (found.n_components, found.summary()["targets_without_data"]) == (case["pcnum"], (~valid).sum())


def test_components_fractions_and_betas(case, tables, device):
    found = fit(case, tables, noise_pool=case["noisepool"], device=device)
    expected = np.split(case["pcregressors"][:, :10], np.cumsum(case["run_lengths"])[:-1])
    for ours, theirs in zip(found.components, expected, strict=True):
        assert np.abs((ours * theirs).sum(0) / (len(ours) - 1)).min() > 1 - 1e-5
    responsive = found.r2["A"] > found.threshold
    np.testing.assert_allclose(found.trend, -np.median(case["glmbadness"][responsive], axis=0), rtol=1e-4)
    assert found.n_components == case["pcnum"]
    valid = found.hrf_index >= 0
    assert_nearly_all_equal(found.fractions[valid].round(2), case["FRACvalue"][valid].astype(float).round(2))
    same = valid & (found.hrf_index == case["HRFindex"]) & np.isclose(found.fractions, case["FRACvalue"])
    for name, betas in {**found.other_betas, "D": found.betas}.items():
        if name != "A":
            theirs = case[f"betas_{name}"].T[:, same]
            assert (np.linalg.norm(betas[:, same] - theirs, axis=0) / np.linalg.norm(theirs, axis=0)).max() < 2e-4
            np.testing.assert_allclose(found.r2[name][same], case[f"R2_{name}"][same], atol=2e-3)
    assert np.isnan(found.betas[:, ~valid]).all()


def test_each_step_gains_with_the_built_in_curves(real_data):
    case = dict(np.load(real_data / "glmsingle/sim_rapid.npz"))
    found, responsive = fit(case, {}), case["true_kind"] == 2
    betas = {**found.other_betas, "D": found.betas}
    for name, published in {"B": 0.466, "C": 0.577, "D": 0.600}.items():
        r = [
            np.corrcoef(pair)[0, 1]
            for pair in zip(betas[name].T[responsive], case["true_betas"][responsive], strict=True)
        ]
        assert np.mean(r) == pytest.approx(published, abs=0.003)
    reliability = found.summary()["reliability"]
    assert reliability["B"] < reliability["C"] < reliability["D"]
