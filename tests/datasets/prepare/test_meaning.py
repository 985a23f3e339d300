"""What a dataset's values mean: each doubt is refused, its remedy works, and look-alikes score."""

import re
import shlex

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

import maskgauge as mg
from tests.datasets.files import npy

S = np.s_


def box(*parts, shape=(64, 80)):
    mask = np.zeros(shape, np.int32)
    for part in parts:
        mask[part] = 1
    return mask


A, B = box(S[10:40, 10:40]), box(S[10:40, 13:43])  # Dice 0.9
C = box(S[50:60, 50:70])


@pytest.fixture
def dice(tmp_path):
    """Score lists of arrays as files, and return the Dice by case and label."""

    def run(references, predictions, save=npy, ending="npy", **options):
        for folder, arrays in (("ref", references), ("m", predictions)):
            for case, array in enumerate(arrays):
                save(tmp_path / folder / f"{case}.{ending}", array)
        options = {"metrics": "dice", "conventions": "monai"} | options
        rows = mg.score(tmp_path / "ref", tmp_path / "m", **options).table().rows
        return {(int(row[1]), row[2]): round(row[5], 9) for row in rows if row[6] != "both-empty"}

    return run


def advice(dice, *arrays, start, **options):
    """Return the options that the refusal gives, from `start` to the end of that clause."""
    with pytest.raises(mg.InputError) as refusal:
        dice(*arrays, **options)
    clause = re.search(rf"{start}[^;]*", str(refusal.value))[0]
    words = shlex.split(re.sub(r"(--[a-z-]+)=", r"\1 ", clause))
    return {
        key[2:].replace("-", "_"): value for key, value in zip(words[::2], words[1::2], strict=True)
    }


@pytest.mark.parametrize("void", [255, 65535, -1, -100, 99, 250])
def test_void_is_refused_and_then_does_not_count(void, dice):
    reference = np.where(A, 1, void * box(S[7:43, 7:43]))
    arrays = [reference] * 2, [box(S[8:42, 8:42]), box(S[11:39, 10:40])]
    for unrelated in ({}, {"labels": 1}, {"map": "7=8"}, {"threshold": 0.5}, {"background": 0}):
        told = advice(dice, *arrays, start="--ignore", **unrelated)
    assert dice(*arrays, **told) == {(0, "1"): 1, (1, "1"): round(2 * 840 / 1740, 9)}
    as_background = dice(*arrays, **advice(dice, *arrays, start="--map"))
    assert as_background[0, "1"] == round(2 * 900 / (900 + 34**2), 9)
    assert dice(*arrays, labels=[1, void])[0, str(void)] == 0


@pytest.mark.parametrize("void", [255, 254])
def test_a_threshold_for_the_predictions_leaves_void_in_doubt(void, dice):
    arrays = [A + void * C], [ndimage.gaussian_filter(255.0 * A, 1.5) + 200 * C]
    told = advice(dice, *arrays, start="--ignore", threshold=127)
    assert dice(*arrays, threshold=127, **told)[0, "1"] > 0.99


def test_a_file_of_void_alone_is_no_binary_mask(dice):
    arrays = [A + 2 * C + 255 * box(S[:4]), 255 * A], [B + 2 * C, A]
    assert dice(*arrays, **advice(dice, *arrays, start="--ignore")) == {(0, "1"): 0.9, (0, "2"): 1}


def test_a_binary_prediction_of_255_is_not_the_references_void(dice):
    arrays = [A + 255 * C], [255 * (B + C)]
    assert dice(*arrays, **advice(dice, *arrays, start="--ignore")) == {(0, "1"): 0.9}
    assert dice(*arrays, **advice(dice, *arrays, start="--map")) == {(0, "1"): 0.81}


def test_one_method_with_void_does_not_make_it_a_class_for_all():
    reference = [A + 255 * C]
    methods = {"careless": [B + 255 * box(S[50:52, 50:52])], "sound": [B]}
    with pytest.raises(mg.InputError, match="255, which no prediction of sound has"):
        mg.score(reference, methods, metrics="dice")
    rows = mg.score(reference, methods, metrics="dice", ignore=255).table().rows
    assert {(row[2], row[5]) for row in rows} == {("1", 0.9)}


def test_two_voids_are_refused_in_turn(dice):
    arrays = [A + 254 * C + 255 * box(S[:4])], [B]
    assert advice(dice, *arrays, start="--ignore") == {"ignore": "254"}
    assert advice(dice, *arrays, start="--ignore", ignore=254) == {"ignore": "255"}


def test_one_stray_value_does_not_turn_a_binary_method_into_misses(dice):
    arrays = [A] * 2, [255 * B, 255 * B + box(S[0, 0])]
    assert dice(*arrays, **advice(dice, *arrays, start="--map"))[0, "1"] == 0.9
    assert dice([255 * A, 255 * A + box(S[0, 0])], [255 * B] * 2)[0, "255"] == 0.9


def test_an_ignored_voxel_is_no_true_negative_and_is_in_the_signature(tmp_path):
    paths = npy(tmp_path / "r.npy", A + 255 * C), npy(tmp_path / "p.npy", B + C)
    result = mg.score(*paths, metrics=["specificity", "hd"], conventions="monai", ignore=255)
    negatives = A.size - 900 - 200
    assert [row[5] for row in result.table().rows] == [(negatives - 90) / negatives, 3]
    assert "ignore=255" in result.table().signature[0]
    assert "255 did not count" in result.methods_paragraph


LOOK_ALIKES = {
    "255 is a class of both": ([A + 255 * C], [B + 255 * C], {"1": 0.9, "255": 1}),
    "a missed class": ([A + 2 * C], [B], {"1": 0.9, "2": 0}),
    "a missed class far up": ([5 * A + 117 * C], [5 * B], {"5": 0.9, "117": 0}),
    "one of two grey classes": ([255 * A + 128 * C], [255 * B], {"128": 0, "255": 0.9}),
    "a wrong class": ([A], [2 * A], {"1": 0, "2": 0}),
    "left for right": ([A + 2 * C], [2 * A + C], {"1": 0, "2": 0}),
    "mostly foreground": ([box(S[:, :76])], [box(S[:, :76])], {"1": 1}),
    "all foreground": ([box(S[:])], [box(S[:, :40])], {"1": round(2 / 3, 9)}),
    "a prediction of everything": ([box(S[:32])], [box(S[:])], {"1": round(2 / 3, 9)}),
    "binary, stored three ways": ([255 * A], [65535 * B], {"1": 0.9}),
}


@pytest.mark.parametrize("kind", LOOK_ALIKES)
def test_a_look_alike_needs_no_option(kind, dice):
    *arrays, right = LOOK_ALIKES[kind]
    assert dice(*arrays) == {(0, label): value for label, value in right.items()}


def test_a_white_background_is_refused_and_then_0_is_a_class(dice):
    arrays = [[np.where(cup, 0, 255 - 127 * box(S[5:45, 5:50]))] for cup in (A, B)]
    assert dice(*arrays, **advice(dice, *arrays, start="--background"))[0, "0"] == 0.9


@pytest.mark.parametrize("white", [1, 255])
@pytest.mark.parametrize("inverted", [(True, True), (True, False), (False, True)])
def test_inverted_masks_are_refused_with_a_remedy(inverted, white, dice):
    arrays = [
        [white * (1 - one if flip else one)] for one, flip in zip((A, B), inverted, strict=True)
    ]
    told = advice(dice, *arrays, start="--(background|map)")
    assert list(dice(*arrays, **told).values()) == [0.9]
    assert list(dice(*arrays, background=0).values()) != [0.9]


def test_inverted_masks_are_refused_though_most_are_empty(dice):
    arrays = [[1 - one, *[1 + 0 * one] * 4] for one in (A, B)]
    assert dice(*arrays, **advice(dice, *arrays, start="--background")) == {(0, "0"): 0.9}


def test_classes_that_count_from_1_are_moved_down_with_their_background(dice):
    arrays = [A + 2 * C], [B + 2 * C + 1]
    assert dice(*arrays, **advice(dice, *arrays, start="--map")) == {(0, "1"): 0.9, (0, "2"): 1}


def test_an_organs_file_is_binary_whatever_its_value_and_has_its_own_tolerance(tmp_path):
    for organ, value in ("liver", 5), ("spleen", 1):
        npy(tmp_path / "ref" / "c" / f"{organ}.npy", value * A)
        npy(tmp_path / "m" / "c" / f"{organ}.npy", 255 * B)
    roots, options = (tmp_path / "ref", tmp_path / "m"), {"metrics": "nsd", "conventions": "monai"}
    rows = mg.score(*roots, tolerance="liver=1,*=3", **options).table().rows
    assert [(row[2], row[5]) for row in rows] == [
        (organ, mg.measure(A, B, metric, convention="monai")[metric])
        for organ, metric in (("liver", "nsd@1"), ("spleen", "nsd@3"))
    ]
    with pytest.raises(mg.InputError, match="'livr' has a tolerance"):
        mg.score(*roots, tolerance="livr=1,*=3", **options)


@pytest.mark.parametrize("step", [1, 30])
def test_thin_layers_in_order_are_classes_though_they_slip(step, dice):
    layers = np.pad(np.outer(step * np.arange(1, 9), np.ones(60, int)), 10)
    assert len(dice([layers], [np.roll(layers, 1, 0)])) == 8


def test_one_inverted_file_among_sound_ones_is_named(dice):
    with pytest.raises(mg.InputError, match=r"m/3.npy: it looks inverted"):
        dice([A] * 5, [B, B, B, 1 - B, B])


def test_with_no_background_0_is_a_class(dice):
    arrays = [10 * box(S[:32], shape=(80, 80))], [10 * box(S[:16], shape=(80, 80))]
    for none in ("none", None):
        assert dice(*arrays, metrics="iou", background=none) == {(0, "0"): 0.75, (0, "10"): 0.5}


def tumour(core):
    return np.where(box(S[20:25, 20:25]), core, 2 * A + box(S[15:30, 15:30]) * -1)


@pytest.mark.parametrize("cores", [(4, 3), (3, 4)])
def test_a_union_that_drops_a_renumbered_label_is_refused(cores, dice):
    arrays, whole = [[tumour(core)] for core in cores], {"labels": "whole=1,2,4"}
    assert dice(*arrays, **whole, **advice(dice, *arrays, start="--map", **whole)) == {
        (0, "whole"): 1
    }
    assert dice(*arrays, **whole, map="3=0")[0, "whole"] < 1


def test_a_class_under_another_number_in_every_case_is_refused(dice):
    arrays = [tumour(4)] * 2, [tumour(3)] * 2
    assert set(dice(*arrays, **advice(dice, *arrays, start="--map")).values()) == {1}
    assert dice(*arrays, labels="1-4")[0, "4"] == 0


def test_a_union_may_leave_out_a_class_that_both_sides_know(dice):
    assert (
        dice([tumour(4), tumour(3)], [tumour(3), tumour(4)], labels="whole=1,2,4")[0, "whole"] < 1
    )
    assert dice([tumour(4)] * 2, [tumour(1)] * 2, labels=1)[0, "1"] < 1


def cells(numbers):
    return np.kron(np.reshape(numbers, (3, 4)), np.pad(np.ones((12, 12), int), 4))


def test_instances_under_other_numbers_are_refused_or_matched(dice):
    arrays = [cells(range(1, 13))], [cells([*range(1, 7), *range(8, 13), 7])]
    assert set(dice(*arrays, **advice(dice, *arrays, start="--map-prediction")).values()) == {1}
    assert sum(dice(*arrays, **advice(dice, *arrays, start="--labels")).values()) == 6
    assert dice(*arrays, instances=True, metrics="lesion-dice") == {(0, "instances"): 1}
    with pytest.raises(mg.InputError, match="one union"):
        dice(*arrays, instances=True, labels="1-12")
    binary = arrays[0], [arrays[1][0] > 0]
    told = advice(dice, *binary, start="--labels", instances=True) | {"metrics": "pq"}
    assert dice(*binary, **told) == {(0, "objects"): 1}


def test_one_miscounted_spine_among_many_is_a_result(dice):
    right, shifted = cells(range(1, 13)), cells(range(2, 14))
    found = dice([right] * 8, [right] * 7 + [shifted])
    assert (found[0, "5"], found[7, "5"]) == (1, 0)


@pytest.mark.parametrize("greys", [(127, 255), (1, 2)])
def test_two_encodings_are_refused_with_the_map_that_joins_them(greys, dice):
    arrays = [128 * A + 255 * C], [greys[0] * B + greys[1] * C]
    told = advice(dice, *arrays, start="--map ", map_prediction="9=8")
    assert sorted(dice(*arrays, **told).values()) == [0.9, 1]


def test_soft_predictions_are_thresholded_as_one_folder(dice):
    blurred = np.uint8(255 * ndimage.gaussian_filter(1.0 * A, 1.5))
    arrays = [255 * A] * 2, [blurred, A]
    with pytest.raises(mg.InputError, match=r"0.npy: .*--threshold.*and 1 more"):
        dice(*arrays, labels="tumour=255")
    found = dice(*arrays, labels="tumour=255", threshold=127)
    assert (found[0, "tumour"] > 0.99, found[1, "tumour"]) == (True, 0)


def test_a_threshold_leaves_binary_masks_and_label_maps_alone(dice):
    assert dice([A], [B], threshold=127) == {(0, "1"): 0.9}
    assert dice([A + 2 * C], [B + 2 * C], threshold=0.5) == {(0, "1"): 0.9, (0, "2"): 1}
    assert dice([2 * A], [0.9 * B], threshold=0.5, map_prediction="1=2") == {(0, "2"): 0.9}


def picture(path, array, palette=None):
    path.parent.mkdir(exist_ok=True)
    array, palette = array if isinstance(array, tuple) else (array, palette)
    image = Image.fromarray(np.uint8(array))
    if palette:
        image.putpalette(palette)
    image.save(path)


PNG = {"save": picture, "ending": "png"}
COLOURS = np.array([[0, 0, 0], [255, 0, 0], [0, 0, 255], [255, 255, 255]])


def test_colours_are_labels_whichever_way_a_file_stores_them(dice):
    palette = COLOURS.ravel().tolist()
    references = [COLOURS[A + 2 * C], COLOURS[3 * A], COLOURS[A + 3 * C]]
    predictions = [(B + 2 * C, palette), COLOURS[3 * B], COLOURS[B + 3 * C]]
    found = dice(references, predictions, **PNG)
    assert found == {
        **{(0, "#ff0000"): 0.9, (0, "#0000ff"): 1, (1, "#ffffff"): 0.9},
        **{(2, "#ff0000"): 0.9, (2, "#ffffff"): 1},
    }


def test_numbers_beside_colours_need_a_map(dice):
    arrays = [COLOURS[A]], [255 * B]
    assert dice(*arrays, **PNG, **advice(dice, *arrays, start="--map ", **PNG)) == {
        (0, "#ff0000"): 0.9
    }


def test_numbers_are_paired_with_the_colours_that_they_stand_on(dice):
    arrays = [COLOURS[A + 2 * C]], [B + 2 * C]
    found = dice(*arrays, **PNG, **advice(dice, *arrays, start="--map ", **PNG))
    assert found == {(0, "#ff0000"): 0.9, (0, "#0000ff"): 1}


def test_a_palettes_void_is_not_lost_among_colours(dice):
    palette = [0, 0, 0, 255, 0, 0, *[9, 8, 7] * 253, 224, 224, 192]
    arrays = [(A + 255 * C, palette)], [COLOURS[B + C]]
    told = advice(dice, *arrays, start="--ignore", ignore=255, **PNG)
    assert dice(*arrays, **told, **PNG) == {(0, "#ff0000"): 0.9}


def test_palettes_that_change_from_case_to_case_are_compared_by_colour(dice):
    red, blue = [0, 0, 0, 255, 0, 0], [0, 0, 0, 0, 0, 255]
    arrays = [(A, red), (A, blue + red[3:])], [(B, red), (B, blue + red[3:])]
    for side in arrays:
        side[1] = (side[1][0] + 2 * C, side[1][1])
    with pytest.raises(mg.InputError, match="#ff0000 is label 2 in it, and label 1 in"):
        dice(*arrays, **PNG)
    found = dice(*arrays, **PNG, labels="#ff0000,#0000ff")
    assert found == {(0, "#ff0000"): 0.9, (1, "#ff0000"): 1, (1, "#0000ff"): 0.9}


def label_map(random, count, shape):
    """Regions, small labels and fibres, in any numbering, with some labels absent."""
    labels = random.permutation(np.arange(1, count + 1))[: random.integers(count // 2, count) + 1]
    array = np.zeros(shape, np.uint8)
    if random.random() < 0.5:  # Regions that touch, within a margin.
        seeds = np.zeros([n - 8 for n in shape], np.uint8)
        seeds.flat[random.choice(seeds.size, len(labels), replace=False)] = labels
        nearest = ndimage.distance_transform_edt(seeds == 0, None, False, True)
        array = np.pad(seeds[tuple(nearest)], 4)
    for label in labels:
        start = random.integers(np.subtract(shape, 3))
        if (kind := random.random()) < 0.4:
            way = random.normal(size=len(shape))
            steps = start + np.outer(np.arange(20), way / np.abs(way).max())
            array[tuple(np.clip(steps, 0, np.subtract(shape, 1)).astype(int).T)] = label
        else:
            sizes = random.integers(1, 3 if kind < 0.7 else 12, len(shape))
            array[tuple(map(slice, start, start + sizes))] = label
    return array


def with_strays(random, array, count):
    noisy, strays = array.copy(), int(array.size * random.choice([0, 0.001, 0.02]))
    noisy.flat[random.integers(array.size, size=strays)] = random.integers(1, count + 1, strays)
    return noisy


@pytest.mark.parametrize("seed", range(60))
def test_a_valid_label_map_is_scored(seed, dice):
    random = np.random.default_rng(seed)
    count = int(random.choice([2, 3, 5, 12, 40, 100, 200]))
    clean = label_map(random, count, [(64, 80), (128, 128), (24, 32, 28)][seed % 3])
    reference, prediction = (with_strays(random, clean, count) for _ in range(2))
    prediction[np.isin(prediction, random.integers(1, count + 1, count // 10))] = 0
    found = dice([reference], [prediction])
    for label in np.union1d(reference, prediction)[1:]:
        first, second = reference == label, prediction == label
        right = 2 * (first & second).sum() / (first.sum() + second.sum())
        assert found[0, str(label)] == pytest.approx(right, abs=1e-9)


def soft_map(random, shape):
    mask = ndimage.gaussian_filter(random.normal(size=shape), 5) > 0.01
    depth = ndimage.distance_transform_edt(mask) - ndimage.distance_transform_edt(~mask)
    match int(random.integers(5)):
        case 0:
            soft = ndimage.gaussian_filter(1.0 * mask, random.uniform(0.5, 4))
        case 1:
            logits = depth * random.uniform(0.5, 2) + random.normal(size=shape) * random.random()
            soft = 1 / (1 + np.exp(-logits))
        case 2:
            soft = ndimage.rotate(1.0 * mask, random.uniform(5, 40), reshape=False, order=1)
        case 3:  # Enlarged by nearest neighbour.
            blurred = ndimage.gaussian_filter(1.0 * mask, 2)
            soft = np.kron(blurred, np.ones((3,) * len(shape)))[tuple(map(slice, shape))]
        case _:
            soft = ndimage.zoom(1.0 * mask, 2, order=1)[tuple(map(slice, shape))]
    return np.rint(soft * random.choice([100, 255, 65535])).astype(np.uint16), mask


@pytest.mark.parametrize("seed", range(40))
def test_a_soft_map_is_refused_whatever_the_labels(seed, dice):
    soft, mask = soft_map(np.random.default_rng(seed), [(90, 120), (30, 40, 36)][seed % 2])
    with pytest.raises(mg.InputError, match=r"m/0.npy: .*--threshold"):
        dice([mask], [soft], labels=[None, "a=1"][seed % 3 == 0])


@pytest.mark.parametrize("name", ["camera", "coins", "text", "moon", "brick", "page", "astronaut"])
def test_a_photograph_is_refused(name, dice):
    photo = getattr(data, name)()
    for arrays in ([photo], [photo]), ([box(S[9:99, 9:99], shape=photo.shape[:2])], [photo]):
        with pytest.raises(mg.InputError, match=r"intensity image|photograph|values"):
            dice(*arrays, **PNG)


def test_noise_is_scored_if_its_values_are_the_references_classes(dice):
    random = np.random.default_rng(0)
    reference = np.pad(np.kron(np.arange(1, 61).reshape(6, 10), np.ones((6, 6), int)), 2)
    assert len(dice([reference], [random.integers(0, 61, reference.shape)])) == 60
