"""Stage `transport`: one subject against the others, or against a finished group."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cortiflow.analyses.transport.group import GROUP_FILE, Group
from cortiflow.analyses.transport.noise.difference import Difference, verdict
from cortiflow.analyses.transport.noise.signal import Signal
from cortiflow.analyses.weights.axes import colours, opacity
from cortiflow.array_types import Floats
from cortiflow.data.model import arrow_table, column, table_of_rows
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.task import Job

if TYPE_CHECKING:
    from cortiflow.analyses.transport.noise.personal import Personal
    from cortiflow.analyses.transport.paper.devs import Devs
    from cortiflow.analyses.transport.paper.residuals import Residuals

_COLOUR_DEVIATIONS = 3


class TransportSettings(Settings):
    member: int | None
    """The subject's place in the group; None against a stored group."""
    bootstraps: int
    reliability: float
    permutations: int
    seed: int
    """Of this subject."""


def transport(settings: TransportSettings, job: Job) -> None:
    """From the inputs `tuning`, `stats`, `networks`, `vocabulary` and, if the group has one too, `signal`.

    Beside its results it writes what the stage `cohort` needs of the axes and the categories' shares.
    """
    from cortiflow.analyses.transport.noise.personal import Personal
    from cortiflow.analyses.transport.paper.devs import Devs
    from cortiflow.analyses.transport.paper.gaussian import optimal_map
    from cortiflow.analyses.transport.paper.residuals import Residuals
    from cortiflow.analyses.transport.stages.axis_tables import write_axes
    from cortiflow.analyses.weights.moments import Moments
    from cortiflow.compute.device import choose_device

    device = choose_device(job.device)
    tuning = job.inputs["tuning"]
    group = Group.from_bytes(job.inputs["networks"].read(GROUP_FILE))
    stored = tuning.array("moments")
    own = [Moments.unpacked(stored[fit], device) for fit in range(3)]
    _check_membership(own[0].total.cpu().numpy(), group, settings.member is not None)
    others = [Moments.unpacked(values, device) for values in group.moments]
    if settings.member is not None:
        others = [*map(Moments.__sub__, others, own)]
    devs = Devs.of(own, others, (Moments.unpacked(stored[fit], device) for fit in range(3, stored.shape[0])))
    difference, judged, of_signal = _against_noise(group, settings, job)
    _write_devs(devs, judged, job)
    job.progress(0.3)

    weights = tuning.array("weights")
    accuracy = column(tuning.table("targets"), "accuracy")
    paper = Residuals.of(weights, own[0], optimal_map(devs.source, devs.target))
    personal = Personal(weights, own[0], group.basis, difference) if group.basis and difference else None
    reached = 1 - float(paper.covariance.trace()) / devs.source.trace
    dev, category = _write_maps(paper, personal, accuracy, (reached, devs.margin.dev), group, job)
    _write_shares(dev, category, personal, group.about["categories"], settings, job)
    job.progress(0.6)
    counts = write_axes(paper, personal, settings.bootstraps, settings.reliability, settings.seed, job)
    details = {
        "dev_unit_trace_low": devs.whole.unit_trace - devs.margin.unit_trace,
        "dev_unit_trace_high": devs.whole.unit_trace + devs.margin.unit_trace,
        "dev_between_halves": devs.between.dev,
        "dev_split_half_unit_trace": devs.within.unit_trace,
        "dev_between_halves_unit_trace": devs.between.unit_trace,
        "dev_of_map": reached,
        "relative_variance": devs.source.trace / (devs.target.trace or np.nan),
        "mean_r": np.nanmean(column(job.inputs["stats"].table("scores"), "r")),
        "mean_cv_r2": np.nanmean(accuracy.clip(0)),
        "targets": own[0].count,
        "predictable_targets": int((accuracy > 0).sum()),
        "rank": devs.source.rank,
        "group_rank": devs.target.rank,
        "features": len(devs.source.root),
    }
    job.output.write_result("transport_details", table_of_rows([details | counts | of_signal]))
    if (rank := devs.source.rank) < (width := len(devs.source.root)):
        job.output.attributes["note"] = (
            f"the weights have rank {rank} in {width} features, which by itself lowers the dEV."
        )


def _check_membership(total: Floats, group: Group, is_member: bool) -> None:
    if len(total) != group.members.shape[1]:
        raise InputError(f"the weights have {len(total)} features, but the group's {group.members.shape[1]}.")
    if not is_member and (np.linalg.norm(group.members - total, axis=1) < 1e-2 * np.linalg.norm(total)).any():
        raise InputError("this subject is part of the stored group, and would be compared with themself.")


def _against_noise(
    group: Group, settings: TransportSettings, job: Job
) -> tuple[Difference | None, str | None, dict[str, Any]]:
    """The difference of the signals, the verdict, and the figures behind it. None for a group without a signal."""
    figures: dict[str, Any] = dict.fromkeys(["p", "resolution", "relative_strength", "weight_in_group"], np.nan)
    if not (reference := group.reference):
        return None, None, figures | {"components": 0}
    own = Signal.load(job.inputs["signal"])
    member = settings.member
    difference = reference.against(own, member)
    strength = reference.relative_strength(own, member)
    weight = 0.0 if member is None else reference.weights[member]
    figures |= {"relative_strength": strength, "weight_in_group": weight, "components": len(own.covariance)}
    if difference:
        figures |= {"p": difference.p, "resolution": difference.resolution}
    return difference, verdict(difference, strength), figures


def _write_devs(devs: "Devs", judged: str | None, job: Job) -> None:
    table = arrow_table(
        dev=[devs.whole.dev],
        dev_low=np.array([devs.whole.dev - devs.margin.dev]),
        dev_high=np.array([devs.whole.dev + devs.margin.dev]),
        dev_unit_trace=np.array([devs.whole.unit_trace]),
        dev_split_half=np.array([devs.within.dev]),
        verdict=pa.array([judged], pa.string()),
    )
    job.output.write_result("transport", table)


def _write_maps(
    paper: "Residuals",
    personal: "Personal | None",
    accuracy: Floats,
    interval: tuple[float, float],
    group: Group,
    job: Job,
) -> tuple[Floats, Any]:
    """Return each target's dEV and the number of its category."""
    from cortiflow.analyses.weights.moments import Moments, weight_blocks

    device = paper.change.device
    (centre, margin) = interval
    dev = paper.voxel_dev()
    readers = paper.change.new_tensor(np.vstack([group.axes, group.centroids]))
    read = np.hstack([(readers @ block.double().T).cpu() for _, block, _ in weight_blocks(paper.weights, device)])
    category = np.nan_to_num(read[3:]).argmax(0)
    variances = np.diag(group.axes @ Moments.unpacked(group.moments[0], device).covariance.cpu().numpy() @ group.axes.T)
    scales = _COLOUR_DEVIATIONS * np.sqrt(np.maximum(variances, np.finfo(float).tiny))
    table = arrow_table(
        target=np.arange(len(dev)),
        dev=dev,
        variability=personal.variability() if personal else np.full(len(dev), np.nan),
        paper_variability=np.where(np.abs(dev - centre) <= margin, np.nan, centre - dev),
        accuracy=accuracy,
        category=pa.array(group.about["categories"]).take(pa.array(category, mask=~np.isfinite(dev))),
        **colours(read[:3], scales),
        opacity=opacity(accuracy),
    )
    job.output.write_result("transport_maps", table)
    job.output.attributes["colour_scales"] = scales.tolist()
    return dev, category


def _write_shares(
    dev: Floats, category: Any, personal: "Personal | None", names: list[str], settings: TransportSettings, job: Job
) -> None:
    from cortiflow.analyses.transport.paper.categories import shares

    defined = np.isfinite(dev)
    rng = np.random.default_rng([settings.seed, *b"shares"])
    permuted = shares(1 - dev[defined], category[defined], len(names), settings.permutations, rng)
    job.output.write_array("paper_shares", permuted, ["permutation", "category"], {})
    share: Floats = np.full(len(names), np.nan)
    if personal:
        found = personal.shares(category, len(names))
        job.output.write_array("shares", np.vstack([found.even, found.departures]), ["draw", "category"], {})
        job.output.attributes["uncertainty_of_shares"] = found.uncertainty
        if len(personal.difference.axes_beyond_noise):
            share = found.found
    sizes = np.bincount(category[defined], minlength=len(names))
    table = arrow_table(category=names, targets=sizes, share=share, paper_share=permuted[0])
    job.output.write_result("category_variability", table)
