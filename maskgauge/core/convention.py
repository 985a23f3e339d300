"""Conventions: the choices that a metric's name leaves open, and each library's set of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

from maskgauge.core.errors import InputError, unknown
from maskgauge.core.signature import OTHER_KEYS, parse_signature, signature

Points = Literal[
    "filled", "face-border", "full-border", "corner-grid", "mesh", "subvoxel",
    "face-edge-border", "zyx-slice-border", "xyz-slice-border",
]  # fmt: skip
Weights = Literal["unit", "size", "faces"]
Percentile = Literal["linear", "inverse-cdf", "lower", "rounded-rank", "floor-rank", "next-rank"]
Directions = Literal["max", "pooled", "mean"]
Distance = Literal["euclidean", "taxicab", "chessboard"]
Edge = Literal["border", "open"]
Nsd = Literal["pooled", "mean"]
Target = Literal["same", "full-border", "filled"]

CHOICES: dict[str, tuple[str, ...]] = {
    "points": get_args(Points),
    "weights": get_args(Weights),
    "percentile": get_args(Percentile),
    "directions": get_args(Directions),
    "distance": get_args(Distance),
    "edge": get_args(Edge),
    "nsd": get_args(Nsd),
    "target": get_args(Target),
}


@dataclass(frozen=True, kw_only=True)
class Convention:
    """How masks become weighted points, and how their distances become one number.

    Parameters
    ----------
    points : str
        Which points stand for a mask: ``filled``, ``face-border``, ``face-edge-border``,
        ``full-border``, ``zyx-slice-border``, ``xyz-slice-border``, ``corner-grid``, ``mesh`` or
        ``subvoxel``.
    weights : {"unit", "size", "faces"}
        Each point counts once, by its piece of contour or surface, or by the exposed voxel faces
        that touch it.
    percentile : {"linear", "inverse-cdf", "lower", "rounded-rank", "floor-rank", "next-rank"}
        How a percentile is read from the sorted distances [1]_.
    directions : {"max", "pooled", "mean"}
        A percentile is the larger of the two directions', that of both lists together, or the
        mean of the two.
    distance : {"euclidean", "taxicab", "chessboard"}
        The norm.
    edge : {"border", "open"}
        Whether the image's edge makes a foreground voxel a border voxel.
    nsd : {"pooled", "mean"}
        ``nsd`` is the share of both lists together, or the mean of the two shares.
    target : {"same", "full-border", "filled"}
        Distances run to the same kind of points of the other mask, to its full border, or to all
        its voxels.

    Raises
    ------
    InputError
        If a choice is unknown, or two choices do not go together.

    References
    ----------
    .. [1] R. J. Hyndman and Y. Fan, "Sample quantiles in statistical packages", The American
       Statistician 50(4), 1996. :DOI:`10.1080/00031305.1996.10473566`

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
    target: Target = "same"

    def __post_init__(self) -> None:
        for field, choices in CHOICES.items():
            if getattr(self, field) not in choices:
                raise unknown(field, getattr(self, field), choices)
        voxel_border = self.points.endswith("-border")
        if self.weights == "size" and (voxel_border or self.points == "filled"):
            raise InputError(f"{self.points} points have no size: use weights='unit'")
        if self.weights == "faces" and self.points != "corner-grid":
            raise InputError("weights='faces' needs corner-grid points")
        if self.weights != "unit" and self.percentile not in ("linear", "inverse-cdf"):
            raise InputError(f"the {self.percentile} percentile counts points: use weights='unit'")
        if self.edge == "open" and not voxel_border:
            raise InputError("edge='open' needs border voxels as points, such as face-border")
        sources = {"full-border": ["face-border"], "filled": ["face-border", "full-border"]}
        if self.points not in (allowed := sources.get(self.target, [self.points])):
            raise InputError(f"target={self.target!r} needs {' or '.join(allowed)} points")
        if self.distance != "euclidean" and self.points in ("mesh", "subvoxel"):
            raise InputError(f"{self.points} points are measured with euclidean distance only")

    @cached_property
    def signature(self) -> str:
        """Every choice, as text that `Convention.parse` reads back. ``target=same`` is implied."""
        chosen = {field: getattr(self, field) for field in CHOICES}
        return signature(**chosen).removesuffix(" target=same")

    @cached_property
    def search(self) -> tuple[str, str, str, str]:
        """The choices that decide the two lists of distances. The others weight and reduce them."""
        return self.points, self.edge, self.distance, self.target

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
            if field not in CHOICES and field not in OTHER_KEYS:
                raise unknown("convention field", field, CHOICES)
            if fields.get(field, value) != value:
                raise InputError(f"the signature gives {field} twice: pass one convention's")
        return Convention(**fields)

    def __str__(self) -> str:
        return self.signature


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
    "platipy": Convention(
        points="face-border", directions="pooled", edge="open", target="full-border"
    ),
    "platipy-hausdorff": _FILLED,
    "platipy-nsd": Convention(points="full-border", edge="open"),
    "brats-evaluation": _PANOPTICA,
    "plastimatch": Convention(points="face-border", percentile="floor-rank", directions="mean"),
    "meshmetrics": _MESH,
    "exacta": _FACE_BORDER,
    "exacta-surfels": _SURFELS,
    "exacta-mesh": _MESH,
    "subvoxel": Convention(points="subvoxel", weights="size", percentile="inverse-cdf"),
}
