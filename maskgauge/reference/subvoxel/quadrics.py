"""Polynomials of degree two in space, each stored as a row of coefficients.

The first 4 terms make a plane, 5 a sphere, 7 a conic in an image and 10 any quadric. The last five
are orthonormal, so a penalty on their coefficients favours no direction.
"""

import math

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel
from maskgauge.reference.jit.instructions import ROW
from maskgauge.reference.jit.vectors import Vector, along, dot

PLANE, SPHERE, TERMS = 4, 5, 10
# After its terms, a row has its vote, and how far a hub should follow it to where surfaces meet.
BELIEF, WIDTH = TERMS + 1, ROW
_PER_ROOT3 = 1 / math.sqrt(3)

# The constant, the gradient at the origin, and the three rows of the quadratic part.
Quadric = tuple[float, Vector, Vector, Vector, Vector]


@kernel
def scaled(point: Vector, steps: Vector) -> Vector:
    return point[0] * steps[0], point[1] * steps[1], point[2] * steps[2]


@kernel
def write_terms(rows: Floats, row: int, point: Vector) -> None:
    """Write what each coefficient is multiplied by at a point."""
    z, y, x = point
    rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3] = 1.0, z, y, x
    rows[row, 4] = z * z + y * y + x * x
    rows[row, 5], rows[row, 6] = 2 * y * x, y * y - x * x
    rows[row, 7], rows[row, 8] = 2 * z * y, 2 * z * x
    rows[row, 9] = (2 * z * z - y * y - x * x) * _PER_ROOT3


@kernel
def write_slopes(rows: Floats, row: int, step: Vector, moments: tuple[Vector, ...]) -> None:
    """Write the terms' summed slopes along some steps, from the sums of step and step ⊗ place."""
    (zz, zy, zx), (yz, yy, yx), (xz, xy, xx) = moments
    rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3] = 0.0, step[0], step[1], step[2]
    rows[row, 4] = 2 * (zz + yy + xx)
    rows[row, 5], rows[row, 6] = 2 * (yx + xy), 2 * (yy - xx)
    rows[row, 7], rows[row, 8] = 2 * (zy + yz), 2 * (zx + xz)
    rows[row, 9] = 2 * (2 * zz - yy - xx) * _PER_ROOT3


@kernel
def quadric(rows: Floats, row: int) -> Quadric:
    """Return a row in the form that `evaluate` takes."""
    ball, saddle, skew = rows[row, 4], rows[row, 6], rows[row, 9] * _PER_ROOT3
    yx, zy, zx = rows[row, 5], rows[row, 7], rows[row, 8]
    return (
        rows[row, 0],
        (rows[row, 1], rows[row, 2], rows[row, 3]),
        (ball + 2 * skew, zy, zx),
        (zy, ball - skew + saddle, yx),
        (zx, yx, ball - skew - saddle),
    )


@kernel
def evaluate(function: Quadric, point: Vector) -> tuple[float, Vector]:
    """Return the value and the gradient."""
    constant, linear, first, second, third = function
    turn = dot(first, point), dot(second, point), dot(third, point)
    return constant + dot(along(linear, turn, 1.0), point), along(linear, turn, 2.0)


@kernel
def bend(function: Quadric, step: Vector) -> float:
    """Return the quadratic part at a step along one axis."""
    z, y, x = step
    return function[2][0] * z * z + function[3][1] * y * y + function[4][2] * x * x


@kernel
def add_vote(votes: Floats, row: int, rows: Floats, other: int, at: Vector, weight: float) -> None:
    """Add a polynomial, with its origin moved to `at`. Place `TERMS` sums the weights."""
    value, gradient = evaluate(quadric(rows, other), at)
    votes[row, 0] += weight * value
    for axis in range(3):
        votes[row, 1 + axis] += weight * gradient[axis]
    for term in range(4, TERMS):
        votes[row, term] += weight * rows[other, term]
    votes[row, TERMS] += weight
