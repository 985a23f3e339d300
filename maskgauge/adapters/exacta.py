"""exacta, on a batch of one image with one channel. `surface` is voxels, surfels or mesh."""

from typing import Any

from exacta import functional


def evaluate(reference: Any, prediction: Any, spacing: Any, metrics: dict[str, Any]) -> Any:
    """Return several metrics at once. exacta shares their distances only within such a call."""
    masks = prediction[None, None], reference[None, None]
    return functional.evaluate(*masks, metrics=metrics, spacing=spacing, input_format="one-hot")


def calls(
    reference: Any, prediction: Any, spacing: tuple[float, ...], surface: str = "voxels"
) -> dict[str, Any]:
    def one(name: str, **options: Any) -> Any:
        return evaluate(reference, prediction, spacing, {name: options})[name].item()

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
    }
