"""Solver factors are a cache: stores serve whoever wrote their factors, and without them.

`store-solver-forms.tar.xz` was written by release 0.1.0. Never write it again: add another. It holds two simulated
studies, whose factors include all 13 of that release's solver classes, and the tables, weights and predictions that
the release gave. Its paths are relative to its top.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import brute_force
import cortiflow
from cortiflow.errors import StoreError
from cortiflow.ridge import components
from cortiflow.ridge.packing import load_solver
from cortiflow.store.artifact import ArtifactWriter
from cortiflow.store.locate import locate
from studies import artifact, computed, contents, invoke, run

FORMS = {
    "trials": {
        "one": "primal",
        "two": "kernel",
        "three": "primal",
        "wide": "kernel",
        "narrow_first": "kernel",
        "searched": "himalaya",
    },
    "series": {"one": "primal", "wide_first": "kernel", "searched": "himalaya"},
}
ONE_BAND = {"trials": ["one", "wide"], "series": ["one"]}
"""Today's runs choose other penalties for several bands, and store no factors for them."""
each_study = pytest.mark.parametrize("study", FORMS)


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """They take longer than all else here."""
    monkeypatch.setattr("cortiflow.report.figures.figures", lambda scene: [])


def unpack(folder):
    with tarfile.open(Path(__file__).with_name("store-solver-forms.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(tmp_path))
    return tmp_path


@pytest.fixture(scope="module")
def finished_today(tmp_path_factory):
    folder = unpack(tmp_path_factory.mktemp("today"))
    shutil.rmtree(folder / "store")
    run(folder, (folder / "trials.yaml").read_text())
    return folder


@pytest.fixture
def today(finished_today, tmp_path):
    """The study of trials, as this code stores it."""
    return shutil.copytree(finished_today, tmp_path / "today")


@pytest.fixture
def factorised(monkeypatch):
    """Gains an item whenever a band is decomposed."""
    calls = []
    eigh = components.eigh
    monkeypatch.setattr(components, "eigh", lambda matrix: calls.append(matrix.shape) or eigh(matrix))
    return calls


def assert_as_released(folder, study, finished=None, models=None):
    finished = finished or cortiflow.open_run(folder / "store", study)
    expected = np.load(folder / "expected" / study / "arrays.npz")
    new = {name.removeprefix("new "): expected[name] for name in expected if name.startswith("new ")}
    for model in models or FORMS[study]:
        found = {f"weights {model} {name}": own for name, own in finished.weights("s1", model).items()}
        found[f"predictions {model}"] = finished.predict("s1", model, new)
        for name, values in found.items():
            assert np.isfinite(values).mean() == pytest.approx(0.9)  # One target in ten has no data.
            is_far = np.abs(values - expected[name]) > 1e-5
            if (study, model) == ("trials", "searched"):
                # The release was itself 5e-5 from a float64 solve here. The next test holds us to that solve.
                is_far[np.s_[1] if name.startswith("weights") else np.s_[:, 1]] = False
            assert not is_far.any(), name
            np.testing.assert_array_equal(np.isnan(values), np.isnan(expected[name]))


def test_the_release_s_penalties_give_the_weights_of_a_float64_solve(released):
    finished = cortiflow.open_run("store", "trials")
    keys = next(own for own in finished.record["results"] if own["model"] == "searched")
    bands = [artifact(released, key).array("train")[:] for key in keys["designs"]]
    y = artifact(released, keys["responses"]).array("train")[:]
    penalties = artifact(released, keys["stats"]).table("bands")["alpha"].to_numpy().reshape(3, -1)
    has_data = np.isfinite(penalties[0])
    found = np.hstack([own[has_data, 0] for own in finished.weights(keys["subject"], "searched").values()])
    expected = brute_force.solve_each(bands, y[:, has_data], penalties[:, has_data])[0]
    np.testing.assert_allclose(found.T, expected, rtol=0, atol=1e-6)
    new = {name: np.zeros((2, band.shape[1])) for name, band in zip(keys["features"], bands, strict=True)}
    new["a"][1, 0] = artifact(released, keys["designs"][1]).array("scaling")[1, 0]  # one deviation
    before, after = finished.predict(keys["subject"], "searched", new)[:, has_data]
    np.testing.assert_allclose(after - before, expected[bands[0].shape[1]], rtol=0, atol=1e-5)


def audit(folder, study, *options):
    status, _ = invoke("audit", study, "--store", folder / "store", "--out", folder / "audit", *options)
    return status, pd.read_parquet(folder / "audit/audit.parquet")


def gc(folder, *options):
    return invoke("gc", "--store", folder / "store", *options)[1]


def factor_folders(folder):
    return [file.parents[1] for file in folder.glob("store/artifacts/*/*/solver.json")]


@each_study
def test_the_release_s_results_are_the_same_in_every_form(released, study):
    finished = cortiflow.open_run("store", study)
    assert {row["model"]: row["form"] for row in finished.summary()} == FORMS[study]
    tables = {file.stem: pq.read_table(file) for file in released.glob(f"expected/{study}/*.parquet")}
    assert {name: finished.table(name) for name in finished.table_names} == tables
    assert_as_released(released, study)


@each_study
def test_weights_and_predictions_need_no_trace_of_the_factors(released, study):
    folders = factor_folders(released)
    assert len(folders) == 9
    for folder in folders:
        shutil.rmtree(folder)
    assert_as_released(released, study)


@each_study
def test_the_release_s_runs_are_listed_and_exported(released, study):
    assert "succeeded" in invoke("runs", study, "--store", "store")[1]
    assert invoke("export", study, "--store", "store", "--out", "out")[0] == 0
    assert pq.read_table("out/tables/band_scores.parquet") == pq.read_table(f"expected/{study}/band_scores.parquet")


def test_the_command_predicts_from_the_release_s_run(released):
    expected = np.load("expected/trials/arrays.npz")
    Path("new.tsv").write_text("stimulus\n" + "".join(f"new{number}\n" for number in range(6)))
    options = ["--store", "store", "--out", "out", "--model", "narrow_first"]
    for name in ("a", "wide"):
        np.save(f"{name}.npy", expected[f"new {name}"])
        options += ["--array", f"{name}={name}.npy"]
    assert invoke("predict", "trials", "new.tsv", *options)[0] == 0
    (file,) = released.glob("out/**/*_predicted.npy")
    np.testing.assert_allclose(np.load(file), expected["predictions narrow_first"], rtol=0, atol=1e-5)


@each_study
def test_the_stages_that_read_the_release_s_factors_are_audited(released, study):
    findings = audit(released, study, "--sample", 1)[1]
    assert set(findings.query("check in ('checksums', 'raw input')").status) == {"passed"}
    recomputed = findings.query("check == 'recomputed' and stage in ('factorize', 'fit')")
    has_one_band = recomputed.what.str.contains(r"model (?:one|wide)\b")
    assert (set(recomputed[has_one_band].status), recomputed[has_one_band].stage.nunique()) == ({"passed"}, 2)
    assert set(recomputed[~has_one_band].status) == {"skipped"}


def test_the_release_s_runs_are_collected(released):
    assert "Freed 9 set(s) of solver factors" in gc(released, "--factors", "--delete")
    assert audit(released, "series", "--sample", 0)[0] == 0
    (dropped,) = (released / "store/runs/series").iterdir()
    assert "Removed 1 run(s)" in gc(released, "--forget", dropped.name, "--delete")
    assert_as_released(released, "trials")


def test_repeated_calls_factorise_once(released, factorised):
    finished = cortiflow.open_run("store", "trials")
    for _ in range(3):
        assert_as_released(released, "trials", finished, ["wide", "one", "two"])
    assert len(factorised) == 2  # the models of one band


def test_kept_solvers_give_way_when_memory_is_short(released, factorised, monkeypatch):
    monkeypatch.setattr("cortiflow.prediction.memory_budget", lambda: 1)
    assert_as_released(released, "trials", models=["wide", "wide", "one", "wide"])
    assert len(factorised) == 3


def test_usable_factors_are_used_and_damaged_ones_are_not(today, factorised):
    assert_as_released(today, "trials", models=ONE_BAND["trials"])
    assert not factorised
    for file in today.glob("store/artifacts/*/*/bundle-0.zarr/c/0"):
        file.write_bytes(b"damaged")
    assert_as_released(today, "trials", models=ONE_BAND["trials"])


def test_gc_frees_factors_only_when_told(today):
    before = contents(today / "store")
    assert "Kept runs hold 2 set(s) of solver factors" in gc(today, "--delete")
    assert "Would free 2 set(s)" in gc(today, "--factors")
    assert contents(today / "store") == before
    assert "Freed 2 set(s)" in gc(today, "--factors", "--delete")
    assert not factor_folders(today)
    assert not list(today.glob("store/artifacts/*/*/bundle-*"))
    assert "factors" not in gc(today)


def test_a_run_with_freed_factors_serves_as_before(tmp_path):
    folder = unpack(tmp_path)
    shutil.rmtree(folder / "store")
    study = (folder / "series.yaml").read_text()
    run(folder, study)
    gc(folder, "--factors", "--delete")
    assert_as_released(folder, "series", models=ONE_BAND["series"])
    assert invoke("export", "series", "--store", folder / "store", "--out", folder / "exported")[0] == 0
    status, findings = audit(folder, "series", "--sample", 1)
    assert status == 0
    assert set(findings.query("status == 'skipped'").stage) == {"factorize"}
    assert not computed(run(folder, study))

    # A subject who joins shares the freed factors.
    np.save(folder / "series/responses/s3.npy", np.load(folder / "series/responses/s1.npy")[:, ::-1])
    joined = run(folder, study)
    assert (computed(joined)["factorize"], computed(joined)["fit"]) == (0, 3)
    for model in ("one", "wide_first"):
        np.testing.assert_allclose(joined.map("s3", model)[::-1], joined.map("s1", model), atol=1e-5)


def test_gc_leaves_the_factors_of_a_run_that_may_be_running(today):
    (record,) = today.glob("store/runs/trials/*/run.json")
    record.unlink()
    assert "Freed 0 set(s)" in gc(today, "--factors", "--delete")
    assert len(factor_folders(today)) == 2


def test_renaming_solver_classes_and_reordering_their_fields_breaks_no_store(today, tmp_path):
    code = shutil.copytree(Path(cortiflow.__file__).parent, tmp_path / "code/cortiflow")
    edits = {
        "KernelSolver": "DualSolver",
        "RidgePath": "ScoredPath",
        "held_features": "left_out",
        "    nearly_diagonal: list[bool]\n": "",
        "    inverses: list[Tensor]\n": "    nearly_diagonal: list[bool]\n    inverses: list[Tensor]\n",
        "        inverses,\n        nearly_diagonal,\n": "        nearly_diagonal,\n        inverses,\n",
    }
    for old, new in edits.items():
        files = [file for file in code.glob("ridge/*.py") if old in file.read_text()]
        assert files, old
        for file in files:
            file.write_text(file.read_text().replace(old, new))
    program = f"""
from pathlib import Path
from cortiflow.ridge.kernel import DualSolver
import test_factors
test_factors.assert_as_released(Path({str(today)!r}), "trials", models=test_factors.ONE_BAND["trials"])
"""
    paths = os.pathsep.join([str(code.parent), str(Path(__file__).parent), *sys.path])
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["subprocess.Popen", "cortiflow.stage.Tolerance", "cortiflow.ridge.folds.make_folds"])
def test_a_stored_outline_can_name_only_a_solver_s_parts(tmp_path, name):
    artifact = ArtifactWriter(locate(tmp_path))
    artifact.write("solver.json", json.dumps({"class": name, "fields": {}}).encode())
    with pytest.raises(StoreError, match="no part of a solver"):
        load_solver(artifact, "cpu")
