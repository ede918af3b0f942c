"""One row's curves, with a form that edits the row."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from pdwidget.charts.axes import positions
from pdwidget.charts.panel import Line, Panel
from pdwidget.charts.theme import Chart
from pdwidget.common import limits
from pdwidget.common.methods import MISSING
from pdwidget.data.cases import edited, numbers_of, position_of
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid
from pdwidget.explainer.axes import panel_grids
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.what_if import what_if
from pdwidget.results.what_if import AFTER, BEFORE, WhatIf, in_digits
from pdwidget.widget import wire
from pdwidget.widget.controls import (
    Changes,
    Control,
    Controls,
    Option,
    button,
    feature_controls,
    measure_controls,
    one_target,
    placed,
    toggle,
)
from pdwidget.widget.request import Request
from pdwidget.widget.rows import edits_of, row_of
from pdwidget.widget.views.base import View

MOST_FIELDS = 24


@dataclass(frozen=True, eq=False)
class RowValue:
    """A feature that has a panel, and its number in the row."""

    grid: Grid  # the points that a click can set
    before: float
    now: float


@dataclass(frozen=True, eq=False, repr=False)
class WhatIfView(View):
    name = "What if"

    result: WhatIf
    values: tuple[RowValue, ...]

    @classmethod
    def compute(cls, request: Request, previous: Self | None, on_partial: Callable[[Self], None]) -> Self:
        explainer, traits = request.explainer, request.traits
        asked = {name: getattr(traits, name) for name in ("features", "nvars", "scale", "time", "grid")}
        settings = Settings(target=one_target(explainer.capabilities, traits), **asked)
        with explainer.state.in_use() as state:
            before = row_of(state, traits.row)
            now = edited(before, edits_of(state, traits.edits))
            result = what_if(state, before, settings, now if traits.edits else None)
            features = [state.table.feature(name) for name in result.features]
            grids = [own.grid for own in panel_grids(state, features, settings)]
        values = map(RowValue, grids, numbers_of(before, features)[0], numbers_of(now, features)[0])
        return cls(result, tuple(values), options={"share_y": traits.share_y}, notes=tuple(result.warnings))

    @classmethod
    def controls(cls, request: Request, shown: Self | None) -> Iterable[Control]:
        traits, index = request.traits, request.explainer.state.table.index
        label = index[0] if traits.row is None else "" if isinstance(traits.row, dict | list) else traits.row
        note = "given" if label == "" else None
        yield Control("text", "row", "Row", str(label), note=note, parse=partial(_row_label, index))
        yield from measure_controls(request)
        yield from feature_controls(request, shown.result.features if shown else [])
        if shown:
            yield from placed("draw", shown._form(traits.edits or {}))
            if len(shown.values) > 1:
                yield toggle("share_y", "Shared y", traits.share_y).but(place="more")

    def _form(self, edits: Mapping[Hashable, Any]) -> Controls:
        for entry in self.values[:MOST_FIELDS]:
            feature = entry.grid.feature
            now, before = _text(feature, entry.now), _text(feature, entry.before)
            note = f"was {before or 'missing'}" if now != before else None
            field = Control("text", "edits", feature.title, now, part=str(feature.positions[0]), note=note)
            if feature.categorical and len(feature.levels.values) <= limits.LEVELS:
                levels = [*map(Option, feature.levels.texts, feature.levels.values)]
                levels += [Option(MISSING, None)] * bool(feature.missing_count or np.isnan(entry.now))
                at = len(levels) - 1 if np.isnan(entry.now) else int(entry.now)
                field = field.but(kind="select", value=at, options=tuple(levels))
            yield field.but(parse=partial(_with_edit, edits, feature, field.options))
        yield Control("output", "row", "Prediction", self._readout(), part="prediction", note=self._warning())
        if edits:
            yield button("edits", "Reset", None).but(bare=True)

    def _readout(self) -> str:
        parts = []
        for model in dict.fromkeys(case.model for case in self.result.cases):
            values = [case.estimate for case in self.result.cases if case.model == model]
            parts.append(" ".join(filter(None, [model, " → ".join(in_digits(values))])))
        return ", ".join(parts)

    def _warning(self) -> str | None:
        case = self.result.cases[-1]
        return "outside the data" if case.outside else "unlike any real row" if case.unseen else None

    def clicked(self, request: Request, what: str, at: int) -> Changes:
        points = [(entry.grid, point) for entry in self.values for point in range(len(entry.grid))]
        if what != "point" or at >= len(points):
            return {}
        grid, point = points[at]
        value = None if np.isnan(grid.numbers[point]) else grid.names[point]
        value = str(value) if isinstance(value, pd.Timedelta) else value  # so that the copied code runs
        return {"edits": {**(request.traits.edits or {}), grid.feature.name: value}}

    def hint(self, request: Request) -> str:
        return "" if request.traits.edits else "Click in a panel to give the row that value."

    @property
    def subject(self) -> str:
        return f"what if {self.result.label}"

    def picture(self, width: float) -> dict[str, Any]:
        result = self.result
        if result.cases[0].group != BEFORE:
            # With its line in place but empty, the first edit only swaps data, and builds no chart again.
            panels = tuple(map(_with_room, result.panels))
            result = replace(
                result, panels=panels, over_time=result.over_time and _with_room(result.over_time)
            )
        figure = result._figure(None, **self.options)
        points, first = [], 0
        for panel, entry in zip(result.panels, self.values, strict=True):
            x = _places(panel, entry.grid)
            points.append({"what": "point", "first": first, "x": x, "hasMissing": entry.grid.has_missing})
            first += len(entry.grid)
        return wire.encode({}, {}, (figure, figure.layout(wire.THEME, width)), points)

    def chart(self, which: str = "both", theme: str = "notebook", **options: Any) -> Chart:
        return super().chart(which=which, theme=theme, **options)


def _with_room(panel: Panel) -> Panel:
    lines: list[Line] = []
    for line in panel.lines:
        empty = replace(line, estimate=np.full(len(line.estimate), np.nan), group=BEFORE, mark=None)
        lines += [empty, line] if line.group == AFTER else [line]
    return replace(panel, lines=tuple(lines))


def _places(panel: Panel, grid: Grid) -> list[Any]:
    """Where a grid's points lie on an axis, which has the row's own value too."""
    axis = panel.axis
    if not axis.discrete:
        return list(grid.present.tolist())
    names = dict(zip(axis.levels if grid.feature.categorical else axis.values, positions(axis), strict=False))
    return [
        names[own] for own in (grid.texts if grid.feature.categorical else grid.numbers)[: len(grid.present)]
    ]


def _text(feature: Feature, number: float) -> str:
    if np.isnan(number):
        return ""
    return Grid(feature, np.array([number])).texts[0] or format(
        number, ".0f" if abs(number) >= 1e6 else ".6g"
    )


def _row_label(index: pd.Index, text: str) -> Hashable:
    return index[[position_of(index, text.strip())]].tolist()[0]


def _with_edit(
    edits: Mapping[Hashable, Any], feature: Feature, levels: Sequence[Option], answer: Any
) -> dict[Hashable, Any]:
    value = levels[answer].value if levels else answer.strip() or None
    if value is not None and feature.holds in ("numbers", "durations"):
        try:
            value = float(value)
        except ValueError:
            raise ValueError(f"{feature.title} must be a number, such as 1234.5, not {answer!r}.") from None
        value = str(pd.Timedelta(days=value)) if feature.holds == "durations" else value
    return {**edits, feature.name: value}
