"""Sets of stimuli, and the table that users describe theirs in."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cortiflow.array_types import Integers
from cortiflow.data.coco import Coco
from cortiflow.data.model import Objects, Tokens, texts
from cortiflow.data.names import Names, as_it_looks, as_label
from cortiflow.data.numbers import is_missing
from cortiflow.data.tables import Table, read_table
from cortiflow.errors import InputError, Problems, listing, suggestion
from cortiflow.store.locate import locate
from cortiflow.store.location import Location


@dataclass(frozen=True)
class Catalogue:
    """The list that a dataset draws all of its stimuli from, such as NSD's 73,000."""

    size: int
    numbers: dict[str, int]
    """Each stimulus's row in it."""
    images: Location | None = None
    """An HDF5 file whose `imgBrick` has a picture per row."""


@dataclass(frozen=True)
class StimulusSet:
    """Stimuli whose features are computed together, whichever subjects saw them."""

    name: str
    rows: Tokens
    """What the rows of an `array` feature describe, with any text."""
    described_in: str
    """Where `rows` come from, for messages."""
    transcripts: dict[str, Location] = field(default_factory=dict)
    """TextGrids, by stimulus."""
    ordered: bool = True
    """False if the user never gave `rows` an order, so that features must name their stimuli."""
    images: list[Location | None] = field(default_factory=list)
    """A file for each row, or none at all."""
    objects: Objects | None = None
    coco: Coco | None = None
    """Where captions and objects come from, if not from `rows` and `objects`."""
    catalogue: Catalogue | None = None
    subject: str | None = None
    """Whose set it is, where other subjects have their own copies of some of its stimuli."""
    audio: dict[str, Location] = field(default_factory=dict)
    """Sound files, by stimulus."""
    video: dict[str, Location] = field(default_factory=dict)
    """Likewise videos. Their sound tracks serve stimuli that have no `audio`."""
    n_samples: int | None = None
    """For a single film: an `array` feature has about so many rows, one for each TR from the film's start."""
    is_wordless: bool = False
    """Whether it is known to have no words, so that it needs no transcript."""

    def part(self, rows: Integers | list[int]) -> "StimulusSet":
        """Some rows, with nothing of the others that could change a task's key.

        Parameters
        ----------
        rows : int array
        """
        kept = set(self.rows.stimulus[rows])

        def of_kept(files: dict[str, Location]) -> dict[str, Location]:
            return {stimulus: file for stimulus, file in files.items() if stimulus in kept}

        return replace(
            self,
            rows=self.rows.select(rows),
            transcripts=of_kept(self.transcripts),
            audio=of_kept(self.audio),
            video=of_kept(self.video),
            images=self.images and [self.images[row] for row in rows],
            objects=self.objects and self.objects.select(np.array([name in kept for name in self.objects.stimulus])),
        )


def read_stimuli(location: Location) -> StimulusSet:
    """Read a user's table of stimuli.

    Parameters
    ----------
    location : Location
        It has the column `stimulus`, and any of `time` in seconds, `text`, `labels`, `image`, `transcript`, `audio`
        and `video`. Paths start from its folder.
    """
    table = read_table(location, ["stimulus"])
    stimuli = _ids(table)
    times = table.numbers("time")
    first_row: dict[str, int] = {}
    for row, stimulus in enumerate(stimuli):
        first = first_row.setdefault(stimulus, row)
        if first == row or not np.isnan(times[[first, row]]).any():
            continue
        if np.isnan(times).all():
            raise InputError(f"{table.where(row)}: '{stimulus}' is already on line {table.lines[first]}.")
        raise InputError(
            f"{table.where(first if np.isnan(times[first]) else row)}: 'time' is missing, which each of the rows "
            f"of '{stimulus}' needs. Fill it in, or remove the row."
        )

    def files(name: str) -> list[Location | None]:
        paths = [cell.replace("\\", "/") for cell in table.texts(name)]
        return [None if is_missing(path) else locate(path, location.parent) for path in paths]

    def by_stimulus(name: str) -> dict[str, Location]:
        return {stimulus: file for stimulus, file in zip(stimuli, files(name), strict=True) if file}

    def agreed(name: str) -> dict[str, Location]:
        """A column whose rows differ within a stimulus may mean something else, so it is no error until it is used."""
        found = by_stimulus(name)
        differing = {own for own, file in zip(stimuli, files(name), strict=True) if file and file != found[own]}
        return {stimulus: file for stimulus, file in found.items() if stimulus not in differing}

    rows = Tokens(texts(stimuli), times, texts(table.optional("text")))
    images = files("image") if "image" in table else []
    objects = _objects(rows, table.optional("labels"))
    return StimulusSet(
        "stimuli",
        rows,
        str(table.location),
        by_stimulus("transcript"),
        images=images,
        objects=objects,
        audio=agreed("audio"),
        video=agreed("video"),
    )


def _ids(table: Table) -> list[str]:
    """The rows' stimuli. A slip in one of a story's many rows must not make that row a stimulus of its own."""
    spellings: dict[str, str] = {}
    ids = [spellings.setdefault(as_it_looks(cell), cell) for cell in table.required("stimulus")]
    counts = Counter(ids)
    repeated = {as_label(name): name for name, count in counts.items() if count > 1}
    for row, name in enumerate(ids if repeated else []):
        if counts[name] == 1 and (usual := repeated.get(as_label(name))):
            raise InputError(
                f"{table.where(row)}: '{name}' has this row alone, but '{usual}' has several. "
                "Spell them alike, or give them names that differ more."
            )
    return ids


def _objects(rows: Tokens, cells: list[str]) -> Objects | None:
    """Labels are separated by commas, semicolons, bars or lines, and may be written as a Python list."""
    split = [re.split(r"[,;|\r\n]", cell.strip("[]")) for cell in cells]
    labels = [sorted({as_label(label.strip().strip("'\"")) for label in row} - {""}) for row in split]
    if not any(labels):
        return None
    own = rows.select(np.repeat(np.arange(len(rows)), list(map(len, labels))))
    shown = Objects(own.stimulus, own.time, texts(label for row in labels for label in row), np.ones(len(own), bool))
    return shown.with_categories(sorted(set(shown.text)))


def known_stimuli(
    table: Table, name: str, rows: Sequence[int], known: StimulusSet | None, problems: Problems
) -> list[str]:
    """Some rows of a column of ids, spelt as in the table of stimuli if there is one.

    Parameters
    ----------
    table : Table
    name : str
        The column.
    rows : sequence of int
    known : StimulusSet or None
    problems : Problems
        Gets the ids that `known` does not list.
    """
    cells = table.texts(name)
    given = [cells[row] for row in rows]
    if "" in given:
        raise InputError(f"{table.where(rows[given.index('')])}: '{name}' is empty.")
    if known is None:
        return [as_it_looks(stimulus) for stimulus in given]
    names = Names(known.rows.stimulus)
    if unknown := list(dict.fromkeys(stimulus for stimulus in given if names.get(stimulus) is None)):
        problems.add(
            f"{table.where(rows[given.index(unknown[0])])}: {known.described_in} does not list "
            f"{listing(map(repr, unknown))}.{suggestion(unknown[0], known.rows.stimulus)}"
        )
    return [names.get(stimulus) or stimulus for stimulus in given]
