"""Finding kinds by name: Cortiflow's own, and those that installed packages add through entry points.

A plug-in is imported only when it is asked for, so a broken or slow one costs other studies nothing.
"""

import inspect
import json
import pkgutil
from collections.abc import Iterable
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from cortiflow.data.kind import Kind
from cortiflow.data.names import Names
from cortiflow.errors import InputError, Problems, listing
from cortiflow.sources import hold_package

K = TypeVar("K", bound=Kind)


class PlugIn(NamedTuple):
    """Where a kind comes from."""

    distribution: str
    """Its name and version."""
    packages: tuple[str, ...]
    """The top-level modules that count as its own code."""


class Kinds(Generic[K]):
    """The kinds of one section of a study.

    Parameters
    ----------
    base : subclass of Kind
        What each of them derives from.
    group : str
        The name of the group of entry points.
    built_in : iterable of type
        Cortiflow's own. No plug-in can replace them.
    """

    def __init__(self, base: type, group: str, built_in: Iterable[type[K]]) -> None:
        self._base = base
        self._group = group
        self.built_in: dict[str, type[K]] = {kind.model_fields["kind"].default: kind for kind in built_in}
        self._found = dict(self.built_in)
        self._plug_ins: dict[type[K], PlugIn] = {}

    def names(self) -> list[str]:
        """Of all kinds, without importing any."""
        return list(dict.fromkeys([*self.built_in, *sorted(entry_points(group=self._group).names)]))

    def find(self, name: str) -> type[K]:
        """The kind of this name.

        Parameters
        ----------
        name : str
            In any letter case.

        Raises
        ------
        InputError
            If there is none, if several packages give one, or if it cannot be loaded.
        """
        if known := Names(self._found).get(name):
            return self._found[known]
        name = Names(self.names()).find(name, "kind")
        entry, *others = self._entries(name)
        if others:
            givers = listing(sorted(map(_distribution, [entry, *others])))
            raise InputError(f"several installed packages give the kind '{name}': {givers}. Uninstall all but one.")
        self._found[name] = self._load(entry)
        return self._found[name]

    def loadable(self, problems: Problems) -> list[type[K]]:
        """All kinds that can be used. This imports every plug-in.

        Parameters
        ----------
        problems : Problems
            Gets what is wrong with the others.
        """
        found = []
        for name in self.names():
            with problems.collect():
                found.append(self.find(name))
        return list(dict.fromkeys(found))

    def plug_in(self, kind: type[K]) -> PlugIn | None:
        """Where a kind comes from; None for Cortiflow's own.

        Parameters
        ----------
        kind : type
            As `find` gave it.
        """
        return self._plug_ins.get(kind)

    def clashes(self, names: Iterable[str]) -> list[str]:
        """A note for each plug-in that is passed over, because Cortiflow has a kind of its name.

        Parameters
        ----------
        names : iterable of str
            The kinds that matter.
        """
        taken = Names(name for name in names if name in self.built_in)
        return [
            f"The kind '{entry.name}' of {_distribution(entry)} is not used: Cortiflow has its own of that name."
            for entry in entry_points(group=self._group)
            if taken.get(entry.name)
        ]

    def _entries(self, name: str) -> list[EntryPoint]:
        return [entry for entry in entry_points(group=self._group) if entry.name.casefold() == name.casefold()]

    def _load(self, entry: EntryPoint) -> type[K]:
        try:
            packages = _top_level_modules(entry)
            for package in packages:
                hold_package(package)
            kind: type[K] = entry.load()
            self._check(kind, entry)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the kind '{entry.name}' of {_distribution(entry)} cannot be loaded ({type(error).__name__}: {error})."
                " Mend or reinstall that package."
            ) from error
        packages |= {parent.__module__.partition(".")[0] for parent in kind.__mro__ if issubclass(parent, Kind)}
        self._plug_ins[kind] = PlugIn(_distribution(entry), tuple(sorted(packages - {"cortiflow"})))
        return kind

    def _check(self, kind: type[K], entry: EntryPoint) -> None:
        if not (inspect.isclass(kind) and issubclass(kind, self._base)):
            raise TypeError(f"{entry.value} is no subclass of {self._base.__name__}")
        if inspect.isabstract(kind):
            raise TypeError(f"{entry.value} does not define {listing(sorted(kind.__abstractmethods__))}")
        if kind.model_fields["kind"].default != entry.name:
            raise TypeError(f'{entry.value} must declare kind: Literal["{entry.name}"] = "{entry.name}"')
        kind.model_json_schema()  # Its settings must be plain values.


def _distribution(entry: EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module


def _top_level_modules(entry: EntryPoint) -> set[str]:
    """All that the entry point's distribution installed."""
    top = entry.module.partition(".")[0]
    names = {top}
    if entry.dist is None:
        return names
    names.update((entry.dist.read_text("top_level.txt") or "").split())
    names.update(file.parts[0].removesuffix(".py") for file in entry.dist.files or [] if file.suffix == ".py")
    origin = json.loads(entry.dist.read_text("direct_url.json") or "{}")
    # An editable installation lists no modules: it puts their whole folder on the path.
    if origin.get("dir_info", {}).get("editable") and (spec := find_spec(top)):
        places = spec.submodule_search_locations or [str(spec.origin)]
        names.update(module.name for module in pkgutil.iter_modules(str(Path(place).parent) for place in places))
    return set(filter(str.isidentifier, names))
