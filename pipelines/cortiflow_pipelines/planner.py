"""Which tasks a study needs, and roughly what each will cost."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cortiflow.compute.tiles import Progress, no_progress, tiles
from cortiflow.data.dataset import StimulusSet, Subject
from cortiflow.data.model import Columns
from cortiflow.datasets import stage as ingest
from cortiflow.design.regressors_stage import FEATURE_CHUNK, DesignSettings, design_bytes
from cortiflow.design.responses_stage import BYTES_PER_VALUE, ResponsesSettings
from cortiflow.features import stage as features
from cortiflow.ridge.stage import SHARD_TARGETS, FactorizeSettings, FitSettings
from cortiflow.stats.stage import Permutations, StatsSettings
from cortiflow.store.location import Location
from cortiflow.task import TARGET_CHUNK
from cortiflow_pipelines.plan import Estimate, Plan, TaskGraph, new_run_id, series
from cortiflow_pipelines.survey import SubjectSurvey, Survey

# Rough rates of two CPU cores. Time left is rescaled by the speed seen so far.
_OPERATIONS_PER_SECOND = 1.3e11
_BYTES_PER_SECOND = 4e8
_SECONDS_PER_TASK = 0.05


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
            "targets": found.subject.n_targets,
        }
        for found in survey.subjects
    }
    z_scoring = "within each run" if dataset.tr else "within each scan session, over training and test trials"
    plan = Plan(
        id=new_run_id(),
        study=survey.study.resolved(),
        dataset={"tr": dataset.tr, "z_scoring": z_scoring, **dataset.details, "counts": counts},
        notes=dataset.notes,
        tasks=planner.graph.tasks(),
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


def _estimate(memory: float, storage: float, moved: float = 0, operations: float = 0) -> Estimate:
    seconds = _SECONDS_PER_TASK + (storage + moved) / _BYTES_PER_SECOND + operations / _OPERATIONS_PER_SECOND
    return Estimate(memory=int(memory), storage=int(storage), seconds=round(seconds, 2))


class _Planner:
    """A method per stage, which adds that stage's task and returns its key."""

    def __init__(self, survey: Survey, graph: TaskGraph, memory: int) -> None:
        self.survey, self.graph, self.memory = survey, graph, memory
        self.tr = survey.dataset.tr
        self._feature_keys: dict[tuple[str, str], str] = {}

    def subject(self, found: SubjectSurvey) -> list[dict[str, Any]]:
        rows = self.graph.table(found.rows)
        samples = self.ingest(found.subject)
        responses = self.responses(found, samples, rows)
        results = []
        for name, model in self.survey.study.models.items():
            labels = {"subject": found.subject.name, "model": name}
            designs = [self.design(found, name, feature, rows) for feature in model.features]
            factors = self.factorize(found, name, designs)
            shards = [
                self.fit(found, labels, shard, {"factors": factors, "responses": responses})
                for shard in tiles(found.subject.n_targets, SHARD_TARGETS)
            ]
            stats = self.stats(found, labels, {"responses": responses, **series("shard", shards)})
            keys = {"ingest": samples, "responses": responses, "designs": designs, "factorize": factors}
            described = {"features": model.features, "delays": found.models[name].delays}
            results.append({**labels, **described, **keys, "stats": stats})
        return results

    def ingest(self, subject: Subject) -> str:
        sources = series("file", (file.location for file in subject.files))
        if subject.pycortex_mask:
            sources["mask"] = subject.pycortex_mask
        size = 4 * len(subject.samples) * subject.n_targets
        whole = 0 if all(file.streams for file in subject.files) else 2 * size
        return self.graph.add(
            "ingest",
            ingest.IngestResponses(variables=[file.variable for file in subject.files]),
            {"subject": subject.name},
            _estimate(whole + 6 * min(size, 4 * ingest.BLOCK_VALUES), size, moved=size),
            sources=sources,
        )

    def features(self, feature: str, stimuli: StimulusSet) -> str:
        if key := self._feature_keys.get((feature, stimuli.name)):
            return key
        needs, labels = self.survey.needs[feature][stimuli.name], {"stimuli": stimuli.name}
        inputs = {"stimuli": self.graph.table(stimuli.rows if needs.transcripts else stimuli.rows.events)}
        if needs.transcripts:
            estimate = _estimate(500 * needs.n_events, 20 * needs.n_events)
            rows = {"rows": inputs["stimuli"]}
            inputs["stimuli"] = self.graph.add(
                "ingest", ingest.IngestTranscripts(), labels, estimate, rows, stimuli.transcripts
            )
        if source := needs.lexicon:
            estimate = _estimate(source.loaded_bytes, source.stored_bytes, moved=15 * source.stored_bytes)
            inputs["lexicon"] = self.graph.add(
                "lexicon", source.settings, {"feature": feature}, estimate, sources=source.files
            )
        size = 4 * needs.n_events * needs.width
        key = self._feature_keys[feature, stimuli.name] = self.graph.add(
            "features",
            features.FeatureSettings.model_validate({"extractor": needs.extractor}),
            {"feature": feature, **labels},
            _estimate(4 * min(size, 4 * features.BLOCK_VALUES), size, moved=size),
            inputs,
            needs.files,
        )
        return key

    def responses(self, found: SubjectSurvey, samples: str, rows: str) -> str:
        n_samples, n_targets = len(found.averaging), found.subject.n_targets
        memory = min(self.memory, BYTES_PER_VALUE * n_samples * min(n_targets, 2 * TARGET_CHUNK))
        return self.graph.add(
            "responses",
            ResponsesSettings(continuous=self.tr is not None),
            {"subject": found.subject.name},
            _estimate(memory, 4 * len(found.rows) * n_targets, moved=8 * n_samples * n_targets),
            {"samples": samples, "rows": rows, "averaging": self.graph.table(found.averaging)},
        )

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
            _estimate(memory, size, moved=2 * size),
            {"rows": rows, **series("features", (self.features(feature, s) for s in found.stimulus_sets))},
        )

    def factorize(self, found: SubjectSurvey, model: str, designs: list[str]) -> str:
        alphas, cost = self.survey.study.models[model].alphas, found.models[model].cost
        return self.graph.add(
            "factorize",
            FactorizeSettings(alphas=sorted(alphas) if alphas else None),
            {"subject": found.subject.name, "model": model},
            _estimate(cost.least_memory, cost.factor_bytes, operations=cost.setup_work),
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
            _estimate(memory, stored, cost.factor_bytes + 4 * len(found.rows) * count, cost.target_work * count),
            inputs,
        )

    def stats(self, found: SubjectSurvey, labels: dict[str, str], inputs: dict[str, str]) -> str:
        study, n_targets = self.survey.study, found.subject.n_targets
        permutations, memory, sums = None, 500 * n_targets, 0
        if self.tr is not None:
            block, count = study.statistics.block, study.statistics.permutations
            lengths = found.test_run_lengths
            permutations = Permutations(run_lengths=lengths, block=block, count=count, seed=study.heading.seed)
            sums = count * sum(-(-length // block) for length in lengths)
            memory += 24 * sums + 64 * sum(lengths) * TARGET_CHUNK
        estimate = _estimate(memory, 100 * n_targets, operations=15 * sums * n_targets)
        return self.graph.add("stats", StatsSettings(permutations=permutations), labels, estimate, inputs)
