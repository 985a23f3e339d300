"""The methods paragraph: how a scoring's numbers were made, ready for a paper."""

from collections.abc import Sequence
from hashlib import sha256

from maskgauge.core.convention import Convention
from maskgauge.core.metric import Metric
from maskgauge.datasets.analysis import AVERAGES, RANKINGS
from maskgauge.datasets.results import Scores
from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.datasets.statistics.estimates import is_score
from maskgauge.datasets.statistics.inference import FEWEST_FOR_MEAN, RESAMPLES, SIGNIFICANCE
from maskgauge.datasets.statistics.ranking import Ranking
from maskgauge.reporting.scores.choices import stated
from maskgauge.reporting.scores.findings import lengths
from maskgauge.reporting.scores.means import empty_rules
from maskgauge.reporting.scores.rankings import MISSES_FIRST, overall_rule
from maskgauge.reporting.scores.words import counted, extent, listed

_IN_SLICE = "the centres of foreground voxels with any background neighbour in their slice"
_CHOICES = {
    "points": {
        "filled": "the centres of all foreground voxels",
        "face-border": "the centres of foreground voxels with a background face neighbour",
        "full-border": "the centres of foreground voxels with any background neighbour",
        "face-edge-border": "the centres of foreground voxels with a background neighbour across "
        "a face or an edge",
        "zyx-slice-border": f"{_IN_SLICE} (slices along the first axis)",
        "xyz-slice-border": f"{_IN_SLICE} (slices along the last axis)",
        "corner-grid": "the voxel corners on the boundary",
        "mesh": "the marching-squares or marching-cubes boundaries",
        "subvoxel": "sub-voxel estimates of the boundaries",
    },
    "weights": {
        "unit": "all weighted equally",
        "size": "each weighted by its share of the boundary",
        "faces": "each weighted by its share of the exposed voxel faces that touch it",
    },
    "target": {
        "same": "",
        "full-border": "to the other mask's voxels with any background neighbour",
        "filled": "to any voxel of the other mask",
    },
    "edge": {"border": "", "open": "the image's edge not counting as boundary"},
    "percentile": {
        "linear": "interpolated linearly between order statistics",
        "inverse-cdf": "the first distance whose cumulative weight reaches the share",
        "lower": "the order statistic at the index rounded down",
        "rounded-rank": "the order statistic at the nearest rank",
        "floor-rank": "the order statistic at the rank rounded down",
        "next-rank": "the order statistic one above the rank rounded down",
    },
    "directions": {
        "max": "taken in each direction, and the larger was kept",
        "mean": "taken in each direction, and the two were averaged",
        "pooled": "taken over both directions together",
    },
}


def methods_paragraph(grid: Grid, rankings: Sequence[Ranking]) -> str:
    """Return the paragraph. It states every choice that a reader needs to get the same values."""
    scores, settings = grid.scores, grid.scores.settings
    metrics = settings.parsed_metrics()
    sentences = [
        f"We evaluated {extent(scores)}, using maskgauge {scores.version}.",
        f"We report {listed(_metric(scores, *item) for item in metrics.items())}.",
    ]
    if protocol := scores.protocol:
        source = " at ".join(filter(None, map(protocol.get, ("source", "commit"))))
        name = protocol.get("title") or protocol["name"]
        sentences.append(f"We followed the protocol of {name}{f' ({source})' * bool(source)}.")
    sentences += stated(settings)
    if any(metric.needs_convention for metric in metrics.values()):
        sentences.append(f"Distances are in {lengths(scores)}.")
        sentences += [
            _convention(name, convention, [one.per_lesion for one in metrics.values()])
            for name, convention in settings.parsed_conventions().items()
        ]
    if scores.libraries:
        used = (f"{one.distribution} {one.version}" for one in scores.libraries.values())
        sentences.append(f"The same masks were also measured with {listed(used)}.")

    sentences += [*_empty_masks(grid), *_statistics(grid, rankings)]
    sentences.append(
        f"The input files have a joint SHA-256 digest that starts {_joint_digest(scores)}."
    )
    return " ".join(sentences)


def _empty_masks(grid: Grid) -> list[str]:
    misses, false, empty, errors = (
        int(grid.has(one).sum()) for one in ("miss", "false-positive", "both-empty", "error")
    )
    return [
        f"Of {counted(grid.has('ok').size, 'comparison')}, {misses:,} had the prediction empty or "
        f"missing (a miss), {false:,} the reference empty (a false positive, whose distances are a "
        f"miss's) and {empty:,} both. Means leave out undefined values."
        if misses or false or empty
        else "No mask was empty.",
        *empty_rules(grid.scores) * bool(misses or false or empty or grid.scores.when),
        *[f"{counted(errors, 'comparison')} could not be made and entered no mean."] * bool(errors),
    ]


def _statistics(grid: Grid, rankings: Sequence[Ranking]) -> list[str]:
    analysis, cases, sentences = grid.analysis, len(grid.cases), []
    if cases > 1 and (len(grid.labels) > 1 or analysis.average == "pooled"):
        sentences.append(f"A method's score is {AVERAGES[analysis.average]}.")
    if analysis.summary == "median" and cases > 1:
        sentences.append("A median's 95% confidence interval comes from the order statistics.")
    elif grid.subjects >= FEWEST_FOR_MEAN:
        sentences.append(
            "Each end of a mean's 95% confidence interval is the farther of Student's and the "
            f"studentized bootstrap's ({RESAMPLES:,} resamples of the cases)."
        )
        if any(map(is_score, grid.metrics.values())):
            sentences.append(
                "For a score from 0 to 1, the worse end also allows for the share of misses that "
                "n cases can hide, about 3/n (the rule of three)."
            )
    if rankings:
        sentences.append(f"On each metric, methods were ranked by {RANKINGS[analysis.ranking]}.")
        if (grid.has("miss") | grid.has("false-positive")).any() and grid.scores.empty != "exclude":
            sentences.append(MISSES_FIRST)
        if analysis.weights or analysis.tie_break:
            sentences.append(overall_rule(grid))
    if grid.subjects < cases:
        sentences.append(
            "In intervals, tests and resamples, one file's frames counted as one case."
        )
    if rankings and grid.subjects > 1:
        sentences.append(
            f"The ranks' stability was estimated from {RESAMPLES:,} bootstrap resamples of the "
            "cases, and all pairs of methods were compared by two-sided Wilcoxon signed-rank tests "
            f"on the cases' means (level {SIGNIFICANCE}, with Holm's correction for each metric)."
        )
    return sentences


def _metric(scores: Scores, name: str, metric: Metric) -> str:
    text = f"the {metric.row.title}"
    if name == "nsd":  # Each label has its own tolerance.
        return f"{text} (nsd)"
    if metric.parameter is not None and (number := metric.row.parameter):
        text += f" at {number.name} {metric.parameter:g}"
        text += f" {scores.unit}" * (metric.per_lesion.kind in ("nsd", "apl"))
    if metric.direction:
        text += f" from the {'reference' if metric.direction == 'from-ref' else 'prediction'}"
    return f"{text} ({name})"


def _convention(name: str, convention: Convention, metrics: Sequence[Metric]) -> str:
    def words(*fields: str) -> str:
        found = (_CHOICES[field][getattr(convention, field)] for field in fields)
        return ", ".join(filter(None, found))

    norm = convention.distance.replace("euclidean", "Euclidean")
    points = words("points", "weights", "edge", "target")
    text = f"Under the convention '{name}', {norm} distances ran between {points}"
    if any(metric.kind == "hd" and metric.parameter is not None for metric in metrics):
        text += f"; a percentile was {words('percentile', 'directions')}"
    if convention.nsd == "mean" and any(metric.kind == "nsd" for metric in metrics):
        text += "; nsd was the mean of the two directed shares"
    return f"{text}."


def _joint_digest(scores: Scores) -> str:
    """Return the digest of the files' distinct digests, sorted, each on a line."""
    sources = (source for pair in scores.pairs for source in (pair.reference, pair.prediction))
    digests = sorted({source.sha256 for source in sources if source and source.sha256})
    return sha256("".join(f"{digest}\n" for digest in digests).encode()).hexdigest()[:16]
