"""What IPython and ipywidgets know about where a widget is shown, and the references that they keep to it."""

import os
import weakref
from collections.abc import Iterator
from typing import Any

from IPython.core.getipython import get_ipython
from ipywidgets import Box, Widget
from ipywidgets.widgets import widget as widget_module


def keeps_outputs() -> bool:
    """Whether a notebook file will hold what is displayed. marimo and Voila write none."""
    return hasattr(get_ipython(), "kernel") and "VOILA_SERVER_URL" not in os.environ


def is_unattended() -> bool:
    """Whether a program, such as nbconvert, runs this cell. It would not wait for a later update."""
    return keeps_outputs() and _request().get("content", {}).get("allow_stdin") is False


def running_cell() -> str | None:
    metadata = _request().get("metadata", {})
    return metadata.get("cellId") or metadata.get("colab", {}).get("cell_id")


def _request() -> Any:
    shell: Any = get_ipython()
    return shell.get_parent() if hasattr(shell, "kernel") else {}


def descendants(widget: Widget) -> Iterator[Widget]:
    for child in widget.children if isinstance(widget, Box) else ():
        yield child
        yield from descendants(child)


def register_weakly(widget: Widget) -> None:
    """ipywidgets would keep every widget until it is closed, in its registry and through its comm."""
    registry = widget_module._instances if hasattr(widget_module, "_instances") else Widget.widgets
    registry[widget.model_id] = weakref.proxy(widget)
    handler = weakref.WeakMethod(widget._handle_msg)
    widget.comm.on_msg(lambda message: (handle := handler()) and handle(message))


def drop_from_history(widget: Widget) -> None:
    """IPython keeps a cell's value as `Out[7]` and `_7`, even when a new run has replaced that output."""
    shell: Any = get_ipython()
    outputs = shell.history_manager.output_hist
    for count in [count for count, value in outputs.items() if value is widget]:
        del outputs[count]
        for namespace in (shell.user_ns, shell.user_ns_hidden):
            namespace.pop(f"_{count}", None)
