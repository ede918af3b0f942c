"""The kinds of control. Each describes itself to the browser, and turns an answer into trait values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pdwidget.widget.sources import same

Changes = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Control:
    """`wire` is a `Control` of js/src/wire.ts. Choices travel as positions, so a value can be any object."""

    wire: dict[str, Any]
    changes: Callable[[Any], Changes]

    def but(self, **wire: Any) -> "Control":
        return replace(self, wire=self.wire | wire)


def toggle(label: str, on: Any, changes: Callable[[bool], Changes]) -> Control:
    return Control({"kind": "toggle", "label": label, "value": bool(on)}, lambda on: changes(bool(on)))


def switch(label: str, trait: str, values: Mapping[str, Any]) -> Control:
    return toggle(label, values[trait], lambda on: {trait: on})


def button(label: str, changes: Changes) -> Control:
    return Control({"kind": "button", "label": label, "value": None}, lambda _: changes)


def number(label: str, value: float, ends: tuple[float, float], changes: Callable[[Any], Changes]) -> Control:
    wire = {
        "kind": "number",
        "label": label,
        "value": float(value),
        "min": ends[0],
        "max": ends[1],
        "step": 1,
    }
    return Control(wire, changes)


def slider(
    label: str, value: float, scale: tuple[float, float, float], text: str, changes: Callable[[Any], Changes]
) -> Control:
    """`scale` is the least value, the greatest and the step."""
    ends = dict(zip(("min", "max", "step"), map(float, scale), strict=True))
    return Control({"kind": "slider", "label": label, "value": float(value), "text": text, **ends}, changes)


def select(
    label: str,
    choices: Sequence[tuple[Any, str]],
    value: Any,
    changes: Callable[[Any], Changes],
    why_not: Mapping[Any, str] | None = None,
) -> Control:
    """A value that Python set, and that no choice has, is listed last."""
    choices = list(choices)
    at = next((at for at, (own, _) in enumerate(choices) if same(own, value)), len(choices))
    options = [{"text": text, "whyNot": why_not.get(own) if why_not else None} for own, text in choices]
    if at == len(choices):
        choices, options = [*choices, (value, "")], [*options, {"text": str(value), "whyNot": None}]
    wire = {"kind": "select", "label": label, "value": at, "options": options}
    return Control(wire, lambda at: changes(choices[at][0]))


def several(
    kind: str,
    label: str,
    choices: Mapping[Any, str],
    chosen: Sequence[Any],
    changes: Callable[[list[Any]], Changes],
    why_not: Mapping[Any, str] | None = None,
) -> Control:
    """Checkboxes: in a row ("checks"), or in a list that can be searched ("picker"). Order is kept."""
    choices = {**choices, **{own: str(own) for own in chosen if own not in choices}}
    values = list(choices)
    options = [{"text": text, "whyNot": (why_not or {}).get(own)} for own, text in choices.items()]
    wire = {"kind": kind, "label": label, "value": [values.index(own) for own in chosen], "options": options}
    return Control(wire, lambda picked: changes([values[at] for at in picked]))
