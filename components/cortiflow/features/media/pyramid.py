"""Where the Gabor filters of motion energy lie (Nishimoto et al., 2011). The defaults give pymoten's pyramid."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

HALF_WINDOW = 1 / 3
"""Seconds before and after its centre that a filter spans."""
_CYCLES_PER_DEVIATION = 0.6
_WIDEST = 0.3
_SPACING = 3.5  # standard deviations


@dataclass(frozen=True)
class Gabor:
    """A drifting grating under a Gaussian. Lengths are in picture heights, from the top left."""

    x: float
    y: float
    deviation: float
    cycles: float
    """Per picture height; with 0 the filter senses flicker."""
    direction: float
    """Of the motion, in degrees: 0 is to the right, and 90 upwards."""
    hertz: float

    @property
    def name(self) -> str:
        """For its column."""
        place = f"{self.x:.3f} {self.y:.3f} ± {self.deviation:.3f}"
        return f"{self.cycles:g} cycles {self.hertz:g} Hz {self.direction:g}° at {place}"


def pyramid(aspect: float, spatial: Sequence[float], temporal: Sequence[float], n_directions: int) -> list[Gabor]:
    """Filters that tile a picture at each scale.

    They are in pymoten's order. Its first direction, which it calls 0°, responds to motion to the left.

    Parameters
    ----------
    aspect : float
        Its width over its height.
    spatial : sequence of float
        Cycles per picture height. Each scale also has filters without a grating.
    temporal : sequence of float
        In Hz.
    n_directions : int
    """
    return [
        gabor
        for cycles in spatial
        for number in range(n_directions)
        for gabor in _tiling(aspect, cycles, 360 * number / n_directions, temporal)
    ]


def _tiling(aspect: float, cycles: float, direction: float, temporal: Sequence[float]) -> Iterator[Gabor]:
    deviation = min(_CYCLES_PER_DEVIATION / cycles, _WIDEST)
    distinct = [hertz for hertz in temporal if hertz or direction < 180]  # What stands still has no opposite.
    for x in _centres(aspect, _SPACING * deviation):
        for y in _centres(1, _SPACING * deviation):
            for hertz in distinct:
                yield Gabor(x, y, deviation, cycles, (direction + 180) % 360 if hertz else direction, hertz)
                if direction == 0:
                    yield Gabor(x, y, deviation, 0, 0, hertz)


def _centres(side: float, spacing: float) -> list[float]:
    """The middle, and as many places on each side of it as have half a spacing to the edge."""
    reach = max(0, math.floor((side / spacing - 1) / 2))
    return [side / 2 + number * spacing for number in range(-reach, reach + 1)]
