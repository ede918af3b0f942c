"""
A picture of the view, as a second output, for readers who have no kernel. The live view hides it.

It never shows an earlier view: from a change until the new picture is drawn, it is a sentence.
"""

import json
import sys
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from html import escape
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from tempfile import TemporaryFile
from typing import Any
from uuid import uuid4

from IPython.display import display

from pdwidget.common.forks import process_lock
from pdwidget.common.progress import Cancelled, Watcher, checkpoint, watching
from pdwidget.widget.runner import Runner
from pdwidget.widget.views.base import View
from pdwidget.widget.views.curves import CurvesView
from pdwidget.widget.worker import Status, error_message

QUIET = 0.6  # seconds without a change before a picture is drawn
MOST_PANELS = 100
WIDEST = 900
NOT_DRAWN = "This widget's picture is not drawn yet. If the notebook was saved like this, run the cell again."


class Preview:
    """`output` is a `Preview` of js/src/saving.ts. `on_change()` says that it was replaced."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._name, self._version = f"pdw-preview-{uuid4().hex[:12]}", 0
        self._on_change, self._runner, self._lock = on_change, Runner("preview"), process_lock()
        self._subject: tuple[Status, float] | None = None  # what is drawn, or being drawn
        self.is_displayed = False
        self._set("absent", NOT_DRAWN)

    def display(self) -> None:
        """The picture follows as an update, which an `Output` widget ignores: it would keep it as state."""
        with self._lock():
            self.is_displayed, self._subject = True, None
            self._set("pending", NOT_DRAWN)
        display(self.output["data"], raw=True, display_id=self._name)

    def forget(self) -> None:
        """Its outputs have gone, so a picture would only take the cores from the widget that replaces it."""
        with self._lock():
            self.is_displayed, self._subject = False, None
            self._set("absent", NOT_DRAWN)

    def update_display(self, output: dict[str, Any]) -> None:
        if self.is_displayed:
            display(output["data"], raw=True, display_id=self._name, update=True)

    def follow(self, status: Status, width: float, *, now: bool = False) -> None:
        width, is_steady = min(width, WIDEST), not (status.busy or status.wanted.dragging)
        with self._lock():
            drawn, drawn_width = self._subject or (None, None)
            is_same = is_steady and drawn and drawn.view is status.view and drawn.error is status.error
            if not self.is_displayed or (is_same and drawn_width == width and not now):
                return
            if not is_same and self.output["state"] != "pending":
                self._set("pending", NOT_DRAWN)
            if not is_steady:
                self._subject = None
            elif self.output["state"] == "pending" or drawn_width != width:
                subject = self._subject = (status, width)
                self._runner.submit(lambda: self._draw(subject), 0 if now else QUIET)
        if now:
            self._runner.wait()

    def close(self) -> None:
        self._runner.close()
        self._subject = None

    def _draw(self, subject: tuple[Status, float]) -> None:
        (status, width), picture, state = subject, None, "drawn"
        words = (
            error_message(status.error)
            if status.error
            else "The work was cancelled."
            if status.stopped
            else ""
        )
        try:
            with watching(Watcher(is_cancelled=lambda: self._subject is not subject)):
                checkpoint()
                picture = _picture(status.view, width) if status.view else None
        except Cancelled:
            return
        except Exception as error:  # noqa: BLE001 - on this thread, nobody else would see it
            state, words = "failed", f"The picture for the saved notebook failed: {error_message(error)}"
        with self._lock():
            if self._subject is subject:
                self._set(state, words, picture)
        self._on_change()

    def _set(self, state: str, words: str, picture: tuple[bytes, str] | None = None) -> None:
        self._version += 1
        mark = f"{self._name}-v{self._version}"
        html, data = f"<p>{escape(words)}</p>" if words else "", {"text/plain": words}
        if picture:
            content, caption = picture
            kind = "image/png" if content.startswith(b"\x89PNG") else "image/jpeg"
            # The HTML is what the live view can hide; the plain image serves LaTeX and Markdown.
            data = {kind: b64encode(content).decode(), "text/plain": f"{words} {caption}".strip()}
            source = f"data:{kind};base64,{data[kind]}"
            html += f'<img alt="{escape(caption)}" style="max-width: 100%" src="{source}">'
        data["text/html"] = self._block(mark, html)
        blank = {"text/plain": NOT_DRAWN, "text/html": self._block("", f"<p>{escape(NOT_DRAWN)}</p>")}
        self.output = {"name": self._name, "mark": mark, "state": state, "data": data, "blank": blank}

    def _block(self, mark: str, html: str) -> str:
        return f'<div class="pdw-preview {self._name} {mark}">{html}</div>'


def _picture(view: View, width: float) -> tuple[bytes, str]:
    """The picture, and its caption."""
    if not isinstance(view, CurvesView):
        return _rendered(view.to_vegalite(width=width)), view.caption or view.subject
    spec, count = view.first(MOST_PANELS).to_vegalite(width=width), len(view.curves.panels)
    if count > MOST_PANELS:
        spec["title"] = f"The first {MOST_PANELS} of {count} panels"
    return _rendered(spec), view.curves.caption


def _rendered(spec: dict[str, Any]) -> bytes:
    command = [sys.executable, "-P", str(Path(__file__).with_name("render_preview.py"))]
    with TemporaryFile() as given:
        given.write(json.dumps(spec).encode())
        given.seek(0)
        # In a session of its own, because Jupyter interrupts a cell by a signal to the kernel's whole group.
        with Popen(command, stdin=given, stdout=PIPE, stderr=PIPE, start_new_session=True) as process:
            try:
                while True:
                    checkpoint()
                    with suppress(TimeoutExpired):
                        picture, complaint = process.communicate(timeout=0.05)
                        break
            finally:
                process.kill()
    if process.returncode:
        raise ValueError(complaint.decode(errors="replace").strip().rpartition("\n")[2])
    return picture
