import unicodedata

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.datasets.prepare.pairing import pair_files
from tests.datasets.files import itk, nifti, npy, pictures, volumes

REFERENCE, PREDICTION = pictures()


def folders(root, references, predictions):
    for folder, names in (("ref", references), ("model", predictions)):
        for name in names:
            (root / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (root / folder / name).touch()
    return root / "ref", root / "model"


def statuses(result):
    return {row[:3]: row[6] for row in result.table().rows}


def test_stray_files_are_passed_over_and_names_meet_across_formats_and_systems(tmp_path):
    strays = [
        ".DS_Store",
        "._a 1.nii.gz",
        "__MACOSX/a 1.nii.gz",
        "dataset.json",
        "a 1.npz",
        "a 1.pkl",
    ]
    mac = unicodedata.normalize("NFD", "Zoë.nrrd")
    roots = folders(
        tmp_path,
        ["a 10.nii", "a 2.mhd", "a 2.zraw", "Zoë.nii.gz", *strays],
        ["a 10.NII.GZ", "a 2.seg.nrrd", mac, *strays],
    )
    (roots[0] / "loop").symlink_to(roots[0])
    pairing = pair_files(*roots)
    assert [(task.case, len(task.predictions["model"])) for task in pairing.tasks] == [
        ("Zoë", 1),
        ("a 2", 1),
        ("a 10", 1),
    ]
    assert not pairing.notes


@pytest.mark.parametrize(
    ("names", "first"),
    [
        (["s1/liver", "s1/rib_1", "s2/liver"], ("s1", "liver")),
        (["s1/segmentations/aorta", "s1/segmentations/liver"], ("s1/segmentations", "aorta")),
        (["s1/L5", "s1/T12", "s2/L5"], ("s1", "L5")),
        (["case_0/seg", "case_1/seg"], ("case_0", "seg")),
        (["BraTS_1/BraTS_1_seg", "BraTS_2/BraTS_2_seg"], ("BraTS_1/BraTS_1_seg", "")),
        (["site_a/001", "site_a/002", "site_b/001"], ("site_a/001", "")),
        (["aorta", "liver"], ("aorta", "")),
    ],
)
def test_nested_folders_are_organs_or_cases(names, first, tmp_path):
    files = [f"{name}.nrrd" for name in names]
    task = pair_files(*folders(tmp_path, files, files)).tasks[0]
    assert (task.case, task.organ) == first


def test_a_doubtful_layout_is_said(tmp_path):
    files = ["s1/rib1.nii", "s1/rib2.nii", "s2/rib1.nii"]
    assert "--layout organs" in pair_files(*folders(tmp_path, files, files)).notes[0]


def test_the_layout_can_be_stated(tmp_path):
    roots = folders(tmp_path, ["aorta.nii"], ["aorta.nii"])
    task = pair_files(*roots, "organs").tasks[0]
    assert (task.case, task.organ) == ("ref", "aorta")


def test_a_word_for_the_files_role_is_dropped_and_said_so(tmp_path):
    pairing = pair_files(*folders(tmp_path, ["1_gt.png", "2_gt.png"], ["2_pred.png", "3_pred.png"]))
    assert [[path.name for path in task.predictions["model"]] for task in pairing.tasks] == [
        [],
        ["2_pred.png"],
    ]
    assert "2_pred with 2_gt" in pairing.notes[0]
    assert "3_pred.png" in pairing.notes[1]


@pytest.mark.parametrize(
    ("mask", "image", "prediction"),
    [
        ("#/#-seg", "#/#-t1c", "#"),
        ("#/#-seg", "#/#-t1c", "#/#-seg"),
        ("#/segmentation", "#/imaging", "#"),
        ("#/segmentations/liver", "#/ct", "#/liver"),
        ("#/segmentations/liver", "#/ct", "#/segmentations/liver"),
    ],
    ids=["BraTS", "BraTS nested", "KiTS", "TotalSegmentator", "TotalSegmentator nested"],
)
def test_a_dataset_as_it_is_downloaded_has_no_image_among_its_misses(
    mask, image, prediction, tmp_path
):
    references = [f"{name}.nii".replace("#", case) for name in (mask, image) for case in "ab"]
    roots = folders(tmp_path, references, [f"{prediction}.nii".replace("#", "a")])
    pairing = pair_files(*roots)
    assert [(task.reference, len(task.predictions["model"])) for task in pairing.tasks] == [
        ([roots[0] / references[0]], 1),
        ([roots[0] / references[1]], 0),
    ]
    assert pairing.notes[-1].endswith(f"{references[2]} and 1 more.")


@pytest.mark.parametrize(
    "names", [["a/body_mask", "a/liver"], ["a/C7", "a/T1"], ["a/labels/C7", "a/labels/T1"]]
)
def test_an_organ_that_no_method_predicts_is_not_taken_for_an_image(names, tmp_path):
    files = [f"{name}.png" for name in names]
    assert len(pair_files(*folders(tmp_path, files, files[:-1])).tasks) == len(names)


def test_monais_folder_for_each_case_pairs_with_a_flat_reference(tmp_path):
    pairing = pair_files(*folders(tmp_path, ["1.nii", "11.nii"], ["11/11_seg.nii"]))
    assert [len(task.predictions["model"]) for task in pairing.tasks] == [0, 1]


def test_left_is_never_paired_with_right(tmp_path):
    with pytest.raises(mg.InputError, match="named like"):
        pair_files(*folders(tmp_path, ["1_left.png", "2_left.png"], ["1_right.png", "2_right.png"]))


@pytest.mark.parametrize(
    ("predictions", "cause"),
    [(["b.png"], "named like.*'b' and 'a'"), (["a.jpg"], "holds no NIfTI")],
)
def test_comparing_nothing_is_an_error(predictions, cause, tmp_path):
    with pytest.raises(mg.InputError, match=cause):
        pair_files(*folders(tmp_path, ["a.png"], predictions))


def test_methods_with_one_folder_name_are_told_apart(tmp_path):
    reference, first = folders(tmp_path / "unet", ["a.png"], ["a.png"])
    second = folders(tmp_path / "vit", [], ["a.png"])[1]
    assert list(pair_files(reference, [first, second]).tasks[0].predictions) == [
        "unet/model",
        "vit/model",
    ]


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
        ["hd (mm) without misses", pytest.approx(hd, rel=1e-6), 5, 2, 3, 4, 4],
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
