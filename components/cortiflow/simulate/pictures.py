"""Simulated photographs with COCO's annotation files. Objects are grey boxes, so only the words tell their kind."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
CATEGORIES = {1: "person", 2: "bicycle", 3: "car", 6: "bus", 16: "bird", 17: "cat", 18: "dog", 19: "horse"}
CATEGORIES |= {62: "chair", 63: "couch", 73: "laptop", 90: "toothbrush"}
ANIMATE = np.isin(list(CATEGORIES), [1, 16, 17, 18, 19])
SIZE = 64
_OPENINGS = ("", "a photo of", "there is", "this picture shows", "in this picture one can see")
_ENDINGS = ("", "outside", "in the daytime", "at night", "close up", "in a room")


@dataclass(frozen=True)
class Pictures:
    """Simulated pictures, with the truth about what they show."""

    pixels: Array
    """(pictures, height, width, 3), as cropped."""
    visual: Array
    """(pictures, 4): the background's red, green and blue, and its stripes' contrast, each with unit variance."""
    shown: Array
    """(pictures, categories): the objects inside the crop."""
    coco_ids: Array
    splits: Array
    crops: list[tuple[float, ...]]


def simulate_pictures(folder: Path, count: int, rng: np.random.Generator) -> Pictures:
    """Draw pictures, and write their captions and objects as COCO's files.

    Parameters
    ----------
    folder : Path
    count : int
    rng : numpy.random.Generator
    """
    pictures = Pictures(
        np.empty((count, SIZE, SIZE, 3), np.uint8),
        rng.uniform(-(3**0.5), 3**0.5, (count, 4)),
        np.zeros((count, len(CATEGORIES)), bool),
        7 * rng.permutation(count) + 9,
        np.where(np.arange(count) % 9, "train2017", "val2017"),
        [],
    )
    files: dict[str, Any] = {
        f"{kind}_{split}": {"images": [], "annotations": []}
        for kind in ("captions", "instances")
        for split in ("train2017", "val2017")
    }
    for number, (coco_id, split) in enumerate(zip(pictures.coco_ids.tolist(), pictures.splits, strict=True)):
        instances = files[f"instances_{split}"]
        captions = files[f"captions_{split}"]
        width, height, boxes = _draw(pictures, number, rng)
        instances["images"].append({"id": coco_id, "width": width, "height": height})
        for category, box in boxes:
            crowd = int(rng.random() < 0.1)
            outline = {"counts": [3, 2], "size": [height, width]} if crowd else [box + box]
            entry = {"image_id": coco_id, "category_id": category, "bbox": box, "iscrowd": crowd}
            instances["annotations"].append({"id": len(instances["annotations"]), **entry, "segmentation": outline})
        names = np.array(list(CATEGORIES.values()))[pictures.shown[number]]
        for length in rng.permutation(6 if number % 50 == 0 else 5):
            text = _caption(rng.permutation(names)[: 1 + length // 2], min(length, 4), rng)
            captions["annotations"].append({"id": len(captions["annotations"]), "image_id": coco_id, "caption": text})
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        rng.shuffle(content["annotations"])
        categories = [{"id": key, "name": name, "supercategory": "thing"} for key, name in CATEGORIES.items()]
        (folder / f"{name}.json").write_text(json.dumps(content | {"categories": categories}))
    return pictures


def _draw(pictures: Pictures, number: int, rng: np.random.Generator) -> tuple[int, int, list[tuple[int, list[int]]]]:
    """The uncropped picture's size, and its objects' categories and boxes. One may lie in the strip that is cut."""
    wide = bool(rng.random() < 0.7)
    margin = SIZE // 2
    *colour, contrast = pictures.visual[number]
    stripes = (1.75 + contrast) * 15 * np.sin(np.arange(SIZE) * 2 * np.pi / 8)
    canvas = np.broadcast_to(128 + 40 * np.array(colour) + stripes[:, None], (SIZE, SIZE, 3)).copy()
    boxes = []
    animate = rng.random() < 0.5
    chances = np.where(animate == ANIMATE, 3.0, 1.0)
    kinds = rng.choice(len(CATEGORIES), rng.choice(5, p=[0.03, 0.12, 0.25, 0.35, 0.25]), False, chances / chances.sum())
    for kind in kinds:
        along, across = (int(value) for value in rng.integers(SIZE - 6, size=2))
        if pictures.shown[number].any() and rng.random() < 0.15:
            along = -margin // 2
        else:
            pictures.shown[number, kind] = True
            x, y = (along, across) if wide else (across, along)
            canvas[y : y + 6, x : x + 6] = 128
        corner = [along + margin, across] if wide else [across, along + margin]
        boxes.append((list(CATEGORIES)[kind], [*corner, 6, 6]))
    pictures.pixels[number] = canvas.clip(0, 255)
    length = SIZE + margin + margin // 2
    cut = margin / length, margin // 2 / length
    pictures.crops.append((0, 0, *cut) if wide else (*cut, 0, 0))
    return (length, SIZE, boxes) if wide else (SIZE, length, boxes)


def _caption(names: Array, length: int, rng: np.random.Generator) -> str:
    """Longer captions name more of the objects."""
    things = " and ".join(f"a {name}" for name in names) or "nothing much"
    return f"{_OPENINGS[length]} {things} {rng.choice(_ENDINGS)}".strip().capitalize() + str(rng.choice([".", ". \n"]))
