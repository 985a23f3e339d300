"""Lesion choices, and the metrics that take them, print as text that parses back."""

import pytest

import maskgauge as mg
from maskgauge.core.kinds import KINDS, LESION_WISE
from maskgauge.core.lesions import FIELDS, PRESETS, Lesions
from maskgauge.core.signature import OTHER_KEYS


@pytest.mark.parametrize(
    "text",
    [*PRESETS, "", "connectivity=4, iou=0.25", "bridges=3/5/20+-4/0/0 small=1e-7 penalty=diagonal"],
)
def test_choices_parse_back(text):
    lesions = Lesions.parse(text)
    assert Lesions.parse(str(lesions)) == Lesions.parse(vars(lesions)) == lesions


def test_a_convention_passes_over_every_choice():
    assert {f"lesion_{field}" for field in FIELDS} <= OTHER_KEYS


def test_the_default_rule_is_the_metrics_own():
    pq, f1, dice = map(mg.Metric.parse, ["pq", "lesion-f1", "dice"])
    assert "lesion_match=iou lesion_iou=0.5 " in Lesions().signature(pq)
    assert "lesion_match=overlap lesion_penalty" in Lesions().signature(f1)
    for text in "instances", "iou=0.5", "ties=matched":
        assert "lesion_match=iou " in Lesions.parse(text).signature(f1)
    assert not Lesions().signature(dice)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("brats", "did you mean 'brats-202"),
        ("dilaton=3", "did you mean 'dilation'"),
        ("dilation=1.5", "a whole number from 0 to 100"),
        ("dilation = 2", "unknown lesion preset"),
        ("connectivity=7", "choose from 6, 18, 26"),
        ("iou=50", "a number from 0 to 1"),
        ("small=nan", "a number of 0 or more"),
        ("penalty=-1", "or diagonal or exclude"),
        ("bridges=3", "label/dilation/dust"),
        ("instances dilation=1", "stay apart"),
        ({"dust": None}, "a whole number"),
    ],
)
def test_bad_choices_are_named(text, cause):
    with pytest.raises(mg.InputError, match=cause):
        Lesions.parse(text)


@pytest.mark.parametrize(("kind", "row"), (KINDS | LESION_WISE).items())
def test_every_metric_parses_back(kind, row):
    metric = mg.Metric(
        kind=kind, parameter=row.parameter and 0.5, direction="from-ref" if row.directed else None
    )
    assert mg.Metric.parse(str(metric)) == metric


def test_lesion_sensitivity_is_not_guessed():
    assert mg.Metric.parse("lesion-recall").row.family == "lesion"
    assert mg.Metric.parse("lesionwise-recall").per_lesion.kind == "sensitivity"
    with pytest.raises(mg.InputError, match=r"'lesion-recall'.*'lesionwise-sensitivity'"):
        mg.Metric.parse("lesion-sensitivity")
