"""Controls as plain data: what the browser draws, and the trait values that each answer stands for."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pandas.api.types import is_list_like

from pdwidget.common import limits
from pdwidget.common.methods import BANDS, METHODS, RANKINGS
from pdwidget.common.scales import SCALES, Scale
from pdwidget.explainer.capabilities import Capabilities
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.explainer.uncertainty import chosen_kind, why_not_simultaneous, why_not_with
from pdwidget.widget.request import Request
from pdwidget.widget.traits import DEFAULTS, same

SLIDER_PANELS = 48
# Any value on the track of these sliders is valid, and changes neither the features nor another control.
SMOOTH = ("time", "cut", "y_range")

Changes = dict[str, Any]
Track = tuple[float, float, float]  # the least value, the greatest and the step


@dataclass(frozen=True)
class Option:
    text: str
    value: Any
    why_not: str | None = None
    also: Changes = field(default_factory=dict)  # of other traits


@dataclass(frozen=True, eq=False)
class Control:
    """A `Control` of js/src/wire.ts. Options travel as positions, so that a value can be any object."""

    kind: Literal[
        "toggle", "button", "number", "slider", "range", "select", "checks", "picker", "text", "output"
    ]
    trait: str
    label: str
    value: Any  # as the browser holds it: with options, one position or several
    options: tuple[Option, ...] = ()
    track: Track | None = None
    text: str | None = None  # a slider's value in words
    part: str = ""  # tells apart the controls of one trait
    name: str = ""  # its id, where it takes the place of another trait's control
    place: str = "main"  # "main" and "draw" are rows, "more" folds away, "focus" and "notes" go with a chart
    bare: bool = False  # it shows no label, and stays beside the one before it
    is_set: bool = False  # a range that is not the fitted one
    why_not: str | None = None  # disables it
    note: str | None = None  # a few words beside it
    turns_on: tuple[str, ...] = ()  # other traits, when this one gets a value
    parse: Callable[[Any], Any] | None = None  # from an answer to the trait's value, as for typed text

    @property
    def id(self) -> str:
        return self.name or (f"{self.trait}.{self.part}" if self.part else self.trait)

    def but(self, **changes: Any) -> "Control":
        return replace(self, **changes)

    def moved(self, answer: Any) -> "Control":
        return replace(self, value=answer, text=f"{answer:g}" if self.text else None)

    def changes(self, answer: Any) -> Changes:
        """The traits' values, for an answer in the terms of `value`."""
        value: Any
        also: Changes = {}
        if self.kind == "output":
            return {}
        if self.parse:
            value = self.parse(answer)
        elif self.kind in ("checks", "picker"):
            value, default = [self.options[at].value for at in answer], DEFAULTS[self.trait]
            value = default if value in ([], [default]) else value
        elif self.options:
            option = self.options[int(answer or 0)]
            value, also = option.value, option.also
        else:
            value = tuple(answer) if isinstance(answer, list) else answer
        return {self.trait: value} | also | dict.fromkeys(self.turns_on if value else (), True)

    def to_wire(self) -> dict[str, Any]:
        wire = {"id": self.id, "kind": self.kind, "label": self.label, "place": self.place}
        wire_options = [{"text": own.text, "whyNot": own.why_not} for own in self.options]
        optional = {"text": self.text, "bare": self.bare, "isSet": self.is_set, "note": self.note}
        return {
            **wire,
            "value": self.value,
            "whyNot": self.why_not,
            **({"options": wire_options} if self.kind in ("select", "checks", "picker") else {}),
            **dict(zip(("min", "max", "step"), map(float, self.track or ()), strict=False)),
            **{name: value for name, value in optional.items() if value},
        }


Controls = Iterator[Control]


def placed(place: str, controls: Iterable[Control]) -> list[Control]:
    return [control.but(place=place) for control in controls]


def toggle(trait: str, label: str, value: Any, off: Any = False) -> Control:
    return Control("toggle", trait, label, bool(value), (Option("", off), Option("", True)))


def button(trait: str, label: str, sets: Any) -> Control:
    return Control("button", trait, label, None, (Option("", sets),))


def number(trait: str, label: str, value: int, least: int, most: int) -> Control:
    return Control("number", trait, label, value, track=(least, most, 1))


def slider(trait: str, label: str, value: float, track: Track, text: str | None = None) -> Control:
    """The browser stretches the track to a value outside it, and does not let it shrink again."""
    return Control("slider", trait, label, value, track=track, text=text or f"{value:g}")


def select(
    trait: str,
    label: str,
    value: Any,
    choices: Iterable[tuple[Any, str]],
    why_not: Mapping[Any, str] | None = None,
) -> Control:
    """A value that Python set, and that no choice has, is listed last."""
    options = [Option(text, own, why_not.get(own) if why_not else None) for own, text in choices]
    at = next((at for at, own in enumerate(options) if same(own.value, value)), len(options))
    if at == len(options):
        options.append(Option(str(value), value))
    return Control("select", trait, label, at, tuple(options))


def checks(
    trait: str,
    label: str,
    chosen: Sequence[Any],
    choices: Mapping[Any, str],
    why_not: Mapping[Any, str] | None = None,
) -> Control:
    """Checkboxes, whose order of ticking is kept. As a "picker", they are a list that can be searched."""
    choices = {**choices, **{own: str(own) for own in chosen if own not in choices}}
    options = tuple(Option(text, own, (why_not or {}).get(own)) for own, text in choices.items())
    return Control("checks", trait, label, list(map(list(choices).index, chosen)), options)


# The controls that several views have. Each function gives none where it does not apply.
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


def measure_controls(request: Request, *, several_targets: bool = False) -> Controls:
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


def feature_controls(request: Request, shown: list[Any]) -> Controls:
    """How many of the top features, or which ones."""
    traits, titles = request.traits, request.titles
    if len(titles) < 2:
        return
    if traits.features is not None:
        shown = [request.named(name, "features") for name in as_list(traits.features)]
    count = min(traits.nvars, len(titles)) if traits.features is None else len(shown)
    yield slider("nvars", "Features", count, (1, min(len(titles), SLIDER_PANELS), 1))
    yield checks("features", "Pick features", shown, titles).but(kind="picker")


def rank_controls(request: Request) -> Controls:
    if capabilities := request.capabilities:
        choices = [(name, own.title) for name, own in RANKINGS.items()]
        yield select("rank", "Rank by", request.traits.rank, choices, capabilities.why_no_ranking)


def split_controls(request: Request) -> Controls:
    if capabilities := request.capabilities:
        yield select("by", "Split by", request.traits.by, [(None, "None"), *capabilities.groupings.items()])


def split_or_set_controls(request: Request) -> Controls:
    """Split by, with the choice between `by` and `at` beside it."""
    capabilities, traits = request.capabilities, request.traits
    if capabilities is None:
        return
    if traits.at is None:
        yield from split_controls(request)
    else:
        columns = list(traits.at) if isinstance(traits.at, Mapping) else [traits.at]
        titles = {own: capabilities.features.get(own, str(own)) for own in columns}
        choices = [(own, title) for own, title in capabilities.features.items() if [own] != columns]
        choices.insert(
            next((at for at, own in enumerate(capabilities.features) if [own] == columns), len(choices)),
            (traits.at, ", ".join(titles.values())),
        )
        if traits.by is not None:
            yield from split_controls(request)
        label = "Split by" if traits.by is None else "Set for everyone"
        menu = select("at", label, traits.at, [(None, "None"), *choices])
        yield menu if traits.by is not None else menu.but(name="by")
    if (traits.by is None) == (traits.at is None):
        return
    column = columns[0] if traits.by is None else traits.by
    no_groups = None if column in capabilities.groupings else "It cannot group the rows."
    no_setting = (
        None if request.named(column, "by") in capabilities.features else "The model does not read it."
    )
    if any(METHODS[name].twins for name in traits.methods):
        no_setting = "Virtual twins need the rows as they are."
    ways = (
        Option("Subgroups, as observed", column, no_groups, {"at": None}),
        Option("Set for everyone", None, no_setting, {"at": column if traits.at is None else traits.at}),
    )
    yield Control("select", "by", "Split how", int(traits.by is None), ways, part="how", bare=True)


def band_controls(request: Request) -> Controls:
    traits, capabilities = request.traits, request.capabilities
    switch = toggle("bands", "Bands", traits.bands, off=None)
    if capabilities and capabilities.why_no_bands:
        lacking = "refit=" if capabilities.has_y else "y"
        switch = switch.but(why_not=capabilities.why_no_bands, note=f"need {lacking}")
    yield switch
    if capabilities and traits.bands:
        levels = [(level, f"{100 * level:g}%") for level in sorted({0.8, 0.9, 0.95, 0.99, traits.level})]
        yield select("level", "Level", traits.level, levels).but(bare=True)


def refit_controls(request: Request) -> Controls:
    traits = request.traits
    if request.capabilities and traits.bands:
        reasons = why_not_with(traits, request.capabilities.why_no_band_kind)
        kind = chosen_kind(traits, reasons)
        yield select("bands", "Band kind", kind, BANDS.items(), reasons).but(part="kind")
        if kind != "analytic":
            yield number("refits", "Refits", traits.refits, 2, limits.REFITS)
        state = request.explainer.state
        is_known = all(model.has_predictor for model in state.models)
        if traits.simultaneous or (is_known and not why_not_simultaneous(state, traits)):
            yield toggle("simultaneous", "Simultaneous", traits.simultaneous)


def step_for(span: float) -> float:
    return float(f"1e{math.floor(math.log10(span or 1)) - 2}")


def on_step(value: float, step: float) -> float:
    """The multiple of the step at or below the value."""
    return float(f"{math.floor(value / step) * step:.14g}")
