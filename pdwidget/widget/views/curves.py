"""The grid of curves, with one feature enlarged."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from pdwidget.charts.figure import Figure
from pdwidget.charts.plot import Plot
from pdwidget.charts.theme import THEMES, Chart
from pdwidget.common.errors import listing
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.results.curves import Curves
from pdwidget.results.time_curves import TimeCurves
from pdwidget.widget import wire
from pdwidget.widget.controls import (
    Changes,
    Control,
    button,
    feature_controls,
    measure_controls,
    placed,
)
from pdwidget.widget.request import Request
from pdwidget.widget.rows import row_trait
from pdwidget.widget.views.base import View
from pdwidget.widget.views.curve_controls import (
    drawing_controls,
    enlarged_controls,
    more_controls,
    references,
)
from pdwidget.widget.views.overlays import Overlays, plain_focus

PROVISIONAL = "Provisional curves are ranked and drawn on a few rows. Exports wait for the exact ones."


@dataclass(frozen=True, eq=False, repr=False)
class CurvesView(View):
    name = "Curves"
    plot_labels: ClassVar = {"over_time": "Survival over time"}

    curves: Curves  # of the grid. `result` has the enlarged feature too, which may be outside it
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

        def held(view: Self) -> Self:
            return view._holding(previous) if previous and request.dragging else view

        def exact(curves: Curves) -> Any:
            overlays = previous.overlays if previous else None
            if overlays is None or not overlays.is_of(settings, curves):
                overlays = Overlays(request.explainer, settings, curves)
            drawn, notes = overlays.drawn(request)
            return held(cls._of(curves, request, notes, overlays, **drawn))

        def partial(curves: Curves) -> Any:
            rough, curves = curves.provisional, replace(curves, provisional=())
            if not rough:
                return exact(curves)
            every = replace(curves, panels=(*curves.panels, *rough), pending=())
            view = held(cls._of(every, request, (PROVISIONAL,)))
            return replace(view, provisional=len(rough), exact=exact(curves) if curves.panels else None)

        return exact(request.explainer.run(settings, lambda curves: on_partial(partial(curves))))

    @classmethod
    def patch(
        cls, request: Request, whole: Self, shown: Self, on_partial: Callable[[Self], None]
    ) -> Self | None:
        names = whole.curves.features
        places = tuple(at for at in request.in_view if 0 <= at < len(names))
        if whole.curves.pending or not 0 < len(places) < len(names):
            return None

        def placed_in_grid(view: Self) -> Self:
            figure = replace(view.figure, pending=len(names) - len(view.figure.panels))
            return replace(view, figure=figure, places=places, exact=None)

        some = request.but(features=[names[at] for at in places])
        return placed_in_grid(cls.compute(some, shown, lambda view: on_partial(placed_in_grid(view))))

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
        if traits.contrast == "ratio" and traits.why_no_ratio:
            notes = (*notes, f"No ratio is drawn, because {traits.why_no_ratio}.")
        notes = (*notes, *_range_notes(figure), *curves.measure.sentences)
        result = curves.including(figure.focus.panel) if figure.focus else curves
        return cls(curves, figure, overlays, result=result, notes=notes)

    def _holding(self, previous: Self) -> Self:
        """While a slider is dragged, the y axis stays where it was."""
        low, high = self.curves.measure.bounds
        bounds = (low - high, high - low) if self.curves.centred else (low, high)
        return replace(self, figure=self.figure.holding(previous.figure, bounds))

    @classmethod
    def controls(cls, request: Request, shown: Self | None) -> Iterable[Control]:
        names = [*shown.curves.features, *shown.curves.pending] if shown else []
        figure = shown.figure if shown else None
        yield from measure_controls(request, several_targets=True)
        yield from feature_controls(request, names)
        yield from placed("draw", drawing_controls(request, figure, len(names) != 1))
        yield from placed("more", more_controls(request, len(names) != 1))
        if request.traits.focus is not None:
            if figure and figure.focus:
                yield from placed("focus", enlarged_controls(request, figure.focus))
            yield button("focus", "Close", None).but(place="focus")
        if request.brushed:
            yield button("selection", "Clear selection", None).but(place="notes")

    def clicked(self, request: Request, what: str, at: int) -> Changes:
        if what == "reference" and self.figure.focus and request.capabilities:
            centers = references(request, self.figure.focus.panel)
            return {"center": centers[at]} if 0 <= at < len(centers) else {}
        if what == "row" and request.capabilities:
            return {"row": row_trait(request.explainer.state, at)}
        if what == "ale":
            return {"method": list(dict.fromkeys([*request.traits.methods, "ale"]))}
        return {"focus": self.curves.features[at]} if what == "panel" and at < len(self.curves.panels) else {}

    def hint(self, request: Request) -> str:
        can_brush = request.capabilities and request.traits.ice
        can_refer = request.capabilities and self.curves.centred
        purpose = "enlarge it and choose its reference" if can_refer else "enlarge it"
        can_pick = can_brush and request.traits.focus is not None and not self.curves.centred
        unused = {
            f"Click a panel to {purpose}.": request.traits.focus is None,
            "Click the enlarged panel to set its reference.": can_refer and request.traits.focus is not None,
            "Click an ICE line in the large panel to ask about its row.": can_pick,
            "Drag across ICE lines to select their rows.": can_brush and not request.brushed,
        }
        return " ".join(words for words, applies in unused.items() if applies)

    @property
    def subject(self) -> str:
        features = self.curves.features
        named = " ".join(map(str, features)) if len(features) <= 3 else f"{len(features)} features"
        return f"{self.curves.label} by {named}"

    @property
    def caption(self) -> str:
        over_time = self.figure.focus and self.figure.focus.over_time
        return self.result.caption + (f" {over_time.caption}" if isinstance(over_time, TimeCurves) else "")

    @property
    def awaits_bands(self) -> bool:
        return not self.curves.pending

    def plots(self, theme: str, width: float) -> dict[str, Plot]:
        return _whole_plots(self.figure.layout(THEMES[theme], width).over_time)

    def picture(self, width: float) -> dict[str, Any]:
        grid = self.figure.layout(wire.THEME, width)
        draft: dict[str, Any] = (
            {"provisional": self.provisional, "places": self.places} if self.is_draft else {}
        )
        return wire.encode(_whole_plots(grid.over_time), self.plot_labels, (self.figure, grid), **draft)

    def chart(
        self, which: str = "both", theme: str = "notebook", *, width: float | None = None, **titles: Any
    ) -> Chart:
        return self.figure.titled(**titles).chart(which, theme, self._width(theme, width))

    def _pages(
        self, theme: str = "notebook", width: float | None = None, which: str = "both", **titles: Any
    ) -> list[Chart]:
        return self.figure.titled(**titles).pages(which, theme, self._width(theme, width))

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
    blank = figure.out_of_range
    return [f"The curves of {listing(blank)} lie outside the Y range. Reset shows them."] if blank else []
