"""A grid of panels: laid out once, for the live view and for the exports."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pdwidget.charts import ranges
from pdwidget.charts.axes import YAxis, missing_room, room_for_levels
from pdwidget.charts.drawing import Drawing, draw, series_of
from pdwidget.charts.ice import subset_means
from pdwidget.charts.legend import CurveStyle, Key, legends, of_lines
from pdwidget.charts.panel import Focus, Panel, Subset
from pdwidget.charts.plot import SPACING, Plot, check_text, drawable, joined, y_title
from pdwidget.charts.ranges import Range
from pdwidget.charts.theme import Chart, Theme, theme_named
from pdwidget.common.errors import check_choice, check_count
from pdwidget.common.lazy import lazy

Styles = dict[Key, CurveStyle]

FOCUS_SHARE = 0.46
PAGE_HEIGHT = 945  # 25 cm, which an A4 page holds. A wider figure's page is as much taller
PAGE_WIDTH = 680


@dataclass(frozen=True, eq=False)
class FigureLayout:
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
    styles: Styles | Callable[[Theme], Styles] | None = None  # in place of the usual colours and dashes
    pending: int = 0  # panels still to come, which the layout leaves room for
    title: str | None = None  # above an export
    show_ice: bool = True  # without them, the means of their clusters are still drawn

    def arranged(
        self,
        columns: int | None = None,
        share_y: bool = True,
        y_range: Range | None = None,
        y_title: str | None = None,
        title: str | None = None,
    ) -> "Figure":
        """By the options of a result's `chart()`."""
        return replace(self, columns=columns, share_y=share_y, y_range=y_range).titled(y_title, title)

    def titled(self, y_title: str | None = None, title: str | None = None) -> "Figure":
        return replace(self, label=self.label if y_title is None else y_title, title=title)

    @lazy
    def natural_range(self) -> Range:
        return self._fitted(self.panels)

    @property
    def is_ratio(self) -> bool:
        return any(panel.is_ratio for panel in self._with_focus)

    @property
    def out_of_range(self) -> list[str]:
        """The titles of the panels in which a set range leaves no curve in sight."""
        if self.y_range is None:
            return []
        low, high = self.y_range
        return [
            panel.axis.title
            for panel in dict.fromkeys(self._with_focus)
            if not any((line.estimate >= low).any() and (line.estimate <= high).any() for line in panel.lines)
        ]

    @property
    def _with_focus(self) -> list[Panel]:
        return [*self.panels, *([self.focus.panel] if self.focus else [])]

    def domains(self) -> list[Range]:
        """The y range of each panel, then of the enlarged one."""
        if self.held:
            return list(self.held)
        if self.y_range is not None:
            return [ranges.checked_range(self.y_range, self.is_ratio)] * (len(self.panels) + bool(self.focus))
        if self.share_y:
            domains = [self.natural_range] * len(self.panels)
        else:
            domains = [self._fitted([panel]) for panel in self.panels]
        if self.focus:
            domains.append(self._fitted([self.focus.panel]))
        return domains

    def _fitted(self, panels: Sequence[Panel]) -> Range:
        """With room for each cluster's mean. A brush leaves the axis still."""
        clusters = [subset for subset in self.subsets if not subset.brushed]
        means = [mean.estimate for panel in panels for mean in subset_means(panel, clusters)]
        if not self.show_ice:
            panels = [
                replace(own, lines=tuple(replace(line, ice=None) for line in own.lines)) for own in panels
            ]
        return ranges.fitted(panels, means)

    def holding(self, previous: "Figure", bounds: Range) -> "Figure":
        """This figure with the axes of the previous one, as far as its curves allow."""
        before = dict(zip((own.axis.feature for own in previous.panels), previous.domains(), strict=False))
        if bool(self.focus) != bool(previous.focus) or self.y_range or not (before or self.focus):
            return self
        if self.share_y:
            pairs = [(previous.domains()[0], self.panels)] * len(self.panels)
        else:
            pairs = [(before.get(own.axis.feature) or self._fitted([own]), (own,)) for own in self.panels]
        pairs += [(previous.domains()[-1], (self.focus.panel,))] if self.focus else []
        held = {pair: ranges.held(*pair, bounds) for pair in set(pairs)}
        return replace(self, held=tuple(held[pair] for pair in pairs))

    def layout(self, theme: Theme, width: float) -> FigureLayout:
        domains = self.domains()
        styles = self.styles(theme) if callable(self.styles) else self.styles
        styles = styles or of_lines(self._with_focus, self.by, theme)
        width -= 3.5 * theme.font_size
        beside = bool(self.focus and (self.panels or self.pending)) and width >= 3.2 * theme.panel_width
        focus = over_time = None
        if self.focus:
            size = (width * FOCUS_SHARE if beside else width, 1.75 * theme.panel_height)
            focus = self._shown(
                draw(self.focus.panel, styles, self.subsets, domains[-1], size, theme, self.focus)
            )
            if self.focus.over_time:
                from pdwidget.charts.over_time import over_time_plot

                taken = [*styles.values(), *focus.look.series]
                over_time = over_time_plot(self.focus.over_time, theme, (size[0], theme.panel_height), taken)
            width -= (size[0] + SPACING) * beside

        columns = self._columns(theme, width)
        # In print, a shared axis is labelled once in each row.
        label_once = not theme.in_colour and len(set(domains[: len(self.panels)])) == 1
        margin = YAxis.of(domains[0], theme, self.is_ratio).extent if label_once else 0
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
            rows[-1].append((self._shown(drawing), span))
            free -= span
        return FigureLayout(columns, step * columns - SPACING + margin, rows, focus, over_time, beside)

    def _shown(self, drawing: Drawing) -> Drawing:
        return drawing if self.show_ice else replace(drawing, ice=None)

    def chart(self, which: str, theme: str, width: float | None) -> Chart:
        return self._charts(which, theme, width, math.inf)[0]

    def pages(self, which: str, theme: str, width: float | None) -> list[Chart]:
        """The chart, in whole rows of panels. Each page has the titles and the legend, and the same axes."""
        scale = max((width or theme_named(theme).width) / PAGE_WIDTH, 1)
        return self._charts(which, theme, width, scale * PAGE_HEIGHT)

    def _charts(self, which: str, theme: str, width: float | None, height: float) -> list[Chart]:
        from pdwidget.charts.facet import facet_plot

        check_choice("which", which, ["both", "continuous", "categorical"])
        check_text("y_title", self.label)
        look = theme_named(theme)
        width = width or look.width
        layout = self._exported(which).layout(look, width)
        is_free = not self.share_y and self.y_range is None
        # The legend and the title need some of each page.
        pages = _paged(layout, look, height - (4 + 3 * bool(self.title)) * look.font_size)
        plots = (
            facet_plot(page.drawings, page.columns, self.label, is_free, width)
            if which == "continuous"
            else _concat(page, self.label, look, width)
            for page in pages
        )
        return [plot.finished(theme, self.title, width) for plot in plots]

    def _exported(self, which: str) -> "Figure":
        """Each feature once: the enlarged panel stands for its own, or is one among those of its kind."""
        enlarged = {self.focus.panel.axis.feature: self.focus.panel} if self.focus else {}
        if which == "both":
            return replace(
                self, panels=tuple(own for own in self.panels if own.axis.feature not in enlarged), held=None
            )
        if self.focus and self.focus.y_title:
            enlarged = {}  # among the others, it would stand under their title
        every = enlarged | {own.axis.feature: own for own in self.panels}
        kept = tuple(own for own in every.values() if own.axis.discrete == (which == "categorical"))
        if not kept:
            raise ValueError(f"which: none of these features is {which}. Use 'both'.")
        return replace(self, panels=kept, focus=None, held=None)

    def _columns(self, theme: Theme, width: float) -> int:
        """As many as fit, less those that would only leave the last row emptier."""
        if self.columns is not None:
            check_count("columns", self.columns, 1)
            return self.columns
        # Two narrow panels in a row read better than a long single file.
        most = max(int(width // theme.panel_width), 2 if width >= 1.6 * theme.panel_width else 1)
        spans = [min(_span(panel, theme, width / most), most) for panel in self.panels] + [1] * self.pending
        return max(math.ceil(sum(spans) / math.ceil(sum(spans) / most)), *spans) if spans else 1


def _span(panel: Panel, theme: Theme, step: float) -> int:
    least = max(room_for_levels(panel.axis, theme), 5 * theme.font_size)
    return math.ceil((5 * theme.font_size + least + missing_room(panel.axis, theme)) / step)


def _row_height(row: Sequence[Drawing], theme: Theme) -> float:
    return max(drawing.height + drawing.look.x.depth(theme) for drawing in row) + SPACING + theme.font_size


def _paged(layout: FigureLayout, theme: Theme, height: float) -> list[FigureLayout]:
    pages, used = [replace(layout, rows=[])], 0.0
    if layout.focus and not layout.beside:
        used = _row_height([layout.focus], theme) + 1.6 * theme.panel_height * bool(layout.over_time)
    for row in layout.rows:
        needed = _row_height([drawing for drawing, _ in row], theme)
        if used and used + needed > height:
            pages.append(replace(layout, rows=[], focus=None, over_time=None))
            used = 0
        pages[-1].rows.append(row)
        used += needed
    return pages


def _concat(layout: FigureLayout, label: str, theme: Theme, width: float) -> Plot:
    everything = tuple(series_of(layout.drawings))
    plots = {}
    for at, drawing in enumerate(layout.drawings):
        note = drawing.panel.correlated_with and drawable(f"correlated with {drawing.panel.correlated_with}")
        name = "focus" if drawing is layout.focus else f"panel{at}"
        plots[drawing] = drawing.plot(name, note=note, series=everything)

    whole = joined([joined([plots[drawing] for drawing, _ in row], True) for row in layout.rows], False)
    height = sum(row[0][0].height + 3 * theme.font_size for row in layout.rows)
    apart = {"scale": dict.fromkeys(["color", "stroke", "strokeDash", "shape"], "independent")}
    titled = whole  # an inner chart, so that the outer one's title is left for the user
    if layout.focus:
        enlarged = joined([plots[layout.focus], *filter(None, [layout.over_time])], False, resolve=apart)
        whole = joined([enlarged, whole] if layout.rows else [enlarged], layout.beside, resolve=apart)
        if not layout.focus.look.y_title:
            titled, height = whole, max(height, layout.focus.height)
    if label and height:
        titled.chart.title = y_title(label, height, theme)
    looks = [drawing.look for drawing in layout.drawings]
    has_lines = any(look.x.kind != "categorical" for look in looks)
    has_points = any(look.x.kind == "categorical" or look.parts & {"dots", "missing"} for look in looks)
    legend = legends(everything, theme, width, has_lines=has_lines, has_points=has_points)
    return joined([*legend, whole], False, spacing=6, resolve=apart)
