"""Studies of any size, with just enough signal for every stage to have its usual work."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import nibabel
import numpy as np
import scipy.sparse

from cortiflow.data.phones import PHONEMES
from cortiflow.simulate.stories import evoked
from cortiflow.simulate.textgrid import LAYOUTS, format_textgrid

_N_WORDS, _WORD_SECONDS, _N_SOURCES = 10_470, 0.3, 30


@dataclass(frozen=True)
class Stories:
    """By default the size of ds003020's first two scan sessions."""

    subjects: int = 2
    voxels: int = 81_126
    stories: int = 10
    volumes: int = 374
    features: int = 985
    hollow: bool = False
    """Whether the response files have only their headers, which is all that planning reads."""

    def write(self, root: Path) -> Path:
        rng, folder = np.random.default_rng(0), root / "derivatives"
        (folder / "TextGrids").mkdir(parents=True)
        words = ["".join(letters) for letters in rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (_N_WORDS, 8))]
        embedding = rng.normal(size=(_N_WORDS, self.features))
        with h5py.File(folder / "english1000sm.hf5", "w") as file:
            file["data"], file["vocab"] = embedding.T, [word.encode() for word in words]
        names = [f"story{number}" for number in range(self.stories + 1)]
        (folder / "respdict.json").write_text(json.dumps(dict.fromkeys(names, self.volumes + 20)))
        sources = {name: self._tell(folder / f"TextGrids/{name}.TextGrid", words, embedding, rng) for name in names}
        mask = (np.arange(54 * 84 * 84) < self.voxels).astype(np.uint8).reshape(84, 84, 54)
        nibabel.save(nibabel.Nifti1Image(mask, np.eye(4)), root / "mask.nii.gz")
        for subject in (f"S{number:04}" for number in range(self.subjects)):
            self._record(folder / "preprocessed_data" / subject, sources, rng)
            (transform := folder / f"pycortex-db/{subject}/transforms/{subject}_auto").mkdir(parents=True)
            (transform / "mask_thick.nii.gz").hardlink_to(root / "mask.nii.gz")
        nearest = np.ones(20_484), (np.arange(20_484), np.arange(20_484) * self.voxels // 20_484)
        scipy.sparse.save_npz(root / "matrix.npz", scipy.sparse.csr_array(nearest, (20_484, self.voxels)))
        return _saved(
            root,
            dataset={"kind": "lebel", "root": ".", "train": names[1:], "test": names[0]},
            features={"semantic": {"kind": "word_embedding"}, "speech": {"kind": "speech"}},
            models={"joint": {"features": ["semantic", "speech"]}},
            surface={"matrix": "matrix.npz", "mesh": "fsaverage5"},
            analyses={"transport": {"model": "joint", "feature": "semantic", "umap": False}},
        )

    def _tell(self, path: Path, words: list[str], embedding: Any, rng: np.random.Generator) -> Any:
        """Returns the (volumes, sources) that the story evokes."""
        starts = np.arange(0, 2 * self.volumes + 20, _WORD_SECONDS)
        spoken = (_N_WORDS ** rng.random(len(starts))).astype(int) - 1  # by Zipf's law
        tiers = {
            "word": [(t, t + _WORD_SECONDS, words[n]) for t, n in zip(starts, spoken, strict=True)],
            "phone": [(t, t + 0.1, str(rng.choice(PHONEMES))) for t in np.arange(0, starts[-1], 0.1)],
        }
        path.write_text(format_textgrid(tiers, LAYOUTS[0]))
        sources = evoked(
            list(zip(starts, embedding[spoken, :_N_SOURCES], strict=True)), 11 + 2 * np.arange(self.volumes)
        )
        return (sources / sources.std(0)).astype(np.float32)

    def _record(self, folder: Path, sources: dict[str, Any], rng: np.random.Generator) -> None:
        folder.mkdir(parents=True)
        shape = (_N_SOURCES, 1 if self.hollow else self.voxels)
        weights = (rng.normal(size=shape) * rng.exponential(0.1, (_N_SOURCES, 1)) * rng.random(shape[1])).astype("f4")
        for name, own in sources.items():
            with h5py.File(folder / f"{name}.hf5", "w") as file:
                data = file.create_dataset("data", (self.volumes, self.voxels), float)
                data.attrs["subject"] = folder.name  # Equal files would be one task.
                if not self.hollow:
                    data[:] = own @ weights + rng.standard_normal(data.shape, np.float32)


def write_scenes(root: Path, n_subjects: int, n_models: int, n_vertices: int, n_stimuli: int) -> Path:
    """Few trials on a whole cortex, for the analyses and the report."""
    rng, names = np.random.default_rng(0), [f"m{number}" for number in range(n_models)]
    (root / "responses").mkdir(parents=True)
    (root / "stimuli.tsv").write_text("stimulus\n" + "".join(f"{n}\n" for n in range(n_stimuli)))
    rows = "".join(f"{n}\t{'train' if n % 3 else 'test'}\n" for n in range(n_stimuli))
    (root / "samples.tsv").write_text("stimulus\tsplit\n" + rows)
    sources = rng.standard_normal((n_stimuli, 4), np.float32)
    for name in names:
        np.save(root / f"{name}.npy", sources + rng.normal(size=sources.shape))
    for subject in range(n_subjects):
        signal = sources @ rng.standard_normal((4, n_vertices), np.float32) * rng.random(n_vertices, np.float32)
        np.save(root / f"responses/{subject}.npy", signal + rng.standard_normal(signal.shape, np.float32))
    np.save(root / "areas.npy", np.arange(n_vertices) * 25 // n_vertices)
    return _saved(
        root,
        dataset={"kind": "arrays", "root": "."},
        features={name: {"kind": "array", "path": f"{name}.npy"} for name in names},
        models={name: {"features": name} for name in names},
        surface={"space": "fsaverage" if n_vertices > 20_484 else "fsaverage5"},
        analyses={"regions": "areas.npy", "comparisons": [names[:2]], "atlas": {"model": names[0]}},
    )


def _saved(root: Path, **study: Any) -> Path:
    (root / "study.yaml").write_text(json.dumps(study))
    return root / "study.yaml"
