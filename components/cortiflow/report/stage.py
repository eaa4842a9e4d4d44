"""Stage `report`: all of a run's report and maps that does not depend on when or where it ran."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass

from cortiflow.data.settings import Settings
from cortiflow.record import AnalysisEntry, ResultKeys
from cortiflow.report.settings import ReportOptions
from cortiflow.store.artifact import Artifact
from cortiflow.store.store import json_bytes
from cortiflow.task import Job

CONTENT = "content.json"


class ReportSettings(Settings):
    options: ReportOptions
    fdr: float
    results: list[ResultKeys]
    analyses: list[AnalysisEntry]


@dataclass(frozen=True)
class _Inputs:
    by_key: Mapping[str, Artifact]

    def artifact(self, key: str) -> Artifact:
        return self.by_key[key]


def report(settings: ReportSettings, job: Job) -> None:
    """From an input for every key in the settings, write `content.json`, the maps of r, and summaries."""
    from cortiflow.report.explorer import explorer_data
    from cortiflow.report.figures import figures
    from cortiflow.report.findings import findings
    from cortiflow.report.map_files import map_files
    from cortiflow.report.quality import controls_table
    from cortiflow.report.scene import Scene
    from cortiflow.results import Results

    run = Results(_Inputs(job.inputs), settings.results, settings.analyses, settings.fdr)
    scene = Scene(run, settings.options)
    summary = run.summary()
    drawn = []
    for figure in figures(scene):
        kind = "webp" if figure.has_maps else "svg"
        source = f"data:image/{kind.replace('svg', 'svg+xml')};base64,{base64.b64encode(figure.encoded(kind)).decode()}"
        drawn.append({"name": figure.name, "section": figure.section, "caption": figure.caption, "source": source})
        job.progress(min(0.9, len(drawn) / 25))
    content = {"findings": findings(scene, summary), "figures": drawn, "explorer": explorer_data(scene)}
    content["controls"] = list(controls_table(scene.frame("controls")))
    job.output.write(CONTENT, json_bytes(content))
    for name, data in map_files(run, {"scores": ["r"], "surface_scores": ["r"]}):
        job.output.write(name, data)
    job.output.attributes.update(summary=summary, single_trials=run.single_trial_summary(), tables=run.table_names)
