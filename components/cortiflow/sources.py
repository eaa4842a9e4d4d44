"""Holds the source of each module of Cortiflow and its plug-ins as this process first saw it.

Modules are imported from these copies, and keys are made from them. A key therefore covers the code that really
runs, whatever happens to the files meanwhile.
"""

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from types import CodeType, ModuleType

PACKAGE = Path(__file__).parent
SOURCES: dict[str, bytes] = {}
"""By the file's path."""
RELOADED: set[str] = set()
"""The files that were imported again after an edit. Other modules may still hold their old functions."""

_CHECKED_BY_HASH = MAGIC_NUMBER + (0b11).to_bytes(4, "little")  # the start of such bytecode, by PEP 552
_imported: set[str] = set()
_held = {"cortiflow"}


def source_of(path: Path) -> bytes:
    """The source that this process runs, or will run, for a module's file.

    Parameters
    ----------
    path : Path
    """
    if str(path) not in SOURCES:
        SOURCES.setdefault(str(path), path.read_bytes())  # Of two threads, the first wins.
    return SOURCES[str(path)]


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        if self.path in _imported and (edited := Path(self.path).read_bytes()) != SOURCES[self.path]:
            SOURCES[self.path] = edited
            RELOADED.add(self.path)
        _imported.add(self.path)
        return super().get_code(fullname)

    def get_data(self, path: str) -> bytes:
        if path == self.path:
            return source_of(Path(path))
        # Usual bytecode knows its source only by size and second. Offering Python an outdated file of the kind that
        # holds the source's hash makes it compile again, and write that kind.
        with suppress(OSError):
            if (bytecode := super().get_data(path)).startswith(_CHECKED_BY_HASH) or not path.endswith(".pyc"):
                return bytecode
        return _CHECKED_BY_HASH + bytes(8)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in _held:
            return None
        # An editable installation may have a finder of its own.
        others = (finder for finder in sys.meta_path if type(finder).__module__ != __name__)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return spec
        spec.loader = _Loader(name, spec.loader.path)
        return spec


def hold_sources() -> None:
    """From now on, import Cortiflow's modules from the copies."""
    source_of(PACKAGE / "__init__.py")
    sys.meta_path.insert(0, _Finder())


def hold_package(package: str) -> None:
    """Do the same for a plug-in. Of its modules that are imported already, the copies are made now.

    Parameters
    ----------
    package : str
        The name of a top-level package or module.
    """
    if package in _held:
        return
    _held.add(package)
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == package and (file := getattr(module, "__file__", None)) and Path(file).is_file():
            source_of(Path(file))
            _imported.add(file)
