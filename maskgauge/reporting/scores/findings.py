"""A scoring's conclusions, as plain sentences with the weightiest first."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from maskgauge.datasets.io.image import PIXELS
from maskgauge.datasets.prepare.pairing import first_of
from maskgauge.datasets.results import Scores
from maskgauge.datasets.settings import GIVEN_UNIT
from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.datasets.statistics.ranking import Ranking
from maskgauge.reporting.scores.gaps import cliff_findings, gap_findings
from maskgauge.reporting.scores.libraries import library_findings
from maskgauge.reporting.scores.thin import thin_findings
from maskgauge.reporting.scores.verdicts import ranking_findings
from maskgauge.reporting.scores.words import Finding, counted, extent, listed, place

_MOST_NAMED = 3
_MOST_SENTENCES = 5


def findings(grid: Grid, rankings: Sequence[Ranking], overall: Sequence[Ranking]) -> list[Finding]:
    """Return every conclusion, and last what was scored."""
    scores = grid.scores
    return [
        *_errors(grid),
        *_absent_labels(scores),
        *_unshared_labels(grid),
        *_disjoint_labels(grid),
        *_default_spacing(scores),
        *ranking_findings(grid, rankings, overall),
        *gap_findings(scores, grid),
        *cliff_findings(scores),
        *thin_findings(grid),
        *library_findings(scores),
        *_empty_masks(grid, "false-positive", "false positive", "false positives"),
        *_empty_masks(grid, "miss", "miss", "misses"),
        *_notes(scores),
        Finding.of(0, f"Scored {extent(scores)}.", f"Distances are in {lengths(scores)}."),
    ]


def gist(found: Sequence[Finding]) -> list[str]:
    """Return the first sentence of the five weightiest findings, in their own order."""
    weightiest = sorted(range(len(found)), key=lambda at: -found[at].weight)[:_MOST_SENTENCES]
    return [found[at].gist for at in sorted(weightiest) if found[at].weight]


def lengths(scores: Scores) -> str:
    """Return the unit of the distances, and where the spacing came from."""
    if steps := scores.settings.spacing:
        spacing = f"the given spacing of {' x '.join(f'{step:g}' for step in steps)}"
        return (
            f"the unit of {spacing}"
            if scores.unit == GIVEN_UNIT
            else f"{scores.unit}, from {spacing}"
        )
    if scores.unit == PIXELS:
        return "pixels, as the files give no spacing"
    assumed = any(pair.unit_assumed for pair in scores.pairs)
    return f"{scores.unit}, from the headers{' (mm where they name no unit)' * assumed}"


def _notes(scores: Scores) -> list[Finding]:
    """What was paired or left out is always told, so a summary has it all as one sentence."""
    notes = [Finding.of(0, note) for note in scores.notes]
    for first in notes[:1]:
        clauses = re.sub(
            r"\. ([A-Z])(?=[a-z ])", lambda end: f"; {end[1].lower()}", " ".join(notes)
        )
        first.weight, first.gist = 9, clauses
    return notes


def _errors(grid: Grid) -> list[Finding]:
    failed = {id(entry.pair) for entry in grid.entries(grid.has("error"))}
    text = f"{len(failed):,} of {len(grid.scores.pairs):,} pairs could not be scored"
    effect = ", so the methods are not ranked" if len(grid.methods) > 1 else " and entered no mean"
    return [Finding.of(9, f"{text}{effect}.")] if failed else []


def _empty_masks(grid: Grid, status: str, one: str, several: str) -> list[Finding]:
    scores, entries = grid.scores, grid.entries(grid.has(status))
    if not entries:
        return []
    # A missing file is named once, however many labels it lacks.
    sizes = Counter(
        f"{place(scores, one, label=bool(one.pair.prediction or one.pair.organ))} ({one.cause})"
        for one in entries
    )
    named = list(sizes)[: _MOST_NAMED if len(sizes) <= _MOST_NAMED else 1]
    if rest := len(entries) - sum(sizes[name] for name in named):
        named.append(f"{rest:,} more")
    text = f"{counted(len(entries), one, several)}: {listed(named)}"
    absent = sum(pair.prediction is None for pair in scores.pairs) * (status == "miss")
    files = f"{counted(absent, 'prediction file is', 'prediction files are')} missing"
    if absent and rest:
        return [Finding.of(8, f"{text}; {files}.")]
    return [Finding.of(8 if absent else 5, f"{text}.", f"{files}." * bool(absent))]


def _default_spacing(scores: Scores) -> list[Finding]:
    """Point out headers that say what an array saved with ``np.eye(4)`` says."""
    paths = {
        pair.reference.path: None
        for pair in scores.pairs
        if pair.unit_assumed and set(pair.spacing) == {1}
    }
    metrics = scores.settings.parsed_metrics().values()
    if not paths or not any(one.needs_convention or one.unit("mm") for one in metrics):
        return []
    text = (
        f"The spacing of {first_of([*paths])} is 1 with no unit and was read as 1 mm: check it, "
        "for a file saved without its geometry says the same."
    )
    return [Finding.of(6, text)]


def _disjoint_labels(grid: Grid) -> list[Finding]:
    """Point out a method whose masks mostly lie apart from the reference's."""
    for method, entries in grid.scores.entries.items():
        own = zip(entries, grid.has("ok")[grid.methods.index(method)].tolist(), strict=True)
        shared = [one.score.shared_voxels for one, ok in own if ok and one.score]
        if shared.count(0) > len(shared) / 2:
            text = (
                f"In {shared.count(0):,} of {counted(len(shared), 'result')}, {method} does not "
                "overlap the reference at all: check that both number and orient labels alike."
            )
            return [Finding.of(8, text)]
    return []


def _absent_labels(scores: Scores) -> list[Finding]:
    """Point out --labels that were written for another numbering."""
    present = {value for pair in scores.pairs for value in pair.present}
    named = {value for values in scores.settings.labels.values() for value in values}
    absent, unused = ([*map(str, sorted(some))] for some in (named - present, present - named))
    if not (absent and 0 < len(unused) <= _MOST_NAMED):
        return []
    text = f"--labels names {listed(absent)}, which no file holds, and leaves out {listed(unused)}."
    return [Finding.of(8, text, "Check that it follows this dataset's numbering.")]


def _unshared_labels(grid: Grid) -> list[Finding]:
    """Point out classes that a method seems to merge, or to number otherwise (BraTS's 3 was 4)."""
    found = []
    for row, (method, entries) in enumerate(grid.scores.entries.items()):
        ok, false = grid.has("ok")[row], grid.has("false-positive")[row]
        missed = (entries[at] for at in np.flatnonzero(grid.has("miss")[row]))
        shared, given = (
            {grid.labels[at] for at in set(grid.label[some].tolist())} for some in (ok, ok | false)
        )
        wanted = shared | {one.label for one in missed if one.pair.prediction}
        own, theirs = (
            sorted(filter(str.isdigit, some), key=int) for some in (given - wanted, wanted - given)
        )
        if own and len(own) == len(theirs) <= _MOST_NAMED:
            renames = ",".join(f"{old}={new}" for old, new in zip(own, theirs, strict=True))
            found.append(
                f"Only {method} has label {listed(own)}, and only the reference {listed(theirs)}: "
                f"if they are one class, pass --map {renames}."
            )
        elif theirs and given == {"1"} and not grid.scores.settings.labels and "1" in wanted:
            found.append(
                f"{method} has only label 1, so the reference's other labels are misses: "
                f"if it outlines them all, pass --labels all={','.join(['1', *theirs])}."
            )
    return [Finding.of(8 if at == 0 else 0, text) for at, text in enumerate(found)]
