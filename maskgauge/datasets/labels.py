"""What ``--labels`` asks for: values, ranges, colours, unions, organs or a ``dataset.json``."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from maskgauge.core.errors import InputError

_Entry = int | str | os.PathLike[str]
Labels = Mapping[str, int | str | Iterable[int | str]] | Iterable[_Entry] | _Entry

_LONGEST_RANGE = 65_536
_COLOUR = re.compile(r"#[0-9a-f]{6}", re.IGNORECASE)
_RANGE = re.compile(r"(\d+) *[-\N{EN DASH}] *(\d+)")


@dataclass(frozen=True, kw_only=True)
class Chosen:
    """What to score.

    Attributes
    ----------
    unions
        The values whose union each name stands for. Empty for every label on its own.
    organs
        The organs whose files to score. Empty for all.
    ignore
        The ignore label of a ``dataset.json``.
    """

    unions: dict[str, list[int]] = field(default_factory=dict)
    organs: list[str] = field(default_factory=list)
    ignore: list[int] = field(default_factory=list)


def parse_labels(labels: Labels) -> Chosen:
    """Read every form of ``--labels``.

    Parameters
    ----------
    labels
        A mapping from names to values, or one or more of ``1``, ``"1,2"``, ``"1-3"``,
        ``"#ff0000"``, ``"whole=1,2,4"``, ``"Mandible"`` and the path of a ``dataset.json``.

    Returns
    -------
    Chosen
        The names in the order given, each with its values in ascending order.

    Examples
    --------
    >>> parse_labels("1-2,whole=1-2+4").unions
    {'1': [1], '2': [2], 'whole': [1, 2, 4]}
    """
    named: list[tuple[str, list[int]]] = []
    organs: list[str] = []
    ignore: list[int] = []
    if isinstance(labels, Mapping):
        named, labels = [(str(name), _union(name, values)) for name, values in labels.items()], ()
    for entry in as_list(labels):
        if isinstance(entry, os.PathLike) or str(entry).lower().endswith(".json"):
            for name, values in _dataset_json(Path(entry)):
                if name.lower() == "ignore":
                    ignore += values
                elif values != [0]:
                    named.append((name, values))
            continue
        for part in re.split(r",(?=[^,]*=)", str(entry)):
            name, _, members = (text.strip() for text in part.rpartition("="))
            if name:
                named.append((name, _union(name, re.split("[,+]", members))))
                continue
            for text in map(str.strip, members.split(",")):
                if "#" not in text and any(map(str.isalpha, text)):
                    organs.append(text)
                else:
                    named += _each_alone(text)
    unions: dict[str, list[int]] = {}
    for name, values in named:
        if unions.setdefault(name, values) != values:
            raise InputError(f"the label {name!r} is defined twice")
    return Chosen(unions=unions, organs=list(dict.fromkeys(organs)), ignore=sorted(set(ignore)))


def as_list(given: Any) -> list[Any]:
    """Return the entries given, or a single one, such as a string, in a list of its own."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _each_alone(text: str) -> Iterator[tuple[str, list[int]]]:
    for member in text.split("+"):
        for value in _values(member):
            yield f"#{value:06x}" if "#" in member else str(value), [value]


def _union(name: str, members: object) -> list[int]:
    try:
        values = sorted({value for member in as_list(members) for value in _values(member)})
    except InputError as error:
        raise InputError(f"in {name!r}, {error}") from None
    if not values:
        raise InputError(f"the label {name!r} has no value")
    return values


def _values(member: object) -> Iterable[int]:
    text = str(member).strip()
    if _COLOUR.fullmatch(text):
        return [int(text[1:], 16)]
    if ends := _RANGE.fullmatch(text):
        first, last = map(int, ends.groups())
        if not 0 <= last - first < _LONGEST_RANGE:
            raise InputError(
                f"the range {text} must run upwards, over at most {_LONGEST_RANGE:,} labels"
            )
        return range(first, last + 1)
    try:
        return [int(text.removesuffix(".0"))]
    except ValueError:
        raise InputError(
            f"a label must be a whole number, a range (1-3) or a colour (#ff0000), not {member!r}"
        ) from None


def _dataset_json(path: Path) -> list[tuple[str, list[int]]]:
    """Read nnU-Net v2's name -> values, or the number -> name of v1 and the Decathlon."""
    try:
        # Objects are kept as tuples of pairs, since a dict would lose a name that stands twice.
        content = json.loads(path.read_bytes(), object_pairs_hook=tuple)
        labels = dict(content).get("labels") if isinstance(content, tuple) else None
        if not isinstance(labels, tuple):
            raise InputError('it has no "labels" such as {"background": 0, "liver": 1}')
        if all(key.strip().isdecimal() and isinstance(name, str) for key, name in labels):
            uses = Counter(name for _, name in labels)
            labels = sorted(labels, key=lambda label: int(label[0]))
            labels = [(name if uses[name] == 1 else f"{name} {key}", key) for key, name in labels]
        named = [(name.strip(), _union(name, values)) for name, values in labels]
        if all(values == [0] or name.lower() == "ignore" for name, values in named):
            raise InputError("it names no label to score")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: it is not JSON in UTF-8 ({error})") from error
    return named
