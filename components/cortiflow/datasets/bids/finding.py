"""Which of a subject's files a study uses."""

from dataclasses import dataclass

from cortiflow.data.dataset import Anatomy
from cortiflow.data.masks import Mask
from cortiflow.data.names import Names
from cortiflow.datasets.bids.files import BidsFile, Tree
from cortiflow.datasets.bids.runs import run_name
from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location

_VOLUMES = (".nii", ".nii.gz")


class Incomplete(InputError):
    """A subject whose files have not all arrived."""


@dataclass(frozen=True)
class SubjectFiles:
    name: str
    raw: Tree
    derived: Tree
    freesurfer: Location | None

    def bolds(
        self, tasks: list[str] | None, space: str | None, resolution: str | None, exclude: list[str]
    ) -> list[tuple[BidsFile, BidsFile | None]]:
        """Each run's time series, with the right hemisphere's if it has two files, by session and run."""
        excluded = list(map(_entities, exclude))
        tasks = tasks and [task.removeprefix("task-") for task in tasks]
        if not all(excluded):
            raise InputError("each item of 'exclude' must be BIDS entities, such as sub-01_run-3.")

        def wanted(file: BidsFile) -> bool:
            single = file.entities.get("part", "mag") == "mag" and "echo" not in file.entities
            of_task = any(file.has({"task": task}) for task in tasks or [file.entities.get("task", "")])
            return single and of_task and "sub" in file.entities and not any(map(file.has, excluded))

        found = [file for file in self.derived.files if _is_bold(file) and wanted(file)]
        if not found:
            raise Incomplete(f"sub-{self.name} has no preprocessed runs{f' of {listing(tasks)}' if tasks else ''}.")
        found = _one_value(_one_value(found, "space", "space", space), "res", "resolution", resolution)
        by_run: dict[tuple[tuple[str, str], ...], list[BidsFile]] = {}
        for file in found:
            by_run.setdefault(file.run, []).append(file)
        expected = [
            f for f in self.raw.files if f.suffix in ("bold", "events") and f.extension != ".json" and wanted(f)
        ]
        if lacking := sorted({run_name(e) for e in expected if not any(file.has(e.entities) for file in found)}):
            raise Incomplete(f"these runs are not preprocessed in that space: {listing(lacking)}. See 'exclude'.")
        return [_pair(files) for _, files in sorted(by_run.items(), key=lambda item: _natural_order(dict(item[0])))]

    def unmatched(self, exclude: list[str]) -> set[str]:
        """Those of `exclude` that name none of this subject's files."""
        files = [*self.raw.files, *self.derived.files]
        return {text for text in exclude if not any(file.has(_entities(text)) for file in files)}

    def mask(self, bold: BidsFile, ribbon: bool) -> Mask | None:
        """The cortical ribbon, or else the brain mask, in the space of a run's volumes."""
        place = {key: bold.entities.get(key, "") for key in ("space", "res")}
        desc, suffix = ("aparcaseg", "dseg") if ribbon else ("brain", "mask")
        if found := self.derived.beside(bold, (suffix,), bold.extension, desc=desc, **place):
            return Mask(found.location, "cortex" if ribbon else "nonzero")
        for file in self.derived.files if ribbon and place["space"] == "T1w" else []:
            anatomical = file.extension in _VOLUMES and file.has({"space": "", "task": ""})
            if anatomical and file.entities.get("desc") in ("ribbon", "aparcaseg"):
                return Mask(file.location, "nonzero" if file.suffix == "mask" else "cortex")
        return None

    def anatomy(self, bold: BidsFile) -> Anatomy:
        space = bold.entities.get("space", "the space of the functional runs")
        if space != "T1w":
            return Anatomy("mni" if space.startswith("MNI152") else space, self.freesurfer)
        # It resamples images from T1w to FreeSurfer's space, so it takes points the other way.
        transforms = (
            f for f in self.derived.files if f.extension == ".txt" and f.has({"from": "T1w", "to": "fsnative"})
        )
        return Anatomy(
            "anatomical", self.freesurfer, {"transform": found.location} if (found := next(transforms, None)) else {}
        )


def _entities(text: str) -> dict[str, str]:
    return dict(part.split("-", 1) for part in text.lower().split("_") if "-" in part)


def _is_bold(file: BidsFile) -> bool:
    if file.extension in _VOLUMES:
        return file.suffix == "bold" and file.has({"desc": "preproc"})
    return file.extension in (".func.gii", ".dtseries.nii") and file.suffix in ("bold", "") and "task" in file.entities


def _one_value(files: list[BidsFile], entity: str, setting: str, chosen: str | None) -> list[BidsFile]:
    values = sorted({file.entities.get(entity, "func") for file in files})
    if chosen is None and len(values) > 1:
        raise InputError(f"the runs come in several versions. Set '{setting}' to one of: {listing(values)}.")
    if (value := values[0] if chosen is None else Names(values).get(chosen)) is None:
        raise Incomplete(f"no run has the {setting} '{chosen}', only: {listing(values)}.")
    return [file for file in files if file.entities.get(entity, "func") == value]


def _pair(files: list[BidsFile]) -> tuple[BidsFile, BidsFile | None]:
    sides = {file.entities.get("hemi"): file for file in files}
    if len(sides) < len(files):
        raise InputError(f"{run_name(files[0])} has several files: {listing(file.location.name for file in files)}.")
    if None in sides:
        return sides[None], None
    if set(sides) != {"L", "R"}:
        raise Incomplete(f"{files[0].location} has no file of the other hemisphere beside it.")
    return sides["L"], sides["R"]


def _natural_order(entities: dict[str, str]) -> list[str]:
    return [entities.get(key, "").zfill(12) for key in ("ses", "task", "run")] + sorted(entities.values())
