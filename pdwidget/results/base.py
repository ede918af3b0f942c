"""What every result can do: show itself, and leave as a spec, a picture or a table."""

from abc import ABC, abstractmethod
from os import PathLike
from typing import Any

import pandas as pd

from pdwidget.charts.theme import Chart
from pdwidget.results import files, pictures


class Result(ABC):
    """A subclass imports a module that needs Altair inside `chart()`, so that numbers alone never load it."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The numbers, as a tidy table."""

    @abstractmethod
    def chart(self, *, theme: str = "notebook", width: float | None = None) -> Chart:
        """A plain Altair chart in the "notebook" or "manuscript" theme, about `width` pixels wide."""

    def to_vegalite(self, **options: Any) -> dict[str, Any]:
        """A Vega-Lite spec that holds its data. Takes the options of `chart()`."""
        return files.vegalite(self.chart(**options))

    def to_vega(self, **options: Any) -> dict[str, Any]:
        """A Vega spec that holds its data. Takes the options of `chart()`."""
        return pictures.vega(self.to_vegalite(**options))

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
        files.save(self, path, width, resolution, pages=pages, theme=theme, **options)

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
        return files.picture_bundle(self.to_vegalite())
