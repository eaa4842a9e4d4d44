"""Records and audits of what release 0.1.0 wrote. Never write its fixture again: add another."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cortiflow
from cortiflow.errors import InputError
from cortiflow.record import RunRecord
from cortiflow.stage import EXACT
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.runs.audit.differences import difference
from studies import invoke, run, scene_study


def unpack(name, folder):
    with zipfile.ZipFile(Path(__file__).with_name(name)) as archive:
        archive.extractall(folder)


def stored(folder, name):
    return next(folder.glob(f"store/runs/*/*/{name}"))


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A study's store and raw data, with its plan pointed at where those now are."""
    monkeypatch.setattr("cortiflow.report.figures.figures", lambda scene: [])
    unpack("release-0.1.0.zip", tmp_path)
    plan = stored(tmp_path, "plan.json")
    old_root = json.loads(plan.read_text())["study"]["dataset"]["root"]
    plan.write_text(plan.read_text().replace(old_root, str(tmp_path / "data")))
    return tmp_path


def audit(folder, study="scenes"):
    status, text = invoke("audit", study, "--store", folder / "store", "--out", folder / "audit")
    return status, text, pd.read_parquet(folder / "audit/audit.parquet")


@pytest.mark.parametrize("name", ["failed", "single-trials", "stories"])
def test_a_released_record_loads_whole(released, name):
    content = json.loads((released / f"records/{name}.json").read_text())
    assert RunRecord.from_json(content, name).as_json() == content


def test_fields_that_a_later_release_adds_are_kept(released):
    content = json.loads((released / "records/single-trials.json").read_text())
    for part in (content, content["summary"][0], content["results"][0]["single_trials"][0], content["dataset"]):
        part["added"] = {"by": [1, None]}
    assert RunRecord.from_json(content, "run.json").as_json() == content


def test_the_record_of_a_run_that_could_not_be_planned_loads_whole(scenes):
    finished = run(scenes, scene_study())
    assert finished.record == json.loads((scenes / "out/run.json").read_text())
    (scenes / "data/visual.npy").unlink()
    with pytest.raises(InputError):
        run(scenes, scene_study())
    content = json.loads(max(scenes.glob("store/runs/*/*/run.json")).read_text())
    assert set(content) == {"format", "state", "id", "tasks", "failures"}
    assert RunRecord.from_json(content, "run.json").as_json() == content


def test_a_later_format_is_refused_and_not_taken_for_damage(released):
    record = stored(released, "run.json")
    record.write_text(json.dumps({"format": 2, "outcome": "good"}))
    with pytest.raises(InputError, match=r"run\.json is a run's record of format 2.*Upgrade Cortiflow"):
        cortiflow.open_run(released / "store", "scenes")
    for command in (["runs"], ["gc", "--delete"], ["export", "scenes", "--out", released / "out"]):
        with pytest.raises(InputError, match="Upgrade Cortiflow"):
            invoke(*command, "--store", released / "store")


def test_a_summary_needs_no_factors(released):
    finished = cortiflow.open_run(released / "store", "scenes")
    shutil.rmtree(released / "store/artifacts" / finished.record["results"][0]["factorize"])
    assert finished.summary() == json.loads(stored(released, "run.json").read_text())["summary"]


def test_its_audit_recomputes_what_fits_and_skips_the_rest(released):
    status, text, table = audit(released)
    assert status == 0, text
    assert set(table.query("check in ('checksums', 'raw input')").status) == {"passed"}
    recomputed = table.query("check == 'recomputed'")
    assert {"responses", "design"} <= set(recomputed.query("status == 'passed'").stage)
    assert set(recomputed.query("stage == 'fit'").status) == {"skipped"}  # Its two bands were searched otherwise.
    (stats,) = recomputed.query("stage == 'stats'").itertuples()
    assert stats.status == "skipped"
    assert "its recorded settings do not fit today's stage" in stats.detail


def test_an_input_that_the_stage_no_longer_has_is_a_reason_to_skip(released):
    file = stored(released, "plan.json")
    plan = json.loads(file.read_text())
    fit = next(task for task in plan["tasks"] if task["stage"] == "fit")
    fit["inputs"]["retired"] = fit["inputs"]["responses"]
    file.write_text(json.dumps(plan))
    (found,) = audit(released)[2].query("check == 'recomputed' and stage == 'fit'").itertuples()
    assert found.status == "skipped"
    assert "no input 'retired'" in found.detail


def test_its_audit_can_fail(released, monkeypatch):
    monkeypatch.setattr("cortiflow.design.regressors_stage.scaled", lambda values, mean, deviation: values - mean)
    np.save(released / "data/semantic.npy", np.load(released / "data/semantic.npy") + 1)
    status, _, table = audit(released)
    failed = {(found.check, found.stage) for found in table.query("status == 'failed'").itertuples()}
    assert status == 1
    assert {("raw input", "features"), ("recomputed", "design")} <= failed


def test_its_analyses_never_fail_for_what_their_inputs_lack(tmp_path):
    unpack("store-format-1.zip", tmp_path)
    recomputed = audit(tmp_path, "kept")[2].query("check == 'recomputed'")
    could_not_run = recomputed[(recomputed.status == "failed") & recomputed.difference.isna()]
    assert could_not_run.detail.str.contains(r"\.npy does not exist").all()  # This store comes without its raw data.
    assert set(recomputed.query("stage == 'cohort'").status) == {"skipped"}


def test_only_what_newer_code_adds_is_no_difference(tmp_path):
    store = Store(locate(tmp_path))
    store.initialise()

    def written(key, columns, *other_tables):
        with store.writing(key, {}) as artifact:
            for name in ("scores", *other_tables):
                artifact.write_result(name, pa.table(columns))
        return store.artifact(key)

    old = written("old", {"r": [0.5]})
    for new in (written("column", {"n": [3], "r": [0.5]}), written("file", {"r": [0.5]}, "controls")):
        assert difference("stats", old, new, EXACT, second_is_newer=True).size == 0
        assert difference("stats", old, new, EXACT).size == np.inf
        assert difference("stats", new, old, EXACT, second_is_newer=True).size == np.inf
    moved = written("moved", {"n": [3], "r": [0.75]})
    assert difference("stats", old, moved, EXACT, second_is_newer=True).size == 0.25
