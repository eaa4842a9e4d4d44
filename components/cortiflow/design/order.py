"""The order in which a subject's samples were recorded, which decides whose noise they share."""

from dataclasses import dataclass

import numpy as np

from cortiflow.array_types import Integers
from cortiflow.data.model import Columns, Samples
from cortiflow.design.layout import Averaging, Rows
from cortiflow.stats.neighbours import Order


@dataclass(frozen=True)
class OrderTable(Order, Columns):
    """An `Order` as it is stored."""


@dataclass(frozen=True)
class HeldOut:
    """Where the test samples lie in the recording."""

    order: OrderTable
    """The test samples, with rows numbered from the first test row."""
    among_training: OrderTable | None
    """All samples, if any run holds both splits."""
    as_recorded: bool
    """Whether the order is sure. A list of trials that names no runs may have been sorted."""


def held_out(samples: Samples, rows: Rows, averaging: Averaging, tr: float | None, ordered: bool = True) -> HeldOut:
    """Find where a subject's test samples lie in the recording.

    Parameters
    ----------
    samples : Samples
    rows, averaging : Rows and Averaging
        As `lay_out` gives them.
    tr : float or None
        In seconds; None for trials.
    ordered : bool, default=True
        False if trials are not listed as they were recorded, so that none has neighbours.
    """
    run = np.unique(samples.session + "\t" + samples.run, return_inverse=True)[1]
    order = _recorded_order(samples, averaging, run if ordered else np.arange(len(samples)))
    is_test = order.row >= rows.n_train
    test = OrderTable(order.row[is_test] - rows.n_train, order.run[is_test], order.position[is_test])
    is_mixed = np.isin(order.run[is_test], order.run[~is_test]).any()
    as_recorded = bool(tr) or all(samples.run)
    return HeldOut(_held_out_volumes(rows, tr) if tr else test, order if is_mixed else None, as_recorded)


def _recorded_order(samples: Samples, averaging: Averaging, run: Integers) -> OrderTable:
    """Within a run, samples come as they are listed, or by their times if no time recurs."""
    listed = np.argsort(run, kind="stable")
    parts = []
    for members in np.split(listed, np.cumsum(np.bincount(run))[:-1]):
        times = samples.time[members]
        if len(np.unique(times)) == len(times):
            members = members[times.argsort()]
        parts.append(OrderTable(averaging.row[members], run[members], np.arange(len(members))))
    return OrderTable.concatenate(parts)


def _held_out_volumes(rows: Rows, tr: float) -> OrderTable:
    """The test rows of continuous data. Repeats share their order, so their average is taken as one run."""
    test = rows.select(rows.test)
    run = test.run - test.run[0]
    start = test.time[np.searchsorted(run, run)]
    return OrderTable(np.arange(len(test)), run, ((test.time - start) / tr).round().astype(int))
