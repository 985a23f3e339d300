"""The tables of a scoring's values: every row, the means, and what went in."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from maskgauge.core.empty import POLICIES
from maskgauge.core.table import Cell, Column, Table
from maskgauge.datasets.ranking import defined_mean
from maskgauge.datasets.results import Entry, Scores
from maskgauge.reporting.scores.words import metric_heading, names_of, signature, table_of, unit_of

ROW_COLUMNS = ("method", "case", "label", "convention", "metric", "value", "status")


def rows_table(scores: Scores) -> Table:
    """Return one row for each method, case, label, convention and metric."""
    settings = scores.settings
    units = {metric: unit_of(scores, metric) for metric in settings.metrics}
    entries = scores.every_entry()
    values = scores.values(scores.empty).reshape(len(entries), -1)
    keys = list(product(settings.conventions, settings.metrics))
    rows = []
    for entry, own in zip(entries, values, strict=True):
        names, status, cause = names_of(entry), entry.status, entry.cause
        cliffs = entry.score.cliffs if entry.score else ()
        notes = {(one.convention, one.metric): "on a cliff" for one in cliffs}
        for key, value in zip(keys, own.tolist(), strict=True):
            library = _library_cells(entry, *key) if settings.adapters else ()
            rest = (units[key[1]], scores.empty, notes.get(key, cause), *library)
            rows.append((*names, *key, value, status, *rest))
    library_columns = ("library_value", "library_note") if settings.adapters else ()
    columns = (*ROW_COLUMNS, "unit", "empty", "note", *library_columns)
    return table_of(scores, "scores", "Every value", columns, rows)


def _library_cells(entry: Entry, adapter: str, metric: str) -> tuple[Cell, str]:
    given = entry.score.libraries.get(adapter, {}).get(metric, "") if entry.score else ""
    return (None, given) if isinstance(given, str) else (given, "")


def means_table(scores: Scores, *, by_label: bool) -> Table:
    """Return each metric's mean under each convention, with the counts behind it.

    A mean that a miss makes infinite is followed by the mean of the rest.
    """
    settings, statuses = scores.settings, scores.statuses
    values = {policy: scores.values(policy) for policy in {scores.empty, "exclude"}}
    methods, first = list(scores.entries), next(iter(scores.entries.values()))
    groups: dict[str, list[int]] = {}
    for index, entry in enumerate(first):
        groups.setdefault(entry.label if by_label else "", []).append(index)

    def rows_of(method: int, members: list[int], metric: int) -> Iterator[list[Cell]]:
        status = statuses[method, members]
        errors = int((status == "error").sum())
        for policy in dict.fromkeys([scores.empty, "exclude"]):
            own = values[policy][method, members, :, metric]
            means = [defined_mean(column) for column in own.T]
            undefined = int(np.isnan(own).any(axis=1).sum()) - errors
            cases = len({first[index].pair.case for index in members})
            counts = [
                cases,
                len(members) - errors - undefined,
                int((status == "miss").sum()),
                undefined,
                errors,
            ]
            heading = metric_heading(scores, settings.metrics[metric])
            heading += "" if policy == scores.empty else " without misses"
            yield [heading, methods[method], *means, *counts]
            if not (any(map(math.isinf, means)) and (status == "ok").any()):
                return

    counts = ("cases", "values", "misses", "undefined", "errors")
    names = ("label", "metric", "method", *settings.conventions, *counts)
    policy = f"Empty policy '{scores.empty}': {policy_meaning(scores.empty)}."
    table = Table(
        label="means-by-label" if by_label else "means",
        title="Means by label" if by_label else "Means over all cases and labels",
        columns=[Column(name=name) for name in names],
        rows=[
            (label, *row)
            for label, members in groups.items()
            for metric in range(len(settings.metrics))
            for method in range(len(methods))
            for row in rows_of(method, members, metric)
        ],
        notes=[policy],
        signature=signature(scores),
    )
    return table.without(label=not by_label, method=len(methods) == 1, errors=not scores.errors)


def policy_meaning(policy: str) -> str:
    return POLICIES.get(policy, f"a miss lies {policy} away; two empty masks are undefined")


def problems_table(scores: Scores) -> Table:
    """Return every miss, and every pair that could not be scored."""

    def label(entry: Entry) -> str:
        whole_file = entry.score is None or entry.pair.prediction is None
        return entry.pair.organ or "all" if whole_file else entry.label

    found = (
        (entry.pair.method, entry.pair.case, label(entry), entry.status, entry.cause)
        for entry in scores.every_entry()
        if entry.status in ("miss", "error")
    )
    return Table(
        label="misses",
        title="Misses, and files that could not be scored",
        columns=[Column(name=name) for name in ("method", "case", "label", "status", "cause")],
        rows=list(dict.fromkeys(found)),
    )


def inputs_table(scores: Scores) -> Table:
    """Return the digest of every file."""
    files = {
        source.path: source.sha256 or None
        for role in ("reference", "prediction")
        for pair in scores.pairs
        if (source := getattr(pair, role))
    }
    return Table(
        label="inputs",
        title="Input files",
        columns=[Column(name="file"), Column(name="sha256")],
        rows=list(files.items()),
        notes=["The digest of a detached header covers the header and then its data file."],
    )
