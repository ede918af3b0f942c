"""The features, ranked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, Self

from pdwidget.charts.plot import Plot
from pdwidget.charts.theme import THEMES
from pdwidget.results.importance import Importance
from pdwidget.widget.controls import Changes, Control, rank_controls
from pdwidget.widget.request import Request
from pdwidget.widget.views.base import View

FEWEST_BARS = 30
WIDEST = THEMES["notebook"].width


@dataclass(frozen=True, eq=False, repr=False)
class ImportanceView(View):
    name = "Importance"
    caption = ""  # the widget then gives that of its curves
    plot_labels: ClassVar = {"importance": "Importance of each feature"}

    result: Importance

    @classmethod
    def compute(cls, request: Request, previous: Self | None, on_partial: Callable[[Self], None]) -> Self:
        top = max(request.traits.nvars, FEWEST_BARS)
        return cls(request.explainer.importance(request.traits.rank), options={"top": top})

    @classmethod
    def controls(cls, request: Request, shown: Self | None) -> Iterable[Control]:
        return rank_controls(request)

    def clicked(self, request: Request, what: str, at: int) -> Changes:
        return {"view": "curves", "focus": self.result.features[at]} if what == "importance" else {}

    def hint(self, request: Request) -> str:
        return "Click a bar to open its feature."

    def plots(self, theme: str, width: float) -> dict[str, Plot]:
        return {"importance": self.result._plot(theme, min(width, WIDEST), **self.options)}

    def _width(self, theme: str, width: float | None) -> float:
        return min(super()._width(theme, width), WIDEST)
