"""What differs between runs: a verdict for each outcome, and the changes grouped by cause."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from maskgauge._version import __version__
from maskgauge.core.jsonl import Format, outcome_from_json, outcome_to_json, spelled
from maskgauge.core.outcome import Library, Outcome
from maskgauge.core.signature import signature
from maskgauge.core.table import Column, Table, Tabular
from maskgauge.harness.runs.run import shown

Verdict = Literal[
    "unchanged",
    "rounding only",
    "value changed",
    "kind changed",
    "now supported",
    "no longer supported",
    "not comparable",
]
DRIFT: tuple[Verdict, ...] = ("value changed", "kind changed", "no longer supported")

COMPARISON = Format(kind="comparison", version=1)


@dataclass(frozen=True, kw_only=True)
class Change:
    """One outcome that differs by more than rounding."""

    case: str
    metric: str
    verdict: Verdict
    old: Outcome
    new: Outcome

    @property
    def key(self) -> tuple[str, str]:
        return self.case, self.metric

    @property
    def transition(self) -> str:
        """What became of what, such as ``NaN → inf`` or ``number → ValueError``."""
        return " → ".join("number" if each.finite else str(each) for each in (self.old, self.new))


@dataclass(frozen=True, kw_only=True)
class Cause:
    """Changes that go together.

    Attributes
    ----------
    description
        The definitions that the old and the new values match, or what the inputs have in common.
    changes
        The one with the smallest input comes first.
    snippet
        A script that repeats the first change, or nothing if its adapter is unknown here.
    """

    description: str
    changes: tuple[Change, ...]
    snippet: str = ""

    @property
    def drifted(self) -> bool:
        return self.changes[0].verdict in DRIFT

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(change.metric for change in self.changes))


@dataclass(frozen=True, kw_only=True)
class Step:
    """One implementation, from one run or release to the next.

    Attributes
    ----------
    name
        The series that was compared.
    old, new
        What the two sides are called: a folder, or a requirement.
    tolerance
        The relative difference up to which two numbers differ by rounding only.
    counts
        How many outcomes got each verdict. Those that neither side supports get none.
    incomparable
        The cases whose masks differ between the two sides, or that only one side has.
    """

    name: str
    adapter: str
    distribution: str
    old: str
    new: str
    old_library: Library
    new_library: Library
    tolerance: float
    counts: Mapping[Verdict, int]
    causes: tuple[Cause, ...]
    incomparable: tuple[str, ...]

    @property
    def drifted(self) -> bool:
        return any(self.counts[verdict] for verdict in DRIFT)


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Tabular):
    """What `check`, `diff` or `drift` found. `save_comparison` keeps it whole.

    Attributes
    ----------
    steps : tuple of Step
        For each library and each pair of sides, the verdicts and the changes by cause.
    not_compared : mapping of str to str
        Why nothing is known of some libraries. That is never "no drift".
    """

    suite: str
    steps: tuple[Step, ...]
    not_compared: Mapping[str, str] = field(default_factory=dict)
    maskgauge: str = __version__

    @property
    def drifted(self) -> bool:
        """Whether any value changed by more than rounding, changed in kind, or is gone."""
        return any(step.drifted for step in self.steps)

    @property
    def signature(self) -> list[str]:
        lines = (
            signature(signature(adapter=step.adapter), library.signature)
            for step in self.steps
            for library in (step.old_library, step.new_library)
        )
        return [signature(suite=self.suite, maskgauge=self.maskgauge), *dict.fromkeys(lines)]

    def table(self) -> Table:
        """Return one row for each outcome that changed by more than rounding."""
        names = ("implementation", "from", "to", "case", "metric", "verdict")
        return Table(
            label="changes",
            title="Every outcome that changed",
            columns=[
                *(Column(name=name) for name in names),
                *(Column(name=name, digits=6) for name in ("old", "new")),
                Column(name="cause"),
            ],
            rows=[
                [
                    *(shown(step.name), step.old, step.new, *change.key, change.verdict),
                    *(change.old.cell, change.new.cell, cause.description),
                ]
                for step in self.steps
                for cause in step.causes
                for change in cause.changes
            ],
            signature=self.signature,
        )

    def to_json(self) -> dict[str, Any]:
        """Return plain data that `json.dumps` writes as strict JSON."""
        return {
            "drift": self.drifted,
            "suite": self.suite,
            "maskgauge": self.maskgauge,
            "not_compared": dict(self.not_compared),
            "steps": [spelled({"drift": step.drifted} | _plain(step)) for step in self.steps],
        }

    def __repr__(self) -> str:
        changes = sum(step.counts[verdict] for step in self.steps for verdict in DRIFT)
        return f"<Comparison: {changes} outcomes drifted, {len(self.not_compared)} not compared>"


def save_comparison(comparison: Comparison, path: str | Path) -> Path:
    """Save a comparison whole.

    Parameters
    ----------
    comparison : Comparison
        From `check`, `diff` or `drift`.
    path : str or Path
        A folder, or a ``.jsonl`` file. Only an unedited comparison is replaced.

    Returns
    -------
    Path
        The file that was written.
    """
    header = comparison.to_json()
    steps = header.pop("steps")
    return COMPARISON.write(path, header, steps)


def load_comparison(path: str | Path) -> Comparison:
    """Open a comparison that this or any earlier version saved.

    Parameters
    ----------
    path : str or Path
        Its folder, or its ``.jsonl`` file.

    Returns
    -------
    Comparison
        One that is missing, damaged or of a newer format raises `MaskgaugeError` instead.
    """

    def build(header: Any, steps: Iterable[Any]) -> Comparison:
        stated = {key: header[key] for key in ("suite", "maskgauge", "not_compared")}
        return Comparison(steps=tuple(map(_step, steps)), **stated)

    return COMPARISON.read(path, build)


def _plain(step: Step) -> dict[str, Any]:
    saved = asdict(step)
    saved.update(old_library=step.old_library.to_json(), new_library=step.new_library.to_json())
    for cause, plain_cause in zip(step.causes, saved["causes"], strict=True):
        for change, plain in zip(cause.changes, plain_cause["changes"], strict=True):
            plain.update(old=outcome_to_json(change.old), new=outcome_to_json(change.new))
    return saved


def _step(saved: Any) -> Step:
    def change(each: Any) -> Change:
        return Change(**each | {side: outcome_from_json(each[side]) for side in ("old", "new")})

    del saved["drift"]
    saved.update(
        old_library=Library(distribution=saved["distribution"], **saved["old_library"]),
        new_library=Library(distribution=saved["distribution"], **saved["new_library"]),
        incomparable=tuple(saved["incomparable"]),
        causes=tuple(
            Cause(**each | {"changes": tuple(map(change, each["changes"]))})
            for each in saved["causes"]
        ),
    )
    return Step(**saved)
