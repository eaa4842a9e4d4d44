"""The report's findings and methods on individual differences."""

from collections.abc import Iterator
from typing import Any

from cortiflow.errors import listing
from cortiflow.report.scene import Scene

_CLEAR_GAP = 0.05
_RESOLVED = 0.25


def transport_findings(scene: Scene) -> Iterator[str]:
    if (devs := scene.frame("transport")) is None:
        return
    details = scene.frame("transport_details")
    if (agreement := details.dev_split_half_unit_trace.mean()) < _RESOLVED:
        yield (
            f"These data hardly resolve tuning: fits to a subject's own two halves reach a dEV of only {agreement:.1%} "
            "at unit trace. Read the individual differences as mostly noise."
        )
    yield (
        f"The group explains {devs.dev.mean():.1%} of a subject's distribution of weights on average "
        f"({devs.dev.min():.1%} to "
        f"{devs.dev.max():.1%}), and {devs.dev_unit_trace.mean():.1%} at unit trace. A subject's own halves "
        f"reach {devs.dev_split_half.mean():.1%}."
    )
    unusual = details.dev_split_half_unit_trace - details.dev_between_halves_unit_trace > _CLEAR_GAP
    yield (
        f"For {unusual.sum()} of {len(devs)} subjects, their own halves agree better than with the others' by over "
        f"{_CLEAR_GAP:g}."
    )
    if len(weak := devs.subject[(devs.dev_unit_trace - devs.dev > _CLEAR_GAP) & (details.relative_variance < 1)]):
        yield (
            f"The dEV of {listing(weak)} is lowered, whatever the tuning, because this feature space predicts their "
            "training data less well than the others'."
        )


def transport_methods(record: dict[str, Any]) -> Iterator[str]:
    if not (settings := record["study"]["analyses"]["transport"]):
        return
    yield (
        "Weights were averaged over delays and scaled to the cross-validated split R² to the power "
        f"{settings['exponent']:g}. "
        f"Each subject's were carried to those of {'a stored group' if settings['group'] else 'all others'} by "
        "Gaussian optimal "
        "transport (Peyré & Cuturi, 2019), which gives the distributional explained variance, dEV (Visconti di "
        "Oleggio Castello "
        "et al., 2025). Intervals are from a jackknife over training folds. The dEV was also taken at unit "
        "trace, and between fits to "
        f"alternate folds. Personal axes were kept at a median reliability of {settings['reliability']:g} over "
        f"{settings['bootstraps']:,} bootstraps of the targets."
    )
    if "vocabulary" in record["tables"]:
        yield "The vocabulary was drawn with UMAP (McInnes et al., 2018)."
    if labels := settings["labels"]:
        yield (
            f"Axes were model-labelled by {labels['model'].rpartition('/')[2]}, by summarise-and-score (Singh et "
            "al., 2023)."
        )
