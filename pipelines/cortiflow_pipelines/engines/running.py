"""Checking and running a study, as the commands do."""

import time
from contextlib import suppress

from cortiflow.compute.budget import array_budget, memory_budget
from cortiflow.data.model import Columns
from cortiflow.errors import InputError
from cortiflow.results import Run
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow.store.store import Store, json_bytes
from cortiflow.stored_runs import ORIGIN, PLAN
from cortiflow_pipelines import display
from cortiflow_pipelines.engines.healing import complete, heal
from cortiflow_pipelines.planning.plan import Plan, Task, new_run_id
from cortiflow_pipelines.planning.planner import make_plan
from cortiflow_pipelines.runs.collecting import wait_for_collectors
from cortiflow_pipelines.runs.destinations import claim_folder, find_folder, folders_of_unreadable
from cortiflow_pipelines.runs.identity import identify, identify_faulty
from cortiflow_pipelines.runs.metrics import push_metrics
from cortiflow_pipelines.runs.output_folder import OutputFolder
from cortiflow_pipelines.runs.outputs import record_refusal, record_run, write_outputs
from cortiflow_pipelines.study.file import study_name
from cortiflow_pipelines.workers.failures import raise_failures
from cortiflow_pipelines.workers.worker import Resources


def plan_study(study: str, memory: int) -> tuple[Plan, dict[str, Columns]]:
    """The plan, and the tables that its tasks read."""
    with display.checksum_progress() as progress:
        plan, tables = make_plan(locate(study), array_budget(memory), progress)
    display.show_study(plan)
    return plan, tables


def missing_tasks(plan: Plan, store: Store) -> list[Task]:
    missing = store.missing(task.key for task in plan.tasks)
    return [task for task in plan.tasks if task.key in missing]


def freeze(plan: Plan, tables: dict[str, Columns], store: Store) -> list[Task]:
    """Put a plan and its tables in the store, where workers, `gc` and audits find them. Returns the tasks to run."""
    store.initialise()
    assert plan.origin is not None
    plan.origin = identify(plan.origin, store)
    (plan.folder(store) / ORIGIN).write(json_bytes(plan.origin.model_dump()))
    (plan.folder(store) / PLAN).write(json_bytes(plan.model_dump(mode="json")))
    wait_for_collectors(store)
    heal(plan, tables, store)
    return missing_tasks(plan, store)


def check_study(study: str, store: str, memory: str | None) -> None:
    opened = Store(locate(store))
    (plan, _) = plan_study(study, memory_budget(memory))
    display.show_plan(plan, missing_tasks(plan, opened))
    display.say("No problems found.")


def run_study(
    study: str, store_root: str, out: str | None, device: str = "auto", memory: str | None = None, workers: int = 1
) -> Run:
    start = time.monotonic()
    store = Store(locate(store_root))
    resources = Resources(device, memory_budget(memory))
    if device == "cuda":
        from cortiflow.compute.device import choose_device

        choose_device(device)
    if out:
        OutputFolder(locate(out))  # It is refused before any work if it is a file.
    try:
        plan, tables = plan_study(study, resources.memory)
    except (InputError, OSError) as error:
        push_metrics(refuse(study, error, store, out))
        raise
    missing = freeze(plan, tables, store)
    assert plan.origin is not None
    earlier = find_folder(out, plan.origin, store)
    is_outdated = earlier.mark_outdated(plan.id)
    missing, failures = complete(plan, tables, missing, store, resources, workers)
    record = record_run(plan, store, {task.key for task in missing}, failures)
    push_metrics(plan.label, store, record)
    if is_outdated and record.failures:
        _say_outdated(earlier)
    raise_failures(record.failures)
    folder = claim_folder(out, plan.origin, store)
    write_outputs(record, plan.origin, store, folder)
    if plan.label != plan.origin.name:
        display.say(f"Note: this store has another study named '{plan.origin.name}', so this one is {plan.label}.")
    for note in record.notes[len(plan.notes) :]:
        display.say(f"Note: {note}")
    display.show_summary(record.summary, record.single_trials, record.fdr)
    cached = len(plan.tasks) - len(missing)
    seconds = display.duration(time.monotonic() - start)
    display.say(f"{len(missing)} tasks computed and {cached} cached, in {seconds}. Results are in {folder}")
    display.say(f"The report is {folder.location / 'report.html'}")
    return Run(store, record)


def refuse(study: str, error: Exception, store: Store, out: str | None, base: Location | None = None) -> str:
    """Leave word of a run that could not be planned, in the store and with earlier results. Returns its label."""
    origin = identify_faulty(locate(study), store)
    run_id = new_run_id()
    with suppress(OSError, InputError):  # The study's own problems matter more.
        if origin:
            record_refusal(run_id, origin, error, store)
            folders = [find_folder(out, origin, store, base)]
        else:
            folders = folders_of_unreadable(out, locate(study), base)
        for folder in folders:
            if folder.mark_outdated(run_id):
                _say_outdated(folder)
    return origin.label if origin else study_name(study)


def _say_outdated(folder: OutputFolder) -> None:
    display.say(f"Note: this run failed, so the results in {folder} are still those of an earlier one.")
