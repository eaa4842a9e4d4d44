"""Two people's recordings from ds003020 (LeBel et al., 2023), reduced to 200 principal components."""

import json

import pyarrow.compute as pc
import pyarrow.parquet as pq

from studies import cortiflow, save

# himalaya 0.4.11 on the same features: random search with 20 candidates and 20 penalties.
HIMALAYA_MEAN_R = {"UTS01": 0.0851, "UTS02": 0.1042}
TRAIN = "alternateithicatom avatar exorcism howtodraw legacy life naked odetostepfather souls undertheinfluence"


def test_real_recordings_score_as_well_as_with_himalaya(real_data, tmp_path):
    study = {
        "name": "moth",
        "dataset": {"kind": "lebel", "root": str(real_data / "moth"), "train": TRAIN.split()},
        "features": {
            "semantic": {"kind": "word_embedding", "source": "hf:google-bert/bert-base-uncased"},
            "speech": {"kind": "speech"},
        },
        "models": {"joint": {"features": ["semantic", "speech"], "delays": [1, 2, 3, 4, 5]}},
    }
    done = cortiflow("run", save(tmp_path, study), "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    scores = pq.read_table(tmp_path / "out/scores.parquet")
    for subject, reference in HIMALAYA_MEAN_R.items():
        r = scores.filter(pc.field("subject") == subject)["r"].to_numpy()
        assert len(r) == 200
        assert reference - 0.005 <= r.mean() < reference + 0.01
    for control in pq.read_table(tmp_path / "out/controls.parquet").to_pylist():
        assert 0.035 < control["rate_05"] < 0.07
        assert 0.004 < control["rate_01"] < 0.02
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert record["dataset"]["counts"]["UTS01"]["train_rows"] == 3846
    assert {row["form"] for row in record["summary"]} == {"kernel"}
