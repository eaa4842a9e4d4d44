import h5py
import nibabel
import numpy as np
import pytest
import scipy.io
import zarr

from cortiflow.data.arrays import open_array
from cortiflow.data.targets import Targets
from cortiflow.errors import InputError
from cortiflow.store.locate import locate

VALUES = np.random.default_rng(0).normal(size=(50, 24)).astype(np.float32)
VOLUMES = VALUES.T.reshape(2, 3, 4, 50)


def write_hdf5(path, values=VALUES, **attributes):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["onsets"] = [0, 20]
        file.create_dataset("group/Y", data=values).attrs.update(attributes)


def write_matlab_73(path):
    write_hdf5(path, VALUES.T, MATLAB_class="single")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "c.npy": lambda path: np.save(path, VALUES),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(VALUES).astype(">f8")),
    "a.npz": lambda path: np.savez_compressed(path, run=np.arange(50), y=VALUES),
    "a.h5": write_hdf5,
    "v5.mat": lambda path: scipy.io.savemat(path, {"tr": 2, "betas": VALUES}),
    "v73.mat": write_matlab_73,
    "array.zarr": lambda path: zarr.save_array(path, VALUES),
    "group.zarr": lambda path: zarr.save_group(path, y=VALUES),
    "a.nii": lambda path: nibabel.save(nibabel.Nifti2Image(VOLUMES, np.eye(4)), path),
    "a.nii.gz": lambda path: nibabel.save(nibabel.Nifti1Image(VOLUMES, np.eye(4)), path),
    "a.mgh": lambda path: nibabel.save(nibabel.MGHImage(VOLUMES.reshape(24, 1, 1, 50), np.eye(4)), path),
    "a.mgz": lambda path: nibabel.save(nibabel.MGHImage(VOLUMES, np.eye(4)), path),
    "a.func.gii": lambda path: nibabel.save(
        nibabel.GiftiImage(darrays=[nibabel.gifti.GiftiDataArray(row) for row in VALUES]), path
    ),
}


def read_all(path, variable=None):
    with open_array(locate(path), variable) as file:
        return np.vstack([file.read(slice(0, 7)), file.read(slice(7, file.shape[0]))])


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_samples_by_targets(tmp_path, name):
    WRITERS[name](tmp_path / name)
    np.testing.assert_array_equal(read_all(tmp_path / name), VALUES)


@pytest.mark.parametrize("name", [name for name in WRITERS if "zarr" not in name])
def test_a_truncated_file_is_named(tmp_path, name):
    WRITERS[name](tmp_path / name)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read_all(tmp_path / name)


def test_columns_of_a_volume_go_back_where_they_came_from(tmp_path):
    WRITERS["a.nii"](tmp_path / "a.nii")
    with open_array(locate(tmp_path / "a.nii")) as file:
        np.testing.assert_array_equal(file.targets.to_volume(file.read(slice(3, 4))[0]), VOLUMES[..., 3])


def test_pycortex_columns_have_x_varying_fastest():
    mask = np.zeros((2, 3, 4), bool)
    mask[1, 0, 0] = mask[0, 0, 1] = True
    volume = Targets.of_volume(mask, np.eye(4), x_fastest=True).to_volume(np.array([10.0, 20]))
    assert (volume[1, 0, 0], volume[0, 0, 1], np.isfinite(volume).sum()) == (10, 20, 2)


def test_one_of_several_arrays_must_be_chosen(tmp_path):
    np.savez(tmp_path / "a.npz", train=VALUES, test=2 * VALUES)
    with pytest.raises(InputError, match=r"holds 2 arrays \(train, test\). Set 'variable'"):
        read_all(tmp_path / "a.npz")
    np.testing.assert_array_equal(read_all(tmp_path / "a.npz", "Test"), 2 * VALUES)


def test_pickles_and_dangling_links_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    with pytest.raises(InputError, match="pickled"):
        read_all(tmp_path / "objects.npy")
    (tmp_path / "link.npy").symlink_to(tmp_path / "annex")
    with pytest.raises(InputError, match="datalad get"):
        read_all(tmp_path / "link.npy")
