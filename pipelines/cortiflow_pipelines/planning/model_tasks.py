"""The tasks that take responses and features to a fitted model."""

import math
from dataclasses import dataclass

from cortiflow.compute.tiles import tiles
from cortiflow.design.order import HeldOut
from cortiflow.design.regressors_stage import FEATURE_CHUNK, DesignSettings, design_bytes
from cortiflow.ridge.stage import SHARD_TARGETS, FactorizeSettings, FitSettings
from cortiflow.stats.stage import MOST_CONTROLS, Permutations, StatsSettings, Testing
from cortiflow.task import TARGET_CHUNK
from cortiflow_pipelines.plan import TaskGraph, estimate, series
from cortiflow_pipelines.planning.feature_tasks import FeatureTasks
from cortiflow_pipelines.planning.survey import Fitted, ModelSurvey, SubjectSurvey, Survey

# Beyond the delays, the least that responses are shifted for the run's own null.
_CONTROL_SECONDS = 30
_CONTROL_TRIALS = 20


@dataclass(frozen=True)
class Fit:
    """A fitted model's tasks."""

    fitted: Fitted
    name: str
    model: ModelSurvey
    responses: str
    designs: list[str]
    factorize: str
    shards: list[str]
    stats: str

    @property
    def labels(self) -> dict[str, str]:
        return {"subject": self.fitted.name, "model": self.name}

    def design(self, feature: str) -> str:
        return self.designs[self.model.model.features.index(feature)]


@dataclass(frozen=True)
class ModelTasks:
    """A method per stage, which adds that stage's task and returns its key."""

    survey: Survey
    graph: TaskGraph
    features: FeatureTasks

    def add(self, found: SubjectSurvey, name: str, responses: str) -> Fit:
        """One of the study's models for one subject, with its tests."""
        return self._add(found, name, found.models[name], responses, found.held_out)

    def add_untested(self, fitted: Fitted, name: str, model: ModelSurvey, responses: str) -> Fit:
        """A further fit that an analysis needs. It keeps no predictions, and gets no p-values."""
        return self._add(fitted, name, model, responses, None)

    def _add(self, fitted: Fitted, name: str, model: ModelSurvey, responses: str, tested: HeldOut | None) -> Fit:
        labels = {"subject": fitted.name, "model": name}
        designs = [self.add_design(fitted, model, feature) for feature in model.model.features]
        factors = self._factorize(model, labels, designs)
        shards = []
        for targets in tiles(fitted.n_targets, SHARD_TARGETS):
            settings = FitSettings(start=targets.start, stop=targets.stop, keep_predictions=tested is not None)
            shards.append(self._fit(fitted, model, labels, settings, {"factors": factors, "responses": responses}))
        inputs = {"responses": responses, **series("shard", shards)}
        if tested:
            stats = self._stats(fitted, model, tested, labels, inputs | series("band", designs))
        else:
            cost = estimate(500 * fitted.n_targets, 100 * fitted.n_targets)
            stats = self.graph.add("stats", StatsSettings(testing=None), labels, cost, inputs)
        return Fit(fitted, name, model, responses, designs, factors, shards, stats)

    def add_design(self, fitted: Fitted, model: ModelSurvey, feature: str) -> str:
        standardise = self.survey.standardises(model.model, feature)
        settings = DesignSettings(tr=self.survey.dataset.tr, delays=model.delays, standardise=standardise)
        width = self.survey.first_needs(feature).width
        size = 4 * len(fitted.rows) * width * len(settings.delays)
        memory = min(self.survey.memory, design_bytes(len(fitted.rows), settings) * min(width, FEATURE_CHUNK))
        inputs = {"rows": self.graph.table(fitted.rows), **self.features.of(feature, fitted.stimulus_sets)}
        labels = {"feature": feature, "subject": fitted.name}
        return self.graph.add("design", settings, labels, estimate(memory, size, moved=2 * size), inputs)

    def _factorize(self, model: ModelSurvey, labels: dict[str, str], designs: list[str]) -> str:
        alphas, cost = model.model.alphas, model.cost
        return self.graph.add(
            "factorize",
            FactorizeSettings(alphas=sorted(alphas) if alphas else None),
            labels,
            estimate(cost.least_memory, cost.factor_bytes, operations=cost.setup_work),
            {"folds": self.graph.table(model.folds), **series("band", designs)},
        )

    def _fit(
        self, fitted: Fitted, model: ModelSurvey, labels: dict[str, str], settings: FitSettings, inputs: dict[str, str]
    ) -> str:
        cost, count, rows = model.cost, settings.stop - settings.start, fitted.rows
        memory = min(self.survey.memory, cost.factor_bytes + cost.target_bytes * min(count, TARGET_CHUNK))
        stored = count * (100 + 4 * (len(rows) - rows.n_train) * settings.keep_predictions)
        return self.graph.add(
            "fit",
            settings,
            {**labels, "targets": f"{settings.start}-{settings.stop - 1}"},
            estimate(memory, stored, cost.factor_bytes + 4 * len(rows) * count, cost.target_work * count),
            inputs,
        )

    def _stats(
        self, fitted: Fitted, model: ModelSurvey, tested: HeldOut, labels: dict[str, str], inputs: dict[str, str]
    ) -> str:
        study, tr, n_targets = self.survey.study, self.survey.dataset.tr, fitted.n_targets
        inputs["test order"] = self.graph.table(tested.order)
        if tested.among_training:
            inputs["order"] = self.graph.table(tested.among_training)
        permutations, sums = None, 0
        if block := study.statistics.permuted_block(tr):
            permutations = Permutations(block=block, count=study.statistics.permutations, seed=study.heading.seed)
            sums = permutations.count * -(-len(tested.order) // block)
        least_shift = max(map(abs, model.delays)) + math.ceil(_CONTROL_SECONDS / tr) if tr else _CONTROL_TRIALS
        testing = Testing(tr=tr, permutations=permutations, least_shift=least_shift, as_recorded=tested.as_recorded)
        n_values = len(tested.order) * (n_targets + min(n_targets, MOST_CONTROLS))
        memory = 500 * n_targets + 24 * sums + 100 * len(tested.order) * TARGET_CHUNK
        cost = estimate(memory, 100 * n_targets, 8 * n_values, 15 * sums * n_targets + 2000 * n_values)
        return self.graph.result("stats", StatsSettings(testing=testing), labels, cost, inputs)
