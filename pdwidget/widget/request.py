"""All that decides what a widget shows at one moment."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pdwidget.common.errors import not_among
from pdwidget.explainer.api import Explainer
from pdwidget.explainer.axes import by_feature
from pdwidget.explainer.capabilities import Capabilities
from pdwidget.explainer.comparisons import chosen
from pdwidget.explainer.settings import as_list
from pdwidget.results.curves import Curves
from pdwidget.widget.rows import edits_of, row_of
from pdwidget.widget.traits import DEFAULTS, Traits, same

# Saved curves have no model. Their panels can be chosen and arranged, and their ICE lines and bands hidden.
NEED_NO_MODEL = ("features", "nvars", "ice", "bands", "y_range", "share_y", "columns", "focus", "log_x")


@dataclass(frozen=True, eq=False)
class Request:
    source: Explainer | Curves
    traits: Traits
    brushed: tuple[int, ...] = ()  # positions in X
    dragging: bool = False
    in_view: tuple[int, ...] = ()  # during a drag, the places of the panels that are on the screen
    backend: Any = None  # joblib's
    arguments: Mapping[str, Any] = field(default_factory=dict)  # from `code.references`

    @property
    def explainer(self) -> Explainer:
        if not isinstance(self.source, Explainer):
            raise ValueError("This needs a model, and this widget draws saved curves.")
        return self.source

    @property
    def capabilities(self) -> Capabilities | None:
        """Never waits: `None` until the worker has asked the model, and for saved curves."""
        return self.source.known_capabilities if isinstance(self.source, Explainer) else None

    @property
    def titles(self) -> dict[Hashable, str]:
        """Of the features on offer."""
        if isinstance(self.source, Curves):
            return {panel.axis.feature: panel.axis.title for panel in self.source.panels}
        return self.capabilities.features if self.capabilities else {}

    def named(self, feature: Any, argument: str) -> Hashable:
        """A feature's own name: an array's column has several."""
        if isinstance(self.source, Explainer):
            return self.source.state.table.feature(feature, argument).name
        if feature not in self.titles:
            raise ValueError(not_among(argument, feature, self.titles))
        return feature

    def but(self, **traits: Any) -> "Request":
        return replace(self, traits=replace(self.traits, **traits))

    def check(self) -> None:
        """Raises if the traits do not suit the model and the data. It computes no curve."""
        traits = self.traits
        drawn = {"focus": [] if traits.focus is None else [traits.focus], "pair": traits.pair or []}
        if isinstance(self.source, Explainer):
            self.source.check(traits, drawn)
            if traits.row is not None:
                row_of(self.source.state, traits.row)
            edits_of(self.source.state, traits.edits)
            for compared, values in by_feature(self.source.state, traits.values, "values").items():
                chosen(compared, values)
            return
        defaults = defaults_for(self.source)
        for name, value in vars(traits).items():
            is_absent = name in ("ice", "bands") and value and not defaults[name]
            if is_absent or (name not in NEED_NO_MODEL and not same(value, defaults[name])):
                raise ValueError(f"{name}={value!r} needs a model, and this widget draws saved curves.")
        drawn["features"] = [] if traits.features is None else as_list(traits.features)
        for argument, names in drawn.items():
            for feature in names:
                self.named(feature, argument)


def defaults_for(source: Explainer | Curves) -> dict[str, Any]:
    """Saved curves open with all that they hold."""
    if isinstance(source, Explainer):
        return DEFAULTS
    return DEFAULTS | {
        "nvars": len(source.panels),
        "ice": any(line.ice is not None for line in source.lines),
        "bands": any(line.lower is not None for line in source.lines) or None,
    }
