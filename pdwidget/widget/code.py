"""The call that rebuilds a view."""

import datetime
import math
import sys
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pdwidget.explainer.api import Explainer
from pdwidget.explainer.options import Options
from pdwidget.widget.request import Request, defaults_for
from pdwidget.widget.traits import copied, same

LINE_LENGTH = 100


def is_literal(name: str, value: Any) -> bool:
    """Whether an option is plain data. If it may be rows or functions, only a column's name is."""
    return not Options.__dataclass_fields__[name].metadata["is_data"] or isinstance(value, str | bool)


def references(given: Mapping[str, Any]) -> dict[str, Callable[[], Any]]:
    """Ways back to the user's own objects, which keep them alive only where Python has no other way."""

    def reference(value: Any) -> Callable[[], Any]:
        return weakref.ref(value) if type(value).__weakrefoffset__ else lambda: value

    return {name: reference(value) for name, value in given.items() if value is not None}


def settings_of(request: Request) -> dict[str, Any]:
    """Without the what-if row, whose label or values may identify a person."""
    traits = {name: own for name, own in vars(request.traits).items() if name not in ("row", "edits")}
    return _plain(traits | _literal_options(request))


def call(request: Request) -> str:
    """
    The user's objects go by the variables that hold them now. If one has none, the widget's explainer stands
    in for all of them. Failing that, the code has a blank, and does not run until that is filled in.
    """
    given = {name: reference() for name, reference in request.arguments.items()}
    widget = _variable(given.pop("widget", None))
    names = {name: _variable(value) for name, value in given.items()}
    is_made_here = "X" in given
    if None in names.values() and widget and isinstance(request.source, Explainer):
        arguments, is_made_here = [f"{widget}.explainer"], False
    else:
        arguments = [
            ("" if name in ("model", "X", "y") else f"{name}=") + (variable or f"<{name}>")
            for name, variable in names.items()
        ]
    defaults = defaults_for(request.source)
    values = {name: own for name, own in vars(request.traits).items() if not same(own, defaults[name])}
    has_row = values.pop("row", None) is not None
    if request.traits.view != "what_if":
        values.pop("edits", None)
    elif has_row:
        arguments.append("row=<row>")
    values |= _literal_options(request) if is_made_here else {}
    arguments += [f"{name}={_literal(value)}" for name, value in _plain(values).items()]
    one_line = f"PDWidget({', '.join(arguments)})"
    return (
        one_line if len(one_line) <= LINE_LENGTH else "PDWidget(\n    " + ",\n    ".join(arguments) + ",\n)"
    )


def _variable(value: Any) -> str | None:
    """In a notebook, the user's variables are those of `__main__`."""
    if value is None:
        return None
    for name, own in list(vars(sys.modules["__main__"]).items()):
        if own is value and not name.startswith("_"):
            return name
    if isinstance(value, np.ufunc) and (numpy := _variable(np)) and hasattr(np, value.__name__):
        return f"{numpy}.{value.__name__}"
    if isinstance(value, dict | list | tuple) and 0 < len(value) <= 20:
        parts = value.values() if isinstance(value, dict) else value
        if len(names := list(filter(None, map(_variable, parts)))) < len(value):
            return None
        if isinstance(value, dict):
            return (
                "{"
                + ", ".join(f"{key!r}: {own}" for key, own in zip(_plain(list(value)), names, strict=True))
                + "}"
            )
        return ("[{}]" if isinstance(value, list) else "({})").format(", ".join(names))
    return None


def _literal_options(request: Request) -> dict[str, Any]:
    if not isinstance(request.source, Explainer):
        return {}
    options = vars(request.source.options)
    return {
        name: options[name]
        for name, default in Options.defaults().items()
        if is_literal(name, options[name]) and not same(options[name], default)
    }


def _plain(value: Any) -> Any:
    """A copy that JSON can hold."""
    value = copied(value)
    if isinstance(value, dict):
        return {_plain(key): _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    return str(value) if isinstance(value, datetime.date | np.datetime64) else value


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_literal, value)) + "]"
    return f'float("{value}")' if isinstance(value, float) and not math.isfinite(value) else repr(value)
