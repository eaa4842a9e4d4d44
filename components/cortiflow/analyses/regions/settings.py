"""The key `analyses.regions` of a study."""

import re
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from cortiflow.data.settings import Settings, absolute
from cortiflow.surface.labels import KNOWN_ATLASES

_ALSO_A_LIST: dict[str, Any] = {"type": ["object", "array", "string"], "items": {"type": "string"}}


class RegionsKeys(Settings):
    """This analysis's key in the `analyses` section."""

    regions: dict[str, str] = Field(default_factory=dict, json_schema_extra=_ALSO_A_LIST)
    """Label maps, as a list or by a name of your choice: `wang`, `yeo`, `aparc` or a file."""

    @field_validator("regions", mode="before")
    @classmethod
    def _name_regions(cls, given: Any) -> Any:
        """Those in a list are named after their files."""
        listed = [given] if isinstance(given, str) else given
        if not (isinstance(listed, list) and all(isinstance(item, str) for item in listed)):
            return given
        named = {re.sub(r"^lh\.|(\.nii)?\.\w+$", "", item.rpartition("/")[2]): item for item in listed}
        if len(named) < len(listed):
            raise ValueError("two have the same name. Give them as 'name: file'")
        return named

    @field_validator("regions")
    @classmethod
    def _locate_regions(cls, regions: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        return {
            name: source.lower() if source.lower() in KNOWN_ATLASES else absolute(source, info)
            for name, source in regions.items()
        }
