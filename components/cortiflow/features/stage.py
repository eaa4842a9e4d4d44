"""Stage `features`: one feature space for one stimulus set, or for a shard of it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic import SerializeAsAny, field_validator

from cortiflow.data.settings import Settings
from cortiflow.features.artifacts import FeatureValues
from cortiflow.features.base import FeatureKind, Request
from cortiflow.features.inputs import FeatureInputs
from cortiflow.features.kinds import FEATURE_KINDS
from cortiflow.stage import FLOAT32, Job, Phase, stage


class FeatureSettings(Settings):
    """Which feature space a task computes."""

    extractor: SerializeAsAny[FeatureKind]
    libraries: list[str] = []  # noqa: RUF012
    """The distributions whose version defines the values."""
    plug_in: str | None = None
    """For a plug-in's kind, the digest of its own code."""
    transformers: str | None = None
    """Release 0.1.0 put that library's version here."""

    @field_validator("extractor", mode="before")
    @classmethod
    def _of_its_kind(cls, given: Any) -> Any:
        return FEATURE_KINDS.find(given["kind"]).model_validate(given) if isinstance(given, dict) else given


def _together(tasks: Sequence[tuple[FeatureSettings, FeatureInputs, Job[FeatureValues]]]) -> None:
    """Several tasks at once, so that they can share their networks and pictures."""
    by_function = defaultdict(list)
    for settings, inputs, job in tasks:
        by_function[settings.extractor.computer()].append(Request(settings.extractor, inputs, job))
    for compute, requests in by_function.items():
        compute(requests)


@stage(Phase.EXTRACT, cpus=4, memory_gib=8, uses_gpu=True, downloads_models=True, tolerance=FLOAT32, together=_together)
def features(settings: FeatureSettings, inputs: FeatureInputs, job: Job[FeatureValues]) -> None:
    """Store a row of values for each stimulus or timed event."""
    _together([(settings, inputs, job)])
