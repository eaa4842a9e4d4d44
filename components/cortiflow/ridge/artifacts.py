"""What the stages `factorize` and `fit` write."""

from dataclasses import dataclass
from typing import Any

from cortiflow.array_types import Floats, Integers
from cortiflow.artifacts import Array, Arrays, Output, Table, Value
from cortiflow.data.model import Columns


class Factors(Output):
    """A solver's factors, which depend on regressors and folds alone."""

    test_samples = Arrays("sample", "component", name="test")
    """Each band's, in the solver's basis."""
    form = Value[str]()
    grids = Value[list[list[float]]]()
    """Each band's penalties."""
    cost = Value[dict[str, Any]]()


@dataclass(frozen=True)
class ShardScores(Columns):
    """A row per target."""

    target: Integers
    r: Floats
    n_test: Integers
    r2: Floats
    cv_r2: Floats


@dataclass(frozen=True)
class BandScores(Columns):
    """A row per band and target: its split scores and its penalty."""

    band: Integers
    target: Integers
    r2: Floats
    cv_r2: Floats
    alpha: Floats
    alpha_at_edge: Any
    """True, False or null."""


class FitShard(Output):
    """One model's fit to a range of targets."""

    scores = Table(ShardScores)
    bands = Table(BandScores)
    predictions = Array("sample", "target")
    """Of the test rows, without the intercept. Only for the study's own models."""
    n_targets = Value[int]("fitted_targets")
