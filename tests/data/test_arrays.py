from contextlib import ExitStack

import h5py
import nibabel
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import zarr
from nibabel import cifti2

from cortiflow.data.arrays import files_by_stem, open_array
from cortiflow.data.responses import RawFiles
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
    mark_as_matlab_73(path)


def mark_as_matlab_73(path):
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_sparse_matlab_73(path):
    matrix = scipy.sparse.csc_array(VALUES)
    with h5py.File(path, "w", userblock_size=512) as file:
        group = file.create_group("counts")
        group.attrs.update(MATLAB_class="double", MATLAB_sparse=len(VALUES))
        group.update(data=matrix.data, ir=matrix.indices.astype(np.uint64), jc=matrix.indptr.astype(np.uint64))
    mark_as_matlab_73(path)


def write_glmsingle_hdf5(path, in_matlab):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["R2"] = VOLUMES[..., 0]
        if in_matlab:
            file.create_dataset("modelmd", data=VOLUMES.T).attrs["MATLAB_class"] = "single"
        else:
            file["betasmd"] = VOLUMES
    if in_matlab:
        mark_as_matlab_73(path)


def write_parcels(path, samples):
    vertices = cifti2.BrainModelAxis.from_surface(np.arange(24), 30, "CortexLeft")
    parcels = cifti2.ParcelsAxis.from_brain_models([(f"area{n}", vertices[n : n + 1]) for n in range(24)])
    samples = samples or parcels
    cifti2.Cifti2Image(VALUES[: len(samples)], (samples, parcels)).to_filename(path)


def write_gifti_with_vertices(path):
    vertices = nibabel.gifti.GiftiDataArray(np.arange(24, dtype=np.int32), "NIFTI_INTENT_NODE_INDEX")
    path.write_bytes(nibabel.GiftiImage(darrays=[vertices, *map(nibabel.gifti.GiftiDataArray, VALUES)]).to_bytes())


WRITERS = {
    "afni.nii.gz": lambda path: nibabel.save(nibabel.Nifti1Image(VOLUMES[..., None, :], np.eye(4)), path),
    "afni.gii.dset": write_gifti_with_vertices,
    "a.ptseries.nii": lambda path: write_parcels(path, cifti2.SeriesAxis(0, 2, 50)),
    "a.pscalar.nii": lambda path: write_parcels(path, cifti2.ScalarAxis(["beta"] * 50)),
    "csr.npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.csr_array(VALUES)),
    "coo.npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.coo_matrix(VALUES)),
    "sparse.mat": lambda path: scipy.io.savemat(path, {"x": scipy.sparse.csc_array(VALUES), "names": ["ab", "cd"]}),
    "sparse73.mat": write_sparse_matlab_73,
    "glmsingle.hdf5": lambda path: write_glmsingle_hdf5(path, in_matlab=False),
    "glmsingle73.mat": lambda path: write_glmsingle_hdf5(path, in_matlab=True),
    "glmsingle.mat": lambda path: scipy.io.savemat(path, {"modelmd": VALUES.T, "HRFindex": np.ones(24)}),
    "glmsingle.npz": lambda path: np.savez(path, betasmd=VOLUMES, R2=VOLUMES[..., 0], noisepool=None),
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


def test_what_cannot_be_responses_says_what_to_do(tmp_path):
    write_parcels(tmp_path / "a.pconn.nii", None)
    np.save(tmp_path / "TYPED.npy", {"betasmd": VOLUMES})
    for name, advice in {
        "a.pconn.nii": "not a series",
        "TYPED.npy": "wanthdf5",
        "a+tlrc.HEAD": "3dAFNItoNIFTI",
    }.items():
        with pytest.raises(InputError, match=advice):
            read_all(tmp_path / name)


def test_names_are_read_from_under_any_suffix(tmp_path):
    names = ["a.dtseries.nii", "b.32k_fs_LR.dscalar.nii", "c.ptseries.nii", "d+tlrc.nii.gz", "e.shape.gii", "f.1.NPY"]
    for name in names:
        (tmp_path / name).touch()
    assert list(files_by_stem(locate(tmp_path))) == ["a", "b", "c", "d", "e", "f.1"]


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<f2", ">i2", "u1"])
@pytest.mark.parametrize("shape", [(50, 24), (2, 25, 24)])
@pytest.mark.parametrize("userblock", [0, 512])
def test_plain_hdf5_is_read_by_columns(tmp_path, dtype, shape, userblock):
    values = np.abs(40 * VALUES).astype(dtype)
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=userblock) as file:
        file["data"] = values.reshape(shape)
    with open_array(locate(tmp_path / "a.h5")) as file:
        np.testing.assert_array_equal(file.columns(slice(3, 11)), values[:, 3:11])


def test_other_hdf5_is_left_to_its_library(tmp_path):
    twelve_bits = h5py.h5t.STD_I16LE.copy()
    twelve_bits.set_precision(12)
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=512) as file:
        file.create_dataset("chunked", data=VALUES, chunks=(10, 8))
        file.create_dataset("compressed", data=VALUES, compression="gzip")
        file.create_dataset("unwritten", VALUES.shape, float, fillvalue=1)
        file.create_dataset("external", data=VALUES, external=[(tmp_path / "values", 0, VALUES.nbytes)])
        h5py.h5d.create(file.id, b"narrow", twelve_bits, h5py.h5s.create_simple(VALUES.shape))
        file["narrow"][...] = -1
        names = list(file)
    for name in names:
        with open_array(locate(tmp_path / "a.h5"), name) as file:
            assert file.columns is None, name


def test_a_large_offset_is_taken_off_alike_by_rows_and_by_columns(tmp_path):
    values = 1e9 * np.arange(1, 25) + VALUES
    values[:10, 3] = np.nan
    values[0, 4] = np.inf
    values[:, 5] = np.nan
    np.save(tmp_path / "a.npy", values)
    raw = RawFiles(variables=[None], rows=[(0, 50)], mask=None, centred=True)
    with ExitStack() as stack:
        (file,) = raw.open([locate(tmp_path / "a.npy")], [], None, {}, stack)
        by_rows = np.vstack([file.read(slice(0, 7)), file.read(slice(7, 50))]).astype(np.float32)
        by_columns = np.hstack([file.columns(slice(0, 4)), file.columns(slice(4, 24))]).astype(np.float32)
    np.testing.assert_array_equal(by_rows, by_columns)
    np.testing.assert_allclose(by_rows - by_rows[-1], values - values[-1], atol=1e-6)
