"""Which of a subject's files a study uses."""

from collections.abc import Callable
from dataclasses import dataclass

from cortiflow.data.dataset import Anatomy
from cortiflow.data.masks import Mask
from cortiflow.data.names import Names
from cortiflow.datasets.bids.files import VOLUMES, BidsFile, RunKey, Tree
from cortiflow.datasets.bids.runs import run_name
from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location

_MESH_OF_DENSITY = {"10k": "fsaverage5", "41k": "fsaverage6"}


class Incomplete(InputError):
    """A subject whose files have not all arrived."""


@dataclass(frozen=True)
class SubjectFiles:
    """One subject's raw files and fMRIPrep's derivatives of them."""

    name: str
    raw: Tree
    derived: Tree
    freesurfer: Location | None

    @classmethod
    def find(
        cls, name: str, root: Location, derived: Location, freesurfer: Location | None, exclude: list[str]
    ) -> "SubjectFiles":
        """List a subject's files.

        Parameters
        ----------
        name : str
            The label, without `sub-`.
        root, derived : Location
            The raw dataset, and fMRIPrep's output.
        freesurfer : Location or None
            The subjects folder.
        exclude : list of str
            The runs that the study leaves out, by their entities.
        """
        raw = Tree.of_subject(root, name)
        own = Tree.of_subject(derived, name).with_entities_of(raw, lambda file: _is_excluded(file, exclude))
        return cls(name, raw, own, freesurfer)

    def bolds(
        self, tasks: list[str] | None, space: str | None, resolution: str | None, exclude: list[str]
    ) -> list[tuple[BidsFile, BidsFile | None]]:
        """Each run's time series, with the right hemisphere's if it has two files, by session and run.

        Parameters
        ----------
        tasks, space, resolution, exclude
            As the settings of `Bids`.

        Raises
        ------
        Incomplete
            If a run that is wanted has not been preprocessed.
        """
        tasks = tasks and [task.removeprefix("task-") for task in tasks]
        if not all(map(_entities, exclude)):
            raise InputError("each item of 'exclude' must be BIDS entities, such as sub-01_run-3.")

        def wanted(file: BidsFile) -> bool:
            of_task = not tasks or any(file.has({"task": task}) for task in tasks)
            return file.is_of_a_run and of_task and not _is_excluded(file, exclude)

        found = list(filter(wanted, self.preprocessed()))
        if not found:
            raise Incomplete(f"sub-{self.name} has no preprocessed runs{f' of {listing(tasks)}' if tasks else ''}.")
        found = _one_value(found, space_of, "space", space)
        found = _one_value(found, resolution_of, "resolution", resolution)
        by_run: dict[RunKey, list[BidsFile]] = {}
        for file in found:
            by_run.setdefault(file.run, []).append(file)
        expected = [
            f for f in self.raw.files if f.suffix in ("bold", "events") and f.extension != ".json" and wanted(f)
        ]
        if lacking := sorted({run_name(e) for e in expected if not any(set(e.run) <= set(run) for run in by_run)}):
            raise Incomplete(f"these runs are not preprocessed in that space: {listing(lacking)}. See 'exclude'.")
        return [_pair(files) for _, files in sorted(by_run.items(), key=lambda item: _natural_order(dict(item[0])))]

    def preprocessed(self) -> list[BidsFile]:
        """The time series in all spaces. A run's echoes count only if they were not combined."""
        found = [file for file in self.derived.files if _is_bold(file) and file.is_of_a_run]
        combined = {file.run for file in found if "echo" not in file.entities}
        return [file for file in found if "echo" not in file.entities or file.run not in combined]

    def unmatched(self, exclude: list[str]) -> set[str]:
        """The exclusions that name none of this subject's files.

        Parameters
        ----------
        exclude : list of str
        """
        files = [*self.raw.files, *self.derived.files]
        return {text for text in exclude if not any(file.has(_entities(text)) for file in files)}

    def mask(self, bold: BidsFile, ribbon: bool) -> Mask | None:
        """A mask in the space of a run's volumes; None if there is no such file.

        Parameters
        ----------
        bold : BidsFile
        ribbon : bool
            True for the cortical ribbon, and False for the brain mask.
        """
        place = {key: bold.entities.get(key, "") for key in ("space", "res")}
        desc = "aparcaseg" if ribbon else "brain"
        suffix = "dseg" if ribbon else "mask"
        if found := self.derived.beside(bold, (suffix,), VOLUMES, desc=desc, **place):
            return Mask(found.location, "cortex" if ribbon else "nonzero")
        for file in self._anatomical(bold) if ribbon and place["space"] == "T1w" else []:
            in_t1w = file.extension in VOLUMES and file.has({"space": ""})
            if in_t1w and file.entities.get("desc") in ("ribbon", "aparcaseg"):
                return Mask(file.location, "nonzero" if file.suffix == "mask" else "cortex")
        return None

    def anatomy(self, bold: BidsFile) -> Anatomy:
        """The space that a run is in, and the files that lead from it to the cortex.

        Parameters
        ----------
        bold : BidsFile
        """
        space = bold.entities.get("space", "the space of the functional runs")
        if space == "fsaverage":
            space = _MESH_OF_DENSITY.get(bold.entities.get("den", ""), space)
        if space != "T1w":
            return Anatomy("mni" if space.startswith("MNI152") else space, self.freesurfer)
        # It resamples images from T1w to FreeSurfer's space, so it takes points the other way.
        transforms = (
            f for f in self._anatomical(bold) if f.extension == ".txt" and f.has({"from": "T1w", "to": "fsnative"})
        )
        return Anatomy(
            "anatomical", self.freesurfer, {"transform": found.location} if (found := next(transforms, None)) else {}
        )

    def _anatomical(self, bold: BidsFile) -> list[BidsFile]:
        """The files of no task; first those of the run's own scan session, as each may have its own anatomy."""
        session = {"ses": bold.entities.get("ses", "")}
        files = [file for file in self.derived.files if "task" not in file.entities]
        return sorted(files, key=lambda file: not file.has(session))


def space_of(file: BidsFile) -> str:
    """The value of the setting `space` that chooses a file.

    Parameters
    ----------
    file : BidsFile
    """
    return file.entities.get("space", "func")


def resolution_of(file: BidsFile) -> str:
    """The value of the setting `resolution` that chooses a file.

    Parameters
    ----------
    file : BidsFile
    """
    return file.entities.get("res") or file.entities.get("den", "func")


def _is_excluded(file: BidsFile, exclude: list[str]) -> bool:
    return any(file.has(_entities(text)) for text in exclude)


def _entities(text: str) -> dict[str, str]:
    return dict(part.split("-", 1) for part in text.lower().split("_") if "-" in part)


def _is_bold(file: BidsFile) -> bool:
    if file.extension in VOLUMES:
        return file.suffix == "bold" and file.has({"desc": "preproc"})
    return file.extension in (".func.gii", ".dtseries.nii") and file.suffix in ("bold", "")


def _one_value(
    files: list[BidsFile], value_of: Callable[[BidsFile], str], setting: str, chosen: str | None
) -> list[BidsFile]:
    values = sorted(set(map(value_of, files)))
    if chosen is None and len(values) > 1:
        raise InputError(f"the runs come in several versions. Set '{setting}' to one of: {listing(values)}.")
    if (value := values[0] if chosen is None else Names(values).get(chosen)) is None:
        raise Incomplete(f"no run has the {setting} '{chosen}', only: {listing(values)}.")
    return [file for file in files if value_of(file) == value]


def _pair(files: list[BidsFile]) -> tuple[BidsFile, BidsFile | None]:
    sides = {file.entities.get("hemi"): file for file in files}
    if len(sides) < len(files):
        names = listing(file.location.name for file in files)
        advice = " To keep one echo, list the others in 'exclude', as echo-1." * ("echo" in files[0].entities)
        raise InputError(f"{run_name(files[0])} has several files: {names}.{advice}")
    if None in sides:
        return sides[None], None
    if set(sides) != {"L", "R"}:
        raise Incomplete(f"{files[0].location} has no file of the other hemisphere beside it.")
    return sides["L"], sides["R"]


def _natural_order(entities: dict[str, str]) -> list[str]:
    return [entities.get(key, "").zfill(12) for key in ("ses", "task", "run")] + sorted(entities.values())
