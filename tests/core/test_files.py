import pytest

from maskgauge import MaskgaugeError
from maskgauge.core.files import write_atomically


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
