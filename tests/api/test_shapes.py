"""A run on the user's own anatomy."""

import nibabel
import numpy as np
import pytest
import trimesh

import maskgauge as mg
from maskgauge.api.shapes import own_anatomy
from maskgauge.reporting.anatomy import anatomy_text

BALL = trimesh.creation.icosphere(2, 6)
OPEN = trimesh.Trimesh(BALL.vertices, BALL.faces[1:])


def save_mask(path, array, affine):
    path.parent.mkdir(exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(array.astype(np.uint8), affine), path)


def test_a_run_prints_each_librarys_bias_and_error_in_millimetres(tmp_path):
    BALL.export(tmp_path / "eye.stl")
    anatomy = own_anatomy(tmp_path, "3,2,2")
    assert len({case.shapes[1] for case in anatomy.suite.cases}) == 3
    run = mg.run_suite(anatomy.suite.cases[:2], adapters="scipy", metrics="hd", conventions=[])
    errors = [each.deviation for each in run.readings(run.series[0], "hd")]
    text = anatomy_text(run, anatomy.notes)
    assert text.startswith("On eye at 3 x 2 x 2 mm, hd misses its true value by")
    row = next(line.split() for line in text.splitlines() if line.startswith("scipy"))
    assert row[1:] == [f"{np.mean(errors):z.3f}", f"{np.abs(errors).mean():.3f}"]


def test_two_folders_are_paired_by_name_and_label_wherever_their_grids_lie(tmp_path):
    labels = np.zeros((24, 12, 10))
    labels[1:9, 2:10, 2:8], labels[14:23, 1:9, 1:9] = 1, 2
    save_mask(tmp_path / "a" / "neck.nii.gz", labels, np.diag([1, 1, 1.5, 1]))
    flipped = np.diag([-1, 1, 1.5, 1])
    flipped[0, 3] = 23 + 2  # and moved by 2 mm
    save_mask(tmp_path / "b" / "neck.nii.gz", labels[::-1], flipped)
    anatomy = own_anatomy(tmp_path, 3)
    shapes = {case.family: case.shapes for case in anatomy.suite.cases}
    assert list(shapes) == ["neck/label 1", "neck/label 2"]
    for first, second in shapes.values():
        np.testing.assert_allclose(second.bounds[0] - first.bounds[0], (2, 0, 0), atol=0.05)
    assert "Files in a are paired with those of the same name in b." in anatomy.notes


def test_the_open_parts_of_a_scene_are_left_out_by_name(tmp_path):
    scene = trimesh.Scene({"duct": OPEN.copy().apply_translation((20, 0, 0)), "gland": BALL})
    scene.export(tmp_path / "neck.glb")
    anatomy = own_anatomy(tmp_path, 3, unit="mm")
    assert {case.family for case in anatomy.suite.cases} == {"neck/gland"}
    assert anatomy.notes[-1].startswith("Left out duct of")


@pytest.mark.parametrize(
    ("save", "spacing", "cause"),
    [
        (lambda to: None, 1, "holds no mesh"),
        (lambda to: OPEN.export(to / "a.ply"), 1, r"a\.ply: the mesh is open"),
        (lambda to: [BALL.export(to / name) for name in ("a.ply", "a.stl")], 1, "the same shape"),
        (lambda to: BALL.export(to / "a.stl"), "fine", "the spacing must be numbers"),
        (lambda to: BALL.export(to / "a.stl"), 1000, "holds no voxel centre"),
        (lambda to: BALL.export(to / "a.stl"), 0.001, "has more than"),
        (lambda to: np.save(to / "a.npy", np.ones((9, 9, 9), bool)), 1, "gives no voxel size"),
        (lambda to: save_mask(to / "a.nii", np.zeros((5, 5, 5)), np.eye(4)), 1, "it is empty"),
    ],
)
def test_what_gives_no_shape_is_refused(tmp_path, save, spacing, cause):
    save(tmp_path)
    with pytest.raises(mg.InputError, match=cause):
        own_anatomy(tmp_path, spacing)
