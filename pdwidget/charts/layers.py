"""The marks of a panel, defined once for the live view, the exports and the facet chart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pdwidget.charts.axes import MISSING_ROOM, XAxis, YAxis
from pdwidget.charts.legend import CurveStyle, encoded
from pdwidget.charts.marks import Layer, VegaSpec
from pdwidget.charts.plot import title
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
    # What to draw. Of the curves: ice, band, dots, missing, zero, reference, observed, groups, marks, steps.
    # Of the rows: rug, rows, counts, count_bars, bars, histogram, and pooled where they are of all groups.
    parts: frozenset[str]
    dodge: float = 0
    lanes: int = 0  # the groups that have a rug or counts of their own
    observed_shift: float = 0  # from a level's own point
    weight_name: str = "Rows"  # what bars and a histogram add up
    y_labels: bool = True
    y_title: tuple[str, ...] = ()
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
        self, look: Look, table: Callable[[str], Layer], y_domain: Any, x: Any = None, legend: Any = None
    ) -> None:
        self.look, self.table, self.theme = look, table, look.theme
        self.x = x or look.x.channel(dict, "x", look.theme)
        words = title(look.y_title) if look.y_title else None
        self.y = lambda field: look.y.channel(field, y_domain, look.y_labels, words)
        self.is_live = isinstance(y_domain, dict)
        self.levels = look.x.kind == "categorical"
        self.window = y_domain["expr"] if isinstance(y_domain, dict) else y_domain and str(list(y_domain))
        self.colour = encoded(dict, look.series, "colour", legend)
        self.dash = encoded(dict, look.series, "dash", legend)
        self.stroke = encoded(dict, look.series, "colour")
        self.fill = encoded(dict, look.series, "colour")
        self.shape = encoded(dict, look.series, "shape")
        self._rows_title = "All rows" if "pooled" in look.parts else "Rows"
        weight = self._rows_title if look.weight_name == "Rows" else look.weight_name
        self._weight_tip = _tip("rows", weight, "," if look.weight_name == "Rows" else ",.4~r")

    def all(self) -> list[VegaSpec]:
        """Back to front."""
        return [
            *self._ground(),
            *self._ice(),
            *self._curves(),
            *self._points(0),
            *self._points(1),
            *self._marks(0),
            *self._marks(1),
            *self._annotations(),
        ]

    def _ground(self) -> Iterator[VegaSpec]:
        """Where the rows are."""
        parts, muted, size = self.look.parts, self.theme.muted, self.theme.font_size
        floor = {"x": self.x, "y": {"value": "height"}, "y2": {"value": "height"}}
        height = {"expr": f"-{self.theme.panel_height / 5} * datum.share"}
        if "bars" in parts:
            shade = {
                "color": muted,
                "opacity": 0.22,
                "strokeWidth": {"expr": "datum.wide"},
                "y2Offset": height,
            }
            bars = self.table("bars").where("!datum.place").mark("rule", **shade)
            yield bars.encode(**floor, tooltip=[self._weight_tip])
            if "missing" in parts:
                bars = self.table("bars").where("datum.place")
                yield bars.mark("rule", **shade, xOffset=self.look.missing_offset).encode(
                    **floor | {"x": {"value": "width"}}, tooltip=[self._weight_tip]
                )
        if "histogram" in parts:
            bars = self.table("histogram").mark(
                "rect", color=muted, y2Offset=height, opacity=0.22, x2Offset=-0.5
            )
            yield bars.encode(**floor, x2={"field": "x2"}, tooltip=[self._weight_tip])
        lanes = self.look.lanes
        by_group = {"stroke": self.stroke} if lanes else {}
        if "rug" in parts:
            lane, tall = "datum.lane" if lanes else "0", min(size / 2, 1.5 * size / max(lanes, 1))
            ends = {"yOffset": {"expr": f"-{tall} * {lane}"}, "y2Offset": {"expr": f"-{tall} * ({lane} + 1)"}}
            rug = self.table("rug").mark(
                "rule", color=muted, opacity=0.7 if lanes else 0.5, strokeWidth=0.75, **ends
            )
            yield rug.encode(**floor, **by_group)
        if "counts" in parts:
            counts = self.table("counts").mark(
                "text", y="height", dy=-3, baseline="bottom", fontSize=size - 1.5
            )
            yield counts.encode(x=self.x, text={"field": "text", "type": "nominal"})
        if "count_bars" in parts:
            wide = min(size / 2, max(self.look.dodge, 1)) if lanes else size / 2
            bars = self.table("count_bars").mark(
                "rule",
                color=muted,
                xOffset={"expr": f"{wide} * datum.dodge"},
                y2Offset={"expr": f"datum.rows ? -1 - {size} * datum.share : 0"},
                opacity=0.5 if lanes else 0.35,
                strokeWidth=wide,
            )
            tips = [_tip("series", "Curve")] * bool(lanes) + [_tip("rows", self._rows_title, ",")]
            yield bars.encode(**floor, **by_group, tooltip=tips)
        if "pooled" in parts:
            once = self.table("curve").once()
            corner = {"x": "width", "y": "height", "dy": -1.4 * size, "align": "right", "baseline": "bottom"}
            yield once.mark(
                "text", **corner, text="all rows", fontSize=size - 1.5, fontStyle="italic"
            ).encode()
        if "zero" in parts:
            no_effect = "1" if self.look.y.log_ticks else "0"
            zero = self.table("curve").once().calculate(zero=no_effect)
            yield zero.mark("rule", color=muted, strokeWidth=0.75, clip=True).encode(y=self.y("zero"))

    def _ice(self) -> Iterator[VegaSpec]:
        if "ice" not in self.look.parts:
            return
        thin = {"strokeWidth": self.theme.stroke / 2.25, "style": "ice"}
        faint = {
            "stroke": {"field": "colour", "type": "nominal", "scale": None},
            # It looks as `opacity` does, but needs no layer of its own in a PNG or a PDF.
            "strokeOpacity": {"field": "opacity", "type": "quantitative", "scale": None},
        }
        lines = self.table("ice").flatten(x="xs", estimate="ys").mark("line", clip=True, **thin)
        yield lines.encode(
            x=self.x, y=self.y("estimate"), detail={"field": "line", "type": "nominal"}, **faint
        )
        if "missing" in self.look.parts:
            middle, half = self.look.missing_offset, MISSING_TICK * self.theme.font_size
            ends = {"xOffset": middle - half, "x2Offset": middle + half}
            ticks = self.table("ice").where(self._visible("missing")).mark("rule", **ends, **thin)
            yield ticks.encode(x={"value": "width"}, x2={"value": "width"}, y=self.y("missing"), **faint)

    def _curves(self) -> Iterator[VegaSpec]:
        if self.levels:
            return
        curve = self.table("curve").where("!datum.place")
        if "band" in self.look.parts:
            # Ribbons that overlap must not add up to a shade that hides their curves.
            opacity = (0.2 if self.theme.in_colour else 0.15) * min(1, 2.5 / len(self.look.series))
            ribbon = curve.mark("area", clip=True, opacity=round(opacity, 3), style="band")
            yield ribbon.encode(x=self.x, y=self.y("lower"), y2={"field": "upper"}, fill=self.fill)
            if "ice" in self.look.parts and not self.theme.in_colour:
                # In grey, a ribbon looks like one more bundle of ICE lines.
                edge = curve.mark("line", clip=True, strokeWidth=self.theme.stroke / 2.5, strokeDash=[2, 1.5])
                yield from (
                    edge.encode(x=self.x, y=self.y(end), stroke=self.stroke) for end in ("lower", "upper")
                )
        steps = {"interpolate": "step-after"} if "steps" in self.look.parts else {}
        line = curve.mark(
            "line", clip=True, strokeWidth=self.theme.stroke, strokeJoin="round", style="mean", **steps
        )
        yield line.encode(x=self.x, y=self.y("estimate"), color=self.colour, strokeDash=self.dash)
        if "reference" in self.look.parts:
            ring = curve.where(f"datum.is_reference && {self._visible('estimate')}").mark(
                "point", color=self.theme.ink, size=4 * self.theme.font_size, strokeWidth=1, opacity=1
            )
            yield ring.encode(x=self.x, y=self.y("estimate"))
        if self.theme.in_colour:
            # These are many, so the live view draws them only in the panel under the pointer.
            curve = curve.where("hovered") if self.is_live else curve
            targets = _with_rows(curve).mark("circle", size=260, color="transparent", clip=True)
            yield targets.encode(x=self.x, y=self.y("estimate"), tooltip=self._tooltip())

    def _points(self, place: int) -> Iterator[VegaSpec]:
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
            seen = self.table("observed").where(f"{here} && {self._visible('estimate')}")
            shift = start + (0.7 * size if place else look.observed_shift)
            apart_by = look.dodge if place or self.levels else 1.5 * ("pooled" in look.parts)
            offset = {"expr": f"{shift} + {apart_by} * datum.dodge"}
            ends = seen.where("isValid(datum.lower)").calculate(**cut)
            yield ends.mark("rule", **at, xOffset=offset, opacity=0.7, style="observed_interval").encode(
                **x, y=self.y("lower"), y2={"field": "upper"}, stroke=self.stroke
            )
            tips = [
                _tip("series", "Points"),
                _tip("estimate", "Estimate", look.y.numbers),
                _tip("lower", "Lower", look.y.numbers),
                _tip("upper", "Upper", look.y.numbers),
                _tip("rows", "Rows", ","),
            ]
            yield seen.mark(
                "point", **at, filled=True, xOffset=offset, size=4 * size, opacity=0.9, style="observed"
            ).encode(**x, y=self.y("estimate"), fill=self.fill, shape=self.shape, tooltip=tips)

        apart = place or self.levels
        if not apart and "dots" not in look.parts:
            return
        points = self.table("curve").where(here if apart else f"{here} && datum.dot")
        at["xOffset"] = {"expr": f"{start} + {look.dodge if apart else 0} * datum.dodge"}
        if apart and "band" in look.parts:
            known = points.where("isValid(datum.lower)").calculate(**cut)
            yield known.mark("rule", **at, strokeWidth=0.7 * self.theme.stroke, style="band").encode(
                **x, y=self.y("lower"), y2={"field": "upper"}, stroke=self.stroke
            )
        points = _with_rows(points.where(self._visible("estimate")))
        yield points.mark(
            "point", **at, filled=True, size=(5 if apart else 3) * size, opacity=1, style="mean"
        ).encode(**x, y=self.y("estimate"), fill=self.fill, shape=self.shape, tooltip=self._tooltip())
        if "groups" in look.parts:
            top = f"isValid(datum.upper) ? {cut['upper']} : datum.estimate"
            numbered = points.where("isValid(datum.group)").calculate(top=top)
            yield numbered.mark("text", **at, dy=-size).encode(
                **x, y=self.y("top"), text={"field": "group", "type": "quantitative"}
            )

    def _marks(self, place: int) -> Iterator[VegaSpec]:
        """Single rows' own values: on the axis, or the missing one."""
        look, size = self.look, self.theme.font_size
        if "marks" not in look.parts or (place and "missing" not in look.parts):
            return
        here = "datum.place" if place else "!datum.place"
        marks = self.table("marks").where(f"{here} && {self._visible('estimate')}")
        offset = f"{look.missing_offset * place} + {look.dodge if place or self.levels else 0} * datum.dodge"
        at: dict[str, Any] = {"xOffset": {"expr": offset}} | ({"x": "width"} if place else {})
        where = ({} if place else {"x": self.x}) | {"y": self.y("estimate")}
        ring = {"stroke": self.theme.ink, "strokeWidth": 1.25, "size": 11 * size}
        points = _with_rows(marks).mark("point", **at, **ring, filled=True, opacity=1, style="own")
        yield points.encode(**where, fill=self.fill, shape=self.shape, tooltip=self._tooltip())
        words = {"align": {"expr": "datum.align"}, "dy": -1.2 * size, "color": self.theme.ink}
        warnings = marks.where("datum.warning").mark("text", **at, **words, fontStyle="italic")
        yield warnings.encode(**where, text={"field": "warning", "type": "nominal"})

    def _annotations(self) -> Iterator[VegaSpec]:
        size = self.theme.font_size
        if "missing" in self.look.parts:
            once = self.table("curve").where("datum.place").once()
            place = {"x": "width", "y": "height", "dx": self.look.missing_offset, "dy": 6, "baseline": "top"}
            yield once.where("datum.n").mark("text", **place, text=MISSING, color=self.theme.ink).encode()
        if self.look.note:
            once = self.table("curve").once()
            place = {
                "x": "width",
                "y": 0,
                "dy": -2,
                "align": "right",
                "baseline": "bottom",
                "limit": 16 * size,
            }
            yield once.mark(
                "text", **place, text=self.look.note, fontSize=size - 1.5, fontStyle="italic"
            ).encode()

    def _visible(self, field: str) -> str:
        known = f"isValid(datum.{field})"
        return f"{known} && inrange(datum.{field}, {self.window})" if self.window else known

    def _tooltip(self) -> list[VegaSpec]:
        numbers = self.look.y.numbers
        tips = [_tip("series", "Curve")] if len(self.look.series) > 1 else []
        tips += [_tip("at", "Value"), _tip("estimate", "Estimate", numbers)]
        if "band" in self.look.parts:
            tips += [_tip("lower", "Lower", numbers), _tip("upper", "Upper", numbers)]
        return [*tips, _tip("rows_text", "Rows")] if "rows" in self.look.parts else tips


def _with_rows(layer: Layer) -> Layer:
    return layer.calculate(rows_text="format(datum.rows, ',') + (datum.pooled ? ' (all rows)' : '')")


def _tip(field: str, name: str, numbers: str | None = None) -> VegaSpec:
    kind = {"type": "nominal"} if numbers is None else {"type": "quantitative", "format": numbers}
    return {"field": field, "title": name, **kind}
