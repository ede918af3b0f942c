"""Assembles `Curves`: picks the features, then gathers each panel's lines and bands."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from pdwidget.charts.panel import Line, Panel
from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached
from pdwidget.common.contrasts import ratios
from pdwidget.common.errors import listing
from pdwidget.common.methods import METHODS
from pdwidget.common.progress import warn
from pdwidget.data.column import Column
from pdwidget.data.feature import Feature
from pdwidget.data.groups import Group, groups_of
from pdwidget.effects.correlation import CORRELATION_ROWS, Correlations
from pdwidget.effects.partial import ice_lines
from pdwidget.explainer.axes import PanelGrid, by_feature, group_rows, panel_grids
from pdwidget.explainer.band_kinds import band_kind
from pdwidget.explainer.estimates import Estimand, is_estimated
from pdwidget.explainer.provisional import provisional_rows, roughly_ranked
from pdwidget.explainer.queries import resolved, targets_of
from pdwidget.explainer.rankings import is_ranked, strongest
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.explainer.size import check_size
from pdwidget.explainer.state import ExplainerState
from pdwidget.explainer.uncertainty import band_of, draws_of, early_counts, show_early
from pdwidget.explainer.values import interventions_of
from pdwidget.inference.contrasts import contrast
from pdwidget.inference.intervals import interval, zero_p_values
from pdwidget.models.query import Query
from pdwidget.results.curves import Curves


def curves(
    state: ExplainerState,
    settings: Settings,
    on_partial: Callable[[Curves], None] | None = None,
    on_provisional: Callable[[Curves], None] | None = None,
) -> Curves:
    query, measure = resolved(state, settings)
    kind = band_kind(state, settings)
    by = None if settings.by is None else state.table.feature(settings.by, "by")
    groups = [] if by is None else _groups(state, by)
    estimands = _estimands(state, settings, query, groups)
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
    most_rows = on_provisional and provisional_rows(state, settings, len(plain))

    def offer(coming: list[Feature]) -> None:
        rough, names = [replace(own, most_rows=most_rows) for own in plain], [own.name for own in coming]
        grids = panel_grids(state, coming, settings)
        panels, _ = _panels(state, replace(settings, ice=False), rough, grids)
        if on_provisional:
            on_provisional(replace(result, panels=(*result.panels, *panels), pending=tuple(names)))

    if most_rows and settings.features is None:
        drawable = _drawable(state, query)
        if not is_ranked(state, settings.rank, drawable):
            with suppress(Exception):  # a fault that matters comes again with all the rows
                offer(roughly_ranked(state, drawable)[: settings.nvars])
    features = chosen_features(state, settings, query)
    axes = panel_grids(state, features, settings)
    result = replace(result, measure=replace(measure, notes=(*measure.notes, *state.table.notes(features))))
    # A fast route gives every panel of partial dependence in about the time of one.
    is_quick = state.route != "predict" and all(METHODS[name].pointwise for name in settings.methods)
    step = len(axes) if is_quick or not (on_partial or most_rows) else 1
    for done in range(step, len(axes) + 1, step):
        if most_rows and not all(
            is_estimated(own, axes[done - 1].grid) for own in _beside(plain, [axes[done - 1]])
        ):
            with suppress(Exception):
                offer(features[done - 1 :])
        panels, _ = _panels(state, settings, estimands, axes[done - step : done])
        result = replace(
            result, panels=(*result.panels, *panels), pending=tuple(c.name for c in features[done:])
        )
        if on_partial and (result.pending or kind):
            on_partial(result)
    _require_ratios(result)
    if not kind:
        return result

    def with_bands(refits: int) -> Curves:
        panels, fewest = _panels(state, settings, estimands, axes, kind, refits)
        return replace(result, panels=tuple(panels), band=band_of(state, settings, kind, refits, fewest))

    if on_partial:
        counts = early_counts(state, kind, settings.refits)
        show_early(counts, settings.refits, lambda count: on_partial(with_bands(count)))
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
        Estimand(model, query, method, settings.cut if METHODS[method].twins else None, group, at)
        for model, group, at, method in product(
            state.models, splits, interventions_of(state, settings), settings.methods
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


def _beside(estimands: list[Estimand], axes: list[PanelGrid]) -> dict[Estimand, list[int]]:
    """Each with the places of its panels. The panel of a column that `at` sets varies that column instead."""
    places: dict[Estimand, list[int]] = {}
    for estimand, (place, own) in product(estimands, enumerate(axes)):
        at = estimand.at.beside(own.grid.feature) if estimand.at.values else estimand.at
        found = places.setdefault(estimand if at == estimand.at else replace(estimand, at=at), [])
        found += [place] * (place not in found)
    return places


def _drawable(state: ExplainerState, query: Query) -> list[Feature]:
    return [own for own in state.features if not state.why_no_curve(own, query)]


def chosen_features(state: ExplainerState, settings: Settings, query: Query) -> list[Feature]:
    if settings.features is None:
        return strongest(state, settings.rank, _drawable(state, query), settings.nvars)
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
    fewest = refits
    lines: list[list[Line]] = [[] for _ in axes]
    for estimand, places in _beside(estimands, axes).items():
        rows, group, grids = None, estimand.group, [axes[place].grid for place in places]
        if settings.ice and estimand.method == settings.methods[0]:
            rows = estimand.among(state.some_rows(settings.ice_lines, "ice", by_weight=False))
        by_panel = draws_of(state, [estimand], grids, kind, refits)
        cubes = ice_lines(estimand.model.predictor, rows, grids, estimand.query) if rows else None
        for number, (place, draws) in enumerate(zip(places, by_panel, strict=True)):
            own, cube = axes[place], None if cubes is None else cubes[number]
            undivided = cube if settings.is_ratio else None
            if (reference := _reference(own, draws.estimate[0], estimand, settings)) is not None:
                draws = contrast(draws, draws.take(points=[reference]), settings.comparison)
                if undivided is not None:
                    cube = ratios(undivided.swapaxes(1, 2), reference).swapaxes(1, 2)
                elif cube is not None:
                    cube = cube - cube[:, [reference]]
            band = interval(draws, settings.level, simultaneous=settings.simultaneous) if kind else None
            if band:
                fewest = int(band.usable[~np.isnan(band.se)].min(initial=fewest))
            is_tested = kind and settings.simultaneous and reference is not None
            p_flat = zero_p_values(draws) if is_tested else np.full(len(draws.estimate), np.nan)
            counts, rug = group_rows(own.grid, group) if group else (None, None)
            lines[place] += [
                Line(
                    estimate=np.exp(draws.estimate[k]) if draws.logged else draws.estimate[k].copy(),
                    lower=band.lower[k] if band else None,
                    upper=band.upper[k] if band else None,
                    method=estimand.method,
                    group=group.name if group else None,
                    model=estimand.model.name,
                    target=target,
                    ice=None if cube is None else cube[:, :, k],
                    ice_rows=rows.positions if rows else None,
                    undivided_ice=None if undivided is None else undivided[:, :, k],
                    at=estimand.at.name,
                    counts=counts,
                    rug=rug,
                    p_flat=None if np.isnan(p_flat[k]) else float(p_flat[k]),
                )
                for k, target in enumerate(targets_of(state, estimand.query))
            ]
    panels = [
        Panel(
            own.axis,
            tuple(own_lines),
            own.reference,
            _correlated_with(state, own.grid.feature),
            settings.is_ratio,
        )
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
