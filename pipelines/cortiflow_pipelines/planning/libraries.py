"""The libraries whose version defines a task's result, and so belongs in its key.

Those that only do arithmetic or read exact formats, such as torch and nibabel, are left to the audit.
"""

import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from cortiflow.stage import Stage

_MODULES = {"pillow": "PIL", "scikit-learn": "sklearn", "umap-learn": "umap"}


def defining_libraries(
    stage: Stage[Any, Any, Any], settings: dict[str, Any], sources: Collection[str]
) -> dict[str, str]:
    """The versions by library, for a task with these settings and names of raw files."""
    names = list(stage.libraries)
    if settings.get("transformers"):
        names += ["transformers", "tokenizers"]
    if "images" in sources or "image 0" in sources:
        names.append("pillow")
    if settings.get("umap_seed") is not None:
        names.append("umap-learn")
    return {name: library_version(name) for name in names}


def library_version(name: str) -> str:
    """Of the copy that this process has loaded, which an upgrade since has not replaced; or else as installed."""
    loaded = sys.modules.get(_MODULES.get(name, name))
    return str(getattr(loaded, "__version__", None) or _installed_version(name))


@cache
def _installed_version(name: str) -> str:
    with suppress(PackageNotFoundError):
        return version(name)
    return "not installed"
