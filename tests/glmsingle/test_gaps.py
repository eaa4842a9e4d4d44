"""A target that only some of a session's runs have recorded."""

import numpy as np
import pytest
import scipy.stats
import torch

from cortiflow.glmsingle import fit_single_trials
from cortiflow.simulate.bids import bold_response
from cortiflow.stats.coverage import recorded

GAPS = [(slice(None), 0), (slice(None), 700), (slice(None), np.nan), (slice(30, 33), np.nan), (slice(50, None), 0)]


def test_betas_are_missing_in_those_runs_alone_and_right_in_the_others():
    rng = np.random.default_rng(0)
    planted = (3 + rng.normal(size=(20, 60))) * (np.arange(60) < 30)
    onsets = 8.0 + 8 * np.arange(20)
    shown = [rng.permutation(20) for _ in range(4)]
    shapes = bold_response(2.0 * np.arange(95)[:, None] - onsets - 0.5)
    runs = [1000 + 10 * shapes @ planted[order] + rng.normal(size=(95, 60)) for order in shown]
    events = [{"onset": onsets, "duration": 1, "trial_type": order} for order in shown]
    whole = fit_single_trials(runs, events, 2.0, keep=["C"], device="cpu").other_betas["C"]
    for target, (volumes, value) in enumerate(GAPS):
        runs[1][volumes, target] = value
    fitted = fit_single_trials(runs, events, 2.0, device="cpu")

    lost = fitted.trials.run == 1
    gapped = fitted.betas[:, : len(GAPS)]
    assert np.isnan(gapped[lost]).all()
    assert (
        scipy.stats.pearsonr(gapped[~lost], planted[np.concatenate(shown)][~lost, : len(GAPS)]).statistic.min() > 0.97
    )
    np.testing.assert_allclose(gapped[~lost], whole[~lost, : len(GAPS)], atol=0.01)
    assert np.isfinite(fitted.betas[:, len(GAPS) :]).all()


@pytest.mark.parametrize("series", [[0, 1, 1, 0, 1], [0, -30, 25, 40, 3], [0, 5, 100, 60, 30], [900, 905, 890, 899, 1]])
def test_a_zero_among_values_near_it_is_data(series):
    assert recorded(torch.tensor(series, dtype=torch.float32)[:, None]).item()
