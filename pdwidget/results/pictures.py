"""From a Vega-Lite spec to Vega, SVG, PNG and PDF. The converter is slow to import, so each call does it."""

import re
from dataclasses import dataclass
from typing import Any

Spec = dict[str, Any]

PIXELS_PER = {"px": 1.0, "pt": 96 / 72, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96.0}
MOST_PNG_PIXELS = 200_000_000


@dataclass(frozen=True)
class Svg:
    text: str

    @property
    def size(self) -> tuple[float, float]:
        """As laid out, in pixels."""
        box = re.search(r'viewBox="\S+ 0 ([\d.]+) ([\d.]+)"', self.text)
        assert box, "Vega gives every picture a view box"
        return float(box[1]), float(box[2])

    def padded(self, width: float) -> "Svg":
        """With white margins that bring it to this width."""
        (own, height), left = self.size, (self.size[0] - width) / 2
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
        return vl_convert.svg_to_png(self.scaled((dots + 0.25) * 72 / resolution), ppi=resolution)

    def pdf(self, width: float) -> bytes:
        import vl_convert

        return vl_convert.svg_to_pdf(self.scaled(width / PIXELS_PER["pt"]))


def vega(spec: Spec) -> Spec:
    import vl_convert

    compiled = vl_convert.vegalite_to_vega(spec)
    _clip_lines_together(compiled)
    return compiled


def svg(spec: Spec) -> Svg:
    import vl_convert

    return Svg(vl_convert.vega_to_svg(vega(spec), allowed_base_urls=[]))


def _clip_lines_together(group: Spec) -> None:
    """Vega-Lite clips each line on its own, and a PNG then takes a layer, and 50 ms, for every ICE line."""
    for mark in group.get("marks", []):
        if mark.get("name", "").endswith("pathgroup") and mark["marks"][0].pop("clip", False):
            mark["clip"] = True
        _clip_lines_together(mark)
