"""DeepMind's surface-distance."""

from functools import cache
from typing import Any

import numpy as np
import surface_distance as sd


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    @cache
    def distances() -> Any:
        return sd.compute_surface_distances(reference, prediction, spacing)

    def shares(within: float) -> Any:
        return sd.compute_surface_overlap_at_tolerance(distances(), within)

    return {
        "hd": lambda: sd.compute_robust_hausdorff(distances(), 100),
        "hdN": lambda percentile: sd.compute_robust_hausdorff(distances(), percentile),
        "asd:from-ref": lambda: sd.compute_average_surface_distance(distances())[0],
        "asd:from-pred": lambda: sd.compute_average_surface_distance(distances())[1],
        "mhd": lambda: np.max(sd.compute_average_surface_distance(distances())),
        "masd": lambda: np.mean(sd.compute_average_surface_distance(distances())),
        "nsd@N": lambda within: sd.compute_surface_dice_at_tolerance(distances(), within),
        "nsd@N:from-ref": lambda within: shares(within)[0],
        "nsd@N:from-pred": lambda within: shares(within)[1],
        "dice": lambda: sd.compute_dice_coefficient(reference, prediction),
    }
