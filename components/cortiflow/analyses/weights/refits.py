"""The refits that transport needs: to all rows, to each half of the folds, and without each fold."""

from typing import Any

import numpy as np
import torch

from cortiflow.analyses.weights.adjustment import adjust_weights
from cortiflow.analyses.weights.artifacts import FEWEST_FOLDS
from cortiflow.array_types import Floats
from cortiflow.ridge.components import Components
from cortiflow.ridge.folds import Fold
from cortiflow.ridge.refits import Refits, Refitting


def with_halves(refitting: Refitting, bands: list[Components], folds: list[Fold], device: torch.device) -> list[Refits]:
    """Prepare the solvers for all refits of one model.

    Parameters
    ----------
    refitting : Refitting
    bands : list of Components
        Of all training rows, for each feature space.
    folds : list of Fold
    device : torch.device

    Returns
    -------
    list of Refits
        On all rows, with a jackknife if there are enough folds; on the odd folds; and on the even folds.
    """
    on_halves = []  # These come first, while there is most room.
    for half in (folds[0::2], folds[1::2]):
        rows = np.sort(np.concatenate([fold.held.cpu() for fold in half]))
        on_halves.append(refitting.on_rows(rows, device))
    left_out = folds if len(folds) >= FEWEST_FOLDS else []
    return [refitting.on_components(bands, left_out), *on_halves]


def adjusted_refits(
    refits: list[Refits], responses: Any, penalties: Any, accuracy: Any, exponent: float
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
    whole, *without_folds = on_all_rows.weights(responses, penalties)
    halves = [half.weights(responses, penalties)[0] for half in on_halves]
    adjusted = [adjust_weights(weights, accuracy, exponent) for weights in (whole, *halves)]
    for weights, own_accuracy in zip(without_folds, on_all_rows.accuracies(responses, penalties), strict=True):
        adjusted.append(adjust_weights(weights, own_accuracy, exponent))
    return adjusted
