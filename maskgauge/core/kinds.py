"""The table of metrics: one row for each kind, with all that other code may assume of it."""

import math
from typing import Literal, NamedTuple

Family = Literal["distance", "overlap"]


class Parameter(NamedTuple):
    """The number in a metric's name, and its range."""

    name: str
    low: float
    high: float
    span: str
    example: str
    optional: bool = False


class Kind(NamedTuple):
    """One row of `KINDS`.

    Attributes
    ----------
    title, formula
        The long name for a paper, and the line that ``maskgauge list`` shows.
    length_power
        The power of the spacing's unit in the value: 0 for a share, 1 for mm, 2 for mm².
    best
        The value of a perfect prediction. Nearer to it is better.
    miss
        The value if one mask is empty, or None if the formula gives one.
    penalties
        How many times a miss costs the penalty of an empty policy.
    directed
        Whether it has the forms ``:from-ref`` and ``:from-pred``.
    """

    family: Family
    title: str
    formula: str
    parameter: Parameter | None = None
    length_power: int = 0
    best: float = 0.0
    miss: float | None = None
    penalties: int = 0
    directed: bool = False


_PERCENTILE = Parameter("percentile", 0, 100, "from 0 to 100", "hd95", optional=True)
_FRACTION = Parameter("fraction", math.ulp(0), 1, "in (0, 1]", "phd@0.8")
_TOLERANCE = Parameter("tolerance", 0, 1e300, "of 0 or more", "nsd@2")

_LENGTH = Kind("distance", "", "", length_power=1, miss=math.inf, penalties=1)._replace
_AREA = _LENGTH(length_power=2)._replace

# fmt: off
KINDS: dict[str, Kind] = {
    "hd": _LENGTH(title="Hausdorff distance", parameter=_PERCENTILE, directed=True,
                  formula="the largest distance; hd95, hd99.5, ... are percentiles"),
    "phd": _LENGTH(title="partial Hausdorff distance", parameter=_FRACTION, directed=True,
                   formula="phd@F, the K-th smallest distance, K = ceil(F x n)"),
    "mhd": _LENGTH(title="modified Hausdorff distance",
                   formula="the larger of the two directed means"),
    "masd": _LENGTH(title="mean average surface distance",
                    formula="the mean of the two directed means"),
    "assd": _LENGTH(title="average symmetric surface distance",
                    formula="the mean of both lists together"),
    "ahd": _LENGTH(title="average Hausdorff distance", penalties=2,
                   formula="the sum of the two directed means"),
    "asd": _LENGTH(title="average surface distance", directed=True,
                   formula="one directed mean: asd:from-ref or asd:from-pred"),
    "mse": _AREA(title="mean squared distance", directed=True,
                 formula="the mean squared distance of both lists together"),
    "rmse": _LENGTH(title="root mean squared distance", directed=True, formula="the root of mse"),
    "nsd": Kind("distance", "normalised surface distance", "nsd@T, the share of points within T",
                _TOLERANCE, best=1.0, miss=0.0, directed=True),
    "hd-squared": _AREA(title="squared Hausdorff distance", directed=True,
                        formula="the square of hd"),
    "chamfer-squared": _AREA(title="squared chamfer distance", penalties=2,
                             formula="the sum of the two directed mean squared distances"),
    "dice": Kind("overlap", "Dice coefficient", "2TP / (2TP + FP + FN)", best=1.0),
    "iou": Kind("overlap", "intersection over union", "TP / (TP + FP + FN)", best=1.0),
    "sensitivity": Kind("overlap", "sensitivity", "TP / (TP + FN)", best=1.0),
    "ppv": Kind("overlap", "positive predictive value", "TP / (TP + FP)", best=1.0),
    "specificity": Kind("overlap", "specificity", "TN / (TN + FP), over the whole image", best=1.0),
    "fpvf": Kind("overlap", "false positive volume fraction", "FP / (TP + FN)"),
    "fnvf": Kind("overlap", "false negative volume fraction", "FN / (TP + FN)"),
    "voe": Kind("overlap", "volumetric overlap error", "1 - iou"),
    "ve": Kind("overlap", "signed relative volume error", "(|P| - |R|) / |R|"),
}
# fmt: on
ALIASES = {"jaccard": "iou", "recall": "sensitivity", "precision": "ppv"}


def kinds_of(family: Family) -> list[str]:
    """Return the names of one family's rows."""
    return [name for name, row in KINDS.items() if row.family == family]
