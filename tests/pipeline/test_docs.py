"""The manual's runnable examples, and its tables of settings."""

import re
from pathlib import Path
from typing import get_args

import pytest

from cortiflow.datasets.kinds import DATASET_KINDS
from cortiflow.features.kinds import AnyFeature
from cortiflow.surface.routes import Surface
from cortiflow_pipelines.cli.demo import run_demo
from cortiflow_pipelines.stages import STAGES
from cortiflow_pipelines.study import Heading, Model, Statistics

DOCS = Path(__file__).parents[2] / "docs"


def run_example(page):
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    exec(code, names := {})
    return names


def test_the_ridge_example():
    assert run_example("ridge.md")["ridge"].cv_r2_.mean() > 0.8


def test_opening_the_demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_demo("stories", "cortiflow-demo")
    assert run_example("outputs.md")["run"].subjects == ["SIM01", "SIM02", "SIM03"]


@pytest.mark.parametrize("settings", [Heading, Model, Statistics, Surface, *DATASET_KINDS, *get_args(AnyFeature)])
def test_every_setting_is_documented(settings):
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    assert [name for name in settings.model_fields if f"`{name}`" not in text] == []


def test_every_stage_is_documented():
    assert [name for name in STAGES if f"`{name}`" not in (DOCS / "architecture.md").read_text("utf-8")] == []
