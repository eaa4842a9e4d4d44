"""Checking `analyses.transport` against the study's models, its subjects and the user's files."""

from dataclasses import dataclass
from importlib.util import find_spec

from cortiflow.analyses.transport.directions import read_directions
from cortiflow.analyses.transport.group import Group
from cortiflow.analyses.transport.participants import Covariates, read_participants
from cortiflow.analyses.transport.settings import Transport
from cortiflow.analyses.weights.artifacts import FEWEST_FOLDS
from cortiflow.data.names import Names
from cortiflow.errors import InputError, listing
from cortiflow.features.pretrained import Pretrained, find_model
from cortiflow.planning.survey import Survey
from cortiflow.store.locate import locate
from cortiflow.store.location import Location


@dataclass(frozen=True, kw_only=True)
class TransportSurvey:
    """What a study asks of transport, once it is checked."""

    settings: Transport
    """With `feature` and `umap` filled in."""
    group: Location | None
    centroids: Location | None
    axes: Location | None
    participants: Covariates | None
    chat_model: Pretrained | None
    """None without labels, and for a model at an endpoint."""


def survey_transport(survey: Survey, settings: Transport) -> TransportSurvey:
    """Check the settings, and add notes on what this study's transport cannot give.

    Parameters
    ----------
    survey : Survey
    settings : Transport

    Raises
    ------
    InputError
        With the first problem.
    """
    settings = settings.resolved(survey)
    if len(survey.subjects) < 2 and not settings.group:
        raise InputError("each subject is compared with the others, but there is one. Add more, or set 'group'.")
    _add_notes(survey, settings)
    has_umap = bool(find_spec("umap"))
    if settings.umap and not has_umap:
        raise InputError("'umap' needs the extra of that name: pip install 'cortiflow[umap]'")
    if settings.umap is None:
        settings = settings.model_copy(update={"umap": has_umap})

    group = locate(settings.group) if settings.group else None
    centroids = locate(settings.centroids) if settings.centroids else None
    axes = locate(settings.axes) if settings.axes else None
    width = survey.first_needs(str(settings.feature)).width
    categories = [str(number + 1) for number in range(settings.categories)]
    if group:
        stored = Group.read(group)
        if stored.n_features != width:
            raise InputError(f"{group} has {stored.n_features} features, but '{settings.feature}' {width}.")
        categories = stored.categories
    if axes and (count := len(read_directions(axes, width)[0])) != 3:
        raise InputError(f"{axes} has {count} rows, but colours need three.")
    if centroids:
        categories, _ = read_directions(centroids, width)
    _check_contrasts(settings, Names(categories))

    subjects = [subject.name for subject in survey.subjects]
    labels = settings.labels
    return TransportSurvey(
        settings=settings,
        group=group,
        centroids=centroids,
        axes=axes,
        participants=read_participants(locate(settings.participants), subjects) if settings.participants else None,
        chat_model=find_model(labels.model) if labels and not labels.endpoint else None,
    )


def _add_notes(survey: Survey, settings: Transport) -> None:
    notes = survey.dataset.notes
    n_folds = {subject.name: subject.models[settings.model].folds.fold.max() + 1 for subject in survey.subjects}
    if few := [name for name, count in n_folds.items() if count < FEWEST_FOLDS]:
        notes.append(f"A jackknife needs {FEWEST_FOLDS} training runs or folds, so {listing(few)} get no dEV interval.")
    if len(survey.subjects) == 2 and not settings.group:
        notes.append("Two subjects share their unit-trace dEV and personal axes: it takes three to say who is unusual.")
    if not survey.has_common_space:
        notes.append("Transport makes no group map without a 'surface' section or 'aligned'.")


def _check_contrasts(settings: Transport, categories: Names) -> None:
    for name, (first, second) in settings.contrasts.items():
        in_first = {categories.find(category, "category") for category in first}
        in_second = {categories.find(category, "category") for category in second}
        if in_both := in_first & in_second:
            raise InputError(f"the contrast '{name}' has {listing(sorted(in_both))} on both sides.")
