"""The tasks that take responses and features to a fitted model."""

from dataclasses import dataclass

from cortiflow.compute.tiles import tiles
from cortiflow.design.regressors_stage import FEATURE_CHUNK, DesignSettings, design_bytes
from cortiflow.ridge.stage import SHARD_TARGETS, FactorizeSettings, FitSettings
from cortiflow.stats.stage import Permutations, StatsSettings
from cortiflow.task import TARGET_CHUNK
from cortiflow_pipelines.plan import TaskGraph, estimate, series
from cortiflow_pipelines.planning.feature_tasks import FeatureTasks
from cortiflow_pipelines.planning.survey import Fitted, ModelSurvey, Survey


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

    def add(
        self, fitted: Fitted, name: str, model: ModelSurvey, responses: str, compared: bool, tested: bool = True
    ) -> Fit:
        """A model that is `compared` keeps its test predictions, as does one whose time series are `tested`."""
        labels, permuted = {"subject": fitted.name, "model": name}, tested and self.survey.dataset.tr is not None
        designs = [self._design(fitted, model, feature) for feature in model.model.features]
        factors = self._factorize(model, labels, designs)
        inputs = {"factors": factors, "responses": responses}
        shards = [
            self._fit(
                fitted,
                model,
                labels,
                FitSettings(start=t.start, stop=t.stop, keep_predictions=compared or permuted),
                inputs,
            )
            for t in tiles(fitted.n_targets, SHARD_TARGETS)
        ]
        stats = self._stats(fitted, labels, permuted, {"responses": responses, **series("shard", shards)})
        return Fit(fitted, name, model, responses, designs, factors, shards, stats)

    def _design(self, fitted: Fitted, model: ModelSurvey, feature: str) -> str:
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

    def _stats(self, fitted: Fitted, labels: dict[str, str], permuted: bool, inputs: dict[str, str]) -> str:
        study, n_targets = self.survey.study, fitted.n_targets
        permutations, memory, sums = None, 500 * n_targets, 0
        if permuted:
            block, count = study.statistics.block, study.statistics.permutations
            lengths = fitted.test_run_lengths
            permutations = Permutations(run_lengths=lengths, block=block, count=count, seed=study.heading.seed)
            sums = count * sum(-(-length // block) for length in lengths)
            memory += 24 * sums + 64 * sum(lengths) * TARGET_CHUNK
        cost = estimate(memory, 100 * n_targets, operations=15 * sums * n_targets)
        return self.graph.add("stats", StatsSettings(permutations=permutations), labels, cost, inputs)
