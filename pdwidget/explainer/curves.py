"""Assembles `Curves`: picks the features, and offers their panels and then their bands as they come."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from pdwidget.charts.panel import Panel
from pdwidget.common.cache import cached
from pdwidget.common.errors import listing
from pdwidget.common.methods import METHODS
from pdwidget.common.progress import warn
from pdwidget.data.feature import Feature
from pdwidget.effects.effect_size import ROUGH_POINTS, rough_effects
from pdwidget.explainer.axes import by_feature, interventions_of, panel_grids
from pdwidget.explainer.estimates import Estimand, is_estimated
from pdwidget.explainer.panels import check_size, panel_places, panels_of
from pdwidget.explainer.queries import overall_query, resolved, with_notes
from pdwidget.explainer.rankings import is_ranked, strongest
from pdwidget.explainer.settings import DEFAULT_POINTS, Settings, as_list
from pdwidget.explainer.state import ExplainerState
from pdwidget.explainer.uncertainty import band_kind, band_of, early_counts, show_early
from pdwidget.models.query import Query
from pdwidget.results.curves import Curves

# What a slow model can afford before its exact curves: about as many rows as six calls on the sample.
RANKING_SHARE, CURVES_SHARE = 2, 4  # predictions, for each row of the sample
MOST_ROWS = 1_000  # of the sample that count
LEAST_ROWS = 3


def curves(
    state: ExplainerState, settings: Settings, on_partial: Callable[[Curves], None] | None = None
) -> Curves:
    query, measure = resolved(state, settings)
    kind = band_kind(state, settings)
    by = None if settings.by is None else state.table.feature(settings.by, "by")
    estimands = _estimands(state, settings, query)
    check_size(state, settings, query.width)
    if measure.scale == "hazard" and not settings.is_ratio:
        reference = "that of the mean row" if state.route == "linear" else "the rows' geometric mean"
        measure = replace(measure, notes=(f"hazards are relative to {reference}", *measure.notes))
    result = Curves(
        panels=(),
        measure=measure,
        route=state.route,
        rows=len(state.rows_by(by)),
        total_rows=len(state.table),
        weighted=state.weights is not None,
        by=by.title if by else None,
    )
    plain = [own for own in estimands if own.method == "pd"]
    most_rows = on_partial and _provisional_rows(state, settings, len(plain))
    provisional: list[Panel] = []

    def offer(coming: Sequence[Feature], is_slow: bool) -> None:
        """The panels so far. Once those to come have had provisional ones, they keep them."""
        nonlocal provisional
        is_wanted, provisional = coming and (is_slow or provisional), []
        if is_wanted:
            rough = [replace(own, most_rows=most_rows) for own in plain]
            with suppress(Exception):  # a fault that matters comes again with all the rows
                grids = panel_grids(state, list(coming), settings)
                provisional, _ = panels_of(state, replace(settings, ice=False), rough, grids)
        if on_partial and (result.panels or provisional):
            names = tuple(own.name for own in coming)
            on_partial(replace(result, pending=names, provisional=tuple(provisional)))

    if most_rows and settings.features is None:
        drawable = state.drawable(query)
        if not is_ranked(state, settings.rank, drawable):
            with suppress(Exception):
                offer(_roughly_ranked(state, drawable)[: settings.nvars], is_slow=True)
    features = chosen_features(state, settings, query)
    axes = panel_grids(state, features, settings)
    result = replace(result, measure=with_notes(state, measure, features))
    # A fast route gives every panel of partial dependence in about the time of one.
    is_quick = state.route != "predict" and all(METHODS[name].pointwise for name in settings.methods)
    step = len(axes) if is_quick or not on_partial else 1
    for done in range(0, len(axes), step):
        some = axes[done : done + step]
        is_known = not most_rows or all(is_estimated(own, some[0].grid) for own in panel_places(plain, some))
        offer(features[done:], is_slow=not is_known)
        result = replace(result, panels=(*result.panels, *panels_of(state, settings, estimands, some)[0]))
    if kind:
        offer((), is_slow=False)
    _require_ratios(result)
    if not kind:
        return result

    def with_bands(refits: int) -> Curves:
        panels, fewest = panels_of(state, settings, estimands, axes, kind, refits)
        return replace(result, panels=tuple(panels), band=band_of(state, settings, kind, refits, fewest))

    if on_partial:
        counts = early_counts(state, kind, settings.refits)
        show_early(counts, settings.refits, lambda count: on_partial(with_bands(count)))
    return with_bands(settings.refits)


def _estimands(state: ExplainerState, settings: Settings, query: Query) -> list[Estimand]:
    return [
        Estimand(model, query, method, settings.cut if METHODS[method].twins else None, group, at)
        for model, group, at, method in product(
            state.models, state.groups(settings.by), interventions_of(state, settings), settings.methods
        )
    ]


def _require_ratios(result: Curves) -> None:
    if result.contrast != "ratio":
        return
    lines = {
        panel.axis.feature: [own for own in panel.lines if own.method == "pd"] for panel in result.panels
    }
    if all(np.isnan(line.estimate).all() for line in result.lines):
        raise ValueError(
            "contrast: a ratio needs two positive means, and no curve has them. Use 'difference'."
        )
    if lacking := [name for name, own in lines.items() if any(np.isnan(line.estimate).any() for line in own)]:
        warn(f"contrast: a ratio needs two positive means, so parts of {listing(lacking)} are left empty.")


def chosen_features(state: ExplainerState, settings: Settings, query: Query) -> list[Feature]:
    if settings.features is None:
        return strongest(state, settings.rank, state.drawable(query), settings.nvars)
    grids = by_feature(state, settings.grid, "grid")
    features = [
        state.feature(own.name, "features", has_grid=own in grids) for own in state.named(settings.features)
    ]
    for feature in features:
        state.require_curve(feature, query, "features")
    return features


def _provisional_rows(state: ExplainerState, settings: Settings, series: int) -> int | None:
    """For each of so many series in a panel. `None` where the exact curves would come about as soon."""
    if state.route != "predict" or "pd" not in settings.methods:
        return None
    chosen = settings.nvars if settings.features is None else len(as_list(settings.features))
    points = settings.grid if isinstance(settings.grid, int) else DEFAULT_POINTS
    rows = _affordable(state, CURVES_SHARE, min(chosen, len(state.features)) * points * series)
    return rows if 4 * rows * series <= len(state.rows) else None


def _roughly_ranked(state: ExplainerState, features: Sequence[Feature]) -> list[Feature]:
    def compute() -> list[Feature]:
        count = _affordable(state, RANKING_SHARE, ROUGH_POINTS * len(features))
        rows, query = state.some_rows(count, "effect"), overall_query(state)
        sizes = [rough_effects(own.predictor.stacked, rows, features, query) for own in state.models]
        return [features[at] for at in np.argsort(-np.mean(sizes, axis=0), kind="stable")]

    return cached(("rough ranking", tuple(features)), compute)


def _affordable(state: ExplainerState, share: int, points: int) -> int:
    return max(share * min(len(state.rows), MOST_ROWS) // points, LEAST_ROWS)
