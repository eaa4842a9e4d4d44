"""The user's own centroids or axes."""

from collections.abc import Sequence

import numpy as np

from cortiflow.data.arrays import open_array
from cortiflow.data.model import Floats
from cortiflow.data.tables import TABLE_SUFFIXES, read_number_table, read_table
from cortiflow.errors import InputError
from cortiflow.store.location import Location


def read_directions(location: Location, n_features: int, features: Sequence[str] = ()) -> tuple[list[str], Floats]:
    """Names and (directions, features) values, from an array or from a table with a column `name`.

    Such a table's columns are taken in order, unless they are headed by the names of the `features`.
    """
    if location.name.lower().endswith(TABLE_SUFFIXES):
        names, values = read_number_table(location, "name")
        columns = [feature.casefold() for feature in features]
        if names and not set(columns).isdisjoint(read_table(location, ["name"]).header):
            values = np.stack(list(map(read_table(location, ["name", *columns]).numbers, columns)), axis=1)
    else:
        with open_array(location) as file:
            names, values = None, file.read(slice(None)).astype(float)
    if values.ndim != 2 or values.shape[1] != n_features:
        raise InputError(f"{location} has shape {values.shape}, but needs a row of {n_features} features for each.")
    if not (np.isfinite(values).all() and values.any(1).all()) or len(set(names or [])) < len(names or []):
        raise InputError(f"each row of {location} must be finite, not all zero, and have a name of its own.")
    return names or [str(number + 1) for number in range(len(values))], values
