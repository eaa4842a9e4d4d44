"""Running a pretrained speech encoder over windows of a sound, each of which ends where its row does."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch

from cortiflow.array_types import Floats
from cortiflow.errors import InputError
from cortiflow.features.media.averaging import Stretches
from cortiflow.features.media.decoding import Sound
from cortiflow.features.media.kind import Reader
from cortiflow.features.media.speech_layers import Span, speed_up_speech
from cortiflow.features.network import Network

_SHORTEST_WINDOW = 0.1  # seconds; a shorter one gets silence before it, so that it has a token
_TOKENS_PER_SECOND = 50  # in most encoders
_WAVEFORM_SHARE = 16  # A token of a waveform's convolutions takes about so much more memory than a later one.


class SpeechEncoder:
    """A network that gives a token for every short stretch of a sound.

    Parameters
    ----------
    network : Network
        It is changed in place, and serves nothing else afterwards.
    layers : set of int
        That will be read.
    """

    def __init__(self, network: Network, layers: set[int]) -> None:
        self._network = network
        self._extractor = network.checkpoint.sound_processor()
        self.rate: int = self._extractor.sampling_rate
        self._padded_length: int = getattr(self._extractor, "n_samples", 0)
        """Whisper pads every sound to so many samples."""
        self._wanted = Span()
        depth = network.model.config.num_hidden_layers
        network.require_layers(layers, depth + 1)
        self._numbers = {layer: layer % (depth + 1) for layer in layers}
        deepest = max(self._numbers.values())
        n_tokens = max(1, network.tokens_at_once // _WAVEFORM_SHARE)
        speed_up_speech(network.model, deepest if deepest < depth else None, self._wanted, n_tokens)
        if not self._padded_length:
            self._require_tokens_in_time()

    def windows_at_once(self, n_samples: int) -> int:
        """How many windows make a batch.

        Parameters
        ----------
        n_samples : int
            In each.
        """
        tokens = max(n_samples, self._padded_length) * _TOKENS_PER_SECOND // self.rate
        return max(1, self._network.tokens_at_once // max(1, tokens))

    def encode(self, windows: Sequence[Floats], n_new: int) -> dict[int, Floats]:
        """By layer, the mean state over the end of each window, and never over padding: (n_windows, n_units).

        Parameters
        ----------
        windows : sequence of arrays of shape (n_samples,)
            Of one length.
        n_new : int
            How many samples that end has.
        """
        lacking = max(0, round(_SHORTEST_WINDOW * self.rate) - len(windows[0]))
        windows = [np.pad(window, (lacking, 0)) for window in windows]
        length = len(windows[0])
        self._wanted.start = (length - n_new) / max(length, self._padded_length)
        self._wanted.stop = length / max(length, self._padded_length)
        states = self._states(windows)
        means = {layer: own[:, self._wanted.tokens(own.shape[1])].float().mean(1) for layer, own in states.items()}
        return {layer: means[number].cpu().numpy() for layer, number in self._numbers.items()}

    def _states(self, windows: Sequence[Floats]) -> dict[int, torch.Tensor]:
        network = self._network
        name = network.model.main_input_name
        prepared = self._extractor(list(windows), sampling_rate=self.rate, return_tensors="np")[name]
        inputs: dict[str, Any] = {name: torch.from_numpy(prepared).to(network.device, network.dtype)}
        return network.states(inputs, set(self._numbers.values()), False)

    def _require_tokens_in_time(self) -> None:
        """Some models cut a spectrogram of fixed length into patches, which are no moments."""
        short, long = (next(iter(self._states([np.zeros(n * self.rate, np.float32)]).values())) for n in (1, 2))
        if short.ndim != 3 or not 1.8 < long.shape[1] / short.shape[1] < 2.2:
            raise InputError(f"'{self._network.checkpoint.name}' is no speech encoder: its tokens are not moments.")


class Listener(Reader):
    """Reads one sound. Each stride of it is the end of a window, which reaches back by the context or to the start.

    Parameters
    ----------
    encoder : SpeechEncoder
    layers : sequence of lists of int
        For each feature.
    context, stride : float
        In seconds.
    """

    def __init__(self, encoder: SpeechEncoder, layers: Sequence[list[int]], context: float, stride: float) -> None:
        self.sound_rate = self._rate = encoder.rate
        self._encoder = encoder
        self._layers = layers
        self._context = round(context * encoder.rate)
        self._stride = stride * encoder.rate
        self._batch = encoder.windows_at_once(self._context)
        self._kept: Floats = np.zeros(0, np.float32)
        """The latest samples."""
        self._n_samples = 0
        self._n_strides = 0

    def read(self, piece: Sound) -> Iterator[list[Stretches]]:
        """See `Reader.read`."""
        self._kept = np.concatenate([self._kept, piece.samples])
        self._n_samples += len(piece.samples)
        while self._end(self._n_strides + self._batch) <= self._n_samples:
            yield from self._encode(self._batch)

    def finish(self) -> Iterator[list[Stretches]]:
        """See `Reader.finish`."""
        count = 0
        while self._end(self._n_strides + count) < self._n_samples:
            count += 1
        return self._encode(count)

    def _end(self, n_strides: int) -> int:
        """Each is rounded by itself, so that no error adds up."""
        return round(n_strides * self._stride)

    def _encode(self, count: int) -> Iterator[list[Stretches]]:
        first_kept = self._n_samples - len(self._kept)
        numbers = range(self._n_strides + 1, self._n_strides + count + 1)
        for (length, n_new), members in groupby(numbers, self._window):
            ends = np.minimum([self._end(number) for number in members], self._n_samples)
            found = self._encoder.encode([self._kept[end - length : end] for end in ends - first_kept], n_new)
            yield [Stretches(ends / self._rate, np.hstack([found[n] for n in layers])) for layers in self._layers]
        self._n_strides += count
        self._kept = self._kept[max(0, self._end(self._n_strides) - self._context - first_kept) :]

    def _window(self, number: int) -> tuple[int, int]:
        """The samples in a window, and in its stride. The sound's end may cut the last one."""
        if self._end(number) <= self._n_samples:
            return min(self._end(number), self._context), round(self._stride)
        return min(self._n_samples, self._context), self._n_samples - self._end(number - 1)
