import nibabel.freesurfer
import numpy as np
import pytest
import scipy.spatial

from cortiflow.data.meshes import HEMISPHERES, MESH_VERTICES
from cortiflow.surface.wall import medial_wall, sphere


@pytest.mark.parametrize("mesh", MESH_VERTICES)
def test_the_wall_is_what_freesurfer_leaves_unlabelled(real_data, mesh):
    files = [real_data / f"atlases/fsaverage/{hemisphere}.aparc.annot" for hemisphere in HEMISPHERES]
    unlabelled = np.concatenate([nibabel.freesurfer.read_annot(file)[0][: MESH_VERTICES[mesh]] <= 0 for file in files])
    wall = medial_wall(mesh)
    assert wall[unlabelled].mean() > 0.98
    assert wall[~unlabelled].mean() < 0.002


def test_a_finer_mesh_keeps_the_coarser_one_and_halves_its_edges():
    coarse, fine = sphere("fsaverage5"), sphere("fsaverage6")
    np.testing.assert_allclose(fine[: len(coarse)], coarse, atol=1e-12)
    spacing = [scipy.spatial.KDTree(points).query(points, 2)[0][:, 1] for points in (coarse, fine)]
    assert [spacing[1].min(), spacing[1].max()] == pytest.approx([spacing[0].min() / 2, spacing[0].max() / 2], rel=0.03)
