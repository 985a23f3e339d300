"""An adapter's module that computes any convention by brute force, without maskgauge."""

from types import SimpleNamespace

import numpy as np

from tests.reference import brute_force

_sides = {}


def calls(reference, prediction, spacing):
    def value(metric, signature):
        chosen = SimpleNamespace(**dict(it.split("=") for it in f"target=same {signature}".split()))
        key = (reference.shape, reference.tobytes(), prediction.tobytes(), spacing)
        key += (chosen.points, chosen.edge, chosen.weights, chosen.distance, chosen.target)
        if key not in _sides:
            _sides[key] = brute_force.directed(reference, prediction, spacing, chosen)
        sides = _sides[key]
        pooled = chosen.directions == "pooled" if metric == "hd95" else chosen.nsd == "pooled"
        lists = [tuple(map(np.concatenate, zip(*sides, strict=True)))] if pooled else sides
        if metric == "hd95":
            found = [brute_force.percentile(*each, 95, chosen.percentile) for each in lists]
            return np.mean(found) if chosen.directions == "mean" else max(found)
        return np.mean([np.average(distances <= 2, weights=sizes) for distances, sizes in lists])

    return {"*": value}
