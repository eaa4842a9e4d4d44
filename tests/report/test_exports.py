"""Exported files, read back by other libraries."""

import json
from xml.etree import ElementTree

import nibabel
import numpy as np
import pandas as pd
from nilearn import image, surface
from PIL import Image

from cortiflow.simulate.bids import Scanner, simulate_trials
from studies import contents, invoke, nsd_study, picture_study, run, scene_study


def export(folder, *options):
    assert (
        invoke("export", folder / "study.yaml", "--store", folder / "store", "--out", folder / "files", *options)[0]
        == 0
    )
    return folder / "files"


def test_a_volume_is_in_the_right_place(tmp_path):
    affine, tuned = np.array([[0, -3, 0, 20], [3, 0, 0, -9], [0, 0, 3, 4], [0, 0, 0, 1.0]]), np.zeros((8, 7, 6), bool)
    tuned[1:4, 2:5, 3:] = True
    simulate_trials(tmp_path / "data", Scanner(affine=affine, tuned=tuned.ravel()))
    run(tmp_path, picture_study())
    found = image.load_img(tmp_path / "out/maps/sub-01/sub-01_model-m_stat-r_statmap.nii.gz")
    np.testing.assert_allclose(found.affine, affine)
    np.testing.assert_array_equal(found.get_fdata() > 0.8, tuned)


def test_cifti_keeps_its_structures(tmp_path):
    simulate_trials(tmp_path / "data", Scanner("fsLR"))
    finished = run(tmp_path, picture_study())
    found = nibabel.load(
        export(tmp_path, "--only", "maps") / "maps/sub-01/sub-01_model-m_space-fsLR_stat-cvR2_statmap.dscalar.nii"
    )
    assert found.header.get_axis(1) == nibabel.load(next(tmp_path.rglob("*.dtseries.nii"))).header.get_axis(1)
    np.testing.assert_allclose(found.get_fdata()[0], finished.map("01", "m", "cv_r2"), atol=1e-7)


def test_surfaces_group_maps_and_figures(nsd):
    finished = run(nsd, nsd_study(subjects=[1, 2]) | {"analyses": {"atlas": {"model": "objects"}}})
    folder = export(nsd, "--only", "maps", "--only", "Figures")
    name = "maps/sub-subj02/sub-subj02_model-objects_hemi-{}_space-fsaverage5_stat-r_statmap"
    halves = [surface.load_surf_data(folder / f"{name.format(side)}.func.gii") for side in "LR"]
    np.testing.assert_allclose(np.concatenate(halves), finished.map("subj02", "objects"), atol=1e-7)
    assert nibabel.load(folder / f"{name.format('R')}.func.gii").meta["AnatomicalStructurePrimary"] == "CortexRight"
    assert json.loads((folder / f"{name.format('L')}.json").read_text())["Subject"] == "subj02"
    left = surface.load_surf_data(
        folder / "maps/group/hemi-L_space-fsaverage5_desc-atlasGroupMap_stat-axis1_statmap.func.gii"
    )
    np.testing.assert_allclose(left, finished.table("atlas_group_map")["axis_1"][:10242], atol=1e-6)
    assert Image.open(folder / "figures/atlasMaps.png").width > 2000
    assert ElementTree.parse(folder / "figures/laterality.svg").getroot().tag.endswith("svg")


def test_names_neither_leave_the_folder_nor_collide_nor_become_formulas(stories):
    from studies import story_study

    names = ["../../up", "=cmd|' /C calc'!A0", "a b", "A_b", "-", "naïve"]
    run(stories, story_study(subjects="SIM01") | {"models": {name: {"features": "speech"} for name in names}})
    before, folder = set(contents(stories)), export(stories, "--only", "maps", "--only", "tables")
    assert all(path.is_relative_to(folder) for path in set(contents(stories)) - before)
    sidecars = [json.loads(path.read_text())["Model"] for path in folder.glob("maps/*/*_stat-r_statmap.json")]
    assert sorted(sidecars) == sorted(names)
    assert len({path.name.lower() for path in folder.glob("maps/*/*_stat-r_statmap.nii.gz")}) == len(names)
    text, exact = pd.read_csv(folder / "tables/scores.tsv", sep="\t"), pd.read_parquet(folder / "tables/scores.parquet")
    assert list(exact.model.unique()) == names
    assert list(text.model.unique()) == ["'" * (name[0] in "=-") + name for name in names]
    np.testing.assert_allclose(text.r, exact.r)


def test_without_places_there_are_no_maps(scenes):
    run(scenes, scene_study())
    assert (
        "There are no maps"
        in invoke("export", "scenes", "--store", scenes / "store", "--out", scenes / "files", "--only", "maps")[1]
    )
