"""What a stage reads, declared as a type.

    class StatsInputs(Inputs):
        responses: Responses
        shards: list[FitShard] = stored_as("shard")

The planner fills the fields with references, and the worker hands the stage the same object with files behind them. In
between, a plan holds them as flat names: `responses`, `shard 0`, `shard 1`, ...
"""

from collections.abc import Iterator, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Self, Union, dataclass_transform, get_args, get_origin, get_type_hints

from cortiflow.artifacts import Output, Planned
from cortiflow.store.location import Location


class UnfitInputs(Exception):
    """A task has other inputs than its stage declares, as when another release planned it."""


def stored_as(name: str, *, default: Any = MISSING) -> Any:
    """A field of `Inputs` that has another name in plans, so that it can be renamed and old tasks still be audited.

    Parameters
    ----------
    name : str
        For a last field of type `dict[str, Location]` it may be empty: that one takes all other raw files.
    default : optional
    """
    return field(default=default, metadata={"name": name})


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field, stored_as))
class _Declared:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class Inputs(_Declared):
    """A frozen dataclass of what a stage reads.

    A field is an `Output`, a raw file as a `Location`, or further `Inputs`; or a list or dict of those; or optional.
    """

    def flattened(self) -> tuple[dict[str, Output], dict[str, Location]]:
        """The artifacts and the raw files, by the names that they have in a plan."""
        leaves = dict(_leaves(self, ""))
        artifacts = {name: leaf for name, leaf in leaves.items() if isinstance(leaf, Output)}
        return artifacts, {name: leaf for name, leaf in leaves.items() if isinstance(leaf, Location)}

    @classmethod
    def from_flat(cls, artifacts: Mapping[str, Output], sources: Mapping[str, Location]) -> Self:
        """The reverse of `flattened`.

        Parameters
        ----------
        artifacts : mapping of str to Output
            Each gets the type of its field.
        sources : mapping of str to Location

        Raises
        ------
        UnfitInputs
            If a field is left empty, or a name is left over.
        """
        binder = _Binder(dict(artifacts), dict(sources))
        inputs: Self = binder.bind(cls, "")
        if unused := [*binder.artifacts, *binder.sources]:
            raise UnfitInputs(f"its stage has no input '{unused[0]}'.")
        return inputs


def _joined(prefix: str, name: object) -> str:
    return f"{prefix} {name}" if prefix and name != "" else f"{prefix}{name}"


def _stored_name(own: Field[Any]) -> str:
    return str(own.metadata.get("name", own.name.replace("_", " ")))


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Output | Location]]:
    if isinstance(value, Output | Location):
        yield name, value
    elif isinstance(value, Inputs):
        for own in fields(value):
            yield from _leaves(getattr(value, own.name), _joined(name, _stored_name(own)))
    elif value is not None:
        for label, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, _joined(name, label))


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


class _Binder:
    """Builds values of declared types from flat names, which it uses up."""

    def __init__(self, artifacts: dict[str, Output], sources: dict[str, Location]) -> None:
        self.artifacts = artifacts
        self.sources = sources
        self._starts: set[str] = set()
        for name in [*artifacts, *sources]:
            words = name.split(" ")
            self._starts.update(" ".join(words[: count + 1]) for count in range(len(words)))

    def bind(self, hint: Any, name: str) -> Any:
        kind = get_origin(hint) or hint
        arguments = get_args(hint)
        if kind in (UnionType, Union):
            (present,) = (argument for argument in arguments if argument is not NoneType)
            return self.bind(present, name) if self._has(present, name) else None
        if kind is list:
            items: list[Any] = []
            while _joined(name, len(items)) in self._starts:
                items.append(self.bind(arguments[0], _joined(name, len(items))))
            return items
        if kind is dict:
            prefix = f"{name} " if name else ""
            own_names = [own for own in self._of_kind(arguments[1]) if own.startswith(prefix)]
            return {own.removeprefix(prefix): self.bind(arguments[1], own) for own in own_names}
        if issubclass(kind, Inputs):
            hints = _hints(kind)
            return kind(**{f.name: self.bind(hints[f.name], _joined(name, _stored_name(f))) for f in fields(kind)})
        if name not in self._of_kind(kind):
            raise UnfitInputs(f"it lacks the input '{name}'.")
        if kind is Location:
            return self.sources.pop(name)
        found = self.artifacts.pop(name)
        return Planned(arguments[0], found.key, found.files) if kind is Planned else kind(found.key, found.files)

    def _has(self, hint: Any, name: str) -> bool:
        kind = get_origin(hint) or hint
        return name in (self._of_kind(kind) if issubclass(kind, Output | Location) else self._starts)

    def _of_kind(self, kind: Any) -> Mapping[str, object]:
        return self.sources if kind is Location else self.artifacts
