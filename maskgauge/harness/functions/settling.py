"""Finding by trial which call gives a function's value.

No trial knows the right value. A call is taken if it gives a number, if that number depends on the
masks, and if it takes no axis of the image for a batch.
"""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from maskgauge.core.agreement import agree
from maskgauge.core.convention import PRESETS
from maskgauge.core.errors import InputError, MaskgaugeError
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.harness.functions import returned
from maskgauge.harness.functions.candidates import Candidate, Form, candidates, likely
from maskgauge.harness.functions.words import named_among
from maskgauge.harness.workers.client import Worker
from maskgauge.reference.measurement import Measurement

_DTYPES = ("bool", "uint8", "float32", "int64")
_USUAL = ("hd", "hd95", "assd", "masd", "mhd", "dice", "iou", "sensitivity", "specificity", "ppv")
_SECONDS = 60.0
_ALIKE = 0.05
_MOST_NUMBERS = 40
_LOST = ("Hang", "Crash")


@dataclass(frozen=True, kw_only=True)
class Call:
    """The text that gives one metric, with the dimensions and dtype that it was seen to work in."""

    code: str
    ndims: Sequence[int]
    dtype: str = ""

    @property
    def with_cast(self) -> str:
        """The text for masks of any dtype."""
        cast = "; ".join(
            f"{it} = {it}.astype({self.dtype!r})" for it in ("reference", "prediction")
        )
        return f"{cast}; {self.code}" if self.dtype else self.code


@dataclass(frozen=True, kw_only=True)
class _Attempt:
    """A candidate that gave numbers on `pair`."""

    candidate: Candidate
    pair: MaskPair
    same: Mapping[str, float]
    apart: Mapping[str, float]


class _LostError(Exception):
    """The call hung or died. Trying on would only do so again."""


def claimed(
    worker: Worker,
    asked: Sequence[Metric],
    ndims: Sequence[int],
    call: str | None = None,
    *,
    guess: bool = False,
) -> list[Metric]:
    """Return one metric as it is. Of several, or of the usual ones, those that the code names.

    If it names none, `guess` takes the one whose values are nearest. That suits a run, where the
    name is only a label, and not an audit, which holds the code to its name.
    """
    if len(asked) == 1:
        return list(asked)
    among = asked or list(map(Metric.parse, _USUAL))
    found = named_among([str(worker.adapter.options["name"]).rpartition(".")[2]], among)
    trials = _Trials(worker, among[0], ndims, call, _SECONDS)
    attempt = None
    with contextlib.suppress(_LostError):
        attempts = (it for form in trials.forms for it in trials.attempts(form))
        attempt = next((it for it in attempts if len(it.apart) <= _MOST_NUMBERS), None)
    if attempt and len(attempt.apart) > 1:
        called = returned.names(list(attempt.apart), trials.sources)[0]
        found = named_among(called.values(), among) or found
    elif attempt and guess and not found:
        (value,), ours = attempt.apart.values(), Measurement(attempt.pair)
        found = [min(among, key=lambda it: abs(ours.value(it, PRESETS["medpy"]) - value))]
    if not found:
        name = worker.adapter.name
        raise InputError(f"say which one metric {name} computes, as in --metric hd95")
    return found


def settle(
    worker: Worker,
    metric: Metric,
    ndims: Sequence[int],
    call: str | None = None,
    timeout: float = _SECONDS,
) -> Call:
    """Return the call that gives `metric`. Of a given `call`, only the number is chosen."""
    return _Trials(worker, metric, ndims, call, timeout).best()


class _Trials:
    def __init__(
        self, worker: Worker, metric: Metric, ndims: Sequence[int], call: str | None, timeout: float
    ) -> None:
        self._worker, self._metric, self._ndims = worker, metric, ndims
        self._call, self._timeout = call, timeout
        self._errors: dict[str, str] = {}
        self._code = ""
        options = worker.adapter.options
        self.sources = worker.prepared.get("sources") or {"": str(options.get("source", ""))}
        text = "\n".join([*self.sources.values(), str(worker.prepared.get("parameters"))])
        self._hinted, others = ([Form("given", "")], []) if call else likely(text)
        self.forms = [*self._hinted, *others]

    def best(self) -> Call:
        best: tuple[int, Call] | None = None
        undecided = None
        try:
            for form in self.forms:
                if best and best[0] >= 2 and form not in self._hinted:
                    break
                for attempt in self.attempts(form):
                    paths = returned.chosen(
                        attempt.same,
                        attempt.apart,
                        self.sources,
                        self._metric,
                        attempt.candidate.classes,
                    )
                    if len(paths) > _MOST_NUMBERS:
                        self._errors[form.sort] = f"{attempt.candidate.code}: it returns an array"
                    elif len(paths) > 1:
                        undecided = undecided or (attempt, paths)
                    elif (found := self._ranked(attempt, paths[0])) and (
                        not best or found[0] > best[0]
                    ):
                        best = found
                    if best and best[0] == 3:
                        return best[1]
        except _LostError:  # the audit will find that, and a run will record it
            return best[1] if best else Call(code=self._code, ndims=self._ndims)
        if best and (best[0] >= 2 or not undecided):
            return best[1]
        raise self._undecided(*undecided) if undecided else self._failure()

    def attempts(self, form: Form) -> Iterator[_Attempt]:
        """Yield each candidate of one form that gives numbers, in each dtype that it does."""
        listed = (
            [Candidate(code=self._call, form=form)]
            if self._call
            else candidates(self._worker.prepared, self._metric, form)
        )
        allowed = self._worker.adapter.dtypes or _DTYPES
        for candidate in listed:
            for dtype in allowed:
                pairs = (_stored(each, dtype) for ndim in self._ndims for each in _pairs(ndim))
                for pair in pairs:
                    if apart := self._numbers(candidate, pair):
                        same = self._numbers(candidate, replace(pair, prediction=pair.reference))
                        yield _Attempt(candidate=candidate, pair=pair, same=same, apart=apart)
                        break

    def _ranked(self, attempt: _Attempt, path: str) -> tuple[int, Call] | None:
        """Return how good a call is, from 0 to 3, or None if it rests on a wrong guess."""
        candidate, pair, value = attempt.candidate, attempt.pair, attempt.apart[path]

        def number(pair: MaskPair, code: str = candidate.code) -> float:
            return self._numbers(replace(candidate, code=code), pair).get(path, math.nan)

        others = [number(pair, each) for each in candidate.twins]
        if any(math.isfinite(each) and not agree(each, value, 1e-6) for each in others):
            self._errors[candidate.form.sort] = "the value depends on a parameter that is not known"
            return None
        if candidate.guessed:
            grown = number(replace(pair, spacing=(2.0,) * pair.reference.ndim))
            power = self._metric.length_power
            if not math.isfinite(grown) or grown == value:
                return None
            if power and not agree(grown, 2**power * value, 0.25):
                return None
        dtype = pair.reference.dtype.name
        spatial = []
        for ndim in self._ndims:
            for each in (_stored(it, dtype) for it in _pairs(ndim)):
                turned = replace(each, reference=each.reference.T, prediction=each.prediction.T)
                if math.isfinite(first := number(each)):
                    spatial += [ndim] * agree(first, number(turned), _ALIKE if ndim == 3 else 1e-3)
                    break
        rank = 0
        if math.isfinite(value):
            rank = 1 if value == attempt.same.get(path) else 3 if spatial else 2
        plain = all(math.isfinite(number(_stored(pair, each))) for each in _DTYPES[:2])
        alike = plain and agree(*(number(_stored(pair, each)) for each in _DTYPES[:2]), 1e-6)
        return rank, Call(
            code=candidate.code + (path if len(attempt.apart) > 1 else ""),
            # Code that sums over axes 2 and 3 of a batch gives some number for volumes too.
            ndims=spatial if spatial and candidate.form.batched else self._ndims,
            dtype="" if alike else dtype,
        )

    def _numbers(self, candidate: Candidate, pair: MaskPair) -> Mapping[str, float]:
        self._code = candidate.code
        answer = self._worker.watch(pair, ("trial", []), timeout=self._timeout, trial=self._code)
        if str(answer.outcome) in _LOST:
            raise _LostError
        if not answer.parts:
            self._errors.setdefault(
                candidate.form.sort, f"{candidate.code}: {answer.outcome.reason}"
            )
        return answer.parts

    def _undecided(self, attempt: _Attempt, paths: Sequence[str]) -> MaskgaugeError:
        code = attempt.candidate.code
        return InputError(
            f"{self._worker.adapter.name} returns several numbers, and no name says which is "
            f'{self._metric}: {", ".join(paths[:8])}. Choose one, as in --call "{code}{paths[0]}"'
        )

    def _failure(self) -> MaskgaugeError:
        hinted = [each.sort for each in self._hinted]
        lines = [
            f"\n  {self._errors[sort]}" for sort in dict.fromkeys(hinted) if sort in self._errors
        ]
        name = self._worker.prepared.get("callee", "function")
        advice = f'\nSay how to call it, as in --call "{name}(prediction, reference, spacing)"'
        return MaskgaugeError(
            f"{self._worker.adapter.name} gives no value on plain masks:"
            f"{''.join(lines)}{'' if self._call else advice}"
        )


@cache
def _pairs(ndim: int) -> tuple[MaskPair, ...]:
    """Two balls, and two boxes: some code fails on one sort. Transposing them changes both."""
    axes = np.indices((14,) * ndim)

    def blob(centre: Sequence[float], radii: Sequence[float], norm: float) -> np.ndarray:
        steps = [abs(axis - at) / size for axis, at, size in zip(axes, centre, radii, strict=False)]
        return np.asarray(np.linalg.norm(steps, norm, axis=0) <= 1)

    return tuple(
        MaskPair.of(blob((7, 6, 6), (5.2, 3.2, 4.2), norm), blob((4, 8, 7), (2.2, 4.2, 2.5), norm))
        for norm in (2, np.inf)
    )


def _stored(pair: MaskPair, dtype: str) -> MaskPair:
    return replace(
        pair, reference=pair.reference.astype(dtype), prediction=pair.prediction.astype(dtype)
    )
