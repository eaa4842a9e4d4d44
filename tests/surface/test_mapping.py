import h5py
import nibabel
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cortiflow.data.targets import Targets
from cortiflow.errors import InputError
from cortiflow.store.locate import locate
from cortiflow.surface import SurfaceMap
from cortiflow.surface.files import read_coordinates, read_itk_affine, read_matrix
from cortiflow.surface.labels import load_labels


def test_smaller_fsaverages_are_each_hemispheres_first_vertices():
    whole = SurfaceMap.identity(327_684)
    np.testing.assert_array_equal(whole.on_mesh("fsaverage5")(np.arange(327_684)), np.r_[:10_242, 163_842:174_084])
    with pytest.raises(InputError, match="order their vertices differently"):
        whole.on_mesh("fsaverage4")


def test_missing_voxels_leave_no_holes_and_no_zeros():
    mapping = SurfaceMap(scipy.sparse.csr_array([[0.5, 0.5], [0, 0]]))
    np.testing.assert_array_equal(
        mapping([[2, np.nan], [2, 4], [np.nan] * 2]), [[2, np.nan], [3, np.nan], [np.nan] * 2]
    )


@given(st.integers(0, 10**6))
def test_lines_are_sampled_as_a_plain_loop_does(seed):
    rng = np.random.default_rng(seed)
    affine = nibabel.affines.from_matvec(Rotation.random(rng=rng).as_matrix() * [2, -3, 2.5], rng.normal(size=3))
    volume = np.where(rng.random((6, 5, 4)) < 0.8, rng.normal(size=(6, 5, 4)), np.nan)
    ends = rng.uniform(-2, 6, (2, 20, 3))
    white, pial = nibabel.affines.apply_affine(affine, ends)
    expected = []
    for start, stop in zip(*ends, strict=True):
        voxels = [np.rint(start + (stop - start) * (k + 0.5) / 64).astype(int) for k in range(64)]
        found = [volume[tuple(v)] for v in voxels if (v >= 0).all() and (v < volume.shape).all()]
        expected.append(np.nanmean(found) if np.isfinite(found).any() else np.nan)
    known = np.isfinite(volume)
    mapping = SurfaceMap.between_surfaces([white[:9], white[9:]], [pial[:9], pial[9:]], np.argwhere(known), affine)
    np.testing.assert_allclose(mapping(volume[known]), expected, atol=1e-4)


def test_registration_averages_the_nearest_and_the_unused_vertices():
    source, target = (
        np.stack([np.cos(a), np.sin(a), 0 * a], axis=1) for a in (np.array([0, 0.3, 2]), np.array([0.1, 1.8, 2.3]))
    )
    mapping = SurfaceMap.identity(6).registered([100 * source] * 2, [target] * 2)
    np.testing.assert_allclose(mapping([1.0, 3, 7, 10, 30, 70]), [2, 7, 7, 20, 70, 70])


def test_matrices_in_each_format(tmp_path):
    matrix = scipy.sparse.random_array((8, 5), density=0.5, format="csr", rng=0)
    scipy.sparse.save_npz(tmp_path / "a.npz", matrix.tocoo())
    layouts = {
        "new.hdf": {"voxel_to_fsaverage": matrix},
        "old.hdf": {"vox_to_fsavg_left": matrix[:4], "vox_to_fsavg_right": matrix[4:]},
    }
    for name, parts in layouts.items():
        with h5py.File(tmp_path / name, "w") as file:
            file.update(
                {
                    f"{key}_{a}": getattr(m, a)
                    for key, m in parts.items()
                    for a in ("data", "indices", "indptr", "shape")
                }
            )
    for name in ("a.npz", *layouts):
        np.testing.assert_array_equal(read_matrix(locate(tmp_path / name)).toarray(), matrix.toarray())


def test_itk_affines_are_in_lps_about_a_centre(tmp_path):
    (tmp_path / "x.txt").write_text(
        "#Insight\nTransform: A\nParameters: 0 -1 0 1 0 0 0 0 1 1 2 3\nFixedParameters: 10 0 0\n"
    )
    # RAS (-11, 0, 0) is LPS (11, 0, 0); it turns about (10, 0, 0) to (10, 1, 0), and moves to (11, 3, 3).
    np.testing.assert_allclose(read_itk_affine(locate(tmp_path / "x.txt")) @ [-11, 0, 0, 1], [-11, -3, 3, 1])


def test_the_yeo_volume_maps_to_the_surface_labels(real_data):
    atlases = real_data / "atlases"
    image = nibabel.load(atlases / "mni152/Yeo7_FSLMNI2mm.nii.gz")
    targets = Targets.of_volume(np.ones(image.shape[:3], bool), image.affine)
    points = read_coordinates(locate(atlases / "fsaverage/regfusion_RF_ANTs_MNI152_to_fsaverage.npz"))
    mapped = (
        SurfaceMap.at_points(points, targets.voxels, image.affine)
        .on_mesh("fsaverage5")
        .labels(image.get_fdata().ravel())
    )
    yeo = load_labels("yeo", folder=atlases / "fsaverage5")
    for half in (slice(yeo.n_left), slice(yeo.n_left, None)):
        assert (mapped[half] == yeo.values[half])[yeo.values[half] > 0].mean() >= 0.94
    assert (yeo.names[1], yeo.names[7], len(yeo.names)) == ("visual", "default", 7)


def test_wang_areas_have_their_names_even_where_a_mesh_has_none_of_them(real_data):
    full, small = (load_labels("Wang", mesh, real_data / "atlases/fsaverage") for mesh in (None, "fsaverage5"))
    assert [(half > 0).sum() for half in np.split(full.values, 2)] == [13_505, 13_143]
    assert (small.names[12], small.names[17], small.names[23]) == ("TO2", "V3A", "IPS5")
    assert ((small.values[:10_242] == 12).sum(), (small.values[10_242:] == 23).sum()) == (2, 0)


def test_gifti_labels_are_joined_by_name(tmp_path):
    for side, names in (("L", ["???", "a", "b"]), ("R", ["???", "b", "c"])):
        table = nibabel.gifti.GiftiLabelTable()
        for key, name in enumerate(names):
            table.labels.append(nibabel.gifti.GiftiLabel(key))
            table.labels[-1].label = name
        array = nibabel.gifti.GiftiDataArray(np.int32([0, 1, 2]), "label")
        nibabel.GiftiImage(darrays=[array], labeltable=table).to_filename(tmp_path / f"hemi-{side}_x.label.gii")
    labels = load_labels(tmp_path / "hemi-L_x.label.gii")
    assert [labels.names.get(value) for value in labels.values] == [None, "a", "b", None, "b", "c"]
