"""The contract between a stage and whatever runs it.

A stage is a function `stage(settings: SomeSettings, job: Job) -> None`. What it writes to `job.output` must
follow from its settings, its inputs and the content of its sources; the rest of the job may only change
how fast that happens.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from cortiflow.artifacts import TARGET_CHUNK
from cortiflow.compute.tiles import Progress
from cortiflow.data.model import Columns
from cortiflow.store.artifact import Artifact, ArtifactWriter
from cortiflow.store.location import Location

C = TypeVar("C", bound=Columns)
__all__ = ["TARGET_CHUNK", "Job"]


@dataclass(frozen=True)
class Job:
    inputs: Mapping[str, Artifact]
    sources: Mapping[str, Location]
    """Raw files."""
    output: ArtifactWriter
    device: str
    memory: int
    progress: Progress

    def table(self, name: str, kind: type[C], table: str = "table") -> C:
        """A table of the input `name`."""
        return kind.from_table(self.inputs[name].table(table))

    def series(self, name: str) -> list[Artifact]:
        """The inputs `name 0`, `name 1`, and so on."""
        count = sum(key.startswith(f"{name} ") for key in self.inputs)
        return [self.inputs[f"{name} {number}"] for number in range(count)]
