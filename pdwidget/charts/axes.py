"""How a feature and a measure are laid along an axis, with labels that fit."""

import math
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np

from pdwidget.charts.panel import DAY, Axis
from pdwidget.charts.plot import distinct, title, wrapped
from pdwidget.charts.ranges import Range
from pdwidget.charts.theme import Theme

LONGEST_LABEL = 12  # in font sizes
MOST_DOTTED = 10


@dataclass(frozen=True)
class XAxis:
    """It holds no width, so a small change of width leaves it equal and its view is kept."""

    kind: str
    title: tuple[str, ...]
    domain: tuple[Any, ...]
    log: bool = False
    angle: int = 0
    dotted: bool = False  # the points are few, and each gets a dot
    crowded: bool = False  # the levels' names fit only in smaller type

    @classmethod
    def of(cls, axis: Axis, width: float, theme: Theme, log: bool = False) -> "XAxis":
        lines = wrapped(axis.title, width, theme)
        if hidden := axis.hidden_levels:
            lines += (f"({hidden:,} rarer level{'s' * (hidden > 1)} not shown)",)
        places = positions(axis)
        if axis.kind == "categorical" or not axis.size:
            crowded = width < room_for_levels(axis, theme)
            return cls(
                "categorical", lines, tuple(places), angle=_angle(places, width, theme), crowded=crowded
            )
        low, high = float(places[0]), float(places[-1])
        if low == high:
            room = DAY if axis.kind == "date" else abs(low) / 10 or 1
            low, high = low - room, high + room
        return cls(axis.kind, lines, (low, high), log, dotted=axis.size <= MOST_DOTTED)

    def channel(self, make: Any, field: str, theme: Theme, cells: bool = False) -> Any:
        """An `alt.X` or `alt.Y`. A user's text is only ever a literal title or a value in a domain."""
        guide: dict[str, Any] = {"title": title(self.title)}
        scale: dict[str, Any] = {"domain": list(self.domain)}
        if self.kind == "categorical":
            limit = LONGEST_LABEL * theme.font_size * (2 if self.angle == 0 and make is alt.X else 1)
            guide |= {"labelAngle": self.angle, "labelLimit": 1.2 * limit, "labelOverlap": self.angle == -90}
            guide |= {"labelFontSize": 0.75 * theme.font_size} if self.crowded else {}
            guide["labelExpr"] = shortened(limit, theme)
            scale |= {"type": "band", "padding": 0} if cells else {"type": "point", "padding": 0.5}
            return make(field=field, type="nominal", scale=scale, axis=guide)

        guide |= {"labelFlush": True, "labelOverlap": True, "labelSeparation": 6}
        if self.dotted:
            scale["padding"] = theme.font_size
            guide["labelFlush"] = False
        if self.kind == "date":
            scale["type"] = "utc"
            guide |= {"tickCount": 4, "format": date_format(self.domain)}
            return make(field=field, type="temporal", scale=scale, axis=guide)
        scale |= {"type": "log" if self.log else "linear", "nice": False, "zero": False}
        guide |= {"tickCount": 5, "format": tick_format(self.domain)}
        if self.log:
            guide["format"] = ",~g" if guide["format"] == "~e" else guide["format"].rstrip("f") + "~r"
            guide["values"] = _log_ticks(*self.domain)
        elif self.kind == "integer":
            guide["tickCount"] = int(max(min(5, self.domain[1] - self.domain[0]), 1))
        return make(field=field, type="quantitative", scale=scale, axis=guide)


@dataclass(frozen=True)
class YAxis:
    ticks: str
    numbers: str  # the format in tooltips
    extent: int  # the room for its labels

    @classmethod
    def of(cls, domain: Range, theme: Theme) -> "YAxis":
        ticks = tick_format(domain)
        if ticks == "~e":
            return cls(ticks, ".4~e", round(4.6 * theme.font_size))
        decimals = max(math.ceil(-math.log10((domain[1] - domain[0]) / 8)), 0)
        widest = max(len(f"{end:,.{decimals}f}") for end in domain)
        digits = max(4, math.ceil(math.log10(max(map(abs, domain)) / (domain[1] - domain[0]))) + 3)
        return cls(ticks, f",.{digits}~r", round(theme.text_width("0" * max(widest, 5))) + 6)

    def channel(self, field: str, domain: Any, labels: bool = True) -> alt.Y:
        guide: dict[str, Any] = {"title": None, "grid": True, "domain": False, "ticks": False}
        guide |= {"labelPadding": 5, "tickCount": 5, "format": self.ticks, "labels": labels}
        guide |= {"minExtent": self.extent if labels else 0}
        scale = {"nice": False, "zero": False, "domain": domain}
        return alt.Y(field=field, type="quantitative", scale=scale, axis=guide)


def positions(axis: Axis) -> Any:
    """Where the points on the axis lie: numbers, or the levels' names."""
    if axis.kind == "categorical":
        return distinct(axis.texts[: axis.size])
    return np.asarray(axis.values[: axis.size], dtype=float)


def shortened(room: float, theme: Theme) -> str:
    """An axis's `labelExpr`. Long names often differ only at the end, so it is the middle that gives way."""
    return f"truncate(datum.label, {int(room / theme.text_width('n')) + 2}, 'center')"


def tick_format(domain: tuple[float, ...]) -> str:
    """Vega adds the precision. Four digits get no separator, so that a year reads 1960."""
    size = max(map(abs, domain))
    return "~e" if not 1e-4 < size < 1e9 else "f" if size < 1e4 else ",f"


def date_format(domain: tuple[float, ...]) -> str:
    """Vega would write a bare "April", and may drop the one label that has the year."""
    days = (domain[1] - domain[0]) / DAY
    return "%Y" if days > 1500 else "%b %Y" if days > 130 else "%-d %b %Y" if days > 5 else "%-d %b %H:%M"


def room_for_levels(axis: Axis, theme: Theme) -> float:
    """The least width at which every level's name can stand upright."""
    return axis.size * (theme.font_size + 1) if axis.kind == "categorical" else 0


def _angle(levels: list[str], width: float, theme: Theme) -> int:
    step = width / max(len(levels), 1)
    if max(map(theme.text_width, levels), default=0) <= step - 4:
        return 0
    # A slanted label runs to the left of its tick, and must stay within the panel.
    longest = LONGEST_LABEL * theme.font_size
    overhang = max(
        0.72 * min(theme.text_width(level), longest) - step * (at + 0.5) for at, level in enumerate(levels)
    )
    return -45 if step >= 1.6 * theme.font_size and overhang <= 3 * theme.font_size else -90


def _log_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1,), (1, 2, 5), range(1, 10), np.arange(10, 100) / 10):
        ticks = [float(f"{step}e{power}") for power in decades for step in steps]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) >= 4:
            break
    return ticks or [low, high]
