"""Grouping changes by cause: first by a change of definition, then by the kind of input."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from operator import attrgetter

from maskgauge.adapters.table import Adapter
from maskgauge.core.metric import Metric
from maskgauge.harness.drift.comparison import DRIFT, Cause, Change
from maskgauge.harness.drift.conditions import ANYWHERE, Key, Profile, joined, partition, profile
from maskgauge.harness.runs.run import SavedCase, Series
from maskgauge.harness.snippet import sliced, snippet, spelled


def causes(
    changes: Sequence[Change],
    cases: Sequence[SavedCase],
    old: Series,
    new: Series,
    adapter: Adapter | None,
    *,
    private: bool,
) -> tuple[Cause, ...]:
    """Return the groups of `changes` among the compared `cases`: drift first, then by size.

    Masks that are `private` stay out of the snippets, unless they are a few boxes.
    """
    if not changes:
        return ()
    cases = sorted(cases, key=lambda case: case.packed.voxels)
    profiles = {case.name: profile(case.pair) for case in cases}
    drifted = [change for change in changes if change.verdict in DRIFT]
    gained = [change for change in changes if change.verdict not in DRIFT]
    described = _explained(drifted, cases, profiles, old, new)
    described |= _by_condition(gained, profiles, [new], attrgetter("metric"))

    rank = {case.name: index for index, case in enumerate(cases)}
    groups = defaultdict(list)
    for change in sorted(changes, key=lambda change: rank[change.case]):
        description = described[change.key]
        # With nothing to connect them, different kinds of change are different causes.
        apart = (
            change.transition
            if description.startswith(ANYWHERE) and change.verdict in DRIFT
            else ""
        )
        groups[description, apart, change.verdict in DRIFT].append(change)
    found = [
        Cause(
            description=description,
            changes=tuple(group),
            snippet=_snippet(group[0], cases[rank[group[0].case]], new, adapter, private),
        )
        for (description, *_), group in groups.items()
    ]
    return tuple(sorted(found, key=lambda cause: (not cause.drifted, -len(cause.changes))))


def _explained(
    changes: Sequence[Change],
    cases: Sequence[SavedCase],
    profiles: Mapping[str, Profile],
    old: Series,
    new: Series,
) -> dict[Key, str]:
    """Describe each change in the most telling way that holds."""
    ordinary = [case for case in cases if profiles[case.name].ordinary]
    metrics = {change.metric for change in changes if profiles[change.case].ordinary}
    # Only these families have rival definitions to try.
    metrics = {it for it in metrics if Metric.parse(it).row.family in ("distance", "overlap")}
    became, matches = _definitions(metrics, ordinary, old, new)

    # An odd input whose other metrics changed too has a cause of its own.
    troubled = {each.case for each in changes if each.metric not in became}
    described = {
        each.key: became[each.metric]
        for each in changes
        if each.verdict == "value changed" and each.metric in became
        if profiles[each.case].ordinary or each.case not in troubled
    }
    # One cause may show as several kinds of change, so kinds are told apart only if that helps.
    found: dict[Key, str] = {}
    for alike in (attrgetter("metric"), attrgetter("metric", "transition")):
        left = [each for each in changes if each.key not in described and each.key not in found]
        conditions = _by_condition(left, profiles, [old, new], alike)
        found |= {key: text for key, text in conditions.items() if text != ANYWHERE}
    described |= joined(found, profiles)
    left = [each for each in changes if each.key not in described]
    # What matches on ordinary inputs says nothing of a change that only odd ones show.
    general = {each.metric for each in left if profiles[each.case].ordinary}
    for each in left:
        sides = [side for side, it in (("old", each.old), ("new", each.new)) if it.finite]
        keys = [(side, each.metric) for side in sides if each.metric in general]
        described[each.key] = "; ".join([ANYWHERE, *filter(None, map(matches.get, keys))])
    return described


def _definitions(
    metrics: set[str], cases: Sequence[SavedCase], old: Series, new: Series
) -> tuple[dict[str, str], dict[tuple[str, str], str]]:
    """Say what became what in each metric, and what each side's values of it match."""
    if not metrics:
        return {}, {}
    from maskgauge.harness import definitions  # Numba is slow to import

    followed = definitions.followed(list(product((old, new), metrics)), cases)
    became, matches = {}, {}
    for metric in metrics:
        stated = definitions.declared(new, metric)
        before, after = followed[old, metric], followed[new, metric]
        if before and after and before != after:
            became[metric] = definitions.became(before, after, stated)
        for side, each in (("old", before), ("new", after)):
            if each and not new.function:  # which declares nothing to depart from
                matches[side, metric] = f"{side} numbers match {definitions.named(each, stated)}"
    return became, matches


def _by_condition(
    changes: Sequence[Change],
    profiles: Mapping[str, Profile],
    sides: Sequence[Series],
    alike: Callable[[Change], object],
) -> dict[Key, str]:
    """Contrast each set of `alike` changes with the other cases that all `sides` support."""
    groups = defaultdict(list)
    for change in changes:
        groups[change.metric, alike(change)].append(change.case)
    described: dict[Key, str] = {}
    for (metric, _), changed in groups.items():
        compared = {
            case: each
            for case, each in profiles.items()
            if case in changed
            or all(side.outcome(case, metric).status != "unsupported" for side in sides)
        }
        described |= {(case, metric): text for case, text in partition(changed, compared).items()}
    return described


def _snippet(
    change: Change, case: SavedCase, series: Series, adapter: Adapter | None, private: bool
) -> str:
    metric = Metric.parse(change.metric)
    if adapter is None or not adapter.call(metric):
        return ""
    if case.truths or not private:
        inputs = spelled(case.pair)
    else:  # they may be a patient's, and this text goes into logs and pull requests
        inputs = sliced(case.pair) or (
            "import sys\nimport maskgauge\n"
            f"pair = maskgauge.load_run(sys.argv[1]).case({case.name!r}).pair  # the run's folder\n"
            "reference, prediction = pair.reference.copy(), pair.prediction.copy()\n"
            "spacing = pair.spacing"
        )
    return snippet(
        replace(adapter, convention=series.convention, lesions=series.lesions), metric, inputs
    )
