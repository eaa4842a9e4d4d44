"""The models of types A to D, each factorised once and then applied to detrended (r, t, targets) series.

A is least squares on one regressor for all trials. B has a regressor per trial, with the HRF that explains most. C also
projects out the noise components. With C's XᵀX = V S Vᵀ and coordinates c = Vᵀβ, ridge gives V S (S + α)⁻¹ c. D takes
the α that leaves a given fraction of the betas' length (Rokem and Kay, 2020), and undoes the shrinkage's bias.

Axes are named as in `designs`.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from cortiflow.compute.linalg import matmul
from cortiflow.glmsingle.designs import Designs, least_squares, orthonormal, residual, spectrum, unit_columns
from cortiflow.glmsingle.repeats import Repeats


class Screening:
    """Type A, and the choice of an HRF, which needs each HRF's explained energy but no betas.

    Parameters
    ----------
    designs : Designs
    inverse : tensor of shape (h, r, n, t)
        As `single_trial_inverse` gives it.
    """

    def __init__(self, designs: Designs, inverse: Tensor) -> None:
        self._on_off = designs.on_off.flatten(1).float()
        basis = orthonormal(designs.regressors)
        self._n_hrfs = len(basis)
        self._bases = basis.permute(1, 0, 3, 2).flatten(1, 2).float().contiguous()
        self._losses = None
        if n_nuisance := designs.nuisance.shape[-1]:
            # Nuisance terms move the fit off the plain projection, in as many directions as they number.
            gap = basis.mT - basis.mT @ designs.regressors @ inverse
            gap = torch.linalg.eigh(gap @ gap.mT)[1][..., -n_nuisance:].mT @ gap
            self._losses = gap.transpose(0, 1).flatten(1, 2).float().contiguous()

    def on_off(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """Type A's beta and the sum of squares that it explains, each as (targets,).

        Parameters
        ----------
        y : tensor of shape (r, t, targets)
        """
        plain, cleaned = self._on_off @ y.flatten(0, 1)
        plain_energy, cleaned_energy = self._on_off.square().sum(1)
        beta = cleaned / cleaned_energy
        return beta, beta * (2 * plain - beta * plain_energy)

    def explained(self, y: Tensor) -> Tensor:
        """The sum of squares that single-trial least squares explains with each HRF, as (h, targets).

        Parameters
        ----------
        y : tensor of shape (r, t, targets)
        """
        total = y.new_zeros(self._n_hrfs, y.shape[2])
        for run, series in enumerate(y):
            series = series.contiguous()
            total += matmul(self._bases[run], series).square_().unflatten(0, (self._n_hrfs, -1)).sum(1)
            if self._losses is not None:
                total -= matmul(self._losses[run], series).square_().unflatten(0, (self._n_hrfs, -1)).sum(1)
        return total


class ComponentSearch:
    """Least squares with the first 0, 1, 2, ... noise components. Each is a rank-one change of the betas.

    Parameters
    ----------
    designs : Designs
    inverse : tensor of shape (h, r, n, t)
        As `single_trial_inverse` gives it.
    components : tensor of shape (r, t, k)
        The candidates, with the leading one first.
    repeats : Repeats
    """

    def __init__(self, designs: Designs, inverse: Tensor, components: Tensor, repeats: Repeats) -> None:
        cleaned = residual(unit_columns(components), designs.nuisance)
        shifts = inverse @ cleaned
        # Orthonormalised in order, beside all else in the model. The ridge keeps a zero column harmless.
        rest = cleaned - designs.without_nuisance() @ shifts
        count = components.shape[-1]
        eye = torch.eye(count, dtype=rest.dtype, device=rest.device)
        whiten = torch.linalg.solve_triangular(torch.linalg.cholesky(rest.mT @ rest + 1e-12 * eye).mT, eye, upper=True)
        self._operator = torch.cat([inverse, (rest @ whiten).mT], dim=-2).float()
        self._rows = [repeats.scored_rows(-shift.float()) for shift in shifts @ whiten]
        self._nested = torch.ones(count, count, device=rest.device).triu()[:, :, None]
        self._repeats = repeats

    def badness(self, hrf: int, y: Tensor) -> Tensor:
        """The cross-validation error with each number of components from 0, as (k + 1, targets).

        Parameters
        ----------
        hrf : int
            The one that these targets share.
        y : tensor of shape (r, t, targets)
        """
        betas, amounts = torch.bmm(self._operator[hrf], y).tensor_split([-len(self._nested)], dim=1)
        base, added = self._repeats.badness(betas, self._rows[hrf], amounts[:, :, None] * self._nested)
        return torch.cat([torch.zeros_like(base)[None], added]).double() + base


@dataclass(frozen=True)
class Estimates:
    """Some targets' fits, by type of beta."""

    betas: dict[str, Tensor]
    """(r, n, targets), in the series' units."""
    explained: dict[str, Tensor]
    """(targets,) sums of squares."""
    fraction: Tensor
    """(targets,), of type D; NaN without it."""


class FinalModels:
    """Type B; and, given `components`, types C and D from one eigendecomposition per HRF and run.

    Parameters
    ----------
    designs : Designs
    inverse : tensor of shape (h, r, n, t)
        As `single_trial_inverse` gives it.
    components : tensor of shape (r, t, k), or None
        The noise components that were chosen.
    fractions : tensor of shape (fractions,)
        Those that type D chooses from, descending.
    repeats : Repeats
    """

    def __init__(
        self, designs: Designs, inverse: Tensor, components: Tensor | None, fractions: Tensor, repeats: Repeats
    ) -> None:
        self._repeats = repeats
        self._fractions = fractions
        self._estimable = designs.estimable[..., None].float()
        self._denoised = components is not None
        operators = [inverse]
        if self._denoised:
            x = designs.without_nuisance(components)
            values, reciprocals, vectors = spectrum(x)
            operators += [reciprocals[..., None] * (x @ vectors).mT, designs.regressors.mT]
            self._values = torch.where(values > 0, values, 1).float()[..., None]
            self._vectors = vectors.float()
            self._grams = (designs.regressors.mT @ designs.regressors).float()
            self._rows = [repeats.scored_rows(-rotation) for rotation in self._vectors]
            self._grids = [_penalty_grid(own) for own in values]
        self._operator = torch.cat(operators, dim=-2).float()

    def estimate(self, hrf: int, y: Tensor) -> Estimates:
        """Fit every type to some targets.

        Parameters
        ----------
        hrf : int
            The one that these targets share.
        y : tensor of shape (r, t, targets)
        """
        products = torch.bmm(self._operator[hrf], y)
        if not self._denoised:
            return Estimates({"B": products}, {}, self._fractions.new_full(y.shape[2:], torch.nan))
        plain, coordinates, correlations = products.chunk(3, dim=1)
        values = self._values[hrf]
        vectors = self._vectors[hrf]
        denoised = torch.bmm(vectors, coordinates)
        penalties = self._penalties(hrf, coordinates)
        choice = torch.zeros_like(y[0, 0], dtype=torch.long)
        if len(penalties) > 1:
            shrunk = torch.div(penalties, values[..., None] + penalties).mul_(coordinates[:, :, None])
            choice = self._repeats.badness(denoised, self._rows[hrf], shrunk)[1].argmin(0)
        ridge = torch.bmm(vectors, coordinates * values / (values + penalties.gather(0, choice[None])))
        explained = {
            name: torch.baddbmm(correlations, self._grams[hrf], betas, beta=2, alpha=-1).mul_(betas).sum((0, 1))
            for name, betas in (("C", denoised), ("D", ridge))
        }
        betas = {"B": plain, "C": denoised, "D": self._rescaled(ridge, denoised)}
        return Estimates(betas, explained, self._fractions[choice])

    def _penalties(self, hrf: int, coordinates: Tensor) -> Tensor:
        """The penalty that shrinks each target's betas to each fraction of their length: (fractions, targets)."""
        log_penalties, squared_shrinkage = self._grids[hrf]
        lengths = (coordinates.square().flatten(0, 1).T @ squared_shrinkage).sqrt_()
        ratios = (lengths / lengths[:, -1:]).nan_to_num_(1)
        wanted = self._fractions.float().expand(len(ratios), -1).contiguous()
        upper = torch.searchsorted(ratios, wanted).clamp_(1, ratios.shape[1] - 1)
        low = ratios.gather(1, upper - 1)
        high = ratios.gather(1, upper)
        share = ((wanted - low) / (high - low)).nan_to_num_(1).clamp_(0, 1)
        return (
            torch.lerp(log_penalties[upper - 1], log_penalties[upper], share).expm1_() * (wanted < 1)
        ).T.contiguous()

    def _rescaled(self, ridge: Tensor, denoised: Tensor) -> Tensor:
        """Undo ridge's bias: the line that best takes its betas to the unshrunk ones."""
        count = self._estimable.sum()
        means = [betas.sum((0, 1)) / count for betas in (ridge, denoised)]
        deviations = (ridge - means[0]).mul_(self._estimable)
        scale = (deviations * denoised).sum((0, 1)) / deviations.square().sum((0, 1))
        usable = (scale >= 0) & scale.isfinite()
        return deviations.mul_(scale.where(usable, 1)).add_(torch.where(usable, means[1], means[0]))


def _penalty_grid(values: Tensor) -> tuple[Tensor, Tensor]:
    """Falling penalties that end at 0, as ln(1 + α), and each coordinate's squared shrinkage under them."""
    positive = values[values > 0]
    low = math.floor(math.log10(0.01 * positive.min()))
    high = math.ceil(math.log10(1e4 * positive.max()))
    exponents = low + 0.2 * torch.arange(5 * (high - low), dtype=values.dtype, device=values.device)
    penalties = torch.cat([10 ** exponents.flip(0), values.new_zeros(1)])
    shrinkage = (values.flatten()[:, None] / (values.flatten()[:, None] + penalties)).nan_to_num_(0)
    return penalties.log1p().float(), shrinkage.square().float()


def single_trial_inverse(designs: Designs) -> Tensor:
    """Type B's least-squares operator, as (h, r, n, t).

    Parameters
    ----------
    designs : Designs
    """
    return least_squares(designs.without_nuisance())
