"""Conventions: the choices that a metric's name leaves open, and each library's set of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

from maskgauge.core.errors import InputError, unknown
from maskgauge.core.signature import parse_signature, signature

Points = Literal["filled", "face-border", "full-border", "corner-grid", "mesh", "subvoxel"]
Weights = Literal["unit", "size"]
Percentile = Literal["linear", "inverse-cdf", "lower", "rounded-rank"]
Directions = Literal["max", "pooled"]
Distance = Literal["euclidean", "taxicab", "chessboard"]
Edge = Literal["border", "open"]
Nsd = Literal["pooled", "mean"]

CHOICES: dict[str, tuple[str, ...]] = {
    "points": get_args(Points),
    "weights": get_args(Weights),
    "percentile": get_args(Percentile),
    "directions": get_args(Directions),
    "distance": get_args(Distance),
    "edge": get_args(Edge),
    "nsd": get_args(Nsd),
}


@dataclass(frozen=True, kw_only=True)
class Convention:
    """How masks become weighted points, and how their distances become one number.

    Attributes
    ----------
    points
        Which points stand for a mask.
    weights
        ``unit`` counts points. ``size`` weights each by its piece of contour or surface.
    percentile
        How a percentile is read from the sorted distances.
    directions
        A percentile is the larger of the two directions' (``max``), or that of both lists together.
    distance
        The norm.
    edge
        Whether the image's edge makes a foreground voxel ``border``, or leaves it ``open``.
    nsd
        ``nsd`` is the share of both lists together (``pooled``), or the ``mean`` of the two shares.

    Examples
    --------
    >>> Convention.parse("medpy") == Convention(points="face-border", directions="pooled")
    True
    """

    points: Points
    weights: Weights = "unit"
    percentile: Percentile = "linear"
    directions: Directions = "max"
    distance: Distance = "euclidean"
    edge: Edge = "border"
    nsd: Nsd = "pooled"

    def __post_init__(self) -> None:
        for field, choices in CHOICES.items():
            if getattr(self, field) not in choices:
                raise unknown(field, getattr(self, field), choices)
        voxel_border = self.points in ("face-border", "full-border")
        if self.weights == "size" and (voxel_border or self.points == "filled"):
            raise InputError(f"{self.points} points have no size: use weights='unit'")
        if self.weights == "size" and self.percentile in ("lower", "rounded-rank"):
            raise InputError(f"the {self.percentile} percentile counts points: use weights='unit'")
        if self.edge == "open" and not voxel_border:
            raise InputError("edge='open' needs face-border or full-border points")
        if self.distance != "euclidean" and self.points in ("mesh", "subvoxel"):
            raise InputError(f"{self.points} points are measured with euclidean distance only")

    @cached_property
    def signature(self) -> str:
        """Every choice, as text that `Convention.parse` reads back."""
        return signature(**{field: getattr(self, field) for field in CHOICES})

    @staticmethod
    def parse(name: "str | Convention") -> "Convention":
        """Return the convention of a preset's name, or of any signature that holds one."""
        if isinstance(name, Convention):
            return name
        if not isinstance(name, str):
            raise unknown("convention", name, PRESETS)
        if name.lower() in PRESETS:
            return PRESETS[name.lower()]
        stated = parse_signature(name)
        fields: dict[str, Any] = {field: value for field, value in stated if field in CHOICES}
        if "points" not in fields:
            raise unknown("convention", name, PRESETS)
        for field, value in stated:
            if field not in CHOICES and field not in _OTHER_SIGNATURE_KEYS:
                raise unknown("convention field", field, CHOICES)
            if fields.get(field, value) != value:
                raise InputError(f"the signature gives {field} twice: pass one convention's")
        return Convention(**fields)

    def __str__(self) -> str:
        return self.signature


# What a value's or a table's signature states beside the convention.
_OTHER_SIGNATURE_KEYS = {
    *("metric", "empty", "maskgauge", "convention"),
    *("adapter", "library", "version", "source", "suite", "run"),
}

_FILLED = Convention(points="filled")
_FACE_BORDER = Convention(points="face-border")
_SURFELS = Convention(points="corner-grid", weights="size", percentile="inverse-cdf")
_MESH = Convention(points="mesh", weights="size", percentile="inverse-cdf")
_PANOPTICA = Convention(points="face-border", directions="pooled", nsd="mean")

# A choice that none of a library's metrics makes is left at its default.
PRESETS: dict[str, Convention] = {
    "skimage": _FILLED,
    "scipy": _FACE_BORDER,
    "monai": _FACE_BORDER,
    "deepmind": _SURFELS,
    "medpy": Convention(points="face-border", directions="pooled"),
    "simpleitk": _FILLED,
    "monai-classes": _FACE_BORDER,
    "monai-subvoxels": _SURFELS,
    "torchmetrics": _FACE_BORDER,
    "panoptica": _PANOPTICA,
    "panoptica-evaluator": _PANOPTICA,
    "segmetrics": Convention(points="full-border", directions="pooled", edge="open"),
    "pymia": _SURFELS,
    "pymia-average": _FILLED,
    "mikan": Convention(points="face-border", percentile="rounded-rank", edge="open"),
    "grandchallenge": Convention(points="face-border", percentile="lower"),
    "meshmetrics": _MESH,
    "exacta": _FACE_BORDER,
    "exacta-surfels": _SURFELS,
    "exacta-mesh": _MESH,
    "subvoxel": Convention(points="subvoxel", weights="size", percentile="inverse-cdf"),
}
