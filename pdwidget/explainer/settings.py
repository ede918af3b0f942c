"""The settings of a set of curves. `Explainer.curves` takes them as keywords, and the widget as traits."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import field
from typing import Any

from pandas.api.types import is_list_like

from pdwidget.common import limits
from pdwidget.common.contrasts import why_no_contrast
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


def check_values(name: str, values: Any) -> None:
    if not isinstance(values, Mapping):
        raise TypeError(f"{name} must be {{feature: [reference, others...]}}, not {values!r}.")


def check_horizons(name: str, times: Any) -> None:
    if not 0 < (count := len(as_list(times))) <= limits.GRID_POINTS:
        raise ValueError(
            f"{name} has {count:,} horizons. It needs one, and the limit is {limits.GRID_POINTS:,}."
        )
    for time in as_list(times):
        if time is not None:
            _check_time("time", time)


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


def _check_at(name: str, at: Any) -> None:
    if not isinstance(at, Mapping | Hashable):
        raise TypeError(f"{name} must be a column or {{column: [values]}}, not {at!r}.")
    if isinstance(at, Mapping) and not at:
        raise ValueError(f"{name} names no column. Pass None to set none.")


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
    contrast: str = keyword(
        "difference",
        'How a curve is compared with its reference. "ratio" implies `center`, and has a log axis.',
        one_of(["difference", "ratio"]),
        resets=("y_range",),
    )
    at: Mapping[Any, Any] | Hashable | None = keyword(
        None,
        "`{column: [values]}`, or a column: a curve for each value, with the column set to it in every row.",
        _check_at,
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

    @property
    def why_no_ratio(self) -> str | None:
        """Every family's "auto" scale has a ratio."""
        if differences := [name for name in self.methods if METHODS[name].contrast]:
            return f"the method {differences[0]!r} gives differences"
        return None if self.scale == "auto" else why_no_contrast("ratio", SCALES[self.scale])

    @property
    def is_ratio(self) -> bool:
        return self.contrast == "ratio" and not self.why_no_ratio

    @property
    def comparison(self) -> str:
        """The contrast that centred curves draw."""
        return "ratio" if self.is_ratio else "difference"

    @property
    def centred(self) -> bool:
        return bool(self.center) or self.is_ratio

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_ratio()
        if self.at is not None and (twins := [name for name in self.methods if METHODS[name].twins]):
            raise ValueError(
                f"at does not go with the method {twins[0]!r}, which judges twins by the rows as they are. "
                "Use 'pd' or 'ale', or by= in place of at=."
            )

    def _check_ratio(self) -> None:
        if self.contrast == "ratio" and (reason := self.why_no_ratio):
            raise ValueError(f"contrast: these curves have no ratio, because {reason}. Use 'difference'.")


@keywords
class CurvesArguments(Settings):
    """The signature of `Explainer.curves`."""

    features: Any = field(default=None, kw_only=False)
