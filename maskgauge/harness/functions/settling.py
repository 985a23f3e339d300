"""Finding by trial which call gives a function's value.

No trial knows the right value. A call is taken if it gives a number, if that number depends on the
masks, and if it takes no axis of the image for a batch.
"""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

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

DTYPES = ("bool", "uint8", "float32", "int64")
_USUAL = ("hd", "hd95", "assd", "masd", "mhd", "dice", "iou", "sensitivity", "specificity", "ppv")
SECONDS = 60.0
_MOST_NUMBERS = 40
_SIDE = 17  # of the images. Nobody returns so many metrics, so as many numbers are the slices'
_RESPONSIVE = 2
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


class _DoubtError(InputError):
    """Only the user can say how to call it."""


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
    trials = _Trials(worker, among[0], ndims, call, SECONDS)
    attempt = None
    with contextlib.suppress(_LostError):
        attempts = (it for form in trials.forms for it in trials.attempts(form))
        attempt = next((it for it in attempts if len(it.apart) % _SIDE > 0), None)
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
    timeout: float = SECONDS,
) -> Call:
    """Return the call that gives `metric`. Of a given `call`, only the number is chosen."""
    return _Trials(worker, metric, ndims, call, timeout).best()


class _Trials:
    def __init__(
        self, worker: Worker, metric: Metric, ndims: Sequence[int], call: str | None, timeout: float
    ) -> None:
        self._worker, self._metric, self._ndims = worker, metric, ndims
        self._call, self._timeout = call, timeout
        self._errors: dict[tuple[str, int], tuple[str, str]] = {}
        self._code = ""
        options = worker.adapter.options
        self.sources = worker.prepared.get("sources") or {"": str(options.get("source", ""))}
        text = "\n".join([*self.sources.values(), str(worker.prepared.get("parameters"))])
        self._hinted, others = ([Form("given", "")], []) if call else likely(text)
        self.forms = [*self._hinted, *others]

    def best(self) -> Call:
        rank, best, doubt = -1.0, None, None
        sorts: set[str] = (
            set()
        )  # one that has worked is as likely as those that the source hints at
        try:
            for form in self.forms:
                # Another form might remove a doubt by chance.
                if doubt:
                    break
                if rank >= _RESPONSIVE and form not in self._hinted and form.sort not in sorts:
                    continue
                if rank > _RESPONSIVE and "one_hot" in form.code:
                    continue  # code that needs no background channel would measure that too
                for attempt in self.attempts(form):
                    try:
                        found = self._ranked(attempt)
                    except _DoubtError as error:
                        doubt = doubt or error
                        continue
                    if found and found[0] > rank:
                        rank, best = found
                        sorts.add(form.sort)
                    if best and rank == _RESPONSIVE + len(self._ndims):
                        return best
        except _LostError:  # the audit will find that, and a run will record it
            return best or Call(code=self._code, ndims=self._ndims)
        if best and (rank >= _RESPONSIVE or not doubt):
            return best
        raise doubt or self._failure()

    def attempts(self, form: Form) -> Iterator[_Attempt]:
        """Yield each candidate of one form that gives numbers, in each dtype that it does."""
        listed = (
            [Candidate(code=self._call, form=form)]
            if self._call
            else candidates(self._worker.prepared, self._metric, form)
        )
        allowed = self._worker.adapter.dtypes or DTYPES
        for candidate in listed:
            for dtype in allowed:
                pairs = (stored(each, dtype) for ndim in self._ndims for each in trial_pairs(ndim))
                for pair in pairs:
                    if apart := self._numbers(candidate, pair):
                        same = self._numbers(candidate, replace(pair, prediction=pair.reference))
                        yield _Attempt(candidate=candidate, pair=pair, same=same, apart=apart)
                        break

    def _ranked(self, attempt: _Attempt) -> tuple[float, Call] | None:
        """Return how good a call is, or None if it rests on a wrong guess.

        It gets 1 for a number, 2 if that depends on the masks, and 1 more for each dimension in
        which every axis is space. It loses some if identical masks score by their size, as they
        do in a form that the code does not expect.
        """
        candidate, pair, name = attempt.candidate, attempt.pair, self._worker.adapter.name
        path, *others = paths = returned.chosen(
            attempt.same, attempt.apart, self.sources, self._metric, candidate.classes
        )
        if len(paths) % _SIDE == 0 or len(paths) > _MOST_NUMBERS:
            self._note(candidate, pair, "it returns a number for each slice or voxel")
            return None
        if others:
            raise _DoubtError(
                f"{name} returns several numbers, and no name says which is {self._metric}: "
                f'{", ".join(paths)}. Choose one, as in --call "{candidate.code}{path}"'
            )
        value = attempt.apart[path]

        def number(pair: MaskPair, code: str = candidate.code) -> float:
            return self._numbers(replace(candidate, code=code), pair).get(path, math.nan)

        dtype = pair.reference.dtype.name
        for twin, each in itertools.product(candidate.twins, trial_pairs(pair.reference.ndim)):
            one, other = (number(stored(each, dtype), code) for code in (candidate.code, twin))
            if math.isfinite(one + other) and not agree(one, other, 1e-6):
                raise _DoubtError(
                    f"{name} needs an argument whose meaning is not known. Put it in the place of "
                    f'the placeholder in --call "{candidate.code}"'
                )
        if candidate.guessed:
            grown = number(replace(pair, spacing=(2.0,) * pair.reference.ndim))
            power = self._metric.length_power
            if not math.isfinite(grown) or grown == value:
                return None
            if power and not agree(grown, 2**power * value, 0.25):
                return None
        surer = candidate.code.replace("as_logits(", "2 * as_logits(")
        if candidate.form.sort == "logits" and not agree(number(pair, surer), value, 1e-6):
            return None  # it takes no sigmoid or softmax of them
        spatial = [ndim for ndim in self._ndims if self._is_spatial(number, ndim, dtype)]
        rank = 0.0
        if math.isfinite(value):
            rank = 1 if value == attempt.same.get(path) else _RESPONSIVE + len(spatial)
        smaller = number(replace(pair, reference=pair.prediction))
        if not agree(smaller, attempt.same.get(path, math.nan), 1e-2, 100):
            if "one_hot" in candidate.form.code:
                rank = min(rank, _RESPONSIVE - 0.5)
            elif rank > _RESPONSIVE:
                rank -= 0.5
        as_bool, as_bytes = (number(stored(pair, each)) for each in DTYPES[:2])
        alike = math.isfinite(as_bool) and agree(as_bool, as_bytes, 1e-6)
        if preferred := self._worker.adapter.dtypes:  # its value, right or wrong, is the user's
            alike = math.isfinite(number(stored(pair, preferred[0])))
        return rank, Call(
            code=candidate.code + (path if len(attempt.apart) > 1 else ""),
            # Code that sums over axes 2 and 3 of a batch gives some number for volumes too.
            ndims=spatial if spatial and candidate.form.batched else self._ndims,
            dtype="" if alike else dtype,
        )

    def _is_spatial(self, number: Callable[[MaskPair], float], ndim: int, dtype: str) -> bool:
        """Whether the first axis is measured as the others are, and is no batch or channel."""
        pairs = (stored(each, dtype) for each in trial_pairs(ndim))
        pair = next((each for each in pairs if math.isfinite(number(each))), None)
        if pair is None:
            return False
        first, second = pair.reference, pair.prediction
        if not self._metric.needs_convention:  # a count of voxels has no favoured axis
            return agree(number(pair), number(MaskPair.of(first.T, second.T)), 1e-3)
        # The order of a batch means nothing, and that of slices does.
        order = np.argsort(np.arange(len(first)) % 3, kind="stable")
        return not agree(number(pair), number(MaskPair.of(first[order], second[order])), 1e-5)

    def _numbers(self, candidate: Candidate, pair: MaskPair) -> Mapping[str, float]:
        self._code = candidate.code
        answer = self._worker.watch(pair, ("trial", []), timeout=self._timeout, trial=self._code)
        if str(answer.outcome) in _LOST:
            raise _LostError
        if not answer.parts:
            self._note(candidate, pair, answer.outcome.reason)
        return answer.parts

    def _note(self, candidate: Candidate, pair: MaskPair, reason: str) -> None:
        """Keep the first error for each sort of input and dimension."""
        self._errors.setdefault(
            (candidate.form.sort, pair.reference.ndim), (candidate.code, reason)
        )

    def _failure(self) -> MaskgaugeError:
        """Name each error of the sorts of input that the source hints at."""
        hinted = {each.sort for each in self._hinted}
        errors: dict[str, dict[str, None]] = {}
        for (sort, _), (code, reason) in self._errors.items():
            if sort in hinted and not any(reason in each for each in errors.values()):
                errors.setdefault(code, {})[reason] = None
        lines = [f"{self._worker.adapter.name} gives no value on plain masks."]
        for code, reasons in errors.items():
            lines.append(f"As `{code}`: {'; '.join(reasons).rstrip('.')}.")
        if not self._call:
            lines.append('If that is not how to call it, say how: --call "EXPRESSION"')
        return MaskgaugeError(" ".join(lines))


@cache
def trial_pairs(ndim: int) -> tuple[MaskPair, ...]:
    """Two balls, two boxes and the balls swapped. Some code fails on one sort."""
    axes = np.indices((_SIDE,) * ndim)

    def blob(centre: Sequence[float], radii: Sequence[float], norm: float) -> NDArray[np.bool_]:
        steps = [abs(axis - at) / size for axis, at, size in zip(axes, centre, radii, strict=False)]
        return np.asarray(np.linalg.norm(steps, norm, axis=0) <= 1)

    balls, boxes = (
        MaskPair.of(blob((7, 6, 6), (5.2, 3.2, 4.2), norm), blob((4, 8, 7), (2.2, 4.2, 2.5), norm))
        for norm in (2, np.inf)
    )
    return balls, boxes, MaskPair.of(balls.prediction, balls.reference)


def stored(pair: MaskPair, dtype: str) -> MaskPair:
    return replace(
        pair, reference=pair.reference.astype(dtype), prediction=pair.prediction.astype(dtype)
    )
