"""The methods paragraph: how a scoring's numbers were made, ready for a paper."""

from collections.abc import Sequence
from hashlib import sha256

from maskgauge.core.convention import Convention
from maskgauge.core.metric import Metric
from maskgauge.datasets.ranking import RESAMPLES, SIGNIFICANCE, Ranking
from maskgauge.datasets.results import Scores
from maskgauge.reporting.scores.findings import extent, lengths
from maskgauge.reporting.scores.means import policy_meaning
from maskgauge.reporting.scores.rankings import MISSES_FIRST
from maskgauge.reporting.scores.words import counted, listed

_CHOICES = {
    "points": {
        "filled": "the centres of all foreground voxels",
        "face-border": "the centres of foreground voxels with a background face neighbour",
        "full-border": "the centres of foreground voxels with any background neighbour",
        "corner-grid": "the voxel corners on the boundary",
        "mesh": "the marching-squares or marching-cubes boundaries",
        "subvoxel": "sub-voxel estimates of the boundaries",
    },
    "weights": {
        "unit": "all weighted equally",
        "size": "each weighted by its share of the boundary",
    },
    "edge": {"border": "", "open": "the image's edge not counting as boundary"},
    "percentile": {
        "linear": "interpolated linearly between order statistics",
        "inverse-cdf": "the first distance whose cumulative weight reaches the share",
        "lower": "the order statistic at the index rounded down",
        "rounded-rank": "the order statistic at the nearest rank",
    },
    "directions": {
        "max": "taken in each direction, and the larger was kept",
        "pooled": "taken over both directions together",
    },
}


def methods_paragraph(scores: Scores, rankings: Sequence[Ranking]) -> str:
    """Return the paragraph. It states every choice that a reader needs to get the same values."""
    settings, statuses = scores.settings, scores.statuses
    metrics = settings.parsed_metrics()
    sentences = [
        f"We evaluated {extent(scores)}, using maskgauge {scores.version}.",
        f"We report {listed(_metric(scores, *item) for item in metrics.items())}.",
    ]
    if settings.threshold is not None:
        sentences.append(
            f"In probability maps, values above {settings.threshold:g} were foreground."
        )
    for renames, files in (
        (settings.map_prediction, "the predictions"),
        (settings.map, "all files"),
    ):
        if renames:
            changes = listed(f"{old} was read as {new}" for old, new in renames)
            sentences.append(f"In {files}, label {changes}.")
    unions = [
        f"{name} (label{'s' * (len(values) > 1)} {listed(map(str, values))})"
        for name, values in settings.labels.items()
        if [name] != list(map(str, values))
    ]
    if unions:
        sentences.append(f"The regions were {listed(unions)}.")
    if settings.ignore_placement:
        sentences.append("Masks were compared voxel by voxel, whatever their headers' placement.")
    if any(metric.needs_convention for metric in metrics.values()):
        sentences.append(f"Distances are in {lengths(scores)}.")
        sentences += [
            _convention(name, convention, list(metrics.values()))
            for name, convention in settings.parsed_conventions().items()
        ]
    if scores.libraries:
        used = (f"{one.distribution} {one.version}" for one in scores.libraries.values())
        sentences.append(f"The same masks were also measured with {listed(used)}.")

    misses, empty, errors = (
        int((statuses == one).sum()) for one in ("miss", "both-empty", "error")
    )
    sentences.append(
        f"Of {counted(statuses.size, 'comparison')}, {misses:,} had one mask empty or missing "
        f"(a miss) and {empty:,} had both empty. Under the policy '{scores.empty}', "
        f"{policy_meaning(scores.empty)}. Means leave out undefined values."
        if misses or empty
        else "No mask was empty."
    )
    if errors:
        sentences.append(f"{counted(errors, 'comparison')} could not be made and entered no mean.")
    if rankings:
        sentences.append("Methods were ranked by their mean over cases and labels.")
        if errors:
            sentences.append("A file that failed for one method was left out for all.")
        if misses and scores.empty != "exclude":
            sentences.append(MISSES_FIRST)
    if any(one.tests for one in rankings):
        sentences.append(
            f"The ranks' stability was estimated from {RESAMPLES:,} bootstrap resamples of the "
            "cases, and the leading method was compared with every other by a two-sided Wilcoxon "
            f"signed-rank test on the cases' means (level {SIGNIFICANCE}, not adjusted)."
        )
    sentences.append(
        f"The input files have a joint SHA-256 digest that starts {_joint_digest(scores)}."
    )
    return " ".join(sentences)


def _metric(scores: Scores, name: str, metric: Metric) -> str:
    text = f"the {metric.row.title}"
    if metric.parameter is not None and (number := metric.row.parameter):
        text += f" at {number.name} {metric.parameter:g}"
        text += f" {scores.unit}" * (number.name == "tolerance")
    if metric.direction:
        text += f" from the {'reference' if metric.direction == 'from-ref' else 'prediction'}"
    return f"{text} ({name})"


def _convention(name: str, convention: Convention, metrics: Sequence[Metric]) -> str:
    def words(*fields: str) -> str:
        found = (_CHOICES[field][getattr(convention, field)] for field in fields)
        return ", ".join(filter(None, found))

    norm = convention.distance.replace("euclidean", "Euclidean")
    points = words("points", "weights", "edge")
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
