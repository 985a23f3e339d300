"""Which prediction belongs to which reference, and what the cases and methods are called."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from maskgauge.core.errors import InputError, unknown
from maskgauge.datasets.io.reading import ending

LAYOUTS = ("auto", "cases", "organs")

# Words that give a file's role. Any other word, such as "left", may be what it shows.
_TAG = re.compile(
    r"([-_. /](gt|truth|ref|reference|manual|label|mask|seg|segmentation|pred|prediction|out)s?)+$",
    re.IGNORECASE,
)
_ROLE_FOLDER = re.compile(r"/(label|mask|seg|segmentation)s?(?=/)", re.IGNORECASE)
_IMAGE = re.compile(
    r"(^|/)([^/]+)/(\2[-_. ])?(ct|mri?|pet|t1(c|ce|gd|n|w)?|t2[fw]?|flair|image|imaging|img)$",
    re.IGNORECASE,
)

Place = str | os.PathLike[str]
Predictions = Place | Iterable[Place] | Mapping[str, Place]


@dataclass(frozen=True, kw_only=True)
class Task:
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
    reference: Sequence[Path]
    predictions: Mapping[str, Sequence[Path]]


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
    """Pair one reference file with each prediction, or the files of folders by their names."""
    if pattern:
        raise InputError("a pattern cannot be given yet")
    if layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    root, methods = Path(reference), _methods(predictions)
    for path in (root, *methods.values()):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.is_dir() != root.is_dir():
            raise InputError(f"of {root} and {path}, one is a folder: pass files, or folders")
    if not root.is_dir():
        files = {method: [path] for method, path in methods.items()}
        return Pairing(
            tasks=[Task(case=_stem(root.name), organ="", reference=[root], predictions=files)]
        )

    roots = {path.resolve() for path in (root, *methods.values())}
    references = _masks_in(root, roots)
    found, notes = {}, []
    for method, folder in methods.items():
        found[method], remarks = _matched(references, _masks_in(folder, roots), root, folder)
        notes += remarks
    if images := _images(references, {name for own in found.values() for name in own}):
        passed = first_of([references.pop(name)[0] for name in images])
        notes.append(f"Not scored, as images that lie beside the masks: {passed}.")
    names = sorted(references, key=natural_order)
    by_organ = layout == "organs" or (layout == "auto" and _look_like_organs(names))
    if layout == "auto" and not by_organ and _names_repeat(names):
        notes.append("Each file is a case. If each folder is one, pass --layout organs.")
    tasks = []
    for name in names:
        case, _, organ = name.rpartition("/") if by_organ else (name, "", "")
        files = {
            method: _closest(found[method].get(name, []), references[name][0]) for method in methods
        }
        case = case or root.resolve().name
        tasks.append(Task(case=case, organ=organ, reference=references[name], predictions=files))
    for organ in organs:
        if all(task.organ != organ for task in tasks):
            raise unknown("organ", organ, sorted({task.organ for task in tasks}))
    tasks = [task for task in tasks if not organs or task.organ in organs]
    if predicted_only:
        predicted = {task.case for task in tasks if any(task.predictions.values())}
        tasks = [task for task in tasks if task.case in predicted]
        notes.append("Only the predicted cases are scored.")
    return Pairing(tasks=tasks, notes=notes)


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts ``case2`` before ``case10``."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"([0-9]+)", name))]


def _stem(name: str) -> str:
    # macOS stores an accent apart from its letter.
    return unicodedata.normalize("NFC", name[: len(name) - len(ending(name))])


def _methods(predictions: Predictions) -> dict[str, Path]:
    """Name each method by the last part of its path, or by as many as tell it from the others."""
    if isinstance(predictions, Mapping):
        methods = {str(name): Path(place) for name, place in predictions.items()}
    else:
        places = [predictions] if isinstance(predictions, str | os.PathLike) else list(predictions)
        paths = [Path(place) for place in places]
        parts = [Path(os.path.normpath(path.absolute())).parts for path in paths]
        if len(set(parts)) < len(parts):
            raise InputError("the same prediction is given twice")
        names = [_stem(own[-1]) for own in parts]
        depth = 0
        while len(set(names)) < len(names):
            depth += 1
            names = ["/".join(own[-depth:]) for own in parts]
        methods = dict(zip(names, paths, strict=True))
    if not methods:
        raise InputError("no prediction was given")
    return methods


def _masks_in(root: Path, roots: set[Path]) -> dict[str, list[Path]]:
    """Return the files of a known format under `root`, by their path without its ending."""
    found: dict[str, list[Path]] = {}

    def walk(folder: Path, above: set[Path]) -> None:
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or path.name == "__MACOSX":
                continue
            if not path.is_dir():
                if ending(path.name):
                    found.setdefault(_stem(path.relative_to(root).as_posix()), []).append(path)
            elif path.resolve() not in above:
                walk(path, above | {path.resolve()})

    walk(root, roots)
    if not found:
        raise InputError(f"{root} holds no NIfTI, NRRD, MetaImage, PNG, TIFF or .npy file")
    return found


def _matched(
    references: Mapping[str, list[Path]], own: Mapping[str, list[Path]], root: Path, folder: Path
) -> tuple[dict[str, list[Path]], list[str]]:
    """Return a method's files under the references' names, and notes on them."""
    notes = []
    if references.keys() & own.keys():
        renamed = {name: name for name in own if name in references}
    else:
        wanted, given = _without_tag(references), _without_tag(own)
        renamed = {given[key]: wanted[key] for key in wanted if key in given}
        if not renamed:
            raise InputError(
                f"no file in {folder} is named like one in {root}: "
                f"they have names such as {next(iter(own))!r} and {next(iter(references))!r}"
            )
        name, target = next(iter(renamed.items()))
        notes.append(f"The files of {folder} are paired as {name} with {target}.")
    if extra := [paths[0] for name, paths in own.items() if name not in renamed]:
        notes.append(f"Not scored, for want of a reference: {first_of(extra)}.")
    return {target: own[name] for name, target in renamed.items()}, notes


def _without_tag(names: Collection[str]) -> dict[str, str]:
    """Key the names by what they show, as ``a/a_seg`` by ``a``, if that keeps them apart."""
    bare = {re.sub(r"(^|/)([^/]+)/\2$", r"\1\2", _untagged(name)): name for name in names}
    return bare if len(bare) == len(names) else {name: name for name in names}


def _untagged(name: str) -> str:
    return _ROLE_FOLDER.sub("", _TAG.sub("", name))


def _images(references: Collection[str], predicted: Collection[str]) -> list[str]:
    """Return the scans in the cases' folders, if all that is predicted is named as a mask.

    BraTS keeps ``a/a-t1c`` beside ``a/a-seg``, and TotalSegmentator ``a/ct`` beside
    ``a/segmentations/liver``. To count them as misses would spoil every mean.
    """
    if any(_untagged(name) == name for name in predicted):
        return []  # Then ``a/T1`` may be a vertebra.
    return [name for name in references if _IMAGE.search(name) and _untagged(name) == name]


def first_of(paths: Sequence[Path | str]) -> str:
    """Name the first file, and count the others."""
    return f"{paths[0]} and {len(paths) - 1:,} more" if len(paths) > 1 else str(paths[0])


def _closest(files: list[Path], reference: Path) -> list[Path]:
    """Of ``a.png`` and ``a.npy``, take the one in the reference's format, if there is one."""
    return [path for path in files if ending(path.name) == ending(reference.name)] or files


def _look_like_organs(names: Sequence[str]) -> bool:
    """Whether files are ``CASE/ORGAN``, and not cases sorted into folders, as ``SITE/CASE`` is."""
    folders, _, stems = zip(*(name.rpartition("/") for name in names), strict=True)
    if not all(folders):
        return False
    if len(set(stems)) == 1:
        return True
    if len({re.sub(r"\d", "", stem) for stem in stems}) == 1:
        return False
    numbered = all(re.search(r"\d", stem) for stem in stems)
    return _names_repeat(names) or (len(set(folders)) == 1 and not numbered)


def _names_repeat(names: Sequence[str]) -> bool:
    return len({name.rpartition("/")[2] for name in names}) < len(names)
