"""What the feature kinds that run a pretrained network have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from cortiflow.array_types import Floats
from cortiflow.data.dataset import Dataset
from cortiflow.data.model import Events, Tokens
from cortiflow.data.settings import AnyCase
from cortiflow.data.stimuli import StimulusSet
from cortiflow.errors import InputError
from cortiflow.features.base import FeatureKind, Needs, NetworkNeeds, Request
from cortiflow.features.pretrained import ModelName, Pretrained, find_model, on_the_hub

if TYPE_CHECKING:
    from PIL.Image import Image

    from cortiflow.features.network import Network, Tower

SHARD_STIMULI = 1024


@dataclass(frozen=True)
class Block:
    """Some rows of a stimulus set. What no feature asked for is empty."""

    rows: Events
    pictures: list[Any]
    """As `prepare` made them."""
    captions: list[list[str]]
    labels: list[list[str]]
    words: Tokens | None


@dataclass(frozen=True)
class Encoded:
    """One feature's values for a `Block`: (n_events, n_features)."""

    events: Events
    values: Floats
    words: int = 0
    """In all the texts that were read."""
    split: int = 0
    """How many texts were too long for the network, and were encoded in pieces."""


class PretrainedFeature(FeatureKind):
    """A kind that runs a pretrained network."""

    model: ModelName
    """`MODEL` or `MODEL@REVISION` on the Hugging Face Hub, or a folder with safetensors weights."""
    precision: AnyCase[Literal["float32", "bfloat16"]] = "float32"
    """Of the network's arithmetic. Features are stored as float32."""

    libraries = ("transformers", "tokenizers")
    tower: ClassVar["Tower"]

    def downloads(self) -> list[str]:
        """See `Kind.downloads`."""
        return on_the_hub(self.model)

    def pretrained(self, dataset: Dataset, layers: Sequence[int] = ()) -> Pretrained:
        """Find the model, and check that it has some layers.

        Parameters
        ----------
        dataset : Dataset
            Remembers the model for its other stimulus sets.
        layers : sequence of int, optional
        """
        model: Pretrained = dataset.once(f"model {self.model}", lambda: find_model(self.model))
        depth = model.depth(self.tower)
        if wrong := [layer for layer in layers if depth and not -depth - 1 <= layer <= depth]:
            raise InputError(f"'{self.model}' has the layers 0 to {depth}, not {wrong[0]}.")
        return model

    def load(self, request: Request, stack: ExitStack) -> "Network":
        """The network of a task, on its device.

        Parameters
        ----------
        request : Request
        stack : ExitStack
            Keeps its files at hand.
        """
        from cortiflow.features.loading import Checkpoint
        from cortiflow.features.network import Network

        checkpoint = Checkpoint.of(self.model, request.inputs.model_files, stack)
        return Network(checkpoint, self.tower, self.precision, request.job.device, request.job.memory)

    def network_needs(self, model: Pretrained, needs: Needs, tokens: float) -> Needs:
        """Complete a task's needs with the model, pinned to its commit, and the work of running it.

        Parameters
        ----------
        model : Pretrained
        needs : Needs
        tokens : float
            About how many the task passes through the network.
        """
        extractor = self.model_copy(update={"model": model.pinned})
        network = NetworkNeeds(model.name, model.files, model.parameters("text"))
        work = 2 * model.parameters(self.tower) * tokens
        return replace(needs, extractor=extractor, network=network, work=work)


class NetworkFeature(PretrainedFeature):
    """A network's view of pictures or texts. Tasks that run together share networks, pictures and passes."""

    rows_at_once: ClassVar[int] = 128

    @staticmethod
    def compute(requests: Sequence[Request]) -> None:
        """See `FeatureKind.compute`."""
        from cortiflow.features.passes import run_networks

        run_networks(requests)

    @classmethod
    @abstractmethod
    def encode(cls, features: Sequence[Self], network: "Network", block: Block) -> list[Encoded]:
        """Compute several features of one network, from one pass of each input.

        Parameters
        ----------
        features : sequence of this kind
            With equal `preparation`.
        network : Network
        block : Block

        Returns
        -------
        list of Encoded
            One for each of `features`.
        """

    def prepare(self, picture: "Image", network: "Network") -> Any:
        """What the network takes for a picture. Kinds that see pictures define it; text kinds are never asked.

        Parameters
        ----------
        picture : PIL.Image.Image
        network : Network

        Returns
        -------
        array of shape (n_channels, height, width)
        """
        raise NotImplementedError

    @property
    def preparation(self) -> tuple[Any, ...]:
        """Features of one model share a pass if this is equal."""
        return self.tower, self.precision

    def shards(self, stimuli: StimulusSet) -> list[StimulusSet]:
        """See `FeatureKind.shards`.

        They follow the rows' order, so that added stimuli leave all shards but the last alone.
        """
        shard_of = {name: number // SHARD_STIMULI for number, name in enumerate(dict.fromkeys(stimuli.rows.stimulus))}
        if len(shard_of) <= SHARD_STIMULI:
            return [stimuli]
        shard = np.array([shard_of[name] for name in stimuli.rows.stimulus])
        return [stimuli.part(np.flatnonzero(shard == number)) for number in range(shard.max() + 1)]


def require_seeing_layers(layers: Sequence[int], pool: str | None, depth: int | None) -> None:
    """Refuse the class token of layer 0, which is the same for every stimulus.

    Parameters
    ----------
    layers : sequence of int
    pool : str or None
    depth : int or None
        The number of layers after the embeddings, if it is known.
    """
    if pool in (None, "cls") and not {0, -(depth or 1 << 30) - 1}.isdisjoint(layers):
        raise InputError("at layer 0 the class token has not seen the stimulus yet. Set 'pool: mean'.")
