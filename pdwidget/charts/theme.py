"""The looks of a chart: on screen, and in print."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pdwidget.common.errors import check_choice

if TYPE_CHECKING:
    from altair import Chart as UnitChart
    from altair import ConcatChart, FacetChart, HConcatChart, LayerChart, VConcatChart

    Chart = UnitChart | LayerChart | FacetChart | ConcatChart | HConcatChart | VConcatChart
else:
    Chart = Any  # Altair is slow to import, so all that the widget loads imports it only where it is used


@dataclass(frozen=True)
class Theme:
    """Sizes are in pixels, of which 96 make an inch."""

    palette: tuple[str, ...]  # the first is the accent
    highlight: str
    ink: str
    muted: str
    faint: str  # of ICE lines, on white and on black
    grid: str
    font_size: float
    stroke: float
    width: float  # of a whole figure
    panel_width: float  # the least, with its axis
    panel_height: float
    in_colour: bool

    @property
    def accent(self) -> str:
        return self.palette[0]

    def text_width(self, text: str) -> float:
        """A generous guess: the fonts are not known until the chart is drawn."""
        return self.font_size * sum(1.0 if ord(letter) > 0x2E80 else 0.58 for letter in text)


# Okabe and Ito's colours, then Tol's: distinct to colour-blind readers, on white and on black.
_COLOURS = "#1f7fc4 #e08a00 #009e73 #cc79a7 #56b4e9 #d55e00 #999933 #8c6bd1 #44aa99 #aa4499 #b08968 #888888"

# fmt: off
THEMES = {
    "notebook": Theme(
        palette=tuple(_COLOURS.split()), highlight="#d6336c", ink="#24292f", muted="#6b7280", grid="#e9ebee",
        faint="#909090", font_size=11, stroke=2.25, width=900, panel_width=250, panel_height=170,
        in_colour=True,
    ),
    "manuscript": Theme(
        palette=("#000000", "#707070", "#8c8c8c"), highlight="#404040", ink="#000000", muted="#606060",
        grid="#ededed", font_size=9.5, stroke=1.5, width=660, panel_width=155, panel_height=125,
        faint="#707070", in_colour=False,
    ),
}
# fmt: on


def theme_named(name: str) -> Theme:
    check_choice("theme", name, THEMES)
    return THEMES[name]


def config(theme: Theme) -> dict[str, Any]:
    title = {"titleColor": theme.ink, "titleFontSize": theme.font_size + 1, "titleFontWeight": "normal"}
    labels = {"labelColor": theme.ink, "labelFontSize": theme.font_size}
    lines = {"domainColor": theme.muted, "tickColor": theme.muted, "gridColor": theme.grid}
    return {
        "font": "Helvetica, Arial, Liberation Sans, sans-serif",
        "view": {"stroke": None},
        "axis": {**title, **labels, **lines, "tickSize": 4, "titlePadding": 6, "grid": False},
        "legend": {**title, **labels, "labelLimit": 420},
        "header": {**title, **labels},
        "title": {"color": theme.ink, "fontSize": theme.font_size + 1, "fontWeight": "normal"},
        "text": {"color": theme.muted, "fontSize": theme.font_size},
        # Vega-Lite would describe each mark by pasting axis titles, the user's text, into an expression.
        "mark": {"aria": False},
    }


def styled(chart: Chart, theme: Theme) -> Chart:
    """In place, because `configure` would copy every panel."""
    import altair as alt

    chart.config = alt.Config(background="white", **config(theme))
    return chart
