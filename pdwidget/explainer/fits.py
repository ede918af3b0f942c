"""The user's own fit of a model, and its refits."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.cache import cached
from pdwidget.common.parallel import on_workers, single_threaded
from pdwidget.data.forms import take
from pdwidget.data.grid import Grid
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.sampling import generator
from pdwidget.data.table import Table
from pdwidget.inference.resampling import draw
from pdwidget.models.model import Model
from pdwidget.models.predictor import Predictor
from pdwidget.models.refit_function import RefitFunction
from pdwidget.models.selfcheck import SelfCheck
from pdwidget.models.spec import Spec


@dataclass(frozen=True, eq=False)
class Fit:
    """On a fast route it holds the model's arrays, and not the model, so a refit is light to send back."""

    predictor: Predictor
    draws: Ints | None = None  # for a refit, how often it drew each row of X
    unseen: dict[Hashable, Floats] = field(default_factory=dict)  # by feature: levels or NaN never met

    def rows_in(self, sample: Rows) -> Rows:
        """A refit is averaged over the rows that it drew, so that a band includes the sample's own error."""
        if self.draws is None:
            return sample
        counts = self.draws[sample.positions]
        return cached((self, sample), lambda: sample[np.repeat(np.arange(len(sample)), counts)])

    def knows(self, grid: Grid) -> Bools:
        unseen = self.unseen.get(grid.feature.name, np.empty(0))
        return ~(np.isin(grid.numbers, unseen) | (np.isnan(grid.numbers) & np.isnan(unseen).any()))


@dataclass(frozen=True, eq=False)
class Training:
    """All the rows, for refitting."""

    table: Table
    outcome: Outcome
    weights: Floats | None
    seed: int


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to fit one model again."""

    model: Model
    selfcheck: SelfCheck
    function: RefitFunction | None

    @property
    def outputs(self) -> Spec:
        return self.selfcheck.spec

    def strata(self, outcome: Outcome) -> Ints:
        if self.outputs.family == "survival":
            return outcome.survival[0].astype(np.intp)
        if outcome.frame.shape[1] == 1 and (self.outputs.has_classes or len(outcome.labels) == 2):
            return outcome.places
        return np.zeros(len(outcome.frame), np.intp)

    def check(self, outcome: Outcome) -> None:
        """A y that does not suit the model is an error, and not a failed refit. `refit=` may take any y."""
        self.strata(outcome)
        if self.function is None and self.outputs.has_classes:
            outcome.codes(self.outputs.targets)
        elif self.function is None and self.outputs.family == "regression":
            outcome.responses(max(1, len(self.outputs.targets)))

    def fitted(self, training: Training, rows: Rows, seed: int) -> Model:
        outcome, drawn = training.outcome, rows.positions
        if self.function is None:
            y = outcome.for_fitting(self.outputs.family, drawn)
            return self.model.refitted(self.outputs.inputs(rows.frame()), y, rows.weights, seed)
        y = take(outcome.source, drawn)
        y = y.reset_index(drop=True) if hasattr(y, "reset_index") else y
        return self.function(training.table.form.restore(rows.frame()), y, rows.weights)


def refit_many(
    training: Training, recipe: Recipe, kind: str, numbers: range, n_jobs: int | None
) -> Iterator[Fit | str]:
    """Each refit in turn, or the reason that it failed."""
    recipe.check(training.outcome)
    return on_workers(_refit, [training, recipe], [(kind, number) for number in numbers], n_jobs)


def _refit(training: Training, recipe: Recipe, task: tuple[str, int]) -> Fit | str:
    table, rng = training.table, generator(training.seed, *task)
    drawn = draw(task[0], recipe.strata(training.outcome), rng)
    rows = Rows.of(table.frame, weights=training.weights)[drawn]
    try:
        with single_threaded():
            model = recipe.fitted(training, rows, int(rng.integers(2**31 - 1)))
            predictor = recipe.selfcheck.for_refit(model, table, rows)
    except Exception as error:  # noqa: BLE001 - a failed refit is counted, and too many are an error
        # XGBoost appends its C++ stack trace.
        return f"{type(error).__name__}: {error}".partition("\nStack trace")[0]
    outputs = predictor.spec
    if (outputs.family, len(outputs.targets)) != (recipe.outputs.family, len(recipe.outputs.targets)):
        return f"the refit gives {_described(outputs)}, but the model {_described(recipe.outputs)}"
    draws = np.bincount(drawn, minlength=len(table)).astype(np.uint8)
    return Fit(predictor, draws, _unseen(table, predictor.positions, drawn))


def _described(outputs: Spec) -> str:
    if outputs.family == "survival":
        return "a survival prediction"
    if not outputs.targets:
        return "one number"
    return f"{len(outputs.targets)} {'classes' if outputs.has_classes else 'outputs'}"


def _unseen(table: Table, positions: list[int], drawn: Ints) -> dict[Hashable, Floats]:
    unseen, taken = {}, set(positions)
    for feature in (own for own in table.features if not taken.isdisjoint(own.positions)):
        if feature.why_no_panel is None and (feature.categorical or feature.missing_count):
            met = feature.numbers(drawn)
            levels = (
                np.setdiff1d(np.arange(len(feature.levels.values)), met)
                if feature.categorical
                else np.empty(0)
            )
            unseen[feature.name] = np.append(levels, [] if np.isnan(met).any() else np.nan)
    return unseen
