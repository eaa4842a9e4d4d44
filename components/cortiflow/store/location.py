"""A file or folder, wherever it is kept."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Self

from cortiflow.errors import InputError

if TYPE_CHECKING:
    from zarr.abc.store import Store as ZarrStore

SEEN: list[dict["Location", Any]] = []


@contextmanager
def remembering_listings() -> Iterator[None]:
    """Within the block, a remote file that a listing has shown is not asked for its size or version again."""
    SEEN.append({})
    try:
        yield
    finally:
        SEEN.pop()


class FileState(NamedTuple):
    size: int
    modified: float
    """In seconds, by the storage's clock."""


class Location(ABC):
    """`str()` gives the absolute path or URI. Reading what is not there raises `FileNotFoundError`."""

    @abstractmethod
    def __truediv__(self, relative: str) -> Self: ...

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def parent(self) -> Self: ...

    @abstractmethod
    def names(self) -> list[str]:
        """The sorted names in this folder; none if it is no folder."""

    @abstractmethod
    def is_file(self) -> bool: ...

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def files_below(self) -> dict[str, FileState]:
        """All files below this folder, by their path from it."""

    def total_size(self) -> int:
        """Of all files below this folder."""
        return sum(file.size for file in self.files_below().values())

    @abstractmethod
    def fingerprint(self, afresh: bool = False) -> str:
        """Text that changes when the content of this file, or of any file in this folder, does.

        With `afresh`, nothing that was remembered of a file is trusted.
        """

    @abstractmethod
    def open(self) -> BinaryIO:
        """A seekable stream that reads only what is asked of it."""

    @abstractmethod
    def read(self) -> bytes: ...

    @abstractmethod
    def read_ranges(self, starts: Sequence[int], into: memoryview) -> None:
        """Fill `into` with equally long stretches of this file, one from each of `starts`."""

    @abstractmethod
    def write(self, data: bytes | memoryview) -> None:
        """Replace the file at once: no reader sees a part, even after a power cut."""

    @abstractmethod
    def write_unsynced(self, data: bytes | memoryview) -> None:
        """A quicker `write`, for a file that nobody else reads before its folder's `sync`."""

    @abstractmethod
    def sync(self) -> None:
        """Wait until this folder, and all that is below it, would survive a power cut."""

    @abstractmethod
    def create(self, data: bytes) -> bool:
        """Write at once unless the file exists. Of several callers, exactly one gets True."""

    @abstractmethod
    def remove(self) -> None:
        """This file, if it is there."""

    @abstractmethod
    def remove_folder(self) -> None: ...

    @abstractmethod
    def zarr_store(self) -> "ZarrStore": ...

    def why_missing(self) -> str:
        return f"{self} does not exist."

    def explain(self, error: Exception) -> Exception:
        """An error of the storage's own client in a form that may be shown; any other error as it is."""
        return error

    def require_file(self) -> Self:
        if not self.is_file():
            raise InputError(self.why_missing())
        return self

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Name this file in whatever a format's library raises about its content."""
        try:
            yield
        except (InputError, MemoryError, ConnectionError):
            raise
        except FileNotFoundError as error:
            raise InputError(self.why_missing()) from error
        except Exception as error:
            if (explained := self.explain(error)) is not error:
                raise explained from None
            raise InputError(f"{self} cannot be read as {what}: {error}") from error
