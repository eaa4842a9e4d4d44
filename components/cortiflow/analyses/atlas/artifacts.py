"""What the stages `pool` and `atlas` write."""

from cortiflow.artifacts import Output, ResultTable, Table
from cortiflow.datasets.artifacts import Sides
from cortiflow.design.artifacts import Responses


class Pooled(Responses):
    """All subjects' responses, one below another. Its targets are the places of their common space."""

    places = Table(Sides)
    """As `Targets.table` gives them."""


class SemanticAtlas(Output):
    """Three axes of tuning, and everyone's weights on them."""

    atlas_axes = ResultTable()
    """A row per axis."""
    atlas_loadings = ResultTable()
    """A row per axis and feature."""
    atlas_group_map = ResultTable()
    """A row per place."""
    atlas_maps = ResultTable()
    """A row per subject and target."""
