"""Quicker layers that give Whisper, wav2vec 2.0 and HuBERT the same values, for the tokens that are read."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import GELUActivation

from cortiflow.compute.linalg import Linear, attend
from cortiflow.compute.tiles import tiles

_FAMILIES = ("whisper", "wav2vec2", "hubert")
_ROUNDING = 1e-6
_FEED_FORWARD = (("fc1", "activation_fn", "fc2"), ("intermediate_dense", "intermediate_act_fn", "output_dense"))


@dataclass
class Span:
    """A part of a network's input, as shares of its length. It is set before each batch."""

    start: float = 0
    stop: float = 1

    def tokens(self, count: int) -> slice:
        """Those that begin in it, and at least one.

        Parameters
        ----------
        count : int
            Of all tokens.
        """
        first = min(math.ceil(self.start * count - _ROUNDING), count - 1)
        return slice(first, max(first + 1, math.ceil(self.stop * count - _ROUNDING)))


def speed_up_speech(model: Any, deepest: int | None, wanted: Span, tokens_at_once: int) -> None:
    """Change a model of a known family in place. Its last block then computes the `wanted` tokens alone.

    Parameters
    ----------
    model : transformers.PreTrainedModel
        An encoder, whose linear layers are already `Linear`.
    deepest : int or None
        The last layer that is read, counted from the embeddings. None is the output.
    wanted : Span
    tokens_at_once : int
        For which a waveform's convolutions are computed.
    """
    if model.config.model_type not in _FAMILIES or getattr(model, "adapter", None):
        return
    encoder = getattr(model, "encoder", model)
    if deepest is not None:
        del encoder.layers[deepest + 1 :]  # One more stays, since the last block's states may be normalised.
    for block in encoder.layers:
        is_last = block is encoder.layers[-1]
        attention = getattr(block, "self_attn", None) or block.attention
        attention.forward = partial(_attention, attention, wanted if is_last else Span())
        _speed_up_feed_forward(getattr(block, "feed_forward", block), wanted if is_last else None)
    if hasattr(model, "feature_extractor") and model.config.feat_extract_activation == "gelu":
        model.feature_extractor = _Convolutions(model.feature_extractor.conv_layers, tokens_at_once)
    if hasattr(encoder, "pos_conv_embed"):
        encoder.pos_conv_embed.conv = _LongConvolution(encoder.pos_conv_embed.conv)


def _attention(module: Any, wanted: Span, hidden_states: Tensor, **_: Any) -> tuple[Tensor, None]:
    def by_head(values: Tensor) -> Any:
        return values.unflatten(2, (-1, module.head_dim)).transpose(1, 2)

    keys = by_head(module.k_proj(hidden_states))
    values = by_head(module.v_proj(hidden_states))

    def attended(asking: Tensor) -> Any:
        return module.out_proj(attend(by_head(module.q_proj(asking)), keys, values).transpose(1, 2).flatten(2))

    return _only(wanted, attended, hidden_states), None


def _speed_up_feed_forward(module: Any, wanted: Span | None) -> None:
    first, activation, second = next(names for names in _FEED_FORWARD if hasattr(module, names[0]))
    if isinstance(getattr(module, activation), GELUActivation):
        getattr(module, first).gelu = True
        setattr(module, activation, nn.Identity())
    if wanted:
        whole = nn.Sequential(*(getattr(module, name) for name in (first, activation, second)))
        for name in (first, activation, second):
            setattr(module, name, nn.Identity())
        getattr(module, first).forward = partial(_only, wanted, whole)


def _only(wanted: Span, function: Any, states: Tensor) -> Any:
    """A function of each token, with zeros for those that are not wanted."""
    count = states.shape[1]
    tokens = wanted.tokens(count)
    found = function(states[:, tokens])
    return found if found.shape[1] == count else nn.functional.pad(found, (0, 0, tokens.start, count - tokens.stop))


class _Convolutions(nn.Module):
    """From a waveform to tokens, as matrix products on stretches that stay in the cache."""

    def __init__(self, layers: Any, tokens_at_once: int) -> None:
        super().__init__()
        self._convolutions = [layer.conv for layer in layers]
        self._norms = [getattr(layer, "layer_norm", None) for layer in layers]
        self._products = [Linear(own.weight.transpose(1, 2).flatten(1), own.bias) for own in self._convolutions]
        for product, norm in zip(self._products, self._norms, strict=True):
            product.gelu = norm is None
        self._tokens_at_once = tokens_at_once
        self._hop = 1
        self._reach = 1
        """The samples between two tokens, and in one."""
        for own in self._convolutions:
            self._reach += (own.kernel_size[0] - 1) * self._hop
            self._hop *= own.stride[0]

    def forward(self, waveforms: Tensor) -> Tensor:
        return torch.stack([self._tokens(waveform) for waveform in waveforms]).transpose(1, 2)

    def _tokens(self, waveform: Tensor) -> Tensor:
        products = list(self._products)
        if isinstance(self._norms[0], nn.GroupNorm):
            products[0] = self._normalising_product(waveform)
        found = []
        for part in tiles((len(waveform) - self._reach) // self._hop + 1, self._tokens_at_once):
            states = waveform[part.start * self._hop : (part.stop - 1) * self._hop + self._reach, None]
            for convolution, product, norm in zip(self._convolutions, products, self._norms, strict=True):
                states = product(_patches(states, convolution))
                if isinstance(norm, nn.LayerNorm):
                    states = nn.functional.gelu(norm(states))
            found.append(states)
        return torch.cat(found)

    def _normalising_product(self, waveform: Tensor) -> Linear:
        """Each channel of the first layer is z-scored over time. Its moments follow from those of the samples."""
        norm: Any = self._norms[0]
        patches = _patches(waveform[:, None], self._convolutions[0]).double()
        weight = self._products[0].weight.double()
        variance = (weight @ patches.T.cov(correction=0) * weight).sum(1)
        weight = weight * (norm.weight / (variance + norm.eps).sqrt())[:, None]
        bias = norm.bias - weight @ patches.mean(0)
        product = Linear(weight.to(waveform.dtype), bias.to(waveform.dtype))
        product.gelu = True
        return product


class _LongConvolution(nn.Module):
    """The grouped convolution that tells tokens their position, by Fourier transforms of overlapping blocks."""

    def __init__(self, convolution: Any) -> None:
        super().__init__()
        self._bias = convolution.bias[:, None]
        (self._padding,) = convolution.padding
        (self._width,) = convolution.kernel_size
        spectra = torch.fft.rfft(convolution.weight.float(), 2 * self._width).conj()
        self._spectra = spectra.unflatten(0, (convolution.groups, -1)).permute(3, 0, 2, 1).resolve_conj().contiguous()
        """(frequencies, groups, inputs, outputs)"""

    def forward(self, states: Tensor) -> Tensor:
        """From and to (n_items, n_channels, n_tokens)."""
        width = self._width
        n_places = states.shape[2] + 2 * self._padding - width + 1
        blocks = nn.functional.pad(states.float(), (self._padding, self._padding + 2 * width)).unfold(
            2, 2 * width, width
        )
        by_group = torch.fft.rfft(blocks).unflatten(1, (self._spectra.shape[1], -1))
        mixed = torch.einsum("ngibf,fgio->ngobf", by_group, self._spectra).flatten(1, 2)
        found: Tensor = torch.fft.irfft(mixed)[..., :width].flatten(2)[..., :n_places] + self._bias
        return found.to(states.dtype)


def _patches(states: Tensor, convolution: nn.Conv1d) -> Tensor:
    """From (time, channels) to what each place of a convolution sees: (places, kernel × channels)."""
    n_channels = states.shape[1]
    return states.flatten().unfold(0, convolution.kernel_size[0] * n_channels, convolution.stride[0] * n_channels)
