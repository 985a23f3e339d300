"""Refusing a dataset whose values could mean two things. docs/values.md states each rule.

Each rule looks at all the files, and only an option that answers its own question lifts it.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

from maskgauge.core.errors import InputError
from maskgauge.core.groups import grouped
from maskgauge.datasets.prepare import numberings
from maskgauge.datasets.prepare.folders import Folder, Folders
from maskgauge.datasets.prepare.meaning import are_labels
from maskgauge.datasets.records import WHITES, PairScore
from maskgauge.datasets.settings import Settings

_LOWEST_VOID = 99
_RUN_UP_TO_WHITE = 5


def refuse_doubts(pairs: Sequence[PairScore], settings: Settings) -> None:
    """Raise the error for the first thing in doubt, with the options that would settle it."""
    read = [pair for pair in pairs if pair.survey and not pair.error]
    for own in grouped(read, lambda pair: pair.organ).values():
        data = Folders(own, settings)
        rules = [_background(data), _inverted(data), numberings.names(data)]
        rules += [numberings.encodings(data, method) for method in data.methods]
        rules.append(_void(data))
        for rule in (numberings.dropped, numberings.instances, numberings.moved):
            rules += [rule(data, method) for method in data.methods]
        for message in chain(*rules):
            raise InputError(message)


def beside_soft_files(pairs: Sequence[PairScore], settings: Settings) -> list[PairScore]:
    """Fail the predictions that lie beside soft ones and could be faint soft maps themselves."""
    soft = {
        (pair.method, pair.organ): pair.prediction.path
        for pair in reversed(pairs)
        if pair.reading.soft and pair.prediction and pair.error.startswith(pair.prediction.path)
    }
    if not soft:
        return list(pairs)
    known = settings.named.union(*(pair.survey.reference.values for pair in pairs if pair.survey))

    def checked(pair: PairScore) -> PairScore:
        own = pair.survey and pair.survey.prediction
        if (
            (pair.method, pair.organ) not in soft
            or pair.error
            or not (own and own.values and pair.prediction)
        ):
            return pair
        if are_labels(own, known):
            return pair
        other = soft[pair.method, pair.organ]
        cause = f"it could be a faint soft map, as {other} is soft: pass --threshold"
        return pair.replace(error=f"{pair.prediction.path}: {cause}", labels={})

    return list(map(checked, pairs))


def _background(data: Folders) -> Iterator[str]:
    background, given = data.settings.background, data.settings.background_given
    if background is None or (given and background == 0):
        return
    theirs, path = data.references.edge(background)
    theirs = background if given or theirs is None else theirs
    edges = [method.edge(background) for method in data.methods]
    for method, (own, other) in zip(data.methods, edges, strict=True):
        if own is not None and own != theirs:
            alone = "score this method alone with " * (len({edge for edge, _ in edges}) > 1)
            told = f"--background {data.text(theirs)} " * (theirs != 0)
            yield (
                f"{other}: {data.text(own)} fills its edges, and {data.text(theirs)} the "
                "references', so the backgrounds seem to differ, as in an inverted mask. If they "
                f"do, {alone or 'pass '}{told}--map-prediction "
                f"{data.map(_onto(method, own, data.references, theirs))}; "
                "if 0 is the background of both, --background 0"
                + f"; if {data.text(theirs)} does not count, --ignore {data.text(theirs)}"
                * bool(told)
            )
    if theirs != background:
        value = data.text(theirs)
        yield (
            f"{path}: {value} fills its edges, as a background does. If it is one, pass "
            f"--background {value}; if it marks voxels that do not count, --ignore {value}; "
            "if 0 is the background all the same, --background 0"
        )


def _onto(method: Folder, own: int, references: Folder, theirs: int) -> list[tuple[int, int]]:
    """Return the renames that give a method the references' background, and their classes."""
    olds, news = (
        sorted({value for _, file in side.files for value in file.values} - {edge}) or [0]
        for side, edge in ((method, own), (references, theirs))
    )
    classes = zip(olds, news, strict=True) if len(olds) == len(news) else ()
    return [(own, theirs), *((old, new) for old, new in classes if old != new)]


def _inverted(data: Folders) -> Iterator[str]:
    """One inverted file among sound ones."""
    for pair in () if data.settings.background_given else data.pairs:
        edges = [file.edge for file in pair.survey.files] if pair.survey else []
        if 0 in edges and any(one and one > 0 for one in edges) and len(pair.labels) == 1:
            (score,) = pair.labels.values()
            if 2 * score.shared_voxels < min(score.reference_voxels, score.prediction_voxels):
                paths = [one.path for one in (pair.reference, pair.prediction) if one]
                inverted, other = paths if edges[0] else paths[::-1]
                yield (
                    f"{inverted}: it looks inverted, since its foreground fills its edges and "
                    f"avoids that of {other}. Invert it or, if it is right, pass --background 0"
                )


def _void(data: Folders) -> Iterator[str]:
    theirs, settings = data.references.values, data.settings
    binary = [one for one in data.methods if 1 in theirs and _is_white_for_one(one)]
    for folder in (data.references, *data.methods):
        for value in sorted(folder.values - settings.named - {*settings.ignore}):
            # One method with a few such voxels must not make a class of it for all.
            lacking = [one for one in data.methods if one in binary or value not in one.values]
            only = value in theirs and bool(lacking or not data.methods)
            if value < 0 or (only and not data.coloured and _is_void_like(value, theirs)):
                spared = f" --map-prediction {value}=1" * any(value in one.values for one in binary)
                some = len(lacking) < len(data.methods)
                whose = f" of {lacking[0].pairs[0].method}" if lacking and some else ""
                yield (
                    f"{folder.holder(value)}: it holds {value}, which "
                    f"{f'no prediction{whose} has and which ' * (only and not spared)}often marks "
                    f"void. If such voxels do not count, pass --ignore={value}; if they are "
                    f"background, --map={value}={settings.background or 0}{spared}; if {value} is "
                    "a class, name it with --labels"
                )


def _is_white_for_one(method: Folder) -> bool:
    """Whether a method has white alone, and mostly not where the references have white."""
    if len(method.values) != 1 or method.values.isdisjoint(WHITES):
        return False
    scores = [one for pair in method.pairs if (one := pair.labels.get(str(*method.values)))]
    return 2 * sum(one.shared_voxels for one in scores) <= sum(s.prediction_voxels for s in scores)


def _is_void_like(value: int, values: set[int]) -> bool:
    """Whether a value stands apart from the others, where void is usually put."""
    if value in WHITES:
        return len(values) > 1 and not values.issuperset(range(value - _RUN_UP_TO_WHITE, value))
    classes = [one for one in values if one < _LOWEST_VOID]
    from_one = bool(classes) and max(classes) <= min(2 * len(classes), value // 4)
    return value >= _LOWEST_VOID and from_one and len(values) - len(classes) <= 2
