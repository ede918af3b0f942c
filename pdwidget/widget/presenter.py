"""Tells the browser how things stand, at a pace that Jupyter can carry."""

from collections.abc import Callable
from time import monotonic
from typing import Any

from pdwidget.charts.theme import THEMES
from pdwidget.results.files import FORMATS
from pdwidget.widget import code, wire
from pdwidget.widget.controls import Control
from pdwidget.widget.picks import hint
from pdwidget.widget.runner import Runner
from pdwidget.widget.scenes import CurvesScene, Scene
from pdwidget.widget.session import Outlook, Session
from pdwidget.widget.still import Still
from pdwidget.widget.toolbar import toolbar

# Jupyter silently drops messages that come too fast, and the last one may be among them.
PACE = 0.05
LONGEST_SENTENCE = 500


def sentence(error: Exception) -> str:
    """Our own errors already say what is wrong. A model's may be anything."""
    text = " ".join(str(error).split())
    text = text if type(error) in (ValueError, TypeError) and text else f"{type(error).__name__}: {text}"
    return text if len(text) <= LONGEST_SENTENCE else text[:LONGEST_SENTENCE] + "…"


class Presenter:
    """`send` gets the wire traits that have changed."""

    def __init__(self, name: str, send: Callable[[dict[str, Any]], None]) -> None:
        self.session: Session | None = None
        self.width: float = THEMES["notebook"].width
        self.answered = 0  # the number of the browser's last message
        self.complaint: str | None = None  # about a message or an export, until the next change
        self.controls: dict[str, Control] = {}
        self.shown: Scene | None = None
        self.still = Still(name, lambda error: self.complain(error, "The picture for saving failed: "))
        self._send, self._runner = send, Runner("presenter")
        self._sent_at, self._sent_width = -PACE, self.width

    def refresh(self, delay: float = 0) -> None:
        self._runner.submit(self._present, max(delay, self._sent_at + PACE - monotonic()), postpone=False)

    def complain(self, error: Exception, opening: str = "") -> None:
        self.complaint = opening + sentence(error)
        self.refresh()

    def finish(self) -> None:
        """After each cell of an unattended run, so that the saved notebook has the final picture."""
        if self.session is None:
            return
        try:
            scene = self.session.scene()
            self.flush()
            self.still.follow(scene, self.width, now=True)
        except Exception as error:  # noqa: BLE001 - the notebook's reader must see it, whatever it is
            self.still.say(sentence(error))
        self.flush()

    def flush(self) -> None:
        """Returns when the browser has been sent how things stand."""
        self.refresh()
        self._runner.wait()

    def close(self) -> None:
        self._runner.close()
        self.still.close()
        self.session = self.shown = None
        self.controls = {}

    def _present(self) -> None:
        # Read in this order, the outlook is at least as new as the message that it claims to answer.
        answered, session, width = self.answered, self.session, self.width
        if session is None:
            return
        if (early := self._sent_at + PACE - monotonic()) > 0:
            self.refresh(early)
            return
        self._sent_at = monotonic()
        outlook, changes = session.outlook, {}
        scene = outlook.shown
        try:
            if scene and (scene is not self.shown or width != self._sent_width):
                changes["_picture"] = wire.encode(scene, width)
                self.shown, self._sent_width = scene, width
            controls = toolbar(session.source, outlook.wanted, scene)
            self.controls = {control.wire["label"]: control for control in controls}
        except Exception as error:  # noqa: BLE001 - on this thread, nobody else would see it
            self.complaint = sentence(error)
        self._send(changes | {"_frame": self._frame(session, outlook, answered)})
        if scene and not outlook.busy and not outlook.wanted.dragging:
            self.still.follow(scene, width)
        else:
            self.still.hold()

    def _frame(self, session: Session, outlook: Outlook, answered: int) -> dict[str, Any]:
        """A `Frame` of js/src/wire.ts."""
        scene = self.shown if isinstance(self.shown, CurvesScene) else None
        return {
            "answered": answered,
            "controls": [control.wire for control in self.controls.values()],
            "busy": outlook.busy,
            "progress": list(outlook.progress) if outlook.busy and outlook.progress else None,
            "stopped": outlook.stopped,
            "error": sentence(outlook.error) if outlook.error else self.complaint,
            "notes": [*outlook.warnings, *(scene.notes if scene else ())],
            "hint": hint(self.shown, outlook.wanted, session.source.explainer is not None),
            "caption": scene and scene.curves.caption,
            "code": code.call(session.source, outlook.wanted),
            "formats": FORMATS,
            "still": self.still.css_class,
        }
