"""Checking `analyses.transport` against its models and subjects."""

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


@dataclass(frozen=True)
class TransportSurvey:
    settings: Transport
    files: dict[str, Location]
    participants: Covariates | None
    chat_model: Pretrained | None


def survey_transport(survey: Survey, settings: Transport) -> TransportSurvey:
    settings = settings.resolved(survey)
    notes = survey.dataset.notes
    if len(survey.subjects) < 2 and not settings.group:
        raise InputError("each subject is compared with the others, but there is one. Add more, or set 'group'.")
    if few := [s.name for s in survey.subjects if s.models[settings.model].folds.fold.max() + 1 < FEWEST_FOLDS]:
        notes.append(f"A jackknife needs {FEWEST_FOLDS} training runs or folds, so {listing(few)} get no dEV interval.")
    if len(survey.subjects) == 2 and not settings.group:
        notes.append("Two subjects share their unit-trace dEV and personal axes: it takes three to say who is unusual.")
    if not survey.has_common_space:
        notes.append("Transport makes no group map without a 'surface' section or 'aligned'.")
    if settings.umap and not find_spec("umap"):
        raise InputError("'umap' needs the extra of that name: pip install 'cortiflow[umap]'")
    given = {"group": settings.group, "centroids": settings.centroids, "axes": settings.axes}
    files = {name: locate(path) for name, path in given.items() if path}
    categories = _categories(settings, files, survey.first_needs(str(settings.feature)).width)
    for name, sides in settings.contrasts.items():
        first, second = ({Names(categories).find(category, "category") for category in side} for side in sides)
        if first & second:
            raise InputError(f"the contrast '{name}' has {listing(sorted(first & second))} on both sides.")
    names = [subject.name for subject in survey.subjects]
    labels = settings.labels
    return TransportSurvey(
        settings.model_copy(update={"umap": bool(find_spec("umap")) if settings.umap is None else settings.umap}),
        files,
        read_participants(locate(settings.participants), names) if settings.participants else None,
        find_model(labels.model) if labels and not labels.endpoint else None,
    )


def _categories(settings: Transport, files: dict[str, Location], width: int) -> list[str]:
    """Their names, once the user's files are found to fit the features."""
    names = [str(number + 1) for number in range(settings.categories)]
    if "group" in files:
        group = Group.read(files["group"])
        if group.members.shape[1] != width:
            raise InputError(
                f"{files['group']} has {group.members.shape[1]} features, but '{settings.feature}' {width}."
            )
        names = group.about["categories"]
    if "axes" in files and (count := len(read_directions(files["axes"], width)[0])) != 3:
        raise InputError(f"{files['axes']} has {count} rows, but colours need three.")
    return read_directions(files["centroids"], width)[0] if "centroids" in files else names
