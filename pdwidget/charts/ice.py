"""A panel's ICE lines, and their mean in each cluster or under the brush."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdwidget.charts.axes import positions
from pdwidget.charts.legend import CurveStyle
from pdwidget.charts.panel import Axis, Panel, Subset
from pdwidget.charts.plot import Columns
from pdwidget.charts.theme import Theme
from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.contrasts import ratios

TINT = 0.55  # the share of its curve's colour in an ICE line


@dataclass(frozen=True, eq=False)
class Ice:
    """The ICE lines of a panel. The live view paints them itself, and an export draws `table()`."""

    axis: Axis
    values: Floats  # (lines, points)
    rows: Ints
    pens: list[tuple[str, str, float]]  # each a series, its colour and its opacity
    pen: Ints  # of each line

    def table(self) -> Columns:
        size, lines = self.axis.size, len(self.values)
        drawn = [self.pens[at] for at in self.pen]
        return {
            "line": np.arange(lines),
            "series": [series for series, _, _ in drawn],
            "colour": [colour for _, colour, _ in drawn],
            "opacity": np.array([opacity for _, _, opacity in drawn]),
            "xs": [positions(self.axis)] * lines,
            "ys": list(self.values[:, :size]),
            "missing": self.values[:, size] if self.axis.has_missing else np.full(lines, np.nan),
        }


@dataclass(frozen=True, eq=False)
class SubsetMean:
    subset: Subset
    number: int  # of the subset
    source: int  # of the model and class
    label: str
    lines: Ints  # among the panel's pooled ICE lines
    estimate: Floats


def ice_of(
    panel: Panel, styles: Sequence[CurveStyle], marked: Mapping[CurveStyle, tuple[Subset, Ints]], theme: Theme
) -> Ice | None:
    """`styles` goes with the panel's lines, and `marked` gives each subset's ICE lines."""
    carriers = [
        (style, len(line.ice))
        for style, line in zip(styles, panel.lines, strict=True)
        if line.ice is not None
    ]
    if not carriers:
        return None
    values, rows = pooled_ice(panel)
    # Full colour is left to the means, or lines that coincide would rival them. One set needs none.
    tint = TINT if len(carriers) > 1 else 0
    faint = min(max(2 / max(len(rows), 1) ** 0.5, 0.02), 0.5)
    brushed = any(subset.brushed for subset, _ in marked.values())
    opacity = round(faint * (0.5 if brushed else 1), 3)
    pens = [(own.label, _mixed(own.colour, theme.faint, tint), opacity) for own, _ in carriers]
    pen = np.arange(len(pens)).repeat([count for _, count in carriers])
    for style, (subset, lines) in marked.items():
        pen[lines] = len(pens)
        pens.append(
            (style.label, style.colour, round(min(1.75 * faint, 0.6), 3) if subset.brushed else opacity)
        )
    return Ice(panel.axis, values, rows, pens, pen)


def pooled_ice(panel: Panel, *, undivided: bool = False) -> tuple[Floats, Ints]:
    """The ICE lines of all of a panel's curves, and their rows."""
    carriers = [line for line in panel.lines if line.ice is not None]
    rows = [np.arange(len(line.ice)) if line.ice_rows is None else line.ice_rows for line in carriers]  # type: ignore[arg-type]
    lines: list[Any] = [line.undivided_ice if undivided and panel.is_ratio else line.ice for line in carriers]
    return np.concatenate(lines, dtype=float), np.concatenate(rows)


def _mixed(colour: str, other: str, share: float) -> str:
    channels = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(share * one + (1 - share) * two) for one, two in channels).hex()


def subset_means(panel: Panel, subsets: Sequence[Subset]) -> Iterator[SubsetMean]:
    """Over the groups of `by`, but per model, class and value of `at`."""
    carriers = [line for line in panel.lines if line.ice is not None]
    if not carriers or not subsets:
        return
    values, rows = pooled_ice(panel, undivided=True)
    sources = list(dict.fromkeys(line.source for line in carriers))
    source_of = np.repeat(
        [sources.index(line.source) for line in carriers],
        [len(line.estimate if line.ice is None else line.ice) for line in carriers],
    )
    for number, subset in enumerate(subsets):
        weight_of = dict(zip(subset.rows.tolist(), subset.weights.tolist(), strict=True))
        for at, names in enumerate(sources):
            chosen = np.flatnonzero(np.isin(rows, subset.rows) & (source_of == at))
            weights = np.array([weight_of[row] for row in rows[chosen].tolist()])
            if not weights.sum():
                continue
            suffix = [str(name) for name in names if name is not None and len(sources) > 1]
            estimate = np.average(values[chosen], axis=0, weights=weights)
            if panel.is_ratio:
                estimate = ratios(estimate, panel.reference or 0)
            yield SubsetMean(subset, number, at, " · ".join([subset.label, *suffix]), chosen, estimate)
