"""Which labels are too thin for their grid."""

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.core.pair import MaskPair
from maskgauge.datasets.thinness import thinness
from maskgauge.reference.measurement import Measurement
from maskgauge.shapes import Capsule

HD95 = mg.Metric.parse("hd95")


def judged(shape, spacing):
    mask = shape.rasterize(np.int_(shape.bounds[1] / spacing + 2), spacing)
    area = Measurement(MaskPair.of(mask, mask, spacing)).distances(mg.PRESETS["deepmind"])[0].weight
    return thinness(int(mask.sum()), area, spacing)


def test_a_nerve_is_too_thin_for_thick_slices_and_not_for_thin_ones():
    nerve = Capsule(start=(4, 4, 4), end=(30, 41, 52), radius=2)
    fine, coarse = judged(nerve, (0.5, 0.5, 0.5)), judged(nerve, (3, 1, 1))
    assert fine.thickness == pytest.approx(4, rel=0.12)
    assert (fine.too_thin, coarse.too_thin) == (False, True)
    assert coarse.error(HD95) > 3 * fine.error(HD95)


def test_the_error_is_in_the_spacings_unit():
    small, large = thinness(50, 200, (3, 1, 1)), thinness(50, 200e6, (3e3, 1e3, 1e3))
    assert large.error(HD95) == pytest.approx(1000 * small.error(HD95))
    assert large.error(mg.Metric.parse("dice")) == small.error(mg.Metric.parse("dice"))


def test_no_error_is_quoted_where_none_was_measured():
    line = judged(Capsule(start=(4, 4), end=(4, 60), radius=0.4), (1, 1))
    assert line.too_thin
    assert line.error(HD95) is None
    assert thinness(50, 200, (3, 1, 1)).error(mg.Metric.parse("nsd@2")) is None
    assert thinness(0, 0, (1, 1, 1)) is None
