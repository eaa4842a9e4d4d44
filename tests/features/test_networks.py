"""Network features against a plain forward pass of one stimulus at a time."""

import io
import json
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
import transformers
from PIL import Image, ImageCms
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from cortiflow.data.images import read_image
from cortiflow.errors import InputError
from cortiflow.features import network, network_kind
from cortiflow.features.vision import sampled_units
from cortiflow.simulate.stories import TEST_STORY
from cortiflow.store.locate import locate
from studies import artifact, computed, cortiflow, feature_values, problems, run, save, story_study


def dataset(folder, images, captions, labels=None, /, **features):
    """A study with a model for each feature."""
    (folder / "responses").mkdir(exist_ok=True)
    np.save(folder / "responses/one.npy", np.random.default_rng(0).normal(size=(len(images), 2)))
    splits = [f"{n}\t{'test' if n < 3 else 'train'}" for n in range(len(images))]
    (folder / "samples.tsv").write_text("\n".join(["stimulus\tsplit", *splits]))
    labels = labels or [""] * len(images)
    rows = [f"{n}\t{images[n]}\t{'|'.join(captions[n])}\t{labels[n]}" for n in range(len(images))]
    (folder / "stimuli.tsv").write_text("\n".join(["stimulus\timage\ttext\tlabels", *rows]))
    return {
        "dataset": {"kind": "arrays", "root": "."},
        "features": features,
        "models": {n: {"features": n} for n in features},
    }


def stacked(finished, feature):
    values = feature_values(finished, feature)
    return np.array([values[str(n)] for n in range(len(values))])


def close(found, expected, tolerance=2e-5):
    expected = torch.stack(expected).numpy() if isinstance(expected, list) else expected
    np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).max(), rtol=0)


def as_displayed(path):
    picture = Image.open(path)
    if profile := picture.info.get("icc_profile"):
        return ImageCms.profileToProfile(picture, io.BytesIO(profile), ImageCms.createProfile("sRGB"))
    return picture.convert("RGB")


@pytest.fixture
def photographs(real_data):
    paths = sorted((real_data / "coco/train2017").iterdir())[:7]
    annotations = json.loads((real_data / "coco/annotations/captions_train2017.json").read_text())["annotations"]
    return paths, [[a["caption"].strip() for a in annotations if a["image_id"] == int(path.stem)] for path in paths]


@pytest.fixture
def drawings(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(9):
        Image.fromarray(rng.integers(256, size=(40, 40 + 20 * (number % 2), 3), dtype=np.uint8)).save(
            tmp_path / f"{number}.png"
        )
    captions = [
        [" ".join(rng.choice(["dog", "cat", "bus", "in", "a"], 12 - n // 3)) for n in range(5)] for _ in range(9)
    ]
    return [tmp_path / f"{number}.png" for number in range(9)], captions


@torch.inference_mode()
def test_resnet_and_vit(tmp_path, photographs, device):
    resnet, vit = "microsoft/resnet-50", "google/vit-base-patch16-224"
    features = {f"block{n}": {"kind": "vision", "model": resnet, "layers": n} for n in (1, 4)}
    features |= {"cropped": {"kind": "vision", "model": resnet, "pool": "mean", "crop": True}}
    features |= {"cls": {"kind": "vision", "model": vit}}
    finished = run(tmp_path, dataset(tmp_path, *photographs, **features), device=device)
    pictures = list(map(as_displayed, photographs[0]))

    model, processor = (
        transformers.ResNetModel.from_pretrained(resnet).eval(),
        AutoImageProcessor.from_pretrained(resnet),
    )
    whole = [np.asarray(picture.resize((224, 224), Image.Resampling.BICUBIC)) / 255 for picture in pictures]
    pixels = torch.tensor((np.array(whole) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).permute(0, 3, 1, 2).float()
    states = model(pixels, output_hidden_states=True).hidden_states
    for block, size in ((1, 802_816), (4, 100_352)):
        close(stacked(finished, f"block{block}"), states[block].flatten(1)[:, sampled_units(size, 100_000, 0)].numpy())
    close(
        stacked(finished, "cropped"), model(**processor(pictures, return_tensors="pt")).pooler_output.flatten(1).numpy()
    )

    model, processor = transformers.ViTModel.from_pretrained(vit).eval(), AutoImageProcessor.from_pretrained(vit)
    outputs = [model(**processor(picture, return_tensors="pt")).last_hidden_state[0] for picture in pictures]
    close(stacked(finished, "cls"), [tokens[0] for tokens in outputs])
    features = {"patches": {"kind": "vision", "model": vit, "pool": "mean", "layers": 12}}
    features["coarse"] = {"kind": "vision", "model": vit, "precision": "bfloat16"}
    finished = run(tmp_path, dataset(tmp_path, *photographs, **features), device=device)
    close(stacked(finished, "patches"), [tokens[1:].mean(0) for tokens in outputs])
    close(stacked(finished, "coarse"), [tokens[0] for tokens in outputs], 0.05)


@torch.inference_mode()
def test_bert_and_its_caption_variants(tmp_path, photographs, device):
    name = "google-bert/bert-base-uncased"
    features = {
        which: {"kind": "text", "model": name, "captions": which}
        for which in ("joined", "shortest", "median", "longest")
    }
    finished = run(tmp_path, dataset(tmp_path, *photographs, **features), device=device)
    model, tokenizer = (
        transformers.BertModel.from_pretrained(name).eval(),
        transformers.AutoTokenizer.from_pretrained(name),
    )
    ordered = [sorted(own, key=lambda text: (len(text.split()), len(text))) for own in photographs[1]]
    texts = {
        which: [own[place] for own in ordered] for which, place in (("shortest", 0), ("median", 2), ("longest", 4))
    }
    for which, own in (texts | {"joined": list(map(" ".join, photographs[1]))}).items():
        close(stacked(finished, which), [model(**tokenizer(text, return_tensors="pt"))[0][0, 0] for text in own])


@torch.inference_mode()
def test_other_families(tmp_path, photographs):
    dino, t5 = "facebook/dinov2-small", "google-t5/t5-small"
    features = {"dino": {"kind": "vision", "model": dino, "layers": [3, -1]}, "t5": {"kind": "text", "model": t5}}
    finished = run(tmp_path, dataset(tmp_path, *photographs, **features))
    model, processor = transformers.AutoModel.from_pretrained(dino), AutoImageProcessor.from_pretrained(dino)
    pictures = list(map(as_displayed, photographs[0]))
    pixels = processor(pictures, size={"height": 224, "width": 224}, do_center_crop=False, return_tensors="pt")
    output = model(**pixels, output_hidden_states=True)
    close(stacked(finished, "dino"), torch.cat([output.hidden_states[3][:, 0], output[0][:, 0]], 1).numpy())
    model, tokenizer = transformers.T5EncoderModel.from_pretrained(t5), transformers.AutoTokenizer.from_pretrained(t5)
    close(
        stacked(finished, "t5"),
        [model(**tokenizer(" ".join(own), return_tensors="pt"))[0][0].mean(0) for own in photographs[1]],
    )


@torch.inference_mode()
def test_gpt2_sees_what_came_before_each_word(stories, real_data, device):
    name, study = "openai-community/gpt2", story_study(subjects=["SIM01"], train=["harbour", "orchard"])
    study["features"] = {"gpt": {"kind": "language_model", "model": name, "context": 100}}
    study["models"] = {"m": {"features": "gpt", "delays": 2}}
    finished = run(stories, study, device=device)
    stored = artifact(
        stories,
        next(t["key"] for t in finished.record["tasks"] if t["stage"] == "features" and t["stimuli"] == TEST_STORY),
    )
    words, values = stored.table("events")["text"].to_pylist(), stored.array("values")[:]
    model, tokenizer = (
        transformers.GPT2Model.from_pretrained(name).eval(),
        transformers.AutoTokenizer.from_pretrained(name),
    )
    for word in (0, 57, 230, len(words) - 1):
        ids = tokenizer(" ".join(words[: word + 1]))["input_ids"]
        window = ids[max(0, (len(ids) - 1) // 100 - 1) * 100 :]
        assert min(len(ids), 101) <= len(window) <= 200
        expected = model(torch.tensor([[tokenizer.bos_token_id, *window]]), output_hidden_states=True).hidden_states[8][
            0, -1
        ]
        close(values[word], expected.numpy())
    study["features"]["gpt"]["model"] = "google-bert/bert-base-uncased"
    assert "is no causal language model" in problems(stories, study)[0]


@torch.inference_mode()
def test_vilt_reads_every_caption_and_cuts_none(tmp_path, drawings, networks, device):
    (images, captions), folder = drawings, str(networks["vilt"])
    captions[8][0] = " ".join(["dog"] * 38 + ["cat"] * 38)
    labels = ["Dog; cat", *["bus"] * 7, ""]
    features = {
        which: {"kind": "vision_text", "model": folder, "captions": which} for which in ("all", "longest", "labels")
    }
    finished = run(tmp_path, dataset(tmp_path, images, captions, labels, **features), device=device)
    model = transformers.ViltModel.from_pretrained(folder, max_image_length=-1).eval()
    processor, tokenizer = (
        AutoImageProcessor.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
    )

    def encode(row, *texts):
        pixels = processor(Image.open(images[row]), return_tensors="pt")
        return torch.stack([model(**pixels, **tokenizer(text, return_tensors="pt"))[0][0, 0] for text in texts]).mean(0)

    before = stacked(finished, "all")
    close(before[:2], [encode(0, *captions[0], "cat, dog"), encode(1, *captions[1], "bus")])
    close(stacked(finished, "labels")[[0, 8]], [encode(0, "cat, dog"), encode(8, "")])
    close(stacked(finished, "longest")[8:], [encode(8, " ".join(["dog"] * 38), " ".join(["cat"] * 38))])
    assert any("1 texts were too long" in note for note in finished.record["notes"])
    captions[0][4] = "horse " * 12
    after = stacked(run(tmp_path, dataset(tmp_path, images, captions, labels, **features), device=device), "all")
    assert np.abs(after - before)[0].max() > 1e-2
    close(after[1:], before[1:])


def all_kinds(networks):
    models = {name: str(folder) for name, folder in networks.items()}
    features = {f"block{n}": {"kind": "vision", "model": models["resnet"], "layers": n, "units": 20} for n in (1, 2)}
    features |= {"vit": {"kind": "vision", "model": models["vit"]}, "bert": {"kind": "text", "model": models["bert"]}}
    return features | {
        which: {"kind": "vision_text", "model": models["vilt"], "captions": which} for which in ("all", "median")
    }


def test_features_do_not_depend_on_batch_shard_or_process(tmp_path, drawings, networks, monkeypatch):
    study = dataset(tmp_path, *drawings, **all_kinds(networks))
    assert (
        cortiflow("run", save(tmp_path, study), "--store", tmp_path / "elsewhere", "--out", tmp_path / "out").returncode
        == 0
    )
    together = run(tmp_path, study, "elsewhere")
    assert not computed(together)
    monkeypatch.setattr(network_kind, "SHARD_STIMULI", 4)
    monkeypatch.setitem(network._TOKENS_AT_ONCE, "cpu", 1)
    torch.manual_seed(99)
    alone = run(tmp_path, study)
    assert computed(alone)["features"] == 3 * len(study["features"])
    for feature in study["features"]:
        close(stacked(alone, feature), stacked(together, feature), 1e-5)


def test_each_picture_is_decoded_once_and_passes_each_network_once(tmp_path, drawings, networks, monkeypatch):
    counts, states = Counter(), network.Network.states

    def counted(self, inputs, *rest):
        counts[self.config.model_type] += len(next(iter(inputs.values())))
        return states(self, inputs, *rest)

    monkeypatch.setattr(network.Network, "states", counted)
    monkeypatch.setattr(
        "cortiflow.features.pictures.read_image", lambda file: counts.update(["decoded"]) or read_image(file)
    )
    study = dataset(tmp_path, *drawings, **all_kinds(networks))
    run(tmp_path, study)
    assert counts == {"decoded": 9, "resnet": 9, "vit": 9, "bert": 9, "vilt": 45}
    study["features"]["third"] = {**study["features"]["block1"], "layers": 3}
    study["models"]["third"] = {"features": "third"}
    assert computed(run(tmp_path, study))["features"] == 1


def test_unusual_pictures_look_as_they_are_displayed(tmp_path):
    red = np.zeros((4, 6, 3), np.uint8)
    red[:, :3, 0] = 255
    picture, exif = Image.fromarray(red), Image.Exif()
    exif[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    picture.convert("CMYK").save(tmp_path / "cmyk.tif")
    picture.convert("P").save(tmp_path / "palette.gif")
    Image.fromarray(np.dstack([red, red[..., :1]])).save(tmp_path / "clear.png")
    Image.fromarray(red[..., 0]).save(tmp_path / "grey.png")
    Image.fromarray(np.full((4, 6), 128 * 257, np.uint16)).save(tmp_path / "deep.png")
    expected = dict.fromkeys(["turned.png", "cmyk.tif", "palette.gif"], red)
    expected |= {
        "clear.png": np.where(red[..., :1], red, 128),
        "grey.png": red[..., [0, 0, 0]],
        "deep.png": 0 * red + 128,
    }
    for name, values in expected.items():
        np.testing.assert_array_equal(np.asarray(read_image(locate(tmp_path / name))), values, name)


@pytest.mark.parametrize("content", [lambda data: data[: len(data) // 2], lambda data: b"%!PS-Adobe-3.0 EPSF-3.0\n"])
def test_a_broken_picture_is_named(tmp_path, drawings, networks, content):
    drawings[0][4].write_bytes(content(drawings[0][4].read_bytes()))
    study = dataset(tmp_path, *drawings, vit={"kind": "vision", "model": str(networks["vit"])})
    with pytest.raises(InputError, match=r"4\.png cannot be read as an image"):
        run(tmp_path, study)
    drawings[0][4].unlink()
    assert "4.png does not exist" in problems(tmp_path, study)[0]


def test_remote_code_pickles_and_random_weights_are_refused(tmp_path, drawings, networks):
    folder = shutil.copytree(networks["bert"], tmp_path / "model")
    study, config = (
        dataset(tmp_path, *drawings, text={"kind": "text", "model": "model"}),
        json.loads((folder / "config.json").read_text()),
    )
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(InputError, match="which would be random"):
        run(tmp_path, study)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config | own))
    with pytest.raises(InputError, match="which is never run"):
        run(tmp_path, study)
    assert not (tmp_path / "ran").exists()
    (folder / "config.json").write_text(json.dumps(config | {"attn_implementation": "someone/kernel"}))
    assert computed(run(tmp_path, study))["features"] == 1
    (folder / "config.json").write_text(json.dumps(config | {"transformers_weights": "adapter_model.bin"}))
    assert "has no safetensors weights" in problems(tmp_path, study)[0]
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {"any": "pytorch_model.bin"}}))
    assert "has no safetensors weights" in problems(tmp_path, study)[0]


def test_labels_as_people_type_them(tmp_path, drawings):
    labels = ["toothbrush", "", "['Dog', 'person']", "dog;  person ;dog", *["person"] * 5]
    values = stacked(run(tmp_path, dataset(tmp_path, *drawings, labels, hot={"kind": "multihot"})), "hot")
    assert values[:4].tolist() == [[0, 0, 1], [0, 0, 0], [1, 1, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ({"kind": "vision", "model": "resnet", "layers": 5}, "has the layers 0 to 4, not 5"),
        ({"kind": "vision", "model": "vit", "layers": 0}, "has not seen the stimulus yet"),
        ({"kind": "vision", "model": "vilt"}, "use the kind vision_text"),
        ({"kind": "vision_text", "model": "vit"}, "is no ViLT"),
        ({"kind": "vision_text", "model": "vilt", "captions": "labels"}, "has no 'labels'"),
        ({"kind": "text", "model": "bert"}, "has no 'text' for '2'"),
    ],
)
def test_check_names_a_wrong_feature(tmp_path, drawings, networks, feature, message):
    drawings[1][2] = []
    assert (
        message
        in problems(tmp_path, dataset(tmp_path, *drawings, f=feature | {"model": str(networks[feature["model"]])}))[0]
    )
