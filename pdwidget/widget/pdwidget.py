"""The widget: traits in, scenes out."""

from dataclasses import replace
from difflib import get_close_matches
from os import PathLike
from threading import RLock
from typing import Any
from uuid import uuid4

import pandas as pd
import traitlets
from anywidget import AnyWidget
from IPython.core.getipython import get_ipython
from IPython.display import display

from pdwidget.charts.theme import Chart
from pdwidget.common.errors import not_among
from pdwidget.common.parallel import active_backend
from pdwidget.explainer.api import OPTIONS, Explainer
from pdwidget.explainer.options import Options
from pdwidget.explainer.settings import Settings, takes_keywords
from pdwidget.results import files, pictures
from pdwidget.results.curves import Curves
from pdwidget.widget import code, library
from pdwidget.widget.picks import picked
from pdwidget.widget.presenter import Presenter
from pdwidget.widget.runner import Runner
from pdwidget.widget.scenes import CurvesScene, Scene
from pdwidget.widget.session import Session
from pdwidget.widget.sources import same, source_of
from pdwidget.widget.still import is_unattended
from pdwidget.widget.view import DEFAULTS, State, View, grouped


class _Setting(traitlets.Any):
    """Checked as it is set. Under `hold_trait_notifications`, a cross-validator would keep a bad value."""

    def validate(self, widget: "PDWidget", value: Any) -> Any:
        if session := widget._presenter.session:
            grouped({str(self.name): value})
            session.source.check(str(self.name), value)
        return value


# One trait for each field of Settings and View.
_Traits: Any = type("_Traits", (AnyWidget,), {name: _Setting(value) for name, value in DEFAULTS.items()})


class PDWidget(_Traits):
    """
    A live grid of curves. Every keyword from `features` on is also a trait.

    Attributes
    ----------
    selection
        The rows of X whose ICE lines are brushed. It can be read and observed.
    """

    _esm = (library.STATIC / "loader.js").read_text(encoding="utf-8")
    _library = traitlets.Dict().tag(sync=True)
    _frame = traitlets.Dict().tag(sync=True)
    _picture = traitlets.Dict().tag(sync=True)
    _brushed = traitlets.Tuple()
    _dragging: bool | None = None  # set while a control's message is obeyed
    selection = traitlets.Any(read_only=True)

    @takes_keywords(View)
    @takes_keywords(Settings)
    @takes_keywords(Options)
    def __init__(self, model: Any, X: Any = None, y: Any = None, **keywords: Any) -> None:
        """
        Parameters
        ----------
        model, X, y
            As for `Explainer`. In their place, an `Explainer` or `Curves`.
        """
        self._lock, self._exporter = RLock(), Runner("export")
        self._presenter = Presenter(uuid4().hex[:12], self._publish)
        for name in keywords:
            if name not in DEFAULTS and name not in OPTIONS:
                raise TypeError(not_among("keyword", name, [*DEFAULTS, *OPTIONS]))
        source = source_of(model, X, y, {name: keywords.pop(name) for name in OPTIONS if name in keywords})
        values = source.defaults | keywords
        state = State(*grouped(values), backend=active_backend())
        for name, value in keywords.items():
            source.check(name, value)

        super().__init__(_library=library.reference(), **values)
        self.on_msg(type(self)._receive)
        # Past traitlets, which would compare the table with None.
        self._trait_values["selection"] = source.rows(())
        self._presenter.session = Session(source, state, self._presenter.refresh)
        self._presenter.session.request(state)

    @property
    def explainer(self) -> Explainer | None:
        """`None` for saved curves."""
        return self._session.source.explainer

    @property
    def curves(self) -> Curves:
        """The curves for the present traits. Like every export, it waits for them."""
        scene = self._scene()
        if isinstance(scene, CurvesScene):
            return scene.curves
        return self._session.source.curves(self._session.outlook.wanted.settings)

    @property
    def caption(self) -> str:
        return self.curves.caption

    @property
    def settings(self) -> dict[str, Any]:
        """`PDWidget(model, X, y, **w.settings)` rebuilds this view."""
        self._request()
        return code.settings_of(self._session.source, self._session.outlook.wanted)

    def chart(self, *arguments: Any, **options: Any) -> Chart:
        """What is on screen, as a plain Altair chart. Takes `which`, `theme` and `width`."""
        return self._scene().chart(*arguments, **options)

    def to_vegalite(self, **options: Any) -> dict[str, Any]:
        return files.vegalite(self.chart(**options))

    def to_vega(self, **options: Any) -> dict[str, Any]:
        return pictures.vega(self.to_vegalite(**options))

    def to_frame(self) -> pd.DataFrame:
        """The numbers of the present view."""
        return self._scene().to_frame()

    def save(
        self,
        path: str | PathLike[str],
        width: float | str | None = None,
        resolution: float | None = None,
        theme: str = "notebook",
        **options: Any,
    ) -> None:
        """Write what is on screen to a file, as `Curves.save` does."""
        self._scene().save(path, width, resolution, theme, **options)

    def close(self) -> None:
        """Stops the work, and lets go of the model, the data and the results."""
        if session := self._presenter.session:
            session.close()
            self._presenter.close()
            self._exporter.close()
            self.layout.close()
        super().close()
        self._picture = self._frame = {}

    def __setattr__(self, name: str, value: Any) -> None:
        """Without this, a slip such as `w.band = True` would do nothing and say nothing."""
        if not name.startswith("_") and not hasattr(type(self), name):
            if name in OPTIONS:
                raise AttributeError(f"{name} is fixed when a widget is made. Pass it to a new PDWidget.")
            if get_close_matches(name, DEFAULTS, cutoff=0.8):
                raise AttributeError(not_among("trait", name, DEFAULTS))
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return "<PDWidget>" if self._presenter.session else "<PDWidget, closed>"

    def _ipython_display_(self) -> None:
        bundle, metadata = self._repr_mimebundle_()
        display(bundle, metadata=metadata, raw=True)
        shell: Any = get_ipython()
        if self._presenter.session is None or not hasattr(shell, "kernel"):
            return
        self._presenter.still.display()
        self._presenter.refresh()
        if is_unattended(shell):
            shell.events.register("post_execute", self._presenter.finish)

    @property
    def _session(self) -> Session:
        if self._presenter.session is None:
            raise ValueError("This widget is closed.")
        return self._presenter.session

    def _scene(self) -> Scene:
        # A user's observer may ask before ours has run.
        self._request()
        return replace(self._session.scene(), screen_width=self._presenter.width)

    @traitlets.observe(*DEFAULTS, "_brushed")
    def _changed(self, change: Any) -> None:
        if self._presenter.session:
            self._request()

    def _request(self) -> None:
        dragging = self._dragging
        with self._lock:
            last = self._session.outlook.wanted
            values = {name: getattr(self, name) for name in DEFAULTS}
            before = last.values
            changed = {name for name, value in values.items() if not same(value, before[name])}
            # A range is in the units of one measure, and a brush is on one set of lines.
            outdated: dict[str, Any] = {"_brushed": ()} if changed & {"ice", "ice_lines"} else {}
            if changed & {"scale", "center"} and "y_range" not in changed:
                outdated["y_range"] = None
            brushed = outdated.get("_brushed", self._brushed)
            if changed or brushed != last.brushed or dragging not in (None, last.dragging):
                self._presenter.complaint = None
                backend = active_backend() or last.backend
                self._session.request(State(*grouped(values | outdated), brushed, bool(dragging), backend))
        self._assign(outdated)
        if brushed != last.brushed:
            self.set_trait("selection", self._session.source.rows(brushed))

    def _assign(self, values: dict[str, Any]) -> None:
        with self.hold_trait_notifications():
            for name, value in values.items():
                setattr(self, name, value)

    def _publish(self, wire: dict[str, Any]) -> None:
        # In place: traitlets' notifications are not safe beside a thread that holds them.
        for name, value in wire.items():
            getattr(self, name).update(value)
        self.send_state(list(wire))

    def _receive(self, message: dict[str, Any], buffers: Any) -> None:
        """A `Message` of js/src/wire.ts."""
        presenter = self._presenter
        if presenter.session is None:
            return
        try:
            self._obey(message)
        except Exception as error:  # noqa: BLE001 - a user's observer may raise anything
            presenter.complain(error)
        presenter.answered = message.get("number", presenter.answered)
        presenter.refresh(0.12 if presenter.session.outlook.busy and message["type"] != "width" else 0)

    def _obey(self, message: dict[str, Any]) -> None:
        presenter, session = self._presenter, self._session
        match message["type"]:
            case "control" if control := presenter.controls.get(message["label"]):
                self._dragging = message["dragging"]
                try:
                    self._assign(control.changes(message["value"]))
                    self._request()
                finally:
                    self._dragging = None
            case "pick":
                self._assign(
                    picked(presenter.shown, session.outlook.wanted.settings, message["what"], message["at"])
                )
            case "brush" if session.source.explainer:
                self._brushed = tuple(sorted({int(row) for row in message["rows"]}))
            case "width":
                presenter.width = min(max(float(message["width"]), 280), files.WIDEST)
            case "cancel" if (shown := session.outlook.partial) and _awaits_bands(shown):
                self.bands = None
            case "cancel":
                session.stop()
            case "resume":
                session.request(replace(session.outlook.wanted))
            case "export":
                self._exporter.submit(lambda: self._export(message))
            case "library":
                self.send({"type": "library"}, [library.packed()[1]])

    def _export(self, order: dict[str, Any]) -> None:
        reply = {"type": "file", "ticket": order["ticket"]}
        try:
            content = files.contents(
                self._scene(), order["ending"], order["width"], order["resolution"], theme=order["theme"]
            )
        except Exception as error:  # noqa: BLE001 - on this thread, nobody else would see it
            self._presenter.complain(error)
            self.send(reply)
        else:
            self.send(reply, [content])


def _awaits_bands(partial: Scene) -> bool:
    return isinstance(partial, CurvesScene) and not partial.curves.pending
