"""The one list of stages. Engines read it; none of them knows a stage by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from cortiflow.datasets.stage import ingest
from cortiflow.design.cleaning_stage import clean
from cortiflow.design.regressors_stage import design
from cortiflow.design.responses_stage import responses
from cortiflow.features.lexicon import lexicon
from cortiflow.features.stage import features
from cortiflow.glmsingle.stage import glmsingle
from cortiflow.ridge.stage import factorize, fit
from cortiflow.stats.stage import stats
from cortiflow.surface.stage import mapper, project, to_cortex
from cortiflow.task import Job


@dataclass(frozen=True)
class Stage:
    function: Callable[[Any, Job], None]
    cpus: int = 2
    memory_gib: int = 4
    """With `cpus`, what the stage's pods ask of a cluster."""
    uses_gpu: bool = False
    downloads_models: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    def parse_settings(self, values: dict[str, Any]) -> Any:
        annotation = get_type_hints(self.function, include_extras=True)["settings"]
        return TypeAdapter(annotation).validate_python(values)


PHASES = (
    (Stage(ingest, cpus=1), Stage(lexicon, cpus=1, memory_gib=8, downloads_models=True)),
    (Stage(features, cpus=1), Stage(mapper), Stage(clean), Stage(glmsingle, cpus=4, memory_gib=8, uses_gpu=True)),
    (Stage(to_cortex, cpus=1),),
    (Stage(responses), Stage(design, cpus=1)),
    (Stage(factorize, cpus=4, memory_gib=16, uses_gpu=True),),
    (Stage(fit, cpus=4, memory_gib=16, uses_gpu=True),),
    (Stage(stats),),
    (Stage(project, cpus=1),),
)
"""A task's inputs all come from earlier phases."""

STAGES = {stage.name: stage for phase in PHASES for stage in phase}
