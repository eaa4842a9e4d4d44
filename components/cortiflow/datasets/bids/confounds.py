"""fMRIPrep's confound tables, under their old and new names."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

import numpy as np

from cortiflow.array_types import Floats
from cortiflow.data.tables import Table, read_table
from cortiflow.datasets.bids.files import read_json
from cortiflow.errors import InputError, suggestion
from cortiflow.store.location import Location

_N_COMPCOR = 6
_MOTION = ("transx", "transy", "transz", "rotx", "roty", "rotz")
_UNDEFINED_AT_FIRST = re.compile("derivative|displacement|dvars|rmsd")


def _plain(name: str) -> str:
    """Releases differ in case and underscores, and the oldest call the translations X, Y and Z."""
    plain = name.lower().replace("_", "")
    return f"trans{plain}" if plain in ("x", "y", "z") else plain


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """The names that fit a pattern, in the spelling of any release of fMRIPrep.

    Parameters
    ----------
    pattern : str
        With `*` for any text.
    names : iterable of str
    """
    return [name for name in names if fnmatchcase(_plain(name), _plain(pattern))]


class ConfoundTable:
    """One run's table of confounds.

    Parameters
    ----------
    location : Location
    n_volumes : int
        Of the run. The table must have as many rows.
    """

    def __init__(self, location: Location, n_volumes: int) -> None:
        self._table: Table = read_table(location, [])
        if len(self._table.rows) != n_volumes:
            raise InputError(f"{location} has {len(self._table.rows)} rows, but the run has {n_volumes} volumes.")
        self._columns = {_plain(name): name for name in self._table.header}

    def unsteady_volumes(self) -> int:
        """How many volumes at the start had not reached a steady state."""
        marks = [self._values(name) for name in self._matching("nonsteadystateoutlier*")]
        return int(np.argmin(np.any(marks, axis=0))) if marks else 0

    def select(self, wanted: list[str]) -> dict[str, Floats]:
        """Read some confounds.

        Parameters
        ----------
        wanted : list of str
            Columns or `*` patterns. `motion` is the six estimates, and `compcor` six components and the cosines.

        Returns
        -------
        dict of str to array of shape (n_volumes,)
            By the column's name.
        """
        names = []
        for item in map(_plain, wanted):
            if item == "compcor":
                names += self._compcor() + self._matching("cosine*")
            elif "*" in item:  # How many there are differs between runs, and may be none.
                names += self._matching(item)
            else:
                names += [self._named(name) for name in (_MOTION if item == "motion" else [item])]
        return {name: self._values(name) for name in names}

    def _named(self, plain: str) -> str:
        if plain not in self._columns:
            raise InputError(f"{self._table.location} has no column '{plain}'.{suggestion(plain, self._table.header)}")
        return self._columns[plain]

    def _matching(self, pattern: str) -> list[str]:
        return matching(pattern, self._table.header)

    def _compcor(self) -> list[str]:
        """The leading anatomical components of the combined mask, which the sidecar tells from the others."""
        location = self._table.location
        sidecar = location.parent / f"{location.name.rpartition('.')[0]}.json"
        described = {_plain(name): about for name, about in read_json(sidecar).items()} if sidecar.is_file() else {}
        names = [
            name
            for name in sorted(self._matching("acompcor[0-9]*"), key=lambda name: (len(name), name))
            if described.get(_plain(name), {}).get("Mask", "combined") == "combined"
        ]
        if not names:
            raise InputError(f"{location} has no anatomical CompCor columns. List others in 'confounds', or 'none'.")
        return names[:_N_COMPCOR]

    def _values(self, name: str) -> Floats:
        values = self._table.numbers(name)
        if np.isnan(values[0]) and _UNDEFINED_AT_FIRST.search(_plain(name)):
            values[0] = values[1]
        if np.isnan(values).any():
            row = int(np.isnan(values).argmax())
            raise InputError(f"{self._table.where(row)}: column '{name}' is n/a in row {row + 1}.")
        return values
