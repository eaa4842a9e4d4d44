import json
import re
import shutil

import nibabel
import numpy as np
import pyarrow.parquet as pq
import pytest
import scipy.stats

from cortiflow.datasets.bids.confounds import ConfoundTable
from cortiflow.datasets.bids.files import BidsFile, Tree
from cortiflow.datasets.bids.finding import SubjectFiles
from cortiflow.errors import InputError
from cortiflow.simulate.bids import Scanner, simulate_listening, simulate_trials
from cortiflow.store.locate import locate
from studies import artifact, computed, cortiflow, listening_study, picture_study, problems, run, save

FUNC = "data/derivatives/fmriprep/sub-01/ses-1/func/sub-01_ses-1_task-view_run-0"


def assert_tuning_found(finished, tuned, least_r):
    r, q = (finished.map("01", "m", name) for name in ("r", "q"))
    assert np.median(r[tuned]) > least_r
    assert (q[tuned] < 0.01).mean() > 0.95
    assert (q[~tuned] < 0.01).mean() < 0.05


@pytest.mark.parametrize(
    ("space", "old_names"), [("T1w", False), ("fsaverage5", True), ("fsaverage5", False), ("fsLR", False)]
)
def test_planted_betas_are_recovered_from_every_format(tmp_path, space, old_names):
    simulate_trials(tmp_path / "data", Scanner(space, old_names=old_names))
    finished, truth = run(tmp_path, picture_study()), np.load(tmp_path / "data/truth.npz")
    count = 7 * 7 * 6 if space == "T1w" else 8 * 7 * 6  # The brain mask leaves out the last slice.
    tuned = truth["tuned"][:count]
    assert_tuning_found(finished, tuned, 0.85)
    betas = np.vstack([session[:] for session in finished.betas("01").values()])
    shown = [int(name.removeprefix("picture")) for name in finished.trials["stimulus"].to_pylist()]
    planted = truth["betas"][shown][:, :count]
    assert np.median(scipy.stats.pearsonr(betas[:, tuned], planted[:, tuned]).statistic) > 0.8
    assert betas[:, tuned].mean() == pytest.approx(planted[:, tuned].mean(), rel=0.15)
    for session in finished.record["single_trials"]:
        assert (session["model"], session["units"], session["n_components"]) == ("D", "percent", 3)
        assert session["reliability"]["B"] + 0.1 < session["reliability"]["D"]
    assert len(pq.read_table(tmp_path / "out/single_trial_fits.parquet")) == 2 * count
    places = finished.targets.select(["hemisphere", "vertex", "i"]).to_pylist()
    expected = {"T1w": [(None, None, 0), (None, None, 6)], "fsaverage5": [("L", 1, None), ("R", 167, None)]}
    assert [tuple(places[n].values()) for n in (1, -1)] == expected.get(space, [("L", 2, None), (None, None, 167)])


def test_a_new_scan_session_costs_one_more_glmsingle(tmp_path):
    simulate_trials(tmp_path / "data", Scanner(), n_sessions=1)
    run(tmp_path, picture_study(confounds=["motion", "framewise_displacement"]))
    simulate_trials(tmp_path / "data", Scanner(), n_sessions=2)
    grown = run(tmp_path, picture_study(confounds=["motion", "framewise_displacement"]))
    assert computed(grown) == {"ingest": 1, "glmsingle": 1, "responses": 1, "fit": 1, "stats": 1, "summarise": 1}


def test_continuous_runs_are_cleaned_masked_and_keep_their_clock(tmp_path):
    simulate_listening(tmp_path / "data", Scanner())
    finished = run(tmp_path, listening_study())
    voxels = np.ravel_multi_index([finished.targets[axis].to_numpy() for axis in "ijk"], (8, 7, 6))
    assert len(voxels) == 7 * 7 * 5  # the ribbon
    tuned = np.load(tmp_path / "data/truth.npz")["tuned"][voxels]
    assert_tuning_found(finished, tuned, 0.75)
    assert np.median(run(tmp_path, listening_study(confounds="none")).map("01", "m")[tuned]) < 0.7

    task = next(task for task in finished.record["tasks"] if task["stage"] == "clean")
    moments = json.loads((tmp_path / f"store/artifacts/{task['key']}/manifest.json").read_text())["inputs"]["moments"]
    np.testing.assert_allclose(artifact(tmp_path, moments["key"]).table("table")["time"][:2], [10.95, 12.95])
    func = tmp_path / "data/derivatives/fmriprep/sub-01/func"
    series = nibabel.load(next(func.glob("*run-1*bold.nii.gz"))).get_fdata().reshape(-1, 165)[voxels].T[2:]
    table = np.genfromtxt(next(func.glob("*run-1*.tsv")), names=True)[2:]
    nuisance = np.column_stack([np.vander(np.arange(163), 2), *(table[n] for n in table.dtype.names if "co" in n)])
    expected = (series - nuisance @ np.linalg.lstsq(nuisance, series)[0])[3:-4]
    np.testing.assert_allclose(artifact(tmp_path, task["key"]).array("part-0")[:], expected, atol=1e-3)


def test_runs_of_different_trs_are_resampled_to_the_studys(tmp_path):
    simulate_listening(tmp_path / "data", Scanner(), trs=(2, 0.8, 2.5, 1.5))
    assert "runs differ in TR" in problems(tmp_path, listening_study())[0]
    finished = run(tmp_path, listening_study(tr=2, mask="none"))
    assert_tuning_found(finished, np.load(tmp_path / "data/truth.npz")["tuned"], 0.75)


def test_the_sidecars_tr_wins_over_the_headers(tmp_path):
    simulate_trials(tmp_path / "data", Scanner(), n_sessions=1)
    path = tmp_path / f"{FUNC}1_space-T1w_desc-preproc_bold.nii.gz"
    image = nibabel.load(path)
    image.header.set_zooms((3, 3, 3, 1600))
    nibabel.Nifti1Image(np.asarray(image.dataobj), image.affine, image.header).to_filename(path)
    (tmp_path / f"{FUNC}1_space-T1w_desc-preproc_bold.json").write_text('{"StartTime": 0.95}')  # The TR is inherited.
    record = run(tmp_path, picture_study()).record
    assert "its header gives a TR of 1600; the sidecar's 1.6 s is used" in record["notes"][0]
    first = record["dataset"]["runs"]["01"]["sub-01_ses-1_task-view_run-01"]
    assert (first["tr"], first["dropped_volumes"], first["first_volume_seconds"]) == (1.6, 2, pytest.approx(4.15))


def test_not_available_is_filled_only_where_it_is_expected(tmp_path):
    (tmp_path / "c.tsv").write_text("trans_x\ttrans_x_derivative1\n1\tn/a\nn/a\t4\n3\t5\n")
    table = ConfoundTable(locate(tmp_path / "c.tsv"), 3)
    assert table.select(["trans_x_derivative1"])["trans_x_derivative1"].tolist() == [4, 4, 5]
    with pytest.raises(InputError, match=r"c.tsv, line 3: column 'trans_x' is n/a in row 2"):
        table.select(["trans_x"])


def test_real_confound_tables(real_data):
    from nilearn.interfaces.fmriprep.load_confounds_compcor import find_compcor

    for path in (real_data / "fmriprep_tables/nilearn").glob("*.tsv"):
        table = ConfoundTable(locate(path), 30)
        chosen = table.select(["compcor", "motion", "*derivative1", "framewise_displacement"])
        expected = find_compcor(json.loads(path.with_suffix(".json").read_text()), "anat_combined", 6)
        assert [name for name in chosen if "comp_cor" in name] == expected
        assert np.isfinite(list(chosen.values())).all()
        assert table.unsteady_volumes() == path.read_text().count("non_steady_state")


def test_real_file_names(real_data):
    listing = (real_data / "fmriprep_tables/ds000001-fmriprep/file_listing.txt").read_text().split()
    tree = Tree([BidsFile.parse(locate(name)) for name in listing if name.startswith("sub-10/")])
    files = SubjectFiles("10", Tree([]), tree, None)
    with pytest.raises(InputError, match="one of: MNI152NLin2009cAsym, fsaverage5, fsnative"):
        files.bolds(None, None, None, [])
    assert [
        (left.entities["run"], right.entities["hemi"])
        for left, right in files.bolds(None, "fsaverage5", None, ["run-02"])
    ] == [("1", "R"), ("3", "R")]
    bold = files.bolds(None, "mni152nlin2009casym", None, [])[0][0]
    assert files.mask(bold, ribbon=True)[0].name.endswith(
        "run-1_space-MNI152NLin2009cAsym_res-2_desc-aparcaseg_dseg.nii.gz"
    )


def test_check_names_the_file_the_run_and_the_cause(tmp_path):
    simulate_trials(tmp_path / "data", Scanner(), n_sessions=1)
    raw = tmp_path / "data/sub-01/ses-1/func"
    for change, expected in [
        ({"stimulus": "pictures"}, "run-01: there is no column 'pictures'"),
        ({"test_column": None, "test_runs": [4]}, "give it as 'category'"),
        ({"test_runs": [7]}, "there is no run label '7'"),
        ({"test_column": None}, "say what is held out"),
        ({"confounds": "global_signal"}, "run-01_desc-confounds_timeseries.tsv has no column"),
    ]:
        assert expected in "\n".join(problems(tmp_path, picture_study(**change)))
    shutil.copy(raw / "sub-01_ses-1_task-view_run-01_events.tsv", raw / "sub-01_ses-1_task-view_run-05_events.tsv")
    assert "not preprocessed in that space: sub-01_ses-1_task-view_run-05" in problems(tmp_path, picture_study())[1]
    table = tmp_path / f"{FUNC}2_desc-confounds_timeseries.tsv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:13]))
    (tmp_path / f"{FUNC}3_space-T1w_desc-preproc_bold.nii.gz").write_bytes(b"")
    found = "\n".join(problems(tmp_path, picture_study(exclude="run-5")))
    assert "run-02_desc-confounds_timeseries.tsv has 12 rows, but the run has 192 volumes" in found
    assert "run-03_space-T1w_desc-preproc_bold.nii.gz cannot be read" in found


def test_real_runs_give_betas_and_a_category_model(real_data, tmp_path):
    """One subject of Haxby et al. (2001): a slice through the ventral temporal cortex, in twelve runs."""
    source, raw, derived = real_data / "haxby2001", tmp_path / "sub-1/func", tmp_path / "derivatives/sub-1/func"
    for number in range(1, 13):
        name = f"sub-1_task-objects_run-{number:02}"
        for file, target in [
            (f"run{number:02}/bold_events.tsv", raw / f"{name}_events.tsv"),
            (f"run{number:02}/bold_1slice.nii.gz", derived / f"{name}_desc-preproc_bold.nii.gz"),
            ("mask_1slice.nii.gz", derived / f"{name}_desc-brain_mask.nii.gz"),
        ]:
            locate(target).write((source / file).read_bytes())
    (tmp_path / "task-objects_bold.json").write_text('{"RepetitionTime": 2.5}')
    categories = ["bottle", "cat", "chair", "face", "house", "scissors", "scrambledpix", "shoe"]
    rows = [["stimulus", *categories], *([name, *(str(int(name == c)) for c in categories)] for name in categories)]
    (tmp_path / "categories.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    study = {
        "dataset": {"kind": "bids", "root": ".", "category": "trial_type", "test_runs": [9, 10, 11, 12]},
        "features": {"category": {"kind": "array", "path": "categories.tsv"}},
        "models": {"category": {"features": "category"}},
    }
    done = cortiflow("run", save(tmp_path, study), "--store", "store", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    finished = run(tmp_path, study)
    assert finished.betas("1")[""].shape == (96, 530)
    assert np.isfinite(finished.betas("1")[""][:]).all()
    assert (finished.map("1", "category", "q") < 0.01).sum() >= 10

    rng = np.random.default_rng(0)
    for path in sorted(raw.iterdir())[8:]:
        header, *lines = (line.split("\t") for line in path.read_text().splitlines())
        shuffled = [[*line[:2], name] for line, name in zip(lines, rng.permutation(categories), strict=True)]
        path.write_text("".join("\t".join(row) + "\n" for row in [header, *shuffled]))
    assert not (run(tmp_path, study).map("1", "category", "q") < 0.01).any()


def test_sessions_with_and_without_repeats_are_written_together(tmp_path):
    simulate_trials(tmp_path / "data", Scanner())
    study = picture_study(stimulus=None, category="picture", test_column=None, test_sessions=[2], tasks="task-view")
    finished = run(tmp_path, study)
    assert [session["model"] for session in finished.record["single_trials"]] == ["D", "B"]
    assert pq.read_table(tmp_path / "out/single_trial_fits.parquet")["fraction"].null_count == 7 * 7 * 6
    assert finished.weights("sub-01", "m", 3)["planted"].shape == (1, 1, 6)


def test_settings_that_would_silently_do_nothing_are_named(tmp_path):
    simulate_trials(tmp_path / "data", Scanner(), n_sessions=1)
    one_category = {"stimulus": None, "category": "picture", "test_column": None, "test_stimuli": "picture1"}
    for change, expected in [
        ({"exclude": "ses-1_run-7"}, "'ses-1_run-7' matches no run"),
        ({"space": "MNI152"}, "no run has the space 'MNI152', only: T1w"),
        (one_category, "the test split has one category"),
    ]:
        assert expected in "\n".join(problems(tmp_path, picture_study(**change)))
    assert "'moton*' match no column" in run(tmp_path, picture_study(confounds="moton*")).record["notes"][0]


def test_showings_whose_onsets_jitter_are_still_repeats(tmp_path):
    simulate_listening(tmp_path / "data", Scanner(start_time=0))
    for path in list((tmp_path / "data").rglob("*run-4*")):
        shutil.copy(path, path.with_name(path.name.replace("run-4", "run-5")))
    events = tmp_path / "data/sub-01/func/sub-01_task-listen_run-5_events.tsv"
    events.write_text(events.read_text().replace("\n10\t", "\n10.013\t"))
    assert np.min(run(tmp_path, listening_study()).map("01", "m", "noise_ceiling")) > 0.999


def test_words_on_another_clock_or_outside_the_embedding_are_named(tmp_path):
    simulate_listening(tmp_path / "data", Scanner())
    embedding, table = tmp_path / "data/embedding.txt", tmp_path / "data/stimuli.tsv"
    embedding.write_text("".join(embedding.read_text().splitlines(keepends=True)[:10]))
    assert re.search(r"knows \d\d% of the words; it lacks w10", run(tmp_path, listening_study()).record["notes"][0])
    table.write_text(re.sub(r"(story-2\t[\d.]+)", r"\1e3", table.read_text()))
    with pytest.raises(InputError, match=r"the events of 'story-2' run from .* seconds on one clock"):
        run(tmp_path, listening_study())
