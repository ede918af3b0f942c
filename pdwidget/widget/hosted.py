"""A widget's life in its host: it works while it is shown, and is freed once nothing refers to it."""

import os
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import traitlets
from IPython.core.getipython import get_ipython
from IPython.display import display
from ipywidgets import Box

from pdwidget.common.progress import warn
from pdwidget.widget import library, notebook
from pdwidget.widget.controls import Control
from pdwidget.widget.messages import Connection
from pdwidget.widget.request import Request
from pdwidget.widget.views.base import View
from pdwidget.widget.worker import Worker

if TYPE_CHECKING:

    class AnyWidget(traitlets.HasTraits):
        """ipywidgets has no types, and on an untyped base a type checker would accept any misspelt trait."""

        add_class: Any
        comm: Any
        layout: Any
        model_id: str
        on_msg: Any
        send: Any
        _repr_mimebundle_: Any

        def close(self) -> None: ...

else:
    from anywidget import AnyWidget

# The widgets that are in an output, which no variable may name, with the cells that displayed each.
_shown: dict["HostedWidget", set[str | None]] = {}


class HostedWidget(AnyWidget):
    """
    Computes on a worker and keeps the browser informed. A subclass adds the settings.

    Nothing that is drawn is a synced trait: hosts save those in the notebook's metadata, where they outlast
    the outputs.
    """

    _esm = (library.STATIC / "loader.js").read_text(encoding="utf-8")
    _library = traitlets.Unicode().tag(sync=True)
    _connection: Connection | None = None  # while the widget is open

    @traitlets.default("_library")
    def _library_hash(self) -> str:
        """A default, because the loader reads it from the state that the comm opens with."""
        return library.packed()[0]

    def _start(self, request: Request) -> None:
        self._connection = Connection(self, request)
        self.on_msg(type(self)._receive)
        notebook.register_weakly(self)
        if hasattr(shell := get_ipython(), "kernel"):
            _follow(shell)
        # marimo closes the comm alone, when the cell that opened it runs again.
        for widget in [each for each in list(_shown) if getattr(each.comm, "_closed", False)]:
            widget._lose_view(is_gone=True)

    def _obey(self, message: dict[str, Any], view: View | None) -> Control | None:
        """Acts on a message, and gives the control that it moved. `view` is what the browser shows."""
        raise NotImplementedError

    def _slide(self, name: str, value: Any, in_view: tuple[int, ...]) -> None:
        """A further step of a `SMOOTH` slider's drag. Its first step has made the checks and the resets."""
        raise NotImplementedError

    @property
    def _open(self) -> Connection:
        if self._connection is None:
            raise ValueError("This widget is closed.")
        return self._connection

    @property
    def _worker(self) -> Worker:
        return self._open.worker

    def _view(self) -> View:
        """Waits for the view of the latest request, laid out as the screen is."""
        connection = self._open
        view = connection.worker.view()
        if connection.worker.status.stopped:
            warn("The work was cancelled, so this is only what the widget shows. Press Resume for the rest.")
        return replace(view, screen_width=connection.width)

    def close(self) -> None:
        """Stops the work, and lets go of the model, the data and the results."""
        connection, self._connection = self._connection, None
        _shown.pop(self, None)
        if connection is None:
            super().close()
            return
        connection.close()
        # The garbage collector may call this on any thread.
        connection.from_kernel(self.layout.close)
        connection.from_kernel(super().close)

    def _ipython_display_(self) -> None:
        if self._connection is None:
            display({"text/plain": repr(self)}, raw=True)
            return
        bundle, metadata = self._repr_mimebundle_()
        self._connection.send_library()
        display(bundle, metadata=metadata, raw=True)
        self._displayed()

    def _displayed(self) -> None:
        if hasattr(get_ipython(), "kernel"):
            _shown.setdefault(self, set()).add(notebook.running_cell())
            self._open.displayed()

    def _lose_view(self, is_gone: bool) -> None:
        """A view that is not gone has only left the page, and its host may put it back."""
        if is_gone or not _shown.get(self):
            _shown.pop(self, None)
        self._open.pause()

    def _receive(self, message: dict[str, Any], buffers: Any) -> None:
        if self._connection is None:
            return
        if message["type"] == "close":
            self._lose_view(message["gone"])
        else:
            _shown.setdefault(self, set())
            self._connection.receive(message)


@cache
def _follow(shell: Any) -> None:
    shell.events.register("pre_run_cell", _before_cell)
    shell.events.register("post_run_cell", _after_cell)
    shell.display_formatter.ipython_display_formatter.for_type(Box, _display_box)


def _before_cell(info: Any) -> None:
    """A cell that runs again has lost its outputs, perhaps before the browser had made a view of them."""
    cell = notebook.running_cell()
    for widget, cells in list(_shown.items()):
        if cell is not None and cell in cells:
            cells.remove(cell)
            if not cells:
                notebook.drop_from_history(widget)
                widget._open.lose_outputs()
                widget._lose_view(is_gone=True)


def _after_cell(result: Any) -> None:
    for widget in list(_shown):
        widget._open.follow_variables()
    if notebook.is_unattended():
        for widget in list(_shown):
            widget._open.finish()


def _display_box(box: Box) -> None:
    """IPython tells a Tab that it is displayed, but not the widgets in it, whose previews must follow it."""
    inside = [each for each in notebook.descendants(box) if isinstance(each, HostedWidget) and each.comm]
    for widget in inside:
        widget._open.send_library()
    if getattr(box, "_ipython_display_", None):  # ipywidgets 7
        box._ipython_display_()
    elif inside:
        display(box._repr_mimebundle_(), raw=True)
    else:
        raise NotImplementedError  # IPython's word for "display it as usual"
    for widget in inside:
        widget._displayed()


def _leave_views() -> None:
    for widget in _shown:
        widget._worker.is_viewed = False
    _shown.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_views)
