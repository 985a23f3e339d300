import numpy as np
import pytest
from scipy import stats

import maskgauge as mg
from tests.datasets.files import npy


@pytest.fixture
def flipping(tmp_path):
    """`strays` is exact but for 4.4% of its border pixels, and `shifted` is two pixels off."""
    for case in range(8):
        reference = np.zeros((64, 100), bool)
        reference[5:55, 5:55] = True
        strays = reference.copy()
        strays[5:50:5, 80 + case] = True
        masks = {"ref": reference, "strays": strays, "shifted": np.roll(reference, 2 + case, 1)}
        for name, mask in masks.items():
            npy(tmp_path / name / f"{case}.npy", mask)
    return tmp_path / "ref", [tmp_path / "strays", tmp_path / "shifted"]


def test_a_ranking_that_flips_between_conventions_is_said_first(flipping, maskgauge):
    done = maskgauge("score", flipping[0], *flipping[1])
    assert done.returncode == 0
    assert max(map(len, done.stdout.splitlines())) <= 100
    text = " ".join(done.stdout.split())
    assert text.split(" - ")[1] == (
        "The winner on hd95 changes with the convention: "
        "strays under monai and medpy; shifted under deepmind."
    )
    assert (
        "The paired test of strays and shifted on hd95 changes its verdict with the convention: "
        "strays is better under monai and medpy; shifted is better under deepmind."
    ) in text
    winners = mg.score(*flipping).tables()[0]
    assert ["hd95", "any", "strays (100%)", "strays (100%)", "shifted (100%)"] in winners.rows


def test_a_ranking_that_holds_is_said_to(flipping):
    assert mg.score(*flipping, metrics=["hd", "dice"]).findings[:2] == [
        "Under monai, the winner is shifted on hd (a significant lead); "
        "strays on dice (a significant lead).",
        "The winner is the same under every convention and average.",
    ]


def test_no_winner_is_said_to_survive_a_choice_that_was_not_varied(flipping):
    winner, _ = mg.score(*flipping, metrics="assd", conventions="monai").findings
    assert winner == "The winner is strays on assd (a significant lead)."
    assert "convention" not in " ".join(mg.score(*flipping, metrics="dice").findings)


def test_metrics_whose_winner_changes_alike_share_a_sentence(flipping):
    (flipping[1][0] / "3.npy").unlink()
    result = mg.score(*flipping, metrics=["hd95", "hd90"], conventions="monai")
    assert result.findings[0].startswith("The winner on hd95 and hd90 changes with the empty")


def test_a_miss_changes_the_winner_with_the_policy_and_never_helps_by_default(flipping):
    (flipping[1][0] / "3.npy").unlink()
    result = mg.score(*flipping, metrics="hd95", conventions="monai")
    assert result.findings[0] == (
        "The winner on hd95 changes with the empty policy: "
        "shifted under inf, diagonal and brats; strays under exclude."
    )
    (flipping[1][1] / "1.npy").unlink()
    (flipping[1][1] / "2.npy").unlink()
    first = mg.score(*flipping, metrics="hd95", conventions="deepmind").rankings[0]
    assert [standing.mean for standing in first.standings.values()] == [np.inf, np.inf]
    assert first.winners == ("strays",)


def test_no_winner_is_named_while_a_file_has_failed(flipping):
    (flipping[1][1] / "7.npy").write_text("")
    with pytest.warns(UserWarning, match="could not be scored"):
        result = mg.score(*flipping)
    result = result.analysed(weights="dice,hd")
    assert result.findings[0] == "1 of 16 pairs could not be scored, so the methods are not ranked."
    assert result.rankings == result.overall == []
    tables = {table.label: table for table in result.tables()}
    assert not {"ranks", "tests", "overall"} & set(tables)
    assert {cell for row in tables["winners"].rows for cell in row[2:]} == {"not ranked"}
    assert {cell for row in tables["intervals"].rows for cell in row[-2:]} == {""}
    assert "shifted (1 file failed)" in str(result)
    assert not any(word in str(result) for word in ("winner", "best", "◄", "*"))
    assert "**0" not in mg.to_markdown(tables["paper"])


def shifts(folder, **methods):
    """Score squares that each method has moved by so many pixels in each case."""
    square = np.zeros((12, 90), bool)
    square[1:11, 1:11] = True
    for name, moves in {"ref": [0] * len(methods["a"]), **methods}.items():
        for case, move in enumerate(moves):
            npy(folder / name / f"{case}.npy", np.roll(square, move, 1))
    given = [folder / name for name in methods]
    return mg.score(folder / "ref", given, metrics="hd", conventions="monai")


def test_a_winner_that_loses_its_test_is_said_to(tmp_path):
    result = shifts(tmp_path, a=[3] * 20, b=[60, 61] + [1] * 18)
    p = stats.wilcoxon([57, 58] + [-2] * 18).pvalue
    assert result.summary == [
        "On hd, a has the best mean, but the paired test significantly favours b, "
        f"which is better in 18 of 20 cases (p = {p:.3f})."
    ]
    assert result.rankings[0].tests[0].better == "b"
    assert result.analysed(ranking="rank-then-aggregate").rankings[0].winners == ("b",)
    assert result.analysed(ranking="significance").rankings[0].winners == ("b",)


@pytest.mark.parametrize(
    ("methods", "verdict"),
    [
        ({"a": [1, 5] * 5, "b": [4, 3] * 5}, " (not a significant lead)"),
        ({"a": [1] * 5, "b": [4] * 5}, ", but 5 cases are too few for any lead to be significant"),
        ({"a": [1] * 6, "b": [4] * 6}, " (a significant lead)"),
        (
            {"a": [1] * 6, "b": [4] * 6, "c": [9] * 6},
            ", but 6 cases are too few for any lead to be significant",
        ),
        (
            {"a": [1, 5] * 5, "b": [4, 3] * 5, "c": [9] * 10},
            " (its lead over 1 of the 2 others is not significant)",
        ),
    ],
)
def test_a_lead_is_said_to_be_significant_or_not(methods, verdict, tmp_path):
    assert shifts(tmp_path, **methods).summary == [f"The winner is a on hd{verdict}."]


def test_conventions_are_said_to_agree_only_if_they_do(tmp_path):
    def said(reference, prediction):
        paths = npy(tmp_path / "r.npy", reference), npy(tmp_path / "p.npy", prediction)
        return mg.score(*paths, metrics="hd", conventions=["segmetrics", "medpy"]).summary

    full = np.ones((6, 6), bool)
    assert said(full, full & (np.arange(6) < 3)) == [
        "The conventions differ most on the hd of label 1: inf px under segmetrics and 3 px under "
        "medpy."
    ]
    assert said(np.pad(full, 2), np.pad(full, (1, 3))) == ["The conventions agree on every value."]


def test_the_bootstrap_and_the_test_take_cases_and_not_labels(tmp_path):
    rng = np.random.default_rng(3)
    offsets = rng.integers(1, 30, (2, 9, 1)) + rng.integers(0, 4, (2, 9, 3))
    for case in range(9):
        for name, columns in (("ref", [0] * 3), ("a", offsets[0, case]), ("b", offsets[1, case])):
            image = np.zeros((3, 40), int)
            image[range(3), columns] = 1, 2, 3
            npy(tmp_path / name / f"{case}.npy", image)
    ranking = mg.score(tmp_path / "ref", [tmp_path / "a", tmp_path / "b"], metrics="hd").rankings[0]
    lead = offsets[1].sum(axis=1) - offsets[0].sum(axis=1)
    assert ranking.tests[0].p == pytest.approx(stats.wilcoxon(lead[lead != 0]).pvalue, rel=1e-9)
    wins = (rng.choice(lead, (20_000, 9)).sum(axis=1) > 0).mean()
    assert 0.05 < wins < 0.95
    assert ranking.standings["a"].wins == pytest.approx(wins, abs=0.05)


def test_a_false_positive_on_an_empty_case_counts_in_the_paired_test(flipping):
    reference, methods = flipping
    for case in range(1, 8):
        for folder in (reference, methods[1]):
            npy(folder / f"{case}.npy", np.zeros((64, 100), bool))
    for metric in ("dice", "hd"):
        rankings = mg.score(reference, methods, metrics=metric, conventions="monai").rankings
        tests = {ranking.empty: ranking.tests[0] for ranking in rankings}
        assert (tests["inf"].cases, tests["inf"].better) == (8, "shifted")
        assert (tests["exclude"].cases, tests["exclude"].better) == (1, None)


def test_a_miss_whose_value_is_undefined_wins_no_ranking(flipping):
    assert mg.score(*flipping, metrics="ppv").rankings[0].winners == ("strays",)
    (flipping[1][0] / "3.npy").unlink()
    assert mg.score(*flipping, metrics="ppv").rankings[0].winners == ("shifted",)


def test_equal_methods_tie(flipping):
    result = mg.score(flipping[0], {"a": flipping[1][0], "b": flipping[1][0]}, metrics="assd")
    assert "a tie of a and b" in result.findings[0]
    assert {test.p for ranking in result.rankings for test in ranking.tests} == {1}
