"""An audit as the command runs it, in parts that a cluster can spread over pods."""

from cortiflow.store.store import Store, read_json
from cortiflow_pipelines import display
from cortiflow_pipelines.audit.checks import Finding, recompute, verify_environment, verify_files, verify_sources
from cortiflow_pipelines.plan import Plan, Task, units
from cortiflow_pipelines.worker import Resources


def frozen_plan(store: Store, study: str, run: str) -> Plan:
    return Plan.model_validate(read_json(store.run_folder(study, run) / "plan.json"))


def audit_plan(plan: Plan, store: Store) -> list[Finding]:
    """What belongs to no single task."""
    tables = plan.keys() - {task.key for task in plan.tasks}
    return [*(verify_files(store, key, None) for key in sorted(tables)), *verify_environment(plan, store)]


def audit_tasks(tasks: list[Task], recomputed: set[str], store: Store, resources: Resources) -> list[Finding]:
    findings = verify_sources(tasks)
    with display.task_progress(tasks) as progress:
        for unit in units(tasks):
            findings += [verify_files(store, task.key, task) for task in unit]
            if chosen := [task for task in unit if task.key in recomputed]:
                findings += recompute(chosen, store, resources, progress)
            for task in unit:
                progress(task, 1)
    return findings
