"""Saved runs and comparisons. The files in data/ must never be made again."""

import base64
import bz2
import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.reporting.changes import comparison_markdown, comparison_tables, comparison_text
from maskgauge.reporting.runs import run_tables

FROZEN = Path(__file__).parents[1] / "data" / "version-1"
KINDS = {"run": mg.load_run, "comparison": mg.load_comparison}


def lines(kind):
    return [json.loads(line) for line in (FROZEN / f"{kind}.jsonl").read_text().splitlines()]


def same(outcome, saved):
    if isinstance(saved, dict):
        return saved == {outcome.status: outcome.reason}
    return outcome.status == "value" and repr(outcome.value) == repr(float(saved))


def test_a_run_of_version_1_opens_whole():
    run, (header, *records, _) = mg.load_run(FROZEN), lines("run")
    assert (run.suite, run.maskgauge, run.platform) == ("own", "0.1.0", "Linux-x86_64")
    assert (list(run.metrics), run.missing) == (header["metrics"], header["missing"])
    assert [vars(each) for each in run.contours] == header["contours"] != []
    series = {each.name: each for each in run.series}
    kinds = set()
    for record in records:
        match record:
            case {"series": name}:
                own = series[name]
                assert own.library.to_json() == record["library"]
                assert own.convention == mg.Convention.parse(record["convention"])
                assert own.library.distribution == record["distribution"]
                for key in ("adapter", "precision", "metrics", "derived"):
                    assert json.dumps(getattr(own, key)) == json.dumps(record[key])
            case {"case": name, "pair": saved}:
                case = run.case(name)
                assert (case.family, case.traits) == (record["family"], record["traits"])
                assert list(case.pair.spacing) == saved["spacing"]
                masks = (case.pair.reference, case.pair.prediction)
                for mask, text, dtype in zip(masks, saved["masks"], saved["dtypes"], strict=True):
                    assert (mask.dtype.str, list(mask.shape)) == (dtype, saved["shape"])
                    assert mask.tobytes() == bz2.decompress(base64.b64decode(text))
            case [name, "truth filled" | "truth boundary" as of, *saved]:
                truths = map(run.case(name).truths[of.split()[1]].get, run.metrics)
                assert [each and [each.value, each.error] for each in truths] == saved
            case [name, own, *saved]:
                outcomes = [series[own].outcome(name, metric) for metric in series[own].metrics]
                assert all(same(*each) for each in zip(outcomes, saved, strict=True))
                kinds |= {each.kind for each in outcomes}
    assert kinds == {"number", "NaN", "inf", "error", "unsupported"}
    assert np.unique(run.case("A-uint8-255").pair.reference).tolist() == [0, 255]
    assert run.digest == "158a5abec6ab45f5"  # it stands in the signature of published tables
    assert len(run_tables(run)) == 7


def test_a_run_of_version_1_can_be_checked():
    (step,) = mg.check(FROZEN, adapters="skimage").steps
    assert (step.drifted, step.counts["unchanged"]) == (False, 10)


def test_a_comparison_of_version_1_opens_whole():
    comparison, (header, *steps, _) = mg.load_comparison(FROZEN), lines("comparison")
    opened = json.loads(json.dumps(comparison.to_json()))
    assert opened.pop("steps") == steps
    assert opened == {key: header[key] for key in header.keys() - {"format", "version"}}
    changes = [each for step in comparison.steps for c in step.causes for each in c.changes]
    first = next(each for each in changes if each.key == ("A-uint8-255", "assd"))
    assert math.isclose(first.old.value, 1.764779, abs_tol=1e-6)
    assert str(first.new) == "ValueError"
    assert [table.label for table in comparison_tables(comparison)][-1] == "changes"
    for render in (comparison_text, comparison_markdown):
        assert "from medpy.metric import binary" in render(comparison)


def test_a_run_of_version_2_opens_whole(tmp_path):
    """It holds a function of the user's, and a library's lesion choices."""
    frozen = (FROZEN.with_name("version-2") / "run.jsonl").read_text()
    (tmp_path / "run.jsonl").write_text(frozen)
    run = mg.load_run(tmp_path)
    values = {(row[1], row[2]): row[6] for row in run.table().rows}
    assert [value for (_, name), value in values.items() if "dice" in name] == [18 / 22]
    assert values["pq", "panoptica"] == pytest.approx(0.75 / 1.5)
    assert mg.save_run(run, tmp_path).read_text() == frozen


def test_saving_what_was_opened_loses_nothing(tmp_path):
    mg.save_run(mg.load_run(FROZEN), tmp_path)
    mg.save_comparison(mg.load_comparison(FROZEN), tmp_path)
    for file in FROZEN.glob("*.jsonl"):
        assert (tmp_path / file.name).read_text() == file.read_text()


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_as_git_or_an_editor_saves_it_opens(tmp_path, kind):
    text = (FROZEN / f"{kind}.jsonl").read_text()
    (tmp_path / "copy.jsonl").write_text(text + "\n", encoding="utf-8-sig", newline="\r\n")
    assert (
        KINDS[kind](tmp_path / "copy.jsonl").table().texts() == KINDS[kind](FROZEN).table().texts()
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (lambda data: b"", "not a saved"),
        (lambda data: b"case,hd\nA,3\n", "not a saved"),
        (lambda data: data[:45], "damaged or truncated"),
        (lambda data: data[: len(data) // 2], "ends early"),
        (lambda data: data[: data.rindex(b"\n{")], "ends early"),
        (lambda data: data.replace(b"A-aniso", b"B-aniso"), "changed since it was saved"),
        (lambda data: data.replace(b"medpy", b"\xff\xfe"), "damaged or truncated"),
        (lambda data: data + data, "changed since it was saved"),
        (lambda data: data.replace(b'"version":1,', b'"version":99,'), "upgrade maskgauge"),
    ],
)
def test_a_damaged_truncated_or_newer_file_is_refused(tmp_path, kind, damage, told):
    (tmp_path / f"{kind}.jsonl").write_bytes(damage((FROZEN / f"{kind}.jsonl").read_bytes()))
    with pytest.raises(mg.MaskgaugeError, match=told):
        KINDS[kind](tmp_path)


def test_masks_that_are_not_their_digests_are_refused():
    packed = mg.load_run(FROZEN).case("A-aniso").packed
    for masks in (packed.masks[::-1], ("bm90IGJ6aXAy",) * 2):
        with pytest.raises(mg.InputError, match="damaged"):
            replace(packed, masks=masks).unpack()


def test_only_an_earlier_run_is_replaced(tmp_path):
    (tmp_path / "run.jsonl").write_text("my notes")
    with pytest.raises(mg.InputError, match="not replaced"):
        mg.save_run(mg.load_run(FROZEN), tmp_path)
    assert (tmp_path / "run.jsonl").read_text() == "my notes"


def test_an_interrupted_run_leaves_the_earlier_one(tmp_path):
    def cases():
        yield mg.Case.from_masks("a", np.eye(2), np.eye(2))
        raise KeyboardInterrupt

    earlier = mg.save_run(mg.load_run(FROZEN), tmp_path)
    with pytest.raises(KeyboardInterrupt):
        mg.pin(tmp_path, cases(), adapters="scipy")
    assert list(tmp_path.iterdir()) == [earlier]
    assert mg.load_run(tmp_path).digest == mg.load_run(FROZEN).digest
