"""How a feature and a measure are laid along an axis, with labels that fit."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdwidget.charts.panel import Axis
from pdwidget.charts.plot import distinct, title, wrapped
from pdwidget.charts.ranges import Range
from pdwidget.charts.theme import Theme
from pdwidget.common.arrays import DAY

LONGEST_LABEL = 18  # in font sizes
MOST_LABEL_LINES = 3
MOST_DOTTED = 10
ANY_EXTENT = 10_000  # Vega would put a title on top of labels that are longer than 200 pixels
MISSING_ROOM = 5.2  # in font sizes


@dataclass(frozen=True)
class XAxis:
    """It holds no width, so a small change of width leaves it equal and its view is kept."""

    kind: str
    title: tuple[str, ...]
    domain: tuple[Any, ...]
    log: bool = False
    angle: int = 0
    padded: bool = False  # so that a dot or a marker at an end covers no label
    crowded: bool = False  # the levels' names fit only in smaller type
    line_letters: int = 0  # where the levels' names stand upright on several lines
    overhang: int = 0  # how far the last tick's label may reach past the axis, towards the missing value

    @classmethod
    def of(cls, axis: Axis, width: float, theme: Theme, log: bool = False, marked: bool = False) -> "XAxis":
        lines = wrapped(axis.title, width, theme)
        if hidden := axis.hidden_levels:
            lines += (f"({hidden:,} rarer level{'s' * (hidden > 1)} not shown)",)
        places = positions(axis)
        if axis.discrete or not axis.size:
            step = width / max(axis.size, 1)
            letters = _line_letters(places, step, theme)
            angle = 0 if letters else _angle(places, step, theme)
            crowded = width < room_for_levels(axis, theme)
            return cls(
                "categorical", lines, tuple(places), angle=angle, crowded=crowded, line_letters=letters
            )
        low, high = float(places[0]), float(places[-1])
        if low == high:
            room = DAY if axis.kind == "date" else abs(low) / 10 or 1
            low, high = low - room, high + room
        return cls(
            axis.kind,
            lines,
            (low, high),
            log,
            padded=marked or axis.size <= MOST_DOTTED,
            overhang=overhang(axis, theme),
        )

    def depth(self, theme: Theme) -> float:
        """About how far the labels and the title reach below the axis."""
        line = 1.3 * (theme.font_size + 1)
        labels = line * (MOST_LABEL_LINES if self.line_letters else 1)
        if self.angle:
            longest = shortened(self.domain, LONGEST_LABEL * theme.font_size, theme)[1]
            labels = longest * abs(math.sin(math.radians(self.angle))) + line / 2
        return labels + line * len(self.title) + 12

    def channel(
        self, make: Any, field: str, theme: Theme, cells: bool = False, vertical: bool = False
    ) -> Any:
        """An `alt.X`, `alt.Y` or `dict`. A user's text is only a literal title or a value in a domain."""
        guide: dict[str, Any] = {"title": title(self.title)}
        scale: dict[str, Any] = {"domain": list(self.domain)}
        if self.kind == "categorical":
            guide |= {"labelAngle": self.angle, "labelOverlap": self.angle == -90, "labelLimit": 0}
            guide["maxExtent"] = ANY_EXTENT
            guide |= {"labelFontSize": 0.75 * theme.font_size} if self.crowded else {}
            if self.line_letters:
                broken = f"replace(datum.label, regexp('{_line(self.line_letters)}', 'g'), '$&\\n')"
                guide["labelExpr"] = f"split(trim({broken}), regexp(' ?\\n'))"
            elif self.angle or vertical:
                guide |= shortened(self.domain, LONGEST_LABEL * theme.font_size, theme)[0]
            scale |= {"type": "band", "padding": 0} if cells else {"type": "point", "padding": 0.5}
            return make(field=field, type="nominal", scale=scale, axis=guide)

        guide |= {"labelFlush": True, "labelOverlap": True, "labelSeparation": 6}
        if self.padded:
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
    log_ticks: tuple[float, ...] = ()  # only a log axis has them

    @classmethod
    def of(cls, domain: Range, theme: Theme, log: bool = False) -> "YAxis":
        if log:
            values = ratio_ticks(*domain)
            widest = max(5, *(len(f"{value:,g}") for value in values))
            return cls(",~g", ",.4~r", round(theme.text_width("0" * widest)) + 6, values)
        ticks = tick_format(domain)
        if ticks == "~e":
            return cls(ticks, ".4~e", round(4.6 * theme.font_size))
        decimals = max(math.ceil(-math.log10((domain[1] - domain[0]) / 8)), 0)
        widest = max(len(f"{end:,.{decimals}f}") for end in domain)
        digits = max(4, math.ceil(math.log10(max(map(abs, domain)) / (domain[1] - domain[0]))) + 3)
        return cls(ticks, f",.{digits}~r", round(theme.text_width("0" * max(widest, 5))) + 6)

    def channel(self, field: str, domain: Any, labels: bool = True, words: Any = None) -> dict[str, Any]:
        """With no `domain`, it fits the data."""
        guide: dict[str, Any] = {"title": words, "grid": True, "domain": False, "ticks": False}
        guide |= {"labelPadding": 5, "tickCount": 5, "format": self.ticks, "labels": labels}
        guide |= {"minExtent": self.extent if labels else 0}
        scale: dict[str, Any] = {"nice": False, "zero": False}
        if self.log_ticks:
            scale = {"type": "log", "nice": False}
        if domain:
            scale["domain"] = domain
        if self.log_ticks and domain:
            # Vega would blank some labels of a log axis, and round others.
            guide |= {"values": list(self.log_ticks), "labelExpr": "format(datum.value, ',.12~g')"}
            del guide["tickCount"], guide["format"]
        return {"field": field, "type": "quantitative", "scale": scale, "axis": guide}


def positions(axis: Axis) -> Any:
    """Where the points on the axis lie: numbers, or the levels' names."""
    if axis.discrete:
        return distinct(axis.texts[: axis.size])
    return np.asarray(axis.values[: axis.size], dtype=float)


def shortened(names: Sequence[str], room: float, theme: Theme) -> tuple[dict[str, Any], float]:
    """
    The properties of an axis that cuts these names to `room`, and the width that they then take.

    Long names often differ only at an end, so the middle gives way. If two would read the same, less is cut.
    """

    def cut(name: str) -> str:
        return name if len(name) <= letters else f"{name[: letters // 2]}…{name[-((letters - 1) // 2) :]}"

    letters = max(int(room / theme.text_width("n")) + 1, 8)
    while len({cut(name) for name in names}) < len(set(names)):
        letters += letters // 2
    guide = {"labelExpr": f"truncate(datum.label, {letters}, 'center')", "labelLimit": 0}
    guide["maxExtent"] = ANY_EXTENT
    return guide, max((theme.text_width(cut(name)) for name in names), default=0)


def overhang(axis: Axis, theme: Theme) -> int:
    """Half of a tick's label, where the missing value's label stands next to it."""
    if axis.discrete or not (axis.has_missing and axis.size):
        return 0
    ends = tuple(axis.values[[0, axis.size - 1]].tolist())
    if axis.kind == "date":
        widest = "2000" if date_format(ends) == "%Y" else "28 Nov 2000"
    else:
        step = (ends[1] - ends[0]) / 8 or 1
        decimals = max(math.ceil(-math.log10(step)), 0)
        widest = "1.5e+10" if tick_format(ends) == "~e" else f"{ends[1]:,.{decimals}f}"
    return round(theme.text_width(widest) / 2)


def missing_room(axis: Axis, theme: Theme) -> float:
    """The width that the missing value takes, right of the axis."""
    return MISSING_ROOM * theme.font_size + overhang(axis, theme) if axis.has_missing else 0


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
    return axis.size * (theme.font_size + 1) if axis.discrete else 0


def _line(letters: int) -> str:
    """One line of a name, as a pattern that Python and JavaScript read alike."""
    return f".{{1,{letters}}}$|.{{1,{letters - 1}}}_|.{{1,{letters}}} "


def _line_letters(levels: list[str], step: float, theme: Theme) -> int:
    """The most letters to a line with which long names stand upright and whole, or 0 if none will do."""
    if max(map(theme.text_width, levels), default=0) <= step - 4:
        return 0
    for letters in range(int((step - 4) / theme.text_width("n")), 3, -1):
        broken = [re.findall(_line(letters), level) for level in levels]
        if any(
            "".join(lines) != level or len(lines) > MOST_LABEL_LINES
            for lines, level in zip(broken, levels, strict=True)
        ):
            break
        if all(theme.text_width(line.rstrip()) <= step - 4 for lines in broken for line in lines):
            return letters
    return 0


def _angle(levels: list[str], step: float, theme: Theme) -> int:
    if max(map(theme.text_width, levels), default=0) <= step - 4:
        return 0
    # A slanted label runs to the left of its tick, and must stay within the panel.
    longest = shortened(levels, LONGEST_LABEL * theme.font_size, theme)[1]
    reach = max(
        0.72 * min(theme.text_width(level), longest) - step * (at + 0.5) for at, level in enumerate(levels)
    )
    return -45 if step >= 1.6 * theme.font_size and reach <= 3 * theme.font_size else -90


def ratio_ticks(low: float, high: float) -> tuple[float, ...]:
    """A few round ratios, with 1 among them if it is in range."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    if high / low < 3:
        power = 10.0 ** math.floor(math.log10((high - low) / 6))
        step = next(own * power for own in (1, 2, 5, 10) if (high - low) / (own * power) <= 6)
        ticks = [float(f"{step * at:.12g}") for at in range(math.ceil(low / step), int(high / step) + 1)]
    else:
        steps = (1, 1.5, 2, 3, 5, 7) if high / low < 15 else (1, 2, 5) if high / low < 200 else (1,)
        apart = math.ceil(len(decades) / 9)
        ticks = [float(f"{step}e{power}") for power in decades if not power % apart for step in steps]
    return tuple(tick for tick in ticks if low <= tick <= high) or (low, high)


def _log_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1,), (1, 2, 5), range(1, 10), np.arange(10, 100) / 10):
        ticks = [float(f"{step}e{power}") for power in decades for step in steps]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) >= 4:
            break
    return ticks or [low, high]
