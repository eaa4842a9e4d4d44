"""A digest of the code that a stage runs, which comments, docstrings and formatting do not change."""

import ast
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import cortiflow
from cortiflow.store.memo import remembered

_ROOT = Path(cortiflow.__file__).parent.parent
_OWN_SOURCE = Path(__file__).read_bytes()


@cache
def code_digest(module: str, root: Path = _ROOT) -> str:
    """Covers a module and all that it imports from `cortiflow`, at any depth and inside functions too."""
    digests: dict[str, str] = {}
    pending = [module]
    while pending:
        if (name := pending.pop()) not in digests and (parsed := _parse(name, root)):
            digests[name] = parsed[0]
            pending += parsed[1]
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:32]


@cache
def _parse(module: str, root: Path) -> tuple[str, list[str]] | None:
    """A module's own digest and what it imports. Packages only re-export, so they are left out."""
    path = root.joinpath(*module.split(".")).with_suffix(".py")
    if not module.startswith("cortiflow.") or not path.is_file():
        return None
    source = path.read_bytes()
    digest, imported = remembered("code", _OWN_SOURCE + source, lambda: _summary(source))
    return digest, imported


def _summary(source: bytes) -> tuple[str, list[str]]:
    imported: list[str] = []

    def essence(node: Any) -> Any:
        """Nested lists without empty fields, which differ between Python versions."""
        if isinstance(node, list):
            return [essence(item) for item in node if not _is_docstring(item)]
        if isinstance(node, ast.Constant):
            return ascii(node.value)
        if not isinstance(node, ast.AST):
            return node
        if isinstance(node, ast.Import):
            imported.extend(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            imported.extend([str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)])
        return [type(node).__name__, *((name, essence(value)) for name, value in ast.iter_fields(node) if value)]

    return hashlib.sha256(ascii(essence(ast.parse(source))).encode()).hexdigest(), imported


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
