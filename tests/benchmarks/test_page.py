"""docs/speed.md and the README say what the saved timings say."""

from benchmarks import page
from maskgauge.core.table import Column, Table


def test_the_page_and_the_readme_are_rendered_from_the_saved_tables():
    texts = page.rendered()
    stale = [path.name for path, text in texts.items() if path.read_text("utf-8") != text]
    assert stale == [], "run python -m benchmarks"


def test_a_saved_table_reaches_the_page_and_its_losses_come_first(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "ROOT", tmp_path)
    (tmp_path / "README.md").write_text("a\n<!-- from benchmarks -->\nold\n<!-- end -->\nb\n")
    columns = [Column(name="case"), Column(name="times faster", digits=1)]
    table = Table(label="t", title="T", columns=columns, rows=[["won", 9.0], ["lost", 0.54]])
    for name, save in [("unsaved", "0"), ("saved", "1")]:
        monkeypatch.setenv("MASKGAUGE_SAVE", save)
        page.publish(name, name, "make it", table, headline="It is so.")
    speed, readme = page.rendered(tmp_path).values()
    assert speed.index("- saved: lost 0.5.\n") < speed.index("| won | 9.0 |")
    assert "unsaved" not in speed
    assert "GPU are untimed" in speed
    assert "old" not in readme
    assert "-->\nIt is so. " in readme
