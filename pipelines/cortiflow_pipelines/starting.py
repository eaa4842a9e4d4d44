"""A first study file for a dataset, from what its folder holds."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

from cortiflow.data.arrays import files_by_stem, open_array
from cortiflow.data.tables import Table, find_table, read_table
from cortiflow.datasets.bids.files import Tree
from cortiflow.datasets.lebel import Lebel
from cortiflow.datasets.nsd.stimuli import INFO, find_coco
from cortiflow.errors import InputError
from cortiflow.store.folder import LocalLocation
from cortiflow.store.location import Location

SCHEMA_FILE = "study.schema.json"
_BERT, _VIT = "google-bert/bert-base-uncased", "google/vit-base-patch16-224"
_FROM_COLUMNS: dict[str, tuple[str, dict[str, str], str]] = {
    "image": ("vit", {"kind": "vision", "model": _VIT}, "any Hugging Face vision model"),
    "text": ("bert", {"kind": "text", "model": _BERT}, "the captions, joined"),
    "labels": ("objects", {"kind": "multihot"}, "which categories each stimulus holds"),
}
Entries = dict[str, tuple[Any, str]]
"""By key, a value and its comment."""


@dataclass
class Draft:
    dataset: Entries
    features: Entries = field(default_factory=dict)
    continuous: bool = False


def starter_study(root: Location, file: Location) -> str:
    if not root.names():
        raise InputError(f"{root} is no folder, or is empty.")
    path = _Paths(file.parent)
    draft = _lebel(root) or _nsd(root) or _bids(root, path) or _arrays(root, path)
    if draft is None:
        raise InputError(
            f"{root} is no dataset that Cortiflow knows. It looked for derivative/preprocessed_data (lebel), nsddata "
            "(nsd), subj01/training_split (algonauts), sub-* (bids) and responses (arrays)."
        )
    features = draft.features or {"mine": ({"kind": "array", "path": "features.npy"}, "CHANGE: a row per stimulus")}
    models: Entries = {name: ({"features": name}, "") for name in features}
    if draft.continuous:
        models = {"joint": ({"features": list(features), "delays": [1, 2, 3, 4, 5]}, "a penalty per feature space")}
    kind = {"kind": draft.dataset.pop("kind"), "root": (path.to(root), "relative paths start at this file")}
    first, model = next(iter(features)), next(iter(models))
    lines = [
        f"# yaml-language-server: $schema={SCHEMA_FILE}",
        "# Check this file with: cortiflow check " + ascii(file.name)[1:-1],
    ]
    lines.append("name: " + _flow(re.sub(r"[^\w .+-]", "_", root.name)[:64].strip(" .+-") or "study"))
    for section, entries in (("dataset", kind | draft.dataset), ("features", features), ("models", models)):
        lines += [f"{section}:", *(_line(key, *entry) for key, entry in entries.items())]
    lines += [
        "# More, when you want it:",
        "# surface: {space: native, mesh: fsaverage5}  # maps on the cortex",
        "# analyses:",
    ]
    lines.append(
        f"#   transport: {_flow({'model': model, 'feature': first})}  # individual differences; two subjects or more"
    )
    if len(models) > 1:
        lines.append(f"#   comparisons: {_flow([list(models)[:2]])}")
    return "\n".join(lines) + "\n"


def _line(key: str, value: Any, note: str) -> str:
    """A key without a value is only offered."""
    return (f"  # {key}:" if value is None else f"  {_flow(key)}: {_flow(value)}") + f"  # {note}" * bool(note)


def _flow(value: Any) -> str:
    text = yaml.safe_dump([value], default_flow_style=True, width=1 << 20, allow_unicode=True, sort_keys=False).strip()
    return json.dumps(value) if "\n" in text else text[1:-1]


@dataclass(frozen=True)
class _Paths:
    base: Location

    def to(self, location: Location) -> str:
        if isinstance(location, LocalLocation) and isinstance(self.base, LocalLocation):
            relative = os.path.relpath(location.path.resolve(), self.base.path.resolve())
            return relative if relative.count("..") < 3 else str(location.path.resolve())
        return str(location)


def _speech(embedding: str, note: str) -> Entries:
    return {
        "semantic": ({"kind": "word_embedding", "source": embedding}, note),
        "speech": ({"kind": "speech"}, "phoneme and word rates"),
    }


def _lebel(root: Location) -> Draft | None:
    folder = next(
        (root / name for name in ("derivatives", "derivative") if (root / name / "preprocessed_data").names()), None
    )
    if folder is None:
        return None
    responses, usual = folder / "preprocessed_data", Lebel(root="")
    heard = {
        subject: {name[: -len(".hf5")] for name in (responses / subject).names() if name.endswith(".hf5")}
        for subject in responses.names()
    }
    heard = {subject: stories for subject, stories in heard.items() if stories}
    everyone = set.intersection(*heard.values()) if heard else set()
    everyone = {story for story in everyone if f"{story}.TextGrid" in (folder / "TextGrids").names()}
    if len(everyone) < 3:
        raise InputError(
            f"the subjects in {responses} share {len(everyone)} stories with TextGrids; a study needs three."
        )
    test = usual.test[0] if usual.test[0] in everyone else max(everyone)
    others = sorted(everyone - {test})
    train = [story for story in usual.train if story in everyone] if len(others) > len(usual.train) else others
    dataset: Entries = {
        "kind": ("lebel", "story listening, as ds003020"),
        "subjects": (list(heard), "leave out for all"),
    }
    dataset |= {"train": (train if len(train) > 1 else others, ""), "test": ([test], "")}
    own = (folder / "english1000sm.hf5").is_file()
    return Draft(
        dataset, _speech(*(("english1000", "") if own else (f"hf:{_BERT}", "english1000sm.hf5 was not found"))), True
    )


def _nsd(root: Location) -> Draft | None:
    if "nsddata" in root.names():
        dataset: Entries = {
            "kind": ("nsd", "the Natural Scenes Dataset"),
            "betas": ("b3", "or glmsingle, from the time series"),
        }
    elif any((root / name / "training_split").names() for name in root.names() if name.startswith("subj")):
        dataset = {"kind": ("algonauts", f"captions and objects need NSD's {INFO} as 'info'")}
    else:
        return None
    annotated = find_coco(None, root).names() and ("nsddata" in root.names() or INFO in root.names())
    if not annotated:
        dataset["coco"] = (None, "the folder of COCO's 2017 annotations, for the kinds text and multihot")
    return Draft(dataset, _of_columns(list(_FROM_COLUMNS) if annotated else ["image"]))


def _of_columns(columns: list[str]) -> Entries:
    return {name: (feature, note) for column, (name, feature, note) in _FROM_COLUMNS.items() if column in columns}


def _of_stimuli(root: Location, path: _Paths, continuous: bool) -> Entries:
    """What the table of stimuli offers, and the arrays beside it that have a row for each of its rows."""
    if not (location := find_table(root, "stimuli") or find_table(root / "stimuli", "stimuli")):
        return {}
    table = read_table(location, ["stimulus"])
    filled = [name for name in ("image", "text", "labels", "transcript") if any(table.optional(name))]
    found = _of_columns([name for name in filled if not (continuous and name == "text")])
    if continuous and {"text", "transcript"} & set(filled):
        found = dict(list(_speech(f"hf:{_BERT}", "or a file").items())[: 1 + ("transcript" in filled)]) | found
    for stem, (file, *_) in files_by_stem(root).items():
        with suppress(InputError), open_array(file) as array:
            if array.shape[:1] == (len(table.rows),):
                found[stem] = ({"kind": "array", "path": path.to(file)}, "")
    return found


def _bids(root: Location, path: _Paths) -> Draft | None:
    if not (subjects := [name[4:] for name in root.names() if name.startswith("sub-") and "." not in name]):
        return None
    files = [file for file in Tree.of_subject(root, subjects[0]).files if file.suffix == "events"]
    events: Table | None = read_table(files[-1].location, ["onset"], allow_empty=True) if files else None
    columns = [
        name for name in (events.header if events else []) if name not in ("", "onset", "duration", "response_time")
    ]
    trials = events is not None and len(events.rows) > 5
    dataset: Entries = {
        "kind": ("bids", "with fMRIPrep's derivatives"),
        "design": ("trials" if trials else "continuous", "CHECK"),
    }
    if events and columns:
        column = max(columns, key=lambda name: len(set(events.optional(name))))
        key = "category" if trials and 4 * len(set(events.optional(column))) < len(events.rows) else "stimulus"
        dataset[key] = (column, f"CHECK: the events' column that names each {key}")
    if "split" in columns:
        dataset["test_column"] = ("split", "")
    elif events and "stimulus" in dataset:
        shown = sorted(set(events.optional(dataset["stimulus"][0])) - {""})
        dataset["test_stimuli"] = (shown[:20], "CHANGE: the stimuli that are held out")
    else:
        dataset["test_runs"] = (
            [files[-1].entities.get("run", "1") if files else "1"],
            "CHANGE: the runs that are held out",
        )
    return Draft(dataset, _of_stimuli(root, path, not trials), not trials)


def _arrays(root: Location, path: _Paths) -> Draft | None:
    if "responses" not in map(str.lower, root.names()):
        return None
    own = [root / "samples" / name for name in (root / "samples").names()]
    table = (
        read_table(location, ["stimulus"])
        if (location := find_table(root, "samples") or next(iter(own), None))
        else None
    )
    dataset: Entries = {"kind": ("arrays", "your own responses")}
    if continuous := bool(table and any(table.optional("time"))):
        assert table is not None
        times = table.numbers("time")
        dataset["tr"] = (round(float(abs(times[1] - times[0])), 6), "CHECK: seconds between samples")
    else:
        dataset["tr"] = (None, "for a continuous recording, the seconds between samples")
    return Draft(dataset, _of_stimuli(root, path, continuous), continuous)
