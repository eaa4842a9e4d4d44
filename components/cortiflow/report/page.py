"""The report as one self-contained page."""

import base64
import hashlib
import json
from collections import defaultdict
from importlib.resources import files
from typing import Any

import jinja2

from cortiflow.record import RunRecord
from cortiflow.report import tables
from cortiflow.report.methods import methods


def render_page(record: RunRecord, content: dict[str, Any]) -> str:
    """From a run's record, and what its stage `report` drew."""
    source, script = (
        files("cortiflow.report").joinpath(name).read_text("utf-8") for name in ("page.html", "explorer.js")
    )
    template = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(source)
    sections = defaultdict(list)
    (paragraphs, references) = methods(record)
    for figure in content["figures"]:
        sections[figure["section"]].append(figure)
    return template.render(
        run=record,
        content=content,
        sections=sections,
        data=tables.data_table(record),
        fits=tables.summary_table(record.summary, record.fdr),
        single_trials=tables.single_trial_table(record.single_trials),
        tasks=tables.task_table(record),
        methods=paragraphs,
        references=references,
        study=json.dumps(record.study, indent=2, ensure_ascii=False),
        script=script,
        script_hash="sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
