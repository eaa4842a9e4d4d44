"""The scenes study's network features, against a batched transformers loop for each feature space.

ViLT has its real shape and random weights, which take as long as trained ones.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
import yaml
from PIL import Image
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from cortiflow.features.captions import by_length
from cortiflow.features.vision import sampled_units
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.engines.running import freeze
from cortiflow_pipelines.planning.planner import make_plan
from cortiflow_pipelines.workers.pool import run_locally
from cortiflow_pipelines.workers.worker import Resources
from timing import Row, timed

BERT = "google-bert/bert-base-uncased"
WORDS = "a man dog sitting on the table with two red plates next to street large group of people kite field".split()  # noqa: SIM905


def write_study(folder: Path, count: int) -> tuple[dict[str, Any], list[list[str]], list[str]]:
    """NSD's image size, and COCO's caption lengths."""
    rng = np.random.default_rng(0)
    captions = [[" ".join(rng.choice(WORDS, 8 + rng.poisson(2.5))) + "." for _ in range(5)] for _ in range(count)]
    labels = [", ".join(sorted(rng.choice(WORDS, 3, replace=False))) for _ in range(count)]
    for number in range(count):
        Image.fromarray(rng.integers(256, size=(20, 20, 3), dtype=np.uint8)).resize((425, 425)).save(
            folder / f"{number}.png"
        )
    rows = [f"{n}\t{n}.png\t{'|'.join(captions[n])}\t{labels[n]}\n" for n in range(count)]
    (folder / "stimuli.tsv").write_text("stimulus\timage\ttext\tlabels\n" + "".join(rows))
    rows = [f"{n}\t{'train' if n % 2 else 'test'}\n" for n in range(count)]
    (folder / "samples.tsv").write_text("stimulus\tsplit\n" + "".join(rows))
    (folder / "responses").mkdir()
    np.save(folder / "responses/one.npy", rng.normal(size=(count, 2)))
    vilt: list[Any] = [transformers.ViltModel(transformers.ViltConfig()), transformers.ViltImageProcessorPil()]
    for part in [*vilt, transformers.AutoTokenizer.from_pretrained(BERT)]:
        part.save_pretrained(folder / "vilt")
    text = files("cortiflow_pipelines").joinpath("studies/nsd.yaml").read_text()
    features = yaml.safe_load(text.replace("dandelin/vilt-b32-mlm", str(folder / "vilt")))["features"]
    features = {name: feature for name, feature in features.items() if "model" in feature}
    models = {name: {"features": name} for name in features}
    study = {"dataset": {"kind": "arrays", "root": "."}, "features": features, "models": models}
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return features, captions, labels


def ours(folder: Path, device: str) -> dict[str, Any]:
    """From the study file to features in the store."""
    store, (plan, tables) = Store(locate(folder / "store")), make_plan(locate(folder / "study.yaml"), 8 << 30)
    freeze(plan, tables, store)
    tasks = [task for task in plan.tasks if task.stage in ("ingest", "features")]
    assert not run_locally(tasks, store, Resources(device, 8 << 30), 1, lambda task, done: None)
    return {t.labels["feature"]: store.artifact(t.key).array("values")[:] for t in tasks if t.stage == "features"}


def loop(feature: dict[str, Any], images: list[Path], texts: list[list[str]], batch: int, device: str) -> Any:
    """What a lab's script does for one feature space. `texts` has those of each image, whose results are averaged."""
    model, kind = transformers.AutoModel.from_pretrained(feature["model"]).eval().to(device), feature["kind"]
    tokenizer: Any = kind != "vision" and transformers.AutoTokenizer.from_pretrained(feature["model"])
    processor: Any = kind != "text" and AutoImageProcessor.from_pretrained(feature["model"])
    found = []
    for start in range(0, len(images), batch):
        inputs, own = {}, texts[start : start + batch]
        if processor:
            pictures = [Image.open(path).convert("RGB") for path in images[start : start + batch]]
            whole = {"do_resize": False} if "layers" in feature else {}
            pictures = [p.resize((224, 224), Image.Resampling.BICUBIC) for p in pictures] if whole else pictures
            inputs = dict(processor(pictures, return_tensors="pt", **whole).to(device))
        outputs = []
        for column in zip(*own, strict=True):
            words = tokenizer(list(column), padding=True, return_tensors="pt").to(device) if tokenizer else {}
            with torch.inference_mode():
                output = model(**inputs, **words, output_hidden_states="layers" in feature)
            if "layers" in feature:
                flat = output.hidden_states[feature["layers"]].flatten(1)
                outputs.append(flat[:, sampled_units(flat.shape[1], 100_000, 0)])
            else:
                outputs.append(output.last_hidden_state[:, 0])
        found.append(torch.stack(outputs).mean(0).cpu().numpy())
    return np.vstack(found)


def texts_of(feature: dict[str, Any], captions: list[str], labels: str) -> list[str]:
    default = {"vision": "labels", "text": "joined", "vision_text": "all"}[feature["kind"]]
    which = feature.get("captions", default)
    whole = {"labels": [labels], "joined": [" ".join(captions)], "all": [*captions, labels]}
    return whole.get(which) or [by_length(captions, which)]


def race(shrink: int, device: str) -> Row:
    count = (128 if device == "cpu" else 2048) // shrink
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        features, captions, labels = write_study(folder, count)
        images = [folder / f"{number}.png" for number in range(count)]
        peers: dict[str, Callable[..., Any]] = {}
        for name, feature in features.items():
            peers[name] = partial(
                loop, feature, images, [texts_of(feature, *pair) for pair in zip(captions, labels, strict=True)]
            )
        sizes = (8, 32) if device == "cpu" else (64, 256)
        batch = min(sizes, key=lambda size: timed(peers["vilt_median"], size, device)[0])
        seconds, found = timed(ours, folder, device)
        total = worst = 0.0
        for name, peer in peers.items():
            own, expected = timed(peer, 32 if features[name]["kind"] == "text" else batch, device)
            error = float(np.abs(found[name] - expected).max() / np.abs(expected).max())
            print(f"  {name}: {own:.1f} s, largest difference {error:.1e} of the largest value")
            total, worst = total + own, max(worst, error)
    print(f"  {count} pictures, in batches of {batch}")
    return Row("network features", "a transformers loop each", total, seconds, 2, worst < 1e-4)
