"""The manual's examples run, and its lists are complete."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cortiflow.simulate.stories import _TOPICS
from cortiflow_pipelines.planning.stages import STAGES
from cortiflow_pipelines.study.reference import page as reference
from studies import invoke

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def follow(page):
    """Runs a page's `sh` and `python` blocks in order, and returns the names that they define."""
    names = {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            done = subprocess.run(["sh", "-ec", code], capture_output=True, text=True, check=False)
            assert not done.returncode, done.stderr
    return names


def test_the_solvers_alone():
    assert follow("ridge.md")["ridge"].cv_r2_.mean() > 0.8
    assert follow("transport.md")["devs"][0] == pytest.approx(2 / 3, abs=0.03)


def test_own_data():
    assert 0.7 < follow("tutorials/own-data.md")["scores"].r.median() < 0.9


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """Commands run from an installed wheel instead of the checkout."""
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", "site"]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True, capture_output=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    where = subprocess.check_output([sys.executable, "-c", "import cortiflow; print(cortiflow.__file__)"], text=True)
    assert where.startswith(str(tmp_path))


def test_stories_from_a_wheel(wheel):
    names = follow("tutorials/stories.md")
    planted = (np.load("stories/simulated-stories/data/truth.npz")["tuning"] != "noise").sum()
    assert all(0.98 < row["significant_targets"] / planted < 1.03 for row in names["run"].record["summary"])
    assert "data:image/webp" in Path("stories/report.html").read_text("utf-8")
    umap = names["run"].table("vocabulary").to_pandas().set_index("word")
    places = np.array([umap.loc[topic.split()] for topic in _TOPICS])
    assert places.var(1).sum(1).mean() < 0.2 * places.reshape(-1, 2).var(0).sum()
    gaps = names["dev"].drop("04").mean(numeric_only=True) - names["dev"].drop(columns="verdict").loc["04"]
    assert names["dev"].dev.idxmin() == "04"
    assert gaps.dev_unit_trace < gaps.dev / 2
    assert names["r"].shape == (10_242,)
    assert len(list(Path("predicted").glob("*.npy"))) == 4
    assert follow("outputs.md")["weights"].shape == (100, 5, 24)


def test_scenes(real_data):
    accuracy = follow("tutorials/scenes.md")["accuracy"]
    assert accuracy.resnet1.idxmax() == "visual" != accuracy.multihot.idxmax()
    assert Path("exported/tables/regions.tsv").is_file()


def test_the_reference_is_current():
    assert (DOCS / "reference.md").read_text("utf-8").strip() == reference().strip(), "run make generated"


def test_every_stage_and_command_is_documented():
    assert [name for name in STAGES if f"`{name}`" not in (DOCS / "architecture.md").read_text("utf-8")] == []
    commands = re.findall(r"^. ([a-z]+)  ", invoke("--help")[1], re.MULTILINE)
    assert len(commands) > 10
    assert [name for name in commands if f"`{name}" not in (DOCS / "outputs.md").read_text("utf-8")] == []


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *DOCS.rglob("*.md")]:
        for path, anchor in re.findall(r"]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], page
