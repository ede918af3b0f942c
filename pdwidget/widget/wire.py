"""A view as the browser takes it: JSON that points into one binary buffer. See js/src/wire.ts."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np

from pdwidget.charts.axes import positions
from pdwidget.charts.drawing import Drawing, series_of, template
from pdwidget.charts.figure import Figure, FigureLayout
from pdwidget.charts.layers import MISSING_TICK, Look
from pdwidget.charts.legend import CurveStyle
from pdwidget.charts.plot import Columns, Plot
from pdwidget.charts.ranges import to_axis
from pdwidget.charts.theme import THEMES, config
from pdwidget.results.files import vegalite

THEME = THEMES["notebook"]
CONFIG = config(THEME)
# The browser swaps these for the colours of its host's theme.
INKS = {"ink": THEME.ink, "muted": THEME.muted, "grid": THEME.grid}
DTYPES = {name: np.dtype(name).newbyteorder("<") for name in ("float64", "float16", "uint32", "uint8")}


def appended(buffer: bytearray, array: Any, dtype: str = "float64") -> dict[str, Any]:
    """Adds an array to the buffer, and says where it is."""
    numbers = np.asarray(array, DTYPES[dtype])
    place = {"dtype": dtype, "offset": len(buffer), "length": numbers.size}
    buffer.extend(numbers.tobytes() + bytes(-numbers.nbytes % 8))
    return place


def encode(
    plots: dict[str, Plot],
    labels: dict[str, str],
    grid: tuple[Figure, FigureLayout] | None = None,
    points: Sequence[dict[str, Any]] = (),
    **draft: Any,
) -> dict[str, Any]:
    """`points` has a `Points` of js/src/wire.ts for each panel, if a click there picks one."""
    buffer = bytearray()
    picture: dict[str, Any] = {"config": CONFIG, "inks": INKS, "grid": None, **draft}
    picture["plots"] = [_plot(name, labels[name], plot, buffer) for name, plot in plots.items()]
    if grid:
        picture |= _grid(*grid, buffer)
        for panel, own in zip(picture["grid"]["panels"], points, strict=False):
            panel["points"] = own
        # The title names the horizon. With it out of the JSON, a step of the slider changes the buffer alone.
        picture["grid"]["label"] = {"dtype": "text", "offset": len(buffer)}
        buffer += grid[0].label.encode(errors="replace")
    return {
        "json": json.dumps(picture, allow_nan=False, separators=(",", ":")),
        "buffer": bytes(buffer),
    }


def _grid(figure: Figure, layout: FigureLayout, buffer: bytearray) -> dict[str, Any]:
    drawings = layout.drawings
    series = [own for own in series_of(drawings) if not all(_is_empty(own, each) for each in drawings)]
    grid = {
        "columns": layout.columns,
        "width": layout.width,
        "beside": layout.beside,
        "panels": [_panel(drawing, span, buffer) for row in layout.rows for drawing, span in row],
        "focus": layout.focus and _panel(layout.focus, 1, buffer) | _references(layout.focus),
        "focusHasTitle": bool(layout.focus and layout.focus.look.y_title),
        "pending": figure.pending,
        "legend": [asdict(each) for each in series] if len(series) > 1 else [],
    }
    # On a dark page the accent is lighter, which only a curve that stands alone can afford.
    return {"grid": grid, "inks": INKS | ({} if grid["legend"] else {"accent": THEME.accent})}


def _is_empty(series: CurveStyle, drawing: Drawing) -> bool:
    lines = zip(drawing.look.series, drawing.panel.lines, strict=False)
    return any(style.label == series.label and np.isnan(line.estimate).all() for style, line in lines)


def _panel(drawing: Drawing, span: int, buffer: bytearray) -> dict[str, Any]:
    panel = drawing.panel
    return {
        "title": panel.axis.title,
        "correlatedWith": panel.correlated_with,
        "hasAle": any(line.method == "ale" for line in panel.lines),
        "span": span,
        "height": drawing.height,
        "yDomain": drawing.y_domain,
        "spec": _template(drawing.look),
        "tables": _tables(drawing.tables, buffer),
        "ice": _ice(drawing, buffer),
    }


def _references(drawing: Drawing) -> dict[str, Any]:
    """Where a click can put the reference of centred curves."""
    axis = drawing.panel.axis
    points = {"x": np.asarray(positions(axis)).tolist(), "hasMissing": axis.has_missing}
    return {} if drawing.panel.reference is None else {"points": {"what": "reference", "first": 0, **points}}


def _ice(drawing: Drawing, buffer: bytearray) -> dict[str, Any] | None:
    if (ice := drawing.ice) is None:
        return None
    is_ratio = drawing.panel.is_ratio
    (low, high), values = to_axis(drawing.y_domain, is_ratio), to_axis(ice.values, is_ratio)
    missing = {"offset": drawing.look.missing_offset, "half": MISSING_TICK * THEME.font_size}
    return {
        "x": np.asarray(positions(ice.axis)).tolist(),
        "missing": missing if ice.axis.has_missing else None,
        # As shares of the y range from its middle, half precision is exact to a tenth of a pixel.
        "heights": appended(buffer, ((values - (low + high) / 2) / (high - low)).clip(-1e4, 1e4), "float16"),
        "rows": appended(buffer, ice.rows, "uint32"),
        "pen": appended(buffer, ice.pen, "uint32"),
        "pens": [pen[1:] for pen in ice.pens],
    }


def _plot(name: str, label: str, plot: Plot, buffer: bytearray) -> dict[str, Any]:
    return {"name": name, "label": label, "spec": _spec(plot.chart), "tables": _tables(plot.tables, buffer)}


def _tables(tables: dict[str, Columns], buffer: bytearray) -> dict[str, Any]:
    def column(own: Any) -> Any:
        if not isinstance(own, np.ndarray):
            return own
        return appended(buffer, own, "uint8" if own.dtype == bool else "float64")

    return {name: {field: column(own) for field, own in table.items()} for name, table in tables.items()}


@lru_cache(maxsize=2048)
def _template(look: Look) -> str:
    return json.dumps(template(look))


def _spec(chart: Any) -> str:
    """Without what an Altair theme of the user's has added."""
    spec = vegalite(chart)
    own = ("data", "layer", "vconcat", "spacing", "params", "width", "height")
    return json.dumps({key: spec[key] for key in own if key in spec})
