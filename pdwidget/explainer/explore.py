"""What the widget shows around an enlarged panel, a brushed set of rows and clustered ICE lines."""

from dataclasses import replace
from typing import Any

import numpy as np

from pdwidget.charts.panel import Bars, Observed
from pdwidget.common import limits
from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.errors import check_count
from pdwidget.common.methods import METHODS
from pdwidget.data import bins
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, point_texts
from pdwidget.data.table import matrix
from pdwidget.effects.clusters import nearest_clusters, shape_clusters
from pdwidget.effects.partial import ice_lines
from pdwidget.effects.rules import Condition, rule, telling_conditions
from pdwidget.explainer.axes import interventions_of, panel_grid
from pdwidget.explainer.queries import resolved, targets_of
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.simplify import merged, whole_panel_grid
from pdwidget.explainer.state import ExplainerState
from pdwidget.results.merge import LevelMerge

MOST_PHRASES = 3
RULE_ROWS = 2_000


def histogram(state: ExplainerState, feature: Any, log: bool = False) -> Bars:
    """Of the rows, or of their weight or exposure. It spans the middle of a column that has far outliers."""
    with state.in_use():
        column = state.feature(feature, has_grid=True)
        if column.categorical:
            raise ValueError(f"feature: {feature!r} has levels, which are counted and have no histogram.")
        edges, counts = bins.histogram(column.ordered(), column.kind == "integer", log)
        if state.weights is not None and len(counts):
            counts = np.histogram(column.numbers(), edges, weights=state.weights)[0]
        return Bars(state.data.weight_name, counts.astype(float), edges)


def observed(state: ExplainerState, feature: Any, settings: Settings) -> Observed | None:
    """y itself, by level or quantile bin. `None` where the curves show nothing that y can be held against."""
    from pdwidget.explainer import diagnostics  # numba and SciPy are slow to import

    with state.in_use():
        query, _ = resolved(state, settings)
        is_change = settings.centred or all(METHODS[name].contrast for name in settings.methods)
        if state.outcome is None or is_change or not query.scale.observable or query.width > 1:
            return None
        grid = panel_grid(state, state.feature(feature, has_grid=True), settings).grid
        return diagnostics.observed(state, grid, query, settings)


def set_apart(state: ExplainerState, positions: Ints, among: Ints) -> list[str]:
    """What tells the rows at `positions` from the rest of `among`. Empty if nothing beats chance."""
    with state.in_use():
        among = np.union1d(among, positions).astype(np.intp)
        chosen, (X, categorical) = np.isin(among, positions), _numbers(state.features, among)
        return [
            f"{_words(condition, state.features)} ({_shares(condition.holds(X), chosen)})"
            for condition in telling_conditions(X, categorical, chosen)[:MOST_PHRASES]
        ]


def clusters(
    state: ExplainerState, feature: Any, settings: Settings, ice: Floats, k: int
) -> tuple[Ints, list[str]]:
    """
    Up to `k` clusters of the first model's and class's lines, by shape. Lines that are all parallel make one.
    The drawn lines are too few to single out one feature of dozens, so the rules are learnt on more rows.
    Returns each line's cluster, where 0 is the largest, and each cluster's rule.
    """
    check_count("k", k, 1, limits.GROUPS)
    with state.in_use():
        labels = shape_clusters(ice, k, state.seed)
        if not labels.any():
            return labels, ["all rows"]
        own, rows = (
            state.feature(feature, has_grid=True),
            state.some_rows(RULE_ROWS, "rules", by_weight=False),
        )
        grid, query = panel_grid(state, own, settings).grid, resolved(state, settings)[0]
        at = interventions_of(state, settings)[0].beside(own)
        (cube,) = ice_lines(state.models[0].predictor, at.applied(rows), [grid], query)
        nearest = nearest_clusters(ice, labels, cube[:, :, 0])
        others = [column for column in state.features if column is not own]
        X, categorical = _numbers(others, rows.positions)
        rules = [_rule_words(X, categorical, nearest == label, others) for label in range(labels.max() + 1)]
        return labels, rules


def _rule_words(X: Floats, categorical: Bools, chosen: Bools, columns: list[Feature]) -> str:
    """A rule that has exceptions says how well it holds."""
    if not (conditions := rule(X, categorical, chosen)):
        return "no simple rule"
    words = " and ".join(_words(condition, columns) for condition in conditions)
    holds = np.all([condition.holds(X) for condition in conditions], axis=0)
    return words if (holds == chosen).all() else f"{words} ({_shares(holds, chosen)})"


def _shares(holds: Bools, chosen: Bools) -> str:
    return f"{holds[chosen].mean():.0%} of these, {holds[~chosen].mean():.0%} of the rest"


def _numbers(columns: list[Feature], positions: Ints) -> tuple[Floats, Bools]:
    X = matrix(columns, positions) if columns else np.empty((len(positions), 0))
    return X, np.array([column.categorical for column in columns], dtype=bool)


def _words(condition: Condition, columns: list[Feature]) -> str:
    column, threshold = columns[condition.column], condition.threshold
    if threshold is None:
        levels = " or ".join(column.levels.texts[code] for code in condition.levels)
        return f"{column.title} is {'not ' * condition.negated}{levels or 'missing'}"
    if column.kind == "integer" and column.extent == (0, 1):
        return f"{column.title} is {int(not condition.negated)}"
    if column.kind == "date":
        ordered = column.ordered()
        (text,) = point_texts(Grid(column, ordered[ordered <= threshold][-1:]))
    else:
        text = f"{np.floor(threshold) if column.kind == 'integer' else threshold:.15g}"
    return (
        f"{column.title} {'≤' if condition.negated else '>'} {text}{' days' * (column.holds == 'durations')}"
    )


def level_merges(state: ExplainerState, feature: Any, settings: Settings) -> LevelMerge:
    """Of all of a feature's levels, drawn or not, for the first model and class. It starts no refit."""
    with state.in_use():
        target = targets_of(state, resolved(state, settings)[0])[0]
        own = whole_panel_grid(state, state.feature(feature, has_grid=True))
        return merged(state, state.models[0], own, replace(settings, target=target, method="pd"))
