"""Arrays in memory, and the frames of a 4D file, score as single files do."""

import numpy as np
import pytest

import maskgauge as mg
from tests.datasets.files import METRICS, SPACING, expected, nifti, npy, values, volumes

REFERENCE, PREDICTION = volumes()
CASES = {name: np.roll(PREDICTION, shift, 0) for shift, name in enumerate("abc")}


def test_arrays_give_the_rows_of_their_files(tmp_path):
    for name, prediction in CASES.items():
        npy(tmp_path / "ref" / f"{name}.npy", REFERENCE)
        if name != "b":
            npy(tmp_path / "m" / f"{name}.npy", prediction)
    arrays = mg.score(dict.fromkeys(CASES, REFERENCE), {"m": {"a": CASES["a"], "c": CASES["c"]}})
    assert repr(arrays.table().rows) == repr(
        mg.score(tmp_path / "ref", tmp_path / "m").table().rows
    )


def test_tensors_take_a_spacing_for_each_case():
    torch = pytest.importorskip("torch")
    tensors = [torch.tensor(one, dtype=torch.bfloat16, requires_grad=True) for one in volumes()]
    result = mg.score([tensors[0][None, None]], [tensors[1]], spacing={0: SPACING}, metrics=METRICS)
    assert values(result) == pytest.approx(expected(REFERENCE, PREDICTION, SPACING), rel=1e-12)
    assert result.scores.unit == "mm"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([REFERENCE] * 2, [PREDICTION]), "has 1 cases, and the reference 2"),
        (({"a": REFERENCE}, {"b": PREDICTION}), "unknown case"),
        ((REFERENCE, "prediction.npy"), "must be arrays"),
        (("reference.npy", PREDICTION), "must be paths"),
        ((REFERENCE, PREDICTION / 4), "probability map"),
        ([np.stack([one[..., 2]] * 2)[:, None] for one in volumes()], "batch"),
        (([], []), "no case"),
    ],
)
def test_bad_arrays_get_their_cause(arguments, cause):
    with pytest.raises(mg.InputError, match=cause):
        mg.score(*arguments)


def test_each_frame_is_a_case_and_resumes(tmp_path):
    nifti(tmp_path / "ref" / "x.nii", np.stack([REFERENCE] * 3, -1))
    nifti(tmp_path / "m" / "x.nii", np.stack([*CASES.values()], -1))
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad" / "x.nii").write_bytes(b"x")
    roots = tmp_path / "ref", [tmp_path / "m", tmp_path / "bad"]
    for _ in range(2):
        with pytest.warns(UserWarning, match="3 of 6 pairs"):
            rows = mg.score(*roots, metrics=METRICS, output=tmp_path / "s.csv").table().rows
        for frame, prediction in enumerate(CASES.values()):
            own = {tuple(row[2:5]): row[5] for row in rows if row[:2] == ("m", f"x[{frame}]")}
            assert own == pytest.approx(expected(REFERENCE, prediction, SPACING), rel=1e-6)
