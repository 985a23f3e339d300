import numpy as np
import pytest
from scipy import stats

from benchmarks.intervals import coverage
from maskgauge.datasets.statistics import inference
from tests.datasets.statistics.scorings import rows_of, scoring


@pytest.mark.parametrize("cases", [1, 2, 6, 9, 13, 14, 30, 50, 51, 80])
@pytest.mark.parametrize("tied", [False, True])
def test_each_test_is_scipys_on_that_row_alone(cases, tied):
    random = np.random.default_rng(cases)
    rows = random.normal(0.4, 1, (8, cases))
    rows = np.round(3 * rows) if tied else rows
    rows[random.random(rows.shape) < np.linspace(0, 0.4, 8)[:, None]] = np.nan
    for row, p, ahead in zip(rows, *inference.signed_rank_tests(rows), strict=True):
        own = row[~np.isnan(row) & (row != 0)]
        assert p == pytest.approx(stats.wilcoxon(own).pvalue if len(own) > 1 else 1, rel=1e-9)
        assert p == 1 or ahead == (stats.rankdata(abs(own)) @ np.sign(own) > 0)


def test_a_resamples_z_is_scipys_on_the_drawn_cases():
    differences = np.round(np.random.default_rng(0).normal(1, 3, 25))
    weights = inference.resamples(25)[:, :20]
    for z, drawn in zip(
        inference.resampled_signed_ranks(differences, weights), weights.T, strict=True
    ):
        sample = np.repeat(differences, drawn.astype(int))
        found = stats.wilcoxon(sample, alternative="greater", method="approx")
        assert z == pytest.approx(found.zstatistic)


def test_holm_steps_down():
    adjusted = inference.holm(np.array([0.04, 0.01, 0.03, 0.005, 0.6]))
    assert adjusted == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.6])


def test_quantiles_are_numpys_and_infinite_only_past_the_finite_values():
    rows = np.array([[4, 1, np.nan, 2, 8], [1, 2, 3, np.inf, np.inf], [np.nan] * 5])
    found = inference.quantiles(rows, (0.25, 0.5, 0.6))
    assert found[:, 0] == pytest.approx(np.quantile([1, 2, 4, 8], (0.25, 0.5, 0.6)))
    assert found[:, 1].tolist() == [2, 3, np.inf]
    assert np.isnan(found[:, 2]).all()


@pytest.mark.parametrize("cases", [6, 7, 12, 41])
def test_the_medians_interval_is_scipys(cases):
    row = np.random.default_rng(cases).lognormal(size=cases)
    expected = stats.quantile_test(row).confidence_interval(0.95)
    assert inference.median_intervals(np.r_[row, np.nan][None])[:, 0].tolist() == list(expected)


def test_an_interval_is_withheld_where_the_cases_say_too_little():
    row = np.random.default_rng(0).normal(size=12)
    rows = np.array([row, np.r_[row[:9], [np.nan] * 3], [0.1] * 12, [1] * 11 + [0.5]])
    low, high = inference.mean_intervals(rows)
    assert np.isnan(low).tolist() == np.isnan(high).tolist() == [False, True, True, False]
    assert low[3] == pytest.approx(0.5)  # Most resamples have no spread, and an infinite t.
    assert np.isnan(inference.median_intervals(row[None, :5])).all()


@pytest.mark.parametrize("cases", [10, 30, 100])
@pytest.mark.parametrize("name", ["normal", "Dice-like", "distance-like"])
def test_the_intervals_cover_as_they_claim(name, cases):
    # A score's interval is wider on purpose. The next test bounds how much.
    assert 0.935 <= coverage(name, cases, "mean") <= (1 if name == "Dice-like" else 0.975)
    assert coverage(name, cases, "median") >= 0.94


@pytest.mark.parametrize(("misses", "cases"), [(0.03, 10), (0.1, 10), (0.1, 20), (0.03, 50)])
def test_a_dice_interval_covers_though_misses_are_rare(misses, cases):
    """Each of 400 methods is one trial. The lower end gives way no more than it must."""
    random = np.random.default_rng(cases)
    dice = random.beta(18, 2, (400, cases, 1)) * (random.random((400, cases, 1)) >= misses)
    low, high = scoring(dice=dice)._estimates["dice"].interval[..., -1]
    assert np.mean((low <= 0.9 * (1 - misses)) & (0.9 * (1 - misses) <= high)) >= 0.93
    clean = dice.all(axis=(1, 2))
    # In a few skewed samples the bootstrap's end lies lower still.
    assert np.mean(low[clean] >= dice[clean].mean(axis=(1, 2)) * (1 - 3 / cases)) >= 0.98
    mirrored = scoring(voe=1 - dice)._estimates["voe"].interval[..., -1]
    assert mirrored == pytest.approx(1 - np.array([high, low]))


@pytest.mark.parametrize(
    ("average", "frames", "truth"), [("labels", 1, 7), ("values", 1, 5), ("labels", 2, 7)]
)
def test_the_interval_over_all_labels_covers_though_a_cases_values_go_together(
    average, frames, truth
):
    """Each of 300 methods is one trial. The third label is in a quarter of the cases."""
    random = np.random.default_rng(1)
    subjects = random.normal(0, 0.7, (300, 30, 1)) + random.normal([3, 5, 13], 0.3, (300, 30, 3))
    subjects[random.random((300, 30)) < 0.75, 2] = np.nan
    result = scoring(hd=subjects.repeat(frames, axis=1), frames=frames, average=average)
    low, high = result._estimates["hd"].interval[..., -1]
    assert 0.92 <= np.mean((low <= truth) & (truth <= high)) <= 0.985


def test_frames_count_as_one_case_in_tests():
    hd = np.array([[1.0] * 12, [2.0] * 12])[..., None]
    assert rows_of(scoring(hd=hd), "tests")[0]["better"] == "m0"
    (test,) = rows_of(scoring(hd=hd, frames=4), "tests")
    assert (test["cases"], test["better"]) == (3, None)
