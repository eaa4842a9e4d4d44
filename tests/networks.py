"""Small networks with random weights, saved as a user's folder of a pretrained model would be."""

import string

import torch
import transformers

from cortiflow.simulate.pictures import CATEGORIES

WORDS = [
    *CATEGORIES.values(),
    "and",
    "photo",
    "of",
    "there",
    "is",
    "this",
    "picture",
    "shows",
    "in",
    "one",
    "can",
    "see",
]
SMALL = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}


def tokenizer():
    letters = [*string.ascii_lowercase, *string.digits, ".", ","]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *letters, *(f"##{letter}" for letter in letters)]
    return transformers.BertTokenizer(vocab={token: number for number, token in enumerate(tokens)})


def save_network(folder, kind):
    """Returns the folder. ViLT has the real one's 40 text positions and 32-pixel patches."""
    torch.manual_seed(0)
    words = {"vocab_size": len(tokenizer()), "initializer_range": 0.15}
    if kind == "vilt":
        config = transformers.ViltConfig(**SMALL, **words, image_size=96, max_image_length=3)
        parts = [
            transformers.ViltModel(config),
            tokenizer(),
            transformers.ViltImageProcessorPil(size={"shortest_edge": 96}),
        ]
        for name, values in parts[0].named_parameters():
            if name.endswith(("bias", "embeddings.position_embeddings")):
                torch.nn.init.normal_(values.data, std=0.1)
        parts[0].embeddings.patch_embeddings.projection.weight.data *= 0.1
    elif kind == "bert":
        parts = [
            transformers.BertModel(transformers.BertConfig(**SMALL, **words, max_position_embeddings=128)),
            tokenizer(),
        ]
    elif kind == "vit":
        model = transformers.ViTModel(transformers.ViTConfig(**SMALL, image_size=32), add_pooling_layer=False)
        parts = [model, transformers.ViTImageProcessorPil(size={"height": 32, "width": 32})]
    else:
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 16, 16], depths=[1] * 4)
        parts = [transformers.ResNetModel(config), transformers.ConvNextImageProcessorPil(size={"shortest_edge": 32})]
    for part in parts:
        part.save_pretrained(folder)
    return folder
