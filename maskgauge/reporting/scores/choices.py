"""A scoring's settings as sentences, for the methods paragraph."""

from maskgauge.datasets.settings import Settings
from maskgauge.reporting.scores.words import listed


def stated(settings: Settings) -> list[str]:
    """Return what a methods paragraph must say of the settings, beside the metrics."""
    regions = {name: own for name, own in settings.labels.items() if [name] != [*map(str, own)]}
    said = []
    if settings.threshold is not None:
        said.append(f"In probability maps, values above {settings.threshold:g} were foreground.")
    for own, files in ((settings.map_prediction, "the predictions"), (settings.map, "all files")):
        if own:
            changes = listed(f"{old} was read as {new}" for old, new in own)
            said.append(f"In {files}, label {changes}.")
    if settings.background is None:
        said.append("Every value was a class, 0 included.")
    elif settings.background:
        said.append(f"The background was {settings.background}.")
    if settings.ignore:
        voids = " or ".join(map(str, settings.ignore))
        said.append(
            f"Voxels where the reference was {voids} did not count: they were removed from "
            "both masks before borders were found."
        )
    if regions:
        each = (f"{name} (labels {listed(map(str, own))})" for name, own in regions.items())
        said.append(f"The regions were {listed(each)}.")
    if settings.tolerances:
        each = (f"{own:g} for {name}" for name, own in settings.tolerances.items())
        said.append(f"The tolerance of nsd was {listed(each)}.".replace(" *", " the rest"))
    if any(one.row.family.startswith("lesion") for one in settings.parsed_metrics().values()):
        for label in settings.lesions or "*":
            rules = str(settings.lesions_of(label)).replace("lesion_", "")
            said.append(f"Lesions{f' of {label}' * (label != '*')} followed the rules {rules}.")
    for label, rule in settings.slices.items():
        last = ", less its last" * rule.endswith("last")
        said += [f"{label} was cut to the reference's slices{last}."] * (rule != "all")
    said += [f"{key} was measured under {own}." for key, own in settings.convention_of.items()]
    said += [f"{key} was measured on the union of all labels." for key in settings.merged]
    if settings.ignore_placement:
        said.append("Masks were compared voxel by voxel, whatever their headers' placement.")
    return said
