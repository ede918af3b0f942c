"""The call that rebuilds a view."""

import datetime
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from pdwidget.widget.sources import Live, Source, same
from pdwidget.widget.view import State

# These are the user's own objects, which no literal can spell.
NOT_PLAIN = ("sample_weight", "refit")
LINE_LENGTH = 100


def settings_of(source: Source, state: State) -> dict[str, Any]:
    options = {name: value for name, value in source.options.items() if name not in NOT_PLAIN}
    return {name: plain(value) for name, value in (state.values | options).items()}


def call(source: Source, state: State) -> str:
    if isinstance(source, Live):
        arguments = ["model", "X", "y"] if source.explainer.state.outcome else ["model", "X"]
    else:
        arguments = ["curves"]
    arguments += [f"{name}={name}" for name in NOT_PLAIN if name in source.options]
    arguments += [
        f"{name}={_literal(value)}"
        for name, value in settings_of(source, state).items()
        if name not in source.defaults or not same(value, source.defaults[name])
    ]
    one_line = f"PDWidget({', '.join(arguments)})"
    return (
        one_line if len(one_line) <= LINE_LENGTH else "PDWidget(\n    " + ",\n    ".join(arguments) + ",\n)"
    )


def plain(value: Any) -> Any:
    """A copy made of Python's own types."""
    if isinstance(value, Mapping):
        return {plain(key): plain(own) for key, own in value.items()}
    if is_list_like(value):
        return (tuple if isinstance(value, tuple) else list)(plain(own) for own in value)
    if isinstance(value, datetime.date | np.datetime64):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_literal, value)) + "]"
    return f'float("{value}")' if isinstance(value, float) and not math.isfinite(value) else repr(value)
