"""A first study for the Algonauts 2025 challenge, from what has been downloaded of it."""

from importlib.resources import files

import yaml

from cortiflow.datasets.algonauts2025 import layout
from cortiflow.datasets.algonauts2025.kind import Algonauts2025, showings_in, subjects_in
from cortiflow.errors import InputError
from cortiflow.store.location import Location
from cortiflow_pipelines.study.starting.drafts import Draft, Entries


def draft_algonauts2025(root: Location) -> Draft | None:
    """The ready study's features and delays; None if the folder is in another layout.

    Parameters
    ----------
    root : Location
    """
    if not any((root / "fmri" / subject / "func").names() for subject in subjects_in(root)):
        return None
    responses = {own: [root / layout.responses_path(name, own) for name in subjects_in(root)] for own in layout.SERIES}
    first = {series: file for series, own in responses.items() for file in own[::-1] if file.is_file()}
    if not first:
        raise InputError(f"no responses are downloaded: {responses['friends'][0].why_missing()}")
    films = sorted({showing.film for file in first.values() for showing in showings_in(file)})
    usual = Algonauts2025(root="").test
    test = usual if any(film.startswith(tuple(usual)) for film in films) else films[-1:]
    dataset: Entries = {
        "kind": ("algonauts2025", "films, with responses in parcels"),
        "train": (None if len(first) > 1 else list(first), "such as [s01, s02, wolf]; by default all but the test"),
        "test": (test, "`cortiflow export` predicts the challenge's own test films"),
    }
    ready = yaml.safe_load(files("cortiflow_pipelines").joinpath("studies/algonauts2025.yaml").read_text("utf-8"))
    features: Entries = {name: (feature, "") for name, feature in ready["features"].items()}
    return Draft(dataset, features, continuous=True, delays=ready["models"]["joint"]["delays"])
