"""Streaming the runs' time series, a tile of targets at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from cortiflow.compute.device import to_tensor
from cortiflow.compute.tiles import Matrix, Progress, read_ahead, tiles
from cortiflow.stats.coverage import recorded


@dataclass(frozen=True)
class Tile:
    """Some targets' detrended series in all runs."""

    targets: slice
    y: Tensor
    """(r, t, targets) in float32, less each run's polynomials, zero past a run's end and where it has no data."""
    mean: Tensor
    """(targets,), over the runs that have data."""
    has_data: Tensor
    """(r, targets)."""


@dataclass(frozen=True)
class Series:
    """A scan session's runs, which are read anew in each pass."""

    runs: Sequence[Matrix]
    """Each is (volumes, targets), and may be lazy."""
    polynomials: Tensor
    """(r, t, k), orthonormal: the drifts to remove."""
    width: int
    """Targets per tile."""

    def tiles(self, progress: Progress, only: Tensor | None = None) -> Iterator[Tile]:
        """Read and detrend the targets, a tile at a time.

        Parameters
        ----------
        progress : Progress
        only : boolean tensor of shape (targets,), optional
            The targets to keep. A tile's `targets` still spans the others.
        """
        parts = [part for part in tiles(self.runs[0].shape[1], self.width) if only is None or only[part].any()]
        basis = self.polynomials.float()
        device = self.polynomials.device
        lengths = torch.tensor([run.shape[0] for run in self.runs], device=device)
        for part, blocks in read_ahead(lambda part: [run[:, part] for run in self.runs], parts, progress):
            (chosen,) = (None,) if only is None else only[part].nonzero(as_tuple=True)
            count = part.stop - part.start if chosen is None else len(chosen)
            y = basis.new_empty(*basis.shape[:2], count)
            total = torch.zeros(count, dtype=torch.float64, device=device)
            has_data = torch.empty(len(basis), count, dtype=torch.bool, device=device)
            for series, present, polynomials, block in zip(y, has_data, basis, blocks, strict=True):
                raw = to_tensor(block, device)
                raw = raw if chosen is None else _take(raw, chosen)
                present[:] = recorded(raw)
                if not present.all():
                    raw = raw.where(present, 0)
                # Taking the first volume off keeps float32's precision.
                torch.sub(raw, raw[0], out=series[: len(raw)])
                series[len(raw) :] = 0
                total += series.sum(0) + len(raw) * raw[0].double()
                series.addmm_(polynomials, polynomials.T @ series, alpha=-1)
            n_volumes = (lengths[:, None] * has_data).sum(0)
            yield Tile(part, y, total / n_volumes.clamp(min=1), has_data)


def by_hrf(y: Tensor, hrf: Tensor, most: int) -> Iterator[tuple[int, Tensor, Tensor]]:
    """Group targets by their HRF, leaving out those without data.

    Parameters
    ----------
    y : tensor of shape (r, t, targets)
    hrf : tensor of int, shape (targets,)
    most : int
        Targets in one group.

    Yields
    ------
    index : int
        The group's HRF.
    members : tensor of int
        Its targets' positions in `y`.
    series : tensor of shape (r, t, members)
    """
    order = hrf.argsort(stable=True)
    indices, counts = hrf.unique(return_counts=True)
    for index, members in zip(indices.tolist(), order.split(counts.tolist()), strict=True):
        for some in members.tensor_split(-(-len(members) // most)) if index >= 0 else ():
            yield index, some, _take(y, some)


def _take(values: Tensor, targets: Tensor) -> Tensor:
    """Along the last axis; on a CPU, `gather` does this several times faster than indexing."""
    return values.gather(-1, targets.expand(*values.shape[:-1], -1))
