import nibabel
import numpy as np
import pandas as pd
import pytest
import scipy.stats

from cortiflow.errors import InputError
from cortiflow.simulate.bids import Scanner, simulate_trials
from cortiflow.simulate.textgrid import format_textgrid
from studies import artifact, computed, picture_study, problems, run, scene_study


def write_table(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in [header.split(), *rows]))


def read_rows(path):
    return [line.split("\t") for line in path.read_text().splitlines()[1:]]


def test_planted_tuning_of_trials_is_recovered(scenes):
    finished = run(scenes, scene_study())
    truth = np.load(scenes / "data/truth.npz")
    tuned, noise = np.isin(truth["tuning"], ["visual", "semantic"]), truth["tuning"] == "noise"
    r, p, q = (finished.map("sim02", "joint", name) for name in ("r", "p", "q"))
    assert (q[tuned] < 0.01).mean() > 0.9
    assert (q[noise] < 0.01).sum() <= 1
    np.testing.assert_allclose(p[:-2], scipy.stats.t.sf(r * np.sqrt(78 / (1 - r**2)), 78)[:-2])
    np.testing.assert_allclose(q[:-2], scipy.stats.false_discovery_control(p[:-2]))
    weights = np.concatenate(list(finished.weights("sim02", "joint").values()), axis=2)[:, 0]
    assert np.median(scipy.stats.pearsonr(weights[tuned], truth["weights"][1, tuned], axis=1)[0]) > 0.85
    variance = (truth["weights"][1, tuned] ** 2).sum(1)
    ceiling = finished.map("sim02", "joint", "noise_ceiling")
    assert np.abs(ceiling[tuned] - variance / (variance + 1 / 3)).mean() < 0.05
    summary = finished.record["summary"][1]
    assert summary["targets_with_ceiling"] == np.isfinite(ceiling).sum() < summary["targets"]


def test_rows_are_joined_by_id_not_by_position(scenes):
    before = run(scenes, scene_study(subjects=["sim01"])).map("sim01", "joint")
    data, rng = scenes / "data", np.random.default_rng(0)
    for table, header, arrays in [
        ("stimuli.tsv", "stimulus", ["visual.npy", "semantic.npy"]),
        ("samples/sim01.tsv", "stimulus split session", ["responses/sim01.npy"]),
    ]:
        rows = np.array(read_rows(data / table))
        order = rng.permutation(len(rows))
        write_table(data / table, header, rows[order])
        for name in arrays:
            np.save(data / name, np.load(data / name)[order])
    np.testing.assert_allclose(run(scenes, scene_study(subjects=["sim01"])).map("sim01", "joint"), before, atol=1e-4)


def test_a_table_saved_another_way_recomputes_nothing(scenes):
    run(scenes, scene_study())
    path = scenes / "data/samples/sim01.tsv"
    text = "Trials of 3 May\n\n" + path.read_text().upper().replace("\t", "; ")
    path.with_name("SIM01.CSV").write_text(text, "utf-8-sig", newline="\r\n")
    path.unlink()
    assert not computed(run(scenes, scene_study()))


def test_test_stimuli_touch_neither_scaling_nor_penalties(scenes):
    data = scenes / "data"
    rows = read_rows(data / "samples/sim01.tsv")
    write_table(data / "samples/sim01.tsv", "stimulus split", [row[:2] for row in rows])
    before = run(scenes, scene_study(subjects=["sim01"]))
    features, responses = np.load(data / "visual.npy"), np.load(data / "responses/sim01.npy")
    features[:80] = features[:80] * np.linspace(1, 50, features.shape[1]) + 20
    responses[[row[1] == "test" for row in rows]] *= -2
    np.save(data / "visual.npy", features)
    np.save(data / "responses/sim01.npy", responses)
    after = run(scenes, scene_study(subjects=["sim01"]))
    np.testing.assert_allclose(after.map("sim01", "joint", "cv_r2"), before.map("sim01", "joint", "cv_r2"), atol=1e-5)
    assert np.nanmean(after.map("sim01", "joint")) < 0 < np.nanmean(before.map("sim01", "joint"))


def test_a_target_missing_in_one_session_is_still_scored(scenes):
    responses = np.load(scenes / "data/responses/sim01.npy")
    responses[:, 1:3] = responses[:, :1]
    responses[:300, 1], responses[100:, 2] = np.nan, np.nan
    np.save(scenes / "data/responses/sim01.npy", responses)
    finished = run(scenes, scene_study(subjects=["sim01"]))
    r, ceiling = (finished.map("sim01", "joint", name) for name in ("r", "noise_ceiling"))
    assert r[1] == pytest.approx(r[0], abs=0.15)
    assert ceiling[1] < ceiling[0]
    assert np.isnan(r[2])
    assert 0 == finished.targets["missing_rows"][0].as_py() < finished.targets["missing_rows"][1].as_py() < 20


def test_check_reports_every_problem_at_once(scenes):
    data = scenes / "data"
    np.save(data / "responses/sim01.npy", np.load(data / "responses/sim01.npy").T)
    np.save(data / "visual.npy", np.zeros((399, 4)))
    rows = read_rows(data / "samples/sim02.tsv")
    rows[0][:2], rows[1][0] = ["scene0000", "train"], "scene_0399"
    write_table(data / "samples/sim02.tsv", "stimulus split session", rows)
    study = scene_study()
    study["features"]["semantic"]["path"] = "data/absent.npy"
    study["models"]["joint"]["delays"] = [1, 2]
    found = "\n".join(problems(scenes, study))
    for expected in [
        "sim01.npy has 90 rows, but",
        "may be transposed",
        "visual.npy has shape (399, 4), but",
        "absent.npy does not exist",
        "sim02.tsv, line 3:",
        "Did you mean 'scene0399'?",
        "sim02: these stimuli are in both train and test: 'scene0000'",
        "delays need continuous data",
    ]:
        assert expected in found


def test_features_that_are_not_numbers_name_the_stimulus(scenes):
    features = np.load(scenes / "data/visual.npy")
    features[7, 2] = np.nan
    np.save(scenes / "data/visual.npy", features)
    with pytest.raises(InputError, match=r"feature visual.*column 2 .* 'scene0007'"):
        run(scenes, scene_study())


def continuous_study(feature, delays):
    return {
        "dataset": {"kind": "arrays", "root": ".", "tr": 1.5},
        "features": {"only": feature},
        "models": {"m": {"features": "only", "delays": delays}},
    }


def test_a_feature_row_per_volume_with_delays_and_censored_volumes(tmp_path):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(4, 100, 3)), rng.normal(size=(3, 5))
    signal = np.concatenate([np.zeros((4, 2, 5)), features[:, :-2] @ weights], axis=1)
    kept = [(r, f, t) for r, f in enumerate([0, 1, 2, 3, 3]) for t in range(100) if (r, t) != (1, 50)]
    rows = [(f"{f}-{t}", "test" if f == 3 else "train", r, 1.5 * t) for r, f, t in kept]
    write_table(tmp_path / "samples.tsv", "stimulus split run time", rows)
    write_table(tmp_path / "stimuli.tsv", "stimulus", [[f"{f}-{t}"] for f in range(4) for t in range(100)])
    np.save(tmp_path / "x.npy", features.reshape(400, 3))
    (tmp_path / "responses").mkdir()
    np.save(tmp_path / "responses/01.npy", [signal[f, t] + 0.1 * rng.normal(size=5) for _, f, t in kept])
    finished = run(tmp_path, continuous_study({"kind": "array", "path": "x.npy"}, [1, 2, 3]))
    assert finished.map("01", "m").min() > 0.97
    assert finished.map("01", "m", "p").max() < 1e-50
    assert finished.map("01", "m", "noise_ceiling").min() > 0.97
    lengths = np.linalg.norm(finished.weights("01", "m")["only"], axis=2)
    assert (lengths[:, 1] > 10 * lengths[:, [0, 2]].max(1)).all()
    design = artifact(tmp_path, finished.record["results"][0]["designs"][0]).array("train")[:]
    assert not design[[0, 100, 199]].any()  # Nothing of one run reaches the next.


def test_timed_words_from_a_table_or_from_textgrids_are_the_same(tmp_path):
    rng = np.random.default_rng(0)
    events = [(s, round(t, 2), f"w{rng.integers(6)}") for s in "abc" for t in np.sort(rng.uniform(1, 90, 150))]
    (tmp_path / "glove.txt").write_text("".join(f"w{n} {n} {n * n % 5}\n" for n in range(6)))
    rows = [(s, "test" if s == "c" else "train", 1.5 * t) for s in "abc" for t in range(60)]
    write_table(tmp_path / "samples.tsv", "stimulus split time", rows)
    (tmp_path / "responses").mkdir()
    np.save(tmp_path / "responses/s.npy", rng.normal(size=(180, 4)))

    def regressors(feature):
        finished = run(tmp_path, continuous_study(feature, [0, 2]))
        return artifact(tmp_path, finished.record["results"][0]["designs"][0]).array("train")[:]

    embedding = {"kind": "word_embedding", "source": "glove.txt"}
    write_table(tmp_path / "stimuli.tsv", "stimulus time text", events)
    from_table = regressors(embedding)
    np.save(tmp_path / "x.npy", [[int(word[1]), int(word[1]) ** 2 % 5] for _, _, word in events])
    np.testing.assert_allclose(regressors({"kind": "array", "path": "x.npy"}), from_table, atol=1e-6)
    for story in "abc":
        words = [(time - 0.125, time + 0.125, word.upper()) for s, time, word in events if s == story]
        (tmp_path / f"{story}.TextGrid").write_text(format_textgrid({"words": words}, "short"))
    write_table(tmp_path / "stimuli.tsv", "stimulus transcript", [(s, f"{s}.TextGrid") for s in "abc"])
    np.testing.assert_allclose(regressors(embedding), from_table, atol=1e-6)
    assert from_table[:, :2].std(0) == pytest.approx([1, 1])


@pytest.mark.parametrize("table", ["samples/sim01", "stimuli"])
def test_a_workbook_in_place_of_a_table_says_how_to_save_it(scenes, table):
    (scenes / f"data/{table}.tsv").rename(scenes / f"data/{table}.xlsx")
    assert f"{table}.xlsx is a workbook, which is not read. Save its sheet as" in problems(scenes, scene_study())[0]


def test_speech_features_refuse_the_phones_of_another_language(tmp_path):
    tiers = {"words": [(0, 3, "rue")], "phones": [(0, 1, "ʁ"), (1, 2, "y"), (2, 3, "ø")]}
    (tmp_path / "a.TextGrid").write_text(format_textgrid(tiers, "short"), "utf-8")
    write_table(tmp_path / "stimuli.tsv", "stimulus transcript", [(story, "a.TextGrid") for story in "abc"])
    rows = [(story, "test" if story == "c" else "train", 1.5 * t) for story in "abc" for t in range(60)]
    write_table(tmp_path / "samples.tsv", "stimulus split time", rows)
    (tmp_path / "responses").mkdir()
    np.save(tmp_path / "responses/s.npy", np.random.default_rng(0).normal(size=(180, 4)))
    with pytest.raises(InputError, match="'a' has the phones /ʁ/, /ø/, but speech features count those of English"):
        run(tmp_path, continuous_study({"kind": "speech"}, [1]))


def test_offsets_hemisphere_files_and_unnamed_ids_change_no_score(scenes):
    data, study = scenes / "data", scene_study(subjects=["sim01"])
    before = run(scenes, study).map("sim01", "joint")
    responses = np.load(data / "responses/sim01.npy")
    stimuli = [row[0] for row in read_rows(data / "stimuli.tsv")]
    pd.DataFrame(np.load(data / "visual.npy"), stimuli).sample(frac=1, random_state=0).to_csv(data / "visual.csv")
    study["features"]["visual"]["path"] = "data/visual.csv"
    for order in "CF":  # The first is read by columns; the second is copied by rows.
        np.save(data / "responses/sim01.npy", np.asarray(responses.astype(float) + 1e9, order=order))
        np.testing.assert_allclose(run(scenes, study).map("sim01", "joint"), before, atol=1e-4)
    (data / "responses/sim01.npy").unlink()
    for side, half in zip("LR", np.hsplit(responses.astype(np.float32), [40]), strict=True):
        image = nibabel.GiftiImage(darrays=[nibabel.gifti.GiftiDataArray(half.T)])
        image.to_filename(data / f"responses/sim01.{side}.func.gii")
    finished = run(scenes, study)
    np.testing.assert_allclose(finished.map("sim01", "joint"), before, atol=1e-4)
    assert finished.targets["hemisphere"].to_pylist() == ["L"] * 40 + ["R"] * 50


def test_betas_of_float64_scans_stay_in_percent(tmp_path):
    simulate_trials(tmp_path / "data", Scanner(), n_sessions=1)
    (before,) = run(tmp_path, picture_study()).betas("01").values()
    for path in (tmp_path / "data").rglob("*preproc_bold.nii.gz"):
        image = nibabel.load(path)
        nibabel.Nifti1Image(image.get_fdata(), image.affine, image.header, dtype=np.float64).to_filename(path)
    (after,) = run(tmp_path, picture_study()).betas("01").values()
    np.testing.assert_allclose(after[:], before[:], atol=1e-3)
