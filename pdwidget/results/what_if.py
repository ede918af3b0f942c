"""The curves of single rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.charts.figure import Figure
from pdwidget.charts.legend import row_styles
from pdwidget.charts.panel import Focus, Panel
from pdwidget.results import caption, curve_table
from pdwidget.results.curves import Curves

# The `group` of each line. A row is never named by its label.
MEAN, BEFORE, AFTER = "Mean of all rows", "Before the edits", "This row"
OVER_TIME = "(time)"


@dataclass(frozen=True)
class RowPrediction:
    """One prediction for one row. Features go by their titles."""

    group: str
    model: str | None
    target: Any
    estimate: float
    outside: tuple[str, ...]
    unseen: tuple[tuple[str, str], ...]


@dataclass(frozen=True, eq=False, repr=False)
class WhatIf(Curves):
    """How the prediction for each of a few rows moves with each of some features."""

    cases: tuple[RowPrediction, ...] = ()
    over_time: Panel | None = None

    @property
    def predictions(self) -> pd.DataFrame:
        """For each row as it stands, with the features that are outside the data and the unseen pairs."""
        return pd.DataFrame(map(vars, self.cases))

    @property
    def warnings(self) -> list[str]:
        """Where the model has no rows to go by, in sentences."""
        found = []
        for case in {own.group: own for own in self.cases if own.group != BEFORE}.values():
            if case.outside:
                found.append(f"{case.group} is outside the data in {caption.features(case.outside)}.")
            if case.unseen:
                pairs = ", or in ".join(f"both {a} and {b}" for a, b in case.unseen)
                found.append(f"No real row is like {case.group.lower()} in {pairs}.")
        return found

    @property
    def caption(self) -> str:
        axes = [panel.axis for panel in self.panels]
        count = len({case.group for case in self.cases} - {BEFORE})
        values = [
            f"{text} ({whose})" if (whose := self._whose(case)) else text
            for case, text in zip(self.cases, in_digits([own.estimate for own in self.cases]), strict=True)
        ]
        averaged = caption.averaged(self.rows, self.total_rows, self.weighted, grouped=False)
        whole = caption.sentence(
            f"{self.label}, for {'one row' if count == 1 else f'each of {count} rows'}, as a function of "
            f"{caption.features([axis.title for axis in axes])}, with the other features as they are",
            f"large points mark a row's own values, where its prediction is {caption.in_words(values)}",
            f"the mean curve is partial dependence, {averaged}",
            "one panel shows it at every time" * bool(self.over_time),
            *self.measure.notes,
            caption.hidden_levels(axes),
            *caption.marks(self.panels),
        )
        return " ".join([whole, *self.warnings])

    def _whose(self, case: RowPrediction) -> str:
        parts = [[getattr(own, name) for own in self.cases] for name in ("group", "model", "target")]
        own = (case.group.lower(), case.model, case.target)
        return ", ".join(str(name) for name, every in zip(own, parts, strict=True) if len(set(every)) > 1)

    def to_frame(self) -> pd.DataFrame:
        """One row per point. The curve over time comes last, as the feature "(time)"."""
        return curve_table.write(vars(self) | {"panels": (*self.panels, *filter(None, [self.over_time]))})

    def _figure(self, *arguments: Any, **options: Any) -> Figure:
        focus = None
        if self.over_time:
            focus = Focus(self.over_time, steps=self.scale != "rmst", y_title=self.measure.over_time(None))
        return replace(
            super()._figure(*arguments, **options),
            styles=partial(row_styles, self.panels[0].lines, MEAN, BEFORE),
            focus=focus,
        )


def in_digits(numbers: Sequence[float]) -> list[str]:
    """With three significant digits, or as many more as tell them apart."""
    size = max(np.abs(numbers)) or 1
    least = max(2 - int(np.floor(np.log10(size))), 0)
    for decimals in range(least, least + 4):
        texts = [f"{number:,.{decimals}f}" for number in numbers]
        if len(set(texts)) >= len({f"{number:.{least + 3}f}" for number in numbers}):
            break
    return texts
