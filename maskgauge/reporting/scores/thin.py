"""Which labels are too thin for their grid, and what that does to the comparison of methods."""

from statistics import mean, median

import numpy as np

from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.datasets.statistics.comparing import Losses, ranks
from maskgauge.datasets.thinness import TOO_THIN, Thinness, thinness
from maskgauge.reporting.scores.words import Finding, amount, listed

_MOST_NAMED = 4


def thin_findings(grid: Grid) -> list[Finding]:
    """Name the labels that are too thin in most cases, and the raster's error on the thinnest."""
    by_label: dict[int, list[Thinness]] = {}
    for label, own in zip(
        grid.label.tolist(), zip(*grid.scores.entries.values(), strict=True), strict=True
    ):
        for entry in own:
            if (score := entry.score) and (
                found := thinness(score.reference_voxels, score.reference_area, entry.pair.spacing)
            ):
                by_label.setdefault(label, []).append(found)
                break
    steps = {label: median(one.steps for one in own) for label, own in by_label.items()}
    thin = sorted((label for label in steps if steps[label] < TOO_THIN), key=steps.__getitem__)
    if not thin:
        return []
    names = [grid.labels[label] for label in thin]
    named = [
        *names[:_MOST_NAMED],
        *[f"{len(names) - _MOST_NAMED} more"] * (len(thin) > _MOST_NAMED),
    ]
    one = len(thin) == 1
    text = (
        f"Label{'s' * (not one)} {listed(named)} {'is' if one else 'are'} too thin for the grid "
        f"(under {TOO_THIN:g} voxels across)"
    )
    if error := _error(grid, thin[0], by_label[thin[0]]):
        text += f": {f'on label {names[0]} ' * (not one)}{error}"
    detail = f"All of them: {listed(names)}." * (_MOST_NAMED < len(thin) <= 10 * _MOST_NAMED)
    return [Finding.of(6, f"{text}.", detail)]


def _error(grid: Grid, label: int, cases: list[Thinness]) -> str:
    """Give the raster's error on one metric, beside the gap between the two best methods."""
    for key in sorted(grid.metrics, key=lambda key: key != "hd95"):
        errors = [error for one in cases if (error := one.error(grid.metrics[key]))]
        if not errors:
            continue
        scores, error = grid.scores, mean(errors)
        text = f"the raster alone moves {key} by about {amount(scores, key, float(f'{error:.2g}'))}"
        keys = [own[:, label] for own in Losses.of(grid, key, empty="exclude").by_label()]
        if len(grid.methods) > 1 and not scores.errors:
            first, second = np.argsort(ranks(*keys), kind="stable")[:2].tolist()
            if np.isfinite(gap := abs(float(keys[-1][second] - keys[-1][first]))):
                between = f"{grid.methods[first]} and {grid.methods[second]}"
                size = amount(scores, key, float(f"{gap:.2g}"))
                text += f", {'more' if error > gap else 'less'} than the {size} between {between}"
        return text
    return ""
