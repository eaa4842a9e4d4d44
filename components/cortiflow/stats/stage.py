"""Stage `stats`: a model's shards gathered, with p-values, false discovery rates and the run's own null."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cortiflow.compute.tiles import no_progress
from cortiflow.data.model import Floats, arrow_table, column, table_of_rows
from cortiflow.data.settings import Settings
from cortiflow.stats.held_out import OrderTable, observed_and_predicted, refuse_shared_noise, stored_dependence
from cortiflow.stats.neighbours import Order
from cortiflow.task import Job

if TYPE_CHECKING:
    from torch import Tensor

Test = Callable[["Tensor", "Tensor"], Floats]
MOST_CONTROLS = 32_768
"""Targets that the run's own null tests, at most."""


class Permutations(Settings):
    block: int
    count: int
    seed: int


class Testing(Settings):
    tr: float | None
    permutations: Permutations | None
    """None for Student's t."""
    least_shift: int
    """In rows, for the run's own null."""
    as_recorded: bool
    """Whether the samples' order is known to be that of the recording."""


class StatsSettings(Settings):
    testing: Testing | None
    """None for a fit whose accuracy is not reported. Its p and q are null."""


def stats(settings: StatsSettings, job: Job) -> None:
    """From the inputs `responses` and `shard 0`, ..., write the tables `scores` and `bands`.

    A test also reads `test order` and `band 0`, ..., and writes the result `controls`. With the input `order`, it
    refuses a test set that shares noise with the training set.
    """
    from cortiflow.stats.significance import false_discovery_rate

    shards = job.series("shard")
    scores = pa.concat_tables([shard.table("scores") for shard in shards])
    p = _tested(settings.testing, scores, job) if settings.testing else np.full(len(scores), np.nan)
    table = arrow_table(
        **{name: column(scores, name) for name in ("target", "r", "r2", "cv_r2")},
        p=p,
        q=false_discovery_rate(p),
        noise_ceiling=column(job.inputs["responses"].table("targets"), "noise_ceiling"),
    )
    job.output.write_table("scores", table)
    bands = pa.concat_tables([shard.table("bands") for shard in shards])
    job.output.write_table("bands", bands.sort_by([("band", "ascending"), ("target", "ascending")]))


def _tested(testing: Testing, scores: pa.Table, job: Job) -> Floats:
    """Each target's p, and the same test's rates on the run's own null."""
    from cortiflow.stats.controls import Controls
    from cortiflow.stats.significance import correlation_p

    if "order" in job.inputs:
        refuse_shared_noise(testing.tr, testing.as_recorded, job)
    order, r = job.table("test order", OrderTable), column(scores, "r")
    responses, shards = job.inputs["responses"], [job.series("shard")]
    test, needs_only_r = _test(testing, order, job)
    if needs_only_r:
        p = correlation_p(r, column(scores, "n_test"))
    else:
        p = np.concatenate([test(*pair) for pair in observed_and_predicted(responses, shards, job.progress)])

    n_scored = int(np.isfinite(r).sum())
    controls = Controls(test, order.rows_in_sequence(), testing.least_shift, n_scored)
    for pair in observed_and_predicted(responses, shards, no_progress, max(1, math.ceil(n_scored / MOST_CONTROLS))):
        controls.add(*pair)
    job.output.write_result("controls", table_of_rows([controls.row()]))
    return p


def _test(testing: Testing, order: Order, job: Job) -> tuple[Test, bool]:
    """The test, and whether its p follows from r and the number of rows alone."""
    from cortiflow.stats.permutation import BlockPermutation
    from cortiflow.stats.significance import accuracy_p

    if chosen := testing.permutations:
        rng = np.random.default_rng([chosen.seed, *b"permutations"])
        permutation = BlockPermutation(np.bincount(order.run).tolist(), chosen.block, chosen.count, rng)
        return lambda observed, predicted: permutation.p_values(observed, predicted).numpy(), False
    dependence = stored_dependence(testing.tr, job)
    return lambda observed, predicted: accuracy_p(observed, predicted, dependence), dependence.is_absent
