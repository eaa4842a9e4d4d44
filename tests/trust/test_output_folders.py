"""An output folder holds one run's results, and the user's own files stay."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cortiflow.errors import InputError
from cortiflow.origin import Origin
from cortiflow.record import RunRecord
from cortiflow.simulate.stories import simulate_stories
from cortiflow.store.folder import LocalLocation
from cortiflow.store.locate import locate
from cortiflow_pipelines.runs.output_folder import INCOMPLETE, OUTDATED, OutputFolder
from studies import invoke, run, scene_study, story_study

OWNER = Origin(id="0", label="s", settings={"name": "s"})
NAMES = st.sets(st.sampled_from(["a", "b", "maps/1/c", "maps/2/d"]))
MINE = ["notes.txt", "maps/sub-SIM02/thresholded.nii.gz", "tables/ages.tsv", "figures/poster.png", "audit/notes.txt"]


def visible(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".cortiflow" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def command(folder, name, *options, out="out"):
    study = folder / "study.yaml"
    status, text = invoke(name, study, *options, "--store", folder / "store", "--out", folder / out)
    assert status == 0, text
    return text


def speech_study(subjects, models):
    named = {name: {"features": "speech", "delays": [number + 1]} for number, name in enumerate(models)}
    return story_study(subjects=subjects) | {"models": named, "statistics": {"permutations": 9}}


FIRST = speech_study(["SIM01", "SIM02"], ["early", "late"]) | {"analyses": {"comparisons": ["early", "late"]}}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Two subjects and two models: run, exported and audited."""
    folder = tmp_path_factory.mktemp("exported")
    simulate_stories(folder / "data", n_subjects=2, n_voxels=30, n_volumes=60)
    run(folder, FIRST)
    command(folder, "export", "--only", "maps", "--only", "tables")
    command(folder, "audit", "--sample", 0, out="out/audit")
    return folder


@pytest.fixture
def folder(exported, tmp_path):
    for name in ("store", "out"):
        shutil.copytree(exported / name, tmp_path / name)
    (tmp_path / "data").symlink_to(exported / "data")
    return tmp_path


@pytest.mark.parametrize("has_a_list", [True, False], ids=["listed", "as release 0.1.0 left it"])
def test_after_a_smaller_run_the_folder_is_as_if_new(folder, has_a_list):
    for private in [] if has_a_list else list(folder.rglob(".cortiflow")):
        shutil.rmtree(private)
    for name in MINE:
        (folder / "out" / name).parent.mkdir(exist_ok=True)
        (folder / "out" / name).write_text("mine")
    pd.DataFrame({"age": [30]}).to_parquet(folder / "out/covariates.parquet")
    mine = {name: visible(folder / "out")[name] for name in [*MINE, "covariates.parquet"]}
    assert {"differences.parquet", "audit/audit.txt", "tables/scores.tsv"} <= set(visible(folder / "out"))

    run(folder, speech_study(["SIM01"], ["early"]))
    after = visible(folder / "out")
    (folder / "out").rename(folder / "reused")
    run(folder, speech_study(["SIM01"], ["early"]))
    assert set(after) == {*visible(folder / "out"), *mine}
    assert {name: after[name] for name in mine} == mine


def test_exports_stay_while_the_results_are_the_same_and_an_old_run_replaces_all(folder):
    before, first = set(visible(folder / "out")), json.loads((folder / "out/run.json").read_text())["id"]
    run(folder, FIRST)
    assert set(visible(folder / "out")) == before
    run(folder, speech_study(["SIM01"], ["other"]))
    old = ["stories", "--run", first]
    with pytest.raises(InputError, match="holds the results of run"):
        invoke("audit", *old, "--store", folder / "store", "--out", folder / "out")
    invoke("export", *old, "--only", "tables", "--store", folder / "store", "--out", folder / "out")
    assert json.loads((folder / "out/run.json").read_text())["id"] == first
    assert not [name for name in visible(folder / "out") if "other" in name]
    assert set(pd.read_parquet(folder / "out/scores.parquet").model) == {"early", "late"}


@pytest.mark.parametrize("fault", ["in a task", "in planning", "in the YAML"])
def test_a_failed_run_marks_the_results_that_it_did_not_replace(scenes, fault, capsys):
    study, file = scene_study(subjects="sim01"), scenes / "data/responses/sim01.npy"
    run(scenes, study)
    before, good = visible(scenes / "out"), np.load(file)
    np.save(file, {"in a task": 0 * good, "in planning": good[:5], "in the YAML": good}[fault])
    with pytest.raises(InputError):
        run(scenes, "models: [" if fault == "in the YAML" else study)
    after = visible(scenes / "out")
    assert b"NOT those of the latest run" in after.pop(OUTDATED)
    assert after == before
    assert "still those of an earlier one" in capsys.readouterr().out
    np.save(file, good)
    run(scenes, study)
    assert set(visible(scenes / "out")) == set(before)


def test_predictions_add_up_only_for_the_same_stimuli(scenes):
    run(scenes, scene_study() | {"models": {"m": {"features": "visual"}}})
    (scenes / "new.tsv").write_text("stimulus\na\nb\n")

    def predict(subject, rows):
        np.save(scenes / "new.npy", np.load(scenes / "data/visual.npy")[rows])
        options = ["--subject", subject, "--array", f"visual={scenes / 'new.npy'}"]
        command(scenes, "predict", scenes / "new.tsv", *options, out="new")
        return sorted(name.partition("_")[0] for name in visible(scenes / "new"))

    predict("sim01", [0, 1])
    assert predict("sub-SIM02", [0, 1]) == ["rows.tsv", "sub-sim01", "sub-sim02"]
    assert predict("sim02", [2, 3]) == ["rows.tsv", "sub-sim02"]


def write(location, run_id, names, study=None):
    record = RunRecord(format=1, state="succeeded", id=run_id, report=run_id, study=study or {}, tasks=[], failures=[])
    OutputFolder(location).write(record, OWNER, {"run": ((name, run_id.encode()) for name in names)})


def test_a_crash_at_any_step_leaves_no_mixture_and_is_made_good(tmp_path, monkeypatch):
    old, new = ["run.json", "a", "maps/1/b", "maps/2/c"], ["run.json", "a", "maps/1/b", "d"]
    steps_left = [0]

    def crashing(function):
        def step(*arguments):
            steps_left[0] -= 1
            if steps_left[0] < 0:
                raise OSError("the power is gone")
            return function(*arguments)

        return step

    for allowed in range(100):
        write(locate(out := tmp_path / str(allowed)), "old", old)
        steps_left[0] = allowed
        with monkeypatch.context() as patch:
            for name in ("write", "write_unsynced", "remove"):
                patch.setattr(LocalLocation, name, crashing(getattr(LocalLocation, name)))
            patch.setattr(shutil, "move", crashing(shutil.move))
            try:
                write(locate(out), "new", new)
                break
            except OSError:
                found = visible(out)
        is_marked = found.pop(INCOMPLETE, None)
        assert len(set(found.values())) <= 1
        assert is_marked or found in (dict.fromkeys(old, b"old"), dict.fromkeys(new, b"new"))
        assert allowed > len(new) or found == dict.fromkeys(old, b"old")
        write(locate(out), "third", ["run.json", "e"])
        assert visible(out) == {"run.json": b"third", "e": b"third"}
    assert 10 < allowed < 99


def test_what_the_user_wrote_or_changed_is_never_lost(tmp_path):
    write(locate(tmp_path), "old", ["kept", "dropped", "input"])
    for name in ("kept", "dropped", "report.html"):
        (tmp_path / name).write_text("mine")
    before = visible(tmp_path)
    with pytest.raises(InputError, match=r"did not write, under names that it needs: report\.html"):
        write(locate(tmp_path), "new", ["kept", "report.html"])
    assert visible(tmp_path) == before
    write(locate(tmp_path), "new", ["kept"], study={"group": str(tmp_path / "input")})
    after = visible(tmp_path)
    assert after.pop(next(tmp_path.glob("edited-*-kept")).name) == b"mine"
    assert after == {"kept": b"new", "dropped": b"mine", "report.html": b"mine", "input": b"old"}


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("123"), st.sampled_from(["run", "maps", "tables"]), NAMES), max_size=5))
def test_any_sequence_of_commands_leaves_the_latest_runs_files_and_no_others(tmp_path_factory, commands):
    out, expected, previous = tmp_path_factory.mktemp("out"), {}, None
    for run_id, kind, names in commands:
        files = ((name, run_id.encode()) for name in names)
        record = RunRecord(format=1, state="succeeded", id=run_id, report=run_id, study={}, tasks=[], failures=[])
        OutputFolder(locate(out)).write(record, OWNER, {kind: files})
        expected = (expected if run_id == previous else {}) | {kind: names}
        previous = run_id
        assert visible(out) == {name: run_id.encode() for own in expected.values() for name in own}


def test_on_s3(bucket):
    write(bucket / "out", "old", ["run.json", "maps/1/b"])
    (bucket / "out/maps/1/mine").write(b"mine")
    write(bucket / "out", "new", ["run.json", "a"])
    assert (bucket / "out").names() == [".cortiflow", "a", "maps", "run.json"]
    assert ((bucket / "out/maps/1").names(), (bucket / "out/a").read()) == (["mine"], b"new")
