"""One NSD subject of true size through the command line, against the solver alone on arrays in memory.

It needs 20 GB of disk and 16 GB of memory. The 40 sessions are links to five files of noise per hemisphere.
"""

import json
import os
from pathlib import Path

import numpy as np
import scipy.io

from commands import run, scratch
from cortiflow import open_run
from cortiflow.ridge import RidgeCV
from cortiflow.simulate.cortex import write_per_vertex
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from timing import Row, timed

N_IMAGES, N_SESSIONS, N_DISTINCT = 73_000, 40, 5


def write_dataset(root: Path) -> None:
    rng = np.random.default_rng(0)
    (experiment := root / "nsddata/experiments/nsd").mkdir(parents=True)
    images = rng.permutation(N_IMAGES)[:10_000] + 1
    pattern = np.arange(75) < np.tile([63, 62], (N_SESSIONS, 6))[..., None]
    design = {"subjectim": [images], "sharedix": [images[:1000]], "stimpattern": pattern.astype(np.uint8)}
    scipy.io.savemat(experiment / "nsd_expdesign.mat", design | {"masterordering": [rng.permutation(30_000) // 3 + 1]})
    shared = set(images[:1000] - 1)
    rows = "".join(f'{n},{n},train2017,"(0, 0, 0, 0)",{n in shared}\n' for n in range(N_IMAGES))
    (experiment / "nsd_stim_info_merged.csv").write_text("nsdId,cocoId,cocoSplit,cropBox,shared1000\n" + rows)
    (betas := root / "nsddata_betas/ppdata/subj01/fsaverage/betas_fithrf_GLMdenoise_RR").mkdir(parents=True)
    for hemisphere in ("lh", "rh"):
        paths = [betas / f"{hemisphere}.betas_session{session + 1:02}.mgh" for session in range(N_SESSIONS)]
        for session, path in enumerate(paths):
            if session < N_DISTINCT:
                write_per_vertex(path, rng.standard_normal((750, 163_842), np.float32).T)
            else:
                path.hardlink_to(paths[session % N_DISTINCT])
    for name, width in (("one", 1), ("features", 768)):
        mixing = np.linalg.qr(rng.normal(size=(width, width)))[0] / np.sqrt(np.arange(1, width + 1))[:, None]
        np.save(root / f"{name}.npy", rng.standard_normal((N_IMAGES, width), np.float32) @ mixing.astype(np.float32))
        study = {"dataset": {"kind": "nsd", "root": "."}, "features": {"f": {"kind": "array", "path": f"{name}.npy"}}}
        (root / f"{name}.yaml").write_text(json.dumps(study | {"models": {"m": {"features": "f"}}}))


def from_cold_disk(study: Path, device: str) -> tuple[float, float]:
    """Seconds and peak GiB of `cortiflow run`, with the store out of the disk cache."""
    os.sync()
    for path in (path for path in (study.parent / "cortiflow-store").rglob("*") if path.is_file()):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    seconds, _, peak = run(study, device, "--memory", "3GiB")
    return seconds, peak


def race(device: str) -> Row:
    with scratch() as root:
        write_dataset(root)
        print("  from 39 GB of betas with a single feature; from the store with 768; and cached:")
        (ours, peak), _ = [from_cold_disk(root / f"{name}.yaml", device) for name in ("one", "features", "features")][
            1:
        ]
        store = Store(locate(root / "cortiflow-store"))
        result = open_run(store.root, "features").record["results"][0]
        x, x_test = (store.artifact(result["designs"][0]).array(split)[:] for split in ("train", "test"))
        y = store.artifact(result["responses"]).array("train")[:]
        alone, _ = timed(lambda: RidgeCV(cv=10, device=device).fit(x, y).predict(x_test))
    return Row("NSD subject, store to scores", "our solver alone", alone, ours, 1 / 1.3, peak <= 4)
