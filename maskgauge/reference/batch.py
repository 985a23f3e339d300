"""`measure_batch`: label maps or one-hot channels as a training loop has them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskgauge.core.convention import Convention
from maskgauge.core.errors import InputError
from maskgauge.core.lesions import Lesions
from maskgauge.core.pair import MaskPair
from maskgauge.core.signature import label_signature
from maskgauge.core.tensors import as_array, is_tensor, on_a_gpu
from maskgauge.core.voxels import extra_axis, foreground
from maskgauge.reference.bulk import in_bulk
from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.threads import each
from maskgauge.reference.labels import LabelMaps, whole_numbers
from maskgauge.reference.measure import Metrics, Request
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.regions import Context

Labels = Iterable[int | Iterable[int]] | Mapping[Any, int | Iterable[int]]

_HEAVY_VOXELS = 500_000  # in a smaller item, threads would mostly wait for the interpreter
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
    unions = None if labels is None else _unions(labels)
    if one_hot:
        if ignored:
            raise InputError("ignore is a value of a label map: pass those, without one_hot=True")
        unions = unions or _unions(_channels(batches[0][0]))
    used = {label for union in (unions or {}).values() for label in union}
    background = None if 0 in used and not one_hot else 0
    # A background's channel would make the box the whole image.
    low = min(used) if one_hot and on_a_gpu(batches[0][0]) else 0

    items: list[tuple[Any, Any, Context]] = []
    for first, second in batches:
        long_axes = sum(length > 1 for length in first.shape[1 + one_hot :])
        declared = long_axes < 3 or np.size(spacings[len(items)]) > 2
        if one_hot and not used <= {*range(first.shape[1])}:
            raise InputError(f"the channels are 0 to {first.shape[1] - 1}, not {sorted(used)}")
        if low:
            first, second = first[:, low:], second[:, low:]
        cut = background == 0 and 0 not in ignored and (declared or one_hot)
        first, second, context = request.boxed(first, second, cut=cut, whole_axes=1 + one_hot)
        first, second = as_array(first), as_array(second)
        items += [(*pair, context) for pair in zip(first, second, strict=True)]

    stated = label_signature(background, ignored)
    size = items[0][0].size // (len(items[0][0]) if one_hot else 1)
    if len(batches) == 1 and size < _HEAVY_VOXELS and declared and background == 0 and not ignored:
        picks = unions and [[label - low for label in union] for union in unions.values()]
        if found := in_bulk(first, second, spacings, picks, request, context, one_hot):
            return _gathered(request, found[1], unions or found[0], stated)

    def read(item: int) -> LabelMaps:
        first, second, context = items[item]
        pair = MaskPair.of(first, second, spacings[item])
        if np.size(spacings[item]) < 3 and (doubt := extra_axis(first.squeeze())):
            raise InputError(f"{doubt}: pass one_hot=True or, if it is a volume, three steps")
        return LabelMaps.of(pair, context, ignored, background)

    def channels(item: int, union: list[int]) -> Measurement:
        first, second, context = items[item]
        own, other = (
            _joined([array[label - low] for label in union], role)
            for array, role in ((first, "reference"), (second, "prediction"))
        )
        return Measurement(MaskPair.of(own, other, spacings[item]), context)

    def over_items(function: Callable[[int], Any]) -> list[Any]:
        def named(item: int) -> Any:
            with _naming(item):
                return function(item)

        return each(named, range(len(items)), heavy=size >= _HEAVY_VOXELS)

    maps = [] if one_hot else over_items(read)
    unions = unions or {label: [label] for label in sorted({n for m in maps for n in m.present})}
    columns = list(unions.values())

    def row(item: int) -> list[dict[str, float]]:
        if not one_hot:
            return maps[item].each(request.numbers, columns)  # type: ignore[no-any-return]
        heavy = size >= _HEAVY_VOXELS
        return each(lambda union: request.numbers(channels(item, union)), columns, heavy=heavy)

    return _gathered(request, over_items(row), unions, stated)


def _gathered(
    request: Request, rows: list[list[dict[str, float]]], labels: Iterable[Hashable], stated: str
) -> BatchValues:
    values = BatchValues(
        (name, np.array([[one[name] for one in own] for own in rows])) for name in request.metrics
    )
    values.labels = list(labels)
    values.signatures = request.signed(dict.fromkeys(values, 0.0), stated).signatures
    return values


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


@contextmanager
def _naming(item: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        soft = any(
            words in str(error) for words in ("fractions", "probability", "different values")
        )
        raise InputError(f"item {item}: {error}{f'. {_DISCRETE}' * soft}") from error
