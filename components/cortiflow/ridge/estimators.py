"""Ridge as a scikit-learn estimator, and what it shares with banded ridge."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, Self, cast

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import track
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_array, check_is_fitted
from torch import Tensor

from cortiflow.compute.budget import memory_budget
from cortiflow.compute.device import choose_device, shrinks_to_fit, to_tensor
from cortiflow.compute.linalg import matmul
from cortiflow.compute.tiles import tiles
from cortiflow.errors import InputError
from cortiflow.ridge.fitting import build_solver, factorize, fit_tile, refit_tile, targets_per_tile
from cortiflow.ridge.folds import Fold, make_folds
from cortiflow.ridge.forms import Cost, Form
from cortiflow.ridge.solver import Solver
from cortiflow.ridge.standardised import TileFit
from cortiflow.stats.scores import split_r2

Array = NDArray[Any]


def as_array(values: Any, name: str, **options: Any) -> Array:
    """Any array or tensor, as scikit-learn checks it.

    Parameters
    ----------
    values : array-like or Tensor
    name : str
        For errors.
    **options
        For `check_array`.
    """
    if isinstance(values, Tensor):
        values = to_tensor(values, torch.device("cpu")).numpy()
    array: Array = check_array(values, input_name=name, ensure_all_finite=False, **options)
    return array


def _column_names(X: Any) -> list[list[Any]]:
    """Of each data frame in X."""
    return [list(part.columns) for part in (X if isinstance(X, list | tuple) else [X]) if hasattr(part, "columns")]


class TunedRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """What both estimators share: they differ in how X is split into bands."""

    def _split(self, X: Any) -> list[Array]:
        return [as_array(X, "X")]

    @property
    def _precomputed(self) -> bool:
        return False

    def _by_band(self, values: Array) -> Array:
        """A (bands, targets) result as this estimator shows it."""
        return values[:, 0] if self._single_target else values

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose each target's penalties by cross-validation, then refit on all samples.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            For `BandedRidgeCV`, it may be a list with such an array per band.
        y : array of shape (n_samples, n_targets) or (n_samples,)
        groups : array of shape (n_samples,), default=None
            Passed to the splitter.
        """
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        features = self._split(X)
        responses = as_array(y, "y", ensure_2d=False)
        self._single_target = responses.ndim == 1
        responses = responses.reshape(len(responses), -1)
        if any(len(band) != len(responses) for band in features):
            raise InputError(f"X has {[len(band) for band in features]} samples, but y has {len(responses)}.")
        device = choose_device(self.device)
        memory = memory_budget(self.memory)
        splits = check_cv(self.cv).split(features[0], responses, groups)
        self._folds = make_folds(splits, len(responses), device)
        self._names = _column_names(X)
        self.n_features_in_ = sum(band.shape[1] for band in features)
        self._n_samples, n_targets = responses.shape
        self._penalties, self._cv_r2 = np.full((2, len(features), n_targets), np.nan)
        self._mean = torch.full((n_targets,), torch.nan, dtype=torch.float64, device="cpu")
        self._weights: Array | None = None
        self._fit_split(features, responses, device=device, memory=memory)
        self.best_alphas_ = self._by_band(self._penalties)
        self.cv_r2_ = self._by_target(self._cv_r2.sum(0))
        self._dtype = np.result_type(responses.dtype.newbyteorder("="), np.float32)
        return self

    def _fit_split(self, features: list[Array], responses: Array, *, device: torch.device, memory: int) -> None:
        solver, cost = factorize(
            features[0],
            self._folds,
            self.alphas,
            fit_intercept=bool(self.fit_intercept),
            device=device,
            memory=memory,
            form=self.form,
            precomputed=self._precomputed,
        )
        self.form_: str = cost.form
        self.candidates_ = solver.penalties.cpu().numpy()[:, None]
        self._bands: Sequence[Any] = [solver.band]
        # A wide band's weights are combinations of its training samples.
        is_wide = solver.band.axes is None and not self._precomputed
        self._train = [(features[0] if is_wide else features[0][:0]).copy()]
        self._fit_tiles(solver, cost, responses, device=device, memory=memory)

    @shrinks_to_fit
    def _fit_tiles(self, solver: Solver[Any], cost: Cost, responses: Array, *, device: Any, memory: int) -> None:
        self._tiles = tiles(responses.shape[1], self.n_targets_batch or targets_per_tile(cost, device, memory))
        self._coefs: list[list[Tensor]] = []
        for part in track(self._tiles, "Fitting targets") if self.verbose else self._tiles:
            fit = fit_tile(solver, responses[:, part])
            self._note(part, fit)
            self._coefs.append([band.cpu() for band in fit.coefs])

    def _note(self, targets: Any, fit: TileFit) -> None:
        self._penalties[:, targets] = fit.penalties.cpu()
        self._cv_r2[:, targets] = fit.cv_r2.cpu()
        self._mean[targets] = fit.mean.cpu()

    @property
    def coef_(self) -> Array:
        """(targets, features), made on first use: wide models predict without them."""
        check_is_fitted(self)
        if self._weights is None:
            self._weights = self._to_weights(iter(self._coefs))
        return self._by_target(self._weights.T).T

    @property
    def intercept_(self) -> Array:
        """(targets,)."""
        means = torch.cat([band.mean for band in self._bands]).cpu().numpy()
        offsets: Array = self._by_target(self._mean.numpy()) - np.einsum("...f,f", self.coef_, means)
        return offsets

    def predict(self, X: Any) -> Array:
        """Predict responses, as (n_samples, n_targets).

        Parameters
        ----------
        X : array of shape (n_samples, n_features), or a list of them
            As in `fit`.
        """
        projected = self._project(X)
        predictions = np.empty((len(projected[0]), len(self._mean)), self._dtype)
        for part, by_band in self._band_predictions(projected):
            predictions[:, part] = sum(by_band).cpu() + self._mean[part]  # type: ignore[union-attr]
        return self._by_target(predictions)

    def score_targets(self, X: Any, y: Any) -> Array:
        """The R² of each target, as (n_targets,).

        Parameters
        ----------
        X : array of shape (n_samples, n_features), or a list of them
            As in `fit`.
        y : array of shape (n_samples, n_targets)
        """
        return self._by_target(self._split_r2(X, y).sum(0))

    def score(self, X: Any, y: Any) -> float:
        """The mean R² over the targets that have data.

        Parameters
        ----------
        X, y
            As for `score_targets`.
        """
        return float(np.nanmean(self.score_targets(X, y)))

    def jackknife(self, y: Any) -> Iterator[Array]:
        """Refit without each fold in turn, at the chosen penalties.

        Parameters
        ----------
        y : array of shape (n_samples, n_targets)
            As it was given to `fit`.

        Yields
        ------
        array of shape (n_targets, n_features)
            `coef_` without that fold.
        """
        check_is_fitted(self)
        responses = self._responses(y, self._n_samples)
        for fold in self._folds:
            yield self._by_target(self._weights_without(fold, responses).T).T

    def _weights_without(self, fold: Fold, responses: Array) -> Array:
        solver = build_solver(cast(Form, self.form_), self._bands[0], [fold], self.candidates_[:, 0], exact=True)
        return self._to_weights([refit_tile(solver, responses[:, t], self._penalties[0, t], 0)] for t in self._tiles)

    def _by_target(self, values: Array) -> Array:
        return values[..., 0] if self._single_target else values

    def _responses(self, y: Any, n_samples: int) -> Array:
        responses = as_array(y, "y", ensure_2d=False)
        responses = responses.reshape(len(responses), -1)
        if responses.shape != (n_samples, len(self._mean)):
            raise InputError(f"y has shape {responses.shape}, not {(n_samples, len(self._mean))}.")
        return responses

    def _project(self, X: Any) -> list[Tensor]:
        check_is_fitted(self)
        features = self._split(X)
        widths = [x.shape[1] for x in features]
        fitted = [len(band.mean) for band in self._bands]
        if widths != fitted:
            given, expected = (" + ".join(map(str, sizes)) for sizes in (widths, fitted))
            raise InputError(
                f"X has {given} features, but {type(self).__name__} is expecting {expected} features as input."
            )
        names = _column_names(X)
        if names and self._names and list(chain(*names)) != list(chain(*self._names)):
            raise InputError("X must have the columns that it had in fit, in the same order.")
        return [band.project(*pair) for band, *pair in zip(self._bands, features, self._train, strict=True)]

    def _band_predictions(self, projected: list[Tensor]) -> Iterator[tuple[slice, list[Tensor]]]:
        for part, coefs in zip(self._tiles, self._coefs, strict=True):
            yield part, [matmul(x, band.to(x.device)) for x, band in zip(projected, coefs, strict=True)]

    def _split_r2(self, X: Any, y: Any) -> Array:
        projected = self._project(X)
        responses = self._responses(y, len(projected[0]))
        device = projected[0].device
        scores = [
            split_r2(to_tensor(responses[:, part], device), by_band, self._mean[part].to(device))
            for part, by_band in self._band_predictions(projected)
        ]
        return torch.cat(scores, dim=1).cpu().numpy()

    def _to_weights(self, tile_coefs: Iterator[list[Tensor]]) -> Array:
        if self._precomputed:
            raise AttributeError("a precomputed kernel has no features to give weights for.")
        weights = np.empty((self.n_features_in_, len(self._mean)), self._dtype)
        edges = list(accumulate((len(band.mean) for band in self._bands), initial=0))
        for part, coefs in zip(self._tiles, tile_coefs, strict=True):
            for band, x, coef, rows in zip(self._bands, self._train, coefs, pairwise(edges), strict=True):
                weights[slice(*rows), part] = band.weights(coef.to(band.mean.device), x).cpu()
        return weights.T


class RidgeCV(TunedRidge):
    """Ridge regression with a penalty per target, chosen by cross-validation.

    Targets that are constant or not finite are NaN in every result.

    Parameters
    ----------
    alphas : array of shape (n_alphas,), default=None
        Penalties to try. By default 20 values that follow the scale of the features.
    cv : int, splitter or iterable of (train, test), default=5
        As in scikit-learn. The penalty with the least squared error, summed over folds, wins.
    fit_intercept : bool, default=True
        Fit an unpenalised intercept, anew in each fold.
    kernel : {"linear", "precomputed"}, default="linear"
        With "precomputed", X holds inner products with the training samples.
    form : {"auto", "primal", "kernel"}, default="auto"
        "auto" takes the quicker form that fits in `memory`.
    device : {"auto", "cpu", "cuda"}, default="auto"
    memory : int or str, default=None
        Budget for working arrays, such as "8GiB". By default 60% of the machine's memory.
    n_targets_batch : int, default=None
        Targets fitted at once. By default it follows `memory`.
    verbose : bool, default=False
        Show progress and time left.

    Attributes
    ----------
    best_alphas_, cv_r2_, intercept_ : arrays of shape (n_targets,)
        `cv_r2_` is the R² of the validation predictions at the chosen penalty.
    coef_ : array of shape (n_targets, n_features)
    candidates_ : array of shape (n_alphas, 1)
    form_ : str
    """

    def __init__(
        self,
        alphas: Any = None,
        *,
        cv: Any = 5,
        fit_intercept: bool = True,
        kernel: str = "linear",
        form: str = "auto",
        device: str = "auto",
        memory: int | str | None = None,
        n_targets_batch: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.kernel = kernel
        self.form = form
        self.device = device
        self.memory = memory
        self.n_targets_batch = n_targets_batch
        self.verbose = verbose

    @property
    def _precomputed(self) -> bool:
        if self.kernel not in ("linear", "precomputed"):
            raise InputError(f"kernel must be 'linear' or 'precomputed', not {self.kernel!r}.")
        return self.kernel == "precomputed"

    def _by_band(self, values: Array) -> Array:
        return self._by_target(values[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
