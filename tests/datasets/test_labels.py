import json

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.datasets.labels import Chosen, parse_labels


@pytest.mark.parametrize(
    ("labels", "unions"),
    [
        ((), {}),
        (0, {"0": [0]}),
        (np.array([2, 1]), {"2": [2], "1": [1]}),
        ("1+2, -1", {"1": [1], "2": [2], "-1": [-1]}),
        ("1-3,7", {"1": [1], "2": [2], "3": [3], "7": [7]}),
        (["whole=1-2,4,core=4+1", "2"], {"whole": [1, 2, 4], "core": [1, 4], "2": [2]}),
        ("#FF0000,sky=#0000ff+#000001", {"#ff0000": [0xFF0000], "sky": [1, 255]}),
        ({"a": range(1, 3), "b": "3-4", "c": "#000010"}, {"a": [1, 2], "b": [3, 4], "c": [16]}),
    ],
)
def test_values_ranges_colours_and_unions(labels, unions):
    chosen = parse_labels(labels)
    assert chosen == Chosen(unions=unions)
    assert list(chosen.unions) == list(unions)


def test_a_word_is_an_organ():
    chosen = parse_labels(["Mandible, Lens-Lt", "CTV+3,肝", "1"])
    assert chosen == Chosen(organs=["Mandible", "Lens-Lt", "CTV+3", "肝"], unions={"1": [1]})


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("a=b", "whole number"),
        ("1.5", "whole number"),
        ("#f00", "colour"),
        ("3-1", "upwards"),
        ("1-99999999999", "at most 65,536"),
        (["a=1", "a=2"], "defined twice"),
        ({"a": []}, "no value"),
        ("absent.json", "absent.json: No such file"),
    ],
)
def test_bad_labels(labels, cause):
    with pytest.raises(mg.InputError, match=cause):
        parse_labels(labels)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (
            {"background": 0, "whole": [1, 2.0], "Ödem": "2", "ignore": 3},
            Chosen(unions={"whole": [1, 2], "Ödem": [2]}, ignore=[3]),
        ),
        ({"0": "Background", "1": "PZ", "2": "TZ"}, Chosen(unions={"PZ": [1], "TZ": [2]})),
        ({"1": "unused", "2": "unused"}, Chosen(unions={"unused 1": [1], "unused 2": [2]})),
        ({"0": 0, "10": 1}, Chosen(unions={"10": [1]})),
    ],
    ids=["v2", "v1", "v1 with one name twice", "v2 with numbers for names"],
)
def test_dataset_json(labels, expected, encoding, tmp_path):
    path = tmp_path / "a=1,2.json"
    path.write_text(json.dumps({"name": "x", "labels": labels}, ensure_ascii=False), encoding)
    assert parse_labels(path) == parse_labels([str(path)]) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ('{"labels": {"a": 1,}}', "not JSON.*line 1"),
        ("[1]", 'no "labels"'),
        ('{"labels": ["a"]}', 'no "labels"'),
        ('{"labels": {"background": 0}}', "no label"),
        ('{"labels": {"a": null}}', "in 'a', .*whole number"),
        ('{"labels": {"a": 1, "a": 2}}', "defined twice"),
    ],
)
def test_a_bad_dataset_json(text, cause, tmp_path):
    (tmp_path / "dataset.json").write_text(text)
    with pytest.raises(mg.InputError, match=cause):
        parse_labels(tmp_path / "dataset.json")
