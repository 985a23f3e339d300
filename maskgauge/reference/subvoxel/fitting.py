"""Fitting one patch: a polynomial that is negative at foreground centres, positive at the others.

The cost is a squared hinge, which acts on the centres within a margin of the surface, plus a
pull through the crossings' middles and a penalty on curvature. It is convex, and Newton's method
ends when the same centres stay within the margin, or after a few steps.
"""

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import add_row
from maskgauge.reference.jit.vectors import Vector, along, dot
from maskgauge.reference.subvoxel.quadrics import (
    PLANE,
    SPHERE,
    TERMS,
    WIDTH,
    Quadric,
    bend,
    evaluate,
    quadric,
    write_slopes,
    write_terms,
)

# A patch's table has a column for each crossing. Its rows are the middle (3), half the step
# outwards (3), how far each of the two centres is on its own side, and whether the hinge holds it.
PLACE, HALF, CLEAR, HELD, TABLE_ROWS = 0, 3, 6, 8, 10
# The rows of the scratch array: the normal equations, their elimination, and two single rows.
_WORK, _ONE, _FLUX, SCRATCH_ROWS = TERMS, 2 * TERMS, 2 * TERMS + 1, 2 * TERMS + 2
_TARGET, _HOLD = TERMS, TERMS + 1  # the equations' two right sides
_MOST_STEPS = 4
_RIDGE = 0.01  # on a plane's terms, which keeps a small patch's equations well conditioned


@kernel
def column(table: Floats, row: int, member: int) -> Vector:
    return table[row, member], table[row + 1, member], table[row + 2, member]


@kernel
def clearances(function: Quadric, middle: Vector, half: Vector) -> tuple[float, float]:
    """Return how far a crossing's foreground and background centres are on their own sides."""
    value, gradient = evaluate(function, middle)
    value, rise = value + bend(function, half), dot(gradient, half)
    return rise - value, rise + value


@kernel
def fit(
    fits: Floats,
    patch: int,
    terms: int,
    table: Floats,
    count: int,
    margin: float,
    centring: float,
    stiffness: float,
    fresh: bool,
    scratch: Floats,
) -> None:
    """Refit a row of `fits` to a table's first `count` crossings, and fill in their clearances.

    A polynomial can be scaled at will, so its gradient's flux through the voxels' faces is held: at
    that of the row, or if that is `fresh`, at about that of a distance.
    """
    for i in range(terms):
        for j in range(WIDTH):
            scratch[i, j] = 0.0
    scratch[_ONE, _TARGET] = flux = 0.0
    total = by_z = by_y = by_x = (0.0, 0.0, 0.0)
    for member in range(count):
        middle, half = column(table, PLACE, member), column(table, HALF, member)
        area = 0.5 / abs(half[0] + half[1] + half[2])
        write_terms(scratch, _ONE, middle)
        for i in range(terms):
            add_row(scratch, i, scratch, _ONE, centring * (margin * area) ** 2 * scratch[_ONE, i])
        face = along((0.0, 0.0, 0.0), half, 2 * area**2)
        total, by_z = along(total, face, 1.0), along(by_z, face, middle[0])
        by_y, by_x = along(by_y, face, middle[1]), along(by_x, face, middle[2])
        flux += 0.75 * area if fresh else 0.0
        table[HELD, member] = table[HELD + 1, member] = 0.0
    write_slopes(scratch, _FLUX, total, (by_z, by_y, by_x))
    for i in range(terms):
        scratch[i, i] += margin**2 * (_RIDGE if i < PLANE else stiffness / (3 if i < SPHERE else 1))
        scratch[i, _HOLD] = scratch[_FLUX, i]
        flux += scratch[_FLUX, i] * fits[patch, i]

    for step in range(_MOST_STEPS + 1):
        if step or fresh:
            _solve(scratch, terms, flux, fits, patch)
        function = quadric(fits, patch)
        for member in range(count):
            table[CLEAR, member], table[CLEAR + 1, member] = clearances(
                function, column(table, PLACE, member), column(table, HALF, member)
            )
        if step == _MOST_STEPS:
            break
        changed = step == 0
        for end in range(2):
            side = 2.0 * end - 1
            scratch[_ONE, _TARGET] = side * margin
            for member in range(count):
                change = (table[CLEAR + end, member] < margin) - table[HELD + end, member]
                if change:
                    changed = True
                    table[HELD + end, member] += change
                    centre = along(column(table, PLACE, member), column(table, HALF, member), side)
                    write_terms(scratch, _ONE, centre)
                    for i in range(terms):
                        add_row(scratch, i, scratch, _ONE, change * scratch[_ONE, i])
        if not changed:
            break


@kernel
def _solve(scratch: Floats, terms: int, flux: float, fits: Floats, patch: int) -> None:
    """Solve for both right sides, and mix the answers so that the flux is right."""
    for i in range(terms):
        for j in range(WIDTH):
            scratch[_WORK + i, j] = scratch[i, j]
    for pivot in range(terms):
        per = -1 / scratch[_WORK + pivot, pivot]
        for i in range(_WORK, _WORK + terms):
            if i != _WORK + pivot:
                add_row(scratch, i, scratch, _WORK + pivot, scratch[i, pivot] * per)
    lacking, give = flux, 1e-9
    for i in range(terms):
        scratch[_WORK + i, _TARGET] /= scratch[_WORK + i, i]
        scratch[_WORK + i, _HOLD] /= scratch[_WORK + i, i]
        lacking -= scratch[_FLUX, i] * scratch[_WORK + i, _TARGET]
        give += scratch[_FLUX, i] * scratch[_WORK + i, _HOLD]
    for i in range(terms):
        fits[patch, i] = scratch[_WORK + i, _TARGET] + lacking / give * scratch[_WORK + i, _HOLD]
