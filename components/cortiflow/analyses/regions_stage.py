"""Stage `regions`: the hemisphere and the regions that each of a subject's targets lies in."""

import numpy as np
import pyarrow as pa

from cortiflow.data.meshes import MESH_VERTICES
from cortiflow.data.settings import Settings
from cortiflow.data.targets import Targets
from cortiflow.errors import InputError
from cortiflow.surface.labels import Labels, read_labels, read_target_labels
from cortiflow.surface.stored import stored_map
from cortiflow.task import Job


class RegionsSettings(Settings):
    atlases: list[str]
    file_names: list[str]
    """Which shape the values: their suffix is the format, and Wang's atlas is known by its name."""


def regions(settings: RegionsSettings, job: Job) -> None:
    """From the input `targets` and the sources `N left`, ..., write `targets` and the result `target_regions`.

    With an input `mapper`, a target takes the label of the vertices that draw most on it.
    """
    targets = Targets.load(job.inputs["targets"])
    mapper = job.inputs.get("mapper")
    back = stored_map(mapper).reversed() if mapper else None
    per_side = (back.matrix.shape[1] if back else targets.count) // 2
    hemisphere = targets.hemisphere
    if back:
        hemisphere = np.array([None, "L", "R"])[back.labels(np.repeat([1, 2], per_side))]
    sides = pa.array([None] * targets.count if hemisphere is None else hemisphere, pa.string())
    job.output.write_table("targets", pa.table({"hemisphere": sides}))
    parts = []
    job.output.attributes["regions"] = {}
    for number, atlas in enumerate(settings.atlases):
        files = {name.partition(" ")[2]: file for name, file in job.sources.items() if name.startswith(f"{number} ")}
        if "right" not in files:
            labels = read_target_labels(files, targets)
        else:
            labels = read_labels(files, next((mesh for mesh, n in MESH_VERTICES.items() if n == per_side), None))
            if len(labels.values) != (back.matrix.shape[1] if back else targets.count):
                raise InputError(f"{files['left']} does not label these targets. Volumes need a 'surface' section.")
            labels = Labels(back.labels(labels.values), labels.names, 0) if back else labels
        if not labels.values.any():
            raise InputError(f"no target lies in any region of '{atlas}'. Are the two in the same space?")
        job.output.attributes["regions"][atlas] = [labels.names[value] for value in sorted(labels.names)]
        (inside,) = labels.values.nonzero()
        names = pa.array([labels.names[value] for value in labels.values[inside]], pa.string())
        parts.append(pa.table({"atlas": pa.repeat(atlas, len(inside)), "target": inside, "region": names}))
    if parts:
        job.output.write_result("target_regions", pa.concat_tables(parts))
