"""How far two artifacts of one task differ."""

import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cortiflow.data.model import column
from cortiflow.stage import Tolerance
from cortiflow.store.artifact import Artifact

_PROBE_TARGETS = 16
_UNCOMPARED_ATTRIBUTES = {"cost", "note", "stamp", "results", "summary", "single_trials"}
"""They are no results, or only list or sum up what is compared."""
Pair = tuple[str, Any, Any]


@dataclass(frozen=True)
class Difference:
    """How far two artifacts differ, and in which file, column or attribute."""

    size: float
    """The largest, as a share of the largest value beside it, once the tolerated share of values is set aside."""
    where: str = ""


def difference(
    stage: str, first: Artifact, second: Artifact, tolerance: Tolerance, second_is_newer: bool = False
) -> Difference:
    """Find where two artifacts differ most.

    Parameters
    ----------
    stage : str
        The one that wrote both.
    first, second : Artifact
    tolerance : Tolerance
        Says what is left out of the comparison.
    second_is_newer : bool, default=False
        Whether later code wrote `second`. Files and columns that it alone has then do not count.
    """
    if first.checksums == second.checksums and first.attributes == second.attributes:
        return Difference(0.0)
    flipped = _flipped(first, second, tolerance)
    if flipped is not None and flipped.mean() > tolerance.flips:
        return Difference(np.inf, f"{flipped.mean():.1%} of the targets made another choice of {tolerance.choices[1]}")
    pairs = _attributes("", first.attributes, second.attributes)
    files = (
        _solvers(first, second) if stage == "factorize" else _files(first, second, tolerance, flipped, second_is_newer)
    )
    found = (
        Difference(_size(own, other, tolerance.share), where) for where, own, other in itertools.chain(pairs, files)
    )
    return max(found, key=lambda item: item.size, default=Difference(0.0))


def _flipped(first: Artifact, second: Artifact, tolerance: Tolerance) -> Any:
    """The targets for which a near tie, such as between two penalties, fell the other way."""
    if not tolerance.choices or any(f"{tolerance.choices[0]}.parquet" not in own.checksums for own in (first, second)):
        return None
    tables = [artifact.table(tolerance.choices[0]) for artifact in (first, second)]
    if not tables[0]["target"].equals(tables[1]["target"]):
        return None
    pairs = ([column(table, name) for table in tables] for name in tolerance.choices[1:])
    same = [np.isclose(own, other, 1e-3, 0, equal_nan=True) for own, other in pairs]
    target = column(tables[0], "target")
    return np.bincount(target - target.min(), ~np.all(same, axis=0)) > 0


def _attributes(where: str, first: Any, second: Any) -> Iterator[Pair]:
    if isinstance(first, dict) and isinstance(second, dict):
        for name in sorted(first.keys() & second.keys() - _UNCOMPARED_ATTRIBUTES):
            yield from _attributes(name, first[name], second[name])
    elif isinstance(first, list) and isinstance(second, list) and any(isinstance(item, list) for item in first):
        for pair in itertools.zip_longest(first, second):
            yield from _attributes(where, *pair)
    elif first != second:
        yield f"the attribute {where}", np.array(first), np.array(second)


def _files(
    first: Artifact, second: Artifact, tolerance: Tolerance, flipped: Any, second_is_newer: bool
) -> Iterator[Pair]:
    def parts(artifact: Artifact) -> set[str]:
        names = {name.partition(".zarr/")[0] + ".zarr" if ".zarr/" in name else name for name in artifact.checksums}
        return {name for name in names if not name.startswith(tolerance.ignored)}

    shared = parts(first) & parts(second)
    for name in sorted(parts(first) if second_is_newer else parts(first) | parts(second)):
        stem, _, suffix = name.rpartition(".")
        if name not in shared:
            yield f"{name}, which one lacks", np.zeros(0), np.zeros(1)
        elif suffix == "zarr":
            yield from _arrays(stem, first.array(stem), second.array(stem), flipped)
        elif suffix == "parquet":
            older = first.table(stem)
            newer = second.table(stem)
            if second_is_newer:
                newer = newer.select([key for key in older.column_names if key in newer.column_names])
            yield from _tables(stem, older, newer, tolerance, flipped)
        elif suffix == "npz":
            own, other = (dict(np.load(io.BytesIO(artifact.read(name)))) for artifact in (first, second))
            yield from ((f"{name}: {key}", values, other.get(key, np.zeros(0))) for key, values in own.items())
        else:
            yield name, np.array(first.checksums[name]), np.array(second.checksums[name])


def _arrays(name: str, first: Any, second: Any, flipped: Any) -> Iterator[Pair]:
    if first.shape != second.shape:
        yield f"the shape of {name}", np.zeros(0), np.zeros(1)
        return
    # A stripe of chunks at a time, along the axis that has most of them.
    axis = int(np.argmax(np.divide(first.shape, first.chunks)))
    for start in range(0, first.shape[axis], first.chunks[axis]):
        index = (slice(None),) * axis + (slice(start, start + first.chunks[axis]),)
        blocks = [np.asarray(array[index]) for array in (first, second)]
        if flipped is not None and first.shape[-1] == len(flipped):
            blocks = [block[..., ~flipped[index[-1] if axis == first.ndim - 1 else slice(None)]] for block in blocks]
        yield name, blocks[0], blocks[1]


def _tables(name: str, first: pa.Table, second: pa.Table, tolerance: Tolerance, flipped: Any) -> Iterator[Pair]:
    if first.column_names != second.column_names or len(first) != len(second):
        yield f"the shape of {name}", np.zeros(0), np.zeros(1)
        return
    kept: Any = slice(None)
    if flipped is not None and "target" in first.column_names:
        kept = ~flipped[column(first, "target") - column(first, "target").min()]
    for key in (key for key in first.column_names if f"{name}.{key}" not in tolerance.ignored):
        rows = slice(None) if f"{name}.{key}" == tolerance.loss else kept
        own, other = (column(table, key)[rows] for table in (first, second))
        if key.endswith(("r", "r2", "ceiling")) and own.dtype.kind == other.dtype.kind == "f":
            own = np.append(own, 1)
            other = np.append(other, 1)  # These have a natural scale, however small they are.
        yield f"{name}.{key}", own, other


def _solvers(first: Artifact, second: Artifact) -> Iterator[Pair]:
    """Eigenvectors are free in sign and rotation, so factors are compared by what they make of the same responses."""
    import torch

    from cortiflow.ridge.artifacts import Factors
    from cortiflow.ridge.factors import open_factors
    from cortiflow.ridge.fitting import fit_tile, refit_tile

    if any(len(Factors("compared", artifact).grids.read()) > 1 for artifact in (first, second)):
        return  # No code reads the factors of several bands any more; the fits that came of them are compared.
    opened = [open_factors(Factors("compared", artifact), torch.device("cpu")) for artifact in (first, second)]
    solvers = [factors.solver for factors in opened]
    scores = solvers[0].band.scores().numpy()
    rng = np.random.default_rng(0)
    if len(solvers[1].band.vectors) != len(scores):
        yield "the shape of the factors", np.zeros(0), np.zeros(1)
        return
    signal = scores @ rng.normal(size=(scores.shape[1], _PROBE_TARGETS))
    probe = (signal / signal.std(0) + rng.normal(size=signal.shape)).astype(np.float32)
    fits = [fit_tile(solver, probe) for solver in solvers]
    own, other = (np.append(fit.cv_r2.sum(0).numpy(), 1) for fit in fits)
    yield "a probe's cross-validated R²", own, other
    predictions = []
    for factors, solver in zip(opened, solvers, strict=True):
        nearest = (fits[0].penalties.T / solver.penalties).log().abs().argmin(1)
        predictions.append((factors.test_samples @ refit_tile(solver, probe, solver.penalties[nearest])).numpy())
    yield "a probe's predictions", predictions[0], predictions[1]


def _size(first: Any, second: Any, share: float) -> float:
    if first.shape != second.shape:
        return np.inf
    if not first.size:
        return 0.0
    if first.dtype.kind == "f" and second.dtype.kind == "f":
        finite = np.isfinite(first) & np.isfinite(second)
        same = (first == second) | (np.isnan(first) & np.isnan(second))
        with np.errstate(invalid="ignore"):
            scale = np.abs(first[finite]).max(initial=0) or np.abs(second[finite]).max(initial=0) or 1
            gaps = np.where(same, 0, np.where(finite, np.abs(first - second) / scale, np.inf))
    else:
        gaps = np.where(first == second, 0, np.inf)
    kept = gaps.size - 1 - int(share * gaps.size)
    return float(np.partition(gaps.ravel(), kept)[kept])
