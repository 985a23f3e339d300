"""Protocols give the values of each challenge's own code, and say what its quirks are worth."""

import csv
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.datasets.protocols import protocols
from maskgauge.datasets.statistics.averaging import method_means
from tests.datasets.files import nifti

DATA = Path(__file__).parent / "data" / "protocols"
OFFICIAL = defaultdict(dict)
with (DATA / "official.csv").open(encoding="utf-8") as file:
    for row in csv.DictReader(file):
        key = row["case"], row["label"], row["metric"]
        OFFICIAL[row["protocol"], row["folder"]][key] = float(row["value"])


def score(protocol, folder, **options):
    return mg.score(
        DATA / folder / "reference", DATA / folder / "prediction", protocol=protocol, **options
    )


def values(result):
    return {(row[1], row[2], row[4]): row[5] for row in result.table().rows}


@pytest.mark.parametrize(("protocol", "folder"), OFFICIAL)
def test_every_official_value_is_reproduced(protocol, folder, tmp_path):
    result, official = (
        score(protocol, folder, output=tmp_path / "s.csv"),
        OFFICIAL[protocol, folder],
    )
    found = values(result)
    assert {key: found[key] for key in official} == pytest.approx(official, abs=1e-6, nan_ok=True)
    loaded = mg.load_scores(tmp_path / "s.csv")
    assert values(loaded) == pytest.approx(found, abs=0, rel=0, nan_ok=True)
    assert str(loaded) == str(result)


@pytest.mark.parametrize(
    ("protocol", "folder", "metric", "first"),
    [
        ("kits23", "kidneys", "nsd", 1),
        ("synapse-transunet", "abdomen8", "hd95", 1),
        ("topcow24", "vessels", "hd95", 0),
        ("topcow24", "vessels", "count-difference", 0),
        ("topcow24", "vessels", "cldice", 0),
    ],
)
def test_the_means_are_taken_in_the_official_order(protocol, folder, metric, first):
    groups = defaultdict(list)
    for key, value in OFFICIAL[protocol, folder].items():
        if key[2] == metric:
            groups[key[first]].append(value)
    found = method_means(score(protocol, folder).scores, metric)["prediction"].overall
    assert found == pytest.approx(np.mean([np.mean(own) for own in groups.values()]), abs=1e-6)


def test_every_protocol_names_its_source():
    assert len(protocols()) == 15
    assert all(one.title and one.source and len(one.commit) == 7 for one in protocols())


def test_a_quirk_is_priced_by_leaving_it_out():
    result = score("synapse-transunet", "abdomen8")
    sound = mg.score(
        *(DATA / "abdomen8" / side for side in ("reference", "prediction")),
        **{"metrics": ["dice", "hd95"], "conventions": "medpy", "spacing": 1, "empty": "diagonal"},
        when=["false-positive:dice=1,hd95=0", "both-empty:dice=0,hd95=0"],
    )
    mean = method_means(sound.scores, "hd95")["prediction"].overall
    said = (
        f"a miss as HD95 0, not as the image's diagonal; without that, the mean hd95 is {mean:.4g}"
    )
    assert said in " ".join(str(result).split())


def test_one_stray_voxel_halves_the_dice_of_brats(tmp_path):
    tumour = np.zeros((40, 40, 40), np.uint8)
    tumour[5:15, 5:15, 5:15], tumour[7:13, 7:13, 7:13], tumour[9:11, 7:13, 7:13] = 2, 3, 1
    stray = tumour.copy()
    stray[30, 30, 30] = 3
    paths = [nifti(tmp_path / f"{n}.nii", one, np.eye(4)) for n, one in enumerate((tumour, stray))]
    result = mg.score(*paths, protocol="brats-2023-gli")
    assert [row[5] for row in result.table().rows] == [0.5, 187] * 3
    assert [(one.official, one.sound) for one in result.scores.effects] == [(0.5, 1), (187, 0)]


def test_a_missing_file_is_a_miss(tmp_path):
    shutil.copytree(DATA / "kidneys" / "prediction", tmp_path / "m")
    (tmp_path / "m" / "case0.nii.gz").unlink()
    found = values(mg.score(DATA / "kidneys" / "reference", tmp_path / "m", protocol="kits23"))
    assert found["case0", "kidney and masses", "dice"] == found["case0", "tumour", "nsd"] == 0


def test_no_method_gains_by_leaving_files_out():
    lesion, nothing = np.pad(np.ones((3, 3, 3), bool), 3), np.zeros((9, 9, 9), bool)
    reference = {"a": lesion, "b": nothing}
    methods = {"hides": {"a": lesion}, "errs": {"a": lesion, "b": lesion}}
    result = mg.score(reference, methods, protocol="isles22", spacing=1)
    assert {one.winners for one in result.rankings if one.empty == "inf"} == {("errs",)}
    options = {"protocol": "synapse-transunet", "labels": 1}
    found = values(mg.score({"a": lesion, "b": lesion}, {"a": lesion}, **options))
    assert (found["b", "1", "dice"], found["b", "1", "hd95"]) == (0, np.sqrt(3 * 81))


def test_an_object_of_another_video_earns_nothing():
    one, two = (np.pad(np.kron([labels], np.ones((5, 5), int)), 5) for labels in ([1, 0], [1, 2]))
    frames = {"a/0": one, "b/0": two, "b/1": one}
    found = values(mg.score(frames, frames, protocol="davis"))
    assert (np.isnan(found["a/0", "2", "iou"]), found["b/1", "2", "iou"]) == (True, 1)


def test_a_users_file_works_like_its_options(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(
        'metrics = ["dice", "nsd"]\nlabels = { kidney = [1, 2, 3], tumour = 2 }\n'
        'tolerance = { kidney = 3, "*" = 1 }\n'
    )
    roots = [DATA / "kidneys" / side for side in ("reference", "prediction")]
    found = values(mg.score(*roots, protocol=path))
    for label, union, tolerance in ("kidney", "1,2,3", 3), ("tumour", "2", 1):
        plain = values(mg.score(*roots, labels=f"{label}={union}", metrics=f"nsd@{tolerance}"))
        assert found["case0", label, "nsd"] == plain["case0", label, f"nsd@{tolerance}"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('metric = "dice"', "unknown key 'metric': did you mean 'metrics'"),
        ('metrics = "dise"', "did you mean 'dice'"),
        ("metrics = [dice]", "not TOML"),
        ("", "sets no option"),
        ('metrics = "dice"\nquirks = 3', "wrong type"),
        ('metrics = "dice"\n[quirks.a]\nlabels = 1', "unknown key 'labels'"),
        ("[when.mis]\ndice = 0", "did you mean 'miss'"),
        ('metrics = "dice"\n[when.miss]\nhd95 = 0', "names 'hd95'"),
        ("[per_label.a]\nslice = 1", "did you mean 'slices'"),
        ('ignore_placement = "no"', "true or false"),
        ("labels = [1, 7]", "no file has the value 7"),
    ],
)
def test_a_bad_file_gets_its_cause(text, cause, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(mg.InputError, match=cause):
        score(tmp_path / "mine.toml", "kidneys")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metrics": "hd"}, "--metrics conflicts"),
        ({"unit": "cm"}, "--unit conflicts"),
        ({"empty": "inf"}, "--empty conflicts"),
        ({"labels": "a=1,2"}, "--labels conflicts"),
        ({"labels": "tumor"}, "did you mean 'tumour'"),
        ({"map": "3=4"}, "--map 4=3"),
    ],
)
def test_an_option_that_conflicts_gets_its_cause(options, cause):
    with pytest.raises(mg.InputError, match=cause):
        score("kits23", "kidneys", **options)


def test_labels_choose_among_a_protocols_own():
    whole, part = (values(score("kits23", "kidneys", labels=one)) for one in (None, "masses"))
    assert part == {key: value for key, value in whole.items() if key[1] == "masses"}
    assert values(score("kits23", "kidneys", labels="masses", map="3=2"))


@pytest.mark.shared
def test_a_real_tumour_gets_its_official_score(shared):
    paths = [shared / "brats_algos/TCGA-FG-6692" / f"{one}.nii.gz" for one in ("mav", "isen-20")]
    with pytest.raises(mg.InputError, match="--map 4=3"):
        mg.score(*paths, protocol="brats-2023-gli")
    rows = mg.score(*paths, protocol="brats-2023-gli", map="4=3").table().rows
    assert [row[5] for row in rows[:2]] == pytest.approx([0.457293, 190.5], abs=1e-6)
