"""Studies are never taken for one another, and a command uses the run that its study file describes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import cortiflow
from cortiflow.errors import InputError, StoreError
from cortiflow.simulate.scenes import simulate_scenes
from cortiflow_pipelines.engines.local import run_study
from studies import invoke

STORE = "cortiflow-store"


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("datasets")
    for seed, name in enumerate("AB"):
        simulate_scenes(folder / name / "data", n_subjects=2, n_targets=12, n_stimuli=100, seed=seed)
    return folder


@pytest.fixture(autouse=True)
def project(datasets, tmp_path, monkeypatch):
    """The working folder, with different data in A and B."""
    shutil.copytree(datasets, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cortiflow.report.figures.figures", lambda scene: [])


def write(file, subject="sim01", root="data", **settings):
    study = {
        "dataset": {"kind": "arrays", "root": root, "subjects": subject},
        "features": {"visual": {"kind": "array", "path": f"{root}/visual.npy"}},
        "models": {"m": {"features": "visual"}},
    }
    Path(file).write_text(yaml.safe_dump(study | settings))


def run(file, **settings):
    if settings or not Path(file).exists():
        write(file, **settings)
    return run_study(file, STORE, None).record["id"]


def used(study, *options):
    """The run that `export` says it uses."""
    status, text = invoke("export", study, "--only", "tables", *options)
    assert status == 0, text
    return text.split("Using run ")[1].split()[0]


def after_gc():
    assert invoke("gc", "--keep", 1, "--delete")[0] == 0
    return {path.parent.name for path in Path(STORE).glob("runs/*/*/run.json")}


def results():
    return {path.parent.name: json.loads(path.read_text())["id"] for path in Path("results").glob("*/run.json")}


def as_released():
    """Leave only what release 0.1.0 recorded, with the defaults that it had."""
    for file in [*Path().glob(f"{STORE}/runs/*/*/*.json"), *Path().glob("results/*/run.json")]:
        if file.name == "origin.json":
            file.unlink()
            continue
        record = {key: value for key, value in json.loads(file.read_text()).items() if key != "origin"}
        record["study"]["statistics"] = {"fdr": 0.01, "block": 10, "permutations": 9999}
        file.write_text(json.dumps(record))
    for private in list(Path().rglob(".cortiflow")):
        shutil.rmtree(private)


@pytest.mark.parametrize("second", [{}, {"name": "study"}, {"root": "../A/data", "seed": 1}], ids=str)
def test_two_studies_of_one_name(second):
    first = run("A/study.yaml")
    write("B/study.yaml", **second)
    with pytest.raises(InputError, match=r"B/study\.yaml has no run"):
        invoke("audit", "B/study.yaml")
    other = run("B/study.yaml")
    (handle,) = set(results()) - {"study"}
    assert results() == {"study": first, handle: other}
    assert [used(study) for study in ("A/study.yaml", "B/study.yaml", handle)] == [first, other, other]
    assert other in invoke("audit", "B/study.yaml", "--sample", 0)[1]
    assert other in Path(f"results/{handle}/audit/audit.txt").read_text()
    assert other not in invoke("runs", "A/study.yaml")[1]
    assert handle in invoke("runs")[1]
    with pytest.raises(InputError, match=f"(?s)2 studies .* named 'study'.*{handle} .*B/study.yaml"):
        cortiflow.open_run(STORE, "study")
    with pytest.raises(InputError, match="there is no run"):
        used("A/study.yaml", "--run", other)
    assert cortiflow.open_run(STORE, "study", first).record["id"] == first
    assert after_gc() == {first, other}


def test_studies_with_stores_of_their_own_do_not_share_a_folder():
    write("B/study.yaml")
    ids = {run("A/study.yaml"), run_study("B/study.yaml", "other-store", None).record["id"]}
    assert set(results().values()) == ids
    shutil.rmtree(STORE)
    assert run("A/study.yaml", seed=1) == results()["study"]


def test_a_study_that_is_gone_is_not_taken_for_a_new_one():
    first = run("A/study.yaml")
    Path("A/study.yaml").unlink()
    others = {run("B/study.yaml")}
    Path("C").mkdir()
    others.add(run("C/study.yaml", root="../A/data", seed=1))
    assert after_gc() == {first, *others}


def test_an_edited_moved_or_renamed_study_stays_itself():
    run("A/study.yaml")
    edited = run("A/study.yaml", subject="sim02")
    shutil.copytree("A", "copied")
    shutil.rmtree("A")
    assert used("copied/study.yaml") == edited
    run("copied/study.yaml")
    Path("copied").rename("moved")
    last = run("moved/study.yaml", subject="sim01")
    assert results() == {"study": last}
    assert cortiflow.open_run(STORE, "Study").record["id"] == last
    Path("moved/study.yaml").rename("moved/pilot.yaml")
    assert used("moved/pilot.yaml") == last
    assert {run("moved/pilot.yaml")} == after_gc()


def test_a_study_that_takes_the_place_of_another_stays_itself():
    _, second = run("A/study.yaml"), run("B/study.yaml")
    shutil.rmtree("A")
    Path("B").rename("A")
    assert used("A/study.yaml") == second


def test_another_folder_at_the_same_path_is_another_study():
    first = run("A/study.yaml")
    Path("A").rename("archived")
    Path("B").rename("A")
    second = run("A/study.yaml")
    assert (used("archived/study.yaml"), after_gc()) == (first, {first, second})


@pytest.mark.parametrize("released", [False, True])
def test_a_copy_of_a_whole_project_goes_on_as_the_original_would(monkeypatch, released):
    monkeypatch.chdir("A")
    first = run("study.yaml")
    if released:
        as_released()
    shutil.copytree(".", "../copy")
    monkeypatch.chdir("../copy")
    assert used("study.yaml") == first
    run("study.yaml")
    last = run("study.yaml", seed=1)
    assert (results(), after_gc()) == ({"study": last}, {last})


@pytest.mark.parametrize("command", [["export"], ["audit"], ["predict", "new.tsv"]], ids=lambda words: words[0])
def test_an_edit_since_the_run_is_refused(command):
    first = run("A/study.yaml")
    write("A/study.yaml", statistics={"fdr": 0.05})
    with pytest.raises(InputError, match=rf"edited since it was run \(statistics.fdr\).*--run {first}"):
        invoke(command[0], "A/study.yaml", *command[1:])


def test_what_counts_as_an_edit():
    first = run("A/study.yaml", seed=3)
    write("A/study.yaml")
    with pytest.raises(InputError, match=r"\(seed\)"):
        used("A/study.yaml")
    assert used("A/study.yaml", "--run", first) == used("study") == first
    run("A/study.yaml")
    write("A/study.yaml", seed=3, root="../A/./data", statistics={"FDR": "1e-2"})
    assert used("A/study.yaml") == first
    write("A/study.yaml", seed=3, root="../B/data")
    with pytest.raises(InputError, match=r"dataset\.root"):
        used("A/study.yaml")


@pytest.mark.parametrize("rows", [slice(None), slice(5)], ids=["in a task", "in planning"])
def test_a_failed_last_run_is_refused(rows):
    first = run("A/study.yaml")
    np.save("A/data/responses/sim01.npy", 0 * np.load("A/data/responses/sim01.npy")[rows])
    with pytest.raises(InputError):
        run("A/study.yaml")
    with pytest.raises(InputError, match=f"the last run .* failed.*--run {first}"):
        used("A/study.yaml")
    assert used("A/study.yaml", "--run", first) == first
    assert "a later run" in invoke("export", "study", "--only", "tables")[1]
    with pytest.warns(UserWarning, match="failed"):
        assert cortiflow.open_run(STORE, "study").record["id"] == first
    assert first in after_gc()


def test_runs_of_the_first_release_are_told_apart_and_carried_on():
    run("A/study.yaml", seed=1)
    first, other = run("A/study.yaml", seed=2), run("B/study.yaml")
    shutil.rmtree("results/study")
    next(Path("results").iterdir()).rename("results/study")  # B's had overwritten A's.
    as_released()
    assert [used(f"{name}/study.yaml") for name in "AB"] == [first, other]
    assert results() == {"study": other}
    assert after_gc() == {first, other}
    write("A/study.yaml")
    with pytest.raises(InputError, match=r"\(seed\)"):
        used("A/study.yaml")
    Path("B").rename("moved")
    assert used("moved/study.yaml") == other
    latest = [run("A/study.yaml"), run("moved/study.yaml")]
    assert results()["study"] == latest[1]
    assert after_gc() == set(results().values()) == set(latest)


def test_a_default_that_a_release_changed_is_no_edit():
    first = run("A/study.yaml")
    file = Path(STORE, "runs/study", first, "origin.json")
    origin = json.loads(file.read_text())
    origin["settings"]["statistics"] = {"fdr": 0.2, "since removed": 1}
    file.write_text(json.dumps(origin))
    assert used("A/study.yaml") == first


@pytest.mark.parametrize(
    ("files", "content"),
    [(["run.json"], '{"state": "succeeded"}'), (["plan.json"], "[1"), (["run.json", "plan.json", "origin.json"], "")],
)
def test_a_damaged_record_concerns_its_own_run_alone(files, content):
    damaged = run("A/study.yaml")
    needed = set(Path(STORE).glob("artifacts/*/manifest.json"))
    sound = run("A/study.yaml", subject="sim02")
    for name in files:
        Path(STORE, "runs/study", damaged, name).write_text(content)
    Path(STORE, "runs/study/.DS_Store").touch()
    assert "damaged" in next(line for line in invoke("runs")[1].splitlines() if damaged in line)
    assert used("A/study.yaml") == cortiflow.open_run(STORE, "study").record["id"] == sound
    with pytest.raises((InputError, StoreError), match="damaged"):
        invoke("audit", "study", "--run", damaged)
    assert after_gc() == {damaged, sound}
    assert all(file.exists() for file in needed)
    assert "Removed 1 run(s)" in invoke("gc", "--forget", damaged, "--delete")[1]
    assert not all(file.exists() for file in needed)
    assert damaged not in invoke("runs")[1]
    assert invoke("audit", "study", "--sample", 0)[0] == 0


def test_a_damaged_last_run_does_not_displace_the_one_before():
    sound, damaged = run("A/study.yaml"), run("A/study.yaml")
    Path(STORE, "runs/study", damaged, "run.json").write_text("")
    with pytest.raises(InputError, match=f"has a damaged record.*--run {sound}"):
        used("A/study.yaml")
    assert (used("study"), after_gc()) == (sound, {sound, damaged})


def test_a_tables_rows_are_chosen_in_any_letter_case():
    run("A/study.yaml", subject=["sim01", "sim02"])
    finished = cortiflow.open_run(STORE, "study")
    expected = finished.band_scores.to_pandas().query("subject == 'sim02'").reset_index(drop=True)
    for subject in ("SIM02", "Sub-sim02"):
        found = finished.table("Band_Scores", Subject=subject, model="M", feature="VISUAL")
        pd.testing.assert_frame_equal(found.to_pandas(), expected)
        assert set(finished.table("accuracy", subject=subject, model="M")["subject"].to_pylist()) == {"sim02"}
        np.testing.assert_array_equal(finished.map(subject, "M", "R"), finished.map("sim02", "m"))
    assert len(finished.table("scores", target=3)) == 2
    with pytest.raises(InputError, match=r"there is no feature 'visula'.*Did you mean 'visual'"):
        finished.table("band_scores", feature="visula")
