"""What there is to choose from."""

import shutil
from collections.abc import Iterable, Mapping, Sequence

from packaging.utils import canonicalize_name

from maskgauge.adapters.table import ANY_METRIC, Adapter, adapters
from maskgauge.core.convention import CHOICES, PRESETS
from maskgauge.core.kinds import ALIASES, KINDS
from maskgauge.core.metric import Metric
from maskgauge.core.table import Cell, Column, Table
from maskgauge.datasets.protocols import protocols
from maskgauge.harness.runs.run import short_lesions, shown
from maskgauge.harness.workers.installs import installed
from maskgauge.shapes.suites import SUITES

_ABSENT = "(not installed)"
_USUAL = ("hd", "hd95", "mhd", "assd", "masd", "nsd@2", "dice", "iou", "pq", "lesion-dice", "apl@2")


def catalogue() -> list[Table]:
    """Return a table for each topic of ``maskgauge list``, under its name."""
    here = installed()
    aliases = ", ".join(f"{alias} is {kind}" for alias, kind in ALIASES.items())
    return [
        _table(
            "metrics",
            ["metric", "family", "value"],
            ((name, row.family, row.formula) for name, row in KINDS.items()),
            "Add :from-ref or :from-pred to a distance for one direction.",
            "For a metric's mean over lesions, write lesion-dice, lesion-hd95 and so on.",
            f"Also, {aliases}.",
        ),
        _table(
            "conventions",
            ["preset", *CHOICES],
            ([name, *(getattr(each, key) for key in CHOICES)] for name, each in PRESETS.items()),
        ),
        _table(
            "protocols",
            ["protocol", "scores as", "source", "commit"],
            ([each.name, each.title, each.source, each.commit[:12]] for each in protocols()),
            "Use one with `score --protocol NAME`.",
        ),
        _table("suites", ["suite", "cases"], SUITES.items()),
        _table(
            "adapters",
            ["adapter", "library", "offers, among others"],
            ([shown(row.name), _presence(row, here), _offers(row)] for row in adapters().values()),
            *(
                f"To get {row.name}: {row.how_to_install}"
                for row in adapters().values()
                if _presence(row, here).endswith(_ABSENT)
            ),
            *(
                f"{row.name} follows --lesions '{short_lesions(row.lesions)}'."
                for row in adapters().values()
                if short_lesions(row.lesions)
            ),
            "Those on the side go into a cache when first named, as in `run --adapters NAME`.",
        ),
    ]


def _table(label: str, names: Sequence[str], rows: Iterable[Sequence[Cell]], *notes: str) -> Table:
    columns = [Column(name=name) for name in names]
    return Table(label=label, title=label.title(), columns=columns, rows=list(rows), notes=notes)


def _presence(row: Adapter, here: Mapping[str, str]) -> str:
    if row.side_install:
        return f"{row.side_install[0].replace('==', ' ')}, on the side"
    if not row.import_name:
        return f"{row.distribution} {'(a program)' if shutil.which(row.distribution) else _ABSENT}"
    return f"{row.distribution} {here.get(canonicalize_name(row.distribution), _ABSENT)}"


def _offers(row: Adapter) -> str:
    if ANY_METRIC in row.metrics:
        return "every metric, under any convention"
    return " ".join(name.removesuffix("@2") for name in _USUAL if row.call(Metric.parse(name)))
