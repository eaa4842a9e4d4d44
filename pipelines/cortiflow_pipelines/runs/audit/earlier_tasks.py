"""Whether today's code can run a task that an earlier release planned."""

from pydantic import ValidationError

from cortiflow.artifacts import Output
from cortiflow.inputs import UnfitInputs
from cortiflow.store.artifact import Artifact
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.planning.graph import stage_code
from cortiflow_pipelines.planning.plan import Task
from cortiflow_pipelines.planning.stages import AnyStage, function_of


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
        if "code" in manifest:  # Planning's own tables have none.
            writer = function_of(manifest["stage"], manifest["settings"])
            if writer is None or stage_code(writer) != manifest["code"]:
                return True
    return False
