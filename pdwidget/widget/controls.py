"""Controls as plain data: what the browser draws, and the trait values that each answer stands for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pdwidget.widget.traits import DEFAULTS, same

Changes = dict[str, Any]
Track = tuple[float, float, float]  # the least value, the greatest and the step


@dataclass(frozen=True)
class Option:
    text: str
    value: Any
    why_not: str | None = None


@dataclass(frozen=True, eq=False)
class Control:
    """A `Control` of js/src/wire.ts. Options travel as positions, so that a value can be any object."""

    kind: Literal["toggle", "button", "number", "slider", "range", "select", "checks", "picker"]
    trait: str
    label: str
    value: Any  # as the browser holds it: with options, one position or several
    options: tuple[Option, ...] = ()
    track: Track | None = None
    text: str | None = None  # a slider's value in words
    part: str = ""  # tells apart the controls of one trait
    place: str = "main"  # "main" and "draw" are rows, "more" folds away, "focus" and "notes" go with a chart
    bare: bool = False  # it shows no label, and stays beside the one before it
    is_set: bool = False  # a range that is not the fitted one
    why_not: str | None = None  # disables it
    note: str | None = None  # a few words beside it
    turns_on: tuple[str, ...] = ()  # other traits, when this one gets a value

    @property
    def id(self) -> str:
        return f"{self.trait}.{self.part}" if self.part else self.trait

    def but(self, **changes: Any) -> "Control":
        return replace(self, **changes)

    def changes(self, answer: Any) -> Changes:
        """The traits' values, for an answer in the terms of `value`."""
        value: Any
        if self.kind in ("checks", "picker"):
            value, default = [self.options[at].value for at in answer], DEFAULTS[self.trait]
            value = default if value in ([], [default]) else value
        elif self.options:
            value = self.options[int(answer or 0)].value
        else:
            value = tuple(answer) if isinstance(answer, list) else answer
        return {self.trait: value} | dict.fromkeys(self.turns_on if value else (), True)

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
