"""The manual's examples run, and its lists are complete."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cortiflow_pipelines.reference import page as reference
from cortiflow_pipelines.stages import STAGES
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


def test_stories():
    names = follow("tutorials/stories.md")
    gaps = names["dev"].drop("04").mean() - names["dev"].loc["04"]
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
