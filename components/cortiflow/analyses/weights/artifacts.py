"""What the stage `tuning` writes."""

from dataclasses import dataclass

from cortiflow.array_types import Floats
from cortiflow.artifacts import Array, Output, Table
from cortiflow.data.model import Columns

MAIN_FITS = 3
"""The fits to all rows, to the odd folds and to the even folds. They come first in `Tuning.moments`."""
FEWEST_FOLDS = 3
"""For a jackknife."""


@dataclass(frozen=True)
class TuningAccuracy(Columns):
    """A row per target."""

    accuracy: Floats
    """The feature space's cross-validated split R²."""


class Tuning(Output):
    """One feature space's weights, averaged over delays."""

    weights = Array("target", "feature", compressed=True)
    """NaN for a target without data. Adjusted ones are zero for a target that is not predicted."""
    targets = Table(TuningAccuracy)
    moments = Array("fit", "row", "column", compressed=True)
    """Only of adjusted weights: the packed `Moments` of the `MAIN_FITS`, and then of the fit without each fold.

    Only their lower triangles count.
    """
