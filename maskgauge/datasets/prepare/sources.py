"""One input of a job, decoded when it is first needed and never again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np

from maskgauge.core.errors import InputError
from maskgauge.core.pair import as_spacing
from maskgauge.datasets.io.axes import frames
from maskgauge.datasets.io.image import PIXELS, Image, check_shape
from maskgauge.datasets.io.reading import digest, ending, read_frames
from maskgauge.datasets.prepare.alignment import on_one_grid
from maskgauge.datasets.prepare.meaning import Stored, readings
from maskgauge.datasets.prepare.overlaps import check_names, dropped, renumbered
from maskgauge.datasets.prepare.pairing import Held
from maskgauge.datasets.records import PairScore, Reading, Source, Survey
from maskgauge.datasets.settings import GIVEN_UNIT, Settings
from maskgauge.reference.labels import LabelMap


class File:
    """The files that bear one case's name in one folder. There must be one."""

    def __init__(self, paths: Sequence[Path | Held], settings: Settings) -> None:
        self.path, *self._namesakes = paths
        self._settings = settings
        self._stored: dict[int, Stored] = {}

    @cached_property
    def source(self) -> Source:
        if self._namesakes:
            raise InputError(
                f"{self.path}: {self._namesakes[0]} has the same name: keep one, or choose by "
                f"--pattern '{{case}}{ending(self.path.name)}'"
            )
        if isinstance(held := self.path, Held):
            sha = sha256(repr((held.array.shape, held.array.dtype.str, held.spacing)).encode())
            sha.update(np.ascontiguousarray(held.array).tobytes())
            return Source(path=held.name, sha256=sha.hexdigest())
        self._digested = _state(held)
        return Source(path=str(self.path), sha256=digest(held))

    @property
    def identity(self) -> str:
        return self.source.sha256 + ending(self.path.name)

    @cached_property
    def frames(self) -> list[Image]:
        assert self.source
        spacing_given = len(self._settings.spacing or ()) > 1
        if isinstance(held := self.path, Held):
            with blaming(held):
                check_shape(held.array.shape)
                image = Image(array=held.array, spacing=held.spacing or (1.0,) * held.array.ndim)
                if held.spacing:
                    image = replace(image, unit=self._settings.unit or "mm")
                return frames(image, spacing_given or bool(held.spacing))
        found = read_frames(held, spacing_given=spacing_given)
        if _state(held) != self._digested:
            raise InputError(f"{held}: it changed while it was read")
        return found

    def as_reference(self, frame: int) -> Stored:
        """Return one frame's values, which are scanned once for all the methods."""
        if frame not in self._stored:
            self._stored[frame] = Stored(self.frames[frame], self._settings, predicted=False)
        return self._stored[frame]


def _state(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """A pair on one grid. `maps` is None if a file is soft."""

    grid: Image
    survey: Survey
    reading: Reading
    maps: tuple[LabelMap, LabelMap] | None


def prepare(
    pair: PairScore, reference: File, prediction: File | None, settings: Settings, *, decided: bool
) -> Prepared:
    """Align a pair and find its labels: by its `reading` if `decided`, else as if it were alone."""
    frame = pair.frame or 0
    grid, sides = reference.frames[frame], [(reference, reference.as_reference(frame))]
    if prediction:
        own = prediction.frames
        with blaming(prediction.path):
            if len(own) != len(reference.frames):
                raise InputError(
                    f"it has {len(own)} time points, and the reference {len(reference.frames)}"
                )
            grid, image = on_one_grid(
                grid,
                own[frame],
                ignore_placement=settings.ignore_placement,
                axes=settings.axes,
                background=settings.background,
            )
            if not settings.colours:
                check_names(grid.names, image.names, settings)
        if grid.array is not reference.frames[frame].array:
            sides = [(reference, Stored(grid, settings, predicted=False))]
        sides.append((prediction, Stored(image, settings, predicted=True)))

    def read(reading: Reading) -> tuple[list[LabelMap | None], Survey]:
        found, cuts = [], (reading.threshold_reference, reading.threshold_prediction)
        for (file, stored), cut in zip(sides, cuts, strict=False):
            with blaming(file.path):
                found.append(stored.labels(thresholded=cut, colours=reading.colours))
        own = found[1][1] if prediction else None
        return [one[0] for one in found], Survey(reference=found[0][1], prediction=own)

    reading = pair.reading
    maps, survey = read(reading)
    while not decided and reading != (
        wanted := readings([pair.replace(survey=survey)], settings)[0]
    ):
        maps, survey = read(reading := wanted)
    first, second = maps[0], maps[-1]
    if reading.soft or first is None or second is None:
        return Prepared(grid=grid, survey=survey, reading=reading, maps=None)
    second = second if prediction else replace(first, rows={})
    if reading.binary:
        first = first.renamed(dict.fromkeys(survey.reference.values, reading.binary))
        second = second.renamed(dict.fromkeys(second.rows, reading.binary))
    elif prediction:
        survey = survey.replace(
            renumbered=()
            if settings.instances or _told(settings, survey)
            else renumbered(first, second),
            dropped_reference=dropped(first, second, settings),
            dropped_prediction=dropped(second, first, settings),
        )
    return Prepared(grid=grid, survey=survey, reading=reading, maps=(first, second))


def _told(settings: Settings, survey: Survey) -> bool:
    """Whether ``--labels`` has said that the prediction's values are classes."""
    return bool(survey.prediction and settings.named.intersection(survey.prediction.values))


def lengths(grid: Image, settings: Settings) -> tuple[tuple[float, ...], str]:
    """Return the spacing to measure with, and its unit."""
    if steps := settings.spacing:
        spacing = as_spacing(steps if len(steps) > 1 else steps[0], grid.array.shape)
        return spacing, settings.unit or GIVEN_UNIT
    if grid.unit == PIXELS and settings.unit:
        raise InputError(f"it has no spacing to give in {settings.unit}: pass --spacing")
    # A tolerance of 2 is never meant as two metres.
    grid = grid.in_unit(
        settings.unit or (grid.unit if grid.unit in ("um", "nm", "angstrom") else "mm")
    )
    return as_spacing(grid.spacing, grid.array.shape), grid.unit


def axis_order(grid: Image, settings: Settings) -> str | None:
    """Return the order of an image's axes, if its format or the user says."""
    return "xyz" if grid.xyz else settings.axes


@contextmanager
def blaming(path: object) -> Iterator[None]:
    """Put a file's name on an error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
