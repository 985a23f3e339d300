"""How the sentences and tables of a scoring name things."""

from collections.abc import Iterable, Sequence

from maskgauge.core.signature import signature as line
from maskgauge.core.table import Cell, Column, Table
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
    power = scores.settings.parsed_metrics()[metric].length_power
    return ["", scores.unit, f"{scores.unit}^2"][power]


def metric_heading(scores: Scores, metric: str) -> str:
    unit = unit_of(scores, metric)
    return f"{metric} ({unit})" if unit else metric


def amount(scores: Scores, metric: str, value: float) -> str:
    return f"{value:.4g} {unit_of(scores, metric)}".strip()


def names_of(entry: Entry) -> tuple[str, str, str]:
    return entry.pair.method, entry.pair.case, entry.label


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


def table_of(
    scores: Scores,
    label: str,
    title: str,
    names: Iterable[str],
    rows: Sequence[Sequence[Cell]],
    *notes: str,
    empty: bool = True,
) -> Table:
    """Return a signed table. Unless `empty`, its rows name their own empty policy."""
    columns, signed = [Column(name=name) for name in names], signature(scores, empty)
    return Table(
        label=label, title=title, columns=columns, rows=rows, notes=notes, signature=signed
    )
