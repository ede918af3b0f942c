"""The kinds of file, their widths, and a chart as a spec, a notebook's output or a page."""

import json
import re
from base64 import b64encode
from functools import cache
from typing import Any

from pdwidget.charts.theme import Chart
from pdwidget.common.errors import check_number, listing
from pdwidget.results.pictures import PIXELS_PER, Spec, svg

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

PAGE = """<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><title>Figure</title><script>{libraries}</script></head>
<body><main id="figure"></main>
<script>vegaEmbed("#figure", {spec}, {{actions: false, renderer: "svg"}});</script>
</body>
</html>
"""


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


def html_page(spec: Spec) -> str:
    # A "</script>" in a user's label would otherwise end the script.
    text = json.dumps(spec, allow_nan=False).replace("<", "\\u003c")
    return PAGE.format(libraries=_libraries(), spec=text)


@cache
def _libraries() -> str:
    import vl_convert

    return vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub omits the default
