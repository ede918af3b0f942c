"""The controls that only the grid of curves has."""

import math
from collections.abc import Mapping
from typing import Any

from pdwidget.charts.figure import Figure
from pdwidget.charts.panel import Focus, Panel
from pdwidget.common import limits
from pdwidget.common.contrasts import CONTRASTS
from pdwidget.common.methods import METHODS
from pdwidget.common.scales import SCALES
from pdwidget.explainer.capabilities import Capabilities
from pdwidget.widget.controls import (
    Control,
    Controls,
    Option,
    band_controls,
    checks,
    number,
    on_step,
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
from pdwidget.widget.traits import MOST_CLUSTERS, Traits
from pdwidget.widget.views.overlays import allows_log, has_levels, point_value

SLIDER_POINTS = 100
PENALTIES = [None, 0.1, 0.2, 0.5, *(step * 10**power for power in range(5) for step in (1, 2, 5))]


def drawing_controls(request: Request, figure: Figure | None, has_several_panels: bool) -> Controls:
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
    blank = len(figure.out_of_range)
    note = f"hides {blank} panel{'s' * (blank > 1)}" if blank else None
    return control.but(is_set=bool(traits.y_range), note=note)


def more_controls(request: Request, has_several_panels: bool) -> Controls:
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


def references(request: Request, panel: Panel) -> list[dict[Any, Any]]:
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
    if traits.at is not None:
        reason = "Virtual twins need the rows as they are, and a column is set for everyone."
        why_not |= {name: reason for name, own in METHODS.items() if own.twins}
    titles = {name: method.title for name, method in METHODS.items()}
    yield checks("method", "Methods", traits.methods, titles, why_not)
    if any(METHODS[name].twins for name in traits.methods):
        yield slider("cut", "Cut", traits.cut, (0, 0.5, 0.01))


def enlarged_controls(request: Request, focus: Focus) -> Controls:
    """A control that another one rules out stays in sight, with the reason."""
    capabilities, traits = request.capabilities, request.traits
    if allows_log(focus.panel):
        yield toggle("log_x", "Log x", traits.log_x)
    if capabilities is None:
        return
    if focus.panel.reference is not None:
        options = map(Option, focus.panel.axis.texts, references(request, focus.panel))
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
