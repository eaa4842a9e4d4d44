"""The tasks that take a subject's raw files to responses."""

from dataclasses import dataclass, field
from typing import Any

from cortiflow.data.dataset import ResponseFile, Scan
from cortiflow.data.meshes import MESH_VERTICES
from cortiflow.data.recordings import Moments, Recording
from cortiflow.data.responses import BLOCK_VALUES, RawFiles
from cortiflow.data.settings import NoSettings
from cortiflow.datasets.stage import IngestResponses
from cortiflow.design.cleaning_stage import CLEANED_AT_ONCE, CleanSettings
from cortiflow.design.responses_stage import BYTES_PER_VALUE, MOST_RAW_TARGETS, ResponsesSettings
from cortiflow.glmsingle.stage import GlmSingleSettings
from cortiflow.store.location import Location
from cortiflow.surface.stage import VALUES_AT_ONCE, MapperSettings
from cortiflow_pipelines.plan import TaskGraph, estimate, series
from cortiflow_pipelines.planning.survey import SubjectSurvey, Survey


@dataclass
class SubjectTasks:
    """A method per stage, which adds that stage's task and returns its key."""

    survey: Survey
    found: SubjectSurvey
    graph: TaskGraph
    single_trials: list[dict[str, Any]] = field(default_factory=list)

    def keys(self) -> dict[str, Any]:
        """Add all the tasks, and return the keys that the subject's results are read from."""
        scans, route = self.found.subject.scans, self.found.route
        files = [file for scan in scans for file in scan.files]
        on_mesh = route is not None and not self.found.is_projected
        resampled = on_mesh and route is not None and route.name != "subset"
        streamed = all(file.by_columns for file in files) and not resampled and not any(s.recording for s in scans)
        raw = [self.ingest(Scan("", files[:1]), False)] if streamed else [self.ingest(scan, True) for scan in scans]
        mapper = self.mapper(raw[0])
        samples = [] if streamed else [self.samples(scan, key) for scan, key in zip(scans, raw, strict=True)]
        if mapper and resampled:
            samples = [self.to_cortex(scan, key, mapper) for scan, key in zip(scans, samples, strict=True)]
        inputs = series("samples", samples) | ({"mapper": mapper} if mapper and on_mesh and not resampled else {})
        responses = self.responses(inputs, files if streamed else [])
        targets = mapper if on_mesh else raw[0]
        return {"targets": targets, "mapper": mapper, "responses": responses, "single_trials": self.single_trials}

    def ingest(self, scan: Scan, copies: bool) -> str:
        raw, sources = self._raw(scan.files)
        sizes = [4 * file.n_rows * self.found.subject.n_targets * copies for file in scan.files]
        whole = 0 if all(file.streams for file in scan.files) else 3 * max(sizes)
        cost = estimate(
            whole + 6 * min(sum(sizes), 4 * BLOCK_VALUES), sum(sizes), sum(sizes) * (8 if scan.recording else 1)
        )
        settings = IngestResponses(**raw.model_dump(), copies=copies)
        return self.graph.add("ingest", settings, self._labels(scan), cost, sources=sources)

    def _raw(self, files: list[ResponseFile]) -> tuple[RawFiles, dict[str, Location]]:
        mask, sources = self.found.subject.mask, series("file", (file.location for file in files))
        sources |= {f"right {number}": file.right for number, file in enumerate(files) if file.right}
        variables, rows = [file.variable for file in files], [(file.skip, file.n_rows) for file in files]
        centred = self.found.subject.may_be_centred
        raw = RawFiles(variables=variables, rows=rows, mask=mask and mask.rule, centred=centred)
        return raw, sources | (mask.sources() if mask else {})

    def samples(self, scan: Scan, raw: str) -> str:
        """Raw time series need `clean` or `glmsingle`; anything else is responses already."""
        if (recording := scan.recording) is None:
            return raw
        inputs = {"runs": raw, "confounds": self.graph.table(recording.confounds)}
        if isinstance(recording.samples, Moments):
            return self.clean(scan, recording, {**inputs, "moments": self.graph.table(recording.samples)})
        return self.glmsingle(scan, recording, {**inputs, "events": self.graph.table(recording.modelled_trials)})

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
        memory = designs + min(self.survey.memory, 40 * n_volumes * min(n_targets, 8192))
        cost = estimate(memory, 4 * n_trials * n_targets, 8 * n_volumes * n_targets, designs / 12 * n_targets)
        settings = GlmSingleSettings(tr=recording.trs[0], start_times=recording.start_times)
        key = self.graph.add("glmsingle", settings, self._labels(scan), cost, inputs)
        start = sum(session["trials"] for session in self.single_trials)
        trials = self.found.subject.samples.select(slice(start, start + n_trials))
        tables = {"samples": self.graph.table(trials), "events": self.graph.table(recording.samples)}
        self.single_trials.append({"session": scan.name, "trials": n_trials, "glmsingle": key, **tables})
        return key

    def mapper(self, targets: str) -> str | None:
        surface, route = self.found.surface, self.found.route
        if not (surface and route):
            return None
        n_vertices = 2 * MESH_VERTICES[surface.target_mesh]
        settings = MapperSettings(route=route.name, mesh=surface.target_mesh)
        cost = estimate(300 << 20, 40 * n_vertices, operations=1e10 if route.name in ("subset", "placed") else 3e11)
        return self.graph.add("mapper", settings, self._labels(), cost, {"targets": targets}, route.files)

    def to_cortex(self, scan: Scan, samples: str, mapper: str) -> str:
        n_rows = len(scan.recording.samples) if scan.recording else sum(file.n_rows for file in scan.files)
        size = 4 * n_rows * self.found.n_targets
        cost = estimate(3 * min(size, 4 * VALUES_AT_ONCE), size, moved=size)
        return self.graph.add(
            "to_cortex", NoSettings(), self._labels(scan), cost, {"samples": samples, "mapper": mapper}
        )

    def responses(self, inputs: dict[str, str], files: list[ResponseFile]) -> str:
        """From stored samples among the `inputs`, or straight from `files`."""
        n_samples, n_targets = len(self.found.averaging), self.found.n_targets
        raw, sources = self._raw(files) if files else (None, {})
        memory = min(self.survey.memory, BYTES_PER_VALUE * n_samples * min(n_targets, MOST_RAW_TARGETS))
        return self.graph.add(
            "responses",
            ResponsesSettings(continuous=self.survey.dataset.tr is not None, raw=raw),
            self._labels(),
            estimate(memory, 4 * len(self.found.rows) * n_targets, moved=4 * n_samples * n_targets),
            {"rows": self.graph.table(self.found.rows), "averaging": self.graph.table(self.found.averaging), **inputs},
            sources | series("ceiling", self.found.subject.ceilings),
        )

    def _labels(self, scan: Scan | None = None) -> dict[str, str]:
        return {"subject": self.found.subject.name} | ({"session": scan.name} if scan and scan.name else {})
