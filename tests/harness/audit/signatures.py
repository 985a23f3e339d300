"""One sound HD95 and one sound Dice, behind the signatures that evaluation code has."""

from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
import torch
from scipy import ndimage


def lists(a, b, spacing=None):
    first, second = ((mask > 0) & ~ndimage.binary_erosion(mask) for mask in (a, b))
    if not (first.any() and second.any()):
        raise ValueError("a mask is empty")
    to_first, to_second = (ndimage.distance_transform_edt(~it, spacing) for it in (first, second))
    return to_second[first], to_first[second]


def robust(a, b, spacing=None, q=95):
    return np.percentile(np.concatenate(lists(a, b, spacing)), q)


def overlap(a, b):
    return 2 * ((a > 0) & (b > 0)).sum() / ((a > 0).sum() + (b > 0).sum())


def as_tuple(pred, gt):
    dice, hd, hd95 = overlap(pred, gt), robust(pred, gt, q=100), robust(pred, gt)
    return dice, hd, hd95


def as_list(pred, gt, spacing):
    hd_95 = robust(pred, gt, spacing)
    found = [overlap(pred, gt), round(hd_95, 9), robust(pred, gt, spacing, 50)]
    return found


def as_array(pred, gt):
    return np.array(as_tuple(pred, gt))


def as_dict(seg, truth, spacing):
    return {
        "case": "x",
        "mm": {"HD": robust(seg, truth, spacing, 100), "95HD": robust(seg, truth, spacing)},
    }


@dataclass
class Scores:
    Hausdorff: float
    Hausdorff95: float


def as_dataclass(a, b, element_size=None):
    return Scores(robust(a, b, element_size, 100), robust(a, b, element_size))


def as_named_tuple(a, b):
    return namedtuple("Row", "dsc hd hd95")(*as_tuple(a, b))


def nameless(a, b):
    return overlap(a, b), robust(a, b)


def per_class(pred, gt, num_classes):
    return [overlap(pred == each, gt == each) for each in range(num_classes)]


def with_a_patient(pred, gt, patient, element_size):
    print("scoring", patient)
    return robust(pred, gt, element_size)


def with_a_terse_spacing(a, b, s):
    return robust(a, b, s)


def with_options(a, b, **options):
    return robust(a, b, options.get("voxel_size"))


def with_one_step(a, b, pixel_size=1.0):
    return float(robust(a, b)) * float(pixel_size)


def with_a_label(pred, gt, *, label, voxel_size):
    return robust(pred == label, gt == label, voxel_size)


def with_a_quantile(a, b, spacing, q):
    return np.quantile(np.concatenate(lists(a, b, spacing)), q)


def with_a_tolerance(a, b, spacing, *, tolerance_mm):
    return np.mean(np.concatenate(lists(a, b, spacing)) <= tolerance_mm)


def recall(y_pred, y_true):
    return ((y_pred > 0) & (y_true > 0)).sum() / (y_true > 0).sum()


class Pairwise:
    def __init__(self, pred, ref, measures=(), pixdim=None):
        self.masks, self.pixdim = (pred, ref), pixdim

    def distance(self):
        return robust(*self.masks, self.pixdim)

    @property
    def dice(self):
        return overlap(*self.masks)


class Scorer:
    def score(self, prediction, target, spacing=None):
        return robust(prediction, target, spacing)

    @staticmethod
    def dice(a, b):
        return overlap(a, b)

    def __call__(self, output, label):
        return robust(output, label)


class Meter:
    def __init__(self, n_classes):
        self.values = []

    def update(self, preds, targets):
        self.values.append(robust(preds, targets))

    def compute(self):
        return np.mean(self.values)


def of_images(label_a, label_b):
    masks = map(sitk.GetArrayFromImage, (label_a, label_b))
    return robust(*masks, label_a.GetSpacing()[::-1])


def of_files(gt_path, pred_path):
    return of_images(sitk.ReadImage(gt_path), sitk.ReadImage(pred_path))


def of_batches(y_pred, y):
    pairs = zip(y_pred.cpu().numpy(), y.cpu().numpy(), strict=True)
    return torch.tensor([[robust(a, b) for a, b in zip(*pair, strict=True)] for pair in pairs])


def of_channels(y_pred, y):
    """The first channel is the background."""
    return of_batches(y_pred[:, 1:], y[:, 1:]).mean()


def of_image_batches(pred, target):
    pred, target = pred > 0, target > 0
    return (2 * (pred & target).sum(dim=(2, 3)) / (pred.sum((2, 3)) + target.sum((2, 3)))).mean()


def of_smoothed_batches(y_true, y_pred):
    """For a batch of images."""
    shared, both = (y_true * y_pred).sum((1, 2)), y_true.sum((1, 2)) + y_pred.sum((1, 2))
    return np.mean((2 * shared + 1e-5) / (both + 1e-5))


def filled_in(volume_1, volume_2):
    row = np.zeros(2)
    hd, hd95 = robust(volume_1, volume_2, q=100), robust(volume_1, volume_2)
    row[0] = hd
    row[1] = hd95
    return row


def with_a_switch(a, b, both):
    return robust(a, b) if both else lists(a, b)[0].max()


def of_a_list(preds, gts, spacing=None):
    return np.mean([robust(a, b, spacing) for a, b in zip(preds, gts, strict=True)])


def timed(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@timed
def decorated(pred, gt, spacing=None):
    return robust(pred, gt, spacing)


def soft(a, b):
    a, b = a.double(), b.double()
    return (2 * (a * b).sum() + 1e-6) / (a.sum() + b.sum() + 1e-6)


def of_logits(out, target):
    return soft(out.sigmoid(), target)


def of_logits_if_told(out, target, squash=False):
    return soft(out.sigmoid() if squash else out, target)


def of_scores_and_indices(out, target):
    return soft(out.float().max(1).indices, target)


def of_probabilities(gt, probs):
    return overlap(gt, probs.argmax(0))


def of_last_channels(y_true, y_pred):
    return overlap(y_true[..., 1], y_pred[..., 1])


def of_pictures(pred, gt):
    return overlap(pred > 127, gt > 127)


def with_steps(pred, gt, sx, sy):
    return robust(pred, gt, (sx, sy))
