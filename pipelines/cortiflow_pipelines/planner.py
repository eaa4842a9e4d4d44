"""Which tasks a study needs, and roughly what each will cost."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cortiflow.compute.budget import format_size
from cortiflow.compute.tiles import Progress, no_progress, tiles
from cortiflow.data.dataset import StimulusSet
from cortiflow.data.model import Columns
from cortiflow.datasets import stage as ingest
from cortiflow.design.regressors_stage import FEATURE_CHUNK, DesignSettings, design_bytes
from cortiflow.features import stage as features
from cortiflow.ridge.stage import SHARD_TARGETS, FactorizeSettings, FitSettings
from cortiflow.stats.stage import Permutations, StatsSettings
from cortiflow.store.location import Location
from cortiflow.surface.stage import NoSettings
from cortiflow.task import TARGET_CHUNK
from cortiflow_pipelines.plan import Plan, TaskGraph, estimate, new_run_id, series
from cortiflow_pipelines.subject_tasks import SubjectTasks
from cortiflow_pipelines.survey import SubjectSurvey, Survey


def make_plan(survey: Survey, memory: int, progress: Progress = no_progress) -> tuple[Plan, dict[str, Columns]]:
    """The plan and the tables that its tasks read. `progress` follows the checksums of raw files."""
    planner = _Planner(survey, TaskGraph(_fingerprints(survey.raw_files(), progress)), memory)
    results = [result for subject in survey.subjects for result in planner.subject(subject)]
    dataset = survey.dataset
    counts = {
        found.subject.name: {
            "samples": len(found.averaging),
            "train_rows": found.rows.n_train,
            "test_rows": len(found.rows) - found.rows.n_train,
            "targets": found.n_targets,
        }
        for found in survey.subjects
    }
    tasks = planner.graph.tasks()
    if (largest := max(tasks, key=lambda task: task.estimate.memory)).estimate.memory > memory:
        dataset.notes.append(f"{largest} may need {format_size(largest.estimate.memory)}, which is over the budget.")
    z_scoring = "within each run" if dataset.tr else "within each scan session, over training and test trials"
    plan = Plan(
        id=new_run_id(),
        study=survey.study.resolved(),
        dataset={"tr": dataset.tr, "z_scoring": z_scoring, **dataset.details, "counts": counts},
        notes=dataset.notes,
        tasks=tasks,
        results=results,
    )
    return plan, planner.graph.tables


def _fingerprints(files: list[Location], progress: Progress) -> dict[str, str]:
    def fingerprint(file: Location) -> str:
        with file.reading("a file"):
            return file.fingerprint()

    found: dict[str, str] = {}
    with ThreadPoolExecutor(8) as pool:
        for file, value in zip(files, pool.map(fingerprint, files), strict=True):
            found[str(file)] = value
            progress(len(found) / len(files))
    return found


class _Planner:
    """A method per stage, which adds that stage's task and returns its key."""

    def __init__(self, survey: Survey, graph: TaskGraph, memory: int) -> None:
        self.survey, self.graph, self.memory = survey, graph, memory
        self.tr = survey.dataset.tr
        self._feature_keys: dict[tuple[str, str], str] = {}

    def subject(self, found: SubjectSurvey) -> list[dict[str, Any]]:
        rows = self.graph.table(found.rows)
        own = SubjectTasks(self.survey, found, self.graph, self.memory).keys(rows)
        responses = own["responses"]
        results = []
        for name, model in self.survey.study.models.items():
            labels = {"subject": found.subject.name, "model": name}
            designs = [self.design(found, name, feature, rows) for feature in model.features]
            factors = self.factorize(found, name, designs)
            shards = [
                self.fit(found, labels, shard, {"factors": factors, "responses": responses})
                for shard in tiles(found.n_targets, SHARD_TARGETS)
            ]
            stats = self.stats(found, labels, {"responses": responses, **series("shard", shards)})
            keys = {**own, "designs": designs, "factorize": factors, "project": self.project(own, labels, stats)}
            described = {"features": model.features, "delays": found.models[name].delays}
            results.append({**labels, **described, **keys, "stats": stats})
        return results

    def features(self, feature: str, stimuli: StimulusSet) -> str:
        if key := self._feature_keys.get((feature, stimuli.name)):
            return key
        needs, labels = self.survey.needs[feature][stimuli.name], {"stimuli": stimuli.name}
        inputs = {"stimuli": self.graph.table(stimuli.rows if needs.transcripts else stimuli.rows.events)}
        if needs.transcripts:
            cost = estimate(500 * needs.n_events, 20 * needs.n_events)
            rows = {"rows": inputs["stimuli"]}
            inputs["stimuli"] = self.graph.add(
                "ingest", ingest.IngestTranscripts(), labels, cost, rows, stimuli.transcripts
            )
        if source := needs.lexicon:
            cost = estimate(source.loaded_bytes, source.stored_bytes, moved=15 * source.stored_bytes)
            inputs["lexicon"] = self.graph.add(
                "lexicon", source.settings, {"feature": feature}, cost, sources=source.files
            )
        size = 4 * needs.n_events * needs.width
        key = self._feature_keys[feature, stimuli.name] = self.graph.add(
            "features",
            features.FeatureSettings.model_validate({"extractor": needs.extractor}),
            {"feature": feature, **labels},
            estimate(4 * min(size, 4 * features.BLOCK_VALUES), size, moved=size),
            inputs,
            needs.files,
        )
        return key

    def design(self, found: SubjectSurvey, model: str, feature: str, rows: str) -> str:
        standardise = self.survey.study.models[model].standardise
        settings = DesignSettings(tr=self.tr, delays=found.models[model].delays, standardise=standardise)
        width = self.survey.width(feature)
        size = 4 * len(found.rows) * width * len(settings.delays)
        memory = min(self.memory, design_bytes(len(found.rows), settings) * min(width, FEATURE_CHUNK))
        return self.graph.add(
            "design",
            settings,
            {"feature": feature, "subject": found.subject.name},
            estimate(memory, size, moved=2 * size),
            {"rows": rows, **series("features", (self.features(feature, s) for s in found.stimulus_sets))},
        )

    def factorize(self, found: SubjectSurvey, model: str, designs: list[str]) -> str:
        alphas, cost = self.survey.study.models[model].alphas, found.models[model].cost
        return self.graph.add(
            "factorize",
            FactorizeSettings(alphas=sorted(alphas) if alphas else None),
            {"subject": found.subject.name, "model": model},
            estimate(cost.least_memory, cost.factor_bytes, operations=cost.setup_work),
            {"folds": self.graph.table(found.models[model].folds), **series("band", designs)},
        )

    def fit(self, found: SubjectSurvey, labels: dict[str, str], shard: slice, inputs: dict[str, str]) -> str:
        cost, count = found.models[labels["model"]].cost, shard.stop - shard.start
        memory = min(self.memory, cost.factor_bytes + cost.target_bytes * min(count, TARGET_CHUNK))
        stored = count * (100 + 4 * sum(found.test_run_lengths) * (self.tr is not None))
        return self.graph.add(
            "fit",
            FitSettings(start=shard.start, stop=shard.stop, keep_predictions=self.tr is not None),
            {**labels, "targets": f"{shard.start}-{shard.stop - 1}"},
            estimate(memory, stored, cost.factor_bytes + 4 * len(found.rows) * count, cost.target_work * count),
            inputs,
        )

    def stats(self, found: SubjectSurvey, labels: dict[str, str], inputs: dict[str, str]) -> str:
        study, n_targets = self.survey.study, found.n_targets
        permutations, memory, sums = None, 500 * n_targets, 0
        if self.tr is not None:
            block, count = study.statistics.block, study.statistics.permutations
            lengths = found.test_run_lengths
            permutations = Permutations(run_lengths=lengths, block=block, count=count, seed=study.heading.seed)
            sums = count * sum(-(-length // block) for length in lengths)
            memory += 24 * sums + 64 * sum(lengths) * TARGET_CHUNK
        cost = estimate(memory, 100 * n_targets, operations=15 * sums * n_targets)
        return self.graph.add("stats", StatsSettings(permutations=permutations), labels, cost, inputs)

    def project(self, own: dict[str, Any], labels: dict[str, str], stats: str) -> str | None:
        """Scores that were fitted in native space are mapped afterwards."""
        if own["mapper"] in (None, own["targets"]):
            return None
        inputs = {"stats": stats, "mapper": own["mapper"]}
        return self.graph.add("project", NoSettings(), labels, estimate(100 << 20, 8 << 20), inputs)
