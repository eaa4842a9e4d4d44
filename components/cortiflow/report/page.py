"""A run's headline figures, as rows of text and as one self-contained page."""

from importlib.resources import files
from typing import Any

import jinja2


def summary_table(record: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row per subject and model; the first two columns are names."""

    def ceiling(row: dict[str, Any]) -> str:
        count = row["targets_with_ceiling"]
        return f"{row['median_noise_ceiling']:.2f} ({count:,})" if count else "none"

    significant = f"q < {record['study']['statistics']['fdr']:g}"
    header = ["subject", "model", "targets", "mean r", "max r", significant, "median ceiling (targets)"]
    return header, [
        [
            row["subject"],
            row["model"],
            f"{row['scored_targets']:,}/{row['targets']:,}",
            _figure(row["mean_r"]),
            _figure(row["max_r"]),
            f"{row['significant_targets']:,}",
            ceiling(row),
        ]
        for row in record["summary"]
    ]


def single_trial_table(record: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """Likewise per subject and scan session: the responsive targets' median split-half reliability, by type."""
    header = ["subject", "session", "type", "units", "trials used", "components", *(f"reliability {n}" for n in "BCD")]
    return header, [
        [
            *(row["subject"], row["session"] or "-", row["model"], row["units"]),
            f"{row['trials'] - row['unestimable_trials']:,}/{row['trials']:,}",
            str(row["n_components"]),
            *(_figure(row["reliability"].get(name)) for name in "BCD"),
        ]
        for row in record["single_trials"]
    ]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def render_page(record: dict[str, Any]) -> str:
    source = files("cortiflow.report").joinpath("page.html").read_text("utf-8")
    template = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(source)
    tables = {"Accuracy on the test set": summary_table(record), "Single-trial betas": single_trial_table(record)}
    return template.render(run=record, tables=tables)
