"""Stage `cohort`: what the subjects' transports say together."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cortiflow.analyses.places import common_places, to_common_space
from cortiflow.analyses.transport.covariates import relation
from cortiflow.analyses.transport.group import GROUP_FILE, Group
from cortiflow.analyses.transport.participants import Covariates
from cortiflow.analyses.transport.words.vocabulary import Vocabulary
from cortiflow.analyses.weights.axes import colours, opacity
from cortiflow.array_types import Floats
from cortiflow.data.model import arrow_table, column, table_of_rows
from cortiflow.data.names import Names
from cortiflow.data.settings import Settings
from cortiflow.stats.summaries import RunningSpread
from cortiflow.store.artifact import Artifact
from cortiflow.task import Job


class CohortSettings(Settings):
    subjects: list[str]
    are_members: bool
    contrasts: dict[str, tuple[list[str], list[str]]]
    seed: int


def cohort(settings: CohortSettings, job: Job) -> None:
    """From the inputs `transport 0`, ..., `networks`, `vocabulary`, and any `participants` and `common` space."""
    group = Group.from_bytes(job.inputs["networks"].read(GROUP_FILE))
    if settings.are_members:
        assert group.basis is not None
        residuals = _summed("residuals", group.members.shape[1], job)
        signal_residuals = _summed("signal_residuals", len(group.basis.axes), job)
        group = replace(group, residuals=residuals, signal_residuals=signal_residuals)
        job.output.write_result_file(GROUP_FILE, group.to_bytes())
    _axes(settings, group, job)
    _categories(settings, group, job)
    _covariates(job)
    if "common" in job.inputs:
        _maps(job)


def _summed(name: str, size: int, job: Job) -> Floats:
    """A (size, size) array, over the subjects who have it."""
    arrays = (np.asarray(subject.array(name)[:]) for subject in job.series("transport") if _has(subject, name))
    return np.asarray(sum(arrays, np.zeros((size, size))))


def _has(subject: Artifact, array: str) -> bool:
    return f"{array}.zarr/zarr.json" in subject.checksums


def _axes(settings: CohortSettings, group: Group, job: Job) -> None:
    tables = []
    n_others = len(group.members) - settings.are_members

    def in_others(axes: Floats, residuals: Any, in_owner: Floats) -> Floats:
        in_all = np.full(len(in_owner), np.nan)
        in_all[: len(axes)] = ((axes @ residuals) * axes).sum(1)
        return np.asarray((in_all - in_owner * settings.are_members) / n_others)

    for name, subject in zip(settings.subjects, job.series("transport"), strict=True):
        table = subject.table("axes")
        axes, papers = (np.asarray(subject.array(name)[:]) for name in ("axes", "paper_axes"))
        residuals: Any = group.residuals
        if group.basis and _has(subject, "signal_residuals"):
            axes = axes @ group.basis.axes.T
            residuals = group.signal_residuals
        found = arrow_table(
            subject=pa.repeat(name, len(table)),
            axis=np.arange(1, len(table) + 1),
            **{key: table[key] for key in table.column_names if not key.startswith("paper_")},
            variance_in_others=in_others(axes, residuals, column(table, "variance_in_owner")),
            **{key: table[key] for key in table.column_names if key.startswith("paper_")},
            paper_variance_in_others=in_others(papers, group.residuals, column(table, "paper_variance_in_owner")),
        )
        tables.append(found)
    job.output.write_result("personal_axes", pa.concat_tables(tables))


def _categories(settings: CohortSettings, group: Group, job: Job) -> None:
    from cortiflow.analyses.transport.noise.shares import Shares, SharesOverSubjects, with_contrasts
    from cortiflow.analyses.transport.paper.categories import SubjectsStatistics
    from cortiflow.stats.significance import false_discovery_rate

    names = group.about["categories"]
    sets = [
        [[names.index(Names(names).find(name, "category")) for name in side] for side in sides]
        for sides in settings.contrasts.values()
    ]
    beyond_noise = SharesOverSubjects(len(names) + len(sets))
    papers = SubjectsStatistics()
    for subject in job.series("transport"):
        papers.add(with_contrasts(np.asarray(subject.array("paper_shares")[:]), sets))
        if _has(subject, "shares"):
            values = with_contrasts(np.asarray(subject.array("shares")[:]), sets)
            beyond_noise.add(Shares(values[0], values[1:], subject.attributes["uncertainty_of_shares"]))
    tests = {"": beyond_noise.test(), "paper_": papers.test(np.random.default_rng([settings.seed, *b"subjects"]))}

    def figures(rows: slice, value: str) -> dict[str, Any]:
        columns = {}
        for prefix, found in tests.items():
            for name, values in vars(found).items():
                columns[prefix + (value if name == "mean" else name)] = values[rows]
                if name.startswith("p"):
                    columns[f"{prefix}q{name[1:]}"] = false_discovery_rate(values[rows])
        return columns

    vocabulary = Vocabulary.load(job.inputs["vocabulary"])
    words = [", ".join(vocabulary.nearest(centroid)) for centroid in group.centroids]
    job.output.write_result(
        "categories", arrow_table(category=names, words=words, **figures(slice(len(names)), "share"))
    )
    if sets:
        table = arrow_table(contrast=list(settings.contrasts), **figures(slice(len(names), None), "difference"))
        job.output.write_result("category_contrasts", table)


def _covariates(job: Job) -> None:
    from cortiflow.stats.significance import false_discovery_rate

    devs, details = (
        pa.concat_tables(s.table(n) for s in job.series("transport")) for n in ("transport", "transport_details")
    )
    known = [(name, column(details, name)) for name in ("mean_r", "mean_cv_r2")]
    if "participants" in job.inputs:
        table = job.table("participants", Covariates)
        known += [(name, table.value[table.name == name]) for name in dict.fromkeys(table.name)]
    rows = []
    for measure in ("dev", "dev_unit_trace"):
        own = [
            {"measure": measure, "covariate": name, **relation(column(devs, measure), values)} for name, values in known
        ]
        rows += [
            row | {"q": q}
            for row, q in zip(own, false_discovery_rate(np.array([row["p"] for row in own])), strict=True)
        ]
    job.output.write_result("covariates", table_of_rows(rows))


def _maps(job: Job) -> None:
    variability = {"variability": RunningSpread(), "paper_variability": RunningSpread()}
    tuning = RunningSpread()
    at_one_strength = RunningSpread()
    subjects = job.series("transport")
    for number, subject in enumerate(subjects):
        table = subject.table("transport_maps")
        weight = column(table, "accuracy").clip(0)
        # A target without variability does not differ from its subject as a whole, and pulls the mean towards zero.
        weighted = [np.nan_to_num(column(table, name)) * weight for name in variability]
        axes = [column(table, name) for name in ("axis_1", "axis_2", "axis_3")]
        weight, *mapped = to_common_space(job, number)(np.stack([weight, *axes, *weighted]))
        tuning.add(np.stack([weight, *mapped[:3]]))
        # A weak subject's weights are shorter everywhere, which is no difference in tuning.
        relative_variance = column(subject.table("transport_details"), "relative_variance")
        at_one_strength.add(np.stack(mapped[:3]) / np.sqrt(relative_variance))
        for spread, values in zip(variability.values(), mapped[3:], strict=True):
            spread.add(values / np.where(weight > 0, weight, np.nan), weight)
        job.progress((number + 1) / len(subjects))
    accuracy, *axes = tuning.mean
    table = arrow_table(
        **common_places(job),
        subjects=tuning.count[0],
        **{name: spread.mean for name, spread in variability.items()},
        accuracy=accuracy,
        **colours(np.array(axes), subjects[0].attributes["colour_scales"]),
        opacity=opacity(accuracy),
        tuning_variance=at_one_strength.variance.sum(0),
        paper_tuning_variance=tuning.variance[1:].sum(0),
    )
    job.output.write_result("transport_group_map", table)
