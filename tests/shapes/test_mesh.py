"""Meshes as shapes: their masks and true values, their files, and shapes made from masks."""

import numpy as np
import pytest
import trimesh

import maskgauge as mg
from maskgauge.shapes import Ball, Box, Case, Mesh, deformed, read_mesh, smoothed, turned_case

FIRST = Box(centre=(9, 9, 9), sides=(8, 10, 12))
SECOND = Box(centre=(10, 9.5, 8), sides=(9, 8, 10), rotation=(0.1, 0.2, 0.05))
CUBE = trimesh.creation.box((10, 10, 10))


def meshed(shape):
    if isinstance(shape, Ball):
        ball = trimesh.creation.icosphere(4, shape.radius)
        return Mesh(ball.vertices + shape.centre, ball.faces)
    box = trimesh.creation.box(shape.sides)
    return Mesh(box.vertices @ shape.frame.T + shape.centre, box.faces)


def assert_agree(exact, found, metrics, of):
    for metric in metrics:
        known, truth = exact.truth(metric, of), found.truth(metric, of)
        assert truth.error < 0.01
        assert abs(truth.value - known.value) <= truth.error + known.error, metric


def test_finely_meshed_balls_have_the_closed_forms():
    balls = Ball(centre=(7, 7, 7), radius=5), Ball(centre=(7.5, 7.3, 6.5), radius=4.5)
    exact, found = Case.from_shapes("a", *balls), Case.from_shapes("b", *map(meshed, balls))
    assert_agree(exact, found, ["hd", "hd95", "assd", "nsd@1"], "boundary")


@pytest.mark.parametrize("of", ["boundary", "filled"])
def test_meshed_boxes_have_the_boxes_values(of):
    exact = Case.from_shapes("a", FIRST, SECOND)
    found = Case.from_shapes("b", meshed(FIRST), meshed(SECOND))
    assert_agree(exact, found, ["hd", "hd95", "assd", "nsd@1", "iou"], of)


def test_a_mesh_pairs_with_another_shape():
    ball = Ball(centre=(9, 10, 9), radius=5)
    exact, found = Case.from_shapes("a", ball, SECOND), Case.from_shapes("b", ball, meshed(SECOND))
    assert_agree(exact, found, ["hd:from-ref", "hd:from-pred", "masd"], "boundary")


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2.5, 0.7, 0.9)])
@pytest.mark.parametrize("box", [FIRST, SECOND], ids=["faces through centres", "turned"])
def test_a_mask_holds_the_centres_inside_and_on_the_mesh(box, spacing):
    grid = (20, 24, 13)  # which cuts the boxes short
    np.testing.assert_array_equal(
        meshed(box).rasterize(grid, spacing), box.rasterize(grid, spacing)
    )


def test_a_cavity_is_outside_and_either_winding_serves():
    faces = np.vstack([CUBE.faces, CUBE.faces[:, ::-1] + 8])
    for turned in (faces, faces[:, ::-1]):
        hollow = Mesh(np.vstack([CUBE.vertices, CUBE.vertices / 2]) + 6.5, turned)
        assert hollow.volume == pytest.approx(875)
        assert hollow.rasterize((14, 14, 14), (1, 1, 1)).sum() == 10**3 - 4**3
        assert hollow.distance([6.5, 6.5, np.array([6.5, 10, 13])]).tolist() == [2.5, -1, 1.5]


@pytest.mark.parametrize(
    ("vertices", "faces", "cause"),
    [
        (CUBE.vertices, CUBE.faces[1:], "open along 3 of its edges"),
        (CUBE.vertices, [CUBE.faces[0, ::-1], *CUBE.faces[1:]], "do not all turn the same way"),
        ([*CUBE.vertices, *CUBE.vertices + 3], [*CUBE.faces, *CUBE.faces + 8], "inside itself"),
        (CUBE.vertices[:3], [(0, 1, 2), (2, 1, 0)], "flat"),
        (CUBE.vertices, CUBE.faces + 1, "indices"),
        (CUBE.vertices * np.nan, CUBE.faces, "finite"),
    ],
)
def test_what_bounds_no_solid_is_refused(vertices, faces, cause):
    with pytest.raises(mg.InputError, match=cause):
        Mesh(vertices, faces)


@pytest.mark.parametrize(("ending", "scale"), [("stl", 1), ("ply", 1), ("obj", 1), ("glb", 1e-3)])
def test_each_format_is_read_in_millimetres(tmp_path, ending, scale):
    CUBE.copy().apply_scale(scale).export(file := tmp_path / f"cube.{ending}")
    assert read_mesh(file).volume == pytest.approx(1000)
    file.write_bytes(file.read_bytes()[:90])
    with pytest.raises(mg.InputError, match=rf"cube\.{ending}"):
        read_mesh(file)


@pytest.mark.parametrize(("name", "scale", "unit"), [("a.stl", 1e-3, "m"), ("a.glb", 1, "mm")])
def test_a_size_that_suggests_another_unit_needs_the_unit(tmp_path, name, scale, unit):
    CUBE.copy().apply_scale(scale).export(tmp_path / name)
    with pytest.raises(mg.InputError, match="its unit is probably another"):
        read_mesh(tmp_path / name)
    assert read_mesh(tmp_path / name, unit=unit).volume == pytest.approx(1000)


def test_smoothing_recovers_a_ball_in_place():
    ball, spacing = Ball(centre=(12.2, 11.7, 13.1), radius=9), (1.2, 0.6, 0.5)
    off = ball.distance(list(smoothed(ball.rasterize((22, 42, 50), spacing), spacing).vertices.T))
    assert off.mean() == pytest.approx(-1 / 9, abs=0.02)  # a Gaussian shrinks it by σ² / radius
    assert off.std() < 0.1
    with pytest.raises(mg.InputError, match="smooths it away"):
        smoothed(np.ones((1, 1, 1)), 1)


def test_turned_grids_differ_and_share_one_truth():
    first = smoothed(np.ones((8, 10, 12)), 1)
    second = deformed(first, 3)
    np.testing.assert_array_equal(second.vertices, deformed(first, 3).vertices)
    one, other = (turned_case("a", first, second, spacing=0.5, seed=seed) for seed in (0, 1))
    assert one.pair.reference.shape != other.pair.reference.shape
    for case in (one, other):
        found = mg.measure(case.pair.reference, case.pair.prediction, "dice")["dice"]
        assert found == pytest.approx(one.truth("dice", "filled").value, abs=0.01)
