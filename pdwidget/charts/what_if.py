"""How the curves of single rows stand out from the mean."""

from collections.abc import Sequence
from dataclasses import replace

from pdwidget.charts.legend import DASHES, CurveStyle, Key, key, nth
from pdwidget.charts.panel import Line
from pdwidget.charts.plot import drawable
from pdwidget.charts.theme import Theme

DOTTED = 2


def row_styles(lines: Sequence[Line], mean: str, before: str, theme: Theme) -> dict[Key, CurveStyle]:
    """Colour tells rows apart, or with one row, models and classes. `mean` and `before` are groups."""
    sources = list(dict.fromkeys((line.model, line.target) for line in lines))
    varying = [len(set(names)) > 1 for names in zip(*sources, strict=True)]
    rows = [name for name in dict.fromkeys(line.group for line in lines) if name not in (mean, before)]
    styles = {}
    for at, line in enumerate(lines):
        source = sources.index(names := (line.model, line.target))
        apart = [str(name) for name, varies in zip(names, varying, strict=True) if varies]
        label = drawable(" · ".join([str(line.group), *apart]))
        if line.group == mean:
            style = replace(nth(label, 0, 1 + 2 * source, theme), colour=theme.faint)
        elif len(rows) > 1:
            style = nth(label, rows.index(line.group), source, theme)
        else:
            style = nth(label, source, DOTTED * (line.group == before), theme)
        if not theme.in_colour:
            style = replace(style, dash=DASHES[(len(lines) - 1 - at) % len(DASHES)])
        styles[key(line)] = style
    return styles
