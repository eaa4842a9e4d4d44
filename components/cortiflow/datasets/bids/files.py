"""BIDS file names and inheritance, from folder listings alone, so that they work on S3 too."""

import json
from dataclasses import dataclass
from typing import Any

from cortiflow.data.text import read_text
from cortiflow.store.location import Location

_DERIVED_ENTITIES = {"space", "cohort", "res", "den", "desc", "hemi"}


def label(text: str) -> str:
    """An entity's value for comparing: run-01 is run-1."""
    return str(int(text)) if text.isdecimal() else text.casefold()


@dataclass(frozen=True)
class BidsFile:
    location: Location
    entities: dict[str, str]
    suffix: str
    extension: str

    @classmethod
    def parse(cls, location: Location) -> "BidsFile":
        stem, dot, extension = location.name.partition(".")
        parts = [part.partition("-") for part in stem.split("_")]
        entities = {key: value for key, dash, value in parts if dash}
        return cls(location, entities, "" if parts[-1][1] else parts[-1][0], dot + extension)

    @property
    def run(self) -> tuple[tuple[str, str], ...]:
        """What a raw run and all files derived from it have in common."""
        return tuple(sorted((k, label(v)) for k, v in self.entities.items() if k not in _DERIVED_ENTITIES))

    def has(self, entities: dict[str, str]) -> bool:
        return all(label(self.entities.get(key, "")) == label(value) for key, value in entities.items())


@dataclass(frozen=True)
class Tree:
    """The files that concern one subject, from the top of a dataset down."""

    files: list[BidsFile]

    @classmethod
    def of_subject(cls, root: Location, subject: str) -> "Tree":
        own = root / f"sub-{subject}"
        levels = [own, *(own / name for name in own.names() if name.startswith("ses-"))]
        folders = [root, *levels, *(level / kind for level in levels for kind in ("func", "anat"))]
        return cls([BidsFile.parse(folder / name) for folder in folders for name in folder.names()])

    def inherited(self, file: BidsFile, suffix: str, extension: str) -> list[BidsFile]:
        """The files that apply to `file`, the most specific last."""
        found = [f for f in self.files if (f.suffix, f.extension) == (suffix, extension) and file.has(f.entities)]
        return sorted(found, key=lambda other: (str(other.location).count("/"), len(other.entities)))

    def sidecar(self, file: BidsFile) -> dict[str, Any]:
        return {
            key: value for f in self.inherited(file, "bold", ".json") for key, value in read_json(f.location).items()
        }

    def beside(self, file: BidsFile, suffixes: tuple[str, ...], extension: str, **entities: str) -> BidsFile | None:
        """Another file derived from the same run."""
        alike = (f for f in self.files if f.suffix in suffixes and f.extension == extension and f.run == file.run)
        return next((other for other in alike if other.has(entities)), None)


def read_json(location: Location) -> dict[str, Any]:
    with location.reading("a JSON object"):
        return dict(json.loads(read_text(location, 16 << 20)))
