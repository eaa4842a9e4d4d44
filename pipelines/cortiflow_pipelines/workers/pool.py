"""Computing tasks phase by phase, in this process or in several."""

from collections import deque
from dataclasses import replace
from multiprocessing.connection import wait

from cortiflow.compute.budget import most_processes
from cortiflow.compute.limits import keep_to_usable_cores, usable_cores, usable_cpus
from cortiflow.store.store import Store
from cortiflow_pipelines.planning.plan import Task, units
from cortiflow_pipelines.planning.stages import PHASES
from cortiflow_pipelines.workers.failures import still_possible
from cortiflow_pipelines.workers.processes import Advanced, Died, WorkerProcess
from cortiflow_pipelines.workers.worker import Failure, Resources, TaskProgress, run_tasks

Unit = list[Task]


def run_locally(
    tasks: list[Task], store: Store, resources: Resources, workers: int, progress: TaskProgress
) -> dict[str, Failure]:
    """Run tasks phase by phase. A failure stops only the tasks that depend on it.

    Parameters
    ----------
    tasks : list of Task
        In the order of the phases.
    store : Store
    resources : Resources
    workers : int
        It is cut down to as many as the CPUs and the memory budget allow. One is this process itself.
    progress : callable
        Told a task and the share of it that is done.

    Returns
    -------
    dict of str to Failure
        By key.
    """
    count = min(workers, usable_cpus(), most_processes(resources.memory), len(units(tasks)))
    pool = _Parallel(store, resources, progress, count) if count > 1 else _Serial(store, resources, progress)
    try:
        for phase in PHASES:
            stages = {stage.name for stage in phase}
            due = units(task for task in still_possible(tasks, pool.failures) if task.stage in stages)
            pool.run([part for unit in due for part in fitting_parts(unit, resources.arrays)])
    finally:
        pool.stop()
    return pool.failures


def fitting_parts(unit: Unit, memory: int) -> list[Unit]:
    """Split a unit between its networks where they do not fit in memory together, since it holds them all at once.

    Parameters
    ----------
    unit : list of Task
    memory : int
        Bytes for arrays.
    """
    parts: list[Unit] = []
    for tasks in _by_network(unit):
        if parts and _memory(parts[-1] + tasks) <= memory:
            parts[-1] += tasks
        else:
            parts.append(tasks)
    return parts


def _memory(unit: Unit) -> int:
    return sum(max(task.estimate.memory for task in tasks) for tasks in _by_network(unit))


def _by_network(unit: Unit) -> list[Unit]:
    found: dict[str, Unit] = {}
    for task in unit:
        found.setdefault(task.estimate.network or task.key, []).append(task)
    return list(found.values())


class _Serial:
    """One task after another, in this process."""

    def __init__(self, store: Store, resources: Resources, progress: TaskProgress) -> None:
        self._store = store
        self._resources = resources
        self._progress = progress
        self.failures: dict[str, Failure] = {}

    def run(self, due: list[Unit]) -> None:
        keep_to_usable_cores()
        for unit in due:
            self._advanced(unit[0], 0)
            self._finished(unit, run_tasks(unit, self._store, self._resources, self._advanced))

    def stop(self) -> None:
        """There is nothing to stop."""

    def _advanced(self, task: Task, done: float) -> None:
        self._progress(task, min(done, 0.999))

    def _finished(self, unit: Unit, failure: Failure | None) -> None:
        for task in unit:
            if failure:
                self.failures[task.key] = failure
            else:
                self._progress(task, 1)


class _Parallel(_Serial):
    """Workers share the memory budget and the cores. The larger a task, the fewer run beside it."""

    def __init__(self, store: Store, resources: Resources, progress: TaskProgress, count: int) -> None:
        super().__init__(store, resources, progress)
        self._count = count
        self._idle: list[WorkerProcess] = []
        self._busy: dict[WorkerProcess, Unit] = {}

    def run(self, due: list[Unit]) -> None:
        by_count: dict[int, list[Unit]] = {}
        for unit in due:
            by_count.setdefault(self._most_at_once(unit), []).append(unit)
        for count, alike in sorted(by_count.items(), reverse=True):
            share = replace(self._resources, processes=count)
            killed = [unit for unit, _ in self._run_together(alike, share, count)]
            # Memory may have run out, so the second try has the machine to itself, and no larger tiles.
            for unit, death in self._run_together(killed, share, 1):
                self._finished(unit, _failure(unit, death))

    def stop(self) -> None:
        for worker in [*self._idle, *self._busy]:
            worker.stop()

    def _most_at_once(self, unit: Unit) -> int:
        needed = 2 * _memory(unit)  # Estimates can be half of the truth, and a share has little room to spare.
        for count in range(self._count, 1, -1):
            if needed <= replace(self._resources, processes=count).arrays:
                return count
        return 1

    def _run_together(self, due: list[Unit], share: Resources, count: int) -> list[tuple[Unit, Died]]:
        """Returns the units whose worker died."""
        if not due:
            return []
        waiting = deque(due)
        killed = []
        threads = max(1, usable_cores() // min(count, len(due)))
        while len(self._idle) > count:  # Idle workers hold memory too.
            self._idle.pop().stop()
        while waiting or self._busy:
            starting = [self._free_worker() for _ in range(min(len(waiting), count - len(self._busy)))]
            self._busy |= {worker: waiting.popleft() for worker in starting}
            for worker in starting:
                self._advanced(self._busy[worker][0], 0)
                worker.begin(self._busy[worker], share, threads)
            ready = wait([worker.connection for worker in self._busy])
            for worker in [worker for worker in self._busy if worker.connection in ready]:
                killed += self._listen_to(worker)
        return killed

    def _free_worker(self) -> WorkerProcess:
        while self._idle:
            if (worker := self._idle.pop()).is_alive():
                return worker
            worker.stop()
        return WorkerProcess(str(self._store.root))

    def _listen_to(self, worker: WorkerProcess) -> list[tuple[Unit, Died]]:
        message = worker.receive()
        if isinstance(message, Advanced):
            self._advanced(next(task for task in self._busy[worker] if task.key == message.key), message.done)
            return []
        unit = self._busy.pop(worker)
        if isinstance(message, Died):
            worker.stop()
            return [(unit, message)]
        self._idle.append(worker)
        self._finished(unit, message.failure)
        return []


def _failure(unit: Unit, death: Died) -> Failure:
    if death.status is not None and death.status >= 0:
        return Failure(f"{unit[0]}: a worker ended with status {death.status}, also when it was tried again.", False)
    return Failure(f"{unit[0]}: a worker was killed, also when it ran alone. Memory may have run out.", False)
