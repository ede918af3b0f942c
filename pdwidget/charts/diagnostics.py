"""What a diagnostic panel draws, and those panels as a grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdwidget.charts.legend import CurveStyle, Key, key, nth
from pdwidget.charts.panel import Axis, Bars, Line, Observed, Panel
from pdwidget.charts.plot import drawable
from pdwidget.charts.theme import Theme
from pdwidget.common.arrays import Floats

CURVES = {"predicted": "Mean prediction", "partial": "Partial dependence"}
TABLES = {"X": "held-out rows", "train": "training rows"}


@dataclass(frozen=True, eq=False)
class Fit:
    """One model on one group of one table. Each array has a value for each bin."""

    data: str  # "X" or "train"
    model: str | None
    group: str | None
    partial: Floats
    rows: Floats
    weight: Floats
    observed: Floats
    lower: Floats
    upper: Floats
    predicted: Floats


@dataclass(frozen=True)
class Misfit:
    data: str
    model: str | None
    chi_square: float
    df: int
    p_value: float


@dataclass(frozen=True, eq=False)
class FeatureFit:
    axis: Axis  # a point for each bin
    ranges: tuple[str | None, ...]  # of the bins, in words
    fits: tuple[Fit, ...]
    misfits: tuple[Misfit, ...]


def panels_and_styles(
    parts: Sequence[FeatureFit], by: str | None, weight_name: str, theme: Theme
) -> tuple[tuple[Panel, ...], dict[Key, CurveStyle]]:
    """Colour tells models and groups apart, and dashes the two curves. Alone, those differ in colour too."""
    series = list(dict.fromkeys((fit.model, fit.group) for fit in parts[0].fits))
    tables = list(dict.fromkeys(fit.data for fit in parts[0].fits))
    # Only a quantile's observed value depends on the model.
    per_model = any(
        not np.array_equal(fit.observed, other.observed, equal_nan=True)
        for part in parts
        for fit in part.fits
        for other in part.fits
        if (fit.data, fit.group) == (other.data, other.group)
    )

    def named(*names: str | None) -> str:
        return " · ".join(filter(None, names))

    def whose(fit: Fit, with_model: bool) -> str | None:
        return named(fit.model if with_model else None, fit.group and f"{by}: {fit.group}") or None

    panels, styles = [], {}
    for part in parts:
        for table in tables:
            fits, lines = [fit for fit in part.fits if fit.data == table], []
            for at, fit in enumerate(fits):
                for pattern, (field, name) in enumerate(CURVES.items()):
                    label = drawable(named(name, whose(fit, True)))
                    counts = fit.rows.astype(int)
                    lines.append(
                        Line(getattr(fit, field), group=whose(fit, per_model), model=label, counts=counts)
                    )
                    is_alone = len(series) == 1
                    pattern += 0 if theme.in_colour and len(series) <= len(theme.palette) else 2 * at
                    styles[key(lines[-1])] = nth(label, pattern if is_alone else at, pattern, theme)
            seen = {whose(fit, per_model): fit for fit in fits}
            axis = part.axis
            if len(tables) > 1:
                axis = replace(axis, title=f"{axis.title} ({TABLES[table]})")
            weights = np.sum(list({fit.group: fit.weight for fit in fits}.values()), axis=0)
            drawn = tuple(line for line in lines if not np.isnan(line.estimate).all()) or tuple(lines)
            panels.append(Panel(axis, drawn, observed=_observed(axis, seen), bars=Bars(weight_name, weights)))
    return tuple(panels), styles


def _observed(axis: Axis, fits: dict[str | None, Fit]) -> Observed:
    fits = {name: fit for name, fit in fits.items() if fit.rows.any()}
    estimate, lower, upper, rows = (
        np.concatenate([[], *(getattr(fit, field) for fit in fits.values())])
        for field in ("observed", "lower", "upper", "rows")
    )
    groups = tuple(name for name in fits if name is not None for _ in axis.levels)
    values, levels = np.tile(axis.values, len(fits)), axis.levels * len(fits)
    return Observed(values, levels, estimate, lower, upper, rows.astype(int), groups)
