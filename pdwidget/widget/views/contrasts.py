"""A forest plot of the features' contrasts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from pdwidget.charts.plot import Plot
from pdwidget.common.contrasts import CONTRASTS, why_no_contrast
from pdwidget.explainer.capabilities import Capabilities
from pdwidget.explainer.contrasts import contrasts
from pdwidget.explainer.settings import as_list
from pdwidget.explainer.uncertainty import band_kind, early_counts, show_early, why_not_with
from pdwidget.results.contrasts import Contrasts
from pdwidget.results.table import FormattedTable
from pdwidget.widget.controls import (
    Changes,
    Control,
    Controls,
    Option,
    band_controls,
    button,
    feature_controls,
    measure_controls,
    placed,
    rank_controls,
    refit_controls,
    scale_of,
    select,
    split_or_set_controls,
)
from pdwidget.widget.request import Request
from pdwidget.widget.traits import Traits
from pdwidget.widget.views.base import View


@dataclass(frozen=True, eq=False, repr=False)
class ContrastsView(View):
    name = "Contrasts"
    plot_labels: ClassVar = {"contrasts": "Forest plot of each feature's contrasts"}
    has_table = True

    result: Contrasts
    is_partial: bool = False

    @classmethod
    def compute(cls, request: Request, previous: Self | None, on_partial: Callable[[Self], None]) -> Self:
        explainer, capabilities = request.explainer, request.explainer.capabilities
        traits = _without_curves(request, capabilities).traits
        kind, times = _kind(capabilities, traits), _horizons(capabilities, traits) or None

        def view(**changes: Any) -> Any:
            with explainer.state.in_use() as state:
                own = contrasts(state, replace(traits, **changes), kind, traits.values, times, top_only=True)
            return cls(own, is_partial=bool(changes) and bool(traits.bands), notes=own.measure.sentences)

        if _has_free_intervals(capabilities, traits):
            estimates = view()
            try:
                return view(bands=True)
            except ValueError as error:  # nobody asked for them, so the estimates are still shown
                return replace(estimates, notes=(str(error), *estimates.notes))
        with explainer.state.in_use() as state:
            bands = band_kind(state, traits)
            counts = early_counts(state, bands, traits.refits) if bands else []
        if bands and bands != "analytic":
            on_partial(view(bands=None))
        show_early(counts, traits.refits, lambda count: on_partial(view(refits=count)))
        return view()

    @classmethod
    def controls(cls, request: Request, shown: Self | None) -> Iterable[Control]:
        if (capabilities := request.capabilities) is None:
            return
        splits = list(split_or_set_controls(request))  # the curves' methods can rule `at` out
        request = _without_curves(request, capabilities)
        traits = request.traits
        scale = scale_of(capabilities, traits)
        kinds = [(kind, name) for kind, name in CONTRASTS.items() if not why_no_contrast(kind, scale)]
        yield from measure_controls(request, several_targets=True)
        yield from feature_controls(request, shown.result.features if shown else [])
        menu = select("contrast", "Contrast", _kind(capabilities, traits), kinds)
        if _has_free_intervals(capabilities, traits):
            request = request.but(bands=True)
        switch, *level = band_controls(request)
        switch = switch.but(label="Intervals", options=(Option("", False), Option("", True)))
        yield from placed("draw", [menu, *splits, switch, *level])
        yield from placed("draw", _horizon_controls(capabilities, traits))
        has_horizons = len(_horizons(capabilities, traits)) > 1
        kind = [own for own in refit_controls(request) if has_horizons or own.trait != "simultaneous"]
        yield from placed("more", [*rank_controls(request), *kind])

    def clicked(self, request: Request, what: str, at: int) -> Changes:
        features = self.result.features
        return {"view": "curves", "focus": features[at]} if what == "contrasts" and at < len(features) else {}

    def hint(self, request: Request) -> str:
        return "Click a row to open its feature."

    @property
    def awaits_bands(self) -> bool:
        return self.is_partial

    def table(self) -> FormattedTable:
        return self.result.table()

    def plots(self, theme: str, width: float) -> dict[str, Plot]:
        return {"contrasts": self.result._forest().plot(theme, width)}


def _without_curves(request: Request, capabilities: Capabilities) -> Request:
    """Traits that were set for curves must not rule out a kind of interval here."""
    has_horizons = len(_horizons(capabilities, request.traits)) > 1
    return request.but(method="pd", simultaneous=request.traits.simultaneous and has_horizons)


def _has_free_intervals(capabilities: Capabilities, traits: Traits) -> bool:
    """A forest plot wants intervals. Those that need no refit are drawn unless `bands` is False."""
    return traits.bands is None and "analytic" not in why_not_with(traits, capabilities.why_no_band_kind)


def _kind(capabilities: Capabilities, traits: Traits) -> str:
    """A change of scale may leave the trait at a contrast that the new one lacks."""
    scale = scale_of(capabilities, traits)
    return next(kind for kind in (traits.contrast, *CONTRASTS) if not why_no_contrast(kind, scale))


def _horizons(capabilities: Capabilities, traits: Traits) -> list[Any]:
    """Those that were kept, then the slider's."""
    if not scale_of(capabilities, traits).timed:
        return []
    kept = [] if traits.horizons is None else as_list(traits.horizons)
    return list(dict.fromkeys([*kept, capabilities.default_time if traits.time is None else traits.time]))


def _horizon_controls(capabilities: Capabilities, traits: Traits) -> Controls:
    if horizons := _horizons(capabilities, traits):
        yield button("horizons", "Keep this horizon", horizons).but(part="keep")
        if traits.horizons is not None:
            yield button("horizons", "Clear horizons", None).but(part="clear")
