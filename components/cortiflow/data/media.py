"""Sound and video files: opening one, and what its header and its last packets say.

A file's clock starts when a player would: at the first sample or frame of whichever of its streams begins first.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Literal

from cortiflow.data.images import MOST_PIXELS
from cortiflow.errors import InputError
from cortiflow.store.location import Location

Track = Literal["sound", "picture"]

SOUND_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".aif", ".aiff")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".ogv", ".avi", ".mpg", ".mpeg")
MOST_SECONDS = 12 * 3600
_FORMATS = "wav,flac,mp3,ogg,aac,aiff,mov,matroska,avi,mpeg,mpegts"  # A playlist would make FFmpeg open other files.
_WITHOUT_LENGTH = ("mp3", "aac")  # FFmpeg may have guessed theirs from the first bit rate.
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


@contextmanager
def open_media(location: Location) -> Iterator[Any]:
    """A PyAV container that streams from a disk or from S3. Errors in the block become ones that name the file.

    Parameters
    ----------
    location : Location
    """
    if find_spec("av") is None:
        raise InputError("sounds and videos need the extra 'media': pip install 'cortiflow[media]'.")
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
        if "picture" in tracks:
            require_frame_size(tracks["picture"].width, tracks["picture"].height)
        origin = min(_seconds(stream.start_time, stream) for stream in tracks.values())
        stated = _stated_length(container, tracks, origin)
        require_length(stated or 0)
        ends = _last_packets(container, tracks, origin + (stated or 0) - _TAIL_SECONDS)
        lengths = {track: max(0.0, end - origin) for track, end in ends.items()}
        length = max(lengths.values(), default=0.0)
        require_length(length)
        require_whole(location, length, stated or 0)
        if not length:
            raise ValueError("it is empty")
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


def _stated_length(container: Any, tracks: dict[Track, Any], origin: float) -> float | None:
    if container.format.name in _WITHOUT_LENGTH:
        return None
    ends = [_seconds((own.start_time or 0) + own.duration, own) for own in tracks.values() if own.duration]
    if ends:
        return max(ends) - origin
    return float(container.duration / 1e6 - origin) if container.duration else None


def _last_packets(container: Any, tracks: dict[Track, Any], tail: float) -> dict[Track, float]:
    """The time stamp at which each track ends."""
    import av

    ends: dict[Track, float] = {}
    names = {stream.index: track for track, stream in tracks.items()}
    if tail > _TAIL_SECONDS:
        with suppress(av.FFmpegError):
            container.seek(int(tail * av.time_base))
    for packet in container.demux(*tracks.values()):
        if packet.size and (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            track = names[packet.stream.index]
            ends[track] = max(ends.get(track, 0), _seconds(stamp + (packet.duration or 0), packet.stream))
    return ends
