"""The marks of a panel, defined once for the live view, the exports and the facet chart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import altair as alt

from pdwidget.charts.axes import MISSING_ROOM, XAxis, YAxis
from pdwidget.charts.legend import CurveStyle, encoded
from pdwidget.charts.theme import Theme
from pdwidget.common.methods import MISSING

MISSING_TICK = 0.8  # half the length of the missing value's ICE ticks, in font sizes


@dataclass(frozen=True)
class Look:
    """All that a panel's template depends on. While it stays equal, the live view only swaps data."""

    x: XAxis
    y: YAxis
    series: tuple[CurveStyle, ...]
    theme: Theme
    # What to draw. Of the curves: ice, band, dots, missing, zero, reference, observed, groups.
    # Of the rows: rug, rows, counts, count_bars, bars, histogram, and pooled where they are of all groups.
    parts: frozenset[str]
    dodge: float = 0
    lanes: int = 0  # the groups that have a rug or counts of their own
    observed_shift: float = 0  # from a level's own point
    weight_name: str = "Rows"  # what bars and a histogram add up
    y_labels: bool = True
    note: str | None = None

    @property
    def missing_offset(self) -> float:
        return self.x.overhang + 0.56 * MISSING_ROOM * self.theme.font_size


class Layers:
    """
    `table(name)` starts a layer on one of the panel's tables.
    `y_domain` is two numbers, an `{"expr": ...}` that gives them, or `None` to fit the data.
    """

    def __init__(
        self, look: Look, table: Callable[[str], Any], y_domain: Any, x: Any = None, legend: Any = None
    ) -> None:
        self.look, self.table, self.theme = look, table, look.theme
        self.x = x or look.x.channel(alt.X, "x", look.theme)
        self.y = lambda field: look.y.channel(field, y_domain or alt.Undefined, look.y_labels)
        self.levels = look.x.kind == "categorical"
        self.window = y_domain["expr"] if isinstance(y_domain, dict) else y_domain and str(list(y_domain))
        self.colour = encoded(alt.Color, look.series, "colour", legend)
        self.dash = encoded(alt.StrokeDash, look.series, "dash", legend)
        self.stroke = encoded(alt.Stroke, look.series, "colour")
        self.fill = encoded(alt.Fill, look.series, "colour")
        self.shape = encoded(alt.Shape, look.series, "shape")
        self._rows_title = "All rows" if "pooled" in look.parts else "Rows"
        title = self._rows_title if look.weight_name == "Rows" else look.weight_name
        self._weight_tip = _tip("rows", title, "," if look.weight_name == "Rows" else ",.4~r")

    def all(self) -> list[Any]:
        """Back to front."""
        return [
            *self._ground(),
            *self._ice(),
            *self._curves(),
            *self._points(0),
            *self._points(1),
            *self._annotations(),
        ]

    def _ground(self) -> Iterator[Any]:
        """Where the rows are."""
        parts, muted, size = self.look.parts, self.theme.muted, self.theme.font_size
        floor = {"x": self.x, "y": alt.YValue("height"), "y2": alt.Y2Value("height")}
        height = {"expr": f"-{self.theme.panel_height / 5} * datum.share"}
        if "bars" in parts:
            shade = {
                "color": muted,
                "opacity": 0.22,
                "strokeWidth": {"expr": "datum.wide"},
                "y2Offset": height,
            }
            bars = self.table("bars").transform_filter("!datum.place").mark_rule(**shade)
            yield bars.encode(**floor, tooltip=[self._weight_tip])
            if "missing" in parts:
                bars = self.table("bars").transform_filter("datum.place")
                yield bars.mark_rule(**shade, xOffset=self.look.missing_offset).encode(
                    **floor | {"x": alt.XValue("width")}, tooltip=[self._weight_tip]
                )
        if "histogram" in parts:
            bars = self.table("histogram").mark_rect(
                color=muted, y2Offset=height, opacity=0.22, x2Offset=-0.5
            )
            yield bars.encode(**floor, x2=alt.X2(field="x2"), tooltip=[self._weight_tip])
        lanes = self.look.lanes
        by_group = {"stroke": self.stroke} if lanes else {}
        if "rug" in parts:
            lane, tall = "datum.lane" if lanes else "0", min(size / 2, 1.5 * size / max(lanes, 1))
            ends = {"yOffset": {"expr": f"-{tall} * {lane}"}, "y2Offset": {"expr": f"-{tall} * ({lane} + 1)"}}
            rug = self.table("rug").mark_rule(
                color=muted, opacity=0.7 if lanes else 0.5, strokeWidth=0.75, **ends
            )
            yield rug.encode(**floor, **by_group)
        if "counts" in parts:
            counts = self.table("counts").mark_text(y="height", dy=-3, baseline="bottom", fontSize=size - 1.5)
            yield counts.encode(x=self.x, text="text:N")
        if "count_bars" in parts:
            wide = min(size / 2, max(self.look.dodge, 1)) if lanes else size / 2
            bars = self.table("count_bars").mark_rule(
                color=muted,
                xOffset={"expr": f"{wide} * datum.dodge"},
                y2Offset={"expr": f"datum.rows ? -1 - {size} * datum.share : 0"},
                opacity=0.5 if lanes else 0.35,
                strokeWidth=wide,
            )
            tips = [_tip("series", "Curve")] * bool(lanes) + [_tip("rows", self._rows_title, ",")]
            yield bars.encode(**floor, **by_group, tooltip=tips)
        if "pooled" in parts:
            once = self.table("curve").transform_aggregate(n="count()")
            corner = {"x": "width", "y": "height", "dy": -1.4 * size, "align": "right", "baseline": "bottom"}
            yield once.mark_text(**corner, text="all rows", fontSize=size - 1.5, fontStyle="italic")
        if "zero" in parts:
            no_effect = "1" if self.look.y.log_ticks else "0"
            zero = self.table("curve").transform_aggregate(n="count()").transform_calculate(zero=no_effect)
            yield zero.mark_rule(color=muted, strokeWidth=0.75, clip=True).encode(y=self.y("zero"))

    def _ice(self) -> Iterator[Any]:
        if "ice" not in self.look.parts:
            return
        thin = {"strokeWidth": self.theme.stroke / 2.25, "style": "ice"}
        faint = {
            "stroke": alt.Stroke(field="colour", type="nominal", scale=None),
            # It looks as `opacity` does, but needs no layer of its own in a PNG or a PDF.
            "strokeOpacity": alt.StrokeOpacity(field="opacity", type="quantitative", scale=None),
        }
        lines = (
            self.table("ice").transform_flatten(["xs", "ys"], ["x", "estimate"]).mark_line(clip=True, **thin)
        )
        yield lines.encode(x=self.x, y=self.y("estimate"), detail="line:N", **faint)
        if "missing" in self.look.parts:
            middle, half = self.look.missing_offset, MISSING_TICK * self.theme.font_size
            ends = {"xOffset": middle - half, "x2Offset": middle + half}
            ticks = self.table("ice").transform_filter(self._visible("missing")).mark_rule(**ends, **thin)
            yield ticks.encode(x=alt.XValue("width"), x2=alt.X2Value("width"), y=self.y("missing"), **faint)

    def _curves(self) -> Iterator[Any]:
        if self.levels:
            return
        curve = self.table("curve").transform_filter("!datum.place")
        if "band" in self.look.parts:
            # Ribbons that overlap must not add up to a shade that hides their curves.
            opacity = (0.2 if self.theme.in_colour else 0.15) * min(1, 2.5 / len(self.look.series))
            ribbon = curve.mark_area(clip=True, opacity=round(opacity, 3), style="band")
            yield ribbon.encode(x=self.x, y=self.y("lower"), y2=alt.Y2(field="upper"), fill=self.fill)
            if "ice" in self.look.parts and not self.theme.in_colour:
                # In grey, a ribbon looks like one more bundle of ICE lines.
                edge = curve.mark_line(clip=True, strokeWidth=self.theme.stroke / 2.5, strokeDash=[2, 1.5])
                yield from (
                    edge.encode(x=self.x, y=self.y(end), stroke=self.stroke) for end in ("lower", "upper")
                )
        line = curve.mark_line(clip=True, strokeWidth=self.theme.stroke, strokeJoin="round", style="mean")
        yield line.encode(x=self.x, y=self.y("estimate"), color=self.colour, strokeDash=self.dash)
        if "reference" in self.look.parts:
            ring = curve.transform_filter(f"datum.is_reference && {self._visible('estimate')}").mark_point(
                color=self.theme.ink, size=4 * self.theme.font_size, strokeWidth=1, opacity=1
            )
            yield ring.encode(x=self.x, y=self.y("estimate"))
        if self.theme.in_colour:
            targets = _with_rows(curve).mark_circle(size=260, color="transparent", clip=True)
            yield targets.encode(x=self.x, y=self.y("estimate"), tooltip=self._tooltip())

    def _points(self, place: int) -> Iterator[Any]:
        """Points with their intervals: on the axis, or, for the missing value, beside it."""
        look, size = self.look, self.theme.font_size
        if place and "missing" not in look.parts:
            return
        at: dict[str, Any] = {"x": "width"} if place else {}
        x = {} if place else {"x": self.x}
        start = look.missing_offset if place else 0
        here = "datum.place" if place else "!datum.place"
        # Marks beside the axis cannot be clipped to the panel, so they are cut to its range.
        cut = {
            end: f"clamp(datum.{end}, {self.window}[0], {self.window}[1])" if self.window else f"datum.{end}"
            for end in ("lower", "upper")
        }
        if "observed" in look.parts:
            seen = self.table("observed").transform_filter(f"{here} && {self._visible('estimate')}")
            shift = start + (0.7 * size if place else look.observed_shift)
            apart_by = look.dodge if place or self.levels else 1.5 * ("pooled" in look.parts)
            offset = {"expr": f"{shift} + {apart_by} * datum.dodge"}
            ends = seen.transform_filter("isValid(datum.lower)").transform_calculate(**cut)
            yield ends.mark_rule(**at, xOffset=offset, opacity=0.7, style="observed_interval").encode(
                **x, y=self.y("lower"), y2=alt.Y2(field="upper"), stroke=self.stroke
            )
            tips = [
                _tip("series", "Points"),
                _tip("estimate", "Estimate", look.y.numbers),
                _tip("lower", "Lower", look.y.numbers),
                _tip("upper", "Upper", look.y.numbers),
                _tip("rows", "Rows", ","),
            ]
            yield seen.mark_point(
                **at, filled=True, xOffset=offset, size=4 * size, opacity=0.9, style="observed"
            ).encode(**x, y=self.y("estimate"), fill=self.fill, shape=self.shape, tooltip=tips)

        apart = place or self.levels
        if not apart and "dots" not in look.parts:
            return
        points = self.table("curve").transform_filter(here if apart else f"{here} && datum.dot")
        at["xOffset"] = {"expr": f"{start} + {look.dodge if apart else 0} * datum.dodge"}
        if apart and "band" in look.parts:
            known = points.transform_filter("isValid(datum.lower)").transform_calculate(**cut)
            yield known.mark_rule(**at, strokeWidth=0.7 * self.theme.stroke, style="band").encode(
                **x, y=self.y("lower"), y2=alt.Y2(field="upper"), stroke=self.stroke
            )
        points = _with_rows(points.transform_filter(self._visible("estimate")))
        yield points.mark_point(
            **at, filled=True, size=(5 if apart else 3) * size, opacity=1, style="mean"
        ).encode(**x, y=self.y("estimate"), fill=self.fill, shape=self.shape, tooltip=self._tooltip())
        if "groups" in look.parts:
            top = f"isValid(datum.upper) ? {cut['upper']} : datum.estimate"
            numbered = points.transform_filter("isValid(datum.group)").transform_calculate(top=top)
            yield numbered.mark_text(**at, dy=-size).encode(**x, y=self.y("top"), text="group:Q")

    def _annotations(self) -> Iterator[Any]:
        size = self.theme.font_size
        if "missing" in self.look.parts:
            once = self.table("curve").transform_filter("datum.place").transform_aggregate(n="count()")
            place = {"x": "width", "y": "height", "dx": self.look.missing_offset, "dy": 6, "baseline": "top"}
            yield once.transform_filter("datum.n").mark_text(**place, text=MISSING, color=self.theme.ink)
        if self.look.note:
            once = self.table("curve").transform_aggregate(n="count()")
            place = {
                "x": "width",
                "y": 0,
                "dy": -2,
                "align": "right",
                "baseline": "bottom",
                "limit": 16 * size,
            }
            yield once.mark_text(**place, text=self.look.note, fontSize=size - 1.5, fontStyle="italic")

    def _visible(self, field: str) -> str:
        known = f"isValid(datum.{field})"
        return f"{known} && inrange(datum.{field}, {self.window})" if self.window else known

    def _tooltip(self) -> list[alt.Tooltip]:
        numbers = self.look.y.numbers
        tips = [_tip("series", "Curve")] if len(self.look.series) > 1 else []
        tips += [_tip("at", "Value"), _tip("estimate", "Estimate", numbers)]
        if "band" in self.look.parts:
            tips += [_tip("lower", "Lower", numbers), _tip("upper", "Upper", numbers)]
        return [*tips, _tip("rows_text", "Rows")] if "rows" in self.look.parts else tips


def _with_rows(layer: Any) -> Any:
    return layer.transform_calculate(
        rows_text="format(datum.rows, ',') + (datum.pooled ? ' (all rows)' : '')"
    )


def _tip(field: str, title: str, numbers: str | None = None) -> alt.Tooltip:
    if numbers is None:
        return alt.Tooltip(field=field, type="nominal", title=title)
    return alt.Tooltip(field=field, type="quantitative", title=title, format=numbers)
