"""An audit as text for a person."""

import textwrap

from maskgauge.core.outcome import Outcome
from maskgauge.harness.audit.naming import Naming
from maskgauge.harness.audit.result import Audit, Finding, dimensions
from maskgauge.harness.snippet import spelled
from maskgauge.reporting.formats import printable, wrapped

_HEADINGS = {
    "trap": "Traps (not faults: the input is open to another reading)",
    "definition": "Different definitions (not faults)",
    "refusal": "Refusals (not faults)",
    "tie": "Rounding ties (not faults)",
}


def audit_text(audit: Audit) -> str:
    """Return the convention, each fault with its snippet, the other notes, and a verdict."""
    version = (
        "" if audit.is_function else f" ({audit.adapter.distribution} {audit.library.version})"
    )
    calls = [f"  {name} is called as: {code}" for name, code in (audit.calls or {}).items()]
    blocks = ["\n".join([f"Audit of {audit.adapter.name}{version}", *calls]), _convention(audit)]
    for number, each in enumerate(audit.faults, 1):
        lines = [_wrapped(f"Fault {number}, {each.kind}: {each.summary}", ""), *_example(each)]
        lines += [_wrapped(f"Known cause: {each.known.cause}")] if each.known else []
        blocks += ["\n".join(lines), textwrap.indent(each.snippet.rstrip(), "    ")]
        blocks += _large(each, "  ")
    for verdict, heading in _HEADINGS.items():
        if notes := [each for each in audit.notes if each.verdict == verdict]:
            blocks.append("\n".join([heading, *(line for each in notes for line in _note(each))]))
    for gone in audit.gone:
        versions = ", ".join(name + wanted for name, wanted in gone.versions.items())
        blocks.append(_wrapped(f"Gone: {gone.kind}, listed for {versions}, was not found.", ""))
    count = len(audit.faults)
    blocks.append(f"{count or 'No'} fault{'' if count == 1 else 's'} found.\n{audit.signature}")
    return "\n".join(map(printable, "\n\n".join(blocks).expandtabs().split("\n"))) + "\n"


def _convention(audit: Audit) -> str:
    found = audit.convention
    stated = " ".join(f"{field}={value}" for field, value in (found or {}).items() if value)
    lines = [f"Convention: {stated or ('none known' if found is None else 'any')}"]
    if found and stated:
        if free := [field for field, value in found.items() if value is None]:
            lines.append(_wrapped(f"Left open, since its values cannot tell: {', '.join(free)}"))
        lines.append(_wrapped(f"Shared with: {', '.join(audit.libraries) or 'no other library'}"))
    plain = [each for each in audit.namings if _is_plain(each) and found]
    for where in dict.fromkeys(map(dimensions, plain)):
        names = ", ".join(str(each.metric) for each in plain if dimensions(each) == where)
        lines.append(_wrapped(f"As named, in {where}: {names}"))
    for each in audit.namings:
        if each not in plain:
            lines += _naming(each)
    return "\n".join(lines)


def _is_plain(naming: Naming) -> bool:
    """Whether the convention's line says all that there is to say of it."""
    nearest = naming.nearest
    return len(naming.fits) == 1 and nearest.formula == str(naming.metric) and not nearest.slab


def _naming(naming: Naming) -> list[str]:
    start, nearest = f"{naming.metric} in {dimensions(naming)}", naming.nearest
    if not naming.fits:
        return [_wrapped(f"{start}: none known. The nearest is {nearest}")]
    if nearest.formula == str(naming.metric) and not nearest.choices:
        return [_wrapped(f"{start}: {nearest}")]
    if nearest.formula != str(naming.metric):
        one_way = ", which is one-directional" if nearest.metric.direction else ""
        start += f" is really {nearest.formula}{one_way}"
    if len(naming.fits) == 1:
        return [_wrapped(f"{start}: {nearest}" if nearest.choices else start)]
    return [_wrapped(f"{start}: any of"), *(_wrapped(str(each), " " * 4) for each in naming.fits)]


def _example(finding: Finding, indent: str = "  ", lead: str = "") -> list[str]:
    mask, metrics = finding.pair.reference, finding.metrics
    text = f"{lead}{metrics[0]} on {'×'.join(map(str, mask.shape))} {mask.dtype} masks: "
    if finding.verdict == "refusal":
        text += finding.got.reason
    elif finding.kind == "mutation":
        text += "they differ after the call"
    else:
        text += f"got {finding.got.reason or finding.got}, expected {expectation(finding.expected)}"
        text += ", as with the masks swapped" if finding.kind == "asymmetry" else ""
    text += f" (also {', '.join(metrics[1:])})" if metrics[1:] and not lead else ""
    more = _example(finding.large, indent, "It matters more for ") if finding.large else []
    return [_wrapped(text, indent), *more]


def _large(finding: Finding, indent: str) -> list[str]:
    """Return the blocks that show the masks on which a finding does most harm."""
    if not (large := finding.large):
        return []
    return [
        f"{indent}The masks where it matters more:",
        textwrap.indent(spelled(large.pair), indent + "  "),
    ]


def expectation(expected: float | str) -> str:
    return expected if isinstance(expected, str) else str(Outcome(value=expected))


def _note(finding: Finding) -> list[str]:
    lines = [_wrapped(f"{finding.kind}: {finding.summary}")]
    if finding.kind != "voxels":
        lines += _example(finding, " " * 4)
    if finding.kind == "unknown":
        lines += ["", textwrap.indent(finding.snippet, " " * 6)]
    return lines + _large(finding, " " * 4)


def _wrapped(text: str, indent: str = "  ") -> str:
    return wrapped(text, indent, indent + "  ")
