"""How large a vision network's layers are, from its configuration, so that planning need not load it."""

import math
from dataclasses import dataclass
from typing import Any

_LEADING_TOKENS = {"deit": 2, "siglip_vision_model": 0, "ijepa": 0}


@dataclass(frozen=True)
class LayerShape:
    """The size of a layer's output for one picture."""

    channels: int
    places: int
    """A map's height times its width, or the number of tokens."""


def picture_sides(processor: dict[str, Any]) -> tuple[int, int]:
    """The height and width in pixels that an image processor's settings give a square picture.

    Parameters
    ----------
    processor : dict
        Those settings. Without a size, 224 is assumed.
    """
    size = (processor.get("do_center_crop") and processor.get("crop_size")) or processor.get("size") or 224
    if isinstance(size, dict):
        edge = size.get("shortest_edge") or 224
        return size.get("height") or edge, size.get("width") or edge
    return (size[0], size[-1]) if isinstance(size, list) else (size, size)


def layer_shape(config: dict[str, Any], layer: int, sides: tuple[int, int]) -> LayerShape | None:
    """A layer's shape; None for a family of networks whose layout is not known here.

    Parameters
    ----------
    config : dict
        The vision tower's configuration.
    layer : int
        0 is the stem or the embeddings, and −1 the output.
    sides : tuple of int
        A picture's height and width, in pixels.
    """
    family = config.get("model_type")
    stages = config.get("hidden_sizes")
    patch = config.get("patch_size")
    if family in ("resnet", "bit", "regnet") and stages:
        channels = [config["embedding_size"], *stages]
        stem = 2 if family == "regnet" else 4
        first = 2 if config.get("downsample_in_first_stage") else 1
        stride = [stem, *(stem * first * 2**stage for stage in range(len(stages)))][layer]
        return LayerShape(channels[layer], math.prod(-(-side // stride) for side in sides))
    if not isinstance(patch, int):
        return None
    if family in ("convnext", "convnextv2") and stages:
        stage = [0, *range(len(stages))][layer]
        return LayerShape(stages[stage], math.prod(side // (patch * 2**stage) for side in sides))
    if family in ("swin", "swinv2"):
        n_stages = len(config["depths"])
        merges = [*range(n_stages), n_stages - 1][layer]
        places = math.prod(-(-side // (patch * 2**merges)) for side in sides)
        return LayerShape(config["embed_dim"] * 2**merges, places)
    if stages or "depths" in config or "hidden_size" not in config:
        return None
    leading = _LEADING_TOKENS.get(str(family), 1) + config.get("num_register_tokens", 0)
    return LayerShape(config["hidden_size"], leading + math.prod(side // patch for side in sides))
