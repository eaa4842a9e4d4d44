"""What a task depends on beside its stage: the code and the downloads of the one kind that it uses."""

from typing import Any

from cortiflow.code_digest import code_digest
from cortiflow.features.base import FeatureKind
from cortiflow.features.kinds import FEATURE_KINDS
from cortiflow.features.pretrained import on_the_hub
from cortiflow.stage import Stage


def stage_code(stage: Stage[Any, Any, Any], settings: dict[str, Any]) -> str:
    """The digest of all the code that a task can run: its stage's, and any feature kind's.

    Parameters
    ----------
    stage : Stage
    settings : dict
        The task's.

    Raises
    ------
    InputError
        If its kind is not installed, or cannot be loaded.
    """
    code = code_digest(stage.function.__module__)
    if (kind := _kind_of(settings)) is None:
        return code
    plug_in = FEATURE_KINDS.plug_in(kind)
    return f"{code} {code_digest(kind.__module__, packages=plug_in.packages if plug_in else ())}"


def hub_models(settings: dict[str, Any]) -> list[str]:
    """The models that a task takes from the Hugging Face Hub.

    Parameters
    ----------
    settings : dict
        The task's.

    Raises
    ------
    InputError
        As for `stage_code`.
    """
    if kind := _kind_of(settings):
        return kind.model_validate(settings["extractor"]).downloads()
    return [] if settings.get("endpoint") else on_the_hub(settings.get("model") or "")


def _kind_of(settings: dict[str, Any]) -> type[FeatureKind] | None:
    return FEATURE_KINDS.find(settings["extractor"]["kind"]) if "extractor" in settings else None
