import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.stats import pmean

import maskgauge as mg
from maskgauge.reference.points import weighted


def problem(shape, count=5):
    random = np.random.default_rng(count)
    return random.uniform(0.05, 0.95, shape), random.uniform(0, shape, (count, len(shape))) - 0.5


@pytest.mark.parametrize("alpha", [-0.5, -1, -9])
@pytest.mark.parametrize(("shape", "spacing"), [((90, 110), (1, 1)), ((5, 6, 7), (3, 1, 0.5))])
def test_arrays_and_tensors_give_the_definition(shape, spacing, alpha):
    p, points = problem(shape, 60)  # the larger takes several parts
    table = cdist(points * spacing, np.argwhere(p > 0) * spacing)
    flat, diagonal = p.ravel(), np.linalg.norm(np.multiply(shape, spacing))
    expected = flat @ table.min(0) / (flat.sum() + 1e-6)
    expected += pmean(flat * table + (1 - flat) * diagonal, alpha, axis=1).mean()
    for given, rounding in [(p, 1e-12), (torch.tensor(p), 1e-12), (torch.tensor(p).float(), 1e-5)]:
        found = mg.weighted_hausdorff(given, torch.tensor(points), alpha=alpha, spacing=spacing)
        assert float(found) == pytest.approx(expected, rel=rounding)
        assert type(found) is float if given is p else found.dtype == given.dtype


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor])
@pytest.mark.parametrize("spacing", [(1, 2), (3, 1, 0.5)])
def test_the_limit_is_ahd(convert, spacing):
    truth, guess = np.random.default_rng(0).random((2, *[12] * len(spacing))) < 0.1
    ahd = mg.measure(truth, guess, "ahd", convention="skimage", spacing=spacing)["ahd"]
    options = {"points": np.argwhere(truth), "epsilon": 0, "spacing": spacing}
    gaps = [
        abs(float(mg.weighted_hausdorff(convert(guess * 1.0), alpha=alpha, **options)) - ahd)
        for alpha in (-1, -10, -1000, -1e8, -math.inf)
    ]
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[-1] < 1e-12 < gaps[-2] < 1e-6
    binary = mg.weighted_hausdorff(convert(guess), alpha=-math.inf, **options)
    assert float(binary) == pytest.approx(ahd, rel=1e-6)


@pytest.mark.parametrize("alpha", [-1, -9, -math.inf])
@pytest.mark.parametrize("shape", [(4, 5), (2, 3, 3)])
def test_gradcheck(monkeypatch, shape, alpha):
    monkeypatch.setattr(weighted, "_DISTANCES_AT_ONCE", 40)  # two points a part
    p, points = problem(shape)
    points[0] = 1  # on a voxel's centre
    inputs = [torch.tensor(p, requires_grad=True)]

    def loss(values):
        return mg.weighted_hausdorff(values, points, alpha=alpha)

    assert torch.autograd.gradcheck(loss, inputs)
    assert torch.autograd.gradgradcheck(loss, inputs, fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("alpha", [-0.1, -1, -50])
def test_a_saturated_map_has_a_finite_gradient(dtype, alpha):
    for p, expected in [(torch.eye(8), 0), (torch.zeros(8, 8), math.hypot(8, 8))]:
        p = p.to(dtype).requires_grad_()
        loss = mg.weighted_hausdorff(p, np.argwhere(np.eye(8)), alpha=alpha, epsilon=0.01)
        loss.backward()
        assert loss.item() == pytest.approx(expected, rel=1e-5, abs=0)
        assert p.grad.isfinite().all()


def test_descent_finds_the_points():
    logits, points = torch.zeros(12, 12, requires_grad=True), [[2, 3], [9, 8]]
    for _ in range(300):
        loss = mg.weighted_hausdorff(logits.sigmoid(), points)
        logits.data -= 20 * torch.autograd.grad(loss, logits)[0]
    assert mg.measure_points(torch.argwhere(logits > 0), points, "hd")["hd"] <= 1.5


MEMORY = """
import re, sys, numpy as np, maskgauge as mg
def peak():
    return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1e3
random = np.random.default_rng(0)
p, points = random.random((512, 512), np.float32), random.uniform(0, 511, (1000, 2))
mg.weighted_hausdorff([[1]], [[0, 0]])
before = peak()
mg.weighted_hausdorff(p, points[:150])
print(peak() - before)
assert "torch" not in sys.modules
import torch
torch.set_num_threads(1)
before = peak()
mg.weighted_hausdorff(torch.from_numpy(p).requires_grad_(), points).backward()
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_bounded_in_both_passes_and_arrays_need_no_torch():
    done = subprocess.run([sys.executable, "-c", MEMORY], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    arrays, tensors = map(float, done.stdout.split())
    assert arrays < 50  # MB; all the distances at once would take 315
    assert tensors < 150  # and here 1,050


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"probabilities": np.full((4, 9), 1.5)}, "sigmoid"),
        ({"probabilities": torch.full((4, 9), -0.1)}, "sigmoid"),
        ({"probabilities": torch.full((4, 9), math.nan)}, "NaN"),
        ({"probabilities": np.full((4, 9), math.nan)}, "finite"),
        ({"probabilities": torch.zeros(2, 1, 4, 9)}, "one 2D or 3D map"),
        ({"probabilities": torch.zeros(1, 4, 9)}, "no batch"),
        ({"points": np.empty((0, 2))}, "no points"),
        ({"points": [[8, 1]]}, "axis order"),
        ({"points": [[1, math.inf]]}, "finite"),
        ({"points": torch.ones(1, 2, requires_grad=True)}, "no gradient"),
        ({"alpha": 1}, "negative"),
        ({"epsilon": -1}, "0 or more"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(mg.InputError, match=message):
        mg.weighted_hausdorff(**{"probabilities": np.eye(4, 9), "points": [[1, 8]]} | arguments)
