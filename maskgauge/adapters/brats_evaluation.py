"""The BraTS organisers' package: the whole tumour of two NIfTI files, as its ``gli`` scores it."""

import tempfile
from functools import cache
from typing import Any

import SimpleITK as sitk
from brats_evaluation import config_path, evaluate_single_exam
from panoptica import Panoptica_Evaluator


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    if reference.ndim != 3:
        raise NotImplementedError("brats-evaluation takes 3D masks only")

    @cache
    def scores() -> Any:
        with tempfile.TemporaryDirectory() as folder:
            files = [f"{folder}/prediction.nii", f"{folder}/reference.nii"]
            for index, mask in enumerate([prediction, reference]):
                image = sitk.GetImageFromArray((mask != 0).view("uint8"))  # as label 1
                image.SetSpacing(spacing[::-1])
                sitk.WriteImage(image, files[index])
            evaluator = Panoptica_Evaluator.load_from_config(str(config_path("gli")))
            found = evaluate_single_exam(*files, "case", evaluator)
        if "error" in found:
            raise RuntimeError(found["error"])
        return found["wt"]

    return {
        "hd95": lambda: scores()["global_bin_hd95"],
        "dice": lambda: scores()["global_bin_dsc"],
        "reference-count": lambda: scores()["n_ref_instances"],
        "prediction-count": lambda: scores()["n_pred_instances"],
        "lesion-f1": lambda: scores()["rq"],
        "lesion-precision": lambda: scores()["prec"],
        "lesion-recall": lambda: scores()["rec"],
        "lesion-dice": lambda: scores()["sq_dsc"],
        "lesion-hd95": lambda: scores()["sq_hd95"],
    }
