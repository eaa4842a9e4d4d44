"""Stage `summarise`: one subject's accuracy with one model, overall, by region and by hemisphere."""

from typing import Any

import numpy as np

from cortiflow.analyses.places import hemispheres, regions_of
from cortiflow.array_types import Integers
from cortiflow.data.model import column, table_of_rows
from cortiflow.data.settings import Settings
from cortiflow.stats.summaries import describe, laterality_index, top_set
from cortiflow.task import Job

TOP_PERCENTS = (1, 5)


class SummarySettings(Settings):
    fdr: float


def summarise(settings: SummarySettings, job: Job) -> None:
    """From the inputs `stats` and `places`, write the results `accuracy`, `laterality` and `regions`."""
    scores = job.inputs["stats"].table("scores")
    places = job.inputs["places"]
    r = column(scores, "r")
    training = column(scores, "cv_r2")
    significant = column(scores, "q") < settings.fdr

    def figures(members: Integers) -> dict[str, Any]:
        return {**describe(r[members]), "significant": int(significant[members].sum())}

    sides = hemispheres(places)
    accuracy = {
        (side, percent): {"hemisphere": side, "top_percent": percent, **figures(top_set(training, members, percent))}
        for side, members in sides.items()
        for percent in (100, *TOP_PERCENTS)
    }
    job.output.write_result("accuracy", table_of_rows(accuracy.values()))
    if "L" in sides:
        left = accuracy["L", 1]
        right = accuracy["R", 1]
        # Without signal both sides are near zero, and their ratio is anything.
        predicted = any(2 * top["significant"] >= top["targets"] > 0 for top in (left, right))
        rows = [
            {"statistic": name, "left": left[f"{name}_r"], "right": right[f"{name}_r"]} for name in ("mean", "median")
        ]
        for row in rows:
            row["laterality"] = laterality_index(row["left"], row["right"]) if predicted else np.nan
        job.output.write_result("laterality", table_of_rows(rows))
    if rows := [labels | figures(members) for labels, members in regions_of(places, sides)]:
        job.output.write_result("regions", table_of_rows(rows))
