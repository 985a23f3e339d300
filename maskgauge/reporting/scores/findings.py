"""A scoring's conclusions, as plain sentences with the weightiest first."""

from collections import Counter
from collections.abc import Sequence

from maskgauge.datasets.io.image import PIXELS
from maskgauge.datasets.prepare.pairing import first_of
from maskgauge.datasets.ranking import Ranking
from maskgauge.datasets.results import Scores
from maskgauge.datasets.scoring import GIVEN_UNIT
from maskgauge.reporting.scores.gaps import cliff_findings, gap_findings
from maskgauge.reporting.scores.libraries import library_findings
from maskgauge.reporting.scores.rankings import ranking_findings
from maskgauge.reporting.scores.words import counted, listed, place

_MOST_NAMED = 3


def findings(scores: Scores, rankings: Sequence[Ranking]) -> list[str]:
    """Return every conclusion, and last what was scored."""
    return [
        *_errors(scores),
        *_absent_labels(scores),
        *_unshared_labels(scores),
        *_disjoint_labels(scores),
        *_default_spacing(scores),
        *ranking_findings(scores, rankings),
        *gap_findings(scores),
        *cliff_findings(scores),
        *library_findings(scores),
        *_misses(scores),
        *scores.notes,
        f"Scored {extent(scores)}. Distances are in {lengths(scores)}.",
    ]


def extent(scores: Scores) -> str:
    """Return how many methods, cases and labels there are."""
    labels = {entry.label for entry in scores.every_entry()}
    axes = "/".join(sorted({f"{len(pair.shape)}D" for pair in scores.pairs if pair.shape}))
    return (
        f"{counted(len(scores.entries), 'method')} on {counted(len(scores.cases), 'case')} "
        f"in {axes}, with {counted(len(labels), 'label')}"
    )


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


def _errors(scores: Scores) -> list[str]:
    failed = {id(entry.pair) for entry in scores.every_entry() if entry.status == "error"}
    text = (
        f"{len(failed):,} of {len(scores.pairs):,} pairs could not be scored and entered no mean."
    )
    if len(scores.entries) > 1:
        text += " The rankings leave those files out for every method."
    return [text] if failed else []


def _misses(scores: Scores) -> list[str]:
    misses = [entry for entry in scores.every_entry() if entry.status == "miss"]
    if not misses:
        return []
    # A missing file is named once, however many labels it lacks.
    sizes = Counter(
        f"{place(scores, one, label=bool(one.pair.prediction or one.pair.organ))} ({one.cause})"
        for one in misses
    )
    named = list(sizes)[:_MOST_NAMED]
    if rest := len(misses) - sum(sizes[name] for name in named):
        named.append(f"{rest:,} more")
    absent = sum(pair.prediction is None for pair in scores.pairs)
    files = (
        f" {counted(absent, 'prediction file is', 'prediction files are')} missing."
        if absent
        else ""
    )
    return [f"{counted(len(misses), 'miss', 'misses')}: {listed(named)}.{files}"]


def _default_spacing(scores: Scores) -> list[str]:
    """Point out headers that say what an array saved with ``np.eye(4)`` says."""
    paths = {
        pair.reference.path: None
        for pair in scores.pairs
        if pair.unit_assumed and set(pair.spacing) == {1}
    }
    if not paths or not any(
        one.needs_convention for one in scores.settings.parsed_metrics().values()
    ):
        return []
    return [
        f"The spacing of {first_of([*paths])} is 1 with no unit, and was read as 1 mm. "
        "A file saved without its geometry says the same: check it."
    ]


def _disjoint_labels(scores: Scores) -> list[str]:
    """Point out a method whose masks mostly lie apart from the reference's."""
    found = []
    for method, entries in scores.entries.items():
        shared = [one.score.shared_voxels for one in entries if one.score and one.status == "ok"]
        if shared.count(0) > len(shared) / 2:
            found.append(
                f"In {shared.count(0):,} of {counted(len(shared), 'result')}, {method} does not "
                "overlap the reference at all. Labels are compared by value: check that both "
                "number and orient them alike."
            )
    return found


def _absent_labels(scores: Scores) -> list[str]:
    """Point out --labels that were written for another numbering."""
    present = {value for pair in scores.pairs for value in pair.present}
    named = {value for values in scores.settings.labels.values() for value in values}
    absent, unused = ([*map(str, sorted(some))] for some in (named - present, present - named))
    if not (absent and 0 < len(unused) <= _MOST_NAMED):
        return []
    return [
        f"--labels names {listed(absent)}, which no file holds, and leaves out {listed(unused)}. "
        "Check that it follows this dataset's numbering."
    ]


def _unshared_labels(scores: Scores) -> list[str]:
    """Point out classes that a method seems to merge, or to number otherwise (BraTS's 3 was 4)."""
    found = []
    for method, entries in scores.entries.items():
        scored = [(one.label, one.score) for one in entries if one.score and one.pair.prediction]
        wanted = {label for label, score in scored if score.reference_voxels}
        given = {label for label, score in scored if score.prediction_voxels}
        own, theirs = (
            sorted(filter(str.isdigit, some), key=int) for some in (given - wanted, wanted - given)
        )
        if own and len(own) == len(theirs) <= _MOST_NAMED:
            renames = ",".join(f"{old}={new}" for old, new in zip(own, theirs, strict=True))
            found.append(
                f"Only {method} has label {listed(own)}, and only the reference {listed(theirs)}. "
                f"If they are one class, pass --map {renames}."
            )
        elif theirs and given == {"1"} and not scores.settings.labels and "1" in wanted:
            found.append(
                f"{method} has only label 1, so the reference's other labels are misses. "
                f"If it outlines them all, pass --labels all={','.join(['1', *theirs])}."
            )
    return found
