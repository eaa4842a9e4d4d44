"""The tasks that summarise and compare fitted models, and those of the semantic atlas."""

from typing import Any

from cortiflow.analyses.analysis import FittedStudy
from cortiflow.analyses.comparison_stage import Best, Pair, Partition, Series
from cortiflow.analyses.group_stage import GroupSettings
from cortiflow.analyses.regions_stage import RegionsSettings
from cortiflow.analyses.summary_stage import SummarySettings
from cortiflow.analyses.weights.tasks import add_tuning
from cortiflow.atlas.pool_stage import PoolSettings
from cortiflow.atlas.stage import AtlasSettings
from cortiflow.data.settings import Settings
from cortiflow.design.artifacts import Responses
from cortiflow.planning.estimates import estimate, per_target
from cortiflow.planning.fits import Fit, Member
from cortiflow.task import TARGET_CHUNK
from cortiflow_pipelines.planning.analysis_survey import AnalysisSurvey, AtlasSurvey
from cortiflow_pipelines.planning.untyped import UntypedGraph, common_space, series


class AnalysisTasks:
    def __init__(self, study: FittedStudy, wanted: AnalysisSurvey) -> None:
        self.study = study
        self.models = study.models
        self.wanted = wanted
        self.graph = UntypedGraph(study.plan)
        self.survey = study.survey
        self.statistics = self.survey.statistics

    def of_subject(self, member: Member) -> None:
        name = member.found.name
        fits = member.fits
        places = self._places(member)
        cost = per_target(member.found.n_targets, 2)
        settings = SummarySettings(fdr=self.statistics.fdr)
        for fit in fits.values():
            self.graph.result("summarise", settings, fit.labels, cost, {"stats": fit.stats, "places": places})

        def compare(how: Settings, labels: dict[str, str], compared: list[Fit], **inputs: Any) -> None:
            inputs |= series("stats", (fit.stats for fit in compared))
            cost = per_target(member.found.n_targets, len(compared))
            if isinstance(how, Pair):
                n_samples = len(member.found.held_out.order)
                memory = cost.memory + 150 * n_samples * TARGET_CHUNK
                cost = estimate(memory, cost.storage, 40 * member.found.n_targets * n_samples)
            self.graph.result("compare", how, {"subject": name, **labels}, cost, inputs)

        if len(fits) > 1:
            compare(Best(models=list(fits)), {}, list(fits.values()))
        for first, second in self.wanted.comparisons:
            pair = Pair(fdr=self.statistics.fdr, tr=self.survey.dataset.tr)
            inputs = series("first", fits[first].shards) | series("second", fits[second].shards)
            inputs |= series("band", fits[first].designs + fits[second].designs)
            inputs["test order"] = self.graph.table(member.found.held_out.order)
            labels = {"model": first, "versus": second}
            compare(pair, labels, [fits[first], fits[second]], places=places, responses=member.responses, **inputs)
        for joint in self.wanted.partitions:
            parts = [fits[joint], *self._parts(member, joint)]
            compare(Partition(features=fits[joint].model.model.features), {"model": joint}, parts)
        for title, names in self.wanted.series.items():
            designs = series("design", (fits[model].designs[0] for model in names))
            compare(Series(models=names), {"series": title}, [fits[model] for model in names], places=places, **designs)

    def of_group(self, members: list[Member]) -> None:
        if self.wanted.common_space and len(members) > 1:
            names = list(members[0].fits)
            stats = {
                f"stats {subject}/{model}": fit.stats
                for subject, member in enumerate(members)
                for model, fit in enumerate(member.fits.values())
            }
            size = per_target(members[0].found.n_targets, 3 * len(names))
            cost = estimate(size.memory, size.storage, size.storage * len(members))
            self.graph.result(
                "group", GroupSettings(models=names, n_subjects=len(members)), {}, cost, stats | common_space(members)
            )
        if self.wanted.atlas:
            self._atlas(self.wanted.atlas, members)

    def _places(self, member: Member) -> Any:
        found = member.found
        atlases = self.wanted.regions[member.found.name]
        if not (atlases or found.is_projected):
            return member.targets
        inputs = {"targets": member.targets} | (
            {"mapper": member.mapper} if member.mapper and found.is_projected else {}
        )
        sources = {f"{n} {part}": file for n, files in enumerate(atlases.values()) for part, file in files.items()}
        settings = RegionsSettings(atlases=list(atlases), file_names=[files["left"].name for files in atlases.values()])
        return self.graph.result(
            "regions", settings, {"subject": found.name}, per_target(found.n_targets, 4), inputs, sources
        )

    def _parts(self, member: Member, joint: str) -> list[Fit]:
        """The study's own models where they are the same, and otherwise further ones."""
        return [
            next((fit for fit in member.fits.values() if fit.model.model == part.model), None)
            or self.models.add_untested(member.found, " + ".join(part.model.features), part, member.responses)
            for part in self.wanted.partitions[joint][member.found.name]
        ]

    def _atlas(self, atlas: AtlasSurvey, members: list[Member]) -> None:
        settings = atlas.settings
        pooled = atlas.pooled
        feature = str(atlas.settings.feature)
        inputs = series("responses", (member.responses for member in members))
        inputs |= {name: key for name, key in common_space(members).items() if name != "common"}
        size = 4 * len(pooled.rows) * pooled.n_targets
        cost = estimate(2 * size / len(members), size, 2 * size)
        pool = self.graph.add("pool", PoolSettings(mesh=settings.mesh if members[0].mapper else None), {}, cost, inputs)
        fit = self.models.add_untested(pooled, settings.model, atlas.model, Responses(pool))
        fits = [member.fits[settings.model] for member in members]
        inputs = {"pooled": add_tuning(self.study, fit, feature, None), "design": fit.design(feature), "pool": pool}
        inputs |= series("weights", (add_tuning(self.study, own, feature, None) for own in fits))
        inputs |= series("stats", (own.stats for own in fits))
        names = [member.found.name for member in members]
        count = sum(member.found.n_targets for member in members)
        self.graph.result("atlas", AtlasSettings(subjects=names, fdr=settings.fdr), {}, per_target(count, 6), inputs)
