"""How each feature moves a fitted model's prediction."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pdwidget.common.lazy import collector_paused

if TYPE_CHECKING:
    from pdwidget.explainer.api import Explainer
    from pdwidget.models.competing_risks import CompetingRisks
    from pdwidget.results.curves import Curves
    from pdwidget.widget.widget import PDWidget

__all__ = ["CompetingRisks", "Curves", "Explainer", "PDWidget"]

# Loaded on first use, so that a script with no widget never pays for ipywidgets or Altair.
_HOMES = {
    "CompetingRisks": "models.competing_risks",
    "Curves": "results.curves",
    "Explainer": "explainer.api",
    "PDWidget": "widget.widget",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pdwidget' has no attribute {name!r}")
    with collector_paused():
        globals()[name] = getattr(import_module(f"pdwidget.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
