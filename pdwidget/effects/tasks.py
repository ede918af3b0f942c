"""What a curve method or a ranking is given, and what a ranking gives back."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.methods import Method, Ranking
from pdwidget.data.column import Column
from pdwidget.data.grid import Grid
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows, generator
from pdwidget.models.model import Model
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Outputs, Query


def module_of(entry: Method | Ranking) -> ModuleType:
    return import_module(f"{__package__}.{entry.module}")


@dataclass(frozen=True, eq=False)
class CurveTask:
    """`curves(task, grids)` gives an array of points by the query's width for each grid."""

    method: str
    query: Query
    cut: float | None
    # Of the user's fit or of a refit, and of one group if there are groups:
    predictor: Predictor
    rows: Rows
    ice: Callable[[Grid, Query], Floats]  # of those rows, perhaps from a cache
    # The same for every fit and group:
    sample: Rows
    features: list[Column]
    ranked: Callable[[], list[Column]]  # the features by effect
    cached: Callable[[Hashable, Callable[[], Any]], Any]
    seed: int


@dataclass(frozen=True, eq=False)
class Scores:
    """In the order of the task's features. Higher is better."""

    values: Floats
    errors: Floats  # NaN where there are none
    unit: str
    selected: Bools | None = None


@dataclass(frozen=True, eq=False)
class RankingTask:
    """`scores(task)` gives `Scores`. Its lists have an entry for each model that is compared."""

    method: str
    query: Query  # the auto scale, at the default horizon, on every class
    outputs: Outputs
    models: list[Model]
    positions: list[list[int]]  # of the table's columns that each model takes
    predictors: Callable[[], list[Predictor]]  # reads the models, which `why_not` should not wait for
    rows: Rows
    features: list[Column]
    given_outcome: Outcome | None
    seed: int
    n_jobs: int | None

    @property
    def outcome(self) -> Outcome:
        if self.given_outcome is None:
            raise ValueError(self.why_no_outcome())
        return self.given_outcome

    def why_no_outcome(self, *, several: bool = False) -> str | None:
        """For a ranking that needs y. `several` allows a y of more than one response."""
        if self.given_outcome is None:
            return f"The {self.method} ranking needs y. Pass it after X."
        if self.given_outcome.frame.shape[1] > 1 and self.outputs.family != "survival" and not several:
            return f"The {self.method} ranking needs one outcome."
        return None

    def generator(self, purpose: str) -> np.random.Generator:
        return generator(self.seed, purpose)

    def over_models(self, unit: str, score: Callable[[Predictor], tuple[Floats, Floats]]) -> Scores:
        """The mean of each model's values and errors."""
        values, errors = np.mean([score(predictor) for predictor in self.predictors()], axis=0)
        return Scores(values, errors, unit)
