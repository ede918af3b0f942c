"""Assembles `TimeCurves`: the draws of a few values of one feature, with the times as their points."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from pdwidget.charts.time_panel import TimeSeries, time_ticks
from pdwidget.common import limits
from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.cache import cached
from pdwidget.common.errors import listing
from pdwidget.common.methods import MISSING
from pdwidget.common.scales import SCALES
from pdwidget.data.grid import Grid, point_texts
from pdwidget.data.groups import Group
from pdwidget.data.points import few_points
from pdwidget.data.risk_sets import numbers_at_risk, step_times, well_observed
from pdwidget.explainer.axes import bare_axis, by_feature, given_values, interventions_of, panel_grid
from pdwidget.explainer.estimates import Estimand
from pdwidget.explainer.queries import resolved, targets_of, with_notes
from pdwidget.explainer.settings import Settings, as_list, check_horizons
from pdwidget.explainer.state import ExplainerState
from pdwidget.explainer.uncertainty import band_kind, band_of, draws_of
from pdwidget.inference.contrasts import contrast
from pdwidget.inference.draws import Draws
from pdwidget.inference.intervals import interval
from pdwidget.results.time_curves import TimeCurves

TIME_STEPS = 1_000  # more than the pixels of its axis
BAND_STEPS = 100
MOST_LEVELS = 6
SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)


def over_time(
    state: ExplainerState, name: Hashable, settings: Settings, values: Any = None, time: Any = None
) -> TimeCurves:
    """`time` stands in for the settings' own: the end of the curves, or a list of their times."""
    if state.spec.times is None:
        raise ValueError("over_time needs a model that gives survival curves.")
    if time is not None:
        time = list(time) if is_list_like(time) else time
        check_horizons("time", time)
    settings = replace(settings, time=None if time is None else max(as_list(time)), method="pd")
    query, measure = resolved(state, settings)
    if not query.scale.timed:
        timed = listing(own for own in state.spec.scales if SCALES[own].timed)
        raise ValueError(f"scale: {query.scale.name!r} does not change with time. Use {timed}.")
    kind = band_kind(state, settings)
    grid, reference = _values(state, name, values, settings)
    times = _times(state, time)
    by = None if settings.by is None else state.table.feature(settings.by, "by")
    ats = dict.fromkeys(own.beside(grid.feature) for own in interventions_of(state, settings))
    parts = list(product(state.models, state.groups(settings.by), ats, query.outputs))
    if len(parts) > limits.PANELS or len(parts) * len(grid) * len(times) > limits.DRAWN_POINTS:
        raise ValueError(
            f"These settings would draw {len(parts):,} charts of {len(grid) * len(times):,} points, and the "
            f"limits are {limits.PANELS:,} charts and {limits.DRAWN_POINTS:,} points. Ask for fewer."
        )

    ticks, by_value = time_ticks(times[-1], measure.time_unit), _has_few_values(grid)
    series, fewest, banded = [], settings.refits, np.ones(len(times), dtype=bool)
    if kind and not is_list_like(time):
        banded = _banded(state, times, query.outputs if query.quantity == "incidence" else None)
    for model, group, at, output in parts:
        own = replace(query, outputs=(output,), times=tuple(times.tolist()))
        estimand, (target,) = Estimand(model, own, group=group, at=at), targets_of(state, own)
        draws = _compared(state, estimand, grid, reference, settings, None)
        found = TimeSeries(np.exp(draws.estimate) if draws.logged else draws.estimate.copy())
        if kind:
            estimand = replace(estimand, query=replace(own, times=tuple(times[banded].tolist())))
            lower, upper, usable = _limits(state, estimand, grid, reference, settings, kind)
            found = replace(found, lower=_spread(lower, banded), upper=_spread(upper, banded))
            fewest = min(fewest, usable)
        names = [
            model.name,
            group and f"{group.feature.title}: {group.name}",
            at.name and f"{at.name} for all",
        ]
        title = ", ".join(filter(None, [*names, str(target) * (len(query.outputs) > 1)]))
        named = {"model": model.name, "group": group and group.name, "at": at.name, "target": target}
        at_risk = _at_risk(state, grid if by_value else None, group, ticks)
        series.append(replace(found, title=title, at_risk=at_risk, **named))
    if settings.is_ratio and all(np.isnan(own.estimate).all() for own in series):
        raise ValueError("contrast: a ratio needs two positive means, and these times have none.")

    axis, is_plain = bare_axis(grid), reference is None
    return TimeCurves(
        series=tuple(series),
        times=times,
        banded=banded,
        ticks=ticks,
        stepped=not is_list_like(time) and query.quantity != "rmst",
        feature_title=axis.title,
        texts=(*point_texts(grid), *[MISSING] * grid.has_missing),
        ordered=0 if axis.discrete else axis.size,
        reference=reference,
        is_ratio=settings.is_ratio,
        label=measure.over_time(None if is_plain else settings.comparison),
        time_title=measure.time_title,
        y_floor=0 if is_plain else None,
        y_ceiling=1 if is_plain and query.scale.name == "surv" else None,
        counts_by_value=by_value,
        feature=axis.feature,
        values=axis.numbers,
        levels=axis.levels,
        measure=with_notes(state, replace(measure, time=None), [grid.feature]),
        band=band_of(state, settings, kind, settings.refits, fewest) if kind else None,
        rows=len(state.rows_by(by)),
        total_rows=len(state.table),
        weighted=state.weights is not None,
        by=by.title if by else None,
    )


def _values(
    state: ExplainerState, name: Hashable, values: Any, settings: Settings
) -> tuple[Grid, int | None]:
    """Also the place of the reference: the one in `center`, or else the first value."""
    feature = state.feature(name, has_grid=True)
    if isinstance(values, Mapping):
        values = by_feature(state, values, "values").get(feature)
    first = by_feature(state, settings.center, "center")
    if values is not None:
        grid = given_values(state, feature, values := as_list(values), "values")
        first.setdefault(feature, values[0])
    elif feature.why_no_panel and feature not in by_feature(state, settings.grid, "grid"):
        raise ValueError(f"feature: {name!r} needs values=[...], because {feature.why_no_panel}.")
    else:
        whole = panel_grid(state, feature, replace(settings, center=False)).grid
        grid = few_points(whole, MOST_LEVELS, SHARES)
    if len(grid) > limits.GROUPS:
        raise ValueError(f"values has {len(grid):,} values, and the limit is {limits.GROUPS}.")
    if not settings.centred:
        return grid, None
    point = given_values(state, feature, [first[feature]], "center") if feature in first else grid
    grid = Grid(feature, np.unique(np.append(grid.numbers, point.numbers)))
    if len(grid) < 2:
        raise ValueError(f"values: a comparison needs the reference and one more value of {name!r}.")
    return grid, int(grid.nearest(point.numbers[:1])[0])


def _times(state: ExplainerState, time: Any) -> Floats:
    """Where the curves step, unless a list gives them. None is past the models' last time."""
    assert state.spec.times is not None
    last = float(state.spec.times[-1])
    if is_list_like(time):
        return np.unique(np.minimum(np.array(time, dtype=float), last))
    end = last if time is None else min(float(time), last)
    every = np.unique(np.concatenate([model.spec.times for model in state.models]))
    return step_times(np.append(every[every < end], end), TIME_STEPS)


def _banded(state: ExplainerState, times: Floats, causes: tuple[int, ...] | None) -> Bools:
    """Fewer times than the curves have, since a band costs the square of their number."""
    start, end = 0.0, np.inf
    if (outcome := state.training.outcome) is not None:
        codes, time = outcome.events(state.spec.targets)
        kinds = [codes > 0] if causes is None else [codes == cause + 1 for cause in causes]
        start, end = well_observed(time, kinds, times[-1])
    first = times[times >= start][0]
    within = times[(times >= first) & (times <= max(end, first))]
    return np.isin(times, np.append(first, step_times(within, BAND_STEPS))) & (times >= first)


def _compared(
    state: ExplainerState,
    estimand: Estimand,
    grid: Grid,
    reference: int | None,
    settings: Settings,
    kind: str | None,
) -> Draws:
    """Values by times."""
    draws = draws_of(state, [estimand], [grid], kind, settings.refits)[0].transposed()
    if reference is None:
        return draws
    return contrast(draws, draws.take([reference]), settings.comparison)


def _limits(
    state: ExplainerState,
    estimand: Estimand,
    grid: Grid,
    reference: int | None,
    settings: Settings,
    kind: str,
) -> tuple[Floats, Floats, int]:
    """Also the fewest replicates behind any of them. They are remembered, for the steps of a horizon."""

    def compute() -> tuple[Floats, Floats, int]:
        draws = _compared(state, estimand, grid, reference, settings, kind)
        band = interval(draws, settings.level, simultaneous=settings.simultaneous)
        return band.lower, band.upper, int(band.usable[~np.isnan(band.se)].min(initial=settings.refits))

    how = reference, settings.is_ratio, kind, settings.refits, settings.level, settings.simultaneous
    return cached(("limits over time", estimand, grid.key, how), compute)


def _spread(limits: Floats, banded: Bools) -> Floats:
    whole = np.full((len(limits), len(banded)), np.nan)
    whole[:, banded] = limits
    return whole


def _has_few_values(grid: Grid) -> bool:
    """Whether rows can be counted at each value. Of many numbers, hardly a row has any one."""
    feature = grid.feature
    return feature.categorical or cached(
        ("few values", feature), lambda: len(np.unique(feature.ordered())) <= limits.GROUPS
    )


def _at_risk(state: ExplainerState, grid: Grid | None, group: Group | None, ticks: Floats) -> Ints | None:
    """Of all the rows of X that have weight: by the values of the grid, or together."""
    if (outcome := state.outcome) is None:
        return None

    def compute() -> Ints:
        time, entry = outcome.events(state.spec.targets)[1], state.complete.shared("entry")
        counted = np.ones(len(time), dtype=bool) if state.weights is None else state.weights > 0
        counted &= group is None or group.holds()
        sets = [counted]
        if grid is not None:
            numbers = grid.feature.numbers()
            sets = [
                counted & (np.isnan(numbers) if np.isnan(own) else numbers == own) for own in grid.numbers
            ]
        return np.array(
            [numbers_at_risk(time[own], None if entry is None else entry[own], ticks) for own in sets]
        )

    return cached(("at risk", grid and grid.key, group, ticks.tobytes()), compute).copy()
