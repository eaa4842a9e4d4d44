import pytest
import yaml

from cortiflow.errors import Problems
from cortiflow.store.locate import locate
from cortiflow_pipelines.study.file import load_study
from studies import problems, save, scene_study

TYPED = """
Name: 2026
Dataset:
  Kind: Lebel
  root: ../my data
  subjects: [01, 1e3, no, 1.10]
  test: smoke
  train:
features:
  On: {kind: word_embedding, source: "HF: org/model"}
models:
  first: &shared {features: on, alphas: [1e3, 10], standardise: no}
  second: {<<: *shared, alphas: 5}
"""


def load(folder, text):
    found = Problems()
    study = load_study(locate(save(folder, text)), found)
    assert not found.messages
    return study


def test_values_are_taken_as_typed(tmp_path):
    study = load(tmp_path, TYPED)
    assert study.heading.name == "2026"
    assert study.dataset.root == str(tmp_path / "../my data")
    assert (study.dataset.subjects, study.dataset.test) == (["01", "1e3", "no", "1.10"], ["smoke"])
    assert len(study.dataset.train) == 10
    assert study.features["On"].source == "hf:org/model"
    assert [(m.features, m.alphas, m.standardise) for m in study.models.values()] == [
        (["On"], [1000, 10], False),
        (["On"], [5], False),
    ]


def test_the_resolved_study_is_a_study_file(tmp_path):
    resolved = load(tmp_path, TYPED).resolved()
    (tmp_path / "elsewhere").mkdir()
    assert load(tmp_path / "elsewhere", yaml.safe_dump(resolved)).resolved() == resolved


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold the sections"),
        ("a: [1\nb: 2", "line 2"),
        ("dataset:\n\tkind: lebel", "line 2"),
        ("models:\n  a: 1\n  a: 2", "line 3: 'a' is given twice"),
        ("name: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: " + "[" * 5000, "not valid YAML"),
        ("#" * (2 << 20), "larger than the limit"),
        ("name: ../../up", "study.name: must be up to 64"),
        ("name: x", "dataset is missing"),
        ("dataset: {kind: label}", "Did you mean 'lebel'?"),
        ("dataset: {root: x}", "'kind' must be given, as one of: lebel, nsd, algonauts, algonauts2025, bids, arrays"),
        ("dataset: {kind: arrays}", "dataset.root is missing"),
        ("dataset: {kind: arrays, root: x, tr: 2 s}", "dataset.tr: Input should be a valid number"),
        ("models: {m: {features: [a, a]}}", "'a' is listed twice"),
        ("models: {m: {features: a, alphas: [0]}}", "models.m.alphas: Input should be greater than 0"),
        ("models: [m]", "models must be a mapping"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_wrong_is_named(tmp_path, text, message):
    assert message in "\n".join(problems(tmp_path, text))


def test_a_model_too_large_for_the_budget_is_found_by_check(scenes):
    assert "but the budget is 100.0 KiB" in problems(scenes, scene_study(), memory="100KiB")[0]
