"""What the rules share: the subject in one dimension, and how one of its answers is judged."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from maskgauge.adapters.faults import REFUSALS
from maskgauge.core.agreement import agree
from maskgauge.core.outcome import Outcome
from maskgauge.core.pair import MaskPair
from maskgauge.harness.audit import probes
from maskgauge.harness.audit.naming import Naming
from maskgauge.harness.audit.subject import Subject
from maskgauge.harness.definitions import Definition

Verdict = Literal["fault", "trap", "definition", "refusal", "tie"]
Expected = float | tuple[float, float] | str


@dataclass(frozen=True, kw_only=True)
class Breach:
    """One answer that a rule did not expect. `expected` is a value, a range, or words."""

    verdict: Verdict
    kind: str
    pair: MaskPair
    got: Outcome
    expected: Expected

    @property
    def harm(self) -> float:
        """How far the value is from what was expected, or 0 if no number says so."""
        ends = self.expected if isinstance(self.expected, tuple) else [self.expected]
        gaps = [abs(self.got.value - end) for end in ends if not isinstance(end, str)]
        return min(filter(math.isfinite, gaps), default=0.0)


@dataclass(frozen=True, kw_only=True)
class Trial:
    """The subject on masks of `ndim` dimensions, stored as `dtype` unless a rule says otherwise."""

    subject: Subject
    naming: Naming
    ndim: int
    dtype: str

    @property
    def definition(self) -> Definition:
        """The one that it follows, or else the nearest."""
        return self.naming.nearest

    @property
    def perfect(self) -> float:
        return self.definition.scale * self.definition.metric.best

    def __call__(self, pair: MaskPair) -> Outcome:
        return self.subject(pair)

    def stored(self, pair: MaskPair) -> MaskPair:
        return probes.stored(pair, self.dtype)

    def agree(self, first: float, second: float, slack: float = 0) -> bool:
        voxel = 100 if self.subject.is_function else 1  # a function may round to two decimals
        return agree(first, second, max(slack, self.subject.margin), voxel)

    def follows(self, value: float, pair: MaskPair) -> bool:
        """Whether a definition that fits gives `value`."""
        return any(each.gives(value, pair, self.subject.margin) for each in self.naming.fits)

    def is_sound(self, pair: MaskPair) -> bool:
        """Whether nothing is wrong on `pair`, so that a change to it is what a rule then sees."""
        got = self(pair)
        return got.finite and (not self.naming.fits or self.follows(got.value, pair))

    def failure(self, pair: MaskPair, kind: str, expected: float | str) -> Breach | None:
        """Judge an answer that is no value: a refusal if it was meant, else a fault of `kind`."""
        answer = self.subject.watched(pair)
        got = answer.outcome
        if self.subject.is_lost(pair):
            return None  # a hang or a dead process is a finding of its own, whatever the input
        # A library's own check may refuse odd masks. On ordinary ones the caller has gone wrong.
        odd = kind != "crash" or probes.touches_edge(pair)
        meant = answer.deliberate or (odd and any(words in got.reason for words in REFUSALS))
        verdict: Verdict = "refusal" if meant or got.status == "unsupported" else "fault"
        return Breach(verdict=verdict, kind=kind, pair=pair, got=got, expected=expected)

    def judge(self, pair: MaskPair, kind: str, alike: float, slack: float = 0) -> Breach | None:
        """Hold an answer to the definition or, if none is known, to `alike` within `slack`."""
        got = self(pair)
        expected = self.definition.value(pair) if self.naming.fits else alike
        if got.status != "value":
            return self.failure(pair, kind, expected)
        value = got.value
        right = self.follows(value, pair) if self.naming.fits else self.agree(value, alike, slack)
        return None if right else self.breach("fault", kind, pair, expected)

    def breach(self, verdict: Verdict, kind: str, pair: MaskPair, expected: Expected) -> Breach:
        return Breach(verdict=verdict, kind=kind, pair=pair, got=self(pair), expected=expected)


Check = Callable[[Trial, MaskPair], Breach | None]


def as_trap(breach: Breach | None) -> Breach | None:
    return replace(breach, verdict="trap") if breach and breach.verdict == "fault" else breach
