"""A suite made of the user's own anatomy: a folder of meshes, or of masks to smooth."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.core.pair import as_spacing
from maskgauge.datasets.io.image import PIXELS, by
from maskgauge.datasets.io.reading import ending, read
from maskgauge.shapes import Case, Mesh, Suite, deformed, smoothed, turned_case
from maskgauge.shapes.anatomy import MESH_ENDINGS, SMOOTHING, joined, read_parts

_METRICS = tuple(map(Metric.parse, ("hd", "hd95", "assd", "nsd@1", "dice")))
_MOST_LABELS = 255
# A shape gets up to so many grids, for as long as they hold fewer voxels than this in all.
_MOST_GRIDS, _VOXELS = 12, 4_000_000
_DEFORMATIONS = 3


@dataclass(frozen=True, kw_only=True)
class Anatomy:
    """The cases made from a folder, and sentences on how they were made and what was left out."""

    suite: Suite
    notes: Sequence[str]


def own_anatomy(
    folder: str | Path,
    spacing: str | ArrayLike,
    *,
    unit: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Anatomy:
    """Make cases with true values from your own meshes or masks, at your own voxel size.

    Parameters
    ----------
    folder : str or Path
        Watertight meshes (STL, PLY, OBJ, GLB) or 3D masks, or one such file. If it holds just two
        folders, their files are paired by name. Any other shape is paired with deformations of
        itself.
    spacing : str, float or sequence of float
        The voxel size in mm. The grid is turned at random, so the order does not matter.
    unit : str, optional
        The meshes' unit, as for `maskgauge.shapes.read_mesh`.
    progress : callable, optional
        Called with how many files are done, and how many there are.

    Returns
    -------
    Anatomy
        Its `suite` is for `run_suite`. Each case's family is the name of its shape.

    Examples
    --------
    >>> import tempfile, trimesh
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = trimesh.creation.icosphere(radius=9).export(f"{folder}/eye.stl")
    ...     {case.family for case in own_anatomy(folder, (2.5, 1, 1)).suite.cases}
    {'eye'}
    """
    steps, groups = _steps(spacing), _groups(Path(folder))
    cases: list[Case] = []
    notes = dict.fromkeys(["Each pair of shapes lies on grids that are turned at random."])
    left_out: list[str] = []
    for done, (stem, files) in enumerate(groups.items(), start=1):
        found = [shapes_in(file, unit, left_out) for file in files]
        for part in {name: None for shapes in found for name in shapes}:
            name = f"{stem}/{part}" if part else stem
            meshes = [shapes[part] for shapes in found if part in shapes]
            made = list(_cases(name, meshes, steps))
            seen = [
                case for case in made if case.pair.reference.any() and case.pair.prediction.any()
            ]
            if len(seen) < len(made):
                left_out.append(
                    f"{name} on {len(made) - len(seen)} of {len(made)} grids: it holds no voxel "
                    f"centre there. It is {np.ptp(meshes[0].bounds, axis=0).max():.3g} mm long"
                )
            cases += seen
            notes |= dict.fromkeys(_method(Path(folder), files, len(meshes)))
        if progress:
            progress(done, len(groups))
    if not cases:
        raise InputError(left_out[0])
    suite = Suite(name="anatomy", cases=tuple(cases), metrics=_METRICS)
    return Anatomy(suite=suite, notes=[*notes, *(f"Left out {each}." for each in left_out)])


def shapes_in(file: Path, unit: str | None, left_out: list[str]) -> dict[str, Mesh]:
    """Return a file's shapes in mm, by part or label, or under ``""`` if it has only one.

    A part or label that has no shape is added to `left_out`, with the reason.
    """
    makers = _labels(file) if ending(file.name) else _parts(file, unit)
    shapes, faults = {}, {}
    for name, make in makers.items():
        try:
            shapes[name] = make()
        except InputError as error:
            faults[name] = error
    if faults and not shapes and not ending(file.name):
        raise InputError(f"{file}: {next(iter(faults.values()))}")
    if faults or not shapes:
        named = f"{', '.join(faults)} of " if any(faults) else ""
        reason = next(iter(faults.values()), "it is empty")
        left_out.append(f"{named}{file}: {'in the first, ' * (len(faults) > 1)}{reason}")
    return shapes


def _parts(file: Path, unit: str | None) -> dict[str, Callable[[], Mesh]]:
    parts = read_parts(file, unit)
    try:
        whole = joined(list(parts.values()))
    except InputError:
        return {name * (len(parts) > 1): partial(joined, [part]) for name, part in parts.items()}
    return {"": lambda: whole}


def _labels(file: Path) -> dict[str, Callable[[], Mesh]]:
    image = read(file).in_unit("mm")
    if image.array.ndim != 3:
        raise InputError(f"{file}: it is 2D, and only volumes are smoothed into shapes")
    if image.unit == PIXELS:
        raise InputError(f"{file}: it gives no voxel size: save it as NIfTI, NRRD or MetaImage")
    values = np.unique(image.array[image.array != 0])
    if len(values) > _MOST_LABELS or (values % 1 != 0).any():
        raise InputError(f"{file}: it is no mask, as it holds {len(values):,} values: threshold it")

    def shape(members: Sequence[int]) -> Mesh:
        mesh = smoothed(np.isin(image.array, members), image.spacing)
        if not image.affines:
            return mesh
        steps, origin = image.affines[0][:, :3], image.affines[0][:, 3]
        return Mesh(mesh.vertices / image.spacing @ steps.T + origin, mesh.faces)

    labels = image.segments or {int(value): [value] for value in values}
    if list(labels) in ([1], [255]):
        return {"": partial(shape, *labels.values())}
    return {image.names.get(n, f"label {n}"): partial(shape, own) for n, own in labels.items()}


def _groups(folder: Path) -> dict[str, list[Path]]:
    """Return the one or two files of each name."""
    if not folder.exists():
        raise InputError(f"{folder}: no such file or folder")
    root = folder if folder.is_dir() else folder.parent
    stems = {}
    for file in sorted(folder.rglob("*")) if folder.is_dir() else [folder]:
        known = ending(file.name) or file.suffix.lower() * (file.suffix.lower() in MESH_ENDINGS)
        parts = file.relative_to(root).parts
        if known and file.is_file() and not any(part.startswith((".", "__")) for part in parts):
            stems[file] = (*parts[:-1], parts[-1][: -len(known)])
    if not stems:
        raise InputError(f"{folder}: it holds no mesh (STL, PLY, OBJ, GLB) and no mask")
    paired = len({stem[0] for stem in stems.values()}) == 2 and min(map(len, stems.values())) > 1
    groups: dict[str, list[Path]] = {}
    for file, stem in stems.items():
        files = groups.setdefault("/".join(stem[paired:]), [])
        if twins := [other for other in files if stems[other] == stem]:
            raise InputError(f"{twins[0]} and {file} name the same shape: keep one of them")
        files.append(file)
    return groups


def _steps(spacing: str | ArrayLike) -> tuple[float, ...]:
    if isinstance(spacing, str):
        try:
            spacing = np.squeeze([float(step) for step in re.split("[,x×]", spacing)])
        except ValueError:
            raise InputError(f"the spacing must be numbers, as 2.5,1,1, not {spacing!r}") from None
    return as_spacing(spacing, (2, 2, 2))


def _cases(name: str, meshes: Sequence[Mesh], steps: tuple[float, ...]) -> Iterator[Case]:
    """Yield the cases of a pair, or of a lone shape. Those with the same shapes come in a row."""
    first = meshes[0]
    voxels = (math.dist(*first.bounds) / 1.3) ** 3 / math.prod(steps)  # about a turned grid's
    count = min(max(int(_VOXELS / voxels), 1), _MOST_GRIDS)
    others = meshes[1:] or [deformed(first, seed) for seed in range(min(count, _DEFORMATIONS))]
    for seed in range(count):
        other = others[seed * len(others) // count]
        try:
            case = turned_case(f"{name}-{seed}", first, other, spacing=steps, seed=seed)
        except InputError as error:
            raise InputError(f"{name} at {by(steps)} mm: {error}") from None
        yield replace(case, family=name)


def _method(folder: Path, files: Sequence[Path], count: int) -> Iterator[str]:
    if any(ending(file.name) for file in files):
        yield (
            f"Masks were smoothed into shapes with a Gaussian of {SMOOTHING:g} mm, so the truth "
            "has no finer detail."
        )
    if count == 1:
        yield "A lone shape is paired with smooth deformations of itself, of about 1 mm."
    else:
        first, second = (file.relative_to(folder).parts[0] for file in files)
        yield f"Files in {first} are paired with those of the same name in {second}."
