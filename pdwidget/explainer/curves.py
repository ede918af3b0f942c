"""Assembles `Curves`: picks the features, then gathers each panel's lines and bands."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from pdwidget.charts.panel import Line, Panel
from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached
from pdwidget.common.methods import METHODS
from pdwidget.common.progress import warn
from pdwidget.data.column import Column
from pdwidget.data.feature import Feature
from pdwidget.data.groups import Group, groups_of
from pdwidget.effects.correlation import CORRELATION_ROWS, Correlations
from pdwidget.effects.partial import ice_lines
from pdwidget.explainer.axes import PanelGrid, by_feature, group_rows, panel_grids
from pdwidget.explainer.band_kinds import band_kind
from pdwidget.explainer.estimates import Estimand
from pdwidget.explainer.queries import resolved, targets_of
from pdwidget.explainer.rankings import ranked
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.explainer.size import check_size
from pdwidget.explainer.state import ExplainerState
from pdwidget.explainer.uncertainty import band_of, draws_of, early_counts
from pdwidget.inference.contrasts import contrast
from pdwidget.inference.intervals import interval, zero_p_values
from pdwidget.models.query import Query
from pdwidget.results.curves import Curves


def curves(
    state: ExplainerState, settings: Settings, on_partial: Callable[[Curves], None] | None = None
) -> Curves:
    query, measure = resolved(state, settings)
    kind = band_kind(state, settings)
    by = None if settings.by is None else state.table.feature(settings.by, "by")
    groups = [] if by is None else _groups(state, by)
    estimands = _estimands(state, settings, query, groups)
    check_size(state, settings, query.width)
    features = chosen_features(state, settings, query)
    axes = panel_grids(state, features, settings)
    result = Curves(
        panels=(),
        measure=replace(measure, notes=(*measure.notes, *state.table.notes(features))),
        route=state.route,
        rows=len(state.rows_by(by)),
        total_rows=len(state.table),
        weighted=state.weights is not None,
        by=by.title if by else None,
    )
    # A fast route gives every panel of partial dependence in about the time of one.
    is_quick = state.route != "predict" and all(METHODS[name].pointwise for name in settings.methods)
    step = len(axes) if is_quick or on_partial is None else 1
    for done in range(step, len(axes) + 1, step):
        panels, _ = _panels(state, settings, estimands, axes[done - step : done])
        result = replace(
            result, panels=(*result.panels, *panels), pending=tuple(c.name for c in features[done:])
        )
        if on_partial and (result.pending or kind):
            on_partial(result)
    if not kind:
        return result

    def with_bands(refits: int) -> Curves:
        panels, fewest = _panels(state, settings, estimands, axes, kind, refits)
        return replace(result, panels=tuple(panels), band=band_of(state, settings, kind, refits, fewest))

    if on_partial:
        for count in early_counts(state, kind, settings.refits):
            with suppress(ValueError):  # most of the first few refits may fail, and yet few of all
                on_partial(with_bands(count))
    return with_bands(settings.refits)


def _groups(state: ExplainerState, by: Feature) -> list[Group]:
    weighed = []
    for group in groups_of(by):
        if group.among(state.rows_by(by)).total_weight:
            weighed.append(group)
        else:
            warn(f"by: no row in the group {group.name!r} has any weight, so it is left out.")
    return weighed


def _estimands(
    state: ExplainerState, settings: Settings, query: Query, groups: list[Group]
) -> list[Estimand]:
    splits: Sequence[Group | None] = groups if groups else (None,)
    return [
        Estimand(model, query, method, settings.cut if METHODS[method].twins else None, group)
        for model, group, method in product(state.models, splits, settings.methods)
    ]


def chosen_features(state: ExplainerState, settings: Settings, query: Query) -> list[Feature]:
    if settings.features is None:
        drawable = [own for own in ranked(state, settings.rank) if not state.why_no_curve(own, query)]
        return drawable[: settings.nvars]
    grids = by_feature(state, settings.grid, "grid")
    named = dict.fromkeys(state.table.feature(name, "features") for name in as_list(settings.features))
    features = [state.feature(own.name, "features", has_grid=own in grids) for own in named]
    for feature in features:
        if reason := state.why_no_curve(feature, query):
            raise ValueError(f"features: {reason}")
    return features


def _panels(
    state: ExplainerState,
    settings: Settings,
    estimands: list[Estimand],
    axes: list[PanelGrid],
    kind: str | None = None,
    refits: int = 0,
) -> tuple[list[Panel], int]:
    """Also the fewest replicates that any point's band comes from."""
    grids, fewest = [own.grid for own in axes], refits
    lines: list[list[Line]] = [[] for _ in axes]
    for estimand in estimands:
        rows, group = None, estimand.group
        if settings.ice and estimand.method == settings.methods[0]:
            rows = estimand.among(state.some_rows(settings.ice_lines, "ice", by_weight=False))
        by_panel = draws_of(state, [estimand], grids, kind, refits)
        cubes = ice_lines(estimand.model.predictor, rows, grids, estimand.query) if rows else None
        for place, (own, draws) in enumerate(zip(axes, by_panel, strict=True)):
            cube = None if cubes is None else cubes[place]
            if (reference := _reference(own, draws.estimate[0], estimand, settings)) is not None:
                draws = contrast(draws, draws.take(points=[reference]))
                cube = None if cube is None else cube - cube[:, [reference]]
            band = interval(draws, settings.level, simultaneous=settings.simultaneous) if kind else None
            if band:
                fewest = int(band.usable[~np.isnan(band.se)].min(initial=fewest))
            is_tested = kind and settings.simultaneous and reference is not None
            p_flat = zero_p_values(draws) if is_tested else np.full(len(draws.estimate), np.nan)
            counts, rug = group_rows(own.grid, group) if group else (None, None)
            lines[place] += [
                Line(
                    estimate=draws.estimate[k].copy(),
                    lower=band.lower[k] if band else None,
                    upper=band.upper[k] if band else None,
                    method=estimand.method,
                    group=group.name if group else None,
                    model=estimand.model.name,
                    target=target,
                    ice=None if cube is None else cube[:, :, k],
                    ice_rows=rows.positions if rows else None,
                    counts=counts,
                    rug=rug,
                    p_flat=None if np.isnan(p_flat[k]) else float(p_flat[k]),
                )
                for k, target in enumerate(targets_of(state, estimand.query))
            ]
    panels = [
        Panel(own.axis, tuple(own_lines), own.reference, _correlated_with(state, own.grid.feature))
        for own, own_lines in zip(axes, lines, strict=True)
    ]
    return panels, fewest


def _reference(own: PanelGrid, estimate: Floats, estimand: Estimand, settings: Settings) -> int | None:
    """A contrast always has one. Unless the user named it, it is the first point that has an estimate."""
    if own.reference is None and not METHODS[estimand.method].contrast:
        return None
    given = ~np.isnan(estimate)
    if own.reference is not None and given[own.reference]:
        return own.reference
    if isinstance(settings.center, Mapping) and own.axis.feature in settings.center and given.any():
        raise ValueError(
            f"center: {estimand.method!r} has no estimate at the reference value of {own.axis.feature!r}, "
            "because too few rows are near it. Choose a more usual value."
        )
    return int(np.argmax(given))


def _correlated_with(state: ExplainerState, feature: Feature) -> str | None:
    def compute() -> Column | None:
        rows = state.some_rows(CORRELATION_ROWS, "ties", by_weight=False)
        return cached("correlations", lambda: Correlations(state.features, rows.positions)).of(feature)

    other = cached(("correlated with", feature), compute)
    return other.title if other else None
