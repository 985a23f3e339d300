"""One pair of masks, read once, and every distance that has been asked of it."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from maskgauge.core.convention import Convention
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.core.values import Farthest
from maskgauge.core.voxels import whole_numbers
from maskgauge.reference.distances import Directed, Floats, once
from maskgauge.reference.jit.threads import each
from maskgauge.reference.overlap import Counts
from maskgauge.reference.reductions import reduce
from maskgauge.reference.regions import Context, Regions
from maskgauge.reference.voxels.distances import LatticeSide, on_lattice
from maskgauge.reference.voxels.packing import count_shared, in_one_box, read_mask

if TYPE_CHECKING:
    from maskgauge.reference.mesh.distances import SurfaceSide

Side: TypeAlias = "LatticeSide | SurfaceSide"

_ROLES = ("reference", "prediction")
_PLAIN = Context()
_HEAVY_BYTES = 4_000_000  # below this, starting a thread costs more than it saves


def squeezed(pair: MaskPair, context: Context) -> tuple[MaskPair, Context]:
    """Drop the axes of length one from a pair, and from its place in the image."""
    if (thinner := pair.squeezed()) is not pair and context.image:
        kept = [axis not in pair.thin_axes for axis in range(len(pair.spacing))]
        image, corner = (tuple(compress(own, kept)) for own in (context.image, context.corner))
        context = context._replace(image=image, corner=corner)
    return thinner, context


class Measurement:
    """Any metric of one pair under any convention. Conventions with the same points share them."""

    def __init__(self, pair: MaskPair, context: Context = _PLAIN) -> None:
        given, (pair, context) = pair, squeezed(pair, context)
        self._context, self._image = context, context.image or pair.reference.shape
        # A volume one voxel thick is measured as an image, but its voxels keep their volume.
        self._voxel = given.spacing if len(given.spacing) == 3 else pair.spacing
        self._arrays = masks = [pair.reference, pair.prediction]
        if context.lesions.values == "instances":
            self._arrays = list(map(whole_numbers, masks, _ROLES))
            masks = [array != 0 for array in self._arrays]
        self._shape = pair.reference.shape
        self._spacing = pair.spacing
        first, second = each(
            lambda side: read_mask(masks[side], _ROLES[side]),
            (0, 1),
            heavy=pair.reference.nbytes > _HEAVY_BYTES,
        )
        self.empty_masks = first.empty + second.empty
        self._masks = in_one_box(first, second, len(self._shape))
        self._sides: dict[tuple[str, ...], Sequence[Side]] = {}
        self._distances: dict[tuple[object, str], tuple[Directed, Directed]] = {}

    @once
    def counts(self) -> Counts:
        """The voxel counts."""
        reference, prediction = (mask.words for mask in self._masks)
        tp = count_shared(reference, prediction)
        fp = count_shared(prediction, prediction) - tp
        fn = count_shared(reference, reference) - tp
        return Counts(tp, fp, fn, tn=math.prod(self._image) - self._context.ignored - tp - fp - fn)

    @property
    def diagonal(self) -> float:
        """The length of the whole image's diagonal."""
        return math.hypot(*np.multiply(self._image, self._spacing))

    def value(self, metric: Metric, convention: Convention) -> float:
        """Return a metric under the default policy for empty masks."""
        match metric.row.family:
            case "overlap":
                return self.counts.value(metric)
            case "distance":
                return reduce(metric, convention, *self.distances(convention))
            case "volume":
                value = self.counts.value(metric)
            case "outline":
                value = self._regions.outline(metric)
            case "lesion":
                value = self._regions.matches(metric).value(metric)
            case "lesion-wise":
                value = self._regions.lesion_wise(metric, convention)
        if metric.row.unit != "ml":
            return float(value)
        if len(self._voxel) < 3:
            raise InputError(f"{metric} is in ml, and a 2D image has no volume")
        return value * math.prod(self._voxel) * self._context.millimetres**3 / 1000

    def distances(self, convention: Convention) -> tuple[Directed, Directed]:
        """Return the weighted distances from the reference, and from the prediction."""
        key = convention.search, convention.weights
        if key not in self._distances:
            from_ref, from_pred = (
                Directed(
                    distances=side.distances,
                    weights=None
                    if convention.weights == "unit"
                    else side.sizes(convention.weights),
                    zeros=self.counts.tp if convention.points == "filled" else 0,
                )
                for side in self._searched(convention)
            )
            self._distances[key] = from_ref, from_pred
        return self._distances[key]

    def points(self, convention: Convention) -> tuple[Floats, Floats]:
        """Return the listed points of `distances`, as (n, ndim). The image's voxel 0 is at 0."""
        from_ref, from_pred = self._searched(convention)
        return from_ref.places() + self._shift, from_pred.places() + self._shift

    def farthest(self, convention: Convention) -> Farthest | None:
        """Return the pair of points that attains ``hd``, or None if there is no such pair."""
        sides = self._searched(convention)
        largest = [side.distances.max(initial=-1.0) for side in sides]
        source = int(largest[1] > largest[0])
        if not 0 <= largest[source] < np.inf:
            return None
        ends = sides[source].ends(int(sides[source].distances.argmax()))
        first, second = (
            tuple((ends[side] + self._shift).tolist()) for side in (source, 1 - source)
        )
        return Farthest(reference=first, prediction=second, distance=float(largest[source]))

    @property
    def _shift(self) -> Floats:
        return np.multiply(self._context.corner or 0, self._spacing)

    @once
    def _regions(self) -> Regions:
        context = self._context._replace(image=self._image)
        first, second = self._arrays
        if context.lesions.values == "mask":
            first, second = self._dense(whole=bool(context.bridges))
        pair = MaskPair(reference=first, prediction=second, spacing=self._spacing)
        return Regions(pair, context, math.prod(self._voxel), Measurement)

    def _dense(self, *, whole: bool) -> list[NDArray[np.bool_]]:
        """Unpack the masks in their box, with a margin wherever the image has one."""
        if whole:
            return [array.astype(bool, copy=False) for array in self._arrays]
        first, second = self._masks
        origin = first.origin[-first.ndim :]
        used = np.bitwise_or.reduce(first.words | second.words, axis=(0, 1))
        columns = np.flatnonzero(np.unpackbits(used.view(np.uint8), bitorder="little"))
        starts = [max(0, -start) for start in origin]
        stops = [length - start for length, start in zip(self._shape, origin, strict=True)]
        if len(columns):
            starts[-1], stops[-1] = max(starts[-1], columns[0] - 1), min(stops[-1], columns[-1] + 2)
        box = tuple(map(slice, starts, stops))
        return [np.ascontiguousarray(mask.dense()[box]) for mask in self._masks]

    def _searched(self, convention: Convention) -> Sequence[Side]:
        key = convention.search
        if key not in self._sides:
            if convention.points in ("mesh", "subvoxel"):
                # Few jobs need these many kernels, and declaring them takes a while.
                from maskgauge.reference.mesh.distances import marched, on_surfaces
                from maskgauge.reference.subvoxel.surface import estimated

                surface = marched if convention.points == "mesh" else estimated
                self._sides[key] = on_surfaces(self._masks, self._spacing, convention, surface)
            else:
                self._sides[key] = on_lattice(self._masks, self._shape, self._spacing, convention)
        return self._sides[key]
