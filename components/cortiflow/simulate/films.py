"""Generated films, and a brain of parcels that watches them.

Each half of the picture has stripes that drift or stand still. The sound has a low and a high hum, which swell and
fade. The words, which are listed but not spoken, come in stretches about people or about places.
"""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from cortiflow.array_types import Floats, Integers, Texts
from cortiflow.data.media import require_pyav
from cortiflow.simulate.bids import bold_response
from cortiflow.simulate.cortex import SIDES, in_cortex, midpoints, nearest_vertices
from cortiflow.surface.files import fsaverage5

_FPS = 12
_SIZE = (36, 64)
_RATE = 16_000
_HUMS = ((150, 400), (2000, 4000))  # in Hz
_PEOPLE = ("mother", "friend", "brother", "teacher", "neighbour", "daughter")
_PLACES = ("kitchen", "street", "mountain", "station", "garden", "harbour")
_CENTRES = {"visual": (18, -92, 2), "auditory": (54, -20, 6), "words": (48, 26, 10)}
"""In the right hemisphere, in millimetres; the left's mirror them."""
_TUNED_SHARE = 0.1  # of a hemisphere's parcels, for each of those


@dataclass(frozen=True)
class Film:
    """What happens in a film. Courses have a row for each frame, and values from 0 to 1."""

    motion: Floats
    """(frames, 2): the speed in the picture's left and right half."""
    loudness: Floats
    """(frames, 2): of the low and the high hum."""
    words: Texts
    onsets: Floats
    """Of the words, in seconds."""

    @classmethod
    def invent(cls, seconds: float, rng: np.random.Generator) -> "Film":
        """A film whose five courses are unrelated.

        Parameters
        ----------
        seconds : float
        rng : numpy.random.Generator
        """
        n_frames = round(seconds * _FPS)
        courses = np.stack([_course(n_frames, rng) for _ in range(5)], axis=1)
        onsets = np.sort(rng.uniform(0, seconds - 0.5, round(2 * seconds))).round(2)
        about_people = courses[(onsets * _FPS).astype(int), 4] > 0.5
        words = np.where(about_people, rng.choice(_PEOPLE, len(onsets)), rng.choice(_PLACES, len(onsets)))
        return cls(courses[:, :2], courses[:, 2:4], words.astype(object), onsets)

    @property
    def is_about_people(self) -> Floats:
        """For each word 1, or 0 for a place."""
        return np.isin(self.words, _PEOPLE).astype(float)

    def responses(self, times: Floats) -> Floats:
        """The BOLD that each course evokes, in z units: (times, 5) for left, right, low, high and people.

        Parameters
        ----------
        times : array of shape (n_times,)
            In seconds.
        """
        frames = (np.arange(len(self.motion)) + 0.5) / _FPS
        courses = bold_response(times[:, None] - frames) @ (np.hstack([self.motion, self.loudness]) - 0.5)
        people = bold_response(times[:, None] - self.onsets) @ (self.is_about_people - 0.5)
        evoked = np.column_stack([courses, people])
        return np.asarray((evoked - evoked.mean(0)) / np.maximum(evoked.std(0), 1e-9))

    def write(self, path: Path, rng: np.random.Generator) -> None:
        """Encode it, as H.264 with AAC.

        Parameters
        ----------
        path : Path
            Its suffix chooses the container: `.mp4` or `.mkv`.
        rng : numpy.random.Generator
        """
        require_pyav()
        import av

        path.parent.mkdir(parents=True, exist_ok=True)
        sound = self._sound(rng)
        with av.open(str(path), "w") as container:
            video: Any = container.add_stream("libx264", _FPS, {"preset": "veryfast", "threads": "1"})
            video.codec_context.height, video.codec_context.width = _SIZE
            audio: Any = container.add_stream("aac", _RATE, {"aac_coder": "fast"}, layout="mono")
            for number, pixels in enumerate(self._frames()):
                container.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
                if number % _FPS == 0:
                    first = number // _FPS * _RATE
                    second = av.AudioFrame.from_ndarray(sound[None, first : first + _RATE], "fltp", "mono")
                    second.sample_rate = _RATE
                    second.time_base = Fraction(1, _RATE)
                    second.pts = first
                    container.mux(audio.encode(second))
            container.mux([*video.encode(), *audio.encode()])

    def _frames(self) -> Any:
        """(frames, height, width) bytes. The stripes have three cycles per height, and drift at up to 3 Hz."""
        height, width = _SIZE
        columns = np.arange(width)
        cycles = 3 * columns / height - np.cumsum(3 * self.motion / _FPS, axis=0)[:, columns * 2 // width]
        row = (128 + 100 * np.sin(2 * np.pi * cycles)).astype(np.uint8)
        return np.repeat(row[:, None], height, axis=1)

    def _sound(self, rng: np.random.Generator) -> Floats:
        """Each hum is a chord whose level spans 40 dB."""
        times = np.arange(len(self.loudness) * _RATE // _FPS) / _RATE
        frames = (np.arange(len(self.loudness)) + 0.5) / _FPS
        sound = np.zeros(len(times), np.float32)
        for (lowest, highest), loudness in zip(_HUMS, self.loudness.T, strict=True):
            pitches = np.geomspace(lowest, highest, 5).round()
            second = np.sin(2 * np.pi * (times[:_RATE, None] * pitches + rng.random(5))).mean(1)
            sound += np.interp(times, frames, 0.4 * 100 ** (loudness - 1)) * np.resize(second, len(times))
        return sound


def _course(n_frames: int, rng: np.random.Generator) -> Floats:
    """A value that changes every 1 to 5 s."""
    lengths = rng.integers(_FPS, 5 * _FPS, n_frames // _FPS + 1)
    return np.repeat(rng.random(len(lengths)), lengths)[:n_frames]


@dataclass(frozen=True)
class Brain:
    """Parcels of fsaverage5, the left hemisphere's first, with made-up borders."""

    parcel: Integers
    """For each vertex, from 1; 0 on the medial wall."""
    names: list[str]
    tuning: Texts
    """For each parcel "visual", "auditory", "words" or "none"."""

    @classmethod
    def divide(cls, n_parcels: int) -> "Brain":
        """Parcels of about equal size. Those at the occipital pole, in auditory and in inferior frontal cortex respond.

        Parameters
        ----------
        n_parcels : int
            An even number, of 20 or more.
        """
        halves = zip(SIDES, np.split(in_cortex(), 2), strict=True)
        left, right = (_patches(fsaverage5("sphere", h)[0], inside, n_parcels // 2) for h, inside in halves)
        parcel = np.r_[left, np.where(right > 0, right + n_parcels // 2, 0)]
        points = midpoints()
        centres = np.array([points[parcel == number].mean(0) for number in range(1, n_parcels + 1)])
        centres[:, 0] = np.abs(centres[:, 0])
        tuning = np.full(n_parcels, "none", object)
        for own in np.split(np.arange(n_parcels), 2):
            for name, centre in _CENTRES.items():
                free = own[tuning[own] == "none"]
                nearest = np.linalg.norm(centres[free] - centre, axis=1).argsort()
                tuning[free[nearest[: round(_TUNED_SHARE * len(own))]]] = name
        sides = np.repeat(["L", "R"], n_parcels // 2)
        names = [f"{side}_{_lobe(centre)}_{n}" for n, (side, centre) in enumerate(zip(sides, centres, strict=True), 1)]
        return cls(parcel, names, tuning)

    def write_atlas(self, path: Path) -> None:
        """Write the parcels as a NIfTI volume with voxels of 4 mm, whose header says that it is in MNI space.

        Parameters
        ----------
        path : Path
        """
        import nibabel

        affine, vertex = nearest_vertices(4)
        image = nibabel.Nifti1Image(np.where(vertex >= 0, self.parcel[vertex], 0).astype(np.int16), affine)
        image.set_sform(affine, "mni")
        path.parent.mkdir(parents=True, exist_ok=True)
        nibabel.save(image, path)

    def weights(self, rng: np.random.Generator) -> Floats:
        """One person's (5, parcels) weights on `Film.responses`.

        A visual parcel follows the other side's half of the picture, and an auditory one its own mix of the hums.

        Parameters
        ----------
        rng : numpy.random.Generator
        """
        count = len(self.tuning)
        is_left = np.arange(count) < count // 2
        pitch = rng.uniform(0, np.pi / 2, count)
        visual, auditory, words = (self.tuning == name for name in _CENTRES)
        weights = [visual & ~is_left, visual & is_left, auditory * np.cos(pitch), auditory * np.sin(pitch), words]
        return np.asarray(np.array(weights) * rng.uniform(0.9, 1.4, count))


def record(film: Film, times: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """A run: (times, parcels) responses, with noise of unit variance that is smooth in time.

    Parameters
    ----------
    film : Film
    times : array of shape (n_times,)
    weights : array of shape (5, n_parcels)
    rng : numpy.random.Generator
    """
    white = rng.normal(size=(len(times) + 1, weights.shape[1]))
    noise = (white[1:] + 0.4 * white[:-1]) / np.hypot(1, 0.4)
    return np.asarray(film.responses(times) @ weights + noise, np.float32)


def _patches(sphere: Floats, inside: Any, count: int) -> Integers:
    """Number the vertices by the nearest of some seeds, each as far as can be from those before it."""
    distance = np.where(inside, np.inf, -1)
    patch = np.zeros(len(sphere), int)
    for number in range(1, count + 1):
        own = np.linalg.norm(sphere - sphere[distance.argmax()], axis=1)
        patch[own < distance] = number
        distance = np.minimum(distance, own)
    return patch


def _lobe(centre: Floats) -> str:
    _, y, z = centre
    if y < -68 and z < 35:
        return "occipital"
    if z < 16 and y < 0:
        return "temporal"
    return "frontal" if y > -18 else "parietal"
