"""Streaming a file's samples and frames, each at the time that its stamp gives it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

from cortiflow.array_types import Floats
from cortiflow.data.media import MediaHeader, Track, find_tracks, open_media, require_frame_size, require_whole
from cortiflow.store.location import Location

_MOST_DRIFT = 0.05  # seconds between a sound's stamps and its count of samples; containers round the stamps
_LATE_PICTURE = 0.25  # seconds; a first frame that comes later has a black screen before it
_MOST_OVERLAP = 2.0  # seconds
_USUAL_FRAME = 1 / 24
_SHORTEST_FRAME = 1 / 1100  # One that is replaced sooner is never seen.
_THREADS_PER_CORE = 4  # They mostly wait for one another's frames.
_MOST_THREADS = 16
_SCALING = Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class Sound:
    """The next samples of a mono signal that begins at 0 on the file's clock."""

    rate: int
    samples: Floats


@dataclass(frozen=True)
class Frame:
    """A picture that is on the screen from `start` to `end`, in seconds. Frames leave no gaps, from 0 on."""

    start: float
    end: float
    _decoded: Any
    _pixel_aspect: float
    _scalers: dict[tuple[int, int], VideoReformatter]

    def pixels(self, size: tuple[int, int] | None = None) -> NDArray[np.uint8]:
        """The upright picture in full-range RGB: (height, width, 3).

        Parameters
        ----------
        size : tuple of int, optional
            The height and the width. By default as it is displayed.
        """
        decoded = self._decoded
        turns = round(decoded.rotation / 90) % 4
        if size is None:
            size = decoded.height, round(decoded.width * self._pixel_aspect)
        elif turns % 2:
            size = size[1], size[0]
        if size not in self._scalers:
            self._scalers[size] = VideoReformatter()
        scaled = self._scalers[size].reformat(decoded, size[1], size[0], "rgb24", interpolation=_SCALING, threads=1)
        upright: NDArray[Any] = np.rot90(scaled.to_ndarray(), turns)
        return upright


def decode(
    location: Location, header: MediaHeader, rates: Collection[int], frames: bool, cores: int
) -> Iterator[Sound | Frame]:
    """Go through a file once. A track that ends before the other is continued, with silence or its last frame.

    Parameters
    ----------
    location : Location
    header : MediaHeader
    rates : collection of int
        The sound is given at each of these, in Hz.
    frames : bool
        Whether pictures are wanted.
    cores : int
        That may decode them.

    Raises
    ------
    InputError
        If the file is damaged or cut short.
    """
    with open_media(location) as container:
        streams = find_tracks(container)
        clocks: dict[Track, list[_SoundClock] | list[_FrameClock]] = {}
        if rates:
            clocks["sound"] = [_SoundClock(rate, header) for rate in rates]
        if frames:
            streams["picture"].codec_context.thread_type = "AUTO"
            streams["picture"].codec_context.thread_count = min(_THREADS_PER_CORE * cores, _MOST_THREADS)
            clocks["picture"] = [_FrameClock(float(streams["picture"].sample_aspect_ratio or 1), header)]
        for decoded in container.decode(*(streams[track] for track in clocks)):
            for clock in clocks["sound" if isinstance(decoded, av.AudioFrame) else "picture"]:
                yield from clock.place(decoded)
        for track, own in clocks.items():
            require_whole(location, own[0].reached, header.lengths[track])
            for clock in own:
                yield from clock.finish()


def _time(decoded: av.AudioFrame | av.VideoFrame, header: MediaHeader, reached: float) -> float:
    """When something begins on the file's clock. Without a stamp, it follows what came before."""
    time = reached if decoded.time is None else decoded.time - header.origin
    if time < reached - _MOST_OVERLAP:
        raise ValueError(f"its time stamps go back from {reached:.2f} s to {time:.2f} s, as if two files were joined")
    return time


class _SoundClock:
    """Mixes and resamples. Samples follow one another, unless their stamps say that some are missing or doubled."""

    def __init__(self, rate: int, header: MediaHeader) -> None:
        self._rate = rate
        self._header = header
        self._resampler: av.AudioResampler | None = None
        self._form: tuple[Any, ...] = ()
        self._given = 0
        """Samples so far."""
        self._next = 0
        """Where the resampler's next sample belongs."""
        self._counted = 0
        self._waiting: list[Floats] = []
        self.reached = 0.0

    def place(self, decoded: av.AudioFrame) -> Iterator[Sound]:
        stamped = _time(decoded, self._header, self.reached)
        form = decoded.format.name, decoded.layout.name, decoded.sample_rate
        if self._resampler is None or form != self._form or abs(stamped - self.reached) > _MOST_DRIFT:
            yield from self._resample(None)
            self._resampler = av.AudioResampler("fltp", rate=self._rate)
            self._form = form
            self.reached = min(stamped, self._header.length)
            self._next = round(self.reached * self._rate)
        self.reached += decoded.samples / decoded.sample_rate
        yield from self._resample(decoded)

    def finish(self) -> Iterator[Sound]:
        yield from self._resample(None)
        if "picture" in self._header.lengths:
            yield from self._silence_until(round(self._header.lengths["picture"] * self._rate))
        yield from self._hand_over()

    def _resample(self, decoded: av.AudioFrame | None) -> Iterator[Sound]:
        for resampled in self._resampler.resample(decoded) if self._resampler else []:
            yield from self._silence_until(self._next)
            yield from self._add(resampled.to_ndarray().mean(0)[self._given - self._next :])
            self._next += resampled.samples

    def _silence_until(self, sample: int) -> Iterator[Sound]:
        while self._given < sample:
            yield from self._add(np.zeros(min(self._rate, sample - self._given), np.float32))

    def _add(self, samples: Floats) -> Iterator[Sound]:
        self._waiting.append(samples)
        self._given += len(samples)
        if self._given - self._counted >= 4 * self._rate:
            yield from self._hand_over()

    def _hand_over(self) -> Iterator[Sound]:
        if self._given > self._counted:
            yield Sound(self._rate, np.concatenate(self._waiting))
        self._waiting = []
        self._counted = self._given


class _FrameClock:
    """A frame stays until the next one's stamp."""

    def __init__(self, pixel_aspect: float, header: MediaHeader) -> None:
        self._pixel_aspect = pixel_aspect
        self._header = header
        self._scalers: dict[tuple[int, int], VideoReformatter] = {}
        self._shown: Any = None
        self._since = 0.0
        self.reached = 0.0

    def place(self, decoded: av.VideoFrame) -> Iterator[Frame]:
        require_frame_size(decoded.width, decoded.height)
        stamped = _time(decoded, self._header, self.reached)
        if self._shown is None and stamped > _LATE_PICTURE:
            self._shown = av.VideoFrame.from_ndarray(np.zeros((decoded.height, decoded.width, 3), np.uint8))
        yield from self._show_until(min(stamped, self._header.length))
        self._shown = decoded
        self.reached = stamped + float(decoded.duration * (decoded.time_base or 0) or _USUAL_FRAME)

    def finish(self) -> Iterator[Frame]:
        yield from self._show_until(self._header.length)

    def _show_until(self, end: float) -> Iterator[Frame]:
        if self._shown is not None and end > self._since + _SHORTEST_FRAME:
            yield Frame(self._since, end, self._shown, self._pixel_aspect, self._scalers)
            self._since = end
