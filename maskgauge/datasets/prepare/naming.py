"""Which name in a method's folder stands for which in the reference's, and when that is in doubt.

A name is a file's path below its folder, without the ending.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, takewhile
from pathlib import Path
from shlex import quote

from maskgauge.core.errors import InputError
from maskgauge.datasets.prepare.forms import (
    Names,
    Reading,
    Words,
    best_reading,
    differ,
    names_a_mask,
    spelling,
    without_role,
    words,
)

_NUMBER = re.compile(r"\d+")
_PIECE = re.compile(r"\d+|.", re.DOTALL)
_FEWEST_SHOWING = 3  # Fewer names do not show what is constant in a folder.


def pair_names(
    references: Names, predictions: Names, *, by_organ: bool, settled: bool
) -> dict[str, str]:
    """Return the prediction's name for each reference that has one, or refuse what is in doubt.

    If a pattern has `settled` the names, a near miss beside equal names raises no doubt.
    """
    pairs = equal = _equal(references.parts, predictions.parts)
    if not equal:
        try:
            pairs = _inferred(references, predictions, by_organ)
        except InputError:
            if not (
                pairs := _reordered(references, predictions) or _glued(references, predictions)
            ):
                raise
    if not settled:
        _check_counting(references, predictions, pairs)
    if equal and not settled and (near := _near_miss(references, predictions, pairs, by_organ)):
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


def _reordered(references: Names, predictions: Names) -> dict[str, str]:
    """Pair ``a/liver`` with ``liver/a``, if that leaves no prediction over and none in doubt."""
    wanted, given = (
        {tuple(sorted(filter(None, map(without_role, name.split("/"))))): name for name in side}
        for side in (references.parts, predictions.parts)
    )
    shapes = [[_NUMBER.sub("0", " ".join(part)) for part in key] for key in given]
    if (
        (len(wanted), len(given)) != (len(references.parts), len(predictions.parts))
        or given.keys() - wanted.keys()
        or any(len(set(own)) < max(len(own), 2) for own in shapes)  # 1/2 is not 2/1.
    ):
        return {}
    return {wanted[key]: name for key, name in given.items()}


def _glued(references: Names, predictions: Names) -> dict[str, str]:
    """Pair ``catmask`` with ``catpred``, if three or more files all pair without such constants."""
    (first, wanted), (second, given) = _without_ends(references), _without_ends(predictions)
    if len(wanted) < _FEWEST_SHOWING or wanted.keys() != given.keys():
        return {}
    if any("/" in end for end in first + second) or any(
        differ(words(one), words(other)) for one, other in zip(first, second, strict=True)
    ):
        return {}
    return {name: given[case] for case, name in wanted.items()}


def _without_ends(side: Names) -> tuple[tuple[str, str], dict[str, str]]:
    """Return how all names start and end, and each by the rest of it. No number is cut."""
    start = "".join(_common(map(_PIECE.findall, side.parts)))
    end = "".join(_common(_PIECE.findall(name[len(start) :])[::-1] for name in side.parts)[::-1])
    return (start, end), {name[len(start) : len(name) - len(end)]: name for name in side.parts}


def _common(rows: Iterable[Sequence[str]]) -> list[str]:
    """Return what every row begins with."""
    columns = zip(*rows, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


def _check_counting(references: Names, predictions: Names, pairs: Mapping[str, str]) -> None:
    """Refuse predictions that count from 0, as a loop does, beside references that count from 1."""
    count = len(references.parts)
    if count < _FEWEST_SHOWING or len(predictions.parts) != count or len(pairs) != count - 1:
        return
    for side, first in (predictions, 0), (references, 1):
        if {*map(spelling, _without_ends(side)[1])} != {*map(str, range(first, first + count))}:
            return
    raise InputError(
        f"the files in {predictions.root} count from 0, and those in {references.root} from 1, so "
        "each may belong to the next case: renumber them if it does, or else pass "
        "--pattern '{case}'"
    )


def _near_miss(
    references: Names, predictions: Names, pairs: Mapping[str, str], by_organ: bool
) -> tuple[str, str] | None:
    """Find a reference and a prediction that are both left over, and may belong together."""
    missed, extra = references.without(pairs), predictions.without(set(pairs.values()))
    if min(len(missed.parts), len(extra.parts)) > len(pairs):
        rival = best_reading(missed, extra, by_organ)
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
    best = best_reading(references, predictions, by_organ)
    if best is None:
        raise InputError(
            f"no file in {predictions.root} is named like one in {references.root}: they have "
            f"names such as {next(iter(predictions.parts))!r} and {next(iter(references.parts))!r}"
            ". If they do hold the same cases, say where each name has its case, as in "
            + _patterns_for(references, predictions)
        )
    _check_one_file_each(references, best.wanted, best, strays=False, by_organ=by_organ)
    _check_one_file_each(predictions, best.given, best, strays=True, by_organ=by_organ)
    pairs = {best.wanted[case][0]: best.given[case][0] for case in best.shared}
    _check_folders(references, predictions, pairs)
    return pairs


def _patterns_for(references: Names, predictions: Names) -> str:
    """Return the patterns that take each folder's constants off, or an example if none pair."""
    (first, wanted), (second, given) = _without_ends(references), _without_ends(predictions)
    if "" in wanted or wanted.keys().isdisjoint(given):
        return "--pattern '{case}_gt' --pattern '{case}_pred'"
    # A folder follows the first pattern that fits, so the more particular one goes first.
    patterns = sorted(("{case}".join(ends) for ends in (first, second)), key=len, reverse=True)
    return " ".join(f"--pattern {quote(pattern)}" for pattern in patterns if pattern != "{case}")


def _check_one_file_each(
    side: Names, cases: Mapping[Words, list[str]], best: Reading, *, strays: bool, by_organ: bool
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
            raise _several_files(side.root, names, case)
    if strays and odd and len(odd) <= len(fitting):
        shapes = {_NUMBER.sub("0", name) for name in fitting}
        odd = [name for name in odd if _NUMBER.sub("0", name) in shapes]
    if doubtful := next(chain(*rivals.values(), odd), None):
        case = best.shared[-1]
        raise InputError(
            f"it is in doubt which case {side.root / doubtful} is, since it is not named like "
            f"{cases[case][0]}: rename it or, to keep only files like that one, pass "
            f"{_advice([cases[case][0], doubtful], case, 1)}{_or_its_like(side, doubtful)}"
        )


def _or_its_like(side: Names, name: str) -> str:
    """Offer the other choice too, if several files differ from this one only in their numbers."""
    shape = _NUMBER.sub("0", name)
    alike = [own.rpartition("/")[2] for own in side.parts if _NUMBER.sub("0", own) == shape]
    ends, cases = _without_ends(Names(side.root, alike))
    other = f". To keep those like the first, pass --pattern {quote('{case}'.join(ends))}"
    return other * (len(cases) > 1 and any(ends))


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


def check_one_kind(references: Names, predicted: Collection[str]) -> None:
    """Refuse to call ``a_color`` a miss, if such a file lies beside every predicted ``a_ids``."""
    stems = {name: references.parts[name][-1] for name in predicted}
    suffix = [*takewhile(str.isalpha, _common(stem[:0:-1] for stem in stems.values()))][::-1]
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
            f"{_several_files(references.root, names, case)}. If each is a case of its own, pass "
            "--pattern '{case}'"
        )


def check_one_rater(references: Names, predicted: Collection[str]) -> None:
    """Refuse to call ``a_mask2`` a miss, if such a file lies beside every predicted ``a_mask1``."""
    raters: dict[tuple[Words, ...], list[str]] = {}
    for name, (*folders, stem) in references.parts.items():
        if len(stem) > 2 and stem[-1].isdecimal() and names_a_mask(stem[-2]):
            raters.setdefault((*folders, stem[:-2]), []).append(name)
    rivals = [(key, names) for key, names in raters.items() if len(names) > 1]
    chosen = [
        (key[-1], names, name) for key, names in rivals for name in names if name in predicted
    ]
    numbers = {references.parts[name][-1][-1] for *_, name in chosen}
    if len(chosen) == len(predicted) > 1 and len(numbers) == 1:
        raise _several_files(references.root, chosen[0][1], chosen[0][0])


def check_no_subfolders(references: Names, predicted: Collection[str]) -> None:
    """Refuse to call ``a/instances/kidney`` a miss, if only ``a/segmentation`` is predicted."""
    inside = {references.parts[name][:-1]: name for name in predicted}
    for name, parts in references.parts.items():
        if len(parts) > 2 and parts[:-2] in inside and parts[:-1] not in inside:
            raise _several_files(references.root, [inside[parts[:-2]], name], parts[-3])


def _several_files(root: Path, names: Sequence[str], case: Words) -> InputError:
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
                patterns.append(quote(tail))
                break
    return "--pattern " + (" or ".join(patterns) or "(such as 'labels/{case}_gt')")
