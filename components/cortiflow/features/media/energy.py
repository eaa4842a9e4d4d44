"""Motion energy: the logarithm of the amplitude of each quadrature pair of a pyramid.

A filter is a complex picture times a complex time course. Each picture is applied to the pixels near its place only,
and serves all temporal frequencies and, as its conjugate, the opposite direction.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cortiflow.array_types import Floats
from cortiflow.compute.linalg import matmul
from cortiflow.features.media.pyramid import HALF_WINDOW, Gabor

_NEGLIGIBLE = 1e-3  # of a filter's peak
_TEMPORAL_DEVIATION = 0.2  # seconds
_FRAME = 1 / 24  # seconds
_TAPS = _FRAME * np.arange(-7, 9)  # A time course is a step function, with a step around each of these times.
_TAP_EDGES = _FRAME * np.arange(-7.5, 9)
_FLOOR = 1e-5
_LUMINANCE_OF_PRIMARIES = (0.2126, 0.7152, 0.0722)


def lightness(pixels: Tensor) -> Tensor:
    """CIE L*, from 0 to 100, of sRGB colours.

    Parameters
    ----------
    pixels : uint8 tensor of shape (..., 3)

    Returns
    -------
    tensor of shape (...)
    """
    levels = torch.arange(256, device=pixels.device) / 255
    linear = torch.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    colours = linear.index_select(0, pixels.flatten().int()).view(pixels.shape)
    luminance = colours @ colours.new_tensor(_LUMINANCE_OF_PRIMARIES)
    root = luminance.clamp(min=1e-3).log_().div_(3).exp_()
    return torch.where(luminance > (6 / 29) ** 3, 116 * root - 16, (29 / 3) ** 3 * luminance)


class FilterBank:
    """A pyramid's filters, on a device.

    Parameters
    ----------
    gabors : sequence of Gabor
    size : tuple of int
        The frames' height and width.
    device : torch.device
    """

    def __init__(self, gabors: Sequence[Gabor], size: tuple[int, int], device: torch.device) -> None:
        self.size = size
        self.device = device
        self.n_filters = len(gabors)
        gratings: dict[tuple[float, float, float], dict[tuple[float, float], None]] = defaultdict(dict)
        for gabor in gabors:
            gratings[gabor.x, gabor.y, gabor.deviation][gabor.cycles, gabor.direction % 180] = None
        self._patches = [self._patch(*place, list(own)) for place, own in gratings.items()]
        pictures = [(*place, *grating) for place, own in gratings.items() for grating in own]
        picture_numbers = {picture: number for number, picture in enumerate(pictures)}
        # The opposite direction is the same picture, with time running the other way.
        signed = [gabor.hertz if gabor.direction < 180 else -gabor.hertz for gabor in gabors]
        hertz, rate_numbers = np.unique(signed, return_inverse=True)
        courses = np.exp(2j * np.pi * np.outer(hertz, _TAPS) - _TAPS**2 / (2 * _TEMPORAL_DEVIATION**2))
        self._integrals = np.pad(courses.cumsum(1), [(0, 0), (1, 0)])
        own_pictures = [picture_numbers[g.x, g.y, g.deviation, g.cycles, g.direction % 180] for g in gabors]
        self._columns = torch.as_tensor(rate_numbers * len(pictures) + own_pictures, device=device)

    def in_space(self, frames: Tensor) -> Tensor:
        """Apply the filters' pictures.

        Parameters
        ----------
        frames : tensor of shape (n_frames, height, width)

        Returns
        -------
        tensor of shape (n_frames, 2, n_pictures)
            The real and the imaginary parts.
        """
        parts = [matmul(frames[:, rows, columns].flatten(1), weights) for rows, columns, weights in self._patches]
        return torch.cat([part.unflatten(1, (2, -1)) for part in parts], dim=2)

    def in_time(self, responses: Tensor, edges: Floats, centres: Floats) -> Tensor:
        """Apply the filters' time courses, and take the logarithm of the amplitudes.

        Parameters
        ----------
        responses : tensor of shape (n_frames, 2, n_pictures)
            From `in_space`.
        edges : array of shape (n_frames + 1,)
            When the frames begin and end, in seconds. They must cover every window.
        centres : array of shape (n_rows,)
            Of the windows, in seconds.

        Returns
        -------
        tensor of shape (n_rows, n_filters)
        """
        # A frame's weight is the course's integral over its time on the screen, so the frame rate does not matter.
        relative = edges - centres[:, None]
        courses = np.stack([np.diff(np.interp(relative, _TAP_EDGES, own)) for own in self._integrals], axis=1)
        # A complex product, as a real one.
        weights = np.empty((2, *courses.shape, 2), np.float32)
        weights[0, ..., 0] = weights[1, ..., 1] = courses.real
        weights[0, ..., 1] = -courses.imag
        weights[1, ..., 0] = courses.imag
        on_device = torch.from_numpy(weights).to(self.device).view(-1, 2 * len(responses))
        real, imaginary = matmul(on_device, responses.flatten(0, 1)).view(2, len(centres), -1)
        power: Tensor = real.square_().addcmul_(imaginary, imaginary)
        return power.gather(1, self._columns.expand(len(centres), -1)).sqrt_().add_(_FLOOR).log_()

    def _patch(
        self, x: float, y: float, deviation: float, gratings: list[tuple[float, float]]
    ) -> tuple[slice, slice, Tensor]:
        """The rows and columns around a place, and the weights of their pixels: (n_pixels, 2 × n_gratings)."""
        height, width = self.size
        across = np.linspace(0, width / height, width) - x
        down = np.linspace(0, 1, height) - y
        reach = deviation * np.sqrt(-2 * np.log(_NEGLIGIBLE / np.sqrt(2)))
        rows = slice(*np.searchsorted(down, [-reach, reach]).tolist())
        columns = slice(*np.searchsorted(across, [-reach, reach]).tolist())
        cycles, degrees = np.array(gratings).T

        def factor(offsets: Floats, frequencies: Floats) -> Floats:
            return np.exp(2j * np.pi * np.outer(offsets, frequencies) - offsets[:, None] ** 2 / (2 * deviation**2))

        vertical = factor(down[rows], cycles * np.sin(np.radians(degrees)))
        horizontal = factor(across[columns], -cycles * np.cos(np.radians(degrees)))
        pictures = (vertical[:, None] * horizontal).reshape(-1, len(gratings))
        pictures[np.abs(pictures.real) + np.abs(pictures.imag) <= _NEGLIGIBLE] = 0
        weights = np.hstack([pictures.real, pictures.imag]).astype(np.float32)
        return rows, columns, torch.from_numpy(weights).to(self.device)


class EnergyStream:
    """The motion energy around each frame of one video, whose first and last frames are held beyond its ends.

    Parameters
    ----------
    bank : FilterBank
    """

    def __init__(self, bank: FilterBank) -> None:
        self._bank = bank
        self._responses: Tensor | None = None
        self._edges: Floats = np.zeros(1)
        self._n_done = 0
        """Of the frames that are kept, those that only serve later windows."""

    def add(self, frames: Tensor, ends: Floats) -> tuple[Floats, Tensor]:
        """Take the next frames, and give the rows of those whose windows are now complete.

        Parameters
        ----------
        frames : tensor of shape (n_frames, height, width)
            Their lightness.
        ends : array of shape (n_frames,)
            When each leaves the screen, in seconds. The first of the video appears at 0.

        Returns
        -------
        ends : array of shape (n_rows,)
        energy : tensor of shape (n_rows, n_filters)
        """
        responses = self._bank.in_space(frames)
        if self._responses is None:
            before = self._held(ends[0])
            self._responses = responses[:1].expand(len(before), -1, -1)
            self._edges = np.append(-before[::-1], 0)
            self._n_done = len(before)
        self._responses = torch.cat([self._responses, responses])
        self._edges = np.append(self._edges, ends)
        return self._rows(self._edges[-1] - HALF_WINDOW - _FRAME / 2)

    def finish(self) -> tuple[Floats, Tensor]:
        """The remaining rows, as from `add`."""
        assert self._responses is not None
        end = self._edges[-1]
        after = self._held(end - self._edges[-2])
        self._responses = torch.cat([self._responses, self._responses[-1:].expand(len(after), -1, -1)])
        self._edges = np.append(self._edges, end + after)
        return self._rows(end)

    @staticmethod
    def _held(duration: float) -> Floats:
        """The ends of as many copies of a frame as fill half a window."""
        duration = max(duration, _FRAME / 10)
        return duration * np.arange(1, (HALF_WINDOW + _FRAME) / duration + 1)

    def _rows(self, until: float) -> tuple[Floats, Tensor]:
        assert self._responses is not None
        middles = (self._edges[:-1] + self._edges[1:]) / 2
        stop = max(self._n_done, int(np.searchsorted(middles, until)))
        if stop == self._n_done:
            return np.zeros(0), self._responses.new_zeros((0, self._bank.n_filters))
        ends = self._edges[self._n_done + 1 : stop + 1]
        energy = self._bank.in_time(self._responses, self._edges, middles[self._n_done : stop])
        needed = max(0, int(np.searchsorted(self._edges, self._edges[stop] - HALF_WINDOW)) - 1)
        self._responses = self._responses[needed:]
        self._edges = self._edges[needed:]
        self._n_done = stop - needed
        return ends, energy
