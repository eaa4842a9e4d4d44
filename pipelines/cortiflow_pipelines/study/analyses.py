"""The `analyses` section of a study."""

import re
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator

from cortiflow.analyses.of_weights import OfWeights
from cortiflow.analyses.registry import ANALYSES
from cortiflow.data.meshes import Mesh
from cortiflow.data.settings import AnyCase, NoSettings, Settings, Several, absolute
from cortiflow.surface.labels import KNOWN_ATLASES

Share = Annotated[float, Field(gt=0, lt=1)]


class Atlas(OfWeights):
    mesh: AnyCase[Mesh] = "fsaverage5"
    """Where the subjects are pooled."""
    fdr: Share = 0.001
    """A subject's colours are shown below this q-value."""


class _Keys(Settings):
    regions: dict[str, str] = Field(default_factory=dict)
    """Label maps, as a list or by a name of your choice: `wang`, `yeo`, `aparc` or a file."""
    comparisons: Several[tuple[str, str]] | None = None
    """Pairs of models; the second of each is subtracted from the first."""
    partition: Several[str] | None = None
    """Joint models whose variance is split between their feature spaces."""
    series: dict[str, Several[str]] = Field(default_factory=dict)
    """By a name of your choice, models in order, such as those of ever longer captions."""
    aligned: bool = False
    """Whether each column of the responses is the same place in every subject, though not on fsaverage."""
    atlas: Atlas | None = None
    """Semantic axes from one model of all subjects together."""

    @field_validator("regions", mode="before")
    @classmethod
    def _named(cls, given: Any) -> Any:
        listed = [given] if isinstance(given, str) else given
        if not (isinstance(listed, list) and all(isinstance(item, str) for item in listed)):
            return given
        named = {re.sub(r"^lh\.|(\.nii)?\.\w+$", "", item.rpartition("/")[2]): item for item in listed}
        if len(named) < len(listed):
            raise ValueError("two have the same name. Give them as 'name: file'")
        return named

    @field_validator("regions")
    @classmethod
    def _resolve(cls, regions: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        return {name: v.lower() if v.lower() in KNOWN_ATLASES else absolute(v, info) for name, v in regions.items()}

    @field_validator("comparisons", mode="before")
    @classmethod
    def _one_pair(cls, given: Any) -> Any:
        return [given] if isinstance(given, list) and given and isinstance(given[0], str) else given


_KEYS = [_Keys, *(analysis.keys for analysis in ANALYSES if analysis.keys is not NoSettings)]


class Analyses(*reversed(_KEYS)):  # type: ignore[misc]  # pydantic lists the last base's fields first.
    """The keys of all analyses."""
