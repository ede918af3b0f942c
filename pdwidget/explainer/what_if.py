"""Assembles `WhatIf`: the curves of single rows, over the mean curve."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pdwidget.charts.panel import Axis, Line, Mark, Panel
from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached
from pdwidget.data.cases import numbers_of
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid
from pdwidget.data.points import through_values
from pdwidget.data.risk_sets import step_times
from pdwidget.data.rows import Rows
from pdwidget.effects.partial import ice_lines
from pdwidget.effects.plausibility import is_outside, unseen_pairs
from pdwidget.explainer.axes import PanelGrid, panel_grids
from pdwidget.explainer.curves import chosen_features
from pdwidget.explainer.estimates import Estimand, estimates
from pdwidget.explainer.explained import ExplainedModel
from pdwidget.explainer.panels import check_size
from pdwidget.explainer.queries import resolved, targets_of, with_notes
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.state import ExplainerState
from pdwidget.models.query import Query
from pdwidget.results.what_if import AFTER, BEFORE, MEAN, OVER_TIME, RowPrediction, WhatIf

PAIRED_FEATURES = 40  # among which unseen pairs are sought: those that move the row most
TIME_STEPS = 200


def what_if(state: ExplainerState, rows: Rows, settings: Settings, edited: Rows | None = None) -> WhatIf:
    """With `edited`, `rows` is that one row as it was. It alone sets the order, so an edit moves no panel."""
    query, measure = resolved(state, settings)
    check_size(state, settings, query.width)
    usable = state.drawable(query)
    _require_missing_taken(state, rows, usable)
    ranked = _by_reach(state, rows, usable, settings, query)
    features = (
        ranked[: settings.nvars] if settings.features is None else chosen_features(state, settings, query)
    )

    names = [f"Row {place + 1}" for place in range(len(rows))] if len(rows) > 1 else [AFTER]
    if edited is not None:
        names, rows = [BEFORE, AFTER], Rows.of(pd.concat([rows.frame(), edited.frame()], ignore_index=True))
    own = numbers_of(rows, features)
    bases = panel_grids(state, features, settings)
    grids = [through_values(base.grid, values) for base, values in zip(bases, own.T, strict=True)]
    targets = targets_of(state, query)

    judged = list(dict.fromkeys([*ranked[:PAIRED_FEATURES], *features[:PAIRED_FEATURES]]))
    unseen = [unseen_pairs(judged, row, state.rows) for row in numbers_of(rows, judged)]
    every = list(dict.fromkeys([*state.features, *features]))
    outside = [
        [
            feature
            for feature, value in zip(every, row, strict=True)
            if is_outside(feature, value, state.training)
        ]
        for row in numbers_of(rows, every)
    ]

    def mark(row: int, at: int) -> Mark:
        point, feature = int(grids[at].nearest(own[[row], at])[0]), features[at]
        is_unseen = any(feature in pair for pair in unseen[row])
        warning = "outside the data" if feature in outside[row] else "unlike any real row" * is_unseen
        return Mark(point, warning * (names[row] != BEFORE))

    lines: list[list[Line]] = [[] for _ in grids]
    cases = []
    for model in state.models:
        means = _means(state, Estimand(model, query), [base.grid for base in bases], grids)
        cubes = model.predictor.ice(_twice(rows), [grid.sweep for grid in grids], query)
        predictions = model.predictor.predict(_twice(rows), query)
        for k, target in enumerate(targets):
            for at, (mean, cube) in enumerate(zip(means, cubes, strict=True)):
                lines[at].append(Line(mean[:, k], group=MEAN, model=model.name, target=target))
                lines[at] += [
                    replace(lines[at][-1], estimate=cube[row, :, k], group=name, mark=mark(row, at))
                    for row, name in enumerate(names)
                ]
            cases += [
                RowPrediction(
                    name,
                    model.name,
                    target,
                    float(predictions[row, k]),
                    tuple(feature.title for feature in outside[row]),
                    tuple((a.title, b.title) for a, b in unseen[row]),
                )
                for row, name in enumerate(names)
            ]

    return WhatIf(
        tuple(
            Panel(_axis(base, grid), tuple(own)) for base, grid, own in zip(bases, grids, lines, strict=True)
        ),
        with_notes(state, measure, features),
        route=state.route,
        rows=len(state.rows),
        total_rows=len(state.table),
        weighted=state.weights is not None,
        cases=tuple(cases),
        over_time=_over_time(state, rows, names, query, measure.time_title) if query.scale.timed else None,
    )


def _twice(rows: Rows) -> Rows:
    """Many functions squeeze a single row's answer out of shape."""
    return rows if len(rows) > 1 else cached(("twice", rows), lambda: rows[np.zeros(2, np.intp)])


def _require_missing_taken(state: ExplainerState, rows: Rows, features: list[Feature]) -> None:
    for feature, values in zip(features, numbers_of(rows, features).T, strict=True):
        if np.isinf(values).any():
            raise ValueError(f"The row's {feature.name!r} is infinite, so no axis can show it.")
        if np.isnan(values).any() and not feature.missing_count:
            sweep = Grid(feature, np.array([np.nan])).sweep[np.zeros(2, np.intp)]
            for model in state.models:
                if reason := model.check.why_not_taken(sweep):
                    raise ValueError(
                        f"The row's {feature.name!r} is missing, which the model does not take. {reason}"
                    )


def _by_reach(
    state: ExplainerState, rows: Rows, features: list[Feature], settings: Settings, query: Query
) -> list[Feature]:
    """By the range of each row's curve, with its own prediction in it."""

    def compute() -> list[Feature]:
        reach = np.zeros(len(features))
        for model in state.models:
            own = model.predictor.predict(_twice(rows), query)[:, None]
            cubes = ice_lines(model.predictor, _twice(rows), grids, query)
            reach += [np.ptp(np.concatenate([cube, own], axis=1), axis=1).sum() for cube in cubes]
        return [features[at] for at in np.argsort(-reach, kind="stable")]

    grids = [own.grid for own in panel_grids(state, features, settings)]
    return cached(("reach", rows, query, *(grid.key for grid in grids)), compute)


def _means(state: ExplainerState, estimand: Estimand, bases: list[Grid], grids: list[Grid]) -> list[Floats]:
    """The grid's own points are shared with the curves, so an edit costs only its new point."""
    is_new = [~np.isin(grid.numbers, base.numbers) for grid, base in zip(grids, bases, strict=True)]
    for new, base in zip(is_new, bases, strict=True):
        new[-1] &= not base.has_missing
    extra = iter(
        estimates(state, estimand, [grid[new] for grid, new in zip(grids, is_new, strict=True) if new.any()])
    )
    means: list[Floats] = []
    for new, known in zip(is_new, estimates(state, estimand, bases), strict=True):
        means.append(mean := np.empty((len(new), estimand.query.width)))
        mean[~new], mean[new] = known, next(extra) if new.any() else 0
    return means


def _axis(base: PanelGrid, grid: Grid) -> Axis:
    axis = base.axis
    if grid.feature.categorical:
        hidden = len(grid.feature.levels.values) - len(grid.present)
        values, counts = np.full(len(grid), np.nan), grid.counts(np.empty(0))
        return replace(axis, values=values, levels=grid.texts, counts=counts, hidden_levels=hidden)
    kind = "numeric" if axis.kind == "integer" and (grid.present % 1).any() else axis.kind
    return replace(axis, kind=kind, values=grid.numbers, levels=grid.texts, counts=None)


def _over_time(state: ExplainerState, rows: Rows, names: Sequence[str], query: Query, title: str) -> Panel:
    """The same measure at every time, with the horizon marked."""
    every = np.unique(np.concatenate([model.spec.times for model in state.models]))
    steps = step_times(every[every <= state.spec.times[-1]], TIME_STEPS)  # type: ignore[index]
    times, places = np.unique(np.append(steps, query.times), return_index=True)
    horizon, lines = Mark(int(times.searchsorted(query.times[0]))), []

    def mean(model: ExplainedModel, asked: Query) -> Floats:
        return cached(
            ("mean prediction", model, asked),
            lambda: np.average(
                model.predictor.predict(state.rows, asked), axis=0, weights=state.rows.weights
            ),
        )

    for model in state.models:
        for output, target in zip(query.outputs, targets_of(state, query), strict=True):
            one = replace(query, outputs=(output,))
            means = np.append(mean(model, replace(one, times=tuple(steps.tolist()))), mean(model, one))
            lines.append(line := Line(means[places], group=MEAN, model=model.name, target=target))
            own = model.predictor.predict(_twice(rows), replace(one, times=tuple(times.tolist())))
            lines += [
                replace(line, estimate=own[row], group=name, mark=horizon) for row, name in enumerate(names)
            ]
    return Panel(Axis(OVER_TIME, title, "numeric", times, (None,) * len(times)), tuple(lines))
