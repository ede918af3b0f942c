"""Which values of a feature its contrasts compare."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from pdwidget.common import limits
from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached
from pdwidget.common.methods import MISSING
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, default_grid, given_grid
from pdwidget.data.points import compared_texts, default_compared, quartiles
from pdwidget.data.shifts import StepEnds
from pdwidget.effects import slopes
from pdwidget.explainer.axes import require_missing_taken
from pdwidget.explainer.state import ExplainerState
from pdwidget.models.query import Query
from pdwidget.results.contrasts import Comparison, Origin

MOST_CODES = 10  # so few numbers with gaps between them may be codes


@dataclass(frozen=True, eq=False)
class ComparedPoints:
    """The points of a grid that are each compared with one of them."""

    grid: Grid
    reference: int
    others: list[int]
    comparisons: list[Comparison]  # one for each of the others
    widths: Floats  # what each difference is divided by


def compared(state: ExplainerState, feature: Feature, values: Any, kind: str, query: Query) -> ComparedPoints:
    """Where a feature can have no slope, it gets differences."""
    has_slope = kind == "slope" and feature.holds == "numbers"
    if values is None and has_slope and (found := _at_own_values(state, feature, query)):
        return found
    if values is None:
        reference, *others = range(len(grid := default_compared(feature)))
    else:
        grid, (reference, *others) = chosen(feature, values)
    require_missing_taken(state, grid, "values")
    texts = [*(text + " days" * (feature.holds == "durations") for text in compared_texts(grid)), MISSING]
    cells = [name if text is None else text for name, text in zip(grid.names, grid.texts, strict=True)]
    distances = grid.numbers[others] - grid.numbers[reference]
    sloped = np.isfinite(distances) & (has_slope and values is not None)
    comparisons = [
        Comparison(
            feature.name,
            feature.title,
            "difference" if kind == "slope" and not is_slope else kind,
            cells[reference],
            cells[at],
            (texts[reference], texts[at]),
            per=slopes.printed_unit(feature, abs(distance)) if is_slope else 1,
            origin="given" if values is not None else _origin(feature, grid),
        )
        for at, distance, is_slope in zip(others, distances, sloped, strict=True)
    ]
    return ComparedPoints(grid, reference, others, comparisons, np.where(sloped, distances, 1))


def chosen(feature: Feature, values: Any) -> tuple[Grid, list[int]]:
    """The grid of the user's values, and their places in it. One level alone is the reference for all."""
    values = list(values) if is_list_like(values) else [values]
    grid = given_grid(feature, values, "values")
    numbers = np.array([given_grid(feature, [value], "values").numbers[0] for value in values])
    if feature.categorical and len(values) == 1:
        numbers = np.append(numbers, default_grid(feature, 0).numbers)
        grid = Grid(feature, np.unique(numbers))
    if len(grid) < 2:
        raise ValueError(
            f"values[{feature.name!r}] needs a reference and at least one other value, not {values!r}."
        )
    return grid, list(dict.fromkeys(grid.nearest(numbers).tolist()))


def _origin(feature: Feature, grid: Grid) -> Origin:
    if feature.categorical:
        return "levels" if len(grid.present) == len(feature.levels.values) else "commonest levels"
    lower, upper = quartiles(feature.ordered())
    return "quartiles" if lower < upper and len(np.unique(feature.sketch)) > 2 else "values"


def _at_own_values(state: ExplainerState, feature: Feature, query: Query) -> ComparedPoints | None:
    distinct = np.unique(feature.sketch)
    if len(distinct) <= 2:
        return None

    def is_smooth() -> bool:
        rows = state.some_rows(slopes.TRIED_ROWS, "smoothness", by_weight=False)
        return all(slopes.is_smooth(model.predictor, rows, feature, query) for model in state.models)

    smooth = cached(("smooth", feature, query), is_smooth)
    if not smooth and len(distinct) <= MOST_CODES and (np.diff(distinct) != 1).any():
        return None
    step = slopes.tiny_step(feature) if smooth else slopes.wide_step(feature)
    per = slopes.printed_unit(feature, slopes.spread(feature))
    origin: Origin = "own values" if len(feature.ordered()) == len(feature.series) else "known values"
    comparison = Comparison(
        feature.name, feature.title, "slope", origin=origin, per=per, step=None if smooth else step
    )
    ends = cached(("step ends", feature, step), lambda: StepEnds.of(feature, step))
    return ComparedPoints(ends, 0, [1], [comparison], np.array([step]))


def check_contrast_count(compared: list[ComparedPoints], series: int) -> None:
    if (rows := series * sum(len(own.others) for own in compared)) > limits.CONTRASTS:
        raise ValueError(
            f"These settings would give {rows:,} contrasts, and the limit is {limits.CONTRASTS:,}. "
            "Name fewer features, values or horizons."
        )
