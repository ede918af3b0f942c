"""A ranking of features."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdwidget.charts.plot import Plot
from pdwidget.charts.theme import Chart
from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.errors import listing
from pdwidget.results import caption
from pdwidget.results.base import Result


@dataclass(frozen=True, eq=False, repr=False)
class Importance(Result):
    """Features, best first."""

    method: str
    features: tuple[Hashable, ...]
    titles: tuple[str, ...]
    importance: Floats
    se: Floats  # NaN where the method gives none
    selected: Bools | None
    unit: str  # the axis title

    @property
    def caption(self) -> str:
        return caption.sentence(
            f"{self.unit}, for {caption.features(self.titles)}",
            "lines are one standard error each way" * bool(np.isfinite(self.se).any()),
            "pale bars are features that were not selected"
            * (self.selected is not None and not self.selected.all()),
        )

    def to_frame(self) -> pd.DataFrame:
        table = pd.DataFrame({"feature": list(self.features), "importance": self.importance, "se": self.se})
        return table if self.selected is None else table.assign(selected=self.selected)

    def chart(
        self, *, theme: str = "notebook", width: float | None = None, top: int = 40, title: str | None = None
    ) -> Chart:
        """Bars with one standard error each way, for the `top` features."""
        return self._plot(theme, width, top).finished(theme, title, width)

    def _plot(self, theme: str, width: float | None, top: int = 40) -> Plot:
        from pdwidget.charts.importance import importance_plot

        return importance_plot(self.to_frame().assign(feature=self.titles), self.unit, top, theme, width)

    def _summary(self) -> str:
        return f"{self.method}, {listing(self.features)}"
