"""The widget's traits: the settings of curves, and those that only say how they are shown."""

from collections.abc import Hashable, Mapping
from dataclasses import field
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from pdwidget.charts.ranges import checked_range
from pdwidget.common import limits
from pdwidget.common.contrasts import CONTRASTS
from pdwidget.explainer.keywords import boolean, count, keyword, keywords, one_of
from pdwidget.explainer.options import Options
from pdwidget.explainer.settings import Settings, check_horizons, check_values
from pdwidget.results.diagnostics import BINS, MOST_BINS, ORDERS
from pdwidget.results.merge import check_penalty
from pdwidget.results.pairs import SHOWS

MOST_CLUSTERS = 6


def _check_pair(name: str, pair: Any) -> None:
    if not (is_list_like(pair) and len(set(pair)) == len(pair) == 2):
        raise ValueError(f"{name} must be two different features, not {pair!r}.")


def _check_edits(name: str, edits: Any) -> None:
    if not isinstance(edits, Mapping):
        raise TypeError(f"{name} must be {{feature: value}}, not {edits!r}.")


@keywords
class Traits(Settings):
    view: str = keyword("curves", 'What is shown, such as "curves", "contrasts" or "importance".')
    y_range: tuple[float, float] | None = keyword(
        None, "`(low, high)` for every panel. `None` fits what is drawn.", lambda _, ends: checked_range(ends)
    )
    share_y: bool = keyword(True, "Whether the panels have one y axis.", boolean)
    columns: int | None = keyword(None, "The panels in a row.", count(1, limits.PANELS))
    focus: Hashable | None = keyword(None, "The enlarged feature.")
    observed: bool = keyword(True, "Whether the enlarged panel shows the observed outcome.", boolean)
    log_x: bool = keyword(False, "Whether its x axis is logarithmic.", boolean)
    over_time: bool = keyword(False, "Whether it shows survival over time.", boolean)
    clusters: int | None = keyword(None, "The number of clusters of its ICE lines.", count(2, MOST_CLUSTERS))
    merge_penalty: float | None = keyword(
        None,
        "Colours its levels by the groups that `merge_levels` finds at this penalty.",
        lambda _, penalty: check_penalty(penalty),
    )
    pair: Any = keyword(None, "In the interactions view, the two features of a surface.", _check_pair)
    surface: str = keyword("prediction", 'What it shows: "prediction" or "interaction".', one_of(SHOWS))
    order: str = keyword(
        "importance",
        'In the diagnostics view, what orders the features: "importance" or "misfit".',
        one_of(ORDERS),
    )
    bins: int = keyword(BINS, "The most bins of a numeric feature there.", count(2, MOST_BINS))
    row: Any = keyword(
        None,
        "The row of the what-if view: a label of X, or any one row. `None` is the first.",
        resets=("edits",),
    )
    edits: Mapping[Any, Any] | None = keyword(None, "`{feature: value}`: changes to that row.", _check_edits)
    contrast: str = keyword(
        "difference",
        '"difference", or "ratio" to a reference. The contrasts view also has "odds_ratio" and "slope".',
        one_of(CONTRASTS),
        resets=("y_range",),
    )
    values: Mapping[Any, Any] | None = keyword(
        None, "What it compares, as `{feature: [reference, others...]}`.", check_values
    )
    horizons: Any = keyword(None, "More horizons that it shows beside `time`.", check_horizons)

    def _check_ratio(self) -> None:
        """A change of scale may rule a ratio out. The trait then stays, for when the scale comes back."""
        if self.is_ratio and self.y_range is not None:
            checked_range(self.y_range, log=True)


@keywords
class WidgetArguments(Traits, Options):
    """The signature of `PDWidget`."""

    model: Any = field(kw_only=False)
    X: Any = field(default=None, kw_only=False)
    y: Any = field(default=None, kw_only=False)


DEFAULTS = Traits.defaults()


def with_resets(traits: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes, and the defaults of whatever they put out of date."""
    outdated = []
    for name in changes.keys() & DEFAULTS.keys():
        declared = Traits.__dataclass_fields__[name].metadata
        outdated += [
            *declared["replaces"],
            *(() if same(changes[name], traits[name]) else declared["resets"]),
        ]
    return {name: DEFAULTS.get(name) for name in outdated} | dict(changes)


def copied(value: Any) -> Any:
    """A copy that shares no container with the value, and has lists and numbers in place of NumPy's."""
    if isinstance(value, Mapping):
        return {copied(key): copied(own) for key, own in value.items()}
    if is_list_like(value):
        return (tuple if isinstance(value, tuple) else list)(copied(own) for own in value)
    is_time = isinstance(value, np.datetime64 | np.timedelta64)  # as a Python object, it may be a bare count
    return value.item() if isinstance(value, np.generic) and not is_time else value


def same(one: Any, other: Any) -> bool:
    """Equality that also serves arrays."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    return one is other or np.array_equal(np.array(one, dtype=object), np.array(other, dtype=object))
