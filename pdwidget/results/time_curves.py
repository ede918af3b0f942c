"""Adjusted curves over time, one for each of a few values of a feature."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pdwidget.charts.panel import Line
from pdwidget.charts.theme import Chart
from pdwidget.charts.time_panel import TimePanel, TimeSeries
from pdwidget.common.arrays import Floats
from pdwidget.results import caption
from pdwidget.results.base import Result
from pdwidget.results.measure import Band, Measure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TimeCurves(TimePanel, Result):
    """Mean survival, risk, incidence, RMST or cumulative hazard, with every row set to each value in turn."""

    feature: Hashable
    values: Floats  # with `levels`, as in the table of curves
    levels: tuple[str | None, ...]
    measure: Measure
    band: Band | None
    rows: int
    total_rows: int
    weighted: bool
    by: str | None

    @property
    def caption(self) -> str:
        """One sentence for a manuscript."""
        models = list(dict.fromkeys(own.model for own in self.series if own.model))
        how = [
            f"with {self.feature_title} set in every row to {caption.in_words(self.texts)} in turn",
            caption.interventions(own.at for own in self.series),
            f"for {caption.in_words(models)}" if models else "",
            f"by {self.by}" if self.by else "",
            caption.averaged(self.rows, self.total_rows, self.weighted, bool(self.by)),
        ]
        reference = "" if self.reference is None else f"{self.feature_title} = {self.texts[self.reference]}"
        return caption.sentence(
            f"{self.label}, over time: adjusted curves (g-computation), {', '.join(filter(None, how))}",
            *self.measure.notes,
            f"the reference is {reference}" * bool(reference),
            self._bands(),
            self._counted(),
        )

    def to_frame(self) -> pd.DataFrame:
        """One row per value and time. With a band, the times are those at which it is computed."""
        times = self.times[self.banded]

        def rows(series: TimeSeries) -> pd.DataFrame:
            parts = {name: getattr(series, name) for name in ("estimate", "lower", "upper")}
            return pd.DataFrame(
                {
                    "feature": [self.feature] * (len(self.texts) * len(times)),
                    "value": np.repeat(self.values, len(times)),
                    "level": [level for level in self.levels for _ in times],
                    "time": np.tile(times, len(self.texts)),
                    **{
                        at: np.nan if own is None else own[:, self.banded].ravel()
                        for at, own in parts.items()
                    },
                    "group": ", ".join(filter(None, [series.group, series.at])) or None,
                    "model": series.model,
                    "scale": self.measure.scale,
                    "target": series.target,
                }
            )

        return pd.concat(map(rows, self.series), ignore_index=True)

    def at_risk(self) -> pd.DataFrame:
        """The numbers under the chart. A feature of many numbers has one row of them, with no value."""
        counted = {own.group: own.at_risk for own in self.series if own.at_risk is not None}
        if not counted:
            raise ValueError("Numbers at risk need y. Pass it after X.")
        rows = []
        for group, counts in counted.items():
            names = zip(self.values, self.levels, strict=True) if self.counts_by_value else [(np.nan, None)]
            for name, own in zip(names, counts, strict=True):
                rows += [(self.feature, *name, *cell, group) for cell in zip(self.ticks, own, strict=True)]
        return pd.DataFrame(rows, columns=["feature", "value", "level", "time", "at_risk", "group"])

    def chart(
        self,
        *,
        theme: str = "notebook",
        width: float | None = None,
        at_risk: bool = True,
        y_range: tuple[float, float] | None = None,
        y_title: str | None = None,
        title: str | None = None,
    ) -> Chart:
        """
        A plain Altair chart, with one panel for each model, group and cause.

        Parameters
        ----------
        theme, width, y_range, y_title, title
            As for `Curves`.
        at_risk
            Whether the numbers at risk stand under the time axis.
        """
        from pdwidget.charts.over_time import over_time_chart

        series = self.series if at_risk else tuple(replace(own, at_risk=None) for own in self.series)
        drawn = replace(self, series=series, label=self.label if y_title is None else y_title)
        return over_time_chart(drawn, theme, width, y_range, title)

    def _summary(self) -> str:
        return f"{self.label}, for {self.feature!r}"

    def _bands(self) -> str:
        if self.band is None:
            return ""
        times = self.times[self.banded]
        limits = [
            Line(own.estimate[:, self.banded], own.lower[:, self.banded])
            for own in self.series
            if own.lower is not None
        ]
        words = caption.bands(self.band, limits, self.is_ratio)
        if self.band.simultaneous and self.reference is None and self.measure.scale != "rmst":
            words += ", for the log cumulative hazard"
        return f"{words}, at times from {times[0]:.4g} to {times[-1]:.4g}" if len(times) > 1 else words

    def _counted(self) -> str:
        if self.series[0].at_risk is None:
            return ""
        whose = f"rows by their observed {self.feature_title}" if self.counts_by_value else "all rows"
        how = ", within groups" * bool(self.by) + ", unweighted" * self.weighted
        return f"numbers at risk count {whose}{how}"
