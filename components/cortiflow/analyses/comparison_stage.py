"""Stage `compare`: one subject's models against each other."""

from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from cortiflow.analyses.places import hemispheres
from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.model import Floats, arrow_table, column, table_of_rows
from cortiflow.data.settings import Settings
from cortiflow.stats.summaries import describe, percent_gain, top_set
from cortiflow.task import TARGET_CHUNK, Job


class Pair(Settings):
    """Two models, with their shards `first 0`, ... and `second 0`, ..."""

    what: Literal["pair"] = "pair"
    fdr: float
    run_lengths: list[int]
    block: int


class Best(Settings):
    what: Literal["best"] = "best"
    models: list[str]


class Partition(Settings):
    """The joint model, then each feature space alone, then the joint model without each."""

    what: Literal["partition"] = "partition"
    features: list[str]


class Series(Settings):
    """Models in a meaningful order, with the inputs `design 0`, ... of their first feature spaces."""

    what: Literal["series"] = "series"
    models: list[str]


def compare(settings: Annotated[Pair | Best | Partition | Series, Field(discriminator="what")], job: Job) -> None:
    """From the inputs `stats 0`, ... and `places`."""
    tables = [stats.table("scores") for stats in job.series("stats")]
    scores = {name: np.stack([column(table, name) for table in tables]) for name in ("r", "r2", "cv_r2", "q")}
    if isinstance(settings, Pair):
        _pair(settings, scores, job)
    elif isinstance(settings, Best):
        _best(settings, scores, job)
    elif isinstance(settings, Partition):
        _partition(settings, scores["r2"], job)
    else:
        _series(settings, scores, job)


def _pair(settings: Pair, scores: dict[str, Floats], job: Job) -> None:
    from cortiflow.stats.significance import false_discovery_rate

    difference, p = scores["r"][0] - scores["r"][1], _paired_p(settings, job)
    q = false_discovery_rate(p)
    job.output.write_result("differences", arrow_table(target=np.arange(len(p)), difference=difference, p=p, q=q))
    training, rows = np.where(np.isnan(difference), np.nan, scores["cv_r2"].mean(0)), []
    for side, members in hemispheres(job.inputs["places"]).items():
        for percent in (100, 5, 1):
            top = top_set(training, members, percent)
            first, second = (describe(r[top])["median_r"] for r in scores["r"])
            signs = np.sign(difference[top][q[top] < settings.fdr])
            row: dict[str, Any] = {"hemisphere": side, "top_percent": percent, "targets": len(top)}
            row |= {"median_r": first, "median_r_versus": second, "gain_percent": percent_gain(first, second)}
            rows.append(row | {"better": int((signs > 0).sum()), "worse": int((signs < 0).sum())})
    job.output.write_result("comparisons", table_of_rows(rows))


def _paired_p(settings: Pair, job: Job) -> Floats:
    import torch

    from cortiflow.stats.comparison import paired_p

    starts = np.concatenate([np.arange(length) % settings.block == 0 for length in settings.run_lengths])
    block, observed = torch.from_numpy(starts.cumsum() - 1), job.inputs["responses"].array("test")
    parts, start = [], 0
    for shards in zip(job.series("first"), job.series("second"), strict=True):
        arrays = [shard.array("predictions") for shard in shards]
        parts += [(arrays, start, part) for part in tiles(arrays[0].shape[1], TARGET_CHUNK)]
        start += arrays[0].shape[1]

    def read(number: slice) -> list[Any]:
        arrays, offset, part = parts[number.start]
        return [observed[:, offset + part.start : offset + part.stop], *(array[:, part] for array in arrays)]

    blocks = (list(map(torch.from_numpy, arrays)) for _, arrays in read_ahead(read, tiles(len(parts), 1), job.progress))
    return np.concatenate([paired_p(y, first, second, block) for y, first, second in blocks])


def _best(settings: Best, scores: dict[str, Floats], job: Job) -> None:
    names, targets = pa.array(settings.models), np.arange(scores["r"].shape[1])

    def winner(values: Floats) -> tuple[Any, Any]:
        index = np.nan_to_num(values, nan=-np.inf).argmax(0)
        return index, names.take(pa.array(index, mask=np.isnan(values).all(0)))

    index, model = winner(scores["cv_r2"])
    table = arrow_table(target=targets, r=scores["r"][index, targets], q=scores["q"][index, targets])
    job.output.write_result(
        "best_models", table.add_column(1, "model", model).append_column("best_on_test", winner(scores["r"])[1])
    )


def _partition(settings: Partition, r2: Floats, job: Job) -> None:
    count = len(settings.features)
    joint, alone, without = r2[0], r2[1 : 1 + count], r2[1 + count :]
    table = arrow_table(
        feature=np.repeat(np.array(settings.features, object), len(joint)),
        target=np.tile(np.arange(len(joint)), count),
        joint_r2=np.tile(joint, count),
        alone_r2=alone.ravel(),
        unique_r2=(joint - without).ravel(),
        shared_r2=(alone + without - joint).ravel(),
    )
    job.output.write_result("variance_partition", table)


def _series(settings: Series, scores: dict[str, Floats], job: Job) -> None:
    rows, sides = [], hemispheres(job.inputs["places"])
    for step, (model, design) in enumerate(zip(settings.models, job.series("design"), strict=True)):
        for side, members in sides.items():
            top = top_set(scores["cv_r2"][step], members, 1)
            row = {"step": step + 1, "model": model, "words": design.attributes.get("words", np.nan)}
            rows.append(row | {"hemisphere": side} | describe(scores["r"][step][top]))
    job.output.write_result("series", table_of_rows(rows))
