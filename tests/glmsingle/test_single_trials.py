import numpy as np
import pandas
import pytest
import scipy.interpolate
import scipy.linalg
import scipy.stats
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

from cortiflow.errors import InputError
from cortiflow.glmsingle import fit_single_trials, hrf
from cortiflow.glmsingle.threshold import tail_threshold
from cortiflow.simulate.bids import bold_response

LIBRARY = hrf.hrf_library()


def regressors(table, times, index):
    """By direct convolution on a fine grid, independent of the solver's spline."""
    fine = np.arange(0, 60, 0.1)
    columns = []
    for onset, duration in zip(table["onset"], table["duration"], strict=True):
        curve = np.convolve(LIBRARY[:, index], np.ones(round(duration * 10)))
        curve = scipy.interpolate.make_interp_spline(fine, np.resize(np.r_[curve, np.zeros(600)], 600))
        lags = times - onset
        peak = curve(np.arange(0, 50, times[1] - times[0])).max()
        columns.append(np.where((lags > 0) & (lags < 55), curve(lags.clip(0, 59)), 0) / peak)
    return np.array(columns).T.reshape(len(times), -1)


def experiment(seed=0, lengths=(120, 131, 110), n_targets=60, noise=0.3, tr=1.6, start=0.0, repeated=True):
    """Trials of 3 s every 4 s or so; two thirds of the targets respond, each with one of the library's HRFs."""
    rng = np.random.default_rng(seed)
    patterns = (2 + rng.normal(size=(200, n_targets))) * (np.arange(n_targets) % 3 > 0)
    hrfs, runs, events, truth = rng.integers(20, size=n_targets), [], [], []
    for number, length in enumerate(lengths):
        shown = rng.permutation(30) + 30 * number * (not repeated)
        table = {
            "onset": 8.0 + 4 * np.arange(30) + 4 * (np.arange(30) // 5),
            "duration": np.full(30, 3.0),
            "trial_type": shown,
        }
        designs = {index: regressors(table, start + tr * np.arange(length), index) for index in set(hrfs)}
        signal = np.stack([designs[index] @ patterns[shown, target] for target, index in enumerate(hrfs)], axis=1)
        shared = rng.normal(size=(length, 2)) @ rng.normal(size=(2, n_targets))
        runs.append(1000 + 10 * (signal + noise * (shared + rng.normal(size=signal.shape))))
        events.append(table)
        truth.append(patterns[shown])
    return runs, events, np.vstack(truth)


def agreement(found, truth):
    responsive = truth.any(0)
    return scipy.stats.pearsonr(found[:, responsive], truth[:, responsive]).statistic


def test_onsets_off_the_grid_are_not_rounded():
    runs, events, truth = experiment(noise=0)
    found = fit_single_trials(runs, events, tr=1.6)
    assert agreement(found.betas, truth).min() > 0.99
    rounded = [{**table, "onset": (table["onset"] / 1.6).round() * 1.6} for table in events]
    assert agreement(fit_single_trials(runs, rounded, tr=1.6).betas, truth).min() < 0.99


def test_the_start_time_sets_the_clock_and_the_amplitude_is_recovered():
    times, onsets = 0.95 + 2 * np.arange(100), np.array([10.0, 60, 110, 160])
    library = bold_response(np.arange(0, 40, 0.1))[:, None] * [1, 1]
    series = 500 + 15 * bold_response(times[:, None] - onsets).sum(1, keepdims=True)
    events = [{"onset": onsets, "duration": 0.1, "trial_type": range(4)}]
    found = fit_single_trials([series], events, tr=2, start_time=0.95, hrf_library=library)
    peak = bold_response(np.arange(0, 40, 2.0)).max()
    np.testing.assert_allclose(found.betas, 100 * 15 * peak / series.mean(), rtol=1e-3)
    assert fit_single_trials([series], events, tr=2, hrf_library=library).r2["B"] < 95 < found.r2["B"]


def test_three_long_events_give_three_betas_in_time_order():
    table = {"onset": [40.0, 5, 20], "duration": [3.0] * 3, "trial_type": ["c", "a", "b"]}
    series = 100 + regressors(table, np.arange(80.0), 8) @ [[3.0], [1], [2]]
    found = fit_single_trials([series], [table], tr=1)
    np.testing.assert_allclose(found.betas[:, 0] * series.mean() / 100, [1, 2, 3], rtol=1e-3)
    trials = found.trials
    assert (list(trials.run), list(trials.onset), list(trials.trial_type)) == ([0] * 3, [5, 20, 40], list("abc"))


def test_without_repeats_the_result_is_type_b():
    runs, events, truth = experiment(noise=0.05, repeated=False)
    found = fit_single_trials(runs, events, tr=1.6)
    assert (found.model, found.n_components, found.summary()["reliability"]) == ("B", 0, {"B": None})
    assert np.median(agreement(found.betas, truth)) > 0.95
    fixed = fit_single_trials(runs, events, tr=1.6, n_components=2, fractions=[0.9])
    assert (fixed.model, fixed.n_components, set(fixed.fractions)) == ("D", 2, {0.9})


def test_a_design_may_lack_only_the_last_volume():
    design = np.zeros(225, int)
    design[3:200:3] = 1 + np.arange(66)
    runs = [np.random.default_rng(0).normal(100, 1, (226, 5))] * 2
    assert fit_single_trials(runs, [design, design], tr=4 / 3, duration=3).betas.shape == (132, 5)
    with pytest.raises(InputError, match="run 1 has 226 volumes, but its design has 12 rows"):
        fit_single_trials(runs, [design, design[:12]], tr=4 / 3, duration=3)


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), n_components=st.integers(0, 3), n_extra=st.integers(0, 3))
def test_types_b_and_c_are_least_squares_with_all_regressors(seed, n_components, n_extra):
    runs, events, _ = experiment(seed, n_targets=30)
    extras = [np.random.default_rng(seed).normal(size=(len(run), n_extra)) for run in runs]
    events[1] = {"onset": [], "duration": [], "trial_type": []}
    events[2]["onset"][3], events[2]["duration"][3] = events[2]["onset"][2] + 0.4, 6  # two in one volume
    found = fit_single_trials(runs, events, 1.6, extra_regressors=extras, n_components=n_components, keep="BC")
    for target in (1, 2, 3):
        y = np.concatenate([run[:, target] for run in runs])
        x = scipy.linalg.block_diag(
            *(
                regressors(t, 1.6 * np.arange(len(r)), found.hrf_index[target])
                for t, r in zip(events, runs, strict=True)
            )
        )
        drifts = scipy.linalg.block_diag(
            *(np.vander(np.linspace(-1, 1, len(r)), round(len(r) * 1.6 / 120) + 1) for r in runs)
        )
        for name, count in (("B", 0), ("C", n_components)):
            noise = [np.hstack([e, c[:, :count]]) for e, c in zip(extras, found.components, strict=True)]
            betas = np.linalg.lstsq(np.hstack([x, drifts, scipy.linalg.block_diag(*noise)]), y)[0][: x.shape[1]]
            error = np.linalg.norm(found.other_betas[name][:, target] - 100 * betas / y.mean())
            assert error < 5e-3 * np.linalg.norm(100 * betas / y.mean())
            left, total = (np.linalg.lstsq(drifts, series)[1][0] for series in (y - x @ betas, y))
            assert found.r2[name][target] == pytest.approx(100 * (1 - left / total), abs=0.1)


def test_targets_without_data_change_nothing_for_the_others():
    runs, events, _ = experiment()
    clean = fit_single_trials(runs, events, tr=1.6)
    spoilt = [np.hstack([run, np.full((len(run), 3), [0, 123.4, np.inf]), run[:, :1]]) for run in runs]
    for run in spoilt:
        run[5, -1] = np.nan
    found = fit_single_trials(spoilt, events, tr=1.6)
    assert (found.threshold, found.summary()["targets_without_data"]) == (pytest.approx(clean.threshold, rel=1e-4), 4)
    np.testing.assert_allclose(found.betas[:, :-4], clean.betas, atol=1e-3)
    assert all(np.isnan(values[..., -4:]).all() for values in (found.betas, found.fractions, *found.r2.values()))


def test_a_trial_at_the_very_end_is_named_and_harms_no_other():
    runs, events, truth = experiment(noise=0)
    late = {"onset": [1.6 * 116, 500], "duration": [3, 3], "trial_type": [0, 1]}
    for target, index in enumerate(fit_single_trials(runs, events, tr=1.6).hrf_index):
        runs[0][:, target] += 50 * (index >= 0) * regressors(late, 1.6 * np.arange(120), index)[:, 0]
    events[0] = {name: np.r_[values, late[name]] for name, values in events[0].items()}
    found = fit_single_trials(runs, events, tr=1.6)
    assert found.trials.onset[~found.trials.estimable].tolist() == late["onset"]
    assert np.isnan(found.betas[30:32]).all()
    assert agreement(found.betas[found.trials.estimable], truth).min() > 0.99


def test_data_without_a_baseline_keep_their_units():
    runs, events, _ = experiment()
    raw, demeaned = (fit_single_trials(r, events, tr=1.6) for r in (runs, [run - run.mean(0) for run in runs]))
    assert (raw.units, demeaned.units) == ("percent", "input")
    np.testing.assert_allclose(demeaned.betas, raw.betas * np.vstack(runs).mean(0) / 100, atol=0.02)


def test_tiles_and_devices_do_not_matter(device):
    runs, events, _ = experiment(n_targets=150)
    options = {"tr": 1.6, "sessions": ["a", "a", "b"], "extra_regressors": [run[:, 0] for run in runs]}
    whole, out = fit_single_trials(runs, events, device="cpu", **options), np.empty((90, 150))
    with torch.device("meta"):  # A tensor that ignores the chosen device would have no values.
        tiled = fit_single_trials(runs, events, memory="1MiB", device=device, out=out, **options)
    assert (tiled.betas is out, tiled.n_components) == (True, whole.n_components)
    same = tiled.fractions == whole.fractions
    assert same.mean() > 0.97
    np.testing.assert_allclose(out[:, same][:, 1:], whole.betas[:, same][:, 1:], atol=2e-3)


def test_reliability_is_the_correlation_of_alternate_runs():
    runs, events, _ = experiment()
    found = fit_single_trials(runs, events, tr=1.6)
    by_run = found.betas[np.lexsort([found.trials.trial_type, found.trials.run])].reshape(3, 30, -1)
    expected = scipy.stats.pearsonr(by_run[::2].mean(0), by_run[1]).statistic
    np.testing.assert_allclose(found.reliability["D"], expected, atol=1e-4)


def test_the_threshold_is_where_scikit_learns_mixture_changes_sides():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(0, 0.2, 3000), rng.normal(5, 2, 1000)]
    threshold = tail_threshold(values)
    mixture = GaussianMixture(2, tol=1e-10, reg_covar=0, random_state=0).fit(values[:, None])
    assert len(set(mixture.predict([[threshold - 1e-3], [threshold + 0.03]]))) == 2
    assert tail_threshold(rng.permutation(values)) == threshold


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tr": 1600}, "tr must be in seconds"),
        (
            {"extra_regressors": [None, np.zeros((3, 1)), None]},
            "run 1 has 131 volumes, but its extra regressors have 3",
        ),
        ({"sessions": [1]}, "sessions has 1 items for 3 runs"),
        ({"events": [{"onset": [1.0]}] * 3}, "run 0: events need"),
        ({"events": [{"onset": [9e4], "duration": [1], "trial_type": [0]}] * 3}, "no trial falls within its run"),
        ({"fractions": [2]}, "fractions must be"),
    ],
)
def test_bad_input_is_named(change, message):
    runs, events, _ = experiment(n_targets=6)
    with pytest.raises(InputError, match=message):
        fit_single_trials(**{"runs": runs, "events": events, "tr": 1.6, **change})


def test_data_frames_whose_trial_types_are_missing_have_no_repeats():
    runs, events, _ = experiment(n_targets=12)
    tables = [pandas.DataFrame({**table, "trial_type": None}) for table in events]
    assert fit_single_trials(list(map(pandas.DataFrame, runs)), tables, tr=1.6).model == "B"
