"""Stage `networks`: the group's summed moments and signals, its categories of tuning and its three colour axes."""

from dataclasses import replace
from typing import Any

import numpy as np

from cortiflow.analyses.transport.directions import read_directions
from cortiflow.analyses.transport.group import GROUP_FILE, Group
from cortiflow.analyses.transport.noise.basis import Basis
from cortiflow.analyses.transport.noise.reference import Reference
from cortiflow.analyses.transport.noise.signal import Signal
from cortiflow.analyses.weights.axes import principal_axes
from cortiflow.array_types import Floats
from cortiflow.data.model import column
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.task import Job

_CLUSTERED_TARGETS = 20_000


class NetworksSettings(Settings):
    n_categories: int
    seed: int
    weights: dict[str, Any]
    """What the features are and how they were scaled."""


def networks(settings: NetworksSettings, job: Job) -> None:
    """From the inputs `tuning 0`, ... and `signal 0`, ..., or from the source `group`, write a `Group`.

    The sources `centroids` and `axes` replace the group's own. Without the input `basis`, it has no signal.
    """
    from cortiflow.analyses.transport.paper.categories import unit_rows
    from cortiflow.analyses.weights.moments import Moments
    from cortiflow.compute.device import choose_device

    weights = {**settings.weights, "space": job.inputs["vocabulary"].attributes["space"]}
    if location := job.sources.get("group"):
        group = Group.read(location)
        if differing := [name for name, value in weights.items() if group.about["weights"].get(name) != value]:
            raise InputError(f"{location} was made from other features: they differ in '{differing[0]}'.")
        moments = group.moments
        members = group.members
        residuals = group.residuals
    else:
        moments = np.zeros(1)
        totals = []
        for subject in job.series("tuning"):
            own = np.asarray(subject.array("moments")[:3])
            moments = moments + own
            totals.append(own[0, 0, 1:].copy())
        members = np.array(totals)
        residuals = np.zeros(0)
        group = None
    n_features = members.shape[1]
    features = job.inputs["vocabulary"].attributes.get("features", [])
    if "centroids" in job.sources:
        names, centroids = read_directions(job.sources["centroids"], n_features, features)
    else:
        centroids = group.centroids if group else _clustered(settings, job)
        names = group.about["categories"] if group else [str(number + 1) for number in range(len(centroids))]
    if "axes" in job.sources:
        axes = read_directions(job.sources["axes"], n_features, features)[1]
    else:
        axes = (
            group.axes
            if group
            else principal_axes(Moments.unpacked(moments[0], choose_device("cpu")).covariance.numpy(), 3)[0]
        )
    about = {"categories": names, "weights": weights}
    found = Group(moments, members, unit_rows(centroids), unit_rows(axes), residuals, about)
    if "basis" in job.inputs:
        found = _with_signal(found, group, job)
    job.output.write(GROUP_FILE, found.to_bytes())


def _with_signal(group: Group, stored: Group | None, job: Job) -> Group:
    basis = Basis.load(job.inputs["basis"])
    if stored and stored.reference:
        count = len(basis.axes)
        residuals = stored.signal_residuals[:count, :count]
        return replace(group, basis=basis, reference=stored.reference.leading(count), signal_residuals=residuals)
    reference = Reference.of(lambda n_draws: (Signal.load(own, n_draws) for own in job.series("signal")), basis)
    return replace(group, basis=basis, reference=reference)


def _clustered(settings: NetworksSettings, job: Job) -> Floats:
    """From an equal sample of each subject's predictable targets."""
    from cortiflow.analyses.transport.paper.categories import cluster

    subjects = job.series("tuning")
    samples = []
    for subject in subjects:
        predictable = np.flatnonzero(column(subject.table("targets"), "accuracy") > 0)
        rng = np.random.default_rng([settings.seed, *b"categories"])
        rows = np.sort(rng.permutation(predictable)[: -(-_CLUSTERED_TARGETS // len(subjects))])
        samples.append(np.asarray(subject.array("weights").oindex[rows, :]))
        job.progress(0.8 * len(samples) / len(subjects))
    return cluster(np.vstack(samples), settings.n_categories, settings.seed)
