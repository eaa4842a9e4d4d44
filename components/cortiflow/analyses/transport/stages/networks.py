"""Stage `networks`: the group's summed moments and signals, its categories of tuning and its three colour axes."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from cortiflow.analyses.transport.artifacts import Networks
from cortiflow.analyses.transport.directions import read_directions
from cortiflow.analyses.transport.group import Group
from cortiflow.analyses.transport.noise.artifacts import StoredBasis, StoredSignal
from cortiflow.analyses.transport.noise.basis import Basis
from cortiflow.analyses.transport.noise.reference import Reference
from cortiflow.analyses.transport.words.artifacts import StoredVocabulary
from cortiflow.analyses.weights.artifacts import MAIN_FITS, Tuning
from cortiflow.analyses.weights.axes import principal_axes
from cortiflow.array_types import Floats
from cortiflow.compute.tiles import Progress
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.inputs import Inputs, stored_as
from cortiflow.stage import FLOAT32, Job, Phase, stage
from cortiflow.store.location import Location

_CLUSTERED_TARGETS = 20_000


class NetworksSettings(Settings):
    """How the group's weights are clustered."""

    n_categories: int
    seed: int
    weights: dict[str, Any]
    """What the features are and how they were scaled. A stored group must agree."""


class NetworksInputs(Inputs):
    """The members' weights and signals, or else a stored group."""

    vocabulary: StoredVocabulary
    tunings: list[Tuning] = stored_as("tuning")
    signals: list[StoredSignal] = stored_as("signal")
    basis: StoredBasis | None
    """None with a stored group that has no signal."""
    group: Location | None
    centroids: Location | None
    axes: Location | None
    """With `centroids`, the user's, which replace the group's own."""


@stage(Phase.GROUP, tolerance=FLOAT32, libraries=("scikit-learn",))
def networks(settings: NetworksSettings, inputs: NetworksInputs, job: Job[Networks]) -> None:
    """Make the `Group` that each subject is compared with."""
    from cortiflow.analyses.transport.paper.categories import unit_rows
    from cortiflow.analyses.weights.moments import Moments
    from cortiflow.compute.device import choose_device

    provenance = settings.weights | {"space": inputs.vocabulary.space.read()}
    stored = _stored_group(inputs.group, provenance) if inputs.group else None
    moments, members = (stored.moments, stored.members) if stored else _summed_moments(inputs.tunings)
    n_features = members.shape[1]
    feature_names = inputs.vocabulary.feature_names.get() or []

    if inputs.centroids:
        categories, centroids = read_directions(inputs.centroids, n_features, feature_names)
    elif stored:
        categories = stored.categories
        centroids = stored.centroids
    else:
        centroids = _clustered(settings, inputs.tunings, job.progress)
        categories = [str(number + 1) for number in range(len(centroids))]

    if inputs.axes:
        _, axes = read_directions(inputs.axes, n_features, feature_names)
    elif stored:
        axes = stored.axes
    else:
        covariance = Moments.unpacked(moments[0], choose_device("cpu")).covariance
        axes, _ = principal_axes(covariance.numpy(), 3)

    group = Group(
        moments=moments,
        members=members,
        categories=categories,
        centroids=unit_rows(centroids),
        axes=unit_rows(axes),
        residuals=stored.residuals if stored else np.zeros(0),
        provenance=provenance,
    )
    if inputs.basis:
        group = _with_signal(group, inputs.basis.read(), stored, inputs.signals)
    job.output.group.write(group.to_bytes())


def _stored_group(location: Location, provenance: dict[str, Any]) -> Group:
    group = Group.read(location)
    if differing := [name for name, value in provenance.items() if group.provenance.get(name) != value]:
        raise InputError(f"{location} was made from other features: they differ in '{differing[0]}'.")
    return group


def _summed_moments(subjects: list[Tuning]) -> tuple[Floats, Floats]:
    """`Group.moments` and `Group.members`."""
    moments = np.zeros(1)
    totals = []
    for subject in subjects:
        own = np.asarray(subject.moments.open()[:MAIN_FITS])
        moments = moments + own
        totals.append(own[0, 1:, 0].copy())  # `Moments.total` of the fit to all rows
    return np.tril(moments) + np.tril(moments, -1).swapaxes(1, 2), np.array(totals)


def _clustered(settings: NetworksSettings, subjects: list[Tuning], progress: Progress) -> Floats:
    """(categories, features) centroids, from an equal sample of each subject's predictable targets."""
    from cortiflow.analyses.transport.paper.categories import cluster

    per_subject = ceil(_CLUSTERED_TARGETS / len(subjects))
    samples = []
    for subject in subjects:
        predictable = np.flatnonzero(subject.targets.read().accuracy > 0)
        rng = np.random.default_rng([settings.seed, *b"categories"])
        rows = np.sort(rng.permutation(predictable)[:per_subject])
        samples.append(np.asarray(subject.weights.open().oindex[rows, :]))
        progress(0.8 * len(samples) / len(subjects))
    return cluster(np.vstack(samples), settings.n_categories, settings.seed)


def _with_signal(group: Group, basis: Basis, stored: Group | None, signals: list[StoredSignal]) -> Group:
    if stored and stored.reference:
        count = len(basis.axes)  # A new subject with less data has room for fewer components.
        residuals = stored.signal_residuals[:count, :count]
        return replace(group, basis=basis, reference=stored.reference.leading(count), signal_residuals=residuals)
    reference = Reference.of(lambda n_draws: (own.read(n_draws) for own in signals), basis)
    return replace(group, basis=basis, reference=reference)
