"""The rule that pairs names, on the layouts of public datasets and on random ones."""

import random
import re
import string
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import maskgauge as mg
from maskgauge.datasets.prepare.forms import Names
from maskgauge.datasets.prepare.naming import pair_names
from maskgauge.datasets.prepare.pairing import pair_files
from tests.datasets.prepare.test_pairing import folders

CITY = "{0}/{0}_{1}_000019"
CITIES = [("aachen", "000000"), ("aachen", "000001"), ("bonn", "000001")]
CITY_KINDS = ["color.png", "instanceIds.png", "labelIds.png", "labelTrainIds.png", "polygons.json"]
ACDC = [("001", "01"), ("001", "12"), ("002", "01"), ("002", "09")]
ACDC_OTHERS = [f"patient{{0}}/patient{{0}}_{name}.nii.gz" for name in ("4d", "frame{1}")]
ACDC_MASK = "patient{0}/patient{0}_frame{1}_gt.nii.gz"
KVASIR = ["cju0qkwl35piu0993l0dewei2", "cju0qoxqj9q6s0835b43399p4", "ck2bxiswtxuw80838qkisqjwz"]
BIDS = [("01", "1"), ("01", "2"), ("02", "1")]
BIDS_NAME = "sub-{0}/ses-{1}/anat/sub-{0}_ses-{1}_T1w"
ORGANS = [(case, organ) for case in ("s0001", "s0011") for organ in ("liver", "rib_left_1", "T1")]
FOLDS = [(0, "000"), (0, "002"), (1, "001"), (1, "011")]
FOLD_OUTPUT = [
    *(f"fold_{{0}}/{name}" for name in ("progress.png", "checkpoint_final.pth", "debug.json")),
    *(f"fold_{{0}}/validation/{name}" for name in ("summary.json", "la_{1}.npz", "la_{1}.pkl")),
    "fold_{0}/training_log_2024_1_2_3_04_05.txt",
    "fold_{0}/predicted_next_stage/3d_cascade_fullres/la_{1}.npz",
    "plans.json",
]
CROSSVAL = "crossval_results_folds_0_1/"

# The cases, a mask, its prediction, and what else lies in either folder.
LAYOUTS = {
    "nnU-Net": (FOLDS, "la_{1}.nii.gz", "fold_{0}/validation/la_{1}.nii.gz", [], FOLD_OUTPUT),
    "nnU-Net, numbers": (FOLDS, "{1}.png", "fold_{0}/validation/{1}.png", [], FOLD_OUTPUT[:4]),
    "nnU-Net, merged": (FOLDS, "la_{1}.nii", "la_{1}.nii", [], ["postprocessed/la_{1}.nii"]),
    "nnU-Net, raw": (FOLDS, "labelsTr/la_{1}.nii", "la_{1}.nii", ["imagesTr/la_{1}_0000.nii"], []),
    "DRIVE": (["01", "11", "21"], "{0}_manual1.gif", "{0}_test.png", [], []),
    "DRIVE, observers": (["01", "02", "11"], "{0}_manual1.gif", "{0}_manual2.gif", [], []),
    "SegTHOR": (
        [1, 2, 11],
        "Patient_{0}/GT.nii",
        "Patient_{0}.nii",
        ["Patient_{0}/Patient_{0}.nii"],
        [],
    ),
    "organs first": (ORGANS, "{0}/{1}.nii", "{1}/{0}.nii", [], []),
    "sessions first": (BIDS, "sub-{0}/ses-{1}/mask.nii", "ses-{1}/sub-{0}.nii", [], []),
    "two numbers": ([1, 2, 3], "{0}_rater1.png", "{0}_model2.png", [], []),
    "CHASE": (["01L", "01R", "02L"], "Image_{0}_1stHO.png", "Image_{0}.png", [], []),
    "ISIC": (["0000000", "0000001"], "ISIC_{0}_segmentation.png", "ISIC_{0}.png", [], []),
    "ACDC": (ACDC, ACDC_MASK, "patient{0}_frame{1}.nii.gz", ACDC_OTHERS, []),
    "ACDC, as the scans": (ACDC, ACDC_MASK, ACDC_OTHERS[1], ACDC_OTHERS, []),
    "ACDC, as the masks": (ACDC, ACDC_MASK, ACDC_MASK, ACDC_OTHERS, []),
    "Cityscapes": (CITIES, f"{CITY}_gtFine_labelIds.png", "{0}_{1}_000019_leftImg8bit.png", [], []),
    "Kvasir": (KVASIR, "masks/{0}.jpg", "{0}.png", ["images/{0}.jpg"], []),
    "Kvasir, renamed": (KVASIR, "{0}.jpg", "unet_{0}_out.png", [], []),
    "BIDS": (
        BIDS,
        f"derivatives/labels/{BIDS_NAME}_label-SC_seg.nii.gz",
        "sub-{0}/anat/sub-{0}_ses-{1}_desc-unet_dseg.nii.gz",
        [f"{BIDS_NAME}.nii.gz", f"{BIDS_NAME}.json"],
        [],
    ),
    "BraTS 2020": (
        ["001", "011", "020"],
        "BraTS20_Training_{0}/BraTS20_Training_{0}_seg.nii",
        "fold_0/validation/BraTS_{0}.nii.gz",
        [f"BraTS20_Training_{{0}}/BraTS20_Training_{{0}}_{scan}.nii" for scan in ("t1ce", "flair")],
        [],
    ),
    "BraTS 2023": (
        ["00000-000", "00002-000", "00002-001"],
        "BraTS-GLI-{0}/BraTS-GLI-{0}-seg.nii.gz",
        "BraTS-GLI-{0}.nii.gz",
        [f"BraTS-GLI-{{0}}/BraTS-GLI-{{0}}-{scan}.nii.gz" for scan in ("t1c", "t1n", "t2f", "t2w")],
        [],
    ),
    "KiTS": (
        ["00000", "00001", "00011"],
        "case_{0}/segmentation.nii.gz",
        "prediction_{0}.nii.gz",
        ["case_{0}/imaging.nii.gz"],
        [],
    ),
    "LiTS": (
        [0, 1, 11],
        "segmentation-{0}.nii",
        "test-segmentation-{0}.nii",
        ["volume-{0}.nii"],
        [],
    ),
    "TotalSegmentator": (ORGANS, "{0}/segmentations/{1}.nii", "{0}/{1}.nii", ["{0}/ct.nii"], []),
    "organs, flat": (ORGANS, "{0}/{1}.nii", "{0}_{1}.nii", [], []),
    "organs, renamed": (ORGANS, "{0}_gt/{1}.nii", "run/{0}_unet/{1}_final.nii", [], []),
    "sites": ([("a", 1), ("a", 2), ("b", 1)], "{0}/{1}_gt.png", "{0}/{1}_unet.png", [], []),
    "zeros": ([1, 10, 11], "case_{0:03}.png", "{0}.png", [], []),
    "no numbers": (["ann", "anna", "bo"], "{0}_truth.png", "unet-{0}.png", [], []),
}


def filled(templates, cases):
    cases = [case if isinstance(case, tuple) else (case,) for case in cases]
    return [template.format(*case) for template in templates for case in cases]


def paired(roots, **options):
    return {
        reference.relative_to(roots[0]).as_posix(): [
            path.relative_to(roots[1]).as_posix() for path in task.predictions["model"]
        ]
        for task in pair_files(*roots, **options).tasks
        for reference in task.reference
    }


def advised(roots, **options):
    """Return the patterns that a refusal offers."""
    with pytest.raises(mg.InputError, match="--pattern") as refusal:
        pair_files(*roots, **options)
    return re.findall(r"'([^' ]*\{case\}[^' ]*)'", str(refusal.value))


@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_dataset_pairs_as_it_is_distributed(layout, missing, tmp_path):
    cases, mask, prediction, beside_masks, beside_predictions = LAYOUTS[layout]
    roots = folders(
        tmp_path,
        filled([mask, *beside_masks], cases),
        filled([prediction, *beside_predictions], cases[missing:]),
    )
    expected = [[]] * missing + [[name] for name in filled([prediction], cases[missing:])]
    assert paired(roots) == dict(zip(filled([mask], cases), expected, strict=True))


def test_the_notes_say_how_names_were_paired_and_what_was_passed_over(tmp_path):
    cases, mask, prediction, _, others = LAYOUTS["nnU-Net"]
    roots = folders(tmp_path, filled([mask], cases), filled([prediction, *others], cases))
    assert pair_files(*roots).notes == [
        "Names were paired as fold_0/validation/la_000.nii.gz with la_000.nii.gz.",
        f"Not scored: {roots[1]}/fold_0/checkpoint_final.pth and 19 more (nnU-Net's by-products).",
    ]


@pytest.mark.parametrize("name", ["{0}_{1}_000019_leftImg8bit", f"{CITY}_gtFine_labelTrainIds"])
def test_cityscapes_is_in_doubt_until_the_offered_pattern_is_given(name, tmp_path):
    references = filled([f"{CITY}_gtFine_{kind}" for kind in CITY_KINDS], CITIES)
    roots = folders(tmp_path, references, filled([f"{name}.png"], CITIES))
    pattern = "{case}_gtFine_labelTrainIds"
    assert pattern in advised(roots)
    predictions = [[file] for file in filled([f"{name}.png"], CITIES)]
    assert paired(roots, pattern=pattern) == dict(zip(references[9:12], predictions, strict=True))
    assert pair_files(*roots, pattern=pattern).tasks[0].case == "aachen_000000_000019"


def test_folds_beside_their_merged_copy_need_a_choice(tmp_path):
    kinds = ["fold_{0}/validation/", CROSSVAL, f"{CROSSVAL}postprocessed/"]
    files = [f"{kind}la_{{1}}.nii" for kind in kinds]
    roots = folders(tmp_path, filled(["la_{1}.nii"], FOLDS), filled(files, FOLDS))
    chosen = {tuple(chain(*paired(roots, pattern=offer).values())) for offer in advised(roots)}
    by_case = sorted(FOLDS, key=lambda case: case[1])
    assert chosen == {tuple(filled([file], by_case)) for file in files}


@pytest.mark.parametrize(
    ("references", "predictions", "cause"),
    [
        ("c1 c2", "fold_0/v/c1 fold_1/v/c1 fold_1/v/c2", "fold_0/v/c1 and fold_1/v/c1 are named"),
        ("1_gt 2_gt", "1_pred 2_pred 1_prob", "1_pred and 1_prob are named"),
        ("1_gt 2_gt", "1 2 1_pred 2_pred", "2 and 2_pred are named|2_pred and 2 are named"),
        ("train/1 test/1 test/2", "1_out 2_out", "test/1 and train/1 are named"),
        ("1_lesion 1_brain_mask 2_lesion 2_brain_mask", "1 2", "named for the same case"),
        ("p1_frame01_gt p1_frame12_gt p2_frame01_gt", "p1_ED p1_ES p2_ED", "same case"),
        ("liver_1 liver_2 kidney_3", "1 2 3", "which case .*kidney_3 is"),
        ("1_gt 2_gt 3_gt", "1_pred 2_pred 3_final", "which case .*3_final is"),
        ("a b c", "a b c_pred", "whether .*c_pred is the prediction"),
        ("a b c_gt", "a b c", "whether .*c is the prediction"),
        ("legend 1_gt 2_gt", "legend 1_out 2_out", "in doubt whether"),
        ("1_ids 1_color 2_ids 2_color", "1_ids", "1_ids and 1_color are named"),
        ("c1/seg c1/instances/kidney c2/seg", "c1/seg", "'{case}/seg'"),
        ("a/1 b/2", "a/1_out a/2_out", "in another folder"),
        ("case_1", "case_11", "named like"),
        ("case_1_gt case_2_gt", "case_11 case_12", "named like"),
        ("a_gt", "b_gt", "named like"),
        ("case_a", "case_b", "named like"),
        ("21_manual1", "01_test", "named like"),
        ("case_0 case_1", "case_25_0000", "named like"),
        ("1 2 3", "2d_5", "named like"),
        ("p1_f1 p1_f2", "p2_f1 p2_f2", "named like"),
        ("p1_f1 p2_f1", "p1_f2 p2_f2", "named like"),
        ("BraTS20_1 BraTS20_2", "BraTS21_1 BraTS21_2", "named like"),
        ("s1/liver s1/spleen", "s2/liver s2/spleen", "named like"),
        ("ann/liver ann/spleen", "bo/liver bo/spleen", "named like"),
        ("s1/liver s2/liver", "s1/spleen s2/spleen", "named like"),
        ("1_L 2_L", "1_R 2_R", "named like"),
    ],
)
def test_a_pairing_in_doubt_is_refused(references, predictions, cause, tmp_path):
    files = ([f"{name}.png" for name in names.split()] for names in (references, predictions))
    with pytest.raises(mg.InputError, match=cause):
        pair_files(*folders(tmp_path, *files))


@pytest.mark.parametrize("prediction", ["{0}.png", "{0}_out.png"])
def test_a_file_beside_its_gt_is_a_scan_only_if_it_has_a_scans_shades(prediction, tmp_path):
    roots = folders(tmp_path, filled(["{0}.png", "{0}_gt.png"], "ab"), filled([prediction], "ab"))
    shades = np.arange(256, dtype=np.uint8).reshape(16, 16)
    for case in "ab":
        Image.fromarray(shades).save(roots[0] / f"{case}.png")
    assert list(paired(roots)) == ["a_gt.png", "b_gt.png"]
    for case in "ab":
        Image.fromarray(shades // 128).save(roots[0] / f"{case}.png")
    assert "{case}_gt" in advised(roots)


def random_dataset(seed):
    """Return cases, and a way for each side to name them. Constants are never a case's word."""
    rng = random.Random(seed)

    def letters(alphabet, low, high):
        return "".join(rng.choices(alphabet, k=rng.randint(low, high)))

    width = rng.choice([0, 2, 5])
    make = rng.choice(
        [
            lambda: f"{rng.randrange(130):0{width}}",
            lambda: f"case_{rng.randrange(130):0{width}}",
            lambda: f"p{rng.randrange(12):0{width}}_slice{rng.randrange(12)}",
            lambda: f"{rng.randrange(12)}-{rng.randrange(12)}",
            lambda: letters("abc", 1, 5),
            lambda: "c" + letters(string.ascii_lowercase + string.digits, 12, 12),
        ]
    )
    cases = list(dict.fromkeys(make() for _ in range(rng.randint(12, 60))))

    def naming(alphabet):
        def constant():
            return letters(alphabet, 2, 6) + rng.choice(["", "", "1", "8", "_0000"])

        gap = rng.choice("_-. ")
        name = rng.choice(["", constant() + gap]) + "{0}" + rng.choice(["", gap + constant()])
        nesting = ["#", "#", "xy/#", "{0}/#", "fold_{1}/zz/#", "{0}/yx/#", "{0}/seg"]
        template = rng.choice(nesting).replace("#", name)
        return {case: template.format(case, rng.randrange(5)) for case in cases}

    return rng, cases, naming("defgh"), naming("jknoq")


def pairs_of(references, predictions):
    sides = Names(Path("ref"), references), Names(Path("model"), predictions)
    return pair_names(*sides, by_organ=False, settled=False)


def test_any_nesting_prefix_and_suffix_pair_rightly():
    for seed in range(400):
        rng, cases, reference, prediction = random_dataset(seed)
        predicted = rng.sample(cases, rng.randint(len(cases) // 2, len(cases)))
        known = [case for case in cases if rng.random() > 0.1 * (seed % 2)]
        right = {reference[case]: prediction[case] for case in known if case in predicted}
        try:
            assert pairs_of(map(reference.get, known), map(prediction.get, predicted)) == right
        except mg.InputError:
            # Only folders that both sides have, with other cases in them, leave a doubt.
            if not all(side[cases[0]].startswith("fold_") for side in (reference, prediction)):
                raise


def test_folders_with_no_case_in_common_never_pair():
    for seed in range(400):
        rng, cases, reference, prediction = random_dataset(seed)
        cut = rng.randint(3, len(cases) - 3)
        with pytest.raises(mg.InputError):
            pairs_of(map(reference.get, cases[:cut]), map(prediction.get, cases[cut:]))


@pytest.mark.parametrize("cases", [["cat", "dog", "bird"], ["a3f9", "9bc1", "ffe2"]])
def test_a_constant_need_not_end_where_a_word_does(cases, tmp_path):
    masks, predictions = filled(["{0}mask.png"], cases), filled(["pred{0}.png"], cases)
    expected = {mask: [name] for mask, name in zip(masks, predictions, strict=True)}
    assert paired(folders(tmp_path, masks, predictions)) == expected


@pytest.mark.parametrize(
    ("masks", "predictions", "cause", "pairs"),
    [
        (["catmask", "dogmask", "owlmask"], ["catpred", "dogpred"], "named like", 2),
        (["1", "2", "3"], ["pred_0", "pred_1", "pred_2"], "count from 0", 2),
        (
            ["p1_1_mask1", "p1_1_mask2", "p2_1_mask1", "p2_1_mask2"],
            ["p1_1", "p2_1"],
            "same case",
            2,
        ),
    ],
)
def test_the_patterns_in_a_refusal_work_when_pasted(masks, predictions, cause, pairs, tmp_path):
    roots = folders(tmp_path, *([f"{name}.png" for name in side] for side in (masks, predictions)))
    with pytest.raises(mg.InputError, match=cause) as refusal:
        pair_files(*roots)
    tasks = pair_files(*roots, pattern=re.findall("--pattern '(.*?)'", str(refusal.value))).tasks
    assert sum(any(task.predictions.values()) for task in tasks) == pairs


@pytest.mark.parametrize("shades", [2, 200])
def test_a_scan_in_each_cases_folder_is_told_by_its_values(shades, tmp_path):
    organs = [(case, organ) for case in ("c1", "c2") for organ in ("BrainStem", "Mandible")]
    masks = filled(["{0}/structures/{1}.png"], organs)
    roots = folders(tmp_path, masks, filled(["{0}/{1}.png"], organs))
    for case in "c1", "c2":
        Image.fromarray(np.arange(shades, dtype="u1")[None].repeat(9, 0)).save(
            roots[0] / case / "img.png"
        )
    if shades > 2:
        assert [*paired(roots)] == masks
    else:
        with pytest.raises(mg.InputError, match="in doubt"):
            paired(roots)
