"""What changed in which release of MONAI, MedPy and scikit-image, from real installs."""

from collections import defaultdict
from pathlib import Path

import maskgauge as mg
from maskgauge.cli.console import note
from maskgauge.core.table import Cell, Column, Table
from maskgauge.harness.drift.comparison import DRIFT, Step
from maskgauge.reporting.changes import example, explanation, require_complete

TITLE = "What changed in which release"

# Every release from the first of each list. Older ones of scikit-image have no wheel for
# Python 3.11.
RELEASES = {
    "monai": (
        "0.8.1 0.9.0 0.9.1 1.0.0 1.0.1 1.1.0 1.2.0 1.3.0 1.3.1 1.3.2 "
        "1.4.0 1.5.0 1.5.1 1.5.2 1.6.0 1.6.1 1.6.2"
    ),
    "medpy": "0.4.0 0.5.0 0.5.1 0.5.2",
    "scikit-image": "0.20.0 0.21.0 0.22.0 0.23.1 0.23.2 0.24.0 0.25.0 0.25.1 0.25.2 0.26.0",
}
# Its releases before 0.23 do not import on NumPy 2, and do not say so.
_BESIDE = {"scikit-image": ["numpy==1.26.4"]}


def measure(folder: Path) -> None:
    """Install each release, and compare it with the one before on the quick suite."""
    for library, versions in RELEASES.items():
        pins = [f"{library}=={version}" for version in versions.split()]
        comparison = mg.drift(pins, beside=_BESIDE.get(library, []), announce=note)
        require_complete(comparison)
        mg.save_comparison(comparison, folder / f"{library}.jsonl")


def tables(folder: Path) -> list[Table]:
    """Return each cause of drift, and the verdicts on each release."""
    comparisons = _comparisons(folder)
    steps = [step for each in comparisons.values() for step in each.steps]
    lines = list(dict.fromkeys(line for each in comparisons.values() for line in each.signature))
    return [_causes(steps, lines[:1]), _releases(steps, lines[:1])]


def findings(folder: Path) -> list[str]:
    """Return, for each library, the releases that changed an outcome."""
    sentences = []
    for library, comparison in _comparisons(folder).items():
        steps = comparison.steps
        span = f"{library} {steps[0].old_library.version} to {steps[-1].new_library.version}"
        later = dict.fromkeys(step.new for step in steps)
        changed = dict.fromkeys(step.new_library.version for step in steps if step.drifted)
        sentences.append(
            f"From {span}, {len(changed) or 'none'} of {len(later)} upgrades changed an outcome by "
            f"more than rounding{': to ' * bool(changed)}{', '.join(changed)}."
        )
    return sentences


def _comparisons(folder: Path) -> dict[str, mg.Comparison]:
    return {library: mg.load_comparison(folder / f"{library}.jsonl") for library in RELEASES}


def _causes(steps: list[Step], suite: list[str]) -> Table:
    adapters = defaultdict(list)
    for step in steps:
        for cause in step.causes:
            if cause.drifted:
                told = (", ".join(cause.metrics), explanation(cause).replace("`", ""))
                release = f"{step.distribution} {step.new_library.version}"
                adapters[release, *told, example(cause)].append(step.adapter)
    names = ("release", "adapter", "metrics", "what changed", "smallest example")
    drifted = tuple(step for step in steps if step.drifted)
    return Table(
        label="history",
        title="What changed from the release before",
        columns=[Column(name=name) for name in names],
        rows=[[release, ", ".join(each), *told] for (release, *told), each in adapters.items()],
        notes=["An example names a metric and a case of the quick suite."],
        signature=[*suite, *mg.Comparison(suite="", steps=drifted).signature[1:]],
    )


def _releases(steps: list[Step], suite: list[str]) -> Table:
    by_release = defaultdict(list)
    for step in steps:
        by_release[step.new].append(step)
    columns = {
        "drifted": DRIFT,
        **{name: (name,) for name in ("now supported", "rounding only", "unchanged")},
    }
    rows: list[list[Cell]] = []
    for own in by_release.values():
        step, new = own[0], own[0].new_library
        counts = [
            sum(each.counts[verdict] for each in own for verdict in each.counts if verdict in kinds)
            for kinds in columns.values()
        ]
        versions = [step.old_library.version, new.version, new.source, new.dependencies["numpy"]]
        rows.append([step.distribution, *versions, *counts])
    names = ("library", "from", "to", "source", "NumPy", *columns)
    return Table(
        label="history-releases",
        title="Outcomes by verdict, for each upgrade",
        columns=[Column(name=name) for name in names],
        rows=rows,
        notes=[
            "Source and NumPy are those of the later release. The counts are summed over the "
            "adapters that both releases support."
        ],
        signature=suite,
    )
