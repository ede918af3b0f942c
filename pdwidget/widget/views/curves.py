"""The grid of curves, with one feature enlarged."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import pandas as pd

from pdwidget.charts.figure import Figure
from pdwidget.charts.plot import Plot
from pdwidget.charts.theme import THEMES, Chart
from pdwidget.common.errors import listing
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.results.curves import Curves
from pdwidget.widget import wire
from pdwidget.widget.controls import Changes, Control
from pdwidget.widget.request import Request
from pdwidget.widget.views.base import View
from pdwidget.widget.views.curves_controls import curves_controls, out_of_range
from pdwidget.widget.views.overlays import Overlays, plain_focus


@dataclass(frozen=True, eq=False, repr=False)
class CurvesView(View):
    name = "Curves"
    plot_labels: ClassVar = {"over_time": "Survival over time"}

    curves: Curves
    figure: Figure
    overlays: Overlays | None = None  # handed on, so that the next view need not compute them again

    @classmethod
    def compute(cls, request: Request, previous: Self | None, on_partial: Callable[[Self], None]) -> Self:
        traits = request.traits
        if isinstance(saved := request.source, Curves):
            focus = None
            if traits.focus is not None:
                (panel,) = _part_of(saved, replace(traits, features=[traits.focus])).panels
                focus = plain_focus(panel, traits)
            return cls._of(_part_of(saved, traits), request, focus=focus)

        # Clusters are made of ICE lines, whether or not those are drawn.
        settings = replace(traits, ice=True) if traits.clusters and traits.focus is not None else traits

        def finished(curves: Curves) -> Any:
            overlays = previous.overlays if previous else None
            if overlays is None or not overlays.is_of(settings, curves):
                overlays = Overlays(request.explainer, settings, curves)
            drawn, notes = overlays.drawn(request)
            view = cls._of(curves, request, notes, overlays, **drawn)
            return view._holding(previous) if previous and request.dragging else view

        return finished(request.explainer.run(settings, lambda partial: on_partial(finished(partial))))

    @classmethod
    def _of(
        cls,
        curves: Curves,
        request: Request,
        notes: tuple[str, ...] = (),
        overlays: Overlays | None = None,
        **drawn: Any,
    ) -> Self:
        traits = request.traits
        drawn |= {"columns": traits.columns, "share_y": traits.share_y, "y_range": traits.y_range}
        drawn["show_ice"] = traits.ice
        figure = Figure(curves.panels, curves.label, curves.by, pending=len(curves.pending), **drawn)
        return cls(curves, figure, overlays, notes=(*notes, *_range_notes(figure)))

    def _holding(self, previous: Self) -> Self:
        """While a slider is dragged, the y axis stays where it was."""
        low, high = self.curves.measure.bounds
        bounds = (low - high, high - low) if self.curves.centred else (low, high)
        return replace(self, figure=self.figure.holding(previous.figure, bounds))

    @classmethod
    def controls(cls, request: Request, shown: Self | None) -> Iterable[Control]:
        return curves_controls(request, shown.curves if shown else None, shown.figure if shown else None)

    def clicked(self, request: Request, what: str, at: int) -> Changes:
        if what == "ale":
            return {"method": list(dict.fromkeys([*request.traits.methods, "ale"]))}
        return {"focus": self.curves.features[at]} if what == "panel" and at < len(self.curves.panels) else {}

    def hint(self, request: Request) -> str:
        can_brush = request.capabilities and request.traits.ice
        unused = {
            "Click a panel to enlarge it.": request.traits.focus is None,
            "Drag across ICE lines to select their rows.": can_brush and not request.brushed,
        }
        return " ".join(words for words, applies in unused.items() if applies)

    @property
    def all_curves(self) -> Curves:
        """With the enlarged feature, which may be outside the grid."""
        return self.curves.including(self.figure.focus.panel) if self.figure.focus else self.curves

    @property
    def subject(self) -> str:
        features = self.curves.features
        named = " ".join(map(str, features)) if len(features) <= 3 else f"{len(features)} features"
        return f"{self.curves.label} by {named}"

    @property
    def caption(self) -> str:
        return self.all_curves.caption

    @property
    def awaits_bands(self) -> bool:
        return not self.curves.pending

    def to_frame(self) -> pd.DataFrame:
        return self.all_curves.to_frame()

    def plots(self, theme: str, width: float) -> dict[str, Plot]:
        return _whole_plots(self.figure.layout(THEMES[theme], width).over_time)

    def picture(self, width: float) -> dict[str, Any]:
        grid = self.figure.layout(wire.THEME, width)
        return wire.encode(_whole_plots(grid.over_time), self.plot_labels, (self.figure, grid))

    def chart(
        self,
        which: str = "both",
        theme: str = "notebook",
        *,
        width: float | None = None,
        y_title: str | None = None,
        title: str | None = None,
    ) -> Chart:
        return self._titled(y_title, title).chart(which, theme, self._width(theme, width))

    def _pages(
        self, which: str = "both", theme: str = "notebook", width: float | None = None, **titles: Any
    ) -> list[Chart]:
        return self._titled(**titles).pages(which, theme, self._width(theme, width))

    def _titled(self, y_title: str | None = None, title: str | None = None) -> Figure:
        return replace(self.figure, label=self.figure.label if y_title is None else y_title, title=title)

    def first(self, panels: int) -> Self:
        return replace(self, figure=replace(self.figure, panels=self.figure.panels[:panels], held=None))


def _whole_plots(over_time: Plot | None) -> dict[str, Plot]:
    return {"over_time": over_time} if over_time else {}


def _part_of(saved: Curves, settings: Settings) -> Curves:
    names = saved.features[: settings.nvars] if settings.features is None else as_list(settings.features)
    hidden: dict[str, Any] = {} if settings.ice else {"ice": None, "ice_rows": None}
    hidden |= {} if settings.bands else {"lower": None, "upper": None}
    panels = [saved.panels[saved.features.index(name)] for name in dict.fromkeys(names)]
    shown = [replace(own, lines=tuple(replace(line, **hidden) for line in own.lines)) for own in panels]
    return replace(saved, panels=tuple(shown), band=saved.band if settings.bands else None)


def _range_notes(figure: Figure) -> list[str]:
    blank = out_of_range(figure)
    return [f"The curves of {listing(blank)} lie outside the Y range. Reset shows them."] if blank else []
