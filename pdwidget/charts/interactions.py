"""A matrix of pairs of features."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from pdwidget.charts.axes import shortened, tick_format
from pdwidget.charts.plot import Plot, distinct, source, title, wrapped
from pdwidget.charts.theme import theme_named


def matrix_plot(
    titles: Sequence[str],
    pairs: pd.DataFrame,
    measure: str,
    chosen: int | None,
    theme_name: str,
    width: float | None,
) -> Plot:
    """`pairs` has `pair` (positions in `titles`), `h2` and `strength`. A row's `pick` is its rank."""
    theme, names = theme_named(theme_name), distinct(titles)
    strength = pairs["strength"].to_numpy(float)
    # An additive model's rounding errors must not be shaded as if they were interactions.
    strength = np.where(pairs["h2"].to_numpy(float) < 1e-18, 0, strength)
    most = float(np.nanmax(strength, initial=0)) or 1.0
    table = {
        "pick": np.arange(len(pairs)),
        "column": [names[min(pair)] for pair in pairs["pair"]],
        "row": [names[max(pair)] for pair in pairs["pair"]],
        "strength": strength,
        "h2": pairs["h2"].to_numpy(float),
    }

    width = width or 0.55 * theme.width
    cut, longest = shortened(names, width / 3, theme)
    side = max(width - longest - 20, width / 4)
    cell = min(side / max(len(names) - 1, 1), 6 * theme.font_size)
    side = round(cell * max(len(names) - 1, 1))
    guide = {"title": None, "ticks": False, "domain": False, "labelPadding": 5, **cut}
    angle = 0 if max(map(theme.text_width, names)) < cell else -45 if cell > 2 * theme.font_size else -90
    cells = source("pairs").encode(
        x=alt.X(
            "column:N", scale={"domain": names[:-1], "paddingInner": 0.06}, axis=guide | {"labelAngle": angle}
        ),
        y=alt.Y("row:N", scale={"domain": names[1:], "paddingInner": 0.06}, axis=guide),
        tooltip=[
            alt.Tooltip("column:N", title="Feature"),
            alt.Tooltip("row:N", title="With"),
            alt.Tooltip("strength:Q", title="Strength", format=".3~g"),
            alt.Tooltip("h2:Q", title="H²", format=".3f"),
        ],
    )
    shades = ["#eef5fb", "#0b559f"] if theme.in_colour else ["#f4f4f4", "#202020"]
    length = max(min(side, 260), 150)
    legend = {
        "title": title(wrapped(f"Interaction strength: {measure}", max(side, 200), theme)),
        "orient": "bottom",
    }
    legend |= {
        "titleLimit": 0,
        "gradientLength": length,
        "gradientThickness": 9,
        "format": tick_format((most,)),
    }
    fill = alt.Fill(
        "strength:Q", scale={"domain": [0, most], "range": shades}, legend=legend | {"tickCount": 4}
    )
    layers = [cells.mark_rect(style="pick").encode(fill=fill)]
    if cell >= 3.6 * theme.font_size:
        ink = {"expr": f"datum.strength > {(0.65 if theme.in_colour else 0.5) * most} ? 'white' : 'black'"}
        digits = ",.2r" if 1e-3 < most < 1e5 else ".1e"
        text = cells.transform_calculate(text=f"datum.strength ? format(datum.strength, '{digits}') : '0'")
        layers.append(text.mark_text(color=ink, style="on_fill").encode(text="text:N"))
    if chosen is not None:
        outline = cells.transform_filter(f"datum.pick == {chosen}")
        layers.append(outline.mark_rect(filled=False, stroke=theme.highlight, strokeWidth=2.5))
    return Plot(alt.layer(*layers, width=side, height=side), {"pairs": table})
