"""How a dataset's values become means and ranks. These choices need no new measurement."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from maskgauge.core.errors import InputError, unknown
from maskgauge.core.kinds import KINDS

AVERAGES = {
    "labels": "the mean over cases for each label, and then over labels",
    "cases": "the mean over labels for each case, and then over cases",
    "values": "one mean over all cases and labels",
    "pooled": "for overlap metrics, voxel counts summed over cases, and then the mean over labels",
}
RANKINGS = {
    "mean": "their mean",
    "rank-then-aggregate": "their mean rank over cases and labels",
    "significance": "how many of the others each beats in a paired test",
}
SUMMARIES = {"mean": "mean ± standard deviation", "median": "median [interquartile range]"}

Weights = Mapping[str, float] | Iterable[str] | str


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """The choices between a dataset's values and its winner, in a form that JSON holds.

    Attributes
    ----------
    average, ranking, summary
        A key of `AVERAGES`, of `RANKINGS` and of `SUMMARIES`.
    weights
        What each metric's rank counts in the overall ranking. If empty, all count alike.
    tie_break
        The metric whose mean settles an overall tie, as ``dice``, or ``dice/tumour`` for one label.
    convention
        The convention of the scores that are shown first. If empty, the scoring's first.
    """

    average: str = "labels"
    ranking: str = "mean"
    weights: dict[str, float] = field(default_factory=dict)
    tie_break: str = ""
    summary: str = "mean"
    convention: str = ""

    @staticmethod
    def of(
        *,
        average: str = "labels",
        ranking: str = "mean",
        weights: Weights = (),
        tie_break: str = "",
        summary: str = "mean",
        convention: str = "",
    ) -> "Analysis":
        """Check the options. `weights` is a mapping, or text such as ``dice=2,hd95=1``."""
        for what, name, known in (
            ("average", average, AVERAGES),
            ("ranking", ranking, RANKINGS),
            ("summary", summary, SUMMARIES),
        ):
            if not isinstance(name, str) or name not in known:
                raise unknown(what, name, known)
        return Analysis(
            average=average,
            ranking=ranking,
            weights=_weights(weights),
            tie_break=str(tie_break),
            summary=summary,
            convention=str(convention),
        )

    def check(
        self, metrics: Collection[str], conventions: Collection[str], labels: Collection[str] = ()
    ) -> None:
        """Refuse a name that the scoring lacks. Without `labels`, any label passes."""
        metric, _, label = self.tie_break.partition("/")
        for name in [*self.weights, *filter(None, [metric])]:
            if name not in metrics:
                raise InputError(f"cannot rank by {name!r}: the metrics are {', '.join(metrics)}")
            if name in KINDS and math.isnan(KINDS[name].best):
                raise InputError(
                    f"cannot rank by {name!r}: it describes a mask, and scores nothing"
                )
        if label and labels and label not in labels:
            raise unknown("label", label, labels)
        if self.convention and self.convention not in conventions:
            raise InputError(
                f"nothing was measured under {self.convention!r}: "
                f"choose from {', '.join(conventions)}"
            )


def _weights(given: Weights) -> dict[str, float]:
    if isinstance(given, Mapping):
        pairs = [(name, str(weight)) for name, weight in given.items()]
    else:
        entries = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
        parts = (part.partition("=") for entry in entries for part in str(entry).split(","))
        pairs = [(name, weight if sign else "1") for name, sign, weight in parts if name or sign]
    weights = {}
    for name, text in pairs:
        try:
            weight = float(text)
        except ValueError:
            weight = math.nan
        if not 0 < weight < math.inf or name.strip() in weights:
            raise InputError(
                f"give each metric one positive weight, as in dice=2,hd95=1, not {name}={text}"
            )
        weights[name.strip()] = weight
    return weights
