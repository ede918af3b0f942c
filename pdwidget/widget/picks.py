"""What a click on a chart changes."""

from typing import Any

from pdwidget.explainer.settings import Settings
from pdwidget.widget.scenes import CurvesScene, ImportanceScene, InteractionsScene, Scene
from pdwidget.widget.view import State


def hint(scene: Scene | None, state: State, has_rows: bool) -> str:
    """The gestures that no control shows, and that have not been used."""
    if isinstance(scene, ImportanceScene):
        return "Click a bar to open its feature."
    if isinstance(scene, InteractionsScene):
        return "" if scene.surface else "Click a pair to open its surface."
    if scene is None:
        return ""
    unused = {
        "Click a panel to enlarge it.": state.view.focus is None,
        "Drag across ICE lines to select their rows.": has_rows and state.settings.ice and not state.brushed,
    }
    return " ".join(words for words, applies in unused.items() if applies)


def picked(scene: Scene | None, settings: Settings, what: str, at: int) -> dict[str, Any]:
    """A click on a scene that has since been replaced changes nothing."""
    if what == "ale":
        return {"method": list(dict.fromkeys([*settings.methods, "ale"]))}
    if what == "panel" and isinstance(scene, CurvesScene) and at < len(scene.curves.panels):
        return {"focus": scene.curves.features[at]}
    if what == "importance" and isinstance(scene, ImportanceScene):
        return {"view": "curves", "focus": scene.importance.features[at]}
    if what == "pair" and isinstance(scene, InteractionsScene) and at < len(scene.interactions.pairs):
        return {
            "pair": tuple(scene.interactions.features[own] for own in sorted(scene.interactions.pairs[at]))
        }
    return {}
