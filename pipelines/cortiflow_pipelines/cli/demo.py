"""The command `demo`."""

import shlex
from importlib.resources import files
from pathlib import Path

import numpy as np

from cortiflow.results import Run
from cortiflow.simulate.cohort import simulate_cohort
from cortiflow.simulate.movies import simulate_movies
from cortiflow.simulate.nsd import simulate_nsd
from cortiflow_pipelines import display
from cortiflow_pipelines.engines.local import run_study

_LABELS = "    labels: {model: HuggingFaceTB/SmolLM2-135M-Instruct, axes: 1, rounds: 2}\n"


def run_demo(which: str, out: str, labels: bool = False) -> None:
    """Simulate a study unless that was done before, run it, and show its scores where tuning was planted.

    Parameters
    ----------
    which : str
        "stories", "scenes" or "movies".
    out : str
        The folder for the data, the store and the results.
    labels : bool
        Have a chat model name the stories' axes.
    """
    folder = Path(out).expanduser() / f"simulated-{which}"
    study = folder / "study.yaml"
    store = folder / "store"
    display.say("This demo's data are simulated, with planted tuning. They are not recordings of anyone.")
    if which == "stories":
        display.say("Subject 04 is planted with half the others' signal.")
    if not study.exists():  # The user may have edited it.
        if which == "stories":
            simulate_cohort(folder / "data", (1, 1, 1, 0.5))
        elif which == "movies":
            simulate_movies(folder / "data")
        else:
            simulate_nsd(folder / "data", 2, n_own=128, n_shared=48, parts=["timeseries"], signal=1.3)
        text = files("cortiflow_pipelines").joinpath(f"studies/demo-{which}.yaml").read_text("utf-8")
        study.write_text(text + _LABELS * (labels and which == "stories"), "utf-8")
    run = run_study(str(study), str(store), out)
    _compare_with_truth(run, folder / "data" / "truth.npz")
    command = shlex.join(["cortiflow", "run", str(study), "--store", str(store), "--out", out])
    display.say(f"\nTo try other settings, edit the study file and run:\n  {command}\n")


def _compare_with_truth(run: Run, truth_file: Path) -> None:
    with np.load(truth_file) as truth:
        tuning = truth["tuning"]
    maps = {model: np.array([run.map(subject, model) for subject in run.subjects]) for model in run.models}
    if all(r.shape[1] == len(tuning) for r in maps.values()):
        regions = sorted(set(tuning) - {"medial wall"})
        rows = []
        for model, r in maps.items():
            means = [np.nanmean(r[:, tuning == name]) for name in regions]
            rows.append([model, *(f"{mean:.2f}" for mean in means)])
        display.say("\nMean test r where each kind of tuning was planted:")
        display.show_table(["model", *map(str, regions)], rows, 1)
