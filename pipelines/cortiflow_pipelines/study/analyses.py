"""The `analyses` section of a study."""

from cortiflow.analyses.registry import ANALYSES
from cortiflow.data.settings import NoSettings

_KEYS = [analysis.keys for analysis in ANALYSES if analysis.keys is not NoSettings]


class Analyses(*reversed(_KEYS)):  # type: ignore[misc]  # pydantic lists the last base's fields first.
    """The keys of all analyses."""
