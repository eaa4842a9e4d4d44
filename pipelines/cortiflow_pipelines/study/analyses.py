"""The `analyses` section of a study."""

import re
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, PositiveInt, ValidationInfo, field_validator

from cortiflow.data.meshes import Mesh
from cortiflow.data.settings import AnyCase, Settings, Several, StudyPath, absolute
from cortiflow.features.pretrained import ModelName
from cortiflow.surface.labels import KNOWN_ATLASES

Share = Annotated[float, Field(gt=0, lt=1)]


class OfWeights(Settings):
    model: str
    """The model whose weights are analysed."""
    feature: str | None = None
    """Which of its feature spaces, if it has several."""


class Atlas(OfWeights):
    mesh: AnyCase[Mesh] = "fsaverage5"
    """Where the subjects are pooled."""
    fdr: Share = 0.001
    """A subject's colours are shown below this q-value."""


class Labelling(Settings):
    model: ModelName
    """A Hugging Face chat model or its folder; with `endpoint`, the model's name there."""
    endpoint: str | None = None
    """An OpenAI-compatible address, such as `http://localhost:8000/v1`. The words at the axes' ends are sent to it."""
    axes: Annotated[int, Field(ge=1, le=100)] = 2
    """How many of each subject's axes are labelled."""
    rounds: Annotated[int, Field(ge=1, le=100)] = 5
    """Summaries that are tried for each end."""

    @field_validator("endpoint")
    @classmethod
    def _has_no_secret(cls, endpoint: str | None) -> str | None:
        if endpoint and not re.fullmatch(r"https?://[^@?#\s]+", endpoint):
            raise ValueError("must be http(s)://host[:port]/path. Put a key in CORTIFLOW_CHAT_KEY")
        return endpoint


class Transport(OfWeights):
    exponent: NonNegativeFloat = 0.5
    """A target's weights get the length of its cross-validated split R² to this power."""
    group: StudyPath | None = None
    """Another run's `transport_group.npz`, to compare each subject with instead of with the other subjects."""
    categories: Annotated[int, Field(ge=2, le=200)] = 12
    """How many clusters the group's weights are split into."""
    centroids: StudyPath | None = None
    """Instead, your own categories: an array, or a table with a column `name`, with a row of weights for each."""
    contrasts: dict[str, tuple[Several[str], Several[str]]] = Field(default_factory=dict)
    """By a name of your choice, two lists of categories to compare."""
    axes: StudyPath | None = None
    """Three rows of weights that tuning is coloured by. By default the group's first principal axes."""
    participants: StudyPath | None = None
    """A table with `participant_id` or `subject`, whose other columns are related to the dEV."""
    bootstraps: Annotated[PositiveInt, Field(le=100_000)] = 1000
    """Resamplings of the targets, for the reliability of personal axes."""
    reliability: Share = 0.9
    """The least that a personal axis must have, besides being beyond its owner's noise."""
    umap: bool | None = None
    """Whether to map the vocabulary. By default, if the extra `umap` is installed."""
    labels: Labelling | None = None
    """Has a language model name the reliable personal axes."""


class Analyses(Settings):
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
    transport: Transport | None = None
    """Individual differences in a model's weights."""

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
