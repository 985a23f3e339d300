"""panoptica's evaluator, for its global metrics. It takes integers, and the prediction first."""

from typing import Any

from panoptica import Panoptica_Evaluator
from panoptica.metrics import Metric


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    masks = [mask.view("uint8") if mask.dtype == bool else mask for mask in (prediction, reference)]

    def evaluated(metric: Any) -> Any:
        evaluator = Panoptica_Evaluator(instance_metrics=[Metric.DSC], global_metrics=[metric])
        try:
            result = evaluator.evaluate(*masks, voxelspacing=spacing)["ungrouped"]
        except TypeError as error:  # its decorators hide the signature
            if "unexpected keyword argument 'voxelspacing'" not in str(error):
                raise
            raise NotImplementedError("this panoptica's evaluator takes no spacing") from None
        return getattr(result, f"global_bin_{metric.name.lower()}")

    return {
        "hd": lambda: evaluated(Metric.HD),
        "hd95": lambda: evaluated(Metric.HD95),
        "masd": lambda: evaluated(Metric.ASSD),
        "dice": lambda: evaluated(Metric.DSC),
        "iou": lambda: evaluated(Metric.IOU),
        "ve": lambda: evaluated(Metric.RVD),
    }
