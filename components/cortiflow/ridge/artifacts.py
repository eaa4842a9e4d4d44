"""What the stage `factorize` reads and writes, and what `fit` writes."""

from dataclasses import dataclass
from typing import Any

from cortiflow.array_types import Floats, Integers
from cortiflow.artifacts import Array, Arrays, Output, Planned, Table, Value
from cortiflow.data.model import Columns
from cortiflow.design.artifacts import Design
from cortiflow.design.layout import Folds
from cortiflow.inputs import Inputs, stored_as
from cortiflow.ridge.forms import Form


class FactorizeInputs(Inputs):
    """One band's regressors, and the folds of their training rows."""

    folds: Planned[Folds]
    band: Design = stored_as("band 0")


class Factors(Output):
    """A solver's factors, which depend on regressors and folds alone.

    Its files are a cache: read them through `cortiflow.ridge.factors.open_factors`. Its values last.
    """

    test_samples = Arrays("sample", "component", name="test")
    """Each band's, in the solver's basis."""
    form = Value[Form]()
    grids = Value[list[list[float]]]()
    """Each band's penalties."""
    stamp = Value[str]()
    """The digest of the code that wrote the files. Release 0.1.0 left none."""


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
    form = Value[str]()
    """The solver's, for several bands. That of one band is with its factors."""
