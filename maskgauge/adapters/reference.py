"""maskgauge's own exact values: any metric, under any convention."""

from typing import Any

from maskgauge.core.convention import Convention
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.reference.measurement import Measurement


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    measurement = Measurement(MaskPair.of(reference, prediction, spacing))
    return {
        "*": lambda metric, convention: measurement.value(
            Metric.parse(metric), Convention.parse(convention)
        ),
    }
