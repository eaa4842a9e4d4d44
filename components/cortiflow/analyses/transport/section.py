"""The report's part on individual differences."""

from collections.abc import Iterator

from cortiflow.analyses.transport.figures import transport_figures
from cortiflow.analyses.transport.text import transport_findings, transport_methods
from cortiflow.report.scene import Scene
from cortiflow.report.section import Layer, Section

_TUNING = ["axis_1", "axis_2", "axis_3", "red", "green", "blue"]
_REFERENCES = {
    "McInnes et al., 2018": "UMAP: uniform manifold approximation and projection. arXiv:1802.03426.",
    "Peyré & Cuturi, 2019": "Computational optimal transport. Foundations and Trends in Machine Learning 11.",
    "Singh et al., 2023": (
        "Explaining black box text modules in natural language with language models. arXiv:2305.09863."
    ),
    "Visconti di Oleggio Castello et al., 2025": (
        "Individual differences shape conceptual representation in the brain. bioRxiv, doi:10.1101/2025.08.22.671848."
    ),
}


def _layers(scene: Scene, subject: str) -> Iterator[Layer]:
    if (tuning := scene.frame("transport_maps", subject=subject)) is not None:
        words = scene.frame("categories").set_index("category").words
        tuning = tuning[tuning.opacity > 0.05]
        yield Layer("tuned to", tuning.target, tuning.category.map(words))


SECTION = Section(
    findings=transport_findings,
    figures=transport_figures,
    layers=_layers,
    methods=transport_methods,
    has_own_paragraph=True,
    references=_REFERENCES,
    maps={
        "transport_maps": ["dev", "variability", "opacity", *_TUNING],
        "transport_group_map": ["variability", "tuning_variance", "opacity", *_TUNING],
    },
)
