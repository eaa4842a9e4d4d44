"""Finding the artifacts that must be computed again, although they have a manifest."""

from collections import defaultdict
from collections.abc import Container, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from cortiflow.store.artifact import MANIFEST, Artifact, Damaged
from cortiflow.store.memo import remembered
from cortiflow.store.store import DAMAGE_NOTE, Missing, Store, digest


@dataclass(frozen=True)
class _Inspected:
    damaged: bool = False
    checksum: str | None = None
    """Of all its files, if it is there and whole."""
    inputs: dict[str, str] = field(default_factory=dict)
    """By key, the checksum that each input had when it was read."""


def unsound(store: Store, keys: Iterable[str], tables_of: Container[str] = (), read_all: bool = False) -> set[str]:
    """Those of `keys` that are damaged, or that were made from an input that has since been replaced.

    Manifests and listings show most damage, so few files are read. Damage seldom comes alone: once any is
    found, every file is read.

    Parameters
    ----------
    store : Store
        It is not changed.
    keys : iterable of str
        Those that never had an artifact are passed over.
    tables_of : container of str
        Keys whose files are read in any case, apart from their arrays.
    read_all : bool
        Read every file, because damage is already known.
    """
    keys = list(keys)
    with ThreadPoolExecutor(16) as pool:
        inspected = pool.map(lambda key: _inspect(store, key, key in tables_of, read_all), keys)
        found = dict(zip(keys, inspected, strict=True))
    damaged = {key for key, artifact in found.items() if artifact.damaged}
    if damaged and not read_all:
        return unsound(store, keys, read_all=True)
    return damaged | _outdated(found)


def _inspect(store: Store, key: str, read_tables: bool, read_all: bool) -> _Inspected:
    try:
        manifest = store.manifest(key)
        artifact = Artifact(store.folder(key) / manifest["attempt"], manifest["files"], {})
        with artifact.unless_freed():
            if not read_all:
                _check_listing(artifact, manifest.get("sizes", {}))
            for name in artifact.checksums:
                if read_all or (read_tables and ".zarr/" not in name):
                    artifact.read(name)
    except Missing:
        return _Inspected(damaged=(store.folder(key) / DAMAGE_NOTE).is_file())
    except Damaged:
        return _Inspected(damaged=True)
    inputs = {own["key"]: own["checksum"] for own in manifest.get("inputs", {}).values()}
    return _Inspected(checksum=digest(artifact.checksums), inputs=inputs)


def _check_listing(artifact: Artifact, sizes: dict[str, int]) -> None:
    """Read the files that are absent, have another size, or were written after the commit."""
    listing = artifact.folder.parent.files_below()
    if MANIFEST not in listing:
        raise Missing(f"another run has withdrawn {artifact.folder.parent}.")
    suspects = {}
    for name in artifact.checksums:
        file = listing.get(f"{artifact.folder.name}/{name}")
        if file is None or file.size != sizes.get(name) or file.modified > listing[MANIFEST].modified:
            suspects[name] = file
    if suspects:  # In a copied store that may be every file, so a pass is remembered.
        state = repr((str(artifact.folder), suspects)).encode()
        remembered("verified", state, lambda: sum(len(artifact.read(name)) for name in suspects))


def _outdated(found: dict[str, _Inspected]) -> set[str]:
    """A recomputed input can differ by rounding, or in its axes' signs. Then all that follows from it is outdated."""
    readers = defaultdict(list)
    pending = []
    for key, artifact in found.items():
        for source, checksum in artifact.inputs.items():
            readers[source].append(key)
            if source in found and found[source].checksum not in (None, checksum):
                pending.append(key)
    outdated = set()
    while pending:
        key = pending.pop()
        outdated.add(key)
        pending += readers.pop(key, [])
    return outdated
