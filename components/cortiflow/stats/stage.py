"""Stage `stats`: a model's shards gathered, with p-values and false discovery rates."""

import numpy as np
import pyarrow as pa

from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.model import Floats, arrow_table, column
from cortiflow.data.settings import Settings
from cortiflow.task import TARGET_CHUNK, Job


class Permutations(Settings):
    run_lengths: list[int]
    block: int
    count: int
    seed: int


class StatsSettings(Settings):
    permutations: Permutations | None
    """None for trials, which get a parametric test."""


def stats(settings: StatsSettings, job: Job) -> None:
    """From the inputs `responses` and `shard 0`, ..., write the tables `scores` and `bands`."""
    from cortiflow.stats.significance import correlation_p, false_discovery_rate

    shards = job.series("shard")
    scores = pa.concat_tables([shard.table("scores") for shard in shards])
    if settings.permutations:
        p = _permutation_p(settings.permutations, job)
    else:
        p = correlation_p(column(scores, "r"), column(scores, "n_test"))
    table = arrow_table(
        **{name: column(scores, name) for name in ("target", "r", "r2", "cv_r2")},
        p=p,
        q=false_discovery_rate(p),
        noise_ceiling=column(job.inputs["responses"].table("targets"), "noise_ceiling"),
    )
    job.output.write_table("scores", table)
    bands = pa.concat_tables([shard.table("bands") for shard in shards])
    job.output.write_table("bands", bands.sort_by([("band", "ascending"), ("target", "ascending")]))


def _permutation_p(settings: Permutations, job: Job) -> Floats:
    import torch

    from cortiflow.stats.significance import BlockPermutation

    rng = np.random.default_rng([settings.seed, *b"permutations"])
    test = BlockPermutation(settings.run_lengths, settings.block, settings.count, rng)
    observed = job.inputs["responses"].array("test")
    found, start = [], 0
    for shard in job.series("shard"):
        predicted = shard.array("predictions")
        for part, values in read_ahead(lambda t: predicted[:, t], tiles(predicted.shape[1], TARGET_CHUNK)):  # noqa: B023
            y = observed[:, start + part.start : start + part.stop]
            found.append(test.p_values(torch.from_numpy(y), torch.from_numpy(values)).numpy())
            job.progress((start + part.stop) / observed.shape[1])
        start += predicted.shape[1]
    return np.concatenate(found)
