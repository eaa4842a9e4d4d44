"""Running studies in tests, through the function behind `cortiflow run`."""

import subprocess
import sys
from collections import Counter

import pytest
import yaml

from cortiflow.errors import InputError
from cortiflow.simulate.stories import TEST_STORY, TRAIN_STORIES
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.running import check_study, run_study


def story_study(**dataset):
    return {
        "name": "stories",
        "dataset": {"kind": "lebel", "root": "data", "train": list(TRAIN_STORIES), "test": [TEST_STORY], **dataset},
        "features": {"semantic": {"kind": "word_embedding", "source": "english1000"}, "speech": {"kind": "speech"}},
        "models": {"joint": {"features": ["semantic", "speech"]}},
    }


def scene_study(**dataset):
    return {
        "name": "scenes",
        "dataset": {"kind": "arrays", "root": "data", **dataset},
        "features": {name: {"kind": "array", "path": f"data/{name}.npy"} for name in ("visual", "semantic")},
        "models": {"joint": {"features": ["visual", "semantic"]}},
    }


def save(folder, study):
    path = folder / "study.yaml"
    path.write_text(study if isinstance(study, str) else yaml.safe_dump(study, sort_keys=False))
    return str(path)


def run(folder, study, store="store", **options):
    return run_study(save(folder, study), str(folder / store), str(folder / "out"), **options)


def problems(folder, study, **options):
    with pytest.raises(InputError) as error:
        check_study(save(folder, study), str(folder / "store"), options.get("memory"))
    return error.value.args


def computed(finished):
    return Counter(task["stage"] for task in finished.record["tasks"] if task["status"] == "computed")


def artifact(folder, key):
    return Store(locate(folder / "store")).artifact(key)


def cortiflow(*arguments, **options):
    command = [sys.executable, "-m", "cortiflow_pipelines", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def picture_study(**dataset):
    return {
        "name": "pictures",
        "dataset": {"kind": "bids", "root": "data", "stimulus": "picture", "test_column": "split", **dataset},
        "features": {"planted": {"kind": "array", "path": "data/features.npy"}},
        "models": {"m": {"features": "planted"}},
    }


def listening_study(**dataset):
    held_out = {"design": "continuous", "stimulus": "story", "test_stimuli": "story-last"}
    return {
        "name": "listening",
        "dataset": {"kind": "bids", "root": "data", **held_out, **dataset},
        "features": {"words": {"kind": "word_embedding", "source": "data/embedding.txt"}},
        "models": {"m": {"features": "words"}},
    }
