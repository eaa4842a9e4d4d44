"""Checking a study's analyses against its models and subjects."""

from dataclasses import dataclass, field, replace
from importlib.util import find_spec

import numpy as np

from cortiflow.data.meshes import MESH_VERTICES
from cortiflow.data.names import Names
from cortiflow.design.layout import Rows
from cortiflow.errors import InputError, Problems, listing
from cortiflow.features.pretrained import Pretrained, find_model
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow.surface.labels import label_files
from cortiflow.surface.routes import Surface
from cortiflow.transport.directions import read_directions
from cortiflow.transport.group import Group
from cortiflow.transport.participants import Covariates, read_participants
from cortiflow.transport.tuning_stage import FEWEST_FOLDS
from cortiflow_pipelines.planning.survey import Fitted, ModelSurvey, SubjectSurvey, Survey
from cortiflow_pipelines.study.analyses import Atlas, OfWeights, Transport

MOST_FEATURES = 8192
"""Of weights that are analysed: their covariance is square."""


@dataclass(frozen=True)
class AtlasSurvey:
    settings: Atlas
    pooled: Fitted
    model: ModelSurvey


@dataclass(frozen=True)
class TransportSurvey:
    settings: Transport
    files: dict[str, Location]
    participants: Covariates | None
    chat_model: Pretrained | None


@dataclass
class AnalysisSurvey:
    """With names spelt as in the study's `models` and `features`."""

    common_space: bool = False
    regions: dict[str, dict[str, dict[str, Location]]] = field(default_factory=dict)
    """By subject, then atlas: its files."""
    comparisons: list[tuple[str, str]] = field(default_factory=list)
    partitions: dict[str, dict[str, list[ModelSurvey]]] = field(default_factory=dict)
    """By joint model, then subject: each feature space alone, then all but each."""
    series: dict[str, list[str]] = field(default_factory=dict)
    atlas: AtlasSurvey | None = None
    transport: TransportSurvey | None = None


def survey_analyses(survey: Survey, problems: Problems) -> AnalysisSurvey:
    wanted = survey.study.analyses
    found = AnalysisSurvey()
    with problems.collect("analyses.aligned"):
        found.common_space = _have_common_space(survey)
    for subject in survey.subjects:
        with problems.collect("analyses.regions"):
            found.regions[subject.name] = {name: _label_files(v, subject) for name, v in wanted.regions.items()}
    for pair in wanted.comparisons or []:
        with problems.collect("analyses.comparisons"):
            first, second = (_model_name(survey, name) for name in pair)
            if first == second:
                raise InputError(f"'{first}' is compared with itself.")
            found.comparisons.append((first, second))
    for name, models in wanted.series.items():
        with problems.collect(f"analyses.series.{name}"):
            found.series[name] = [_model_name(survey, model) for model in models]
    for given in wanted.partition or []:
        with problems.collect("analyses.partition"):
            name = _model_name(survey, given)
            found.partitions[name] = {subject.name: _parts(survey, name, subject) for subject in survey.subjects}
    with problems.collect("analyses.atlas"):
        found.atlas = _atlas(survey, wanted.atlas, found.common_space) if wanted.atlas else None
    with problems.collect("analyses.transport"):
        found.transport = _transport(survey, wanted.transport, found.common_space) if wanted.transport else None
    return found


def _model_name(survey: Survey, given: str) -> str:
    name = Names(survey.study.model_names).find(given, "model")
    if any(name not in subject.models for subject in survey.subjects):
        raise InputError  # What is wrong with the model has been said.
    return name


def _have_common_space(survey: Survey) -> bool:
    if len(meshes := {s.surface and s.surface.target_mesh for s in survey.subjects}) == 1 and None not in meshes:
        return True
    if survey.study.analyses.aligned and len(counts := {subject.n_targets for subject in survey.subjects}) > 1:
        raise InputError(f"the subjects have different numbers of targets: {listing(sorted(counts))}.")
    return survey.study.analyses.aligned


def _label_files(source: str, found: SubjectSurvey) -> dict[str, Location]:
    folder = (found.surface or Surface()).template_folder(found.subject.anatomy)
    files = label_files(source.replace("{subject}", found.name), folder)
    if "right" in files and found.subject.mask and not found.surface:
        raise InputError(f"{files['left']} labels a surface, so volumes need a 'surface' section.")
    return files


def _parts(survey: Survey, name: str, found: SubjectSurvey) -> list[ModelSurvey]:
    joint = found.models[name].model
    if len(joint.features) < 2:
        raise InputError(f"the model '{name}' has one feature space, so there is nothing to partition.")
    subsets = [[feature] for feature in joint.features]
    subsets += [[other for other in joint.features if other != feature] for feature in joint.features]
    return [survey.model(joint.model_copy(update={"features": subset}), found.rows) for subset in subsets]


def _resolved(survey: Survey, settings: OfWeights) -> dict[str, str]:
    name = _model_name(survey, settings.model)
    features = survey.study.models[name].features
    if settings.feature is None and len(features) > 1:
        raise InputError(f"set 'feature' to one of the model's: {listing(features)}.")
    feature = Names(features).find(settings.feature or features[0], "feature", f"the model '{name}'")
    if (width := survey.first_needs(feature).width) > MOST_FEATURES:
        raise InputError(f"'{feature}' has {width:,} columns, over the limit of {MOST_FEATURES:,} for this analysis.")
    return {"model": name, "feature": feature}


def _atlas(survey: Survey, settings: Atlas, common_space: bool) -> AtlasSurvey:
    settings = settings.model_copy(update=_resolved(survey, settings))
    subjects = survey.subjects
    if not common_space and len(subjects) > 1:
        raise InputError("subjects are pooled in a common space. Add a 'surface' section, or set 'aligned'.")
    surface = subjects[0].surface
    n_targets = subjects[0].n_targets
    if surface and (n_targets := 2 * MESH_VERTICES[settings.mesh]) > 2 * MESH_VERTICES[surface.target_mesh]:
        raise InputError(f"the subjects are on {surface.target_mesh}, which has fewer vertices than {settings.mesh}.")
    by_run = survey.dataset.tr is not None or survey.dataset.categories
    offsets = np.cumsum([0, *((subject.rows.run.max() + 1) * by_run for subject in subjects)])
    rows = Rows.concatenate([replace(s.rows, run=s.rows.run + n) for s, n in zip(subjects, offsets, strict=False)])
    sets = {stimuli.name: stimuli for subject in subjects for stimuli in subject.stimulus_sets}
    pooled = Fitted("pooled", rows.select(np.argsort(rows.test, kind="stable")), list(sets.values()), n_targets)
    model = survey.study.models[settings.model]
    n_folds = model.folds or int(max(subject.models[settings.model].folds.fold.max() for subject in subjects)) + 1
    return AtlasSurvey(settings, pooled, survey.model(model.model_copy(update={"folds": n_folds}), pooled.rows))


def _transport(survey: Survey, settings: Transport, common_space: bool) -> TransportSurvey:
    settings = settings.model_copy(update=_resolved(survey, settings))
    notes = survey.dataset.notes
    if len(survey.subjects) < 2 and not settings.group:
        raise InputError("each subject is compared with the others, but there is one. Add more, or set 'group'.")
    if few := [s.name for s in survey.subjects if s.models[settings.model].folds.fold.max() + 1 < FEWEST_FOLDS]:
        notes.append(f"A jackknife needs {FEWEST_FOLDS} training runs or folds, so {listing(few)} get no dEV interval.")
    if len(survey.subjects) == 2 and not settings.group:
        notes.append("Two subjects share their unit-trace dEV and personal axes: it takes three to say who is unusual.")
    if not common_space:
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
