"""The local engine: a plan's missing tasks, in this process or in several."""

import multiprocessing
import os
import threading
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import psutil

from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.plan import Task, units
from cortiflow_pipelines.stages import PHASES
from cortiflow_pipelines.worker import Failure, Resources, TaskProgress, run_tasks

_progress_queue: Any = None  # in a worker process


def run_locally(
    tasks: list[Task], store: Store, resources: Resources, workers: int, progress: TaskProgress
) -> dict[str, Failure]:
    """Run `tasks` and return the failures by key. A failure stops only the tasks that depend on it."""
    failures: dict[str, Failure] = {}
    lost: set[str] = set()
    with _Workers(store, resources, workers, progress) as pool:
        for phase in PHASES:
            due = [task for task in tasks if task.stage in {stage.name for stage in phase}]
            lost |= {task.key for task in due if not lost.isdisjoint(task.inputs.values())}
            failures |= pool.run([task for task in due if task.key not in lost])
            lost |= failures.keys()
    return failures


class _Workers:
    """Workers share the memory budget and the cores. A task too large for a share runs alone."""

    def __init__(self, store: Store, resources: Resources, count: int, progress: TaskProgress) -> None:
        self._store, self._resources, self._count, self._progress = store, resources, count, progress
        self._pool: ProcessPoolExecutor | None = None
        self._queue: Any = None

    def __enter__(self) -> "_Workers":
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool:
            for process in self._pool._processes.values() if error[0] else []:  # Or it would wait for their tasks.
                process.kill()
            self._pool.shutdown(cancel_futures=True)

    def run(self, tasks: list[Task]) -> dict[str, Failure]:
        share = Resources(self._resources.device, self._resources.memory // self._count)
        due = units(tasks)
        shared = [unit for unit in due if self._count > 1 and _memory(unit) <= share.memory]
        outcomes = self._in_processes(shared, share) if len(shared) > 1 else {}
        for unit in due:
            if unit[0].key not in outcomes:
                self._progress(unit[0], 0)
                outcomes |= self._finished(unit, run_tasks(unit, self._store, self._resources, self._report_partial))
        return {key: failure for key, failure in outcomes.items() if failure}

    def _report_partial(self, task: Task, done: float) -> None:
        self._progress(task, min(done, 0.999))

    def _finished(self, unit: list[Task], failure: Failure | None) -> dict[str, Failure | None]:
        for task in unit if failure is None else []:
            self._progress(task, 1)
        return {task.key: failure for task in unit}

    def _in_processes(self, due: list[list[Task]], share: Resources) -> dict[str, Failure | None]:
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._queue = context.SimpleQueue()
            threads = max(1, (psutil.cpu_count(logical=False) or 1) // self._count)
            self._pool = ProcessPoolExecutor(self._count, context, _start_worker, (self._queue, threads))
        by_key = {task.key: task for unit in due for task in unit}
        pending: dict[Future[Failure | None], list[Task]] = {
            self._pool.submit(_work, unit, str(self._store.root), share): unit for unit in due
        }
        outcomes: dict[str, Failure | None] = {}
        while pending:
            finished, _ = wait(pending, 0.2, FIRST_COMPLETED)
            while not self._queue.empty():
                key, done = self._queue.get()
                self._report_partial(by_key[key], done)
            for future in finished:
                unit = pending.pop(future)
                try:
                    outcomes |= self._finished(unit, future.result())
                except BrokenProcessPool:
                    self._pool = None
                    killed = Failure(f"{unit[0]}: a worker was killed, perhaps for lack of memory.", False)
                    outcomes |= self._finished(unit, killed)
        return outcomes


def _memory(unit: list[Task]) -> int:
    """A group holds a few networks at once."""
    return min(3, len(unit)) * max(task.estimate.memory for task in unit)


def _start_worker(queue: Any, threads: int) -> None:
    from threadpoolctl import threadpool_limits

    global _progress_queue
    _progress_queue = queue
    os.environ["OMP_NUM_THREADS"] = str(threads)  # for the libraries that are not loaded yet
    threadpool_limits(threads)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(unit: list[Task], store: str, resources: Resources) -> Failure | None:
    def progress(task: Task, done: float) -> None:
        _progress_queue.put((task.key, done))

    progress(unit[0], 0)
    return run_tasks(unit, Store(locate(store)), resources, progress)
