"""The metrics that need a pair's voxels and not only their counts or distances."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.convention import PRESETS, Convention
from maskgauge.core.errors import InputError
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.reference import outlines
from maskgauge.reference.components.labelling import Components, Mask, without_gaps
from maskgauge.reference.components.matches import Matches, split
from maskgauge.reference.distances import Directed

# Lesions keep their distances for the next metric until their boxes hold this many voxels.
_KEPT_VOXELS = 2**25
_LEAST_BOX = 2**13  # what the objects round the smallest box cost


class Context(NamedTuple):
    """What a metric may need to know beyond two masks and their spacing.

    Attributes
    ----------
    axes
        The order of a volume's axes, such as ``"zyx"``, if it is known. z counts the slices.
    millimetres
        The length of the spacing's unit.
    image, corner
        If the pair is a box of an image: the image's shape, and where the box starts in it.
    ignored
        How many of the image's voxels do not count.
    bridges
        For each of the lesions' bridges, its masks in the reference and in the prediction.
    """

    lesions: Lesions = Lesions()
    axes: str | None = None
    millimetres: float = 1.0
    image: tuple[int, ...] = ()
    corner: tuple[int, ...] = ()
    ignored: int = 0
    bridges: Sequence[tuple[Mask, Mask]] = ()


class Regions:
    """A pair as dense arrays, in a box that has a margin wherever the image has one.

    Parameters
    ----------
    voxel
        The volume of one voxel.
    measured
        Gives the `Measurement` of a smaller pair.
    """

    def __init__(
        self,
        pair: MaskPair,
        context: Context,
        voxel: float,
        measured: Callable[..., Any],
    ) -> None:
        self._pair, self._context, self._voxel = pair, context, voxel
        self._measured = measured
        self._matches: dict[Lesions, Matches] = {}
        self._lesions: dict[tuple[Matches, int, int], Any] = {}
        self._kept = 0

    def outline(self, metric: Metric) -> float:
        """Return a metric of the family ``outline``."""
        masks = np.asarray(self._pair.reference, bool), np.asarray(self._pair.prediction, bool)
        number = metric.parameter or 0.0
        if metric.kind == "apl":
            if masks[0].ndim == 3 and not self._context.axes:
                raise InputError("apl is measured in axial slices: say which, as in axes='zyx'")
            steps = [self._pair.spacing[axis] for axis in self._order("zyx")]
            first, second = (mask.transpose(self._order("zyx")) for mask in masks)
            return outlines.added_path_length(
                first, second, number, sum(steps[-2:]) / 2, self._apart
            )
        if not all(filled := [mask.any() for mask in masks]):
            return 0.0 if any(filled) else math.nan
        if metric.kind == "cldice":
            masks = without_gaps(*masks, 1)
            return outlines.cldice(*(mask.transpose(self._order("xyz")) for mask in masks))
        diagonal = math.sqrt(sum(length**2 for length in self._context.image))
        if metric.kind == "boundary-iou":
            width = number if number >= 1 else (number or 0.02) * diagonal
            return outlines.boundary_iou(*masks, max(1, round(width)))
        radius = number if number >= 1 else math.ceil((number or 0.008) * diagonal)
        return outlines.boundary_f(*masks, radius, self._apart)

    def matches(self, metric: Metric) -> Matches:
        """Return the lesions, matched by the rule that `metric` takes."""
        lesions = self._context.lesions.for_metric(metric)
        if lesions not in self._matches:
            self._matches[lesions] = Matches(*self._components, lesions, self._voxel)
        return self._matches[lesions]

    def lesion_wise(self, metric: Metric, convention: Convention) -> float:
        """Return the mean of a metric over the lesions, each measured in its own box."""
        matches, inner = self.matches(metric), metric.per_lesion
        family, penalty = inner.row.family, matches.lesions.penalty
        axes, image = self._context.axes, self._context.image
        if isinstance(penalty, str):
            penalty = math.hypot(*np.multiply(image, self._pair.spacing))
        voxels = math.prod(image) - self._context.ignored
        miss = inner.penalised(penalty) if inner.row.penalties else inner.row.miss

        def value(lesion: int, false: int) -> float:
            counts = matches.counts(lesion, false, voxels)
            if family in ("overlap", "volume"):
                return counts.value(inner)
            if miss is not None and (false or not counts.tp + counts.fp):
                return miss
            if not (measurement := self._lesions.get((matches, lesion, false))):
                first, second = matches.masks(lesion, false)
                pair = MaskPair(reference=first, prediction=second, spacing=self._pair.spacing)
                measurement = self._measured(pair, Context(axes=axes, image=image))
                self._kept += max(first.size, _LEAST_BOX)
                if self._kept < _KEPT_VOXELS:
                    self._lesions[matches, lesion, false] = measurement
            return cast(float, measurement.value(inner, convention))

        return matches.mean(metric, value)

    @cached_property
    def _components(self) -> tuple[Components, Components]:
        lesions, bridges = self._context.lesions, self._context.bridges
        if len(bridges) < len(lesions.bridges):
            raise InputError(
                "bridges are other labels, so they need label maps: use measure_labels"
            )

        def of(side: int, array: NDArray[Any]) -> Components:
            others = [masks[side].reshape(array.shape) for masks in bridges]
            return split(array, lesions, others, self._order("xyz"), predicted=bool(side))

        arrays = self._pair.reference, self._pair.prediction
        if lesions.values == "mask" and not bridges:
            arrays = without_gaps(*arrays, lesions.dilation + 1)
        return of(0, arrays[0]), of(1, arrays[1])

    def _order(self, wanted: str) -> list[int]:
        """Return the transposition to an order of axes. An image, or an unknown order, stays."""
        axes, ndim = self._context.axes, self._pair.reference.ndim
        return [axes.index(name) for name in wanted] if axes and ndim == 3 else [*range(ndim)]

    def _apart(
        self, first: Mask, second: Mask, spacing: tuple[float, ...]
    ) -> tuple[Directed, Directed]:
        pair = MaskPair(reference=first, prediction=second, spacing=spacing)
        return cast(tuple[Directed, Directed], self._measured(pair).distances(PRESETS["skimage"]))
