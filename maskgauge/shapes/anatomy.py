"""Real anatomy as shapes: meshes from files or from smoothed masks, and pairs of them on grids."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from maskgauge.core.errors import InputError, unknown
from maskgauge.core.pair import MAX_VOXELS, as_spacing
from maskgauge.shapes.case import Case
from maskgauge.shapes.charts import Array, transform
from maskgauge.shapes.families import Draw
from maskgauge.shapes.mesh import Mesh, library, turned

MESH_ENDINGS = (".stl", ".ply", ".obj", ".glb")
SMOOTHING = 1.0  # mm

_MILLIMETRES = {"m": 1e3, "cm": 10.0, "mm": 1.0, "um": 1e-3}
_PLAUSIBLE_MM = (2.0, 2000.0)  # from an ossicle to a body
_STEPS_PER_SIGMA = 2
# A deformation is a sum of plane waves. Their lengths are in mm, and its slope stays below 1.
_WAVES, _WAVELENGTHS, _DISPLACEMENT, _STEEPEST = 12, (15.0, 60.0), 1.0, 0.9


def read_mesh(path: str | Path, *, unit: str | None = None, part: str | None = None) -> Mesh:
    """Read a watertight mesh from an STL, PLY, OBJ or GLB file, in millimetres.

    Parameters
    ----------
    path : str or Path
        Its ending names the format.
    unit : {"m", "cm", "mm", "um"}, optional
        The unit of the file's coordinates. By default GLB is in metres, as its standard says, and
        the others are in millimetres. A mesh is then refused if it is under 2 mm or over 2 m long.
    part : str, optional
        The name of one of the file's parts. By default they are all read as one mesh.

    Returns
    -------
    Mesh
        With the file's x, y and z as its three axes.

    Examples
    --------
    >>> import tempfile, trimesh
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = trimesh.creation.box((2, 3, 4)).export(f"{folder}/box.stl")
    ...     read_mesh(f"{folder}/box.stl", unit="cm").volume
    24000.0
    """
    parts = read_parts(Path(path), unit)
    if part is not None and part not in parts:
        raise unknown(f"part of {path}", part, parts)
    try:
        return joined(list(parts.values()) if part is None else [parts[part]])
    except InputError as error:
        others = f". Or name one of its {len(parts)} parts" if len(parts) > 1 and not part else ""
        raise InputError(f"{path}: {error}{others}") from None


def read_parts(path: Path, unit: str | None) -> dict[str, tuple[Array, Array]]:
    """Return the vertices, in mm, and the faces of each part of a file."""
    trimesh, ending = library("trimesh"), path.suffix.lower()
    if unit is not None and unit not in _MILLIMETRES:
        raise unknown("unit", unit, _MILLIMETRES)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if ending not in MESH_ENDINGS:
        raise InputError(f"{path}: it is not named as STL, PLY, OBJ or GLB")
    try:
        scene = trimesh.load(path, force="scene", process=False, skip_materials=True)
    except Exception as error:  # The readers raise a dozen types for a damaged file.
        raise InputError(f"{path}: it is truncated or damaged ({error})") from error
    assumed = unit or ("m" if ending == ".glb" else "mm")
    parts = {}
    for name in sorted(scene.graph.nodes_geometry):
        matrix, key = scene.graph[name]
        if len(faces := np.asarray(getattr(scene.geometry[key], "faces", ()))):
            vertices = trimesh.transform_points(scene.geometry[key].vertices, matrix)
            mirrored = np.linalg.det(matrix) < 0
            parts[name] = vertices * _MILLIMETRES[assumed], faces[:, ::-1] if mirrored else faces
    if not parts:
        raise InputError(f"{path}: it holds no triangles")
    length = float(np.ptp(np.vstack([each[0] for each in parts.values()]), axis=0).max())
    if unit is None and not _PLAUSIBLE_MM[0] <= length <= _PLAUSIBLE_MM[1]:
        raise InputError(
            f"{path}: it would be {length / _MILLIMETRES[assumed]:.3g} {assumed} long, so its unit "
            f"is probably another: give the unit, as one of {', '.join(_MILLIMETRES)}"
        )
    return parts


def joined(parts: Sequence[tuple[Array, Array]]) -> Mesh:
    """Return several lists of vertices and faces as one mesh."""
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in parts)])
    faces = [faces + start for (_, faces), start in zip(parts, starts, strict=False)]
    return Mesh(np.vstack([vertices for vertices, _ in parts]), np.vstack(faces))


def smoothed(mask: ArrayLike, spacing: ArrayLike, sigma: float = SMOOTHING) -> Mesh:
    """Return a smooth shape that follows a 3D mask.

    The voxels, as solid boxes, are blurred with a Gaussian. The result is sampled every half
    `sigma`, and meshed by marching cubes where it is one half.

    Parameters
    ----------
    mask : 3D array
        Foreground where it is not 0.
    spacing : float or sequence of float
        In the array's axis order.
    sigma : float
        In the spacing's unit. Parts thinner than about two of these shrink or vanish.

    Returns
    -------
    Mesh
        With the centre of the mask's first voxel at 0.

    Examples
    --------
    >>> round(smoothed(np.ones((20, 20, 20)), 1).volume, -2)
    7800.0
    """
    from scipy.special import ndtr
    from skimage.measure import marching_cubes

    voxels = np.asarray(mask, bool)
    if voxels.ndim != 3 or not voxels.any():
        raise InputError("only a 3D mask that is not empty can be smoothed")
    if not 0 < sigma < math.inf:
        raise InputError(f"sigma must be positive and finite, not {sigma}")
    step, box, blurs, origin = sigma / _STEPS_PER_SIGMA, [], [], []
    for axis, side in enumerate(as_spacing(spacing, (2, 2, 2))):
        first, last = np.flatnonzero(voxels.any(axis=tuple({0, 1, 2} - {axis})))[[0, -1]]
        edges = (np.arange(first, last + 2) - 0.5) * side
        # The samples lie off the voxels' faces, where the blur would be exactly one half.
        ticks = np.arange(edges[0] - 1.382 * step, edges[-1] + 2 * step, step)
        box.append(slice(first, last + 1))
        blurs.append(np.diff(ndtr((edges - ticks[:, None]) / sigma)).round(12).astype(np.float32))
        origin.append(ticks[0])
    if (count := math.prod(map(len, blurs))) > MAX_VOXELS:
        raise InputError(f"smoothing it takes {count:,} samples, and the limit is {MAX_VOXELS:,}")
    field = voxels[tuple(box)].astype(np.float32)
    for blur in blurs:
        field = np.tensordot(field, blur, (0, 1))
    if field.max() <= 0.5:
        raise InputError(f"it is so thin that a Gaussian of {sigma:g} smooths it away")
    vertices, faces, _, _ = marching_cubes(field, 0.5, method="lorensen")
    return Mesh(vertices.astype(np.float64) * step + origin, faces)


def deformed(mesh: Mesh, seed: int) -> Mesh:
    """Return a smooth random deformation of a mesh in millimetres, as another rater might draw it.

    Parameters
    ----------
    mesh : Mesh
    seed : int

    Returns
    -------
    Mesh
        Its vertices are moved by a sum of 12 plane waves, 15 to 60 mm long, and by about 1 mm
        along each axis. The slope of the move is below 1, so space does not fold.

    Examples
    --------
    >>> cube = smoothed(np.ones((9, 9, 9)), 1)
    >>> bool(0.5 < np.abs(deformed(cube, 0).vertices - cube.vertices).max() < 5)
    True
    """
    draw, columns = Draw(f"deformation {seed}", 3), list((mesh.vertices - mesh.bounds[0]).T)
    waves = np.array(
        [2 * math.pi * draw.vector(1, 1) / draw.between(*_WAVELENGTHS) for _ in range(_WAVES)]
    )
    pushes = np.array([draw.vector(1, 1) for _ in waves]) * _DISPLACEMENT * math.sqrt(6 / _WAVES)
    phases = np.array([draw.between(0, 2 * math.pi) for _ in waves])
    angles = np.array(transform(waves, columns, phases))
    slopes = np.einsum(
        "wn,wi,wj->nij", np.cos(angles[:, :: len(columns[0]) // 999 + 1]), pushes, waves
    )
    scale = min(1.0, _STEEPEST / float(np.linalg.norm(slopes, axis=(1, 2)).max()))
    return mesh.moved(mesh.vertices + scale * np.array(transform(pushes.T, list(np.sin(angles)))).T)


def turned_case(
    name: str, reference: Mesh, prediction: Mesh, *, spacing: ArrayLike, seed: int
) -> Case:
    """Rasterize two meshes on a grid that is turned and shifted at random.

    Parameters
    ----------
    name : str
    reference, prediction : Mesh
        They may lie anywhere. The case keeps them as they are, so that all grids share one truth.
    spacing : float or sequence of float
        In the meshes' unit.
    seed : int
        With `name`, it fixes the grid.

    Returns
    -------
    Case

    Examples
    --------
    >>> cube = smoothed(np.ones((9, 9, 9)), 1)
    >>> turned_case("cube", cube, deformed(cube, 0), spacing=(2.5, 1, 1), seed=0).pair.spacing
    (2.5, 1.0, 1.0)
    """
    draw, steps = Draw(f"grid {seed} of {name}", 3), as_spacing(spacing, (2, 2, 2))
    first = draw.vector(1, 1)
    second = np.cross(first, draw.vector(1, 1))
    second /= math.hypot(*second)
    turn = np.array([first, second, np.cross(first, second)])
    margin = np.array([draw.between(1, 2) * step for step in steps])
    placed = turned([reference, prediction], turn, margin)
    case = Case.from_shapes(name, *placed, spacing=steps, family="anatomy")
    return replace(case, shapes=(reference, prediction), traits={**case.traits, "seed": seed})
