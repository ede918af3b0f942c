"""Turns a result into specs, pictures and files."""

import json
import re
from base64 import b64encode
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from pdwidget.charts.theme import Chart
from pdwidget.common.errors import check_number, listing
from pdwidget.results.pictures import PIXELS_PER, Spec, Svg, pdf, svg, vega
from pdwidget.results.spreadsheet import to_csv

FORMATS = {
    ".svg": "SVG",
    ".png": "PNG",
    ".pdf": "PDF",
    ".html": "HTML",
    ".vl.json": "Vega-Lite",
    ".vg.json": "Vega",
    ".csv": "CSV",
}
NARROWEST, WIDEST = 150, 10_000
SLACK = 0.03  # the share by which a picture, and so its text, is scaled rather than laid out again

PAGE = """<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><title>Figure</title><script>{libraries}</script></head>
<body><main id="figure"></main>
<script>vegaEmbed("#figure", {spec}, {{actions: false, renderer: "svg"}});</script>
</body>
</html>
"""


class Exportable(Protocol):
    def to_frame(self) -> pd.DataFrame: ...
    def to_vegalite(self, **options: Any) -> Spec: ...
    def _pages(self, **options: Any) -> list[Chart]: ...


def vegalite(chart: Chart) -> Spec:
    # Altair would walk every data row, and a user's data transformer must not rewrite the spec.
    return _piecewise(chart, {"pre_transform": False}) | {"datasets": chart.datasets}


def _piecewise(chart: Any, context: dict[str, Any]) -> Spec:
    """Given a whole grid, Altair would copy every panel many times at each level of nesting."""
    parts = {key: chart[key] for key in ("vconcat", "hconcat", "layer") if hasattr(chart, key)}
    for key in parts:
        chart[key] = []
    spec: Spec = chart.to_dict(validate=False, ignore=["datasets"], context=context)
    inner = context | {"top_level": False} | ({"data": chart.data} if "data" in spec else {})
    for key, own in parts.items():
        chart[key], spec[key] = own, [_piecewise(part, inner) for part in own]
    return spec


def picture_bundle(spec: Spec) -> tuple[dict[str, Any], dict[str, Any]]:
    """A notebook's output, at twice the size it is shown, for dense screens."""
    drawn = svg(spec, dots_per_pixel=2)
    png = drawn.png(drawn.size[0], 192)
    return {"image/png": b64encode(png).decode()}, {"image/png": {"width": round(drawn.size[0])}}


def save(
    result: Exportable,
    path: str | PathLike[str],
    width: float | str | None,
    resolution: float | None,
    **options: Any,
) -> None:
    path = Path(path).expanduser()
    ending = next((ending for ending in FORMATS if path.name.lower().endswith(ending)), None)
    if ending is None:
        raise ValueError(f"path: {path.name!r} must end in one of {listing(FORMATS)}.")
    path.write_bytes(contents(result, ending, width, resolution, **options))


def contents(
    result: Exportable,
    ending: str,
    width: float | str | None = None,
    resolution: float | None = None,
    *,
    pages: bool = True,
    **options: Any,
) -> bytes:
    """The bytes of a file with this ending."""
    pixels = width_in_pixels(width)
    if resolution is None:
        resolution = 300 if width is None or (isinstance(width, str) and "px" not in width) else 96
    check_number("resolution", resolution)
    if not 10 <= resolution <= 2400:
        raise ValueError(f"resolution must be from 10 to 2,400 dots per inch, not {resolution}.")
    if ending == ".csv":
        return to_csv(result.to_frame())

    if ending == ".html":
        return _page(result.to_vegalite(width=pixels, **options)).encode()
    if ending.endswith(".json"):
        spec = result.to_vegalite(width=pixels, **options)
        return json.dumps(vega(spec) if ending == ".vg.json" else spec, allow_nan=False).encode()

    def draw(width: float | None) -> list[Svg]:
        if ending == ".pdf" and pages:
            return [svg(vegalite(chart)) for chart in result._pages(width=width, **options)]
        dots = resolution / PIXELS_PER["in"] if ending == ".png" else None
        return [svg(result.to_vegalite(width=width, **options), dots)]

    drawn, least = draw(pixels), 0.0
    if pixels and abs(excess := max(page.size[0] for page in drawn) - pixels) > SLACK * pixels:
        # Labels have a width only once drawn. A second layout allows for it, so little is left to scale.
        # A chart with few cells or panels stops growing, and scaling it up would enlarge its text.
        drawn, least = draw(max(pixels - excess, pixels / 2)), pixels
    widest = max(page.size[0] for page in drawn)
    # The pages' axes line up at the left, and the whole stands in the middle.
    drawn = [page.padded(max(widest, least), max(least - widest, 0) / 2) for page in drawn]
    pixels = pixels or widest
    if ending == ".svg":
        return drawn[0].scaled(pixels).encode()
    return drawn[0].png(pixels, resolution) if ending == ".png" else pdf(drawn, pixels)


def width_in_pixels(width: float | str | None) -> float | None:
    if width is None:
        return None
    if isinstance(width, str):
        parts = re.fullmatch(rf"\s*(\d+\.?\d*)\s*({'|'.join(PIXELS_PER)})\s*", width)
        if not parts:
            raise ValueError(f"width: {width!r} must be a number and one of the units {listing(PIXELS_PER)}.")
        pixels = float(parts[1]) * PIXELS_PER[parts[2]]
    else:
        check_number("width", width)
        pixels = float(width)
    if not NARROWEST <= pixels <= WIDEST:
        raise ValueError(
            f"width must be from {NARROWEST} to {WIDEST:,} pixels, not {width!r}. "
            'For print, give a unit, as in "85mm" or "6.5in".'
        )
    return pixels


def _page(spec: Spec) -> str:
    # A "</script>" in a user's label would otherwise end the script.
    text = json.dumps(spec, allow_nan=False).replace("<", "\\u003c")
    return PAGE.format(libraries=_libraries(), spec=text)


@cache
def _libraries() -> str:
    import vl_convert

    return vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub omits the default
