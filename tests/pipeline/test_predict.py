"""`cortiflow predict`, on stimuli whose responses are known."""

import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.stats import pearsonr, zscore
from sklearn.linear_model import Ridge

from cortiflow.errors import InputError
from cortiflow.simulate.stories import TEST_STORY
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from studies import artifact, contents, frame, invoke, nsd_study, run, scene_study, story_study


def predict(folder, *arguments):
    assert (
        invoke("predict", folder / "study.yaml", *arguments, "--store", folder / "store", "--out", folder / "new")[0]
        == 0
    )
    return pd.read_csv(folder / "new/rows.tsv", sep="\t")


@pytest.mark.parametrize("width", [7, 900])
def test_against_scikit_learn_with_the_training_scaling(scenes, width, device):
    rng, study = np.random.default_rng(0), scene_study(subjects="sim01")
    values = 50 + 9 * np.c_[np.load(scenes / "data/visual.npy"), rng.normal(size=(400, 900))][:, :width]
    np.save(scenes / "data/visual.npy", values)
    np.save(scenes / "mine.npy", new := 60 + rng.normal(size=(3, width)))
    (scenes / "new.csv").write_text("Stimulus\nz\n=1\na\n")
    study["models"] = {"m": {"features": "visual"}}
    finished = run(scenes, study)
    with pytest.raises(InputError, match="--array visual=FILE"):
        predict(scenes, scenes / "new.csv")
    rows = predict(scenes, scenes / "new.csv", "--array", f"Visual={scenes / 'mine.npy'}", "--device", device)
    assert list(rows.stimulus) == ["z", "'=1", "a"]
    train, y = values[80:], artifact(scenes, finished.record["results"][0]["responses"]).array("train")[:, :88]
    scale = lambda x: (x - train.mean(0)) / train.std(0)  # noqa: E731
    expected = Ridge(frame(finished, "band_scores").alpha[:88].to_numpy()).fit(scale(train), y).predict(scale(new))
    found = np.load(scenes / "new/sub-sim01_model-m_predicted.npy")
    np.testing.assert_allclose(found[:, :88], expected, atol=1e-4)
    assert np.isnan(found[:, 88:]).all()
    many = finished.predict("sim01", "m", {"visual": np.tile(new, (200, 1))}, device)
    np.testing.assert_allclose(many[:3], found, atol=1e-4)


def resampled(folder, design, times):
    """The test story's (times, features), by a three-lobe Lanczos window over the events that went into a design."""
    total = 0
    for name, source in Store(locate(folder / "store")).manifest(design)["inputs"].items():
        if name.startswith("features"):
            stored = artifact(folder, source["key"])
            events = stored.table("events").to_pandas()
            told = (events.stimulus == TEST_STORY).to_numpy()
            lags = (times[:, None] - events.time.to_numpy()[told]) / 2
            total += (np.sinc(lags) * np.sinc(lags / 3) * (np.abs(lags) < 3)) @ stored.array("values")[:][told]
    return total


def convolved(features, weights):
    """(times, targets), from (times, features) and the (targets, delays, features) weights of the delays from 1."""
    responses = np.zeros((len(features), len(weights)))
    for delay in range(1, 1 + weights.shape[1]):
        responses[delay:] += features[:-delay] @ weights[:, delay - 1].T
    return responses


def test_a_new_transcript_needs_only_the_store(stories):
    finished = run(stories, story_study())
    shutil.copy(stories / f"data/derivatives/TextGrids/{TEST_STORY}.TextGrid", stories / "told.TextGrid")
    shutil.rmtree(stories / "data")
    before = contents(stories / "store")
    rows = predict(stories, stories / "told.TextGrid", "--subject", "sim02")
    result = finished.record["results"][1]
    responses = artifact(stories, result["responses"])
    predicted = np.load(stories / "new/sub-SIM02_model-joint_predicted.npy")[:, :60]
    # The score's prediction differs in two ways: it scales the features by the test story itself and not by the
    # training set, and it knows nothing from before the recording's start. So both are made here from the weights.
    recorded = np.flatnonzero(rows.time >= 11)[: responses.array("test").shape[0]]
    as_new = responses.array("train")[:, :60].mean(0)
    as_scored = 0  # Correlations need no intercept.
    for weights, key in zip(finished.weights("SIM02", "joint", range(60)).values(), result["designs"], strict=True):
        mean, deviation = artifact(stories, key).array("scaling")[:]
        features = resampled(stories, key, rows.time.to_numpy())
        offset = weights.reshape(60, -1) @ artifact(stories, key).array("train")[:].mean(0)
        as_new = as_new - offset + convolved((features - mean) / deviation, weights)
        as_scored = as_scored + convolved(np.nan_to_num(zscore(features[recorded])), weights)
    np.testing.assert_allclose(predicted, as_new, atol=1e-5)
    r = pearsonr(as_scored, responses.array("test")[:, :60]).statistic
    np.testing.assert_allclose(r, finished.map("SIM02", "joint")[:60], atol=1e-6)
    assert contents(stories / "store") == before
    (stories / "words.tsv").write_text("stimulus\ttext\nnew\tmother and father\n")
    with pytest.raises(InputError, match="TextGrid"):
        predict(stories, stories / "words.tsv")


def test_new_pictures_captions_and_labels(nsd, networks):
    study = nsd_study(subjects=1)
    study["features"] |= {
        "vit": {"kind": "vision", "model": str(networks["vit"])},
        "bert": {"kind": "text", "model": str(networks["bert"])},
    }
    study["models"] |= {"vit": {"features": "vit"}, "bert": {"features": "bert"}}
    finished, truth = run(nsd, study), np.load(nsd / "data/truth.npz")
    shared = np.flatnonzero(pd.read_csv(nsd / "data/nsddata/experiments/nsd/nsd_stim_info_merged.csv").shared1000)
    with h5py.File(nsd / "data/nsddata_stimuli/stimuli/nsd/nsd_stimuli.hdf5") as file:
        for number in shared:
            Image.fromarray(file["imgBrick"][number]).save(nsd / f"{number}.png")
    predict(nsd, *(nsd / f"{number}.png" for number in shared), "--model", "vit")
    observed, vertex = (
        artifact(nsd, finished.record["results"][0]["responses"]).array("test")[:],
        np.argmax(truth["tuning"] == "visual"),
    )
    r = np.corrcoef(np.load(nsd / "new/sub-subj01_model-vit_predicted.npy")[:, vertex], observed[:, vertex])[0, 1]
    assert r == pytest.approx(finished.map("subj01", "vit")[vertex], abs=1e-4)

    (nsd / "new.tsv").write_text(
        "stimulus\ttext\tlabels\nalive\ta dog and a cat\tDog, cat\nthings\ta car and a bus\tcar, bus\n"
    )
    predict(nsd, nsd / "new.tsv", "--model", "objects", "--model", "bert")
    semantic = np.flatnonzero(truth["tuning"] == "semantic")
    planted = finished.weights("subj01", "objects", semantic)["objects"][:, 0] @ truth["axis"]
    for model, least in (("objects", 0.9), ("bert", 0.5)):
        alive, things = np.load(nsd / f"new/sub-subj01_model-{model}_predicted.npy")[:, semantic]
        assert np.corrcoef(alive - things, planted)[0, 1] > least
    (nsd / "new.tsv").write_text("stimulus\tlabels\nalive\tdgo\n")
    with pytest.raises(InputError, match="there is no label 'dgo'"):
        predict(nsd, nsd / "new.tsv", "--model", "objects")
