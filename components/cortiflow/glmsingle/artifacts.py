"""What the stage `glmsingle` writes."""

from dataclasses import dataclass
from typing import Any

from cortiflow.array_types import Flags, Floats, Integers
from cortiflow.artifacts import Noting, Table, Value
from cortiflow.data.model import Columns
from cortiflow.datasets.artifacts import SampleArrays


@dataclass(frozen=True)
class TrialState(Columns):
    """A row per trial."""

    estimable: Flags
    resolution: Floats


@dataclass(frozen=True)
class TargetFits(Columns):
    """A row per target: what it chose, and by type of beta its R² in percent and its split-half reliability."""

    target: Integers
    hrf_index: Floats
    fraction: Floats
    r2_a: Floats
    r2_b: Floats
    r2_c: Floats
    r2_d: Floats
    reliability_b: Floats
    reliability_c: Floats
    reliability_d: Floats


class Betas(SampleArrays, Noting):
    """A scan session's single-trial betas, as its one part."""

    trials = Table(TrialState)
    fits = Table(TargetFits)
    summary = Value[dict[str, Any]]()
    """As `SingleTrials.summary` gives it."""
