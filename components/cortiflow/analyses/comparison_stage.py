"""Stage `compare`: one subject's models against each other."""

from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from cortiflow.analyses.places import hemispheres, regions_of
from cortiflow.array_types import Floats
from cortiflow.data.model import arrow_table, column, table_of_rows
from cortiflow.data.settings import Settings
from cortiflow.design.artifacts import Design, Responses
from cortiflow.design.order import OrderTable
from cortiflow.ridge.artifacts import FitShard
from cortiflow.scoring.held_out import observed_and_predicted, stored_dependence
from cortiflow.stats.summaries import describe, percent_gain, top_set
from cortiflow.task import Job


class Pair(Settings):
    """Two models, with their shards `first 0`, ... and `second 0`, ..., and what `stored_dependence` reads."""

    what: Literal["pair"] = "pair"
    fdr: float
    tr: float | None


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
    scores = {name: np.stack([column(table, name) for table in tables]) for name in ("r", "r2", "cv_r2", "p")}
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

    difference = scores["r"][0] - scores["r"][1]
    p = _paired_p(settings, job)
    q = false_discovery_rate(p)
    job.output.write_result("differences", arrow_table(target=np.arange(len(p)), difference=difference, p=p, q=q))
    training = np.where(np.isnan(difference), np.nan, scores["cv_r2"].mean(0))
    rows = []
    for side, members in hemispheres(job.inputs["places"]).items():
        for percent in (100, 5, 1):
            top = top_set(training, members, percent)
            first, second = (describe(r[top])["median_r"] for r in scores["r"])
            signs = np.sign(difference[top][q[top] < settings.fdr])
            row: dict[str, Any] = {"hemisphere": side, "top_percent": percent, "targets": len(top)}
            row |= {"difference": first - second, "mean_difference": describe(difference[top])["mean_r"]}
            row |= {"median_r": first, "median_r_versus": second, "gain_percent": percent_gain(first, second)}
            rows.append(row | {"better": int((signs > 0).sum()), "worse": int((signs < 0).sum())})
    job.output.write_result("comparisons", table_of_rows(rows))


def _paired_p(settings: Pair, job: Job) -> Floats:
    from cortiflow.stats.comparison import paired_p

    dependence = stored_dependence(
        job.table("test order", OrderTable), settings.tr, [Design("", d) for d in job.series("band")]
    )
    shards = [[FitShard("", shard) for shard in job.series(name)] for name in ("first", "second")]
    chunks = observed_and_predicted(Responses("", job.inputs["responses"]), shards, job.progress)
    return np.concatenate([paired_p(observed, first, second, dependence) for observed, first, second in chunks])


def _best(settings: Best, scores: dict[str, Floats], job: Job) -> None:
    from cortiflow.stats.significance import false_discovery_rate

    names = pa.array(settings.models)
    targets = np.arange(scores["r"].shape[1])

    def winner(values: Floats) -> tuple[Any, Any]:
        index = np.nan_to_num(values, nan=-np.inf).argmax(0)
        return index, names.take(pa.array(index, mask=np.isnan(values).all(0)))

    index, model = winner(scores["cv_r2"])
    q = false_discovery_rate(scores["p"][index, targets])
    table = arrow_table(target=targets, r=scores["r"][index, targets], q=q)
    job.output.write_result(
        "best_models", table.add_column(1, "model", model).append_column("best_on_test", winner(scores["r"])[1])
    )


def _partition(settings: Partition, r2: Floats, job: Job) -> None:
    count = len(settings.features)
    joint = r2[0]
    alone = r2[1 : 1 + count]
    without = r2[1 + count :]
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
    """Every step is read on the same targets: those that all steps score, and the 1% that they fit best on average."""
    training = np.where(np.isfinite(scores["r"]).all(0), scores["cv_r2"].mean(0), np.nan)
    sides = hemispheres(job.inputs["places"])
    scored = {side: top_set(training, members, 100) for side, members in sides.items()}
    tops = {side: top_set(training, members, 1) for side, members in sides.items()}
    regions = list(regions_of(job.inputs["places"], scored))
    rows = []
    region_rows = []
    for number, (model, design) in enumerate(zip(settings.models, job.series("design"), strict=True)):
        r = scores["r"][number]
        step = {"step": number + 1, "model": model, "words": design.attributes.get("words", np.nan)}
        for side in sides:
            overall = describe(r[scored[side]])
            row = step | {"hemisphere": side} | describe(r[tops[side]])
            rows.append(row | {f"all_{name}": overall[name] for name in ("targets", "mean_r", "median_r")})
        region_rows += [step | labels | describe(r[members]) for labels, members in regions]
    job.output.write_result("series", table_of_rows(rows))
    if region_rows:
        job.output.write_result("series_regions", table_of_rows(region_rows))
