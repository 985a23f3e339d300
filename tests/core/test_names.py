"""Metrics and conventions print as names that parse back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import maskgauge as mg
from maskgauge.core.convention import CHOICES
from tests.reference.brute_force import valid_conventions

DIRECTIONS = st.sampled_from([None, "from-ref", "from-pred"])


@given(
    st.builds(mg.Metric, kind=st.just("hd"), parameter=st.floats(0, 100), direction=DIRECTIONS)
    | st.builds(mg.Metric, kind=st.just("nsd"), parameter=st.floats(0, 1e30), direction=DIRECTIONS)
)
def test_a_metric_parses_back(metric):
    assert mg.Metric.parse(str(metric)) == metric


@pytest.mark.parametrize(
    ("typed", "printed"),
    [("HD95", "hd95"), ("hd100.0", "hd100"), ("nsd@.50", "nsd@0.5"), (" recall ", "sensitivity")],
)
def test_a_metric_has_one_printed_name(typed, printed):
    assert str(mg.Metric.parse(typed)) == printed


def test_every_convention_is_rebuilt_from_its_signature():
    conventions = list(valid_conventions(**CHOICES))
    assert len({convention.signature for convention in conventions}) == len(conventions) > 100
    for convention in conventions:
        assert mg.Convention.parse(f"metric=nsd@2:from-ref {convention} empty=inf") == convention


def test_two_conventions_in_one_signature_are_refused():
    with pytest.raises(mg.InputError, match="twice"):
        mg.Convention.parse(f"{mg.PRESETS['monai']}\n{mg.PRESETS['deepmind']}")
