"""The name, colour, dash and marker of each curve, and the legend that lists them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdwidget.charts.panel import Line, Panel
from pdwidget.charts.plot import Plot, distinct, drawable, source
from pdwidget.charts.theme import Theme
from pdwidget.common.methods import METHODS

DASHES = ((1, 0), (7, 4), (2, 3), (9, 3, 2, 3), (13, 4), (4, 4), (9, 3, 2, 3, 2, 3))
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right")
ASPECTS = ("model", "target", "group", "at", "method")
SAMPLE = 3.2  # the length of a sample of a line in the legend, in font sizes

Key = tuple[Any, ...]
DOTTED = 2


@dataclass(frozen=True)
class CurveStyle:
    label: str
    colour: str
    dash: tuple[int, ...] = DASHES[0]
    shape: str = SHAPES[0]
    joined: bool = True  # else it is only ever drawn as points


def key(line: Line) -> Key:
    return tuple(getattr(line, aspect) for aspect in ASPECTS)


def nth(label: str, colour: int, pattern: int, theme: Theme, joined: bool = True) -> CurveStyle:
    return CurveStyle(
        label,
        theme.palette[colour % len(theme.palette)],
        DASHES[pattern % len(DASHES)],
        SHAPES[pattern % len(SHAPES)],
        joined,
    )


def unused_style(label: str, taken: Sequence[CurveStyle], theme: Theme, joined: bool = True) -> CurveStyle:
    """A colour that no taken style has. When colours run out, as greys soon do, the pattern differs."""

    def clashes(style: CurveStyle) -> tuple[int, int]:
        colours = [other.colour == style.colour for other in taken]
        patterns = [other.shape == style.shape for other in taken]
        both = sum(colour and pattern for colour, pattern in zip(colours, patterns, strict=True))
        return both, sum(colours if theme.in_colour else patterns)

    # In grey the palette starts at its second entry, so that the curves themselves stay the darkest.
    colours = range(not theme.in_colour, len(theme.palette))
    styles = (nth(label, colour, at, theme, joined) for at in range(len(DASHES)) for colour in colours)
    return min(styles, key=clashes)


def of_lines(panels: Sequence[Panel], by: str | None, theme: Theme) -> dict[Key, CurveStyle]:
    """Colour tells groups and classes apart, and dashes tell methods apart. Models take whichever is free."""
    keys = list(dict.fromkeys(key(line) for panel in panels for line in panel.lines))
    varying = [aspect for at, aspect in enumerate(ASPECTS) if len({each[at] for each in keys}) > 1]
    coloured = [aspect for aspect in varying if aspect in ("target", "group")]
    coloured = coloured or (["at"] if "at" in varying else varying[:1])
    dashed = [aspect for aspect in varying if aspect not in coloured or aspect == "method"]
    colours, patterns = _ranks(keys, coloured), _ranks(keys, dashed)
    if max(colours, default=0) >= len(theme.palette) or not (theme.in_colour or dashed):
        patterns = list(range(len(keys)))
    labels = distinct([_label(each, varying or ["method"], by) for each in keys])
    return {each: nth(labels[at], colours[at], patterns[at], theme) for at, each in enumerate(keys)}


def _ranks(keys: list[Key], aspects: list[str]) -> list[int]:
    ranks: dict[Key, int] = {}
    parts = [tuple(each[ASPECTS.index(aspect)] for aspect in aspects) for each in keys]
    return [ranks.setdefault(part, len(ranks)) for part in parts]


def _label(line_key: Key, aspects: list[str], by: str | None) -> str:
    words = dict(zip(ASPECTS, line_key, strict=True))
    words["method"] = METHODS[words["method"]].title
    if by and words["group"] is not None:
        words["group"] = f"{by}: {words['group']}"
    if words["at"] is not None:
        words["at"] = f"{words['at']} for all"
    return (
        " · ".join(str(words[aspect]) for aspect in aspects if words[aspect] is not None) or words["method"]
    )


def encoded(
    channel: Any, series: Sequence[CurveStyle], aspect: str, legend: Any = None, field: str = "series"
) -> Any:
    """A channel that gives each series its "colour", "dash" or "shape". It is Altair's, or a `dict`."""
    # Vega-Lite merges the legends of equal domains, and a hidden one would hide the one that is wanted.
    series = series if legend else series[::-1]
    looks = [getattr(each, aspect) for each in series]
    scale = {
        "domain": [each.label for each in series],
        "range": [list(look) if isinstance(look, tuple) else look for look in looks],
    }
    return channel(field=field, type="nominal", scale=scale, legend=legend)


def legends(
    series: Sequence[CurveStyle], theme: Theme, width: float, *, has_lines: bool, has_points: bool
) -> list[Plot]:
    """Drawn as marks, because a Vega legend cannot show a dash and a marker in one entry."""
    import altair as alt

    if len(series) < 2:
        return []
    size, widths = theme.font_size, _column_widths(series, theme, width)
    row, column = np.divmod(np.arange(len(series)), len(widths))
    table = {
        "series": [each.label for each in series],
        "left": np.cumsum([0, *widths])[column],
        "middle": (row + 0.5) * 1.45 * size,
        "line": [has_lines and each.joined for each in series],
        "point": [has_points or not each.joined for each in series],
    }
    entries = source("legend").encode(alt.X("left:Q", scale=None), alt.Y("middle:Q", scale=None))
    lines = entries.transform_filter("datum.line").transform_calculate(right=f"datum.left + {SAMPLE * size}")
    points = entries.transform_filter("datum.point")
    words = entries.mark_text(
        color=theme.ink, align="left", dx=(SAMPLE + 0.5) * size, limit=0.85 * width - SAMPLE * size
    )
    layers = [
        lines.mark_rule(strokeWidth=theme.stroke).encode(
            encoded(alt.Stroke, series, "colour"), encoded(alt.StrokeDash, series, "dash"), x2="right:Q"
        ),
        points.mark_point(filled=True, opacity=1, size=4 * size, xOffset=SAMPLE * size / 2).encode(
            encoded(alt.Fill, series, "colour"), encoded(alt.Shape, series, "shape")
        ),
        words.encode(text="series:N"),
    ]
    return [Plot(alt.layer(*layers, width=1, height=round((row[-1] + 1) * 1.45 * size)), {"legend": table})]


def line_guide(series: Sequence[CurveStyle], theme: Theme, width: float) -> dict[str, Any]:
    """Vega's own legend, for a chart that has only lines."""
    return {
        "title": None,
        "orient": "top",
        "direction": "horizontal",
        "columns": len(_column_widths(series, theme, width)),
        "labelLimit": round(0.85 * width),
        "symbolType": "stroke",
        "symbolSize": 700,
        "symbolStrokeWidth": theme.stroke,
        "symbolOpacity": 1,
        "symbolLimit": 0,
    }


def _column_widths(series: Sequence[CurveStyle], theme: Theme, width: float) -> list[float]:
    """The entries run across, in the fewest rows that fit, and those about equally full."""
    entries = [theme.text_width(each.label) + (SAMPLE + 1.2) * theme.font_size for each in series]
    for rows in range(1, len(entries) + 1):
        columns = math.ceil(len(entries) / rows)
        widths = [max(entries[at::columns]) for at in range(columns)]
        if sum(widths) <= width - 6 * theme.font_size:
            break
    return widths


def row_styles(lines: Sequence[Line], mean: str, before: str, theme: Theme) -> dict[Key, CurveStyle]:
    """Colour tells rows apart, or with one row, models and classes. `mean` and `before` are groups."""
    sources = list(dict.fromkeys((line.model, line.target) for line in lines))
    varying = [len(set(names)) > 1 for names in zip(*sources, strict=True)]
    rows = [name for name in dict.fromkeys(line.group for line in lines) if name not in (mean, before)]
    styles = {}
    for at, line in enumerate(lines):
        source = sources.index(names := (line.model, line.target))
        apart = [str(name) for name, varies in zip(names, varying, strict=True) if varies]
        label = drawable(" · ".join([str(line.group), *apart]))
        if line.group == mean:
            style = replace(nth(label, 0, 1 + 2 * source, theme), colour=theme.faint)
        elif len(rows) > 1:
            style = nth(label, rows.index(line.group), source, theme)
        else:
            style = nth(label, source, DOTTED * (line.group == before), theme)
        if not theme.in_colour:
            style = replace(style, dash=DASHES[(len(lines) - 1 - at) % len(DASHES)])
        styles[key(line)] = style
    return styles


def term_styles(term: Line, curve: Line, theme: Theme) -> dict[Key, CurveStyle]:
    """For a surrogate. The black box's curve is dotted, so that a term right under it shows."""
    return {
        key(term): CurveStyle(str(term.model), theme.accent if theme.in_colour else theme.palette[-1]),
        key(curve): CurveStyle(str(curve.model), theme.ink, DASHES[DOTTED], SHAPES[DOTTED]),
    }
