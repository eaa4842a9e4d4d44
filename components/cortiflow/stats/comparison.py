"""Whether one model predicts a target better than another."""

import numpy as np
import scipy.special
from torch import Tensor

from cortiflow.stats.scores import centred
from cortiflow.stats.summaries import Floats


def paired_p(observed: Tensor, first: Tensor, second: Tensor, block: Tensor) -> Floats:
    """The two-sided p-value of the difference between two predictions' r: (targets,).

    Arrays are (samples, targets), and `block` numbers the stretches of samples that count as independent.
    The difference is a sum of one term per stretch. It is scaled by their root sum of squares, as in a test that
    swaps the two models at random. Standard errors about the observed difference are too liberal in the far tail.
    """
    present = observed.isfinite()
    y, a, b = (_unit(centred(values.float(), present)) for values in (observed, first, second))
    shared_r = (y * (a + b)).sum(0) / 2
    terms = (a - b) * (y - shared_r / 2 * (a + b))
    terms = terms.new_zeros(int(block.max()) + 1, terms.shape[1]).index_add_(0, block, terms)
    difference, spread = terms.sum(0), terms.square().sum(0).sqrt()
    z = (difference / spread).where(spread > 1e-6, 0 * difference).double().numpy()
    return np.asarray(np.maximum(2 * scipy.special.ndtr(-np.abs(z)), np.finfo(float).tiny))


def _unit(values: Tensor) -> Tensor:
    values /= values.abs().amax(0)  # A heavily penalised prediction would underflow when squared.
    return values.div_(values.square().sum(0).sqrt())
