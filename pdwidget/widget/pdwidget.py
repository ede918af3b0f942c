"""The widget: traits in, scenes out."""

from difflib import get_close_matches
from os import PathLike
from threading import RLock
from typing import Any

import pandas as pd
import traitlets

from pdwidget.charts.theme import Chart
from pdwidget.common.errors import not_among
from pdwidget.common.parallel import active_backend
from pdwidget.explainer.api import OPTIONS, Explainer
from pdwidget.explainer.options import Options
from pdwidget.explainer.settings import Settings, takes_keywords
from pdwidget.results import files, pictures
from pdwidget.results.curves import Curves
from pdwidget.widget import code
from pdwidget.widget.frame import controls_of
from pdwidget.widget.hosted import HostedWidget
from pdwidget.widget.picks import picked
from pdwidget.widget.scenes import CurvesScene, Scene
from pdwidget.widget.sources import same, source_of
from pdwidget.widget.view import DEFAULTS, State, View, grouped


class _Setting(traitlets.Any):
    """Checked as it is set. Under `hold_trait_notifications`, a cross-validator would keep a bad value."""

    def validate(self, widget: "PDWidget", value: Any) -> Any:
        if widget._connection:
            grouped({str(self.name): value})
            widget._worker.source.check(str(self.name), value)
        return value


# One trait for each field of Settings and View.
_Traits: Any = type("_Traits", (HostedWidget,), {name: _Setting(value) for name, value in DEFAULTS.items()})


class PDWidget(_Traits):
    """
    A live grid of curves. Every keyword from `features` on is also a trait.

    Attributes
    ----------
    selection
        The rows of X whose ICE lines are brushed. It can be read and observed.
    """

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
        self._lock = RLock()
        for name in keywords:
            if name not in DEFAULTS and name not in OPTIONS:
                raise TypeError(not_among("keyword", name, [*DEFAULTS, *OPTIONS]))
        source = source_of(model, X, y, {name: keywords.pop(name) for name in OPTIONS if name in keywords})
        values = source.defaults | keywords
        state = State(*grouped(values), backend=active_backend())
        for name, value in keywords.items():
            source.check(name, value)

        super().__init__(**values)
        # Past traitlets, which would compare the table with None.
        self._trait_values["selection"] = source.rows(())
        self._start(source, state)

    @property
    def explainer(self) -> Explainer | None:
        """`None` for saved curves."""
        return self._worker.source.explainer

    @property
    def curves(self) -> Curves:
        """The curves for the present traits. Like every export, it waits for them."""
        scene = self._scene()
        if isinstance(scene, CurvesScene):
            return scene.curves
        return self._worker.source.curves(self._worker.status.wanted.settings)

    @property
    def caption(self) -> str:
        return self.curves.caption

    @property
    def settings(self) -> dict[str, Any]:
        """`PDWidget(model, X, y, **w.settings)` rebuilds this view."""
        self._request()
        return code.settings_of(self._worker.source, self._worker.status.wanted)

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

    def __setattr__(self, name: str, value: Any) -> None:
        """Without this, a slip such as `w.band = True` would do nothing and say nothing."""
        if not name.startswith("_") and not hasattr(type(self), name):
            if name in OPTIONS:
                raise AttributeError(f"{name} is fixed when a widget is made. Pass it to a new PDWidget.")
            if get_close_matches(name, DEFAULTS, cutoff=0.8):
                raise AttributeError(not_among("trait", name, DEFAULTS))
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return "<PDWidget>" if self._connection else "<PDWidget, closed>"

    def _scene(self) -> Scene:
        # A user's observer may ask before ours has run.
        self._request()
        return super()._scene()

    @traitlets.observe(*DEFAULTS, "_brushed")
    def _changed(self, change: Any) -> None:
        if self._connection:
            self._request()

    def _request(self) -> None:
        dragging = self._dragging
        with self._lock:
            last = self._worker.status.wanted
            values = {name: getattr(self, name) for name in DEFAULTS}
            before = last.values
            changed = {name for name, value in values.items() if not same(value, before[name])}
            # A range is in the units of one measure, and a brush is on one set of lines.
            outdated: dict[str, Any] = {"_brushed": ()} if changed & {"ice", "ice_lines"} else {}
            if changed & {"scale", "center"} and "y_range" not in changed:
                outdated["y_range"] = None
            brushed = outdated.get("_brushed", self._brushed)
            if changed or brushed != last.brushed or dragging not in (None, last.dragging):
                backend = active_backend() or last.backend
                self._worker.request(State(*grouped(values | outdated), brushed, bool(dragging), backend))
        self._assign(outdated)
        if brushed != last.brushed:
            self.set_trait("selection", self._worker.source.rows(brushed))

    def _assign(self, values: dict[str, Any]) -> None:
        with self.hold_trait_notifications():
            for name, value in values.items():
                setattr(self, name, value)

    def _obey(self, message: dict[str, Any], scene: Scene | None) -> None:
        worker = self._worker
        state = worker.status.wanted
        match message["type"]:
            case "control" if control := controls_of(worker.source, state, scene).get(message["label"]):
                self._dragging = message["dragging"]
                try:
                    self._assign(control.changes(message["value"]))
                    self._request()
                finally:
                    self._dragging = None
            case "pick":
                self._assign(picked(scene, state.settings, message["what"], message["at"]))
            case "brush" if worker.source.explainer:
                self._brushed = tuple(sorted({int(row) for row in message["rows"]}))
            case "cancel" if (shown := worker.status.partial) and _awaits_bands(shown):
                self.bands = None
            case "cancel":
                worker.stop()


def _awaits_bands(partial: Scene) -> bool:
    return isinstance(partial, CurvesScene) and not partial.curves.pending
