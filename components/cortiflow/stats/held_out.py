"""What the stages that test predictions read: the order of the test samples, their features and the predictions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cortiflow.compute.tiles import Progress, read_ahead, tiles
from cortiflow.data.model import Columns, Floats, column
from cortiflow.errors import InputError
from cortiflow.stats.neighbours import TRIAL_DECAY, Likeness, Order, blockedness, find_blocks, follows_order, leaks
from cortiflow.store.artifact import Artifact
from cortiflow.task import TARGET_CHUNK, Job

if TYPE_CHECKING:
    from torch import Tensor

    from cortiflow.stats.dependence import Dependence

_NOISE_SECONDS = 5  # over which the correlation of a time series' noise falls by e
_REACH_SECONDS = 120
_REACH_TRIALS = 100
_MOST_COLUMNS = 1024


@dataclass(frozen=True)
class OrderTable(Order, Columns):
    """An `Order` as it is stored."""


def dependence_of(order: Order, tr: float | None, features: Sequence[Floats]) -> "Dependence":
    """The dependence that a test must allow for.

    Parameters
    ----------
    order : Order
        Of the test samples.
    tr : float or None
        In seconds; None for trials.
    features : list of arrays of shape (n_test_rows, n_features)
        For trials, each feature space. Blocks are found in the one whose neighbouring trials are most alike.
    """
    from cortiflow.stats.dependence import Dependence

    if tr:
        return Dependence(order, math.ceil(_REACH_SECONDS / tr), centred_by_run=True)
    likeness = max(map(Likeness, features), key=lambda own: blockedness(order, own))
    blocks = find_blocks(order, likeness)
    return Dependence(order, 0 if blocks is None else _REACH_TRIALS, blocks)


def stored_dependence(tr: float | None, job: Job) -> "Dependence":
    """From the input `test order`, and for trials `band 0`, ..."""
    features = [] if tr else [_some_features(design, "test") for design in job.series("band")]
    return dependence_of(job.table("test order", OrderTable), tr, features)


def refuse_shared_noise(tr: float | None, as_recorded: bool, job: Job) -> None:
    """From the inputs `order`, `responses` and `band 0`, ...

    Unless samples are known to be listed `as_recorded`, the responses must bear it out: the list may be sorted.
    """
    order, responses = job.table("order", OrderTable), job.inputs["responses"]
    n_train = responses.array("train").shape[0]
    for design in job.series("band"):
        features = Likeness(np.vstack([_some_features(design, split) for split in ("train", "test")]))
        if not leaks(order, n_train, features, math.exp(-tr / _NOISE_SECONDS) if tr else TRIAL_DECAY):
            continue
        if as_recorded or follows_order(order, features, Likeness(_some_responses(responses))):
            raise InputError(
                "test samples were recorded beside training samples with similar features, as within a block. They "
                "share noise, which the model would seem to predict. Hold out whole runs instead: with 'test_runs' or "
                "'test_sessions' for BIDS, or with one split for all of a run's samples."
                + " If the samples are not listed as they were recorded, set 'statistics.ordered: false'."
                * (not tr)
            )


def _some_features(design: Artifact, split: str) -> Floats:
    array = design.array(split)
    return np.asarray(array[:, :: math.ceil(array.shape[1] / _MOST_COLUMNS)])


def _some_responses(responses: Artifact) -> Floats:
    valid = column(responses.table("targets"), "valid")
    fullest = max(tiles(len(valid), TARGET_CHUNK), key=lambda targets: valid[targets].sum())
    return np.vstack([np.asarray(responses.array(split)[:, fullest]) for split in ("train", "test")])


def observed_and_predicted(
    responses: Artifact, models: Sequence[Sequence[Artifact]], progress: Progress, every: int = 1
) -> Iterator[list["Tensor"]]:
    """For each chunk of targets, or `every` so many, its (rows, targets) test responses and each model's predictions.

    A model is given as its shards.
    """
    import torch

    observed = responses.array("test")
    chunks: list[tuple[slice, slice, list[Any]]] = []
    start = 0
    for shards in zip(*models, strict=True):
        arrays = [shard.array("predictions") for shard in shards]
        for part in tiles(arrays[0].shape[1], TARGET_CHUNK):
            chunks.append((slice(start + part.start, start + part.stop), part, arrays))
        start += arrays[0].shape[1]
    chunks = chunks[::every]

    def read(number: slice) -> list["Tensor"]:
        targets, part, arrays = chunks[number.start]
        return [torch.from_numpy(values) for values in (observed[:, targets], *(array[:, part] for array in arrays))]

    for _, tensors in read_ahead(read, tiles(len(chunks), 1), progress):
        yield tensors
