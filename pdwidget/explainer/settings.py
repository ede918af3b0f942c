"""The settings of a set of curves. `Explainer.curves` takes them as keywords, and the widget as traits."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from inspect import getdoc, signature
from typing import Any, Self, TypeVar

from pandas.api.types import is_list_like

from pdwidget.common import limits
from pdwidget.common.errors import check_choice, check_count, check_number, not_among
from pdwidget.common.methods import BANDS, METHODS, RANKINGS
from pdwidget.common.scales import SCALES

DEFAULT_POINTS = 50

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Keywords:
    """A group of keyword arguments."""

    @classmethod
    def of(cls, **given: Any) -> Self:
        """As the constructor, but a misspelt keyword gets a hint."""
        names = [field.name for field in fields(cls)]
        for name in given:
            if name not in names:
                raise TypeError(not_among("keyword", name, names))
        return cls(**given)


def takes_keywords(keywords: type[Keywords]) -> Callable[[Function], Function]:
    """Spell out a function's `**keywords` in its signature and docstring, for help and completion."""

    def spelt_out(function: Function) -> Function:
        own = signature(function)
        named = {name: p for name, p in own.parameters.items() if p.kind is not p.VAR_KEYWORD}
        more = [
            p.replace(kind=p.KEYWORD_ONLY)
            for p in signature(keywords).parameters.values()
            if p.name not in named
        ]
        function.__signature__ = own.replace(parameters=[*named.values(), *more])  # type: ignore[attr-defined]
        function.__doc__ = f"{getdoc(function)}\n{getdoc(keywords)}"
        return function

    return spelt_out


@dataclass(frozen=True)
class Settings(Keywords):
    """
    features
        One name or a list, drawn in the order given. `None` draws the top `nvars` by `rank`.
    nvars, rank
        How many features to draw, and the importance method that picks them.
    scale
        What the y axis measures. "auto" is the response, a probability or survival at `time`.
    time
        The horizon of a survival scale. The default is the median observed time.
    target
        A class, or an output of a multi-output model. A list, or "all", draws several together.
    grid
        Points per feature, or `{feature: values}` for exactly those values.
    method
        One or a list of "pd", "ale", "parametric", "nonparametric" and "causal".
    cut
        The share of real rows that are stranger than the strangest virtual twin kept.
    center
        `True` draws the change from the first grid value, `{feature: value}` from that value.
    by
        A column whose groups each get a curve. A numeric one is cut at its tertiles.
    ice, ice_lines
        Whether to draw ICE lines, and how many.
    bands, refits, level
        "bootstrap" (or `True`) or "subsample"; the number of refits; the confidence level.
    """

    features: Hashable | Sequence[Hashable] | None = None
    nvars: int = 6
    rank: str = "effect"
    scale: str = "auto"
    time: float | None = None
    target: Any = None
    grid: int | Mapping[Hashable, Any] = DEFAULT_POINTS
    method: str | Sequence[str] = "pd"
    cut: float = 0.1
    center: bool | Mapping[Hashable, Any] = False
    by: Hashable | None = None
    ice: bool = False
    ice_lines: int = 100
    bands: str | bool | None = None
    refits: int = 25
    level: float = 0.95

    def __post_init__(self) -> None:
        """Check all that can be checked with no model and no data."""
        check_count("nvars", self.nvars, 1, limits.PANELS)
        check_count("ice_lines", self.ice_lines, 1, limits.ICE_LINES)
        check_count("refits", self.refits, 2, limits.REFITS)
        if not isinstance(self.grid, Mapping):
            check_count("grid", self.grid, 2, limits.GRID_POINTS)
        check_choice("rank", self.rank, RANKINGS)
        check_choice("scale", self.scale, ["auto", *SCALES])
        check_choice("bands", self.bands, [*BANDS, True, False, None])
        check_choice("ice", self.ice, [True, False])
        for method in as_list(self.method) or [self.method]:
            check_choice("method", method, METHODS)
        if not isinstance(self.center, bool | Mapping):
            raise TypeError(f"center must be True, False or {{feature: value}}, not {self.center!r}.")
        check_number("cut", self.cut)
        if not 0 <= self.cut < 1:
            raise ValueError(f"cut must be at least 0 and below 1, not {self.cut}.")
        check_number("level", self.level)
        if not 0 < self.level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {self.level}.")
        if self.time is not None:
            check_number("time", self.time)
            if not self.time >= 0:
                raise ValueError(f"time must be 0 or more, not {self.time}.")

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(as_list(self.method)))

    @property
    def band_kind(self) -> str | None:
        return "bootstrap" if self.bands is True else self.bands or None


def as_list(one_or_many: Any) -> list[Any]:
    return list(one_or_many) if is_list_like(one_or_many) else [one_or_many]
