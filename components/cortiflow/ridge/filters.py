"""Applying the filters α / (s + α) of all penalties with one or two matrix products.

Over a short segment of the spectrum s, all penalties' filters are combinations of very few shapes. Each shape costs one
product with that segment's eigenvectors, whatever the number of penalties. One level of a filter is free, since all
eigenvectors together give back the responses: Q diag(f) Qᵀy = level · y + Q diag(f − level) Qᵀy.

Over the whole spectrum, too, a penalty's filter combines those of a few anchor penalties. So does its residual.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from cortiflow.compute.linalg import matmul, quick_dtype

# Allowed relative error of a filter, per square root of the segment's length: the errors have zero mean
# within a segment, so their effect on a loss falls with that root.
_TOLERANCE = 5e-5
_SHAPE_OVERHEAD = 128  # mixing one more shape in takes as long as this many eigenvectors
_ANCHOR_TOLERANCE = 1e-4  # relative error of a filter that is combined from the anchors'
_MOST_ANCHOR_GAIN = 30  # how far that combination may amplify rounding errors
_PROBES = 256


@dataclass(frozen=True)
class Segment:
    """A stretch of the spectrum, on which the filters less their levels are `mixing @ shapes`."""

    start: int
    """The index of its first eigenvalue."""
    shapes: Tensor
    """(shapes, eigenvalues)."""
    mixing: Tensor
    """(penalties, shapes)."""
    n_slight: int = 0
    """How many of the last shapes add so little that bfloat16 serves for them."""

    @property
    def columns(self) -> slice:
        """Its eigenvalues, as an index into the spectrum."""
        return slice(self.start, self.start + self.shapes.shape[1])


@dataclass(frozen=True)
class FilterBank:
    """The matrices R(α) = α (K + αI)⁻¹ = level · I + Q (filter − level) Qᵀ, which turn responses into residuals."""

    segments: list[Segment]
    levels: Tensor
    """(penalties,). They are 1 if the eigenvectors leave a null space, which passes unfiltered."""

    def deviations(self) -> Tensor:
        """The filters less their levels: (penalties, eigenvalues)."""
        return torch.cat([segment.mixing @ segment.shapes for segment in self.segments], dim=1)

    def to(self, device: torch.device, dtype: torch.dtype) -> "FilterBank":
        """A copy on another device, or in another precision.

        Parameters
        ----------
        device : torch.device
        dtype : torch.dtype
        """
        cast = [replace(s, shapes=s.shapes.to(device, dtype), mixing=s.mixing.to(device, dtype)) for s in self.segments]
        return FilterBank(cast, self.levels.to(device, dtype))

    def with_slight_shapes(self, most: Tensor) -> "FilterBank":
        """A copy that applies the slight shapes in the device's quickest type.

        Parameters
        ----------
        most : tensor of shape (penalties,)
            The largest share of a filter that a slight shape may make up, as a root mean square over its segment.
        """
        marked = []
        for segment in self.segments:
            filters = self.levels[:, None] + segment.mixing @ segment.shapes
            shares = segment.mixing.abs() * (filters**-2 @ segment.shapes.T**2 / filters.shape[1]).sqrt()
            is_slight = (shares <= most[:, None]).all(0)
            marked.append(replace(segment, n_slight=int(is_slight.flip(0).cumprod(0).sum())))
        return FilterBank(marked, self.levels)

    def shaped(self, coordinates: Tensor) -> list[list[Tensor]]:
        """Multiply the responses' coordinates by each shape. All folds share the result.

        Parameters
        ----------
        coordinates : tensor of shape (eigenvalues, targets)
            Qᵀy, where Q holds the kernel's eigenvectors.

        Returns
        -------
        list of list of tensor of shape (the segment's eigenvalues, targets)
            Per segment and shape.
        """
        quick = quick_dtype(coordinates.device)
        shaped = []
        for segment in self.segments:
            dtypes = [coordinates.dtype] * (len(segment.shapes) - segment.n_slight) + [quick] * segment.n_slight
            pairs = zip(segment.shapes, dtypes, strict=True)
            shaped.append([(shape[:, None] * coordinates[segment.columns]).to(dtype) for shape, dtype in pairs])
        return shaped

    def apply(self, vectors: Tensor, shaped: list[list[Tensor]], y: Tensor, scratch: "Scratch") -> Tensor:
        """Some rows of R(α) y, for every penalty.

        Parameters
        ----------
        vectors : tensor of shape (rows, eigenvalues)
            Those rows of Q.
        shaped : list of list of tensor
            As `shaped` gives it.
        y : tensor of shape (rows, targets)
            Those rows of the responses.
        scratch : Scratch
            Holds the result until its next use.

        Returns
        -------
        tensor of shape (penalties, rows, targets)
        """
        weights = torch.cat([self.levels[:, None], *(segment.mixing for segment in self.segments)], dim=1)
        terms, filtered = scratch.take(y, *reversed(weights.shape))
        slots = iter(terms)
        next(slots).copy_(y)
        for segment, inputs in zip(self.segments, shaped, strict=True):
            block = vectors[:, segment.columns].contiguous()
            for coordinates in inputs:
                block = block.to(coordinates.dtype)
                next(slots).copy_(matmul(block, coordinates))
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
        identity = torch.eye(len(vectors), dtype=vectors.dtype, device=vectors.device)
        blocks = self.levels[:, None, None] * (identity - constant)
        for segment in self.segments:
            part = vectors[:, segment.columns].contiguous()
            terms = part.new_empty(len(segment.shapes), *identity.shape)
            for term, shape in zip(terms, segment.shapes, strict=True):
                term.copy_(matmul(part * shape, part.T))
            blocks.flatten(1).addmm_(segment.mixing, terms.flatten(1))
        return blocks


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
    filters = _filters(penalties, spectrum)
    if exact or len(spectrum) <= _SHAPE_OVERHEAD:
        levels = torch.full_like(penalties, thin)
        return FilterBank([Segment(0, filters - levels[:, None], torch.ones_like(levels).diag())], levels)
    segments = _cheapest_segments(filters, 0)
    longest = max(segments, key=lambda segment: segment.shapes.shape[1])
    levels = torch.ones_like(penalties) if thin else longest.mixing[:, 0].clone()
    return FilterBank([_less_levels(segment, levels) for segment in segments], levels)


def _filters(penalties: Tensor, spectrum: Tensor) -> Tensor:
    return penalties[:, None] / (spectrum + penalties[:, None])


def _less_levels(segment: Segment, levels: Tensor) -> Segment:
    mixing = segment.mixing.clone()
    mixing[:, 0] -= levels
    needed = mixing.any(0)
    return Segment(segment.start, segment.shapes[needed], mixing[:, needed])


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


class Anchors(NamedTuple):
    """A few penalties, whose held-out residuals give those of all."""

    places: list[int]
    """Among the penalties, ascending."""
    weights: Tensor
    """(penalties, anchors). Each row sums to 1."""


def choose_anchors(penalties: Tensor, lowest: float, highest: float, variance: float) -> Anchors:
    """Add the penalty that is approximated worst, until all are approximated well.

    A held-out residual is e − Σ v_k / (s_k + α), over the eigenvalues s_k of the fold's training kernel, where e and
    v_k do not depend on α. Weights that sum to 1 and combine the filters over that range thus combine the residuals.

    Parameters
    ----------
    penalties : tensor of shape (penalties,)
        Ascending.
    lowest, highest : float
        Bounds on the eigenvalues of every training kernel. Those of the whole kernel serve, since they interlace.
    variance : float
        The mean of the kernel's diagonal.
    """
    lowest = max(lowest, _ANCHOR_TOLERANCE * float(penalties[0]))  # Below this, no filter changes.
    ends = penalties.new_tensor([lowest, max(lowest, highest)]).log10().tolist()
    probes = torch.logspace(ends[0], ends[1], _PROBES, dtype=penalties.dtype, device=penalties.device)
    # A direction that is faint in training may be stronger in a held sample, by as much as this allows.
    strengths = probes.maximum((probes * variance).sqrt())
    index = sorted({0, len(penalties) - 1})
    while True:
        weights, errors = _combinations(penalties, index, probes, strengths)
        if errors.max() <= 1:
            return Anchors(index, weights)
        index = sorted([*index, int(errors.argmax())])


def _combinations(penalties: Tensor, index: list[int], probes: Tensor, strengths: Tensor) -> tuple[Tensor, Tensor]:
    """The weights of some anchors for each penalty, and its error as a multiple of what is allowed."""
    # ratios[α, s, anchor] is the anchor's filter over that of α.
    filters = _filters(penalties, probes)
    ratios = filters[index].T / filters[:, :, None]
    # With weights that sum to 1, the combined ratio less 1 is s · Σ weight · slope.
    slopes = (penalties[index] / penalties[:, None] - 1)[:, None, :] / (probes[:, None] + penalties[index])
    misfits = slopes * strengths[:, None] / _ANCHOR_TOLERANCE
    sizes = ratios.amax(1)
    rounding = torch.diag_embed(sizes) * (len(probes) ** 0.5 / _MOST_ANCHOR_GAIN)
    # The least sum of squares under the constraint is at weights in proportion to (AᵀA)⁻¹ 1.
    triangle = torch.linalg.qr(torch.cat([misfits, rounding], dim=1), mode="r").R
    weights = torch.cholesky_solve(torch.ones_like(sizes)[:, :, None], triangle, upper=True)[:, :, 0]
    weights /= weights.sum(1, keepdim=True)
    errors = (misfits @ weights[:, :, None]).abs().amax((1, 2))
    errors = errors.maximum((weights * sizes).norm(dim=1) / _MOST_ANCHOR_GAIN)
    weights[index] = torch.eye(len(index), dtype=weights.dtype, device=weights.device)
    errors[index] = 0
    return weights, errors
