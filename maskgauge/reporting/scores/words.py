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
    "target": "target points",
}


class Finding(str):
    """A conclusion. A summary has room for the weightiest few, and for their first sentences."""

    gist: str
    weight: int

    @staticmethod
    def of(weight: int, gist: str, detail: str = "") -> "Finding":
        """Return a finding of weight 0 to 9. `gist` is one sentence."""
        finding = Finding(f"{gist} {detail}".strip())
        finding.weight, finding.gist = weight, gist
        return finding


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def listed(words: Iterable[str]) -> str:
    """Return ``a, b and c``."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def extent(scores: Scores) -> str:
    """Return how many methods, cases and labels there are."""
    labels = {entry.label for entry in next(iter(scores.entries.values()))}
    axes = "/".join(sorted({f"{len(pair.shape)}D" for pair in scores.pairs if pair.shape}))
    return (
        f"{counted(len(scores.entries), 'method')} on {counted(len(scores.cases), 'case')} "
        f"in {axes}, with {counted(len(labels), 'label')}"
    )


def unit_of(scores: Scores, metric: str) -> str:
    return scores.settings.parsed_metrics()[metric].unit(scores.unit)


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


def signature(scores: Scores, only: str = "", *, empty: bool = True, **stated: str) -> list[str]:
    """Return a line for each convention, or `only` one, with its library if that was run."""
    policy, protocol = scores.empty if empty else None, scores.protocol.get("name", "")
    when = "see-methods" * bool(scores.when and not protocol)
    rules = line(protocol="_".join(protocol.split()), when=when)
    return [
        line(
            line(convention=None if "=" in name else name),
            line(
                choices,
                scores.settings.choices,
                rules,
                empty=policy,
                **stated,
                maskgauge=scores.version,
            ),
            scores.libraries[name].signature if name in scores.libraries else "",
        )
        for name, choices in scores.settings.conventions.items()
        if only in ("", name)
    ]


def table_of(
    label: str,
    title: str,
    names: Iterable[str],
    rows: Sequence[Sequence[Cell]],
    signed: Sequence[str] = (),
    *notes: str,
) -> Table:
    """Return a table whose columns need nothing but their names."""
    columns = [Column(name=name) for name in names]
    return Table(
        label=label, title=title, columns=columns, rows=rows, notes=notes, signature=signed
    )
