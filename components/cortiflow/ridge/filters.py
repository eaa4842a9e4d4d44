"""Applying the filters α / (s + α) of all penalties with two or three matrix products.

Over a short segment of the spectrum s, all penalties' filters are combinations of very few shapes.
Each shape costs one product with that segment's eigenvectors, whatever the number of penalties.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from cortiflow.compute.linalg import matmul

# Allowed relative error of a filter, per square root of the segment's length: the errors have zero mean
# within a segment, so their effect on a loss falls with that root.
_TOLERANCE = 5e-5
_SHAPE_OVERHEAD = 128  # mixing one more shape in takes as long as this many eigenvectors


@dataclass(frozen=True)
class Segment:
    """A stretch of the spectrum, on which the filters are `mixing @ shapes`."""

    start: int
    """The index of its first eigenvalue."""
    shapes: Tensor
    """(shapes, eigenvalues); the first is all ones."""
    mixing: Tensor
    """(penalties, shapes)."""

    @property
    def columns(self) -> slice:
        """Its eigenvalues, as an index into the spectrum."""
        return slice(self.start, self.start + self.shapes.shape[1])


@dataclass(frozen=True)
class FilterBank:
    """The matrices R(α) = α (K + αI)⁻¹, which turn responses into ridge residuals."""

    segments: list[Segment]
    thin: bool
    """The eigenvectors leave a null space, which passes unfiltered: R = I + Q (filter − 1) Qᵀ."""

    def table(self) -> Tensor:
        """The filters as they are applied: (penalties, eigenvalues)."""
        return torch.cat([segment.mixing @ segment.shapes for segment in self.segments], dim=1)

    def astype(self, dtype: torch.dtype) -> "FilterBank":
        """A copy in another precision.

        Parameters
        ----------
        dtype : torch.dtype
        """
        cast = [Segment(s.start, s.shapes.to(dtype), s.mixing.to(dtype)) for s in self.segments]
        return FilterBank(cast, self.thin)

    def shaped(self, coordinates: Tensor) -> list[Tensor]:
        """Multiply the responses' coordinates by each shape. All folds share the result.

        Parameters
        ----------
        coordinates : tensor of shape (eigenvalues, targets)
            Qᵀy, where Q holds the kernel's eigenvectors.

        Returns
        -------
        list of tensor of shape (shapes, the segment's eigenvalues, targets)
            One per segment.
        """
        return [segment.shapes[:, :, None] * coordinates[segment.columns] for segment in self.segments]

    def apply(self, vectors: Tensor, shaped: list[Tensor], y: Tensor, scratch: "Scratch") -> Tensor:
        """Some rows of R(α) y, for every penalty.

        Parameters
        ----------
        vectors : tensor of shape (rows, eigenvalues)
            Those rows of Q.
        shaped : list of tensor
            As `shaped` gives it.
        y : tensor of shape (rows, targets)
            Those rows of the responses.
        scratch : Scratch
            Holds the result until its next use.

        Returns
        -------
        tensor of shape (penalties, rows, targets)
        """
        mixing = [self._mixing(segment) for segment in self.segments]
        if self.thin:
            mixing.append(torch.ones_like(mixing[0][:, :1]))
        weights = torch.cat(mixing, dim=1)
        terms, filtered = scratch.take(y, *reversed(weights.shape))
        slots = iter(terms)
        for segment, inputs in zip(self.segments, shaped, strict=True):
            block = vectors[:, segment.columns].contiguous()
            for coordinates in inputs:
                next(slots).copy_(matmul(block, coordinates))
        if self.thin:
            next(slots).copy_(y)
        torch.mm(weights, terms.flatten(1), out=filtered.flatten(1))
        return filtered

    def blocks(self, vectors: Tensor, constant: float) -> Tensor:
        """The square block of each R(α) on some rows.

        Parameters
        ----------
        vectors : tensor of shape (rows, eigenvalues)
            Those rows of Q.
        constant : float
            1 / samples with an intercept, and otherwise 0.

        Returns
        -------
        tensor of shape (penalties, rows, rows)
        """
        size = len(vectors)
        blocks = vectors.new_zeros(len(self.segments[0].mixing), size, size)
        for segment in self.segments:
            part = vectors[:, segment.columns]
            terms = (segment.shapes[:, None, :] * part) @ part.T
            blocks.flatten(1).addmm_(self._mixing(segment), terms.flatten(1))
        if self.thin:
            blocks -= constant
            blocks.diagonal(dim1=1, dim2=2).add_(1)
        return blocks

    def _mixing(self, segment: Segment) -> Tensor:
        mixing = segment.mixing.clone()
        mixing[:, 0] -= float(self.thin)
        return mixing


class Scratch:
    """A reused buffer: fresh memory of this size would cost more in page faults than its use."""

    def __init__(self) -> None:
        self._buffer: Tensor | None = None

    def take(self, like: Tensor, *counts: int) -> tuple[Tensor, ...]:
        """Uninitialised stacks of arrays, which are valid until the next call.

        Parameters
        ----------
        like : tensor
            Gives each array's shape, type and device.
        *counts : int
            How many arrays each stack has.
        """
        size = sum(counts) * like.numel()
        if self._buffer is None or len(self._buffer) < size:
            self._buffer = None
            self._buffer = like.new_empty(size + size // 4)
        return self._buffer[:size].view(sum(counts), *like.shape).split_with_sizes(counts)


def filter_bank(spectrum: Tensor, penalties: Tensor, thin: bool, exact: bool) -> FilterBank:
    """Split a spectrum into the segments that are cheapest to apply.

    Parameters
    ----------
    spectrum : tensor of shape (eigenvalues,)
        Ascending.
    penalties : tensor of shape (penalties,)
        Ascending.
    thin : bool
        Whether the eigenvectors leave a null space.
    exact : bool
        Give each penalty a shape of its own, so that nothing is approximated.
    """
    filters = penalties[:, None] / (spectrum + penalties[:, None])
    if exact or len(spectrum) <= _SHAPE_OVERHEAD:
        shapes = torch.cat([filters.new_ones(1, len(spectrum)), filters])
        mixing = torch.eye(len(shapes), dtype=filters.dtype, device=filters.device)[1:]
        return FilterBank([Segment(0, shapes, mixing)], thin)
    return FilterBank(_cheapest_segments(filters, 0), thin)


def _cheapest_segments(filters: Tensor, start: int) -> list[Segment]:
    whole = [_compress(filters, start)]
    if filters.shape[1] <= _SHAPE_OVERHEAD or len(whole[0].shapes) == 1:
        return whole
    steepest = filters[0]
    middle = int((steepest > (steepest[0] * steepest[-1]).sqrt()).sum().clamp(1, len(steepest) - 1))
    halves = _cheapest_segments(filters[:, :middle], start)
    halves += _cheapest_segments(filters[:, middle:], start + middle)
    return min(whole, halves, key=_cost)


def _cost(segments: list[Segment]) -> int:
    return sum(len(s.shapes) * (s.shapes.shape[1] + _SHAPE_OVERHEAD) for s in segments)


def _compress(filters: Tensor, start: int) -> Segment:
    """The filters' means, and as many principal shapes of their relative deviations as are needed."""
    means = filters.mean(1, keepdim=True)
    relative = filters / means
    error = relative - 1
    left, singular, shapes = torch.linalg.svd(error, full_matrices=False)
    loadings = left * singular
    allowed = _TOLERANCE * filters.shape[1] ** 0.5 * relative
    rank = 0
    while rank < len(shapes) and (error.abs() > allowed).any():
        error -= loadings[:, rank, None] * shapes[rank]
        rank += 1
    return Segment(
        start,
        torch.cat([torch.ones_like(shapes[:1]), shapes[:rank]]),
        torch.cat([means, means * loadings[:, :rank]], dim=1),
    )
