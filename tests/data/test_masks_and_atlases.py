import nibabel
import numpy as np
import pytest
from nibabel.freesurfer import write_annot

from cortiflow.data.masks import Mask, read_mask
from cortiflow.data.targets import Targets
from cortiflow.errors import InputError
from cortiflow.store.locate import locate
from cortiflow.surface.labels import load_labels, read_target_labels

AFFINE = np.diag([3.0, 3, 3, 1])
DATA = Targets.of_volume(np.ones((13, 13, 13), bool), AFFINE)
COLOURS = np.array([[10, 0, 0, 0], [0, 20, 0, 0], [0, 0, 30, 0]])


def saved(folder, values, affine=AFFINE, dtype=None):
    nibabel.Nifti1Image(values, affine, dtype=dtype).to_filename(folder / "volume.nii")
    return locate(folder / "volume.nii")


@pytest.mark.parametrize("millimetres", [0.7, 1, 2])
@pytest.mark.parametrize(("inner", "outer"), [(0, 6), (0, 15), (13, 15)], ids=["small", "large", "ribbon"])
def test_a_finer_mask_keeps_its_volume_and_place(tmp_path, millimetres, inner, outer):
    centre = np.array([18.2, 17.1, 18.9])
    places = millimetres * np.moveaxis(np.indices([int(37 / millimetres)] * 3), 0, -1)
    radius = np.linalg.norm(places - centre, axis=-1)
    mask = (inner <= radius) & (radius <= outer)
    file = saved(tmp_path, mask.astype(np.uint8), np.diag([millimetres] * 3 + [1]))
    found = read_mask(Mask(file, "nonzero"), DATA)
    assert found.count == pytest.approx(mask.sum() * millimetres**3 / 27, rel=0.15)
    assert (
        np.abs(np.linalg.norm(3 * found.voxels - centre, axis=1) - (inner + outer) / 2).max()
        < (outer - inner) / 2 + 1.5
    )


def test_a_mask_smaller_than_a_voxel_keeps_that_voxel(tmp_path):
    mask = np.zeros((20, 20, 20), np.uint8)
    mask[7, 10, 13] = 1
    assert read_mask(Mask(saved(tmp_path, mask, np.eye(4)), "nonzero"), DATA).voxels.tolist() == [[2, 3, 4]]


@pytest.mark.parametrize(("dtype", "labels"), [(np.int16, [0, 3, 42, 2035]), (np.uint8, [0, 3, 42, 7])])
def test_labels_with_a_scale_factor(tmp_path, dtype, labels):
    values = np.resize(labels, DATA.grid)
    file = saved(tmp_path, values.astype(float), dtype=dtype)
    assert nibabel.load(str(file)).dataobj.slope != 1
    np.testing.assert_array_equal(read_target_labels({"left": file}, DATA).values, values.ravel())
    np.testing.assert_array_equal(read_mask(Mask(file, "nonzero"), DATA).voxels, np.argwhere(values))
    cortex = np.isin(values, [3, 42, 2035])
    np.testing.assert_array_equal(read_mask(Mask(file, "cortex"), DATA).voxels, np.argwhere(cortex))


def test_interpolated_labels_are_refused(tmp_path):
    with pytest.raises(InputError, match="whole number"):
        read_target_labels({"left": saved(tmp_path, np.resize([0, 1, 1.4, 2], DATA.grid), dtype=np.int16)}, DATA)


def regions_of(path):
    labels = load_labels(path)
    return [labels.names.get(value) for value in labels.values[: labels.n_left]]


@pytest.mark.parametrize(
    ("first", "region"), [("V1", "V1"), ("Background+FreeSurfer_Defined_Medial_Wall", None), ("L_???", None)]
)
def test_the_first_entry_of_an_atlas_counts_by_its_name(tmp_path, first, region):
    names, values = [first, "V2", "V3"], np.array([0, 1, 2, -1], np.int32)
    table = nibabel.gifti.GiftiLabelTable()
    for key, name in enumerate(names):
        table.labels.append(nibabel.gifti.GiftiLabel(key))
        table.labels[-1].label = name
    for side in ("lh", "rh"):
        write_annot(tmp_path / f"{side}.a.annot", values, COLOURS, names)
        image = nibabel.GiftiImage(labeltable=table, darrays=[nibabel.gifti.GiftiDataArray(values)])
        image.to_filename(tmp_path / f"{side}.a.label.gii")
    assert regions_of(tmp_path / "lh.a.annot") == regions_of(tmp_path / "lh.a.label.gii") == [region, "V2", "V3", None]


def test_a_colour_that_an_annot_does_not_list_is_no_region(tmp_path):
    for side in ("lh", "rh"):
        write_annot(path := tmp_path / f"{side}.a.annot", np.array([1, 1, 2]), COLOURS, ["unknown", "V2", "V3"])
        content = path.read_bytes()
        path.write_bytes(content[:8] + (11).to_bytes(4, "big") + content[12:])  # the first vertex's colour
    assert regions_of(tmp_path / "lh.a.annot") == [None, "V2", "V3"]
