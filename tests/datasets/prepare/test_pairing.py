import unicodedata

import pytest

import maskgauge as mg
from maskgauge.datasets.prepare.pairing import pair_files
from tests.datasets.files import npy, pictures

REFERENCE, PREDICTION = pictures()


def folders(root, references, predictions):
    for folder, names in (("ref", references), ("model", predictions)):
        for name in names:
            (root / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (root / folder / name).touch()
    return root / "ref", root / "model"


def test_stray_files_are_passed_over_and_names_meet_across_formats_and_systems(tmp_path):
    strays = [".DS_Store", "._a 1.nii.gz", "__MACOSX/a 1.nii.gz", "dataset.json", "a 1.txt"]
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


def test_a_constant_suffix_is_dropped_and_said_so(tmp_path):
    pairing = pair_files(*folders(tmp_path, ["1_gt.png", "2_gt.png"], ["2_pred.png", "3_pred.png"]))
    assert [[path.name for path in task.predictions["model"]] for task in pairing.tasks] == [
        [],
        ["2_pred.png"],
    ]
    assert "2_pred.png with 2_gt.png" in pairing.notes[0]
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
    assert pairing.notes[-1].endswith(f"{references[2]} and 1 more (images beside the masks).")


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
    [(["b.png"], "named like.*'b' and 'a'"), (["a.txt"], "holds no NIfTI")],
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


def files_of(pairing, method="model"):
    return {
        (task.case, task.organ): [path.name for path in task.predictions[method]]
        for task in pairing.tasks
    }


@pytest.mark.parametrize("suffix", ["", "_out"])
@pytest.mark.parametrize("unread", [".mat", ".h5", ".dcm", ".nii.bz2", ".raw", ".zarr/0"])
def test_a_file_that_cannot_be_read_is_an_error_that_names_it(unread, suffix, tmp_path):
    roots = folders(tmp_path, [], [f"b{suffix}{unread}"])
    for name in ("ref/a", "ref/b", f"model/a{suffix}"):
        npy(tmp_path / f"{name}.npy", REFERENCE)
    with pytest.warns(UserWarning, match="1 of 2 pairs"):
        result = mg.score(*roots, metrics="dice", conventions="monai")
    assert f"b{suffix}{unread.removesuffix('/0')}" in result.errors[0]
    assert [row[6] for row in result.table().rows] == ["ok", "error"]


@pytest.mark.parametrize("side", ["ref", "model"])
@pytest.mark.parametrize("second", ["a.png", "a.mat", "a.npz"])
def test_two_files_for_one_case_are_an_error_until_a_pattern_chooses(second, side, tmp_path):
    for name in ("ref/a", "ref/b", "model/a", "model/b"):
        npy(tmp_path / f"{name}.npy", PREDICTION)
    (tmp_path / side / second).touch()
    roots = tmp_path / "ref", tmp_path / "model"
    with pytest.warns(UserWarning, match=second):
        mg.score(*roots, metrics="dice", conventions="monai")
    task = pair_files(*roots, pattern="{case}.npy").tasks[0]
    assert [path.name for path in (*task.reference, *task.predictions["model"])] == ["a.npy"] * 2


def test_a_detached_headers_data_is_no_case(tmp_path):
    files = ["a.mhd", "voxels.raw", "b.nhdr", "b.raw.gz"]
    pairing = pair_files(*folders(tmp_path, files, files))
    assert files_of(pairing) == {("a", ""): ["a.mhd"], ("b", ""): ["b.nhdr"]}
    assert not pairing.notes


@pytest.mark.parametrize("files", ["a.hdr a.img a.mat", "a.hdr.gz a.img.gz"])
def test_an_analyze_image_is_one_file(files, tmp_path):
    pairing = pair_files(*folders(tmp_path, files.split(), files.split()))
    assert files_of(pairing) == {("a", ""): files.split()[:1]}


def test_organs_that_differ_in_case_or_separator_are_one(tmp_path):
    references = ["1/Lens-Lt", "2/Lens_Lt", "3/Lens-Lt", "1/rib_1_1", "2/rib_11"]
    predictions = ["1/lens lt", "2/Lens-Lt", "3/LensLt", "3/LENS_LT", "1/rib11"]
    roots = folders(tmp_path, *([f"{n}.nrrd" for n in side] for side in (references, predictions)))
    assert files_of(pair_files(*roots)) == {
        ("1", "Lens-Lt"): ["lens lt.nrrd"],
        ("1", "rib_1_1"): [],
        ("2", "Lens-Lt"): ["Lens-Lt.nrrd"],
        ("2", "rib_11"): [],
        ("3", "Lens-Lt"): ["LENS_LT.nrrd", "LensLt.nrrd"],
    }


@pytest.mark.parametrize("folder", ["", "s1/"])
def test_organs_are_chosen_by_name(folder, tmp_path):
    files = [f"{folder}{organ}.nrrd" for organ in ("Brain", "Lens-Lt", "Mandible")]
    roots = folders(tmp_path, files, files)
    chosen = pair_files(*roots, organs=["mandible", "Lens_Lt"]).tasks
    assert [task.organ for task in chosen] == ["Lens-Lt", "Mandible"]
    with pytest.raises(mg.InputError, match=r"'Mandibel'.*'Mandible'"):
        pair_files(*roots, organs=["Brain", "Mandibel"])


def test_an_organ_cannot_be_chosen_among_label_maps(tmp_path):
    with pytest.raises(mg.InputError, match="--labels liver=1"):
        pair_files(*folders(tmp_path, ["1.png"], ["1.png"]), organs=["liver"])


def test_only_the_cases_that_every_method_predicted_are_kept_on_request(tmp_path):
    files = [f"{case}/{organ}.png" for case in "abc" for organ in ("liver", "spleen")]
    reference, first = folders(tmp_path, files, files[:3])
    second = folders(tmp_path / "2", [], files[2:])[1]
    third = folders(tmp_path / "3", [], files[4:])[1]
    pairing = pair_files(reference, {"model": first, "other": second}, predicted_only=True)
    assert files_of(pairing) == {("b", "liver"): ["liver.png"], ("b", "spleen"): []}
    assert pairing.notes == ["Only the cases that every method predicted are scored: 1 of 3."]
    with pytest.raises(mg.InputError, match="no case was predicted by every method"):
        pair_files(reference, [first, third], predicted_only=True)


@pytest.mark.parametrize(
    ("references", "predictions", "pattern", "expected"),
    [
        ("1_left", "1_right", "{case}_*", {("1", ""): ["1_right"]}),
        ("1_v1 1_v2", "1_v2 1_v3", ["ref/{case}_v1", "{case}_v3"], {("1", ""): ["1_v3"]}),
        ("a b", "a b_2", "{case}", {("a", ""): ["a"], ("b", ""): []}),
        ("liver/1", "1/liver", ["ref/{organ}/{case}"], {("1", "liver"): ["liver"]}),
        ("1-liver", "1/liver", "{case}-{organ}", {("1", "liver"): ["liver"]}),
        ("1/1_gt 1/2_gt", "1", "{case}\\{case}_gt.*", {("1", ""): ["1"]}),
        ("a/1_gt b/1_gt", "b/1", "{case}_gt", {("a/1", ""): [], ("b/1", ""): ["1"]}),
        ("x(1)+ x(2)", "1", "x({case})+", {("1", ""): ["1"]}),
    ],
)
def test_a_pattern_says_where_the_case_is(references, predictions, pattern, expected, tmp_path):
    files = ([f"{name}.png" for name in names.split()] for names in (references, predictions))
    assert files_of(pair_files(*folders(tmp_path, *files), pattern=pattern)) == {
        key: [f"{name}.png" for name in names] for key, names in expected.items()
    }


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("*_gt", "must hold"), ("{case}_{id}", "must hold"), ("{case}_seg", "fits no file.*'1_gt'")],
)
def test_a_pattern_that_says_nothing_is_an_error(pattern, cause, tmp_path):
    with pytest.raises(mg.InputError, match=cause):
        pair_files(*folders(tmp_path, ["1_gt.png"], ["1.png"]), pattern=pattern)


def test_folds_that_are_passed_one_by_one_are_one_method(tmp_path):
    def pairing(**folds):
        places = [f"{method}/{fold}/validation" for method in ("2d", "3d") for fold in folds]
        root = tmp_path / "_".join(folds.values())
        files = [f"{at}/{case}.png" for at in places for case in folds[at.split("/")[1]]]
        reference, model = folders(root, ["a.png", "b.png", "c.png"], files)
        return pair_files(reference, [model / place for place in places])

    joined = pairing(fold_0="a", fold_1="c")
    assert list(joined.tasks[0].predictions) == ["2d", "3d"]
    assert list(files_of(joined, "3d").values()) == [["a.png"], [], ["c.png"]]
    assert joined.notes == ["A method's folds were joined: 2d and 1 more."]
    assert len(pairing(fold_0="abc", fold_1="abc").tasks[0].predictions) == 4
    with pytest.raises(mg.InputError, match="the case b is in two folds"):
        pairing(fold_0="ab", fold_1="bc")


def test_a_predicted_mask_with_a_modalitys_name_is_no_scan(tmp_path):
    for name in ("ref/a/T1", "ref/a/body_mask", "model/a/T1"):
        npy(tmp_path / f"{name}.npy", REFERENCE)
    assert files_of(pair_files(tmp_path / "ref", tmp_path / "model")) == {
        ("a", "T1"): ["T1.npy"],
        ("a", "body_mask"): [],
    }


@pytest.mark.shared
def test_head_and_neck_has_21_organs_however_they_are_spelt(shared, tmp_path):
    files = [
        path.relative_to(shared / "headneck/oncologist")
        for path in sorted(shared.glob("headneck/o*/*/*"))
    ]
    respelt = [f"{path.parent}/{path.name.replace('-', '_')}" for path in files]
    tasks = pair_files(*folders(tmp_path, files[:21] + respelt[21:], respelt)).tasks
    assert (len(tasks), len({task.organ for task in tasks})) == (63, 21)
    assert all(len(task.predictions["model"]) == 1 for task in tasks)
