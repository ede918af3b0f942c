"""A grid of panels: laid out once, for the live view and for the exports."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pdwidget.charts import ranges
from pdwidget.charts.axes import YAxis, room_for_levels
from pdwidget.charts.drawing import Drawing, draw, series_of
from pdwidget.charts.facet import facet_plot
from pdwidget.charts.ice import subset_means
from pdwidget.charts.legend import CurveStyle, Key, legends, of_lines
from pdwidget.charts.over_time import over_time_plot
from pdwidget.charts.overlays import Focus, Subset
from pdwidget.charts.panel import Panel
from pdwidget.charts.plot import SPACING, Plot, drawable, joined, y_title
from pdwidget.charts.ranges import Range
from pdwidget.charts.theme import Chart, Theme, theme_named
from pdwidget.common.arrays import Floats
from pdwidget.common.errors import check_choice, check_count
from pdwidget.common.lazy import lazy

FOCUS_SHARE = 0.46


@dataclass(frozen=True, eq=False)
class PanelGrid:
    columns: int
    width: float  # of the grid
    rows: list[list[tuple[Drawing, int]]]  # each panel with the columns that it spans
    focus: Drawing | None
    over_time: Plot | None
    beside: bool  # whether the enlarged panel is beside the grid, or above it

    @property
    def drawings(self) -> list[Drawing]:
        return [drawing for row in self.rows for drawing, _ in row] + ([self.focus] if self.focus else [])


@dataclass(frozen=True, eq=False)
class Figure:
    panels: tuple[Panel, ...]
    label: str
    by: str | None = None
    columns: int | None = None
    share_y: bool = True
    y_range: Range | None = None
    subsets: tuple[Subset, ...] = ()
    focus: Focus | None = None
    held: tuple[Range, ...] | None = None  # in place of `domains()`, while a slider is dragged
    styles: dict[Key, CurveStyle] | None = None  # in place of the usual colours and dashes
    pending: int = 0  # panels still to come, which the layout leaves room for

    @lazy
    def natural_range(self) -> Range:
        return self._fitted(self.panels)

    def domains(self) -> list[Range]:
        """The y range of each panel, then of the enlarged one."""
        if self.held:
            return list(self.held)
        if self.y_range is not None:
            return [ranges.checked_range(self.y_range)] * (len(self.panels) + bool(self.focus))
        if self.share_y:
            domains = [self.natural_range] * len(self.panels)
        else:
            domains = [self._fitted([panel]) for panel in self.panels]
        if self.focus:
            observed = [self.focus.observed.estimate] if self.focus.observed else []
            domains.append(self._fitted([self.focus.panel], observed))
        return domains

    def _fitted(self, panels: Sequence[Panel], also: Sequence[Floats] = ()) -> Range:
        """With room for each cluster's mean. A brush leaves the axis still."""
        clusters = [subset for subset in self.subsets if not subset.brushed]
        means = [mean.estimate for panel in panels for mean in subset_means(panel, clusters)]
        return ranges.fitted(panels, [*also, *means])

    def holding(self, previous: "Figure", bounds: Range) -> "Figure":
        """This figure with the axes of the previous one, as far as its curves allow."""
        if (len(self.panels), bool(self.focus)) != (
            len(previous.panels),
            bool(previous.focus),
        ) or self.y_range:
            return self
        shown = [self.panels if self.share_y else (panel,) for panel in self.panels]
        shown += [(self.focus.panel,)] if self.focus else []
        pairs = list(zip(previous.domains(), shown, strict=True))
        held = {pair: ranges.held(*pair, bounds) for pair in set(pairs)}
        return replace(self, held=tuple(held[pair] for pair in pairs))

    def layout(self, theme: Theme, width: float) -> PanelGrid:
        domains = self.domains()
        panels = [*self.panels, *([self.focus.panel] if self.focus else [])]
        styles = self.styles or of_lines(panels, self.by, theme)
        width -= 3.5 * theme.font_size
        beside = self.focus is not None and width >= 3.2 * theme.panel_width
        focus = over_time = None
        if self.focus:
            size = (width * FOCUS_SHARE if beside else width, 1.75 * theme.panel_height)
            focus = draw(self.focus.panel, styles, self.subsets, domains[-1], size, theme, self.focus)
            if self.focus.over_time:
                over_time = over_time_plot(self.focus.over_time, focus, theme)
            width -= (size[0] + SPACING) * beside

        columns = self._columns(theme, width)
        # In print, a shared axis is labelled once in each row.
        label_once = not theme.in_colour and len(set(domains[: len(self.panels)])) == 1
        margin = YAxis.of(domains[0], theme).extent if label_once else 0
        step = (width + SPACING - margin) / columns
        if columns == 1 and self.columns is None and self.focus is None:
            step = min(
                step, max(2.4 * theme.panel_width, *(room_for_levels(p.axis, theme) for p in self.panels))
            )
        height = round(theme.panel_height * min(max(step / theme.panel_width / 1.2, 1), 1.5))
        rows: list[list[tuple[Drawing, int]]] = []
        free = 0
        for panel, domain in zip(self.panels, domains, strict=False):
            span = min(_span(panel, theme, step), columns)
            if span > free:
                rows.append([])
                free = columns
            first = not rows[-1]
            size = (span * step - SPACING + margin * first, height)
            drawing = draw(panel, styles, self.subsets, domain, size, theme, y_labels=first or not label_once)
            rows[-1].append((drawing, span))
            free -= span
        return PanelGrid(columns, step * columns - SPACING + margin, rows, focus, over_time, beside)

    def chart(self, which: str, theme: str, width: float | None) -> Chart:
        check_choice("which", which, ["both", "continuous", "categorical"])
        look = theme_named(theme)
        width = width or look.width
        figure = self if which == "both" else self._only(which)
        layout = figure.layout(look, width)
        if which == "continuous":
            is_free = not self.share_y and self.y_range is None
            return facet_plot(layout.drawings, layout.columns, self.label, is_free, width).finished(theme)
        return _concat(layout, self.label, look, width).finished(theme)

    def _only(self, which: str) -> "Figure":
        levels = which == "categorical"
        kept = [at for at, panel in enumerate(self.panels) if (panel.axis.kind == "categorical") == levels]
        if not kept:
            raise ValueError(f"which: none of these features is {which}. Use 'both'.")
        held = self.held and tuple(self.held[at] for at in kept)
        return replace(self, panels=tuple(self.panels[at] for at in kept), focus=None, held=held)

    def _columns(self, theme: Theme, width: float) -> int:
        """As many as fit, less those that would only leave the last row emptier."""
        if self.columns is not None:
            check_count("columns", self.columns, 1)
            return self.columns
        # Two narrow panels in a row read better than a long single file.
        most = max(int(width // theme.panel_width), 2 if width >= 1.6 * theme.panel_width else 1)
        spans = [min(_span(panel, theme, width / most), most) for panel in self.panels] + [1] * self.pending
        return max(math.ceil(sum(spans) / math.ceil(sum(spans) / most)), *spans)


def _span(panel: Panel, theme: Theme, step: float) -> int:
    return math.ceil(
        (room_for_levels(panel.axis, theme) + (5 + 5 * panel.axis.has_missing) * theme.font_size) / step
    )


def _concat(layout: PanelGrid, label: str, theme: Theme, width: float) -> Plot:
    everything = tuple(series_of(layout.drawings))
    plots = {}
    for at, drawing in enumerate(layout.drawings):
        note = drawing.panel.correlated_with and drawable(f"correlated with {drawing.panel.correlated_with}")
        name = "focus" if drawing is layout.focus else f"panel{at}"
        plots[drawing] = drawing.plot(name, note=note, series=everything)

    whole = joined([joined([plots[drawing] for drawing, _ in row], True) for row in layout.rows], False)
    height = sum(row[0][0].height + 3 * theme.font_size for row in layout.rows)
    apart = {"scale": dict.fromkeys(["color", "stroke", "strokeDash", "shape"], "independent")}
    if layout.focus:
        enlarged = joined([plots[layout.focus], *filter(None, [layout.over_time])], False, resolve=apart)
        whole = joined([enlarged, whole], layout.beside, resolve=apart)
        height = max(height, layout.focus.height)
    # On an inner chart, so that the outer one's title is left for the user.
    whole.chart.title = y_title(label, height, theme)
    looks = [drawing.look for drawing in layout.drawings]
    has_lines = any(look.x.kind != "categorical" for look in looks)
    has_points = any(look.x.kind == "categorical" or look.parts & {"dots", "missing"} for look in looks)
    legend = legends(everything, theme, width, has_lines=has_lines, has_points=has_points)
    return joined([*legend, whole], False, spacing=6, resolve=apart)
