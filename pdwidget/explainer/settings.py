"""The settings of a set of curves. `Explainer.curves` takes them as keywords, and the widget as traits."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import field
from typing import Any

from pandas.api.types import is_list_like

from pdwidget.common import limits
from pdwidget.common.errors import check_choice, check_count, check_number
from pdwidget.common.methods import BANDS, METHODS, RANKINGS
from pdwidget.common.scales import SCALES
from pdwidget.explainer.keywords import Keywords, boolean, count, keyword, keywords, one_of

DEFAULT_POINTS = 50


def as_list(one_or_many: Any) -> list[Any]:
    return list(one_or_many) if is_list_like(one_or_many) else [one_or_many]


def _check_features(name: str, features: Any) -> None:
    if not 0 < (size := len(as_list(features))) <= limits.PANELS:
        raise ValueError(f"{name} has {size:,} names. It needs one, and the limit is {limits.PANELS:,}.")


def _check_time(name: str, time: Any) -> None:
    check_number(name, time)
    if not time >= 0:
        raise ValueError(f"{name} must be 0 or more, not {time}.")


def _check_grid(name: str, grid: Any) -> None:
    if not isinstance(grid, Mapping):
        check_count(name, grid, 2, limits.GRID_POINTS)


def _check_methods(name: str, methods: Any) -> None:
    for method in as_list(methods) or [methods]:
        check_choice(name, method, METHODS)


def _check_cut(name: str, cut: Any) -> None:
    check_number(name, cut)
    if not 0 <= cut < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {cut}.")


def _check_center(name: str, center: Any) -> None:
    if not isinstance(center, bool | Mapping):
        raise TypeError(f"{name} must be True, False or {{feature: value}}, not {center!r}.")


def _check_level(name: str, level: Any) -> None:
    check_number(name, level)
    if not 0 < level < 1:
        raise ValueError(f"{name} must lie between 0 and 1, such as 0.95, not {level}.")


@keywords
class Settings(Keywords):
    """The checks here need no model and no data. A keyword comes before those that it resets or replaces."""

    nvars: int = keyword(6, "How many features to draw.", count(1, limits.PANELS), replaces=("features",))
    features: Any = keyword(
        None,
        "One name or a list, drawn in the order given. `None` draws the top `nvars` by `rank`.",
        _check_features,
    )
    rank: str = keyword("effect", "The importance method that picks the features.", one_of(RANKINGS))
    scale: str = keyword(
        "auto",
        'What the y axis measures. "auto" is the response, a probability or survival at `time`.',
        one_of(["auto"], SCALES),
        resets=("y_range",),
    )
    time: float | None = keyword(
        None, "The horizon of a survival scale. The default is the median observed time.", _check_time
    )
    target: Any = keyword(
        None, 'A class, cause, quantile or output. A list, or "all", draws several together.'
    )
    grid: int | Mapping[Any, Any] = keyword(
        DEFAULT_POINTS, "Points per feature, or `{feature: values}` for exactly those values.", _check_grid
    )
    method: str | Iterable[str] = keyword(
        "pd", 'One or a list of "pd", "ale", "parametric", "nonparametric" and "causal".', _check_methods
    )
    cut: float = keyword(
        0.1,
        "Virtual twins are dropped if they are less typical than this share of the real rows.",
        _check_cut,
    )
    center: bool | Mapping[Any, Any] = keyword(
        False,
        "`True` draws the change from the first grid value, and `{feature: value}` from that value.",
        _check_center,
        resets=("y_range",),
    )
    by: Hashable | None = keyword(
        None, "A column whose groups each get a curve. A numeric one is cut at its tertiles."
    )
    ice: bool = keyword(False, "Whether to draw ICE lines.", boolean, resets=("selection",))
    ice_lines: int = keyword(100, "How many ICE lines.", count(1, limits.ICE_LINES), resets=("selection",))
    bands: str | bool | None = keyword(
        None,
        'Confidence bands: "analytic", "bootstrap" or "subsample". `True` is the first that applies.',
        one_of(BANDS, [True, False, None]),
    )
    refits: int = keyword(25, "How many refits a band comes from.", count(2, limits.REFITS))
    level: float = keyword(0.95, "The confidence level.", _check_level)
    simultaneous: bool = keyword(False, "Whether a band holds the whole of each curve at once.", boolean)

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(as_list(self.method)))


@keywords
class CurvesArguments(Settings):
    """The signature of `Explainer.curves`."""

    features: Any = field(default=None, kw_only=False)
