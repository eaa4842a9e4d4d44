"""The tasks that take a subject's raw files to responses."""

from dataclasses import dataclass, field
from typing import Any

from cortiflow.data.dataset import Scan
from cortiflow.data.recordings import Moments, Recording
from cortiflow.datasets.stage import BLOCK_VALUES, IngestResponses
from cortiflow.design.cleaning_stage import CLEANED_AT_ONCE, CleanSettings
from cortiflow.design.responses_stage import BYTES_PER_VALUE, ResponsesSettings
from cortiflow.glmsingle.stage import GlmSingleSettings
from cortiflow.surface.meshes import MESH_VERTICES
from cortiflow.surface.stage import VALUES_AT_ONCE, MapperSettings, NoSettings
from cortiflow.task import TARGET_CHUNK
from cortiflow_pipelines.plan import TaskGraph, estimate, series
from cortiflow_pipelines.survey import SubjectSurvey, Survey


@dataclass
class SubjectTasks:
    """A method per stage, which adds that stage's task and returns its key."""

    survey: Survey
    found: SubjectSurvey
    graph: TaskGraph
    memory: int
    single_trials: list[dict[str, Any]] = field(default_factory=list)

    def keys(self, rows: str) -> dict[str, Any]:
        """Add all the tasks, and return the keys that the subject's results are read from."""
        scans, surface = self.found.subject.scans, self.survey.study.surface
        raw = [self.ingest(scan) for scan in scans]
        samples = [self.samples(scan, key) for scan, key in zip(scans, raw, strict=True)]
        targets, mapper = raw[0], self.mapper(raw[0])
        if mapper and surface and surface.space != "native":
            samples = [self.to_cortex(scan, key, mapper) for scan, key in zip(scans, samples, strict=True)]
            targets = mapper
        responses = self.responses(samples, rows)
        return {"targets": targets, "mapper": mapper, "responses": responses, "single_trials": self.single_trials}

    def ingest(self, scan: Scan) -> str:
        subject = self.found.subject
        sources = series("file", (file.location for file in scan.files))
        sources |= {f"right {number}": file.right for number, file in enumerate(scan.files) if file.right}
        if subject.mask:
            sources["mask"] = subject.mask[0]
        sizes = [4 * file.n_rows * subject.n_targets for file in scan.files]
        whole = 0 if all(file.streams for file in scan.files) else 3 * max(sizes)
        settings = IngestResponses(
            variables=[file.variable for file in scan.files],
            skips=[file.skip for file in scan.files],
            mask=subject.mask[1] if subject.mask else None,
        )
        cost = estimate(
            whole + 6 * min(sum(sizes), 4 * BLOCK_VALUES), sum(sizes), sum(sizes) * (8 if scan.recording else 1)
        )
        return self.graph.add("ingest", settings, self._labels(scan), cost, sources=sources)

    def samples(self, scan: Scan, raw: str) -> str:
        """Raw time series need `clean` or `glmsingle`; anything else is responses already."""
        if (recording := scan.recording) is None:
            return raw
        inputs = {"runs": raw, "confounds": self.graph.table(recording.confounds)}
        if isinstance(recording.samples, Moments):
            return self.clean(scan, recording, {**inputs, "moments": self.graph.table(recording.samples)})
        return self.glmsingle(scan, recording, {**inputs, "events": self.graph.table(recording.samples)})

    def clean(self, scan: Scan, recording: Recording, inputs: dict[str, str]) -> str:
        assert self.survey.dataset.tr is not None
        settings = CleanSettings(
            trs=recording.trs,
            start_times=recording.start_times,
            common_tr=self.survey.dataset.tr,
            has_drifts=recording.has_drifts,
        )
        longest, size = (
            max(file.n_rows for file in scan.files),
            4 * len(recording.samples) * self.found.subject.n_targets,
        )
        cost = estimate(24 * longest * CLEANED_AT_ONCE, size, size, size * longest / 2)
        return self.graph.add("clean", settings, self._labels(scan), cost, inputs)

    def glmsingle(self, scan: Scan, recording: Recording, inputs: dict[str, str]) -> str:
        n_volumes, n_trials, n_targets = (
            sum(f.n_rows for f in scan.files),
            len(recording.samples),
            self.found.subject.n_targets,
        )
        designs = 1200 * n_volumes * n_trials / len(scan.files)
        memory = designs + min(self.memory, 40 * n_volumes * min(n_targets, 8192))
        cost = estimate(memory, 4 * n_trials * n_targets, 8 * n_volumes * n_targets, designs / 12 * n_targets)
        settings = GlmSingleSettings(tr=recording.trs[0], start_times=recording.start_times)
        key = self.graph.add("glmsingle", settings, self._labels(scan), cost, inputs)
        start = sum(session["trials"] for session in self.single_trials)
        trials = self.found.subject.samples.select(slice(start, start + n_trials))
        tables = {"samples": self.graph.table(trials), "events": inputs["events"]}
        self.single_trials.append({"session": scan.name, "trials": n_trials, "glmsingle": key, **tables})
        return key

    def mapper(self, targets: str) -> str | None:
        surface, route = self.survey.study.surface, self.found.route
        if not (surface and route):
            return None
        n_vertices = 2 * MESH_VERTICES[surface.target_mesh]
        settings = MapperSettings(route=route.name, mesh=surface.target_mesh)
        cost = estimate(300 << 20, 40 * n_vertices, operations=3e11)
        return self.graph.add("mapper", settings, self._labels(), cost, {"targets": targets}, route.files)

    def to_cortex(self, scan: Scan, samples: str, mapper: str) -> str:
        n_rows = len(scan.recording.samples) if scan.recording else sum(file.n_rows for file in scan.files)
        size = 4 * n_rows * self.found.n_targets
        cost = estimate(3 * min(size, 4 * VALUES_AT_ONCE), size, moved=size)
        return self.graph.add(
            "to_cortex", NoSettings(), self._labels(scan), cost, {"samples": samples, "mapper": mapper}
        )

    def responses(self, samples: list[str], rows: str) -> str:
        n_samples, n_targets = len(self.found.averaging), self.found.n_targets
        memory = min(self.memory, BYTES_PER_VALUE * n_samples * min(n_targets, 2 * TARGET_CHUNK))
        return self.graph.add(
            "responses",
            ResponsesSettings(continuous=self.survey.dataset.tr is not None),
            self._labels(),
            estimate(memory, 4 * len(self.found.rows) * n_targets, moved=8 * n_samples * n_targets),
            {"rows": rows, "averaging": self.graph.table(self.found.averaging), **series("samples", samples)},
        )

    def _labels(self, scan: Scan | None = None) -> dict[str, str]:
        return {"subject": self.found.subject.name} | ({"session": scan.name} if scan and scan.name else {})
