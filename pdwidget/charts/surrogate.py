"""Each term of a surrogate, against the black box's curve that it replaces."""

from pdwidget.charts.figure import Figure
from pdwidget.charts.legend import DASHES, SHAPES, CurveStyle, key
from pdwidget.charts.panel import Panel
from pdwidget.charts.theme import Chart, theme_named


def surrogate_chart(
    panels: tuple[Panel, ...],
    label: str,
    theme: str,
    width: float | None,
    columns: int | None,
    title: str | None,
) -> Chart:
    """Each panel has the term, then the curve. The curve is dotted, so that a term right under it shows."""
    look, (term, curve) = theme_named(theme), panels[0].lines
    styles = {
        key(term): CurveStyle(str(term.model), look.accent if look.in_colour else look.palette[-1]),
        key(curve): CurveStyle(str(curve.model), look.ink, DASHES[2], SHAPES[2]),
    }
    # A panel of many levels is wide, and would leave holes among the others.
    panels = tuple(sorted(panels, key=lambda panel: panel.axis.kind == "categorical"))
    # On a shared axis, a weak feature's term and curve would be one flat line.
    figure = Figure(panels, label, columns=columns, share_y=False, styles=styles, title=title)
    return figure.chart("both", theme, width)
