import math

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.shapes import FAMILIES, Ball, Case, Union, random_case

DISC = Ball(centre=(6, 6), radius=4)


def test_masks_keep_their_dtype_and_have_no_truth():
    mask = np.eye(4, dtype=np.uint8) * 255
    case = mg.Case.from_masks("own", mask, mask, (2, 0.5))
    assert case.pair.reference is mask
    assert case.traits == {"ndim": 2, "spacing": 0.5, "anisotropy": 4}
    assert case.truth("hd", "filled") is None


def test_traits_describe_the_reference_on_its_grid():
    ball = Ball(centre=(6.5, 6.25), radius=4)
    traits = Case.from_shapes("own", ball, DISC, spacing=(1, 0.5)).traits
    assert traits == {"ndim": 2, "spacing": 0.5, "anisotropy": 2, "size": 8, "phase": 0.5}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Case.from_shapes("x", DISC, DISC, shape=(12, 10)), "2 to 10 along axis 1"),
        (lambda: Case.from_shapes("x", DISC, Ball(centre=(0, 6), radius=4)), "from -4 to 10"),
        (lambda: Case.from_shapes("x", DISC, DISC, shape=(12,)), "2 whole numbers"),
        (lambda: Case.from_shapes("x", DISC, DISC, shape=(12.5, 12)), "2 whole numbers"),
        (lambda: Case.from_shapes("x", DISC, DISC, spacing=1e-6), "more than"),
        (lambda: Case.from_shapes("x", DISC, DISC, spacing=(1, 0)), "positive and finite"),
        (lambda: Case.from_shapes("x", DISC, Ball(centre=(6, 6, 6), radius=4)), "2D and the other"),
        (lambda: Case.from_shapes("x", np.eye(3), np.eye(3)), "use from_masks"),
        (lambda: Case.from_shapes("", DISC, DISC), "needs a name"),
        (lambda: Case.from_shapes("x", DISC, DISC).truth("hd", "boundry"), "mean 'boundary'"),
        (lambda: Case.from_shapes("x", DISC, DISC).refined(0), "factor must be positive"),
        (lambda: Case.from_masks("x", np.eye(3), np.eye(3)).refined(2), "no shapes"),
        (lambda: random_case("bal", 0), "mean 'ball'"),
        (lambda: random_case("ball", 0, ndim=4), "2 or 3"),
        (lambda: random_case("ball", 0, size=-1), "size must be positive"),
        (lambda: random_case("ball", 0, phase=math.nan), "phase must be"),
    ],
)
def test_bad_cases_are_refused(build, message):
    with pytest.raises(mg.InputError, match=message):
        build()


@pytest.mark.parametrize("column", [6, 10.99, 11])
def test_members_of_a_union_must_not_touch(column):
    union = Union(members=[DISC, Ball(centre=(6, column), radius=1)])
    with pytest.raises(mg.InputError, match="must not touch"):
        Case.from_shapes("x", DISC, union)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("ndim", [2, 3])
def test_every_part_of_a_random_pair_shows_and_clears_the_edge(family, ndim):
    for seed in range(12):
        case = random_case(family, seed, ndim=ndim, anisotropic=True, size=1 + seed)
        grid = case.pair.reference.shape
        for shape, mask in zip(
            case.shapes, (case.pair.reference, case.pair.prediction), strict=True
        ):
            assert all(part.rasterize(grid, case.pair.spacing).any() for part in shape.parts)
            assert mask.sum() == mask[(slice(1, -1),) * ndim].sum()


def test_phase_moves_a_pair_without_changing_it():
    first, second = (random_case("box", 4, phase=phase) for phase in (0, 0.25))
    assert (first.traits["phase"], second.traits["phase"]) == (0, 0.25)
    assert first.name != second.name
    values = [case.truth("assd", "boundary").value for case in (first, second)]
    assert values[0] == pytest.approx(values[1], abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("ndim", "factor"), [(2, 8), (3, 4)])
def test_deviations_shrink_as_the_grid_is_refined(family, ndim, factor):
    """Means over a border are left out: its voxels do not sample the surface evenly."""

    def deviations(case):
        for convention, of in (("skimage", "filled"), ("monai", "boundary")):
            pair, names = case.pair, ["hd"] if of == "boundary" else ["hd", "assd", "dice"]
            values = mg.measure(
                pair.reference, pair.prediction, names, convention=convention, spacing=pair.spacing
            )
            yield from (abs(values[name] - case.truth(name, of).value) for name in names)

    coarse = [random_case(family, seed, ndim=ndim, size=5) for seed in range(8 if ndim == 2 else 4)]
    before = np.mean([list(deviations(case)) for case in coarse], axis=0)
    after = np.mean([list(deviations(case.refined(factor))) for case in coarse], axis=0)
    assert np.all(after < 0.7 * before), (before, after)
