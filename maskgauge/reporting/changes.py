"""A comparison as a few lines, as Markdown for a pull request, and as tables."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from maskgauge.adapters.table import REFERENCE
from maskgauge.core.errors import MaskgaugeError
from maskgauge.core.table import Column, Table
from maskgauge.harness.benchmark import Adapters
from maskgauge.harness.comparison import DRIFT, Cause, Comparison, Step, Verdict
from maskgauge.harness.run import Run
from maskgauge.harness.verdicts import check
from maskgauge.reporting.formats import markdown_text, printable

_WIDTH = 100
_MOST_NAMES = 6


def assert_no_drift(
    baseline: str | Path | Run, *, adapters: Adapters | None = None, tolerance: float | None = None
) -> None:
    """Fail a test if today's libraries give other values than those saved in `baseline`.

    The parameters are those of `check`.

    Raises
    ------
    AssertionError
        If anything drifted. The message says what, why, and how to repeat it.
    MaskgaugeError
        If the baseline is missing or damaged, or a library is missing or will not import.
    """
    __tracebackhide__ = True
    comparison = check(baseline, adapters=adapters, tolerance=tolerance)
    if comparison.drifted:
        raise AssertionError(comparison_text(comparison))
    require_complete(comparison)


def require_complete(comparison: Comparison) -> None:
    """Raise if a library could not be compared."""
    if comparison.not_compared:
        raise MaskgaugeError(
            f"could not compare {', '.join(comparison.not_compared)}: "
            "measure it on both sides, or choose the others with --adapters"
        )


def comparison_tables(comparison: Comparison) -> list[Table]:
    """Return the tables that have rows: ``verdicts``, ``causes``, and last, every change."""
    verdicts = Table(
        label="verdicts",
        title="How many outcomes got each verdict",
        columns=[
            Column(name=name)
            for name in ("implementation", "from", "to", "tolerance", *get_args(Verdict))
        ],
        rows=[
            [step.name, step.old, step.new, f"{step.tolerance:g}", *step.counts.values()]
            for step in comparison.steps
        ],
        notes=_not_compared(comparison),
        signature=comparison.signature,
    )
    tables = [verdicts, causes_table(comparison), comparison.table()]
    return [table for table in tables if table.rows]


def causes_table(comparison: Comparison) -> Table:
    """Return one row for each cause, with its smallest example."""
    names = ("implementation", "from", "to", "metrics", "change", "cause", "outcomes", "example")
    return Table(
        label="causes",
        title="What changed, by cause",
        columns=[Column(name=name) for name in names],
        rows=[
            [
                *(step.name, step.old, step.new, ", ".join(cause.metrics), _transitions(cause)),
                *(cause.description.replace("`", ""), len(cause.changes), _example(cause)),
            ]
            for step in comparison.steps
            for cause in step.causes
        ],
        signature=comparison.signature,
    )


def comparison_text(comparison: Comparison) -> str:
    """Return the verdict, a few lines for each step, and then a script for each cause of drift."""

    def wrapped(text: str, lead: str = "") -> str:
        return textwrap.fill(
            printable(text),
            _WIDTH,
            initial_indent=lead,
            subsequent_indent=" " * len(lead),
            break_on_hyphens=False,
            break_long_words=False,
        )

    blocks = ["\n".join(map(wrapped, _opening(comparison)))]
    scripts: list[str] = []
    for step in _merged(comparison.steps):
        lines = [wrapped(_heading(step)), *(wrapped(line, "  ") for line in _details(step))]
        for cause in step.causes:
            lead = "  - "
            if cause.drifted and cause.snippet:
                lead = f"  [{len(scripts) + 1}] "
                remark = f"# {lead.strip()} {printable(_script_title(step, cause))}"
                scripts.append(f"{remark}\n{cause.snippet.rstrip()}")
            lines.append(wrapped(_sentence(cause), lead))
        blocks.append("\n".join(lines))
    return "\n\n".join([*blocks, *scripts]) + "\n"


def comparison_markdown(comparison: Comparison) -> str:
    """Return the same as `comparison_text`, with the scripts folded away."""
    verdict, *rest = map(markdown_text, _opening(comparison))
    blocks = [f"### {verdict}", *rest]
    for step in _merged(comparison.steps):
        blocks += [f"**{markdown_text(_heading(step))}**", *map(markdown_text, _details(step))]
        for cause in step.causes:
            blocks.append("- " + markdown_text(_sentence(cause).replace("`", "")))
            if cause.drifted and cause.snippet:
                fence = "```" + max(re.findall("`*", cause.snippet), key=len)
                folded = f"{fence}python\n{cause.snippet}{fence}"
                details = f"<details><summary>Repeat it</summary>\n\n{folded}\n\n</details>"
                blocks.append(textwrap.indent(details, "  "))
    return "\n\n".join(blocks) + "\n"


def _opening(comparison: Comparison) -> list[str]:
    steps = comparison.steps
    compared = sum(sum(step.counts.values()) - step.counts["not comparable"] for step in steps)
    changed = sum(step.counts[verdict] for step in steps for verdict in DRIFT)
    if changed:
        lines = [f"Drift: {changed:,} of {compared:,} outcomes changed."]
        if len({step.new for step in steps}) > 1:
            lines.append(f"The first to change is {next(s.new for s in steps if s.drifted)}.")
    elif comparison.not_compared:
        lines = [f"Incomplete: {compared:,} outcomes agree, but a library was not compared."]
    else:
        lines = [f"No drift in {compared:,} outcomes."]
    return [*lines, *_not_compared(comparison)]


def _not_compared(comparison: Comparison) -> list[str]:
    return [f"{name} was not compared: {why}." for name, why in comparison.not_compared.items()]


def _merged(steps: Sequence[Step]) -> list[Step]:
    """Count the reference's many conventions as one step, apart from those that changed."""
    quiet = [step for step in steps if step.adapter == REFERENCE.name and not step.causes]
    if not quiet:
        return list(steps)
    counts = {verdict: sum(step.counts[verdict] for step in quiet) for verdict in quiet[0].counts}
    return [
        *(step for step in steps if step not in quiet),
        replace(quiet[0], name=REFERENCE.name, counts=counts),
    ]


def _heading(step: Step) -> str:
    return f"{step.name}: {step.old} → {step.new}: {'drift' if step.drifted else 'no drift'}"


def _details(step: Step) -> list[str]:
    counts = [f"{count:,} {verdict}" for verdict, count in step.counts.items() if count]
    lines = [f"{', '.join(counts)} (relative tolerance {step.tolerance:g}).", _environment(step)]
    if step.incomparable:
        lines.append(f"Cases that differ, or are on one side only: {_some(step.incomparable)}.")
    return lines


def _environment(step: Step) -> str:
    """Say what was really imported, and what else differs between the two sides."""
    old, new = step.old_library, step.new_library
    if (old.version, old.source) == (new.version, new.source):
        parts = [f"{step.distribution} {old.version} ({old.source[:8]}) on both sides"]
    else:
        sides = (f"{each.version} ({each.source[:8]})" for each in (old, new))
        parts = [f"{step.distribution} {' → '.join(sides)}"]
    before, after = ({"Python": each.python, **each.dependencies} for each in (old, new))
    parts += [
        f"{name} {version} → {after[name]}"
        for name, version in before.items()
        if after.get(name, version) != version
    ]
    return f"Imported {'; '.join(parts)}."


def _sentence(cause: Cause) -> str:
    cases = len({change.case for change in cause.changes})
    what, why = _transitions(cause), cause.description
    if why.startswith(("where ", "on ")):
        why = f"{what} {why}"
    elif what != "value changed":
        why = f"{what}; {why}"
    return (
        f"{', '.join(cause.metrics)}: {why} "
        f"({cases} case{'s' * (cases > 1)}). Smallest: {_example(cause)}."
    )


def _transitions(cause: Cause) -> str:
    kinds = Counter(
        change.transition if change.verdict == "kind changed" else change.verdict
        for change in cause.changes
    )
    return _some([kind for kind, _ in kinds.most_common()])


def _example(cause: Cause) -> str:
    change = cause.changes[0]
    return f"{change.metric} of {change.case}, {change.old} → {change.new}"


def _script_title(step: Step, cause: Cause) -> str:
    change = cause.changes[0]
    return f"{change.metric}: {change.old} with {step.old}, {change.new} with {step.new}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")
