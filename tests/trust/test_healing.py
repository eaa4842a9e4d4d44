"""One run heals a store, however much of it is damaged."""

import os
import shutil

import pytest

from cortiflow.errors import StoreError
from cortiflow.store.artifact import MANIFEST, ArtifactWriter
from cortiflow.store.damage import unsound
from cortiflow.store.locate import locate
from cortiflow.store.store import DAMAGE_NOTE, Store
from cortiflow_pipelines.planning.plan import Plan
from studies import computed, invoke, run, save, scene_study, with_one_band

STUDY = scene_study(subjects=["sim01"])
FITTING = {"fit": 1, "stats": 1, "summarise": 1}


@pytest.fixture(scope="module")
def undisturbed(simulated, tmp_path_factory):
    shutil.copytree(simulated / "scenes", (folder := tmp_path_factory.mktemp("undisturbed")) / "data")
    return folder, run(folder, STUDY)


@pytest.fixture
def first(undisturbed, scenes):
    """A finished run, with a copy of its artifacts in the store of `scenes`."""
    shutil.copytree(undisturbed[0] / "store", scenes / "store", ignore=shutil.ignore_patterns("runs"))
    return undisturbed[1]


def data_files(folder, finished=None, stage=None):
    keys = [task["key"] for task in finished.record["tasks"] if task["stage"] == stage] if stage else ["*"]
    return [path for key in keys for path in folder.glob(f"store/artifacts/{key}/*/**/*") if path.is_file()]


def flip(path):
    path.write_bytes(bytes(byte ^ 1 for byte in path.read_bytes()[:8]) + path.read_bytes()[8:])


def rot(path):
    """Damage that no listing shows."""
    before = path.stat()
    flip(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def cut(path):
    before = path.stat()
    os.truncate(path, before.st_size // 2)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def assert_whole(folder):
    status, text = invoke("audit", "scenes", "--store", folder / "store", "--sample", 0, "--out", folder / "audit")
    assert status == 0, text


def test_a_power_cut_that_emptied_every_file(scenes, first):
    (scenes / "store/leases").mkdir()
    (scenes / "store/leases/left.json").touch()
    for path in (scenes / "store").rglob("*"):
        if path.is_file():
            path.write_bytes(b"")
    assert run(scenes, STUDY).scores == first.scores
    assert b'"format": 1' in (scenes / "store/cortiflow-store.json").read_bytes()
    assert_whole(scenes)


@pytest.mark.parametrize("damage", [cut, flip, os.unlink])
def test_damage_that_the_run_would_not_read_is_healed_and_nothing_else_recomputed(scenes, first, damage):
    for path in data_files(scenes, first, "design"):
        damage(path)
    assert computed(run(scenes, STUDY)) == {"design": 2}
    assert_whole(scenes)


def test_silent_damage_to_every_file(scenes, first):
    for path in data_files(scenes):
        rot(path)
    assert run(scenes, STUDY).scores == first.scores
    assert_whole(scenes)


def test_silent_damage_that_a_task_comes_upon(scenes, first):
    for stage in ("features", "design"):
        for path in data_files(scenes, first, stage):
            rot(path)
    study = STUDY | {"models": {"joint": {"features": ["visual", "semantic"], "alphas": [1, 100]}}}
    assert computed(run(scenes, study)) == {"features": 2, "design": 2} | FITTING
    assert_whole(scenes)


def test_damage_that_a_reader_met_makes_the_next_run_search_for_more(scenes, first):
    for path in data_files(scenes, first, "design"):
        rot(path)
    store = Store(locate(scenes / "store"))
    with pytest.raises(StoreError, match="Run again"), store.withdrawing_damage():
        store.artifact(first.record["results"][0]["designs"][0]).array("train")
    assert computed(run(scenes, STUDY)) == {"design": 2}
    assert not list(scenes.glob(f"store/artifacts/*/{DAMAGE_NOTE}"))


def test_what_followed_from_a_result_is_recomputed_if_that_comes_out_otherwise(scenes, monkeypatch):
    from cortiflow.ridge import components

    first = run(scenes, with_one_band(STUDY))
    eigh = components.eigh
    monkeypatch.setattr(components, "eigh", lambda matrix: (lambda values, vectors: (values, -vectors))(*eigh(matrix)))
    cut(data_files(scenes, first, "factorize")[0])
    assert computed(run(scenes, with_one_band(STUDY))) == {"factorize": 1, **FITTING}
    assert_whole(scenes)


def test_storage_that_damages_all_that_it_is_given_fails_the_run(scenes, monkeypatch):
    write = ArtifactWriter.write

    def faulty(self, name, data):
        write(self, name, data)
        if name.startswith("values.zarr/c"):
            flip((self.folder / name).path)

    monkeypatch.setattr(ArtifactWriter, "write", faulty)
    status, text = invoke("run", save(scenes, STUDY), "--store", scenes / "store", "--out", scenes / "out")
    assert (status, "is damaged" in text) == (1, True)


def test_a_whole_store_is_checked_without_reading_its_arrays(undisturbed, monkeypatch):
    store = Store(locate(undisturbed[0] / "store"))
    plan = Plan.model_validate_json(next(undisturbed[0].glob("store/runs/*/*/plan.json")).read_bytes())
    monkeypatch.setattr("cortiflow.store.artifact.Artifact.read", lambda self, name: pytest.fail(name))
    assert not unsound(store, plan.keys())


def test_damage_is_found_on_s3(bucket):
    store, keys = Store(bucket / "store"), ["whole", "cut", "lost", "empty manifest"]
    for key in keys:
        with store.writing(key, {}) as artifact:
            artifact.write("a/file", b"content")
    assert not unsound(store, [*keys, "absent"])
    (store.artifact("cut").folder / "a/file").write(b"con")
    assert unsound(store, keys) == {"cut"}
    (store.artifact("lost").folder / "a/file").remove()
    (store.folder("empty manifest") / MANIFEST).write(b"")
    assert unsound(store, keys) == set(keys[1:])
