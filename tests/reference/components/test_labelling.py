import numpy as np
import pytest
from scipy import ndimage

from maskgauge.reference.components.labelling import Components


def masks():
    rng = np.random.default_rng(0)
    for _ in range(1500):
        yield rng.random(rng.integers(1, 9, rng.choice([2, 3]))) < rng.random()
    yield np.array([[[1, 0, 1, 0, 0, 1, 0]]], bool)
    for shape in (601, 603), (1, 140_001), (51, 53, 55):  # more objects than 16 bits can number
        yield np.indices(shape).sum(axis=0) % 2 == 0


@pytest.mark.parametrize(("connectivity", "rank"), [(6, 1), (18, 2), (26, 3)])
def test_components_are_scipys(connectivity, rank):
    for mask in masks():
        numbers, count = ndimage.label(mask, ndimage.generate_binary_structure(mask.ndim, rank))
        found = Components.of_mask(mask, connectivity)
        assert found.count == found.numbers.max() == count
        assert np.array_equal(Components.of_instances(found.numbers).numbers, numbers)
