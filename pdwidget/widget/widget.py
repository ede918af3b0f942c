"""The widget: traits and gestures in, requests out."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from os import PathLike
from threading import RLock
from typing import TYPE_CHECKING, Any

import pandas as pd
import traitlets

from pdwidget.charts.theme import Chart
from pdwidget.common.errors import not_among
from pdwidget.common.parallel import active_backend
from pdwidget.explainer.api import Explainer
from pdwidget.explainer.keywords import takes_keywords
from pdwidget.explainer.options import Options
from pdwidget.results import files
from pdwidget.results.curves import Curves
from pdwidget.widget import code, views
from pdwidget.widget.controls import Control
from pdwidget.widget.hosted import HostedWidget
from pdwidget.widget.request import Request, defaults_for
from pdwidget.widget.rows import with_plain_row
from pdwidget.widget.traits import DEFAULTS, Traits, WidgetArguments, copied, same, with_resets
from pdwidget.widget.views.base import View
from pdwidget.widget.views.curves import CurvesView

OPTIONS = Options.defaults()


class _Trait(traitlets.Any):
    """It keeps a copy of its own, so that `w.features += [...]` is a change and no list changes unseen."""

    def get(self, widget: Any, cls: Any = None) -> Any:
        return copied(super().get(widget, cls))

    def validate(self, widget: Any, value: Any) -> Any:
        value = copied(value)
        return tuple(value) if self.name in ("y_range", "pair") and isinstance(value, list) else value


if TYPE_CHECKING:

    class _WithTraits(Traits, HostedWidget):
        """Type checkers see each trait as an attribute of the type that it is declared with."""

else:
    _WithTraits = type("_WithTraits", (HostedWidget,), {name: _Trait(own) for name, own in DEFAULTS.items()})


class PDWidget(_WithTraits):
    """
    A live grid of curves. Every keyword from `nvars` on is also a trait.

    Attributes
    ----------
    selection
        The rows of X whose ICE lines are brushed. It can be read and observed.
    """

    _brushed = traitlets.Tuple()
    _dragging: bool | None = None  # set while a control's message is obeyed
    _sliding: str | None = None  # the trait that `_slide` is setting
    selection = traitlets.Any(read_only=True)

    @takes_keywords(WidgetArguments)
    def __init__(self, model: Any, X: Any = None, y: Any = None, **keywords: Any) -> None:
        """
        Parameters
        ----------
        model, X, y
            As for `Explainer`. In their place, an `Explainer` or `Curves`.
        """
        for name in keywords:
            if name not in DEFAULTS and name not in OPTIONS:
                raise TypeError(not_among("keyword", name, [*DEFAULTS, *OPTIONS]))
        options = {name: keywords.pop(name) for name in OPTIONS if name in keywords}
        source = _source(model, X, y, options)
        values = defaults_for(source) | copied(with_plain_row(keywords))
        objects = {name: own for name, own in options.items() if not code.is_literal(name, own)}
        given = {"model": model, "X": X, "y": y, **({} if source is model else objects), "widget": self}
        request = Request(
            source, Traits(**values), backend=active_backend(), arguments=code.references(given)
        )
        views.check(request)

        self._lock = RLock()
        self._last_on: dict[str, Any] = {}  # each trait's value before it was switched off
        HostedWidget.__init__(self, **values)
        # Past traitlets, which would compare the table with None.
        self._trait_values["selection"] = _rows(request)
        self._start(request)

    @property
    def explainer(self) -> Explainer | None:
        """`None` for saved curves."""
        source = self._wanted.source
        return source if isinstance(source, Explainer) else None

    @property
    def curves(self) -> Curves:
        """The curves for the present traits. Like every export, it waits for them."""
        view = self._view()
        return (
            view.curves if isinstance(view, CurvesView) else self._wanted.explainer.run(self._wanted.traits)
        )

    @property
    def caption(self) -> str:
        return self._view().caption or self.curves.caption

    @property
    def settings(self) -> dict[str, Any]:
        """`PDWidget(model, X, y, **w.settings)` rebuilds this view."""
        self._request()
        return code.settings_of(self._wanted)

    def chart(self, *arguments: Any, **options: Any) -> Chart:
        """What is on screen, as a plain Altair chart. Takes the options of the result's own `chart`."""
        return self._view().chart(*arguments, **options)

    def to_vegalite(self, **options: Any) -> dict[str, Any]:
        return files.vegalite(self.chart(**options))

    def to_vega(self, **options: Any) -> dict[str, Any]:
        return files.vega(self.to_vegalite(**options))

    def to_frame(self) -> pd.DataFrame:
        """The numbers of the present view."""
        return self._view().to_frame()

    def save(
        self,
        path: str | PathLike[str],
        width: float | str | None = None,
        resolution: float | None = None,
        theme: str = "notebook",
        **options: Any,
    ) -> None:
        """Write what is on screen to a file, as `Curves.save` does."""
        self._view().save(path, width, resolution, theme, **options)

    def report(
        self, path: str | PathLike[str], features: Any = None, *, title: str | None = None, **settings: Any
    ) -> None:
        """As `Explainer.report`, from this widget's settings. It draws every feature, or those picked."""
        from pdwidget.widget import report  # it loads Altair, which the first picture does not wait for

        self._request()
        request = self._wanted
        report.write(path, request.explainer, title, settings | {"features": features}, request.traits)

    def __repr__(self) -> str:
        return "<PDWidget>" if self._connection else "<PDWidget, closed>"

    def _set(self, name: str, value: Any) -> None:
        if name in DEFAULTS and self._connection:
            self._assign({name: value})
            return
        # Without this, a slip such as `w.band = True` would do nothing and say nothing.
        if not name.startswith("_") and not hasattr(type(self), name):
            if name in OPTIONS:
                raise AttributeError(f"{name} is fixed when a widget is made. Pass it to a new PDWidget.")
            if get_close_matches(name, DEFAULTS, cutoff=0.8):
                raise AttributeError(not_among("trait", name, DEFAULTS))
        object.__setattr__(self, name, value)

    if not TYPE_CHECKING:  # to which any attribute would then be valid
        __setattr__ = _set

    def _assign(self, changes: Mapping[str, Any]) -> None:
        """Every change comes through here, from Python or a gesture. One that is refused changes nothing."""
        before = self._values()
        changes = with_resets(before, copied(with_plain_row(changes)))
        if "selection" in changes:
            changes["_brushed"] = changes.pop("selection") or ()
        # Inside the user's own hold, only the state at its end must make sense.
        if not self._cross_validation_lock:
            self._check(before | changes)
        self._last_on |= {name: before[name] for name in changes if before.get(name)}
        with self.hold_trait_notifications():
            for name, value in changes.items():
                self.set_trait(name, value)

    def _check(self, values: dict[str, Any]) -> None:
        views.check(replace(self._wanted, traits=Traits.among(values)))

    @traitlets.validate(*DEFAULTS)
    def _check_held(self, proposal: Any) -> Any:
        """Of all errors, only a `TraitError` makes traitlets undo the changes that it held."""
        try:
            if self._connection and proposal.trait.name != self._sliding:
                self._check(self._values() | {proposal.trait.name: proposal.value})
        except (TypeError, ValueError) as error:
            raise traitlets.TraitError(str(error)) from None
        return proposal.value

    @traitlets.observe(*DEFAULTS, "_brushed")
    def _changed(self, change: Any) -> None:
        if self._connection and change.name != self._sliding:
            self._request()

    @property
    def _wanted(self) -> Request:
        return self._worker.status.wanted

    def _values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in DEFAULTS}

    def _view(self) -> View:
        # A user's observer may ask before ours has run.
        self._request()
        return super()._view()

    def _request(self) -> None:
        dragging, brushed = self._dragging, self._brushed
        with self._lock:
            last, values = self._wanted, self._values()
            is_same = same(values, vars(last.traits)) and brushed == last.brushed
            if is_same and dragging in (None, last.dragging):
                return
            backend = active_backend() or last.backend
            request = replace(
                last, traits=Traits(**values), brushed=brushed, dragging=bool(dragging), backend=backend
            )
            self._worker.request(replace(request, in_view=()))
        if brushed != last.brushed:
            self.set_trait("selection", _rows(request))

    def _slide(self, name: str, value: Any, in_view: tuple[int, ...]) -> None:
        with self._lock:
            self._worker.request(replace(self._wanted.but(**{name: value}), in_view=in_view))
        self._sliding, self._dragging = name, True
        try:
            self.set_trait(name, value)
        finally:
            self._sliding = self._dragging = None

    def _obey(self, message: dict[str, Any], shown: View | None) -> Control | None:
        request = self._wanted
        match message["type"]:
            case "control" if control := views.controls(request, shown).get(message["id"]):
                changes = control.changes(message["value"])
                if control.kind == "toggle" and message["value"]:
                    changes[control.trait] = self._last_on.get(control.trait, True)
                self._dragging = message["dragging"]
                try:
                    self._assign(changes)
                    self._request()
                finally:
                    self._dragging = None
                return control
            case "pick" if shown:
                self._assign(shown.clicked(request, message["what"], message["at"]))
            case "brush" if self.explainer:
                self._assign({"selection": tuple(sorted({int(row) for row in message["rows"]}))})
            case "cancel" if (partial := self._worker.status.partial) and partial.awaits_bands:
                self._assign({"bands": None})
            case "cancel":
                self._worker.stop()
        return None


def _source(model: Any, X: Any, y: Any, options: dict[str, Any]) -> Explainer | Curves:
    if not isinstance(model, Explainer | Curves):
        if X is None:
            raise TypeError("X is missing. Pass a model and its rows, an Explainer, or Curves.")
        return Explainer(model, X, y, **options)
    fixed = vars(model.options) if isinstance(model, Explainer) else OPTIONS
    extra = [name for name, value in (("X", X), ("y", y)) if value is not None]
    if extra := extra + [name for name, value in options.items() if not same(value, fixed[name])]:
        raise TypeError(f"{extra[0]} goes with a model, and cannot be added to {type(model).__name__}.")
    return model


def _rows(request: Request) -> Any:
    """Saved curves hold no rows."""
    return request.source.rows(request.brushed) if isinstance(request.source, Explainer) else None
