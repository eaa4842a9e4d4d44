"""The command `demo`."""

import shlex
from pathlib import Path

import numpy as np
import yaml

from cortiflow.results import Run
from cortiflow.simulate.scenes import simulate_scenes
from cortiflow.simulate.stories import TEST_STORY, TRAIN_STORIES, simulate_stories
from cortiflow_pipelines import display
from cortiflow_pipelines.running import run_study

_STUDIES = {
    "stories": {
        "dataset": {"kind": "lebel", "root": "data", "train": list(TRAIN_STORIES), "test": [TEST_STORY]},
        "features": {"semantic": {"kind": "word_embedding", "source": "english1000"}, "speech": {"kind": "speech"}},
        "models": {"joint": {"features": ["semantic", "speech"], "delays": [1, 2, 3, 4, 5]}},
    },
    "scenes": {
        "dataset": {"kind": "arrays", "root": "data"},
        "features": {name: {"kind": "array", "path": f"data/{name}.npy"} for name in ("visual", "semantic")},
        "models": {"joint": {"features": ["visual", "semantic"]}},
    },
}


def run_demo(which: str, out: str) -> None:
    folder = Path(out).expanduser() / f"simulated-{which}"
    study, store = folder / "study.yaml", folder / "store"
    display.say("This demo's data are simulated, with planted tuning. They are not recordings of anyone.")
    if not study.exists():  # The user may have edited it.
        (simulate_stories if which == "stories" else simulate_scenes)(folder / "data")
        content = {"name": f"simulated-{which}", **_STUDIES[which]}
        study.write_text("# Simulated data.\n" + yaml.safe_dump(content, sort_keys=False, default_flow_style=None))
    run = run_study(str(study), str(store), out)
    _compare_with_truth(run, folder / "data" / "truth.npz")
    command = shlex.join(["cortiflow", "run", str(study), "--store", str(store), "--out", out])
    display.say(f"\nTo try other settings, edit the study file and run:\n  {command}")


def _compare_with_truth(run: Run, truth_file: Path) -> None:
    with np.load(truth_file) as truth:
        tuning = truth["tuning"]
    rows, threshold = [], run.record["study"]["statistics"]["fdr"]
    for planted in sorted(set(tuning) - {"no data"}):
        r, q = (
            np.concatenate([run.map(subject, run.models[0], name)[tuning == planted] for subject in run.subjects])
            for name in ("r", "q")
        )
        rows.append([str(planted), f"{len(r):,}", f"{np.nanmean(r):.3f}", f"{(q < threshold).mean():.1%}"])
    display.say("\nWhat was planted, and what was found:")
    display.show_table(["planted tuning", "targets", "mean r", "significant"], rows, 1)
