"""A readable regression that stands in for a black box."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.charts.figure import Figure
from pdwidget.charts.legend import term_styles
from pdwidget.charts.panel import Panel
from pdwidget.charts.theme import Chart
from pdwidget.common.arrays import Floats
from pdwidget.common.errors import listing
from pdwidget.results import caption
from pdwidget.results.base import Result
from pdwidget.results.merge import LevelMerge

NOTE_WIDTH = 100


@dataclass(frozen=True)
class Fidelity:
    """
    Attributes
    ----------
    r2, largest_gap
        The share of the black box's variance that the surrogate reproduces, and their largest difference.
    scale
        What was compared.
    metric, surrogate_score, model_score
        How well each predicts y: "R2", "log loss" or "concordance". The scores are NaN with no y.
    """

    r2: float
    largest_gap: float
    scale: str
    metric: str
    surrogate_score: float
    model_score: float

    def __repr__(self) -> str:
        text = f"R2 {self.r2:.3f} against the black box, "
        text += f"largest difference {self.largest_gap:,.6g} ({self.scale})"
        if not np.isnan(self.surrogate_score):
            text += f"; {self.metric} on y {self.surrogate_score:.3f}, black box {self.model_score:.3f}"
        return f"<Fidelity: {text}>"


class Summary(str):
    """Text that a notebook shows as it is, with no quotes."""

    __repr__ = str.__str__


@dataclass(frozen=True, eq=False, repr=False)
class Surrogate(Result):
    """
    A Gaussian, binomial or Cox model of y on simplified features. It pickles without the black box.

    Attributes
    ----------
    merges
        For each feature whose levels were merged, its groups.
    """

    title: str
    coefficients: pd.DataFrame
    statistic: str  # "t" or "z"
    statistics: dict[str, float]
    notes: tuple[str, ...]
    merges: dict[Hashable, LevelMerge]
    panels: tuple[Panel, ...]
    label: str  # the panels' y title
    predictor: Callable[[Any, float | None], Floats]
    compare: Callable[[Any, Any], Fidelity] | None  # holds the black box

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "compare": None}

    @property
    def features(self) -> list[Hashable]:
        return [panel.axis.feature for panel in self.panels]

    @property
    def caption(self) -> str:
        return caption.sentence(
            self.title,
            "each panel shows a term, before it is multiplied by its coefficient, and the black box's "
            "partial dependence curve as a dotted line",
        )

    def predict(self, X: Any, *, time: float | None = None) -> Floats:
        """
        The response, the probability of the target class, or the log relative hazard.

        Parameters
        ----------
        X
            Raw rows, in any kind of table. Beyond the range that it was fitted on, a spline holds its end
            value. A missing value in a column that had none counts as the average row. An unseen
            level is refused.
        time
            For a Cox model: give the probability of surviving to this time instead.
        """
        return self.predictor(X, time)

    def fidelity(self, X: Any, y: Any = None) -> Fidelity:
        """How close the surrogate comes to the black box on these rows, and how well each predicts `y`."""
        if self.compare is None:
            raise ValueError(
                "fidelity needs the black box, which a pickled or copied surrogate leaves behind. "
                "Call it on what Explainer.surrogate returned."
            )
        return self.compare(X, y)

    def summary(self) -> Summary:
        """The coefficients and deviances, with errors and AIC where they hold, as a table of text."""
        table = self.coefficients
        columns = [
            ["", *table["term"]],
            ["Estimate", *map(_number, table["estimate"])],
            ["Std. error", *map(_number, table["se"])],
            [self.statistic, *(_number(value, ".2f") for value in table["statistic"])],
            [
                f"P>|{self.statistic}|",
                *("<1e-16" if p < 1e-16 else _number(p, ".3g") for p in table["p_value"]),
            ],
        ]
        columns = columns if table["se"].notna().any() else columns[:2]
        totals = [list(self.statistics), [_number(value, ".8g") for value in self.statistics.values()]]
        notes = "\n".join(fill(note, NOTE_WIDTH, subsequent_indent="  ") for note in self.notes)
        return Summary("\n\n".join([self.title, _aligned(columns), _aligned(totals), notes]))

    def to_frame(self) -> pd.DataFrame:
        """One row per coefficient. Where a value is NaN, `summary` says why."""
        return self.coefficients.copy()

    def chart(
        self,
        *,
        theme: str = "notebook",
        width: float | None = None,
        columns: int | None = None,
        title: str | None = None,
    ) -> Chart:
        """Each term, before its coefficient, against the curve that it replaces."""
        # A panel of many levels is wide, and would leave holes among the others.
        panels = tuple(sorted(self.panels, key=lambda panel: panel.axis.kind == "categorical"))
        term, curve = panels[0].lines
        figure = Figure(panels, self.label, styles=partial(term_styles, term, curve))
        # On a shared axis, a weak feature's term and curve would be one flat line.
        return figure.arranged(columns, share_y=False, title=title).chart("both", theme, width)

    def _summary(self) -> str:
        return f"{self.title}, on {listing(self.features)}"


def _number(value: float, form: str = ".7g") -> str:
    return "-" if np.isnan(value) else format(value, form)


def _aligned(columns: list[list[str]]) -> str:
    """The first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in columns]
    rows = (zip(row, widths, strict=True) for row in zip(*columns, strict=True))
    return "\n".join(
        "  ".join(cell.rjust(width) if i else cell.ljust(width) for i, (cell, width) in enumerate(row))
        for row in rows
    )
