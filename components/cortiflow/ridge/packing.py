"""A solver as flat arrays and a JSON outline, so that it is stored without pickle."""

import json
import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cortiflow.ridge.components import Components
from cortiflow.ridge.filters import FilterBank, Segment
from cortiflow.ridge.folds import Fold
from cortiflow.ridge.kernel import KernelFold, KernelSolver, NarrowBand
from cortiflow.ridge.path import OrthogonalPath, RidgePath, ValidatedPath
from cortiflow.ridge.primal import PrimalFold, PrimalSolver
from cortiflow.ridge.random_search import HimalayaSolver
from cortiflow.store.artifact import Artifact, ArtifactWriter
from cortiflow.store.store import json_bytes

_PARTS = (
    *(Components, Fold, FilterBank, Segment, RidgePath, OrthogonalPath, ValidatedPath),
    *(KernelSolver, KernelFold, NarrowBand, PrimalSolver, PrimalFold, HimalayaSolver),
)
_BUNDLE_VALUES = 1 << 22


def save_solver(solver: Any, artifact: ArtifactWriter) -> None:
    """Small tensors of one type share a bundle, so that a solver is a few files rather than thousands."""
    bundles: list[list[Tensor]] = []
    filling: dict[torch.dtype, tuple[int, int]] = {}

    def outline(value: Any) -> Any:
        if isinstance(value, Tensor):
            number, offset = filling.get(value.dtype, (-1, 0))
            if number < 0 or offset + value.numel() > _BUNDLE_VALUES:
                number = len(bundles)
                offset = 0
                bundles.append([])
            bundles[number].append(value)
            filling[value.dtype] = number, offset + value.numel()
            return {"bundle": number, "offset": offset, "shape": list(value.shape)}
        if is_dataclass(value):
            return {"part": type(value).__name__, "fields": [outline(getattr(value, f.name)) for f in fields(value)]}
        return [outline(item) for item in value] if isinstance(value, list | tuple) else value

    artifact.write("solver.json", json_bytes(outline(solver)))
    while bundles:
        number = len(bundles) - 1
        tensors = bundles.pop()
        flat = torch.cat([tensor.flatten() for tensor in tensors]) if len(tensors) > 1 else tensors[0].flatten()
        artifact.write_array(f"bundle-{number}", flat.cpu().numpy(), ["value"], {"value": _BUNDLE_VALUES})


def load_solver(artifact: Artifact, device: torch.device) -> Any:
    parts = {part.__name__: part for part in _PARTS}
    bundles: dict[int, Tensor] = {}

    def build(item: Any) -> Any:
        if not isinstance(item, dict):
            return [build(member) for member in item] if isinstance(item, list) else item
        if "part" in item:
            return parts[item["part"]](*build(item["fields"]))
        if (number := item["bundle"]) not in bundles:
            bundles[number] = torch.from_numpy(np.asarray(artifact.array(f"bundle-{number}")[:])).to(device)
        return bundles[number].narrow(0, item["offset"], math.prod(item["shape"])).view(item["shape"])

    solver = build(json.loads(artifact.read("solver.json")))
    bundles.clear()  # `build` refers to itself, so it would hold them until a full garbage collection.
    return solver
