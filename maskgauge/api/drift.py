"""`assert_no_drift`: the check for drift, as a test."""

from pathlib import Path

from maskgauge.harness.drift.verdicts import check
from maskgauge.harness.runs.choosing import Adapters
from maskgauge.harness.runs.run import Run
from maskgauge.reporting.changes import comparison_text, require_complete


def assert_no_drift(
    baseline: str | Path | Run, *, adapters: Adapters | None = None, tolerance: float | None = None
) -> None:
    """Fail a test if today's libraries or functions give other values than those in `baseline`.

    The parameters are those of `check`.

    Raises
    ------
    AssertionError
        If anything drifted. The message says what, why, and how to repeat it.
    MaskgaugeError
        If the baseline is missing or damaged, or a library is missing or will not import.
    """
    __tracebackhide__ = True
    comparison = check(baseline, adapters=adapters, tolerance=tolerance)
    if comparison.drifted:
        raise AssertionError(comparison_text(comparison))
    require_complete(comparison)
