"""`cortiflow gc` and `cortiflow runs`."""

import time

import pytest

import cortiflow
from cortiflow.errors import InputError
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.engines.local import run_study
from cortiflow_pipelines.engines.running import freeze, plan_study
from cortiflow_pipelines.runs import collecting
from studies import computed, contents, invoke, save, scene_study, with_one_band


@pytest.fixture(params=["folder", "s3"])
def store(request, scenes, monkeypatch):
    monkeypatch.setattr("cortiflow.report.figures.figures", lambda scene: [])
    return Store(locate(scenes / "store") if request.param == "folder" else request.getfixturevalue("bucket") / "store")


def run(scenes, store, seed):
    return run_study(save(scenes, with_one_band(scene_study()) | {"seed": seed}), str(store.root), str(scenes / "out"))


def test_only_what_no_kept_run_needs_goes_and_only_when_told(scenes, store):
    old, new = run(scenes, store, 1), run(scenes, store, 2)
    unneeded, needed = (finished.record["results"][0]["stats"] for finished in (old, new))
    leftover = store.folder(needed) / "0123456789abcdef/scores.parquet"
    theirs = [
        store.root / name
        for name in (
            "notes.txt",
            "artifacts/mine/a",
            f"artifacts/{unneeded}/notes",
            f"runs/scenes/{old.record['id']}/notes",
        )
    ]
    for file in [leftover, *theirs]:
        file.write(b"x")
    before = store.root.total_size()
    assert (
        "Would remove 0 run(s), 0 artifact(s) and the leftovers of 1 task(s): 1 B"
        in invoke("gc", "--store", store.root)[1]
    )
    assert "Would remove 1 run(s), 9 artifact(s)" in invoke("gc", "--store", store.root, "--keep", 1)[1]
    assert store.root.total_size() == before
    assert "Removed 1 run(s), 9 artifact(s)" in invoke("gc", "--store", store.root, "--keep", 1, "--delete")[1]
    assert all(file.is_file() for file in theirs)
    assert (leftover.is_file(), store.missing([unneeded, needed])) == (False, {unneeded})
    assert old.record["id"] not in (listed := invoke("runs", scenes / "study.yaml", "--store", store.root)[1])
    assert new.record["id"] in listed
    assert invoke("audit", "scenes", "--store", store.root, "--out", scenes / "audit")[0] == 0
    assert not computed(run(scenes, store, 2))
    assert run(scenes, store, 1).scores == old.scores


def test_freed_factors_are_no_damage(scenes, store):
    weights = run(scenes, store, 1).weights("sim01", "joint", 0)["semantic"]
    before = store.root.total_size()
    assert "Freed 1 set(s)" in invoke("gc", "--store", store.root, "--factors", "--delete")[1]
    assert store.root.total_size() < before
    assert "factors" not in invoke("gc", "--store", store.root)[1]
    again = run(scenes, store, 1)
    assert not computed(again)
    assert again.weights("sim01", "joint", 0)["semantic"] == pytest.approx(weights, abs=1e-5)


def test_a_running_run_keeps_what_it_needs_even_if_it_starts_meanwhile(scenes, store, monkeypatch):
    old, _ = run(scenes, store, 1), run(scenes, store, 2)
    plan, tables = plan_study(save(scenes, with_one_band(scene_study()) | {"seed": 1}), 1 << 30)
    lease = collecting._lease
    monkeypatch.setattr(collecting, "_lease", lambda store: [freeze(plan, tables, store), lease(store)][1])
    assert "Removed 1 run(s), 0 artifact(s)" in invoke("gc", "--store", store.root, "--keep", 1, "--delete")[1]
    monkeypatch.setattr(collecting, "_lease", lease)
    assert "unfinished" in invoke("runs", "--store", store.root)[1]
    assert "Removed 0 run(s), 0 artifact(s)" in invoke("gc", "--store", store.root, "--keep", 1, "--delete")[1]
    assert not store.missing(task["key"] for task in old.record["tasks"])
    assert "Removed 1 run(s), 9 artifact(s)" in invoke("gc", "--store", store.root, "--forget", plan.id, "--delete")[1]


def test_a_run_waits_for_a_collector_that_began_before_it(scenes, monkeypatch):
    store, naps = Store(locate(scenes / "store")), []
    plan, tables = plan_study(save(scenes, scene_study()), 1 << 30)
    (store.root / "leases/expired.json").write(b'{"until": 5}')
    (file := store.root / "leases/held.json").write(b'{"until": %d}' % (time.time() + 600))
    monkeypatch.setattr(time, "sleep", lambda _: [naps.append(1), file.remove()])
    freeze(plan, tables, store)
    assert naps == [1]


def test_what_is_no_store_of_this_format_is_refused(scenes):
    (scenes / "artifacts" / ("a" * 32) / ("b" * 16)).mkdir(parents=True)
    with pytest.raises(InputError, match="there is no store at"):
        invoke("gc", "--store", scenes, "--delete")
    (scenes / "cortiflow-store.json").write_text('{"format": 2}')
    before = contents(scenes)
    for command in (["gc", "--delete"], ["runs"], ["export", "scenes"]):
        with pytest.raises(InputError, match="is a store of format 2; this Cortiflow reads format 1"):
            invoke(*command, "--store", scenes)
    with pytest.raises(InputError, match="format 2"):
        cortiflow.open_run(scenes, "scenes")
    assert contents(scenes) == before
