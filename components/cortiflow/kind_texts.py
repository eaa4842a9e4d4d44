"""What a study's kinds say of themselves in the methods text."""

import re
from typing import Any

from cortiflow.datasets.kinds import DATASET_KINDS
from cortiflow.features.kinds import FEATURE_KINDS
from cortiflow.plug_ins import K, Kinds
from cortiflow.record import KindTexts, ResultKeys


def kind_texts(study: dict[str, Any], results: list[ResultKeys], tr: float | None) -> KindTexts:
    """Ask the dataset, and each feature that a model uses, for its words.

    Parameters
    ----------
    study : dict
        With all its settings, as a run records it.
    results : list of ResultKeys
    tr : float or None
        Seconds between samples; None for trials.
    """
    dataset = _without_folders(DATASET_KINDS, study["dataset"])
    used = {name for result in results for name in result.features}
    features = {name: _without_folders(FEATURE_KINDS, own) for name, own in study["features"].items() if name in used}
    references = dict(dataset.methods_references)
    for feature in features.values():
        references |= feature.methods_references
    return KindTexts(
        dataset=_phrase(DATASET_KINDS, dataset),
        preprocessing=dataset.methods_sentences(tr),
        features={name: _phrase(FEATURE_KINDS, feature) for name, feature in features.items()},
        references=references,
    )


def _without_folders(kinds: Kinds[K], settings: dict[str, Any]) -> K:
    """A text that may be published should not show where the files were."""
    kind = kinds.find(settings["kind"]).model_validate(settings)
    shortened = {name: re.sub(r"^(/|s3://).*/", "", value) for name, value in kind if isinstance(value, str)}
    return kind.model_copy(update=shortened)


def _phrase(kinds: Kinds[K], kind: K) -> str:
    phrase = kind.methods_text().strip().removesuffix(".")
    plug_in = kinds.plug_in(type(kind))
    return f"{phrase}, as implemented in {plug_in.distribution}" if plug_in else phrase
