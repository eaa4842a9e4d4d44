"""The report's findings and methods on individual differences."""

from collections.abc import Iterator
from typing import Any

from cortiflow.analyses.transport.noise.difference import COARSEST, LEVEL, WEAK
from cortiflow.analyses.transport.noise.signal import N_DRAWS
from cortiflow.errors import listing
from cortiflow.record import RunRecord
from cortiflow.report.scene import Scene

_CLEAR_GAP = 0.05


def transport_findings(scene: Scene) -> Iterator[str]:
    """Sentences on the dEV, the verdicts and the categories.

    Parameters
    ----------
    scene : Scene
    """
    if (devs := scene.frame("transport")) is None:
        return
    details = scene.frame("transport_details")
    yield (
        f"The group explains {devs.dev.mean():.1%} of a subject's distribution of weights on average "
        f"({devs.dev.min():.1%} to {devs.dev.max():.1%}), and {devs.dev_unit_trace.mean():.1%} at unit trace. "
        f"A subject's own halves reach {devs.dev_split_half.mean():.1%}."
    )
    if len(weak := devs.subject[(devs.dev_unit_trace - devs.dev > _CLEAR_GAP) & (details.relative_variance < 1)]):
        yield (
            f"The dEV of {listing(weak)} is lowered, whatever the tuning, because this feature space predicts their "
            "training data less well than the others'."
        )
    yield from _verdicts(devs, details)
    categories = scene.frame("categories")
    if len(more := categories[(categories.q_across_subjects < 0.05) & (categories.share > categories.expected)]):
        yield (
            f"Subjects differ most in tuning to {listing(f'“{words}”' for words in more.words)}: more than an even "
            "share of their differences lies there, at q < 0.05 across subjects."
        )


def _verdicts(devs: Any, details: Any) -> Iterator[str]:
    if devs.verdict.isna().all():
        yield "The stored group does not say how noisy it is, so no difference from it was tested."
        return
    if len(unusual := devs.subject[devs.verdict == "unusual"]):
        yield (
            f"The tuning of {len(unusual)} of {len(devs)} subjects differs from the others' beyond noise "
            f"({listing(unusual)}), and {(details.reliable_axes > 0).sum()} have a reliable personal axis."
        )
    else:
        yield "No subject's tuning differs from the others' beyond noise."
    if len(noisy := devs.subject[devs.verdict == "noisy"]):
        yield f"The signal of {listing(noisy)} is too weak to call their tuning typical."


def transport_methods(record: RunRecord) -> Iterator[str]:
    """The methods paragraph, with this run's settings.

    Parameters
    ----------
    record : RunRecord
    """
    if not (settings := record.study["analyses"]["transport"]):
        return
    yield (
        "Weights were averaged over delays and scaled to the cross-validated split R² to the power "
        f"{settings['exponent']:g}. "
        f"Each subject's were carried to those of {'a stored group' if settings['group'] else 'all others'} by "
        "Gaussian optimal transport (Peyré & Cuturi, 2019), which gives the distributional explained variance, dEV "
        "(Visconti di Oleggio Castello et al., 2025). Intervals are from a jackknife over training folds. The dEV was "
        "also taken at unit trace, and between fits to alternate folds."
    )
    yield (
        "To tell tuning from noise, the covariance of each subject's tuning was estimated without bias, from "
        "least-squares fits to separate folds on the features' leading components, and transported at unit trace. The "
        f"largest variance of the residuals along any axis was tested against {N_DRAWS} draws of the subject's and the "
        "group's noise, by a wild bootstrap over frequencies. Members who stood out counted for less in the group. A "
        f"subject was unusual at p ≤ {LEVEL:g}, and otherwise noisy if their signal-to-noise ratio was under {WEAK:g} "
        f"of the others' or noise could move over {COARSEST:.0%} of the variance along an axis. Personal axes had to "
        f"pass that test, and to have a median reliability of {settings['reliability']:g} over "
        f"{settings['bootstraps']:,} bootstraps of the targets. Variability was mapped on the axes that passed the "
        "test, and categories' shares of it were tested against the same draws."
    )
    if "vocabulary" in record.tables:
        yield "The vocabulary was drawn with UMAP (McInnes et al., 2018)."
    if labels := settings["labels"]:
        yield (
            f"Axes were model-labelled by {labels['model'].rpartition('/')[2]}, by summarise-and-score (Singh et "
            "al., 2023)."
        )
