"""Limits, and the project's own parsers on damaged input: a result or an `InputError`, and nothing else."""

import json
from contextlib import suppress

import nibabel
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cortiflow.analyses.transport.directions import read_directions
from cortiflow.analyses.transport.participants import read_participants
from cortiflow.analyses.transport.words.labelling import parse_summary, parse_words
from cortiflow.data.images import read_image
from cortiflow.data.number_tables import read_number_table
from cortiflow.data.stimuli import read_stimuli
from cortiflow.data.transcript import read_transcript
from cortiflow.datasets.bids.confounds import ConfoundTable
from cortiflow.datasets.nsd.stimuli import ImageInfo
from cortiflow.errors import InputError, Problems
from cortiflow.features.lexicon import find_lexicon
from cortiflow.simulate.textgrid import LAYOUTS, format_textgrid
from cortiflow.store.locate import locate
from cortiflow_pipelines.study.file import load_study
from studies import cohort_study, problems, ready_nsd_study, run, scene_study

TIERS = {"phone": [(0, 1, "AA1"), (1, 2, "sp")], "word": [(0, 2, 'say "a"')]}
INFO = (
    'nsdId,cocoId,cocoSplit,cropBox,shared1000\n0,5,val2017,"(0, 0, 0.1, 0.1)",True\n1,6,val2017,"(0, 0, 0, 0)",False\n'
)
PARSERS = {
    "stimuli.csv": ('stimulus,time,text,labels,image\na,1.5,"x, y|z",dog;cat,a.png\nb,2,w,,b.png\n', read_stimuli),
    "numbers.tsv": ("stimulus\tx\ty\na\t1,5\t2\nb\t3\t-4e2\n", read_number_table),
    "centroids.csv": ("name;x;y\na;1,5;2\nb;3;4\n", lambda file: read_directions(file, 2)),
    "people.tsv": (
        "participant_id\tage\tsex\nsub-01\t20\tf\nsub-02\tn/a\tm\n",
        lambda file: read_participants(file, ["01", "02"]),
    ),
    "confounds.tsv": (
        "trans_x\tdvars\tnon_steady_state_outlier00\n1\tn/a\t1\n2\t3\t0\n",
        lambda f: [(t := ConfoundTable(f, 2)).select(["dvars"]), t.unsteady_volumes()],
    ),
    "info.csv": (INFO, lambda file: [(info := ImageInfo.read(file)).shared, info.describe("s", np.arange(2), file)]),
    "vectors.txt": ("2 2\ndog 1 2\ncat 3 4\n", lambda file: find_lexicon(str(file))),
    **{
        f"{n}.TextGrid": (format_textgrid(TIERS, layout), lambda file: read_transcript(file, "s"))
        for n, layout in enumerate(LAYOUTS)
    },
    **{
        f"{n}.yaml": (yaml.safe_dump(study, default_flow_style=bool(n)), lambda file: load_study(file, Problems()))
        for n, study in enumerate(
            [cohort_study(labels={"model": "m"}, contrasts={"c": [[1], [2]]}), ready_nsd_study("data", {})]
        )
    },
}
PIECES = st.sampled_from(
    [*"\t\n\r ,;|:\"'[]{}()&*!#%-.0e\x00\u2028\ufeffé²", "", "1e999", "nan", "null", "9" * 30, "!!set", "? "]
)


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=120)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), PIECES), max_size=4))
def test_a_damaged_file(tmp_path, name, edits):
    text, parse = PARSERS[name]
    for place, length, piece in edits:
        text = text[: (start := int(place * len(text)))] + piece + text[start + length :]
    (tmp_path / name).write_text(text, "utf-8", newline="")
    with suppress(*[InputError] * bool(edits)):
        assert parse(locate(tmp_path / name)) is not None


@given(st.text(st.sampled_from('ab is "*:,.\n1)-<think>é_')))
def test_any_answer_of_a_model(answer):
    assert len((parse_summary(answer) or "").split()) <= 4
    assert len(set(words := parse_words(answer))) == len(words) <= 20


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ("a: " + "[" * 500_000, "nested over 16 deep"),
        ("".join(" " * depth + "a:\n" for depth in range(40)), "nested over 16 deep"),
        ("#" * (1 << 21), "larger than the limit of 1 MiB"),
        (
            json.dumps(scene_study() | {"models": {n: {"features": "visual"} for n in range(1001)}}),
            "over the limit of 1,000",
        ),
        (yaml.safe_dump(scene_study() | {"name": "../elsewhere"}), "must be up to 64 letters"),
    ],
    ids=["flow", "block", "size", "models", "name"],
)
def test_limits_of_a_study(scenes, study, message):
    assert message in problems(scenes, study)[0]


def test_too_many_tasks_are_refused_before_any_file_is_read_whole(scenes, monkeypatch):
    np.lib.format.open_memmap(scenes / "data/responses/sim01.npy", "w+", np.int8, (1200, 6_000_000))
    monkeypatch.delattr("cortiflow.store.folder._checksum")
    study = scene_study() | {"models": {f"m{n}": {"features": "visual"} for n in range(1000)}}
    assert "over the limit of 250,000" in problems(scenes, study)[0]


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    with pytest.raises(InputError, match="9,000 × 9,000 pixels, over the limit"):
        read_image(locate(tmp_path / "huge.png"))


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".h5", ".npy", ".mgh", "link.npy"])
def test_a_truncated_file_or_dangling_link_is_named(scenes, suffix):
    import h5py

    values = np.load(old := scenes / "data/responses/sim02.npy")
    old.unlink()
    path = old.with_name("sim02" + suffix.removeprefix("link"))
    if suffix == "link.npy":
        path.symlink_to("../.git/annex/objects/absent")
    else:
        if suffix == ".h5":
            with h5py.File(path, "w") as file:
                file["data"] = values
        elif suffix == ".npy":
            np.save(path, values)
        else:
            nibabel.save(
                nibabel.Nifti1Image(values.T.reshape(*((90, 1, 1) if "mgh" in suffix else (9, 5, 2)), -1), np.eye(4)),
                path,
            )
        path.write_bytes(path.read_bytes()[:-50_000])
    with pytest.raises(InputError, match=f"{path.name} (cannot be read|is a link to nothing)"):
        run(scenes, scene_study())
