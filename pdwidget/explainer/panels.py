"""Gathers each panel's lines, ICE lines and bands."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from pdwidget.charts.panel import Line, Panel
from pdwidget.common import limits
from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached
from pdwidget.common.contrasts import ratios
from pdwidget.common.methods import METHODS
from pdwidget.data.feature import Feature
from pdwidget.data.grid import SHOWN_LEVELS
from pdwidget.data.groups import groups_of
from pdwidget.effects.correlation import CORRELATION_ROWS, Correlations
from pdwidget.effects.partial import ice_lines
from pdwidget.explainer.axes import PanelGrid, by_feature, group_rows, interventions_of
from pdwidget.explainer.estimates import Estimand
from pdwidget.explainer.queries import targets_of
from pdwidget.explainer.settings import DEFAULT_POINTS, Settings
from pdwidget.explainer.state import ExplainerState
from pdwidget.explainer.uncertainty import draws_of
from pdwidget.inference.contrasts import contrast
from pdwidget.inference.intervals import interval, zero_p_values


def check_size(state: ExplainerState, settings: Settings, targets: int) -> None:
    """Of the points that would be drawn, which are known before any ranking or prediction."""
    grids = by_feature(state, settings.grid, "grid")

    def most_points(feature: Feature) -> int:
        if hasattr(grids.get(feature), "__len__"):
            return min(len(grids[feature]), limits.GRID_POINTS)
        if feature.categorical:
            return min(len(feature.levels.values), SHOWN_LEVELS)
        return DEFAULT_POINTS if isinstance(settings.grid, Mapping) else settings.grid

    if settings.features is None:
        sizes = sorted(map(most_points, state.features))[-settings.nvars :]
    else:
        sizes = list(map(most_points, state.named(settings.features)))
    groups = 1 if settings.by is None else len(groups_of(state.table.feature(settings.by, "by")))
    lines = groups * len(settings.methods) + settings.ice * min(settings.ice_lines, len(state.rows))
    lines *= len(interventions_of(state, settings))
    if (points := sum(sizes) * lines * len(state.models) * targets) > limits.DRAWN_POINTS:
        raise ValueError(
            f"These settings would draw up to {points:,} points, and the limit is {limits.DRAWN_POINTS:,}. "
            "Lower nvars, grid or ice_lines."
        )


def panel_places(estimands: list[Estimand], axes: list[PanelGrid]) -> dict[Estimand, list[int]]:
    """Each with the places of its panels. The panel of a column that `at` sets varies that column instead."""
    places: dict[Estimand, list[int]] = {}
    for estimand, (place, own) in product(estimands, enumerate(axes)):
        at = estimand.at.beside(own.grid.feature) if estimand.at.values else estimand.at
        found = places.setdefault(estimand if at == estimand.at else replace(estimand, at=at), [])
        found += [place] * (place not in found)
    return places


def panels_of(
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
    for estimand, places in panel_places(estimands, axes).items():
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
    def compute() -> Feature | None:
        rows = state.some_rows(CORRELATION_ROWS, "ties", by_weight=False)
        return cached("correlations", lambda: Correlations(state.features, rows.positions)).of(feature)

    other = cached(("correlated with", feature), compute)
    return other.title if other else None
