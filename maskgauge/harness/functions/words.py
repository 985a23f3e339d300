"""What the names in evaluation code say: which mask, which option, which metric."""

import re
from collections.abc import Iterable, Mapping

from maskgauge.core.kinds import ALIASES
from maskgauge.core.metric import Metric

# How strongly a word means the prediction. ``seg`` is the prediction beside ``gt``, and the
# reference beside ``pred``.
_SIDES = {
    r"pred\w*|\w*pred|\w*hat|results?|out|outputs?|auto\w*|logits?|probs?|submission|est\w*|sr": 2,
    r"test\w*|seg\w*|inputs?|res|src|source|moving|computed|candidate|pr|pre|pd|p|s|x": 1,
    r"labels?|lab|lbl|masks?|msk|anno\w*|orig\w*|fixed|g|t|r|y": -1,
    r"gts?|\w*gt|ref\w*|\w*truths?|true|targets?|tgt|gold|manual|ground|actual|expert|real": -2,
}
# The first that matches a parameter's words is its role.
_ROLES = {
    "other": r"\b(ignore\w*|background|bg|use|include|exclude|volume|count|unit|max|empty|nan)\b",
    "tolerance": r"toler|\b(tau|tol|theta|margin|radius)\b",
    "threshold": r"thresh|\b(thr|th|cutoff)\b",
    "spacing": r"spac|sampling|pix ?dim|resolution|zoom|\b(vs|sp|dx|mm|mpp|pixel|voxel)$"
    r"|\b(vox\w*|pix\w*|px|element|cell|grid) ?(sizes?|dims?|dimensions?|shape|res|widths?|sz)\b",
    "percentile": r"perc|quantile|\b(q|pct|prc|pctl)\b",
    "classes": r"\b(n|num|number|nb|no) ?(of )?(class\w*|labels|cls)\b|\bclass(es)? ?num",
    "connectivity": r"connect",
    "device": r"\bdevice\b",
    "label": r"\b(labels?|lab|lbl|class\w*|cls|c|organs?|regions?|idx|index|value|foreground|fg)\b",
}

_HD = r"\b(hds?|haus\w*|hdist|h)\b"
_LARGEST = r"\b(mssd|max\w* (sym\w* )?(surf\w* )?dist\w*)\b"
_MEAN = r"\b(as+d|masd|msd|asds?|mean|avg|ave|average)\b"
_NSD = r"\b(nsd|sdsc|sdice|surf\w* ?(dice|dsc)|normali[sz]ed (sym\w* )?surf\w*)\b"
_NOT_HD = rf"{_MEAN}|\b(mhd|ahd|mod\w*|median|rms\w*|std)\b"
_NOT_OVERLAP = rf"{_NSD}|\b(loss|boundary|cl|error)\b"
# For each kind: its own names, then those that it is loosely called by, and what rules a name out.
_NAMES = {
    "assd": (r"\bassd\b|\b(mean|av\w*) sym", _MEAN, rf"{_HD}|dice|iou"),
    "masd": (r"\bmasd\b", _MEAN, rf"{_HD}|dice|iou"),
    "asd": (r"\basd\b", _MEAN, rf"{_HD}|dice|iou"),
    "mhd": (r"\bmhd\b|\bmod\w* h", "$^", "$^"),
    "ahd": (r"\bahd\b|\b(av\w*|mean) (hd|haus)", "$^", "$^"),
    "rmse": (r"\brms\w*\b", "$^", "$^"),
    "nsd": (_NSD, "$^", "$^"),
    "dice": (r"\b(dice\w*|dsc|dc|f 1)\b", "$^", _NOT_OVERLAP),
    "iou": (r"\b(iou|io u|iu|jac\w*|jc|ji|intersection over union)\b", r"\bm ?iou\b", _NOT_OVERLAP),
    "sensitivity": (
        r"\b(sens\w*|sen|se|recall|rec|tpr|true positive (rate|fraction))\b",
        "$^",
        "$^",
    ),
    "specificity": (r"\b(spec\w*|spe|sp|tnr|true negative (rate|fraction))\b", "$^", "$^"),
    "ppv": (r"\b(ppv|prec\w*|positive predictive)\b", "$^", "$^"),
    "ve": (r"\b(ve|ra?vd|relative volume)\b", r"\b(vd|avd)\b", "$^"),
}


def words(name: str) -> str:
    """Return the words and numbers of a name, in lower case.

    Examples
    --------
    >>> words("getHD95_mm")
    'get hd 95 mm'
    """
    return " ".join(re.findall(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+|[A-Z]|\d+", name)).lower()


def side(name: str) -> int:
    """Return from 2, for a name that means the prediction, to -2 for the reference."""
    found = [
        score
        for pattern, score in _SIDES.items()
        for it in words(name).split()
        if re.fullmatch(pattern, it)
    ]
    return max(found, key=abs, default=0)


def role(name: str) -> str:
    """Return what a parameter that is no mask is for, or nothing if its name does not say."""
    return next((each for each, pattern in _ROLES.items() if re.search(pattern, words(name))), "")


def closeness(name: str, metric: Metric) -> int:
    """Return 2 if `name` says `metric`, 1 if it may stand for it, and else 0."""
    said = words(name)
    number = f"{metric.parameter:g}".replace(".", " ") if metric.parameter is not None else "100"
    numbered = bool(re.search(rf"\b{number}\b", said))
    if metric.kind == "hd":
        ranked = re.search(r"\b(\d\d|perc\w*|robust|quantile)\b", said)
        if re.search(_NOT_HD, said):
            return 0
        if not re.search(_HD, said):
            return int(numbered or (metric.parameter is None and bool(re.search(_LARGEST, said))))
        if numbered or (metric.parameter is None and not ranked):
            return 2
        return int(metric.parameter is not None and not re.search(r"\b\d{2,}\b", said))
    own = "|".join(
        words(it) for it in [metric.kind, *ALIASES] if ALIASES.get(it, it) == metric.kind
    )
    exact, loose, never = _NAMES.get(metric.kind, (rf"\b({own})\b", "$^", "$^"))
    if re.search(never, said):
        return 0
    return 2 if re.search(exact, said) else int(bool(re.search(loose, said)))


def closest(names: Mapping[str, str], metric: Metric) -> list[str]:
    """Return the keys whose names come closest to saying `metric`."""
    scores: dict[str, float] = {key: closeness(name, metric) for key, name in names.items()}
    for key, name in names.items():
        said = re.sub(r"\d to \d", "", words(name))
        if scores[key] and metric.parameter is not None:  # nsd_2mm before nsd_1mm
            scores[key] += 0.2 * (f"{metric.parameter:g}" in said.split())
        if scores[key] and metric.kind == "hd" and metric.parameter:  # hd_perc before hd
            scores[key] += 0.1 * bool(re.search("perc|robust|quantile", said))
        if scores[key] and not metric.direction:
            scores[key] += 0.05 * bool(re.search(r"\bsym", said))
    best = max(scores.values(), default=0)
    return [key for key, score in scores.items() if score == best > 0]


def named_among(names: Iterable[str], metrics: Iterable[Metric]) -> list[Metric]:
    """Return each of `metrics` that one of `names` says."""
    return [each for each in metrics if any(closeness(name, each) == 2 for name in names)]
