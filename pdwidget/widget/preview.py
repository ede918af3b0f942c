"""A static picture, as a second output, for readers who have no kernel. The live view hides it."""

import json
import sys
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from tempfile import TemporaryFile
from typing import Any

from IPython.display import DisplayHandle

from pdwidget.common.progress import Cancelled, Watcher, checkpoint, watching
from pdwidget.widget.runner import Runner
from pdwidget.widget.scenes import CurvesScene, Scene

QUIET = 1.0  # seconds without a change before a picture is drawn
MOST_PANELS = 24
WIDEST = 900


def is_unattended(shell: Any) -> bool:
    """Whether a program, such as nbconvert, runs this cell. It would not wait for a later update."""
    request = shell.get_parent() if hasattr(shell, "get_parent") else {}
    return request.get("content", {}).get("allow_stdin") is False


@dataclass
class _Order:
    scene: Scene
    width: float
    done: bool = False


class Preview:
    def __init__(self, name: str, on_error: Callable[[Exception], None]) -> None:
        self.css_class = f"pdw-still-{name}"
        self._handle, self._on_error = DisplayHandle(), on_error
        self._runner = Runner("still")
        self._bundle: dict[str, str] = {"text/html": f'<span class="{self.css_class}"></span>'}
        self._order: _Order | None = None
        self._is_displayed = False

    def display(self) -> None:
        self._handle.display(self._bundle, raw=True)
        self._is_displayed = True

    def follow(self, scene: Scene, width: float, *, now: bool = False) -> None:
        last, width = self._order, min(width, WIDEST)
        if self._is_displayed and not (last and last.scene is scene and last.width == width):
            order = self._order = _Order(scene, width)
            self._runner.submit(lambda: self._draw(order), 0 if now else QUIET)
        if now:
            self._runner.wait()

    def hold(self) -> None:
        """Drops a picture that is being drawn, which would slow the live view and soon be out of date."""
        if (order := self._order) and not order.done:
            self._order = None

    def say(self, words: str) -> None:
        self._order = None
        self._show({"text/html": f'<p class="{self.css_class}">{escape(words)}</p>', "text/plain": words})

    def close(self) -> None:
        self._runner.close()
        self._order = None

    def _draw(self, order: _Order) -> None:
        scene, words = order.scene, "A chart from pdwidget"
        if isinstance(scene, CurvesScene):
            scene, words = scene.first(MOST_PANELS), scene.curves.caption
        try:
            with watching(Watcher(is_cancelled=lambda: self._order is not order)):
                checkpoint()
                picture = _rendered(scene.to_vegalite(width=order.width))
        except Cancelled:
            return
        except (OSError, ValueError) as error:
            order.done = True
            self._on_error(error)
            return
        order.done = True
        kind = "image/png" if picture.startswith(b"\x89PNG") else "image/jpeg"
        data = b64encode(picture).decode()
        image = f'<img class="{self.css_class}" alt="{escape(words)}" src="data:{kind};base64,{data}">'
        # The HTML is what the live view can hide; the plain image serves LaTeX and Markdown.
        self._show({"text/html": image, kind: data, "text/plain": words})

    def _show(self, bundle: dict[str, str]) -> None:
        self._bundle = bundle
        self._handle.update(bundle, raw=True)


def _rendered(spec: dict[str, Any]) -> bytes:
    command = [sys.executable, "-P", str(Path(__file__).with_name("render_preview.py"))]
    with TemporaryFile() as given:
        given.write(json.dumps(spec).encode())
        given.seek(0)
        with Popen(command, stdin=given, stdout=PIPE, stderr=PIPE) as process:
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
