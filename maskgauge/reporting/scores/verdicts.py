"""Who wins, whether the lead is significant, and whether either survives another choice."""

from collections.abc import Iterator, Mapping, Sequence

from maskgauge.core.groups import grouped
from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.datasets.statistics.inference import fewest_cases
from maskgauge.datasets.statistics.ranking import ANY_CONVENTION, OVERALL, Ranking
from maskgauge.reporting.scores.words import Finding, counted, listed

# An outcome under each convention, average and empty policy, the shown ones first.
Outcomes = Mapping[tuple[str, ...], str]

_CHOICES = ("convention", "average", "empty policy")
_AVERAGES = {
    "labels": "labels first",
    "cases": "cases first",
    "values": "all values",
    "pooled": "pooled counts",
}
_MOST_EXAMPLES = 3


def ranking_findings(
    grid: Grid, rankings: Sequence[Ranking], overall: Sequence[Ranking]
) -> list[Finding]:
    """Return what changes a winner, then the winners and their tests, then what changes a test."""
    asked = overall if grid.analysis.weights or grid.analysis.tie_break else []
    by_metric = {
        metric: own
        for metric, own in grouped([*asked, *rankings], lambda one: one.metric).items()
        if own[0].empty == grid.scores.empty
    }
    winners = {metric: _winners(own) for metric, own in by_metric.items()}
    changes = grouped(
        ((metric, text) for metric, own in winners.items() for text in _changes(own)),
        lambda change: change[1],
    )
    found = []
    for at, (text, own) in enumerate(changes.items()):
        sentence = f"The {_winner_on([metric for metric, _ in own])} changes with {text}."
        found.append(Finding.of(8 if at == 0 else 4, sentence))
    shown = [own[0] for metric, own in by_metric.items() if metric != OVERALL]
    upsets = {one.metric: upset for one in shown if (upset := _upset(grid, one))}
    if asked:
        found.append(Finding.of(9, _order(asked[0])))
    if upsets:
        found.append(Finding.of(9, f"On {'; on '.join(_merged(upsets))}."))
    if plain := [one for one in shown if one.metric not in upsets]:
        found.append(Finding.of(9, _leads(grid, plain)))

    stable = [
        key for key, own in winners.items() if len({*own.values()}) == 1 and key not in upsets
    ]
    varied = [
        choice
        for at, choice in enumerate(_CHOICES)
        if any(len({choices[at] for choices in winners[key]}) > 1 for key in stable)
    ]
    if varied:
        subject = _winner_on(stable) if len(stable) < len(winners) else "winner"
        found.append(Finding.of(5, f"The {subject} is the same under every {listed(varied)}."))
    verdicts = [text for own in by_metric.values() for text in _changed_verdict(grid, own)]
    return found + [Finding.of(3, text) for text in verdicts[:_MOST_EXAMPLES]]


def _winner_on(metrics: list[str]) -> str:
    where = [f"on {listed(named)}"] if (named := [m for m in metrics if m != OVERALL]) else []
    return f"winner {listed([OVERALL] * (OVERALL in metrics) + where)}"


def _named(winners: Sequence[str]) -> str:
    if len(winners) > _MOST_EXAMPLES:
        return f"a tie of {len(winners)} methods"
    return winners[0] if len(winners) == 1 else f"a tie of {listed(winners)}"


def _policy(ranking: Ranking) -> str:
    scores = ranking.contest.grid.scores
    return "the rules given" if scores.when and ranking.empty == scores.empty else ranking.empty


def _winners(rankings: Sequence[Ranking]) -> Outcomes:
    return {
        (one.convention, _AVERAGES[average], _policy(one)): _named(winners)
        for one in rankings
        for average, winners in one.winners_by_average.items()
    }


def _changes(outcomes: Outcomes) -> Iterator[str]:
    """Say which choices change an outcome, each with the example nearest to what is shown."""
    shown = next(iter(outcomes))
    for at, choice in enumerate(_CHOICES):
        held = grouped(outcomes, lambda key, at=at: (*key[:at], shown[at], *key[at + 1 :]))  # type: ignore[misc]
        for others in sorted(held, key=lambda key: len({*enumerate(key)} - {*enumerate(shown)})):
            if len(found := grouped(held[others], outcomes.__getitem__)) > 1:
                changed = zip(_CHOICES, others, shown, strict=True)
                given = [f"the {name} is {own}" for name, own, usual in changed if own != usual]
                parts = (
                    f"{text} under {listed(key[at] for key in keys)}"
                    for text, keys in found.items()
                )
                yield f"the {choice}{f' if {listed(given)}' if given else ''}: {'; '.join(parts)}"
                break


def _order(ranking: Ranking) -> str:
    places = grouped(ranking.places, ranking.places.__getitem__).values()
    return f"The overall ranking, best first, is {', '.join(map(_tied, places))}."


def _tied(names: list[str]) -> str:
    return listed(names) + " (tied)" * (len(names) > 1)


def _upset(grid: Grid, ranking: Ranking) -> tuple[str, str] | None:
    """If a paired test favours another method over the winner, say so, and give the evidence."""
    winner, tests = grid.methods.index(ranking.winners[0]), ranking.paired
    if len(ranking.winners) > 1 or not tests or not tests.beats[:, winner].any():
        return None
    rivals = tests.beats[:, winner].nonzero()[0].tolist()
    rival = min(rivals, key=lambda one: tests.adjusted[tests.pair(one, winner)])
    pair, lead = tests.pair(rival, winner), "ranks first"
    if grid.analysis.ranking == "mean":
        *infinite, _ = ranking.contest.keys(grid.analysis.average)
        fewer = any(share[winner] < share[rival] for share in infinite)
        lead = "ranks first for having fewer empty masks" if fewer else "has the best mean"
    leads = tests.leads[pair] * (1 if rival < winner else -1)
    better, worse, p = (leads > 0).sum(), (leads < 0).sum(), tests.adjusted[pair]
    ties = better + worse < tests.cases[pair]
    return (
        f"{ranking.winners[0]} {lead}, but the paired test significantly favours "
        f"{grid.methods[rival]}",
        f"better in {better}{f' and worse in {worse}' * int(ties)} of {tests.cases[pair]} cases "
        f"({'p < 0.001' if p < 0.001 else f'p = {p:.3f}'})",
    )


def _merged(upsets: Mapping[str, tuple[str, str]]) -> Iterator[str]:
    for text, keys in grouped(upsets, lambda key: upsets[key][0]).items():
        where = f"on {keys[0]} " * (len({upsets[key] for key in keys}) > 1)
        yield f"{listed(keys)}, {text}, which {where}is {upsets[keys[0]][1]}"


def _leads(grid: Grid, rankings: Sequence[Ranking]) -> str:
    """Name each metric's winner, and say whether it beats every other method in the tests."""
    count = len(grid.methods)
    too_few = grid.subjects < fewest_cases(count * (count - 1) // 2)

    def verdict(ranking: Ranking) -> tuple[str, str]:
        if too_few or len(ranking.winners) > 1 or not ranking.paired:
            return _named(ranking.winners), ""
        beaten = int(ranking.paired.beats[grid.methods.index(ranking.winners[0])].sum())
        if 0 < beaten < count - 1:
            rest = f"{count - 1 - beaten} of the {count - 1} others"
            return ranking.winners[0], f" (its lead over {rest} is not significant)"
        return ranking.winners[0], f" ({'a' if beaten else 'not a'} significant lead)"

    clauses = "; ".join(
        f"{winner} on {listed(one.metric for one in own)}{lead}"
        for (winner, lead), own in grouped(rankings, verdict).items()
    )
    if too_few:
        cases = counted(grid.subjects, "case is", "cases are")
        clauses += f", but {cases} too few for any lead to be significant"
    named = len(grid.scores.settings.conventions) > 1 and any(
        one.convention != ANY_CONVENTION for one in rankings
    )
    return f"{f'Under {grid.convention}, the' if named else 'The'} winner is {clauses}."


def _changed_verdict(grid: Grid, rankings: Sequence[Ranking]) -> list[str]:
    """Return the first of the winner's tests whose verdict depends on a choice."""
    count, winner = len(grid.methods), grid.methods.index(rankings[0].winners[0])
    if grid.subjects < fewest_cases(count * (count - 1) // 2) or not rankings[0].paired:
        return []
    seen: dict[str, dict[tuple[str, ...], str]] = {}
    for one in rankings:
        assert one.paired
        won, lost = one.paired.beats[winner], one.paired.beats[:, winner]
        for other, name in enumerate(grid.methods):
            better = grid.methods[winner] if won[other] else name if lost[other] else ""
            verdict = f"{better} is better" if better else "no significant difference"
            seen.setdefault(name, {})[one.convention, "", _policy(one)] = verdict
        if one.convention == rankings[-1].convention:  # One policy is complete.
            for name, outcomes in seen.items():
                for text in _changes(outcomes):
                    pair = f"{grid.methods[winner]} and {name} on {one.metric}"
                    return [f"The paired test of {pair} changes its verdict with {text}."]
    return []
