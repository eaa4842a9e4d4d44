"""Two habits that keep the source readable, and that no linter here checks."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = sorted(path for folder in ("components", "pipelines") for path in (ROOT / folder).rglob("*.py"))
FOLDERS = sorted({path.parent for path in SOURCES})
# Stages have their types for that, commands their options' help, and the others are not called by name.
PARAMETERS_ELSEWHERE = re.compile(r"stage\(|.*\.(command|callback)\(|(field|model)_validator|override|overload")
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=[str(folder.relative_to(ROOT)) for folder in FOLDERS])


def modules(folder):
    return [(path.name, ast.parse(path.read_bytes())) for path in SOURCES if path.parent == folder]


def public(scope):
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and not node.name.startswith("_"):
            yield node
            if isinstance(node, ast.ClassDef):
                yield from public(node)


def parameters(node):
    """A class has those of its `__init__`. The fields of a dataclass or of settings are described where they stand."""
    if isinstance(node, ast.ClassDef):
        return [name for own in node.body if getattr(own, "name", "") == "__init__" for name in parameters(own)]
    return [own.arg for own in ast.walk(node.args) if isinstance(own, ast.arg) and own.arg not in ("self", "cls")]


def undocumented(node):
    decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
    text = ast.get_docstring(node)
    if not text:
        return [] if {"override", "overload"} & set(decorators) else ["a docstring"]
    if any(map(PARAMETERS_ELSEWHERE.match, decorators)) or re.search(r"^See `[\w.]+`\.$", text, re.MULTILINE):
        return []
    section = text.partition("Parameters\n----------\n")[2]
    listed = {name for line in re.findall(r"^\S[^:\n]*", section, re.MULTILINE) for name in re.findall(r"\w+", line)}
    return [name for name in parameters(node) if name not in listed]


def packs_assignments(node):
    """`a, b = x, y`, unless it exchanges values."""
    if not (isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple)):
        return False
    if not isinstance(node.value, ast.Tuple):
        return False
    return {ast.unparse(own) for own in node.targets[0].elts} != {ast.unparse(own) for own in node.value.elts}


@each_folder
def test_public_names_document_their_parameters(folder):
    lacking = [
        f"{file}:{node.lineno} {node.name} lacks {', '.join(missing)}"
        for file, tree in modules(folder)
        for node in public(tree)
        if (missing := undocumented(node))
    ]
    assert not lacking, "\n".join(lacking)


@each_folder
def test_assignments_have_a_line_each(folder):
    packed = [f"{file}:{n.lineno}" for file, tree in modules(folder) for n in ast.walk(tree) if packs_assignments(n)]
    assert not packed, " ".join(packed)


def test_the_checks_can_fail():
    function, packed, swap = ast.parse(
        'def f(x, y):\n "Parameters\\n----------\\nx : int"\na, b = 1, 2\na, b = b, a'
    ).body
    assert undocumented(function) == ["y"]
    assert packs_assignments(packed)
    assert not packs_assignments(swap)
