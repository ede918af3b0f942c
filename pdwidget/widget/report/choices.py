"""What a report's reader can choose, and every request that those choices lead to."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pdwidget.common import limits
from pdwidget.common.contrasts import CONTRASTS
from pdwidget.explainer.uncertainty import chosen_kind, why_not_with
from pdwidget.results.measure import TIME_UNIT, time_text
from pdwidget.widget.controls import Control, Option, measure_controls, select, toggle
from pdwidget.widget.request import Request

ROUND_HORIZONS = 4

Offer = Callable[[Request], list[Control]]  # the controls that apply. Each may depend on those before it


@dataclass(frozen=True, eq=False)
class Choice:
    request: Request
    controls: list[Control]

    @property
    def answers(self) -> tuple[tuple[str, int], ...]:
        """Each control's id, with the position of its value."""
        return tuple((control.id, int(control.value)) for control in self.controls)


def combinations(request: Request, offer: Offer, settled: int = 0) -> Iterator[Choice]:
    """The request's own comes first."""
    controls = offer(request)
    if settled == len(controls):
        yield Choice(request, controls)
        return
    control = controls[settled]
    for at in sorted(range(len(control.options)), key=lambda at: at != control.value):
        yield from combinations(request.but(**control.changes(at)), offer, settled + 1)


def horizons(request: Request, listed: Sequence[float]) -> list[float]:
    """Those that were listed, or else the request's own and a few round times."""
    capabilities = request.explainer.capabilities
    if capabilities.time_range is None:
        return []
    first, last = capabilities.time_range
    if not listed and last > 0:
        unit = 10 ** math.floor(math.log10(last / ROUND_HORIZONS))
        step = next(own * unit for own in (1, 2, 2.5, 5, 10) if last // (own * unit) <= ROUND_HORIZONS)
        round_times = [float(f"{step * count:.12g}") for count in range(1, ROUND_HORIZONS + 1)]
        listed = [time for time in round_times if first <= time <= last]
    return sorted({float(min(time, last)) for time in (*listed, _horizon(request))})


def _horizon(request: Request) -> float:
    capabilities, time = request.explainer.capabilities, request.traits.time
    last = capabilities.time_range[1] if capabilities.time_range else 0
    return float(min(capabilities.default_time or 0 if time is None else time, last))


def measures(opening: Request, times: Sequence[float], *, several_targets: bool) -> Offer:
    """The widget's Scale, Horizon and Class, cut to what is worth storing."""
    capabilities, unit = opening.explainer.capabilities, opening.explainer.state.table.labels.get(TIME_UNIT)
    first = {own.id: own for own in measure_controls(opening, several_targets=several_targets)}

    def is_worth(control: Control, at: int) -> bool:
        value = control.options[at].value
        if control.id == "scale":
            return value != "score"  # its meaning is the library's, and another scale shows the same
        # Of two classes, each curve mirrors the other.
        is_mirror = capabilities.family == "classification" and len(capabilities.targets) == 2
        return at < limits.GROUPS if at < len(capabilities.targets) else not is_mirror

    def offer(request: Request) -> list[Control]:
        found = []
        for control in measure_controls(request, several_targets=several_targets):
            if control.id == "time":
                named = [(time, f"{time_text(time)} {unit or ''}".strip()) for time in times]
                found.append(select("time", "Horizon", _horizon(request), named))
                continue
            own = first.get(control.id, control)
            kept = [
                (option.value, option.text)
                for at, option in enumerate(own.options)
                if at == own.value or is_worth(own, at)
            ]
            found.append(select(control.trait, control.label, control.options[control.value].value, kept))
        return [control for control in found if len(control.options) > 1]

    return offer


def switches(opening: Request) -> Offer:
    """Center, and whichever of Contrast, Bands and ICE lines the author asked for."""
    first = opening.traits
    reasons = why_not_with(first, opening.explainer.capabilities.why_no_band_kind)

    def offer(request: Request) -> list[Control]:
        traits, found = request.traits, []

        def switch(trait: str, label: str, off: Any, on: Any) -> None:
            options = Option("", off), Option("", on)
            found.append(toggle(trait, label, getattr(traits, trait)).but(options=options))

        if first.is_ratio and not traits.why_no_ratio:
            kinds = [(kind, CONTRASTS[kind]) for kind in ("difference", "ratio")]
            found.append(select("contrast", "Contrast", traits.contrast, kinds))
        if not traits.is_ratio:
            switch("center", "Center", False, first.center or True)
        if first.bands:
            switch("bands", "Bands", None, chosen_kind(first, reasons))
        if first.ice:
            switch("ice", "ICE lines", False, True)
        return found

    return offer


def with_refusals(own: Choice, stored: Sequence[Choice], refused: dict[tuple, str]) -> list[Control]:
    """Its controls, with each answer that leads to nothing disabled. `refused` has reasons, by `answers`."""
    if not refused:
        return own.controls
    controls = []
    for depth, control in enumerate(own.controls):
        options = []
        for at, option in enumerate(control.options):
            start = (*own.answers[:depth], (control.id, at))
            is_stored = any(other.answers[: depth + 1] == start for other in stored)
            reasons = (reason for answers, reason in refused.items() if answers[: depth + 1] == start)
            options.append(option if is_stored else replace(option, why_not=next(reasons)))
        reason = next((each.why_not for each in options if each.why_not), None)
        controls.append(
            control.but(options=tuple(options), why_not=reason if control.kind == "toggle" else None)
        )
    return controls
