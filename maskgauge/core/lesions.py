"""Lesions: the choices that split two masks into objects, and that pair those objects."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, NamedTuple

from maskgauge.core.errors import InputError, unknown
from maskgauge.core.metric import Metric
from maskgauge.core.signature import parse_signature, signature

_MOST_DILATION = 100

# The words that each field takes. Those in _NUMBERS take a number from 0 up to a limit.
_WORDS: dict[str, tuple[Any, ...]] = {
    "values": ("mask", "instances"),
    "connectivity": (6, 18, 26, 4, 8),
    "group": ("reference", "both"),
    "match": ("overlap", "iou", "optimal", None),
    "ties": ("unmatched", "matched"),
    "penalty": ("diagonal", "exclude"),
    "nothing": ("undefined", "perfect"),
}
_NUMBERS = {
    "dilation": _MOST_DILATION,
    "small": 1e300,
    "dust": 2**32,
    "iou": 1,
    "penalty": math.inf,
}

PRESETS = {
    "instances": "values=instances",
    "brats-2023": "dilation=3 small=50 penalty=374 nothing=perfect",
    "brats-2024": "dilation=3 group=both small=20 dust=20 penalty=337 nothing=perfect",
    "isles22": "nothing=perfect",
    "autopet": "connectivity=18",
}


class Bridge(NamedTuple):
    """Another label, with the `dilation` and `dust` that make its own lesions."""

    label: int
    dilation: int
    dust: int


@dataclass(frozen=True, kw_only=True)
class Lesions:
    """How masks are split into lesions, or any other objects, and how those are matched.

    Parameters
    ----------
    values : {"mask", "instances"}
        A ``mask`` is split into connected components. In maps of ``instances`` each value is one.
    connectivity : {6, 18, 26}
        Voxels are joined by faces (6), edges too (18) or corners too (26). In 2D, write 4 or 8.
    dilation : int
        Components that join after this many dilations by the 18-neighbourhood are one lesion, and
        ``match=overlap`` takes whatever touches the dilated lesion.
    group : {"reference", "both"}
        Whether the dilation groups the ``reference`` alone, or ``both`` masks.
    small : float
        A reference lesion of this volume or less, in the spacing's unit, does not count. Nor does
        its match.
    dust : int
        A predicted lesion of this many voxels or fewer is deleted.
    bridges : str or sequence of (label, dilation, dust)
        Lesions that touch one lesion of another label are one. Written ``3/5/20+4/5/20``: each
        label in turn, with its own dilation and dust.
    match : {"overlap", "iou", "optimal"}, optional
        ``overlap`` gives a lesion every predicted one that it shares a voxel with. ``iou`` pairs
        them one to one, best first. ``optimal`` pairs them for the largest sum of IoUs. None is
        ``iou`` for instances and for ``pq``, ``sq`` and ``rq``, and else ``overlap``.
    iou : float
        The IoU that a pair must pass to be matched one to one [1]_.
    ties : {"unmatched", "matched"}
        What a pair is if its IoU equals `iou`.
    penalty : float or {"diagonal", "exclude"}
        The distance of a missed or a false lesion: a number, or the image's ``diagonal``. With
        ``exclude``, a lesion-wise metric is the mean over the matched lesions alone.
    nothing : {"undefined", "perfect"}
        With no lesion on either side, a score is ``undefined`` or ``perfect``.

    References
    ----------
    .. [1] A. Kirillov et al., "Panoptic segmentation", CVPR 2019. :DOI:`10.1109/CVPR.2019.00963`

    Examples
    --------
    >>> Lesions.parse("brats-2023 dilation=1").small
    50.0
    """

    values: Literal["mask", "instances"] = "mask"
    connectivity: int = 26
    dilation: int = 0
    group: Literal["reference", "both"] = "reference"
    small: float = 0.0
    dust: int = 0
    bridges: tuple[Bridge, ...] = ()
    match: Literal["overlap", "iou", "optimal"] | None = None
    iou: float = 0.5
    ties: Literal["unmatched", "matched"] = "unmatched"
    penalty: float | Literal["diagonal", "exclude"] = math.inf
    nothing: Literal["undefined", "perfect"] = "undefined"

    def __post_init__(self) -> None:
        for field in _WORDS | _NUMBERS:
            object.__setattr__(self, field, _checked(field, getattr(self, field)))
        object.__setattr__(
            self, "connectivity", {4: 6, 8: 26}.get(self.connectivity, self.connectivity)
        )
        object.__setattr__(self, "bridges", _bridges(self.bridges))
        if self.values == "instances" and (self.dilation or self.bridges):
            raise InputError("instances stay apart, so they take no dilation and no bridges")
        if self.match is None and (self.iou != 0.5 or self.ties == "matched"):
            object.__setattr__(self, "match", "iou")

    @staticmethod
    def parse(text: "str | Mapping[str, Any] | Lesions | None") -> "Lesions":
        """Return the choices of a mapping, a signature, or a preset and ``key=value`` words."""
        if text is None or isinstance(text, Lesions):
            return text or _DEFAULT
        stated = dict(text) if isinstance(text, Mapping) else _stated(str(text))
        for field in stated.keys() - {*FIELDS}:
            raise unknown("lesion choice", field, FIELDS)
        if "iou" in stated:
            stated.setdefault("match", "iou")
        return Lesions(**stated)

    def for_metric(self, metric: Metric) -> "Lesions":
        """Return these choices, with `match` filled in as `metric` needs it."""
        if self.match:
            return self
        one_to_one = self.values == "instances" or metric.kind in ("pq", "sq", "rq")
        return replace(self, match="iou" if one_to_one else "overlap")

    def signature(self, metric: Metric) -> str:
        """Return the choices as `metric` takes them, or nothing if it has no use for them."""
        return str(self.for_metric(metric)) if metric.row.family.startswith("lesion") else ""

    def __str__(self) -> str:
        stated = vars(self) | {"bridges": "+".join("/".join(map(str, b)) for b in self.bridges)}
        if self.match in ("overlap", None):
            stated |= {"iou": None, "ties": None}
        return signature(
            **{
                f"lesion_{field}": repr(value).removesuffix(".0") if type(value) is float else value
                for field, value in stated.items()
            }
        )


FIELDS = [field.name for field in fields(Lesions)]


def _stated(text: str) -> dict[str, str]:
    words = parse_signature(text)
    if own := {key[7:]: value for key, value in words if key.startswith("lesion_")}:
        return {key: value for key, value in words if key in FIELDS} | own
    stated: dict[str, str] = {}
    for word in re.findall(r"[^\s,;]+", text.lower()):
        if not (word in PRESETS or (found := parse_signature(word))):
            raise unknown("lesion preset", word, PRESETS)
        stated |= dict(parse_signature(PRESETS[word]) if word in PRESETS else found)
    return stated


def _checked(field: str, value: Any) -> Any:
    """Return a field's value in its own type, whether it was given as that or as text."""
    words = {str(word): word for word in _WORDS.get(field, ())}
    if str(value) in words:
        return words[str(value)]
    if field not in _NUMBERS:
        raise unknown(f"lesion {field}", value, [word for word in words if word != "None"])
    whole = field in ("dilation", "dust")
    try:
        if 0 <= (number := float(value)) <= _NUMBERS[field] and not (whole and number % 1):
            return int(number) if whole else number
    except (TypeError, ValueError):
        pass
    span = f"from 0 to {_NUMBERS[field]}" if _NUMBERS[field] <= _MOST_DILATION else "of 0 or more"
    wanted = " or ".join([f"a {'whole ' * whole}number {span}", *words])
    raise InputError(f"the lesions' {field} is {wanted}, not {value!r}")


def _bridges(given: Any) -> tuple[Bridge, ...]:
    try:
        listed = [one.split("/") for one in given.split("+")] if isinstance(given, str) else given
        return tuple(
            Bridge(int(label), _checked("dilation", dilation), _checked("dust", dust))
            for label, dilation, dust in listed
        )
    except (TypeError, ValueError):
        raise InputError(
            f"lesion bridges are label/dilation/dust, as in 3/3/10+4/5/20, not {given!r}"
        ) from None


_DEFAULT = Lesions()
