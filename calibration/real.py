"""Real recordings with the wrong labels. They are read from the folder that `CORTIFLOW_TEST_DATA` names."""

import io
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from itertools import permutations
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import scipy.stats

from calibration.accuracy import applied, error_rates
from calibration.rates import Rate
from cortiflow.array_types import Floats
from cortiflow.glmsingle import fit_single_trials
from cortiflow.stats.comparison import paired_p
from cortiflow.stats.dependence import Dependence, dependence_of
from cortiflow.stats.neighbours import Order
from cortiflow.stats.significance import accuracy_p
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.engines.local import run_study

_PICTURES_PER_BLOCK = 12
_TRIMMED = 20  # volumes that the dataset drops from each story
_STORIES = "alternateithicatom avatar exorcism howtodraw legacy life naked odetostepfather souls undertheinfluence"


def measure(quick: bool) -> Iterator[Rate]:
    if not (folder := os.environ.get("CORTIFLOW_TEST_DATA")):
        raise SystemExit("Set CORTIFLOW_TEST_DATA to the folder of real data; see docs/contributing.md.")
    yield from _rates("Haxby's pictures, blocks relabelled", _haxby(Path(folder) / "haxby2001", 60 if quick else 300))
    if not quick:
        yield from _rates("two listeners, the wrong story", _stories(Path(folder).resolve() / "moth"))


def _rates(data: str, cases: Iterator[tuple[Dependence, Floats, Floats, Floats]]) -> Iterator[Rate]:
    """From each case's observed responses and two models' predictions."""
    scores, differences = [], []
    for dependence, observed, first, second in cases:
        scores.append(applied(partial(accuracy_p, dependence=dependence), observed, first))
        differences.append(applied(partial(paired_p, dependence=dependence), observed, first, second))
    for result, p in (("scores.p", np.concatenate(scores)), ("differences.p", np.concatenate(differences))):
        yield Rate(result, data, len(p), error_rates(p))


def haxby_betas(folder: Path) -> tuple[Floats, np.ndarray]:
    """A beta per picture, at their true timing: (runs, blocks, pictures, voxels); and the (runs, blocks) categories."""
    mask = np.asarray(nibabel.load(folder / "mask_1slice.nii.gz").dataobj) > 0
    runs, events, categories = [], [], []
    for run in sorted(folder.glob("run*")):
        runs.append(np.asarray(nibabel.load(run / "bold_1slice.nii.gz").dataobj, np.float32)[mask].T)
        blocks = pd.read_csv(run / "bold_events.tsv", sep="\t")
        onsets = blocks.onset.to_numpy()[:, None] + 2 * np.arange(_PICTURES_PER_BLOCK)
        types = blocks.trial_type.repeat(_PICTURES_PER_BLOCK)
        events.append({"onset": onsets.ravel(), "duration": 0.5, "trial_type": types})
        categories.append(blocks.trial_type)
    betas = fit_single_trials(runs, events, 2.5).betas
    labels = np.unique(categories, return_inverse=True)[1].reshape(len(runs), -1)
    return betas.reshape(*labels.shape, _PICTURES_PER_BLOCK, -1), labels


def _haxby(folder: Path, n_shuffles: int) -> Iterator[tuple[Dependence, Floats, Floats, Floats]]:
    """Each model predicts a category's mean in eight runs, under labels that are shuffled within every run."""
    betas, labels = haxby_betas(folder)
    rng = np.random.default_rng(0)
    n_trials = 4 * betas[0, ..., 0].size
    rows = np.arange(n_trials)
    order = Order(rows, rows // (n_trials // 4), rows % (n_trials // 4))
    for _ in range(n_shuffles):
        test, train = np.split(rng.permutation(len(betas)), [4])
        predictions, features = [], []
        for _ in range(2):
            one_hot = np.eye(8)[rng.permuted(labels, axis=1)]
            weights = np.einsum("rbc,rbv->cv", one_hot[train], betas[train].mean(2))
            features.append(one_hot[test].reshape(-1, 8).repeat(_PICTURES_PER_BLOCK, 0))
            predictions.append(features[-1] @ weights)
        yield dependence_of(order, None, features), betas[test].reshape(n_trials, -1), predictions[0], predictions[1]


def _stories(folder: Path) -> Iterator[tuple[Dependence, Floats, Floats, Floats]]:
    """What fitted models predict for one story, against the responses to each other story."""
    study = {
        "name": "moth",
        "dataset": {"kind": "lebel", "root": str(folder), "train": _STORIES.split()},
        "features": {
            "semantic": {"kind": "word_embedding", "source": "hf:google-bert/bert-base-uncased"},
            "speech": {"kind": "speech"},
        },
        "models": {name: {"features": name} for name in ("semantic", "speech")},
    }
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "study.json").write_text(json.dumps(study))
        with redirect_stdout(io.StringIO()):
            run = run_study(f"{scratch}/study.json", f"{scratch}/store", f"{scratch}/out")
        store = Store(locate(f"{scratch}/store"))
        lengths = json.loads((folder / "derivative/respdict.json").read_text())
        edges = np.cumsum([lengths[story] - _TRIMMED for story in _STORIES.split()])[:-1]
        for subject in run.subjects:
            predicted = []
            for result in (own for own in run.record["results"] if own["subject"] == subject):
                weights = run.weights(subject, result["model"])[result["model"]]
                regressors = np.asarray(store.artifact(result["designs"][0]).array("train"))
                predicted.append(np.split(regressors @ weights.reshape(len(weights), -1).T, edges))
                responses = np.split(np.asarray(store.artifact(result["responses"]).array("train")), edges)
            for heard, wrong in permutations(range(len(responses)), 2):
                rows = np.arange(min(len(responses[heard]), len(responses[wrong])))
                dependence = dependence_of(Order(rows, 0 * rows, rows), 2, [])
                observed = scipy.stats.zscore(responses[heard][rows])
                yield dependence, observed, predicted[0][wrong][rows], predicted[1][wrong][rows]
