"""Stage `transport`: one subject against the others, or against a finished group."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cortiflow.atlas.axes import colours, opacity
from cortiflow.atlas.vocabulary import Vocabulary
from cortiflow.data.model import Floats, arrow_table, column, table_of_rows
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.task import Job
from cortiflow.transport.group import GROUP_FILE, Group

if TYPE_CHECKING:
    from cortiflow.transport.residuals import Residuals

_COLOUR_DEVIATIONS = 3
_LISTED_AXES = 2
"""So many are described even if they are not reliable."""


class TransportSettings(Settings):
    is_member: bool
    bootstraps: int
    reliability: float
    permutations: int
    seed: int
    """Of this subject."""


def transport(settings: TransportSettings, job: Job) -> None:
    """From the inputs `tuning`, `stats`, `networks` and `vocabulary`.

    Beside its results it writes the arrays `axes`, `residuals` (at unit trace) and `shares`, for the stage `cohort`.
    """
    from cortiflow.compute.device import choose_device
    from cortiflow.transport.gaussian import Gaussian, jackknife_half_width, optimal_map, similarity
    from cortiflow.transport.moments import Moments
    from cortiflow.transport.residuals import Residuals

    device, tuning = choose_device(job.device), job.inputs["tuning"]
    group, stored = Group.from_bytes(job.inputs["networks"].read(GROUP_FILE)), tuning.array("moments")
    own = [Moments.unpacked(stored[fit], device) for fit in range(3)]
    _check_membership(own[0].total.cpu().numpy(), group, settings.is_member)
    others = [Moments.unpacked(values, device) for values in group.moments]
    if settings.is_member:
        others = [*map(Moments.__sub__, others, own)]
    (source, *halves), (target, *others_halves) = ([Gaussian.of(m.covariance) for m in side] for side in (own, others))
    whole = similarity(source, target)
    without_folds = [
        similarity(Gaussian.of(Moments.unpacked(stored[fit], device).covariance), target)
        for fit in range(3, stored.shape[0])
    ]
    margin, unit_margin = (jackknife_half_width([vars(s)[name] for s in without_folds]) for name in vars(whole))
    # Each half meets the other half's stimuli, whether in the subject or in the rest, so that the two compare.
    within, between = (
        np.mean([list(vars(similarity(*pair)).values()) for pair in zip(halves, partners[::-1], strict=True)], axis=0)
        for partners in (halves, others_halves)
    )
    row = {"dev": whole.dev, "dev_low": whole.dev - margin, "dev_high": whole.dev + margin}
    job.output.write_result(
        "transport", table_of_rows([row | {"dev_unit_trace": whole.unit_trace, "dev_split_half": within[0]}])
    )
    job.progress(0.3)

    residuals = Residuals.of(tuning.array("weights"), own[0], optimal_map(source, target))
    reached = 1 - float(residuals.covariance.trace()) / source.trace
    accuracy = column(tuning.table("targets"), "accuracy")
    _write_maps(residuals, accuracy, (reached, margin), group, settings, job)
    job.progress(0.6)
    details = {
        "dev_unit_trace_low": whole.unit_trace - unit_margin,
        "dev_unit_trace_high": whole.unit_trace + unit_margin,
        "dev_between_halves": between[0],
        "dev_split_half_unit_trace": within[1],
        "dev_between_halves_unit_trace": between[1],
        "dev_of_map": reached,
        "relative_variance": source.trace / (target.trace or np.nan),
        "mean_r": np.nanmean(column(job.inputs["stats"].table("scores"), "r")),
        "mean_cv_r2": np.nanmean(accuracy.clip(0)),
        "targets": own[0].count,
        "predictable_targets": int((accuracy > 0).sum()),
        "rank": source.rank,
        "group_rank": target.rank,
        "features": len(source.root),
        "reliable_axes": _write_axes(residuals, settings, job),
    }
    job.output.write_result("transport_details", table_of_rows([details]))
    if source.rank < len(source.root):
        job.output.attributes["note"] = (
            f"the weights have rank {source.rank} in {len(source.root)} features, which by itself lowers the dEV."
        )


def _check_membership(total: Floats, group: Group, is_member: bool) -> None:
    if len(total) != group.members.shape[1]:
        raise InputError(f"the weights have {len(total)} features, but the group's {group.members.shape[1]}.")
    if not is_member and (np.linalg.norm(group.members - total, axis=1) < 1e-2 * np.linalg.norm(total)).any():
        raise InputError("this subject is part of the stored group, and would be compared with themself.")


def _write_maps(
    residuals: "Residuals",
    accuracy: Floats,
    interval: tuple[float, float],
    group: Group,
    settings: TransportSettings,
    job: Job,
) -> None:
    from cortiflow.atlas.categories import shares
    from cortiflow.transport.moments import Moments, weight_blocks

    device, (centre, margin) = residuals.change.device, interval
    dev, readers = residuals.voxel_dev(), residuals.change.new_tensor(np.vstack([group.axes, group.centroids]))
    read = np.hstack([(readers @ block.double().T).cpu() for _, block, _ in weight_blocks(residuals.weights, device)])
    defined, category, names = np.isfinite(dev), np.nan_to_num(read[3:]).argmax(0), group.about["categories"]
    variances = np.diag(group.axes @ Moments.unpacked(group.moments[0], device).covariance.cpu().numpy() @ group.axes.T)
    scales = _COLOUR_DEVIATIONS * np.sqrt(np.maximum(variances, np.finfo(float).tiny))
    table = arrow_table(
        target=np.arange(len(dev)),
        dev=dev,
        variability=np.where(np.abs(dev - centre) <= margin, np.nan, centre - dev),
        accuracy=accuracy,
        category=pa.array(names).take(pa.array(category, mask=~defined)),
        **colours(read[:3], scales),
        opacity=opacity(accuracy),
    )
    job.output.write_result("transport_maps", table)
    job.output.attributes["colour_scales"] = scales.tolist()

    rng = np.random.default_rng([settings.seed, *b"shares"])
    found = shares(1 - dev[defined], category[defined], len(names), settings.permutations, rng)
    job.output.write_array("shares", found, ["permutation", "category"], {})
    sizes = np.bincount(category[defined], minlength=len(names))
    job.output.write_result("category_variability", arrow_table(category=names, targets=sizes, share=found[0]))


def _write_axes(residuals: "Residuals", settings: TransportSettings, job: Job) -> int:
    rng = np.random.default_rng([settings.seed, *b"bootstrap"])
    found, covariance = (
        residuals.personal_axes(settings.bootstraps, settings.reliability, rng, _LISTED_AXES),
        residuals.covariance,
    )
    unit = covariance / covariance.trace().clamp(min=np.finfo(float).tiny)
    job.output.write_array("residuals", unit.cpu().numpy(), ["row", "column"], {})
    job.output.write_array("axes", found.axes, ["axis", "feature"], {})
    reliable = np.logical_and.accumulate(found.reliability >= settings.reliability)
    table = arrow_table(reliable=reliable, reliability=found.reliability, variance_in_owner=found.variance)
    job.output.write_table("axes", table)
    vocabulary = Vocabulary.load(job.inputs["vocabulary"])
    rows: list[dict[str, Any]] = [
        {"axis": number, "end": end, "rank": rank, "word": word, "projection": projection}
        for number, axis in enumerate(found.axes, 1)
        for end, words in vocabulary.ends(axis).items()
        for rank, (word, projection) in enumerate(words, 1)
    ]
    if rows:
        job.output.write_result("axis_words", table_of_rows(rows))
        axis, feature = np.indices(found.axes.shape).reshape(2, -1)
        job.output.write_result(
            "axis_loadings", arrow_table(axis=axis + 1, feature=feature, loading=found.axes.ravel())
        )
    return int(reliable.sum())
