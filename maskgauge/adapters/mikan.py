"""mikan-rs, which keeps what it has measured. Its spacing runs x, y, z."""

from typing import Any

import mikan


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    if reference.ndim != 3 or {reference.dtype.name, prediction.dtype.name} - {"bool", "uint8"}:
        raise NotImplementedError("mikan-rs takes 3D uint8 images only")
    label = 1 if reference.dtype == bool else int(max(reference.max(), prediction.max(), 1))
    masks = reference.view("uint8"), prediction.view("uint8")
    chosen = mikan.ArrayEvaluator(*masks, spacing[::-1]).labels(label)
    return {
        "hd": lambda: chosen.metrics("hd"),
        "hd95": lambda: chosen.metrics("hd95"),
        "assd": lambda: chosen.metrics("assd"),
        "masd": lambda: chosen.metrics("masd"),
        "dice": lambda: chosen.metrics("dice"),
        "iou": lambda: chosen.metrics("iou"),
        "sensitivity": lambda: chosen.metrics("recall"),
        "ppv": lambda: chosen.metrics("precision"),
        "specificity": lambda: chosen.metrics("specificity"),
        "fnvf": lambda: chosen.metrics("fnr"),
    }
