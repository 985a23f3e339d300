"""The constants of ``subvoxel``. Lengths are in the side of a cube with one voxel's volume."""

from typing import NamedTuple


class Tuned(NamedTuple):
    """How patches fit and vote. ``python -m study.tuning`` finds these, and says on what.

    Attributes
    ----------
    margin
        The hinge's margin, times the number of crossings for each term of the polynomial.
    centring, stiffness
        The pull through the crossings' middles, and the penalty on curvature.
    slack, limit
        A patch's misfit is its summed squared misses, in units of `slack` margins. Past `limit`
        it stops growing.
    fallback, power, harshness
        Its vote is ``(area / fallback) ** power / (1 + misfit) ** harshness``. A voxel's own
        face has a vote of 1.
    openness
        That vote is multiplied by this power of how far its faces look one way. So a patch that
        wraps round a thin part loses to the faces.
    shyness
        How far its vote falls at a crossing that it misses.
    sphere_worth, plane_worth
        What an area counts for in the vote of a sphere, and of a plane.
    plane_margin, plane_power
        A plane's `margin` and `power`.
    reach
        A plane grows only over crossings that it misses by fewer margins than this, so that it
        stops at a crease and spreads along it.
    trim
        The weight of a neighbour's surface, at a crossing whose own has run through it.
    bulge
        Where no patch votes, a hub lies off the plain mesh by this many times the way to where
        the voxels' faces meet.
    """

    margin: float
    centring: float
    stiffness: float
    slack: float
    limit: float
    fallback: float
    power: float
    harshness: float
    openness: float
    shyness: float
    sphere_worth: float
    plane_worth: float
    plane_margin: float
    plane_power: float
    reach: float
    trim: float
    bulge: float


class Sizes(NamedTuple):
    """Which patches are fitted. These set the cost, and are not tuned.

    Attributes
    ----------
    first_quadric, first_other
        The crossings that a quadric starts with, and a plane or a sphere.
    growth, largest
        Each size is so many times the one before, up to this one.
    cover
        About how many patches of one kind and size overlap.
    """

    first_quadric: float
    first_other: float
    growth: float
    largest: float
    cover: float


TUNED = {
    2: Tuned(
        margin=1.19, centring=1.05, stiffness=0.417, slack=0.096, limit=9.32, fallback=0.802,
        power=5.49, harshness=3.13, openness=0.0668, shyness=9.55, sphere_worth=1.56,
        plane_worth=1.05, plane_margin=1.41, plane_power=7.06, reach=2.45, trim=1.95, bulge=0.608,
    ),
    3: Tuned(
        margin=1.38, centring=3.58, stiffness=0.372, slack=0.982, limit=2.22, fallback=2.15,
        power=3.16, harshness=1.19, openness=0.573, shyness=26.3, sphere_worth=1.61,
        plane_worth=0.0681, plane_margin=3.44, plane_power=6.44, reach=1.08, trim=12.2, bulge=1.51,
    ),
}  # fmt: skip
SIZES = {
    2: Sizes(first_quadric=4.5, first_other=5.0, growth=1.5, largest=130.0, cover=10.0),
    3: Sizes(first_quadric=16.0, first_other=64.0, growth=2.7, largest=500.0, cover=3.5),
}
