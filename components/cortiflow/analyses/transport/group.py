"""What a subject is compared with. It holds sums over subjects, and nobody's maps or responses."""

import io
import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cortiflow.analyses.transport.artifacts import GROUP_FILE
from cortiflow.analyses.transport.noise.basis import Basis
from cortiflow.analyses.transport.noise.reference import Reference
from cortiflow.analyses.transport.noise.signal import Signal
from cortiflow.array_types import Floats
from cortiflow.store.location import Location

_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Group:
    """The content of `transport_group.npz`."""

    moments: Floats
    """(3, 1 + features, 1 + features): packed `Moments` of all data and of each half."""
    members: Floats
    """(subjects, features): sums of weights, by which a member is recognised."""
    categories: list[str]
    centroids: Floats
    """(categories, features), of unit length."""
    axes: Floats
    """(3, features): those that tuning is coloured by."""
    residuals: Floats
    """(features, features): the members' covariances of W − WT at unit trace, summed. Empty until they are known."""
    provenance: dict[str, Any]
    """What the features are, and how their weights were scaled."""
    basis: Basis | None = None
    """None in the files of Cortiflow's first release, which also lack the next two."""
    reference: Reference | None = None
    signal_residuals: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """(components, components): as `residuals`, of the signals."""

    @property
    def n_features(self) -> int:
        """Of the members' weights."""
        return int(self.members.shape[1])

    def to_bytes(self) -> bytes:
        """The file's content."""
        about = {"format": _FORMAT, "categories": self.categories, "weights": self.provenance}
        arrays: dict[str, Any] = {
            "moments": self.moments,
            "members": self.members,
            "centroids": self.centroids,
            "axes": self.axes,
            "residuals": self.residuals,
            "about": np.array(json.dumps(about)),
        }
        if self.basis and self.reference:
            arrays |= {
                "basis_axes": self.basis.axes,
                "basis_variances": self.basis.variances,
                "basis_deviations": self.basis.deviations,
                "signal_covariance": self.reference.signal.covariance,
                "signal_errors": self.reference.signal.errors,
                "signal_strength": self.reference.signal.strength,
                "shrinkage": self.reference.shrinkage,
                "member_weights": self.reference.weights,
                "signal_residuals": self.signal_residuals,
            }
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Group":
        """The reverse of `to_bytes`.

        Parameters
        ----------
        content : bytes
            Of this release or an earlier one.
        """
        with np.load(io.BytesIO(content)) as file:
            about = json.loads(str(file["about"]))
            if about["format"] != _FORMAT:
                raise ValueError(f"it has format {about['format']}, and this Cortiflow reads format {_FORMAT}")
            group = cls(
                moments=file["moments"],
                members=file["members"],
                categories=about["categories"],
                centroids=file["centroids"],
                axes=file["axes"],
                residuals=file["residuals"],
                provenance=about["weights"],
            )
            if "shrinkage" not in file:
                return group
            basis = Basis(file["basis_axes"], file["basis_variances"], file["basis_deviations"])
            signal = Signal(file["signal_covariance"], file["signal_errors"], float(file["signal_strength"]))
            reference = Reference(signal, file["shrinkage"], file["member_weights"])
            return replace(group, basis=basis, reference=reference, signal_residuals=file["signal_residuals"])

    @classmethod
    def read(cls, location: Location) -> "Group":
        """Read a user's file.

        Parameters
        ----------
        location : Location

        Raises
        ------
        InputError
            If it is missing, or is no such file.
        """
        with location.require_file().reading(f"a run's {GROUP_FILE}"):
            return cls.from_bytes(location.read())
