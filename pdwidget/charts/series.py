"""The name, colour, dash and marker of each thing that a legend lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pdwidget.charts.panel import Line, Panel
from pdwidget.charts.plot import distinct
from pdwidget.charts.theme import Theme
from pdwidget.common.methods import METHODS

DASHES = ((1, 0), (7, 4), (2, 3), (9, 3, 2, 3), (13, 4), (4, 4), (9, 3, 2, 3, 2, 3))
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right")
ASPECTS = ("model", "target", "group", "method")

Key = tuple[Any, ...]


@dataclass(frozen=True)
class Series:
    label: str
    colour: str
    dash: tuple[int, ...] = DASHES[0]
    shape: str = SHAPES[0]
    joined: bool = True  # else it is only ever drawn as points


def key(line: Line) -> Key:
    return tuple(getattr(line, aspect) for aspect in ASPECTS)


def nth(label: str, colour: int, pattern: int, theme: Theme, joined: bool = True) -> Series:
    return Series(
        label,
        theme.palette[colour % len(theme.palette)],
        DASHES[pattern % len(DASHES)],
        SHAPES[pattern % len(SHAPES)],
        joined,
    )


def of_lines(panels: Sequence[Panel], by: str | None, theme: Theme) -> dict[Key, Series]:
    """Colour tells groups and classes apart, and dashes tell methods apart. Models take whichever is free."""
    keys = list(dict.fromkeys(key(line) for panel in panels for line in panel.lines))
    varying = [aspect for at, aspect in enumerate(ASPECTS) if len({each[at] for each in keys}) > 1]
    coloured = [aspect for aspect in varying if aspect in ("target", "group")] or varying[:1]
    dashed = [aspect for aspect in varying if aspect not in coloured or aspect == "method"]
    colours, patterns = _ranks(keys, coloured), _ranks(keys, dashed)
    if max(colours, default=0) >= len(theme.palette) or not (theme.in_colour or dashed):
        patterns = list(range(len(keys)))
    labels = distinct([_label(each, varying or ["method"], by) for each in keys])
    return {each: nth(labels[at], colours[at], patterns[at], theme) for at, each in enumerate(keys)}


def _ranks(keys: list[Key], aspects: list[str]) -> list[int]:
    ranks: dict[Key, int] = {}
    parts = [tuple(each[ASPECTS.index(aspect)] for aspect in aspects) for each in keys]
    return [ranks.setdefault(part, len(ranks)) for part in parts]


def _label(line_key: Key, aspects: list[str], by: str | None) -> str:
    words = dict(zip(ASPECTS, line_key, strict=True))
    words["method"] = METHODS[words["method"]].title
    if by and words["group"] is not None:
        words["group"] = f"{by}: {words['group']}"
    return " · ".join(str(words[aspect]) for aspect in aspects if words[aspect] is not None)


def encoded(
    channel: Any, series: Sequence[Series], aspect: str, legend: Any = None, field: str = "series"
) -> Any:
    """A channel that gives each series its "colour", "dash" or "shape"."""
    # Vega-Lite merges the legends of equal domains, and a hidden one would hide the one that is wanted.
    series = series if legend else series[::-1]
    looks = [getattr(each, aspect) for each in series]
    scale = {
        "domain": [each.label for each in series],
        "range": [list(look) if isinstance(look, tuple) else look for look in looks],
    }
    return channel(field=field, type="nominal", scale=scale, legend=legend)
