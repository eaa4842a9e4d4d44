"""The `models` and `statistics` sections of a study."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from cortiflow.data.settings import Settings, Several


class Model(Settings):
    features: Several[str]
    """Two or more are fitted by banded ridge, each with its own penalty."""
    delays: Several[Annotated[int, Field(ge=-100, le=100)]] | None = None
    """In samples, for continuous data. By default 1 to 5."""
    alphas: Several[PositiveFloat] | None = None
    """Penalties to try for every feature space. By default they follow the scale of each."""
    folds: Annotated[int, Field(ge=2)] | None = None
    """By default 10 for trials, and one per run for continuous data."""
    standardise: bool | None = None
    """Z-score each feature: within each run, or for trials by the training stimuli. By default all but maps."""


class Statistics(Settings):
    fdr: Annotated[float, Field(gt=0, lt=1)] = 0.01
    """The q-value below which a target counts as significant."""
    block: PositiveInt = 10
    """Samples per block in the permutation test for continuous data."""
    permutations: Annotated[int, Field(ge=1, le=1_000_000)] = 9999
    """For that test, and for categories of transport. The smallest p-value is 1 / (this + 1)."""
