"""Which files of a folder may be masks, and what a pattern calls them."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.reading import ending, is_sidecar, read, unreadable_ending
from maskgauge.datasets.prepare.forms import names_a_mask, without_role, words

_BY_PRODUCT = re.compile(
    r"summary\.json|training_log_.*\.txt|checkpoint_.*\.pth|(.*\.model|plans|postprocessing)\.pkl"
)
_FOLD = re.compile(r"fold_\d+|(fold_)?all")
_HEADER = re.compile(r"\.(n?hdr|mhd)(\.gz)?$", re.IGNORECASE)
_SIDECAR = re.compile(r"\.[^./]+(\.gz)?$", re.IGNORECASE)
_SCAN = re.compile(r"\b(ct|mri?|pet|t [12]|flair|dwi|adc|4 d|images?|imaging|img|volume)\b")
_FEWEST_SHADES = 32
_FIELD = re.compile(r"(\{[^{}]*\}|\*+)")


@dataclass(frozen=True, kw_only=True)
class Listing:
    """The image files below a folder.

    Attributes
    ----------
    files
        The files that bear each name: their path without its ending, or what a pattern left of it.
    by_products
        What nnU-Net wrote beside its masks.
    pattern
        The pattern that chose the files, if one fits any.
    """

    root: Path
    files: dict[str, list[Path]]
    by_products: list[Path]
    pattern: str


def stem(name: str) -> str:
    """Return a file's name without an image format's ending."""
    known = ending(name) or unreadable_ending(name)
    # macOS stores an accent apart from its letter.
    return unicodedata.normalize("NFC", name[: len(name) - len(known)])


def list_files(root: Path, roots: Collection[Path], patterns: Sequence[str]) -> Listing:
    """List every image, readable or not, that is outside the other `roots` and fits a pattern."""
    images: list[tuple[str, Path]] = []
    by_products: list[Path] = []
    for folder, below, listed in _walk(root, "", set(roots)):
        stems, names = {name: stem(name) for name in listed}, set(listed)
        masks = {stems[name] for name in names if not name.endswith((".npz", ".pkl"))}
        others = {name for name in listed if not ending(name)}
        sidecars = {name: _SIDECAR.sub("", name) for name in others if is_sidecar(folder / name)}
        headers = {stems[name] for name in names if sidecars and _HEADER.search(name)}
        data_is_named_otherwise = not headers.issubset(sidecars.values())
        for name, case in stems.items():
            if name in sidecars:
                if not data_is_named_otherwise and sidecars[name] not in headers:
                    images.append((below + sidecars[name], folder / name))
            elif (
                _BY_PRODUCT.fullmatch(name)
                or "/predicted_next_stage/" in f"/{below}"
                or (name == "progress.png" and _is_fold(folder, names))
                or (name.endswith(".npz") and case in masks and f"{name[:-4]}.pkl" in names)
                or (name.endswith(".pkl") and (case in masks or f"{name[:-4]}.npz" in names))
            ):
                by_products.append(folder / name)
            elif name not in others or unreadable_ending(name):
                images.append((below + case, folder / name))
    if not images:
        raise InputError(f"{root} holds no NIfTI, NRRD, MetaImage, PNG, TIFF or other image file")
    chosen = ((pattern, list(_fitting(pattern, root, images))) for pattern in patterns)
    pattern, images = next((choice for choice in chosen if choice[1]), ("", images))
    files: dict[str, list[Path]] = {}
    for name, path in images:
        files.setdefault(name, []).append(path)
    return Listing(root=root, files=files, by_products=by_products, pattern=pattern)


def _walk(folder: Path, below: str, above: set[Path]) -> Iterator[tuple[Path, str, list[str]]]:
    """Yield each folder's files. Links are followed, but not in a circle."""
    try:
        with os.scandir(folder) as found:
            entries = sorted((entry.name, entry.is_dir()) for entry in found)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    files: list[str] = []
    folders: list[str] = []
    for name, is_folder in entries:
        if not name.startswith(".") and name != "__MACOSX":
            is_image = not is_folder or name.lower().endswith((".zarr", ".n5"))
            (files if is_image else folders).append(name)
    yield folder, unicodedata.normalize("NFC", below), files
    for path in map(folder.joinpath, folders):
        if (real := path.resolve()) not in above:
            yield from _walk(path, f"{below}{path.name}/", above | {real})


def _is_fold(folder: Path, names: Collection[str]) -> bool:
    return bool(_FOLD.fullmatch(folder.resolve().name)) or "debug.json" in names


def _fitting(
    pattern: str, root: Path, images: Sequence[tuple[str, Path]]
) -> Iterator[tuple[str, Path]]:
    """Rename the files whose path ends as `pattern` does. The folders above it stay in the name."""
    text = unicodedata.normalize("NFC", pattern).replace("\\", "/")
    wanted = text[len(stem(text)) :].lower()
    text, start = stem(text), "(?P<above>(?:.*/)?)"
    for own in (root.as_posix(), root.absolute().name):
        if text.startswith(f"{own}/"):
            text, start = text.removeprefix(f"{own}/"), "(?P<above>)"
            break
    fits = re.compile(start + _expression(text, pattern)).fullmatch
    for name, path in images:
        if (found := fits(name)) and path.name.lower().endswith(wanted):
            organ = found.groupdict().get("organ")
            yield found["above"] + found["case"] + (f"/{organ}" if organ else ""), path


def _expression(text: str, pattern: str) -> str:
    pieces = _FIELD.split(text.removesuffix(".*"))
    fields = [piece for piece in pieces[1::2] if piece.startswith("{")]
    if "{case}" not in fields or not {"{case}", "{organ}"}.issuperset(fields):
        raise InputError(
            f"the pattern {pattern!r} must hold {{case}}, and may hold {{organ}} and *, "
            "as in '{case}_gt' or 'fold_*/{case}/{organ}'"
        )
    expression = ""
    for piece in pieces:
        if piece in fields:
            name = piece.strip("{}")
            expression += f"(?P={name})" if f"<{name}>" in expression else f"(?P<{name}>[^/]+)"
        else:
            expression += "[^/]*?" if piece.startswith("*") else re.escape(piece)
    return expression


def scans_among(references: Mapping[str, list[Path]], predicted: set[str]) -> list[str]:
    """Return the scans that lie beside the masks.

    A scan is named for its modality, as BraTS's ``a-t1c`` beside ``a-seg`` is, or has its mask's
    name without the word for a mask, as ACDC's ``a`` beside ``a_gt`` has. To count scans as misses
    would spoil every mean. Where the name is weak evidence, a few of the files are read.
    """
    masks = {name for name in references if names_a_mask(name)}
    if not masks:
        return _scans_in_cases(references, predicted)
    twins = {_bare(name): name for name in masks}
    others = [name for name in references if name not in masks]
    beside = {name: twins[key] for name in others if (key := _bare(name)) in twins}
    beside = {name: mask for name, mask in beside.items() if {name, mask} - predicted}
    modalities = {name for name in others if _SCAN.search(" ".join(words(name)))}
    scans = [name for name in others if name in beside or name in modalities]
    if not masks.isdisjoint(predicted):
        # Beside a predicted "a/C7", "a/T1" is a vertebra.
        return [] if any(name in predicted and name not in beside for name in others) else scans
    doubtful = [name for name in scans if name in predicted or name not in modalities][:3]
    if len(scans) < len(others) or (
        doubtful and all(0 < _values(references[n][0]) < _FEWEST_SHADES for n in doubtful)
    ):
        return []
    return scans


def _scans_in_cases(references: Mapping[str, list[Path]], predicted: set[str]) -> list[str]:
    """Return ``a/img`` beside ``a/structures/liver``, if each case has one with many values."""
    scans = [
        name
        for name in references
        if name not in predicted and _SCAN.search(" ".join(words(name.rpartition("/")[2])))
    ]
    folders = {name.rpartition("/")[0] for name in scans}
    cases = {name.partition("/")[0] for name in references.keys() - scans}
    if folders != cases or any(_values(references[n][0]) < _FEWEST_SHADES for n in scans[:3]):
        return []
    return scans


def _bare(name: str) -> tuple[str, ...]:
    """A file that is named for nothing but its role, as ``a/gt``, has its folder's name."""
    folder, _, own = name.rpartition("/")
    return (folder, *(without_role(own) or without_role(folder.rpartition("/")[2])))


def _values(path: Path) -> int:
    """Count a file's values, of which one that cannot be read has none."""
    try:
        return len(np.unique(read(path).array))
    except InputError:
        return 0
