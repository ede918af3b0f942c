"""The grid of curves, with one feature enlarged."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import pandas as pd

from pdwidget.charts.figure import Figure
from pdwidget.charts.overlays import Focus
from pdwidget.charts.panel import Panel
from pdwidget.charts.plot import Plot
from pdwidget.charts.theme import THEMES, Chart
from pdwidget.common import limits
from pdwidget.common.contrasts import CONTRASTS
from pdwidget.common.errors import listing
from pdwidget.common.methods import METHODS
from pdwidget.common.scales import SCALES
from pdwidget.explainer.capabilities import Capabilities
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.results.curves import Curves
from pdwidget.results.time_curves import TimeCurves
from pdwidget.widget import wire
from pdwidget.widget.controls import (
    Changes,
    Control,
    Controls,
    Option,
    band_controls,
    button,
    checks,
    feature_controls,
    measure_controls,
    number,
    on_step,
    placed,
    rank_controls,
    refit_controls,
    scale_of,
    select,
    slider,
    split_or_set_controls,
    step_for,
    toggle,
)
from pdwidget.widget.request import Request, defaults_for
from pdwidget.widget.rows import row_trait
from pdwidget.widget.traits import MOST_CLUSTERS, Traits
from pdwidget.widget.views.base import View
from pdwidget.widget.views.overlays import Overlays, allows_log, has_levels, plain_focus, point_value

SLIDER_POINTS = 100
PROVISIONAL = "Provisional curves are ranked and drawn on a few rows. Exports wait for the exact ones."
PENALTIES = [None, 0.1, 0.2, 0.5, *(step * 10**power for power in range(5) for step in (1, 2, 5))]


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

        def on_provisional(curves: Curves) -> None:
            view = cls._of(replace(curves, pending=()), request, (PROVISIONAL,))
            view = view._holding(previous) if previous and request.dragging else view
            on_partial(replace(view, provisional=len(curves.pending)))

        run = request.explainer.run
        return finished(run(settings, lambda partial: on_partial(finished(partial)), on_provisional))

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
            return replace(view, figure=figure, places=places)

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
        assumed = [f"{note[0].upper()}{note[1:]}." for note in curves.measure.notes]
        if traits.contrast == "ratio" and traits.why_no_ratio:
            notes = (*notes, f"No ratio is drawn, because {traits.why_no_ratio}.")
        return cls(curves, figure, overlays, notes=(*notes, *_range_notes(figure), *assumed))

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
        yield from placed("draw", _drawing(request, figure, len(names) != 1))
        yield from placed("more", _more(request, len(names) != 1))
        if request.traits.focus is not None:
            if figure and figure.focus:
                yield from placed("focus", _enlarged(request, figure.focus))
            yield button("focus", "Close", None).but(place="focus")
        if request.brushed:
            yield button("selection", "Clear selection", None).but(place="notes")

    def clicked(self, request: Request, what: str, at: int) -> Changes:
        if what == "reference" and self.figure.focus and request.capabilities:
            centers = _references(request, self.figure.focus.panel)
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
        over_time = self.figure.focus and self.figure.focus.over_time
        return self.all_curves.caption + (
            f" {over_time.caption}" if isinstance(over_time, TimeCurves) else ""
        )

    @property
    def awaits_bands(self) -> bool:
        return not self.curves.pending

    def to_frame(self) -> pd.DataFrame:
        return self.all_curves.to_frame()

    def plots(self, theme: str, width: float) -> dict[str, Plot]:
        return _whole_plots(self.figure.layout(THEMES[theme], width).over_time)

    def picture(self, width: float) -> dict[str, Any]:
        grid = self.figure.layout(wire.THEME, width)
        draft = {"provisional": self.provisional, "places": self.places} if self.is_draft else {}
        return wire.encode(_whole_plots(grid.over_time), self.plot_labels, (self.figure, grid), **draft)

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
    blank = _out_of_range(figure)
    return [f"The curves of {listing(blank)} lie outside the Y range. Reset shows them."] if blank else []


def _drawing(request: Request, figure: Figure | None, has_several_panels: bool) -> Controls:
    capabilities, traits, saved = request.capabilities, request.traits, defaults_for(request.source)
    if capabilities or saved["ice"]:
        yield toggle("ice", "ICE lines", traits.ice)
    if capabilities and traits.ice:
        most = min(capabilities.rows, limits.ICE_LINES)
        yield number("ice_lines", "Line count", min(traits.ice_lines, most), 1, most).but(bare=True)
    if capabilities or saved["bands"]:
        yield from band_controls(request)
    if capabilities and not isinstance(traits.grid, Mapping):
        yield slider("grid", "Grid points", traits.grid, (2, SLIDER_POINTS, 1))
    if figure:
        yield _y_range(traits, figure)
    if has_several_panels:
        shares = toggle("share_y", "Shared y", traits.share_y or traits.y_range)
        reason = "A set Y range holds for every panel. Reset it to give each panel its own axis."
        yield shares.but(why_not=reason, note="range is set") if traits.y_range else shares


def _y_range(traits: Traits, figure: Figure) -> Control:
    """Its track reaches past the fitted range, and does not move when its own thumbs do."""
    low, high = figure.natural_range
    step = step_for(high - low)
    least, most = on_step(1.5 * low - 0.5 * high, step), -on_step(0.5 * low - 1.5 * high, step)
    if figure.is_ratio:
        step = min(step, 10.0 ** math.floor(math.log10(low)))
        least = max(on_step(least, step), step)
    ends = [float(end) for end in traits.y_range or (low, high)]
    control = Control("range", "y_range", "Y range", ends, track=(least, most, step))
    blank = len(_out_of_range(figure))
    note = f"hides {blank} panel{'s' * (blank > 1)}" if blank else None
    return control.but(is_set=bool(traits.y_range), note=note)


def _out_of_range(figure: Figure) -> list[str]:
    """The titles of the panels in which a set range leaves no curve in sight."""
    if figure.y_range is None:
        return []
    low, high = figure.y_range
    panels = dict.fromkeys([*figure.panels, *([figure.focus.panel] if figure.focus else [])])
    return [
        panel.axis.title
        for panel in panels
        if not any((line.estimate >= low).any() and (line.estimate <= high).any() for line in panel.lines)
    ]


def _more(request: Request, has_several_panels: bool) -> Controls:
    traits = request.traits
    if capabilities := request.capabilities:
        yield from _methods(capabilities, traits)
        yield from rank_controls(request) if traits.features is None else ()
        yield from split_or_set_controls(request)
        yield from _centring(traits)
        yield from refit_controls(request)
    if has_several_panels:
        counts = [(None, "Auto"), *((count, str(count)) for count in range(1, 7))]
        yield select("columns", "Columns", traits.columns, counts)


def _centring(traits: Traits) -> Controls:
    center = toggle("center", "Center", traits.centred)
    yield center.but(why_not="A ratio always has a reference.") if traits.is_ratio else center
    why_not = {"ratio": f"There is none, because {traits.why_no_ratio}."} if traits.why_no_ratio else {}
    choices = [(kind, CONTRASTS[kind]) for kind in ("difference", "ratio")]
    yield select("contrast", "Contrast", traits.comparison, choices, why_not)


def _references(request: Request, panel: Panel) -> list[dict[Any, Any]]:
    """For each point of the panel, the `center` that makes it the reference."""
    axis, center = panel.axis, request.traits.center
    others = center if isinstance(center, Mapping) else {}
    others = {name: own for name, own in others.items() if request.named(name, "center") != axis.feature}
    return [
        others | {axis.feature: point_value(request.explainer, axis, at)} for at in range(len(axis.levels))
    ]


def _methods(capabilities: Capabilities, traits: Traits) -> Controls:
    why_not = {}
    if not scale_of(capabilities, traits).additive:
        usable = [SCALES[name].menu_name for name in capabilities.scales if SCALES[name].additive]
        reason = f"Needs a scale whose differences add up, such as {usable[0]}."
        why_not = {name: reason for name, own in METHODS.items() if own.contrast}
    titles = {name: method.title for name, method in METHODS.items()}
    yield checks("method", "Methods", traits.methods, titles, why_not)
    if any(METHODS[name].twins for name in traits.methods):
        yield slider("cut", "Cut", traits.cut, (0, 0.5, 0.01))


def _enlarged(request: Request, focus: Focus) -> Controls:
    """A control that another one rules out stays in sight, with the reason."""
    capabilities, traits = request.capabilities, request.traits
    if allows_log(focus.panel):
        yield toggle("log_x", "Log x", traits.log_x)
    if capabilities is None:
        return
    if focus.panel.reference is not None:
        options = map(Option, focus.panel.axis.texts, _references(request, focus.panel))
        yield Control(
            "select", "center", "Reference", focus.panel.reference, tuple(options), part="reference"
        )
    if capabilities.has_y:
        observed = toggle("observed", "Observed", traits.observed)
        reason = "The outcome can be drawn only beside curves that predict it: one class, and not centred."
        is_ruled_out = traits.observed and not focus.panel.observed
        yield observed.but(why_not=reason, note="not on this y axis") if is_ruled_out else observed
    if capabilities.time_range:
        yield toggle("over_time", "Over time", traits.over_time)
    counts = [(None, "None"), *((count, str(count)) for count in range(2, MOST_CLUSTERS + 1))]
    clusters = select("clusters", "Clusters", traits.clusters, counts)
    yield clusters if traits.clusters else clusters.but(turns_on=("ice",))
    if has_levels(focus.panel):
        yield _merging(traits.merge_penalty, focus)


def _merging(penalty: float | None, focus: Focus) -> Control:
    at = 0 if penalty is None else max(sum(own is not None and own <= penalty for own in PENALTIES), 1)
    text = "off" if penalty is None else f"penalty {penalty:g}"
    if groups := len(focus.groups):
        text += f": {groups} group{'s' * (groups != 1)}"
    control = slider("merge_penalty", "Merge levels", at, (0, len(PENALTIES) - 1, 1), text)
    if len(focus.panel.lines) > 1:
        reason = "Merged levels are told apart by colour, which several curves need for themselves."
        control = control.but(why_not=reason, note="needs one curve")
    return control.but(options=tuple(Option("", own) for own in PENALTIES))
