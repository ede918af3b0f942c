"""The observed outcome beside the model's predictions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

from pdwidget.common.scales import SCALES
from pdwidget.explainer.capabilities import Capabilities
from pdwidget.results.diagnostics import ORDERS, Diagnostics
from pdwidget.widget import wire
from pdwidget.widget.controls import (
    Changes,
    Control,
    feature_controls,
    measure_controls,
    one_target,
    placed,
    scale_of,
    select,
    slider,
    split_controls,
    toggle,
)
from pdwidget.widget.request import Request
from pdwidget.widget.views.base import View

SLIDER_BINS = 30


@dataclass(frozen=True, eq=False, repr=False)
class DiagnosticsView(View):
    name = "Diagnostics"

    result: Diagnostics

    @classmethod
    def why_not(cls, capabilities: Capabilities) -> str | None:
        if not capabilities.has_y:
            return "needs y"
        return None if _scales(capabilities) else "needs more than a score"

    @classmethod
    def compute(cls, request: Request, previous: Self | None, on_partial: Callable[[Self], None]) -> Self:
        explainer = request.explainer
        traits = _observable(request, explainer.capabilities).traits
        names = "nvars", "rank", "order", "bins", "scale", "time", "by", "level"
        asked = {name: getattr(traits, name) for name in names}
        found = explainer.diagnostics(
            traits.features, target=one_target(explainer.capabilities, traits), **asked
        )
        return cls(found, options={"share_y": traits.share_y}, notes=(found.verdict,))

    @classmethod
    def controls(cls, request: Request, shown: Self | None) -> Iterable[Control]:
        if (capabilities := request.capabilities) is None:
            return
        traits, scales = request.traits, _scales(capabilities)
        for control in measure_controls(request := _observable(request, capabilities)):
            if control.trait != "scale":
                yield control
            elif len(scales) > 1:
                names = [(name, SCALES[name].menu_name) for name in scales]
                yield select("scale", "Scale", scale_of(capabilities, request.traits).name, names)
        yield from feature_controls(request, shown.result.features if shown else [])
        has_several = len(request.titles) > 1
        if has_several:
            yield select("order", "Order by", traits.order, ORDERS.items()).but(place="draw")
        yield slider("bins", "Bins", traits.bins, (2, SLIDER_BINS, 1)).but(place="draw")
        yield from placed("draw", split_controls(request))
        if has_several:
            yield toggle("share_y", "Shared y", traits.share_y).but(place="draw")

    def clicked(self, request: Request, what: str, at: int) -> Changes:
        features, per_feature = self.result.features, len(self.result.rows)
        if what != "panel" or at >= per_feature * len(features):
            return {}
        return {"view": "curves", "focus": features[at // per_feature]}

    def hint(self, request: Request) -> str:
        return f"Bars show {self.result.weight_name.lower()}. Click a panel to open its curve."

    @property
    def subject(self) -> str:
        return f"diagnostics of {self.result.label}"

    def picture(self, width: float) -> dict[str, Any]:
        figure = self.result._figure("notebook", width, **self.options)
        return wire.encode({}, {}, (figure, figure.layout(wire.THEME, width)))


def _scales(capabilities: Capabilities) -> list[str]:
    return [name for name in capabilities.scales if SCALES[name].observable]


def _observable(request: Request, capabilities: Capabilities) -> Request:
    """The curves may be on a scale that y is not observed on. It is kept for them."""
    if scale_of(capabilities, request.traits).observable or not _scales(capabilities):
        return request
    return request.but(scale=_scales(capabilities)[0])
