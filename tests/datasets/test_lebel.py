import json
import re
from importlib.resources import files

import h5py
import nibabel
import numpy as np
import pytest
import scipy.stats
import yaml

import brute_force
from cortiflow.data.phones import PHONEMES
from cortiflow.data.transcript import read_transcript
from cortiflow.datasets.lebel import Lebel
from cortiflow.errors import Problems
from cortiflow.simulate.stories import TEST_STORY, TRAIN_STORIES
from cortiflow.store.locate import locate
from cortiflow.surface.files import read_vertices
from cortiflow_pipelines.planning.survey import survey_study
from studies import computed, problems, run, save, story_study


def z(values):
    deviation = values.std(0)
    return (values - values.mean(0)) / np.where(deviation > 0, deviation, 1)


def plain_regressors(folder, story):
    """The recipe of the dataset's authors, with delays kept within the story."""
    length = json.loads((folder / "respdict.json").read_text())[story]
    times = (2 * np.arange(length - 5) - 9)[10:-5]
    words, phones = read_transcript(locate(folder / "TextGrids" / f"{story}.TextGrid"), story)
    with h5py.File(folder / "english1000sm.hf5") as file:
        vectors = dict(zip(file["vocab"].asstr()[:], file["data"][:].T, strict=True))

    def resampled(tokens, values):
        x = (times[:, None] - tokens.time) / 2
        return (np.sinc(x) * np.sinc(x / 3) * (np.abs(x) <= 3)).round(12) @ np.array(values, float)

    counts = resampled(phones, [[phone == known for known in PHONEMES] + [1] for phone in phones.text])
    speech = np.column_stack([counts, resampled(words, np.ones(len(words)))])
    bands = z(resampled(words, [vectors[word] for word in words.text])), z(speech)
    return [np.hstack([np.vstack([0 * band[:d], band[:-d]]) for d in range(1, 6)]) for band in bands]


def test_raw_files_to_scores_matches_a_plain_computation(stories):
    finished = run(stories, story_study(subjects=["SIM02"]))
    folder = stories / "data/derivatives"

    def read(story, name):
        with h5py.File(folder / "preprocessed_data/SIM02" / f"{story}.hf5") as file:
            return file[name][..., :-2]

    y = np.vstack([z(read(story, "data")) for story in TRAIN_STORIES])
    y_test = z(np.mean([z(repeat) for repeat in read(TEST_STORY, "individual_repeats")], 0))
    by_story = [plain_regressors(folder, story) for story in TRAIN_STORIES]
    bands = [np.vstack(parts) for parts in zip(*by_story, strict=True)]
    penalties = finished.band_scores["alpha"].to_numpy().reshape(2, -1)[:, :-2]
    weights, offsets = brute_force.solve_each(bands, y, penalties)
    predicted = np.hstack(plain_regressors(folder, TEST_STORY)) @ weights + offsets

    def assert_map(name, expected):
        np.testing.assert_allclose(finished.map("SIM02", "joint", name)[:-2], expected, atol=1e-4)

    assert_map("r", scipy.stats.pearsonr(y_test, predicted).statistic)
    assert_map("r2", 1 - ((y_test - predicted) ** 2).mean(0))
    found = finished.weights("SIM02", "joint", slice(-2))
    np.testing.assert_allclose(np.hstack([w.reshape(len(w), -1) for w in found.values()]), weights.T, atol=1e-5)

    story = np.repeat(np.arange(6), [len(parts[0]) for parts in by_story])
    splits = [(story != held, story == held) for held in range(6)]
    cv_r2 = finished.map("SIM02", "joint", "cv_r2")
    for target in (0, 40, 70):
        loss = brute_force.losses(bands, y[:, [target]], [penalties[:, target]], splits)
        assert cv_r2[target] == pytest.approx(1 - loss.item() / len(y), abs=1e-4)


def test_planted_tuning_is_recovered(stories):
    finished = run(stories, story_study())
    truth = np.load(stories / "data/truth.npz")
    semantic, speech, noise, empty = (truth["tuning"] == name for name in ("semantic", "speech", "noise", "no data"))
    for number, subject in enumerate(finished.subjects):
        q, ceiling = (finished.map(subject, "joint", name) for name in ("q", "noise_ceiling"))
        assert (q[semantic | speech] < 0.01).mean() > 0.95
        assert (q[noise] < 0.01).sum() <= 1
        assert 0.6 < np.median(ceiling[semantic]) < 0.9
        assert 0.8 < np.median(finished.map(subject, "joint", "r_normalised")[semantic]) < 1.05
        weights = finished.weights(subject, "joint", np.flatnonzero(semantic))["semantic"]
        assert np.median(scipy.stats.pearsonr(weights.mean(1), truth["weights"][number, semantic], axis=1)[0]) > 0.7
        assert np.linalg.norm(weights, axis=(0, 2)).argmax() in (1, 2)  # 4 or 6 s, around the planted 5 s
    split = finished.band_scores["cv_r2"].to_numpy().reshape(2, 2, -1)
    assert (split[:, 0, semantic] > split[:, 1, semantic]).all()
    assert (split[:, 1, speech] > split[:, 0, speech]).mean() > 0.9  # Words also determine their phonemes.
    for row in finished.scores.filter(np.tile(empty, 2)).to_pylist():
        assert [name for name, value in row.items() if value is not None] == ["subject", "model", "target"]
    assert finished.targets["valid"].to_pylist() == (~empty).tolist() * 2


def test_scores_go_back_into_the_brain(stories):
    finished = run(stories, story_study(subjects=["SIM01"]))
    image, r = finished.image("SIM01", "joint"), finished.map("SIM01", "joint")
    np.testing.assert_allclose(image.get_fdata().T.ravel()[: len(r)], r, rtol=1e-6)
    assert image.affine[0, 0] == pytest.approx(2.6)
    assert finished.targets.select(["i", "j", "k"]).to_pylist()[1] == {"i": 1, "j": 0, "k": 0}


def test_responses_are_stored_once_and_alike_from_any_hdf5_layout(stories):
    def stored(store):
        finished = run(stories, story_study(subjects=["SIM02"]), store)
        copies = list((stories / store).rglob("part-*.zarr"))
        responses = finished._store.artifact(finished.record["results"][0]["responses"])
        return len(copies), responses.array("train")[:], responses.array("test")[:]

    folder = stories / "data/derivatives/preprocessed_data/SIM02"
    n_copies, train, test = stored("plain")
    assert n_copies == 0
    with h5py.File(folder / f"{min(TRAIN_STORIES)}.hf5", "r+") as file:
        values = file.pop("data")[:]
        file.create_dataset("data", data=values, compression="gzip")
    np.testing.assert_equal(stored("chunked"), (len(TRAIN_STORIES) + 1, train, test))
    np.testing.assert_allclose(train[: len(values), :-2], z(values[:, :-2]), rtol=2**-16, atol=1e-6)


def test_both_folder_spellings_are_the_same_data(stories):
    run(stories, story_study())
    (stories / "data/derivatives").rename(stories / "data/derivative")
    assert not computed(run(stories, story_study()))


def test_a_missing_story_is_an_error_unless_the_study_opts_in(stories):
    (stories / "data/derivatives/preprocessed_data/SIM02/orchard.hf5").unlink()
    (message,) = problems(stories, story_study(subjects=["SIM01", "SIM02"]))
    assert "SIM02 lacks orchard" in message
    assert "missing_stories: skip" in message

    complete = run(stories, story_study())
    assert complete.subjects == ["SIM01"]
    assert complete.record["notes"][0].startswith("Left out: SIM02 lacks orchard")

    run(stories, story_study(missing_stories="skip"))
    record = json.loads((stories / "out/run.json").read_text())
    used = record["dataset"]["stories"]
    assert set(used["SIM01"]["train"]) - set(used["SIM02"]["train"]) == {"orchard"}
    assert record["dataset"]["trimming"] == {"volumes_at_each_end": 10, "first_sample_seconds": 11}
    assert "Pearson" in record["metrics"]["r"]


def test_check_reports_every_problem_at_once(stories):
    folder = stories / "data/derivatives"
    (folder / "TextGrids/verdict.TextGrid").unlink()
    (folder / "TextGrids/verdict.TextGrid").symlink_to("annex")
    with h5py.File(folder / "preprocessed_data/SIM01/harbour.hf5", "w") as file:
        file["data"] = np.zeros((150, 90))
    (folder / "preprocessed_data/SIM02/reunion.hf5").write_bytes(b"not HDF5")
    study = story_study(train=[*TRAIN_STORIES, TEST_STORY, "orchid"], subjects=["sim01", "SIM02", "SIM3"], rooot="x")
    study["models"]["joint"].update(delay=[1], features=["semantic", "speach"])
    study["modles"] = {}
    found = "\n".join(problems(stories, study))
    for expected in [
        "study: there is no key 'modles'. Did you mean 'models'?",
        "dataset: there is no key 'rooot'. Did you mean 'root'?",
        "models.joint: there is no key 'delay'. Did you mean 'delays'?",
        "no feature 'speach'. Did you mean 'speech'?",
        "no story 'orchid'",
        "no subject 'SIM3'",
        "'lighthouse' is in both train and test",
        "has shape (150, 90), but respdict.json gives the story 130 rows",
        "reunion.hf5 cannot be read as HDF5",
        "verdict.TextGrid is a link to nothing",
    ]:
        assert expected in found
    assert not (stories / "store").exists()


def test_surfaces_in_pycortexs_older_format(tmp_path):
    points = np.random.default_rng(0).normal(size=(9, 3)).astype(np.float32)
    np.savez(tmp_path / "wm_lh.npz", pts=points, polys=np.arange(9).reshape(3, 3))
    np.testing.assert_array_equal(read_vertices(locate(tmp_path / "wm_lh.npz")), points)


def test_the_ready_study_finds_its_files_among_the_real_datasets_paths(real_data, tmp_path):
    study = yaml.safe_load(files("cortiflow_pipelines").joinpath("studies/lebel.yaml").read_text())
    lengths = (real_data / "moth/derivative/respdict.json").read_text()
    stories = {*Lebel(root="").train, *Lebel(root="").test}
    for name in (real_data / "moth/file_listing.txt").read_text().splitlines():
        path = tmp_path / name
        if "preprocessed_data" in name and path.stem in stories:
            path.parent.mkdir(parents=True, exist_ok=True)
            with h5py.File(path, "w") as file:
                file.create_dataset("data", (json.loads(lengths)[path.stem] - 20, 8), "f4")
        elif re.search(r"TextGrids/|/surfaces/|\.xfm$|sphere\.reg$|cortex\.label$|mask_thick|english1000", name):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            if "mask_thick" in name:
                nibabel.Nifti1Image(np.ones((2, 2, 2), np.uint8), np.eye(4)).to_filename(path)
    (tmp_path / "derivative/respdict.json").write_text(lengths)
    with h5py.File(tmp_path / "derivative/english1000sm.hf5", "w") as file:
        file.update(data=np.eye(12), vocab=[f"w{n}".encode() for n in range(12)])
    study["dataset"]["root"] = "."
    survey = survey_study(locate(save(tmp_path, study)), 8 << 30, found := Problems())
    assert found.messages == []
    white = {subject.name: subject.route.files["lh.white"].name for subject in survey.subjects}
    assert white == dict.fromkeys(study["dataset"]["subjects"], "wm_lh.gii") | {"UTS02": "wm_lh.npz"}
