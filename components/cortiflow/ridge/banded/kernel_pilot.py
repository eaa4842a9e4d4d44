"""The pilot fits in the kernel form.

Part h alone gives band j the weights X_jhᵀ W_h y_h, where W_h = (K_hh + αI)⁻¹ and K is the bands' mean kernel. Their
inner products between parts are therefore a quadratic form of y, in the blocks of W K_j W.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from cortiflow.compute.cholesky import inverse_of
from cortiflow.compute.linalg import matmul
from cortiflow.ridge.banded.bands import Band
from cortiflow.ridge.banded.system import Pilot


def kernel_pilot(bands: Sequence[Band], matrices: Sequence[Tensor], parts: list[Tensor], penalty: float) -> Pilot:
    """Prepare the pilot fits.

    Parameters
    ----------
    bands : sequence of Band
    matrices : sequence of tensor
        As in `KernelSystem`, in float32.
    parts : list of tensor of int
        Each one's rows.
    penalty : float
    """
    order = torch.cat(parts)
    spans = [slice(*edges) for edges in pairwise(accumulate(map(len, parts), initial=0))]
    kernels = [_rows_of_kernel(band, matrix, order, spans) for band, matrix in zip(bands, matrices, strict=True)]
    whiteners = []
    own = torch.zeros(len(bands), dtype=torch.float64, device=order.device)
    for span, *rows in zip(spans, *kernels, strict=True):
        corners = torch.stack([band[:, span] for band in rows])
        total = corners.mean(0)
        total.diagonal().add_(penalty)
        whiteners.append(inverse_of(total))
        own += (corners * whiteners[-1]).sum((1, 2))

    between = own.new_zeros(len(bands), len(bands))
    by_band: list[Callable[[list[Tensor], Tensor], tuple[Tensor, Tensor]]] = []
    for number, (band, matrix) in enumerate(zip(bands, matrices, strict=True)):
        whitened = [_whitened(rows, whiteners[: part + 1], spans) for part, rows in enumerate(kernels[number])]
        for span, rows, *others in zip(spans, whitened, *kernels, strict=True):
            between[number] += torch.stack([2 * (rows * other)[:, : span.start].sum() for other in others])
        if band.is_wide:
            by_band.append(partial(_wide_products, [_split(*pair) for pair in zip(whitened, spans, strict=True)]))
        else:
            maps = [matmul(matrix[part].T, whitener) for part, whitener in zip(parts, whiteners, strict=True)]
            by_band.append(partial(_narrow_products, maps))

    def products(y: Tensor) -> tuple[Tensor, Tensor]:
        ordered = y.T.contiguous()[order]
        pairs, selves = zip(*(of_band([ordered[span] for span in spans], ordered) for of_band in by_band), strict=True)
        return torch.stack(pairs), torch.stack(selves)

    return Pilot(products, between, own, penalty, len(parts))


def _rows_of_kernel(band: Band, matrix: Tensor, order: Tensor, spans: list[slice]) -> list[Tensor]:
    """Per part, its rows of the kernel, as far as its own columns."""
    if band.is_wide:
        return [matrix[order[span]].index_select(1, order[: span.stop]) for span in spans]
    features = matrix[order]
    return [matmul(features[span], features[: span.stop].T) for span in spans]


def _whitened(rows: Tensor, whiteners: list[Tensor], spans: list[slice]) -> Tensor:
    left = matmul(whiteners[-1], rows)
    return torch.cat([matmul(left[:, span], whitener) for span, whitener in zip(spans, whiteners, strict=False)], 1)


def _split(rows: Tensor, span: slice) -> tuple[Tensor, Tensor]:
    return rows[:, : span.start].contiguous(), rows[:, span].contiguous()


def _wide_products(blocks: list[tuple[Tensor, Tensor]], parts: list[Tensor], y: Tensor) -> tuple[Tensor, Tensor]:
    pairs = torch.zeros_like(y[0])
    selves = torch.zeros_like(y[0])
    for (earlier, corner), part in zip(blocks, parts, strict=True):
        pairs += 2 * matmul(earlier, y[: earlier.shape[1]]).mul_(part).sum(0)
        selves += matmul(corner, part).mul_(part).sum(0)
    return pairs, selves


def _narrow_products(maps: list[Tensor], parts: list[Tensor], y: Tensor) -> tuple[Tensor, Tensor]:
    weights = torch.stack([matmul(*pair) for pair in zip(maps, parts, strict=True)])
    selves = weights.square().sum((0, 1))
    return weights.sum(0).square().sum(0) - selves, selves
