import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
import zarr
from zarr.abc.store import OffsetByteRequest, RangeByteRequest, SuffixByteRequest
from zarr.core.buffer import default_buffer_prototype

from cortiflow.compute.tiles import tiles, writing_behind
from cortiflow.errors import InputError, StoreError
from cortiflow.store import folder
from cortiflow.store.locate import locate
from cortiflow.store.memo import remembered
from cortiflow.store.store import Store

VALUES = np.arange(60, dtype=np.float32).reshape(6, 10)


@pytest.fixture(params=["tmp_path", "bucket"])
def store(request):
    return Store(locate(request.getfixturevalue(request.param)))


def write(store, key="key", values=VALUES):
    with store.writing(key, {"stage": "test"}) as artifact:
        artifact.write_array("a", values, ["sample", "target"], {"target": 4})
        artifact.write_table("t", pa.table({"first": [float(values[0, 0])]}))


def test_artifacts_are_plain_zarr_with_named_dimensions(store):
    write(store)
    array = zarr.open_array((store.artifact("key").folder / "a.zarr").zarr_store(), mode="r")
    assert (array.metadata.zarr_format, array.metadata.dimension_names) == (3, ("sample", "target"))
    np.testing.assert_array_equal(array[:], VALUES)
    np.testing.assert_array_equal(store.artifact("key").array("a")[:, 3:9], VALUES[:, 3:9])


def test_compressed_arrays_are_smaller_and_lose_nothing(store):
    values = np.random.default_rng(0).standard_normal((600, 700), np.float32)
    values[0, :3] = [np.nan, np.inf, -0.0]
    with store.writing("key", {}) as artifact, writing_behind() as write_behind:
        array = artifact.create_array("a", {"sample": 600, "target": 700}, {"target": 350}, compressed=True)
        for columns in tiles(700, 100):  # Several writes share a chunk.
            write_behind(array, np.s_[:, columns], values[:, columns])
    assert sum(store.manifest("key")["sizes"].values()) < 0.87 * values.nbytes
    plain = zarr.open_array((store.artifact("key").folder / "a.zarr").zarr_store(), mode="r")
    assert plain[:].tobytes() == values.tobytes()


def test_a_failed_last_write_is_not_lost():
    with pytest.raises(IndexError), writing_behind() as write_behind:
        write_behind(np.zeros(3), 5, 1)


def test_an_interrupted_write_leaves_no_artifact(store):
    def interrupted():
        with store.writing("key", {}) as artifact:
            artifact.write("file", b"half")
            assert store.missing(["key"]) == {"key"}
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (store.root / "artifacts" / "key").names() == []


def test_of_racing_writers_one_wins_whole(store):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda offset: write(store, values=VALUES + offset), range(8)))
    artifact = store.artifact("key")
    np.testing.assert_array_equal(artifact.array("a")[:], VALUES + artifact.table("t")["first"][0].as_py())
    assert len((store.root / "artifacts" / "key").names()) == 2


def test_a_damaged_or_lost_chunk_is_never_read_as_data(store):
    write(store)
    chunks = store.artifact("key").folder / "a.zarr/c/0"
    (chunks / "1").write(b"\1" + (chunks / "1").read()[1:])
    with pytest.raises(StoreError, match="is damaged"):
        store.artifact("key").array("a")[:, 4:8]
    chunks.remove_folder()
    with pytest.raises(StoreError, match="is missing"):
        store.artifact("key").array("a")[:, :4]


def test_a_store_of_another_format_is_refused(store):
    (store.root / "cortiflow-store.json").write(b'{"format": 99}')
    with pytest.raises(InputError, match="format 99"):
        Store(store.root)


def test_checksums_are_remembered_until_the_file_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_SETTLED_AFTER_SECONDS", -1)
    reads, checksum = [], folder._checksum
    monkeypatch.setattr(folder, "_checksum", lambda path: reads.append(path) or checksum(path))
    path = tmp_path / "large"
    path.write_bytes(bytes(2 << 20))
    first, before = locate(path).fingerprint(), path.stat()
    assert (locate(path).fingerprint(), len(reads)) == (first, 1)
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(b"\1" * (2 << 20))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert locate(path).fingerprint() != first


def test_zarr_may_ask_for_part_of_a_file(store):
    """Later releases of Zarr do so for uncompressed chunks."""
    write(store)
    files, chunk = store.artifact("key").array("a").store, VALUES[:, :4].tobytes()
    ranges = {RangeByteRequest(4, 12): chunk[4:12], OffsetByteRequest(90): chunk[90:], SuffixByteRequest(5): chunk[-5:]}
    for request, expected in ranges.items():
        assert asyncio.run(files.get("a.zarr/c/0/0", default_buffer_prototype(), request)).to_bytes() == expected


def test_a_commit_is_on_the_disk_before_it_can_be_seen(tmp_path, monkeypatch):
    store, manifest = Store(locate(tmp_path)), tmp_path / "artifacts/key/manifest.json"
    synced, fsync = {False: set(), True: set()}, os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: synced[manifest.exists()].add(os.fstat(file).st_ino) or fsync(file))
    write(store)
    assert synced[False] >= {path.stat().st_ino for path in (tmp_path / "artifacts").rglob("*")}
    assert (tmp_path / "artifacts").stat().st_ino in synced[False]
    assert manifest.parent.stat().st_ino in synced[True]


def test_a_file_and_its_new_folders_are_synced(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    locate(file := tmp_path / "runs/study/run.json").write(b"{}")
    assert synced == [path.stat().st_ino for path in (tmp_path, tmp_path / "runs", file, file.parent)]


@pytest.mark.parametrize("content", [b"", b'{\n "form', bytes(16)])
def test_a_damaged_marker_is_mended(store, content):
    (marker := store.root / "cortiflow-store.json").write(content)
    reopened = Store(store.root)
    assert (reopened.exists(), marker.read()) == (True, content)
    reopened.initialise()
    assert json.loads(marker.read()) == {"format": 1}


@pytest.mark.parametrize("damage", [lambda note: b"", lambda note: note[:-1], lambda note: note[:-1] + b"5"])
def test_a_damaged_memo_is_computed_again(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("CORTIFLOW_CACHE", str(tmp_path))
    remembered("test", b"state", lambda: 1234)
    (note,) = (tmp_path / "test").iterdir()
    note.write_bytes(damage(note.read_bytes()))
    assert remembered("test", b"state", lambda: 1234) == 1234
    assert remembered("test", b"state", pytest.fail) == 1234
