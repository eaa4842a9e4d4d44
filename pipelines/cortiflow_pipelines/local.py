"""The local engine: a plan's missing tasks, in this process or in several."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any

import psutil

from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.plan import Task
from cortiflow_pipelines.stages import PHASES
from cortiflow_pipelines.worker import Failure, Resources, run_task

TaskProgress = Callable[[Task, float], None]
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
            self._pool.shutdown(cancel_futures=True)

    def run(self, tasks: list[Task]) -> dict[str, Failure]:
        share = Resources(self._resources.device, self._resources.memory // self._count)
        shared = [task for task in tasks if task.estimate.memory <= share.memory] if self._count > 1 else []
        outcomes = self._in_processes(shared, share) if len(shared) > 1 else {}
        for task in tasks:
            if task.key not in outcomes:
                self._progress(task, 0)
                progress = partial(self._report_partial, task)
                outcomes[task.key] = self._finished(task, run_task(task, self._store, self._resources, progress))
        return {key: failure for key, failure in outcomes.items() if failure}

    def _report_partial(self, task: Task, done: float) -> None:
        self._progress(task, min(done, 0.999))

    def _finished(self, task: Task, failure: Failure | None) -> Failure | None:
        if failure is None:
            self._progress(task, 1)
        return failure

    def _in_processes(self, tasks: list[Task], share: Resources) -> dict[str, Failure | None]:
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._queue = context.SimpleQueue()
            threads = max(1, (psutil.cpu_count(logical=False) or 1) // self._count)
            self._pool = ProcessPoolExecutor(self._count, context, _start_worker, (self._queue, threads))
        by_key = {task.key: task for task in tasks}
        pending: dict[Future[Failure | None], Task] = {
            self._pool.submit(_work, task, str(self._store.root), share): task for task in tasks
        }
        outcomes: dict[str, Failure | None] = {}
        while pending:
            finished, _ = wait(pending, 0.2, FIRST_COMPLETED)
            while not self._queue.empty():
                key, done = self._queue.get()
                self._report_partial(by_key[key], done)
            for future in finished:
                task = pending.pop(future)
                try:
                    outcomes[task.key] = self._finished(task, future.result())
                except BrokenProcessPool:
                    self._pool = None
                    outcomes[task.key] = Failure(f"{task}: a worker was killed, perhaps for lack of memory.", False)
        return outcomes


def _start_worker(queue: Any, threads: int) -> None:
    from threadpoolctl import threadpool_limits

    global _progress_queue
    _progress_queue = queue
    os.environ["OMP_NUM_THREADS"] = str(threads)  # for the libraries that are not loaded yet
    threadpool_limits(threads)


def _work(task: Task, store: str, resources: Resources) -> Failure | None:
    def progress(done: float) -> None:
        _progress_queue.put((task.key, done))

    progress(0)
    return run_task(task, Store(locate(store)), resources, progress)
