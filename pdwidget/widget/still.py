"""A static picture, as a second output, for readers who have no kernel. The live view hides it."""

import json
import subprocess
import sys
from base64 import b64encode
from collections.abc import Callable
from html import escape
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from IPython.display import DisplayHandle

from pdwidget.widget.runner import Runner
from pdwidget.widget.scenes import CurvesScene, Scene

QUIET = 1.0  # seconds without a change before a picture is drawn
MOST_PANELS = 24
WIDEST = 900


def is_unattended(shell: Any) -> bool:
    """Whether a program, such as nbconvert, runs this cell. It would not wait for a later update."""
    request = shell.get_parent() if hasattr(shell, "get_parent") else {}
    return request.get("content", {}).get("allow_stdin") is False


class Still:
    def __init__(self, name: str, on_error: Callable[[Exception], None]) -> None:
        self.css_class = f"pdw-still-{name}"
        self._handle, self._on_error = DisplayHandle(), on_error
        self._runner = Runner("still")
        self._bundle: dict[str, str] = {"text/html": f'<span class="{self.css_class}"></span>'}
        self._latest: tuple[Scene, float] | None = None
        self._is_displayed = False

    def display(self) -> None:
        self._handle.display(self._bundle, raw=True)
        self._is_displayed = True

    def follow(self, scene: Scene, width: float, *, now: bool = False) -> None:
        latest = (scene, min(width, WIDEST))
        if self._is_displayed and latest != self._latest:
            self._latest = latest
            self._runner.submit(lambda: self._draw(latest), 0 if now else QUIET)
        if now:
            self._runner.wait()

    def say(self, words: str) -> None:
        self._latest = None
        self._show({"text/html": f'<p class="{self.css_class}">{escape(words)}</p>', "text/plain": words})

    def close(self) -> None:
        self._runner.close()
        self._latest = None

    def _draw(self, latest: tuple[Scene, float]) -> None:
        scene, width = latest
        words = scene.curves.caption if isinstance(scene, CurvesScene) else "A chart from pdwidget"
        try:
            drawn = scene.first(MOST_PANELS) if isinstance(scene, CurvesScene) else scene
            picture = _rendered(drawn.to_vegalite(width=width), lambda: self._latest is not latest)
        except (OSError, ValueError) as error:
            self._on_error(error)
            return
        if picture is None:
            return
        kind, data = (
            "image/png" if picture.startswith(b"\x89PNG") else "image/jpeg",
            b64encode(picture).decode(),
        )
        image = f'<img class="{self.css_class}" alt="{escape(words)}" src="data:{kind};base64,{data}">'
        # The HTML is what the live view can hide; the plain image serves LaTeX and Markdown.
        self._show({"text/html": image, kind: data, "text/plain": words})

    def _show(self, bundle: dict[str, str]) -> None:
        self._bundle = bundle
        self._handle.update(bundle, raw=True)


def _rendered(spec: dict[str, Any], is_stale: Callable[[], bool]) -> bytes | None:
    command = [sys.executable, "-P", str(Path(__file__).with_name("render_still.py"))]
    with TemporaryFile() as given:
        given.write(json.dumps(spec).encode())
        given.seek(0)
        with subprocess.Popen(
            command, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            while not is_stale():
                try:
                    picture, complaint = process.communicate(timeout=0.05)
                except subprocess.TimeoutExpired:
                    continue
                if process.returncode:
                    raise ValueError(complaint.decode(errors="replace").strip().rpartition("\n")[2])
                return picture
            process.kill()
    return None
