"""Pairs of features, strongest first, and the surface of one pair."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pdwidget.charts.plot import Plot, joined
from pdwidget.charts.theme import Chart, theme_named
from pdwidget.explainer.capabilities import Capabilities
from pdwidget.results.pairs import SHOWS, Interactions, Surface
from pdwidget.widget.controls import Changes, Control, measure_controls, one_target, placed, select, slider
from pdwidget.widget.request import Request
from pdwidget.widget.views.base import View

SLIDER_FEATURES = 15


@dataclass(frozen=True, eq=False, repr=False)
class InteractionsView(View):
    name = "Interactions"
    caption = ""  # the widget then gives that of its curves
    plot_labels: ClassVar = {
        "pair": "Interaction strength of each pair",
        "surface": "Surface of two features",
    }

    interactions: Interactions
    surface: Surface | None
    show: str

    @classmethod
    def why_not(cls, capabilities: Capabilities) -> str | None:
        if len(capabilities.models) > 1:
            return "needs one model"
        return "needs two features" if len(capabilities.features) < 2 else None

    @classmethod
    def compute(cls, request: Request, previous: Self | None, on_partial: Callable[[Self], None]) -> Self:
        explainer, traits, pair = request.explainer, request.traits, request.traits.pair
        target = one_target(explainer.capabilities, traits)
        asked = {"scale": traits.scale, "time": traits.time, "target": target}
        ranked = explainer.interactions(max(traits.nvars, 2), rank=traits.rank, **asked)
        grid: dict[str, Any] = {"grid": traits.grid} if isinstance(traits.grid, Mapping) else {}
        surface = None if pair is None else explainer.surface(pair[0], pair[1], **asked, **grid)
        return cls(ranked, surface, traits.surface, result=surface or ranked)

    @classmethod
    def controls(cls, request: Request, shown: Self | None) -> Iterable[Control]:
        offered = len(request.titles)
        count = min(max(request.traits.nvars, 2), offered)
        yield from measure_controls(request)
        yield slider("nvars", "Features", count, (2, min(offered, SLIDER_FEATURES), 1))
        yield from placed("draw", _surface_controls(request))

    def clicked(self, request: Request, what: str, at: int) -> Changes:
        ranked = self.interactions
        if what != "pair" or at >= len(ranked.pairs):
            return {}
        return {"pair": tuple(ranked.features[own] for own in sorted(ranked.pairs[at]))}

    def hint(self, request: Request) -> str:
        return "" if self.surface else "Click a pair to open its surface."

    @property
    def subject(self) -> str:
        return (
            f"surface {self.surface.a.feature} {self.surface.b.feature}" if self.surface else "interactions"
        )

    def plots(self, theme: str, width: float) -> dict[str, Plot]:
        if self.surface is None:
            return {"pair": self.interactions._plot(theme, min(width, 700))}
        ranked, pair = self.interactions, {self.surface.a.feature, self.surface.b.feature}
        pairs = [{ranked.features[a], ranked.features[b]} for a, b in ranked.pairs]
        chosen = pairs.index(pair) if pair in pairs else None
        shares = (0.38, 0.58) if _is_beside(theme, width) else (1, 1)
        return {
            "pair": ranked._plot(theme, min(shares[0] * width, 700), chosen),
            "surface": self.surface._plot(theme, min(shares[1] * width, 760), self.show),
        }

    def chart(
        self, *, theme: str = "notebook", width: float | None = None, title: str | None = None, **unknown: Any
    ) -> Chart:
        width = self._width(theme, width)
        plots, apart = list(self.plots(theme, width).values()), {"scale": {"fill": "independent"}}
        return joined(plots, _is_beside(theme, width), resolve=apart).finished(theme, title, width, **unknown)

    def _pages(self, theme: str = "notebook", width: float | None = None, **options: Any) -> list[Chart]:
        return [self.chart(theme=theme, width=width, **options)]


def _is_beside(theme: str, width: float) -> bool:
    return width >= 3.2 * theme_named(theme).panel_width


def _surface_controls(request: Request) -> Iterator[Control]:
    """To choose the feature that the other menu has swaps the two."""
    titles, traits = request.titles, request.traits
    pair = tuple(request.named(name, "pair") for name in traits.pair or ())

    def partner(name: Any, preferred: Iterable[Any]) -> Any:
        return next(own for some in (preferred, titles) for own in some if own != name)

    firsts = [((name, partner(name, pair[::-1])), title) for name, title in titles.items()]
    yield select("pair", "Surface of", pair or None, [(None, "None"), *firsts]).but(part="first")
    if pair:
        seconds = [((partner(name, pair), name), title) for name, title in titles.items()]
        yield select("pair", "Against", pair, [(None, "None"), *seconds]).but(part="second")
        yield select("surface", "Show", traits.surface, SHOWS.items())
