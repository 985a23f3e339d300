"""Finding what identifies a case in two folders' names.

A few likely partners are aligned word by word. What two partners share is taken to identify the
case, and the rest to be constant in its folder. That gives a *form* for each folder, such as
``{}_manual1`` and ``{}_test``, and the two forms that pair the most files are used.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import chain, groupby, pairwise, product
from pathlib import Path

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
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PARTNERS = 8
_DEPTH = 4


@lru_cache(maxsize=2**16)  # Each folder has much the same names.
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
        self.parts = {name: tuple(map(words, name.split("/"))) for name in names}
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
class Reading:
    """Both folders' names by case under one form each, and the cases that both have."""

    wanted: Mapping[Words, list[str]]
    given: Mapping[Words, list[str]]
    shared: Sequence[Words]

    def merit(self) -> tuple[int, ...]:
        """The most cases win, then the most references that fit, then the most words shared."""
        certain = sum(len(self.wanted[case]) == 1 for case in self.shared)
        fitting = sum(map(len, self.wanted.values()))
        return certain, len(self.shared), fitting, sum(map(len, self.shared))


def best_reading(references: Names, predictions: Names, by_organ: bool) -> Reading | None:
    """Return the best pair of forms, of those that do not drop what may tell two cases apart."""
    forms = dict.fromkeys(
        _forms(references.parts[one][-depth:], predictions.parts[other][-other_depth:], anchor)
        for word, one, other in _likely_partners(references, predictions)
        for anchor in (word, "")
        for depth, other_depth in product(range(1, _DEPTH + 1), repeat=2)
    )
    readings, rejected = [], 0
    for first, second in forms:
        if "" not in chain(*first):
            continue
        wanted, given = references.by_case(first), predictions.by_case(second)
        shared = [case for case in wanted if case in given]
        examples = [(wanted[case][0], given[case][0]) for case in (*shared[:1], *shared[-1:])]
        if any(differ(references.words(a), predictions.words(b)) for a, b in examples):
            if len(wanted) == len(references.parts):
                rejected = max(rejected, len(shared))
        elif (
            shared
            and not (by_organ and _drop_case_or_organ(first, second, *examples[0]))
            and (len(references.parts) > 1 or _drops_only_roles(first))
            and (len(shared) > 1 or _drops_no_case_number(second, shared[0]))
            and not _by_chance(first + second, shared, min(len(wanted), len(given)))
        ):
            readings.append(Reading(wanted=wanted, given=given, shared=shared))
    # One that pairs fewer files than a rejected one would call the others misses.
    readings = [reading for reading in readings if len(reading.shared) >= rejected]
    return max(readings, key=Reading.merit, default=None)


def _likely_partners(references: Names, predictions: Names) -> Iterator[tuple[str, str, str]]:
    """Yield the rarest words that both folders use, each with the two names most alike."""
    first, second = _holders(references), _holders(predictions)
    common = (word for word in first if word in second)
    for word in sorted(common, key=lambda word: len(first[word]) * len(second[word]))[:_PARTNERS]:
        one = _most_like(predictions.words(second[word][-1]), references, first[word])
        other = _most_like(references.words(one), predictions, second[word])
        yield word, _most_like(predictions.words(other), references, first[word]), other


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
    """Blank the words that two names share, aligned at the last `anchor` in each, if any."""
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


def differ(first: Words, second: Words) -> bool:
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
    folder, _, own = reference.rpartition("/")
    dropped = len(first) == 1 and not own.startswith(folder)
    return dropped and "/" in prediction and not names_a_mask(folder)


def _drops_only_roles(form: Form) -> bool:
    """A lone reference does not show what is constant, so its words must: ``a_gt``, not ``a_b``."""
    runs = (run for part in form for constant, run in groupby(part, bool) if constant)
    return all(next(run) in _ROLES for run in runs)


def _drops_no_case_number(form: Form, case: Words) -> bool:
    """A lone pair does not show which number is the case's: ``2d_5`` is not case 2."""
    flat = [*chain(*form)]
    return not any(map(str.isdecimal, flat)) or (flat.count("") == 1 and len(case) > 1)


def _by_chance(forms: Form, shared: Sequence[Words], files: int) -> bool:
    """Among many names, a constant and a number can spell another case: ``v8_2`` and ``8_2``."""
    plain = all(part.count("") < 2 and _ROLES.issuperset(filter(None, part)) for part in forms)
    return not plain and 2 * len(shared) < files and sum(map(str.isdecimal, shared[0])) > 1
