"""SciPy, which measures the points that its caller picks. It is given the face border."""

from functools import cache
from typing import Any

import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import distance


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    masks = (reference != 0, prediction != 0)

    @cache
    def border(side: int) -> Any:
        return np.argwhere(masks[side] & ~binary_erosion(masks[side])) * spacing

    def directed(side: int) -> Any:
        return distance.directed_hausdorff(border(side), border(1 - side))[0]

    return {
        "hd": lambda: max(directed(0), directed(1)),
        "hd:from-ref": lambda: directed(0),
        "hd:from-pred": lambda: directed(1),
        "dice": lambda: 1 - distance.dice(masks[0].ravel(), masks[1].ravel()),
        "iou": lambda: 1 - distance.jaccard(masks[0].ravel(), masks[1].ravel()),
        "voe": lambda: distance.jaccard(masks[0].ravel(), masks[1].ravel()),
    }
