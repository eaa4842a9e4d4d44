"""The tasks of the analysis `transport`."""

import hashlib
from typing import Any

from cortiflow.analyses.analysis import FittedStudy
from cortiflow.analyses.transport.noise.basis import MOST_COMPONENTS
from cortiflow.analyses.transport.noise.signal import N_DRAWS
from cortiflow.analyses.transport.stages.cohort import CohortSettings
from cortiflow.analyses.transport.stages.label import LabelSettings
from cortiflow.analyses.transport.stages.networks import NetworksSettings
from cortiflow.analyses.transport.stages.transport import TransportSettings
from cortiflow.analyses.transport.stages.vocabulary import MOST_WORDS, VocabularySettings
from cortiflow.analyses.transport.survey import TransportSurvey
from cortiflow.analyses.weights.tasks import add_tuning
from cortiflow.planning.estimates import estimate
from cortiflow.planning.fits import Member
from cortiflow_pipelines.planning.signal_tasks import SignalTasks
from cortiflow_pipelines.planning.untyped import UntypedGraph, common_space, series


class TransportTasks:
    """A method per stage, which adds that stage's task and returns its key."""

    def __init__(self, study: FittedStudy, wanted: TransportSurvey) -> None:
        self.study = study
        self.models = study.models
        self.wanted = wanted
        self.settings = wanted.settings
        self.graph = UntypedGraph(study.plan)
        self.survey = study.survey
        self.feature = str(wanted.settings.feature)
        self.needs = study.survey.first_needs(self.feature)
        self.seed = self.survey.seed
        self.width = self.needs.width
        self.components = min(self.width, MOST_COMPONENTS)
        self.draws_bytes = 4 * N_DRAWS * self.components**2
        self.standardise = study.survey.standardises(self.survey.models[self.settings.model], self.feature)

    def add(self, members: list[Member], have_common_space: bool) -> None:
        tunings = [
            add_tuning(self.study, m.fits[self.settings.model], self.feature, self.settings.exponent) for m in members
        ]
        signals = SignalTasks(self.study, self.settings.model, self.feature, members)
        basis = signals.basis(self.wanted.files.get("group"))
        own = [{"tuning": key} for key in tunings]
        shared = {"vocabulary": self.vocabulary(members)}
        of_group = dict(shared) if self.settings.group else shared | series("tuning", tunings)
        if basis:
            keys = [signals.signal(member, basis, self._seed_of(member.found.name)) for member in members]
            own = [inputs | {"signal": key} for inputs, key in zip(own, keys, strict=True)]
            of_group |= {"basis": basis} | ({} if self.settings.group else series("signal", keys))
        shared["networks"] = self.networks([] if self.settings.group else members, of_group)
        transports = [self.transport(number, member, own[number] | shared) for number, member in enumerate(members)]
        inputs = shared | series("transport", transports) | (common_space(members) if have_common_space else {})
        if self.wanted.participants is not None:
            inputs["participants"] = self.graph.table(self.wanted.participants)
        names = [member.found.name for member in members]
        are_members = not self.settings.group
        settings = CohortSettings(
            subjects=names, are_members=are_members, contrasts=self.settings.contrasts, seed=self.seed
        )
        cost = estimate(100 * self.width**2 + (200 << 20), 32 * self.width**2, len(members) * (8 * self.width**2 + 2e7))
        self.graph.result("cohort", settings, {}, cost, inputs)
        for name, key in zip(names, transports, strict=True):
            self.label(name, {"transport": key, "vocabulary": shared["vocabulary"]})

    def vocabulary(self, members: list[Member]) -> Any:
        sets = {stimuli.name: stimuli for member in members for stimuli in member.found.stimulus_sets}
        inputs = series("features", self.models.features.of(self.feature, list(sets.values()))) | self._lexicon()
        settings = VocabularySettings(
            standardise=self.standardise, umap_seed=self.seed % 2**32 if self.settings.umap else None
        )
        size = 4 * MOST_WORDS * self.width
        cost = estimate(6 * size, size / 2, size, 5e12 * bool(self.settings.umap))
        return self.graph.result("vocabulary", settings, {}, cost, inputs)

    def networks(self, members: list[Member], inputs: dict[str, Any]) -> Any:
        weights: dict[str, Any] = self.needs.extractor.model_dump(mode="json", exclude={"precision", "variable"})
        weights |= {"exponent": self.settings.exponent, "standardise": self.standardise}
        settings = NetworksSettings(n_categories=self.settings.categories, seed=self.seed, weights=weights)
        cost = estimate(
            3e5 * self.width + 5 * self.draws_bytes,
            32 * self.width**2 + self.draws_bytes,
            len(members) * (2e5 * self.width + 2 * self.draws_bytes),
            3e8 * self.width + 3 * len(members) * self.components * self.draws_bytes,
        )
        return self.graph.add("networks", settings, {}, cost, inputs, self.wanted.files)

    def transport(self, number: int, member: Member, inputs: dict[str, Any]) -> Any:
        count = member.found.n_targets
        fit = member.fits[self.settings.model]
        settings = TransportSettings(
            member=None if self.settings.group else number,
            bootstraps=self.settings.bootstraps,
            reliability=self.settings.reliability,
            permutations=self.survey.statistics.permutations,
            seed=self._seed_of(member.found.name),
        )
        work = 1000 * self.width**3 + count * (4000 * settings.bootstraps + 500 * settings.permutations)
        work += 40 * self.components * self.draws_bytes
        memory = 200 * self.width**2 + count * (8 * self.width + 3000) + 9 * self.draws_bytes
        cost = estimate(memory, 8 * self.width**2 + 80 * count, self.draws_bytes, work)
        return self.graph.result(
            "transport", settings, {"subject": member.found.name}, cost, inputs | {"stats": fit.stats}
        )

    def label(self, subject: str, inputs: dict[str, Any]) -> None:
        if not (labels := self.settings.labels):
            return
        model = self.wanted.chat_model
        settings = LabelSettings(
            model=model.pinned if model else labels.model,
            endpoint=labels.endpoint,
            transformers=model and model.transformers,
            n_axes=labels.axes,
            rounds=labels.rounds,
            seed=self._seed_of(subject),
        )
        parameters = model.parameters("text") if model else 0
        cost = estimate(8 * parameters, 1000, operations=4000 * labels.axes * labels.rounds * max(parameters, 1e8))
        inputs |= self._lexicon()
        files = model.files if model else None
        self.graph.result("label", settings, {"subject": subject}, cost, inputs, files, accelerated=model is not None)

    def _lexicon(self) -> dict[str, Any]:
        lexicon = self.models.features.lexicon(self.feature)
        return {"lexicon": lexicon} if lexicon else {}

    def _seed_of(self, subject: str) -> int:
        return int.from_bytes(hashlib.sha256(f"{self.seed} {subject}".encode()).digest()[:6])
