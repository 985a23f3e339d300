"""The piece of contour or surface in each cell of 2×2(×2) voxels, derived from scikit-image."""

from functools import cache, lru_cache

import numpy as np

from maskgauge.reference.distances import Floats


@cache
def pieces(ndim: int, *, closed: bool = False) -> tuple[Floats, ...]:
    """Return each code's segments or triangles, as (piece, vertex, axis).

    The cell's voxel centres lie at 0 and 1 on each axis. The minority value is the inside, and the
    foreground at a draw. The `closed` pieces are VTK's, which pymeshmetrics uses: the foreground is
    always the inside, and the axes run backwards, which decides how a polygon is cut up.
    """
    from skimage.measure import find_contours, marching_cubes

    def derive(code: int) -> Floats:
        cell = (code >> np.arange(2**ndim) & 1).reshape((2,) * ndim).astype(np.float32)
        if cell.mean() > 0.5 and not closed:
            cell = 1 - cell
        if cell.min() == cell.max():
            return np.empty((0, ndim, ndim))
        if ndim == 2:
            return np.array(find_contours(cell, 0.5, fully_connected="low"), np.float64)
        vertices, faces, _, _ = marching_cubes(cell.T if closed else cell, 0.5, method="lorensen")
        return np.asarray(vertices[faces, :: -1 if closed else 1], np.float64)

    return tuple(derive(code) for code in range(2**2**ndim))


@lru_cache(maxsize=1024)
def sizes(spacing: tuple[float, ...]) -> Floats:
    """Return the length or area in the cell of each code, in the spacing's unit."""
    table = pieces(len(spacing))
    vertices = np.concatenate(table)
    sides = (vertices[:, 1:] - vertices[:, :1]) * spacing
    spans = sides[:, 0] if len(spacing) == 2 else np.cross(sides[:, 0], sides[:, 1]) / 2
    codes = np.repeat(np.arange(len(table)), [len(cell) for cell in table])
    return np.asarray(np.bincount(codes, np.linalg.norm(spans, axis=1), len(table)), np.float64)


@lru_cache(maxsize=1024)
def faces(spacing: tuple[float, ...]) -> Floats:
    """Return the exposed voxel faces in the cell of each code, each shared among its corners."""
    ndim = len(spacing)
    cells = (np.arange(2**2**ndim)[:, None] >> np.arange(2**ndim) & 1).reshape(-1, *(2,) * ndim)
    exposed = [np.diff(cells, axis=1 + axis).reshape(len(cells), -1) != 0 for axis in range(ndim)]
    shares = np.prod(spacing) / np.array(spacing) / 2 ** (ndim - 1)
    return np.asarray(shares @ np.sum(exposed, axis=2), np.float64)


WEIGHTS = {"size": sizes, "faces": faces}
