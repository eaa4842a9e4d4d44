"""The covariance of tuning without its noise, and studies of subjects who differ in all but their tuning."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cortiflow.analyses.transport.noise.basis import Room
from cortiflow.analyses.transport.noise.signal_fit import SignalFit
from studies import frame, run

CPU = torch.device("cpu")


def fitted(x, y, others=None, device=CPU):
    others = x[:, :0] if others is None else others
    fit = SignalFit(x[:, None], others, np.ones((1, x.shape[1])), np.arange(len(x)) % 4, device)
    return fit.signal(fit.project(y[:, :100]) + fit.project(y[:, 100:]), 0)


def test_the_signal_has_neither_noise_nor_another_band_in_it(device):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3)) * [1, 1, 0.3]
    others = x[:, :1] + rng.normal(size=(300, 1))
    tuning = 0.05 * rng.normal(size=(3, 6000)) * np.c_[[2, 1, 0]]
    y = x @ (tuning + 0.1) + others @ rng.normal(size=(1, 6000)) + rng.normal(size=(300, 6000))
    y[:, 0], y[5, 1] = 7, np.nan
    found = fitted(x, y, others, torch.device(device))
    errors = found.covariance - 6000 * np.cov(tuning)
    assert (np.abs(errors) < 4 * found.errors.std(0)).all()
    assert found.errors.std(0).max() < 0.1 * found.covariance[0, 0]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=st.integers(0, 99), unit=st.sampled_from([1e-4, 1, 1e4]), offset=st.floats(-50, 50))
def test_the_units_of_responses_and_the_order_of_targets_do_not_matter(seed, unit, offset):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(80, 3))
    y = x @ rng.normal(0, 0.3, (3, 150)) + rng.normal(size=(80, 150))
    changed = (y + offset)[:, rng.permutation(150)] * unit * rng.uniform(0.5, 2, 150)
    np.testing.assert_allclose(fitted(x, changed).covariance, fitted(x, y).covariance, atol=0.01)


@given(st.integers(60, 30_000), st.integers(1, 10), st.lists(st.integers(1, 5000), max_size=3))
def test_regressors_never_outnumber_a_third_of_the_samples(n_samples, n_delays, widths):
    room = Room.of(n_samples, n_delays, widths)
    regressors = room.components * n_delays + sum(min(room.others, width * n_delays) for width in widths)
    assert regressors <= n_samples / 3


def test_own_stimuli_noise_and_amounts_of_data_do_not_pass_for_tuning(tmp_path):
    """Each subject's features are z-scored on their own stimuli, which changes the units of their weights."""
    rng, deviations = np.random.default_rng(0), np.arange(1, 9) ** -0.5
    x = rng.standard_t(5, (2600, 8)) * deviations
    tuning = 0.2 * rng.normal(size=(8, 1500)) * deviations[:, None]
    axis = np.r_[0, 1, 1, 0, 0, 0, 0, 0] / 2**0.5
    personal = np.outer(axis, rng.normal(0, 0.3, 1500)) * (np.arange(1500) < 500)
    subjects = {"a": (400, 1), "b": (800, 1), "c": (400, 2.5), "d": (450, 1), "e": (500, 2.5)}
    (data := tmp_path / "data").mkdir()
    (data / "responses").mkdir()
    np.save(data / "f.npy", x)
    (data / "stimuli.tsv").write_text("\n".join(["stimulus", *map(str, range(len(x)))]))
    (data / "samples").mkdir()
    start = 50
    for name, (count, noise) in subjects.items():
        shown = np.r_[:50, start : start + count]
        start += count
        signal = x[shown] @ (tuning + personal * (name == "e"))
        np.save(data / f"responses/{name}.npy", np.float32(signal + noise * rng.normal(size=signal.shape)))
        lines = [f"{number}\t{'test' if number < 50 else 'train'}" for number in shown]
        (data / f"samples/{name}.tsv").write_text("\n".join(["stimulus\tsplit", *lines]))
    study = {
        "name": "clones",
        "dataset": {"kind": "arrays", "root": "data"},
        "features": {"f": {"kind": "array", "path": "data/f.npy"}},
        "models": {"m": {"features": "f"}},
        "statistics": {"permutations": 99},
        "analyses": {"transport": {"model": "m", "umap": False, "bootstraps": 50, "categories": 4}},
    }
    finished = run(tmp_path, study)
    assert frame(finished, "transport").verdict.tolist() == ["typical", "typical", "noisy", "typical", "unusual"]
    axes = frame(finished, "personal_axes")
    assert set(axes.subject[axes.reliable]) == {"e"}
    assert set(axes.subject[axes.paper_reliable]) == set(subjects)
    loadings = frame(finished, "axis_loadings").query("subject == 'e' and axis == 1").loading
    assert abs(loadings @ axis) == pytest.approx(1, abs=0.1)
    maps = frame(finished, "transport_maps").dropna(subset="variability")
    assert set(maps.subject) == {"e"}
    assert maps.variability[maps.target < 500].mean() > 0 > maps.variability[maps.target >= 500].mean()
