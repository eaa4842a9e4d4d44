"""`cortiflow init` writes a study that `check` and the schema accept."""

import json
from importlib.resources import files

import jsonschema
import pytest
import yaml

from cortiflow.errors import InputError, Problems
from cortiflow.simulate.bids import Scanner, simulate_listening, simulate_trials
from cortiflow.store.locate import locate
from cortiflow_pipelines.reference import schema
from cortiflow_pipelines.study import load_study
from studies import invoke


def started(folder, root):
    assert invoke("init", root, "--out", folder / "my study.yaml")[0] == 0
    study = yaml.safe_load((folder / "my study.yaml").read_text())
    jsonschema.validate(study, json.loads((folder / "study.schema.json").read_text()))
    assert "No problems found" in invoke("check", folder / "my study.yaml", "--store", folder / "store")[1]
    return study["dataset"]["kind"], list(study["features"])


def test_simulated_datasets(tmp_path, simulated):
    simulate_trials(tmp_path / "a: #1", Scanner())
    assert started(tmp_path / "1", tmp_path / "a: #1") == ("bids", ["features", "truth"])
    assert started(tmp_path / "2", simulated / "stories") == ("lebel", ["semantic", "speech"])
    assert started(tmp_path / "3", simulated / "scenes") == ("arrays", ["semantic", "visual"])
    with pytest.raises(InputError, match="exists"):
        started(tmp_path / "3", simulated / "stories")
    with pytest.raises(InputError, match="is no dataset that Cortiflow knows"):
        started(tmp_path / "4", simulated)


def test_datasets_whose_features_are_downloaded(tmp_path, real_data, simulated_nsd):
    simulate_listening(tmp_path / "heard", Scanner())
    assert started(tmp_path / "0", tmp_path / "heard") == ("bids", ["semantic"])
    assert started(tmp_path / "1", real_data / "moth") == ("lebel", ["semantic", "speech"])
    assert started(tmp_path / "2", simulated_nsd) == ("nsd", ["vit", "bert", "objects"])
    assert started(tmp_path / "3", simulated_nsd / "algonauts") == ("algonauts", ["vit"])


@pytest.mark.parametrize(
    "file", sorted(files("cortiflow_pipelines").joinpath("studies").iterdir()), ids=lambda file: file.name
)
def test_the_ready_studies_are_valid(file):
    jsonschema.validate(study := yaml.safe_load(file.read_text()), schema())
    load_study(locate(file), problems := Problems())
    assert problems.messages == []
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(study | {"dataset": study["dataset"] | {"rooot": "."}}, schema())
