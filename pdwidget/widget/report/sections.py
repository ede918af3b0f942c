"""A report's sections. Each is one of the widget's views, computed for every choice that it offers."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import pandas as pd

from pdwidget.charts.panel import Focus
from pdwidget.common import limits
from pdwidget.common.progress import checkpoint
from pdwidget.common.scales import SCALES
from pdwidget.explainer import explore
from pdwidget.explainer.directions import directions
from pdwidget.explainer.settings import as_list
from pdwidget.results.pairs import SHOWS
from pdwidget.widget import views
from pdwidget.widget.controls import Control, scale_of, select
from pdwidget.widget.report import choices, privacy, prose
from pdwidget.widget.report.choices import Choice, Offer
from pdwidget.widget.report.prose import Markup
from pdwidget.widget.request import Request
from pdwidget.widget.views.base import View
from pdwidget.widget.views.curves import CurvesView
from pdwidget.widget.views.diagnostics import DiagnosticsView
from pdwidget.widget.views.importance import ImportanceView
from pdwidget.widget.views.interactions import InteractionsView
from pdwidget.widget.worker import error_message

BARS = 30  # which one printed page holds
PAIRED_FEATURES = 6
SURFACES = 3


@dataclass(frozen=True, eq=False)
class Stop:
    """What a section shows for one combination of choices."""

    view: View
    text: list[Markup]  # under the chart
    tables: dict[str, pd.DataFrame]  # to download, by the words on their buttons
    features: Sequence[Hashable] = ()  # that a click on each panel or bar enlarges
    enlarged: Sequence[View] = ()  # each of those features, alone
    hint: str = ""


@dataclass(frozen=True, eq=False)
class Section:
    name: str  # of its view
    introduction: str
    stops: list[tuple[Choice, Stop]] = field(default_factory=list)  # it opens with the first
    why_not: str | None = None

    @property
    def title(self) -> str:
        return views.VIEWS[self.name].name


def sections_of(request: Request, listed_times: Sequence[float]) -> list[Section]:
    times = choices.horizons(request, listed_times)
    curves = _curves(request, times)  # first, since its refusals are the report's
    return [_importance(request), curves, _diagnostics(request, times), _interactions(request)]


def _section(name: str, request: Request, offer: Offer, stop: Callable[[Request, Any], Stop]) -> Section:
    """Only the opening choices must work. Any others that the model refuses are disabled."""
    stops: list[tuple[Choice, Stop]] = []
    refused = {}
    for own in choices.combinations(request.but(view=name), offer):
        checkpoint()
        try:
            stops.append((own, stop(own.request, views.compute(own.request))))
        except ValueError as error:
            if not stops:
                raise
            refused[own.answers] = error_message(error)
    stored = [own for own, _ in stops]
    stops = [(replace(own, controls=choices.with_refusals(own, stored, refused)), at) for own, at in stops]
    return Section(name, prose.INTRODUCTIONS[name], stops)


def _if_possible(name: str, request: Request, make: Callable[[], Section]) -> Section:
    if reason := views.VIEWS[name].why_not(request.explainer.capabilities):
        return Section(name, "", why_not=f"This section is left out, because it {reason}.")
    try:
        return make()
    except ValueError as error:
        return Section(name, "", why_not=f"This section is left out. {error_message(error)}")


def _importance(request: Request) -> Section:
    def stop(_: Request, view: ImportanceView) -> Stop:
        text, tables = [prose.caption(view.result.caption)], {"Ranking": view.to_frame()}
        return Stop(view, text, tables, view.result.features[:BARS], hint=view.hint(request))

    return _section("importance", request.but(nvars=BARS), lambda _: [], stop)


def _curves(opening: Request, times: Sequence[float]) -> Section:
    explainer = opening.explainer
    measures, switches = choices.measures(opening, times, several_targets=True), choices.switches(opening)
    histogram = cache(lambda feature: explore.histogram(explainer.state, feature))
    of_measure: dict[str, tuple[pd.DataFrame, Markup]] = {}

    def offer(request: Request) -> list[Control]:
        return measures(request) + switches(request)

    def enlarged(view: CurvesView) -> Iterator[View]:
        for panel in view.figure.panels:
            # A weighted bar that holds one row would give that row's weight.
            has_bars = panel.axis.kind != "categorical" and not view.curves.weighted
            focus = Focus(replace(panel, bars=histogram(panel.axis.feature)) if has_bars else panel)
            yield replace(view, figure=replace(view.figure, panels=(), focus=focus))

    def stop(request: Request, view: CurvesView) -> Stop:
        curves, figure = view.curves, view.figure
        view = replace(view, figure=replace(figure, panels=privacy.without_positions(figure.panels)))
        if (measure := repr(curves.measure)) not in of_measure:
            with explainer.state.in_use() as state:
                table = directions(state, curves.features, request.traits)
            of_measure[measure] = table, prose.directions(table, curves)
        table, markup = of_measure[measure]
        text = [prose.caption(view.caption), markup]
        tables = {"Curves": view.to_frame(), "Directions": table}
        hint = "Click a panel to enlarge it."
        return Stop(view, text, tables, curves.features, list(enlarged(view)), hint)

    _check_size(opening, offer)
    return _section("curves", opening, offer, stop)


def _check_size(opening: Request, offer: Offer) -> None:
    traits, capabilities = opening.traits, opening.explainer.capabilities
    features = min(traits.nvars, len(capabilities.features))
    features = features if traits.features is None else len(as_list(traits.features))
    lines = min(traits.ice_lines, capabilities.rows)
    count = features * sum(1 + lines * own.request.traits.ice for own in choices.combinations(opening, offer))
    if count > limits.REPORT_CURVES:
        raise ValueError(
            f"This report would hold {count:,} curves and ICE lines, and the limit is "
            f"{limits.REPORT_CURVES:,}. Lower nvars or ice_lines."
        )


def _diagnostics(opening: Request, times: Sequence[float]) -> Section:
    def stop(request: Request, view: DiagnosticsView) -> Stop:
        shown, hidden = privacy.without_small_bins(view.result)
        text = [prose.caption(view.caption + prose.small_bins(hidden, privacy.FEWEST_ROWS))]
        tables = {"Diagnostics": shown.to_frame(), "Tests of fit": shown.misfit}
        features = [name for name in shown.features for _ in shown.rows]
        verdict = [prose.finding(note) for note in view.notes]
        view = replace(view, result=shown, notes=())
        return Stop(view, verdict + text, tables, features, hint=view.hint(request))

    def make() -> Section:
        # One scale is enough, since a misfit is the same on all of them.
        capabilities = opening.explainer.capabilities
        scales = (scale_of(capabilities, opening.traits).name, *capabilities.scales)
        request = opening.but(scale=next(name for name in scales if SCALES[name].observable))
        measures = choices.measures(request, times, several_targets=False)
        return _section(
            "diagnostics", request, lambda own: [each for each in measures(own) if each.id != "scale"], stop
        )

    return _if_possible("diagnostics", opening, make)


def _interactions(opening: Request) -> Section:
    def stop(_: Request, view: InteractionsView) -> Stop:
        text = [prose.caption(" ".join(own.caption for own in (view.interactions, view.surface) if own))]
        tables = {"Pairs": view.interactions.to_frame()}
        if view.surface is None:
            return Stop(view, [prose.finding("No pair of these features interacts."), *text], tables)
        return Stop(view, text, tables | {"Surface": view.surface.to_frame()})

    def make() -> Section:
        request = opening.but(nvars=PAIRED_FEATURES)
        ranked = InteractionsView.compute(request, None, lambda _: None).interactions
        strongest = zip(ranked.pairs[:SURFACES], ranked.strength, strict=False)
        pairs = [
            ((ranked.features[a], ranked.features[b]), f"{ranked.titles[a]} and {ranked.titles[b]}")
            for (a, b), strength in strongest
            if strength
        ]

        def offer(own: Request) -> list[Control]:
            traits = own.traits
            shows = select("surface", "Show", traits.surface, SHOWS.items())
            return [select("pair", "Surface of", traits.pair, pairs), shows] if pairs else []

        return _section("interactions", request.but(pair=pairs[0][0] if pairs else None), offer, stop)

    return _if_possible("interactions", opening, make)
