"""Stage `cohort`: what the subjects' transports say together."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cortiflow.analyses.places import common_places, to_common_space
from cortiflow.atlas.axes import colours, opacity
from cortiflow.atlas.vocabulary import Vocabulary
from cortiflow.data.model import arrow_table, column, table_of_rows
from cortiflow.data.names import Names
from cortiflow.data.settings import Settings
from cortiflow.stats.summaries import RunningSpread
from cortiflow.task import Job
from cortiflow.transport.covariates import relation
from cortiflow.transport.group import GROUP_FILE, Group
from cortiflow.transport.participants import Covariates


class CohortSettings(Settings):
    subjects: list[str]
    are_members: bool
    contrasts: dict[str, tuple[list[str], list[str]]]
    seed: int


def cohort(settings: CohortSettings, job: Job) -> None:
    """From the inputs `transport 0`, ..., `networks`, `vocabulary`, and any `participants` and `common` space."""
    group = Group.from_bytes(job.inputs["networks"].read(GROUP_FILE))
    if settings.are_members:
        summed = sum(np.asarray(subject.array("residuals")[:]) for subject in job.series("transport"))
        group = replace(group, residuals=np.asarray(summed))
        job.output.write_result_file(GROUP_FILE, group.to_bytes())
    _axes(settings, group, job)
    _categories(settings, group, job)
    _covariates(job)
    if "common" in job.inputs:
        _maps(job)


def _axes(settings: CohortSettings, group: Group, job: Job) -> None:
    tables = []
    for name, subject in zip(settings.subjects, job.series("transport"), strict=True):
        axes, table = np.asarray(subject.array("axes")[:]), subject.table("axes")
        own, member = column(table, "variance_in_owner"), settings.are_members
        in_others = (((axes @ group.residuals) * axes).sum(1) - own * member) / (len(group.members) - member)
        columns = {name: table[name] for name in table.column_names} | {"variance_in_others": in_others}
        tables.append(arrow_table(subject=pa.repeat(name, len(own)), axis=np.arange(1, len(own) + 1), **columns))
    job.output.write_result("personal_axes", pa.concat_tables(tables))


def _categories(settings: CohortSettings, group: Group, job: Job) -> None:
    from cortiflow.atlas.categories import SubjectsStatistics
    from cortiflow.stats.significance import false_discovery_rate

    names, statistics = group.about["categories"], SubjectsStatistics()
    sets = [
        [[names.index(Names(names).find(name, "category")) for name in side] for side in sides]
        for sides in settings.contrasts.values()
    ]
    for subject in job.series("transport"):
        shares = np.ma.masked_invalid(np.asarray(subject.array("shares")[:]))
        contrasts = [shares[:, first].mean(1) - shares[:, second].mean(1) for first, second in sets]
        statistics.add(np.ma.column_stack([shares, *contrasts]).filled(np.nan))
    found = vars(statistics.test(np.random.default_rng([settings.seed, *b"subjects"])))

    def figures(rows: slice, value: str) -> dict[str, Any]:
        own = {value if name == "mean" else name: values[rows] for name, values in found.items()}
        return own | {
            "q": false_discovery_rate(own["p"]),
            "q_across_subjects": false_discovery_rate(own["p_across_subjects"]),
        }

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
    variability, tuning, subjects = RunningSpread(), RunningSpread(), job.series("transport")
    for number, subject in enumerate(subjects):
        table = subject.table("transport_maps")
        change, accuracy, *axes = (column(table, n) for n in ("variability", "accuracy", "axis_1", "axis_2", "axis_3"))
        # A target within the interval does not differ from its subject's dEV, and pulls the mean towards zero.
        weight = accuracy.clip(0)
        weighted, weight, *axes = to_common_space(job, number)(
            np.stack([np.nan_to_num(change) * weight, weight, *axes])
        )
        variability.add(weighted / np.where(weight > 0, weight, np.nan), weight)
        tuning.add(np.stack([weight, *axes]))
        job.progress((number + 1) / len(subjects))
    accuracy, *axes = tuning.mean
    table = arrow_table(
        **common_places(job),
        subjects=tuning.count[0],
        variability=variability.mean,
        accuracy=accuracy,
        **colours(np.array(axes), subjects[0].attributes["colour_scales"]),
        opacity=opacity(accuracy),
        tuning_variance=tuning.variance[1:].sum(0),
    )
    job.output.write_result("transport_group_map", table)
