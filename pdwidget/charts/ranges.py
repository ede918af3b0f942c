"""The y range that fits what is drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdwidget.charts.panel import Line, Panel
from pdwidget.common.arrays import Floats
from pdwidget.common.errors import check_number

Range = tuple[float, float]

# The rug and the counts sit in the lower margin.
LOWER_MARGIN, UPPER_MARGIN = 0.12, 0.05
FEW_ROWS = 10


def checked_range(y_range: Any, log: bool = False) -> Range:
    try:
        low, high = y_range
    except (TypeError, ValueError):
        raise TypeError(f"y_range must be (low, high) or None, not {y_range!r}.") from None
    check_number("y_range", low)
    check_number("y_range", high)
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"y_range must be two finite numbers, the lower first, not {y_range!r}.")
    if log and low <= 0:
        raise ValueError(f"y_range must lie above 0, because a ratio has a log axis, not {y_range!r}.")
    return float(low), float(high)


def to_axis(values: Any, log: bool) -> Floats:
    """In the units in which the axis is even."""
    if not log:
        return np.asarray(values)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(values)


def from_axis(ends: Range, log: bool) -> Range:
    low, high = np.exp(np.clip(ends, -700, 700)).tolist() if log else ends
    return float(low), float(high)


def _logged(panel: Panel) -> Panel:
    def logs(line: Line) -> dict[str, Any]:
        parts = {name: getattr(line, name) for name in ("estimate", "lower", "upper", "ice")}
        return {name: to_axis(part, True) for name, part in parts.items() if part is not None}

    return replace(panel, lines=tuple(replace(line, **logs(line)) for line in panel.lines), is_ratio=False)


def fitted(panels: Sequence[Panel], also: Iterable[Floats] = ()) -> Range:
    """All of each curve and band, and the bulk of the ICE lines: a few extreme ones run off the panel."""
    if any(panel.is_ratio for panel in panels):
        return from_axis(fitted([*map(_logged, panels)], [to_axis(own, True) for own in also]), True)
    lines = [line for panel in panels for line in panel.lines]
    whole = finite([*(part for line in lines for part in (line.estimate, line.lower, line.upper)), *also])
    seen = [panel.observed for panel in panels if panel.observed]
    if len(whole := finite([whole, *(own.estimate for own in seen)])):
        # The wide interval of a small bin runs off the panel, and does not flatten the rest.
        ends, room = (
            finite([end[own.count >= FEW_ROWS] for own in seen for end in (own.lower, own.upper)]),
            np.ptp(whole) / 4,
        )
        whole = np.append(whole, ends.clip(whole.min() - room, whole.max() + room))
    ice = finite([line.ice for line in lines])
    if len(ice):
        least, low, first, third, high, most = np.quantile(ice, [0, 0.05, 0.25, 0.75, 0.95, 1])
        fence = 1.5 * (third - first)
        # Lines that fan out at one end are few among all the values, and yet are the bulk at that point.
        fans = [
            np.quantile(own.ice, [0.1, 0.9], axis=0) for own in lines if own.ice is not None and len(own.ice)
        ]
        whole = finite([whole, *fans])
        whole = np.append(whole, np.clip([min(low, first - fence), max(high, third + fence)], least, most))
    return with_margins(whole.min(), whole.max()) if len(whole) else (0.0, 1.0)


def held(previous: Range, panels: Sequence[Panel], bounds: Range) -> Range:
    """The range during a drag: as it was, or else once much wider, so that no curve leaves the panel."""
    means = finite([line.estimate for panel in panels for line in panel.lines])
    if not len(means) or (previous[0] <= means.min() and means.max() <= previous[1]):
        return previous
    if any(panel.is_ratio for panel in panels):
        low, high = to_axis(previous, True)
        return from_axis(held((low, high), [*map(_logged, panels)], (-np.inf, np.inf)), True)
    if np.isfinite(bounds).all():
        return with_margins(*bounds)
    low, high = min(previous[0], means.min()), max(previous[1], means.max())
    return with_margins(max(2 * low - high, min(bounds[0], low)), 2 * high - low)


def with_margins(low: float, high: float) -> Range:
    size = max(abs(low), abs(high))
    # A flat curve's rounding errors must not be blown up to fill the panel.
    if high - low <= 1e-12 * size:
        low, high = low - (0.1 * size or 1), high + (0.1 * size or 1)
    return float(low - LOWER_MARGIN * (high - low)), float(high + UPPER_MARGIN * (high - low))


def finite(arrays: Sequence[Floats | None]) -> Floats:
    values = np.concatenate([[], *(np.ravel(array) for array in arrays if array is not None)])
    return values[np.isfinite(values)]
