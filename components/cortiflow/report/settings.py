"""The `report` section of a study."""

from typing import Annotated, Literal

from pydantic import Field

from cortiflow.data.settings import AnyCase, Settings


class ReportOptions(Settings):
    """How the report is drawn."""

    colours: AnyCase[Literal["inferno", "viridis", "magma", "plasma", "cividis"]] = "inferno"
    """The colour map of accuracy and variance."""
    subjects: Annotated[int, Field(ge=1, le=100)] = 12
    """How many subjects' own maps are drawn. Tables, charts and group maps cover everyone."""
