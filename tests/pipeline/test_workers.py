"""Workers keep within a job's limits, and the death of one costs little."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortiflow.compute import limits
from cortiflow.compute.budget import PROCESS_BYTES, array_budget, memory_budget, most_processes
from cortiflow.planning.estimates import estimate
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.engines.running import freeze, plan_study
from cortiflow_pipelines.workers.pool import fitting_parts, run_locally
from cortiflow_pipelines.workers.processes import WorkerProcess
from cortiflow_pipelines.workers.worker import Resources
from studies import save, story_study

GIB = 1 << 30
V2 = "30 1 0:26 {shown} {root}/v2 rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = "31 1 0:27 {shown} {root}/memory rw - cgroup cgroup rw,memory\n"
V1 += "32 1 0:28 {shown} {root}/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct"
JOBS = {
    "Slurm, version 2": (
        V2,
        "/",
        "0::/slurm/job_7/step_0",
        {
            "v2/slurm/memory.max": 8 * GIB,
            "v2/slurm/job_7/memory.max": GIB,
            "v2/slurm/job_7/cpu.max": "250000 100000",
            "v2/slurm/job_7/step_0/memory.max": "max",
            "v2/slurm/job_7/step_0/cpu.max": "max 100000",
            "v2/slurm/job_8/memory.max": 1,
        },
    ),
    "systemd": (V2, "/", "0::/a.scope", {"v2/a.scope/memory.high": GIB, "v2/a.scope/cpu.max": "300000 100000"}),
    "a container, version 2": (V2, "/", "0::/", {"v2/memory.max": GIB, "v2/cpu.max": "300000 100000"}),
    "Slurm, version 1": (
        V1,
        "/",
        "5:pids:/other\n4:memory:/job_7/step_0\n3:cpu,cpuacct:/job_7\n0::/",
        {
            "memory/job_7/memory.limit_in_bytes": GIB,
            "memory/job_7/step_0/memory.limit_in_bytes": 2**63 - 4096,
            "memory/other/memory.limit_in_bytes": 1,
            "cpu,cpuacct/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/cpu.cfs_period_us": 100_000,
            "cpu,cpuacct/job_7/cpu.cfs_quota_us": 150_000,
            "cpu,cpuacct/job_7/cpu.cfs_period_us": 50_000,
        },
    ),
    "a job in a container, version 1": (
        V1,
        "/docker/abc",
        "4:memory:/docker/abc/job\n3:cpu,cpuacct:/docker/abc",
        {
            "memory/memory.limit_in_bytes": 2 * GIB,
            "memory/job/memory.limit_in_bytes": GIB,
            "cpu,cpuacct/cpu.cfs_quota_us": 300_000,
            "cpu,cpuacct/cpu.cfs_period_us": 100_000,
        },
    ),
}


@pytest.mark.parametrize(("mounts", "shown", "groups", "files"), JOBS.values(), ids=JOBS)
def test_a_job_of_one_gib_and_three_cpus(tmp_path, monkeypatch, mounts, shown, groups, files):
    described = {"cgroup": groups, "mountinfo": mounts.format(shown=shown, root=tmp_path)}
    for name, content in (files | described).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(limits, "_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    assert (memory_budget(), limits.usable_cpus()) == (int(0.6 * GIB), 3)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {5, 9})
    assert limits.usable_cpus() == 2


@given(st.integers(1, 1000 * GIB), st.integers(1, 256))
def test_the_workers_shares_fit_in_the_budget(memory, workers):
    count = min(workers, most_processes(memory))
    arrays = array_budget(memory, count)
    assert 0 < count * arrays <= memory
    assert memory < 2 * GIB or count * (arrays + PROCESS_BYTES) < memory
    assert array_budget(memory + (1 << 20), count) >= arrays


@pytest.fixture
def ingesting(stories):
    """A store, and nine tasks of one phase that need no torch."""
    store = Store(locate(stories / "store"))
    tasks = freeze(*plan_study(save(stories, story_study()), 8 * GIB), store)
    return store, [task for task in tasks if task.stage == "ingest"]


def test_a_killed_worker_fails_only_its_own_task_and_only_after_a_retry(ingesting, monkeypatch):
    store, tasks = ingesting
    deaths, begin = {tasks[1].key: 1, tasks[4].key: 2}, WorkerProcess.begin

    def fatal(worker, unit, *rest):
        if deaths.get(unit[0].key):
            deaths[unit[0].key] -= 1
            worker._process.kill()
        begin(worker, unit, *rest)

    monkeypatch.setattr(WorkerProcess, "begin", fatal)
    monkeypatch.setattr("cortiflow_pipelines.workers.pool.usable_cpus", lambda: 2)
    failures = run_locally(tasks, store, Resources("cpu", 8 * GIB), 2, lambda task, done: None)
    assert not any(deaths.values())
    assert set(failures) == store.missing(task.key for task in tasks) == {tasks[4].key}
    assert "a worker was killed" in failures[tasks[4].key].message


@pytest.mark.parametrize(("cpus", "memory"), [(1, 8 * GIB), (8, GIB)])
def test_no_worker_starts_without_a_cpu_or_memory_for_it(ingesting, monkeypatch, cpus, memory):
    store, tasks = ingesting
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cpus)), raising=False)
    monkeypatch.setattr("cortiflow_pipelines.workers.pool.WorkerProcess", lambda _: pytest.fail("a worker started"))
    monkeypatch.setattr("cortiflow_pipelines.workers.pool.keep_to_usable_cores", lambda: None)
    assert not run_locally(tasks[:2], store, Resources("cpu", memory), 8, lambda task, done: None)


def test_a_group_is_split_between_networks_that_do_not_fit_together(ingesting):
    def feature(model):
        return ingesting[1][0].model_copy(update={"estimate": one_gib.model_copy(update={"network": model})})

    def parts(memory):
        found = fitting_parts([feature(model) for model in "abac"], memory)
        return ["".join(task.estimate.network for task in part) for part in found]

    one_gib = estimate(GIB, 0)
    assert parts(3 * GIB) == ["aabc"]
    assert parts(2 * GIB) == ["aab", "c"]
    assert parts(1) == ["aa", "b", "c"]


def test_threads_and_products_of_many_shapes_leave_little_memory_behind():
    program = """if True:
        import threading, numpy, torch
        from concurrent.futures import ThreadPoolExecutor
        from cortiflow.compute.linalg import matmul
        from cortiflow_pipelines.workers.resident import releasing, resident

        def read(_):
            for _ in range(3):
                numpy.ones(3 << 20)
                together.wait()

        together, before = threading.Barrier(16), resident()
        with releasing(), ThreadPoolExecutor(16) as pool:
            list(pool.map(read, range(16)))
            for width in range(40, 640):
                matmul(torch.ones(374, 374), torch.ones(374, width))
        print(resident() - before)
    """
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 200 << 20


@pytest.fixture(scope="module")
def large_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    rng, n_stimuli = np.random.default_rng(0), 8000
    (folder / "responses").mkdir()
    (folder / "stimuli.tsv").write_text("stimulus\n" + "".join(f"{n}\n" for n in range(n_stimuli)))
    showings = "".join(f"{n}\t{'train' if n % 10 else 'test'}\n" for n in range(n_stimuli))
    (folder / "samples.tsv").write_text("stimulus\tsplit\n" + 3 * showings)
    np.save(folder / "features.npy", rng.standard_normal((n_stimuli, 2200), np.float32))
    for subject in ("a", "b"):
        np.save(folder / f"responses/{subject}.npy", rng.standard_normal((3 * n_stimuli, 9000), np.float32))
    study = {"dataset": {"kind": "arrays", "root": "."}, "features": {"f": {"kind": "array", "path": "features.npy"}}}
    yield save(folder, study | {"models": {"m": {"features": "f"}}})
    shutil.rmtree(folder)


@pytest.mark.parametrize("workers", [1, 4])
def test_the_budget_bounds_the_whole_process_tree(large_study, tmp_path, workers):
    command = [sys.executable, "-m", "cortiflow_pipelines", "run", large_study, "--memory", "2GiB", "--device", "cpu"]
    peak = 0
    with psutil.Popen([*command, "--workers", str(workers)], cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(own.memory_info().rss for own in [process, *process.children(recursive=True)]))
            time.sleep(0.02)
    assert process.returncode == 0
    assert GIB < peak <= 2 * GIB
