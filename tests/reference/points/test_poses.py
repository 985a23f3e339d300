import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import maskgauge as mg


def matrix(rotation, shift=(0, 0, 0)):
    return np.column_stack([rotation.as_matrix(), shift])


@pytest.mark.parametrize("seed", range(10))
def test_mssd_equals_its_definition(seed):
    random = np.random.default_rng(seed)
    points = random.standard_t(2, size=(500, 3))  # a sample misses the points that decide
    moves = [(Rotation.from_quat(random.normal(size=4)), random.normal(size=3)) for _ in range(40)]
    (truth, at), (guess, near), *symmetries = moves
    twins = [points, *(turn.apply(points) + shift for turn, shift in symmetries)]
    expected = min(
        np.linalg.norm(guess.apply(points) + near - truth.apply(twin) - at, axis=1).max()
        for twin in twins
    )
    reference, predicted, *rest = (matrix(*move) for move in moves)
    assert mg.mssd(points, reference, predicted, rest) == pytest.approx(expected, rel=1e-12)


def test_a_square_turned_by_its_symmetry_has_only_moved():
    square = [[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]]
    turns = [Rotation.from_euler("z", angle, degrees=True) for angle in (90, 180, 270)]
    pose = matrix(turns[1], (0, 0, 1.5))
    assert mg.mssd(square, np.eye(4), pose) == pytest.approx(2.5)
    assert mg.mssd(square, np.eye(4), pose, map(matrix, turns)) == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": np.empty((0, 3))}, "no points"),
        ({"points": [[0, 0, math.inf]]}, "finite"),
        ({"predicted_pose": np.eye(3)}, r"\(3, 4\) or \(4, 4\)"),
        ({"reference_pose": np.eye(4) + np.eye(4, k=-3)}, "transpose"),
        ({"symmetries": np.eye(4)}, "symmetry must have the shape"),
        ({"symmetries": None}, "list of matrices"),
    ],
)
def test_bad_input_is_named(arguments, message):
    good = {"points": [[1, 2, 3]], "reference_pose": np.eye(4), "predicted_pose": np.eye(4)}
    with pytest.raises(mg.InputError, match=message):
        mg.mssd(**good | arguments)
