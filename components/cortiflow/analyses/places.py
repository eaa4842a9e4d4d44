"""Where targets are, as the analyses need it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cortiflow.array_types import Floats, Integers
from cortiflow.artifacts import ResultTable, Value
from cortiflow.datasets.artifacts import Placed, Sided
from cortiflow.inputs import Inputs, stored_as
from cortiflow.surface.artifacts import Mapper


class Places(Sided):
    """The hemisphere of each of a subject's targets, and the regions that it lies in if the study names any."""

    region_names = Value[dict[str, list[str]]]("regions")
    """By atlas, also of the regions that hold no target."""
    target_regions = ResultTable()

    def hemispheres(self) -> dict[str, Integers]:
        """The numbers of the targets in `both` hemispheres, and in `L` and `R` if there are two."""
        sides = self.sides.read().hemisphere
        everywhere: dict[str, Integers] = {"both": np.arange(len(sides))}
        found: dict[str, Integers] = {side: np.flatnonzero(sides == side) for side in "LR"}
        return everywhere | found if all(map(len, found.values())) else everywhere

    def regions(self, sides: dict[str, Integers]) -> Iterator[tuple[dict[str, Any], Integers]]:
        """Divide sets of targets among the regions.

        Parameters
        ----------
        sides : dict of str to array of int
            By hemisphere, the numbers of the targets to divide.

        Yields
        ------
        labels : dict
            The columns `atlas`, `region` and `hemisphere` of a row.
        targets : array of int
            Those of that side that lie in that region.
        """
        if not (atlases := self.region_names.get()):
            return
        grouped = self.target_regions.read().group_by(["atlas", "region"]).aggregate([("target", "list")])
        found = {(row["atlas"], row["region"]): np.array(row["target_list"]) for row in grouped.to_pylist()}
        everywhere = np.arange(len(self.sides.arrow()))
        within = {side: np.isin(everywhere, members) for side, members in sides.items()}
        for atlas, names in atlases.items():
            for name in names:
                members = np.sort(found.get((atlas, name), np.zeros(0, int)))
                for side, flags in within.items():
                    yield {"atlas": atlas, "region": name, "hemisphere": side}, members[flags[members]]


class CommonSpace(Inputs):
    """Where the subjects' maps meet. A stage declares it as `space: CommonSpace = stored_as("")`."""

    common: Placed | None
    """None if there is no such space."""
    mappers: dict[str, Mapper] = stored_as("mapper")
    """By their number, for the subjects who were fitted in another space."""

    def from_subject(self, number: int) -> Callable[[Floats], Floats]:
        """A function from a subject's (..., targets) to the common (..., places).

        Parameters
        ----------
        number : int
            The subject's position in the study.
        """
        mapper = self.mappers.get(str(number))
        return mapper.surface_map() if mapper else lambda values: values

    def columns(self) -> dict[str, Any]:
        """The columns that say where each row of a group map is: `target`, any `parcel`, `hemisphere`, `vertex`."""
        assert self.common is not None
        table = self.common.sides.arrow()
        wanted = ("target", "parcel", "hemisphere", "vertex")
        return {name: table[name] for name in wanted if name in table.column_names}
