"""Locations in S3, or in any service that speaks its protocol and has conditional writes."""

import io
import posixpath
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, BinaryIO, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

import boto3
import botocore
import botocore.config
import botocore.exceptions
import obstore
import xxhash
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store

from cortiflow.errors import InputError, suggestion
from cortiflow.store.location import SEEN, FileState, Location

if TYPE_CHECKING:
    from zarr.abc.store import Store as ZarrStore

_ONE_REQUEST_UP_TO = 128 << 20
_FIRST_READ = 64 << 10
_LONGEST_READ_AHEAD = 16 << 20
_CONFLICTS = 7
_TIMEOUTS: Any = {"timeout": timedelta(minutes=10), "read_timeout": timedelta(minutes=2)}
_RETRIES: Any = {"max_retries": 10, "retry_timeout": timedelta(minutes=5)}


@dataclass(frozen=True)
class Access:
    """How to reach a bucket, from a URI's query. Nothing here is secret, so URIs may be recorded."""

    anonymous: bool = False
    endpoint: str | None = None
    profile: str | None = None
    region: str | None = None


@dataclass(frozen=True)
class S3Location(Location):
    """An object in a bucket, or the folder of all objects whose keys start with `key` and a slash."""

    bucket: str
    key: str
    access: Access = field(default_factory=Access)

    @classmethod
    def parse(cls, uri: str) -> "S3Location":
        """The location that a URI names.

        Parameters
        ----------
        uri : str
            `s3://bucket/key`, perhaps followed by `?option=value&...` with the fields of `Access`.

        Raises
        ------
        InputError
            If it is malformed. The message never repeats it, since it may hold a secret.
        """
        path, _, query = uri[len("s3://") :].partition("?")
        bucket, _, key = path.partition("/")
        if not re.fullmatch(r"[\w.-]{3,255}", bucket, re.ASCII):
            raise InputError("an S3 address must be s3://bucket/path. Keys belong in the AWS credential chain.")
        options: dict[str, Any] = {name.lower(): value for name, value in parse_qsl(query, keep_blank_values=True)}
        for name in options.keys() - asdict(Access()).keys():
            raise InputError(f"an S3 address has an unknown option.{suggestion(name, asdict(Access()))}")
        options["anonymous"] = options.get("anonymous", "false").lower() not in ("false", "no", "0")
        if (endpoint := options.get("endpoint")) and not re.fullmatch(r"https?://[^@?#\s]+", endpoint):
            raise InputError("an S3 endpoint must be http(s)://host[:port], without a user or password.")
        return cls(bucket, "", Access(**options)) / key

    def __str__(self) -> str:
        options = {name: "true" if value is True else value for name, value in asdict(self.access).items() if value}
        query = f"?{urlencode(options, safe=':/')}" if options else ""
        return f"s3://{self.bucket}/{self.key}{query}"

    def __truediv__(self, relative: str) -> Self:
        return replace(self, key=posixpath.normpath(f"/{self.key}/{relative}").lstrip("/"))

    @property
    def name(self) -> str:
        """See `Location.name`."""
        return posixpath.basename(self.key)

    @property
    def parent(self) -> Self:
        """See `Location.parent`."""
        return self / ".."

    def names(self) -> list[str]:
        """See `Location.names`."""
        with self._request() as store:
            found = obstore.list_with_delimiter(store, self.key or None)
        for seen in SEEN:
            seen.update({replace(self, key=item["path"]): item for item in found["objects"]})
        keys = {*found["common_prefixes"], *(item["path"] for item in found["objects"])} - {self.key}
        return sorted(map(posixpath.basename, keys))

    def is_file(self) -> bool:
        """See `Location.is_file`."""
        try:
            return bool(self.key and self._head())
        except FileNotFoundError:
            return False

    def size(self) -> int:
        """See `Location.size`."""
        return int(self._head()["size"])

    def files_below(self) -> dict[str, FileState]:
        """See `Location.files_below`."""
        return {
            item["path"][len(self.key) :].lstrip("/"): FileState(item["size"], item["last_modified"].timestamp())
            for item in self._objects()
        }

    def fingerprint(self, afresh: bool = False) -> str:
        """See `Location.fingerprint`."""
        try:
            head = self._head()
            return f"{head['size']} {head['e_tag']}"
        except FileNotFoundError:
            listed = sorted((item["path"][len(self.key) :], item["size"], item["e_tag"]) for item in self._objects())
            if not listed:
                raise
            return xxhash.xxh3_128_hexdigest(repr(listed).encode())

    def open(self) -> BinaryIO:
        """See `Location.open`."""
        return io.BufferedReader(_RangeReader(self))

    def read(self) -> bytes:
        """See `Location.read`."""
        with self._request() as store:
            return obstore.get(store, self.key).bytes().to_bytes()

    def read_range(self, start: int, stop: int) -> memoryview:
        """A stretch of this object, in one request.

        Parameters
        ----------
        start, stop : int
            In bytes; `stop` is left out.
        """
        with self._request() as store:
            return memoryview(obstore.get_range(store, self.key, start=start, end=stop))

    def read_ranges(self, starts: Sequence[int], into: memoryview) -> None:
        """See `Location.read_ranges`."""
        length = len(into) // len(starts)
        with self._request() as store:  # Gaps shorter than the stretches are cheaper to fetch than to skip.
            parts = obstore.get_ranges(store, self.key, starts=starts, lengths=[length] * len(starts), coalesce=length)
        for number, part in enumerate(parts):
            into[number * length : (number + 1) * length] = memoryview(part)

    def write(self, data: bytes | memoryview) -> None:
        """See `Location.write`."""
        content = memoryview(data).cast("B")
        with self._request() as store:
            obstore.put(store, self.key, content, use_multipart=len(data) > _ONE_REQUEST_UP_TO, chunk_size=32 << 20)

    def write_unsynced(self, data: bytes | memoryview) -> None:
        """See `Location.write_unsynced`."""
        self.write(data)

    def sync(self) -> None:
        """S3 answers a write only once it is stored."""

    def create(self, data: bytes) -> bool:
        """See `Location.create`."""
        for attempt in range(_CONFLICTS):
            with self._request() as store, suppress(AlreadyExistsError):
                obstore.put(store, self.key, data, mode="create", use_multipart=False)
                return True
            if self.is_file():  # obstore says the same of a 409, after which neither of two writers may have won.
                return False
            time.sleep(0.1 * 2**attempt)
        raise ConnectionError(f"S3 kept reporting a conflicting write of {self}.")

    def remove(self) -> None:
        """See `Location.remove`."""
        with suppress(FileNotFoundError), self._request() as store:
            obstore.delete(store, self.key)

    def remove_folder(self) -> None:
        """See `Location.remove_folder`."""
        try:
            keys = [item["path"] for item in self._objects()]
            with self._request() as store:
                obstore.delete(store, keys)
        except (OSError, InputError):
            return  # As on a disk: what cannot be tidied away does no harm.

    def zarr_store(self) -> "ZarrStore":
        """See `Location.zarr_store`."""
        from zarr.storage import ObjectStore

        return ObjectStore(_client(self.bucket, self.access, self.key), read_only=True)

    def explain(self, error: Exception) -> Exception:
        """See `Location.explain`.

        S3's error bodies can repeat keys and tokens, so only the status and the error code are kept.
        """
        if not isinstance(error, BaseError):
            return error
        status = re.search(r"status code: (\d{3})", str(error))
        code = re.search(r"<Code>(\w{1,64})</Code>", str(error))
        answer = " ".join(match[1] for match in (status, code) if match)
        if status and status[1] in ("400", "401", "403", "404"):
            advice = "Check the bucket, its region and your credentials; for a public bucket add ?anonymous=true."
            return InputError(f"S3 refused {self} ({answer}). {advice}")
        if status and status[1] == "501":
            return InputError(f"S3 lacks a feature that {self} needs ({answer}). A store needs conditional writes.")
        return ConnectionError(f"S3 failed for {self}, also when retried ({answer or 'no answer'}).")

    def _head(self) -> Any:
        seen = SEEN[-1] if SEEN else {}
        if self not in seen:
            with self._request() as store:
                seen[self] = obstore.head(store, self.key)
        return seen[self]

    def _objects(self) -> list[Any]:
        with self._request() as store:
            return list(obstore.list(store, self.key).collect())

    @contextmanager
    def _request(self) -> Iterator[S3Store]:
        try:
            yield _client(self.bucket, self.access)
        except FileNotFoundError as error:
            if "NoSuchBucket" in str(error):
                raise InputError(f"the bucket of {self} does not exist.") from None
            raise FileNotFoundError(self.why_missing()) from None
        except BaseError as error:
            raise self.explain(error) from None


class _RangeReader(io.RawIOBase):
    """Headers cost a small request; a file that is read straight through gets ever larger ones."""

    def __init__(self, location: S3Location) -> None:
        self._location = location
        self._size = location.size()
        self._position = self._start = 0
        self._ahead = _FIRST_READ  # Fetched now, because h5py reads under a lock that would stop other threads.
        self._block = location.read_range(0, min(self._size, _FIRST_READ)) if self._size else memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        end = self._start + len(self._block)
        if not self._start <= self._position < end:
            self._ahead = min(2 * self._ahead, _LONGEST_READ_AHEAD) if self._position == end else _FIRST_READ
            length = min(max(len(buffer), self._ahead), _ONE_REQUEST_UP_TO)
            self._block = self._location.read_range(self._position, min(self._size, self._position + length))
            self._start = self._position
        part = self._block[self._position - self._start :][: len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)


@cache
def _client(bucket: str, access: Access, prefix: str | None = None) -> S3Store:
    """boto3 resolves credentials, region and endpoint as the AWS tools do; obstore moves the bytes."""
    try:
        session = boto3.Session(profile_name=access.profile, region_name=access.region)
        credentials = None if access.anonymous else session.get_credentials()
        unsigned = botocore.config.Config(signature_version=botocore.UNSIGNED)
        resolver = session.client("s3", endpoint_url=access.endpoint, config=unsigned)
        endpoint = resolver.meta.endpoint_url
        region = resolver.meta.region_name
        if on_aws := bool(re.fullmatch(r"s3(\.[a-z\d-]+)?\.amazonaws\.com", urlsplit(endpoint).netloc)):
            region = access.region or _bucket_region(resolver, bucket) or region
        if credentials:
            credentials.get_frozen_credentials()  # Fails here, with a clear message, if a login has expired.
    except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError) as error:
        raise InputError(f"no access to the bucket '{bucket}': {error}") from None

    def current_credentials() -> Any:
        frozen = credentials.get_frozen_credentials()  # type: ignore[union-attr]
        # botocore renews credentials at least ten minutes before they end; obstore asks five minutes early.
        expiry = datetime.now(UTC) + timedelta(minutes=9)
        keys = {"access_key_id": frozen.access_key, "secret_access_key": frozen.secret_key}
        return {**keys, "token": frozen.token, "expires_at": expiry}

    return S3Store(
        bucket,
        prefix=prefix,
        region=region,
        endpoint=f"https://s3.{region}.amazonaws.com" if on_aws else endpoint,
        skip_signature=credentials is None,
        credential_provider=current_credentials if credentials else None,
        client_options=_TIMEOUTS | {"allow_http": endpoint.startswith("http:")},
        retry_config=_RETRIES,
    )


def _bucket_region(client: Any, bucket: str) -> str | None:
    """AWS names a bucket's region even when it refuses the request; obstore does not follow redirects."""
    try:
        answer = client.head_bucket(Bucket=bucket)
    except botocore.exceptions.ClientError as error:
        answer = error.response
    region: str | None = answer["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region")
    return region
