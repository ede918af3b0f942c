"""What a report leaves out of a view, because it would tell of single rows."""

from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from pdwidget.charts.diagnostics import Fit
from pdwidget.charts.panel import Line, Panel
from pdwidget.common.arrays import Bools, Floats
from pdwidget.results.diagnostics import Diagnostics

FEWEST_ROWS = 5  # in a bin whose outcome is shown


def without_positions(panels: tuple[Panel, ...]) -> tuple[Panel, ...]:
    """
    ICE lines under shuffled numbers, which still link one row's lines across panels.

    A row's position in X is its label too, wherever X has the default index.
    """
    carriers = [
        (line.ice, line.ice_rows) for own in panels for line in own.lines if line.ice_rows is not None
    ]
    if not carriers:
        return panels
    rows = np.unique(np.concatenate([own for _, own in carriers]))
    # The same report comes out each time, and yet a reader, who gets rounded lines, cannot repeat the draw.
    numbers = np.random.default_rng(crc32(np.asarray(carriers[0][0]).tobytes())).permutation(len(rows))

    def shuffled(line: Line) -> Line:
        if line.ice is None or line.ice_rows is None:
            return line
        own = numbers[np.searchsorted(rows, line.ice_rows)]
        return replace(line, ice=line.ice[np.argsort(own)], ice_rows=np.sort(own))

    return tuple(replace(panel, lines=tuple(map(shuffled, panel.lines))) for panel in panels)


def without_small_bins(diagnostics: Diagnostics) -> tuple[Diagnostics, int]:
    """Also how many bins were emptied. The mean outcome of a rare level's one row is that row's outcome."""
    blanks = {"rows": 0.0, "weight": 0.0} | dict.fromkeys(("observed", "lower", "upper", "predicted"), np.nan)

    def emptied(fit: Fit) -> Fit:
        hidden = _hidden(fit.rows)
        arrays: dict[str, Any] = {
            name: np.where(hidden, own, getattr(fit, name)) for name, own in blanks.items()
        }
        return replace(fit, **arrays)

    model = diagnostics.parts[0].fits[0].model
    fits = [fit for part in diagnostics.parts for fit in part.fits if fit.model == model]
    parts = tuple(replace(part, fits=tuple(map(emptied, part.fits))) for part in diagnostics.parts)
    return replace(diagnostics, parts=parts), sum(int(_hidden(fit.rows).sum()) for fit in fits)


def _hidden(rows: Floats) -> Bools:
    """Another feature's bins give the total, so the hidden bins must together have enough rows too."""
    hidden = (rows > 0) & (rows < FEWEST_ROWS)
    if 0 < rows[hidden].sum() < FEWEST_ROWS <= rows.max():
        hidden[np.where(rows < FEWEST_ROWS, np.inf, rows).argmin()] = True
    return hidden
