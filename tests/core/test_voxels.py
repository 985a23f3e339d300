import numpy as np
import pytest

import maskgauge as mg

S = np.s_


def box(*parts, shape=(64, 80)):
    mask = np.zeros(shape, np.uint8)
    for part in parts:
        mask[part] = 1
    return mask


def one_hot(labels, classes):
    return labels == np.arange(classes)[:, None, None]


A, B = box(S[10:40, 10:40]), box(S[45:55, 50:60])
NOISE = np.random.default_rng(0).integers(0, 150, (40, 50))

NOT_VOLUMES = {
    "batch": np.stack([A, B])[:, None],
    "batch, channels last": np.stack([A, A])[..., None],
    "one-hot in a batch": one_hot(A, 2)[None],
    "nested regions in a batch": np.stack([A + B, A])[None],
    "nested regions": np.stack([A + B, A, box(S[20:30, 20:30])]),
    "nested regions, one absent, channels last": np.dstack([0 * A, A, A + B]).astype(bool),
    "one-hot": one_hot(A, 2),
    "one-hot, channels last": np.moveaxis(one_hot(A + 2 * B, 3), 0, -1).astype("f4"),
    "more classes than pixels a side": one_hot(NOISE, 150),
    "absent classes": one_hot(7 * B, 21),
    "void pixels": one_hot(A + 9 * B, 6),
    "no channel for the background": np.stack([A, B]),
    "background alone": one_hot(0 * A, 2),
    "a grey picture in colour": np.dstack([255 * A] * 3),
}
VOLUMES = {
    "two slices": np.stack([A, np.roll(A, 2)]),
    "three equal slices": np.dstack([A] * 3),
    "one slice of three": np.stack([0 * A, A, 0 * A]),
    "a sheet": box(S[3], shape=(9, 9, 9)),
    "a sheet on the edge": box(S[0], shape=(9, 9, 9)),
    "two flat lesions": box(S[2, 3:9, 3:9], S[7, 20:25, 20:25], shape=(12, 40, 40)),
    "strays": box(S[0, 3, 3], S[1, 9, 9], S[2, 5, 7], shape=(3, 20, 20)),
    "one item, one channel": np.stack([A, B])[None, None],
    "one image": A[None, None],
}


@pytest.mark.parametrize("name", NOT_VOLUMES)
@pytest.mark.parametrize("function", [mg.measure, mg.compare, mg.measure_labels])
def test_a_batch_or_channel_axis_is_not_space(function, name):
    array = NOT_VOLUMES[name]
    for spacing in None, 2, (1, 1):
        with pytest.raises(mg.InputError, match=r"prediction may not|reference may not"):
            function(np.zeros_like(array), array, "dice", spacing=spacing)
    assert function(array, array, "dice", spacing=(1, 1, 1))


@pytest.mark.parametrize("name", VOLUMES)
def test_ordinary_volumes_need_no_spacing(name):
    assert mg.measure(VOLUMES[name], VOLUMES[name], "dice")["dice"] == 1
