"""What the stages `responses` and `design` write."""

from dataclasses import dataclass

from cortiflow.array_types import Flags, Floats, Integers
from cortiflow.artifacts import Array, Output, Table, Value
from cortiflow.data.model import Columns
from cortiflow.features.artifacts import FeatureNames


@dataclass(frozen=True)
class TargetState(Columns):
    """A row per target."""

    valid: Flags
    """Whether it has enough data to be fitted."""
    missing_rows: Integers
    """Training rows that it has no data for."""
    noise_ceiling: Floats


class Responses(Output):
    """A subject's z-scored, averaged responses. A target that is not valid is NaN throughout."""

    train = Array("sample", "target", compressed=True)
    """Rounded to 16 significant bits."""
    test = Array("sample", "target", compressed=True)
    targets = Table(TargetState)


class Design(Output):
    """One feature space's regressors, grouped by delay."""

    train = Array("sample", "regressor")
    test = Array("sample", "regressor")
    scaling = Array("statistic", "feature")
    """The mean and the deviation that new stimuli's features are scaled by."""
    names = Table(FeatureNames)
    """Only if the features have names."""
    mean_words = Value[float]("words")
    """That a network read of each stimulus."""
