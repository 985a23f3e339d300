"""exacta, on a batch of one image with one channel. `surface` is voxels, surfels or mesh.

Lesions are matched best first, but on surfels as in its ``brats2023``, which measures on those.
"""

from functools import cache
from typing import Any

from exacta import functional, lesions


def evaluate(reference: Any, prediction: Any, spacing: Any, metrics: dict[str, Any]) -> Any:
    """Return several metrics at once. exacta shares their distances only within such a call."""
    masks = prediction[None, None], reference[None, None]
    return functional.evaluate(*masks, metrics=metrics, spacing=spacing, input_format="one-hot")


def calls(
    reference: Any, prediction: Any, spacing: tuple[float, ...], surface: str = "voxels"
) -> dict[str, Any]:
    def one(name: str, **options: Any) -> Any:
        return evaluate(reference, prediction, spacing, {name: options})[name].item()

    masks = prediction[None, None], reference[None, None]

    def volume(name: str, **options: Any) -> Any:
        if reference.ndim != 3:
            raise NotImplementedError("a 2D image has no volume")
        return one(name, unit="ml", **options)

    @cache
    def matched() -> Any:
        if surface == "surfels":
            if reference.ndim != 3:
                raise NotImplementedError("brats2023 takes 3D masks only")
            return lesions.brats2023(*masks, challenge="GLI", spacing=spacing)
        options = {"connectivity": reference.ndim, "spacing": spacing, "input_format": "one-hot"}
        return lesions.evaluate(*masks, matching="greedy", **options)

    return {
        "hd": lambda: one("hausdorff_distance", surface=surface),
        "hdN": lambda percentile: one("hausdorff_distance", surface=surface, percentile=percentile),
        "assd": lambda: one("assd", surface=surface),
        "masd": lambda: one("assd", surface=surface, combine="mean"),
        "mhd": lambda: one("assd", surface=surface, combine="max"),
        "nsd@N": lambda within: one("nsd", surface=surface, tolerance=within),
        "dice": lambda: one("dice"),
        "iou": lambda: one("iou"),
        "sensitivity": lambda: one("sensitivity"),
        "ppv": lambda: one("precision"),
        "specificity": lambda: one("specificity"),
        "ve": lambda: one("relative_volume_difference"),
        "reference-volume": lambda: volume("target_volume"),
        "prediction-volume": lambda: volume("predicted_volume"),
        "volume-difference": lambda: volume("volume_error", absolute=True),
        "signed-volume-difference": lambda: volume("volume_error"),
        "cldice": lambda: functional.cldice(*masks, input_format="one-hot").item(),
        "lesion-f1": lambda: matched().f1.item(),
        "lesion-precision": lambda: matched().precision.item(),
        "lesion-recall": lambda: matched().recall.item(),
        "pq": lambda: matched().pq_iou.item(),
        "sq": lambda: matched().sq_iou.item(),
        "rq": lambda: matched().f1.item(),
        "lesion-dice": lambda: matched().lesion_dice.item(),
        "lesion-hd95": lambda: matched().lesion_hd95.item(),
    }
