"""Checking and running a study, as the commands do."""

import time

import typer

from cortiflow.compute.budget import memory_budget
from cortiflow.data.model import Columns
from cortiflow.errors import InputError
from cortiflow.results import Run
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines import display
from cortiflow_pipelines.local import run_locally
from cortiflow_pipelines.metrics import push_metrics
from cortiflow_pipelines.outputs import record_run, write_outputs
from cortiflow_pipelines.plan import Plan, Task, freeze
from cortiflow_pipelines.planning.planner import make_plan
from cortiflow_pipelines.study import study_name
from cortiflow_pipelines.worker import Failure, Resources


def plan_study(study: str, store: Store, memory: int) -> tuple[Plan, dict[str, Columns], list[Task]]:
    """The plan, its tables, and the tasks that the store lacks."""
    with display.checksum_progress() as progress:
        plan, tables = make_plan(locate(study), memory, progress)
    display.show_study(plan)
    missing = store.missing(task.key for task in plan.tasks)
    return plan, tables, [task for task in plan.tasks if task.key in missing]


def check_study(study: str, store: str, memory: str | None) -> None:
    plan, _, missing = plan_study(study, Store(locate(store)), memory_budget(memory))
    display.show_plan(plan, missing)
    display.say("No problems found.")


def run_study(
    study: str, store_root: str, out: str | None, device: str = "auto", memory: str | None = None, workers: int = 1
) -> Run:
    start = time.monotonic()
    store, resources = Store(locate(store_root)), Resources(device, memory_budget(memory))
    if device == "cuda":
        from cortiflow.compute.device import choose_device

        choose_device(device)
    try:
        plan, tables, missing = plan_study(study, store, resources.memory)
    except InputError:
        push_metrics(study_name(study))
        raise
    folder = locate(out or f"results/{plan.study['name']}")
    if folder.is_file():
        raise InputError(f"--out must be a folder, but {folder} is a file.")
    freeze(plan, tables, store)
    with display.task_progress(missing) as progress:
        failures = run_locally(missing, store, resources, workers, progress)
    run = Run(store, record_run(plan, store, {task.key for task in missing}, failures))
    push_metrics(plan.study["name"], store, run.record)
    raise_failures([Failure(**failure) for failure in run.record["failures"]])
    write_outputs(run, folder)
    for note in run.record["notes"][len(plan.notes) :]:
        display.say(f"Note: {note}")
    display.show_summary(run.record)
    cached, seconds = len(plan.tasks) - len(missing), display.duration(time.monotonic() - start)
    display.say(f"{len(missing)} tasks computed and {cached} cached, in {seconds}. Results are in {folder}")
    return run


def raise_failures(failures: list[Failure]) -> None:
    """End with status 2 if the user's input caused every failure, and otherwise with 1."""
    if not failures:
        return
    if all(failure.bad_input for failure in failures):
        raise InputError(*(failure.message for failure in failures))
    for failure in failures:
        typer.echo(f"{failure.trace or ''}Error: {failure.message}", err=True)
    raise typer.Exit(1)
