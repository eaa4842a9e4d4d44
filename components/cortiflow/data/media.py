"""Sound and video files: opening one, and what its header and its last packets say.

A file's clock starts when a player would: at the first sample or frame of whichever of its streams begins first.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Literal

from cortiflow.data.images import MOST_PIXELS
from cortiflow.errors import InputError
from cortiflow.store.location import Location

Track = Literal["sound", "picture"]

_SOUND_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".aif", ".aiff")
_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".ogv", ".avi", ".mpg", ".mpeg")
MOST_SECONDS = 12 * 3600
_FORMATS = "wav,flac,mp3,ogg,aac,aiff,mov,matroska,avi,mpeg,mpegts"  # A playlist would make FFmpeg open other files.
_LONGEST_OGG_PAGE = 65_307  # bytes
_UNKNOWN_WAV_SIZE = 0x7FFF_0000  # A program that cannot go back to the header writes at least this.
_TAIL_SECONDS = 5
_MOST_MISSING = 0.25  # seconds; codecs pad a stream's ends by less


@dataclass(frozen=True)
class MediaHeader:
    """The timing of a file, in seconds."""

    origin: float
    """The time stamp at which its clock starts."""
    lengths: dict[Track, float]
    """When each of the tracks that it has ends, on that clock."""

    @property
    def length(self) -> float:
        """How long it plays."""
        return max(self.lengths.values())


def column_for(path: str) -> Literal["audio", "video"] | None:
    """The column of a table of stimuli that a file belongs in, by its suffix; None if it is no sound or video.

    Parameters
    ----------
    path : str
    """
    if path.lower().endswith(_SOUND_SUFFIXES):
        return "audio"
    return "video" if path.lower().endswith(_VIDEO_SUFFIXES) else None


def require_pyav() -> None:
    """Say how to install PyAV, if it is missing."""
    if find_spec("av") is None:
        raise InputError("sounds and videos need the extra 'media': pip install 'cortiflow[media]'.")


@contextmanager
def open_media(location: Location) -> Iterator[Any]:
    """A PyAV container that streams from a disk or from S3. Errors in the block become ones that name the file.

    Parameters
    ----------
    location : Location
    """
    require_pyav()
    import av

    options = {"format_whitelist": _FORMATS}
    with location.reading("a sound or video"), location.open() as file:
        try:
            with av.open(file, "r", container_options=options) as container:
                yield container
        except av.FFmpegError as error:
            raise ValueError(f"it is damaged, cut short, or in another format ({error.strerror})") from error


def find_tracks(container: Any) -> dict[Track, Any]:
    """The streams that a player would choose: the default ones, or else the first. Cover art is no picture track.

    Parameters
    ----------
    container : av.container.InputContainer
    """
    from av.stream import Disposition

    videos = [stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition]
    candidates: dict[Track, Any] = {"sound": container.streams.audio, "picture": videos}
    return {
        track: max(streams, key=lambda stream: Disposition.default in stream.disposition)
        for track, streams in candidates.items()
        if streams
    }


def read_header(location: Location) -> MediaHeader:
    """Find a file's tracks and lengths, without decoding it.

    Parameters
    ----------
    location : Location

    Raises
    ------
    InputError
        If it is no sound or video, is cut short, or is over `MOST_SECONDS` or `MOST_PIXELS`.
    """
    with open_media(location) as container:
        tracks = find_tracks(container)
        if not tracks:
            raise ValueError("it has neither a sound track nor a picture track")
        if picture := tracks.get("picture"):
            width = picture.codec_context.width * max(1, picture.sample_aspect_ratio or 1)
            require_frame_size(round(width), picture.codec_context.height)
        origin = min(_seconds(stream.start_time, stream) for stream in tracks.values())
        stated = _stated_length(container, tracks, origin)
        require_length(stated)
        ends = _ends(container, origin + stated - _TAIL_SECONDS) if stated > 2 * _TAIL_SECONDS else {}
        numbers = {track: stream.index for track, stream in tracks.items()}
        form = container.format.name
    if not set(numbers.values()) <= set(ends):
        with open_media(location) as container:
            ends = _ends(container, None)
    lengths = {track: ends[number] - origin for track, number in numbers.items() if ends.get(number, origin) > origin}
    length = max(ends.values(), default=origin) - origin
    with location.reading("a sound or video"):
        require_length(length)
        require_whole(location, length, _stated_by_wav(location, length) if form == "wav" else stated)
        if not lengths:
            raise ValueError("it is empty")
        if form == "ogg" and not _has_last_page(location):
            raise InputError(f"{location} is cut short: it ends after {length:.2f} s, without the mark of its end.")
    return MediaHeader(origin, lengths)


def require_frame_size(width: int, height: int) -> None:
    """Raise `ValueError` for frames of more than `MOST_PIXELS`.

    Parameters
    ----------
    width, height : int
    """
    if width * height > MOST_PIXELS:
        raise ValueError(f"its frames have {width:,} × {height:,} pixels, over the limit of {MOST_PIXELS:,}")


def require_length(seconds: float) -> None:
    """Raise `ValueError` for more than `MOST_SECONDS`.

    Parameters
    ----------
    seconds : float
    """
    if seconds > MOST_SECONDS:
        raise ValueError(f"it lasts {seconds / 3600:,.1f} hours, over the limit of {MOST_SECONDS // 3600}")


def require_whole(location: Location, found: float, stated: float) -> None:
    """Refuse a file that ends before it should.

    Parameters
    ----------
    location : Location
    found, stated : float
        In seconds.
    """
    if found < stated - _MOST_MISSING:
        raise InputError(f"{location} is cut short: it should last {stated:.2f} s, but ends after {found:.2f} s.")


def _seconds(stamp: int | None, stream: Any) -> float:
    return float((stamp or 0) * stream.time_base)


def _stated_length(container: Any, tracks: dict[Track, Any], origin: float) -> float:
    """0 if the file states none. For MP3 without an encoder's tag, FFmpeg only guesses from the first bit rate."""
    if container.format.name in ("mp3", "aac") and not origin:
        return 0
    ends = [_seconds((own.start_time or 0) + own.duration, own) for own in tracks.values() if own.duration]
    return float(max(ends, default=(container.duration or 0) / 1e6) - origin)


def _stated_by_wav(location: Location, length: float) -> float:
    """FFmpeg takes a WAV file's length from its size, so that one which is cut short looks whole."""
    with location.open() as file:
        mark, size = struct.unpack("<4sI", file.read(8))
    return length * (size + 8) / location.size() if mark == b"RIFF" and size < _UNKNOWN_WAV_SIZE else 0


def _has_last_page(location: Location) -> bool:
    """An Ogg file states no length, but flags its last page (RFC 3533)."""
    with location.open() as file:
        file.seek(max(0, location.size() - _LONGEST_OGG_PAGE))
        page = file.read().rpartition(b"OggS\0")[2]
    return bool(page and page[0] & 4)


def _ends(container: Any, start: float | None) -> dict[int, float]:
    """By stream, the time stamp at which it ends. With a `start`, only of those that go on after that."""
    import av

    ends: dict[int, float] = {}
    with suppress(av.FFmpegError):  # The file ends there.
        if start is not None:
            container.seek(int(start * av.time_base))
        for packet in container.demux():
            stamp = packet.dts if packet.pts is None else packet.pts
            if packet.size and stamp is not None and not packet.is_discard:
                end = _seconds(stamp + (packet.duration or 0), packet.stream)
                ends[packet.stream.index] = max(end, ends.get(packet.stream.index, end))
    return ends
