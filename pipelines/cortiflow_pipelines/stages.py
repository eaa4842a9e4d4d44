"""The one list of stages. Engines read it; none of them knows a stage by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from cortiflow.analyses.comparison_stage import compare
from cortiflow.analyses.group_stage import group
from cortiflow.analyses.regions_stage import regions
from cortiflow.analyses.summary_stage import summarise
from cortiflow.atlas.label_stage import label
from cortiflow.atlas.pool_stage import pool
from cortiflow.atlas.stage import atlas
from cortiflow.atlas.vocabulary_stage import vocabulary
from cortiflow.datasets.stage import ingest
from cortiflow.design.cleaning_stage import clean
from cortiflow.design.regressors_stage import design
from cortiflow.design.responses_stage import responses
from cortiflow.features.lexicon import lexicon
from cortiflow.features.stage import features, features_together
from cortiflow.glmsingle.stage import glmsingle
from cortiflow.ridge.stage import factorize, fit
from cortiflow.stats.stage import stats
from cortiflow.surface.stage import mapper, project, to_cortex
from cortiflow.task import Job
from cortiflow.transport.cohort_stage import cohort
from cortiflow.transport.networks_stage import networks
from cortiflow.transport.stage import transport
from cortiflow.transport.tuning_stage import tuning


@dataclass(frozen=True)
class Stage:
    function: Callable[[Any, Job], None]
    cpus: int = 2
    memory_gib: int = 4
    """With `cpus`, what the stage's pods ask of a cluster."""
    uses_gpu: bool = False
    downloads_models: bool = False
    together: Callable[[Sequence[tuple[Any, Job]]], None] | None = None
    """What `function` does, for the tasks of a group at once."""

    @property
    def name(self) -> str:
        return self.function.__name__

    def parse_settings(self, values: dict[str, Any]) -> Any:
        annotation = get_type_hints(self.function, include_extras=True)["settings"]
        return TypeAdapter(annotation).validate_python(values)


PHASES = (
    (Stage(ingest, cpus=1), Stage(lexicon, cpus=1, memory_gib=8, downloads_models=True)),
    (
        Stage(features, cpus=4, memory_gib=8, uses_gpu=True, downloads_models=True, together=features_together),
        Stage(mapper),
        Stage(clean),
        Stage(glmsingle, cpus=4, memory_gib=8, uses_gpu=True),
    ),
    (Stage(to_cortex, cpus=1), Stage(regions, cpus=1), Stage(vocabulary)),
    (Stage(responses, memory_gib=8), Stage(design, cpus=1)),
    (Stage(factorize, cpus=4, memory_gib=16, uses_gpu=True), Stage(pool, cpus=1)),
    (Stage(fit, cpus=4, memory_gib=16, uses_gpu=True),),
    (Stage(stats),),
    (
        Stage(project, cpus=1),
        Stage(summarise, cpus=1),
        Stage(compare),
        Stage(group, cpus=1),
        Stage(tuning, cpus=4, memory_gib=16, uses_gpu=True),
    ),
    (Stage(atlas), Stage(networks)),
    (Stage(transport, cpus=4, memory_gib=8, uses_gpu=True),),
    (Stage(cohort, cpus=1), Stage(label, cpus=4, memory_gib=16, uses_gpu=True, downloads_models=True)),
)
"""A task's inputs all come from earlier phases."""

STAGES = {stage.name: stage for phase in PHASES for stage in phase}
