"""What a stage writes, declared as a type.

A subclass of `Output` lists an artifact's parts, and its writer and all its readers go through that one declaration:

    class Responses(Output):
        train = Array("sample", "target")
        targets = Table(TargetState)

    job.output.targets.write(state)         # in the stage that writes it
    inputs.responses.train.open()[:, :100]  # in a stage that reads it

While a run is planned, an `Output` is only a reference: it has its key, but no files yet.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import fields
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from cortiflow.data.model import Columns
from cortiflow.store.artifact import Artifact, ArtifactWriter, ZarrArray

C = TypeVar("C", bound=Columns)
T = TypeVar("T")
TARGET_CHUNK = 1024
"""Targets per chunk of the arrays that stages hand on."""


class Output:
    """What one task writes. Subclasses declare its parts.

    Parameters
    ----------
    key : str
        The task's key. Outputs with one key are equal.
    files : Artifact, optional
        Its files in the store. Without them this is a reference, which can be passed on but not read.
    """

    def __init__(self, key: str, files: Artifact | None = None) -> None:
        self.key = key
        self._files = files

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Output) and other.key == self.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.key}>"

    @classmethod
    def has_results(cls) -> bool:
        """Whether any of its parts is among the results that users get."""
        return any(part.is_result for kind in cls.__mro__ for part in vars(kind).values() if isinstance(part, Part))

    @property
    def files(self) -> Artifact:
        """The stored files by name, for code that treats all artifacts alike."""
        if self._files is None:
            raise RuntimeError(f"{self} is only planned, so it cannot be read.")
        return self._files


class Part:
    """A file or value of an `Output`.

    Parameters
    ----------
    name : str, optional
        What it is stored as. By default, the attribute's name.
    """

    _owner: Output
    is_result = False

    def __init__(self, name: str = "") -> None:
        self.name = name

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = self.name or name

    def __get__(self, owner: Output | None, kind: type | None = None) -> Self:
        if owner is None:
            return self
        bound = copy(self)
        bound._owner = owner
        return bound

    @property
    def _files(self) -> Artifact:
        return self._owner.files

    @property
    def _writer(self) -> ArtifactWriter:
        if not isinstance(files := self._files, ArtifactWriter):
            raise RuntimeError(f"{self._owner} is committed, so it cannot be written.")
        return files


class Table(Part, Generic[C]):
    """A Parquet table with declared columns.

    Parameters
    ----------
    columns : subclass of Columns
    name : str, optional
        As for `Part`.
    """

    def __init__(self, columns: type[C], name: str = "") -> None:
        super().__init__(name)
        self.columns = columns

    def exists(self) -> bool:
        """Whether it was written."""
        return f"{self.name}.parquet" in self._files.checksums

    def read(self) -> C:
        """Its columns as arrays, in which null is NaN."""
        return self.columns.from_table(self.arrow())

    def arrow(self) -> pa.Table:
        """The table as it is stored."""
        return self._files.table(self.name)

    def write(self, columns: C) -> None:
        """Store the table, with NaN as null.

        Parameters
        ----------
        columns : Columns
            Of its declared type.
        """
        self.write_arrow(columns.to_table())

    def write_arrow(self, table: pa.Table) -> None:
        """Store the table as it is.

        Parameters
        ----------
        table : pyarrow.Table
            With at least the declared columns.
        """
        self._writer.write_table(self.name, table)
        assert {own.name for own in fields(self.columns)} <= set(table.column_names)


class ResultTable(Part):
    """Rows of one of the run's own tables, which users get under this name.

    Parameters
    ----------
    name : str, optional
        As for `Part`.
    """

    is_result = True

    def exists(self) -> bool:
        """Whether it was written."""
        return f"{self.name}.parquet" in self._files.checksums

    def read(self) -> pa.Table:
        """The table as it is stored."""
        return self._files.table(self.name)

    def write(self, table: pa.Table) -> None:
        """Store the task's rows. The run puts its labels before their columns.

        Parameters
        ----------
        table : pyarrow.Table
        """
        self._writer.write_result(self.name, table)


class Array(Part):
    """A Zarr array.

    Parameters
    ----------
    *axes : str
        The names of its dimensions.
    name : str, optional
        As for `Part`.
    compressed : bool, default=False
        Without loss. It is worth its time for arrays that take much of a store.
    """

    def __init__(self, *axes: str, name: str = "", compressed: bool = False) -> None:
        super().__init__(name)
        self.axes = axes
        self.compressed = compressed

    def exists(self) -> bool:
        """Whether it was written."""
        return f"{self.name}.zarr/zarr.json" in self._files.checksums

    def open(self) -> ZarrArray:
        """A lazy array: slicing it reads the chunks that the slice touches."""
        return self._files.array(self.name)

    def read(self) -> NDArray[Any]:
        """All of it."""
        return np.asarray(self.open()[...])

    def create(self, shape: Sequence[int], dtype: DTypeLike = np.float32, **chunks: int) -> ZarrArray:
        """An array to be filled.

        Parameters
        ----------
        shape : sequence of int
            A size for each of its axes.
        dtype : dtype, default=float32
        **chunks : int
            By axis, the size of a chunk. Chunks are whole along the other axes.
        """
        sizes = dict(zip(self.axes, shape, strict=True))
        return self._writer.create_array(self.name, sizes, chunks, dtype, self.compressed)

    def write(self, values: NDArray[Any], **chunks: int) -> ZarrArray:
        """Store a whole array.

        Parameters
        ----------
        values : array
            With a dimension for each of its axes.
        **chunks : int
            As for `create`.
        """
        array = self.create(values.shape, values.dtype, **chunks)
        array[...] = values
        return array


class Arrays(Part):
    """Arrays that are numbered from 0, such as one for each run.

    Parameters
    ----------
    *axes : str
        The names of their dimensions.
    name : str, optional
        They are stored as `NAME-0`, `NAME-1`, and so on.
    """

    def __init__(self, *axes: str, name: str = "") -> None:
        super().__init__(name)
        self.axes = axes

    def __getitem__(self, number: int) -> Array:
        return Array(*self.axes, name=f"{self.name}-{number}").__get__(self._owner)

    def open(self) -> list[ZarrArray]:
        """All that were written, as lazy arrays."""
        arrays: list[ZarrArray] = []
        while (array := self[len(arrays)]).exists():
            arrays.append(array.open())
        return arrays


class File(Part):
    """Any other file.

    Parameters
    ----------
    name : str
        With its suffix.
    is_result : bool, default=False
        Whether users get it among the run's results.
    """

    def __init__(self, name: str, is_result: bool = False) -> None:
        super().__init__(name)
        self.is_result = is_result

    def exists(self) -> bool:
        """Whether it was written."""
        return self.name in self._files.checksums

    def read(self) -> bytes:
        """Its content."""
        return self._files.read(self.name)

    def write(self, content: bytes | memoryview) -> None:
        """Store the file.

        Parameters
        ----------
        content : bytes
        """
        (self._writer.write_result_file if self.is_result else self._writer.write)(self.name, content)


class Value(Part, Generic[T]):
    """A small JSON value, which is kept in the manifest.

    Parameters
    ----------
    name : str, optional
        As for `Part`.
    """

    def read(self) -> T:
        """The value, which must have been written."""
        return cast(T, self._files.attributes[self.name])

    def get(self) -> T | None:
        """The value, or None if it was not written."""
        return cast(T | None, self._files.attributes.get(self.name))

    def write(self, value: T) -> None:
        """Store the value.

        Parameters
        ----------
        value : Any
            Anything that JSON holds.
        """
        self._writer.attributes[self.name] = value


class Noting(Output):
    """An output whose task may tell the user of something amiss. The run collects these notes."""

    note = Value[str | None]()


class Planned(Output, Generic[C]):
    """One table that is known before any task runs, such as the rows and folds.

    Parameters
    ----------
    columns : subclass of Columns
    key, files
        As for `Output`.
    """

    def __init__(self, columns: type[C], key: str, files: Artifact | None = None) -> None:
        super().__init__(key, files)
        self.table = Table(columns, "table").__get__(self)

    def read(self) -> C:
        """Its columns as arrays."""
        return self.table.read()
