"""The controls that several views have. Each function gives none where it does not apply."""

import math
from collections.abc import Iterator
from typing import Any

from pandas.api.types import is_list_like

from pdwidget.common import limits
from pdwidget.common.methods import BANDS, RANKINGS
from pdwidget.common.scales import SCALES, Scale
from pdwidget.explainer.capabilities import Capabilities
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.widget.controls import Control, checks, number, select, slider, toggle
from pdwidget.widget.request import Request
from pdwidget.widget.traits import same

Controls = Iterator[Control]

SLIDER_PANELS = 48
TARGET_WORDS = {
    "classification": ("Class", "All classes"),
    "regression": ("Output", "All outputs"),
    "survival": ("Cause", "Each cause"),
}


def scale_of(capabilities: Capabilities, settings: Settings) -> Scale:
    return SCALES[capabilities.scales[0] if settings.scale == "auto" else settings.scale]


def one_target(capabilities: Capabilities, settings: Settings) -> Any:
    """For a view with room for one class: where the curves show several, it shows the default."""
    several = is_list_like(settings.target) or (
        same(settings.target, "all") and "all" not in capabilities.targets
    )
    return None if several else settings.target


def measure(request: Request, *, several_targets: bool = False) -> Controls:
    """Scale, Horizon, and Class or Cause."""
    if (capabilities := request.capabilities) is None:
        return
    traits = request.traits
    scale = scale_of(capabilities, traits)
    # A regression's raw score is its prediction, so those two are no choice.
    if scale.name != capabilities.scales[0] or capabilities.scales not in (
        [scale.name],
        ["response", "score"],
    ):
        names = [(name, SCALES[name].menu_name) for name in capabilities.scales]
        yield select("scale", "Scale", scale.name, names)
    if capabilities.time_range and scale.timed:
        last = capabilities.time_range[1]
        time = min(capabilities.default_time or 0 if traits.time is None else traits.time, last)
        step = 1 if 100 <= last < 1e5 else step_for(last)
        low, high = (on_step(end, step) for end in capabilities.time_range)
        yield slider("time", "Horizon", time, (low, high, step))
    if capabilities.targets and (capabilities.family != "survival" or scale.quantity == "incidence"):
        label, every = TARGET_WORDS[capabilities.family]
        choices = [(target, str(target)) for target in capabilities.targets]
        if several_targets and len(choices) <= limits.GROUPS:
            choices.append(("all", every))
        target = traits.target if several_targets else one_target(capabilities, traits)
        target = capabilities.default_target if target is None else target
        yield select("target", label, target, choices)


def features(request: Request, shown: list[Any]) -> Controls:
    """How many of the top features, or which ones."""
    traits, titles = request.traits, request.titles
    if len(titles) < 2:
        return
    if traits.features is not None:
        shown = [request.named(name, "features") for name in as_list(traits.features)]
    count = min(traits.nvars, len(titles)) if traits.features is None else len(shown)
    yield slider("nvars", "Features", count, (1, min(len(titles), SLIDER_PANELS), 1))
    yield checks("features", "Pick features", shown, titles).but(kind="picker")


def ranking(request: Request) -> Controls:
    if capabilities := request.capabilities:
        choices = [(name, own.title) for name, own in RANKINGS.items()]
        yield select("rank", "Rank by", request.traits.rank, choices, capabilities.why_no_ranking)


def split(request: Request) -> Controls:
    if capabilities := request.capabilities:
        yield select("by", "Split by", request.traits.by, [(None, "None"), *capabilities.groupings.items()])


def bands(request: Request) -> Controls:
    traits, capabilities = request.traits, request.capabilities
    switch = toggle("bands", "Bands", traits.bands, off=None)
    if capabilities and capabilities.why_no_bands:
        lacking = "refit=" if capabilities.has_y else "y"
        switch = switch.but(why_not=capabilities.why_no_bands, note=f"need {lacking}")
    yield switch
    if capabilities and traits.bands:
        levels = [(level, f"{100 * level:g}%") for level in sorted({0.8, 0.9, 0.95, 0.99, traits.level})]
        yield select("level", "Level", traits.level, levels).but(bare=True)


def band_details(request: Request) -> Controls:
    traits = request.traits
    if request.capabilities and traits.bands:
        yield select("bands", "Band kind", traits.band_kind, BANDS.items()).but(part="kind")
        yield number("refits", "Refits", traits.refits, 2, limits.REFITS)


def step_for(span: float) -> float:
    return float(f"1e{math.floor(math.log10(span or 1)) - 2}")


def on_step(value: float, step: float) -> float:
    """The multiple of the step at or below the value."""
    return float(f"{math.floor(value / step) * step:.14g}")
