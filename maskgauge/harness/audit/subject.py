"""One metric of the code under audit: asking it, remembering its answers, and quoting the call."""

import re
import textwrap
import time
from dataclasses import dataclass, field

from maskgauge.core.agreement import TOLERANCES
from maskgauge.core.metric import Metric
from maskgauge.core.outcome import Outcome
from maskgauge.core.pair import MaskPair
from maskgauge.harness.audit import functions
from maskgauge.harness.snippet import snippet, spelled
from maskgauge.harness.workers.client import Watched, Worker

# A function may smooth a ratio or round its result. Less than this is not called a fault.
_FUNCTIONS_MARGIN = 1e-2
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
    form
        Which of `forms` a function is given its inputs in.
    losses
        How many calls have hung, or have brought the process down.
    """

    worker: Worker
    metric: Metric
    timeout: float
    form: str = "usual"
    asked: dict[str, tuple[MaskPair, Watched]] = field(default_factory=dict)
    losses: int = 0
    _slowest: float = 0.0

    @property
    def is_function(self) -> bool:
        return self.worker.adapter.module == functions.MODULE

    @property
    def forms(self) -> list[str]:
        return list(self.worker.prepared["forms"]) if self.is_function else []

    @property
    def takes_spacing(self) -> bool:
        return not self.is_function or self.worker.prepared["takes_spacing"]

    @property
    def rounding(self) -> float:
        """How near a value must be to a definition's, to count as that definition."""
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
        options = {"form": self.form} if self.is_function else {}
        start = time.monotonic()
        answer = self.worker.watch(pair, self.metric, timeout=seconds, **options)
        if str(answer.outcome) in _LOST:
            self.losses += 1
        elif not self.losses:
            self._slowest = max(self._slowest, time.monotonic() - start)
        return answer

    def script(self, pair: MaskPair, *, watching: bool = False) -> str:
        """Return a script that prints the value and, if `watching`, whether `pair` changed."""
        row, prepared = self.worker.adapter, self.worker.prepared
        before, after = ([_COPY], [_COMPARE]) if watching else ([], [])
        inputs = [spelled(pair), *before]
        if not self.is_function:
            return "\n".join([snippet(row, self.metric, "\n".join(inputs)), *after])
        call = f"print({prepared['call']})"
        code = "\n".join(filter(None, [*inputs, prepared["forms"][self.form], call, *after]))
        shown = str(row.options["shown"])
        if prepared["clash"]:
            code = f"def example():\n{textwrap.indent(code, '    ')}\n\n\nexample()"
        numpy = "" if re.search("^import numpy as np$", shown, re.M) else "import numpy as np\n"
        return f"{shown}\n\n\n{numpy}{code}\n"
