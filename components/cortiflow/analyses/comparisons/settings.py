"""The keys `analyses.comparisons`, `analyses.partition` and `analyses.series` of a study."""

from typing import Any

from pydantic import Field, field_validator

from cortiflow.data.settings import Settings, Several


class ComparisonsKeys(Settings):
    """This analysis's keys in the `analyses` section."""

    comparisons: Several[tuple[str, str]] | None = None
    """Pairs of models; the second of each is subtracted from the first."""
    partition: Several[str] | None = None
    """Joint models whose variance is split between their feature spaces."""
    series: dict[str, Several[str]] = Field(default_factory=dict)
    """By a name of your choice, models in order, such as those of ever longer captions."""

    @field_validator("comparisons", mode="before")
    @classmethod
    def _one_pair(cls, given: Any) -> Any:
        return [given] if isinstance(given, list) and given and isinstance(given[0], str) else given
