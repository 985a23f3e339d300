"""Rules that find one class, or one object, under two numbers. Each yields its refusal."""

from collections.abc import Iterable, Iterator
from itertools import chain

from maskgauge.datasets.prepare.folders import Folder, Folders
from maskgauge.datasets.records import WHITES, Survey
from maskgauge.datasets.settings import Settings

_LOWEST_GREY = 50
_MOST_GREYS = 16
_FEWEST_MOVED = 3
_MOST_MOVES = 50


def names(data: Folders) -> Iterator[str]:
    """One colour, or one segment's name, must have one number in every reference."""
    seen: dict[str, tuple[int, str]] = {}
    for pair, file in () if data.coloured or data.settings.instances else data.references.files:
        for name, value in () if pair.reading.binary else file.names.items():
            first, other = seen.setdefault(name, (value, pair.reference.path))
            if first != value and not data.settings.named.issuperset([first, value]):
                by_colour = f"To compare colours, name them, as in --labels '{name}'. "
                yield (
                    f"{pair.reference.path}: {name} is label {value} in it, and label {first} in "
                    f"{other}. {by_colour * name.startswith('#')}If the numbers are the classes, "
                    "name them with --labels; if not, save every file with one numbering"
                )


def encodings(data: Folders, method: Folder) -> Iterator[str]:
    """The same classes as greys and as numbers or colours, or as two roundings of a grey."""
    own, theirs = method.values, data.references.values
    renames = _one_grey_apart(data, own, theirs) or _other_scale(data, method)
    if data.settings.instances or data.settings.named.issuperset(chain(*renames)):
        return
    remedy = f"say which are one class, as in --map {data.map(renames)}"
    if len(own) == 1 < len(theirs):
        remedy = (
            f"and it outlines them all, pass --labels all={data.text(*own, *theirs)}; or {remedy}"
        )
    yield (
        f"{method.holder(min(own))}: its values {data.text(*own)} and the references' "
        f"{data.text(*theirs)} look like two encodings of the same classes. If they are not, name "
        f"them all with --labels; if they are, {remedy}"
    )


def _one_grey_apart(data: Folders, own: set[int], theirs: set[int]) -> list[tuple[int, int]]:
    """Half of white is rounded to 127 by one writer, and to 128 by another."""
    return [
        (old, new)
        for old in sorted(own - theirs)
        if len(own | theirs) <= _MOST_GREYS and not data.coloured
        for new in (old - 1, old + 1)
        if new in theirs - own and old > _LOWEST_GREY
        if 255 in own | theirs or old + new == 255
    ]


def _other_scale(data: Folders, method: Folder) -> list[tuple[int, int]]:
    """One side has numbers where the other has greys, or greys where it has colours."""
    sides = [method, data.references]
    if data.coloured:
        sides.sort(key=lambda side: any(file.coloured for _, file in side.files))
        differ = not any(file.coloured or file.names for _, file in sides[0].files)
    else:
        sides.sort(key=lambda side: -max(side.values, default=0))
        differ = not sides[0].values.isdisjoint(WHITES)
    olds, news = (sorted(side.values) for side in sides)
    if not (differ and olds and news and set(olds).isdisjoint(news)):
        return []
    in_order = news if len(olds) == len(news) else news[:1] * len(olds)
    moves = [move for move, _ in reversed(method.moves.most_common())]
    stands_on = dict(moves) if sides[0] is method else {new: old for old, new in moves}
    return [(old, stands_on.get(old, new)) for old, new in zip(olds, in_order, strict=True)]


def dropped(data: Folders, method: Folder) -> Iterator[str]:
    """A label that ``--labels`` leaves out, where the other file has one that it names."""
    unions = [union for union in data.settings.labels.values() if len(union) > 1]
    for pair, survey in zip(method.pairs, method.surveys, strict=True):
        for found, own, other in (
            (survey.dropped_prediction, method, data.references),
            (survey.dropped_reference, data.references, method),
        ):
            for value, member in found:
                joined = any(member in union for union in unions)
                if joined + (value not in other.values) + (member not in own.values) >= 2:
                    yield (
                        f"{own.path(pair)}: --labels leaves out its label {data.text(value)}, "
                        f"which stands where the other file has {data.text(member)}. If they are "
                        f"one class, pass --map {data.map([(value, member)])}; if it is to be left "
                        f"out, --map {data.text(value)}=0"
                    )


def looks_renumbered(surveys: Iterable[Survey], settings: Settings) -> bool:
    """Return whether a quarter of the objects, and three in one image, bear other numbers."""
    listed = [one for one in surveys if one.prediction]
    moved = [len(one.renumbered) for one in listed]
    objects = sum(min(len(file.values) for file in one.files) for one in listed)
    many = max(moved, default=0) >= _FEWEST_MOVED and 4 * sum(moved) >= objects
    return many and not (settings.labels or settings.instances)


def instances(data: Folders, method: Folder) -> Iterator[str]:
    """Objects under other numbers, or one binary mask where numbered objects were promised."""
    values = data.references.values.union(*(one.values for one in data.methods))
    if data.settings.instances and len(method.values) == 1 < len(data.references.values):
        yield (
            f"{method.holder(*method.values)}: this method's masks are binary, so under "
            "--instances all its objects would be one. To match connected components instead, "
            f"pass --labels objects={data.text(*values)} --metrics pq,lesion-f1"
        )
    if looks_renumbered(method.surveys, data.settings):
        pair = max(method.pairs, key=lambda one: len(one.survey.renumbered if one.survey else ()))
        assert pair.survey
        moves, (old, new) = sorted(method.moves), pair.survey.renumbered[0]
        one_order = len(moves) == len(dict(moves)) <= _MOST_MOVES
        order = f"if they are classes in another order, --map-prediction {data.map(moves)}; "
        yield (
            f"{method.path(pair)}: {len(pair.survey.renumbered):,} of its objects bear other "
            f"numbers than in the reference, such as {data.text(old)} for {data.text(new)}. If the "
            f"numbers are instances, pass --instances to match them; {order * one_order}if the "
            f"method is wrong, name the classes, as in --labels {data.text(*values)}"
        )


def moved(data: Folders, method: Folder) -> Iterator[str]:
    """As when BraTS renumbered 4 as 3. In one image alone it could be a mistake, unless white."""
    for (old, new), count in () if data.settings.labels else method.moves.items():
        apart = old not in data.references.values
        if apart and (old in WHITES or (count > 1 and new not in method.values)):
            yield (
                f"{method.holder(old)}: its label {data.text(old)}, which no reference has, stands "
                f"where they have {data.text(new)}. If they are one class, pass --map "
                f"{data.map([(old, new)])}; if not, name the classes with --labels"
            )
