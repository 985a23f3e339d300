"""Scoring one reference file against each method's prediction of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import field

from maskgauge._version import __version__
from maskgauge.core.convention import PRESETS
from maskgauge.core.errors import InputError
from maskgauge.core.files import PACKAGE
from maskgauge.core.pair import MaskPair
from maskgauge.datasets.gaps import Widest, cliffs, explain
from maskgauge.datasets.label_scores import how_measured, label_score
from maskgauge.datasets.prepare.meaning import softness
from maskgauge.datasets.prepare.numberings import looks_renumbered
from maskgauge.datasets.prepare.pairing import Task
from maskgauge.datasets.prepare.sources import File, Prepared, axis_order, blaming, lengths, prepare
from maskgauge.datasets.records import LabelScore, PairScore, Reading, Record, Source
from maskgauge.datasets.results import Entry, Scores
from maskgauge.datasets.settings import MERGED, Settings
from maskgauge.reference.jit.threads import each
from maskgauge.reference.labels import label_masks

if TYPE_CHECKING:
    from maskgauge.datasets.libraries import Libraries

HEAVY_VOXELS = 1_000_000


class Work(Record, frozen=True):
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
                pair = pair.replace(reference=reference.source)
                parts = [self.stamp, *(file.identity for file in (reference, prediction) if file)]
                key = sha256(" ".join(parts).encode()).hexdigest()
                pair = pair.replace(prediction=prediction.source if prediction else None, key=key)
                if key in work.known:
                    names = {name: getattr(pair, name) for name in _NAMES}
                    yield [one.replace(**names) for one in work.known[key]]
                    continue
            except InputError as error:
                pair = pair.replace(error=str(error))
            frames = [pair]
            with suppress(InputError):  # `_measured` reports it
                if (count := len(reference.frames)) > 1:
                    frames = [
                        pair.replace(case=f"{pair.case}[{frame}]", frame=frame)
                        for frame in range(count)
                    ]
            if work.decided:
                frames = [
                    one.replace(reading=work.decided[method, one.frame])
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
            return pair.replace(error=str(error))
        except MemoryError:
            return pair.replace(error=f"{reference.path}: there is not enough memory for it")

    def _measured(
        self, pair: PairScore, reference: File, prediction: File | None, decided: bool
    ) -> PairScore:
        settings = self.settings
        ready = prepare(pair, reference, prediction, settings, decided=decided)
        survey, grid = ready.survey, ready.grid
        if not (maps := ready.maps):
            own = survey.prediction
            theirs = survey.reference.soft and not ready.reading.threshold_reference
            soft = own and own.soft and not (ready.reading.threshold_prediction or theirs)
            file, contents = (prediction, own) if soft else (reference, survey.reference)
            assert file
            assert contents
            error = f"{file.path}: {softness(contents)}"
            return pair.replace(survey=survey, reading=ready.reading, error=error)
        with blaming(reference.path):
            spacing, unit = lengths(grid, settings)

        def score(named: tuple[str, list[int]]) -> LabelScore:
            name, values = named
            label = settings.rule_for(pair.organ, name)
            found, measurement = label_score(ready, label, values, settings)
            metrics, conventions = settings.metrics_of(label), settings.parsed_conventions()
            more: dict[str, object] = {}
            if not measurement.empty_masks:
                wanted = self.widest.add(pair, name, found.values, every=decided)
                more["gaps"] = {
                    key: explain(measurement, metrics[key], conventions, spacing) for key in wanted
                }
                if any(one.row.family == "distance" for one in metrics.values()):
                    more["reference_area"] = measurement.distances(PRESETS["deepmind"])[0].weight
                more["cliffs"] = cliffs(measurement, metrics, conventions, max(spacing))
            more["without"] = {
                quirk: next(iter(label_score(ready, label, values, other)[0].values.values()))
                for quirk, other in self.variants.items()
                if how_measured(other, label) != how_measured(settings, label)
            }
            if self.libraries and prediction:
                masks = label_masks(*maps, values, ignore=settings.ignore)
                more |= self.libraries.ask(
                    MaskPair.of(*masks, spacing),
                    metrics,
                    found.values,
                    axis_order(grid, settings),
                )
            return found.replace(**more)

        # Measuring instances under other numbers is slow, and most likely in vain.
        waits = not decided and looks_renumbered([survey], settings)
        present = _present(ready, settings)
        unions = {} if waits else _unions(present, ready.reading, settings)
        scores = each(score, list(unions.items()), heavy=grid.array.size > HEAVY_VOXELS)
        first = maps[0]
        return pair.replace(
            survey=survey,
            reading=ready.reading,
            shape=grid.array.shape,
            spacing=spacing,
            unit=unit,
            unit_assumed=grid.unit_assumed and not settings.spacing,
            present=tuple(present),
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
