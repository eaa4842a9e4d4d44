"""The tasks that take a subject's raw files to responses."""

from dataclasses import dataclass, field

from cortiflow.artifacts import Planned
from cortiflow.data.dataset import ResponseFile, Scan
from cortiflow.data.meshes import MESH_VERTICES
from cortiflow.data.model import Samples
from cortiflow.data.recordings import Moments, Recording, TrialEvents
from cortiflow.data.responses import BLOCK_VALUES, RawFiles
from cortiflow.data.settings import NoSettings
from cortiflow.datasets.artifacts import Ingested, Placed, ResponseFiles, SampleArrays
from cortiflow.datasets.stage import IngestResponses, ingest_responses
from cortiflow.design.artifacts import Responses
from cortiflow.design.cleaning_stage import CLEANED_AT_ONCE, CleanInputs, CleanSettings, clean
from cortiflow.design.responses_stage import (
    BYTES_PER_VALUE,
    MOST_RAW_TARGETS,
    ResponsesInputs,
    ResponsesSettings,
    responses,
)
from cortiflow.glmsingle.artifacts import Betas
from cortiflow.glmsingle.stage import GlmSingleInputs, GlmSingleSettings, glmsingle
from cortiflow.planning.estimates import estimate
from cortiflow.planning.planner import Labels, Planner
from cortiflow.planning.survey import SubjectSurvey, Survey
from cortiflow.surface.artifacts import Mapper
from cortiflow.surface.stage import VALUES_AT_ONCE, CortexInputs, MapperInputs, MapperSettings, mapper, to_cortex

_NO_FILES = ResponseFiles(files=[], right_files=[], mask=None, right_mask=None, atlas={})


@dataclass(frozen=True)
class SessionTrials:
    """A scan session's single-trial betas, and the trials that their rows are."""

    session: str
    n_trials: int
    betas: Betas
    samples: Planned[Samples]
    events: Planned[TrialEvents]


@dataclass(frozen=True)
class SubjectOutputs:
    """What a subject's tasks will write, for all models."""

    targets: Placed
    """In the space that models are fitted in."""
    mapper: Mapper | None
    responses: Responses
    single_trials: list[SessionTrials]


@dataclass
class SubjectTasks:
    """Adds one subject's tasks."""

    survey: Survey
    found: SubjectSurvey
    plan: Planner
    _single_trials: list[SessionTrials] = field(default_factory=list)

    def add(self) -> SubjectOutputs:
        """Add all of them."""
        scans = self.found.subject.scans
        route = self.found.route
        files = [file for scan in scans for file in scan.files]
        on_mesh = route is not None and not self.found.is_projected
        resampled = on_mesh and route is not None and route.name != "subset"
        streamed = all(file.by_columns for file in files) and not resampled and not any(s.recording for s in scans)
        raw = [self._ingest(Scan("", files[:1]), False)] if streamed else [self._ingest(scan, True) for scan in scans]
        to_mesh = self._mapper(raw[0])
        samples = [] if streamed else [self._samples(scan, own) for scan, own in zip(scans, raw, strict=True)]
        if to_mesh and resampled:
            samples = [self._to_cortex(scan, own, to_mesh) for scan, own in zip(scans, samples, strict=True)]
        averaged = self._responses(samples, to_mesh if on_mesh and not resampled else None, files if streamed else [])
        return SubjectOutputs(to_mesh if to_mesh and on_mesh else raw[0], to_mesh, averaged, self._single_trials)

    def _ingest(self, scan: Scan, copies: bool) -> Ingested:
        subject = self.found.subject
        n_columns = subject.parcels.n_columns if subject.parcels else subject.n_targets
        sizes = [4 * file.n_rows * n_columns * copies for file in scan.files]
        whole = 0 if all(file.streams for file in scan.files) else 3 * max(sizes)
        memory = whole + 6 * min(sum(sizes), 4 * BLOCK_VALUES)
        cost = estimate(memory, sum(sizes) * subject.n_targets / n_columns, sum(sizes) * (8 if scan.recording else 1))
        settings = IngestResponses(**self._how_to_read(scan.files).model_dump(), copies=copies)
        return self.plan.add(ingest_responses, settings, self._files(scan.files), self._labels(scan), cost)

    def _how_to_read(self, files: list[ResponseFile]) -> RawFiles:
        subject = self.found.subject
        return RawFiles(
            variables=[file.variable for file in files],
            rows=[(file.skip, file.n_rows) for file in files],
            mask=subject.mask.rule if subject.mask else None,
            centred=subject.may_be_centred,
            atlas=subject.parcels.files["left"].name if subject.parcels else None,
        )

    def _files(self, files: list[ResponseFile]) -> ResponseFiles:
        mask = self.found.subject.mask
        parcels = self.found.subject.parcels
        return ResponseFiles(
            files=[file.location for file in files],
            right_files=[file.right for file in files if file.right],
            mask=mask.location if mask else None,
            right_mask=mask.right if mask else None,
            atlas=parcels.files if parcels else {},
        )

    def _samples(self, scan: Scan, raw: Ingested) -> SampleArrays:
        """Raw time series need `clean` or `glmsingle`; anything else is responses already."""
        if (recording := scan.recording) is None:
            return raw
        if isinstance(recording.samples, Moments):
            return self._clean(scan, recording, recording.samples, raw)
        return self._glmsingle(scan, recording, recording.samples, raw)

    def _clean(self, scan: Scan, recording: Recording, moments: Moments, runs: Ingested) -> SampleArrays:
        assert self.survey.dataset.tr is not None
        settings = CleanSettings(
            trs=recording.trs,
            start_times=recording.start_times,
            common_tr=self.survey.dataset.tr,
            has_drifts=recording.has_drifts,
        )
        inputs = CleanInputs(
            runs=runs, moments=self.plan.table(moments), confounds=self.plan.table(recording.confounds)
        )
        longest = max(file.n_rows for file in scan.files)
        size = 4 * len(moments) * self.found.subject.n_targets
        cost = estimate(24 * longest * CLEANED_AT_ONCE, size, size, size * longest / 2)
        return self.plan.add(clean, settings, inputs, self._labels(scan), cost)

    def _glmsingle(self, scan: Scan, recording: Recording, trials: TrialEvents, runs: Ingested) -> Betas:
        n_volumes = sum(file.n_rows for file in scan.files)
        n_targets = self.found.subject.n_targets
        designs = 1200 * n_volumes * len(trials) / len(scan.files)
        memory = designs + min(self.survey.memory, 40 * n_volumes * min(n_targets, 8192))
        cost = estimate(memory, 4 * len(trials) * n_targets, 8 * n_volumes * n_targets, designs / 12 * n_targets)
        settings = GlmSingleSettings(tr=recording.trs[0], start_times=recording.start_times)
        events = self.plan.table(recording.modelled_trials)
        inputs = GlmSingleInputs(runs=runs, events=events, confounds=self.plan.table(recording.confounds))
        betas = self.plan.add(glmsingle, settings, inputs, self._labels(scan), cost)
        start = sum(session.n_trials for session in self._single_trials)
        samples = self.plan.table(self.found.subject.samples.select(slice(start, start + len(trials))))
        self._single_trials.append(SessionTrials(scan.name, len(trials), betas, samples, self.plan.table(trials)))
        return betas

    def _mapper(self, targets: Placed) -> Mapper | None:
        surface = self.found.surface
        route = self.found.route
        if not (surface and route):
            return None
        n_vertices = 2 * MESH_VERTICES[surface.target_mesh]
        settings = MapperSettings(route=route.name, mesh=surface.target_mesh)
        cost = estimate(300 << 20, 40 * n_vertices, operations=1e10 if route.name in ("subset", "placed") else 3e11)
        return self.plan.add(mapper, settings, MapperInputs(targets=targets, files=route.files), self._labels(), cost)

    def _to_cortex(self, scan: Scan, samples: SampleArrays, to_mesh: Mapper) -> SampleArrays:
        n_rows = len(scan.recording.samples) if scan.recording else sum(file.n_rows for file in scan.files)
        size = 4 * n_rows * self.found.n_targets
        cost = estimate(3 * min(size, 4 * VALUES_AT_ONCE), size, moved=size)
        inputs = CortexInputs(samples=samples, mapper=to_mesh)
        return self.plan.add(to_cortex, NoSettings(), inputs, self._labels(scan), cost)

    def _responses(self, samples: list[SampleArrays], to_mesh: Mapper | None, files: list[ResponseFile]) -> Responses:
        """From stored `samples`, or straight from `files`."""
        raw = self._how_to_read(files) if files else None
        settings = ResponsesSettings(continuous=self.survey.dataset.tr is not None, raw=raw)
        inputs = ResponsesInputs(
            rows=self.plan.table(self.found.rows),
            averaging=self.plan.table(self.found.averaging),
            samples=samples,
            mapper=to_mesh,
            ceilings=list(self.found.subject.ceilings),
            raw=self._files(files) if files else _NO_FILES,
        )
        n_samples = len(self.found.averaging)
        n_targets = self.found.n_targets
        memory = min(self.survey.memory, BYTES_PER_VALUE * n_samples * min(n_targets, MOST_RAW_TARGETS))
        cost = estimate(memory, 4 * len(self.found.rows) * n_targets, moved=4 * n_samples * n_targets)
        return self.plan.add(responses, settings, inputs, self._labels(), cost)

    def _labels(self, scan: Scan | None = None) -> Labels:
        return {"subject": self.found.subject.name} | ({"session": scan.name} if scan and scan.name else {})
