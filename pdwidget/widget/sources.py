"""Where a widget's scenes come from: an explainer, or curves that were saved."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from pdwidget.charts.figure import Figure
from pdwidget.common.errors import not_among
from pdwidget.explainer.api import OPTIONS, Explainer
from pdwidget.explainer.capabilities import Capabilities
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.results.curves import Curves
from pdwidget.widget.exploring import Exploration, plain_focus
from pdwidget.widget.scenes import CurvesScene, ImportanceScene, InteractionsScene, Scene
from pdwidget.widget.view import DEFAULTS, State

OnPartial = Callable[[Scene], None]

FEWEST_BARS = 30


class Live:
    def __init__(self, explainer: Explainer) -> None:
        self.explainer = explainer
        self.defaults = DEFAULTS
        self.capabilities: Capabilities | None = None  # read on the worker thread, because it calls the model
        self._exploration: Exploration | None = None

    @property
    def titles(self) -> dict[Hashable, str]:
        return self.capabilities.features if self.capabilities else {}

    @property
    def options(self) -> dict[str, Any]:
        """The explainer's keywords that are not at their defaults."""
        given = self.explainer.options
        values = {field.name: (getattr(given, field.name), field.default) for field in fields(given)}
        return {name: value for name, (value, default) in values.items() if not same(value, default)}

    def check(self, name: str, value: Any) -> None:
        for feature in _features_named(name, value):
            self.named(feature, name)

    def named(self, feature: Any, argument: str) -> Hashable:
        table = self.explainer.state.table
        return table.names[table.position(feature, argument)]

    def rows(self, positions: tuple[int, ...]) -> Any:
        return self.explainer.rows(positions)

    def curves(self, settings: Settings) -> Curves:
        return self.explainer.run(settings)

    def scene(self, state: State, on_partial: OnPartial) -> Scene:
        self.capabilities = self.explainer.capabilities
        settings = state.settings
        if state.view.view == "importance":
            return ImportanceScene(self.explainer.importance(settings.rank), max(settings.nvars, FEWEST_BARS))
        if state.view.view == "interactions":
            return self._interactions(state, self.capabilities)
        if state.view.clusters and state.view.focus is not None:
            settings = replace(settings, ice=True)

        def finished(curves: Curves) -> Scene:
            return self._curves_scene(curves, replace(state, settings=settings))

        return finished(self.explainer.run(settings, lambda partial: on_partial(finished(partial))))

    def _curves_scene(self, curves: Curves, state: State) -> CurvesScene:
        if self._exploration is None or not self._exploration.is_of(state.settings, curves):
            self._exploration = Exploration(self.explainer, state.settings, curves)
        feature = None if state.view.focus is None else self.named(state.view.focus, "focus")
        overlays, notes = self._exploration.overlays(feature, state)
        return CurvesScene(curves, replace(_figure(curves, state), **overlays), notes)

    def _interactions(self, state: State, capabilities: Capabilities) -> InteractionsScene:
        settings, pair = state.settings, state.view.pair
        asked = {"scale": settings.scale, "time": settings.time, "target": one_target(capabilities, settings)}
        ranked = self.explainer.interactions(max(settings.nvars, 2), rank=settings.rank, **asked)
        grid: dict[str, Any] = {"grid": settings.grid} if isinstance(settings.grid, Mapping) else {}
        surface = None if pair is None else self.explainer.surface(pair[0], pair[1], **asked, **grid)
        return InteractionsScene(ranked, surface, state.view.surface)


class Saved:
    """Curves with no model. Panels can be chosen and arranged, and their ICE lines and bands hidden."""

    ADJUSTABLE = ("features", "nvars", "ice", "bands", "y_range", "share_y", "columns", "focus", "log_x")

    def __init__(self, curves: Curves) -> None:
        self.saved = curves
        self.explainer = self.capabilities = None
        self.options: dict[str, Any] = {}
        self.titles = {panel.axis.feature: panel.axis.title for panel in curves.panels}
        self.defaults = DEFAULTS | {
            "nvars": len(curves.panels),
            "ice": any(line.ice is not None for line in curves.lines),
            "bands": any(line.lower is not None for line in curves.lines) or None,
        }

    def check(self, name: str, value: Any) -> None:
        absent = name in ("ice", "bands") and value and not self.defaults[name]
        if absent or (name not in self.ADJUSTABLE and not same(value, self.defaults[name])):
            raise ValueError(f"{name}={value!r} needs a model, and this widget draws saved curves.")
        for feature in _features_named(name, value):
            self.named(feature, name)

    def named(self, feature: Any, argument: str) -> Hashable:
        if feature not in self.titles:
            raise ValueError(not_among(argument, feature, self.titles))
        return feature

    def rows(self, positions: tuple[int, ...]) -> None:
        """Saved curves hold no rows."""

    def curves(self, settings: Settings) -> Curves:
        names = (
            self.saved.features[: settings.nvars] if settings.features is None else as_list(settings.features)
        )
        if not names:
            raise ValueError("features needs at least one name.")
        hidden: dict[str, Any] = {} if settings.ice else {"ice": None, "ice_rows": None}
        hidden |= {} if settings.bands else {"lower": None, "upper": None}
        panels = [self.saved.panels[self.saved.features.index(name)] for name in dict.fromkeys(names)]
        shown = [replace(own, lines=tuple(replace(line, **hidden) for line in own.lines)) for own in panels]
        return replace(self.saved, panels=tuple(shown), band=self.saved.band if settings.bands else None)

    def scene(self, state: State, on_partial: OnPartial) -> Scene:
        curves, focus = self.curves(state.settings), None
        if state.view.focus is not None:
            (panel,) = self.curves(replace(state.settings, features=[state.view.focus])).panels
            focus = plain_focus(panel, state.view)
        return CurvesScene(curves, replace(_figure(curves, state), focus=focus))


Source = Live | Saved


def source_of(model: Any, X: Any, y: Any, options: dict[str, Any]) -> Source:
    if not isinstance(model, Explainer | Curves):
        if X is None:
            raise TypeError("X is missing. Pass a model and its rows, an Explainer, or Curves.")
        return Live(Explainer(model, X, y, **options))
    source = Live(model) if isinstance(model, Explainer) else Saved(model)
    extra = [
        name for name in OPTIONS if name in options and not same(options[name], source.options.get(name))
    ]
    if extra := [name for name, value in (("X", X), ("y", y)) if value is not None] + extra:
        raise TypeError(f"{extra[0]} goes with a model, and cannot be added to {type(model).__name__}.")
    return source


def one_target(capabilities: Capabilities, settings: Settings) -> Any:
    """A surface has room for one class, so where the curves show several, it shows the default."""
    several = is_list_like(settings.target) or (
        same(settings.target, "all") and "all" not in capabilities.targets
    )
    return None if several else settings.target


def same(one: Any, other: Any) -> bool:
    """Equality that also serves arrays."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    return one is other or np.array_equal(np.array(one, dtype=object), np.array(other, dtype=object))


def _features_named(name: str, value: Any) -> list[Any]:
    if value is None:
        return []
    if name in ("features", "pair") or (name in ("grid", "center") and isinstance(value, Mapping)):
        return as_list(value)
    return [value] if name in ("focus", "by") else []


def _figure(curves: Curves, state: State) -> Figure:
    view = state.view
    layout = {"columns": view.columns, "share_y": view.share_y, "y_range": view.y_range}
    return Figure(curves.panels, curves.label, curves.by, pending=len(curves.pending), **layout)  # type: ignore[arg-type]
