"""What the stages `lexicon` and `features` write."""

from dataclasses import dataclass

from cortiflow.array_types import Texts
from cortiflow.artifacts import Array, Noting, Table, Value
from cortiflow.data.model import Columns, Events


@dataclass(frozen=True)
class FeatureNames(Columns):
    """A row per feature."""

    name: Texts


class FeatureValues(Noting):
    """One feature space for one stimulus set, or for a shard of it."""

    events = Table(Events)
    values = Array("event", "feature")
    names = Table(FeatureNames)
    """Only if the columns have names."""
    n_words = Value[int]("words")
    """That a network read."""
