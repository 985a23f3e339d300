"""The datasets whose values could mean two things. docs/values.md states each rule.

Each rule looks at all the files, and only an option that answers its own question lifts it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from maskgauge.core.errors import InputError
from maskgauge.datasets.prepare.meaning import are_labels, binary_label, grouped
from maskgauge.datasets.prepare.overlaps import FEWEST_MOVED
from maskgauge.datasets.records import FOREGROUND, Contents, PairScore, Survey
from maskgauge.datasets.settings import Settings

_WHITES = FOREGROUND[1:]
_LOWEST_VOID = 99
_LOWEST_GREY = 50
_MOST_GREYS = 8
_MOST_NAMED = 12
_MOST_MOVES = 50


@dataclass(frozen=True)
class _Folder:
    """The references, or one method's predictions: each file's path and labels."""

    files: dict[str, Contents]

    @cached_property
    def values(self) -> set[int]:
        return {value for file in self.files.values() for value in file.values}

    def holder(self, value: int) -> str:
        return next(path for path, file in self.files.items() if value in file.values)

    def edge(self, background: int | None) -> tuple[int | None, str]:
        """Return the value that fills the edges of the most files, if of a third, and a file."""
        votes = Counter(file.edge for file in self.files.values() if file.values)
        edge = max(votes.keys() - {None}, key=lambda v: (votes[v], v == background), default=None)
        if edge is None or edge < 0 or 3 * votes[edge] < votes.total():
            return None, ""
        return edge, next(path for path, file in self.files.items() if file.edge == edge)


def refuse_doubts(pairs: Sequence[PairScore], settings: Settings) -> None:
    """Raise the error for the first thing in doubt, with the options that would settle it."""
    read = [pair for pair in pairs if pair.survey and not pair.error]
    references = _folder(read, settings, "reference")
    by_method = grouped(read, lambda pair: pair.method, read)
    methods = [_folder(own, settings, "prediction") for own in by_method.values()]
    coloured = any(pair.reading.colours for pair in read)
    doubts = _Doubts(references, [one for one in methods if one.files], settings, coloured)
    rules = [doubts.background(), doubts.inverted(read), doubts.names()]
    rules += [doubts.encodings(), doubts.void()]
    for own, method in zip(by_method.values(), methods, strict=True):
        rules += [doubts.dropped(own, method), doubts.instances(own), doubts.moved(own, method)]
    for rule in rules:
        for message in rule:
            raise InputError(message)


def beside_soft_files(pairs: Sequence[PairScore], settings: Settings) -> list[PairScore]:
    """Fail the predictions that lie beside soft ones and could be faint soft maps themselves."""
    known = settings.named.union(*(pair.survey.reference.values for pair in pairs if pair.survey))
    soft = {
        pair.method: pair.prediction.path
        for pair in reversed(pairs)
        if pair.reading.soft and pair.prediction and pair.error.startswith(pair.prediction.path)
    }

    def checked(pair: PairScore) -> PairScore:
        own = pair.survey and pair.survey.prediction
        if pair.method not in soft or pair.error or not (own and own.values and pair.prediction):
            return pair
        if are_labels(own, known):
            return pair
        cause = f"it could be a faint soft map, as {soft[pair.method]} is soft: pass --threshold"
        return replace(pair, error=f"{pair.prediction.path}: {cause}", labels={})

    return list(map(checked, pairs)) if soft else list(pairs)


def looks_renumbered(surveys: Iterable[Survey], settings: Settings) -> bool:
    """Return whether a quarter of the objects, and three in one image, bear other numbers."""
    listed = [one for one in surveys if one.prediction]
    moved = [len(one.renumbered) for one in listed]
    objects = sum(min(len(file.values) for file in one.files) for one in listed)
    many = max(moved, default=0) >= FEWEST_MOVED and 4 * sum(moved) >= objects
    return many and not (settings.labels or settings.instances)


def _folder(pairs: Sequence[PairScore], settings: Settings, side: str) -> _Folder:
    files, foreground = {}, binary_label(settings)
    for pair in pairs:
        if file := getattr(pair.survey, side):
            if pair.reading.binary and file.values:
                file = replace(file, values=[foreground], names={})
            files[getattr(pair, side).path + f"[{pair.frame}]" * (pair.frame is not None)] = file
    return _Folder(files)


@dataclass(frozen=True)
class _Doubts:
    """Each rule yields a message if it applies."""

    references: _Folder
    methods: Sequence[_Folder]
    settings: Settings
    coloured: bool

    def _text(self, *values: int | None) -> str:
        return ",".join(f"'#{one:06x}'" if self.coloured else str(one) for one in values)

    def _map(self, pairs: Iterable[Sequence[int]]) -> str:
        return ",".join(f"{self._text(old)}={self._text(new)}" for old, new in pairs)

    def background(self) -> Iterator[str]:
        background, given = self.settings.background, self.settings.background_given
        if background is None or (given and background == 0):
            return
        theirs, path = self.references.edge(background)
        if given or theirs is None:
            theirs = background
        for method in self.methods:
            own, other = method.edge(background)
            if own is not None and own != theirs:
                yield self._other_backgrounds(method, own, theirs, other)
        if theirs != background:
            value = self._text(theirs)
            yield (
                f"{path}: {value} fills its edges, as a background does. If it is one, pass "
                f"--background {value}; if it marks voxels that do not count, --ignore {value}; "
                "if 0 is the background all the same, --background 0"
            )

    def _other_backgrounds(self, method: _Folder, own: int, theirs: int, path: str) -> str:
        renames = [(own, theirs)]
        inside = [
            {0, *(file.span[0] for file in one.files.values() if file.span)} - {edge}
            for one, edge in ((method, own), (self.references, theirs))
        ]
        if max(len(method.values), len(self.references.values)) == 1 and all(inside):
            renames.append((int(max(inside[0])), int(max(inside[1]))))
        told = f"--background {self._text(theirs)} " * (theirs != 0)
        return (
            f"{path}: {self._text(own)} fills its edges, and {self._text(theirs)} the references', "
            f"so the backgrounds seem to differ, as in an inverted mask. If they do, pass {told}"
            f"--map-prediction {self._map(renames)}; if 0 is the background of both, --background 0"
            + f"; if {self._text(theirs)} does not count, --ignore {self._text(theirs)}"
            * bool(told)
        )

    def inverted(self, pairs: Sequence[PairScore]) -> Iterator[str]:
        """One inverted file among sound ones."""
        for pair in () if self.settings.background_given else pairs:
            assert pair.survey
            edges = [file.edge for file in pair.survey.files]
            if (
                0 in edges
                and any(one and one > 0 for one in edges)
                and pair.prediction
                and len(pair.labels) == 1
            ):
                (score,) = pair.labels.values()
                if 2 * score.shared_voxels < min(score.reference_voxels, score.prediction_voxels):
                    paths = [pair.reference.path, pair.prediction.path][:: 1 if edges[0] else -1]
                    yield (
                        f"{paths[0]}: it looks inverted, since its foreground fills its edges and "
                        f"avoids that of {paths[1]}. Invert it or, if it is right, pass "
                        "--background 0"
                    )

    def encodings(self) -> Iterator[str]:
        theirs = self.references.values
        for method in () if self.settings.instances else self.methods:
            renames = self._one_grey_apart(method.values, theirs) or self._other_scale(method)
            if renames and not self.settings.named.issuperset(chain(*renames)):
                own, others = (sorted(one)[:_MOST_NAMED] for one in (method.values, theirs))
                # A map renames stored values, which in a grey file are not yet colours.
                pairs = (
                    f"{old & 255 if self.coloured else old}={self._text(new)}"
                    for old, new in renames
                )
                yield (
                    f"{method.holder(own[0])}: its values {self._text(*own)} and the references' "
                    f"{self._text(*others)} look like two encodings of the same classes. If they "
                    "are not, name them all with --labels; if they are, say which are one class, "
                    f"as in --map {','.join(pairs)}"
                )

    def _one_grey_apart(self, own: set[int], theirs: set[int]) -> list[tuple[int, int]]:
        """Half of white is rounded to 127 by one writer, and to 128 by another."""
        if self.coloured or len(own | theirs) > 2 * _MOST_GREYS:
            return []
        return [
            (old, new)
            for old in sorted(own - theirs)
            for new in (old - 1, old + 1)
            if new in theirs - own and old > _LOWEST_GREY
            if 255 in own | theirs or old + new == 255
        ]

    def _other_scale(self, method: _Folder) -> list[tuple[int, int]]:
        """One side has numbers where the other has greys, or greys where it has colours."""
        sides = [method, self.references]
        if self.coloured:
            sides.sort(key=lambda side: any(file.coloured for file in side.files.values()))
            differ = not any(file.coloured or file.names for file in sides[0].files.values())
        else:
            sides.sort(key=lambda side: -max(side.values, default=0))
            differ = not sides[0].values.isdisjoint(_WHITES)
        old, new = (sorted(side.values) for side in sides)
        if not (differ and old and new and set(old).isdisjoint(new)):
            return []
        return list(zip(old, new if len(old) == len(new) else new[:1] * len(old), strict=True))

    def names(self) -> Iterator[str]:
        """One colour, or one segment's name, must have one number in every file."""
        seen: dict[str, tuple[int, str]] = {}
        if not (self.coloured or self.settings.instances):
            for path, file in self.references.files.items():
                for name, value in file.names.items():
                    first, other = seen.setdefault(name, (value, path))
                    if first != value and not self.settings.named.issuperset([first, value]):
                        by_colour = f"To compare colours, name them, as in --labels '{name}'. "
                        yield (
                            f"{path}: {name} is label {value} in it, and label {first} in {other}. "
                            f"{by_colour * name.startswith('#')}If the numbers are the classes, "
                            "name them with --labels; if not, save every file with one numbering"
                        )

    def void(self) -> Iterator[str]:
        theirs = self.references.values
        # Beside classes 1 and 255, a prediction of 255 alone may be a binary mask of class 1.
        binary = [{white} for white in _WHITES if 1 in theirs]
        predicted = set().union(*(one.values for one in self.methods if one.values not in binary))
        for folder in (self.references, *self.methods):
            for value in sorted(folder.values - self.settings.named - {*self.settings.ignore}):
                if value < 0 or (value not in predicted and self._is_void_like(value)):
                    only = not any(value in method.values for method in self.methods)
                    text = self._text(value)
                    yield (
                        f"{folder.holder(value)}: it holds {text}, which "
                        f"{'no prediction has and which ' * only}often marks void. If such voxels "
                        f"do not count, pass --ignore={text}; if they are background, "
                        f"--map={text}={self.settings.background or 0}; if {text} is a class, "
                        "name it with --labels"
                    )

    def _is_void_like(self, value: int) -> bool:
        theirs = self.references.values
        others = theirs - {value}
        if self.coloured or not others:
            return False
        if value in _WHITES and value - 1 not in theirs:
            return True
        return value >= max(_LOWEST_VOID, 4 * max(others)) and max(others) <= 2 * len(others)

    def dropped(self, pairs: Sequence[PairScore], method: _Folder) -> Iterator[str]:
        unions = [union for union in self.settings.labels.values() if len(union) > 1]
        for pair in pairs:
            assert pair.survey
            for source, found, own, other in (
                (pair.prediction, pair.survey.dropped_prediction, method, self.references),
                (pair.reference, pair.survey.dropped_reference, self.references, method),
            ):
                for value, member in found:
                    joined = any(member in union for union in unions)
                    if (
                        source
                        and value not in other.values
                        and (joined or member not in own.values)
                    ):
                        yield (
                            f"{source.path}: --labels leaves out its label {self._text(value)}, "
                            f"which stands where the other file has {self._text(member)}. If they "
                            f"are one class, pass --map {self._map([(value, member)])}; if it is "
                            f"to be left out, --map {self._text(value)}=0"
                        )

    def moved(self, pairs: Sequence[PairScore], method: _Folder) -> Iterator[str]:
        """As when BraTS renumbered 4 as 3. In one image alone, it could be a method's mistake."""
        moves = Counter((old, new) for p in pairs if p.survey for old, new in p.survey.renumbered)
        for (old, new), count in moves.items():
            if count > 1 and old not in self.references.values and new not in method.values:
                yield (
                    f"{method.holder(old)}: this method's label {self._text(old)} stands where the "
                    f"references have {self._text(new)}, and neither side has the other's. If they "
                    f"are one class, pass --map {self._map([(old, new)])}; if not, name the "
                    "classes with --labels"
                )

    def instances(self, pairs: Sequence[PairScore]) -> Iterator[str]:
        surveys = [pair.survey for pair in pairs if pair.survey]
        if looks_renumbered(surveys, self.settings):
            pair, survey = max(
                zip(pairs, surveys, strict=True), key=lambda both: len(both[1].renumbered)
            )
            assert pair.prediction
            moves = sorted({(old, new) for one in surveys for old, new in one.renumbered})
            values = self.references.values.union(*(one.values for one in self.methods))
            one_order = len(moves) == len(dict(moves)) <= _MOST_MOVES
            order = f"if they are classes in another order, --map-prediction {self._map(moves)}; "
            old, new = survey.renumbered[0]
            yield (
                f"{pair.prediction.path}: {len(survey.renumbered):,} of its objects bear other "
                f"numbers than in the reference, such as {self._text(old)} for {self._text(new)}. "
                f"If the numbers are instances, pass --instances to match them; {order * one_order}"
                "if the method is wrong, name the classes, as in --labels "
                + (self._text(*sorted(values)) if self.coloured else _ranges(values))
            )


def _ranges(values: set[int]) -> str:
    firsts, lasts = (sorted(one for one in values if one + step not in values) for step in (-1, 1))
    return ",".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))
