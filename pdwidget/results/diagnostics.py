"""The observed outcome, the mean prediction and partial dependence, in bins of each feature."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.charts.diagnostics import FeatureFit, panels_and_styles
from pdwidget.charts.figure import Figure
from pdwidget.charts.theme import Chart, theme_named
from pdwidget.common.errors import listing
from pdwidget.results import caption
from pdwidget.results.base import Result
from pdwidget.results.measure import Measure

BINS, MOST_BINS = 10, 100
ORDERS = {"importance": "Importance", "misfit": "Misfit"}
FALSE_ALARMS = 0.05  # the chance that a right model has any feature named
BIN_NUMBERS = ("weight", "observed", "lower", "upper", "predicted", "partial")
ESTIMATES = {
    "share": "shares",
    "rate": "rates",
    "quantile": "quantiles (the mean prediction plus that quantile of the residuals)",
    "surv": "Kaplan-Meier estimates",
    "rmst": "areas under the Kaplan-Meier curve",
    "cumhaz": "Nelson-Aalen estimates",
    "incidence": "Aalen-Johansen estimates",
}


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(Result):
    """Whether a model's predictions agree with the outcome, along each of some features."""

    parts: tuple[FeatureFit, ...]
    measure: Measure
    kind: str  # of the observed estimate
    level: float
    rows: tuple[int, ...]  # of X, and of the training rows if there are any
    averaged: int  # the rows behind partial dependence
    weighted: bool
    weight_name: str
    by: str | None
    examined: int  # the features that these were chosen from by their misfit, or else their own number

    @property
    def features(self) -> list[Hashable]:
        return [part.axis.feature for part in self.parts]

    @property
    def label(self) -> str:
        """The y title. It is of the outcome as much as of the prediction."""
        return self.measure.target_in_words if self.measure.scale == "response" else self.measure.label

    @property
    def misfit(self) -> pd.DataFrame:
        """For each feature, table and model, the test of no difference between observed and predicted."""
        return pd.DataFrame(
            {"feature": part.axis.feature} | asdict(own) for part in self.parts for own in part.misfits
        )

    @property
    def verdict(self) -> str:
        """Which features the model misfits on X, allowing for how many were looked at."""
        models = list(dict.fromkeys(own.model for own in self.parts[0].misfits))
        limit, found = FALSE_ALARMS / (self.examined * len(models)), []
        for model in models:
            titles = [
                part.axis.title
                for part in self.parts
                if any((own.data, own.model) == ("X", model) and own.p_value < limit for own in part.misfits)
            ]
            if titles:
                found.append(caption.features(titles) + ("" if model is None else f" for {model}"))
        rows = " in the held-out rows" * (len(self.rows) > 1)
        if not any(own.df for part in self.parts for own in part.misfits if own.data == "X"):
            return f"No bin{rows} is followed up to the horizon."
        if not found:
            return f"Observed and predicted differ by no more than chance{rows}."
        return f"Observed and predicted differ beyond chance{rows} along {'; '.join(found)}."

    @property
    def caption(self) -> str:
        axes = [part.axis for part in self.parts]
        models = list(dict.fromkeys(fit.model for fit in self.parts[0].fits if fit.model))
        rows = f"all {self.rows[0]:,} rows"
        if len(self.rows) > 1:
            rows = f"{self.rows[0]:,} held-out and {self.rows[1]:,} training rows"
        how = [
            f"{self.label}, in bins of {caption.features([axis.title for axis in axes])}",
            f"for {caption.in_words(models)}" if models else "",
            f"by {self.by}" if self.by else "",
        ]
        averaged = caption.averaged(self.averaged, self.rows[0], self.weighted, bool(self.by))
        has_empty_bins = any(
            np.isnan(fit.observed[fit.rows > 0]).any() for own in self.parts for fit in own.fits
        )
        reason = "follow-up ends before the horizon" if self.measure.time is not None else "a share is 0 or 1"
        return caption.sentence(
            f"{', '.join(filter(None, how))}: points are observed {ESTIMATES.get(self.kind, 'means')} with "
            f"{100 * self.level:g}% confidence intervals, and the mean prediction is for the same rows, "
            f"from {rows}",
            f"partial dependence is {averaged}",
            f"bars show the {self.weight_name.lower()} in each bin",
            f"a bin has no point where {reason}" * has_empty_bins,
            *self.measure.notes,
            caption.hidden_levels(axes),
        )

    def to_frame(self) -> pd.DataFrame:
        """One row for each bin that has rows, for each group, model and table."""
        measure, tables = self.measure, []
        for part in self.parts:
            axis = part.axis
            for fit in part.fits:
                columns: dict[str, Any] = {"feature": [axis.feature] * len(axis.levels)}
                columns |= {"value": axis.numbers, "level": axis.levels, "rows": fit.rows.astype(int)}
                names = (*BIN_NUMBERS, "group", "model", "data")
                columns |= {name: getattr(fit, name) for name in names}
                columns |= {"bin": part.ranges, "scale": measure.scale, "time": measure.time}
                tables.append(pd.DataFrame(columns | {"target": measure.subject}, dtype=object)[fit.rows > 0])
        numbers = ["value", *BIN_NUMBERS, "time"]
        table = pd.concat(tables, ignore_index=True).astype(dict.fromkeys(numbers, float))
        return table.infer_objects()

    def chart(
        self,
        *,
        theme: str = "notebook",
        width: float | None = None,
        columns: int | None = None,
        share_y: bool = True,
        y_range: tuple[float, float] | None = None,
        y_title: str | None = None,
        title: str | None = None,
    ) -> Chart:
        """A panel for each feature, and with `train=` one beside it. The options are as for `Curves`."""
        figure = self._figure(
            theme, width, columns, share_y=share_y, y_range=y_range, y_title=y_title, title=title
        )
        return figure.chart("both", theme, width)

    def _pages(self, theme: str = "notebook", width: float | None = None, **options: Any) -> list[Chart]:
        return self._figure(theme, width, **options).pages("both", theme, width)

    def _figure(self, theme: str, width: float | None, columns: int | None = None, **options: Any) -> Figure:
        look = theme_named(theme)
        panels, styles = panels_and_styles(self.parts, self.by, self.weight_name, look)
        if columns is None and len(self.rows) > 1:  # so that each pair stays in one row
            columns = 4 if len(panels) > 2 and (width or look.width) >= 4.2 * look.panel_width else 2
        return Figure(panels, self.label, self.by, styles=styles).arranged(columns, **options)

    def _summary(self) -> str:
        return f"{self.label}, for {listing(self.features)}"
