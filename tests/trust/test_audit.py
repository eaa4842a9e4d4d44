"""The audit passes on what is sound, and can fail."""

import json
from http.server import BaseHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

from cortiflow.simulate.bids import Scanner, simulate_trials
from cortiflow.store.locate import locate
from cortiflow_pipelines.workers import worker
from planted import PLANTED, stored
from services import serving
from studies import cohort_study, contents, invoke, picture_study, run, scene_study, story_study, with_one_band


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("cortiflow.report.figures.figures", lambda scene: [])


def audit(folder, *options):
    status, text = invoke(
        "audit", folder / "study.yaml", "--store", folder / "store", "--out", folder / "audit", *options
    )
    return status, text, pd.read_parquet(folder / "audit/audit.parquet")


def test_an_untouched_run_passes_and_is_left_alone(stories, monkeypatch):
    atlas = {"aligned": True, "atlas": {"model": "joint", "feature": "speech"}, "partition": "joint"}
    finished, pushed = run(stories, story_study() | {"analyses": cohort_study()["analyses"] | atlas}), []
    before = contents(stories / "store")

    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self):
            pushed.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.end_headers()

    with serving(Gateway) as url:
        monkeypatch.setenv("CORTIFLOW_PUSHGATEWAY", url)
        status, text, table = audit(stories, "--memory", "130MiB")
    assert (status, set(table.status)) == (0, {"passed"}), text
    assert (table.check == "recomputed").sum() == len(finished.record["tasks"])
    assert (table.check == "checksums").sum() == len(list(stories.glob("store/artifacts/*")))
    assert contents(stories / "store") == before
    assert "cortiflow_audit_failed_checks 0.0" in pushed[0]
    assert (stories / "audit/audit.txt").read_text() in text


@pytest.mark.parametrize(("expected", "plant"), PLANTED.items(), ids=[plant.__name__ for plant in PLANTED.values()])
def test_each_planted_fault_fails_at_its_stage(scenes, expected, plant):
    plant(run(scenes, scene_study()), locate(scenes))
    before, (status, text, table) = contents(scenes / "store"), audit(scenes)
    first = table.query("status == 'failed'").iloc[0]
    assert (status, first.check, first.stage) == (1, *expected[:2])
    assert expected[2] in first.detail
    assert f"The first stage that fails is {expected[1]}." in text
    assert contents(scenes / "store") == before


def test_a_changed_manifest_fails(scenes):
    file = (stored(run(scenes, scene_study()), "fit").folder.parent / "manifest.json").path
    file.write_text(file.read_text().replace('"device": "cpu"', '"device": "cqu"'))
    assert "manifest.json is damaged" in audit(scenes, "--sample", 0)[1]


def test_changed_code_matters_only_if_results_move(scenes, monkeypatch):
    run(scenes, scene_study())
    monkeypatch.setattr("cortiflow_pipelines.runs.audit.checks.versions", lambda: worker.versions() | {"numpy": "9"})
    status, text, table = audit(scenes, "--sample", 0.5)
    assert (status, list(table.query("status == 'changed'").what)) == (0, ["numpy"])
    assert table.query("check == 'recomputed'").groupby("stage").size().max() == 1
    assert list(audit(scenes, "--sample", 0.5)[2].key.dropna()) == list(table.key.dropna())
    monkeypatch.setattr("cortiflow.design.regressors_stage.scaled", lambda values, mean, deviation: values - mean)
    status, text, _ = audit(scenes)
    assert (status, "The first stage that fails is design." in text) == (1, True)


def test_factors_are_compared_by_what_they_do(scenes, monkeypatch):
    from cortiflow.ridge import components

    run(scenes, with_one_band(scene_study()))
    eigh = components.eigh
    monkeypatch.setattr(components, "eigh", lambda matrix: (lambda values, vectors: (values, -vectors))(*eigh(matrix)))
    status, text, table = audit(scenes)
    assert status == 0, text
    monkeypatch.setattr(
        components, "eigh", lambda matrix: (lambda values, vectors: (1.05 * values, vectors))(*eigh(matrix))
    )
    table = audit(scenes)[2]
    assert set(table.query("status == 'failed'").stage) == {"factorize"}


def test_two_runs_are_compared(tmp_path, device):
    simulate_trials(tmp_path / "data", Scanner())
    run(tmp_path, picture_study(), device="cpu")
    run(tmp_path, picture_study(), store="other", memory="20MiB", device=device)
    status, text, table = audit(tmp_path, "--against-store", tmp_path / "other")
    assert (status, "recomputed" in set(table.check)) == (0, False), text
    first = json.loads((tmp_path / "out/run.json").read_text())
    np.save(tmp_path / "data/features.npy", np.load(tmp_path / "data/features.npy") ** 3)
    run(tmp_path, picture_study())
    status, text, table = audit(tmp_path, "--against-store", tmp_path / "other", "--against", first["id"])
    assert (status, "The first stage that fails is features." in text) == (1, True)
    assert set(table.query("stage == 'glmsingle'").status) == {"passed"}
