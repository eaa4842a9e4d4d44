"""A table of the user's own timed events, for each kind of continuous dataset."""

import numpy as np
import pandas as pd
import pytest

from cortiflow.data.timed_events import read_timed_events
from cortiflow.data.transcript import read_transcript
from cortiflow.errors import InputError
from cortiflow.simulate.bids import Scanner, simulate_listening, write_table
from cortiflow.store.locate import locate
from studies import artifact, computed, invoke, listening_study, problems, run, story_study

TIMED = {"features": {"mine": {"kind": "array", "path": "mine.tsv"}}, "models": {"m": {"features": "mine"}}}


def regressors(folder, finished, model):
    (result,) = (own for own in finished.record["results"] if own["model"] == model)
    return artifact(folder, result["designs"][0]).array("train")[:]


@pytest.mark.parametrize("one_file", [True, False])
def test_an_event_per_word_is_the_word_rate_of_stories(stories, one_file):
    (stories / "mine").mkdir()
    tables = []
    for grid in (stories / "data").rglob("*.TextGrid"):
        words, _ = read_transcript(locate(grid), grid.stem)
        tables.append(pd.DataFrame({"Word": words.text, "time": words.time, "stimulus": grid.stem.upper(), "n": 1}))
        tables[-1].to_csv(stories / f"mine/{grid.stem}.csv")
    unused = tables[0].assign(stimulus="never heard", n=np.nan)
    pd.concat([*tables, unused]).sample(frac=1, random_state=0).to_csv(stories / "mine.tsv", sep="\t", index=False)
    study = story_study(subjects="SIM01")
    study["features"]["mine"] = {"kind": "array", "path": "mine.tsv" if one_file else "mine"}
    study["models"] = {name: {"features": name, "delays": [1]} for name in ("speech", "mine")}
    finished = run(stories, study)
    word_rate = regressors(stories, finished, "speech")[:, -1:]
    np.testing.assert_allclose(regressors(stories, finished, "mine"), word_rate, atol=1e-5)
    assert computed(finished)["features"] == len(tables) + (1 if one_file else len(tables))
    assert any("of text are left out: word" in note for note in finished.record["notes"])


def test_bids_needs_no_table_of_stimuli_for_them(tmp_path):
    simulate_listening(tmp_path / "data", Scanner())
    embedding = pd.read_csv(tmp_path / "data/embedding.txt", sep="\t", header=None, index_col=0).add_prefix("value ")
    pd.read_csv(tmp_path / "data/stimuli.tsv", sep="\t").join(embedding, on="text").to_csv(
        tmp_path / "mine.tsv", sep=";"
    )
    expected = run(tmp_path, listening_study()).map("01", "m")
    (tmp_path / "data/stimuli.tsv").unlink()
    assert np.nanmax(expected) > 0.7
    np.testing.assert_allclose(run(tmp_path, listening_study() | TIMED).map("01", "m"), expected, atol=1e-4)


@pytest.fixture
def clicks(tmp_path):
    """Arrays at a TR of 2 s, whose first target has a click's size two samples later."""
    rng = np.random.default_rng(0)
    sizes = rng.normal(size=(4, 100)) * (rng.random((4, 100)) < 0.3)
    rows = [(f"film{film}", 2 * sample, sizes[film, sample]) for film, sample in np.argwhere(sizes)]
    write_table(tmp_path / "mine.tsv", ["stimulus", "time", "size"], rows)
    write_table(tmp_path / "stimuli.tsv", ["stimulus"], ([f"film{film}"] for film in range(4)))
    samples = [(f"film{n // 100}", 2 * (n % 100), "train" if n < 300 else "test") for n in range(400)]
    write_table(tmp_path / "samples.tsv", ["stimulus", "time", "split"], samples)
    (tmp_path / "responses").mkdir()
    responses = 0.05 * rng.normal(size=(400, 2))
    responses[:, 0] += np.pad(sizes, [(0, 0), (2, 0)])[:, :100].ravel()
    np.save(tmp_path / "responses/a.npy", responses)
    return {"name": "clicks", "dataset": {"kind": "arrays", "root": ".", "tr": 2}} | TIMED


def test_events_land_on_their_sample_in_a_fit_and_in_a_prediction(tmp_path, clicks):
    finished = run(tmp_path, clicks)
    assert finished.map("a", "m")[0] > 0.98
    assert finished.record["results"][0]["delays"][finished.weights("a", "m", 0)["mine"].argmax()] == 2
    new = tmp_path / "new.tsv"
    write_table(new, ["stimulus", "time", "size"], [("new", 21, 3), ("new", 41, -3)])
    options = ["--store", tmp_path / "store", "--out", tmp_path / "p", "--array", f"mine={new}"]
    invoke("predict", tmp_path / "study.yaml", new, *options)
    predicted = np.load(tmp_path / "p/sub-a_model-m_predicted.npy")[:, 0]
    times = pd.read_csv(tmp_path / "p/rows.tsv", sep="\t").time
    assert (times[predicted.argmax()], times[predicted.argmin()]) == (25, 45)


def test_init_offers_them(tmp_path, clicks):
    assert "mine: {kind: array, path: mine.tsv}" in invoke("init", tmp_path, "--out", tmp_path / "first.yaml")[1]


def test_check_finds_what_is_wrong(tmp_path, clicks):
    clean = (tmp_path / "mine.tsv").read_text()
    for text, message in [
        (clean.replace("film2", "flim2"), "no rows for 'film2'. Did you mean 'flim2'?"),
        (clean.replace("film2", "film2.", 1), "spell 'film2.' as 'film2'"),
        (clean + "film0\t7\tn/a\n", "'size' is missing"),
        (clean + "film0\t\t1\n", "'time' is missing"),
        (clean + "film0\t7\t1.o\n", "'1.o' in column 'size' is not a number"),
        (clean.replace("time", "onset"), "need the columns stimulus and time"),
    ]:
        (tmp_path / "mine.tsv").write_text(text)
        assert message in problems(tmp_path, clicks)[0]


def test_milliseconds_are_refused(tmp_path, clicks):
    table = pd.read_csv(tmp_path / "mine.tsv", sep="\t")
    table.assign(time=1000 * table.time).to_csv(tmp_path / "mine.tsv", sep="\t", index=False)
    with pytest.raises(InputError, match="must be seconds on one clock"):
        run(tmp_path, clicks)


def test_a_table_without_values_is_refused(tmp_path):
    write_table(tmp_path / "a.tsv", ["stimulus", "time", "word"], [("a", 1, "one"), ("a", 2, "2"), ("a", 3, "three")])
    with pytest.raises(InputError, match="add a column of ones"):
        read_timed_events(locate(tmp_path / "a.tsv"), ["a"])


@pytest.mark.parametrize("step", [0.25, 1, 2, 5])
def test_a_rating_at_any_rate_and_level_gives_its_own_course(tmp_path, clicks, step):
    def rating(times):
        return 100 + np.sin(2 * np.pi * times / 66)

    times = np.arange(step / 2 - 1, 199, step)
    rows = [(f"film{film}", time, rating(time)) for film in range(4) for time in times[::-1]]
    write_table(tmp_path / "mine.tsv", ["stimulus", "time", "rating"], rows)
    feature = TIMED["features"]["mine"] | ({"signal": True} if step > 2 else {})
    study = clicks | {"features": {"mine": feature}, "models": {"m": {"features": "mine", "delays": [0]}}}
    found = regressors(tmp_path, run(tmp_path, study), "m")[:100, 0]
    assert np.corrcoef(found, rating(2.0 * np.arange(100)))[0, 1] > 0.99
    write_table(tmp_path / "mine.tsv", ["stimulus", "time", "rating"], [(name, t / 60, v) for name, t, v in rows])
    assert "Both must be seconds" in problems(tmp_path, clicks)[0]
