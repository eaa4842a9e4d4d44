"""Checking a study against its data, from listings, headers and small tables alone."""

from dataclasses import dataclass, field, replace

import numpy as np

from cortiflow.data.dataset import Dataset, StimulusSet, Subject
from cortiflow.design.layout import Averaging, Folds, Rows, assign_folds, lay_out
from cortiflow.errors import InputError, Problems
from cortiflow.features.base import Needs
from cortiflow.ridge.forms import Cost, choose_form, costs
from cortiflow.ridge.grid import penalty_grids
from cortiflow.store.location import Location
from cortiflow.surface.meshes import MESH_VERTICES
from cortiflow.surface.routes import Route, Surface
from cortiflow_pipelines.study import Study, load_study

_DEFAULT_DELAYS = [1, 2, 3, 4, 5]
_FEWEST_BLOCKS = 5


@dataclass(frozen=True)
class ModelSurvey:
    delays: list[int]
    folds: Folds
    cost: Cost


@dataclass(frozen=True)
class SubjectSurvey:
    subject: Subject
    rows: Rows
    averaging: Averaging
    stimulus_sets: list[StimulusSet]
    n_targets: int
    """In the space that models are fitted in."""
    route: Route | None = None
    models: dict[str, ModelSurvey] = field(default_factory=dict)

    @property
    def test_run_lengths(self) -> list[int]:
        return [run.stop - run.start for run in self.rows.runs() if self.rows.test[run.start]]


@dataclass(frozen=True)
class Survey:
    study: Study
    dataset: Dataset
    needs: dict[str, dict[str, Needs]] = field(default_factory=dict)
    """By feature, then stimulus set."""
    subjects: list[SubjectSurvey] = field(default_factory=list)

    def width(self, feature: str) -> int:
        return next(iter(self.needs[feature].values())).width

    def raw_files(self) -> list[Location]:
        files: list[Location | None] = []
        for found in self.subjects:
            files += [path for scan in found.subject.scans for f in scan.files for path in (f.location, f.right)]
            files += [found.subject.mask[0] if found.subject.mask else None]
            files += found.route.files.values() if found.route else []
        for stimuli in self.dataset.stimulus_sets:
            for needs in (by_set[stimuli.name] for by_set in self.needs.values()):
                files += needs.files.values()
                files += needs.lexicon.files.values() if needs.lexicon else []
                files += stimuli.transcripts.values() if needs.transcripts else []
        return list({str(file): file for file in files if file}.values())


def survey_study(location: Location, memory: int) -> Survey:
    """Raises one `InputError` with every problem found."""
    problems = Problems()
    study = load_study(location, problems)
    dataset = None
    with problems.collect("dataset"):
        dataset = study.dataset.describe(problems) if study.dataset else None
    if dataset is None:
        raise InputError(*problems.messages)

    survey = Survey(study, dataset)
    used = {feature for model in study.models.values() for feature in model.features}
    for name in study.features:
        if name in used:
            _survey_feature(survey, name, problems)
        elif study.models:
            dataset.notes.append(f"No model uses the feature '{name}'.")
    for name, model in study.models.items():
        if dataset.tr is None and model.delays not in (None, [0]):
            problems.add(
                f"models.{name}: delays need continuous data, but the dataset has no 'tr', so it holds trials."
            )
    alike: dict[int, SubjectSurvey] = {}
    for subject in dataset.subjects:
        with problems.collect(subject.name):
            if id(subject.samples) not in alike:  # Subjects often share one table of samples.
                alike[id(subject.samples)] = _survey_subject(survey, subject, memory, problems)
            survey.subjects.append(_placed(replace(alike[id(subject.samples)], subject=subject), study.surface))
    problems.raise_any()
    if not survey.subjects:
        raise InputError("no subject is complete.", *dataset.notes)
    return survey


def _placed(found: SubjectSurvey, surface: Surface | None) -> SubjectSurvey:
    n_targets = 2 * MESH_VERTICES[surface.space] if surface and surface.space != "native" else found.subject.n_targets
    return replace(found, n_targets=n_targets, route=surface.route(found.subject) if surface else None)


def _survey_feature(survey: Survey, name: str, problems: Problems) -> None:
    by_set = {}
    for stimuli in survey.dataset.stimulus_sets:
        with problems.collect(f"features.{name}"):
            by_set[stimuli.name] = survey.study.features[name].needs(stimuli, survey.dataset)
    widths = {needs.width: stimuli for stimuli, needs in by_set.items()}
    if len(widths) > 1:
        found = ", ".join(f"{width} for {stimuli}" for width, stimuli in widths.items())
        problems.add(f"features.{name}: the number of columns differs: {found}.")
    elif widths:
        survey.needs[name] = by_set


def _survey_subject(survey: Survey, subject: Subject, memory: int, problems: Problems) -> SubjectSurvey:
    tr, study = survey.dataset.tr, survey.study
    rows, averaging = lay_out(subject.samples, tr, survey.dataset.categories)
    shown = set(rows.stimulus)
    sets = [stimuli for stimuli in survey.dataset.stimulus_sets if not shown.isdisjoint(stimuli.rows.stimulus)]
    found = SubjectSurvey(subject, rows, averaging, sets, subject.n_targets)
    block = study.statistics.block
    if tr and (blocks := sum(length // block for length in found.test_run_lengths)) < _FEWEST_BLOCKS:
        survey.dataset.notes.append(
            f"{subject.name}'s test runs hold only {blocks} blocks of {block} samples, too few for a small p-value."
        )
    for name, model in study.models.items():
        with problems.collect(f"models.{name}, {subject.name}"):
            delays = sorted(model.delays or _DEFAULT_DELAYS) if tr else [0]
            folds = assign_folds(rows, tr is not None, model.folds, study.heading.seed)
            if model.features and all(feature in survey.needs for feature in model.features):
                widths = [survey.width(feature) * len(delays) for feature in model.features]
                grids = penalty_grids(model.alphas, widths, [1.0] * len(widths))
                options = costs(rows.n_train, widths, np.bincount(folds.fold).tolist(), grids)
                found.models[name] = ModelSurvey(delays, folds, choose_form(options, memory))
    return found
