"""A forest plot: labels, then points with their intervals, then the same numbers in print."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np

from pdwidget.charts.axes import tick_format
from pdwidget.charts.plot import Columns, Plot, drawable, source, title, without_repeats, wrapped
from pdwidget.charts.theme import THEMES, Theme, theme_named
from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.lazy import lazy

MOST_ROWS = 400
LEAST_AXIS_SHARE = 0.25  # of the width
NARROWEST_AXIS, WIDEST_AXIS = 10, 40  # in font sizes
NARROWEST_LABELS = 6
MOST_LINES = 12
LEADING = 1.15
# An interval that reaches this many times further than the estimates and the typical interval is cut.
REACH = 4


@dataclass(frozen=True, eq=False)
class ForestPlot:
    labels: dict[str, list[str]]  # the columns left of the axis, by heading
    numbers: dict[str, list[str]]  # those right of it
    values: Floats  # rows by the estimate and its two limits
    blocks: Ints  # each row's comparison
    picks: Ints  # each row's feature, for a click
    colours: Ints
    between: Bools  # the rows that compare two groups
    axis_title: str
    is_ratio: bool

    def plot(self, theme: str, width: float | None, rows: slice | None = None) -> Plot:
        """The axis and the columns suit all the rows, so that the pages of a long plot line up."""
        look, count = theme_named(theme), len(self.values)
        shown = range(count)[rows or slice(MOST_ROWS)]
        width, gap, step = width or look.width, 1.2 * look.font_size, 1.9 * look.font_size
        wanted = [look.text_width(text) for text in self._widest]
        right = [size + gap / 2 for size in wanted[len(self.labels) :]]
        room = (1 - LEAST_AXIS_SHARE) * width - sum(right) - gap * len(self.labels)
        left = _shared(wanted[: len(self.labels)], room, look)
        starts = np.cumsum([0, *(size + gap for size in left)])
        spare = (width - starts[-1] - sum(right)) / look.font_size
        axis_width = round(look.font_size * np.clip(spare, NARROWEST_AXIS, WIDEST_AXIS))
        ends = axis_width + np.cumsum(right)

        cells, numbers = (
            [[own[at] for own in side.values()] for at in shown] for side in (self.labels, self.numbers)
        )
        labels = [_in_lines(row, left, look) for row in without_repeats(cells)]
        printed = [_in_lines(row, right, look) for row in numbers]

        # In pixels. Where comparisons have several rows, a little space sets them apart.
        breaks = self.blocks[shown] - self.blocks[shown[0]]
        heights = step + LEADING * look.font_size * np.array([max(map(len, row)) - 1 for row in labels])
        y = np.cumsum(heights) - heights + step * (0.5 + 0.35 * breaks * (len(shown) > breaks[-1] + 1))
        height = round(y[-1] + heights[-1] - step / 2)
        domain = self._domain
        marks = self._marks(shown, y, domain, look)
        marks["what"] = [drawable(", ".join(own)) for own in cells]
        marks["result"] = [own[0] for own in numbers]

        across: dict[str, Any] = {"x": float(starts[0] - starts[-1]), "x2": float(ends[-1])}
        tips = [alt.Tooltip("what:N", title="Contrast"), alt.Tooltip("result:N", title="Estimate")]
        note = [f"(the first {len(shown):,} of {count:,} contrasts)"] * (rows is None and count > len(shown))
        layers = [
            *self._drawn(
                domain, [*wrapped(self.axis_title, max(axis_width, width / 2), look), *note], axis_width, look
            ),
            source("rule").mark_rule(color=look.muted, **across).encode(y=alt.value(0)),
        ]
        tables = {"forest": marks, "rule": {"x": np.array([float(self.is_ratio)])}}
        for name, align, places, heading, body, limits in [
            ("labels", "left", starts[:-1] - starts[-1], self.labels, labels, left),
            ("numbers", "right", ends, self.numbers, printed, right),
        ]:
            lines = _in_lines(list(heading), limits, look)
            top = -step / 2 - LEADING * look.font_size * (max(map(len, lines)) - 1)
            lines = [[""] * (max(map(len, lines)) - len(own)) + own for own in lines]
            tables[f"{name}_heading"] = _texts([lines], places, np.array([top]), look)
            tables[name] = _texts(body, places, y, look)
            layers += [_text(f"{name}_heading", align, look, fontWeight="bold"), _text(name, align, look)]
        # The whole row takes the click, as a point is hard to hit.
        band = source("forest").mark_rect(color="transparent", height=step, style="pick", **across)
        layers.append(band.encode(y=_pixels(alt.Y, "y"), tooltip=tips))
        return Plot(alt.layer(*layers, width=axis_width, height=height), tables)

    @lazy
    def _widest(self) -> list[str]:
        """Of each column's cells."""
        columns = [*self.labels.items(), *self.numbers.items()]
        return [max({name, *cells}, key=THEMES["notebook"].text_width) for name, cells in columns]

    @lazy
    def _domain(self) -> tuple[float, float]:
        """It holds every estimate, and the value that means no effect."""
        with np.errstate(divide="ignore"):
            values = np.log(self.values) if self.is_ratio else self.values
        values = np.where(np.isfinite(values), values, np.nan)
        low, high = np.fmin.reduce(values[:, 0], initial=0), np.fmax.reduce(values[:, 0], initial=0)
        if len(widths := np.ptp(values[~np.isnan(values).any(axis=1)], axis=1)):
            reach = REACH * max(high - low, np.median(widths))
            low = max(np.nanmin(values, initial=0), low - reach)
            high = min(np.nanmax(values, initial=0), high + reach)
        margin = 0.06 * (high - low) or 0.5
        low, high = low - margin, high + margin
        return (math.exp(max(low, -700)), math.exp(min(high, 700))) if self.is_ratio else (low, high)

    def _marks(self, shown: range, y: Floats, domain: tuple[float, float], look: Theme) -> Columns:
        estimate, lower, upper = self.values[shown].T
        palette = look.palette if look.in_colour else [look.ink]
        return {
            "pick": self.picks[shown],
            "y": y,
            "estimate": estimate,
            "lower": np.maximum(lower, domain[0]),
            "upper": np.minimum(upper, domain[1]),
            "cut_lower": np.where(lower < domain[0], domain[0], np.nan),
            "cut_upper": np.where(upper > domain[1], domain[1], np.nan),
            "colour": [palette[own % len(palette)] for own in self.colours[shown]],
            "shape": ["diamond" if own else "circle" for own in self.between[shown]],
        }

    def _drawn(self, domain: tuple[float, float], lines: list[str], width: float, look: Theme) -> list[Any]:
        axis: dict[str, Any] = {
            "title": title(lines),
            "grid": True,
            "labelOverlap": True,
            "labelSeparation": 6,
        }
        axis |= {"tickCount": max(3, round(width / 70)), "format": tick_format(domain), "labelFlush": False}
        scale: dict[str, Any] = {"domain": [float(end) for end in domain], "nice": False}
        if self.is_ratio:
            axis |= {"values": _ratio_ticks(*domain), "format": "~g", "tickCount": 20}
        scale |= {"type": "log"} if self.is_ratio else {"zero": False}

        def x(field: str) -> alt.X:
            return alt.X(f"{field}:Q", scale=scale, axis=axis)

        def rows(field: str) -> alt.Chart:
            given = source("forest").transform_filter(f"isValid(datum.{field})")
            return given.encode(x=x(field), y=_pixels(alt.Y, "y"))

        colour, size = alt.Color("colour:N", scale=None), 4.5 * look.font_size
        point = rows("estimate").mark_point(filled=True, opacity=1, size=1.3 * size)
        return [
            source("rule").mark_rule(color=look.muted, strokeDash=[4, 3]).encode(x=x("x")),
            rows("lower").mark_rule(strokeWidth=0.7 * look.stroke).encode(x2="upper:Q", color=colour),
            *(
                rows(field).mark_point(shape=shape, filled=True, opacity=1, size=size).encode(color=colour)
                for field, shape in [("cut_lower", "triangle-left"), ("cut_upper", "triangle-right")]
            ),
            point.encode(color=colour, shape=alt.Shape("shape:N", scale=None)),
        ]


def _ratio_ticks(low: float, high: float) -> list[float]:
    """1 is always among them."""
    if high / low > 6:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        every = math.ceil(len(powers) / 7)
        digits = (1, 2, 5) if high / low < 300 else (1,)
        ticks = [float(f"{digit}e{power}") for power in powers if power % every == 0 for digit in digits]
    else:
        unit = 10.0 ** math.floor(math.log10((high - low) / 6))
        step = next(own * unit for own in (1, 2, 5, 10) if (high - low) / (own * unit) <= 9)
        ticks = [round(at * step, 12) for at in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return [tick for tick in ticks if low <= tick <= high]


def _shared(wanted: list[float], room: float, look: Theme) -> list[float]:
    """The widest columns give way first."""
    most = max(wanted)
    while sum(min(own, most) for own in wanted) > room and most > NARROWEST_LABELS * look.font_size:
        most *= 0.97
    return [min(own, most) for own in wanted]


def _pixels(channel: Any, field: str) -> Any:
    return channel(f"{field}:Q", scale=None)


def _text(name: str, align: Any, look: Theme, **more: Any) -> alt.Chart:
    mark = source(name).mark_text(align=align, baseline="middle", color=look.ink, **more)
    return mark.encode(x=_pixels(alt.X, "x"), y=_pixels(alt.Y, "y"), text="text:N")


def _in_lines(row: list[str], limits: list[float], look: Theme) -> list[list[str]]:
    """Each cell's lines. A label that was cut short could read the same as another."""

    def lines(text: str, limit: float) -> list[str]:
        if (size := look.text_width(text)) <= limit:
            return [text]
        return textwrap.wrap(text, int(len(text) * limit / size), max_lines=MOST_LINES, placeholder="…") or [
            ""
        ]

    return list(map(lines, row, limits))


def _texts(rows: list[list[list[str]]], x: Floats, y: Floats, look: Theme) -> Columns:
    placed = [
        (left, top + LEADING * look.font_size * at, drawable(line))
        for top, row in zip(y, rows, strict=True)
        for left, lines in zip(x, row, strict=True)
        for at, line in enumerate(lines)
        if line
    ]
    lefts, tops, texts = zip(*placed, strict=True)
    return {"x": np.array(lefts), "y": np.array(tops), "text": list(texts)}
