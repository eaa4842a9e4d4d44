"""The report in a browser that has no network."""

import re

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from cortiflow.data.targets import Targets
from cortiflow.report.views import cortex_view, slices_view
from cortiflow.simulate.cortex import midpoints
from prerequisites import program
from studies import cohort_study, computed, nsd_study, run, scene_study, story_study

HOSTILE = '</script><img src=x onerror="alert(1)">$\\frac$_'


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        options = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=options)


@pytest.fixture
def opened(browser):
    """Opens a report, and fails the test on any request, script error or dialog."""
    page, trouble = browser.new_context(offline=True, viewport={"width": 1300, "height": 900}).new_page(), []
    page.on("request", lambda request: request.url.startswith(("data:", "file:")) or trouble.append(request.url))
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda what: trouble.append(str(what)))

    def open_report(folder):
        page.goto((folder / "out/report.html").as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 500)")
        return page, page.locator("figure").evaluate_all("figures => figures.map(figure => figure.dataset.name)")

    yield open_report
    assert trouble == []


def point_at(page, view, vertex):
    y, x = np.argwhere(view.index == vertex)[(view.index == vertex).sum() // 2]
    canvas = page.locator("canvas[data-drawn]")
    scale = canvas.bounding_box()["width"] / view.index.shape[1]
    canvas.evaluate(
        """(canvas, [x, y]) => { const box = canvas.getBoundingClientRect();
        canvas.dispatchEvent(new PointerEvent("pointermove", {clientX: box.left + x, clientY: box.top + y})); }""",
        [(x + 0.5) * scale, (y + 0.5) * scale],
    )
    return page.locator("#explorer-values").inner_text()


def test_the_cortex_shows_the_right_values_and_names_stay_text(nsd, opened):
    study = nsd_study(subjects=[1, 2])
    np.save(nsd / "visual.npy", (truth := np.load(nsd / "data/truth.npz"))["visual"])
    study["features"]["visual"] = {"kind": "array", "path": "visual.npy"}
    study["models"] |= {HOSTILE: {"features": "visual"}, "joint": {"features": ["visual", "objects"]}}
    study["analyses"] = {"regions": {HOSTILE: "yeo"}, "comparisons": ["objects", HOSTILE], "partition": "joint"}
    study["analyses"] |= {"series": {HOSTILE: ["objects", "joint"]}, "atlas": {"model": "objects"}}
    finished = run(nsd, study, drawn=True)
    page, names = opened(nsd)
    assert names == [
        *(
            "accuracy-group",
            "accuracy-subjects",
            "top-percent",
            f"regions-{HOSTILE}",
            "laterality",
            "series",
            "differences",
        ),
        *("gains", "best-models", "partition", "variability", "variability-pairs", "atlas-loadings", "atlas-maps"),
    ]
    assert page.locator("#explorer-model option").all_text_contents() == finished.models
    assert "(Yeo et al., 2011)" in page.inner_text("body")
    before = page.locator("canvas[data-drawn]").screenshot()
    page.select_option("#explorer-subject", "subj02")
    page.select_option("#explorer-model", "objects")
    page.wait_for_selector("canvas[data-drawn='3']")
    assert page.locator("canvas").screenshot() != before
    r = finished.map("subj02", "objects")
    vertex = np.nanargmax(np.where(truth["tuning"] == "semantic", r, 0))
    text = point_at(page, cortex_view(), vertex)
    assert text.startswith(f"left vertex {vertex}\n")
    assert float(re.search(r"test r: (.*)", text)[1]) == pytest.approx(r[vertex], abs=0.008)
    assert f"{HOSTILE}: default" in text
    assert "prefers: " + finished.table("atlas_maps", subject="subj02")["category"][vertex].as_py() in text

    redrawn = run(nsd, study | {"report": {"colours": "viridis"}})
    assert [task["stage"] for task in redrawn.record["tasks"] if task["status"] == "computed"] == ["report"]
    assert not computed(redrawn)


def test_volumes_get_slices_and_transport_its_figures(stories, opened):
    finished = run(stories, story_study() | {"analyses": cohort_study()["analyses"]}, drawn=True)
    page, names = opened(stories)
    assert names == [
        "accuracy-subjects",
        "top-percent",
        "dev",
        "transport-variability",
        "tuning",
        "categories",
        "personal-axes",
        "axis-words",
    ]
    view, shown = slices_view(finished.places("SIM01"))
    text = point_at(page, view, 3)
    assert text.startswith(f"target {shown[3]}\n")
    assert "tuned to: " in text


def test_without_anatomy_there_are_distributions(scenes, opened):
    run(scenes, scene_study(), drawn=True)
    page, names = opened(scenes)
    assert (names, page.locator("canvas").count()) == (["accuracy-subjects", "top-percent"], 0)
    assert "dEV" not in page.inner_text("body")


def test_the_views_are_the_right_way_round():
    index, (x, y, z) = cortex_view().index, midpoints().T

    def trend(values, box, axis):
        own = index[box]
        return np.corrcoef(np.nonzero(own >= 0)[axis], values[own[own >= 0]])[0, 1]

    assert (x[index[:170, :200][index[:170, :200] >= 0]] < -15).mean() > 0.9
    assert trend(y, np.s_[:170, :200], 1) < -0.9 < 0.9 < trend(y, np.s_[:170, 800:], 1)
    assert max(trend(z, np.s_[:170, :200], 0), trend(z, np.s_[170:, :500], 0), trend(y, np.s_[170:, :500], 1)) < -0.6
    assert trend(x, np.s_[170:], 1) > 0.7
    for affine in (np.diag([2.0, 2, 2, 1]), np.array([[0, 0, -2, 0], [2, 0, 0, 0], [0, -3, 0, 0], [0, 0, 0, 1.0]])):
        targets = Targets.of_volume(np.ones((4, 5, 6), bool), affine)
        view, shown = slices_view(targets)
        world = targets.voxels[shown] @ affine[:3, :3].T
        corner = world[view.index[0, 4]]
        assert (corner[0], corner[1], corner[2]) == (world[:, 0].min(), world[:, 1].max(), world[:, 2].min())
