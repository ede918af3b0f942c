"""Two features at once: their surface, and the strength of their interaction."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.progress import report_progress
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, crossed
from pdwidget.data.rows import Rows
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query

INTERACTION_ROWS = 250

# An interaction below this share of the predictions is rounding error.
ROUNDING = 1e-12


def surface(predictor: Predictor, rows: Rows, a: Grid, b: Grid, query: Query) -> tuple[Floats, Floats]:
    """Partial dependence on both features, and what is left of it after each one's own."""
    (joint,) = predictor.mean(rows, [crossed(a, b)], query)
    joint = joint.reshape(len(a), len(b))
    of_a, of_b = predictor.mean(rows, [a.sweep, b.sweep], query)
    overall = np.average(predictor.predict(rows, query), weights=rows.weights, axis=0)
    return joint, _without_rounding(joint - of_a - of_b.T + overall, joint)


def cell_counts(a: Grid, b: Grid) -> Ints:
    first, second = (grid.nearest(grid.feature.numbers()) for grid in (a, b))
    cells = (first * len(b) + second)[(first >= 0) & (second >= 0)]
    return np.bincount(cells, minlength=len(a) * len(b)).reshape(len(a), len(b))


def interaction_strengths(
    predictor: Predictor, rows: Rows, features: Sequence[Feature], query: Query
) -> tuple[list[tuple[int, int]], Floats, Floats]:
    """Pairs of places in `features`, H squared (Friedman and Popescu 2008), and its numerator's root."""

    def centred(values: Floats) -> Floats:
        return values - np.average(values, weights=rows.weights)

    def size(values: Floats) -> float:
        unit = np.abs(values).max() or 1.0
        return float(unit * np.sqrt(np.average((values / unit) ** 2, weights=rows.weights)))

    sweeps = [feature.sweep_over(rows) for feature in features]
    singles = [centred(mean[:, 0]) for mean in predictor.mean(rows, sweeps, query)]
    pairs = list(combinations(range(len(features)), 2))
    h2, strength = np.zeros(len(pairs)), np.zeros(len(pairs))
    for place, (i, j) in enumerate(pairs):
        report_progress("Pairs", place, len(pairs))
        joint = predictor.mean(rows, [sweeps[i] | sweeps[j]], query)[0][:, 0]
        strength[place] = size(_without_rounding(centred(joint) - singles[i] - singles[j], joint))
        if strength[place] and (whole := size(centred(joint))):
            h2[place] = (strength[place] / whole) ** 2
    return pairs, h2, strength


def _without_rounding(interaction: Floats, predictions: Floats) -> Floats:
    """Or an additive model's interaction would be drawn, and ranked, as a pattern of noise."""
    return (
        interaction
        if np.abs(interaction).max() > ROUNDING * np.abs(predictions).max()
        else np.zeros_like(interaction)
    )
