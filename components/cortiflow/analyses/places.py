"""Where targets are, as the analyses need it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cortiflow.array_types import Floats, Integers
from cortiflow.data.model import column
from cortiflow.store.artifact import Artifact
from cortiflow.surface.stored import stored_map
from cortiflow.task import Job


def hemispheres(places: Artifact) -> dict[str, Integers]:
    """The targets of `both`, and of `L` and `R` if there are two."""
    sides = column(places.table("targets"), "hemisphere")
    everywhere: dict[str, Integers] = {"both": np.arange(len(sides))}
    found: dict[str, Integers] = {side: np.flatnonzero(sides == side) for side in "LR"}
    return everywhere | found if all(map(len, found.values())) else everywhere


def regions_of(places: Artifact, sides: dict[str, Integers]) -> Iterator[tuple[dict[str, Any], Integers]]:
    """For each region and each of `sides`, the columns that name it, and those of the side's targets that it holds."""
    if not places.attributes.get("regions"):
        return
    grouped = places.table("target_regions").group_by(["atlas", "region"]).aggregate([("target", "list")])
    found = {(row["atlas"], row["region"]): np.array(row["target_list"]) for row in grouped.to_pylist()}
    everywhere = np.arange(len(places.table("targets")))
    within = {side: np.isin(everywhere, members) for side, members in sides.items()}
    for atlas, names in places.attributes["regions"].items():
        for name in names:
            members = np.sort(found.get((atlas, name), np.zeros(0, int)))
            for side, flags in within.items():
                yield {"atlas": atlas, "region": name, "hemisphere": side}, members[flags[members]]


def to_common_space(job: Job, subject: int) -> Callable[[Floats], Floats]:
    """Through the input `mapper N`, if that subject was fitted in another space than the group's."""
    mapper = job.inputs.get(f"mapper {subject}")
    return stored_map(mapper) if mapper else lambda values: values


def common_places(job: Job) -> dict[str, Any]:
    """The columns that say where a row of a group map is, from the input `common`."""
    table = job.inputs["common"].table("targets")
    return {name: table[name] for name in ("target", "hemisphere", "vertex")}
