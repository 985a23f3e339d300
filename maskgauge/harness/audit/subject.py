"""One metric of the code under audit: asking it, remembering its answers, and quoting the call."""

import time
from dataclasses import dataclass, field

from maskgauge.adapters.table import TOLERANCES
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.harness.audit import functions
from maskgauge.harness.client import Watched, Worker
from maskgauge.harness.outcome import Outcome
from maskgauge.harness.snippet import snippet, spelled

# A function may smooth a ratio or round its result. Less than this is not called a fault.
_FUNCTIONS_MARGIN = 1e-2
_MOST_HANGS = 6

NOT_ASKED = Outcome(status="unsupported", reason="it hung too often to be asked again")


@dataclass(kw_only=True)
class Subject:
    """Asks a started worker for one metric. `form` is a key of a function's prepared forms."""

    worker: Worker
    metric: Metric
    timeout: float
    form: str = "usual"
    asked: dict[str, tuple[MaskPair, Watched]] = field(default_factory=dict)
    _slowest: float = 0.0
    _hangs: int = 0

    @property
    def is_function(self) -> bool:
        return self.worker.adapter.module == functions.MODULE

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

    def watched(self, pair: MaskPair) -> Watched:
        """Return the answer for `pair`, asking only the first time."""
        key = pair.digest()
        if key not in self.asked:
            self.asked[key] = pair, self.again(pair)
        return self.asked[key][1]

    def again(self, pair: MaskPair) -> Watched:
        """Ask now. One hang has to last the whole timeout, and later ones are waited for less."""
        if self._hangs >= _MOST_HANGS:
            return Watched(outcome=NOT_ASKED)
        if self._hangs:
            seconds = min(self.timeout, max(1.0, 5 * self._slowest))
        else:  # the first call may import or compile
            seconds = self.timeout * (1 if self.asked else 3)
        options = {"form": self.form} if self.is_function else {}
        start = time.monotonic()
        answer = self.worker.watch(pair, self.metric, timeout=seconds, **options)
        if str(answer.outcome) == "Hang":
            self._hangs += 1
        elif not self._hangs:
            self._slowest = max(self._slowest, time.monotonic() - start)
        return answer

    def script(self, pair: MaskPair) -> str:
        """Return a script that prints the value for `pair`, without maskgauge."""
        row, prepared = self.worker.adapter, self.worker.prepared
        if not self.is_function:
            return snippet(row, self.metric, spelled(pair))
        inputs = "\n".join(filter(None, [spelled(pair), prepared["forms"][self.form]]))
        setup = row.options["setup"]
        return f"import numpy as np\n{setup}\n\n{inputs}\n\nprint({prepared['call']})\n"
