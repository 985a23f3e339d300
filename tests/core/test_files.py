import io
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure
from PIL import Image

from maskgauge import MaskgaugeError
from maskgauge.core.files import check_output, write_atomically, write_output


def test_a_file_is_replaced_and_nothing_else_is_left(tmp_path):
    path = tmp_path / "new folder" / "é.txt"
    write_atomically(path, "old")
    with path.open() as reader:
        write_atomically(path, "new é")
        assert reader.read() == "old"
    assert path.read_bytes() == "new é".encode()
    assert list(path.parent.iterdir()) == [path]


def test_a_failed_write_names_the_file_and_leaves_no_draft(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(MaskgaugeError, match=r"cannot write .*folder"):
        write_atomically(tmp_path / "folder", "text")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "scores.csv"
    path.touch(0o600)
    write_atomically(path, "text")
    assert path.stat().st_mode & 0o777 == 0o600


def content(suffix, text):
    if suffix not in (".png", ".pdf", ".svg"):
        return f"a,b\n{text}\n"
    figure, file = Figure(figsize=(1, 1)), io.BytesIO()
    figure.text(0, 0, text)
    figure.savefig(file, format=suffix[1:])
    return file.getvalue()


INSIDE = [".html", ".md", ".svg", ".pdf", ".png", ".tex"]
BESIDE = [".csv", ".npy", ".json", ""]


@pytest.mark.parametrize("suffix", INSIDE + BESIDE)
def test_our_own_output_is_replaced_also_after_a_move(tmp_path, suffix):
    for text in ("one", "two"):
        write_output(tmp_path / "here" / f"out{suffix}", content(suffix, text))
    moved = (tmp_path / "here").rename(tmp_path / "there")
    before = (moved / f"out{suffix}").read_bytes()
    write_output(moved / f"out{suffix}", content(suffix, "three"))
    assert (moved / f"out{suffix}").read_bytes() != before
    assert len(list(moved.iterdir())) == (1 if suffix in INSIDE else 2)


@pytest.mark.parametrize("suffix", INSIDE + BESIDE)
@pytest.mark.parametrize(
    "edit",
    [lambda old: old + b"note\n", lambda old: b"#" + old, lambda old: old[:-3], lambda _: b"mine"],
)
def test_an_edited_or_foreign_file_is_kept(tmp_path, suffix, edit):
    path = tmp_path / f"out{suffix}"
    write_output(path, content(suffix, "one"))
    path.write_bytes(edited := edit(path.read_bytes()))
    for attempt in (check_output, lambda path: write_output(path, content(suffix, "two"))):
        with pytest.raises(MaskgaugeError, match="has been edited or maskgauge did not write it"):
            attempt(path)
    assert path.read_bytes() == edited


@pytest.mark.parametrize("suffix", [".csv", ".md", ".html"])
def test_line_ends_that_git_changed_are_no_edit(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    write_output(path, "a\nb\n")
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    write_output(path, "c\n")
    assert path.read_text().startswith("c\n")


def test_a_sealed_file_is_still_a_sound_file_of_its_format(tmp_path):
    for suffix in (".csv", ".png", ".svg", ".pdf"):
        write_output(tmp_path / f"out{suffix}", content(suffix, "one"))
    assert (tmp_path / "out.csv").read_text() == "a,b\none\n"
    with Image.open(tmp_path / "out.png") as picture:
        picture.verify()
    assert ElementTree.parse(tmp_path / "out.svg").getroot().tag.endswith("svg")
    pdf = (tmp_path / "out.pdf").read_bytes()
    *_, offset, end = pdf.split()
    assert end == b"%%EOF"
    assert pdf[int(offset) :].startswith(b"xref")


@pytest.mark.parametrize("writes", range(3))
def test_a_write_that_is_interrupted_can_be_repeated(tmp_path, monkeypatch, writes):
    path, left = tmp_path / "out.csv", iter(range(writes))
    write_output(path, "old")

    def interrupted(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        write_atomically(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr("maskgauge.core.files.write_atomically", interrupted)
        with pytest.raises(KeyboardInterrupt):
            write_output(path, "new")
    assert path.read_text() in ("old", "new")
    write_output(path, "newer")
    assert path.read_text() == "newer"


def test_an_empty_file_a_pipe_and_a_proved_file_may_be_written(tmp_path):
    (tmp_path / "empty.csv").touch()
    write_output(tmp_path / "empty.csv", "text")
    (tmp_path / "old.csv").write_text("old")
    write_output(tmp_path / "old.csv", "text", lambda data: data == b"old")
    assert (tmp_path / "empty.csv").read_text() == (tmp_path / "old.csv").read_text() == "text"
    reader, writer = os.pipe()
    write_output(Path(f"/dev/fd/{writer}"), "text")
    os.close(writer)
    with os.fdopen(reader) as pipe:
        assert pipe.read() == "text"
