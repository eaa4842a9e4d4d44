"""The list of a run's figures."""

from collections.abc import Iterator

from cortiflow.analyses.registry import ANALYSES
from cortiflow.report.accuracy_figures import accuracy_figures
from cortiflow.report.comparison_figures import comparison_figures
from cortiflow.report.drawing import Drawn, styled
from cortiflow.report.scene import Scene


def figures(scene: Scene) -> Iterator[Drawn]:
    """Encode each before asking for the next: the style holds only until the last."""
    with styled():
        for some in (accuracy_figures, comparison_figures):
            yield from some(scene)
        for analysis in ANALYSES:
            yield from analysis.section.figures(scene)
