"""What a slow model can afford before its exact curves: about as many rows as six calls on the sample."""

from collections.abc import Sequence

import numpy as np

from pdwidget.common.cache import cached
from pdwidget.data.feature import Feature
from pdwidget.effects.effect_size import ROUGH_POINTS, rough_effects
from pdwidget.explainer.queries import overall_query
from pdwidget.explainer.settings import DEFAULT_POINTS, Settings, as_list
from pdwidget.explainer.state import ExplainerState

RANKING_SHARE, CURVES_SHARE = 2, 4  # predictions, for each row of the sample
MOST_ROWS = 1_000  # of the sample that count
LEAST_ROWS = 3


def provisional_rows(state: ExplainerState, settings: Settings, series: int) -> int | None:
    """For each of so many series in a panel. `None` where the exact curves would come about as soon."""
    if state.route != "predict" or "pd" not in settings.methods:
        return None
    chosen = settings.nvars if settings.features is None else len(as_list(settings.features))
    points = settings.grid if isinstance(settings.grid, int) else DEFAULT_POINTS
    rows = _affordable(state, CURVES_SHARE, min(chosen, len(state.features)) * points * series)
    return rows if 4 * rows * series <= len(state.rows) else None


def roughly_ranked(state: ExplainerState, features: Sequence[Feature]) -> list[Feature]:
    def compute() -> list[Feature]:
        count = _affordable(state, RANKING_SHARE, ROUGH_POINTS * len(features))
        rows, query = state.some_rows(count, "effect"), overall_query(state)
        sizes = [rough_effects(own.predictor.stacked, rows, features, query) for own in state.models]
        return [features[at] for at in np.argsort(-np.mean(sizes, axis=0), kind="stable")]

    return cached(("rough ranking", tuple(features)), compute)


def _affordable(state: ExplainerState, share: int, points: int) -> int:
    return max(share * min(len(state.rows), MOST_ROWS) // points, LEAST_ROWS)
