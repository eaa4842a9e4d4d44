"""Runs and plans the stages that are not yet typed. It goes with the last of them, as does `cortiflow.task`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from cortiflow.artifacts import Output
from cortiflow.data.model import Columns
from cortiflow.data.settings import Settings
from cortiflow.inputs import Inputs, stored_as
from cortiflow.planning.estimates import Estimate
from cortiflow.planning.fits import Member
from cortiflow.record import AnalysisEntry
from cortiflow.stage import Job, Phase, Stage, stage
from cortiflow.store.location import Location
from cortiflow.task import Job as UntypedJob


class AnyInputs(Inputs):
    artifacts: dict[str, Output] = stored_as("")
    sources: dict[str, Location] = stored_as("")


class AnySettings(Settings, extra="allow"):
    pass


def _untyped(function: Callable[..., None], phase: Phase, together: Any = None, **options: Any) -> Stage[Any, Any, Any]:
    def as_before(settings: AnySettings, inputs: AnyInputs, job: Any) -> tuple[Any, UntypedJob]:
        kind = get_type_hints(function, include_extras=True)["settings"]
        files = {name: own.files for name, own in inputs.artifacts.items()}
        old = UntypedJob(files, inputs.sources, job.output.files, job.device, job.memory, job.progress)
        return TypeAdapter(kind).validate_python(settings.model_dump()), old

    def run(settings: AnySettings, inputs: AnyInputs, job: Job[Output]) -> None:
        function(*as_before(settings, inputs, job))

    run.__module__ = function.__module__
    several = together and (lambda work: together([as_before(*own) for own in work]))
    return stage(phase, name=function.__name__, together=several, **options)(run)


UNTYPED: tuple[Stage[Any, Any, Any], ...] = ()


class UntypedGraph:
    def __init__(self, graph: Any) -> None:
        self.typed = graph

    def table(self, columns: Columns) -> Any:
        return self.typed.table(columns)

    def add(
        self,
        name: str,
        settings: Settings,
        labels: dict[str, str],
        estimate: Estimate,
        inputs: Mapping[str, Any] | None = None,
        sources: Mapping[str, Location] | None = None,
        **options: Any,
    ) -> Any:
        references = {n: own if isinstance(own, Output) else Output(own) for n, own in (inputs or {}).items()}
        given = AnyInputs(artifacts=references, sources=dict(sources or {}))
        function = next(own for own in UNTYPED if own.name == name)
        return self.typed.add(function, settings, given, labels, estimate, **options).key

    def result(self, name: str, settings: Settings, labels: dict[str, str], *rest: Any, **options: Any) -> Any:
        key = self.add(name, settings, labels, *rest, **options)
        self.typed.results.append(AnalysisEntry(key=key, labels=labels))
        return key


def series(name: str, values: Iterable[Any]) -> dict[str, Any]:
    return {f"{name} {number}": value for number, value in enumerate(values)}


def common_space(members: list[Member]) -> dict[str, Any]:
    """The inputs that `cortiflow.analyses.places` reads."""
    mappers = {f"mapper {n}": member.mapper for n, member in enumerate(members) if member.found.is_projected}
    return {"common": members[0].mapper or members[0].targets} | {name: key for name, key in mappers.items() if key}
