"""`score`: from the user's files to conclusions."""

import contextlib
import itertools
import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

from numpy.typing import ArrayLike

from maskgauge.core.convention import Convention
from maskgauge.core.empty import EmptyPolicy
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.datasets.job import run_job
from maskgauge.datasets.prepare.pairing import Place, Predictions, pair_files
from maskgauge.datasets.records import PairScore
from maskgauge.datasets.results import Scores
from maskgauge.datasets.settings import (
    DEFAULT_CONVENTIONS,
    DEFAULT_METRICS,
    Labels,
    Renames,
    Settings,
)
from maskgauge.datasets.store import journal
from maskgauge.reporting.scores.result import Output, ScoredDataset


class UnscoredWarning(UserWarning):
    """Some pairs could not be scored. The result's `errors` say why."""


def score(
    reference: Place,
    predictions: Predictions,
    *,
    metrics: str | Metric | Iterable[str | Metric] = DEFAULT_METRICS,
    conventions: str | Convention | Iterable[str | Convention] = DEFAULT_CONVENTIONS,
    empty: str | float = "inf",
    labels: Labels = (),
    map: Renames = (),
    map_prediction: Renames = (),
    threshold: float | None = None,
    spacing: ArrayLike | None = None,
    unit: str | None = None,
    layout: str = "auto",
    ignore_placement: bool = False,
    adapters: str | Iterable[str] = (),
    output: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> ScoredDataset:
    """Score files or folders under several conventions, and say whether the conclusion survives.

    Parameters
    ----------
    reference
        A file, or a folder of them.
    predictions
        One file or folder for each method: a path, a list, or a mapping from the methods' names.
    metrics, conventions, empty
        As in `compare`.
    labels
        What to measure, as ``[1, 2]`` or ``{"whole": [1, 2, 4]}``. By default every label.
    map, map_prediction
        Values to rename in every file, or in the predictions alone, as ``{127: 128}``.
    threshold
        In a probability map, values above it are foreground.
    spacing
        The voxel's size, in place of the headers'. The order is x, y, z for NIfTI, NRRD and
        MetaImage, and (slices,) rows, columns for the other formats.
    unit
        The unit of `spacing`, or the one to convert the headers' lengths to.
    layout
        ``"cases"`` if each file is a case, or ``"organs"`` if files are ``CASE/ORGAN``.
    ignore_placement
        Compare voxel by voxel, whatever the predictions' headers say.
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

    Raises
    ------
    InputError
        If an argument is wrong or no pair could be scored. If only some could not, there is a
        warning, and the result's `errors` name them.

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
    settings = Settings.of(
        metrics=metrics,
        conventions=conventions,
        adapters=adapters,
        labels=labels,
        map=map,
        map_prediction=map_prediction,
        threshold=threshold,
        spacing=spacing,
        unit=unit,
        ignore_placement=ignore_placement,
    )
    policy = EmptyPolicy.parse(empty)
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers must be 1 or more, not {workers}")
    pairing = pair_files(reference, predictions, layout)
    files = None if output is None else Output(csv=Path(output))
    if files:
        files.check()
    earlier = list(files.earlier()) if files else []
    done, total = itertools.count(1), sum(len(task.predictions) for task in pairing.tasks)

    with journal(files.beside("partial")) if files else contextlib.nullcontext() as append:

        def scored(pair: PairScore) -> None:
            if append and not pair.error:
                append(pair)
            if progress:
                progress(next(done), total)

        scores = run_job(
            pairing,
            settings,
            empty=policy.name,
            earlier=earlier,
            scored=scored,
            scheduler=scheduler,
            workers=workers,
        )
    _check_something_was_scored(scores)
    result = ScoredDataset(scores=scores)
    if files:
        files.write(result)
    if result.errors:
        warnings.warn(f"{result.findings[0]} {result.errors[0]}", UnscoredWarning, stacklevel=2)
    return result


def _check_something_was_scored(scores: Scores) -> None:
    entries = scores.every_entry()
    if all(entry.pair.error or entry.pair.prediction is None for entry in entries):
        first, *others = scores.errors
        raise InputError(
            first + (f" (and {len(others)} more: no pair was scored)" if others else "")
        )
    if scores.settings.labels and all(
        not one.score or one.score.empty_masks == 2 for one in entries
    ):
        raise InputError(f"no file has any of the labels {', '.join(scores.settings.labels)}")
