"""The tasks that take stimuli to features."""

from dataclasses import dataclass, field

import numpy as np

from cortiflow.code_digest import plug_in_digest
from cortiflow.data.dataset import Dataset
from cortiflow.data.model import Events, Numbered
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
from cortiflow.features.artifacts import FeatureValues, Lexicon
from cortiflow.features.base import BLOCK_VALUES, FeatureKind, Needs
from cortiflow.features.inputs import FeatureInputs
from cortiflow.features.kinds import FEATURE_KINDS
from cortiflow.features.lexicon import lexicon
from cortiflow.features.media.finding import media_shards
from cortiflow.features.stage import FeatureSettings, features
from cortiflow.planning.estimates import estimate
from cortiflow.planning.planner import Planner
from cortiflow.store.location import Location

_TEXT_SHARDS_TOGETHER = 8  # so that a network is not loaded for every story
_DECODING_BYTES = 256 << 20


Shards = list[tuple[StimulusSet, Needs]]
AllNeeds = dict[str, dict[str, Shards]]
"""By feature, then stimulus set."""


def survey_feature(feature: FeatureKind, stimuli: StimulusSet, dataset: Dataset) -> Shards:
    """Check a feature against a stimulus set, and return each shard of the set with its needs.

    Parameters
    ----------
    feature : FeatureKind
    stimuli : StimulusSet
    dataset : Dataset
    """
    whole = feature.needs(stimuli, dataset)
    parts = media_shards(stimuli, dataset) if whole.media else feature.shards(stimuli)
    return [(part, whole if part is stimuli else feature.needs(part, dataset)) for part in parts]


def feature_files(all_needs: AllNeeds) -> list[Location]:
    """Every raw file that the features' tasks will read.

    Parameters
    ----------
    all_needs : dict
        By feature, then stimulus set.
    """
    files: list[Location | None] = []
    for stimuli, needs in (shard for by_set in all_needs.values() for shards in by_set.values() for shard in shards):
        files += [needs.file, *needs.more_files, *needs.media, needs.pictures.brick, *needs.pictures.files]
        if needs.network:
            files += needs.network.files.values()
        if needs.lexicon:
            files += [needs.lexicon.inputs.file, *needs.lexicon.inputs.model_files.values()]
        if needs.texts:
            files += stimuli.coco.files("captions") if stimuli.coco else stimuli.transcripts.values()
        if needs.objects and stimuli.coco:
            files += stimuli.coco.files("instances")
    return [file for file in files if file]


def plug_in_code(feature: FeatureKind) -> str | None:
    """The digest of the modules of a plug-in that a feature can run; None for Cortiflow's own kinds.

    Parameters
    ----------
    feature : FeatureKind
    """
    plug_in = FEATURE_KINDS.plug_in(type(feature))
    return plug_in_digest(type(feature).__module__, plug_in.packages) if plug_in else None


@dataclass
class FeatureTasks:
    """Adds a feature's tasks to a plan when they are first asked for."""

    needs: AllNeeds
    plan: Planner
    lexicons: dict[str, Lexicon] = field(default_factory=dict)
    """By feature, those that are known."""
    _parts: dict[tuple[str, str], list[FeatureValues]] = field(default_factory=dict)
    _shard_numbers: dict[str, int] = field(default_factory=dict)

    def of(self, feature: str, sets: list[StimulusSet]) -> list[FeatureValues]:
        """The parts of a feature space that cover some stimuli.

        Parameters
        ----------
        feature : str
            Its name in the study.
        sets : list of StimulusSet
        """
        for stimuli in sets:
            if (feature, stimuli.name) not in self._parts:
                shards = self.needs[feature][stimuli.name]
                names = [f"{stimuli.name} {n + 1}" for n in range(len(shards))] if shards[1:] else [stimuli.name]
                parts = [self._features(feature, name, *shard) for name, shard in zip(names, shards, strict=True)]
                self._parts[feature, stimuli.name] = parts
        return list({part.key: part for stimuli in sets for part in self._parts[feature, stimuli.name]}.values())

    def lexicon(self, feature: str) -> Lexicon | None:
        """The word embedding that a feature looks words up in, if it has one.

        Parameters
        ----------
        feature : str
            Its name in the study.
        """
        _, needs = next(iter(self.needs[feature].values()))[0]
        if feature not in self.lexicons and (source := needs.lexicon):
            cost = estimate(source.loaded_bytes, source.stored_bytes, moved=15 * source.stored_bytes)
            self.lexicons[feature] = self.plan.add(lexicon, source.settings, source.inputs, {"feature": feature}, cost)
        return self.lexicons.get(feature)

    def _features(self, feature: str, shard: str, stimuli: StimulusSet, needs: Needs) -> FeatureValues:
        network = needs.network
        inputs = FeatureInputs(
            stimuli=self.plan.table(needs.rows or _rows(stimuli)),
            lexicon=self.lexicon(feature),
            texts=self._texts(stimuli, needs) if needs.texts else None,
            objects=self._objects(stimuli) if needs.objects else None,
            file=needs.file,
            more_files=needs.more_files,
            media=needs.media,
            pictures=needs.pictures,
            model_files=network.files if network else {},
        )
        size = 4 * needs.n_events * needs.width
        memory = 4.0 * min(size, 4 * BLOCK_VALUES)
        group = None
        if network:
            number = self._shard_numbers.setdefault(shard, len(self._shard_numbers))
            group = f"pictures {number}" if needs.pictures else f"{network.name} {number // _TEXT_SHARDS_TOGETHER}"
            memory += 10 * network.n_parameters + (512 << 20) * bool(needs.pictures)
        if needs.media:
            group = f"media {inputs.stimuli.key}"
            memory += _DECODING_BYTES
        extractor = needs.extractor
        libraries = {*extractor.libraries, *(["pillow"] if needs.pictures else []), *(["av"] if needs.media else [])}
        settings = FeatureSettings(extractor=extractor, libraries=sorted(libraries), plug_in=plug_in_code(extractor))
        labels = {"feature": feature, "stimuli": shard}
        cost = estimate(memory, size, size, needs.work / 1.5).model_copy(update={"network": network and network.name})
        return self.plan.add(features, settings, inputs, labels, cost, group=group, accelerated=group is not None)

    def _texts(self, stimuli: StimulusSet, needs: Needs) -> StimulusTexts:
        if coco := stimuli.coco:
            files = {f"captions {number}": file for number, file in enumerate(coco.files("captions"))}
            inputs = TextSources(crops=self.plan.table(coco.crops), files=files)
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


def _rows(stimuli: StimulusSet) -> Events:
    rows = stimuli.rows
    catalogue = stimuli.catalogue
    if catalogue is None:
        return rows.events
    return Numbered(rows.stimulus, rows.time, np.array([catalogue.numbers[name] for name in rows.stimulus]))
