"""The tables of a scoring's values: every row, the means, and what went in."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress, product
from typing import Any

import numpy as np

from maskgauge.core.empty import POLICIES
from maskgauge.core.table import Cell, LazyRows, Table
from maskgauge.datasets.analysis import AVERAGES
from maskgauge.datasets.results import Entry, Scores
from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.datasets.statistics.inference import Floats
from maskgauge.reporting.scores.words import (
    listed,
    metric_heading,
    names_of,
    signature,
    table_of,
    unit_of,
)

_CONDITIONS = {
    "miss": "the prediction is empty",
    "false-positive": "the reference is empty",
    "both-empty": "both masks are empty",
}
_ROW_COLUMNS = ("method", "case", "label", "convention", "metric", "value", "status")


def rows_table(grid: Grid) -> Table:
    """Return one row for each method, case, label, convention and metric."""
    scores, settings = grid.scores, grid.scores.settings
    keys = list(product(settings.conventions, settings.metrics))
    units = [unit_of(scores, metric) for _, metric in keys]
    applies = np.array([grid.applies(metric) for _, metric in keys]).T
    measured = dict(zip(grid.labels, applies.tolist(), strict=True))

    def rows() -> Iterator[Sequence[Cell]]:
        values, empty = scores.values(scores.empty).reshape(-1, len(keys)), scores.empty
        for entry, own in zip(scores.every_entry(), values, strict=True):
            (method, case, label), status, cause = names_of(entry), entry.status, entry.cause
            cliffs = entry.score.cliffs if entry.score else ()
            on_cliff = {(one.convention, one.metric) for one in cliffs}
            for key, value, unit in compress(
                zip(keys, own.tolist(), units, strict=True), measured[label]
            ):
                note = "on a cliff" if cliffs and key in on_cliff else cause
                row = (method, case, label, key[0], key[1], value, status, unit, empty, note)
                yield (*row, *_library_cells(entry, *key)) if settings.adapters else row

    library_columns = ("library_value", "library_note") if settings.adapters else ()
    columns = (*_ROW_COLUMNS, "unit", "empty", "note", *library_columns)
    every = LazyRows(len(grid.methods) * int(applies[grid.label].sum()), rows)
    return table_of("scores", "Every value", columns, every, signature(scores))


def _library_cells(entry: Entry, adapter: str, metric: str) -> tuple[Cell, str]:
    given = entry.score.libraries.get(adapter, {}).get(metric, "") if entry.score else ""
    return (None, given) if isinstance(given, str) else (given, "")


def means_table(grid: Grid, *, by_label: bool) -> Table:
    """Return each metric's mean under each convention, with the counts behind it.

    A mean that a miss makes infinite is followed by the mean of the rest.
    """
    scores, average = grid.scores, grid.analysis.average

    def summed(chosen: Any) -> Floats:
        return grid.by_label(chosen) if by_label else chosen.sum(axis=-1, keepdims=True)

    def numbers(metric: str, policy: str) -> tuple[Floats, Floats]:
        """Return the means and the counts, each as (method, label, column)."""
        own = [grid.values(metric, name, policy) for name in scores.settings.conventions]
        samples = (grid.sample(metric, values, empty=policy) for values in own)
        means = [one.by_label() if by_label else one.overall() for one in samples]
        undefined, measured = np.isnan(own).any(axis=0), grid.applies(metric)[grid.label]
        misses, false, errors = (
            summed(grid.has(status) & measured) for status in ("miss", "false-positive", "error")
        )
        left_out = summed(undefined & measured) - errors
        counts = [cases, summed(~undefined), misses, false, left_out, errors]
        return np.stack(means, axis=-1), np.stack(counts, axis=-1).astype(int)

    ok = summed(grid.has("ok"))
    cases = np.broadcast_to(np.bincount(grid.label) if by_label else len(grid.cases), ok.shape)
    blocks = []
    for metric in grid.metrics:
        own, heading = numbers(metric, scores.empty), metric_heading(scores, metric)
        again = np.isinf(own[0]).any(axis=-1) & (ok > 0) & (scores.empty != "exclude")
        rest = numbers(metric, "exclude") if again.any() else own
        blocks.append((heading, (1 + again) * (grid.applies(metric) if by_label else 1), own, rest))

    def rows() -> Iterator[Sequence[Cell]]:
        for at, label in enumerate(grid.labels if by_label else [""]):
            for (heading, lines, *both), (row, method) in product(blocks, enumerate(grid.methods)):
                names = (heading, f"{heading} without empty masks")[: lines[row, at]]
                for name, (means, counts) in zip(names, both, strict=False):
                    yield label, name, method, *means[row, at].tolist(), *counts[row, at].tolist()

    counts = ("cases", "values", "misses", "false positives", "undefined", "errors")
    notes = empty_rules(scores)
    if average == "pooled" or (len(grid.labels) > 1 and not by_label):
        notes.append(f"Average '{average}': {AVERAGES[average]}.")
    table = table_of(
        "means-by-label" if by_label else "means",
        "Means by label" if by_label else "Means over all cases and labels",
        ("label", "metric", "method", *scores.settings.conventions, *counts),
        LazyRows(sum(int(block[1].sum()) for block in blocks), rows),
        signature(scores, average=average),
        *notes,
    )
    idle = {"false positives": not grid.has("false-positive").any(), "errors": not scores.errors}
    return table.without(label=not by_label, method=len(grid.methods) == 1, **idle)


def empty_rules(scores: Scores) -> list[str]:
    """Return the sentences that say which values were set by a rule, and not measured."""
    rules = [
        f"where {_CONDITIONS.get(condition, condition.replace('<', ' is under '))}, "
        + listed(
            f"{key} is {'undefined' if math.isnan(to) else f'{to:g}'}" for key, to in own.items()
        )
        for condition, own in scores.when.items()
    ]
    penalty = f"a miss lies {scores.empty} away; two empty masks are undefined"
    policy = f"the empty policy '{scores.empty}', {POLICIES.get(scores.empty, penalty)}."
    return (
        [f"By rule, {'; '.join(rules)}.", f"Otherwise, under {policy}"]
        if rules
        else [f"Under {policy}"]
    )


def problems_table(grid: Grid) -> Table:
    """Return every miss and false positive, and every pair that could not be scored."""

    def label(entry: Entry) -> str:
        whole_file = entry.score is None or entry.pair.prediction is None
        return entry.pair.organ or "all" if whole_file else entry.label

    found = (
        (entry.pair.method, entry.pair.case, label(entry), entry.status, entry.cause)
        for entry in grid.entries(~grid.has("ok") & ~grid.has("both-empty"))
    )
    title = "Misses, false positives, and files that could not be scored"
    names = ("method", "case", "label", "status", "cause")
    return table_of("misses", title, names, list(dict.fromkeys(found)))


def inputs_table(scores: Scores) -> Table:
    """Return the digest of every file."""
    files = {
        source.path: source.sha256 or None
        for role in ("reference", "prediction")
        for pair in scores.pairs
        if (source := getattr(pair, role))
    }
    note = "The digest of a detached header covers the header and then its data file."
    return table_of("inputs", "Input files", ("file", "sha256"), list(files.items()), (), note)
