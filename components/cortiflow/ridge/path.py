"""Ridge on a few features, for all penalties at the cost of one.

In the eigenbasis of the training Gram matrix, a penalty α scales coordinate i by the gain
g_i = t_i / (s_i + α), where t_i = s_i + α_min. With a and b the training and validation products
Xᵀy and M the validation Gram matrix, all whitened by √t, the validation loss is

    ‖y‖² − 2 Σ a_i b_i g_i + Σ_ij M_ij a_i a_j g_i g_j.

Partial fractions, g_i g_j = (t_j g_i − t_i g_j) / (t_j − t_i), turn the double sum into a single one.
For close eigenvalues they cancel, and g_i g_j = (g_i² + g_j²) / 2 is used, which is then accurate.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from cortiflow.compute.linalg import eigh, matmul
from cortiflow.compute.tiles import tiles

_CLOSE = 3e-3  # relative gap at which the two formulas err alike in float32, by about 1e-5 of one term
_BAND_ROWS = 64
_NEARLY_NOISELESS = 0.05  # below this share of ‖y‖², the sums above cancel too much
_NOT_IN_TRAINING = 1e-11
_FAINTEST_GAIN = 1e-30  # smaller ones would make slow subnormal numbers


@dataclass(frozen=True)
class RidgePath:
    """Solves one training set at each penalty."""

    basis: Tensor
    """(directions, features): eigenvectors over √t."""
    gains: Tensor
    """(penalties, directions)."""

    def weights(self, products: Tensor, index: Tensor) -> Tensor:
        """Ridge weights, each target at its own penalty.

        Parameters
        ----------
        products : tensor of shape (features, targets)
            Xᵀy over the training set.
        index : tensor of int, shape (targets,)
            Each target's penalty, as a row of `gains`.

        Returns
        -------
        tensor of shape (features, targets)
        """
        return matmul(self.basis.T, matmul(self.basis, products).mul_(self.gains[index].T))


@dataclass(frozen=True)
class OrthogonalPath(RidgePath):
    """For orthogonal features, whose `basis` is a diagonal, kept as a vector."""

    def weights(self, products: Tensor, index: Tensor) -> Tensor:
        """See `RidgePath.weights`."""
        return (self.gains * self.basis.square()).T[:, index].mul_(products)


@dataclass(frozen=True)
class ValidatedPath(RidgePath):
    """Also scores each penalty on a validation set."""

    distant: Tensor
    """M_ij t_j / (t_j − t_i), zero for close pairs."""
    close: list[tuple[int, Tensor]]
    """M_ij for close pairs, which hug the diagonal: per block of rows, a first column and the values."""
    linear_gains: Tensor
    """2g: (penalties, directions)."""
    squared_gains: Tensor
    """g²: (penalties, directions)."""

    def losses(
        self,
        train_products: Tensor,
        test_products: Tensor,
        energy: Tensor,
        validation: Callable[[Tensor], tuple[Tensor, Tensor]],
    ) -> Tensor:
        """Every penalty's summed squared validation error.

        Parameters
        ----------
        train_products, test_products : tensor of shape (features, targets)
            Xᵀy over the training set and over the validation set.
        energy : tensor of shape (targets,)
            ‖y‖² over the validation set.
        validation : callable
            From some targets' indices to that set's (rows, features) X and (rows, targets) y. It is called only for
            nearly noiseless targets.

        Returns
        -------
        float64 tensor of shape (penalties, targets)
        """
        a = matmul(self.basis, train_products)
        terms = matmul(self.distant, a).sub_(matmul(self.basis, test_products)).mul_(a)
        change = matmul(self.linear_gains, terms)
        for rows, (first, block) in zip(tiles(len(a), _BAND_ROWS), self.close, strict=True):
            torch.mul(matmul(block, a[first : first + block.shape[1]]), a[rows], out=terms[rows])
        losses = change.add_(matmul(self.squared_gains, terms)).double().add_(energy)

        (sharp,) = (losses.amin(0) < _NEARLY_NOISELESS * energy).nonzero(as_tuple=True)
        if len(sharp):
            x, y = validation(sharp)
            x = matmul(x, self.basis.T)
            a = a[:, sharp]
            errors = [matmul(x * gains, a).sub_(y).square_().sum(0) for gains in self.gains]
            losses[:, sharp] = torch.stack(errors).double()
        return losses


@dataclass(frozen=True)
class PathProblem:
    """What the paths of all folds share. Feature k's penalty is `multiplier * direction[k]`."""

    direction: Tensor
    multipliers: Tensor
    energies: Tensor
    """Each feature's sum of squares over all samples: the scale of rounding errors in a fold's Gram."""
    dtype: torch.dtype

    def path(self, train_gram: Tensor) -> RidgePath:
        """The path of one training set.

        Parameters
        ----------
        train_gram : tensor of shape (features, features)
            Its XᵀX.
        """
        basis, gains, _ = self._diagonalise(train_gram)
        return RidgePath(self._stored(basis), self._stored_gains(gains))

    def orthogonal_path(self) -> RidgePath:
        """The path on all samples, for orthogonal features. It needs no eigenproblem."""
        t = self.energies + self.multipliers.min() * self.direction
        gains = t / (self.energies + self.multipliers[:, None] * self.direction)
        return OrthogonalPath(self._stored(t.rsqrt()), self._stored_gains(gains))

    def validated_path(self, train_gram: Tensor, test_gram: Tensor) -> ValidatedPath:
        """The path of one fold.

        Parameters
        ----------
        train_gram, test_gram : tensor of shape (features, features)
            XᵀX over its training set and over its validation set.
        """
        basis, gains, t = self._diagonalise(train_gram)
        moments = basis @ test_gram @ basis.T
        gaps = t - t[:, None]
        is_close = gaps.abs() <= _CLOSE / 2 * (t + t[:, None])
        close = []
        for rows in tiles(len(t), _BAND_ROWS):
            (columns,) = is_close[rows].any(0).nonzero(as_tuple=True)
            span = slice(int(columns[0]), int(columns[-1]) + 1)
            close.append((span.start, self._stored(moments[rows, span] * is_close[rows, span])))
        return ValidatedPath(
            self._stored(basis),
            self._stored_gains(gains),
            self._stored(moments.mul_(t).div_(gaps).masked_fill_(is_close, 0)),
            close,
            self._stored_gains(2 * gains),
            self._stored_gains(gains.square()),
        )

    def _diagonalise(self, gram: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        scale = self.direction.rsqrt()
        spectrum, vectors = eigh((gram * scale).mul_(scale[:, None]))
        basis = vectors.T * scale
        # Directions that no training sample has get no weight, however small the penalty.
        kept = spectrum > _NOT_IN_TRAINING * (basis.square() @ self.energies)
        spectrum = spectrum[kept]
        t = spectrum + self.multipliers.min()
        return basis[kept] * t.rsqrt()[:, None], t / (spectrum + self.multipliers[:, None]), t

    def _stored(self, values: Tensor) -> Tensor:
        return values.to(self.dtype).contiguous()

    def _stored_gains(self, gains: Tensor) -> Tensor:
        return self._stored(gains * (gains > _FAINTEST_GAIN))
