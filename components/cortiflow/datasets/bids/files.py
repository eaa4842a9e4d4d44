"""BIDS file names and inheritance, from folder listings alone, so that they work on S3 too."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from cortiflow.data.text import read_text
from cortiflow.store.location import Location

VOLUMES = (".nii", ".nii.gz")
_DERIVED_ENTITIES = {"space", "cohort", "res", "den", "desc", "hemi"}
_WITHIN_A_RUN = {"echo", "part"}

RunKey = tuple[tuple[str, str], ...]


def label(text: str) -> str:
    """An entity's value in the form in which it is compared: run-01 is run-1, and letter case does not count.

    Parameters
    ----------
    text : str
    """
    return str(int(text)) if text.isdecimal() else text.casefold()


@dataclass(frozen=True)
class BidsFile:
    """A file, with the parts of its name: `sub-01_task-a_bold.nii.gz` has two entities, a suffix and an extension."""

    location: Location
    entities: dict[str, str]
    suffix: str
    extension: str

    @classmethod
    def parse(cls, location: Location) -> "BidsFile":
        """Split a file's name. Names from before fMRIPrep 1.2 are read as today's.

        Parameters
        ----------
        location : Location
        """
        stem, dot, extension = location.name.partition(".")
        *leading, last = stem.split("_")
        entities = dict(part.split("-", 1) for part in (*leading, last) if "-" in part)
        file = cls(location, entities, "" if "-" in last else last, dot + extension)
        source = next((part for part in leading if part in ("bold", "T1w")), None)
        return _renamed(file, source) if source else file

    @cached_property
    def run(self) -> RunKey:
        """What a raw run, its echoes and all files derived from them have in common."""
        shared = self.entities.keys() - _DERIVED_ENTITIES - _WITHIN_A_RUN
        return tuple(sorted((key, label(self.entities[key])) for key in shared))

    @property
    def is_of_a_run(self) -> bool:
        """Whether it concerns the magnitude images of one subject's task."""
        return {"sub", "task"} <= self.entities.keys() and self.entities.get("part", "mag") == "mag"

    def has(self, entities: dict[str, str]) -> bool:
        """Whether its name has all of some entities.

        Parameters
        ----------
        entities : dict of str to str
            An empty value asks that the name lack the entity.
        """
        return all(label(self.entities.get(key, "")) == label(value) for key, value in entities.items())


def _renamed(file: BidsFile, source: str) -> BidsFile:
    """As fMRIPrep names a file today. Before 1.2 it added to the `source`'s name: `_bold_space-T1w_preproc`."""
    entities = dict(file.entities)
    variant = entities.pop("variant", "preproc")
    suffix, added = {
        "": (source, {}),
        "preproc": (source, {"desc": variant}),
        "brainmask": ("mask", {"desc": "brain"}),
        "roi": ("dseg", {"desc": entities.pop("label", "")}),
        "confounds": ("timeseries", {"desc": "confounds"}),
        "affine": ("xfm", {"from": entities.get("space", source), "to": entities.pop("target", "")}),
    }.get(file.suffix, (file.suffix, {}))
    extension = file.extension
    if extension.startswith((".L.", ".R.")):
        entities["hemi"] = extension[1]
        extension = extension[2:]
    return BidsFile(file.location, entities | added, suffix, extension)


@dataclass(frozen=True)
class Tree:
    """The files that concern one subject, from the top of a dataset down."""

    files: list[BidsFile]

    @classmethod
    def of_subject(cls, root: Location, subject: str) -> "Tree":
        """List the dataset's top folder, and a subject's folders of sessions, `func` and `anat`.

        Parameters
        ----------
        root : Location
        subject : str
            The label, without `sub-`.
        """
        own = root / f"sub-{subject}"
        levels = [own, *(own / name for name in own.names() if name.startswith("ses-"))]
        folders = [root, *levels, *(level / kind for level in levels for kind in ("func", "anat"))]
        return cls([BidsFile.parse(folder / name) for folder in folders for name in folder.names()])

    def with_entities_of(self, raw: "Tree", is_excluded: Callable[[BidsFile], bool]) -> "Tree":
        """These derivatives, with any entities of their raw runs, such as `dir` or `ce`, that their names lack.

        Parameters
        ----------
        raw : Tree
        is_excluded : callable
            Whether the study leaves out a raw file. That decides between runs that fit equally.
        """
        of_runs = [file for file in raw.files if file.is_of_a_run and file.suffix in ("bold", "events")]
        images = [file for file in of_runs if file.extension in VOLUMES]
        described = [file for file in of_runs if file.extension not in VOLUMES]
        preprocessed = {file.run for file in self.files if file.suffix == "bold"}
        sources: dict[RunKey, dict[str, str]] = {}
        for run in {file.run for file in self.files if file.is_of_a_run}:
            # The raw images are often left behind, and then events and sidecars tell of their runs.
            candidates = _extending(images, run) or _extending(described, run)
            if run in preprocessed:
                candidates = [file for file in candidates if file.run == run or file.run not in preprocessed]
                recorded = {file.run for file in candidates if file.extension != ".json"}
                if run in recorded and len(recorded) > 1:  # Its name is complete, and the longer ones are other runs.
                    continue
            sources[run] = _only_run(candidates) or _only_run([file for file in candidates if not is_excluded(file)])
        return Tree([replace(file, entities=sources.get(file.run, {}) | file.entities) for file in self.files])

    def inherited(self, file: BidsFile, suffix: str, extension: str) -> list[BidsFile]:
        """The files that apply to `file`, or to an echo that it was made from, the most specific last.

        Parameters
        ----------
        file : BidsFile
        suffix, extension : str
            Of the files that are wanted, such as `events` and `.tsv`.
        """

        def applies(other: BidsFile) -> bool:
            required = {key: value for key, value in other.entities.items() if key not in _WITHIN_A_RUN}
            return other.entities.get("part", "mag") == "mag" and file.has(required)

        def specificity(other: BidsFile) -> tuple[int, bool, int]:
            return str(other.location).count("/"), file.has(other.entities), len(other.entities)

        found = [other for other in self.files if (other.suffix, other.extension) == (suffix, extension)]
        return sorted(filter(applies, found), key=specificity)

    def sidecar(self, file: BidsFile) -> dict[str, Any]:
        """A run's metadata, merged from all the JSON files that it inherits from.

        Parameters
        ----------
        file : BidsFile
        """
        return {
            key: value for f in self.inherited(file, "bold", ".json") for key, value in read_json(f.location).items()
        }

    def beside(
        self, file: BidsFile, suffixes: tuple[str, ...], extensions: tuple[str, ...], **entities: str
    ) -> BidsFile | None:
        """Another file derived from the same run, and from the same echo if each has its own.

        Parameters
        ----------
        file : BidsFile
        suffixes, extensions : tuple of str
            Any of which the other file may have.
        **entities : str
            All of which it must have.
        """
        alike = [f for f in self.files if f.suffix in suffixes and f.extension in extensions and f.run == file.run]
        echo = {"echo": file.entities.get("echo", "")}
        return max((other for other in alike if other.has(entities)), key=lambda other: other.has(echo), default=None)


def _extending(files: list[BidsFile], run: RunKey) -> list[BidsFile]:
    return [file for file in files if set(run) <= set(file.run)]


def _only_run(files: list[BidsFile]) -> dict[str, str]:
    """The entities of the run that all of `files` concern, if there is such a one."""
    fullest = max(files, key=lambda file: len(file.run), default=None)
    if fullest is None or not all(set(file.run) <= set(fullest.run) for file in files):
        return {}
    return {key: value for key, value in fullest.entities.items() if key in dict(fullest.run)}


def read_json(location: Location) -> dict[str, Any]:
    """Read a file that holds one JSON object.

    Parameters
    ----------
    location : Location
    """
    with location.reading("a JSON object"):
        return dict(json.loads(read_text(location, 16 << 20)))
