"""Opening a finished run."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cortiflow.array_types import Floats
from cortiflow.compute.tiles import Progress, no_progress
from cortiflow.data.dataset import in_parallel
from cortiflow.data.model import column
from cortiflow.data.names import Names
from cortiflow.data.targets import Targets
from cortiflow.errors import InputError
from cortiflow.record import AnalysisEntry, ResultKeys, RunRecord
from cortiflow.stats.ceiling import normalised_correlation
from cortiflow.store.artifact import Artifact, ZarrArray
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow.store.store import Store
from cortiflow.stored_runs import only_study, run_with_id, studies_named
from cortiflow.surface.stored import stored_map

if TYPE_CHECKING:
    from cortiflow.prediction import StoredFit
    from cortiflow.surface.mapping import SurfaceMap


class Artifacts(Protocol):
    def artifact(self, key: str) -> Artifact: ...


def open_run(store: str | PathLike[str] | Location, study: str, run: str | None = None) -> "Run":
    """Open a run's results. Data are read on demand.

    Parameters
    ----------
    store
        A folder or `s3://...`.
    study
        Its name; or where several studies have that name, `NAME-ID` as `cortiflow runs` shows it.
    run
        A run's id. By default the latest that succeeded, with a warning if a later one did not.
    """
    opened = Store(locate(store))
    studies = studies_named(opened, study)
    if run:
        return Run(opened, run_with_id(studies, run).results())
    found = only_study(studies)
    success = found.latest_success()
    if (last := found.runs[-1]) is not success:
        warnings.warn(f"Opening run {success.id} of '{study}'. A later run, {last.id}, {last.outcome}.", stacklevel=2)
    return Run(opened, success.results())


class Results:
    """A run's results. Tables are `pyarrow.Table`s; `to_pandas()` turns one into a data frame."""

    def __init__(self, store: Artifacts, results: list[ResultKeys], analyses: list[AnalysisEntry], fdr: float) -> None:
        self._store = store
        self._results = results
        self._entries = analyses
        self.fdr = fdr
        self.subjects = list(dict.fromkeys(result.subject for result in results))
        self.models = list(dict.fromkeys(result.model for result in results))

    @cached_property
    def scores(self) -> pa.Table:
        """A row per subject, model and target."""
        return self.table("scores")

    @cached_property
    def band_scores(self) -> pa.Table:
        """A row per subject, model, feature space and target, with split scores and the penalty."""
        return self.table("band_scores")

    @cached_property
    def targets(self) -> pa.Table:
        """A row per subject and target: where it is, and whether it has data."""
        return self.table("targets")

    @cached_property
    def surface_scores(self) -> pa.Table:
        """For `space: native`, a row per subject, model and vertex."""
        return self.table("surface_scores")

    @cached_property
    def trials(self) -> pa.Table:
        """For single-trial betas, a row per subject and trial, in the order of `betas`."""
        return self.table("trials")

    @property
    def table_names(self) -> list[str]:
        """The tables that this study has."""
        names = ["scores", "band_scores", "targets"]
        if any(result.project for result in self._results):
            names.append("surface_scores")
        if any(result.single_trials for result in self._results):
            names += ["trials", "single_trial_fits"]
        return names + [name.removesuffix(".parquet") for name in self._analyses if name.endswith(".parquet")]

    def table(self, name: str, **labels: str) -> pa.Table:
        """One of `table_names`. With `subject=`, `model=` and the like, only those rows are read.

        Names match as in a study file: as written, or else in any letter case.
        """
        name = Names(self.table_names).find(name, "table", "this run")
        wanted = {key.lower(): value for key, value in labels.items()}
        known = {key: self._known_name(key, str(value)) for key, value in wanted.items()}
        whole_parts = {key: value for key, value in known.items() if value}
        if not (parts := list(self.table_parts(name, **whole_parts))):
            raise InputError(f"the table {name} has no rows with {labels}.")
        whole = table = pa.concat_tables(parts)
        for key, value in (wanted | whole_parts).items():
            key = Names(table.column_names).find(key, "column", name)
            if key not in whole_parts and pa.types.is_string(whole[key].type):
                value = Names(whole[key].drop_null().unique().to_pylist()).find(str(value), key, f"the table {name}")
            table = table.filter(pc.equal(table[key], value))
        return table

    def subject_named(self, given: str) -> str:
        """One of `subjects`, from its name in any letter case, with or without `sub-`."""
        return self._known_name("subject", str(given)) or Names(self.subjects).find(str(given), "subject")

    def _known_name(self, label: str, given: str) -> str | None:
        """The run's own spelling of a subject or model."""
        if label == "subject":
            other_form = given[len("sub-") :] if given.lower().startswith("sub-") else f"sub-{given}"
            return Names(self.subjects).get(given) or Names(self.subjects).get(other_form)
        return Names(self.models).get(given) if label in ("model", "versus") else None

    def files(self) -> dict[str, bytes]:
        """The results that are no tables."""
        return {name: parts[0][0].read(name) for name, parts in self._analyses.items() if not name.endswith(".parquet")}

    @cached_property
    def _analyses(self) -> dict[str, list[tuple[Artifact, dict[str, str]]]]:
        """By file name, the artifacts that hold a part of a result, each with the labels of its rows."""
        entries = self._entries
        found = defaultdict(list)
        for entry, artifact in zip(entries, in_parallel(self._store.artifact, (e.key for e in entries)), strict=True):
            for name in artifact.attributes.get("results", []):
                found[name].append((artifact, entry.labels))
        return dict(found)

    def table_parts(self, name: str, **wanted: str) -> Iterator[pa.Table]:
        """The same, a subject and model at a time."""

        def is_wanted(labels: dict[str, Any]) -> bool:
            return all(labels.get(key, value) == value for key, value in wanted.items())

        if parts := self._analyses.get(f"{name}.parquet"):
            yield from (_labelled(artifact.table(name), labels) for artifact, labels in parts if is_wanted(labels))
            return
        for result in self._results:
            labels = {"subject": result.subject, "model": result.model}
            if not is_wanted(labels):
                continue
            if name == "scores":
                yield _labelled(self._table(result.stats, "scores"), labels)
            elif name == "band_scores":
                table = self._table(result.stats, "bands")
                features = pa.array(result.features).take(table["band"])
                yield _labelled(table.set_column(0, "feature", features), labels)
            elif name == "surface_scores" and result.project:
                yield _labelled(self._table(result.project, "scores"), labels)
            elif result.model == self.models[0]:
                yield from (_labelled(table, {"subject": result.subject}) for table in self._own_tables(result, name))

    def _own_tables(self, result: ResultKeys, name: str) -> Iterator[pa.Table]:
        """A subject's tables that do not depend on the model."""
        if name == "targets":
            state = self._table(result.responses, "targets").select(["valid", "missing_rows"])
            yield _side_by_side(self._table(result.targets, "targets"), state)
        for session in result.single_trials:
            if name == "trials":
                samples = self._table(session.samples, "table").select(["session", "run", "stimulus", "test"])
                events = self._table(session.events, "table").select(["onset", "duration"])
                yield _side_by_side(samples, events, self._table(session.glmsingle, "trials"))
            elif name == "single_trial_fits":
                yield _labelled(self._table(session.glmsingle, "fits"), {"session": session.session})

    def betas(self, subject: str) -> dict[str, ZarrArray]:
        """By scan session, the lazy (trials, targets) single-trial betas, in the space of the recordings."""
        sessions = self._result(subject, self.models[0]).single_trials
        return {own.session: self._store.artifact(own.glmsingle).array("part-0") for own in sessions}

    def single_trial_summary(self) -> list[dict[str, Any]]:
        """For each scan session, what GLMsingle chose and what each of its steps gained."""
        return [
            {"subject": name, "session": own.session, **self._store.artifact(own.glmsingle).attributes["summary"]}
            for name in self.subjects
            for own in self._result(name, self.models[0]).single_trials
        ]

    def map(self, subject: str, model: str, measure: str = "r") -> Floats:
        """A column of `scores`, or `r_normalised` (r over its ceiling), as (targets,); NaN where undefined."""
        table = self._table(self._result(subject, model).stats, "scores")
        measure = Names([*table.column_names[1:], "r_normalised"]).find(measure, "measure")
        if measure != "r_normalised":
            return column(table, measure)
        return normalised_correlation(column(table, "r"), column(table, "noise_ceiling"))

    def places(self, subject: str) -> Targets:
        """Where a subject's targets are."""
        return Targets.load(self._store.artifact(self._result(subject, self.models[0]).targets))

    def projection(self, subject: str) -> "SurfaceMap | None":
        """For `space: native`, a function from (..., targets) to (..., vertices)."""
        result = self._result(subject, self.models[0])
        return stored_map(self._store.artifact(result.mapper)) if result.mapper and result.project else None

    def image(self, subject: str, model: str, measure: str = "r") -> Any:
        """`map` as a NIfTI image, for responses whose voxel positions are known."""
        import nibabel

        targets = self.places(subject)
        return nibabel.Nifti1Image(
            targets.to_volume(self.map(subject, model, measure).astype(np.float32)), targets.affine
        )

    def weights(
        self, subject: str, model: str, targets: int | Sequence[int] | slice = slice(None), device: str = "auto"
    ) -> dict[str, Floats]:
        """For each feature space, (targets, delays, features) weights; one delay for trials.

        Weights are not stored: they are refitted here at the chosen penalties, so ask for many at once.
        """
        result = self._result(subject, model)
        chosen = np.atleast_1d(np.arange(self._store.artifact(result.responses).array("train").shape[1])[targets])
        weights = self._fit(result, device).weights(chosen)
        n_delays = len(result.delays)
        shaped = [values.reshape(len(chosen), n_delays, values.shape[1] // n_delays) for values in weights]
        return dict(zip(result.features, shaped, strict=True))

    def predict(
        self,
        subject: str,
        model: str,
        features: Mapping[str, Any],
        device: str = "auto",
        progress: Progress = no_progress,
    ) -> Floats:
        """(rows, targets) responses in z units, from each feature space's unscaled (rows, features).

        For continuous data the rows are one run's samples, not yet delayed.
        """
        result = self._result(subject, model)
        values = [features[Names(features).find(name, "feature space")] for name in result.features]
        return self._fit(result, device).predict(values, result.delays, progress)

    def _fit(self, result: ResultKeys, device: str) -> "StoredFit":
        from cortiflow.prediction import StoredFit

        factors, responses, stats = map(self._store.artifact, (result.factorize, result.responses, result.stats))
        return StoredFit(factors, list(map(self._store.artifact, result.designs)), responses, stats, device)

    def summary(self) -> list[dict[str, Any]]:
        """Headline figures per subject and model, with the counts of targets that they cover."""
        summaries = []
        for result in self._results:
            table = self._table(result.stats, "scores")
            ceilings = table["noise_ceiling"].drop_null().to_numpy()
            significant = column(table, "q") < self.fdr
            bands = self._table(result.stats, "bands")
            scores, at_edge = (
                column(bands, name).reshape(-1, len(table))[:, significant] for name in ("cv_r2", "alpha_at_edge")
            )
            at_edge = np.take_along_axis(at_edge, scores.argmax(0)[None], 0)
            summaries.append(
                {
                    "subject": result.subject,
                    "model": result.model,
                    "form": self._store.artifact(result.factorize).attributes["form"],
                    "targets": len(table),
                    "scored_targets": pc.count(table["r"]).as_py(),
                    "mean_r": pc.mean(table["r"]).as_py(),
                    "max_r": pc.max(table["r"]).as_py(),
                    "mean_r2": pc.mean(table["r2"]).as_py(),
                    "significant_targets": int(significant.sum()),
                    "excluded_targets": table["cv_r2"].null_count,
                    "share_at_edge": float(at_edge.mean()) if at_edge.size else None,
                    "median_noise_ceiling": float(np.median(ceilings)) if len(ceilings) else None,
                    "targets_with_ceiling": len(ceilings),
                }
            )
        return summaries

    def _result(self, subject: str, model: str) -> ResultKeys:
        wanted = self.subject_named(subject), Names(self.models).find(model, "model")
        return next(result for result in self._results if (result.subject, result.model) == wanted)

    def _table(self, key: str, name: str) -> pa.Table:
        return self._store.artifact(key).table(name)


class Run(Results):
    """A finished run: its results, and its record."""

    def __init__(self, store: Artifacts, record: RunRecord) -> None:
        super().__init__(store, record.results, record.analyses, record.fdr)
        self.recorded = record
        """The content of `run.json`, with types."""

    def __repr__(self) -> str:
        return f"<Run {self.recorded.id} of {self.recorded.name}: {self.subjects} × {self.models}>"

    @cached_property
    def record(self) -> dict[str, Any]:
        """The content of `run.json`, as a plain dictionary."""
        return self.recorded.as_json()


def _labelled(table: pa.Table, labels: dict[str, str]) -> pa.Table:
    for position, (name, value) in enumerate(labels.items()):
        table = table.add_column(position, name, pa.repeat(value, len(table)))
    return table


def _side_by_side(*tables: pa.Table) -> pa.Table:
    return pa.table({name: table[name] for table in tables for name in table.column_names})
