"""Assembles `Curves`: picks the features, then gathers each panel's lines and bands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from pdwidget.charts.panel import Line, Panel
from pdwidget.common import limits
from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.methods import METHODS
from pdwidget.common.progress import report, warn
from pdwidget.data.column import Column
from pdwidget.data.grid import SHOWN_LEVELS
from pdwidget.data.groups import groups_of
from pdwidget.effects.correlation import CORRELATION_ROWS, Correlations
from pdwidget.explainer.axes import Layout, by_position, layouts_of
from pdwidget.explainer.estimates import Estimand, Group, estimates, ice_lines, refit_estimates
from pdwidget.explainer.member import Member
from pdwidget.explainer.questions import Question, overall_query, question
from pdwidget.explainer.rankings import ranked
from pdwidget.explainer.settings import DEFAULT_POINTS, Settings, as_list
from pdwidget.explainer.state import ExplainerState
from pdwidget.inference.resampling import half_widths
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
    asked = question(state, settings)
    if settings.band_kind and state.why_no_bands:
        raise ValueError(f"bands: {state.why_no_bands}")
    by = None if settings.by is None else state.table.column(settings.by, "by")
    groups = [] if by is None else _groups(state, by)
    series = _series(state, settings, asked, groups)
    columns = _chosen(state, settings, series, len(asked.targets))
    layouts = layouts_of(state, columns, settings)
    result = Curves(
        panels=(),
        measure=asked.measure,
        route=state.route,
        rows=len(groups[0].sample if groups else state.rows),
        total_rows=len(state.table),
        weighted=state.weights is not None,
        by=by.title if by else None,
    )
    # A fast route gives every panel of partial dependence in about the time of one.
    is_quick = state.route != "predict" and all(METHODS[name].pointwise for name in settings.methods)
    step = len(layouts) if is_quick or on_partial is None else 1
    for done in range(step, len(layouts) + 1, step):
        panels = _panels(state, settings, asked, series, layouts[done - step : done])
        result = replace(
            result, panels=(*result.panels, *panels), pending=tuple(c.name for c in columns[done:])
        )
        if on_partial and (result.pending or settings.band_kind):
            on_partial(result)
    return _with_bands(state, settings, series, layouts, result) if settings.band_kind else result


def _groups(state: ExplainerState, by: Column) -> list[Group]:
    def compute() -> list[Group]:
        found = groups_of(by)
        sample = state.sample_by(found)
        return [Group(found, number, sample) for number in range(len(found.names))]

    weighed = []
    for group in state.kept(("groups", by.position), compute):
        if group.among(group.sample).total_weight:
            weighed.append(group)
        else:
            warn(f"by: no row in the group {group.name!r} has any weight, so it is left out.")
    return weighed


def _series(state: ExplainerState, settings: Settings, asked: Question, groups: list[Group]) -> list[Series]:
    splits: Sequence[Group | None] = groups if groups else (None,)
    return [
        Series(
            member,
            Estimand(asked.query, method, settings.cut if METHODS[method].twins else None, group),
            has_ice=settings.ice and method == settings.methods[0],
        )
        for member, group, method in product(state.members, splits, settings.methods)
    ]


def _chosen(state: ExplainerState, settings: Settings, series: list[Series], targets: int) -> list[Column]:
    """The size is checked first, because a ranking can take a while."""
    grids = by_position(state, settings.grid, "grid")
    if settings.features is None:
        columns, count = state.features, settings.nvars
    else:
        names = as_list(settings.features)
        if not 0 < len(names) <= limits.PANELS:
            raise ValueError(
                f"features has {len(names):,} names. It needs one, and the limit is {limits.PANELS:,}."
            )
        positions = dict.fromkeys(state.table.position(name, "features") for name in names)
        columns = [state.feature(state.table.names[at], "features", has_grid=at in grids) for at in positions]
        count = len(columns)

    def most_points(column: Column) -> int:
        if hasattr(grids.get(column.position), "__len__"):
            return min(len(grids[column.position]), limits.GRID_POINTS)
        if column.categorical:
            return min(len(column.levels.values), SHOWN_LEVELS)
        return DEFAULT_POINTS if isinstance(settings.grid, Mapping) else settings.grid

    ice = min(settings.ice_lines, len(state.rows)) * len(state.members) if settings.ice else 0
    points = sum(sorted(map(most_points, columns))[-count:]) * (len(series) + ice) * targets
    if points > limits.DRAWN_POINTS:
        raise ValueError(
            f"These settings would draw up to {points:,} points, and the limit is {limits.DRAWN_POINTS:,}. "
            "Lower nvars, grid or ice_lines."
        )
    return ranked(state, settings.rank)[:count] if settings.features is None else columns


def _centred(values: Floats, reference: int | None) -> Floats:
    """Along the points, which are the last axis but one."""
    return values if reference is None else values - values[..., reference, None, :]


def _panels(
    state: ExplainerState, settings: Settings, asked: Question, series: list[Series], layouts: list[Layout]
) -> list[Panel]:
    grids = [own.grid for own in layouts]
    lines: list[list[Line]] = [[] for _ in layouts]
    for one in series:
        fit, estimand = one.member.fit, one.estimand
        rows = estimand.among(state.some_rows(settings.ice_lines, "ice")) if one.has_ice else None
        group = estimand.group.name if estimand.group else None
        means = estimates(state, fit, grids, estimand)
        cubes = ice_lines(state, fit, rows, grids, asked.query) if rows else None
        for place, own in enumerate(layouts):
            reference = _reference(own, means[place], estimand, settings)
            mean = _centred(means[place], reference)
            if reference is None:
                mean = np.clip(mean, *asked.query.scale.bounds)
            cube = None if cubes is None else _centred(cubes[place], reference)
            lines[place] += [
                Line(
                    estimate=mean[:, k],
                    method=estimand.method,
                    group=group,
                    model=one.member.name,
                    target=target,
                    ice=None if cube is None else cube[:, :, k],
                    ice_rows=rows.positions if rows else None,
                )
                for k, target in enumerate(asked.targets)
            ]
    return [
        Panel(own.axis, tuple(own_lines), own.reference, _correlated_with(state, own.grid.column))
        for own, own_lines in zip(layouts, lines, strict=True)
    ]


def _reference(own: Layout, estimate: Floats, estimand: Estimand, settings: Settings) -> int | None:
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


def _correlated_with(state: ExplainerState, column: Column) -> str | None:
    ties = state.kept(
        "ties", lambda: Correlations(state.features, state.some_rows(CORRELATION_ROWS, "ties").positions)
    )
    other = state.kept(("tie", column.position), lambda: ties.of(column))
    return other.title if other else None


def _lone_levels(own: Layout) -> Bools:
    """A level's only row has nothing to vary against, so its refits can agree exactly."""
    is_level = own.grid.column.categorical | np.isnan(own.grid.numbers)
    return np.asarray(is_level & (own.axis.counts == 1))


def _with_bands(
    state: ExplainerState, settings: Settings, series: list[Series], layouts: list[Layout], result: Curves
) -> Curves:
    kind, grids = str(settings.band_kind), [own.grid for own in layouts]
    lines = [list(panel.lines) for panel in result.panels]
    fewest, any_band, overall = settings.refits, False, overall_query(state)
    for number, one in enumerate(series):
        fits, estimand = state.refits(one.member, kind, settings.refits, overall), one.estimand
        by_refit = []
        for fit in fits:
            by_refit.append(refit_estimates(state, fit, grids, estimand))
            report("Bands", len(by_refit), len(fits))
        for place, full in enumerate(estimates(state, one.member.fit, grids, estimand)):
            reference = _reference(layouts[place], full, estimand, settings)
            stacked = _centred(np.array([own[place] for own in by_refit]), reference)
            widths, usable = half_widths(kind, stacked, len(state.table), settings.level)
            any_band |= not np.isnan(widths).all()
            widths[_lone_levels(layouts[place])] = np.nan
            fewest = int(usable[~np.isnan(full + widths)].min(initial=fewest))
            low, high = estimand.query.scale.bounds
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
