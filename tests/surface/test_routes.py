"""A blob is planted on the right precentral gyrus, and every route must find it there."""

import nibabel
import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.transform import Rotation

from cortiflow.simulate import cortex
from cortiflow.simulate.bids import Scanner, simulate_listening
from cortiflow.surface.labels import load_labels
from cortiflow.surface.wall import medial_wall
from studies import computed, listening_study, problems, run, story_study

MIDDLE = np.vstack([(cortex.fsaverage5("white", h)[0] + cortex.fsaverage5("pial", h)[0]) / 2 for h in cortex.SIDES])
CENTRE = 10_242 + np.linalg.norm(MIDDLE[10_242:] - [40, -12, 58], axis=1).argmin()
GRID = (20, 20, 18)


def affine(degrees, shift, axes=(1, 1, 1)):
    return nibabel.affines.from_matvec(
        Rotation.from_euler("xyz", degrees, True).as_matrix() @ (np.eye(3) * axes if np.ndim(axes) == 1 else axes),
        shift,
    )


TO_SCANNER = affine([8, -5, 12], [6, -25, 18])
ANATOMICAL = affine([10, 4, -7], [150, -160, 130], [[-1, 0, 0], [0, 0, 1], [0, -1, 0]])


def slab(to_space):
    """An oblique, left-handed grid around the blob, and which of its voxels are within 6 mm of the centre."""
    centre = nibabel.affines.apply_affine(to_space, MIDDLE[CENTRE])
    grid = affine([20, -15, 30], [0, 0, 0], (-2.5, 2.5, 3))
    grid[:3, 3] = centre - grid[:3, :3] @ [8, 11, 9]
    points = nibabel.affines.apply_affine(grid, np.argwhere(np.ones(GRID)))
    return grid, np.linalg.norm(points - centre, axis=1) < 6


def assert_on_the_blob(r):
    distance = np.linalg.norm(MIDDLE - MIDDLE[CENTRE], axis=1)
    assert np.nanmin(r[distance < 3]) > 0.6
    assert distance[r > 0.6].max() < 9
    assert np.isnan(r[:10_242]).all()


def test_the_blob_is_on_the_precentral_gyrus(real_data):
    aparc = load_labels("aparc", "fsaverage5", real_data / "atlases/fsaverage")
    assert aparc.names[aparc.values[CENTRE]] == "precentral"


def test_a_freesurfer_subject_before_and_after_fitting(tmp_path):
    to_t1w = affine([0, 0, 0], [5, -4, 3])
    grid, tuned = slab(to_t1w @ TO_SCANNER)
    simulate_listening(tmp_path / "data", Scanner("T1w", GRID, grid, tuned))
    study = {**listening_study(), "surface": {"mesh": "fsaverage5"}}
    assert "has no FreeSurfer folder" in problems(tmp_path, study)[0]
    derived = tmp_path / "data/derivatives/fmriprep"
    cortex.write_subject(derived / "sourcedata/freesurfer/sub-01", ANATOMICAL, TO_SCANNER)
    (derived / "sub-01/anat").mkdir()
    (derived / "sub-01/anat/sub-01_from-T1w_to-fsnative_mode-image_xfm.txt").write_text(
        "Parameters: 1 0 0 0 1 0 0 0 1 -5 4 3\nFixedParameters: 0 0 0\n"
    )
    after = run(tmp_path, study)
    assert_on_the_blob(after.surface_scores["r"].to_numpy())
    assert after.surface_scores.slice(10_242, 1).select(["hemisphere", "vertex"]).to_pylist() == [
        {"hemisphere": "R", "vertex": 0}
    ]
    before = run(tmp_path, {**study, "surface": {"space": "fsaverage5"}})
    assert computed(before) == {"to_cortex": 1, "responses": 1, "fit": 2, "stats": 1, "summarise": 1}
    assert_on_the_blob(before.map("01", "m"))
    assert set(before.targets["space"].to_pylist()) == {"fsaverage5"}


@pytest.mark.parametrize("route", ["coordinates", "template"])
def test_mni_volumes(tmp_path, route):
    shift = np.array([1, 2, 0.6])  # MNI152 is about this far from fsaverage's MNI305 here.
    grid, tuned = slab(affine([0, 0, 0], shift))
    simulate_listening(tmp_path / "data", Scanner("MNI152NLin2009cAsym", GRID, grid, tuned))
    np.savez(tmp_path / "fusion.npz", lh=MIDDLE[:10_242].T + shift[:, None], rh=MIDDLE[10_242:] + shift)
    surface = {"mesh": "fsaverage5", "coordinates": "fusion.npz" if route == "coordinates" else None}
    assert_on_the_blob(run(tmp_path, {**listening_study(), "surface": surface}).surface_scores["r"].to_numpy())


def test_a_subjects_own_vertices(tmp_path):
    order = np.random.default_rng(0).permutation(10_242)  # as in the simulated subject
    tuned = np.linalg.norm(MIDDLE - MIDDLE[CENTRE], axis=1)[np.r_[order, 10_242 + order]] < 6
    simulate_listening(tmp_path / "data", Scanner("fsaverage5", (2, 10_242, 1), tuned=tuned))
    for path in list((tmp_path / "data").rglob("*fsaverage5*")):
        path.rename(path.with_name(path.name.replace("fsaverage5", "fsnative")))
    cortex.write_subject(tmp_path / "subjects/01", ANATOMICAL, TO_SCANNER)
    finished = run(tmp_path, {**listening_study(), "surface": {"mesh": "fsaverage5", "freesurfer": "subjects"}})
    found = finished.surface_scores["r"].to_numpy() > 0.6
    np.testing.assert_array_equal(found, np.linalg.norm(MIDDLE - MIDDLE[CENTRE], axis=1) < 6)


def test_fsaverage_data_are_reduced_and_lose_their_medial_wall(tmp_path):
    simulate_listening(tmp_path / "data", Scanner("fsaverage5", (2, 10_242, 1)), trs=(4, 4, 4))
    (tmp_path / "fsaverage/label").mkdir(parents=True)
    for hemisphere, vertices in (("lh", [3, 5, 10_243]), ("rh", [0, 150_000])):
        lines = "".join(f"{vertex} 0.0 0.0 0.0 0.0\n" for vertex in vertices)
        (tmp_path / f"fsaverage/label/{hemisphere}.cortex.label").write_text(f"#!ascii label\n{len(vertices)}\n{lines}")
    study = {**listening_study(), "surface": {"space": "fsaverage5", "template": "fsaverage"}}
    assert np.flatnonzero(np.isfinite(run(tmp_path, study).map("01", "m", "q"))).tolist() == [3, 5, 10_242]
    assert "fewer than fsaverage6" in problems(tmp_path, {**study, "surface": {"space": "fsaverage6"}})[0]


def test_pycortex_folders_and_a_users_own_matrix(stories):
    """The first 30 of the 90 simulated voxels are tuned to words, and the last 30 to nothing."""
    folder = stories / "data/derivatives"
    grid, _ = slab(TO_SCANNER)
    near = np.linalg.norm(
        nibabel.affines.apply_affine(grid, np.argwhere(np.ones(GRID))) - (TO_SCANNER @ [*MIDDLE[CENTRE], 1])[:3], axis=1
    )
    mask = (near <= np.sort(near)[89]).reshape(GRID)
    transform = folder / "pycortex-db/SIM01/transforms/SIM01_auto"
    nibabel.Nifti1Image(mask.astype(np.uint8), np.eye(4)).to_filename(transform / "mask_thick.nii.gz")
    cortex.write_subject(folder / "freesurfer_subjdir/SIM01", ANATOMICAL, TO_SCANNER, folder / "pycortex-db/SIM01")
    cortex.write_pycortex_transform(transform, grid)
    study = {**story_study(subjects=["SIM01"]), "surface": {"mesh": "fsaverage5"}}
    finished = run(stories, study)
    mapped, volume = finished.surface_scores["r"].to_numpy(), finished.image("SIM01", "joint").get_fdata()
    (reached,) = np.nonzero(np.isfinite(mapped))
    assert CENTRE in reached
    assert np.linalg.norm(MIDDLE[reached] - MIDDLE[CENTRE], axis=1).max() < 11
    voxels = np.rint(nibabel.affines.apply_affine(np.linalg.inv(grid) @ TO_SCANNER, MIDDLE[reached])).astype(int)
    assert np.nanmedian(np.abs(volume[tuple(voxels.T)] - mapped[reached])) < 0.03

    scipy.sparse.save_npz(stories / "SIM01.npz", scipy.sparse.eye_array(2 * 40_962, 90).tocsr())
    own = run(stories, {**study, "surface": {"mesh": "fsaverage5", "matrix": "{subject}.npz"}})
    assert computed(own) == {"mapper": 1, "project": 1, "regions": 1, "summarise": 1}
    expected = np.where(medial_wall("fsaverage5")[:90], np.nan, finished.map("SIM01", "joint"))
    np.testing.assert_allclose(own.surface_scores["r"].to_numpy()[:90], expected, rtol=1e-6)
