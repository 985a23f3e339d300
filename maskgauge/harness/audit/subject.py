"""One metric of the code under audit: asking it, remembering its answers, and quoting the call."""

import re
import time
from dataclasses import dataclass, field

from maskgauge.core.agreement import TOLERANCES
from maskgauge.core.metric import Metric
from maskgauge.core.outcome import Outcome
from maskgauge.core.pair import MaskPair
from maskgauge.harness.functions import rows
from maskgauge.harness.snippet import snippet, spelled
from maskgauge.harness.workers.client import Watched, Worker

# A function may smooth a ratio or round its result. Less than this is not called a fault.
_FUNCTIONS_MARGIN = 1e-2
# A ratio with an epsilon in it is still that ratio, and no two formulas are as near as this.
_SMOOTHED = 1e-3
_MOST_LOSSES = 8
_LOST = ("Hang", "Crash")
_NOT_ASKED = Outcome(status="error", reason="Skipped: it hung or died too often to be asked again")

_COPY = "before = reference.copy(), prediction.copy()"
_COMPARE = 'print("changed:", not np.array_equal(before, (reference, prediction)))'


@dataclass(kw_only=True)
class Subject:
    """Asks a started worker for one metric.

    Attributes
    ----------
    losses
        How many calls have hung, or have brought the process down.
    """

    worker: Worker
    metric: Metric
    timeout: float
    asked: dict[str, tuple[MaskPair, Watched]] = field(default_factory=dict)
    losses: int = 0
    _slowest: float = 0.0

    @property
    def is_function(self) -> bool:
        return rows.is_function(self.worker.adapter)

    @property
    def takes_spacing(self) -> bool:
        """Whether the call hands over the spacing, alone or in an image."""
        call = (
            rows.calls_of(self.worker.adapter)[str(self.metric)] if self.is_function else "spacing"
        )
        return bool(re.search(r"\bspacing\b(?!\s*=)", call))

    @property
    def rounding(self) -> float:
        """How near a value must be to a definition's, to count as that definition."""
        if self.is_function and not self.metric.needs_convention:
            return _SMOOTHED
        return TOLERANCES[self.worker.adapter.precision]

    @property
    def margin(self) -> float:
        """How far a value must be from the right one, to count as wrong."""
        return _FUNCTIONS_MARGIN if self.is_function else self.rounding

    def __call__(self, pair: MaskPair) -> Outcome:
        return self.watched(pair).outcome

    def is_lost(self, pair: MaskPair) -> bool:
        return str(self(pair)) in (*_LOST, str(_NOT_ASKED))

    def watched(self, pair: MaskPair) -> Watched:
        """Return the answer for `pair`, asking only the first time."""
        key = pair.digest()
        if key not in self.asked:
            self.asked[key] = pair, self.again(pair)
        return self.asked[key][1]

    def again(self, pair: MaskPair) -> Watched:
        """Ask now. One hang has to last the whole timeout, and later ones are waited for less."""
        if self.losses >= _MOST_LOSSES:
            return Watched(outcome=_NOT_ASKED)
        if self.losses and self._slowest:
            seconds = min(self.timeout, max(2.0, 10 * self._slowest))
        else:  # the first call may import or compile
            seconds = self.timeout * (1 if self.asked else 3)
        start = time.monotonic()
        answer = self.worker.watch(pair, self.worker.adapter.call(self.metric), timeout=seconds)
        if str(answer.outcome) in _LOST:
            self.losses += 1
        elif not self.losses:
            self._slowest = max(self._slowest, time.monotonic() - start)
        return answer

    def script(self, pair: MaskPair, *, watching: bool = False) -> str:
        """Return a script that prints the value and, if `watching`, whether `pair` changed."""
        row = self.worker.adapter
        inputs = "\n".join([spelled(pair), *[_COPY] * watching])
        if self.is_function:
            return rows.script(row, self.metric, inputs, _COMPARE * watching)
        return "\n".join([snippet(row, self.metric, inputs), *[_COMPARE] * watching])
