"""Stage `features`: one feature space for one stimulus set, or for a shard of it."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import Field

from cortiflow.data.settings import Settings
from cortiflow.features.artifacts import FeatureValues
from cortiflow.features.base import Request
from cortiflow.features.inputs import FeatureInputs
from cortiflow.features.kinds import AnyFeature
from cortiflow.stage import FLOAT32, Job, Phase, stage


class FeatureSettings(Settings):
    """Which feature space a task computes."""

    extractor: AnyFeature = Field(discriminator="kind")
    transformers: str | None = None
    """The library's version, where it shapes the values."""


def _together(tasks: Sequence[tuple[FeatureSettings, FeatureInputs, Job[FeatureValues]]]) -> None:
    """Several tasks at once, so that they can share their networks and pictures."""
    by_function = defaultdict(list)
    for settings, inputs, job in tasks:
        by_function[settings.extractor.compute].append(Request(settings.extractor, inputs, job))
    for compute, requests in by_function.items():
        compute(requests)


@stage(Phase.EXTRACT, cpus=4, memory_gib=8, uses_gpu=True, downloads_models=True, tolerance=FLOAT32, together=_together)
def features(settings: FeatureSettings, inputs: FeatureInputs, job: Job[FeatureValues]) -> None:
    """Store a row of values for each stimulus or timed event."""
    _together([(settings, inputs, job)])
