"""The constants of ``subvoxel``. Lengths are in the side of a cube with one voxel's volume."""

from typing import NamedTuple


class Tuned(NamedTuple):
    """How the mesh relaxes, and how patches fit and vote. ``python -m study.tuning`` finds these.

    Attributes
    ----------
    rigidity
        What even bending counts for in the relaxed mesh, beside the pull to the middles.
    give
        Each side of a contour counts as at least this long, so that close vertices make no kink.
    fullness
        The curvature that a contour seeks, over the mean nearby. Above 1 it restores lost tips.
    thin
        At this radius of curvature the rigidity is halved, so a thin part keeps the plain mesh.
    margin
        The hinge's margin, times the patch's number of crossings.
    centring, stiffness
        A patch's pull through the crossings' middles, and its penalty on curvature.
    fallback, power, slack, harshness
        Its vote is ``(bends / fallback) ** power / (1 + misfit / slack) ** harshness``, where
        the misfit is its summed squared misses, in margins. The relaxed mesh has a vote of 1.
    shyness
        How far its vote falls at a crossing that it misses.
    reach
        A plane grows only over crossings that it misses by fewer margins than this, so that it
        stops at a crease and spreads along it.
    trim
        The weight of a neighbour's surface, at a crossing whose own has run through it.
    bulge
        Where no patch votes, a hub goes towards the meeting of its ring's tangent planes, by this
        times the curvature nearby.
    slide, span
        A point slides towards the other surface by `slide` times its roughness, if it is `span`
        away from it. In an image that helps outlines little and harms small discs, so it is 0.
    """

    rigidity: float
    give: float
    fullness: float
    thin: float
    margin: float
    centring: float
    stiffness: float
    fallback: float
    power: float
    slack: float
    harshness: float
    shyness: float
    reach: float
    trim: float
    bulge: float
    slide: float
    span: float


class Sizes(NamedTuple):
    """Which patches are fitted. These set the cost, and are not tuned.

    Attributes
    ----------
    first, growth, largest
        The crossings that a patch starts with, the factor by which it grows, and the most.
    limit
        The misfit at which it stops growing.
    cover
        About how many patches of one kind and size overlap.
    """

    first: float
    growth: float
    largest: float
    limit: float
    cover: float


TUNED = {
    2: Tuned(
        rigidity=170.0, give=1.82, fullness=0.968, thin=8.9, margin=6.38, centring=2.16,
        stiffness=0.663, fallback=4.16, power=2.94, slack=0.0247, harshness=0.626, shyness=32.2,
        reach=1.88, trim=1.75, bulge=1.66, slide=0.0, span=1.0,
    ),
    3: Tuned(
        rigidity=43.8, give=1.48, fullness=1.22, thin=46.6, margin=18.2, centring=2.58,
        stiffness=0.745, fallback=280.0, power=3.2, slack=0.08, harshness=1.17, shyness=30.5,
        reach=0.554, trim=18.8, bulge=2.05, slide=0.684, span=2.18,
    ),
}  # fmt: skip
SIZES = {
    2: Sizes(first=8.0, growth=1.5, largest=130.0, limit=0.09, cover=10.0),
    3: Sizes(first=130.0, growth=3.2, largest=500.0, limit=2.0, cover=5.0),
}
