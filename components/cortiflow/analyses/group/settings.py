"""The key `analyses.aligned` of a study."""

from cortiflow.data.settings import Settings


class GroupKeys(Settings):
    """This analysis's key in the `analyses` section. Others learn of it from `Survey.has_common_space`."""

    aligned: bool = False
    """Whether each column of the responses is the same place in every subject, though not on fsaverage."""
