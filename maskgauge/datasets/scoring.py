"""Scoring one reference file against each method's prediction of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path

from maskgauge._version import __version__
from maskgauge.core.errors import InputError
from maskgauge.core.files import PACKAGE
from maskgauge.core.outcome import Library
from maskgauge.core.pair import MaskPair, as_spacing
from maskgauge.datasets.gaps import score_label
from maskgauge.datasets.io.image import PIXELS, Image
from maskgauge.datasets.io.reading import digest, ending, read
from maskgauge.datasets.prepare.alignment import on_one_grid
from maskgauge.datasets.prepare.meaning import check_names, in_one_encoding, labels_in
from maskgauge.datasets.prepare.pairing import Task
from maskgauge.datasets.records import LabelScore, Libraries, PairScore, Source
from maskgauge.datasets.settings import Settings
from maskgauge.reference.jit.threads import each
from maskgauge.reference.labels import LabelMap, label_measurement

# The unit of a spacing that is given without one.
GIVEN_UNIT = "units"

_HEAVY_VOXELS = 1_000_000

Known = Mapping[str, PairScore]


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """What every task of a job shares.

    Attributes
    ----------
    stamp
        A digest of the settings and of the code that measures.
    libraries
        Gives the real libraries' values for a pair of masks, if adapters were asked for.
    """

    settings: Settings
    stamp: str
    libraries: Libraries | None = None

    def score(self, task: Task, known: Mapping[str, PairScore]) -> Iterator[PairScore]:
        """Yield each method's score, or the `known` one with its key. No bad file raises."""
        reference = _File(task.reference, self.settings)
        for method, paths in task.predictions.items():
            prediction = _File(paths, self.settings) if paths else None
            pair = unscored(task, method)
            try:
                pair = replace(pair, reference=reference.source)
                pair = replace(pair, prediction=prediction.source if prediction else None)
                parts = [self.stamp, *(file.identity for file in (reference, prediction) if file)]
                pair = replace(pair, key=sha256(" ".join(parts).encode()).hexdigest())
                if pair.key in known:
                    names = ("method", "case", "organ", "reference", "prediction")
                    pair = replace(known[pair.key], **{name: getattr(pair, name) for name in names})
                else:
                    pair = self._measured(pair, reference, prediction)
            except InputError as error:
                pair = replace(pair, error=str(error))
            except MemoryError:
                pair = replace(
                    pair, error=f"{task.reference[0]}: there is not enough memory for it"
                )
            yield pair

    def _measured(
        self, pair: PairScore, reference: "_File", prediction: "_File | None"
    ) -> PairScore:
        settings, grid = self.settings, reference.image
        first = reference.as_reference
        if prediction is None:
            second = replace(first, rows={})
        else:
            image = prediction.image
            with _blaming(prediction.path):
                grid, image = on_one_grid(grid, image, ignore_placement=settings.ignore_placement)
                if grid.array is not reference.image.array:
                    first = labels_in(grid.array, settings, predicted=False)
                second = labels_in(image.array, settings, predicted=True)
                check_names(grid.names, image.names, settings)
        with _blaming((prediction or reference).path):
            first, second = in_one_encoding(first, second, settings)
        with _blaming(reference.path):
            spacing, unit = _lengths(grid, settings)
        metrics, conventions = settings.parsed_metrics(), settings.parsed_conventions()

        def score(values: Sequence[int]) -> LabelScore:
            measurement = label_measurement(first, second, values, spacing)
            found = score_label(measurement, metrics, conventions, spacing)
            if self.libraries and prediction:
                masks = MaskPair.of(first.mask(values), second.mask(values), spacing)
                found = replace(found, libraries=self.libraries(masks))
            return found

        present = sorted({*first.rows, *second.rows})
        unions = settings.labels or {str(value): [value] for value in present}
        scores = each(score, list(unions.values()), heavy=grid.array.size > _HEAVY_VOXELS)
        return replace(
            pair,
            shape=list(grid.array.shape),
            spacing=list(spacing),
            unit=unit,
            unit_assumed=grid.unit_assumed and not settings.spacing,
            present=present,
            labels=dict(zip(unions, scores, strict=True)),
        )


@contextmanager
def open_scorer(settings: Settings) -> Iterator[tuple[dict[str, Library], Scorer]]:
    """Yield the libraries that were asked for, and a scorer that calls them."""
    if not settings.adapters:
        yield {}, Scorer(settings=settings, stamp=_stamp(settings, {}))
        return
    from maskgauge.datasets.libraries import started

    with started(settings) as (libraries, ask):
        yield libraries, Scorer(settings=settings, stamp=_stamp(settings, libraries), libraries=ask)


def _stamp(settings: Settings, libraries: Mapping[str, Library]) -> str:
    """Digest the settings and the code. A version does not identify code between releases."""
    return sha256(repr([__version__, settings, libraries, _code()]).encode()).hexdigest()


@cache
def _code() -> str:
    paths = sorted(PACKAGE.rglob("*.py"))
    return sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()


def unscored(task: Task, method: str, error: str = "") -> PairScore:
    """Return the record of a pair before any file is read."""
    paths = task.predictions[method]
    return PairScore(
        method=method,
        case=task.case,
        organ=task.organ,
        reference=Source(path=str(task.reference[0])),
        prediction=Source(path=str(paths[0])) if paths else None,
        error=error,
    )


class _File:
    """One input, decoded when it is first needed and never again."""

    def __init__(self, paths: Sequence[Path], settings: Settings) -> None:
        self.path, *self._namesakes = paths
        self._settings = settings

    @cached_property
    def source(self) -> Source:
        if self._namesakes:
            raise InputError(f"{self.path}: {self._namesakes[0].name} has the same name: keep one")
        self._digested = _state(self.path)
        return Source(path=str(self.path), sha256=digest(self.path))

    @property
    def identity(self) -> str:
        return self.source.sha256 + ending(self.path.name)

    @cached_property
    def image(self) -> Image:
        image = read(self.path, spacing_given=len(self._settings.spacing or ()) > 1)
        if _state(self.path) != self._digested:
            raise InputError(f"{self.path}: it changed while it was read")
        return image

    @cached_property
    def as_reference(self) -> LabelMap:
        array = self.image.array
        with _blaming(self.path):
            return labels_in(array, self._settings, predicted=False)


def _state(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _lengths(grid: Image, settings: Settings) -> tuple[tuple[float, ...], str]:
    """Return the spacing to measure with, and its unit."""
    if settings.spacing:
        steps = settings.spacing
        spacing = as_spacing(steps if len(steps) > 1 else steps[0], grid.array.shape)
        return spacing, settings.unit or GIVEN_UNIT
    if grid.unit == PIXELS and settings.unit:
        raise InputError(f"it has no spacing to give in {settings.unit}: pass --spacing")
    # A tolerance of 2 is never meant as two metres.
    grid = grid.in_unit(settings.unit or (grid.unit if grid.unit in ("um", "nm") else "mm"))
    return as_spacing(grid.spacing, grid.array.shape), grid.unit
