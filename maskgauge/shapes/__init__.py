"""Continuous shapes, the masks they give on a grid, and their true values."""

from maskgauge.shapes.anatomy import deformed, read_mesh, smoothed, turned_case
from maskgauge.shapes.case import Case
from maskgauge.shapes.families import FAMILIES, random_case
from maskgauge.shapes.geometry import Ball, Box, Capsule, Ellipsoid, Shell, Union
from maskgauge.shapes.mesh import Mesh
from maskgauge.shapes.shape import Shape
from maskgauge.shapes.suites import SUITES, Suite, suite
from maskgauge.shapes.truth.estimate import TrueValue

__all__ = [
    "FAMILIES",
    "SUITES",
    "Ball",
    "Box",
    "Capsule",
    "Case",
    "Ellipsoid",
    "Mesh",
    "Shape",
    "Shell",
    "Suite",
    "TrueValue",
    "Union",
    "deformed",
    "random_case",
    "read_mesh",
    "smoothed",
    "suite",
    "turned_case",
]
