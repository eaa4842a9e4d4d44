import itertools

import numpy as np
import pytest
import scipy.signal
import scipy.stats
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import r2_score

from cortiflow.design.averaging import average_repeats
from cortiflow.stats.ceiling import noise_ceiling, normalised_correlation, signal_and_noise
from cortiflow.stats.permutation import BlockPermutation
from cortiflow.stats.scores import correlation, split_r2
from cortiflow.stats.significance import correlation_p, false_discovery_rate

tensor = torch.as_tensor


@given(seed=st.integers(0, 10**6), n=st.integers(5, 40), n_bands=st.integers(1, 3), gaps=st.integers(0, 2))
def test_scores_and_p_values_match_scipy_and_scikit_learn(seed, n, n_bands, gaps):
    rng = np.random.default_rng(seed)
    parts, intercept = rng.normal(size=(n_bands, n, 3)), rng.normal(size=3)
    predicted = parts.sum(0) + intercept
    observed = predicted * rng.normal(size=3) + rng.normal(size=(n, 3)) + 4
    observed[:gaps] = np.nan
    r = correlation(tensor(observed), tensor(predicted)).numpy()
    expected = scipy.stats.pearsonr(observed[gaps:], predicted[gaps:], alternative="greater")
    np.testing.assert_allclose(r, expected.statistic)
    np.testing.assert_allclose(correlation_p(r, n - gaps), expected.pvalue, rtol=1e-6)
    split = split_r2(tensor(observed), list(tensor(parts)), tensor(intercept))
    np.testing.assert_allclose(split.sum(0), r2_score(observed[gaps:], predicted[gaps:], multioutput="raw_values"))


def test_orthogonal_bands_get_their_own_shares():
    first, second, noise = (
        tensor(np.array(v, float)[:, None]) for v in ([1, 1, -1, -1], [2, -2, 2, -2], [1, -1, -1, 1])
    )
    np.testing.assert_allclose(split_r2(first + second + noise, [first, second], tensor([0.0]))[:, 0], [1 / 6, 4 / 6])


def test_scores_are_undefined_for_constant_or_missing_responses():
    observed = tensor(np.array([[0.1, np.nan]] * 7))
    predicted = tensor(np.random.default_rng(0).normal(size=(7, 2)))
    assert correlation(observed, predicted).isnan().all()
    assert split_r2(observed, [predicted], torch.zeros(2)).isnan().all()
    assert BlockPermutation([7], 2, 9, np.random.default_rng(0)).p_values(observed, predicted).isnan().all()


@given(st.lists(st.floats(0, 1) | st.just(np.nan), max_size=30))
def test_false_discovery_rate_matches_scipy_and_leaves_out_nan(values):
    p = np.array(values)
    q, known = false_discovery_rate(p), ~np.isnan(p)
    assert np.isnan(q[~known]).all()
    np.testing.assert_allclose(q[known], scipy.stats.false_discovery_control(p[known]))


def test_block_permutation_approaches_the_exact_test():
    rng = np.random.default_rng(0)
    predicted = rng.normal(size=(17, 6))
    observed = 0.3 * predicted + rng.normal(size=(17, 6))
    blocks = [[0, 1, 2], [3, 4, 5], [7, 8, 9], [10, 11, 12], [13, 14, 15]]  # runs of 7 and 10, less one each
    null = []
    for order, ends in itertools.product(itertools.permutations(blocks), ([6, 16], [16, 6])):
        rows = [*order[0], *order[1], ends[0], *order[2], *order[3], *order[4], ends[1]]
        null.append(scipy.stats.pearsonr(observed, predicted[rows]).statistic)
    exact = (np.array(null) >= null[0] - 1e-9).mean(0)
    p = BlockPermutation([7, 10], 3, 40_000, rng).p_values(tensor(observed), tensor(predicted))
    np.testing.assert_allclose(p, exact, atol=0.008)


def test_block_permutation_holds_its_level_where_the_t_test_does_not():
    rng = np.random.default_rng(0)
    observed, predicted = scipy.signal.lfilter([1], [1, -0.6], rng.normal(size=(2, 291, 4000)), axis=1)
    p = BlockPermutation([291], 10, 999, rng).p_values(tensor(observed), tensor(predicted)).numpy()
    r = correlation(tensor(observed), tensor(predicted)).numpy()
    assert 0.04 < (p < 0.05).mean() < 0.075 < 0.11 < (correlation_p(r, 291) < 0.05).mean()
    assert p.min() >= 1 / 1000


def repeated_trials(n_items=5000):
    """A voxel with signal variance 0.2 and noise variance 0.8, and one of pure noise; three showings."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(n_items, 2)) * [0.2**0.5, 0]
    row = rng.permutation(np.repeat(np.arange(n_items), 3))
    return signal, row, signal[row] + 0.8**0.5 * rng.normal(size=(len(row), 2))


def ceiling_of(averaged, test=slice(None)):
    return noise_ceiling(
        *signal_and_noise(averaged.means, averaged.variances, averaged.repeats), averaged.repeats[test]
    )


def test_a_perfect_model_reaches_the_ceiling_and_noise_is_masked():
    signal, row, trials = repeated_trials()
    averaged = average_repeats(tensor(trials), tensor(0 * row), tensor(row))
    ceiling = ceiling_of(averaged)
    score = normalised_correlation(correlation(averaged.means, tensor(signal[:, [0, 0]])).numpy(), ceiling.numpy())
    assert ceiling[0] == pytest.approx(0.429, abs=0.02)
    assert score[0] == pytest.approx(1, abs=0.04)
    assert np.isnan(score[1])


def test_sessions_of_different_scale_do_not_lower_ncsnr():
    _, row, trials = repeated_trials()
    session = np.arange(len(row)) * 2 // len(row)
    trials[session == 1] = 3 * trials[session == 1] + 10
    averaged = average_repeats(tensor(trials), tensor(session), tensor(row))
    signal, noise = signal_and_noise(averaged.means, averaged.variances, averaged.repeats)
    assert (signal / noise).sqrt()[0] == pytest.approx(0.5, abs=0.025)


def test_the_ceiling_uses_the_actual_repeat_counts():
    repeats = tensor([[1.0, 3, 3, 3], [1, 3, 2, 0], [1, 3, 1, 3]])
    mixed = 0.25 / (0.25 + (1 / 3 + 1 / 2 + 1) / 3)
    np.testing.assert_allclose(
        noise_ceiling(tensor([0.2] * 4), tensor([0.8] * 4), repeats), [0.2, 0.428571, mixed, 0.428571], rtol=1e-5
    )
    noise = tensor([1.2, np.nan, 0])
    np.testing.assert_array_equal(noise_ceiling(1 - noise, noise, repeats[:, :3]), [np.nan, np.nan, 1])


@pytest.mark.parametrize(
    "repeats",
    [
        [12] * 100 + [1] * 2900,
        [12] * 100 + [2] * 500 + [1] * 900,
        [12] * 100 + [300] + [2] * 99,
        [12] * 100 + [1, 2, 3, 7] * 50,
    ],
    ids=["test only", "two rates", "one anchor", "mixed"],
)
def test_ceilings_hold_for_any_pattern_of_repeats(repeats):
    """The first 100 stimuli are the test set. Half of the targets are noise, and half have a ceiling of 0.5."""
    rng = np.random.default_rng(0)
    row = rng.permutation(np.repeat(np.arange(len(repeats)), repeats))
    signal = rng.normal(size=(len(repeats), 600)) * np.repeat([0, 12**-0.5], 300)
    trials = signal[row] + rng.normal(size=(len(row), 600))
    averaged = average_repeats(tensor(trials), torch.arange(len(row)) // 700, tensor(row))
    noise, tuned = np.split(ceiling_of(averaged, slice(100)).nan_to_num(0).numpy(), 2)
    assert (noise > 0.3).mean() < 0.015
    assert tuned.mean() == pytest.approx(0.5, abs=0.025)
    assert tuned.std() < 0.09


def test_a_few_repeats_give_no_ceiling():
    row = np.r_[:200, :5]
    trials = np.random.default_rng(0).normal(size=(len(row), 50))
    assert ceiling_of(average_repeats(tensor(trials), tensor(0 * row), tensor(row))).isnan().all()


def test_repeated_runs_give_the_explainable_variance():
    rng = np.random.default_rng(0)
    runs = rng.normal(size=(200, 3)) + rng.normal(size=(5, 200, 3))
    z = scipy.stats.zscore(runs, axis=1)
    biased = z.mean(0).var(0) / z.var(1).mean(0)
    explainable = biased - (1 - biased) / 4
    averaged = average_repeats(tensor(runs.reshape(-1, 3)), torch.arange(1000) // 200, torch.arange(1000) % 200)
    expected = explainable / (explainable + (1 - explainable) / 5)
    np.testing.assert_allclose(ceiling_of(averaged), expected)


@pytest.mark.parametrize("absent", [np.nan, 0])
def test_a_target_missing_in_one_session_uses_its_other_repeats(absent):
    trials = np.random.default_rng(0).normal(size=(12, 1))
    trials[4:8] = absent
    averaged = average_repeats(tensor(trials), torch.arange(12) // 4, torch.arange(12) % 4)
    np.testing.assert_allclose(averaged.means, (scipy.stats.zscore(trials[:4]) + scipy.stats.zscore(trials[8:])) / 2)
    assert (averaged.repeats == 2).all()
