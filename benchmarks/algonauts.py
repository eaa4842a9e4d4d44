"""One subject of Algonauts 2025 at its true size, through the command line, with features that are given as arrays.

It needs 10 GB of disk and 16 GiB of memory.
"""

import json
from pathlib import Path

import numpy as np

from commands import CORTIFLOW, run, scratch, seconds_of
from cortiflow import open_run
from cortiflow.datasets.algonauts2025 import layout
from cortiflow.simulate.algonauts2025 import add_run, write_sample_counts
from cortiflow.simulate.films import Brain

WIDTHS = {"sound": 384, "picture": 384, "text": 768}
DELAYS = [2, 3, 4, 5, 6]
N_PARCELS = 1000
_EPISODES = [f"s{season:02}e{episode:02}{part}" for season in range(1, 8) for episode in range(1, 25) for part in "ab"]
_MOVIES = {"bourne": 10, "figures": 12, "life": 5, "wolf": 17}
_PLANTED_R = 0.5**0.5


def write_dataset(root: Path, shrink: int) -> Path:
    """Half of each parcel's variance comes from one band, three samples earlier."""
    rng = np.random.default_rng(0)
    Brain.divide(N_PARCELS).write_atlas(root / layout.atlas_path("sub-01"))
    band_of_parcel = np.arange(N_PARCELS) % len(WIDTHS)
    widths = {band: width // shrink for band, width in WIDTHS.items()}
    weights = {}
    for number, (band, width) in enumerate(widths.items()):
        (root / band).mkdir()
        own = rng.standard_normal((width, N_PARCELS), np.float32) * (band_of_parcel == number)
        weights[band] = own / width**0.5
    lengths = dict.fromkeys(_EPISODES[::shrink], 475)
    for movie, n_parts in _MOVIES.items():
        lengths |= {f"{movie}{part + 1:02}": 405 for part in range(0, n_parts, shrink)}
    for film, count in lengths.items():
        signal = np.zeros((count, N_PARCELS), np.float32)
        for band, width in widths.items():
            np.save(root / f"{band}/{film}.npy", values := rng.standard_normal((count, width), np.float32))
            signal[3:] += values[:-3] @ weights[band]
        repeats = ["_run-1", "_run-2"] if film.startswith(("figures", "life")) else [""]
        for repeat in [] if film.startswith("s07") else repeats:
            add_run(
                root, "sub-01", f"ses-001_task-{film}{repeat}", signal + rng.standard_normal(signal.shape, np.float32)
            )
    write_sample_counts(
        root, "sub-01", "friends-s7", {film: n for film, n in lengths.items() if film.startswith("s07")}
    )
    study = {
        "dataset": {"kind": "algonauts2025", "root": ".", "test": "bourne"},
        "features": {band: {"kind": "array", "path": band} for band in WIDTHS},
        "models": {"joint": {"features": list(WIDTHS), "delays": DELAYS}},
    }
    (root / "algonauts.yaml").write_text(json.dumps(study))
    return root / "algonauts.yaml"


def true_size(shrink: int, device: str) -> None:
    with scratch() as root:
        study = write_dataset(root, shrink)
        print(f"  check: {seconds_of(root, *CORTIFLOW, 'check', study, '--memory', '16GiB'):.1f} s")
        _, _, peak = run(study, device, "--memory", "16GiB")
        finished = open_run(root / "cortiflow-store", "algonauts")
        r = finished.map("sub-01", "joint").mean()
        print(f"  {finished.recorded.dataset.counts['sub-01']}; mean r {r:.3f}, of {_PLANTED_R:.3f} at best")
        export = ["export", study, "--only", "submissions", "--device", device, "--memory", "16GiB"]
        print(f"  submission for season 7: {seconds_of(root, *CORTIFLOW, *export):.1f} s")
    assert peak <= 16, "the fit took more than 16 GiB"
    assert r > 0.9 * _PLANTED_R, "the planted weights were not found"
