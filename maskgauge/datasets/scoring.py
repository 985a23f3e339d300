"""Scoring one reference file against each method's prediction of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from maskgauge._version import __version__
from maskgauge.core.convention import PRESETS, Convention
from maskgauge.core.errors import InputError
from maskgauge.core.files import PACKAGE
from maskgauge.core.pair import MaskPair
from maskgauge.datasets.gaps import Widest, cliffs, explain
from maskgauge.datasets.io.image import MILLIMETRES
from maskgauge.datasets.prepare.doubts import looks_renumbered
from maskgauge.datasets.prepare.meaning import softness
from maskgauge.datasets.prepare.pairing import Task
from maskgauge.datasets.prepare.sources import File, Prepared, blaming, lengths, prepare
from maskgauge.datasets.records import LabelScore, PairScore, Reading, Source
from maskgauge.datasets.results import Entry, Scores
from maskgauge.datasets.settings import (
    GIVEN_UNIT,  # noqa: F401
    MERGED,
    Settings,
)
from maskgauge.reference.jit.threads import each
from maskgauge.reference.labels import LabelMap, label_masks, label_measurement
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.regions import Context

if TYPE_CHECKING:
    from maskgauge.datasets.libraries import Libraries

HEAVY_VOXELS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Work:
    """One task, and what is known of it.

    Attributes
    ----------
    known
        Earlier scores of its frames, by their key.
    decided
        By method and frame, how the whole dataset reads it. If there are any, only those are
        scored, with every gap explained.
    """

    task: Task
    known: Mapping[str, Sequence[PairScore]] = field(default_factory=dict)
    decided: Mapping[tuple[str, int | None], Reading] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """What every task of a job shares.

    Attributes
    ----------
    variants
        The settings without each of a protocol's quirks.
    stamp
        A digest of the settings and of the code that measures.
    """

    settings: Settings
    variants: Mapping[str, Settings]
    stamp: str
    widest: Widest
    libraries: "Libraries | None" = None

    def score(self, work: Work) -> Iterator[list[PairScore]]:
        """Yield each method's scores, one for each frame. No bad file raises."""
        reference = File(work.task.reference, self.settings)
        for method, paths in work.task.predictions.items():
            prediction = File(paths, self.settings) if paths else None
            pair = unscored(work.task, method)
            try:
                pair = replace(pair, reference=reference.source)
                parts = [self.stamp, *(file.identity for file in (reference, prediction) if file)]
                key = sha256(" ".join(parts).encode()).hexdigest()
                pair = replace(pair, prediction=prediction.source if prediction else None, key=key)
                if key in work.known:
                    names = {name: getattr(pair, name) for name in _NAMES}
                    yield [replace(one, **names) for one in work.known[key]]
                    continue
            except InputError as error:
                pair = replace(pair, error=str(error))
            frames = [pair]
            with suppress(InputError):  # `_measured` reports it
                if (count := len(reference.frames)) > 1:
                    frames = [
                        replace(pair, case=f"{pair.case}[{frame}]", frame=frame)
                        for frame in range(count)
                    ]
            if work.decided:
                frames = [
                    replace(one, reading=work.decided[method, one.frame])
                    for one in frames
                    if (method, one.frame) in work.decided
                ]
            yield [self._guarded(one, reference, prediction, bool(work.decided)) for one in frames]

    def _guarded(
        self, pair: PairScore, reference: File, prediction: File | None, decided: bool
    ) -> PairScore:
        try:
            return pair if pair.error else self._measured(pair, reference, prediction, decided)
        except InputError as error:
            return replace(pair, error=str(error))
        except MemoryError:
            return replace(pair, error=f"{reference.path}: there is not enough memory for it")

    def _measured(
        self, pair: PairScore, reference: File, prediction: File | None, decided: bool
    ) -> PairScore:
        settings = self.settings
        ready = prepare(pair, reference, prediction, settings, decided=decided)
        survey, grid = ready.survey, ready.grid
        if not (maps := ready.maps):
            own = survey.prediction
            soft = own and own.soft and not ready.reading.threshold_prediction
            file, contents = (prediction, own) if soft else (reference, survey.reference)
            assert file
            assert contents
            error = f"{file.path}: {softness(contents)}"
            return replace(pair, survey=survey, reading=ready.reading, error=error)
        with blaming(reference.path):
            spacing, unit = lengths(grid, settings)

        def score(named: tuple[str, list[int]]) -> LabelScore:
            found, measurement = _label_score(ready, *named, settings)
            label = named[0]
            metrics, conventions = settings.metrics_of(label), settings.parsed_conventions()
            more: dict[str, object] = {}
            if not measurement.empty_masks:
                wanted = self.widest.add(pair, label, found.values, every=decided)
                more["gaps"] = {
                    key: explain(measurement, metrics[key], conventions, spacing) for key in wanted
                }
                if any(one.row.family == "distance" for one in metrics.values()):
                    more["reference_area"] = measurement.distances(PRESETS["deepmind"])[0].weight
                more["cliffs"] = cliffs(measurement, metrics, conventions, max(spacing))
            more["without"] = {
                quirk: next(iter(_label_score(ready, *named, other)[0].values.values()))
                for quirk, other in self.variants.items()
                if _how(other, label) != _how(settings, label)
            }
            if self.libraries and prediction:
                masks = label_masks(*maps, named[1], ignore=settings.ignore)
                more |= self.libraries.ask(
                    MaskPair.of(*masks, spacing),
                    metrics,
                    found.values,
                    "xyz" if grid.xyz else settings.axes,
                )
            return replace(found, **more)  # type: ignore[arg-type]

        # Measuring instances under other numbers is slow, and most likely in vain.
        waits = not decided and looks_renumbered([survey], settings)
        present = _present(ready, settings)
        unions = {} if waits else _unions(present, ready.reading, settings)
        scores = each(score, list(unions.items()), heavy=grid.array.size > HEAVY_VOXELS)
        first = maps[0]
        return replace(
            pair,
            survey=survey,
            reading=ready.reading,
            shape=list(grid.array.shape),
            spacing=list(spacing),
            unit=unit,
            unit_assumed=grid.unit_assumed and not settings.spacing,
            present=present,
            ignored_voxels=int(first.boxes.voxels[first.rows_of(settings.ignore)].sum()),
            labels=dict(zip(unions, scores, strict=True)),
        )


_NAMES = ("method", "organ", "reference", "prediction")


def _present(ready: Prepared, settings: Settings) -> list[int]:
    return sorted({value for one in ready.maps or () for value in one.rows} - {*settings.ignore})


def _unions(present: list[int], reading: Reading, settings: Settings) -> dict[str, list[int]]:
    """Return the values of each label that is measured, by its name."""
    alone = {f"#{value:06x}" if reading.colours else str(value): [value] for value in present}
    alone = {"instances": present} if settings.instances else alone
    return (settings.labels or alone) | ({MERGED: present} if settings.merged else {})


def _how(settings: Settings, label: str) -> object:
    """Return all that may differ between a protocol's variants, for one label."""
    shared = [settings.spacing, settings.conventions, settings.convention_of]
    own = [
        settings.metrics_of(label),
        settings.lesions_of(label),
        settings.slices.get(label, "all"),
    ]
    return shared, own


def _label_score(
    ready: Prepared, label: str, values: list[int], settings: Settings
) -> tuple[LabelScore, Measurement]:
    assert ready.maps
    (spacing, unit), lesions = lengths(ready.grid, settings), settings.lesions_of(label)
    for key, metric in settings.metrics_of(label).items():
        if metric.row.unit == "ml" and unit not in MILLIMETRES:
            raise InputError(f"{key} is in ml, which needs a spacing: pass --spacing and --unit")
    axes, millimetres = "xyz" if ready.grid.xyz else settings.axes, MILLIMETRES.get(unit, 1.0)
    maps = ready.maps
    if (rule := settings.slices.get(label, "all")) != "all":
        maps, values = _within_slices(maps, values, settings.ignore, last=rule == "reference"), [1]
    measurement = label_measurement(
        *maps,
        values,
        spacing,
        ignore=settings.ignore,
        lesions=lesions,
        axes=axes,
        millimetres=millimetres,
    )
    return measured(measurement, label, settings), measurement


def _within_slices(
    maps: tuple[LabelMap, LabelMap], values: list[int], ignore: list[int], *, last: bool
) -> tuple[LabelMap, LabelMap]:
    """Return one label's masks, cleared beyond the reference's slices along the last axis."""
    first, second = label_masks(*maps, values, ignore=ignore)
    if len(held := np.flatnonzero(first.any(axis=tuple(range(first.ndim - 1))))):
        for mask in (first, second):
            mask[..., : held[0]] = mask[..., held[-1] + last :] = False
    return LabelMap.of(first), LabelMap.of(second)


def measured(measurement: Measurement, label: str, settings: Settings) -> LabelScore:
    """Return one label's values. A metric that does not apply to it is NaN."""
    metrics, counts = settings.metrics_of(label), measurement.counts
    values: dict[str, dict[str, float]] = {}
    for name, convention in settings.parsed_conventions().items():
        first = next(iter(values.values()), None)
        own = values[name] = dict(first or dict.fromkeys(settings.metrics, np.nan))
        for key, metric in metrics.items():
            if first is None or metric.needs_convention:
                chosen = Convention.parse(settings.convention_of.get(key, convention))
                own[key] = measurement.value(metric, chosen)
    return LabelScore(
        reference_voxels=counts.tp + counts.fn,
        prediction_voxels=counts.tp + counts.fp,
        shared_voxels=counts.tp,
        values=values,
    )


def absent(settings: Settings) -> LabelScore:
    """Return the score of a label that is in neither file."""
    nothing = MaskPair.of(*np.zeros((2, 2, 2, 2), bool))
    context = Context(lesions=replace(settings.lesions_of("*"), bridges=()), axes="xyz")
    plain = replace(settings, tolerances={"*": 1.0} if settings.tolerances else {}, merged=[])
    return measured(Measurement(nothing, context=context), "", plain)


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


@contextmanager
def open_scorer(settings: Settings, variants: Mapping[str, Settings]) -> Iterator[Scorer]:
    """Yield a scorer, with a process for each real library that was asked for."""

    def stamp(*libraries: object) -> str:
        # A version does not identify code between releases.
        parts = [__version__, _code(), settings, variants, libraries]
        return sha256(repr(parts).encode()).hexdigest()

    scorer = partial(Scorer, settings=settings, variants=variants, widest=Widest(settings))
    if not settings.adapters:
        yield scorer(stamp=stamp())
        return
    from maskgauge.datasets.libraries import Libraries

    with Libraries(settings) as libraries:
        yield scorer(stamp=stamp(libraries.found), libraries=libraries)


@cache
def _code() -> str:
    return sha256(b"".join(map(Path.read_bytes, sorted(PACKAGE.rglob("*.py"))))).hexdigest()


def reopen(scores: Scores, entry: Entry) -> MaskPair | None:
    """Return one result's two masks, or None if a file is gone or has changed since."""
    pair, settings = entry.pair, scores.settings
    key = next((key for key, one in pair.labels.items() if one is entry.score), "")
    return next((masks for name, masks in masks_of(pair, settings) if name == key), None)


def masks_of(pair: PairScore, settings: Settings) -> Iterator[tuple[str, MaskPair]]:
    """Yield each label's masks as they were scored, if the files are as they were."""
    sources = [source for source in (pair.reference, pair.prediction) if source]
    reference, *prediction = files = [File([Path(one.path)], settings) for one in sources]
    try:
        if [file.source for file in files] != sources:
            return
        own = prediction[0] if prediction else None
        ready = prepare(pair, reference, own, settings, decided=bool(pair.survey))
    except InputError:
        return
    if ready.maps:
        unions = _unions(_present(ready, settings), ready.reading, settings)
        if len(unions) == len(pair.labels) == 1:  # Version 1 named a binary mask by its value.
            unions = dict(zip(pair.labels, unions.values(), strict=True))
        for name, values in unions.items():
            masks = label_masks(*ready.maps, values, ignore=settings.ignore)
            yield name, MaskPair.of(*masks, pair.spacing)
