"""What every result can do: show itself, and leave as a spec, a picture or a table."""

import json
from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from pdwidget.charts.theme import Chart
from pdwidget.common.errors import check_number, listing
from pdwidget.results.files import (
    FORMATS,
    PIXELS_PER,
    Svg,
    html_page,
    pdf,
    picture_bundle,
    svg,
    vega,
    vegalite,
    width_in_pixels,
)
from pdwidget.results.spreadsheet import to_csv

SLACK = 0.03  # the share by which a picture, and so its text, is scaled rather than laid out again


class Result(ABC):
    """A subclass imports a module that needs Altair inside `chart()`, so that numbers alone never load it."""

    @property
    @abstractmethod
    def caption(self) -> str:
        """One sentence for a manuscript."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The numbers, as a tidy table."""

    @abstractmethod
    def chart(self, *, theme: str = "notebook", width: float | None = None) -> Chart:
        """A plain Altair chart in the "notebook" or "manuscript" theme, about `width` pixels wide."""

    def to_vegalite(self, **options: Any) -> dict[str, Any]:
        """A Vega-Lite spec that holds its data. Takes the options of `chart()`."""
        return vegalite(self.chart(**options))

    def to_vega(self, **options: Any) -> dict[str, Any]:
        """A Vega spec that holds its data. Takes the options of `chart()`."""
        return vega(self.to_vegalite(**options))

    def save(
        self,
        path: str | PathLike[str],
        width: float | str | None = None,
        resolution: float | None = None,
        theme: str = "notebook",
        *,
        pages: bool = True,
        **options: Any,
    ) -> None:
        """
        Write a file of the kind that the ending names.

        Parameters
        ----------
        path
            Ends in .vl.json, .vg.json, .html, .svg, .png, .pdf or .csv.
        width
            Pixels, or text with a unit: "85mm", "17cm", "6.5in". The chart is laid out for this width,
            so its text keeps its size.
        resolution
            A PNG's dots per inch: 300, or 96 when `width` is in pixels.
        theme
            "notebook" or "manuscript".
        pages
            Whether a PDF of a long grid is divided into pages.
        options
            Passed to `chart()`.
        """
        path = Path(path).expanduser()
        ending = next((ending for ending in FORMATS if path.name.lower().endswith(ending)), None)
        if ending is None:
            raise ValueError(f"path: {path.name!r} must end in one of {listing(FORMATS)}.")
        path.write_bytes(contents(self, ending, width, resolution, pages=pages, theme=theme, **options))

    def _pages(self, **options: Any) -> list[Chart]:
        """A PDF's pages. A result whose chart can grow long divides it."""
        return [self.chart(**options)]

    def _summary(self) -> str:
        """The words inside the repr."""
        return f"{len(self.to_frame()):,} rows"

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._summary()}>"

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> tuple[dict, dict]:
        # Altair's own display fetches its libraries from a CDN; a picture needs no network.
        return picture_bundle(self.to_vegalite())


def contents(
    result: Result,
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
        return html_page(result.to_vegalite(width=pixels, **options)).encode()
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
