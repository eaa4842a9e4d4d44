"""A run's headline figures, as rows of text and as one self-contained page."""

from importlib.resources import files
from typing import Any

import jinja2


def summary_table(record: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row per subject and model; the first two columns are names."""

    def figure(value: float | None) -> str:
        return "-" if value is None else f"{value:.4f}"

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
            figure(row["mean_r"]),
            figure(row["max_r"]),
            f"{row['significant_targets']:,}",
            ceiling(row),
        ]
        for row in record["summary"]
    ]


def render_page(record: dict[str, Any]) -> str:
    source = files("cortiflow.report").joinpath("page.html").read_text("utf-8")
    template = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(source)
    header, rows = summary_table(record)
    return template.render(run=record, header=header, rows=rows)
