"""Cortiflow beside GLMsingle, on a scan session shaped like NSD's: 12 runs of 226 volumes, 750 trials."""

import contextlib
import io
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from cortiflow.compute.tiles import tiles
from cortiflow.glmsingle import fit_single_trials, hrf
from timing import Row, median_of_three, timed

Array = NDArray[Any]
TR, DURATION, VOLUMES, RUNS = 4 / 3, 3.0, 226, 12


def make_designs() -> list[Array]:
    """Trials every 4 s with blanks; 150 pictures are shown twice and 50 three times."""
    rng = np.random.default_rng(0)
    pictures = rng.permutation(np.repeat(np.arange(500), [1] * 300 + [2] * 150 + [3] * 50))
    designs = []
    for shown in np.array_split(pictures, RUNS):
        design = np.zeros((VOLUMES, 500))
        design[3 * np.sort(rng.choice(np.arange(3, 71), len(shown), replace=False)), shown] = 1
        designs.append(design)
    return designs


def simulate(designs: list[Array], n_voxels: int, seed: int = 0) -> list[Array]:
    """A third of the voxels respond, with varied HRFs; all share five noise sources."""
    rng, shared = np.random.default_rng(seed + 1), np.random.default_rng(0)
    patterns = (2 + rng.standard_normal((500, n_voxels), dtype=np.float32)) * (np.arange(n_voxels) % 3 == 0)
    loadings, runs = rng.standard_normal((5, n_voxels), dtype=np.float32), []
    for design in designs:
        onsets, shown = np.nonzero(design)
        lags = TR * (np.arange(VOLUMES)[:, None] - onsets)
        responses = hrf.trial_responses(hrf.hrf_library(), DURATION, TR, lags)[0].astype(np.float32)
        sources = np.cumsum(shared.standard_normal((VOLUMES + 4, 5), dtype=np.float32), axis=0)
        series = 0.25 * (sources[4:] - sources[:-4]) @ loadings + rng.standard_normal((VOLUMES, n_voxels), np.float32)
        for index in range(20):
            series[:, index::20] += responses[..., index] @ patterns[shown, index::20]
        runs.append(1000 + 10 * series)
    return runs


def reference(runs: list[Array], designs: list[Array]) -> Any:
    """GLMsingle's defaults, asked only for type D, with no files or figures."""
    from glmsingle.glmsingle import GLM_single

    data = [np.ascontiguousarray(run.T) for run in runs]
    quiet = contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), quiet[0], quiet[1]:
        model = GLM_single({"wantfileoutputs": [0] * 4, "wantmemoryoutputs": [0, 0, 0, 1]})
        fitted = model.fit(designs, data, DURATION, TR, outputdir=None, figuredir=None)["typed"]
        written = sum(path.is_file() for path in Path(folder).rglob("*"))
    print(f"  GLMsingle wrote {written} files")
    return fitted


def race(shrink: int, device: str) -> list[Row]:
    designs, n_voxels = make_designs(), 20_000 // shrink
    runs = simulate(designs, n_voxels)
    our_seconds, ours = median_of_three(lambda: fit_single_trials(runs, designs, TR, duration=DURATION, device=device))
    peer_seconds, theirs = timed(reference, runs, designs)
    expected = theirs["betasmd"].reshape(n_voxels, -1).T
    errors = np.linalg.norm(ours.betas - expected, axis=0) / np.linalg.norm(expected, axis=0)
    same_hrf, same_fraction = (
        np.isclose(own, theirs[name].ravel()).mean()
        for own, name in ((ours.hrf_index, "HRFindex"), (ours.fractions, "FRACvalue"))
    )
    print(f"  components {ours.n_components}, {theirs['pcnum']}; same HRF {same_hrf:.2%}, fraction {same_fraction:.2%}")
    print(f"  median relative difference of the betas {np.median(errors):.1e}")
    quarter = timed(reference, [run[:, : n_voxels // 4] for run in runs], designs)[0]
    block = quarter + (peer_seconds - quarter) * (50_000 - n_voxels / 4) / (0.75 * n_voxels)
    accurate = ours.n_components == theirs["pcnum"] and float(np.median(errors)) < 1e-3
    brain = whole_brain(700_000 // shrink, device)  # GLMsingle takes 50,000 voxels at a time.
    return [
        Row("single-trial betas", "GLMsingle", peer_seconds, our_seconds, 75, accurate),
        Row("the same, whole brain", "GLMsingle", 14 * block / shrink, brain, 50, accurate, extrapolated=True),
    ]


def whole_brain(n_voxels: int, device: str) -> float:
    """From and to disk, with a budget of 4 GiB."""
    designs = make_designs()
    with tempfile.TemporaryDirectory() as folder:

        def on_disk(name: str, n_rows: int) -> Any:
            shape, chunks = (n_rows, n_voxels), (n_rows, 8192)
            return zarr.create_array(f"{folder}/{name}", shape=shape, chunks=chunks, dtype="f4", compressors=None)

        runs = [on_disk(str(number), VOLUMES) for number in range(RUNS)]
        for part in tiles(n_voxels, 16_384):
            for array, values in zip(runs, simulate(designs, part.stop - part.start, part.start), strict=True):
                array[:, part] = values
        out = on_disk("betas", 750)
        options: dict[str, Any] = {"duration": DURATION, "memory": "4GiB", "device": device, "out": out}
        return timed(lambda: fit_single_trials(runs, designs, TR, **options))[0]
