"""What one task stores: Zarr arrays, Parquet tables and a few attributes, each file with a checksum."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash
import zarr
from numpy.typing import DTypeLike, NDArray
from zarr.abc.store import ByteRequest, OffsetByteRequest, RangeByteRequest, SuffixByteRequest
from zarr.abc.store import Store as ZarrStore
from zarr.codecs import BloscCodec
from zarr.core.buffer import Buffer, BufferPrototype

from cortiflow.errors import StoreError
from cortiflow.store.location import Location

ZarrArray = zarr.Array[Any]
MANIFEST = "manifest.json"
FREED = "freed"
"""In the folder of an attempt whose files were a cache, and were removed by `gc`. Its manifest stays."""
# Of measurements only the exponents compress, by a sixth of the whole. With blocks of this size zstd gets them apart
# from the other bytes, which it then passes through at gigabytes a second.
_COMPRESSOR = BloscCodec(cname="zstd", clevel=1, shuffle="shuffle", blocksize=1 << 19)
_LARGEST_COMPRESSED = 1 << 30  # bytes of a chunk; Blosc takes under 2 GiB


class Damaged(StoreError):
    """An artifact's manifest or one of its files is not what was committed.

    Parameters
    ----------
    message : str
    artifact : Location
        The folder of its key.
    """

    def __init__(self, message: str, artifact: Location) -> None:
        super().__init__(message)
        self.artifact = artifact


class Artifact:
    """The files of one task. Each is checked as it is read, and refused if it has changed.

    Parameters
    ----------
    folder : Location
    checksums : dict of str to str
        Of every file, by its path from `folder`.
    attributes : dict
        The small values that the manifest holds.
    """

    def __init__(self, folder: Location, checksums: dict[str, str], attributes: dict[str, Any]) -> None:
        self.folder = folder
        self.checksums = checksums
        self.attributes = attributes
        self.inputs: Callable[[], dict[str, tuple[str, Artifact]]] = dict
        """Opens what its task read: by the input's name, the key and the artifact."""
        self.transfers: list[int] = []
        """The size of each file that was read or written. A list, because threads add to it."""

    def read(self, name: str) -> bytes:
        """The content of one file.

        Parameters
        ----------
        name : str
            Its path within the artifact.

        Raises
        ------
        Damaged
            If it is missing or has changed.
        """
        try:
            data = (self.folder / name).read()
        except FileNotFoundError:
            data = None
        if data is None or xxhash.xxh3_128_hexdigest(data) != self.checksums[name]:
            raise Damaged(f"{self.folder / name} is {'missing' if data is None else 'damaged'}.", self.folder.parent)
        self.transfers.append(len(data))
        return data

    def is_freed(self) -> bool:
        """Whether `gc` has removed its files."""
        return (self.folder / FREED).is_file()

    @contextmanager
    def unless_freed(self) -> Iterator[None]:
        """A block that reads files, and ends quietly if `gc` has removed them, even meanwhile."""
        try:
            yield
        except Damaged:
            if not self.is_freed():
                raise

    def table(self, name: str) -> pa.Table:
        """Read a whole table.

        Parameters
        ----------
        name : str
            Without `.parquet`.
        """
        return pq.ParquetFile(pa.BufferReader(self.read(f"{name}.parquet"))).read()

    def array(self, name: str) -> ZarrArray:
        """Open an array lazily: slicing it reads the chunks that the slice touches.

        Parameters
        ----------
        name : str
            Without `.zarr`.
        """
        return zarr.open_array(_CheckedStore(self, read_only=True), path=f"{name}.zarr", mode="r", zarr_format=3)

    def parts(self) -> list[ZarrArray]:
        """The arrays `part-0`, `part-1`, and so on."""
        count = sum(name.startswith("part-") and name.endswith("zarr.json") for name in self.checksums)
        return [self.array(f"part-{number}") for number in range(count)]


class ArtifactWriter(Artifact):
    """An artifact that is still being written. What is put in `attributes` goes into its manifest.

    Parameters
    ----------
    folder : Location
        Of this attempt alone.
    """

    def __init__(self, folder: Location) -> None:
        super().__init__(folder, {}, {})
        self.sizes: dict[str, int] = {}

    def write(self, name: str, data: bytes | memoryview) -> None:
        """Write a file, and note its size and checksum for the manifest.

        Parameters
        ----------
        name : str
            Its path within the artifact.
        data : bytes or memoryview
        """
        (self.folder / name).write_unsynced(data)
        self.sizes[name] = memoryview(data).nbytes
        self.transfers.append(self.sizes[name])
        self.checksums[name] = xxhash.xxh3_128_hexdigest(data)

    def write_table(self, name: str, table: pa.Table) -> None:
        """Write a table as `NAME.parquet`.

        Parameters
        ----------
        name : str
        table : pyarrow.Table
        """
        self.write(f"{name}.parquet", parquet_bytes(table))

    def write_result(self, name: str, table: pa.Table) -> None:
        """Write a table that is also a part of the run's table of that name.

        Parameters
        ----------
        name : str
        table : pyarrow.Table
        """
        self.write_result_file(f"{name}.parquet", parquet_bytes(table))

    def write_result_file(self, name: str, data: bytes | memoryview) -> None:
        """Write a file, and list it among the run's results.

        Parameters
        ----------
        name : str
            With its extension.
        data : bytes or memoryview
        """
        self.write(name, data)
        self.attributes.setdefault("results", []).append(name)

    def create_array(
        self,
        name: str,
        sizes: Mapping[str, int],
        chunks: Mapping[str, int],
        dtype: DTypeLike = np.float32,
        compressed: bool = False,
    ) -> ZarrArray:
        """Create an array, to be filled by assigning to its slices.

        Parameters
        ----------
        name : str
            Without `.zarr`.
        sizes : mapping of str to int
            The length of each named dimension, in order.
        chunks : mapping of str to int
            A chunk's length along some of them. It spans the whole of the others.
        dtype : dtype
        compressed : bool, default=False
            Without loss.
        """
        chunk_shape = tuple(max(1, min(size, chunks.get(axis, size))) for axis, size in sizes.items())
        is_small_enough = math.prod(chunk_shape) * np.dtype(dtype).itemsize <= _LARGEST_COMPRESSED
        return zarr.create_array(
            _CheckedStore(self, read_only=False),
            name=f"{name}.zarr",
            shape=tuple(sizes.values()),
            chunks=chunk_shape,
            dimension_names=tuple(sizes),
            dtype=np.dtype(dtype),
            compressors=_COMPRESSOR if compressed and is_small_enough else None,
            config={"write_empty_chunks": True},
        )

    def write_array(self, name: str, values: NDArray[Any], axes: Iterable[str], chunks: Mapping[str, int]) -> ZarrArray:
        """Write an array that is in memory, and return its stored form.

        Parameters
        ----------
        name : str
        values : ndarray
        axes : iterable of str
            A name for each dimension of `values`.
        chunks : mapping of str to int
            As for `create_array`.
        """
        array = self.create_array(name, dict(zip(axes, values.shape, strict=True)), chunks, values.dtype)
        array[...] = values
        return array


def parquet_bytes(table: pa.Table) -> memoryview:
    """A table as the content of a Parquet file.

    Parameters
    ----------
    table : pyarrow.Table
    """
    sink = pa.BufferOutputStream()
    with parquet_writer(sink, table.schema) as writer:
        writer.write_table(table)
    return memoryview(sink.getvalue())


def parquet_writer(sink: Any, schema: pa.Schema) -> pq.ParquetWriter:
    """A Parquet writer that gives only texts a dictionary: trying one on measurements takes most of the time.

    Parameters
    ----------
    sink : pyarrow.NativeFile or file
    schema : pyarrow.Schema
    """
    return pq.ParquetWriter(sink, schema, use_dictionary=[f.name for f in schema if pa.types.is_string(f.type)])


class _CheckedStore(ZarrStore):
    """Zarr's view of an artifact. Zarr alone would read a lost chunk as zeros."""

    supports_writes = True
    supports_deletes = False
    supports_listing = True

    def __init__(self, artifact: Artifact, read_only: bool) -> None:
        super().__init__(read_only=read_only)
        self.artifact = artifact

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _CheckedStore) and other.artifact is self.artifact

    async def get(self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None) -> Buffer | None:
        if key not in self.artifact.checksums:
            return None
        whole = prototype.buffer.from_bytes(await asyncio.to_thread(self.artifact.read, key))
        match byte_range:  # A checksum covers the whole file, so all of it is read for a part too.
            case RangeByteRequest(start, end):
                return whole[start:end]
            case OffsetByteRequest(offset):
                return whole[offset:]
            case SuffixByteRequest(suffix):
                return whole[max(0, len(whole) - suffix) :]
        return whole

    async def get_partial_values(
        self, prototype: BufferPrototype, key_ranges: Iterable[tuple[str, ByteRequest | None]]
    ) -> list[Buffer | None]:
        return [await self.get(key, prototype, byte_range) for key, byte_range in key_ranges]

    async def exists(self, key: str) -> bool:
        return key in self.artifact.checksums

    async def set(self, key: str, value: Buffer) -> None:
        self._check_writable()
        assert isinstance(self.artifact, ArtifactWriter)
        await asyncio.to_thread(self.artifact.write, key, value.as_numpy_array().data)

    async def delete(self, key: str) -> None:
        raise StoreError("the files of an artifact cannot be deleted.")

    def list(self) -> AsyncIterator[str]:
        return self.list_prefix("")

    async def list_prefix(self, prefix: str) -> AsyncIterator[str]:
        for key in tuple(self.artifact.checksums):
            if key.startswith(prefix):
                yield key

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        prefix = f"{prefix.rstrip('/')}/".lstrip("/")
        for name in {key[len(prefix) :].partition("/")[0] async for key in self.list_prefix(prefix)}:
            yield name
