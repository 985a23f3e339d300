"""`score -o` replaces only its own unedited files."""

import shutil
from pathlib import Path

import pytest

import maskgauge as mg
from tests.datasets.test_job import dataset

FROZEN = Path(__file__).parents[1] / "datasets" / "data"


@pytest.mark.parametrize("name", ["s.csv", "s.maskgauge.md"])
def test_an_edited_output_is_kept(name, tmp_path):
    roots, path = dataset(tmp_path, 2), tmp_path / name
    for _ in range(2):
        mg.score(*roots, output=tmp_path / "s.csv")
    path.write_text(edited := path.read_text().replace("\n", ",site\n", 2))
    with pytest.raises(mg.InputError, match=f"{name} exists, and it has been edited"):
        mg.score(*roots, output=tmp_path / "s.csv")
    assert path.read_text() == edited


def test_an_unedited_scoring_of_version_1_is_replaced_and_its_summary_kept(tmp_path):
    for file in FROZEN.glob("format-1.*"):
        shutil.copy(file, tmp_path)
    (tmp_path / "format-1.maskgauge.md").write_text("# Conclusions\n\nMy notes.\n")
    mg.score(*dataset(tmp_path, 1), output=tmp_path / "format-1.csv")
    assert list(mg.load_scores(tmp_path / "format-1.csv").scores.entries) == ["m"]
    assert "My notes" in (tmp_path / "format-1.maskgauge.old-1.md").read_text()
