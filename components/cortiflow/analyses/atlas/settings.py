"""The key `analyses.atlas` of a study."""

from typing import Annotated

from pydantic import Field

from cortiflow.analyses.of_weights import OfWeights
from cortiflow.data.meshes import Mesh
from cortiflow.data.settings import AnyCase, Settings


class Atlas(OfWeights):
    """Which weights give the axes, and how they are shown."""

    mesh: AnyCase[Mesh] = "fsaverage5"
    """Where the subjects are pooled."""
    fdr: Annotated[float, Field(gt=0, lt=1)] = 0.001
    """A subject's colours are shown below this q-value."""


class AtlasKeys(Settings):
    """This analysis's key in the `analyses` section."""

    atlas: Atlas | None = None
    """Semantic axes from one model of all subjects together."""
