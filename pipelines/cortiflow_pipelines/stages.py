"""The one list of stages. Engines read it; none of them knows a stage by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
from cortiflow.report.stage import report
from cortiflow.ridge.stage import factorize, fit
from cortiflow.stats.stage import stats
from cortiflow.surface.stage import mapper, project, to_cortex
from cortiflow.task import Job
from cortiflow.transport.cohort_stage import cohort
from cortiflow.transport.networks_stage import networks
from cortiflow.transport.signal_stage import basis, signal
from cortiflow.transport.stage import transport
from cortiflow.transport.tuning_stage import tuning


@dataclass(frozen=True)
class Tolerance:
    """How far an audit lets a task's results move."""

    relative: float = 1e-5
    """Of the largest value of the same column or stretch of an array."""
    share: float = 0
    """Of the values, which may move further: labels and thresholds flip."""
    choices: tuple[str, ...] = ()
    """A table, and its columns of what each target chose. Targets that chose otherwise are not compared."""
    flips: float = 1
    """The share of targets that may."""
    loss: str = ""
    """The column that is compared even for them."""
    ignored: tuple[str, ...] = ()
    """Starts of file names, or `table.column`."""

    def between_runs(self) -> "Tolerance":
        """Wider, because differences and flipped choices add up along the stages."""
        ignored = (*self.ignored, "bands.alpha", "bands.alpha_at_edge", "axis_words")
        return replace(self, relative=10 * self.relative, share=max(self.share, 0.02), ignored=ignored)


_FLOAT32 = Tolerance(1e-3)
_LABELS = Tolerance(1e-3, share=0.01)


@dataclass(frozen=True)
class Stage:
    function: Callable[[Any, Job], None]
    cpus: int = 2
    memory_gib: int = 4
    """With `cpus`, what the stage's pods ask of a cluster."""
    uses_gpu: bool = False
    downloads_models: bool = False
    tolerance: Tolerance = Tolerance()
    together: Callable[[Sequence[tuple[Any, Job]]], None] | None = None
    """What `function` does, for the tasks of a group at once."""

    @property
    def name(self) -> str:
        return self.function.__name__

    def parse_settings(self, values: dict[str, Any]) -> Any:
        annotation = get_type_hints(self.function, include_extras=True)["settings"]
        return TypeAdapter(annotation).validate_python(values)


_BETAS = Tolerance(1e-3, choices=("fits", "hrf_index", "fraction"), flips=0.02)
_SCORES = Tolerance(1e-3, choices=("bands", "alpha"), loss="scores.cv_r2")

PHASES = (
    (Stage(ingest, cpus=1), Stage(lexicon, cpus=1, memory_gib=8, downloads_models=True)),
    (
        Stage(features, 4, 8, uses_gpu=True, downloads_models=True, tolerance=_FLOAT32, together=features_together),
        Stage(mapper),
        Stage(clean, tolerance=_FLOAT32),
        Stage(glmsingle, 4, 8, uses_gpu=True, tolerance=_BETAS),
    ),
    (
        Stage(to_cortex, cpus=1),
        Stage(regions, cpus=1),
        Stage(vocabulary, tolerance=Tolerance(ignored=("vocabulary.x", "vocabulary.y"))),
    ),
    (Stage(responses, memory_gib=8, tolerance=Tolerance(1e-4)), Stage(design, cpus=1)),
    (Stage(factorize, 4, 16, uses_gpu=True, tolerance=_FLOAT32), Stage(pool, cpus=1), Stage(basis, tolerance=_FLOAT32)),
    (Stage(fit, 4, 16, uses_gpu=True, tolerance=_SCORES),),
    (Stage(stats, tolerance=_FLOAT32),),
    (
        Stage(project, cpus=1),
        Stage(summarise, cpus=1, tolerance=_FLOAT32),
        Stage(compare, tolerance=_FLOAT32),
        Stage(group, cpus=1, tolerance=_FLOAT32),
        Stage(tuning, 4, 16, uses_gpu=True, tolerance=_FLOAT32),
        Stage(signal, 4, 16, uses_gpu=True, tolerance=_FLOAT32),
    ),
    (Stage(atlas, tolerance=_LABELS), Stage(networks, tolerance=_FLOAT32)),
    (Stage(transport, 4, 8, uses_gpu=True, tolerance=_LABELS),),
    (
        Stage(cohort, cpus=1, tolerance=_FLOAT32),
        Stage(label, 4, 16, uses_gpu=True, downloads_models=True, tolerance=_FLOAT32),
    ),
    (Stage(report, cpus=1, memory_gib=8, tolerance=Tolerance(ignored=("content.json", "maps/"))),),
)
"""A task's inputs all come from earlier phases."""

STAGES = {stage.name: stage for phase in PHASES for stage in phase}
