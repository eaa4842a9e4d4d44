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
_WHISPER_SIZES = {"layers": 2, "attention_heads": 2, "ffn_dim": 64}
SPEECH = ("whisper", "wav2vec2", "wav2vec2-large", "hubert", "wavlm")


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
    elif kind in SPEECH:
        parts = _speech_network(kind)
    elif kind == "vit":
        model = transformers.ViTModel(transformers.ViTConfig(**SMALL, image_size=32), add_pooling_layer=False)
        parts = [model, transformers.ViTImageProcessorPil(size={"height": 32, "width": 32})]
    else:
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 16, 16], depths=[1] * 4)
        parts = [transformers.ResNetModel(config), transformers.ConvNextImageProcessorPil(size={"shortest_edge": 32})]
    for part in parts:
        part.save_pretrained(folder)
    return folder


def _speech_network(kind):
    """Whisper takes 4 s, and `wav2vec2-large` is normalised as that model is."""
    if kind == "whisper":
        sizes = {f"{part}_{name}": size for part in ("encoder", "decoder") for name, size in _WHISPER_SIZES.items()}
        tokens = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"), 0)
        config = transformers.WhisperConfig(d_model=48, max_source_positions=200, vocab_size=8, **sizes, **tokens)
        extractor = transformers.WhisperFeatureExtractor(chunk_length=4)
    else:
        large = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
        options = SMALL | {"conv_dim": [16] * 7, "num_conv_pos_embeddings": 16} | (large if "large" in kind else {})
        config = transformers.AutoConfig.for_model(kind.partition("-")[0], **options)
        extractor = transformers.Wav2Vec2FeatureExtractor()
    model = transformers.AutoModel.from_config(config)
    for values in model.parameters():
        values.data += 0.1 * torch.randn_like(values)
    return [model, extractor]
