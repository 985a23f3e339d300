"""Grouping changes by cause: first by a change of definition, then by the kind of input."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from maskgauge.adapters.table import TOLERANCES, Adapter
from maskgauge.core.metric import Metric
from maskgauge.harness.comparison import DRIFT, Cause, Change
from maskgauge.harness.conditions import ANYWHERE, Profile, partition, profile
from maskgauge.harness.run import SavedCase, Series
from maskgauge.harness.snippet import sliced, snippet, spelled

_Key = tuple[str, str]  # a case and a metric


def causes(
    changes: Sequence[Change],
    cases: Sequence[SavedCase],
    old: Series,
    new: Series,
    adapter: Adapter | None,
) -> tuple[Cause, ...]:
    """Return the groups of `changes` among the compared `cases`: drift first, then by size."""
    if not changes:
        return ()
    cases = sorted(cases, key=lambda case: case.packed.voxels)
    profiles = {case.name: profile(case.pair) for case in cases}
    described = _by_definition(changes, cases, profiles, old, new)
    left = [change for change in changes if (change.case, change.metric) not in described]
    described |= _by_condition(left, profiles, old, new)

    rank = {case.name: index for index, case in enumerate(cases)}
    groups = defaultdict(list)
    for change in sorted(changes, key=lambda change: rank[change.case]):
        description = described[change.case, change.metric]
        # With nothing to connect them, different kinds of change are different causes.
        apart = change.transition if description == ANYWHERE else ""
        groups[description, apart, change.verdict in DRIFT].append(change)
    found = [
        Cause(
            description=description,
            changes=tuple(group),
            snippet=_snippet(group[0], cases[rank[group[0].case]], new, adapter),
        )
        for (description, *_), group in groups.items()
    ]
    return tuple(sorted(found, key=lambda cause: (not cause.drifted, -len(cause.changes))))


def _by_definition(
    changes: Sequence[Change],
    cases: Sequence[SavedCase],
    profiles: Mapping[str, Profile],
    old: Series,
    new: Series,
) -> dict[_Key, str]:
    """Describe the changes in each metric whose values follow a known definition on either side.

    A side follows a definition if it equals the reference's value under it on every ordinary case.
    """
    changed = {(each.case, each.metric) for each in changes if each.verdict == "value changed"}
    metrics = {metric for case, metric in changed if profiles[case].ordinary}
    if not metrics:
        return {}
    from maskgauge.harness import definitions  # Numba is slow to import

    def follows(series: Series, case: SavedCase, metric: str, each: definitions.Definition) -> bool:
        outcome = series.outcome(case.name, metric)
        return case.close(metric, outcome, oracle(each), TOLERANCES[series.precision])

    declared = {
        metric: definitions.Definition(metric=Metric.parse(metric), convention=new.convention)
        for metric in metrics
    }
    standing = {
        (series, metric): definitions.candidates(declared[metric])
        for series in (old, new)
        for metric in metrics
    }
    for case in (case for case in cases if profiles[case.name].ordinary):
        oracle = definitions.Oracle(case.pair)
        for (series, metric), left in standing.items():
            if series.outcome(case.name, metric).finite:
                kept = (each for each in left if follows(series, case, metric, each))
                standing[series, metric] = tuple(kept)

    nearest = {key: next(iter(left), None) for key, left in standing.items()}
    described = {}
    for case in cases:
        for metric in (metric for metric in metrics if (case.name, metric) in changed):
            sides = {series: nearest[series, metric] for series in (old, new)}
            text = definitions.describe(declared[metric], sides[old], sides[new])
            if not profiles[case.name].ordinary:
                oracle = definitions.Oracle(case.pair)
                if not all(follows(side, case, metric, it) for side, it in sides.items() if it):
                    continue
            if text:
                described[case.name, metric] = text
    return described


def _by_condition(
    changes: Sequence[Change], profiles: Mapping[str, Profile], old: Series, new: Series
) -> dict[_Key, str]:
    alike = defaultdict(list)
    for change in changes:
        alike[change.metric, change.transition].append(change.case)
    described: dict[_Key, str] = {}
    for (metric, _), changed in alike.items():
        compared = {
            case: each
            for case, each in profiles.items()
            if any(series.outcome(case, metric).status != "unsupported" for series in (old, new))
        }
        described |= {(case, metric): text for case, text in partition(changed, compared).items()}
    return described


def _snippet(change: Change, case: SavedCase, series: Series, adapter: Adapter | None) -> str:
    metric = Metric.parse(change.metric)
    if adapter is None or not adapter.call(metric):
        return ""
    if case.truths:
        inputs = spelled(case.pair)
    else:  # they may be a patient's, and this text goes into logs and pull requests
        inputs = sliced(case.pair) or (
            "import sys\nimport maskgauge\n"
            f"pair = maskgauge.load_run(sys.argv[1]).case({case.name!r}).pair  # the run's folder\n"
            "reference, prediction = pair.reference.copy(), pair.prediction.copy()\n"
            "spacing = pair.spacing"
        )
    return snippet(replace(adapter, convention=series.convention), metric, inputs)
