"""What a run found, in a few sentences."""

from collections.abc import Iterator
from typing import Any

from cortiflow.analyses.registry import ANALYSES
from cortiflow.errors import listing
from cortiflow.report.quality import raised_controls
from cortiflow.report.scene import Scene

_CLEAR_GAP = 0.05
_EDGE_SHARE = 0.1


def findings(scene: Scene, summary: list[dict[str, Any]]) -> list[str]:
    return [
        *_controls(scene),
        *_accuracy(scene, summary),
        *_comparisons(scene),
        *_organisation(scene),
        *(sentence for analysis in ANALYSES for sentence in analysis.section.findings(scene)),
    ]


def _controls(scene: Scene) -> Iterator[str]:
    controls = scene.frame("controls")
    if controls is not None and len(raised := controls[raised_controls(controls)]):
        worst = raised.loc[raised.rate_01.idxmax()]
        yield (
            f"Do not trust the p-values of {listing(raised.subject + ' with ' + raised.model)}: on responses that no "
            f"model can explain, up to {worst.rate_05:.1%} of the tests give p < 0.05 and {worst.rate_01:.1%} give "
            "p < 0.01. The test does not suit these data; if it is the permutation test, lengthen its blocks."
        )


def _comparisons(scene: Scene) -> Iterator[str]:
    if (table := scene.frame("comparisons")) is None:
        return
    tops = table[(table.hemisphere == "both") & (table.top_percent == 5)]
    for (first, second), own in tops.groupby(["model", "versus"], sort=False):
        differences = own.difference
        unscored = f" {listing(own.subject[differences.isna()])} had no such targets." * bool(differences.isna().any())
        yield (
            f"On the 5% of targets that they fit best in training, {first} minus {second} is {differences.mean():+.3f} "
            f"in median r, and positive in {(differences > 0).sum()} of {len(own)} subjects.{unscored}"
        )


def _accuracy(scene: Scene, summary: list[dict[str, Any]]) -> Iterator[str]:
    rows = [row for row in summary if row["model"] == scene.best_model]
    significant, scored = (sum(row[name] for row in rows) for name in ("significant_targets", "scored_targets"))
    if not any(row["significant_targets"] for row in summary):
        yield f"No model predicts any target at q < {scene.fdr:g}."
    else:
        which = (
            f"{scene.best_model}, the best model in training,"
            if len(scene.run.models) > 1
            else f"The model {scene.best_model}"
        )
        peak = max(row["max_r"] or 0 for row in rows)
        yield (
            f"{which} predicts {significant / max(1, scored):.1%} of the targets at q < {scene.fdr:g}, with r up to "
            f"{peak:.2f}."
        )
    if edges := sorted({row["model"] for row in summary if (row["share_at_edge"] or 0) > _EDGE_SHARE}):
        yield (
            f"Check the penalties of {listing(edges)}: over {_EDGE_SHARE:.0%} of the significant targets chose the "
            "grid's edge."
        )


def _organisation(scene: Scene) -> Iterator[str]:
    if (laterality := scene.frame("laterality")) is not None and len(scene.run.subjects) > 1:
        index = laterality[laterality.statistic == "median"].pivot(
            index="subject", columns="model", values="laterality"
        )
        for side, sign in (("left", 1), ("right", -1)):
            if models := [
                f"{m} ({index[m].mean():.2f})" for m in scene.run.models if (sign * index[m] > _CLEAR_GAP).all()
            ]:
                yield (
                    f"In every subject the laterality index favours the {side} by over {_CLEAR_GAP:g} for "
                    f"{listing(models)}."
                )
    if (loadings := scene.frame("atlas_loadings")) is not None:
        names = loadings[loadings.axis == 1].sort_values("loading").category
        share = scene.frame("atlas_axes").explained_variance[0]
        yield (
            f"The atlas's first axis holds {share:.0%} of the weights' variance, and runs from {listing(names[:3])} "
            f"to {listing(names[::-1][:3])}."
        )
