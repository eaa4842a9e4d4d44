"""Events as public datasets have them: catch trials, parts of one sound, and times in other units."""

import re
import shutil

import nibabel
import numpy as np
import pytest
import scipy.stats

from cortiflow.datasets.bids.kind import Bids
from cortiflow.errors import InputError, Problems
from cortiflow.simulate.bids import Scanner, simulate_listening, simulate_trials, write_table
from studies import listening_study, picture_study, run

SMALL = Scanner(grid=(5, 4, 4))


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    simulate_trials(folder / "trials", SMALL, n_sessions=1)
    simulate_listening(folder / "listening", SMALL)
    return folder


@pytest.fixture
def trials(originals, tmp_path):
    shutil.copytree(originals / "trials", tmp_path / "data")
    return tmp_path


@pytest.fixture
def listening(originals, tmp_path):
    shutil.copytree(originals / "listening", tmp_path / "data")
    return tmp_path


def described(folder, study):
    """The only subject's scan session and samples."""
    problems = Problems()
    dataset = Bids.model_validate(study["dataset"] | {"root": str(folder / "data")}).describe(problems)
    problems.raise_any()
    return dataset.subjects[0].scans[0].recording, dataset.subjects[0].samples


def rewrite_events(folder, change):
    """`change` takes a run's rows that name a stimulus, with numbers for their times, and returns its new rows."""
    for path in (folder / "data").rglob("*_events.tsv"):
        header, *rows = (line.split("\t") for line in path.read_text().splitlines())
        write_table(path, header, change([[float(row[0]), float(row[1]), *row[2:]] for row in rows if row[2] != "n/a"]))


def test_catch_trials_do_not_leak_into_their_neighbours(trials):
    caught = {f"picture{number}" for number in range(90, 120)}
    rewrite_events(trials, lambda rows: [[*row[:2], "n/a", "n/a"] if row[2] in caught else row for row in rows])
    finished, truth = run(trials, picture_study(mask="none")), np.load(trials / "data/truth.npz")
    shown = [int(name.removeprefix("picture")) for name in finished.trials["stimulus"].to_pylist()]
    assert sorted(shown) == sorted([*range(90)] * 2)
    betas, planted = finished.betas("01")["1"][:][:, truth["tuned"]], truth["betas"][shown][:, truth["tuned"]]
    assert np.median(scipy.stats.pearsonr(betas, planted).statistic) > 0.85
    assert sum(about["catch_trials"] for about in finished.record["dataset"]["runs"]["01"].values()) == 60


@pytest.mark.parametrize("with_table", [True, False])
def test_r_and_pandas_mark_catch_trials_in_their_own_ways(trials, with_table):
    if not with_table:
        (trials / "data/stimuli.tsv").unlink()
    rewrite_events(trials, lambda rows: [[*row[:2], "NA", "NA"] for row in rows[:5]] + rows[5:])
    assert len(described(trials, picture_study())[0].catch_trials) == 20


def test_rests_and_button_presses_are_no_catch_trials(trials):
    def with_others(rows):
        presses = [[onset + 0.6, 0.5, "n/a", "n/a"] for onset, *_ in rows]
        between = [[onset + 1, 3, "n/a", "n/a"] for onset, *_ in rows]
        free_slots = [[36, 1, "n/a", "fixation"], [64, 1, "n/a", "n/a"], [92, "n/a", "n/a", "catch"]]
        return [*rows, *presses, *between, *free_slots, [64.7, 0.5, "n/a", "n/a"], [0, 12, "n/a", "n/a"]]

    rewrite_events(trials, with_others)
    recording, _ = described(trials, picture_study())
    assert recording.catch_trials.onset.tolist() == [64, 92] * 4
    assert set(recording.catch_trials.duration) == {1}


@pytest.mark.parametrize(
    ("onset", "duration", "message"),
    [
        (lambda t: 1000 * t, 1, "Are onsets in seconds"),
        (lambda t: 1000 * t if t == 16 else t, 1, "line 3: the onset 16000 is outside the run"),
        (lambda t: t + 1.7e9, 1, "Are onsets in seconds"),
        (lambda t: t / 60, 0, "onsets seem to count minutes"),
        (lambda t: round(t / 1.6), 1, "onsets seem to count volumes"),
        (lambda t: t, 1000, "Are durations in seconds"),
        (lambda t: t, 200, "events last about 200, but begin 4.6"),
        (lambda t: t, 17, "events last about 17"),
    ],
)
def test_trials_in_other_units_are_refused(trials, onset, duration, message):
    rewrite_events(trials, lambda rows: [[onset(row[0]), duration, *row[2:]] for row in rows])
    with pytest.raises(InputError, match=message):
        described(trials, picture_study())


def test_trials_that_end_halfway_are_taken_once_the_rest_has_a_row(trials):
    rewrite_events(trials, lambda rows: [row for row in rows if row[0] < 170])
    with pytest.raises(InputError, match="add a row for the rest"):
        described(trials, picture_study())
    rewrite_events(trials, lambda rows: [*rows, [172, 130, "n/a", "n/a"]])
    assert described(trials, picture_study())[0].samples.onset.max() == 168


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([(10_000, 300_000)], "Are onsets in seconds"),
        ([(10_000, 300)], "Are onsets in seconds"),
        ([(250, 300)], "Are onsets in seconds"),
        ([(10, 300_000)], "Are durations in seconds"),
        ([(10, 5)], "lasts 5, but its own times go on to 29"),
        ([(5, 150)], "lasts 150, but its own times go on to 29"),
        ([(0, 150), (170, 150)], "played on, paused or began again"),
        ([(0, 20), (25, 300)], "played on, paused or began again"),
        ([(0, 20), (25, 20)], "played on, paused or began again"),
    ],
)
def test_a_story_whose_clock_is_in_doubt_is_refused(listening, parts, message):
    rewrite_events(listening, lambda rows: [[*part, rows[0][2]] for part in parts])
    with pytest.raises(InputError, match=message):
        described(listening, listening_study())


@pytest.mark.parametrize("parts", [[(10, 13), (28, 282)], [(10 + 5 * n, 4 + (n == 59)) for n in range(60)]])
def test_a_sounds_clock_runs_on_through_its_rows(listening, parts):
    expected = described(listening, listening_study())[1].digest()
    rewrite_events(listening, lambda rows: [[*part, rows[0][2]] for part in parts])
    assert described(listening, listening_study())[1].digest() == expected


def test_a_clip_that_is_played_again_starts_again(listening):
    write_table(listening / "data/stimuli.tsv", ["stimulus", "time"], [[n, t] for n in "ab" for t in range(100)])
    rewrite_events(listening, lambda rows: [[onset, 100, "ab"["last" in rows[0][2]]] for onset in (10, 110, 210)])
    samples = described(listening, listening_study(test_stimuli="b"))[1]
    assert np.isclose(samples.time[samples.test], 0.95).sum() == 3


def test_halves_of_a_story_in_two_runs_are_not_taken_for_repeats(listening):
    table = listening / "data/stimuli.tsv"
    table.write_text(re.sub(r"story-2\t([\d.]+)", lambda m: f"story-1\t{float(m[1]) + 300}", table.read_text()))
    rewrite_events(listening, lambda rows: [[*rows[0][:2], rows[0][2].replace("2", "1")]])
    with pytest.raises(InputError, match=r"the times of 'story-1' go on to 59.* If these are its parts"):
        described(listening, listening_study())


@pytest.mark.parametrize("tr", [2, 3])
def test_repeats_with_unequal_dummy_volumes_have_a_noise_ceiling(listening, tr):
    for path in list((listening / "data").rglob("*run-4*")):
        shutil.copy(path, path.with_name(path.name.replace("run-4", "run-5")))
    table = next((listening / "data").rglob("*run-5*confounds*.tsv"))
    header, *rows = (line.split("\t") for line in table.read_text().splitlines())
    marked = [[*row, int(volume < 7)] for volume, row in enumerate(rows)]
    write_table(table, [*header, "non_steady_state_outlier02"], marked)
    assert np.median(run(listening, listening_study(tr=tr)).map("01", "m", "noise_ceiling")) > 0.98


def test_a_voxel_that_leaves_the_field_of_view_loses_only_that_run(listening):
    path = next((listening / "data").rglob("*run-2*preproc_bold.nii.gz"))
    image = nibabel.load(path)
    values = image.get_fdata(dtype=np.float32)
    values[0, 0, 0, 80:] = 0
    nibabel.Nifti1Image(values, image.affine, image.header).to_filename(path)
    finished = run(listening, listening_study(mask="none"))
    assert finished.targets["missing_rows"].to_pylist()[:2] == [156, 0]
    assert finished.map("01", "m")[0] > 0.6
