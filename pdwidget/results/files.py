"""Turns a chart into specs, pages and pictures. The converter is slow to import, so each call does it."""

import io
import json
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pdwidget.charts.marks import VegaSpec
from pdwidget.charts.theme import Chart
from pdwidget.common.errors import check_number, listing
from pdwidget.results.raster import with_ice_painted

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
PIXELS_PER = {"px": 1.0, "pt": 96 / 72, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96.0}
MOST_PNG_PIXELS = 200_000_000


def vegalite(chart: Chart) -> VegaSpec:
    # Altair would walk every data row, and a user's data transformer must not rewrite the spec.
    return _piecewise(chart, {"pre_transform": False}) | {"datasets": chart.datasets}


def _piecewise(chart: Any, context: dict[str, Any]) -> VegaSpec:
    """Given a whole grid, Altair would copy every panel many times at each level of nesting."""
    parts = {key: chart[key] for key in ("vconcat", "hconcat", "layer") if hasattr(chart, key)}
    for key in parts:
        chart[key] = []
    spec: VegaSpec = chart.to_dict(validate=False, ignore=["datasets"], context=context)
    inner = context | {"top_level": False} | ({"data": chart.data} if "data" in spec else {})
    for key, own in parts.items():
        chart[key], spec[key] = own, [_piecewise(part, inner) for part in own]
    return spec


def picture_bundle(spec: VegaSpec) -> tuple[dict[str, Any], dict[str, Any]]:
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


def html_page(spec: VegaSpec) -> str:
    # A "</script>" in a user's label would otherwise end the script.
    text = json.dumps(spec, allow_nan=False).replace("<", "\\u003c")
    return PAGE.format(libraries=_libraries(), spec=text)


@cache
def _libraries() -> str:
    import vl_convert

    return vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub omits the default


@dataclass(frozen=True)
class Svg:
    text: str

    @property
    def size(self) -> tuple[float, float]:
        """As laid out, in pixels."""
        box = re.search(r'viewBox="\S+ 0 ([\d.]+) ([\d.]+)"', self.text)
        assert box, "Vega gives every picture a view box"
        return float(box[1]), float(box[2])

    def padded(self, width: float, margin: float) -> "Svg":
        """Brought to this width with white, of which `margin` is on the left."""
        (own, height), left = self.size, 0 - margin
        if width <= own:
            return self
        box = f'viewBox="{left:.2f} 0 {width:.2f} {height:g}"'
        text = re.sub(r'viewBox="[^"]*"', box, self.text, count=1)
        return Svg(
            re.sub(r'<rect width="[\d.]+"', f'<rect x="{left:.2f}" width="{width:.2f}"', text, count=1)
        )

    def scaled(self, width: float) -> str:
        size = f'width="{width:.4f}" height="{width * self.size[1] / self.size[0]:.4f}"'
        return re.sub(r'width="[\d.]+" height="[\d.]+"', size, self.text, count=1)

    def png(self, width: float, resolution: float) -> bytes:
        import vl_convert

        dots = round(width / PIXELS_PER["in"] * resolution)
        if dots**2 * self.size[1] / self.size[0] > MOST_PNG_PIXELS:
            raise ValueError(
                f"resolution: this PNG would pass the limit of {MOST_PNG_PIXELS:,} pixels. "
                "Lower it, draw fewer panels, or save a PDF."
            )
        # The converter takes a unit as a point, and rounds the size down.
        text = self.scaled((dots + 0.25) * 72 / resolution)
        # Painted ICE lines have the PNG's own resolution, so smoothing them would only take time.
        text = text.replace("<image ", '<image image-rendering="optimizeSpeed" ')
        return vl_convert.svg_to_png(text, ppi=resolution)


def pdf(pages: Sequence[Svg], width: float) -> bytes:
    import vl_convert

    files = [vl_convert.svg_to_pdf(_shallow(page.scaled(width / PIXELS_PER["pt"]))) for page in pages]
    if len(files) == 1:
        return files[0]

    from pypdf import PdfWriter

    writer, content = PdfWriter(), io.BytesIO()
    for file in files:
        writer.append(io.BytesIO(file))
    writer.compress_identical_objects()
    writer.write(content)
    return content.getvalue()


def _shallow(text: str) -> str:
    """Without the groups that change nothing. The converter refuses the depth of a nested chart's legend."""
    are_kept: list[bool] = []

    def tag(found: re.Match[str]) -> str:
        if found[0] == "</g>":
            return found[0] * are_kept.pop()
        are_kept.append(not re.fullmatch(r'<g( (class|role|aria-\w+|pointer-events)="[^"]*")*>', found[0]))
        return found[0] * are_kept[-1]

    return re.sub(r"</g>|<g( [^>]*)?(?<!/)>", tag, text)


def vega(spec: VegaSpec) -> VegaSpec:
    import vl_convert

    compiled = vl_convert.vegalite_to_vega(spec)
    _clip_lines_together(compiled)
    return compiled


def svg(spec: VegaSpec, dots_per_pixel: float | None = None) -> Svg:
    """Give `dots_per_pixel` for a picture that will become a PNG: many ICE lines are then drawn faster."""
    import vl_convert

    if dots_per_pixel:
        spec = with_ice_painted(spec, dots_per_pixel)
    return Svg(vl_convert.vega_to_svg(vega(spec), allowed_base_urls=[]))


def _clip_lines_together(group: VegaSpec) -> None:
    """Vega-Lite clips each line on its own, and a PNG then takes a layer, and 50 ms, for every ICE line."""
    for mark in group.get("marks", []):
        if mark.get("name", "").endswith("pathgroup") and mark["marks"][0].pop("clip", False):
            mark["clip"] = True
        _clip_lines_together(mark)
