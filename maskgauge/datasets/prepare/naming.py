"""Which name in a method's folder stands for which name in the reference's.

A name is a path below its folder, without the ending. Equal names pair. Otherwise a few likely
partners are aligned word by word. What two partners share is taken to identify the case, and the
rest to be constant in its folder. That gives a *form* for each folder, such as ``{}_manual1`` and
``{}_test``, and the two forms that pair the most files are used.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from itertools import chain, groupby, pairwise, product, takewhile
from pathlib import Path

from maskgauge.core.errors import InputError

Words = tuple[str, ...]
# For each of a name's last parts: its constant words, with "" where the case's own words stand.
Form = tuple[Words, ...]

# These words pair nothing. They only tell a constant from a case's own word where files cannot.
_ROLES = frozenset(
    word + plural
    for word in (
        *("gt", "groundtruth", "truth", "ref", "reference", "manual", "annotation", "rater"),
        *("observer", "expert", "label", "mask", "msk", "seg", "dseg", "segmentation"),
        *("pred", "prediction", "out"),
    )
    for plural in ("", "s")
)
_SIDES = ({"left", "l", "lt"}, {"right", "r", "rt"})
_WORD = re.compile(r"\d+|[^\W\d_]+|[^-_. /]")
_NUMBER = re.compile(r"\d+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PARTNERS = 8
_DEPTH = 4


def words(name: str) -> Words:
    """Split a name into words in lower case, and whole numbers without leading zeros."""
    return tuple(word.lstrip("0") or "0" for word in _WORD.findall(_HUMP.sub(" ", name).casefold()))


def spelling(name: str) -> str:
    """Return what is left of a name without case or separators. ``1_1`` is not ``11``."""
    return "/".join(
        re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words(part))) for part in name.split("/")
    )


def without_role(name: str) -> Words:
    """Return a name's words, but for those that call a file a mask, such as ``gt`` or ``seg``."""
    return tuple(word for word in words(name) if word not in _ROLES)


def names_a_mask(name: str) -> bool:
    return not _ROLES.isdisjoint(words(name))


class Names:
    """The names in one folder, each split into words once."""

    def __init__(self, root: Path, names: Iterable[str]) -> None:
        self.root = root
        split = cache(words)
        self.parts = {name: tuple(map(split, name.split("/"))) for name in names}
        self._cases: dict[Form, dict[Words, list[str]]] = {}

    def words(self, name: str) -> Words:
        return tuple(chain.from_iterable(self.parts[name]))

    def without(self, names: Collection[str]) -> "Names":
        return Names(self.root, (name for name in self.parts if name not in names))

    def by_case(self, form: Form) -> dict[Words, list[str]]:
        """Group the names that fit `form` by the words that identify their case."""
        if form not in self._cases:
            fits = re.compile("/".join(map(_expression, form))).fullmatch
            cases = self._cases[form] = {}
            for name, parts in self.parts.items():
                if found := fits("/".join([" ".join((*part, "")) for part in parts[-len(form) :]])):
                    cases.setdefault(tuple("".join(found.groups()).split()), []).append(name)
        return self._cases[form]


def _expression(part: Words) -> str:
    return "".join(f"{re.escape(word)} " if word else "([^/]+ )" for word in part) or "[^/]*"


@dataclass(frozen=True, kw_only=True)
class _Reading:
    """Both folders' names by case under one form each, and the cases that both have."""

    wanted: Mapping[Words, list[str]]
    given: Mapping[Words, list[str]]
    shared: Sequence[Words]

    def merit(self) -> tuple[int, int, int]:
        fitting = sum(map(len, self.wanted.values()))
        return len(self.shared), fitting, sum(map(len, self.shared))


def pair_names(
    references: Names, predictions: Names, *, by_organ: bool, settled: bool
) -> dict[str, str]:
    """Return the prediction's name for each reference that has one, or refuse what is in doubt.

    If a pattern has `settled` the names, a near miss beside equal names raises no doubt.
    """
    pairs = _equal(references.parts, predictions.parts)
    if not pairs:
        return _inferred(references, predictions, by_organ)
    if not settled and (near := _near_miss(references, predictions, pairs, by_organ)):
        raise InputError(
            f"it is in doubt whether {predictions.root / near[1]} is the prediction of "
            f"{references.root / near[0]}, since other files pair by equal names: rename it if it "
            f"is, or else pass --pattern '{'{case}/{organ}' if by_organ else '{case}'}'"
        )
    return pairs


def _equal(references: Collection[str], predictions: Collection[str]) -> dict[str, str]:
    """Pair equal names, and then those that are spelt alike and like no other."""
    pairs = {name: name for name in references if name in predictions}
    if len(pairs) < min(len(references), len(predictions)):
        wanted, given = _by_spelling(references), _by_spelling(predictions)
        pairs |= {name: given[key] for key, name in wanted.items() if key in given}
    return pairs


def _by_spelling(names: Collection[str]) -> dict[str, str]:
    keys = list(map(spelling, names))
    uses = Counter(keys)
    return {key: name for key, name in zip(keys, names, strict=True) if uses[key] == 1}


def _near_miss(
    references: Names, predictions: Names, pairs: Mapping[str, str], by_organ: bool
) -> tuple[str, str] | None:
    """Find a reference and a prediction that are both left over, and may belong together."""
    missed, extra = references.without(pairs), predictions.without(set(pairs.values()))
    if min(len(missed.parts), len(extra.parts)) > len(pairs):
        rival = _best_reading(missed, extra, by_organ)
        if rival and len(rival.shared) > len(pairs):
            return rival.wanted[rival.shared[0]][0], rival.given[rival.shared[0]][0]
    if by_organ:
        return None  # A "brain_stem" is no "brain".
    # Where the references' file names tell them apart, their folders are mere nesting.
    flat = len({parts[-1] for parts in references.parts.values()}) == len(references.parts)
    wanted = {
        parts[-1] if flat else missed.words(name): name for name, parts in missed.parts.items()
    }
    given = {extra.words(name): name for name in extra.parts}
    near = chain(
        ((wanted[inner], given[outer]) for inner, outer in _within(wanted, given)),
        ((wanted[outer], given[inner]) for inner, outer in _within(given, wanted)),
    )
    return next(near, None)


def _within(cases: Collection[Words], names: Iterable[Words]) -> Iterator[tuple[Words, Words]]:
    """Yield each case whose words stand together in one of the names, with that name."""
    lengths = sorted({len(case) for case in cases} - {0}, reverse=True)
    for name in names:
        for length in lengths:
            for start in range(len(name) - length + 1):
                if name[start : start + length] in cases:
                    yield name[start : start + length], name


def _inferred(references: Names, predictions: Names, by_organ: bool) -> dict[str, str]:
    best = _best_reading(references, predictions, by_organ)
    if best is None:
        raise InputError(
            f"no file in {predictions.root} is named like one in {references.root}: they have "
            f"names such as {next(iter(predictions.parts))!r} and {next(iter(references.parts))!r}"
            ". If they do hold the same cases, say where each name has its case, as in "
            "--pattern '{case}_gt' --pattern '{case}_pred'"
        )
    _check_one_file_each(references, best.wanted, best, strays=False, by_organ=by_organ)
    _check_one_file_each(predictions, best.given, best, strays=True, by_organ=by_organ)
    pairs = {best.wanted[case][0]: best.given[case][0] for case in best.shared}
    _check_folders(references, predictions, pairs)
    return pairs


def _check_one_file_each(
    side: Names, cases: Mapping[Words, list[str]], best: _Reading, *, strays: bool, by_organ: bool
) -> None:
    """Refuse a second file for a case, and a file that shows a constant to be none.

    If `strays` are allowed, a few files of no case and of another shape need not fit the form.
    """
    fitting = set(chain.from_iterable(cases.values()))
    odd = [name for name in side.parts if name not in fitting]
    others = {side.words(name): name for name in odd}
    if not by_organ:
        others |= {case: names[0] for case, names in cases.items() if case not in best.wanted}
    rivals: dict[Words, list[str]] = {}
    for case, other in _within(best.wanted, others):
        rivals.setdefault(case, []).append(others[other])
    for case in reversed(best.shared):
        if len(names := list(dict.fromkeys(cases[case] + rivals.get(case, [])))) > 1:
            raise several_files(side.root, names, case)
    if strays and odd and len(odd) <= len(fitting):
        shapes = {_NUMBER.sub("0", name) for name in fitting}
        odd = [name for name in odd if _NUMBER.sub("0", name) in shapes]
    if doubtful := next(chain(*rivals.values(), odd), None):
        case = best.shared[-1]
        raise InputError(
            f"it is in doubt which case {side.root / doubtful} is, since it is not named like "
            f"{cases[case][0]}: rename it, or leave it out with "
            f"{_advice([cases[case][0], doubtful], case, 1)}"
        )


def _check_folders(references: Names, predictions: Names, pairs: Mapping[str, str]) -> None:
    """Folders that both sides have are no mere nesting: ``a/1`` is not ``b/1``."""
    folders = {part for parts in references.parts.values() for part in parts[:-1]}
    for reference, prediction in pairs.items():
        own, other = references.parts[reference], predictions.parts[prediction]
        if folders.intersection(other[:-1]).difference(own):
            raise InputError(
                f"it is in doubt whether {predictions.root / prediction} is the prediction of "
                f"{references.root / reference}, which is in another folder: move it if it is"
            )


def _best_reading(references: Names, predictions: Names, by_organ: bool) -> _Reading | None:
    forms = dict.fromkeys(
        _forms(references.parts[one][-depth:], predictions.parts[other][-other_depth:], word)
        for word, one, other in _likely_partners(references, predictions)
        for depth, other_depth in product(range(1, _DEPTH + 1), repeat=2)
    )
    readings, rejected = [], 0
    for first, second in forms:
        if "" not in chain(*first):
            continue
        wanted, given = references.by_case(first), predictions.by_case(second)
        shared = [case for case in wanted if case in given]
        examples = [(wanted[case][0], given[case][0]) for case in (*shared[:1], *shared[-1:])]
        if any(_differ(references.words(a), predictions.words(b)) for a, b in examples):
            if len(wanted) == len(references.parts):
                rejected = max(rejected, len(shared))
        elif (
            shared
            and not (by_organ and _drop_case_or_organ(first, second, *examples[0]))
            and (len(references.parts) > 1 or _drops_only_roles(first))
            and (len(shared) > 1 or _drops_no_case_number(second, shared[0]))
            and not _by_chance(shared, min(len(wanted), len(given)))
        ):
            readings.append(_Reading(wanted=wanted, given=given, shared=shared))
    # One that pairs fewer files than a rejected one would call the others misses.
    readings = [reading for reading in readings if len(reading.shared) >= rejected]
    return max(readings, key=_Reading.merit, default=None)


def _likely_partners(references: Names, predictions: Names) -> Iterator[tuple[str, str, str]]:
    """Yield the rarest words that both folders use, each with the two names most alike."""
    first, second = _holders(references), _holders(predictions)
    common = (word for word in first if word in second)
    for word in sorted(common, key=lambda word: len(first[word]) * len(second[word]))[:_PARTNERS]:
        one = _most_like(predictions.words(second[word][-1]), references, first[word])
        yield word, one, _most_like(references.words(one), predictions, second[word])


def _holders(names: Names) -> dict[str, list[str]]:
    holders: dict[str, list[str]] = {}
    for name in names.parts:
        for word in dict.fromkeys(names.words(name)):
            holders.setdefault(word, []).append(name)
    return holders


def _most_like(target: Words, names: Names, among: Iterable[str]) -> str:
    def pieces(text: Words) -> Iterator[object]:
        return chain(text, pairwise(text))

    wanted = set(pieces(target))
    return max(among, key=lambda name: len(wanted.intersection(pieces(names.words(name)))))


def _forms(first: Form, second: Form, anchor: str) -> tuple[Form, Form]:
    """Blank the words that two names share, aligned from the last `anchor` in each."""
    one, other = [*chain(*first)], [*chain(*second)]
    cuts = [
        max((at for at, word in enumerate(name) if word == anchor), default=0)
        for name in (one, other)
    ]
    shared: tuple[set[int], set[int]] = set(), set()
    for matcher, starts in (
        (SequenceMatcher(None, one[: cuts[0]], other[: cuts[1]]), (0, 0)),
        (SequenceMatcher(None, one[cuts[0] :], other[cuts[1] :]), cuts),
    ):
        for *places, size in matcher.get_matching_blocks():
            for found, start, place in zip(shared, starts, places, strict=True):
                found.update(range(start + place, start + place + size))
    return _blanked(first, shared[0]), _blanked(second, shared[1])


def _blanked(parts: Form, shared: Collection[int]) -> Form:
    """A folder with no shared word is mere nesting: it becomes ``()``, which fits any folder."""
    form, start = [], 0
    for part in parts:
        blanked = ("" if at in shared else word for at, word in enumerate(part, start))
        runs = groupby(blanked, bool)
        form.append(tuple(chain(*([*run] if constant else [""] for constant, run in runs))))
        start += len(part)
    folders = [part if "" in part else () for part in form[:-1]]
    while folders and not folders[0]:
        del folders[0]
    return (*folders, form[-1])


def _differ(first: Words, second: Words) -> bool:
    """Whether two names have another number, or the other side of the body, in the same place."""
    for change, start, end, other, other_end in SequenceMatcher(None, first, second).get_opcodes():
        if change == "replace":
            numbered_role = start > 0 and first[start - 1] in _ROLES  # As in manual1 and manual2.
            if first[start].isdecimal() and second[other].isdecimal() and not numbered_role:
                return True
            gaps = first[start:end], second[other:other_end]
            sides = {tuple(side.isdisjoint(gap) for side in _SIDES) for gap in gaps}
            if sides == {(True, False), (False, True)}:
                return True
    return False


def _drop_case_or_organ(first: Form, second: Form, reference: str, prediction: str) -> bool:
    """Whether ``a/liver`` would pair with ``b/liver``, or with ``a/spleen``."""
    if "" not in first[-1] + second[-1]:
        return _ROLES.isdisjoint(first[-1] + second[-1])
    folder = reference.rpartition("/")[0]
    return len(first) == 1 and bool(folder) and "/" in prediction and not names_a_mask(folder)


def _drops_only_roles(form: Form) -> bool:
    """A lone reference does not show what is constant, so its words must: ``a_gt``, not ``a_b``."""
    runs = (run for part in form for constant, run in groupby(part, bool) if constant)
    return all(next(run) in _ROLES for run in runs)


def _drops_no_case_number(form: Form, case: Words) -> bool:
    """A lone pair does not show which number is the case's: ``2d_5`` is not case 2."""
    flat = [*chain(*form)]
    return not any(map(str.isdecimal, flat)) or (flat.count("") == 1 and len(case) > 1)


def _by_chance(shared: Sequence[Words], files: int) -> bool:
    """Among many names, a constant and a number can spell another case: ``v8_2`` and ``8_2``."""
    return 2 * len(shared) < files and sum(map(str.isdecimal, shared[0])) > 1


def check_one_kind(references: Names, predicted: Collection[str]) -> None:
    """Refuse to call ``a_color`` a miss, if such a file lies beside every predicted ``a_ids``."""
    stems = {name: references.parts[name][-1] for name in predicted}
    columns = zip(*(stem[:0:-1] for stem in stems.values()), strict=False)
    constant = takewhile(lambda column: len(column) > 1 and len(set(column)) == 1, columns)
    suffix = [column[0] for column in constant][::-1]
    cases = {stem[: len(stem) - len(suffix)]: [name] for name, stem in stems.items()}
    kind = [word for word in suffix if not word.isdecimal()]
    for name, (*_, stem) in references.parts.items():
        for length in range(0 if name in predicted else len(stem), 0, -1):
            if stem[:length] in cases:
                if [word for word in stem[length:] if not word.isdecimal()] != kind:
                    cases[stem[:length]].append(name)
                break
    if all(len(names) > 1 for names in cases.values()):
        case, names = cases.popitem()
        raise InputError(
            f"{several_files(references.root, names, case)}. If each is a case of its own, pass "
            "--pattern '{case}'"
        )


def several_files(root: Path, names: Sequence[str], case: Words) -> InputError:
    """Return the error for rival files of one case, with the patterns that choose among them."""
    shown = [*names[:4], f"{len(names) - 4:,} more"] if len(names) > 5 else names
    return InputError(
        f"in {root}, {', '.join(shown[:-1])} and {shown[-1]} are named for the same case: "
        f"keep one, or choose with {_advice(names[:5], case, 5)}"
    )


def _advice(names: Sequence[str], case: Words, most: int) -> str:
    """Write the shortest pattern that tells each of the first names from the others."""
    spelt = "[-_. /]*".join(("0*" if word.isdecimal() else "") + re.escape(word) for word in case)
    place = re.compile(rf"(?<!\d){spelt}(?!\d)", re.IGNORECASE)
    paths = [[place.sub("{case}", part, 1) for part in name.split("/")] for name in names]
    if not any("{case}" in part for part in paths[0]):
        paths = [place.sub("{case}/{organ}", name, 1).split("/") for name in names]
    patterns = []
    for path in paths[:most]:
        for depth in range(1, len(path) + 1):
            tail = "/".join(path[-depth:])
            fits = re.compile(".+".join(map(re.escape, re.split("{case}|{organ}", tail)))).fullmatch
            rivals = ("/".join(other[-depth:]) for other in paths if other is not path)
            if "{case}" in tail and not any(map(fits, rivals)):
                patterns.append(f"'{tail}'")
                break
    return "--pattern " + (" or ".join(patterns) or "(such as 'labels/{case}_gt')")
