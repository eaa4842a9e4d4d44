"""The tasks that take stimuli to features."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cortiflow.data.dataset import Dataset
from cortiflow.data.model import Columns, Numbered
from cortiflow.data.stimuli import StimulusSet
from cortiflow.datasets.artifacts import StimulusObjects, StimulusTexts
from cortiflow.datasets.stage import (
    IngestObjects,
    IngestTexts,
    ObjectSources,
    TextSources,
    ingest_objects,
    ingest_texts,
)
from cortiflow.features.artifacts import FeatureValues
from cortiflow.features.base import FeatureKind, Needs
from cortiflow.features.stage import BLOCK_VALUES, FeatureSettings
from cortiflow.planning.estimates import estimate
from cortiflow.planning.planner import Planner
from cortiflow.store.location import Location
from cortiflow_pipelines.planning.untyped import UntypedGraph, series

_TEXT_SHARDS_TOGETHER = 8  # so that a network is not loaded for every story


Shards = list[tuple[StimulusSet, Needs]]
AllNeeds = dict[str, dict[str, Shards]]
"""By feature, then stimulus set."""


def survey_feature(feature: FeatureKind, stimuli: StimulusSet, dataset: Dataset) -> Shards:
    whole = feature.needs(stimuli, dataset)
    return [(part, whole if part is stimuli else feature.needs(part, dataset)) for part in feature.shards(stimuli)]


def feature_files(all_needs: AllNeeds) -> list[Location]:
    files: list[Location] = []
    for stimuli, needs in (shard for by_set in all_needs.values() for shards in by_set.values() for shard in shards):
        files += [*needs.files.values(), *(needs.lexicon.files.values() if needs.lexicon else [])]
        if needs.texts:
            files += stimuli.coco.files("captions") if stimuli.coco else stimuli.transcripts.values()
        files += stimuli.coco.files("instances") if needs.objects and stimuli.coco else []
    return files


@dataclass
class FeatureTasks:
    needs: AllNeeds
    plan: Planner
    lexicons: dict[str, str] = field(default_factory=dict)
    """By feature, the keys of those that are known."""
    _keys: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    _shard_numbers: dict[str, int] = field(default_factory=dict)

    def of(self, feature: str, sets: list[StimulusSet]) -> list[FeatureValues]:
        """The parts of a feature space that cover some sets."""
        for stimuli in sets:
            if (feature, stimuli.name) not in self._keys:
                shards = self.needs[feature][stimuli.name]
                names = [f"{stimuli.name} {n + 1}" for n in range(len(shards))] if shards[1:] else [stimuli.name]
                keys = [self._features(feature, name, *shard) for name, shard in zip(names, shards, strict=True)]
                self._keys[feature, stimuli.name] = keys
        keys = list(dict.fromkeys(key for stimuli in sets for key in self._keys[feature, stimuli.name]))
        return list(map(FeatureValues, keys))

    @property
    def graph(self) -> UntypedGraph:
        return UntypedGraph(self.plan)

    def lexicon(self, feature: str) -> dict[str, str]:
        if feature not in self.lexicons and (source := next(iter(self.needs[feature].values()))[0][1].lexicon):
            cost = estimate(source.loaded_bytes, source.stored_bytes, moved=15 * source.stored_bytes)
            self.lexicons[feature] = self.graph.add(
                "lexicon", source.settings, {"feature": feature}, cost, sources=source.files
            )
        return {"lexicon": self.lexicons[feature]} if feature in self.lexicons else {}

    def _features(self, feature: str, shard: str, stimuli: StimulusSet, needs: Needs) -> Any:
        inputs: dict[str, Any] = {"stimuli": self.graph.table(_rows(stimuli)), **self.lexicon(feature)}
        if needs.texts:
            inputs["texts"] = self._texts(stimuli, needs)
        if needs.objects:
            inputs["objects"] = self._objects(stimuli)
        size = 4 * needs.n_events * needs.width
        group = None
        network = needs.network
        memory = 4.0 * min(size, 4 * BLOCK_VALUES)
        if network:
            number = self._shard_numbers.setdefault(shard, len(self._shard_numbers))
            sees = "images" in needs.files or "image 0" in needs.files
            group = f"pictures {number}" if sees else f"{network.name} {number // _TEXT_SHARDS_TOGETHER}"
            memory += 10 * network.parameters("text") + (512 << 20) * sees
        return self.graph.add(
            "features",
            FeatureSettings.model_validate(
                {"extractor": needs.extractor, "transformers": network and network.transformers}
            ),
            {"feature": feature, "stimuli": shard},
            estimate(memory, size, size, needs.work / 1.5),
            inputs,
            needs.files,
            group=group,
            accelerated=network is not None,
        )

    def _texts(self, stimuli: StimulusSet, needs: Needs) -> StimulusTexts:
        if coco := stimuli.coco:
            inputs = TextSources(crops=self.plan.table(coco.crops), files=series("captions", coco.files("captions")))
            cost = estimate(500 << 20, 3000 * len(coco.crops), 1e9)
        else:
            inputs = TextSources(rows=self.plan.table(stimuli.rows), files=dict(stimuli.transcripts))
            cost = estimate(2000 * needs.n_events, 80 * needs.n_events)
        return self.plan.add(ingest_texts, IngestTexts(), inputs, {"stimuli": stimuli.name}, cost)

    def _objects(self, stimuli: StimulusSet) -> StimulusObjects:
        if not (coco := stimuli.coco):
            assert stimuli.objects is not None
            return StimulusObjects(self.plan.table(stimuli.objects).key)
        inputs = ObjectSources(crops=self.plan.table(coco.crops), instances=coco.files("instances"))
        cost = estimate(1200 << 20, 50 * len(coco.crops), 1e9)
        return self.plan.add(ingest_objects, IngestObjects(), inputs, {"stimuli": stimuli.name}, cost)


def _rows(stimuli: StimulusSet) -> Columns:
    rows = stimuli.rows
    catalogue = stimuli.catalogue
    if catalogue is None:
        return rows.events
    return Numbered(rows.stimulus, rows.time, np.array([catalogue.numbers[name] for name in rows.stimulus]))
