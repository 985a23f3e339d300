"""All the options of a scoring, from the user and from a protocol, checked together."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from maskgauge.core.empty import EmptyPolicy
from maskgauge.core.errors import InputError, unknown
from maskgauge.datasets.analysis import Analysis
from maskgauge.datasets.results import Scores
from maskgauge.datasets.settings import Settings, numbers

When = Mapping[str, Mapping[str, float]] | Iterable[str] | str

_MEASURING = tuple(inspect.signature(Settings.of).parameters)
_ANALYSING = ("average", "ranking", "weights", "tie_break")
OPTIONS = (*_MEASURING, *_ANALYSING, "empty", "when")

_STATUSES = ("miss", "false-positive", "both-empty")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What is measured, and what is then made of the values. `Scores` describes the fields."""

    settings: Settings
    analysis: Analysis
    empty: str
    when: dict[str, dict[str, float]]

    @staticmethod
    def of(given: Mapping[str, Any]) -> "Options":
        """Check the keywords of `maskgauge.score` that are in `OPTIONS`."""
        settings = Settings.of(**{key: given[key] for key in _MEASURING if key in given})
        analysis = Analysis.of(**{key: given[key] for key in _ANALYSING if key in given})
        analysis.check(settings.metrics, settings.conventions)
        return Options(
            settings=settings,
            analysis=analysis,
            empty=EmptyPolicy.parse(given.get("empty", "inf")).name,
            when=_conditions(given.get("when", ()), settings),
        )

    def applied(self, scores: Scores) -> Scores:
        """Return measured scores under these options."""
        return replace(scores, **vars(self))


def _conditions(given: When, settings: Settings) -> dict[str, dict[str, float]]:
    """Read a mapping, or texts such as ``miss:hd95=90`` and ``dice<0.2:nsd@2=0``."""
    listed: Any = (
        given.items()
        if isinstance(given, Mapping)
        else [text.partition(":")[::2] for text in ([given] if isinstance(given, str) else given)]
    )
    found: dict[str, dict[str, float]] = {}
    for condition, values in listed:
        metric, below, limit = (part.strip() for part in condition.partition("<"))
        own = numbers(values, "METRIC=VALUE")
        if below:
            numbers({metric: limit}, "METRIC<VALUE")
        elif metric not in _STATUSES:
            raise unknown("condition", condition, [*_STATUSES, "dice<0.2"])
        for name in [*own, *[metric] * bool(below)]:
            if name not in settings.metrics:
                raise InputError(
                    f"the condition {condition!r} names {name!r}, and the metrics are "
                    f"{', '.join(settings.metrics)}"
                )
        found.setdefault(metric + below + limit, {}).update(own)
    return found
