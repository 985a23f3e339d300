"""Which prediction belongs to which reference, and what the cases and methods are called."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from maskgauge.core.errors import InputError, unknown
from maskgauge.datasets.prepare.forms import Names, spelling
from maskgauge.datasets.prepare.listing import Listing, list_files, scans_among, stem
from maskgauge.datasets.prepare.naming import (
    check_no_subfolders,
    check_one_kind,
    check_one_rater,
    pair_names,
)
from maskgauge.datasets.records import Record

LAYOUTS = ("auto", "cases", "organs")

_FOLD = re.compile(r"[-_ /]fold[-_ ]?\d+(/validation$)?", re.IGNORECASE)

Place = str | os.PathLike[str]
Predictions = Place | Iterable[Place] | Mapping[str, Place]


@dataclass(frozen=True, kw_only=True, eq=False)
class Held:
    """A mask in memory, which stands where a file would."""

    name: str
    array: NDArray[Any]
    spacing: tuple[float, ...] | None

    def __str__(self) -> str:
        return self.name


class Task(Record, frozen=True):
    """One reference and each method's prediction of it.

    Attributes
    ----------
    organ
        The file's name if each organ has a file of its own, else ``""``.
    reference, predictions
        The files that bear the name. No prediction is a miss, and several files are an error.
    """

    case: str
    organ: str
    reference: Sequence[Path | Held]
    predictions: Mapping[str, Sequence[Path | Held]]


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """The tasks in the order of their names, and sentences on what was left out or assumed."""

    tasks: Sequence[Task]
    notes: Sequence[str] = ()


def pair_files(
    reference: Place,
    predictions: Predictions,
    layout: str = "auto",
    *,
    pattern: str | Sequence[str] | None = None,
    predicted_only: bool = False,
    organs: Sequence[str] = (),
) -> Pairing:
    """Pair one reference file with each prediction, or the files of folders by their names.

    Parameters
    ----------
    reference, predictions, layout
        As in `maskgauge.score`.
    pattern
        Where names have their case, as in ``"{case}_gt"``. A folder follows the first pattern
        that fits any of its files.
    predicted_only
        Keep only the cases that every method predicted.
    organs
        Keep only these organs' files.

    Returns
    -------
    Pairing
        A file that cannot be read is in its task, so that reading it gives the error.

    Raises
    ------
    InputError
        If no names pair, or if it is in doubt how they do.
    """
    if layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    root, methods = Path(reference), _methods(predictions)
    for path in (root, *methods.values()):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.is_dir() != root.is_dir():
            raise InputError(f"of {root} and {path}, one is a folder: pass files, or folders")
    if root.is_dir():
        patterns = [pattern] if isinstance(pattern, str) else list(pattern or ())
        tasks, notes = _pair_folders(root, methods, layout, patterns, organs, predicted_only)
        if not isinstance(predictions, Mapping):
            tasks, remarks = _with_folds_joined(tasks, methods)
            notes += remarks
    else:
        files = {method: [path] for method, path in methods.items()}
        tasks, notes = (
            [Task(case=stem(root.name), organ="", reference=[root], predictions=files)],
            [],
        )
    if predicted_only:
        tasks, remarks = _predicted(tasks)
        notes = remarks + notes
    return Pairing(tasks=_of_organs(tasks, organs) if organs else tasks, notes=notes)


def _pair_folders(
    root: Path,
    methods: Mapping[str, Path],
    layout: str,
    patterns: Sequence[str],
    organs: Sequence[str],
    predicted_only: bool,
) -> tuple[list[Task], list[str]]:
    roots = {path.resolve() for path in (root, *methods.values())}
    truth, *listings = (list_files(path, roots, patterns) for path in (root, *methods.values()))
    for pattern in patterns:
        if all(listing.pattern != pattern for listing in (truth, *listings)):
            raise InputError(
                f"the pattern {pattern!r} fits no file"
                + (" of a folder that no earlier one fits" if pattern != patterns[0] else "")
                + f": there are names such as {next(iter(truth.files))!r} and "
                f"{next(iter(listings[0].files))!r}"
            )
    predicted = {name for listing in listings for name in listing.files}
    scans = [] if truth.pattern else scans_among(truth.files, predicted)
    passed = {"images beside the masks": [truth.files.pop(name)[0] for name in scans]}
    by_organ, notes = _by_organ(truth, layout, organs)
    spellings = _spellings(truth.files) if by_organ else {}
    references = _respelt(truth.files, spellings)
    names = Names(root, sorted(references, key=natural_order))

    found, examples, unpaired = {}, [], []
    for method, listing in zip(methods, listings, strict=True):
        files = _respelt(listing.files, spellings)
        pairs = pair_names(
            names, Names(listing.root, files), by_organ=by_organ, settled=bool(patterns)
        )
        found[method] = {name: files.pop(own) for name, own in pairs.items()}
        unpaired += [paths[0] for paths in files.values()]
        renamed = (
            name for name in pairs if pairs[name] != name or truth.pattern or listing.pattern
        )
        if (name := next(renamed, None)) is not None:
            one, other = found[method][name][0], references[name][0]
            examples.append(f"{one.relative_to(listing.root)} with {other.relative_to(root)}")
    if not (patterns or predicted_only):
        for check in [check_no_subfolders] if by_organ else [check_one_kind, check_one_rater]:
            check(names, dict.fromkeys(name for own in found.values() for name in own))

    if examples:
        shown = list(dict.fromkeys(examples))
        more = ", and so on" if len(shown) > 3 else ""
        notes.insert(0, f"Names were paired as {', and '.join(shown[:3])}{more}.")
    passed["no reference"] = unpaired
    passed["nnU-Net's by-products"] = [
        path for one in (*listings, truth) for path in one.by_products
    ]
    if lists := [f"{first_of(paths)} ({why})" for why, paths in passed.items() if paths]:
        notes.append(f"Not scored: {'; '.join(lists)}.")
    tasks = [
        Task(
            case=case,
            organ=organ,
            reference=references[name],
            predictions={method: found[method].get(name, []) for method in methods},
        )
        for name, (case, organ) in _titles(truth, names.parts, by_organ).items()
    ]
    return tasks, notes


def _by_organ(truth: Listing, layout: str, organs: Sequence[str]) -> tuple[bool, list[str]]:
    """Decide whether each file is an organ, and say so if the names leave it open."""
    if layout != "auto":
        return layout == "organs", []
    if truth.pattern:
        return "{organ}" in truth.pattern, []
    folders, _, stems = zip(*(name.rpartition("/") for name in truth.files), strict=True)
    if not (organs or any(folders)):
        return False, []
    kinds = {spelling(name) for name in set(stems)}
    if not kinds.isdisjoint(map(spelling, organs)):
        return True, []
    repeat = len({*zip(folders, stems, strict=True)}) > len(kinds) and len(set(folders)) > 1
    if all(folders) and len(kinds) == 1:
        return True, []
    if all(folders) and len({re.sub(r"[\d ]", "", kind) for kind in kinds}) > 1:
        numbered = all(re.search(r"\d", kind) for kind in kinds)
        if repeat or (len(set(folders)) == 1 and not numbered):
            return True, []
    return False, ["Each file is a case. If each folder is one, pass --layout organs."] * repeat


def _spellings(names: Iterable[str]) -> dict[str, str]:
    """Choose the commonest way to write each organ, such as ``Lens-Lt`` or ``lens_lt``."""
    uses = Counter(sorted(name.rpartition("/")[2] for name in names))
    return {spelling(organ): organ for organ, _ in reversed(uses.most_common())}


def _respelt(
    files: Mapping[str, list[Path]], spellings: Mapping[str, str]
) -> dict[str, list[Path]]:
    respelt: dict[str, list[Path]] = {}
    for name, paths in files.items():
        folder, slash, organ = name.rpartition("/")
        organ = spellings.get(spelling(organ), organ) if spellings else organ
        respelt.setdefault(folder + slash + organ, []).extend(paths)
    return respelt


def _titles(truth: Listing, names: Collection[str], by_organ: bool) -> dict[str, tuple[str, str]]:
    """Return each reference's case and organ. Under a pattern, ``{case}`` is the case if it can."""
    titles = {name: name.rpartition("/")[::2] if by_organ else (name, "") for name in names}
    cases = {case: case or truth.root.resolve().name for case in {*dict(titles.values())}}
    short = {case: title.rpartition("/")[2] for case, title in cases.items()}
    if truth.pattern and len(set(short.values())) == len(short):
        cases = short
    return {name: (cases[case], organ) for name, (case, organ) in titles.items()}


def _with_folds_joined(
    tasks: list[Task], methods: Mapping[str, Path]
) -> tuple[list[Task], list[str]]:
    """Join folders that differ only in their fold into one method, unless their cases are equal."""
    folds: dict[str, list[str]] = {}
    for method, path in methods.items():
        folds.setdefault(_FOLD.sub("", path.absolute().as_posix()), []).append(method)
    groups: dict[Path, list[str]] = {}
    for place, group in folds.items():
        cases = [{task.case for task in tasks if task.predictions[fold]} for fold in group]
        if all(own == cases[0] for own in cases):
            groups |= {methods[method]: [method] for method in group}
            continue
        groups[Path(place)] = group
        for (one, own), (other, others) in combinations(zip(group, cases, strict=True), 2):
            if twice := own & others:
                raise InputError(
                    f"the case {min(twice)} is in two folds, {methods[one]} and {methods[other]}: "
                    "keep one"
                )
    if len(groups) == len(methods):
        return tasks, []
    named = {name: groups[path] for name, path in _methods(groups.keys()).items()}
    joined = [name for name, group in named.items() if len(group) > 1]
    return [
        task.replace(
            predictions={
                name: [path for fold in group for path in task.predictions[fold]]
                for name, group in named.items()
            },
        )
        for task in tasks
    ], [f"A method's folds were joined: {first_of(joined)}."]


def _predicted(tasks: Sequence[Task]) -> tuple[list[Task], list[str]]:
    """Keep the cases that every method predicted: means over other cases could not be compared."""
    cases = {task.case for task in tasks}
    methods = tasks[0].predictions
    kept = cases.intersection(
        *({task.case for task in tasks if task.predictions[method]} for method in methods)
    )
    if not kept:
        raise InputError("no case was predicted by every method: score each method on its own")
    who = "every method predicted" if len(methods) > 1 else "were predicted"
    note = f"Only the cases that {who} are scored: {len(kept):,} of {len(cases):,}."
    return [task for task in tasks if task.case in kept], [note]


def _of_organs(tasks: Sequence[Task], organs: Sequence[str]) -> list[Task]:
    known = {name: spelling(name) for name in {task.organ for task in tasks}}
    for organ in organs:
        if "" in known:
            raise InputError(
                f"the files are not named for organs, so the label {organ!r} must be a whole "
                f"number, or be given one as in --labels {organ}=1"
            )
        if spelling(organ) not in known.values():
            raise unknown("organ", organ, sorted(known))
    wanted = set(map(spelling, organs))
    return [task for task in tasks if known[task.organ] in wanted]


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts ``case2`` before ``case10``."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"([0-9]+)", name))]


def _methods(predictions: Predictions) -> dict[str, Path]:
    """Name each method by the last part of its path, or by as many as tell it from the others."""
    if isinstance(predictions, Mapping):
        methods = {str(name): Path(place) for name, place in predictions.items()}
    else:
        places = [predictions] if isinstance(predictions, str | os.PathLike) else list(predictions)
        if not all(isinstance(place, str | os.PathLike) for place in places):
            raise InputError("the reference is a path, so the predictions must be paths too")
        paths = [Path(place) for place in places]
        parts = [Path(os.path.normpath(path.absolute())).parts for path in paths]
        if len(set(parts)) < len(parts):
            raise InputError("the same prediction is given twice")
        names = [stem(own[-1]) for own in parts]
        depth = 0
        while len(set(names)) < len(names):
            depth += 1
            names = ["/".join(own[-depth:]) for own in parts]
        methods = dict(zip(names, paths, strict=True))
    if not methods:
        raise InputError("no prediction was given")
    return methods


def first_of(paths: Sequence[Path | str]) -> str:
    """Name the first file, and count the others."""
    return f"{paths[0]} and {len(paths) - 1:,} more" if len(paths) > 1 else str(paths[0])
