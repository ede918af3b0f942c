"""Partial dependence (Friedman 2001): the mean prediction with the feature set to each value."""

from collections.abc import Sequence

from pdwidget.common.arrays import Floats
from pdwidget.data.grid import Grid
from pdwidget.effects.tasks import CurveTask


def curves(task: CurveTask, grids: Sequence[Grid]) -> list[Floats]:
    return task.predictor.mean(task.rows, [grid.sweep for grid in grids], task.query)
