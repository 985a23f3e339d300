import pytest

from benchmarks import matching as benchmark
from maskgauge import match
from study import matching


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matching")
    matching.measure(folder)
    return folder


@pytest.mark.shared
def test_all_ten_published_rows_are_reproduced(folder, published_values):
    published = published_values["matching"]
    rows = matching.tables(folder)[0].rows
    assert len(rows) == len(published) == 10
    for row, entry in zip(rows, published, strict=True):
        names = ["scene", "fraction", "removed", "found", "runs", "largest_error"]
        expected = [entry[name] for name in names]
        expected += [*entry["at_truth"], *entry["at_minimum"], entry["most_ties"]]
        assert row == pytest.approx(expected, abs=5e-4)


def test_only_the_partial_distance_survives_occlusion(folder):
    found = {(row[0], row[1]): row[3] / row[4] for row in matching.tables(folder)[0].rows}
    assert found["clutter", 1] == found["occlusion 15% + clutter", 0.8] == 1
    assert found["occlusion 15% + clutter", 1] == 0
    assert "15% of the outline hidden" in matching.findings(folder)[1]


@pytest.mark.parametrize("fraction", matching.FRACTIONS)
def test_the_benchmarks_scan_finds_the_same_match(fraction):
    for _, edges in benchmark.scenes(192):
        found = match(matching.arrow(), edges, fraction)
        value, ties = benchmark.scan(matching.arrow(), edges, fraction)
        assert (found.value, found.ties.tolist()) == (value, ties.tolist())
