"""`measure_batch`: label maps or one-hot channels as a training loop has them."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskgauge.core.convention import Convention
from maskgauge.core.errors import InputError
from maskgauge.core.lesions import Lesions
from maskgauge.core.pair import MaskPair
from maskgauge.core.signature import label_signature
from maskgauge.core.tensors import as_array, is_tensor, on_a_gpu
from maskgauge.core.voxels import extra_axis, foreground
from maskgauge.reference.bulk import Batch, Rows, in_bulk
from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.threads import each
from maskgauge.reference.labels import LabelMaps, whole_numbers
from maskgauge.reference.measure import Metrics, Request
from maskgauge.reference.measurement import Measurement

Result = TypeVar("Result")
Labels = Iterable[int | Iterable[int]] | Mapping[Any, int | Iterable[int]]

_SAMPLES = 16  # along each axis
_DISCRETE = "For logits or probabilities, take the argmax over the channels or a threshold first"


class BatchValues(dict[str, Floats]):
    """Each metric's values as an array of (items, labels), under the name it was asked by.

    Attributes
    ----------
    labels : list
        What each column measures: a label, a tuple of labels, or the name of a union.
    signatures : dict of str to str
        For each metric, the text that says exactly how it was measured.
    """

    labels: list[Hashable]
    signatures: dict[str, str]


def measure_batch(
    reference: ArrayLike,
    prediction: ArrayLike,
    metrics: Metrics,
    *,
    convention: str | Convention | None = None,
    spacing: ArrayLike | None = None,
    labels: Labels | None = None,
    one_hot: bool = False,
    empty: str | float = "inf",
    ignore: int | Iterable[int] | None = None,
    lesions: str | Lesions | None = None,
    axes: str | None = None,
) -> BatchValues:
    """Measure each label of each item in a batch.

    Parameters
    ----------
    reference, prediction : array_like
        2D or 3D label maps as (B, ...) or (B, 1, ...): arrays, or tensors of any dtype on any
        device. A list of items may hold several sizes.
    metrics, convention, empty, lesions, axes
        As in `measure`.
    spacing : float or array_like, optional
        One step for each axis of an image, or (B, axes) for a row of them for each item.
    labels : iterable of int, or mapping, optional
        The columns: labels, or names for unions of them, as in ``{"kidneys": [2, 3]}``. By default,
        the labels other than 0 that occur in the batch, so give them if you join several batches.
    one_hot : bool
        Whether the inputs are (B, C, ...), with a mask in each channel. `labels` then numbers the
        channels. By default each is measured, but for a channel 0 that is the others' background.
    ignore : int or iterable of int, optional
        As in `measure_labels`. It needs label maps.

    Returns
    -------
    BatchValues
        A dict of each metric's name to a (B, labels) array, with what `measure` gives for each.

    Raises
    ------
    InputError
        If an argument cannot be measured, such as logits. The message names the item and the cause.

    Examples
    --------
    >>> reference, prediction = [[[1, 1, 0, 2]], [[0, 1, 2, 2]]], [[[1, 0, 0, 2]], [[0, 1, 1, 2]]]
    >>> values = measure_batch(reference, prediction, "iou", labels={"one": 1, "both": [1, 2]})
    >>> values.labels, values["iou"].round(2).tolist()
    (['one', 'both'], [[0.5, 0.67], [0.5, 1.0]])
    """
    batches = _batches(reference, prediction, one_hot)
    spacings = _spacings(spacing, sum(len(first) for first, _ in batches))
    request = Request.of(metrics, convention, spacings[0], empty, lesions, axes)
    ignored = [] if ignore is None else whole_numbers(ignore, "ignore")
    unions = {} if labels is None else _unions(labels)
    if one_hot and ignored:
        raise InputError("ignore is a value of a label map: pass those, without one_hot=True")
    if one_hot:
        unions = unions or _unions(_channels(batches[0][0]))
    columns = list(unions.values())
    background = None if 0 in chain(*columns) and not one_hot else 0
    plain = background == 0 and not ignored

    present: list[int] = []
    rows: Rows = []
    waiting: list[LabelMaps] = []
    for first, second in batches:
        start = len(rows) + len(waiting)
        own, picks = spacings[start : start + len(first)], columns
        long_axes = sum(length > 1 for length in first.shape[1 + one_hot :])
        declared = one_hot or long_axes < 3 or np.size(own[0]) > 2
        if one_hot:
            first, second, picks = _without_unused(first, second, columns)
        cut = declared and background == 0 and 0 not in ignored
        first, second, context = request.boxed(first, second, cut=cut, whole_axes=1 + one_hot)
        batch = Batch(as_array(first), as_array(second), own, context, one_hot)
        if len(batches) == 1 and declared and plain and (found := in_bulk(batch, picks, request)):
            present, rows = found
        elif one_hot:
            rows += _over_items(partial(_of_channels, batch, picks, request), batch, start)
        else:
            waiting += _over_items(partial(_label_maps, batch, ignored, background), batch, start)
    if waiting:
        present = sorted({label for maps in waiting for label in maps.present})
        columns = columns or [[label] for label in present]
        rows = _over_items(
            lambda item: waiting[item].each(request.numbers, columns), batch, 0, len(waiting)
        )

    values = BatchValues(
        (name, np.array([[one[name] for one in row] for row in rows])) for name in request.metrics
    )
    values.labels = list(unions or present)
    stated = label_signature(background, ignored)
    values.signatures = request.signed(dict.fromkeys(values, 0.0), stated).signatures
    return values


def _over_items(
    function: Callable[[int], Result], batch: Batch, start: int, count: int = 0
) -> list[Result]:
    """Call `function` for each item of the batch, or `count` items. An error names its item."""

    def named(item: int) -> Result:
        try:
            return function(item)
        except InputError as error:
            soft = re.search("fractions|probability|different values", str(error))
            advice = f". {_DISCRETE}" if soft else ""
            raise InputError(f"item {start + item}: {error}{advice}") from error

    return each(named, range(count or len(batch.spacings)), heavy=batch.large)


def _label_maps(batch: Batch, ignore: list[int], background: int | None, item: int) -> LabelMaps:
    pair = MaskPair.of(batch.reference[item], batch.prediction[item], batch.spacings[item])
    if np.size(batch.spacings[item]) < 3 and (doubt := extra_axis(pair.reference.squeeze())):
        raise InputError(f"{doubt}: pass one_hot=True or, if it is a volume, three steps")
    return LabelMaps.of(pair, batch.context, ignore, background)


def _of_channels(
    batch: Batch, unions: list[list[int]], request: Request, item: int
) -> list[dict[str, float]]:
    def measure(union: list[int]) -> dict[str, float]:
        first = _joined([batch.reference[item, channel] for channel in union], "reference")
        second = _joined([batch.prediction[item, channel] for channel in union], "prediction")
        pair = MaskPair.of(first, second, batch.spacings[item])
        return request.numbers(Measurement(pair, batch.context))

    return each(measure, unions, heavy=batch.large)


def _without_unused(
    first: Any, second: Any, unions: list[list[int]]
) -> tuple[Any, Any, list[list[int]]]:
    """Leave the first channels on a GPU if no union has them: a background's fills the box."""
    used = sorted(set(chain(*unions)))
    if used[0] < 0 or used[-1] >= first.shape[1]:
        raise InputError(f"the channels are 0 to {first.shape[1] - 1}, not {used}")
    low = used[0] if on_a_gpu(first) else 0
    return first[:, low:], second[:, low:], [[n - low for n in union] for union in unions]


def _batches(reference: Any, prediction: Any, one_hot: bool) -> list[tuple[Any, Any]]:
    """Return the pair or, for lists, a batch of one for each item. Nothing leaves a GPU yet."""
    if isinstance(reference, Sequence) or isinstance(prediction, Sequence):
        if not (hasattr(reference, "__len__") and hasattr(prediction, "__len__")):
            raise InputError("the reference and the prediction must both be batches")
        if len(reference) != len(prediction):
            raise InputError(
                f"there are {len(reference)} references, {len(prediction)} predictions"
            )
        pairs = [
            (_held(a)[None], _held(b)[None]) for a, b in zip(reference, prediction, strict=True)
        ]
    else:
        pairs = [(_held(reference), _held(prediction))]
    if not (pairs and pairs[0][0].ndim and len(pairs[0][0])):
        raise InputError("the batch is empty")
    return [_matched(*pair, one_hot) for pair in pairs]


def _held(batch: Any) -> Any:
    try:
        return batch if is_tensor(batch) else np.asarray(batch)
    except (TypeError, ValueError) as error:
        raise InputError(f"an item is not an array: {error}") from error


def _matched(first: Any, second: Any, one_hot: bool) -> tuple[Any, Any]:
    """Check the shapes. An argmax may or may not have kept the channel axis."""
    shapes = tuple(first.shape), tuple(second.shape)
    if not one_hot:
        first, second = (
            own[:, 0] if own.ndim > min(4, other.ndim) and own.shape[1:2] == (1,) else own
            for own, other in ((first, second), (second, first))
        )
    if tuple(first.shape) != tuple(second.shape):
        raise InputError(
            f"the reference is {shapes[0]} and the prediction {shapes[1]}: both must be label "
            f"maps, or both one-hot with one_hot=True. {_DISCRETE}"
        )
    if not 3 <= first.ndim - one_hot <= 4:
        leading = "B, C" if one_hot else "B"
        advice = f". For channels, pass one_hot=True. {_DISCRETE}" * (first.ndim == 5)
        raise InputError(
            f"a batch is ({leading}, H, W) or ({leading}, D, H, W), not {shapes[0]}{advice}"
        )
    return first, second


def _spacings(spacing: Any, count: int) -> list[Any]:
    """Return each item's spacing, as `measure` takes it."""
    if spacing is None:
        return [None] * count
    try:
        rows = [*map(as_array, spacing)] if isinstance(spacing, Sequence) else as_array(spacing)
        given = np.array(rows, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"the spacing must be numbers, not {spacing!r}") from error
    if given.ndim < 2:
        return [tuple(given.tolist()) if given.ndim else float(given)] * count
    if given.ndim > 2 or len(given) != count:
        raise InputError(f"the spacing is {given.shape}: give one row for each of {count} items")
    return [tuple(row) if len(row) > 1 else row[0] for row in given.tolist()]


def _unions(labels: Labels) -> dict[Hashable, list[int]]:
    if isinstance(labels, Mapping):
        unions = {name: whole_numbers(union, "labels") for name, union in labels.items()}
    elif np.iterable(labels):
        listed = [whole_numbers(union, "labels") for union in labels]
        unions = {union[0] if len(union) == 1 else tuple(union): union for union in listed}
        if len(unions) < len(listed):
            raise InputError("labels lists a label twice")
    else:
        raise InputError(f"labels takes a list, such as range(1, 4), or a dict, not {labels!r}")
    if not (unions and all(unions.values())):
        raise InputError("labels, and each union in it, must hold a label")
    return unions


def _channels(reference: Any) -> range:
    """Return all channels, but 0 if the reference's are one-hot, so that it is the background."""
    grid = (slice(None, None, 1 + length // _SAMPLES) for length in reference.shape[2:])
    sample = as_array(reference[(..., *grid)])
    count = sample.shape[1]
    return range(int(count > 1 and (np.count_nonzero(sample, axis=1) == 1).all()), count)


def _joined(masks: list[NDArray[Any]], role: str) -> NDArray[Any]:
    if len(masks) == 1:
        return masks[0]
    return reduce(np.logical_or, (foreground(mask, role) for mask in masks))
