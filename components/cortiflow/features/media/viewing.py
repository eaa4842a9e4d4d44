"""Showing a vision network some of a video's frames."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL.Image import fromarray

from cortiflow.data.model import Events, texts
from cortiflow.features.media.averaging import Stretches
from cortiflow.features.media.decoding import Frame
from cortiflow.features.media.kind import Reader
from cortiflow.features.network import Network
from cortiflow.features.network_kind import Block, NetworkFeature

_FRAMES_AT_ONCE = 64


class Viewer(Reader):
    """Reads one video. Each period of it is described by the frame that is on the screen at its middle.

    Parameters
    ----------
    features : sequence of NetworkFeature
        Of one kind, with equal `preparation`.
    network : Network
    period : float
        In seconds.
    """

    def __init__(self, features: Sequence[NetworkFeature], network: Network, period: float) -> None:
        self._features = features
        self._network = network
        self._period = period
        self._n_periods = 0
        self._latest: Frame | None = None
        self._pictures: list[Any] = []
        self._ends: list[float] = []

    def read(self, piece: Frame) -> Iterator[list[Stretches]]:
        """See `Reader.read`."""
        self._latest = piece
        while (self._n_periods + 0.5) * self._period < piece.end:
            if len(self._ends) == _FRAMES_AT_ONCE:
                yield self._encode()
            self._take(piece)

    def finish(self) -> Iterator[list[Stretches]]:
        """See `Reader.finish`."""
        assert self._latest is not None
        if not self._n_periods:  # The clip is shorter than half a period.
            self._take(self._latest)
        self._ends[-1] = self._latest.end
        yield self._encode()

    def _take(self, frame: Frame) -> None:
        self._n_periods += 1
        self._pictures.append(self._features[0].prepare(fromarray(frame.pixels()), self._network))
        self._ends.append(self._n_periods * self._period)

    def _encode(self) -> list[Stretches]:
        ends = np.array(self._ends)
        block = Block(Events(texts([""] * len(ends)), ends), self._pictures, [], [], None)
        found = self._features[0].encode(self._features, self._network, block)
        self._pictures = []
        self._ends = []
        return [Stretches(ends, encoded.values) for encoded in found]
