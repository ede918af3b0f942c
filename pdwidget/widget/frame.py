"""What the browser is told about a scene, beside its picture."""

from dataclasses import replace
from typing import Any

from pdwidget.widget import code
from pdwidget.widget.controls import Control
from pdwidget.widget.picks import hint
from pdwidget.widget.scenes import CurvesScene, Scene
from pdwidget.widget.sources import Source
from pdwidget.widget.toolbar import toolbar
from pdwidget.widget.view import State


def controls_of(source: Source, state: State, scene: Scene | None) -> dict[str, Control]:
    return {control.wire["label"]: control for control in toolbar(source, state, scene)}


def describe(source: Source, state: State, scene: Scene | None) -> dict[str, Any]:
    """The part of a `Frame` of js/src/wire.ts that depends on the view."""
    curves = scene if isinstance(scene, CurvesScene) else None
    return {
        "controls": [control.wire for control in controls_of(source, state, scene).values()],
        "notes": list(curves.notes) if curves else [],
        "hint": hint(scene, state, source.explainer is not None),
        "caption": curves and curves.curves.caption,
        "code": code.call(source, state),
    }


def steadied(scene: Scene, previous: Scene | None, state: State) -> Scene:
    """While a slider is dragged, the y axis stays where it was."""
    if not (state.dragging and isinstance(scene, CurvesScene) and isinstance(previous, CurvesScene)):
        return scene
    low, high = scene.curves.measure.bounds
    bounds = (low - high, high - low) if scene.curves.centred else (low, high)
    return replace(scene, figure=scene.figure.holding(previous.figure, bounds))
