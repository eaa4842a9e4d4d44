"""What is computed again, and what is not."""

import shutil

import h5py
import numpy as np
import pytest

import cortiflow
from cortiflow import code_digest
from cortiflow.errors import InputError
from cortiflow.simulate.stories import simulate_stories
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.engines.running import freeze, plan_study
from cortiflow_pipelines.planning import model_tasks
from cortiflow_pipelines.workers.worker import Resources, run_tasks
from studies import computed, run, save, scene_study, story_study, with_one_band

RESOURCES = Resources("cpu", 1 << 30)


def test_only_what_depends_on_a_change_is_recomputed(stories):
    study = story_study()
    first = run(stories, study)
    fitting = {"fit": 2, "stats": 2, "summarise": 2}
    assert computed(first) == {
        "ingest": 2 + 7,
        "lexicon": 1,
        "features": 14,
        "responses": 2,
        "design": 2,
        **fitting,
    }
    again = run(stories, study, memory="1GiB", device="cpu", workers=2)
    assert not computed(again)
    assert again.scores == first.scores
    assert {task["status"] for task in again.record["tasks"]} == {"cached"}
    recoloured = run(stories, study | {"report": {"colours": "viridis"}})
    assert [task["stage"] for task in recoloured.record["tasks"] if task["status"] == "computed"] == ["report"]

    study["statistics"] = {"fdr": 0.05}
    study["models"] = {"renamed": study["models"]["joint"]}
    study["dataset"]["train"].reverse()
    (stories / "data").rename(stories / "moved")
    study["dataset"]["root"] = "moved"
    assert computed(run(stories, study)) == {"summarise": 2}

    study["statistics"] = {"block": 5}
    assert computed(run(stories, study)) == {"stats": 2, "summarise": 2}
    study["models"]["renamed"]["alphas"] = [1e2, 1e4]
    assert computed(run(stories, study)) == fitting
    study["models"]["alone"] = {"features": ["speech"]}
    assert computed(run(stories, study)) == {"compare": 2, "factorize": 1, **fitting}
    del study["models"]["alone"]
    study["models"]["renamed"]["delays"] = [2, 3]
    assert computed(run(stories, study)) == {"design": 2, **fitting}

    folder = stories / "moved/derivatives"
    with h5py.File(folder / "preprocessed_data/SIM02/harbour.hf5", "r+") as file:
        file["data"][0, 0] += 1
    one_subject = {"responses": 1, "fit": 1, "stats": 1, "summarise": 1}
    assert computed(run(stories, study)) == one_subject
    with h5py.File(folder / "english1000sm.hf5", "r+") as file:
        file["data"][0, 0] += 1
    assert computed(run(stories, study)) == {"lexicon": 1, "features": 7, "design": 1, **fitting}

    simulate_stories(stories / "larger", n_subjects=3, n_voxels=90, n_volumes=150)
    shutil.copytree(stories / "larger/derivatives/preprocessed_data/SIM03", folder / "preprocessed_data/SIM03")
    grown = run(stories, study)
    assert computed(grown) == {"ingest": 1, **one_subject}
    assert {task.get("subject") for task in grown.record["tasks"] if task["status"] == "computed"} == {"SIM03", None}

    assert cortiflow.open_run(stories / "store", "stories").subjects == ["SIM01", "SIM02", "SIM03"]
    assert cortiflow.open_run(stories / "store", "stories", first.record["id"]).scores == first.scores


def test_parallel_shards_give_the_serial_result(scenes, monkeypatch):
    serial = run(scenes, with_one_band(scene_study()))
    monkeypatch.setattr(model_tasks, "SHARD_TARGETS", 50)
    parallel = run(scenes, with_one_band(scene_study()), store="other", workers=2)
    assert len({task["key"] for task in parallel.record["tasks"] if task["stage"] == "fit"}) == 4
    assert parallel.scores["target"] == serial.scores["target"]
    np.testing.assert_allclose(parallel.scores["cv_r2"], serial.scores["cv_r2"], atol=1e-5)
    np.testing.assert_allclose(parallel.scores["r2"], serial.scores["r2"], atol=1e-4)


def test_shards_and_tiles_leave_permutation_results_alone(stories, monkeypatch):
    whole = run(stories, with_one_band(story_study()))
    monkeypatch.setattr(model_tasks, "SHARD_TARGETS", 40)
    monkeypatch.setattr("cortiflow.ridge.fitting.targets_per_tile", lambda *_: 16)
    split = run(stories, with_one_band(story_study()))
    tuned = whole.scores["r"].to_numpy() > 0.3
    for name in ("r", "p"):
        np.testing.assert_allclose(
            split.scores[name].to_numpy()[tuned], whole.scores[name].to_numpy()[tuned], atol=1e-3
        )


def test_a_missing_shard_is_named(scenes, monkeypatch):
    monkeypatch.setattr(model_tasks, "SHARD_TARGETS", 30)
    run(scenes, with_one_band(scene_study(subjects=["sim01"])))
    store = Store(locate(scenes / "store"))
    stats = plan_study(str(scenes / "study.yaml"), 1 << 30)[0].tasks[-3]
    shutil.rmtree(scenes / "store/artifacts" / stats.inputs["shard 1"])
    assert "its input 'shard 1' cannot be read" in run_tasks([stats], store, RESOURCES).message


def test_models_of_other_shards_are_compared(scenes, monkeypatch):
    study = scene_study(subjects=["sim01"])
    study["models"]["alone"] = {"features": "visual"}
    study["analyses"] = {"comparisons": [["joint", "alone"]]}
    whole = run(scenes, study).table("differences")
    monkeypatch.setattr(model_tasks, "SHARD_TARGETS", 40)
    np.testing.assert_allclose(run(scenes, study, store="other").table("differences")["p"], whole["p"], atol=1e-3)


def test_one_subjects_bad_data_does_not_waste_the_others_work(scenes):
    path = scenes / "data/responses/sim01.npy"
    good = np.load(path)
    np.save(path, 0 * good)
    with pytest.raises(InputError, match=r"responses \(subject sim01\): no target has data"):
        run(scenes, scene_study())
    assert not (scenes / "out").exists()
    with pytest.raises(InputError, match="no run of 'scenes' has succeeded"):
        cortiflow.open_run(scenes / "store", "scenes")
    np.save(path, good)
    assert computed(run(scenes, scene_study())) == {"ingest": 1, "responses": 1, "fit": 1, "stats": 1, "summarise": 1}


def test_a_worker_refuses_a_changed_file_or_other_code(scenes):
    store = Store(locate(scenes / "store"))
    plan, tables = plan_study(save(scenes, scene_study()), 1 << 30)
    freeze(plan, tables, store)
    task = plan.tasks[0]
    assert "another version" in run_tasks([task.model_copy(update={"code": "0"})], store, RESOURCES).message
    np.save(task.sources["file 0"].location, np.ones((1200, 90)))
    assert "has changed since the run was planned" in run_tasks([task], store, RESOURCES).message
    assert store.missing([task.key])


def test_the_manifest_records_how_an_artifact_was_made(scenes):
    finished = run(scenes, with_one_band(scene_study()))
    key = next(task["key"] for task in finished.record["tasks"] if task["stage"] == "fit")
    manifest = Store(locate(scenes / "store")).manifest(key)
    assert manifest["settings"] == {"what": None, "start": 0, "stop": 90, "keep_predictions": True}
    assert manifest["inputs"]["responses"]["key"] == finished.record["results"][0]["responses"]
    attempt = scenes / "store/artifacts" / key / manifest["attempt"]
    stored = {str(path.relative_to(attempt)): path.stat().st_size for path in attempt.rglob("*") if path.is_file()}
    assert manifest["sizes"] == stored
    assert set(manifest["files"]) == set(stored) >= {"scores.parquet", "bands.parquet"}
    assert manifest["peak_memory"] > 1e8
    assert manifest["versions"]["numpy"] == np.__version__


def test_code_counts_by_its_syntax_and_its_imports(tmp_path):
    def digest(stage, helper, unrelated="x = 1"):
        root = tmp_path / str(len(list(tmp_path.iterdir())))
        (root / "cortiflow").mkdir(parents=True)
        for name, text in {"work": stage, "helper": helper, "unrelated": unrelated}.items():
            (root / "cortiflow" / f"{name}.py").write_text(text)
        return code_digest.code_digest("cortiflow.work", root)

    stage = "def f():\n    from cortiflow import helper\n"
    original = digest(stage, "y = 0")
    assert digest('"""Doc."""\n' + stage + "# note", 'y = (0)\n"""Doc."""', "x = 2") == original
    assert len({original, digest(stage, "y = False"), digest(stage, "y = 1"), digest(stage + "g = f", "y = 0")}) == 4
