"""What a subject is compared with. It holds sums over subjects, and nobody's maps or responses."""

import io
import json
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from cortiflow.analyses.transport.noise.basis import Basis
from cortiflow.analyses.transport.noise.reference import Reference
from cortiflow.analyses.transport.noise.signal import Signal
from cortiflow.array_types import Floats
from cortiflow.store.location import Location

GROUP_FILE = "transport_group.npz"
_FORMAT = 1
_ARRAYS = ("moments", "members", "centroids", "axes", "residuals")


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
    basis: Basis | None = None
    """None in the files of Cortiflow's first release, which also lack the next two."""
    reference: Reference | None = None
    signal_residuals: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """As `residuals`, of the signals: (components, components)."""

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        about = json.dumps({"format": _FORMAT, **self.about})
        arrays: dict[str, Any] = {name: getattr(self, name) for name in _ARRAYS} | {"about": np.array(about)}
        if self.basis and self.reference:
            arrays |= {f"basis_{name}": values for name, values in vars(self.basis).items()}
            arrays |= {f"signal_{name}": values for name, values in vars(self.reference.signal).items()}
            arrays |= {"shrinkage": self.reference.shrinkage, "member_weights": self.reference.weights}
            arrays |= {"signal_residuals": self.signal_residuals}
        np.savez(buffer, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Group":
        with np.load(io.BytesIO(content)) as file:
            about = json.loads(str(file["about"]))
            if (found := about.pop("format")) != _FORMAT:
                raise ValueError(f"it has format {found}, and this Cortiflow reads format {_FORMAT}")
            group = cls(**{name: file[name] for name in _ARRAYS}, about=about)
            if "shrinkage" not in file:
                return group
            basis = Basis(*(file[f"basis_{part.name}"] for part in fields(Basis)))
            signal = Signal(file["signal_covariance"], file["signal_errors"], float(file["signal_strength"]))
            reference = Reference(signal, file["shrinkage"], file["member_weights"])
            return replace(group, basis=basis, reference=reference, signal_residuals=file["signal_residuals"])

    @classmethod
    def read(cls, location: Location) -> "Group":
        with location.require_file().reading(f"a run's {GROUP_FILE}"):
            return cls.from_bytes(location.read())
