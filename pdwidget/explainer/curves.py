"""Assembles `Curves`: picks the features, then gathers each panel's lines and bands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from pdwidget.charts.panel import Line, Panel
from pdwidget.common import limits
from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.cache import cached
from pdwidget.common.methods import METHODS
from pdwidget.common.progress import report, warn
from pdwidget.data.column import Column
from pdwidget.data.feature import Feature
from pdwidget.data.grid import SHOWN_LEVELS
from pdwidget.data.groups import Group, groups_of
from pdwidget.effects.correlation import CORRELATION_ROWS, Correlations
from pdwidget.effects.partial import ice_lines
from pdwidget.explainer.axes import PanelGrid, by_feature, group_rows, panel_grids
from pdwidget.explainer.estimates import Estimand, estimates, refit_estimates
from pdwidget.explainer.member import Member
from pdwidget.explainer.queries import overall_query, resolved, targets_of
from pdwidget.explainer.rankings import ranked
from pdwidget.explainer.settings import DEFAULT_POINTS, Settings, as_list
from pdwidget.explainer.state import ExplainerState
from pdwidget.inference.resampling import half_widths
from pdwidget.models.query import Query
from pdwidget.results.curves import Curves
from pdwidget.results.measure import Band


@dataclass(frozen=True)
class Series:
    """What one line in every panel is of; or one line per target, where several are drawn."""

    member: Member
    estimand: Estimand
    has_ice: bool


def curves(
    state: ExplainerState, settings: Settings, on_partial: Callable[[Curves], None] | None = None
) -> Curves:
    query, measure = resolved(state, settings)
    if settings.band_kind and state.why_no_bands:
        raise ValueError(f"bands: {state.why_no_bands}")
    by = None if settings.by is None else state.table.feature(settings.by, "by")
    groups = [] if by is None else _groups(state, by)
    series = _series(state, settings, query, groups)
    features = _chosen(state, settings, series, query.width)
    axes = panel_grids(state, features, settings)
    result = Curves(
        panels=(),
        measure=measure,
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
        panels = _panels(state, settings, query, series, axes[done - step : done])
        result = replace(
            result, panels=(*result.panels, *panels), pending=tuple(c.name for c in features[done:])
        )
        if on_partial and (result.pending or settings.band_kind):
            on_partial(result)
    return _with_bands(state, settings, series, axes, result) if settings.band_kind else result


def _groups(state: ExplainerState, by: Feature) -> list[Group]:
    weighed = []
    for group in groups_of(by):
        if group.among(state.rows_by(by)).total_weight:
            weighed.append(group)
        else:
            warn(f"by: no row in the group {group.name!r} has any weight, so it is left out.")
    return weighed


def _series(state: ExplainerState, settings: Settings, query: Query, groups: list[Group]) -> list[Series]:
    splits: Sequence[Group | None] = groups if groups else (None,)
    return [
        Series(
            member,
            Estimand(query, method, settings.cut if METHODS[method].twins else None, group),
            has_ice=settings.ice and method == settings.methods[0],
        )
        for member, group, method in product(state.members, splits, settings.methods)
    ]


def _chosen(state: ExplainerState, settings: Settings, series: list[Series], targets: int) -> list[Feature]:
    """The size is checked first, because a ranking can take a while."""
    grids = by_feature(state, settings.grid, "grid")
    if settings.features is None:
        features, count = state.features, settings.nvars
    else:
        names = as_list(settings.features)
        if not 0 < len(names) <= limits.PANELS:
            raise ValueError(
                f"features has {len(names):,} names. It needs one, and the limit is {limits.PANELS:,}."
            )
        named = dict.fromkeys(state.table.feature(name, "features") for name in names)
        features = [state.feature(own.name, "features", has_grid=own in grids) for own in named]
        count = len(features)

    def most_points(feature: Feature) -> int:
        if hasattr(grids.get(feature), "__len__"):
            return min(len(grids[feature]), limits.GRID_POINTS)
        if feature.categorical:
            return min(len(feature.levels.values), SHOWN_LEVELS)
        return DEFAULT_POINTS if isinstance(settings.grid, Mapping) else settings.grid

    ice = min(settings.ice_lines, len(state.rows)) * len(state.members) if settings.ice else 0
    points = sum(sorted(map(most_points, features))[-count:]) * (len(series) + ice) * targets
    if points > limits.DRAWN_POINTS:
        raise ValueError(
            f"These settings would draw up to {points:,} points, and the limit is {limits.DRAWN_POINTS:,}. "
            "Lower nvars, grid or ice_lines."
        )
    return ranked(state, settings.rank)[:count] if settings.features is None else features


def _centred(values: Floats, reference: int | None) -> Floats:
    """Along the points, which are the last axis but one."""
    return values if reference is None else values - values[..., reference, None, :]


def _panels(
    state: ExplainerState, settings: Settings, query: Query, series: list[Series], axes: list[PanelGrid]
) -> list[Panel]:
    grids = [own.grid for own in axes]
    lines: list[list[Line]] = [[] for _ in axes]
    for one in series:
        fit, estimand = one.member.fit, one.estimand
        rows = (
            estimand.among(state.some_rows(settings.ice_lines, "ice", by_weight=False))
            if one.has_ice
            else None
        )
        group = estimand.group.name if estimand.group else None
        means = estimates(state, fit, grids, estimand)
        cubes = ice_lines(fit.predictor, rows, grids, query) if rows else None
        for place, own in enumerate(axes):
            reference = _reference(own, means[place], estimand, settings)
            mean = _centred(means[place], reference)
            cube = None if cubes is None else _centred(cubes[place], reference)
            counts, rug = group_rows(own.grid, estimand.group) if estimand.group else (None, None)
            lines[place] += [
                Line(
                    estimate=mean[:, k],
                    method=estimand.method,
                    group=group,
                    model=one.member.name,
                    target=target,
                    ice=None if cube is None else cube[:, :, k],
                    ice_rows=rows.positions if rows else None,
                    counts=counts,
                    rug=rug,
                )
                for k, target in enumerate(targets_of(state, query))
            ]
    return [
        Panel(own.axis, tuple(own_lines), own.reference, _correlated_with(state, own.grid.feature))
        for own, own_lines in zip(axes, lines, strict=True)
    ]


def _reference(own: PanelGrid, estimate: Floats, estimand: Estimand, settings: Settings) -> int | None:
    """A contrast always has one. Unless the user named it, it is the first point that has an estimate."""
    if own.reference is None and not METHODS[estimand.method].contrast:
        return None
    given = ~np.isnan(estimate[:, 0])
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


def _lone_levels(own: PanelGrid) -> Bools:
    """A level's only row has nothing to vary against, so its refits can agree exactly."""
    is_level = own.grid.feature.categorical | np.isnan(own.grid.numbers)
    return np.asarray(is_level & (own.axis.counts == 1))


def _with_bands(
    state: ExplainerState, settings: Settings, series: list[Series], axes: list[PanelGrid], result: Curves
) -> Curves:
    kind, grids = str(settings.band_kind), [own.grid for own in axes]
    lines = [list(panel.lines) for panel in result.panels]
    fewest, any_band, overall = settings.refits, False, overall_query(state)
    for number, one in enumerate(series):
        fits, estimand = state.refits(one.member, kind, settings.refits, overall), one.estimand
        by_refit = []
        for fit in fits:
            by_refit.append(refit_estimates(state, fit, grids, estimand))
            report("Bands", len(by_refit), len(fits))
        for place, full in enumerate(estimates(state, one.member.fit, grids, estimand)):
            reference = _reference(axes[place], full, estimand, settings)
            stacked = _centred(np.array([own[place] for own in by_refit]), reference)
            widths, usable = half_widths(kind, stacked, len(state.table), settings.level)
            any_band |= not np.isnan(widths).all()
            widths[_lone_levels(axes[place])] = np.nan
            fewest = int(usable[~np.isnan(full + widths)].min(initial=fewest))
            low, high = estimand.query.scale.bounds if METHODS[estimand.method].bounded else (-np.inf, np.inf)
            bounds = (low, high) if reference is None else (low - high, high - low)
            for k, width in enumerate(widths.T):
                line = lines[place][at := number * estimand.query.width + k]
                lower, upper = (np.clip(line.estimate + side * width, *bounds) for side in (-1, 1))
                lines[place][at] = replace(line, lower=lower, upper=upper)
    if not any_band:
        raise ValueError(
            "bands: too few refits could give these curves. If you passed refit=, it must return a model "
            f"that has the scale {result.scale!r}."
        )
    panels = tuple(replace(panel, lines=tuple(own)) for panel, own in zip(result.panels, lines, strict=True))
    return replace(result, panels=panels, band=Band(kind, settings.level, settings.refits, fewest))
