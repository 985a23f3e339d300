"""The real libraries' values on a dataset, held to maskgauge's under their conventions."""

from collections import Counter
from collections.abc import Iterator

from maskgauge.core.table import Table
from maskgauge.datasets.results import Entry, Scores
from maskgauge.reporting.scores.words import Finding, counted, place, signature, table_of

_VERDICTS = ("equal", "different", "failed", "unsupported", "other on empty")


def _verdicts(scores: Scores, name: str) -> Iterator[tuple[str, Entry, str, float | str]]:
    """Yield the verdict, entry, metric and library's answer for each value that it was asked."""
    for entry in scores.every_entry():
        if entry.score is None:
            continue
        for metric, given in entry.score.libraries.get(name, {}).items():
            if isinstance(given, str):
                verdict = "unsupported" if given.startswith("unsupported") else "failed"
            else:
                verdict = "equal" if scores.agrees(entry, name, metric) else "different"
            if entry.score.empty_masks and verdict in ("different", "failed"):
                verdict = "other on empty"
            yield verdict, entry, metric, given


def library_faults(scores: Scores) -> list[str]:
    """Return a sentence for each library that departs from its convention on non-empty masks."""
    return [
        f"The real {name} departs from its convention on {count}, such as {metric} of "
        f"{place(scores, entry)}: {given} against {entry.score.held_to(name, metric)}."
        for name, count, entry, metric, given in _examples(scores, "different")
        if entry.score
    ]


def library_failures(scores: Scores) -> list[str]:
    """Return a sentence for each library that gave no value for some non-empty masks."""
    return [
        f"The real {name} could not run on {count}, such as {metric} of {place(scores, entry)}: "
        f"{str(reason).rstrip('.')}."
        for name, count, entry, metric, reason in _examples(scores, "failed")
    ]


def _examples(scores: Scores, verdict: str) -> Iterator[tuple[str, str, Entry, str, float | str]]:
    for name in scores.libraries:
        if found := [one[1:] for one in _verdicts(scores, name) if one[0] == verdict]:
            yield name, counted(len(found), "value"), *found[0]


def library_findings(scores: Scores) -> list[Finding]:
    equal = sum(one[0] == "equal" for name in scores.libraries for one in _verdicts(scores, name))
    agreement = f"The real libraries give the same values: {equal:,} were compared and are equal."
    faults = [Finding.of(9, text) for text in (*library_faults(scores), *library_failures(scores))]
    own = [Finding.of(8, text) for text in _own_choices(scores)]
    return faults + own or [Finding.of(7, agreement)] * bool(equal)


def _own_choices(scores: Scores) -> Iterator[str]:
    """Yield a sentence for each library that rightly gives other values than those reported."""
    for name in scores.libraries:
        found = [
            f"{metric} of {place(scores, entry)}: {given:.4g} against "
            f"{entry.score.values[name][metric]:.4g}"
            for verdict, entry, metric, given in _verdicts(scores, name)
            if verdict == "equal" and entry.score and metric in entry.score.expected.get(name, {})
        ]
        if found:
            yield (
                f"The real {name} has its own choice of lesions, axes or unit, which changes "
                f"{counted(len(found), 'value')}, such as {found[0]} here. `maskgauge list` shows "
                "its lesions, for --lesions."
            )


def libraries_table(scores: Scores) -> Table:
    """Return how many of each library's values equal maskgauge's."""
    counts = {name: Counter(one[0] for one in _verdicts(scores, name)) for name in scores.libraries}
    rows: list[tuple[str | int, ...]] = [
        (name, library.version, *(counts[name][verdict] for verdict in _VERDICTS))
        for name, library in scores.libraries.items()
    ]
    title = "The real libraries against maskgauge, in values"
    note = "Other on empty: a mask is empty, and the library raises or has its own policy."
    names = ("adapter", "version", *_VERDICTS)
    return table_of("libraries", title, names, rows, signature(scores), note)
