"""The report's part on regions. Accuracy within them is drawn by the analysis `accuracy`."""

from collections.abc import Iterator

from cortiflow.errors import listing
from cortiflow.record import RunRecord
from cortiflow.report.scene import Scene
from cortiflow.report.section import Layer, Section

_KNOWN = {"wang": "Wang's visual areas (Wang et al., 2015)", "yeo": "Yeo's seven networks (Yeo et al., 2011)"}
_REFERENCES = {
    "Wang et al., 2015": "Probabilistic maps of visual topography in human cortex. Cerebral Cortex 25.",
    "Yeo et al., 2011": (
        "The organization of the human cerebral cortex estimated by intrinsic functional connectivity. Journal of "
        "Neurophysiology 106."
    ),
}


def _layers(scene: Scene, subject: str) -> Iterator[Layer]:
    if scene.run.has_parcels:
        targets = scene.frame("targets", subject=subject)
        yield Layer("parcel", targets.target, targets.parcel)
    if (regions := scene.frame("target_regions", subject=subject)) is not None:
        for atlas, own in regions.groupby("atlas", sort=False):
            yield Layer(atlas, own.target, own.region)


def _methods(record: RunRecord) -> Iterator[str]:
    if regions := record.study["analyses"]["regions"]:
        atlases = [_KNOWN.get(source, name) for name, source in regions.items()]
        yield f"Accuracy was averaged within {listing(atlases)}."


SECTION = Section(layers=_layers, methods=_methods, references=_REFERENCES)
