"""What a subject is compared with. It holds sums over subjects, and nobody's maps or responses."""

import io
import json
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from cortiflow.data.model import Floats
from cortiflow.store.location import Location

GROUP_FILE = "transport_group.npz"
_FORMAT = 1


@dataclass(frozen=True)
class Group:
    moments: Floats
    """Packed `Moments` of all data and of each half."""
    members: Floats
    """(subjects, features): sums of weights, by which a member is recognised."""
    centroids: Floats
    axes: Floats
    """The three that tuning is coloured by."""
    residuals: Floats
    """The members' covariances of W − WT at unit trace, summed; empty until their transport is known."""
    about: dict[str, Any]
    """`categories` are the centroids' names, and `weights` says what the features are and how they were scaled."""

    def to_bytes(self) -> bytes:
        buffer, about = io.BytesIO(), json.dumps({"format": _FORMAT, **self.about})
        arrays: dict[str, Any] = vars(self) | {"about": np.array(about)}
        np.savez(buffer, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Group":
        with np.load(io.BytesIO(content)) as file:
            about = json.loads(str(file["about"]))
            if (found := about.pop("format")) != _FORMAT:
                raise ValueError(f"it has format {found}, and this Cortiflow reads format {_FORMAT}")
            return cls(**{field.name: file[field.name] for field in fields(cls)} | {"about": about})

    @classmethod
    def read(cls, location: Location) -> "Group":
        with location.require_file().reading(f"a run's {GROUP_FILE}"):
            return cls.from_bytes(location.read())
