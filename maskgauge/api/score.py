"""`score`: from the user's files to conclusions."""

import contextlib
import inspect
import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from maskgauge.api.outputs import Output
from maskgauge.core.convention import Convention
from maskgauge.core.errors import InputError
from maskgauge.core.pair import MaskPair
from maskgauge.datasets.analysis import Weights
from maskgauge.datasets.job import run_job
from maskgauge.datasets.labels import Labels, parse_labels
from maskgauge.datasets.options import OPTIONS, Options, When
from maskgauge.datasets.prepare.arrays import is_path, pair_arrays
from maskgauge.datasets.prepare.pairing import Place, Predictions, pair_files
from maskgauge.datasets.protocols import Protocol
from maskgauge.datasets.records import PairScore
from maskgauge.datasets.results import Scores
from maskgauge.datasets.scoring import masks_of
from maskgauge.datasets.settings import Background, LesionChoices, Metrics, Numbers, Renames
from maskgauge.datasets.store import journal
from maskgauge.reporting.scores.result import ScoredDataset

Arrays = ArrayLike | Sequence[ArrayLike] | Mapping[Any, ArrayLike]


class UnscoredWarning(UserWarning):
    """Some pairs could not be scored. The result's `errors` say why."""


def score(
    reference: Place | Arrays,
    predictions: Predictions | Arrays | Mapping[str, Arrays],
    *,
    protocol: str | os.PathLike[str] | None = None,
    metrics: Metrics | None = None,
    conventions: str | Convention | Iterable[str | Convention] | None = None,
    empty: str | float | None = None,
    labels: Labels | None = None,
    ignore: int | str | Iterable[int | str] | None = None,
    background: Background = "auto",
    map: Renames | None = None,
    map_prediction: Renames | None = None,
    threshold: float | None = None,
    spacing: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    unit: str | None = None,
    axes: str | None = None,
    ignore_placement: bool = False,
    layout: str = "auto",
    pattern: str | Sequence[str] | None = None,
    predicted_only: bool = False,
    tolerance: Numbers | None = None,
    merged: Metrics | None = None,
    lesions: LesionChoices | None = None,
    instances: bool = False,
    per_label: Mapping[Any, Mapping[str, Any]] | None = None,
    convention_of: Mapping[str, str | Convention] | None = None,
    when: When | None = None,
    precision: str | None = None,
    average: str | None = None,
    ranking: str | None = None,
    weights: Weights | None = None,
    tie_break: str | None = None,
    adapters: str | Iterable[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> ScoredDataset:
    """Score files or folders under several conventions, and say whether the conclusion survives.

    Parameters
    ----------
    reference
        A file, or a folder of them. Or arrays or tensors: one case, a list of cases, or a mapping
        from the cases' names.
    predictions
        One file or folder for each method: a path, a list, or a mapping from the methods' names.
        Arrays come in the form of the reference's, or in a mapping from the methods' names to that.
    protocol
        A challenge's name, such as ``"kits23"``, or a ``.toml`` file that sets these options.
    metrics, conventions, empty
        As in `compare`. By default Dice, HD, HD95, ASSD and NSD at 2, under three conventions.
    labels
        What to measure, as ``[1, 2]``, ``"1-3"``, ``{"whole": [1, 2, 4]}``, an organ's name or the
        path of nnU-Net's ``dataset.json``. By default every label.
    ignore
        Voxels where the reference has one of these values do not count.
    background
        The value that is no label, if it is not 0. With None or ``"none"``, 0 is a class.
    map, map_prediction
        Values to rename in every file, or in the predictions alone, as ``{127: 128}``.
    threshold
        In a probability map, values above it are foreground.
    spacing
        The voxel's size, in place of the headers'. The order is x, y, z for NIfTI, NRRD and
        MetaImage, and (slices,) rows, columns for the other formats. Arrays may have a mapping
        from each case to its spacing in mm.
    unit
        The unit of `spacing`, or the one to convert the headers' lengths to.
    axes
        The axis order of a file with no header beside one with a header, as ``"zyx"``.
    ignore_placement
        Compare voxel by voxel, whatever the predictions' headers say.
    layout, pattern, predicted_only
        Whether files are ``"cases"`` or ``"organs"``, where their names have the case (as in
        ``"{case}_gt"``), and whether to leave out the cases that were not predicted.
    tolerance
        For the metric ``"nsd"``, each label's tolerance, as ``{"liver": 5, "*": 2}``.
    merged
        Metrics to measure on the union of all labels, and on no single one.
    lesions, instances
        How objects are found and matched, as in `measure`, and whether each value is one object.
    per_label, convention_of
        One label's own ``lesions`` or ``slices``, and one metric's own convention.
    when
        Values that stand in on a condition, as ``{"miss": {"hd95": 90}}``.
    precision
        ``"float32"`` rounds border voxels' coordinates to single precision, as ITK does.
    average, ranking, weights, tie_break
        How values become means and ranks. By default, labels first and by the mean.
    adapters
        Real libraries to send the same masks through.
    output
        A CSV file to write. The job can then be interrupted, and resumes when it is run again.
    workers
        How many cases to work on at once. By default one for each core.
    scheduler
        The address of a Dask scheduler to run on.
    progress
        Called with the number of pairs done, and of all pairs.

    Returns
    -------
    ScoredDataset
        Every value, the tables and the conclusions.

    Raises
    ------
    InputError
        If an argument is wrong, the files' values are in doubt, or no pair could be scored. If
        only some could not, there is a warning, and the result's `errors` name them.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/truth.npy", [[1, 1, 0, 0, 0]])
    ...     np.save(f"{folder}/model.npy", [[1, 1, 0, 0, 1]])
    ...     result = score(f"{folder}/truth.npy", f"{folder}/model.npy", metrics="hd")
    >>> result.table().rows[0][:8]
    ('model', 'truth', '1', 'monai', 'hd', 3.0, 'ok', 'px')
    """
    given = {
        key: value
        for key, value in locals().items()
        if key in OPTIONS and value is not _DEFAULTS[key].default
    }
    spacings = given.pop("spacing") if isinstance(spacing, Mapping) else {}
    rules = None if protocol is None else Protocol.load(protocol)
    options, variants = rules.checked(given) if rules else (Options.of(given), {})
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers must be 1 or more, not {workers}")
    named = rules and "labels" in rules.options
    organs = [] if named else parse_labels(given.get("labels", ())).organs
    if not is_path(reference):
        pairing = pair_arrays(reference, predictions, spacings, predicted_only=predicted_only)
    elif spacings:
        raise InputError("only arrays take a spacing for each case: a file has its own")
    else:
        paths: tuple[Any, Any] = reference, predictions
        pairing = pair_files(
            *paths, layout=layout, pattern=pattern, predicted_only=predicted_only, organs=organs
        )
    files = None if output is None else Output(csv=Path(output))
    if files:
        files.check()
    earlier = list(files.earlier()) if files else []
    done, total = itertools.count(1), sum(len(task.predictions) for task in pairing.tasks)

    with journal(files.beside("partial")) if files else contextlib.nullcontext() as append:

        def scored(frames: list[PairScore]) -> None:
            if append and not frames[0].error:
                append(frames)
            if progress:
                progress(next(done), total)

        scores = run_job(
            pairing,
            options.settings,
            variants={name: one.settings for name, one in variants.items()},
            earlier=earlier,
            scored=scored,
            scheduler=scheduler,
            workers=workers,
        )
    scores = options.applied(scores)
    _check_something_was_scored(scores)
    scores = rules.finished(scores, variants) if rules else scores
    result = ScoredDataset(scores=scores)
    if files:
        files.write(result)
    if result.errors:
        failed = {id(one.pair) for one in scores.every_entry() if one.pair.error}
        count = f"{len(failed):,} of {len(scores.pairs):,} pairs could not be scored"
        warnings.warn(f"{count}. {result.errors[0]}", UnscoredWarning, stacklevel=2)
    return result


_DEFAULTS = inspect.signature(score).parameters


def _check_something_was_scored(scores: Scores) -> None:
    entries = scores.every_entry()
    if all(entry.pair.error or entry.pair.prediction is None for entry in entries):
        first, *others = scores.errors or ["no case has a prediction"]
        raise InputError(
            first + (f" (and {len(others)} more: no pair was scored)" if others else "")
        )
    labels = dict.fromkeys(entry.label for entry in entries)
    for name in () if scores.settings.labels else scores.settings.ruled - labels.keys():
        if not any(name in label.split("/") for label in labels):
            raise InputError(
                f"{name!r} has a tolerance or a rule of its own, but the labels are "
                f"{', '.join(labels)}"
            )
    if scores.settings.labels and all(
        not one.score or one.score.empty_masks == 2 for one in entries
    ):
        raise InputError(f"no file has any of the labels {', '.join(scores.settings.labels)}")


def mask_pairs(
    reference: Place, predictions: Predictions, **options: Any
) -> Iterator[tuple[str, MaskPair]]:
    """Yield the name and the two masks of each case and label, read as `score` reads them."""
    with warnings.catch_warnings(action="ignore", category=UnscoredWarning):
        scores = score(reference, predictions, metrics="dice", **options).scores
    if scores.errors:
        raise InputError(scores.errors[0])
    for pair in scores.pairs:
        method = pair.method if len(scores.entries) > 1 else ""
        for label, masks in masks_of(pair, scores.settings):
            alone = pair.organ and len(pair.labels) == 1
            yield (
                "/".join(filter(None, [method, pair.case, pair.organ, label * (not alone)])),
                masks,
            )
