"""What the inputs on which a value changed have in common, and the others lack."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from maskgauge.core.pair import MaskPair

Key = tuple[str, str]  # a case and a metric

ANYWHERE = "on inputs of no special kind"

# A condition is named if at least half of its inputs changed, the others changed at most a quarter
# as often, and it accounts for a third of the changes that are left.
_RATE_INSIDE, _CONTRAST, _SHARE = 0.5, 4, 1 / 3


@dataclass(frozen=True, kw_only=True)
class Profile:
    """One input, as the conditions that it meets.

    Attributes
    ----------
    conditions, storage
        Of its geometry and of its dtype, narrowest first.
    related
        Those `conditions` that are degrees of one thing: of emptiness, or else of thinness.
    geometry
        A digest that inputs share if they differ in storage only.
    ordinary
        Whether every definition leaves a library nothing to decide.
    """

    conditions: tuple[str, ...]
    storage: tuple[str, ...]
    related: tuple[str, ...]
    geometry: str
    ordinary: bool


def profile(pair: MaskPair) -> Profile:
    """Return the conditions that `pair` meets."""
    plain = MaskPair.of(pair.reference != 0, pair.prediction != 0, pair.spacing)
    masks = (plain.reference, plain.prediction)
    shape, either = masks[0].shape, masks[0] | masks[1]
    counts = [np.count_nonzero(mask) for mask in masks]
    axes = range(len(shape))
    spans = [either.any(axis=tuple(each for each in axes if each != axis)) for axis in axes]
    flat = all(counts) and any(span.sum() == 1 for span in spans)
    empty = {
        "both masks are empty": not any(counts),
        "the reference is empty and the prediction is not": not counts[0] and counts[1],
        "the prediction is empty and the reference is not": counts[0] and not counts[1],
        "one mask is empty": any(counts) and not all(counts),
        "the reference is empty": not counts[0],
        "the prediction is empty": not counts[1],
        "one mask or both are empty": not all(counts),
    }
    thin = {
        "both masks are the same single voxel": counts == [1, 1] and either.sum() == 1,
        "each mask is a single voxel": counts == [1, 1],
        "the image is one voxel thick": flat and 1 in shape,
        "all the foreground lies in one line or plane": flat,
    }
    others = {
        "a mask fills the image": either.size in counts,
        "a mask touches the image's edge": any(span[0] or span[-1] for span in spans),
        "the masks are identical": np.array_equal(*masks),
        "the masks do not overlap": sum(counts) == either.sum(),
        "the spacing is anisotropic": len(set(pair.spacing)) > 1,
        "the spacing is not 1": set(pair.spacing) != {1},
        f"the masks are {len(shape)}D": True,
        "the image is not square": len(set(shape)) > 1,
    }
    dtype, label = pair.prediction.dtype, max(pair.reference.max(), pair.prediction.max())
    storage = {
        f"the masks are stored as 0/{float(label):g}": label > 1,
        f"the masks are stored as {dtype.name}": True,
        "the masks are stored as numbers, not bool": dtype.kind != "b",
        "the masks are not stored as floats": dtype.kind != "f",
    }
    return Profile(
        conditions=_met(empty | thin | others),
        related=_met(empty | thin),
        storage=_met(storage),
        geometry=plain.digest(),
        ordinary=bool(all(counts) and not flat and label <= 1),
    )


def partition(changed: Collection[str], profiles: Mapping[str, Profile]) -> dict[str, str]:
    """Return a description for each `changed` case, among all the compared `profiles`."""
    left, rest = set(changed), dict(profiles)
    found: dict[str, str] = {}
    while left and (best := _best(left, rest)):
        description, inside = best
        found |= dict.fromkeys(left & inside, description)
        left -= inside
        rest = {name: each for name, each in rest.items() if name not in inside}
    return found | dict.fromkeys(left, ANYWHERE)


def joined(described: Mapping[Key, str], profiles: Mapping[str, Profile]) -> dict[Key, str]:
    """Replace related conditions by the narrowest one that all their cases meet."""
    families = defaultdict(list)
    for key, description in described.items():
        if description in (related := profiles[key[0]].related):
            families[related[-1]].append(key)
    result = dict(described)
    for keys in families.values():
        met = [profiles[case].related for case, _ in keys]
        shared = next(name for name in met[0] if all(name in each for each in met))
        result |= dict.fromkeys(keys, shared)
    return result


def _met(conditions: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(f"where {name}" for name, met in conditions.items() if met)


def _best(changed: set[str], profiles: Mapping[str, Profile]) -> tuple[str, set[str]] | None:
    # Storage is to blame only if the same masks, stored in another way, did not change.
    steady = {each.geometry for name, each in profiles.items() if name not in changed}
    candidates = dict.fromkeys(
        description
        for name, each in profiles.items()
        if name in changed
        for description in (*each.conditions, *(each.storage if each.geometry in steady else ()))
    )
    best, best_fit = None, 0.0
    for description in candidates:
        inside = {
            name for name, each in profiles.items() if description in each.conditions + each.storage
        }
        hits, outside = len(inside & changed), len(profiles) - len(inside)
        rate, fit = hits / len(inside), hits / len(inside | changed)
        stands_out = outside and rate >= _CONTRAST * (len(changed) - hits) / outside
        if stands_out and rate >= _RATE_INSIDE and hits >= _SHARE * len(changed) and fit > best_fit:
            best, best_fit = (description, inside), fit
    return best
