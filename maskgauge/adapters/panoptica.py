"""panoptica's metric functions, and its evaluator for lesions.

What it names ASSD is the mean of the two directed means. The evaluator is told to label with cc3d,
its default in 3D. In 2D its default is SciPy, which does not join pixels at their corners.
"""

from functools import cache
from typing import Any

import panoptica
from panoptica.metrics import Metric


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    def spaced(name: str, **options: Any) -> Any:
        if not hasattr(Metric, name):
            raise NotImplementedError(f"this panoptica has no {name}")
        return Metric[name](reference, prediction, voxelspacing=spacing, **options)

    @cache
    def lesions(name: str = "DSC") -> Any:
        if not hasattr(Metric, name):
            raise NotImplementedError(f"this panoptica has no {name}")
        evaluator = panoptica.Panoptica_Evaluator(
            expected_input=panoptica.InputType.SEMANTIC,
            instance_approximator=panoptica.ConnectedComponentsInstanceApproximator(
                panoptica.CCABackend.cc3d
            ),
            instance_matcher=panoptica.NaiveThresholdMatching(),
            instance_metrics=[Metric.IOU, Metric[name]],
        )
        masks = [it.view("uint8") if it.dtype == bool else it for it in (prediction, reference)]
        options = {} if name == "DSC" else {"voxelspacing": spacing}
        try:
            return evaluator.evaluate(*masks, **options)["ungrouped"]
        except TypeError as error:  # its decorators hide the signature
            if "unexpected keyword argument 'voxelspacing'" not in str(error):
                raise
            raise NotImplementedError("this panoptica's evaluator takes no spacing") from None

    def count(side: str) -> Any:
        name = f"n_{side}_instances"
        return getattr(lesions(), name if hasattr(lesions(), name) else f"num_{side}_instances")

    return {
        "hd": lambda: spaced("HD"),
        "hd95": lambda: spaced("HD95"),
        "masd": lambda: spaced("ASSD"),
        "nsd@N": lambda within: spaced("NSD", threshold=within),
        "dice": lambda: Metric.DSC(reference, prediction),
        "iou": lambda: Metric.IOU(reference, prediction),
        "ve": lambda: Metric.RVD(reference, prediction),
        "cldice": lambda: Metric.clDSC(reference, prediction),
        "reference-count": lambda: count("ref"),
        "prediction-count": lambda: count("pred"),
        "lesion-f1": lambda: lesions().rq,
        "lesion-precision": lambda: lesions().prec,
        "lesion-recall": lambda: lesions().rec,
        "pq": lambda: lesions().pq,
        "sq": lambda: lesions().sq,
        "rq": lambda: lesions().rq,
        "lesion-dice": lambda: lesions().sq_dsc,
        "lesion-hd95": lambda: lesions("HD95").sq_hd95,
        "lesion-masd": lambda: lesions("ASSD").sq_assd,
    }
