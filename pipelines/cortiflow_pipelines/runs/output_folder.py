"""A folder that holds one run's results. It lists what Cortiflow wrote there, and nothing else is touched."""

import hashlib
import mmap
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

import filelock
import xxhash

from cortiflow.data.dataset import in_parallel
from cortiflow.errors import InputError, listing
from cortiflow.origin import Origin, canonical, is_on_s3
from cortiflow.record import RunRecord
from cortiflow.report.exports import Files
from cortiflow.store.folder import LocalLocation
from cortiflow.store.location import Location
from cortiflow.store.store import json_bytes
from cortiflow_pipelines import display
from cortiflow_pipelines.runs.folder_contents import (
    IN_TRANSIT,
    RESULT_KINDS,
    SUPPLEMENTS,
    Contents,
    Part,
    folded_names_in,
    names_in,
    recognised,
    stays,
    without,
)

OUTDATED = "CORTIFLOW-OUTDATED.txt"
INCOMPLETE = "CORTIFLOW-INCOMPLETE.txt"
_PRIVATE = ".cortiflow"


class OutputFolder:
    """A folder for one run's results, predictions and audit.

    Parameters
    ----------
    location : Location
        It need not exist, but must not be a file.
    """

    def __init__(self, location: Location) -> None:
        if location.is_file():
            raise InputError(f"--out must be a folder, but {location} is a file.")
        self.location = location
        self._list = location / _PRIVATE / "contents.json"

    def __str__(self) -> str:
        return str(self.location)

    def contents(self) -> Contents:
        """As listed; or for a folder without a list, as far as Cortiflow's files can be recognised."""
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            return Contents.model_validate_json(self._list.read())
        return recognised(self.location)

    def claim(self, owner: Origin) -> None:
        """Name the folder's owner, unless it has one. Of several studies that claim it at once, the first wins.

        Parameters
        ----------
        owner : Origin
        """
        contents = self.contents()
        self._list.create(json_bytes(Contents(owner=contents.owner or owner, parts=contents.parts).model_dump()))

    def other_results(self, record: RunRecord) -> list[Part]:
        """The parts that are known to hold other results than a run has.

        Parameters
        ----------
        record : RunRecord
        """
        results = (part for part in self.contents().parts if part.kind in RESULT_KINDS)
        return [part for part in results if part.results not in (None, record.report)]

    def refuse_other_results(self, record: RunRecord) -> None:
        """Raise an `InputError` if the folder holds other results: predictions and audits never displace those.

        Parameters
        ----------
        record : RunRecord
            Of the run that they are for.
        """
        if others := self.other_results(record):
            raise InputError(
                f"{self} holds the results of run {others[0].run}, not {record.id}. Name another folder with --out."
            )

    def mark_outdated(self, run_id: str) -> bool:
        """Say in the folder that a later run has begun, if it holds results. Returns whether it does.

        Parameters
        ----------
        run_id : str
            Of the later run.
        """
        if holds_results := any(part.kind in RESULT_KINDS for part in self.contents().parts):
            text = (
                f"The results here are NOT those of the latest run, {run_id}, but of an earlier one.\n"
                "That run failed, was killed or is still running. This note goes when a run succeeds.\n"
            )
            (self.location / OUTDATED).write(text.encode())
        return holds_results

    def write(
        self, record: RunRecord, owner: Origin, parts: Mapping[str, Files], basis: dict[str, str] | None = None
    ) -> dict[str, int]:
        """Replace parts of the folder, and remove all that belongs to another run.

        Every file is made before any is replaced, and old files go before new ones come. So the folder never holds
        a mixture, and while it holds less than a whole it says so.

        Parameters
        ----------
        record : RunRecord
            Of the run that the files are from.
        owner : Origin
            Its study.
        parts : mapping of str to Files
            By kind, the files with their paths within the folder.
        basis : dict of str to str, optional
            If given, an earlier part of the same kind and results is added to, unless its basis disagrees.

        Returns
        -------
        dict
            By kind, how many files were written.
        """
        with self._staging() as staging:
            new = []
            for kind, files in parts.items():
                checksums: dict[str, str | None] = {name: _stage(staging / name, content) for name, content in files}
                new.append(Part(kind=kind, run=record.id, results=record.report, files=checksums, basis=basis or {}))
            LocalLocation(staging).sync()
            self._swap(record, owner, new, staging)
        return {part.kind: len(part.files) for part in new}

    def _swap(self, record: RunRecord, owner: Origin, new: list[Part], staging: Path) -> None:
        before = self.contents()
        kinds = {part.kind for part in new}
        kept = [part for part in before.parts if stays(part, new, record.report)]
        incoming = {name: checksum for part in new for name, checksum in part.files.items()}
        outgoing = names_in(before.parts) - names_in(kept) - set(incoming)
        inputs = self._read_by(record.study, outgoing)
        changed = self._changed(before.parts, outgoing - inputs, incoming)
        listed = folded_names_in(before.parts)
        if foreign := sorted(name for name in changed if name.lower() not in listed):
            raise InputError(
                f"{self} has files that Cortiflow did not write, under names that it needs: {listing(foreign)}. "
                "Move them, or name another folder with --out. Nothing will need to be computed again."
            )
        self._spare(changed, incoming)
        in_transit = [Part(kind=IN_TRANSIT, files=part.files) for part in [*before.parts, *new] if part not in kept]
        notice = f"The files of run {record.id} were being written, and some are missing. Repeat the command.\n"
        (self.location / INCOMPLETE).write(notice.encode())
        self._record(owner, kept + in_transit)
        self._remove((outgoing - inputs - changed) | set(incoming))
        if kinds & RESULT_KINDS:
            self._clear_subfolders(record, new, {own.id for own in (owner, before.owner) if own})
        self._move_in(staging, list(incoming))
        if "run" in kinds or (kinds & RESULT_KINDS and not any(part.kind in RESULT_KINDS for part in kept)):
            self._remove({OUTDATED})
        self._remove({INCOMPLETE})
        replaced = [without(part, incoming) if part.kind in kinds else part for part in kept]
        spared = [Part(kind=IN_TRANSIT, files=dict.fromkeys(inputs))]
        self._record(owner, [part for part in replaced + new + spared if part.files])
        if removed := outgoing - inputs - changed:
            display.say(f"Removed {len(removed):,} earlier file(s) from {self}: {listing(sorted(removed), 3)}")

    def _clear_subfolders(self, record: RunRecord, new: list[Part], owners: set[str]) -> None:
        """Unless they are known to be of a study that has nothing else here."""
        for name in SUPPLEMENTS:
            if (self.location / name).names():
                subfolder = OutputFolder(self.location / name)
                if (owner := subfolder.contents().owner) is None or owner.id in owners:
                    subfolder._clear_supplements(record, new)
                    self._remove_empty({Path(name)})

    def _clear_supplements(self, record: RunRecord, new: list[Part]) -> None:
        contents = self.contents()
        stale = [p for p in contents.parts if p.kind not in RESULT_KINDS and not stays(p, new, record.report)]
        if stale:
            changed = self._changed(stale, names_in(stale), {})
            self._spare(changed, {})
            self._remove(names_in(stale) - changed | {INCOMPLETE})
            if remaining := [part for part in contents.parts if part not in stale]:
                self._record(contents.owner, remaining)
            else:
                (self.location / _PRIVATE).remove_folder()
            display.say(f"Removed the files of an earlier run from {self}.")

    def _read_by(self, settings: dict[str, Any], names: set[str]) -> set[str]:
        """A study may take a result of its earlier run, such as the group, as an input."""
        paths = {canonical(text) for text in texts_of(settings) if text.startswith("/") or is_on_s3(text)}
        return {name for name in names if canonical(str(self.location / name)) in paths}

    def _changed(self, parts: list[Part], outgoing: set[str], incoming: Mapping[str, str | None]) -> set[str]:
        """Those of the files whose content is not from Cortiflow."""
        written = defaultdict(set)
        for files in [*(part.files for part in parts), incoming]:
            for name, checksum in files.items():
                written[name.lower()].add(checksum)

        def is_changed(name: str) -> bool:
            file = self.location / name
            known = written[name.lower()]
            if None in known or not file.is_file():
                return False
            if not file.size() and name in listed:  # A power cut leaves empty files.
                return False
            with file.open() as stream:
                found = hashlib.file_digest(cast(BufferedReader, stream), xxhash.xxh3_128)
            return found.hexdigest() not in known

        listed = names_in(parts)
        names = sorted({*outgoing, *incoming})
        return {name for name, found in zip(names, in_parallel(is_changed, names), strict=True) if found}

    def _spare(self, changed: set[str], incoming: Mapping[str, str | None]) -> None:
        """A file that the user has changed is theirs."""
        for name in sorted(changed):
            file = self.location / name
            if name in incoming:
                copy = file.parent / f"edited-{datetime.now(UTC):%Y%m%dT%H%M%S}-{file.name}"
                copy.write(file.read())
                display.say(f"Note: {file} was changed after Cortiflow wrote it. That version is now {copy.name}.")
            else:
                display.say(f"Note: {file} is from an earlier run. It stays, because it was changed since.")

    def _record(self, owner: Origin | None, parts: list[Part]) -> None:
        self._list.write(json_bytes(Contents(owner=owner, parts=parts).model_dump()))

    def _remove(self, names: set[str]) -> None:
        if "run.json" in names:  # It goes first and comes last, so it is never beside a part of its files.
            (self.location / "run.json").remove()
        in_parallel(lambda name: (self.location / name).remove(), names - {"run.json"})
        self._remove_empty({parent for name in names for parent in Path(name).parents[:-1]})

    def _remove_empty(self, folders: set[Path]) -> None:
        if isinstance(self.location, LocalLocation):
            for folder in sorted(folders, reverse=True):
                with suppress(OSError):
                    (self.location.path / folder).rmdir()

    def _move_in(self, staging: Path, names: list[str]) -> None:
        def move(name: str) -> None:
            target = self.location / name
            if isinstance(target, LocalLocation):
                target.path.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(staging / name, target.path)
            else:
                with (staging / name).open("rb") as file:
                    target.write(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))

        in_parallel(move, [name for name in names if name != "run.json"])
        if "run.json" in names:
            move("run.json")

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        """On a disk it is inside the folder, so that a full disk shows before anything is replaced."""
        if not isinstance(self.location, LocalLocation):
            with tempfile.TemporaryDirectory(prefix="cortiflow-") as folder:
                yield Path(folder)
            return
        private = self.location.path / _PRIVATE
        private.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(private / "lock"):
            try:
                yield private / "staging"
            finally:
                shutil.rmtree(private / "staging", ignore_errors=True)


def _stage(path: Path, content: bytes | memoryview) -> str:
    LocalLocation(path).write_unsynced(content)
    return xxhash.xxh3_128_hexdigest(content)


def texts_of(settings: Any) -> Iterator[str]:
    """Every text among nested settings, and so every path.

    Parameters
    ----------
    settings : dict or any value in one
    """
    if isinstance(settings, dict):
        for member in settings.values():
            yield from texts_of(member)
    elif isinstance(settings, str):
        yield settings
