"""The store: artifacts by key, and the records of runs. docs/architecture.md has the layout."""

import json
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from cortiflow.errors import InputError, StoreError
from cortiflow.store.artifact import Artifact, ArtifactWriter
from cortiflow.store.location import Location

FORMAT = 1


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False).encode() + b"\n"


def read_json(location: Location) -> Any:
    try:
        return json.loads(location.read())
    except ValueError as error:
        raise StoreError(f"{location} is damaged: {error}") from error


class Store:
    """Opening a store writes nothing; `initialise` does."""

    def __init__(self, root: Location) -> None:
        self.root = root
        self._marker = root / "cortiflow-store.json"
        if self._marker.is_file() and (found := read_json(self._marker).get("format")) != FORMAT:
            raise InputError(f"{root} is a store of format {found}; this Cortiflow reads format {FORMAT}.")

    def initialise(self) -> None:
        try:
            self._marker.create(json_bytes({"format": FORMAT}))
        except ConnectionError:
            raise
        except OSError as error:
            raise InputError(f"the store {self.root} cannot be written: {error}") from error

    def missing(self, keys: Iterable[str]) -> set[str]:
        """Those of `keys` that have no artifact."""
        keys = list(keys)
        with ThreadPoolExecutor(16) as pool:
            found = pool.map(lambda key: self._manifest(key).is_file(), keys)
            return {key for key, there in zip(keys, found, strict=True) if not there}

    def manifest(self, key: str) -> dict[str, Any]:
        try:
            manifest: dict[str, Any] = read_json(self._manifest(key))
        except FileNotFoundError as error:
            raise StoreError(f"the artifact {self._manifest(key).parent} is missing.") from error
        return manifest

    def artifact(self, key: str) -> Artifact:
        manifest = self.manifest(key)
        return Artifact(self._manifest(key).parent / manifest["attempt"], manifest["files"], manifest["attributes"])

    @contextmanager
    def writing(self, key: str, provenance: dict[str, Any]) -> Iterator[ArtifactWriter]:
        """Write under a new attempt, and commit when the block ends. The first commit of a key wins.

        `provenance` goes into the manifest as it is then, so the block may add to it.
        """
        attempt = uuid.uuid4().hex[:16]
        writer = ArtifactWriter(self._manifest(key).parent / attempt)
        try:
            yield writer
            contents = {"attempt": attempt, "attributes": writer.attributes, "files": writer.checksums}
            manifest = json_bytes({"format": FORMAT, "key": key, **provenance, **contents})
        except BaseException:
            writer.folder.remove_folder()
            raise
        # A write that was retried after a lost reply reports failure although it won.
        if not self._manifest(key).create(manifest) and self.manifest(key)["attempt"] != attempt:
            writer.folder.remove_folder()

    def run_folder(self, study: str, run: str) -> Location:
        return self.root / "runs" / study / run

    def studies(self) -> list[str]:
        return (self.root / "runs").names()

    def runs(self, study: str) -> list[str]:
        """The ids of a study's runs, oldest first."""
        return (self.root / "runs" / study).names()

    def _manifest(self, key: str) -> Location:
        return self.root / "artifacts" / key / "manifest.json"
