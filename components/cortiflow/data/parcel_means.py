"""From a file's columns to an atlas's parcels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cortiflow.array_types import Floats, Integers
from cortiflow.compute.tiles import tiles
from cortiflow.data.array_file import ArrayFile
from cortiflow.data.parcels import parcel_of_targets, read_parcels
from cortiflow.data.targets import Targets
from cortiflow.errors import InputError
from cortiflow.store.location import Location


@dataclass(frozen=True)
class ToParcels:
    """Which parcel each column of the responses belongs to."""

    parcels: Targets
    parcel: Integers
    """For each column; −1 for none."""

    @classmethod
    def find(cls, atlas: Mapping[str, Location], columns: Targets) -> "ToParcels":
        """Match columns that are voxels or vertices by their place, and others by their name or their order.

        Parameters
        ----------
        atlas : dict
            As `parcel_files` gives them.
        columns : Targets
        """
        file = atlas["left"]
        if columns.voxels is not None or columns.mesh_sizes():
            parcels = read_parcels(atlas)
            return cls(parcels, parcel_of_targets(parcels, columns, file))
        parcels = read_parcels(atlas, columns.count)
        assert parcels.atlas is not None
        assert parcels.names is not None
        if columns.names is not None and set(columns.names) <= set(parcels.names):
            column_of = {name: column for column, name in enumerate(parcels.names)}
            return cls(parcels, np.array([column_of[name] for name in columns.names]))
        if columns.count == parcels.count:
            return cls(parcels, np.arange(columns.count))
        if "right" in atlas and columns.count == parcels.atlas.places.count:
            return cls(parcels, parcels.atlas.parcel)
        raise InputError(
            f"the responses have {columns.count:,} columns, but {file} has {parcels.count:,} regions. Give a column "
            "for each, in the order of their labels, with NaN for a region without data."
        )

    @property
    def changes_nothing(self) -> bool:
        """Whether the columns are the parcels already."""
        return np.array_equal(self.parcel, np.arange(self.parcels.count))

    @property
    def empty(self) -> list[str]:
        """The names of the parcels that no column belongs to."""
        assert self.parcels.names is not None
        return list(self.parcels.names[~np.isin(np.arange(self.parcels.count), self.parcel)])

    def apply(self, file: ArrayFile, most_values: int) -> ArrayFile:
        """A file as (samples, parcels), each the mean of its finite columns, or NaN if it has none.

        Parameters
        ----------
        file : ArrayFile
        most_values : int
            How many of the file's values are read at once.
        """
        if self.changes_nothing:
            return replace(file, targets=self.parcels)
        step = max(1, most_values // file.shape[1])

        def read(rows: slice) -> Floats:
            return np.vstack([self._means(file.read(some)) for some in tiles(rows.stop, step, rows.start)])

        return ArrayFile((file.shape[0], self.parcels.count), read, targets=self.parcels)

    @cached_property
    def _members(self) -> Any:
        """Sparse (parcels, columns)."""
        import scipy.sparse

        (inside,) = np.nonzero(self.parcel >= 0)
        entries = np.ones(len(inside)), (self.parcel[inside], inside)
        return scipy.sparse.csr_array(entries, shape=(self.parcels.count, len(self.parcel)))

    def _means(self, values: Floats) -> Floats:
        """In float64, a sample at a time, so that a scanner's baseline costs no precision."""
        present = np.isfinite(values)
        sums = np.array([self._members @ np.where(known, row, 0) for row, known in zip(values, present, strict=True)])
        counts = self._members.sum(axis=1) if present.all() else np.array([self._members @ row for row in present])
        return np.asarray(sums / np.where(counts > 0, counts, np.nan))
