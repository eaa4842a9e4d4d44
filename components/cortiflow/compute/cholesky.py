"""Solving positive definite systems in blocks, so that nearly all the work goes through `matmul`."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cortiflow.compute.linalg import matmul
from cortiflow.compute.tiles import tiles

_CPU_BLOCK = 384
_CUDA_BLOCK = 4096


@dataclass(frozen=True)
class Cholesky:
    """A matrix M as L D Lᵀ, where L has identity blocks on its diagonal and D has only blocks there."""

    blocks: list[slice]
    below: list[Tensor]
    """Per block, its columns of L under the diagonal: (later rows, block)."""
    inverses: list[Tensor]
    """Per block, that of D⁻¹."""

    @classmethod
    def of(cls, matrix: Tensor) -> "Cholesky":
        """Factorise a matrix.

        Parameters
        ----------
        matrix : Tensor of shape (n, n)
            Only its lower triangle is read, and that is overwritten.
        """
        blocks = tiles(len(matrix), _CPU_BLOCK if matrix.is_cpu else _CUDA_BLOCK)
        below = []
        inverses = []
        for block in blocks:
            panel = matrix[block.start :, block]
            if block.start:
                done = matrix[block.start :, : block.start].contiguous()
                panel -= matmul(done, done[: panel.shape[1]].T)
            corner, rest = panel.tensor_split([panel.shape[1]])
            identity = torch.eye(len(corner), dtype=matrix.dtype, device=matrix.device)
            root = torch.linalg.solve_triangular(torch.linalg.cholesky(corner), identity, upper=False).contiguous()
            rest.copy_(matmul(rest, root.T))
            below.append(matmul(rest, root))
            inverses.append(matmul(root.T, root))
        return cls(blocks, below, inverses)

    def solve(self, right: Tensor) -> Tensor:
        """M⁻¹ `right`.

        Parameters
        ----------
        right : Tensor of shape (n, columns)
        """
        found = right.to(self.inverses[0].dtype, memory_format=torch.contiguous_format, copy=True)
        for block, below in zip(self.blocks[:-1], self.below, strict=False):
            found[block.stop :] -= matmul(below, found[block])
        for block, below, inverse in reversed(list(zip(self.blocks, self.below, self.inverses, strict=True))):
            found[block] = matmul(inverse, found[block])
            if len(below):
                found[block] -= matmul(below.T, found[block.stop :])
        return found

    def inverse(self, spare: Tensor | None = None) -> Tensor:
        """M⁻¹, built outwards from its last block.

        Parameters
        ----------
        spare : Tensor of shape (n, n), optional
            A contiguous one that may be overwritten, which is quicker than new memory.
        """
        found = self.inverses[-1]
        order = self.blocks[-1].stop
        buffers = [found.new_empty(order**2), found.new_empty(order**2) if spare is None else spare.view(-1)]
        for below, inverse in zip(self.below[-2::-1], self.inverses[-2::-1], strict=True):
            size = len(inverse)
            column = matmul(found, below).neg_()
            buffers.reverse()
            larger = buffers[0][: (size + len(found)) ** 2].view(size + len(found), -1)
            larger[size:, size:] = found
            larger[size:, :size] = column
            larger[:size, size:] = column.T
            larger[:size, :size] = inverse - matmul(below.T, column)
            found = larger
        return found


def inverse_of(matrix: Tensor) -> Tensor:
    """The inverse of a positive definite matrix.

    Parameters
    ----------
    matrix : Tensor of shape (n, n)
        Only its lower triangle is read, and that may be overwritten.
    """
    if len(matrix) < 2 * _CPU_BLOCK:
        return torch.cholesky_inverse(torch.linalg.cholesky(matrix)).mT.contiguous()
    matrix = matrix.contiguous()
    return Cholesky.of(matrix).inverse(spare=matrix)
