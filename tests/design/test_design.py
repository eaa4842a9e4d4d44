import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortiflow.data.model import Samples, texts
from cortiflow.design.layout import assign_folds, lay_out
from cortiflow.design.regressors import delayed, lanczos_weights, standardise
from cortiflow.errors import InputError


def dense_lanczos(times, start, tr, count):
    samples, events, weights = lanczos_weights(np.array(times, float), start, tr, count)
    matrix = np.zeros((count, len(times)))
    matrix[samples, events] = weights
    return matrix


def test_lanczos_check_values():
    found = dense_lanczos(11 - np.array([0, 1, 2, 3, 5, 6, 7]), 11, 2, 1)[0]
    np.testing.assert_allclose(found, [1, 0.60793, 0, -0.13509, 0.02432, 0, 0], atol=1e-5)


@given(st.lists(st.floats(-20, 60), max_size=20), st.floats(-5, 5), st.floats(0.5, 3))
def test_lanczos_matches_the_formula(times, start, tr):
    x = (start + tr * np.arange(15)[:, None] - np.array(times)) / tr
    expected = np.sinc(x) * np.sinc(x / 3) * (np.abs(x) <= 3)
    np.testing.assert_allclose(dense_lanczos(times, start, tr, 15), expected, atol=1e-8)


def test_delays_fill_with_zeros():
    found = delayed(np.array([[1.0], [2], [3]]), np.arange(3), [-1, 0, 2, 5])
    assert np.hstack(found).T.tolist() == [[2, 3, 0], [1, 2, 3], [0, 0, 1], [0, 0, 0]]


def test_scaling_uses_the_reference_alone_and_zeroes_its_constants():
    reference = np.array([[1, 0.1, 0], [3, 0.1, 0], [2, 0.1, 0]])
    np.testing.assert_allclose(standardise(np.array([[4.0, 7, 7]]), reference), [[2 / (2 / 3) ** 0.5, 0, 0]])


def samples(*stretches):
    """From (stimulus, is test, run, times)."""
    rows = [(stimulus, test, "", run, time) for stimulus, test, run, times in stretches for time in times]
    stimulus, test, session, run, time = zip(*rows, strict=True)
    return Samples(texts(stimulus), np.array(test), texts(session), texts(run), np.array(time, float))


TIMES = np.arange(6) * 2.0
STORIES = [("b", False, "1", TIMES), ("t", True, "2", TIMES), ("a", False, "3", TIMES), ("t", True, "4", TIMES)]


@given(st.permutations(range(24)))
def test_rows_do_not_depend_on_the_order_of_samples(order):
    shuffled = samples(*STORIES).select(list(order))
    rows, averaging = lay_out(shuffled, 2.0)
    assert rows.digest() == lay_out(samples(*STORIES), 2.0)[0].digest()
    assert "".join(rows.stimulus) == "aaaaaabbbbbbtttttt"
    np.testing.assert_array_equal(rows.stimulus[averaging.row], shuffled.stimulus)
    np.testing.assert_array_equal(rows.time[averaging.row], shuffled.time)
    assert len(set(zip(averaging.group, shuffled.run, strict=True))) == len(set(averaging.group)) == 4


def test_without_run_names_a_run_starts_where_the_clock_goes_back():
    unnamed = samples(*[(stimulus, test, "", times) for stimulus, test, _, times in STORIES])
    assert lay_out(unnamed, 2.0)[0].digest() == lay_out(samples(*STORIES), 2.0)[0].digest()


def test_runs_that_share_moments_of_a_story_share_a_fold():
    rows, _ = lay_out(samples(*STORIES, ("a", False, "5", TIMES + 4), ("a", False, "6", TIMES + 100)), 2.0)
    assert assign_folds(rows, True, None, 0).fold[::6].tolist() == [0, 0, 1, 2]


def test_folds_of_trials_are_even_seeded_and_keep_repeats_together():
    trials = samples(*[(f"s{n % 53}", n % 53 < 3, "", [np.nan]) for n in range(159)])
    rows, averaging = lay_out(trials, None)
    assert (len(rows), set(np.bincount(averaging.row))) == (53, {3})
    first, again, other = (assign_folds(rows, False, None, seed).fold for seed in (0, 0, 1))
    assert np.bincount(first).tolist() == [5] * 10
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("stretches", "message"),
    [
        ([*STORIES, ("a", True, "5", TIMES)], "in both train and test: 'a'"),
        ([*STORIES, ("c", False, "5", TIMES * 1000)], "do not advance in steps of tr = 2 s; its steps are 2000"),
        ([*STORIES, ("c", False, "5", TIMES / 2)], "do not advance in steps"),
        ([*STORIES, ("c", False, "5", [0, 2])], "has only 2 samples"),
        (STORIES[::2], "the test split has 0 samples"),
        (STORIES[:2], "needs 2 separate runs for training, but there are 1"),
    ],
)
def test_designs_that_cannot_be_fitted(stretches, message):
    with pytest.raises(InputError, match=message):
        assign_folds(lay_out(samples(*stretches), 2.0)[0], True, None, 0)
