"""Networks that are random, mind their padding or change their width, each small and with random weights."""

from contextlib import ExitStack

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from cortiflow.data.dataset import Dataset
from cortiflow.data.model import Tokens, texts
from cortiflow.data.stimuli import StimulusSet
from cortiflow.errors import InputError
from cortiflow.features.language_model import LanguageModel
from cortiflow.features.loading import Checkpoint
from cortiflow.features.network import Network
from cortiflow.features.network_kind import Block
from cortiflow.features.text import Text
from cortiflow.features.vision import Vision
from cortiflow.store.locate import locate
from networks import SMALL, tokenizer

PICTURES = [
    Image.fromarray(values) for values in np.random.default_rng(0).integers(256, size=(2, 64, 64, 3), dtype="u1")
]
WORDS = "there is a dog in this photo and one can see a cat".split()  # noqa: SIM905
STAGES = {"hidden_sizes": [8, 16, 24], "depths": [1, 1, 1]}
PATCHES = {**SMALL, "image_size": 64, "patch_size": 16}
VOCABULARY = {"vocab_size": len(tokenizer()), "pad_token_id": 0, "initializer_range": 0.2}


def saved(folder, family, kind=transformers.AutoModel, **settings):
    torch.manual_seed(0)
    model = kind.from_config(transformers.AutoConfig.for_model(family, **settings)).eval()
    for part in (model, tokenizer(), transformers.ViTImageProcessorPil(size={"height": 64, "width": 64})):
        part.save_pretrained(folder)
    return model


def encoded(feature, rows):
    """The values of some rows, and the width that planning expected of them."""
    files = [locate(feature.model) / "config.json"] * len(rows)
    needs = feature.needs(StimulusSet("stimuli", rows, "", images=files), Dataset(None))
    with ExitStack() as stack:
        network = Network(Checkpoint.of("", needs.network.files, stack), feature.tower, "float32", "cpu", 1 << 30)
    pictures = [feature.prepare(picture, network) for picture in PICTURES] if feature.tower == "vision" else []
    block = Block(rows.events, pictures, [[text] for text in rows.text], [], rows)
    return feature.encode([needs.extractor], network, block)[0].values, needs.width


def stimuli(*captions):
    return Tokens(texts(map(str, range(len(captions)))), np.full(len(captions), np.nan), texts(captions))


def story():
    return Tokens(texts(["story"] * len(WORDS)), np.arange(float(len(WORDS))), texts(WORDS))


@torch.inference_mode()
def test_a_masked_autoencoder_sees_every_patch_in_order(tmp_path):
    model = saved(tmp_path, "vit_mae", **PATCHES)
    values, _ = encoded(Vision(model=str(tmp_path), pool="none"), stimuli("", ""))
    model.config.mask_ratio = 0.0
    pixels = torch.tensor(np.array(PICTURES) / 127.5 - 1).permute(0, 3, 1, 2).float()
    expected = model(pixels, noise=torch.arange(16.0).expand(2, -1)).last_hidden_state
    np.testing.assert_allclose(values, expected.flatten(1), atol=1e-4)


@pytest.mark.parametrize("hash_seed", [None, 1])
def test_a_network_that_draws_at_random_is_refused_unless_it_repeats_itself(tmp_path, hash_seed):
    """Reformer hashes the tokens of a long text by random rotations."""
    hashing = {"attn_layers": ["lsh"], "lsh_attn_chunk_length": 4, "num_buckets": 4, "axial_pos_embds": False}
    saved(tmp_path, "reformer", hidden_size=16, hash_seed=hash_seed, **hashing, **VOCABULARY)
    feature, rows = Text(model=str(tmp_path)), stimuli(" ".join(3 * WORDS))
    if hash_seed is None:
        with pytest.raises(InputError, match="gives other values each time"):
            encoded(feature, rows)
    else:
        np.testing.assert_array_equal(encoded(feature, rows)[0], encoded(feature, rows)[0])


@pytest.mark.parametrize("family", ["fnet", "convbert", "albert"])
@torch.inference_mode()
def test_a_text_does_not_depend_on_the_others_of_its_batch(tmp_path, family):
    model = saved(tmp_path, family, embedding_size=48 if family == "fnet" else 24, **SMALL, **VOCABULARY)
    captions = "dog", " ".join(WORDS)
    values, width = encoded(Text(model=str(tmp_path), pool="mean"), stimuli(*captions))
    expected = [model(torch.tensor([tokenizer()(text)["input_ids"]]))[0][0].mean(0) for text in captions]
    np.testing.assert_allclose(values, np.array(expected), atol=1e-4)
    assert width == 48


@torch.inference_mode()
def test_a_language_model_whose_output_is_narrower_than_its_layers(tmp_path):
    sizes = {"word_embed_proj_dim": 16, "ffn_dim": 32, **SMALL, **VOCABULARY}
    model = saved(tmp_path, "opt", transformers.AutoModelForCausalLM, **sizes).model
    values, width = encoded(LanguageModel(model=str(tmp_path), layers=[1, 2], context=16), story())
    output = model(torch.tensor([tokenizer().convert_tokens_to_ids(WORDS)]), output_hidden_states=True)
    np.testing.assert_allclose(values, torch.cat([output.hidden_states[1], output.last_hidden_state], 2)[0], atol=1e-4)
    assert width == 48 + 16


def test_a_language_model_that_sees_later_words_is_refused_whatever_it_is_called(tmp_path):
    saved(tmp_path, "bert", transformers.AutoModelForCausalLM, **SMALL, **VOCABULARY)
    with pytest.raises(InputError, match="its words would see later ones"):
        encoded(LanguageModel(model=str(tmp_path), context=16), story())


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("resnet", {"embedding_size": 4, **STAGES}),
        ("regnet", {"embedding_size": 4, "groups_width": 8, **STAGES}),
        ("convnext", {"num_stages": 3, **STAGES}),
        ("swin", {"image_size": 64, "embed_dim": 8, "depths": [1, 1, 1], "num_heads": [1, 1, 1], "window_size": 2}),
        ("vit", PATCHES),
        ("deit", PATCHES),
        ("dinov2_with_registers", PATCHES),
        ("siglip_vision_model", PATCHES),
    ],
)
def test_planning_knows_how_many_values_a_layer_gives(tmp_path, family, settings):
    saved(tmp_path, family, **settings)
    for pool, layers in [("mean", [0, 1, -1]), ("none", [0, 1, 2, -1])]:
        values, width = encoded(Vision(model=str(tmp_path), pool=pool, layers=layers), stimuli("", ""))
        assert values.shape[1] == width
