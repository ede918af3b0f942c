"""What is on screen in each view. A scene is a result, so an export is the very thing that is shown."""

from dataclasses import dataclass, replace

import pandas as pd

from pdwidget.charts.figure import Figure
from pdwidget.charts.plot import Plot, joined
from pdwidget.charts.theme import THEMES, Chart, theme_named
from pdwidget.results.base import Result
from pdwidget.results.curves import Curves
from pdwidget.results.importance import Importance
from pdwidget.results.interactions import Interactions
from pdwidget.results.surface import Surface


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Scene(Result):
    screen_width: float | None = None

    def _width(self, theme: str, width: float | None) -> float:
        """In its own theme, an export is laid out as the screen is."""
        return width or (theme == "notebook" and self.screen_width) or theme_named(theme).width


@dataclass(frozen=True, eq=False, repr=False)
class CurvesScene(_Scene):
    curves: Curves
    figure: Figure
    notes: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        return self.curves.to_frame()

    def chart(self, which: str = "both", theme: str = "notebook", *, width: float | None = None) -> Chart:
        return self.figure.chart(which, theme, self._width(theme, width))

    def first(self, panels: int) -> "CurvesScene":
        return replace(self, figure=replace(self.figure, panels=self.figure.panels[:panels], held=None))


@dataclass(frozen=True, eq=False, repr=False)
class ImportanceScene(_Scene):
    importance: Importance
    top: int

    def to_frame(self) -> pd.DataFrame:
        return self.importance.to_frame()

    def plots(self, theme: str, width: float) -> list[Plot]:
        return [self.importance._plot(theme, min(width, THEMES["notebook"].width), self.top)]

    def chart(self, *, theme: str = "notebook", width: float | None = None) -> Chart:
        return self.plots(theme, self._width(theme, width))[0].finished(theme)


@dataclass(frozen=True, eq=False, repr=False)
class InteractionsScene(_Scene):
    interactions: Interactions
    surface: Surface | None
    show: str

    def to_frame(self) -> pd.DataFrame:
        return (self.surface or self.interactions).to_frame()

    def plots(self, theme: str, width: float) -> list[Plot]:
        if self.surface is None:
            return [self.interactions._plot(theme, min(width, 700))]
        ranked, pair = self.interactions, {self.surface.a.feature, self.surface.b.feature}
        pairs = [{ranked.features[a], ranked.features[b]} for a, b in ranked.pairs]
        shares = (0.38, 0.58) if self._beside(theme, width) else (1, 1)
        return [
            ranked._plot(theme, min(shares[0] * width, 700), pairs.index(pair) if pair in pairs else None),
            self.surface._plot(theme, min(shares[1] * width, 760), self.show),
        ]

    def chart(self, *, theme: str = "notebook", width: float | None = None) -> Chart:
        width = self._width(theme, width)
        apart = {"scale": {"fill": "independent"}}
        return joined(self.plots(theme, width), self._beside(theme, width), resolve=apart).finished(theme)

    def _beside(self, theme: str, width: float) -> bool:
        return width >= 3.2 * theme_named(theme).panel_width


Scene = CurvesScene | ImportanceScene | InteractionsScene
