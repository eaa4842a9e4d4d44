"""Showings of a continuous stimulus are repeats even where they lack different volumes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortiflow.data.model import Events, Samples, texts
from cortiflow.design.layout import lay_out
from cortiflow.design.sampling import Grid
from cortiflow.errors import InputError

TR = 2.0


def showing(stimulus, run, volumes, test=True, shift=0.0):
    count = len(volumes)
    names = [texts([text] * count) for text in (stimulus, "", run)]
    return Samples(names[0], np.full(count, test), names[1], names[2], TR * np.array(volumes) + shift)


TRAINING = showing("other", "training", range(40), test=False)
LOSSES = st.tuples(st.integers(0, 6), st.integers(0, 6), st.sets(st.integers(0, 59), max_size=3))


@given(st.lists(LOSSES, min_size=2, max_size=4))
def test_each_sample_is_averaged_into_its_own_moment(losses):
    kept = [sorted(set(range(first, 60 - last)) - censored) for first, last, censored in losses]
    repeats = [showing("story", str(n), volumes, shift=0.03 * n) for n, volumes in enumerate(kept)]
    samples = Samples.concatenate([TRAINING, *repeats])
    rows, averaging = lay_out(samples, TR)
    assert len(rows.runs()) == 2
    assert (rows.time[rows.test] // TR).tolist() == sorted(set().union(*kept))
    np.testing.assert_allclose(rows.time[averaging.row], samples.time, atol=0.1)


@pytest.mark.parametrize(("volumes", "shift"), [(range(60), 0.7), (range(45, 105), 0), (range(20), 0)])
def test_other_moments_of_a_stimulus_are_no_repeat(volumes, shift):
    samples = [TRAINING, showing("story", "1", range(60)), showing("story", "2", volumes, shift=shift)]
    rows, _ = lay_out(Samples.concatenate(samples), TR)
    assert rows.test.sum() == 60 + len(volumes)


def test_words_timed_in_minutes_are_refused():
    rows, _ = lay_out(Samples.concatenate([TRAINING, showing("story", "1", range(60))]), TR)
    seconds = np.linspace(0, 118, 200)
    assert Grid(rows, TR).sampling(Events(texts(["story"] * 200), seconds)).nnz
    with pytest.raises(InputError, match="seconds on one clock"):
        Grid(rows, TR).sampling(Events(texts(["story"] * 200), seconds / 60))
