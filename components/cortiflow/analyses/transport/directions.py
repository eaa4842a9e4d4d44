"""The user's own centroids or axes."""

from collections.abc import Sequence

import numpy as np

from cortiflow.array_types import Floats
from cortiflow.data.arrays import open_array
from cortiflow.data.number_tables import is_number_table, read_named_columns
from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location


def read_directions(location: Location, n_features: int, features: Sequence[str] = ()) -> tuple[list[str], Floats]:
    """Read rows of weights from an array, or from a table with a column `name`.

    Parameters
    ----------
    location : Location
    n_features : int
    features : sequence of str, optional
        Their names. A table's columns are taken in order, unless they are headed by these.

    Returns
    -------
    names : list of str
        Numbers from 1, if the file has none.
    values : array of shape (n_directions, n_features)
    """
    if is_number_table(location):
        names, header, values = read_named_columns(location, "name")
        wanted = [feature.lower() for feature in features]
        if not set(wanted).isdisjoint(header):
            if lacking := [feature for feature in wanted if feature not in header]:
                raise InputError(f"{location} has no header with the columns {listing(lacking)}.")
            values = values[:, [header.index(feature) for feature in wanted]]
    else:
        with open_array(location) as file:
            names = None
            values = file.read(slice(None)).astype(float)
    if values.ndim != 2 or values.shape[1] != n_features:
        raise InputError(f"{location} has shape {values.shape}, but needs a row of {n_features} features for each.")
    if not (np.isfinite(values).all() and values.any(1).all()) or len(set(names or [])) < len(names or []):
        raise InputError(f"each row of {location} must be finite, not all zero, and have a name of its own.")
    return names or [str(number + 1) for number in range(len(values))], values
