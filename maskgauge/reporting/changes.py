"""A comparison as a few lines, as Markdown for a pull request, and as tables."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from maskgauge.adapters.table import REFERENCE
from maskgauge.core.errors import MaskgaugeError
from maskgauge.core.table import Column, Table
from maskgauge.harness.drift.comparison import DRIFT, Cause, Change, Comparison, Step, Verdict
from maskgauge.harness.drift.conditions import ANYWHERE
from maskgauge.harness.runs.run import shown
from maskgauge.reporting.formats import markdown_text, printable, wrapped

_MOST_NAMES = 6


def require_complete(comparison: Comparison) -> None:
    """Raise if a library could not be compared."""
    if comparison.not_compared:
        raise MaskgaugeError(
            f"could not compare {', '.join(map(shown, comparison.not_compared))}: "
            "measure it on both sides, or choose the others with --adapters"
        )


def comparison_tables(comparison: Comparison) -> list[Table]:
    """Return ``verdicts``, ``causes`` if there are any, and last, ``changes``, even if empty."""
    verdicts = Table(
        label="verdicts",
        title="How many outcomes got each verdict",
        columns=[
            Column(name=name)
            for name in ("implementation", "from", "to", "tolerance", *get_args(Verdict))
        ],
        rows=[
            [shown(step.name), step.old, step.new, f"{step.tolerance:g}"]
            + [step.counts[verdict] for verdict in get_args(Verdict)]
            for step in comparison.steps
        ],
        notes=_not_compared(comparison),
        signature=comparison.signature,
    )
    causes = _causes_table(comparison)
    return [verdicts, *([causes] if causes.rows else []), comparison.table()]


def _causes_table(comparison: Comparison) -> Table:
    """Return one row for each cause, with its smallest example."""
    names = ("implementation", "from", "to", "metrics", "change", "cause", "outcomes", "example")
    return Table(
        label="causes",
        title="What changed, by cause",
        columns=[Column(name=name) for name in names],
        rows=[
            [
                *(shown(step.name), step.old, step.new, ", ".join(cause.metrics)),
                *(_transitions(cause), cause.description.replace("`", "")),
                *(len(cause.changes), example(cause)),
            ]
            for step in comparison.steps
            for cause in step.causes
        ],
        signature=comparison.signature,
    )


def comparison_text(comparison: Comparison) -> str:
    """Return the verdict, a few lines for each step, and then a script for each cause of drift."""
    blocks = ["\n".join(map(wrapped, _opening(comparison)))]
    scripts = _scripts(comparison)
    numbers = {key: f"[{number}] " for number, key in enumerate(scripts, start=1)}
    for sides, libraries in _outline(comparison).items():
        lines = [wrapped(sides)]
        for imported, steps in libraries.items():
            lines.append(wrapped(imported, "  "))
            for step in steps:
                lines.append(wrapped(_counts(step), "    "))
                for cause in step.causes:
                    lead = f"      {numbers.get(_key(step, cause), '- ')}"
                    first, *rest = _sentences(cause)
                    lines.append(wrapped(first, lead))
                    lines += [wrapped(each, " " * len(lead)) for each in rest]
        blocks.append("\n".join(lines))
    blocks += [
        f"# {numbers[key]}{printable(_script_title(step, cause))}\n{cause.snippet.rstrip()}"
        for key, (step, cause) in scripts.items()
    ]
    return "\n\n".join(blocks) + "\n"


def comparison_markdown(comparison: Comparison) -> str:
    """Return the same as `comparison_text`, with the scripts folded away."""
    verdict, *rest = map(markdown_text, _opening(comparison))
    blocks = [f"### {verdict}", *rest]
    for sides, libraries in _outline(comparison).items():
        blocks.append(f"#### {markdown_text(sides)}")
        for imported, steps in libraries.items():
            blocks.append(f"**{markdown_text(imported)}**")
            for step in steps:
                blocks += [markdown_text(_counts(step)), *map(_item, step.causes)]
    return "\n\n".join(blocks) + "\n"


def _item(cause: Cause) -> str:
    item = "- " + markdown_text(" ".join(_sentences(cause)).replace("`", ""))
    if not (cause.drifted and cause.snippet):
        return item
    fence = "```" + max(re.findall("`*", cause.snippet), key=len)
    folded = f"{fence}python\n{cause.snippet}{fence}"
    details = f"<details><summary>Repeat it</summary>\n\n{folded}\n\n</details>"
    return f"{item}\n\n{textwrap.indent(details, '  ')}"


def _outline(comparison: Comparison) -> dict[str, dict[str, list[Step]]]:
    """Group the steps by their two sides, and then by what was imported."""
    outline: dict[str, dict[str, list[Step]]] = {}
    for step in _merged(comparison.steps):
        sides = f"{step.old} → {step.new}"
        outline.setdefault(sides, {}).setdefault(_imported(step), []).append(step)
    return outline


def _key(step: Step, cause: Cause) -> tuple[object, ...]:
    """Return what a cause has in common with itself, seen through another adapter."""
    first = cause.changes[0]
    return step.old, step.new, step.distribution, first.key, str(first.old), str(first.new)


def _scripts(comparison: Comparison) -> dict[tuple[object, ...], tuple[Step, Cause]]:
    scripts: dict[tuple[object, ...], tuple[Step, Cause]] = {}
    for step in comparison.steps:
        for cause in step.causes:
            if cause.drifted and cause.snippet:
                scripts.setdefault(_key(step, cause), (step, cause))
    return scripts


def _opening(comparison: Comparison) -> list[str]:
    steps = comparison.steps
    compared = sum(sum(step.counts.values()) - step.counts["not comparable"] for step in steps)
    changed = sum(step.counts[verdict] for step in steps for verdict in DRIFT)
    if changed:
        lines = [f"Drift: {changed:,} of {compared:,} outcomes changed."]
        if len({(step.old, step.new) for step in steps}) > 1:
            lines.append(f"The first to change is {next(s.new for s in steps if s.drifted)}.")
    elif comparison.not_compared:
        lines = [f"Incomplete: {compared:,} outcomes agree, but a library was not compared."]
    else:
        lines = [f"No drift in {compared:,} outcomes."]
    if cases := list(dict.fromkeys(name for step in steps for name in step.incomparable)):
        lines.append(f"Not comparable, as they differ or are on one side only: {_some(cases)}.")
    return [*lines, *_not_compared(comparison)]


def _not_compared(comparison: Comparison) -> list[str]:
    return [f"{shown(it)} was not compared: {why}." for it, why in comparison.not_compared.items()]


def _merged(steps: Sequence[Step]) -> list[Step]:
    """Count maskgauge's many conventions as one step, apart from those that changed."""
    quiet = [step for step in steps if step.adapter == REFERENCE.name and not step.causes]
    if not quiet:
        return list(steps)
    counts = {verdict: sum(step.counts[verdict] for step in quiet) for verdict in quiet[0].counts}
    return [
        *(step for step in steps if step not in quiet),
        replace(quiet[0], name=REFERENCE.name, counts=counts),
    ]


def _counts(step: Step) -> str:
    verdicts = sorted(step.counts, key=lambda verdict: verdict not in DRIFT)
    counts = [f"{step.counts[each]:,} {each}" for each in verdicts if step.counts[each]]
    return f"{shown(step.name)}: {', '.join(counts)} (tolerance {step.tolerance:g})"


def _imported(step: Step) -> str:
    """Say what was really imported, and what else differs between the two sides."""
    old, new = step.old_library, step.new_library
    # A function has a digest, but no version.
    first, second = (f"{each.version} ({each.source[:8]})".strip() for each in (old, new))
    sides = f"{first} on both sides" if first == second else f"{first} → {second}"
    parts = [f"{step.distribution} {sides}"]
    before, after = ({"Python": each.python, **each.dependencies} for each in (old, new))
    parts += [
        f"{name} {version} → {after[name]}"
        for name, version in before.items()
        if after.get(name, version) != version
    ]
    return "; ".join(parts)


def _sentences(cause: Cause) -> list[str]:
    cases = len({change.case for change in cause.changes})
    told = f"{', '.join(cause.metrics)}: {explanation(cause)} ({cases} case{'s' * (cases > 1)})."
    if not cause.drifted:
        return [told]
    sentences = [told, f"Smallest: {example(cause)}."]
    moved = [each for each in cause.changes if each.verdict == "value changed"]
    largest = max(moved, key=lambda each: abs(each.new.value - each.old.value), default=None)
    if largest and largest is not cause.changes[0]:
        sentences.append(f"Largest change: {_told(largest)}.")
    return sentences


def explanation(cause: Cause) -> str:
    """Say what became of the outcomes, and where or why."""
    what, why = _transitions(cause), cause.description
    if why.startswith(ANYWHERE):
        return what + why.removeprefix(ANYWHERE)
    if why.startswith("where "):
        return f"{what} {why}"
    return why if what == "value changed" else f"{what}; {why}"


def _transitions(cause: Cause) -> str:
    kinds = Counter(
        change.transition if change.verdict == "kind changed" else change.verdict
        for change in cause.changes
    )
    return _some([kind for kind, _ in kinds.most_common()])


def example(cause: Cause) -> str:
    """Return the change on the smallest input."""
    return _told(cause.changes[0])


def _told(change: Change) -> str:
    return f"{change.metric} of {change.case}, {change.old} → {change.new}"


def _script_title(step: Step, cause: Cause) -> str:
    change = cause.changes[0]
    return f"{change.metric}: {change.old} with {step.old}, {change.new} with {step.new}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")
