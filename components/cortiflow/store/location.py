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
    """What a listing says of a file. Its size is in bytes."""

    size: int
    modified: float
    """In seconds, by the storage's clock."""


class Location(ABC):
    """A file or folder, on a disk or in S3.

    `str()` gives the absolute path or URI, and `/` a location below this one. Reading what is not there raises
    `FileNotFoundError`.
    """

    @abstractmethod
    def __truediv__(self, relative: str) -> Self: ...

    @property
    @abstractmethod
    def name(self) -> str:
        """The last part of the path."""

    @property
    @abstractmethod
    def parent(self) -> Self:
        """The folder that holds it."""

    @abstractmethod
    def names(self) -> list[str]:
        """The sorted names in this folder; none if it is no folder."""

    @abstractmethod
    def is_file(self) -> bool:
        """Whether there is a file here, rather than a folder or nothing."""

    @abstractmethod
    def size(self) -> int:
        """This file's size in bytes."""

    @abstractmethod
    def files_below(self) -> dict[str, FileState]:
        """All files below this folder, by their path from it."""

    def total_size(self) -> int:
        """The bytes of all files below this folder."""
        return sum(file.size for file in self.files_below().values())

    @abstractmethod
    def fingerprint(self, afresh: bool = False) -> str:
        """Text that changes when the content of this file, or of any file in this folder, does.

        Parameters
        ----------
        afresh : bool
            Trust nothing that was remembered of a file.
        """

    @abstractmethod
    def open(self) -> BinaryIO:
        """A seekable stream that reads only what is asked of it."""

    @abstractmethod
    def read(self) -> bytes:
        """The whole of this file."""

    @abstractmethod
    def read_ranges(self, starts: Sequence[int], into: memoryview) -> None:
        """Read equally long stretches of this file, such as some columns of each row of an array.

        Parameters
        ----------
        starts : sequence of int
            Where each stretch begins, in bytes.
        into : memoryview
            Bytes, which are filled with one stretch after another. Their number sets the stretches' length.
        """

    @abstractmethod
    def write(self, data: bytes | memoryview) -> None:
        """Replace the file at once: no reader sees a part, even after a power cut.

        Parameters
        ----------
        data : bytes or memoryview
        """

    @abstractmethod
    def write_unsynced(self, data: bytes | memoryview) -> None:
        """A quicker `write`, for a file that nobody else reads before its folder's `sync`.

        Parameters
        ----------
        data : bytes or memoryview
        """

    @abstractmethod
    def sync(self) -> None:
        """Wait until this folder, and all that is below it, would survive a power cut."""

    @abstractmethod
    def create(self, data: bytes) -> bool:
        """Write the file at once, unless it exists.

        Parameters
        ----------
        data : bytes

        Returns
        -------
        bool
            Whether this call wrote it. Of several callers, exactly one does.
        """

    @abstractmethod
    def remove(self) -> None:
        """Remove this file, if it is there."""

    @abstractmethod
    def remove_folder(self) -> None:
        """Remove all that is below this folder, as far as that is allowed."""

    @abstractmethod
    def zarr_store(self) -> "ZarrStore":
        """This folder as a read-only store for `zarr`."""

    def why_missing(self) -> str:
        """A sentence that tells the user why no file can be read here."""
        return f"{self} does not exist."

    def explain(self, error: Exception) -> Exception:
        """An error of the storage's own client, in a form that may be shown.

        Parameters
        ----------
        error : Exception
            Any other error is returned as it is.
        """
        return error

    def require_file(self) -> Self:
        """This location, or an `InputError` if no file is here."""
        if not self.is_file():
            raise InputError(self.why_missing())
        return self

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Turn whatever a format's library raises in the block into an `InputError` that names this file.

        Parameters
        ----------
        what : str
            What the file should be, such as "a picture".
        """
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
