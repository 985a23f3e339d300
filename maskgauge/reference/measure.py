"""`measure` and `compare`: metrics of two masks."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple, Protocol

from numpy.typing import ArrayLike

from maskgauge.core.convention import PRESETS, Convention
from maskgauge.core.empty import EmptyPolicy
from maskgauge.core.errors import InputError
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair, as_mask
from maskgauge.core.tensors import as_array, in_their_box, is_tensor
from maskgauge.core.values import Farthest, Values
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
    reference, prediction : array_like
        2D or 3D masks of one shape: zero for background and one other value for foreground.
        Tensors may be on any device.
    metrics : str, Metric, or an iterable of them
        Names such as ``"hd95"``, ``"nsd@2"`` and ``"dice"``.
    convention : str or Convention, optional
        A preset's name, or a signature. A distance metric needs one.
    spacing : float or sequence of float, optional
        The voxel's size along each axis of the array. Distances and tolerances are in its unit,
        or in voxels without it. For a volume in ml it must be in mm.
    empty : str or float
        What an empty mask scores: ``"inf"``, ``"diagonal"``, ``"brats"``, ``"exclude"``, or a
        fixed penalty.
    lesions : str or Lesions, optional
        How masks are split into lesions and matched, such as ``"brats-2023"`` or
        ``"connectivity=6 match=iou"``. With ``"instances"``, each value of an array is one object.
    axes : str, optional
        The order of a volume's axes, such as ``"zyx"``. ``apl`` needs it, to find the axial slices.

    Returns
    -------
    Values
        Each metric's value, under the name it was asked by, with its signature.

    Raises
    ------
    InputError
        If an argument cannot be measured. The message names the cause.

    References
    ----------
    .. [1] L. Maier-Hein et al., "Metrics reloaded: recommendations for image analysis
       validation", Nature Methods 21, 2024. :DOI:`10.1038/s41592-023-02151-z`

    Examples
    --------
    >>> import numpy as np
    >>> reference, prediction = np.zeros((2, 3, 12), bool)
    >>> reference[1, 1] = prediction[1, 1:6] = True
    >>> measure(reference, prediction, ["hd", "hd95"], convention="medpy")
    Values({'hd': 4.0, 'hd95': 3.75})
    """
    request = Request.of(metrics, convention, spacing, empty, lesions, axes)
    return request.values(Measurement(*request.pair(reference, prediction, spacing)))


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
    """Measure under several conventions, reading the masks once.

    Parameters
    ----------
    reference, prediction, metrics, spacing, empty, lesions, axes
        As in `measure`.
    conventions : iterable of str or Convention
        Presets' names, or signatures.

    Returns
    -------
    dict of str to Values
        The values under each convention's name.

    Examples
    --------
    >>> import numpy as np
    >>> reference, prediction = np.zeros((2, 3, 12), bool)
    >>> reference[1, 1] = prediction[1, 1:6] = True
    >>> compare(reference, prediction, "hd95", ["medpy", "deepmind"])
    {'medpy': Values({'hd95': 3.75}), 'deepmind': Values({'hd95': 4.0})}
    """
    listed = [conventions] if isinstance(conventions, str | Convention) else conventions
    chosen = {str(name): Convention.parse(name) for name in listed}
    if not chosen:
        raise InputError("no convention was asked for")
    request = Request.of(metrics, next(iter(chosen.values())), spacing, empty, lesions, axes)
    measurement = Measurement(*request.pair(reference, prediction, spacing))
    return {name: request._replace(convention=c).values(measurement) for name, c in chosen.items()}


class Measured(Protocol):
    """What a `Request` needs of a pair."""

    @property
    def empty_masks(self) -> int: ...

    @property
    def diagonal(self) -> float: ...

    def value(self, metric: Metric, convention: Convention) -> float: ...


class Request(NamedTuple):
    """What is asked of each pair: the arguments of `measure`, checked once."""

    metrics: dict[str, Metric]
    convention: Convention
    policy: EmptyPolicy
    context: Context

    @staticmethod
    def of(
        metrics: Metrics, convention: Any, spacing: Any, empty: Any, lesions: Any, axes: Any
    ) -> "Request":
        asked = Metric.parse_all(metrics)
        for metric in asked.values():
            if convention is None and metric.needs_convention:
                raise InputError(
                    f"{metric} needs a convention, and none is neutral: "
                    f"pass convention= one of {', '.join(PRESETS)}"
                )
            if metric.row.unit == "ml" and _steps(spacing) in (0, 2):
                raise InputError(f"{metric} is in ml: give the spacing in mm, as three steps")
        if axes is not None and sorted(str(axes)) != ["x", "y", "z"]:
            raise InputError(f"axes names a volume's axes in order, as in 'zyx', not {axes!r}")
        chosen = Convention.parse("skimage" if convention is None else convention)
        context = Context(Lesions.parse(lesions), axes)
        return Request(asked, chosen, EmptyPolicy.parse(empty), context)

    def pair(
        self, reference: Any, prediction: Any, spacing: Any, *, cut: bool = True
    ) -> tuple[MaskPair, Context]:
        """Return the pair, unless an axis may be a batch or channels, and no spacing denies it."""
        context, declared = self.context, _steps(spacing) > 2
        if is_tensor(reference):
            cut &= declared or reference.ndim == 2 or reference.shape[:2] == (1, 1)
            reference, prediction, context = self.boxed(reference, prediction, cut=cut)
        first, second = as_mask(reference, "reference"), as_mask(prediction, "prediction")
        if first.ndim > 2 and not declared:
            for role, mask in ("reference", first), ("prediction", second):
                if doubt := extra_axis(mask):
                    raise InputError(
                        f"the {role} may not be one volume: {doubt}. Measure one image and one "
                        "class at a time, or use measure_batch. If it is a volume, give three "
                        "steps, as in spacing=(1, 1, 1)"
                    )
        return MaskPair.of(first, second, spacing), context

    def boxed(
        self, reference: Any, prediction: Any, *, cut: bool, whole_axes: int = 0
    ) -> tuple[Any, Any, Context]:
        """Bring tensors from a GPU. With `cut`, the zeros round them stay behind."""
        margin = margin_for(self.context.lesions) if cut else None
        *arrays, image, corner = in_their_box(reference, prediction, margin, whole_axes)
        return arrays[0], arrays[1], self.context._replace(image=image, corner=corner)

    def numbers(self, measurement: Measured) -> dict[str, float]:
        """Return one pair's values."""
        metrics, convention, policy, _ = self
        values = {name: measurement.value(metric, convention) for name, metric in metrics.items()}
        if empties := measurement.empty_masks:
            apply = partial(policy.apply, empty_masks=empties, diagonal=measurement.diagonal)
            values = {name: apply(metric, values[name]) for name, metric in metrics.items()}
        return values

    def values(self, measurement: Measurement, labels: str = "") -> Values:
        """Return one pair's values. `labels` is the part of the signature that made its masks."""
        # Found now, so that a list of results does not keep every pair's distances alive.
        farthest = measurement.farthest(self.convention) if _HD in self.metrics.values() else None
        return self.signed(self.numbers(measurement), labels, farthest)

    def signed(
        self, values: dict[str, float], labels: str, farthest: Farthest | None = None
    ) -> Values:
        """Return the values with their signatures."""
        return Values(
            values,
            choices=self.convention.signature,
            empty=self.policy.name,
            labels=labels,
            lesions=self.context.lesions,
            axes=self.context.axes,
            farthest=lambda: farthest,
        )


def margin_for(lesions: Lesions) -> int:
    """Return a crop's margin. It parts the crop's edge from the image's, which may be open."""
    return 1 + max([0, *(bridge.dilation for bridge in lesions.bridges)])


def _steps(spacing: Any) -> int:
    if isinstance(spacing, tuple | list):
        return len(spacing)
    return 0 if spacing is None else as_array(spacing).size
