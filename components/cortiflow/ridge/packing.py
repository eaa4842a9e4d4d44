"""A solver as flat arrays and a JSON outline, so that it is stored without pickle.

The outline mirrors the solver's classes, so only the code that wrote it can read it. `factors` sees to that.
"""

import json
import math
import sys
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cortiflow.errors import StoreError
from cortiflow.ridge.solver import Solver
from cortiflow.store.artifact import Artifact, ArtifactWriter
from cortiflow.store.store import json_bytes

_BUNDLE_VALUES = 1 << 22


def save_solver(solver: Solver[Any], artifact: ArtifactWriter) -> None:
    """Write a solver. Small tensors of one type share a bundle, so that it is a few files rather than thousands.

    Parameters
    ----------
    solver : Solver
        Made of this package's dataclasses, lists, tensors and plain values.
    artifact : ArtifactWriter
    """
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
            members = {field.name: outline(getattr(value, field.name)) for field in fields(value)}
            return {"class": f"{type(value).__module__}.{type(value).__name__}", "fields": members}
        return [outline(item) for item in value] if isinstance(value, list | tuple) else value

    artifact.write("solver.json", json_bytes(outline(solver)))
    while bundles:
        number = len(bundles) - 1
        tensors = bundles.pop()
        flat = torch.cat([tensor.flatten() for tensor in tensors]) if len(tensors) > 1 else tensors[0].flatten()
        artifact.write_array(f"bundle-{number}", flat.cpu().numpy(), ["value"], {"value": _BUNDLE_VALUES})


def load_solver(artifact: Artifact, device: torch.device) -> Solver[Any]:
    """Read a solver that this very code wrote.

    Parameters
    ----------
    artifact : Artifact
    device : torch.device
        Where its tensors go.
    """
    bundles: dict[int, Tensor] = {}

    def build(item: Any) -> Any:
        if not isinstance(item, dict):
            return [build(member) for member in item] if isinstance(item, list) else item
        if "class" in item:
            return _own_dataclass(item["class"])(**{name: build(value) for name, value in item["fields"].items()})
        if (number := item["bundle"]) not in bundles:
            bundles[number] = torch.from_numpy(np.asarray(artifact.array(f"bundle-{number}")[:])).to(device)
        return bundles[number].narrow(0, item["offset"], math.prod(item["shape"])).view(item["shape"])

    solver: Solver[Any] = build(json.loads(artifact.read("solver.json")))
    bundles.clear()  # `build` refers to itself, so it would hold them until a full garbage collection.
    return solver


def _own_dataclass(dotted_name: str) -> Any:
    """A stored name never imports anything, and can stand only for a dataclass that this package defines."""
    module, _, name = dotted_name.rpartition(".")
    found = getattr(sys.modules.get(module), name, None)
    if not (isinstance(found, type) and is_dataclass(found) and found.__module__.startswith(f"{__package__}.")):
        raise StoreError(f"the stored factors name {dotted_name!r}, which is no part of a solver.")
    return found
