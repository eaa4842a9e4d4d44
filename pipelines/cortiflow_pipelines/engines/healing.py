"""Finishing a plan on a store that may be damaged."""

from cortiflow.data.model import Columns
from cortiflow.store.damage import unsound
from cortiflow.store.store import Store
from cortiflow_pipelines import display
from cortiflow_pipelines.planning.graph import store_tables
from cortiflow_pipelines.planning.plan import Plan, Task
from cortiflow_pipelines.workers.pool import run_locally
from cortiflow_pipelines.workers.worker import Failure, Resources

_MOST_SEARCHES = 3
"""Storage that keeps damaging new files fails the run."""


def heal(plan: Plan, tables: dict[str, Columns], store: Store, read_all: bool = False) -> None:
    """Withdraw what is unsound of a plan's artifacts, so that it counts as missing, and store the plan's tables."""
    published = {plan.report} | {key for task in plan.tasks if task.key == plan.report for key in task.inputs.values()}
    withdrawn = unsound(store, plan.keys(), tables_of=published, read_all=read_all)
    for key in withdrawn:
        store.withdraw(key)
    if withdrawn:
        display.say(f"Note: {len(withdrawn):,} stored result(s) are damaged or outdated, and will be computed again.")
    store_tables(tables, store)


def complete(
    plan: Plan, tables: dict[str, Columns], due: list[Task], store: Store, resources: Resources, workers: int
) -> tuple[list[Task], dict[str, Failure]]:
    """Run the tasks that are `due`, and those whose artifacts turn out to be unsound meanwhile.

    Returns all that were due at some time, and the failures by key.
    """
    begun: set[str] = set()
    failures: dict[str, Failure] = {}
    searches = 0
    while due:
        with display.task_progress(due) as progress:
            failures |= run_locally(due, store, resources, workers, progress)
        tried = {task.key for task in due}
        begun |= tried
        met_damage = any(failure.damage for failure in failures.values())
        searches += met_damage
        replaced_an_input = any(task.key not in tried and tried & set(task.inputs.values()) for task in plan.tasks)
        if searches > _MOST_SEARCHES or not (met_damage or replaced_an_input):
            break
        heal(plan, tables, store, read_all=met_damage)
        failures = {key: failure for key, failure in failures.items() if not failure.damage}
        due = _still_possible(plan, store, set(failures))
    return [task for task in plan.tasks if task.key in begun], failures


def _still_possible(plan: Plan, store: Store, failed: set[str]) -> list[Task]:
    """The missing tasks that need none of those that `failed`."""
    missing = store.missing(task.key for task in plan.tasks)
    lost = set(failed)
    for task in plan.tasks:
        if task.key in missing and not lost.isdisjoint(task.inputs.values()):
            lost.add(task.key)
    return [task for task in plan.tasks if task.key in missing and task.key not in lost]
