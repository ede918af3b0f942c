"""The features, ranked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, Self

import pandas as pd

from pdwidget.charts.plot import Plot
from pdwidget.charts.theme import THEMES, Chart
from pdwidget.results.importance import Importance
from pdwidget.widget.controls import Changes, Control, rank_controls
from pdwidget.widget.request import Request
from pdwidget.widget.views.base import View

FEWEST_BARS = 30


@dataclass(frozen=True, eq=False, repr=False)
class ImportanceView(View):
    name = "Importance"
    plot_labels: ClassVar = {"importance": "Importance of each feature"}

    importance: Importance
    top: int

    @classmethod
    def compute(cls, request: Request, previous: Self | None, on_partial: Callable[[Self], None]) -> Self:
        return cls(request.explainer.importance(request.traits.rank), max(request.traits.nvars, FEWEST_BARS))

    @classmethod
    def controls(cls, request: Request, shown: Self | None) -> Iterable[Control]:
        return rank_controls(request)

    def clicked(self, request: Request, what: str, at: int) -> Changes:
        return {"view": "curves", "focus": self.importance.features[at]} if what == "importance" else {}

    def hint(self, request: Request) -> str:
        return "Click a bar to open its feature."

    def to_frame(self) -> pd.DataFrame:
        return self.importance.to_frame()

    def plots(self, theme: str, width: float) -> dict[str, Plot]:
        return {"importance": self.importance._plot(theme, min(width, THEMES["notebook"].width), self.top)}

    def chart(
        self, *, theme: str = "notebook", width: float | None = None, title: str | None = None
    ) -> Chart:
        width = self._width(theme, width)
        return self.plots(theme, width)["importance"].finished(theme, title, width)
