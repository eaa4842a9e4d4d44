"""The libraries whose version defines a task's result, and so belongs in its key.

Those that only do arithmetic or read exact formats, such as torch and nibabel, are left to the audit.
"""

import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from cortiflow.stage import Stage

_MODULES = {"pillow": "PIL", "scikit-learn": "sklearn", "umap-learn": "umap"}
_MODULES |= {name: name for name in ("av", "matplotlib", "nilearn", "tokenizers", "transformers")}
"""By distribution, the modules that are known to state its version."""


def defining_libraries(stage: Stage[Any, Any, Any], settings: dict[str, Any]) -> dict[str, str]:
    """The versions, by library, that are in a task's key.

    Parameters
    ----------
    stage : Stage
    settings : dict
        The task's. They may name further `libraries`, as those of a feature kind do.
    """
    names = [*stage.libraries, *settings.get("libraries", [])]
    if settings.get("transformers"):
        names += ["transformers", "tokenizers"]
    if settings.get("umap_seed") is not None:
        names.append("umap-learn")
    return {name: library_version(name) for name in names}


def library_version(name: str) -> str:
    """The version of the copy that this process has loaded, which a later upgrade leaves; or else as installed.

    Parameters
    ----------
    name : str
        The distribution's.
    """
    loaded = sys.modules.get(_MODULES.get(name, ""))
    return str(getattr(loaded, "__version__", None) or _installed_version(name))


@cache
def _installed_version(name: str) -> str:
    with suppress(PackageNotFoundError):
        return version(name)
    return "not installed"
