"""`measure` and `compare`: metrics of two masks."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from maskgauge.core.convention import PRESETS, Convention
from maskgauge.core.empty import EmptyPolicy
from maskgauge.core.errors import InputError
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair, as_mask
from maskgauge.core.values import Values
from maskgauge.core.voxels import extra_axis
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.regions import Context

Metrics = str | Metric | Iterable[str | Metric]

_HD = Metric(kind="hd")


def measure(
    reference: ArrayLike,
    prediction: ArrayLike,
    metrics: Metrics,
    *,
    convention: str | Convention | None = None,
    spacing: ArrayLike | None = None,
    empty: str | float = "inf",
    lesions: str | Lesions | None = None,
    axes: str | None = None,
) -> Values:
    """Measure a prediction against a reference, exactly, under one convention.

    Parameters
    ----------
    reference, prediction
        2D or 3D masks of one shape: zero for background and one other value for foreground.
    metrics
        Names such as ``"hd95"``, ``"nsd@2"`` and ``"dice"``.
    convention
        A preset's name, a signature or a `Convention`. A distance metric needs one.
    spacing
        The voxel's size along each axis of the array. Distances and tolerances are in its unit,
        or in voxels without it.
    empty
        What an empty mask scores: ``"inf"``, ``"diagonal"``, ``"brats"``, ``"exclude"``, or a
        fixed penalty.
    lesions
        How masks are split into lesions and matched: a `Lesions`, or its text, such as
        ``"brats-2023"`` or ``"connectivity=6 match=iou"``. With ``"instances"``, each value of the
        two arrays is one object.
    axes
        The order of a volume's axes, such as ``"zyx"``. ``apl`` needs it, to find the axial slices.

    Raises
    ------
    InputError
        If an argument cannot be measured. The message names the cause.

    Examples
    --------
    >>> import numpy as np
    >>> reference, prediction = np.zeros((2, 3, 12), bool)
    >>> reference[1, 1] = prediction[1, 1:6] = True
    >>> measure(reference, prediction, ["hd", "hd95"], convention="medpy")
    Values({'hd': 4.0, 'hd95': 3.75})
    """
    asked = Metric.parse_all(metrics)
    chosen = required_convention(convention, asked.values())
    policy = EmptyPolicy.parse(empty)
    pair = spatial_pair(reference, prediction, spacing)
    context = context_of(asked.values(), spacing, lesions, axes)
    return _values(Measurement(pair, context=context), pair, asked, chosen, policy, context)


def compare(
    reference: ArrayLike,
    prediction: ArrayLike,
    metrics: Metrics,
    conventions: Iterable[str | Convention] = ("monai", "medpy", "deepmind"),
    *,
    spacing: ArrayLike | None = None,
    empty: str | float = "inf",
    lesions: str | Lesions | None = None,
    axes: str | None = None,
) -> dict[str, Values]:
    """Measure under several conventions, reading the masks once. The arguments are `measure`'s.

    Returns the values under each convention's name.

    Examples
    --------
    >>> import numpy as np
    >>> reference, prediction = np.zeros((2, 3, 12), bool)
    >>> reference[1, 1] = prediction[1, 1:6] = True
    >>> compare(reference, prediction, "hd95", ["medpy", "deepmind"])
    {'medpy': Values({'hd95': 3.75}), 'deepmind': Values({'hd95': 4.0})}
    """
    asked = Metric.parse_all(metrics)
    listed = [conventions] if isinstance(conventions, str | Convention) else conventions
    chosen = {str(name): Convention.parse(name) for name in listed}
    if not chosen:
        raise InputError("no convention was asked for")
    policy = EmptyPolicy.parse(empty)
    pair = spatial_pair(reference, prediction, spacing)
    context = context_of(asked.values(), spacing, lesions, axes)
    measurement = Measurement(pair, context=context)
    return {
        name: _values(measurement, pair, asked, one, policy, context)
        for name, one in chosen.items()
    }


def spatial_pair(
    reference: ArrayLike, prediction: ArrayLike, spacing: ArrayLike | None
) -> MaskPair:
    """Return the pair, unless an axis may be a batch or channels and no spacing says otherwise."""
    first, second = as_mask(reference, "reference"), as_mask(prediction, "prediction")
    if first.ndim > 2 and not (hasattr(spacing, "__len__") and np.size(spacing) > 2):
        for role, mask in ("reference", first), ("prediction", second):
            if doubt := extra_axis(mask):
                raise InputError(
                    f"the {role} may not be one volume: {doubt}. Measure one image and one class "
                    "at a time, or use measure_batch. If it is a volume, give three steps, as in "
                    "spacing=(1, 1, 1)"
                )
    return MaskPair.of(first, second, spacing)


def context_of(
    metrics: Iterable[Metric],
    spacing: ArrayLike | None,
    lesions: str | Lesions | None,
    axes: str | None,
) -> Context:
    """Check the arguments that only some metrics need."""
    for metric in metrics:
        if metric.row.unit == "ml" and (spacing is None or np.size(spacing) == 2):
            raise InputError(f"{metric} is in ml: give the spacing in mm, as three steps")
    if axes is not None and sorted(str(axes)) != ["x", "y", "z"]:
        raise InputError(f"axes names a volume's three axes in order, as in 'zyx', not {axes!r}")
    return Context(lesions=Lesions.parse(lesions), axes=axes)


def required_convention(name: str | Convention | None, metrics: Iterable[Metric]) -> Convention:
    """Return the named convention. Only overlap metrics, which any one serves, may go without."""
    if name is not None:
        return Convention.parse(name)
    for metric in metrics:
        if metric.needs_convention:
            raise InputError(
                f"{metric} needs a convention, and none is neutral: "
                f"pass convention= one of {', '.join(PRESETS)}"
            )
    return PRESETS["skimage"]


def _values(
    measurement: Measurement,
    pair: MaskPair,
    metrics: dict[str, Metric],
    convention: Convention,
    policy: EmptyPolicy,
    context: Context,
    labels: str = "",
) -> Values:
    values = {name: measurement.value(metric, convention) for name, metric in metrics.items()}
    if empties := measurement.empty_masks:
        values = {
            name: policy.apply(metric, values[name], empty_masks=empties, diagonal=pair.diagonal)
            for name, metric in metrics.items()
        }
    # Found now, so that a list of results does not keep every pair's distances alive.
    farthest = measurement.farthest(convention) if _HD in metrics.values() else None
    return Values(
        values,
        choices=convention.signature,
        empty=policy.name,
        labels=labels,
        lesions=context.lesions,
        axes=context.axes,
        farthest=lambda: farthest,
    )
