"""Many ICE lines as one image per panel. The converter takes a millisecond to stroke each line of a PNG."""

import io
from base64 import b64encode
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats

MOST_STROKED = 200  # lines in a panel
MOST_DOTS_PER_PIXEL = 6.25  # 600 dots per inch, past which faint lines gain nothing and memory grows
BATCH = 100


def with_ice_painted(spec: dict[str, Any], dots_per_pixel: float) -> dict[str, Any]:
    """A copy of a Vega-Lite spec that looks the same. A facet's panels share their layers, and are left."""
    datasets = dict(spec["datasets"])

    def painted(layer: dict[str, Any], panel: dict[str, Any]) -> dict[str, Any]:
        mark = layer.get("mark", {})
        if (mark.get("type"), mark.get("style")) != ("line", "ice"):
            return layer
        name = layer["data"]["name"]
        lines, x, y = datasets[name], layer["encoding"]["x"], layer["encoding"]["y"]
        if len(lines) <= MOST_STROKED or len(places := lines[0]["xs"]) < 2:
            return layer
        along = np.arange(len(places)) if x["type"] == "nominal" else np.array(places)
        along = np.log(along) if x["scale"]["type"] == "log" else along
        (low, high), dots = y["scale"]["domain"], min(dots_per_pixel, MOST_DOTS_PER_PIXEL)
        size = round(panel["height"] * dots), round(panel["width"] * dots)
        ys = (high - np.array([line["ys"] for line in lines], dtype=float)) / (high - low) * size[0]
        xs = (along - along[0]) / (along[-1] - along[0]) * size[1]
        pens = [(line["colour"], line["opacity"]) for line in lines]
        url = _image(xs, ys, pens, mark["strokeWidth"] * dots, size)
        # The missing value's ticks are still drawn from this table.
        datasets[name] = [line | {"xs": None, "ys": None} for line in lines]
        datasets[f"{name}_image"] = [{"x": places[0], "x2": places[-1], "estimate": high, "y2": low}]
        return {
            "data": {"name": f"{name}_image"},
            "mark": {"type": "image", "url": url, "aspect": False, "align": "left", "baseline": "top"},
            "encoding": {"x": x, "x2": {"field": "x2"}, "y": y, "y2": {"field": "y2"}},
        }

    def visit(chart: dict[str, Any]) -> dict[str, Any]:
        parts = {key: [visit(part) for part in chart[key]] for key in ("vconcat", "hconcat") if key in chart}
        layers = {"layer": [painted(layer, chart) for layer in chart["layer"]]} if "layer" in chart else {}
        return chart | parts | layers

    return visit(spec) | {"datasets": datasets}


def _image(
    xs: Floats, ys: Floats, pens: list[tuple[str, float]], stroke: float, size: tuple[int, int]
) -> str:
    """Where lines of several colours cross, each counts by its ink, whichever was drawn last."""
    from PIL import Image

    ink, colours = np.zeros(size, np.float32), np.zeros((*size, 3), np.float32)
    for pen in dict.fromkeys(pens):
        colour, opacity = pen
        own = _cover(xs, ys[[each == pen for each in pens]], stroke, size) * np.float32(-np.log1p(-opacity))
        ink += own
        colours += own[..., None] * np.array(list(bytes.fromhex(colour[1:])), np.float32)
    channels = np.dstack([colours / np.maximum(ink, 1e-9)[..., None], -255 * np.expm1(-ink)])
    content = io.BytesIO()
    Image.fromarray(channels.round().astype(np.uint8)).save(content, "png", compress_level=1)
    return f"data:image/png;base64,{b64encode(content.getvalue()).decode()}"


def _cover(xs: Floats, ys: Floats, stroke: float, size: tuple[int, int]) -> Floats:
    """How many lines cover each dot. A line covers one run of dots in a column, so its two ends suffice."""
    rows, columns = size
    sides = [
        np.interp(np.arange(columns) + 0.5 + side * stroke / 2, xs, np.arange(len(xs))) for side in (-1, 1)
    ]
    before = [np.minimum(place.astype(int), len(xs) - 2) for place in sides]
    steps = np.zeros((rows + 2) * columns)
    for batch in np.array_split(ys, len(ys) // BATCH + 1):
        rise = np.diff(batch)
        left, right = (
            batch[:, at] + rise[:, at] * (place - at) for at, place in zip(before, sides, strict=True)
        )
        middle, half = (left + right) / 2, np.sqrt(stroke**2 + (right - left) ** 2) / 2
        for sign in (1, -1):
            # Where a line has no value, both ends fall on the first row and cancel.
            end = np.fmin(np.fmax(middle - sign * half, 0), rows)
            row = end.astype(int)
            dot, share = (row * columns + np.arange(columns)).ravel(), (end - row).ravel()
            steps += sign * np.bincount(dot, 1 - share, len(steps))
            steps += sign * np.bincount(dot + columns, share, len(steps))
    return np.maximum(steps.reshape(-1, columns).cumsum(axis=0)[:rows], 0).astype(np.float32)
