"""The kernel's side of the conversation with the browser, at a pace that Jupyter can carry."""

from dataclasses import replace
from time import monotonic
from typing import Any
from uuid import uuid4

import traitlets
from anywidget import AnyWidget
from IPython.core.getipython import get_ipython
from IPython.display import display

from pdwidget.charts.theme import THEMES
from pdwidget.results import files
from pdwidget.widget import library, wire
from pdwidget.widget.frame import describe
from pdwidget.widget.preview import Preview, is_unattended
from pdwidget.widget.runner import Runner
from pdwidget.widget.scenes import Scene
from pdwidget.widget.sources import Source
from pdwidget.widget.view import State
from pdwidget.widget.worker import Worker

# Jupyter silently drops messages that come too fast, and the last one may be among them.
PACE = 0.05
LONGEST_SENTENCE = 500


def sentence(error: Exception) -> str:
    """Our own errors already say what is wrong. A model's may be anything."""
    text = " ".join(str(error).split())
    text = text if type(error) in (ValueError, TypeError) and text else f"{type(error).__name__}: {text}"
    return text if len(text) <= LONGEST_SENTENCE else text[:LONGEST_SENTENCE] + "…"


class HostedWidget(AnyWidget):
    """A widget that computes on a worker and keeps the browser informed. A subclass adds the settings."""

    _esm = (library.STATIC / "loader.js").read_text(encoding="utf-8")
    _library = traitlets.Dict().tag(sync=True)
    _frame = traitlets.Dict().tag(sync=True)
    _picture = traitlets.Dict().tag(sync=True)
    _connection: "Connection | None" = None  # while the widget is open

    def _start(self, source: Source, state: State) -> None:
        self._library = library.reference()
        self.on_msg(type(self)._receive)
        self._connection = Connection(self, source, state)
        self._worker.request(state)

    def _obey(self, message: dict[str, Any], scene: Scene | None) -> None:
        """Acts on a message that changes the settings. `scene` is what the browser shows."""
        raise NotImplementedError

    @property
    def _worker(self) -> Worker:
        if self._connection is None:
            raise ValueError("This widget is closed.")
        return self._connection.worker

    def _scene(self) -> Scene:
        """Waits for the scene of the latest request, laid out as the screen is."""
        worker, connection = self._worker, self._connection
        assert connection
        return replace(worker.scene(), screen_width=connection.width)

    def close(self) -> None:
        """Stops the work, and lets go of the model, the data and the results."""
        if connection := self._connection:
            self._connection = None
            connection.close()
            self.layout.close()
        super().close()
        self._picture = self._frame = {}

    def _ipython_display_(self) -> None:
        bundle, metadata = self._repr_mimebundle_()
        display(bundle, metadata=metadata, raw=True)
        shell: Any = get_ipython()
        if self._connection is None or not hasattr(shell, "kernel"):
            return
        self._connection.preview.display()
        self._connection.refresh()
        if is_unattended(shell):
            shell.events.register("post_execute", self._connection.finish)

    def _receive(self, message: dict[str, Any], buffers: Any) -> None:
        if self._connection:
            self._connection.receive(message)


class Connection:
    def __init__(self, widget: HostedWidget, source: Source, state: State) -> None:
        self.worker = Worker(source, state, self.refresh)
        self.width: float = THEMES["notebook"].width
        self.preview = Preview(
            uuid4().hex[:12], lambda error: self.complain(error, "The picture for saving failed: ")
        )
        self._widget, self._runner, self._exporter = widget, Runner("messages"), Runner("export")
        self._answered = 0  # the number of the browser's last message
        self._complaint: tuple[str, State] | None = None  # about a message or an export
        self._shown: Scene | None = None
        self._sent_at, self._sent_width = -PACE, self.width

    def refresh(self, delay: float = 0) -> None:
        self._runner.submit(self._present, max(delay, self._sent_at + PACE - monotonic()), postpone=False)

    def complain(self, error: Exception, opening: str = "") -> None:
        self._complaint = opening + sentence(error), self.worker.status.wanted
        self.refresh()

    def finish(self) -> None:
        """After each cell of an unattended run, so that the saved notebook has the final picture."""
        if self._runner.closed:
            return
        try:
            scene = self.worker.scene()
            self.flush()
            self.preview.follow(scene, self.width, now=True)
        except Exception as error:  # noqa: BLE001 - the notebook's reader must see it, whatever it is
            self.preview.say(sentence(error))
        self.flush()

    def flush(self) -> None:
        """Returns when the browser has been sent how things stand."""
        self.refresh()
        self._runner.wait()

    def close(self) -> None:
        for part in (self.worker, self._runner, self._exporter, self.preview):
            part.close()

    def receive(self, message: dict[str, Any]) -> None:
        """A `Message` of js/src/wire.ts."""
        try:
            match message["type"]:
                case "width":
                    self.width = min(max(float(message["width"]), 280), files.WIDEST)
                case "resume":
                    self.worker.request(replace(self.worker.status.wanted))
                case "export":
                    self._exporter.submit(lambda: self._export(message))
                case "library":
                    self._widget.send({"type": "library"}, [library.packed()[1]])
                case _:
                    self._widget._obey(message, self._shown)
        except Exception as error:  # noqa: BLE001 - a user's observer may raise anything
            self.complain(error)
        self._answered = message.get("number", self._answered)
        self.refresh(0.12 if self.worker.status.busy and message["type"] != "width" else 0)

    def _export(self, order: dict[str, Any]) -> None:
        reply = {"type": "file", "ticket": order["ticket"]}
        try:
            content = files.contents(
                self._widget._scene(),
                order["ending"],
                order["width"],
                order["resolution"],
                theme=order["theme"],
            )
        except Exception as error:  # noqa: BLE001 - on this thread, nobody else would see it
            self.complain(error)
            self._widget.send(reply)
        else:
            self._widget.send(reply, [content])

    def _present(self) -> None:
        # Read in this order, the status is at least as new as the message that it claims to answer.
        answered, width = self._answered, self.width
        if (early := self._sent_at + PACE - monotonic()) > 0:
            self.refresh(early)
            return
        self._sent_at = monotonic()
        status, changes = self.worker.status, {}
        scene, frame = status.shown, dict(self._widget._frame)
        try:
            if scene and (scene is not self._shown or width != self._sent_width):
                changes["_picture"] = wire.encode(scene, width)
                self._shown, self._sent_width = scene, width
            frame |= describe(self.worker.source, status.wanted, scene)
            frame["notes"] = [*status.warnings, *frame["notes"]]
        except Exception as error:  # noqa: BLE001 - on this thread, nobody else would see it
            self._complaint = sentence(error), status.wanted
        complaint, about = self._complaint or (None, None)
        changes["_frame"] = frame | {
            "answered": answered,
            "busy": status.busy,
            "progress": list(status.progress) if status.busy and status.progress else None,
            "stopped": status.stopped,
            "error": sentence(status.error)
            if status.error
            else complaint
            if about is status.wanted
            else None,
            "formats": files.FORMATS,
            "still": self.preview.css_class,
        }
        # In place: traitlets' notifications are not safe beside a thread that holds them.
        for name, value in changes.items():
            getattr(self._widget, name).update(value)
        self._widget.send_state(list(changes))
        if scene and not status.busy and not status.wanted.dragging:
            self.preview.follow(scene, width)
        else:
            self.preview.hold()
