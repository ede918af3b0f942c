"""What a diagnostic panel draws."""

from dataclasses import dataclass

from pdwidget.charts.panel import Axis
from pdwidget.common.arrays import Floats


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
