"""Locations on a file system."""

import errno
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self

import xxhash

from cortiflow.store.location import FileState, Location
from cortiflow.store.memo import remembered

if TYPE_CHECKING:
    from zarr.abc.store import Store as ZarrStore

_REMEMBER_FROM_BYTES = 1 << 20
_SYNCS_AT_ONCE = 16  # a file system serves them with one write of its journal
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EACCES)  # as some network file systems say of folders
_SETTLED_AFTER_SECONDS = 2  # a newer file could change again within its time stamp's resolution


@dataclass(frozen=True)
class LocalLocation(Location):
    """A file or folder on a file system, at the absolute `path`."""

    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, relative: str) -> Self:
        return type(self)(self.path / relative)

    @property
    def name(self) -> str:
        """See `Location.name`."""
        return self.path.name

    @property
    def parent(self) -> Self:
        """See `Location.parent`."""
        return type(self)(self.path.parent)

    def names(self) -> list[str]:
        """See `Location.names`."""
        return sorted(child.name for child in self.path.iterdir()) if self.path.is_dir() else []

    def is_file(self) -> bool:
        """See `Location.is_file`."""
        return self.path.is_file()

    def size(self) -> int:
        """See `Location.size`."""
        return self.path.stat().st_size

    def files_below(self) -> dict[str, FileState]:
        """See `Location.files_below`."""
        found = {}
        for folder, _, names in os.walk(self.path):
            start = Path(folder).relative_to(self.path)
            for name in names:
                with suppress(FileNotFoundError):  # Another run has removed it since.
                    status = Path(folder, name).stat()
                    found[(start / name).as_posix()] = FileState(status.st_size, status.st_mtime)
        return found

    def fingerprint(self, afresh: bool = False) -> str:
        """See `Location.fingerprint`."""
        if not self.path.is_dir():
            return _checksum(self.path) if afresh else _remembered_checksum(self.path)
        listed = [(name, (self / name).fingerprint(afresh)) for name in self.names()]
        return xxhash.xxh3_128_hexdigest(repr(listed).encode())

    def open(self) -> BinaryIO:
        """See `Location.open`."""
        return self.path.open("rb")

    def read(self) -> bytes:
        """See `Location.read`."""
        return self.path.read_bytes()

    def read_ranges(self, starts: Sequence[int], into: memoryview) -> None:
        """See `Location.read_ranges`."""
        length = len(into) // len(starts)
        with self.path.open("rb", buffering=0) as file:
            for number, start in enumerate(starts):
                file.seek(start)
                if file.readinto(into[number * length : (number + 1) * length]) != length:
                    raise EOFError("it ends too early")

    def write(self, data: bytes | memoryview) -> None:
        """See `Location.write`."""
        with self._draft(data) as draft:
            draft.replace(self.path)

    def write_unsynced(self, data: bytes | memoryview) -> None:
        """See `Location.write_unsynced`."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(data)

    def sync(self) -> None:
        """See `Location.sync`."""
        if self.path.is_dir():
            # The last two folders hold the names that `write_unsynced` may have made to reach this one.
            paths = [*self.path.rglob("*"), self.path, *self.path.parents[:2]]
            with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
                list(pool.map(_sync, paths))

    def create(self, data: bytes) -> bool:
        """See `Location.create`."""
        with self._draft(data) as draft, suppress(FileExistsError):
            self.path.hardlink_to(draft)
            return True
        return False

    def remove(self) -> None:
        """See `Location.remove`."""
        self.path.unlink(missing_ok=True)

    def remove_folder(self) -> None:
        """See `Location.remove_folder`."""
        shutil.rmtree(self.path, ignore_errors=True)

    def zarr_store(self) -> "ZarrStore":
        """See `Location.zarr_store`."""
        from zarr.storage import LocalStore

        return LocalStore(self.path, read_only=True)

    def why_missing(self) -> str:
        """See `Location.why_missing`."""
        if self.path.is_symlink() and not self.path.exists():
            return f"{self} is a link to nothing. In a DataLad dataset, download it with 'datalad get'."
        return f"{self} is a folder, not a file." if self.path.is_dir() else super().why_missing()

    @contextmanager
    def _draft(self, data: bytes | memoryview) -> Iterator[Path]:
        """A file that is already on the disk, to which the block gives its name."""
        _make_folder(self.path.parent)
        draft = self.path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            draft.write_bytes(data)
            _sync(draft)
            yield draft
        finally:
            draft.unlink(missing_ok=True)
        _sync(self.path.parent)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync(folder.parent)


def _sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise


def _remembered_checksum(path: Path) -> str:
    """A large file is read again only when its size, times or inode have changed."""
    status = path.stat()
    if status.st_size < _REMEMBER_FROM_BYTES or time.time() - status.st_ctime <= _SETTLED_AFTER_SECONDS:
        return _checksum(path)
    state = (str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return str(remembered("checksums", repr(state).encode(), lambda: _checksum(path)))


def _checksum(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
