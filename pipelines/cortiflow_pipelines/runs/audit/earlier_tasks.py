"""Whether today's code can run a task that an earlier release planned."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from cortiflow.artifacts import Output
from cortiflow.errors import InputError
from cortiflow.inputs import UnfitInputs
from cortiflow.store.artifact import Artifact
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.planning.plan import Task
from cortiflow_pipelines.planning.stages import AnyStage, function_of
from cortiflow_pipelines.planning.task_code import stage_code


def why_unfit(unit: list[Task], stage: AnyStage, store: Store) -> str | None:
    """Why today's stage cannot take the recorded settings or inputs; None if it can.

    Parameters
    ----------
    unit : list of Task
        Tasks that run together.
    stage : Stage
        Today's function for them.
    store : Store
    """
    unread = Artifact(store.root, {}, {})  # Only the inputs' names matter here.
    for task in unit:
        artifacts = {name: Output(key, unread) for name, key in task.inputs.items()}
        sources = {name: locate(source.location) for name, source in task.sources.items()}
        try:
            stage.settings.model_validate(task.settings)
            stage.inputs.from_flat(artifacts, sources)
        except ValidationError as error:
            first = error.errors()[0]
            setting = ".".join(map(str, first["loc"]))
            return f"its recorded settings do not fit today's stage ({setting}: {first['msg']})."
        except UnfitInputs as error:
            return f"its recorded inputs do not fit today's stage: {error}"
    return None


def reads_earlier_outputs(task: Task, store: Store) -> bool:
    """Whether other code than today's wrote any of a task's inputs, so that it may lack what is now read from it.

    Parameters
    ----------
    task : Task
    store : Store
        Has the inputs.
    """
    for key in task.inputs.values():
        manifest = store.manifest(key)
        # Planning's own tables have no code.
        if "code" in manifest and not is_todays_code(manifest["code"], manifest["stage"], manifest["settings"]):
            return True
    return False


def is_todays_code(code: str, stage: str, settings: dict[str, Any]) -> bool:
    """Whether a task would run the code that it was planned with. It would not if its kind is no longer installed.

    Parameters
    ----------
    code, stage : str
    settings : dict
        All as recorded for the task.
    """
    function = function_of(stage, settings)
    with suppress(InputError):
        return function is not None and stage_code(function, settings) == code
    return False
