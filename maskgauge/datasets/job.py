"""Scoring a whole dataset: every pair once, and again the few that the whole reads otherwise."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile

from maskgauge.datasets.gaps import Widest
from maskgauge.datasets.label_scores import absent
from maskgauge.datasets.prepare.doubts import beside_soft_files, refuse_doubts
from maskgauge.datasets.prepare.meaning import readings
from maskgauge.datasets.prepare.pairing import Pairing
from maskgauge.datasets.records import PairScore, Reading
from maskgauge.datasets.results import Scores
from maskgauge.datasets.scoring import Work, open_scorer
from maskgauge.datasets.settings import Settings
from maskgauge.datasets.workers import Dispatcher
from maskgauge.reference.jit.threads import cores

Again = list[tuple[PairScore, Reading]]


def run_job(
    pairing: Pairing,
    settings: Settings,
    *,
    variants: Mapping[str, Settings],
    earlier: Iterable[Sequence[PairScore]] = (),
    scored: Callable[[list[PairScore]], None] = lambda frames: None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Scores:
    """Score every pair, and call `scored` with the frames of each when it is first done.

    The `earlier` frames of a pair are used again only if its files, settings and code are the same.

    Raises
    ------
    InputError
        If what the dataset's values mean is in doubt.
    """
    known: dict[tuple[str, str], dict[str, Sequence[PairScore]]] = {}
    for frames in earlier:
        if not any(pair.error for pair in frames):
            known.setdefault((frames[0].subject, frames[0].organ), {})[frames[0].key] = frames
    tasks = {(task.case, task.organ): task for task in pairing.tasks}
    done: dict[tuple[str, str, str], dict[int | None, PairScore]] = {
        (method, *name): {} for method in pairing.tasks[0].predictions for name in tasks
    }

    def keep(frames: list[PairScore]) -> None:
        for pair in frames:
            own = done[pair.method, pair.subject, pair.organ]
            if not own and pair is frames[0]:
                scored(frames)
            own[pair.frame] = pair

    def pairs() -> list[PairScore]:
        return [pair for frames in done.values() for pair in frames.values()]

    def checked() -> list[PairScore]:
        return beside_soft_files(pairs(), settings)

    with open_scorer(settings, variants) as scorer:

        def run(work: list[Work]) -> None:
            dispatcher = Dispatcher(work, scorer, keep)
            if scheduler is not None:
                dispatcher.on_cluster(scheduler)
            else:
                dispatcher.here(min(workers or cores(), cores()))

        def again(wanted: Again) -> bool:
            decided: dict[tuple[str, str], dict[tuple[str, int | None], Reading]] = {}
            for pair, reading in wanted:
                decided.setdefault((pair.subject, pair.organ), {})[pair.method, pair.frame] = (
                    reading
                )
            if decided:
                run([Work(task=tasks[name], decided=own) for name, own in decided.items()])
            return bool(decided)

        run([Work(task=task, known=known.get(name, {})) for name, task in tasks.items()])
        # The threshold settles which values there are, and only then can they be seen as binary.
        rounds = sum(1 for _ in takewhile(again, (_misread(pairs(), settings) for _ in range(3))))
        refuse_doubts(checked(), settings)
        again([(pair, pair.reading) for pair in pairs() if pair.present and not pair.labels])
        # If each pair was measured here once and stands, the widest gaps are among the explained.
        settled = not (known or rounds or any(pair.reading.soft for pair in pairs()))
        widest = _widest(checked(), settings, among_explained=settled)
        again([(pair, pair.reading) for pair in pairs() if _unexplained(pair, widest)])

    return Scores(
        settings=settings,
        libraries=scorer.libraries.found if scorer.libraries else {},
        tolerances=scorer.libraries.tolerances if scorer.libraries else {},
        notes=list(pairing.notes),
        absent=absent(settings),
        pairs=[_shown(pair, widest) for pair in checked()],
    )


def _misread(pairs: Sequence[PairScore], settings: Settings) -> Again:
    seen = [pair for pair in pairs if pair.survey]
    wanted = readings(seen, settings)
    return [(pair, one) for pair, one in zip(seen, wanted, strict=True) if one != pair.reading]


Shown = Mapping[tuple[str, str, str], set[tuple[str, str]]]


def _widest(pairs: Sequence[PairScore], settings: Settings, *, among_explained: bool) -> Shown:
    """Return the label and metric of the widest gaps, by method, case and organ."""
    widest = Widest(settings)
    for pair in pairs:
        for label, score in pair.labels.items():
            if score.gaps if among_explained else not score.empty_masks:
                widest.add(pair, label, score.values)
    shown: dict[tuple[str, str, str], set[tuple[str, str]]] = {}
    for metric, gaps in widest.gaps.items():
        for _, method, case, organ, label in gaps:
            shown.setdefault((method, case, organ), set()).add((label, metric))
    return shown


def _unexplained(pair: PairScore, shown: Shown) -> bool:
    wanted = shown.get((pair.method, pair.case, pair.organ), ())
    return any(metric not in pair.labels[label].gaps for label, metric in wanted)


def _shown(pair: PairScore, shown: Shown) -> PairScore:
    """Keep the widest gaps alone, so that a result does not depend on the order of the work."""
    if not any(score.gaps for score in pair.labels.values()):
        return pair
    wanted = shown.get((pair.method, pair.case, pair.organ), set())
    labels = {
        label: one.replace(gaps={k: gap for k, gap in one.gaps.items() if (label, k) in wanted})
        for label, one in pair.labels.items()
    }
    return pair.replace(labels=labels)
