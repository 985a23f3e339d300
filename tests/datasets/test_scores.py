import numpy as np
import pytest

import maskgauge as mg
from tests.datasets.files import itk, nifti, npy, pictures, volumes

REFERENCE, PREDICTION = pictures()


def statuses(result):
    return {row[:3]: row[6] for row in result.table().rows}


def test_misses_errors_and_absent_labels_all_have_rows(tmp_path):
    reference, prediction = volumes()
    for case in "abcde":
        nifti(
            tmp_path / "ref" / f"{case}.nii",
            reference * (reference < 2) if case == "b" else reference * (reference < 4),
        )
    for case in "abde":
        nifti(tmp_path / "m" / f"{case}.nii.gz", prediction * (prediction < 2))
    (tmp_path / "m" / "d.nii.gz").write_bytes(b"x")
    itk(tmp_path / "m" / "e.nrrd", prediction)
    with pytest.warns(UserWarning, match="2 of 5 pairs could not be scored"):
        result = mg.score(tmp_path / "ref", tmp_path / "m", metrics="hd", conventions="monai")
    assert [(*row[1:3], row[6]) for row in result.table().rows] == [
        *[("a", "1", "ok"), ("a", "2", "miss"), ("b", "1", "ok"), ("b", "2", "both-empty")],
        *[("c", "1", "miss"), ("c", "2", "miss")],
        *[(case, label, "error") for case in "de" for label in "12"],
    ]
    assert "e.nrrd has the same name" in result.errors[1]
    means = result.tables()[0]
    assert [column.name for column in means.columns][-5:] == [
        "cases",
        "values",
        "misses",
        "undefined",
        "errors",
    ]
    hd = mg.measure(
        reference == 1, prediction == 1, "hd", convention="monai", spacing=(0.7, 1.1, 2.5)
    )["hd"]
    assert means.rows == [
        ["hd (mm)", np.inf, 5, 5, 3, 1, 4],
        ["hd (mm) without empty masks", pytest.approx(hd, rel=1e-6), 5, 2, 3, 4, 4],
    ]


def test_a_missing_file_is_no_perfect_match_of_an_empty_reference(tmp_path):
    for name in ("ref/a", "ref/b", "m/a"):
        npy(tmp_path / f"{name}.npy", REFERENCE * 0)
    rows = (
        mg.score(
            tmp_path / "ref", tmp_path / "m", metrics="dice", conventions="monai", empty="brats"
        )
        .table()
        .rows
    )
    assert [row[6] for row in rows] == ["both-empty", "miss"]
    assert rows[0][5] == 1
    assert np.isnan(rows[1][5])


def test_255_is_foreground_in_binary_data_and_a_class_among_others(tmp_path):
    for case, value in (("a", 1), ("b", 255)):
        npy(tmp_path / "ref" / f"{case}.npy", REFERENCE // 255 * value)
        npy(tmp_path / "m" / f"{case}.npy", PREDICTION)
    roots = tmp_path / "ref", tmp_path / "m"
    assert statuses(mg.score(*roots)) == {("m", "a", "1"): "ok", ("m", "b", "1"): "ok"}
    assert statuses(mg.score(*roots, labels=1)) == statuses(mg.score(*roots))
    for root in roots:
        npy(root / "a.npy", REFERENCE + 100 * (np.roll(REFERENCE, 9, 0) > 0))
    assert [key[1:] for key, status in statuses(mg.score(*roots)).items() if status == "ok"] == [
        ("a", "100"),
        ("a", "255"),
        ("b", "255"),
    ]


def test_cases_in_different_units_share_no_mean(tmp_path):
    for folder, volume in zip(("ref", "m"), volumes(), strict=True):
        for case, unit in (("a", "mm"), ("b", "mm"), ("c", "micron")):
            nifti(tmp_path / folder / f"{case}.nii", volume, unit=unit)
    with pytest.warns(UserWarning, match="c.nii: its lengths are in um.*--unit"):
        mg.score(tmp_path / "ref", tmp_path / "m")
    assert not mg.score(tmp_path / "ref", tmp_path / "m", unit="mm").errors


def test_a_missing_file_is_a_miss_where_only_the_predictions_have_a_spacing(tmp_path):
    reference, prediction = volumes()
    for case in "abc":
        npy(tmp_path / "ref" / f"{case}.npy", reference)
    nifti(tmp_path / "m" / "a.nii", prediction)
    result = mg.score(tmp_path / "ref", tmp_path / "m", labels=1, metrics="hd", empty="diagonal")
    assert list(statuses(result).values()) == ["ok", "miss", "miss"]
    assert result.table().rows[-1][5:8] == (np.inf, "miss", "mm")


def test_no_method_is_measured_with_a_smaller_voxel_than_the_others(tmp_path):
    reference, prediction = volumes()
    methods = [
        nifti(tmp_path / "a.nii", prediction),
        nifti(tmp_path / "b.nii", prediction, np.eye(4)),
    ]
    with pytest.raises(mg.InputError, match=r"r.npy: .*disagree on one: pass --spacing"):
        mg.score(npy(tmp_path / "r.npy", reference), methods)


def test_labels_that_are_numbered_otherwise_are_pointed_out(tmp_path):
    reference, prediction = volumes()
    paths = npy(tmp_path / "r.npy", reference), npy(tmp_path / "p.npy", prediction * 2 % 7)
    assert "In 3 of 3 results, p does not overlap" in mg.score(*paths).findings[0]
    assert "overlap" not in str(mg.score(*paths, map_prediction={2: 1, 4: 2, 1: 4}))


def test_a_binary_prediction_of_several_labels_is_pointed_out(tmp_path):
    reference, prediction = volumes()
    paths = npy(tmp_path / "r.npy", reference), npy(tmp_path / "p.npy", prediction > 0)
    assert mg.score(*paths).findings[0].endswith("pass --labels all=1,2,4.")
    assert "miss" not in " ".join(mg.score(*paths, labels="all=1,2,4").findings)


def test_a_header_that_was_never_filled_in_is_pointed_out(tmp_path):
    def findings(unit="unknown", **options):
        paths = [
            nifti(tmp_path / f"{name}.nii", volume, np.eye(4), unit)
            for name, volume in zip("rp", volumes(), strict=True)
        ]
        return " ".join(mg.score(*paths, **options).findings)

    assert "r.nii is 1 with no unit" in findings()
    assert "1 with no unit" not in findings("mm") + findings(spacing=1) + findings(metrics="dice")


def test_a_missing_file_is_named_once_among_the_misses(tmp_path):
    for name in ("ref/a", "ref/b", "m/a"):
        npy(tmp_path / f"{name}.npy", volumes()[0])
    assert mg.score(tmp_path / "ref", tmp_path / "m").findings[-2] == (
        "3 misses: every label in case b (no prediction file). 1 prediction file is missing."
    )


@pytest.mark.parametrize(
    "labels", [{"whole": [1, 2, 4], "core": (1, 4), "2": 2}, ["whole=1,2,4,core=1+4", "2"]]
)
def test_named_unions(labels, tmp_path):
    reference, prediction = volumes()
    result = mg.score(
        npy(tmp_path / "r.npy", reference),
        npy(tmp_path / "p.npy", prediction),
        labels=labels,
        metrics="assd",
        conventions="deepmind",
    )
    assert [(row[2], row[5]) for row in result.table().rows] == [
        (
            name,
            pytest.approx(
                mg.measure(
                    np.isin(reference, union),
                    np.isin(prediction, union),
                    "assd",
                    convention="deepmind",
                )["assd"],
                rel=1e-12,
            ),
        )
        for name, union in (("whole", [1, 2, 4]), ("core", [1, 4]), ("2", [2]))
    ]
    assert "whole (labels 1, 2 and 4)" in result.methods_paragraph


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": "a=b"}, "whole number"),
        ({"labels": 0}, "background"),
        ({"labels": 7}, "no file has"),
        ({"map": "1"}, "OLD=NEW"),
        ({"map": "1=2,1=3"}, "once"),
        ({"spacing": (1, 2, 3)}, "wrong length"),
        ({"spacing": 0}, "positive"),
        ({"unit": "mm"}, "pass --spacing"),
        ({"unit": "yard"}, "unknown unit"),
        ({"conventions": "monia"}, "did you mean 'monai'"),
        ({"conventions": []}, "no convention"),
        ({"workers": 0}, "workers"),
    ],
)
def test_bad_arguments(options, cause, tmp_path):
    with pytest.raises(mg.InputError, match=cause):
        mg.score(npy(tmp_path / "r.npy", REFERENCE), npy(tmp_path / "p.npy", PREDICTION), **options)
