"""3D Slicer's segments, which it stores in several layers once any overlap."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from maskgauge.core.errors import InputError
from maskgauge.datasets.io.image import Image


class Segment(NamedTuple):
    name: str
    layer: int
    value: int


def segments_in(header: Mapping[str, Any]) -> list[Segment]:
    """Return the segments in Slicer's order. Before version 4.11, each had a layer of its own."""
    found = (re.fullmatch(r"Segment(\d+)_Name", field) for field in header)
    return [
        Segment(
            name=header[f"Segment{index}_Name"],
            layer=int(header.get(f"Segment{index}_Layer", index)),
            value=int(header.get(f"Segment{index}_LabelValue", 1)),
        )
        for index in sorted(int(key[1]) for key in found if key)
    ]


def flattened(image: Image, segments: list[Segment]) -> Image:
    """Return one label map for layers on the last axis, with a further value for each overlap.

    Segments keep their values if those differ. If not, they count from 1, as Slicer exports them.
    """
    numbers = [segment.value for segment in segments]
    if len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(segments) + 1))
    known = {(each.layer, each.value): n for each, n in zip(segments, numbers, strict=True)}
    layers = image.array.T  # In the order of the file, which a mask walks fastest.
    inside = np.zeros(layers[0].shape, bool)
    for layer in layers:
        inside |= layer != 0
    stacks = np.stack([layer[inside] for layer in layers])
    # Number the distinct stacks of values, one layer at a time: np.unique is slow on rows.
    kinds = np.zeros(stacks.shape[1], np.int64)
    for held in stacks:
        keys = kinds << 32 | held.astype(np.int64)
        _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)

    members: dict[int, list[int]] = {number: [number] for number in numbers}
    values, highest = [], max(numbers)
    for stack in stacks.T[first].tolist():
        places = [(layer, value) for layer, value in enumerate(stack) if value]
        if not known.keys() >= set(places):
            raise InputError("its layers hold a value that no segment has: save it again")
        if len(places) > 1:
            highest += 1
            for place in places:
                members[known[place]].append(highest)
        values.append(highest if len(places) > 1 else known[places[0]])
    array = np.zeros(inside.shape, np.min_scalar_type(highest))
    array[inside] = np.array(values, array.dtype)[kinds]
    names = {number: segment.name for number, segment in zip(numbers, segments, strict=True)}
    overlap = highest > max(numbers)
    return replace(image, array=array.T, names=names, segments=members if overlap else {})
