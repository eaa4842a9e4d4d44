"""Checking a study's analyses against its models and subjects."""

from dataclasses import dataclass, field, replace

import numpy as np

from cortiflow.data.meshes import MESH_VERTICES
from cortiflow.design.layout import Rows
from cortiflow.errors import InputError, Problems, listing
from cortiflow.planning.survey import Fitted, ModelSurvey, SubjectSurvey
from cortiflow.store.location import Location
from cortiflow.surface.labels import label_files
from cortiflow.surface.routes import Surface
from cortiflow_pipelines.planning.survey import StudySurvey
from cortiflow_pipelines.study.analyses import Atlas


@dataclass(frozen=True)
class AtlasSurvey:
    settings: Atlas
    pooled: Fitted
    model: ModelSurvey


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


def survey_analyses(survey: StudySurvey, problems: Problems) -> AnalysisSurvey:
    wanted = survey.study.analyses
    found = AnalysisSurvey()
    with problems.collect("analyses.aligned"):
        found.common_space = _have_common_space(survey)
    for subject in survey.subjects:
        with problems.collect("analyses.regions"):
            found.regions[subject.name] = {name: _label_files(v, subject) for name, v in wanted.regions.items()}
    for pair in wanted.comparisons or []:
        with problems.collect("analyses.comparisons"):
            first, second = (survey.model_named(name) for name in pair)
            if first == second:
                raise InputError(f"'{first}' is compared with itself.")
            found.comparisons.append((first, second))
    for name, models in wanted.series.items():
        with problems.collect(f"analyses.series.{name}"):
            found.series[name] = [survey.model_named(model) for model in models]
    for given in wanted.partition or []:
        with problems.collect("analyses.partition"):
            name = survey.model_named(given)
            found.partitions[name] = {subject.name: _parts(survey, name, subject) for subject in survey.subjects}
    with problems.collect("analyses.atlas"):
        found.atlas = _atlas(survey, wanted.atlas, found.common_space) if wanted.atlas else None
    return found


def _have_common_space(survey: StudySurvey) -> bool:
    if len(meshes := {s.surface and s.surface.target_mesh for s in survey.subjects}) == 1 and None not in meshes:
        return True
    if survey.study.analyses.aligned and len(counts := {subject.n_targets for subject in survey.subjects}) > 1:
        raise InputError(f"the subjects have different numbers of targets: {listing(sorted(counts))}.")
    return survey.aligned


def _label_files(source: str, found: SubjectSurvey) -> dict[str, Location]:
    folder = (found.surface or Surface()).template_folder(found.subject.anatomy)
    files = label_files(source.replace("{subject}", found.name), folder)
    if "right" in files and found.subject.mask and not found.surface:
        raise InputError(f"{files['left']} labels a surface, so volumes need a 'surface' section.")
    return files


def _parts(survey: StudySurvey, name: str, found: SubjectSurvey) -> list[ModelSurvey]:
    joint = found.models[name].model
    if len(joint.features) < 2:
        raise InputError(f"the model '{name}' has one feature space, so there is nothing to partition.")
    subsets = [[feature] for feature in joint.features]
    subsets += [[other for other in joint.features if other != feature] for feature in joint.features]
    return [survey.model(joint.model_copy(update={"features": subset}), found.rows) for subset in subsets]


def _atlas(survey: StudySurvey, settings: Atlas, common_space: bool) -> AtlasSurvey:
    settings = settings.resolved(survey)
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
