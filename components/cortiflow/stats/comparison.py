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
    Leaving out each stretch in turn (the jackknife) gives the standard error for a t-test.
    """
    present = observed.isfinite()
    y, *predictions = (_unit(centred(values.float(), present)) for values in (observed, first, second))

    def by_block(values: Tensor) -> Tensor:
        return values.new_zeros(int(block.max()) + 1, values.shape[1]).index_add_(0, block, values)

    sizes, y_sums = by_block(present.float()), by_block(y)
    rest, count = sizes.sum(0) - sizes, (sizes > 0).sum(0)
    y_variance = 1 - by_block(y.square()) - y_sums.square() / rest
    difference, shifts = torch.zeros_like(y[0]), torch.zeros_like(sizes)
    for sign, y_hat in zip((1, -1), predictions, strict=True):
        products, sums = by_block(y * y_hat), by_block(y_hat)
        r, variance = products.sum(0), 1 - by_block(y_hat.square()) - sums.square() / rest
        difference += sign * r
        shifts += sign * ((r - products - y_sums * sums / rest) / (y_variance * variance).clamp(min=1e-12).sqrt() - r)
    freedom = (count - 1).double().where(count > 3, torch.nan)
    error = ((shifts.square().sum(0) - shifts.sum(0).square() / count) * freedom / count).sqrt()
    t = (difference / error).where(difference.abs() > 1e-6, 0 * difference)
    return np.asarray(np.maximum(2 * scipy.special.stdtr(freedom.numpy(), -t.abs().numpy()), np.finfo(float).tiny))


def _unit(values: Tensor) -> Tensor:
    values /= values.abs().amax(0)  # A heavily penalised prediction would underflow when squared.
    return values.div_(values.square().sum(0).sqrt())
