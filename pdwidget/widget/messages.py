"""
The kernel's side of the conversation with js/src/kernel.ts.

The browser is told four parts: the frame, the picture, its buffer and the preview. A thread pushes each
change, in numbered updates. Colab delivers nothing that a thread sends and Jupyter drops what comes too fast,
so a view that expects news also polls, and is answered on the kernel's own thread with the parts it lacks.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from time import monotonic
from typing import Any

from pdwidget.charts.theme import THEMES
from pdwidget.common.forks import process_lock
from pdwidget.results import files
from pdwidget.widget import code, library, notebook, views
from pdwidget.widget.controls import SMOOTH, Control
from pdwidget.widget.downloads import Downloads
from pdwidget.widget.preview import Preview
from pdwidget.widget.request import Request
from pdwidget.widget.runner import Runner
from pdwidget.widget.views.base import View
from pdwidget.widget.worker import QUICK, Status, Worker, error_message

PACE = 0.02  # seconds between pushes
NARROWEST = 280
# Bytes. Jupyter's server leaves Nagle's algorithm on, so a picture that does not fill a TCP segment of the
# loopback device waits 40 ms, until the browser acknowledges the kernel's "busy". A smaller one is padded.
SEGMENT = 2**16


class Connection:
    def __init__(self, widget: Any, request: Request) -> None:
        self.worker = Worker(request, self._refresh, self._nudge)
        self.width: float = THEMES["notebook"].width
        self._widget, self._runner, self._lock = widget, Runner("messages"), process_lock()
        self._downloads = Downloads(self.worker, self._refresh)
        self._preview = Preview(self._refresh) if notebook.keeps_outputs() else None
        self._context, self._process = copy_context(), os.getpid()
        self._parts: dict[str, tuple[int, Any]] = {}  # each with the number of the update that brought it
        self._serial, self._pushed_at = 0, -PACE
        self._answered = 0  # the number of the browser's last message
        self._complaint: tuple[str, Request] | None = None  # about that message, until the request changes
        self._held: Control | None = None  # a smooth slider, from its drag's first step to another message
        self._shown: View | None = None  # the whole grid, of which `_drawn` may be a patch
        self._drawn: View | None = None
        self._drawn_width = self.width
        self._described: dict[str, Any] = {"controls": [], "notes": [], "formats": files.FORMATS}
        self._has_browser = self._is_listening = False

    def from_kernel(self, send: Callable[..., Any], *arguments: Any) -> None:
        """ipykernel 7.0 can send only in the context of a request. A forked child must not send at all."""
        if os.getpid() == self._process:
            self._context.copy().run(send, *arguments)

    def send_library(self) -> None:
        """Unasked, since a request from the browser would wait behind all the cells of a Run All."""
        self._widget.send({"type": "library"}, [library.packed()[1]])

    def displayed(self) -> None:
        self._context = copy_context()
        if self._preview:
            self._preview.display()
        self.worker.set_viewed(True)
        self._nudge()
        self._refresh()

    def pause(self) -> None:
        """A view has gone. Any other, in this page or another, answers the nudge and so restarts the work."""
        self.worker.set_viewed(False)
        self._is_listening = self._has_browser
        self._nudge()

    def lose_outputs(self) -> None:
        if self._preview:
            self._preview.forget()

    def finish(self) -> None:
        """After each cell of an unattended run, so that the saved notebook has the final picture."""
        if self._preview and not self._has_browser:
            self._context = copy_context()  # the program hears only what answers its present request
            with suppress(Exception):  # the preview tells it
                self.worker.view()
            self.flush()
            self._preview.follow(self.worker.status, self.width, now=True)
            self.flush()

    def follow_variables(self) -> None:
        """After each cell, which may have given the names in the copied code to other objects."""
        self._held = None
        if self._has_browser and self._described.get("code") != code.call(self.worker.status.wanted):
            self._nudge()
            self._refresh()

    def flush(self) -> None:
        """Returns when the browser has been sent how things stand."""
        self._refresh()
        self._runner.wait()

    def close(self) -> None:
        for part in (self.worker, self._runner, self._downloads, self._preview):
            if part:
                part.close()

    def receive(self, message: dict[str, Any]) -> None:
        match message["type"]:
            case "library":
                self.send_library()
            case "poll":
                self._has_browser = self._is_listening = True
                self.worker.set_viewed(True)
                if not self._serial:
                    self._refresh()
                self._send_update(message["since"], {"polled": True, "more": self._runner.busy})
            case "export":
                self._downloads.order(message, self.width)
            case "fetch" if file := self._downloads.ready.pop(message["ticket"], None):
                self._widget.send(*file)
            case "fetch":
                pass
            case _:
                self._act(message)

    def _act(self, message: dict[str, Any]) -> None:
        """A `Message` of js/src/wire.ts. Its view awaits the answer, and needs no nudge."""
        is_listening, self._is_listening = self._is_listening, False
        held, self._held = self._held if self.worker.status.wanted.dragging else None, None
        try:
            if held and message.get("id") == held.id and message["dragging"]:
                value, self._held = held.changes(message["value"])[held.trait], held.moved(message["value"])
                self._widget._slide(held.trait, value, tuple(message.get("inView", ())))
            elif message["type"] == "width":
                self.width = min(max(float(message["width"]), NARROWEST), files.WIDEST)
            elif message["type"] == "resume":
                self.worker.resume()
            else:
                self._complaint = None
                control = self._widget._obey(message, self._shown)
                if control and control.trait in SMOOTH and message["dragging"]:
                    self._held = control.moved(message["value"])
        except Exception as error:  # noqa: BLE001 - a user's observer may raise anything
            self._complaint = error_message(error), self.worker.status.wanted
        self._is_listening, self._answered = is_listening, message["number"]
        self._refresh(QUICK / 2 if self.worker.status.busy and message["type"] != "width" else 0)

    def _nudge(self) -> None:
        """Asks for a poll, and not again until one has come."""
        if self._is_listening:
            self._is_listening = False
            self.from_kernel(self._widget.send, {"type": "nudge"})

    def _refresh(self, delay: float = 0) -> None:
        if os.getpid() == self._process:
            self._runner.submit(self._push, max(delay, self._pushed_at + PACE - monotonic()), postpone=False)

    def _push(self) -> None:
        if (early := self._pushed_at + PACE - monotonic()) > 0:
            self._refresh(early)
            return
        self._pushed_at = monotonic()
        # Read in this order, the status is at least as new as the message that it claims to answer.
        answered, width = self._answered, self.width
        status, parts = self.worker.status, {}
        view = status.shown
        if status.next and view is not status.next[0]:
            self._refresh(status.next[1] - monotonic())
        try:
            if view and (view is not self._drawn or width != self._drawn_width):
                picture = view.picture(width)
                parts["buffer"] = picture["buffer"]
                if picture["json"] != self._latest("picture"):
                    parts["picture"] = picture["json"]
                self._drawn, self._drawn_width = view, width
                self._shown = self._shown if view.places else view
            self._described = self._description(status.wanted, view)
        except Exception as error:  # noqa: BLE001 - on this thread, nobody else would see it
            self._complaint = error_message(error), status.wanted
        parts["frame"] = self._frame(status, answered)
        if self._preview:
            self._preview.follow(status, width)
            if (output := self._preview.output) is not self._latest("preview"):
                parts["preview"] = output
        with self._lock():
            self._serial += 1
            self._parts |= {name: (self._serial, part) for name, part in parts.items()}
            self.from_kernel(self._send_update, self._serial - 1, {})

    def _latest(self, part: str) -> Any:
        return self._parts.get(part, (0, None))[1]

    def _description(self, request: Request, view: View | None) -> dict[str, Any]:
        if not (request.dragging and (held := self._held)):
            return views.describe(request, self._shown if view else None) | {"code": code.call(request)}
        # While a slider is held no other control can be used, and neither caption nor code can be copied.
        controls = [held.to_wire() if own["id"] == held.id else own for own in self._described["controls"]]
        return self._described | {"controls": controls, "notes": list(view.notes) if view else []}

    def _send_update(self, since: int, message: dict[str, Any]) -> None:
        # Under the lock, so that an older preview cannot overtake a newer one.
        with self._lock():
            parts = {name: part for name, (serial, part) in self._parts.items() if serial > since}
            if self._preview and "preview" in parts:
                self._preview.update_display(parts["preview"])
            buffers = [parts.pop("buffer")] if "buffer" in parts else []
            if buffers and (lacking := SEGMENT - len(buffers[0]) - len(parts.get("picture", ""))) > 0:
                buffers.append(bytes(lacking))
            numbers = {"since": since, "serial": self._serial, "files": list(self._downloads.ready)}
            self._widget.send({"type": "update", **numbers, **parts, **message}, buffers)

    def _frame(self, status: Status, answered: int) -> dict[str, Any]:
        """A `Frame` of js/src/wire.ts."""
        complaint = self._complaint[0] if self._complaint and self._complaint[1] is status.wanted else None
        return self._described | {
            "answered": answered,
            "busy": status.busy,
            "patched": bool(status.shown and status.shown.places),
            "progress": list(status.progress) if status.busy and status.progress else None,
            "stopped": status.stopped,
            "error": complaint or (error_message(status.error) if status.error else None),
            "notes": [*status.warnings, *self._described["notes"]],
        }
