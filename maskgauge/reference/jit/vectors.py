"""Vectors of three numbers, as tuples, which kernels keep in registers."""

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import kernel

Vector = tuple[float, float, float]


@kernel
def vector(rows: Floats, row: int) -> Vector:
    return rows[row, 0], rows[row, 1], rows[row, 2]


@kernel
def along(start: Vector, step: Vector, times: float) -> Vector:
    return start[0] + times * step[0], start[1] + times * step[1], start[2] + times * step[2]


@kernel
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def least(a: float, b: float) -> float:
    """`min` in one instruction, which a loop can do on many numbers at once."""
    return a if a < b else b


@kernel
def most(a: float, b: float) -> float:
    return a if a > b else b
