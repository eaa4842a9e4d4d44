"""Whether one model predicts a target better than another."""

import numpy as np
import scipy.special
import torch
from torch import Tensor

from cortiflow.stats.scores import centred
from cortiflow.stats.summaries import Floats


def paired_p(observed: Tensor, first: Tensor, second: Tensor, block: Tensor) -> Floats:
    """The two-sided p-value of the difference between two predictions' r: (targets,).

    Arrays are (samples, targets), and `block` numbers the stretches of samples that count as independent.
    Each stretch's influence on the difference (the delta method) gives its standard error, for a t-test.
    """
    present = observed.isfinite()
    y, *predictions = (_unit(centred(values.float(), present)) for values in (observed, first, second))
    difference, influence = torch.zeros_like(y[0]), torch.zeros_like(y)
    for sign, y_hat in zip((1, -1), predictions, strict=True):
        r = (y * y_hat).sum(0)
        difference += sign * r
        influence += sign * (y * y_hat - r / 2 * (y.square() + y_hat.square()))

    def by_block(values: Tensor) -> Tensor:
        return values.new_zeros(int(block.max()) + 1, values.shape[1]).index_add_(0, block, values)

    count = (by_block(present.float()) > 0).sum(0)
    # Three degrees of freedom go, as in Williams' test; with one, the far tail is too liberal.
    freedom = (count - 3).double().where(count > 3, torch.nan)
    error = (by_block(influence).square().sum(0) * count / freedom).sqrt()
    t = (difference / error).where(difference.abs() > 1e-6, 0 * difference)
    return np.asarray(np.maximum(2 * scipy.special.stdtr(freedom.numpy(), -t.abs().numpy()), np.finfo(float).tiny))


def _unit(values: Tensor) -> Tensor:
    values /= values.abs().amax(0)  # A heavily penalised prediction would underflow when squared.
    return values.div_(values.square().sum(0).sqrt())
