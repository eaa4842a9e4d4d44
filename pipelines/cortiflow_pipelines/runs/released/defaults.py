"""Telling what a study file of release 0.1.0 stated from what that release filled in."""

from typing import Any

_STORIES = [
    "alternateithicatom",
    "avatar",
    "howtodraw",
    "legacy",
    "life",
    "myfirstdaywiththeyankees",
    "naked",
    "odetostepfather",
    "souls",
    "undertheinfluence",
]
# By the kind or else the name of a section. All other defaults were None.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "study": {"seed": 0},
    "lebel": {"train": _STORIES, "test": ["wheretheressmoke"], "missing_stories": "error"},
    "nsd": {"betas": "b3", "mask": "brainmask"},
    "bids": {"design": "trials", "mask": "auto"},
    "word_embedding": {"source": "english1000"},
    "language_model": {"precision": "float32", "context": 256},
    "multihot": {"objects": "shown"},
    "vision": {"precision": "float32", "layers": [-1], "units": 100_000, "seed": 0, "crop": False},
    "text": {"precision": "float32", "captions": "joined", "layers": [-1]},
    "vision_text": {"precision": "float32", "captions": "all"},
    "statistics": {"fdr": 0.01, "block": 10, "permutations": 9999},
    "surface": {"space": "native", "mesh": "fsaverage"},
    "analyses": {"aligned": False},
    "atlas": {"mesh": "fsaverage5", "fdr": 0.001},
    "transport": {"exponent": 0.5, "categories": 12, "bootstraps": 1000, "reliability": 0.9},
    "labels": {"axes": 2, "rounds": 5},
    "report": {"colours": "inferno", "subjects": 12},
}


def without_defaults(settings: dict[str, Any], section: str = "study") -> dict[str, Any]:
    """Those of a run's resolved settings that its file must have stated.

    Parameters
    ----------
    settings : dict
        The study, or a section of it.
    section : str, default="study"
        That section's name.
    """
    defaults = _DEFAULTS.get(str(settings.get("kind", section)), {})
    return {
        key: without_defaults(value, key) if isinstance(value, dict) else value
        for key, value in settings.items()
        if value != defaults.get(key) and value != {}
    }
