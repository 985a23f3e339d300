"""maskgauge's own exact values: any metric, under any convention and any lesion choices."""

from functools import cache
from typing import Any

from maskgauge.core.convention import Convention
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.regions import Context


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    @cache
    def measurement(lesions: str, axes: str | None) -> Measurement:
        context = Context(lesions=Lesions.parse(lesions), axes=axes)
        return Measurement(MaskPair.of(reference, prediction, spacing), context)

    def value(name: str, convention: str, lesions: str = "") -> float:
        metric = Metric.parse(name)
        if metric.row.unit == "ml" and reference.ndim != 3:
            raise NotImplementedError("a 2D image has no volume")
        # As in SimpleITK, the first axis counts the slices.
        axes = "zyx" if metric.per_lesion.kind == "apl" else None
        return measurement(lesions, axes).value(metric, Convention.parse(convention))

    return {"*": value}
