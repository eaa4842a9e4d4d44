"""The store: artifacts by key, and the records of runs. docs/architecture.md has the layout."""

import json
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import xxhash

from cortiflow.errors import InputError, StoreError
from cortiflow.store.artifact import MANIFEST, Artifact, ArtifactWriter, Damaged
from cortiflow.store.locate import locate
from cortiflow.store.location import Location

FORMAT = 1
DAMAGE_NOTE = "damaged"
"""In a key's folder, from the reader that withdrew it. It has the next run search for more damage."""


def json_bytes(value: Any) -> bytes:
    """A value as indented JSON in UTF-8.

    Parameters
    ----------
    value : object
        Without NaN or infinity, which JSON lacks.
    """
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False).encode() + b"\n"


def read_json(location: Location) -> Any:
    """The value in a JSON file of the store.

    Parameters
    ----------
    location : Location

    Raises
    ------
    StoreError
        If the file is not JSON.
    """
    try:
        return json.loads(location.read())
    except ValueError as error:
        raise StoreError(f"{location} is damaged: {error}") from error


def digest(value: Any) -> str:
    """A hash of a value, as 32 hexadecimal digits.

    Parameters
    ----------
    value : object
        It must suit JSON. The order of a dictionary's keys does not count.
    """
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


class Missing(StoreError):
    """A key has no manifest."""


class Store:
    """Artifacts by key, and the records of runs. Opening a store writes nothing; `initialise` does.

    Parameters
    ----------
    root : Location
        Its folder, which need not exist yet.

    Raises
    ------
    InputError
        If the store there has a format that this release cannot read.
    """

    def __init__(self, root: Location) -> None:
        self.root = root
        self._marker = root / "cortiflow-store.json"
        if self.exists() and (found := self._format()) not in (FORMAT, None):
            raise InputError(f"{root} is a store of format {found}; this Cortiflow reads format {FORMAT}.")

    def _format(self) -> Any:
        """None if the marker is damaged. That does no harm, since every manifest names its format too."""
        try:
            return json.loads(self._marker.read())["format"]
        except (ValueError, TypeError, KeyError):
            return None

    def exists(self) -> bool:
        """Whether the store has been created."""
        return self._marker.is_file()

    def initialise(self) -> None:
        """Create the store or mend its marker, and make sure that it would refuse a second commit of a key."""
        marker = json_bytes({"format": FORMAT})
        try:
            self._marker.create(marker)
            if self._marker.create(marker):
                raise InputError(
                    f"{self.root} cannot be a store: its service ignores conditional writes (If-None-Match), so runs "
                    "would overwrite each other's results. Use a folder, or a service that has them, such as MinIO."
                )
            if self._format() is None:
                self._marker.write(marker)
        except ConnectionError:
            raise
        except OSError as error:
            raise InputError(f"the store {self.root} cannot be written: {error}") from error

    def missing(self, keys: Iterable[str]) -> set[str]:
        """The keys that have no committed artifact.

        Parameters
        ----------
        keys : iterable of str
            Those to look for.
        """
        keys = list(keys)
        with ThreadPoolExecutor(16) as pool:
            found = pool.map(lambda key: (self.folder(key) / MANIFEST).is_file(), keys)
            return {key for key, there in zip(keys, found, strict=True) if not there}

    def manifest(self, key: str) -> dict[str, Any]:
        """An artifact's record of its files, their checksums and how they were made.

        Parameters
        ----------
        key : str

        Raises
        ------
        Missing
            If none is committed.
        Damaged
            If it fails its own checksum.
        """
        location = self.folder(key) / MANIFEST
        try:
            manifest = dict(json.loads(location.read()))
        except FileNotFoundError as error:
            raise Missing(f"the artifact {location.parent} is missing.") from error
        except (ValueError, TypeError):
            manifest = {}
        if manifest.pop("checksum", None) != digest(manifest) or manifest["key"] != key:
            raise Damaged(f"{location} is damaged.", location.parent)
        return manifest

    def artifact(self, key: str) -> Artifact:
        """Open a committed artifact. This reads only its manifest, and raises as `manifest` does.

        Parameters
        ----------
        key : str
        """
        manifest = self.manifest(key)
        artifact = Artifact(self.folder(key) / manifest["attempt"], manifest["files"], manifest["attributes"])
        artifact.inputs = partial(self._inputs, manifest.get("inputs", {}))
        return artifact

    def _inputs(self, recorded: dict[str, Any]) -> dict[str, tuple[str, Artifact]]:
        return {name: (read["key"], self.artifact(read["key"])) for name, read in recorded.items()}

    @contextmanager
    def writing(self, key: str, provenance: dict[str, Any]) -> Iterator[ArtifactWriter]:
        """Write an artifact under a new attempt, and commit it when the block ends. The first commit of a key wins.

        Parameters
        ----------
        key : str
        provenance : dict
            It goes into the manifest as it is at the end, so the block may add to it.
        """
        attempt = uuid.uuid4().hex[:16]
        folder = self.root / "artifacts" / key
        writer = ArtifactWriter(folder / attempt)
        try:
            yield writer
            files = {"attempt": attempt, "files": writer.checksums, "sizes": writer.sizes}
            described = {"format": FORMAT, "key": key, **provenance, "attributes": writer.attributes}
            manifest = json.loads(json_bytes(described | files))
            writer.folder.sync()
        except BaseException:
            writer.folder.remove_folder()
            raise
        content = json_bytes(manifest | {"checksum": digest(manifest)})
        # A write that was retried after a lost reply reports failure although it won.
        if not (folder / MANIFEST).create(content) and self.manifest(key)["attempt"] != attempt:
            writer.folder.remove_folder()

    def withdraw(self, key: str) -> None:
        """Remove an artifact's manifest, so that it is computed again. `gc` removes its files.

        Parameters
        ----------
        key : str
        """
        for name in (MANIFEST, DAMAGE_NOTE):
            (self.root / "artifacts" / key / name).remove()

    @contextmanager
    def withdrawing_damage(self) -> Iterator[None]:
        """An artifact that the block finds damaged loses its manifest, so that the next run computes it again."""
        try:
            yield
        except Damaged as error:
            if error.artifact.parent == self.root / "artifacts":
                with suppress(OSError, InputError):
                    self.withdraw(error.artifact.name)
                    (error.artifact / DAMAGE_NOTE).write(b"")
                    raise Missing(f"{error} Run again to recompute it.") from error
            raise

    def folder(self, key: str) -> Location:
        """The folder of an artifact's manifest and attempts.

        Parameters
        ----------
        key : str
        """
        return self.root / "artifacts" / key

    def run_folder(self, study: str, run: str) -> Location:
        """The folder of a run's plan and record.

        Parameters
        ----------
        study, run : str
            The study's name and the run's id.
        """
        return self.root / "runs" / study / run

    def studies(self) -> list[str]:
        """The sorted names of the studies that have runs here."""
        return (self.root / "runs").names()

    def runs(self, study: str) -> list[str]:
        """The ids of a study's runs, oldest first.

        Parameters
        ----------
        study : str
            Its name.
        """
        return (self.root / "runs" / study).names()


class Scratch(Store):
    """A store that reads what it lacks from another, which it never changes.

    Parameters
    ----------
    root : Location
        Where it writes.
    behind : Store
    """

    def __init__(self, root: Location, behind: Store) -> None:
        super().__init__(root)
        self._behind = behind

    @classmethod
    @contextmanager
    def over(cls, store: Store) -> Iterator["Scratch"]:
        """A scratch store in a temporary folder, which is removed when the block ends.

        Parameters
        ----------
        store : Store
            The one behind it.
        """
        with tempfile.TemporaryDirectory(prefix="cortiflow-") as folder:
            yield cls(locate(folder), store)

    def folder(self, key: str) -> Location:
        """See `Store.folder`."""
        own = super().folder(key)
        return own if (own / MANIFEST).is_file() else self._behind.folder(key)
