"""Stage `transport`: one subject against the others, or against a finished group."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cortiflow.analyses.transport.artifacts import Networks, SubjectTransport
from cortiflow.analyses.transport.group import Group
from cortiflow.analyses.transport.noise.artifacts import StoredSignal
from cortiflow.analyses.transport.noise.difference import Difference, Verdict, verdict
from cortiflow.analyses.transport.words.artifacts import StoredVocabulary
from cortiflow.analyses.weights.artifacts import MAIN_FITS, Tuning
from cortiflow.analyses.weights.axes import colours, opacity
from cortiflow.array_types import Floats, Integers
from cortiflow.artifacts import TARGET_CHUNK
from cortiflow.compute.tiles import Matrix, read_ahead, tiles
from cortiflow.data.model import arrow_table, table_of_rows
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.inputs import Inputs
from cortiflow.scoring.artifacts import Scores
from cortiflow.stage import LABELS, Job, Phase, stage

if TYPE_CHECKING:
    from cortiflow.analyses.transport.noise.personal import Personal
    from cortiflow.analyses.transport.paper.devs import Devs
    from cortiflow.analyses.transport.paper.residuals import Residuals
    from cortiflow.analyses.weights.moments import Moments

_COLOUR_DEVIATIONS = 3
_SAME_PERSON = 1e-2  # the relative distance between two sums of weights


class TransportSettings(Settings):
    """Who the subject is, and how their axes and categories are tested."""

    member: int | None
    """The subject's place in the group; None against a stored group."""
    bootstraps: int
    reliability: float
    permutations: int
    seed: int
    """Of this subject."""


class TransportInputs(Inputs):
    """One subject, and the group."""

    tuning: Tuning
    signal: StoredSignal | None
    """None if the group has none."""
    stats: Scores
    networks: Networks
    vocabulary: StoredVocabulary


@dataclass(frozen=True)
class _SignalFigures:
    """What is behind a verdict, as columns of `transport_details`."""

    p: float = np.nan
    resolution: float = np.nan
    relative_strength: float = np.nan
    weight_in_group: float = np.nan
    components: int = 0


@stage(Phase.INDIVIDUAL, cpus=4, memory_gib=8, uses_gpu=True, tolerance=LABELS)
def transport(settings: TransportSettings, inputs: TransportInputs, job: Job[SubjectTransport]) -> None:
    """Find a subject's dEV, maps, categories' shares and personal axes: as the paper does, and beyond their noise."""
    from cortiflow.analyses.transport.noise.personal import Personal
    from cortiflow.analyses.transport.paper.gaussian import optimal_map
    from cortiflow.analyses.transport.paper.residuals import Residuals
    from cortiflow.analyses.transport.stages.axis_tables import write_axes
    from cortiflow.compute.device import choose_device

    output = job.output
    group = Group.from_bytes(inputs.networks.group.read())
    moments, devs = _devs(inputs.tuning, group, settings.member is not None, choose_device(job.device))
    difference, judged, of_signal = _against_noise(inputs.signal, group, settings.member)
    output.devs.write(_dev_table(devs, judged))
    job.progress(0.3)

    stored = inputs.tuning.weights.open()
    weights: Matrix = inputs.tuning.weights.read() if 5 * stored.nbytes < job.memory else stored  # for six passes
    accuracy = inputs.tuning.targets.read().accuracy
    paper = Residuals.of(weights, moments, optimal_map(devs.source, devs.target))
    personal = Personal(weights, moments, group.basis, difference) if group.basis and difference else None
    # It is the dEV, unless the subject's weights have too low a rank for any map to reach the others'.
    dev_of_map = 1 - float(paper.covariance.trace()) / devs.source.trace
    voxel_dev = paper.voxel_dev()
    projections, category = _on_directions(paper, group)
    scales = _colour_scales(group, paper.change.device)
    within_interval = np.abs(voxel_dev - dev_of_map) <= devs.margin.dev
    maps = arrow_table(
        target=np.arange(len(voxel_dev)),
        dev=voxel_dev,
        variability=personal.variability() if personal else np.full(len(voxel_dev), np.nan),
        paper_variability=np.where(within_interval, np.nan, dev_of_map - voxel_dev),
        accuracy=accuracy,
        category=pa.array(group.categories).take(pa.array(category, mask=~np.isfinite(voxel_dev))),
        **colours(projections, scales),
        opacity=opacity(accuracy),
    )
    output.maps.write(maps)
    output.colour_scales.write(scales.tolist())
    _write_shares(voxel_dev, category, personal, group.categories, settings, output)
    job.progress(0.6)

    vocabulary = inputs.vocabulary.read()
    axes = write_axes(paper, personal, vocabulary, settings.bootstraps, settings.reliability, settings.seed, output)
    details = {
        "dev_unit_trace_low": devs.whole.unit_trace - devs.margin.unit_trace,
        "dev_unit_trace_high": devs.whole.unit_trace + devs.margin.unit_trace,
        "dev_between_halves": devs.between.dev,
        "dev_split_half_unit_trace": devs.within.unit_trace,
        "dev_between_halves_unit_trace": devs.between.unit_trace,
        "dev_of_map": dev_of_map,
        "relative_variance": devs.source.trace / (devs.target.trace or np.nan),
        "mean_r": np.nanmean(inputs.stats.scores.read().r),
        "mean_cv_r2": np.nanmean(accuracy.clip(0)),
        "targets": moments.count,
        "predictable_targets": int((accuracy > 0).sum()),
        "rank": devs.source.rank,
        "group_rank": devs.target.rank,
        "features": group.n_features,
        "reliable_axes": int(axes.reliable.sum()),
        "paper_reliable_axes": int(axes.paper_reliable.sum()),
    }
    output.details.write(table_of_rows([details | asdict(of_signal)]))
    if (rank := devs.source.rank) < group.n_features:
        output.note.write(
            f"the weights have rank {rank} in {group.n_features} features, which by itself lowers the dEV."
        )


def _devs(tuning: Tuning, group: Group, is_member: bool, device: Any) -> tuple["Moments", "Devs"]:
    """The moments of the subject's fit to all rows, and the paper's dEV against all others."""
    from cortiflow.analyses.transport.paper.devs import Devs
    from cortiflow.analyses.weights.moments import Moments

    packed = tuning.moments.open()
    own = [Moments.unpacked(packed[fit], device) for fit in range(MAIN_FITS)]
    _check_membership(own[0].total.cpu().numpy(), group, is_member)
    others = [Moments.unpacked(values, device) for values in group.moments]
    if is_member:
        others = [everyone - mine for everyone, mine in zip(others, own, strict=True)]
    without_folds = (Moments.unpacked(packed[fit], device) for fit in range(MAIN_FITS, packed.shape[0]))
    return own[0], Devs.of(own, others, without_folds)


def _check_membership(total: Floats, group: Group, is_member: bool) -> None:
    if len(total) != group.n_features:
        raise InputError(f"the weights have {len(total)} features, but the group's {group.n_features}.")
    distances = np.linalg.norm(group.members - total, axis=1)
    if not is_member and (distances < _SAME_PERSON * np.linalg.norm(total)).any():
        raise InputError("this subject is part of the stored group, and would be compared with themself.")


def _against_noise(
    signal: StoredSignal | None, group: Group, member: int | None
) -> tuple[Difference | None, Verdict | None, _SignalFigures]:
    """The difference of the signals, the verdict, and the figures behind it. None for a group without a signal."""
    reference = group.reference
    if not (signal and reference):
        return None, None, _SignalFigures()
    own = signal.read()
    difference = reference.against(own, member)
    figures = _SignalFigures(
        p=difference.p if difference else np.nan,
        resolution=difference.resolution if difference else np.nan,
        relative_strength=reference.relative_strength(own, member),
        weight_in_group=0.0 if member is None else reference.weights[member],
        components=len(own.covariance),
    )
    return difference, verdict(difference, figures.relative_strength), figures


def _dev_table(devs: "Devs", judged: Verdict | None) -> pa.Table:
    return arrow_table(
        dev=[devs.whole.dev],
        dev_low=np.array([devs.whole.dev - devs.margin.dev]),
        dev_high=np.array([devs.whole.dev + devs.margin.dev]),
        dev_unit_trace=np.array([devs.whole.unit_trace]),
        dev_split_half=np.array([devs.within.dev]),
        verdict=pa.array([judged], pa.string()),
    )


def _on_directions(paper: "Residuals", group: Group) -> tuple[Floats, Integers]:
    """The weights on the colour axes, as (3, targets); and the number of each target's nearest centroid."""
    from cortiflow.compute.device import to_tensor

    directions = paper.change.new_tensor(np.vstack([group.axes, group.centroids]))
    blocks = []
    for _, weights in read_ahead(paper.weights.__getitem__, tiles(paper.weights.shape[0], 2 * TARGET_CHUNK)):
        blocks.append((directions @ to_tensor(weights, directions.device, directions.dtype).T).cpu())
    on_axes, on_centroids = np.split(np.hstack(blocks), [len(group.axes)])
    return on_axes, np.nan_to_num(on_centroids).argmax(0)


def _colour_scales(group: Group, device: Any) -> Floats:
    """(3,): a few standard deviations of the group's weights along each colour axis."""
    from cortiflow.analyses.weights.moments import Moments

    covariance = Moments.unpacked(group.moments[0], device).covariance.cpu().numpy()
    variances = np.diag(group.axes @ covariance @ group.axes.T)
    return np.asarray(_COLOUR_DEVIATIONS * np.sqrt(np.maximum(variances, np.finfo(float).tiny)))


def _write_shares(
    voxel_dev: Floats,
    category: Integers,
    personal: "Personal | None",
    names: list[str],
    settings: TransportSettings,
    output: SubjectTransport,
) -> None:
    """Each category's share of the subject's variability, with the draws that the stage `cohort` tests it against."""
    from cortiflow.analyses.transport.paper.categories import shares

    defined = np.isfinite(voxel_dev)
    rng = np.random.default_rng([settings.seed, *b"shares"])
    permuted = shares(1 - voxel_dev[defined], category[defined], len(names), settings.permutations, rng)
    output.paper_shares.write(permuted)
    share: Floats = np.full(len(names), np.nan)
    if personal:
        found = personal.shares(category, len(names))
        output.shares.write(np.vstack([found.even, found.departures]))
        output.uncertainty_of_shares.write(found.uncertainty)
        if len(personal.difference.axes_beyond_noise):
            share = found.found
    sizes = np.bincount(category[defined], minlength=len(names))
    output.category_variability.write(arrow_table(category=names, targets=sizes, share=share, paper_share=permuted[0]))
