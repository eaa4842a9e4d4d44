"""Trials that follow each other faster than the recording can show."""

import numpy as np
import pytest
import scipy.stats

from calibration.real import haxby_betas
from cortiflow.errors import InputError
from cortiflow.glmsingle import fit_single_trials


def scan(onsets, tr, n_volumes, n_runs=6):
    """Runs in percent of a baseline of 100; the events; and the (trials, targets) amplitudes, by kind of trial."""
    rng = np.random.default_rng(0)
    tuning, runs, events = 2 + 1.5 * rng.normal(size=(8, 100)), [], []
    response = scipy.stats.gamma.pdf(tr * np.arange(n_volumes)[:, None] - onsets, 6) / scipy.stats.gamma.pdf(5, 6)
    for _ in range(n_runs):
        kinds = rng.permutation(8)[np.arange(len(onsets)) * 8 // len(onsets)]
        runs.append(100 + response @ tuning[kinds] + 0.5 * rng.normal(size=(n_volumes, 100)))
        events.append({"onset": onsets, "duration": 0.5, "trial_type": kinds})
    return runs, events, tuning[np.concatenate([own["trial_type"] for own in events])]


@pytest.mark.parametrize("repeated", [True, False], ids=["type D", "type B"])
def test_pictures_faster_than_the_tr_share_their_response(repeated):
    runs, events, amplitudes = scan((15 + 35 * np.arange(8)[:, None] + 2 * np.arange(12)).ravel(), 2.5, 121)
    for own in [] if repeated else events:
        own["trial_type"] = [""] * 96
    fitted = fit_single_trials(runs, events, 2.5)
    assert fitted.betas.std() < 2 * amplitudes.std()
    assert np.median(scipy.stats.pearsonr(fitted.betas, amplitudes).statistic) > 0.6
    assert 0.5 < np.median(fitted.resolution) < 0.85
    assert fitted.summary()["blended_trials"] > 400


def test_two_trials_at_nearly_one_time_leave_the_others_alone():
    onsets = np.sort(np.r_[10 + 8 * np.arange(31), 90.01])
    runs, events, amplitudes = scan(onsets, 2, 140)
    fitted = fit_single_trials(runs, events, 2)
    twins = np.abs(fitted.trials.onset - 90) < 1
    np.testing.assert_allclose(fitted.resolution, np.where(twins, 0.5, 1), atol=0.01)
    assert np.abs(fitted.betas).max() < 2 * np.abs(amplitudes).max()


def test_an_ordinary_rapid_design_is_not_touched():
    runs, events, _ = scan(10 + 3 * np.arange(64), 2, 115, 2)
    assert (fit_single_trials(runs, events, 2).resolution == 1).all()


@pytest.mark.parametrize(("gap", "tr"), [(0.5, 2), (0.1, 0.5)])
def test_a_stream_of_pictures_is_refused_with_advice(gap, tr):
    onsets = (10 + 40 * np.arange(8)[:, None] + gap * np.arange(16)).ravel()
    with pytest.raises(InputError, match="one event for each block"):
        fit_single_trials(*scan(onsets, tr, round(330 / tr), 2)[:2], tr)


def test_haxbys_true_timing_gives_betas_that_tell_faces_from_houses(real_data):
    betas, labels = haxby_betas(real_data / "haxby2001")
    assert betas.std() < 5  # percent
    face, house = (betas[labels == kind].mean(1) for kind in (3, 4))
    contrast = (face - house) / betas.mean(2).std((0, 1))
    assert np.corrcoef(contrast[::2].mean(0), contrast[1::2].mean(0))[0, 1] > 0.3  # 0.45 with one event per block
