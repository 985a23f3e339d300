"""How the sentences and tables of a scoring name things."""

from collections.abc import Iterable

from maskgauge.core.metric import Metric
from maskgauge.core.signature import signature as line
from maskgauge.datasets.results import Entry, Scores

CHOICE_NAMES = {
    "weights": "weights",
    "points": "points",
    "percentile": "percentile rule",
    "directions": "pooling",
    "distance": "norm",
    "edge": "image edge",
    "nsd": "nsd rule",
}


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def listed(words: Iterable[str]) -> str:
    """Return ``a, b and c``."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def unit_of(scores: Scores, metric: str) -> str:
    return ["", scores.unit, f"{scores.unit}^2"][Metric.parse(metric).length_power]


def metric_heading(scores: Scores, metric: str) -> str:
    unit = unit_of(scores, metric)
    return f"{metric} ({unit})" if unit else metric


def amount(scores: Scores, metric: str, value: float) -> str:
    return f"{value:.4g} {unit_of(scores, metric)}".strip()


def place(scores: Scores, entry: Entry, *, label: bool = True) -> str:
    """Name an entry, or all of its file, by no more than tells it from the others."""
    parts = [f"label {entry.label}" if label else "every label"]
    if len(scores.cases) > 1:
        parts.append(f"in case {entry.pair.case}")
    if len(scores.entries) > 1:
        parts.append(f"by {entry.pair.method}")
    return " ".join(parts)


def signature(scores: Scores, empty: bool = True) -> list[str]:
    """Return a line for each convention, with its library if the real one was run."""
    return [
        line(
            line(convention=None if "=" in name else name),
            line(choices, empty=scores.empty if empty else None, maskgauge=scores.version),
            scores.libraries[name].signature if name in scores.libraries else "",
        )
        for name, choices in scores.settings.conventions.items()
    ]
