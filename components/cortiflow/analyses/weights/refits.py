"""The refits that transport needs: to all rows, to each half of the folds, and without each fold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from cortiflow.analyses.weights.adjustment import adjust_weights
from cortiflow.analyses.weights.artifacts import FEWEST_FOLDS
from cortiflow.array_types import Floats, Integers
from cortiflow.compute.tiles import Matrix
from cortiflow.ridge.banded.problem import banded_problem
from cortiflow.ridge.banded.refits import BandRefits
from cortiflow.ridge.banded.system import Reader
from cortiflow.ridge.components import Components
from cortiflow.ridge.folds import Fold
from cortiflow.ridge.refits import Refits, Refitting


def with_halves(refitting: Refitting, band: Components, folds: list[Fold], device: torch.device) -> list[Refits]:
    """Prepare the solvers for all refits of a model of one band.

    Parameters
    ----------
    refitting : Refitting
    band : Components
        Of all training rows.
    folds : list of Fold
    device : torch.device

    Returns
    -------
    list of Refits
        On all rows, with a jackknife if there are enough folds; on the odd folds; and on the even folds.
    """
    on_halves = [refitting.on_rows(rows, device) for rows in _halves(folds)]  # first, while there is most room
    return [refitting.on_components(band, _left_out(folds)), *on_halves]


def banded_refits(
    designs: Sequence[Matrix], folds: list[Fold], band: int, n_delays: int, memory: int, device: torch.device
) -> list[BandRefits]:
    """The same as `with_halves`, for several bands.

    Parameters
    ----------
    designs : sequence of array of shape (samples, regressors)
        One per band.
    folds : list of Fold
        With none, there is only the refit to all rows.
    band : int
        Whose weights are wanted.
    n_delays : int
    memory : int
        The budget in bytes.
    device : torch.device
    """

    def refits(features: Sequence[Matrix], left_out: list[Fold], rows: Any) -> BandRefits:
        system = banded_problem(features, left_out, device=device, memory=memory, only_refits=True).system
        return BandRefits(system, Reader(band, system.bands[band].mean_axes(features[band], n_delays)), rows)

    on_halves = [refits([design[:, :][rows] for design in designs], [], rows) for rows in _halves(folds)]
    return [refits(designs, _left_out(folds), slice(None)), *on_halves]


def _halves(folds: list[Fold]) -> list[Integers]:
    return [np.sort(np.concatenate([fold.held.cpu() for fold in folds[first::2]])) for first in (0, 1) if folds]


def _left_out(folds: list[Fold]) -> list[Fold]:
    return folds if len(folds) >= FEWEST_FOLDS else []


def adjusted_refits(
    refits: Sequence[Refits | BandRefits], responses: Any, penalties: Any, accuracy: Any, exponent: float
) -> list[Floats]:
    """Refit some targets in every way, and adjust their weights.

    Accuracy is taken again without each fold, since most of the error of a weak subject's dEV comes from it.

    Parameters
    ----------
    refits : list of Refits
        From `with_halves`.
    responses : array or tensor of shape (n_samples, n_targets)
    penalties : array or tensor of shape (n_bands, n_targets)
    accuracy : array or tensor of shape (n_targets,)
        The feature space's cross-validated split R² on all folds.
    exponent : float
        As for `adjust_weights`.

    Returns
    -------
    list of array of shape (n_targets, n_features)
        From all rows, from each half, and then without each fold.
    """
    on_all_rows, *on_halves = refits
    (whole, *without_folds), accuracies = on_all_rows.refit(responses, penalties)
    halves = [half.refit(responses, penalties)[0][0] for half in on_halves]
    adjusted = [adjust_weights(weights, accuracy, exponent) for weights in (whole, *halves)]
    for weights, own_accuracy in zip(without_folds, accuracies, strict=True):
        adjusted.append(adjust_weights(weights, own_accuracy, exponent))
    return adjusted
