"""A set of curves, one panel per feature."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from pdwidget.charts.figure import Figure
from pdwidget.charts.panel import Line, Panel
from pdwidget.charts.theme import Chart
from pdwidget.common.errors import listing
from pdwidget.common.methods import METHODS
from pdwidget.results import caption, curve_table
from pdwidget.results.base import Result
from pdwidget.results.measure import Band, Measure


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Result):
    """
    How a prediction moves with each of some features.

    Attributes
    ----------
    route
        How the numbers were computed: "trees", "linear", "kernel" or "predict". `None` for a saved table.
    """

    panels: tuple[Panel, ...]
    measure: Measure
    route: str | None = None
    rows: int | None = None  # averaged over
    total_rows: int | None = None  # in X
    weighted: bool = False
    by: str | None = None  # the title of the grouping column
    band: Band | None = None
    pending: tuple[Hashable, ...] = ()  # in a partial result, the features whose panels are still to come
    provisional: tuple[Panel, ...] = ()  # and, from a slow model, their panels on a few rows

    @classmethod
    def from_frame(cls, table: Any, *, labels: Mapping[Hashable, str] | None = None) -> "Curves":
        """
        Curves from a saved table, with no model.

        Parameters
        ----------
        table
            What `to_frame()` gave, also after a trip through a spreadsheet; or the path of a CSV file.
        labels
            `{feature: axis title}`, in place of the table's own titles.
        """
        return cls(**curve_table.read(table, labels or {}))

    @property
    def features(self) -> list[Hashable]:
        """In panel order."""
        return [panel.axis.feature for panel in self.panels]

    @property
    def scale(self) -> str | None:
        return self.measure.scale

    @property
    def time(self) -> float | None:
        return self.measure.time

    @property
    def target(self) -> Any:
        return self.measure.target

    @property
    def lines(self) -> list[Line]:
        """Those of every panel."""
        return [line for panel in self.panels for line in panel.lines]

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(line.method for line in self.lines))

    @property
    def centred(self) -> bool:
        return any(panel.reference is not None for panel in self.panels)

    @property
    def contrast(self) -> str | None:
        """How the curves are compared with their references, if they have any."""
        if any(panel.is_ratio for panel in self.panels):
            return "ratio"
        return "difference" if self.centred else None

    @property
    def label(self) -> str:
        """The y title."""
        if all(METHODS[name].contrast for name in self.methods):
            return self.measure.qualified("contrast")
        return self.measure.compared(self.contrast)

    @property
    def caption(self) -> str:
        """One sentence for a manuscript."""
        methods = [METHODS[name] for name in self.methods]
        axes = [panel.axis for panel in self.panels]
        models = list(dict.fromkeys(line.model for line in self.lines if line.model))
        rows = caption.averaged(self.rows, self.total_rows, self.weighted, bool(self.by))
        if rows and any(method.twins for method in methods):
            rows += " (for twins, those with enough plausible twins)"
        how = [
            caption.in_words(method.phrase or method.title.lower() for method in methods),
            f"for {caption.in_words(models)}" if models else "",
            caption.interventions(line.at for line in self.lines),
            f"by {self.by}" if self.by else "",
            rows,
        ]
        features = caption.features([axis.title for axis in axes])
        return caption.sentence(
            f"{self.label}, as a function of {features}: {', '.join(filter(None, how))}",
            *self.measure.notes,
            caption.hidden_levels(axes),
            caption.references(self.panels),
            "each ratio is of two means over the same rows, on a log axis" * (self.contrast == "ratio"),
            caption.bands(self.band, self.lines, self.contrast == "ratio"),
            caption.flatness(self.panels),
            caption.ice(self.lines),
            *caption.marks(self.panels),
        )

    def including(self, panel: Panel) -> "Curves":
        """With this panel first, unless its feature has one already: an enlarged feature outside the grid."""
        return self if panel.axis.feature in self.features else replace(self, panels=(panel, *self.panels))

    def to_frame(self) -> pd.DataFrame:
        """One row per point, in panel then grid order."""
        return curve_table.write(vars(self))

    def chart(
        self,
        which: str = "both",
        theme: str = "notebook",
        *,
        width: float | None = None,
        columns: int | None = None,
        share_y: bool = True,
        y_range: tuple[float, float] | None = None,
        y_title: str | None = None,
        title: str | None = None,
    ) -> Chart:
        """
        A plain Altair chart.

        Parameters
        ----------
        which
            "both", "categorical", or "continuous", which gives an `alt.FacetChart`.
        theme
            "notebook", or "manuscript": black and grey, at print sizes.
        width, columns
            The figure's width in pixels, and the panels in a row.
        share_y, y_range
            Whether panels have one y axis, and its `(low, high)`.
        y_title, title
            Your own words beside the y axis, and a title above the figure.
        """
        figure = self._figure(width, columns, share_y=share_y, y_range=y_range, y_title=y_title, title=title)
        return figure.chart(which, theme, width)

    def _pages(
        self, which: str = "both", theme: str = "notebook", width: float | None = None, **options: Any
    ) -> list[Chart]:
        return self._figure(width, **options).pages(which, theme, width)

    def _figure(self, width: float | None, columns: int | None = None, **options: Any) -> Figure:
        if width and len(self.panels) == 1:
            columns = columns or 1  # the panel then takes all the width
        return Figure(self.panels, self.label, self.by).arranged(columns, **options)

    def _summary(self) -> str:
        return f"{self.label}, for {listing(self.features)}"
