"""A device that runs out of memory gets smaller tiles, and gives the same results. None needs a compiler."""

import numpy as np
import pytest
import torch

from cortiflow.compute.device import choose_device
from cortiflow.glmsingle import fit_single_trials, passes
from cortiflow.ridge import BandedRidgeCV, RidgeCV, estimators, fitting
from cortiflow.ridge.banded import fitting as banded_fitting
from studies import run, scene_study, with_one_band


def refuse(monkeypatch, module, name, width_of, most):
    """Returns the widths that were tried."""
    real, tried = getattr(module, name), []

    def limited(*arguments):
        tried.append(width_of(*arguments))
        if tried[-1] > most:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return real(*arguments)

    monkeypatch.setattr(module, name, limited)
    return tried


def regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 8))
    return x, x @ rng.normal(size=(8, 300)) + rng.normal(size=(200, 300))


def test_ridge(monkeypatch):
    x, y = regression()
    expected = RidgeCV().fit(x, y).predict(x)
    tried = refuse(monkeypatch, estimators, "fit_tile", lambda solver, y: y.shape[1], 100)
    np.testing.assert_allclose(RidgeCV(memory="64MiB").fit(x, y).predict(x), expected, atol=1e-5)
    assert tried[0] == 300


def test_a_device_that_holds_nothing_still_fails(monkeypatch):
    refuse(monkeypatch, estimators, "fit_tile", lambda *_: 1, 0)
    with pytest.raises(torch.OutOfMemoryError):
        RidgeCV().fit(*regression())


def test_single_trials(monkeypatch):
    rng = np.random.default_rng(0)
    runs = [100 + rng.normal(size=(60, 400)) for _ in range(3)]
    events = [{"onset": np.arange(4, 90, 11.0), "duration": [2.0] * 8, "trial_type": list("abcdefgh")}] * 3
    expected = fit_single_trials(runs, events, 2.0).betas
    tried = refuse(monkeypatch, passes, "screen", lambda series, *_: series.width, 128)
    np.testing.assert_allclose(fit_single_trials(runs, events, 2.0, memory="64MiB").betas, expected, atol=1e-3)
    assert tried[0] > 400


def test_several_bands(monkeypatch):
    x, y = regression()
    expected = BandedRidgeCV(bands=[5, 3]).fit(x, y).predict(x)
    tried = refuse(monkeypatch, banded_fitting, "climb", lambda *arguments: arguments[-1], 100)
    np.testing.assert_allclose(BandedRidgeCV(bands=[5, 3], memory="64MiB").fit(x, y).predict(x), expected, atol=1e-5)
    assert tried[0] > 300


def test_a_run(scenes, monkeypatch):
    study = with_one_band(scene_study())
    expected = run(scenes, study, store="roomy").scores["r"]
    tried = refuse(monkeypatch, fitting, "fit_tile", lambda solver, y: y.shape[1], 40)
    np.testing.assert_allclose(run(scenes, study, memory="64MiB").scores["r"], expected, atol=1e-5)
    assert tried[0] == 90
    assert all(len(list(folder.iterdir())) == 2 for folder in scenes.glob("store/artifacts/*"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize("bands", [[50], [40, 10]])
def test_on_a_gpu_that_is_held_to_256_mib(bands):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2000, 50), np.float32), rng.standard_normal((2000, 40_000), np.float32)
    expected = BandedRidgeCV(bands=bands, device="cpu").fit(x, y).cv_r2_
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((256 << 20) / torch.cuda.mem_get_info()[1])
    try:
        model = BandedRidgeCV(bands=bands, device="cuda", memory="4GiB")
        np.testing.assert_allclose(model.fit(x, y).cv_r2_, expected, atol=1e-4)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.filterwarnings("ignore:Warning only once")
def test_choosing_cuda_switches_off_the_kernels_that_need_a_compiler(monkeypatch):
    """torch's own rule for sending `bmm` to Triton is put on the CPU, where it can be seen to act."""
    from torch._native import registry
    from torch._native.ops.bmm_outer_product.triton_impl import _is_outer_product

    def compile_kernel(*_):
        raise RuntimeError("Failed to find C compiler.")

    column, row = torch.arange(6.0).view(2, 3, 1), torch.arange(8.0).view(2, 1, 4)
    registry.register_op_override("triton", "aten", "bmm", "CPU", _is_outer_product, compile_kernel)
    torch.backends.python_native.triton.enable()
    registry._register_overrides_from_graph("bmm", "CPU", registry._graphs["bmm", "CPU"])
    try:
        with pytest.raises(RuntimeError, match="C compiler"):
            column @ row
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        choose_device("auto")
        assert torch.equal(column @ row, column * row)
    finally:
        torch.backends.python_native.triton.disable()
