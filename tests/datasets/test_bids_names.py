"""The same runs under the names that fMRIPrep's releases and raw datasets give them."""

import json
import shutil

import pytest

from cortiflow.datasets.bids.files import BidsFile
from cortiflow.datasets.bids.kind import Bids
from cortiflow.errors import InputError, Problems
from cortiflow.simulate.bids import Scanner, simulate_listening
from cortiflow.store.locate import locate
from cortiflow.surface.routes import Surface
from studies import listening_study

RELEASE_1_0 = {
    "space-T1w_desc-preproc_bold": "bold_space-T1w_preproc",
    "space-T1w_desc-brain_mask": "bold_space-T1w_brainmask",
    "space-T1w_desc-aparcaseg_dseg": "bold_space-T1w_label-aparcaseg_roi",
    "desc-confounds_timeseries": "bold_confounds",
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    simulate_listening(folder, Scanner(grid=(4, 3, 3), start_time=0))
    for path in folder.glob("derivatives/**/*.json"):
        path.unlink()
    return folder


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "data")


def subject(root, **settings):
    problems = Problems()
    dataset = Bids.model_validate(listening_study(root=str(root), subjects="01", **settings)["dataset"]).describe(
        problems
    )
    problems.raise_any()
    return dataset.subjects[0]


def content(found):
    """What is read of a subject, whatever its files are called."""
    recording = found.scans[0].recording
    samples = found.samples.stimulus.tolist(), found.samples.time.tolist(), found.samples.test.tolist()
    files = [file.location.read() for file in found.scans[0].files]
    return samples, files, recording.confounds.digest(), recording.has_drifts, found.mask.rule, found.n_targets


def rename(folder, pattern, old, *new):
    """Each of the files gets a copy under each new name."""
    for path in list(folder.glob(f"sub-01/func/{pattern}")):
        for text in new:
            shutil.copy(path, path.with_name(path.name.replace(old, text)))
        path.unlink()


def test_names_of_release_1_0(root, original):
    derived = root / "derivatives/fmriprep"
    for today, old in RELEASE_1_0.items():
        rename(derived, f"*{today}*", today, old)
    for path in derived.glob("sub-01/func/*_preproc.nii.gz"):
        path.with_name(path.name.replace("_preproc", "_variant-smoothAROMAnonaggr_preproc")).touch()
    for path in derived.glob("sub-01/func/*.tsv"):
        header, rows = path.read_text().split("\n", 1)
        path.write_text(header.title().replace("_", "").replace("Trans", "") + "\n" + rows)
    (derived / "sub-01/anat").mkdir()
    for name in ("space-orig_target-T1w_affine.txt", "target-fsnative_affine.txt"):
        (derived / f"sub-01/anat/sub-01_T1w_{name}").touch()
    assert content(subject(root)) == content(subject(original))
    assert subject(root).anatomy.files["transform"].name == "sub-01_T1w_target-fsnative_affine.txt"


@pytest.mark.parametrize(
    "name",
    ["bold_space-fsaverage5.L.func.gii", "space-fsaverage5_hemi-L.func.gii", "hemi-L_space-fsaverage5_bold.func.gii"],
)
def test_surface_names(name):
    file = BidsFile.parse(locate(f"sub-01_task-a_{name}"))
    assert file.entities == {"sub": "01", "task": "a", "space": "fsaverage5", "hemi": "L"}
    assert file.extension == ".func.gii"


@pytest.mark.parametrize("with_images", [False, True])
@pytest.mark.parametrize(
    ("sidecars", "events", "series", "confounds"),
    [
        (["_echo-1", "_echo-2"], "", "", ""),
        (["_echo-1", "_echo-2"], "_echo-1", "_echo-1", "_echo-1"),
        (["_part-mag", "_part-phase"], "_part-mag", "", "_part-mag"),
        (["_echo-1_part-mag", "_echo-1_part-phase"], "", "_part-mag", ""),
        (["_dir-AP"], "_dir-AP", "", ""),
        (["_dir-AP"], "", "", ""),
        (["_ce-none_dir-AP"], "", "_dir-AP", ""),
    ],
)
def test_entities_that_only_some_files_have(root, original, sidecars, events, series, confounds, with_images):
    rename(root, "*.json", "_bold", *(f"{text}_marker" for text in sidecars))
    rename(root, "*.json", "_marker", "_bold")
    for path in list(root.glob("sub-01/func/*.json")) * with_images:
        path.with_suffix(".nii.gz").touch()
    derived = root / "derivatives/fmriprep"
    for folder, pattern, old, added in [
        (root, "*.tsv", "_events", events),
        (derived, "*.nii.gz", "_space", series),
        (derived, "*.tsv", "_desc", confounds),
    ]:
        if added:
            rename(folder, pattern, old, added + old)
    assert content(subject(root)) == content(subject(original))


def test_a_run_that_may_come_from_two_raw_runs_is_not_guessed(root, original):
    rename(root, "*run-1*", "_run-1", "_dir-AP_run-1", "_dir-PA_run-1")
    with pytest.raises(InputError, match="not preprocessed in that space: sub-01_task-listen_dir-AP_run-1"):
        subject(root)
    assert content(subject(root, exclude="dir-PA")) == content(subject(original))


def test_a_run_is_not_taken_for_another_with_a_longer_name(root, original):
    (root / "sub-01/func/sub-01_task-listen_acq-late_run-1_events.tsv").write_text("onset\tduration\tstory\n")
    assert content(subject(root, exclude="acq-late")) == content(subject(original))


def test_echoes_count_only_where_they_were_not_combined(root, original):
    derived = root / "derivatives/fmriprep"
    for path in list(derived.glob("sub-01/func/*preproc_bold.nii.gz")):
        path.with_name(path.name.replace("space-T1w", "echo-1")).touch()
    assert content(subject(root)) == content(subject(original))
    rename(derived, "*space-T1w*", "_space", "_echo-1_space", "_echo-2_space")
    with pytest.raises(InputError, match="To keep one echo"):
        subject(root, space="T1w")
    assert content(subject(root, exclude="echo-1")) == content(subject(original))


@pytest.mark.parametrize("place", ["fmriprep-23.2.1", "fmriprep/fmriprep", "fMRIPrep_1.5/fmriprep"])
def test_output_folders(root, original, place):
    (root / "derivatives/fmriprep").rename(root / "moved")
    shutil.copytree(root / "moved", root / "derivatives" / place)
    assert content(subject(root)) == content(subject(original))


def test_old_releases_corrected_to_the_mean_slice_time(root):
    (root / "task-listen_bold.json").write_text(json.dumps({"SliceTiming": [0, 1, 0.5, 1.5]}))
    assert subject(root).scans[0].recording.start_times == [4.75] * 4
    (root / "derivatives/fmriprep/task-listen_bold.json").write_text('{"SliceTimingCorrected": false}')
    assert subject(root).scans[0].recording.start_times == [4] * 4


@pytest.mark.parametrize(
    ("folders", "anatomical", "expected"),
    [
        (["sub-01_ses-1", "sub-010_ses-1"], "", "sub-01_ses-1"),
        (["sub-01_ses-post+pre"], "", "sub-01_ses-post+pre"),
        (["sub-01/ses-1"], "", "sub-01/ses-1"),
        (["sub-01_ses-1", "sub-01_ses-1.long.sub-01"], "", "sub-01_ses-1"),
        (["sub-01_ses-1", "sub-01_ses-2"], "_ses-2", "sub-01_ses-2"),
        (["sub-01_ses-1", "sub-01_ses-2"], "", None),
    ],
)
def test_freesurfer_folders_with_sessions(root, folders, anatomical, expected):
    derived = root / "derivatives/fmriprep"
    locate(derived / f"sub-01/anat/sub-01{anatomical}_from-T1w_to-fsnative_mode-image_xfm.txt").write(b"")
    for folder in folders:
        for name in ("lh.white", "rh.white", "lh.pial", "rh.pial", "lh.sphere.reg", "rh.sphere.reg"):
            locate(derived / "sourcedata/freesurfer" / folder / "surf" / name).write(b"")
    surface = Surface(mesh="fsaverage5")
    if expected:
        assert str(surface.route(subject(root)).files["lh.white"]).endswith(f"freesurfer/{expected}/surf/lh.white")
    else:
        with pytest.raises(InputError, match="several reconstructions of sub-01: sub-01_ses-1, sub-01_ses-2"):
            surface.route(subject(root))
