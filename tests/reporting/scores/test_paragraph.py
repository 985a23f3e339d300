import pytest

import maskgauge as mg
from tests.datasets.files import npy, pictures


@pytest.fixture
def paths(tmp_path):
    return [
        npy(tmp_path / f"{name}.npy", mask) for name, mask in zip("rp", pictures(), strict=True)
    ]


def test_two_presets_read_alike_only_if_they_are_alike(paths):
    presets = {convention: name for name, convention in mg.PRESETS.items()}.values()
    paragraph = mg.score(*paths, conventions=presets).methods_paragraph
    sentences = [part.split("', ")[1].split(".")[0] for part in paragraph.split("Under the")[1:]]
    assert len(set(sentences)) == len(presets)


def test_it_states_the_choices_that_were_made(paths):
    result = mg.score(*paths, conventions="medpy", metrics=["hd95", "nsd@3"], spacing=2, unit="um")
    for words in (
        "at percentile 95",
        "at tolerance 3 um",
        "a background face neighbour",
        "over both directions together",
        "given spacing of 2",
        f"maskgauge {mg.__version__}",
    ):
        assert words in result.methods_paragraph
