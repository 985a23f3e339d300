"""Kernels that score a template's translations on a distance transform.

Everything here is squared and flat. The translation that starts at index s puts the template's
points at ``s + steps``, and its score is the `rank`-th smallest of the squares there.
"""

import math
from typing import Any

import numpy as np

from maskgauge.reference.jit.compiled import kernel

RUN = 256  # translations along a row that are tested side by side
_WIDEST_CELL = 25
_POINTS_BETWEEN_CHECKS = 16
# Squares that differ by less than this share differ by rounding alone, and tie.
_ROUNDING = 1e-13


@kernel
def search(
    squares: Any, strides: Any, spacing: Any, steps: Any, rank: int, cap: float, tied: Any
) -> float:
    """Return the least score and flag its translations in `tied`, unless it is `cap` or more.

    The search goes from coarse cells of rows to single rows. A score changes by no more than the
    length of a move. So if no score in a cell's middle row is within the best so far plus the
    distance to the cell's farthest row, the whole cell is dropped.
    """
    depth, height, width = tied.shape
    runs = (width + RUN - 1) // RUN
    dropped = np.empty((depth, height, runs), np.bool_)
    flagged_at = np.empty((depth, height, runs))
    dropped[:], flagged_at[:] = False, np.inf
    misses, recent, values = np.empty(RUN, np.int32), np.empty(RUN, np.uint8), np.empty(len(steps))
    allowed, best, side = len(steps) - rank, cap, _WIDEST_CELL
    while side:
        for z in range(0, depth, side):
            for y in range(0, height, side):
                planes, rows = min(side, depth - z), min(side, height - y)
                radius = math.hypot(planes // 2 * spacing[0], rows // 2 * spacing[1])
                middle = (z + planes // 2) * strides[0] + (y + rows // 2) * strides[1]
                for run in range(runs):
                    if dropped[z, y, run]:
                        continue
                    row, lanes = squares[middle + run * RUN :], min(RUN, width - run * RUN)
                    reach = (math.sqrt(best) + radius) ** 2 * (1 + _ROUNDING)
                    lane = _lane_within(row, lanes, steps, allowed, min(reach, cap), misses, recent)
                    if lane < 0:
                        dropped[z : z + planes, y : y + rows, run] = True
                    while lane >= 0:
                        if side == 1:
                            flagged_at[z, y, run], flags = best, tied[z, y, run * RUN :]
                            for i in range(lanes):
                                flags[i] = misses[i] <= allowed
                        if best == 0:
                            break
                        better = best * (1 - _ROUNDING)
                        lane = _lane_within(row, lanes, steps, allowed, better, misses, recent)
                        if lane >= 0:
                            best = _score(row[lane:], steps, rank, 0.0, best, values)
                            if side == 1:
                                limit = best * (1 + _ROUNDING)
                                _lane_within(row, lanes, steps, allowed, limit, misses, recent)
        side //= 5
    for z in range(depth):
        for y in range(height):
            for run in range(runs):
                if best < flagged_at[z, y, run] < np.inf:
                    tied[z, y, run * RUN : (run + 1) * RUN] = False
    return best


@kernel
def score_rows(squares: Any, steps: Any, rank: int, move: float, starts: Any, scores: Any) -> None:
    """Write the distance scored by every translation of the rows that begin at `starts`.

    Only the points within one `move` of the last score can decide the next.
    """
    values = np.empty(len(steps))
    for y in range(len(starts)):
        low, high = 0.0, np.inf
        for x in range(scores.shape[1]):
            score = math.sqrt(_score(squares[starts[y] + x :], steps, rank, low, high, values))
            margin = move + (score + move) * _ROUNDING
            scores[y, x], low, high = score, max(score - margin, 0.0) ** 2, (score + margin) ** 2


@kernel
def _lane_within(
    row: Any, lanes: int, steps: Any, allowed: int, limit: float, misses: Any, recent: Any
) -> int:
    """Return the translation with the fewest points beyond `limit`, or -1 if over `allowed`."""
    bound = row.dtype.type(limit)
    padded = np.uint64((lanes + 63) // 64 * 64)  # unsigned indices need no check for negatives
    for i in range(padded):
        misses[i], recent[i] = 0 if np.int64(i) < lanes else allowed + 1, 0
    done, fewest = 0, 0
    while done < len(steps):
        # No translation can fail before its allowance is spent, and `recent` counts to 255.
        end = min(done + min(allowed - fewest + _POINTS_BETWEEN_CHECKS, 252), len(steps))
        while done + 4 <= end:
            a, b, c, d = steps[done], steps[done + 1], steps[done + 2], steps[done + 3]
            for i in range(padded):
                first = (row[a + i] > bound) + (row[b + i] > bound)
                recent[i] += first + (row[c + i] > bound) + (row[d + i] > bound)
            done += 4
        while done < end == len(steps):
            a = steps[done]
            for i in range(padded):
                recent[i] += row[a + i] > bound
            done += 1
        least = np.int32(allowed + 1)
        for i in range(padded):
            total = np.int32(misses[i] + recent[i])
            misses[i], recent[i], least = total, 0, min(least, total)
        fewest = int(least)
        if fewest > allowed:
            return -1
    lane = 0
    while misses[lane] != fewest:
        lane += 1
    return lane


@kernel
def _score(row: Any, steps: Any, rank: int, low: float, high: float, values: Any) -> float:
    """Return the score of one translation, soonest if it lies from `low` to `high`."""
    while True:
        count = nearer = 0
        for step in steps:
            square = values[count] = row[step]
            count += (square >= low) & (square <= high)
            nearer += square < low
        if nearer < rank <= nearer + count:
            break
        low, high = 0.0, np.inf
    rank -= nearer
    while True:  # quickselect, with no branch on the values
        pivot, below, level = values[count // 2], 0, 0
        for i in range(count):
            below += values[i] < pivot
            level += values[i] == pivot
        if below < rank <= below + level:
            return float(pivot)
        sign = 1.0 if rank <= below else -1.0
        rank -= 0 if rank <= below else below + level
        kept = 0
        for i in range(count):
            square = values[kept] = values[i]
            kept += sign * square < sign * pivot
        count = kept
