"""How one model is fitted again on other rows. All of it can be sent to a worker."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.cache import Cache, cached, caching
from pdwidget.common.errors import listing
from pdwidget.common.forks import process_lock
from pdwidget.common.parallel import single_threaded
from pdwidget.data.cells import Cells
from pdwidget.data.dataset import Dataset
from pdwidget.data.feature import Feature
from pdwidget.data.forms import take
from pdwidget.data.grid import Grid
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.sampling import generator, sample
from pdwidget.data.table import Table
from pdwidget.inference.resampling import draw, draw_groups, reweighted, stretch
from pdwidget.models.adapters.regression import Regression
from pdwidget.models.competing_risks import with_causes_in_order
from pdwidget.models.joined import Joined
from pdwidget.models.model import Model, snapshot
from pdwidget.models.predictor import Predictor
from pdwidget.models.selfcheck import SelfCheck
from pdwidget.models.spec import Spec

T = TypeVar("T")
Task = tuple[str, int]  # a kind of band, or all the rows "given" or "shuffled"; and a number

COMPARED_ROWS = 300
OVERWRITES = (
    "the function fits one object again and again, so each refit overwrites the others. Have it make a new "
    "one, as clone(model).fit(X, y) does. If that object is your own model, fit it on all of X again"
)


@dataclass(frozen=True, eq=False)
class Refit:
    """On a fast route it holds the model's arrays, and not the model, so it is light to keep and to send."""

    kind: str
    number: int
    predictor: Predictor
    counts: Ints  # how often it drew each training row
    predictions: Floats | None = None  # if `refit=` made it: on the compared rows, when it was new

    def rows_in(self, sample: Rows, data: Dataset, training: Dataset, seed: int) -> Rows:
        """
        The rows of a sample of `data` that it is averaged over. They vary as its training rows do, so that
        a band includes the error of the mean. With `train=`, only the error of sampling X is left.
        """
        if training is data:
            return sample[np.repeat(np.arange(len(sample)), self.counts[sample.positions])]
        if not (left_out := data.share_left_out(sample)):
            return sample
        variance = left_out / stretch(self.kind, training) ** 2
        return reweighted(sample, variance, generator(seed, f"{self.kind} of X", self.number))

    def share_of_event_times(self, training: Dataset) -> float:
        """Of the training rows' distinct event times."""
        assert training.outcome is not None
        event, time = training.outcome.survival
        return len(np.unique(time[event & (self.counts > 0)])) / len(np.unique(time[event]))

    def points_met(self, grid: Grid, training: Dataset) -> Ints:
        """All but any level, or missing value, that its training rows lack."""
        if not (is_level := np.isnan(grid.numbers) | grid.feature.categorical).any():
            return np.arange(len(grid))
        met = cached((self, grid.feature), lambda: self._levels_met(grid.feature, training))
        return np.flatnonzero(~is_level | pd.Index(grid.numbers).isin(met))

    def _levels_met(self, feature: Feature, training: Dataset) -> Floats:
        numbers = training.numbers(feature)[self.counts > 0]
        return np.asarray(pd.unique(numbers if feature.categorical else numbers[np.isnan(numbers)]))


class RefitFunction:
    """
    The user's `refit=`, which may share objects between its calls. So within a process they take turns, and
    each model is copied before the next call can change it.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self._turn = function, process_lock()
        self._returned: WeakValueDictionary[int, Any] = WeakValueDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return RefitFunction, (self.function,)

    def __call__(self, X: Any, y: Any, **per_row: Any) -> Model:
        """The function gets those of `per_row` that it has a parameter for."""
        given = {name: values for name, values in per_row.items() if values is not None}
        taken = {
            name: values for name, values in given.items() if name in signature(self.function).parameters
        }
        with self._turn():
            model = Model.of(self.function(X, y, **taken))
            final = model.final.estimator
            final = getattr(final, "__self__", final)  # of a method, its object
            if id(final) in self._returned:
                raise ValueError(OVERWRITES)
            with suppress(TypeError):  # some objects take no weak reference
                self._returned[id(final)] = final
            return snapshot(model)


@dataclass(frozen=True, eq=False)
class Learner:
    model: Model
    function: RefitFunction | None  # without one, the model is cloned
    check: SelfCheck
    data: Dataset
    outcome: Outcome
    strata: Ints  # each row's class or event state
    compared: Rows  # on which fits are compared with the model
    seed: int
    arguments: Mapping[str, Any] = field(default_factory=dict)  # of the model's own fit, for each row

    def fit(self, task: Task) -> Refit:
        kind, rng, count = task[0], generator(self.seed, *task), len(self.data)
        drawn, groups = self._drawn(kind, rng)
        rows, seed = self.data.rows[drawn], int(rng.integers(2**31 - 1))
        exposure = None if self.data.exposure is None else self.data.exposure[drawn]
        if self.function is None:
            y = self.outcome.for_fitting(self.check.spec.family, drawn, self.check.spec.targets)
            X = self.check.spec.inputs(rows.frame())
            if isinstance(final := self.model.final, Regression | Joined) and self.arguments:
                own = {name: values[drawn] for name, values in self.arguments.items()}
                model = Model.of(final.refit_with(X, y, own))
            else:
                offset = None if exposure is None else np.log(exposure)
                model = self.model.for_share(len(drawn) / count) if kind == "subsample" else self.model
                model = model.refitted(X, y, rows.weights, None if kind == "given" else seed, offset)
        else:
            y, given = take(self.outcome.source, drawn), self.data.given
            y = y.reset_index(drop=True) if hasattr(y, "reset_index") else y
            X = given.form.restore(Rows.of(given.frame)[drawn].frame())
            model = self.function(X, y, sample_weight=rows.weights, groups=groups, exposure=exposure)
            model = with_causes_in_order(model, self.check.spec.targets)
        model = model if exposure is None else model.per_unit()
        predictor = self.check.for_refit(model, self.data.table, rows, self.outcome)
        if (found := _described(predictor.spec)) != (wanted := _described(self.check.spec)):
            raise ValueError(f"the refit gives {found}, but the model {wanted}")
        return Refit(*task, predictor, np.bincount(drawn, minlength=count).astype(np.uint8))

    def _drawn(self, kind: str, rng: np.random.Generator) -> tuple[Ints, Ints | None]:
        """The rows of one fit, and their groups."""
        groups, count = self.data.groups, len(self.data)
        if kind in ("given", "shuffled"):
            rows = np.arange(count) if kind == "given" else rng.permutation(count)
            return rows, None if groups is None else groups[rows]
        if groups is None:
            return draw(kind, self.strata, rng), None
        return draw_groups(kind, self.strata, groups, rng)

    def predictions(self, predictor: Predictor) -> Floats:
        """As `reproduction` takes them: on the auto scale, for every class, and at three times."""
        spec = self.check.spec
        times = () if spec.times is None else tuple(np.quantile(spec.times, [0.25, 0.5, 0.75]).tolist())
        found = replace(predictor, reference=None).predict(self.compared, spec.overall(times))
        return found.reshape(2, len(self.compared) // 2, -1)


def learner_of(
    model: Model, function: Callable[..., object] | None, check: SelfCheck, X: Table, data: Dataset, seed: int
) -> Learner:
    """A y that does not suit the model is an error, and not a failed refit. `refit=` may take any y."""
    spec, outcome = check.spec, data.outcome
    assert outcome is not None
    if function is None and spec.has_classes:
        outcome.codes(spec.targets)
    elif function is None and spec.family == "regression":
        outcome.responses(max(1, len(spec.targets)))
    strata: Ints = np.zeros(len(data), np.intp)
    if spec.family == "survival":
        strata = outcome.events(spec.targets)[0]
    elif outcome.frame.shape[1] == 1 and (spec.has_classes or len(outcome.labels) == 2):
        strata = outcome.places
    real = sample(data.rows, COMPARED_ROWS, seed, "compared", by_weight=False)
    refit = RefitFunction(function) if function else None
    learner = Learner(check.model, refit, check, data, outcome, strata, _with_shuffled(real, X, seed), seed)
    try:
        learner.predictions(check.predictor)
    except Exception:  # noqa: BLE001 - it may take the logarithm of one column less another, say
        return replace(learner, compared=real[np.tile(np.arange(len(real)), 2)].detached())
    return learner


def _with_shuffled(real: Rows, X: Table, seed: int) -> Rows:
    rng = generator(seed, "shuffled features")
    shuffled: dict[int, Cells] = {}
    for feature in X.features:
        order = rng.permutation(len(real))
        shuffled |= {position: real.cells(position)[order] for position in feature.positions}
    return Rows.of(pd.concat([real.frame(), real.rebuilt(shuffled)], ignore_index=True))


def refit(learner: Learner, task: Task) -> Refit | str:
    """A refit, or the reason that it failed."""

    def make() -> Refit:
        made = learner.fit(task)
        if learner.function is not None:
            with suppress(Exception):  # it may never have met a level of the compared rows
                return replace(made, predictions=learner.predictions(made.predictor))
        return made

    return _or_reason(learner, make)


def predictions_of_fit(learner: Learner, task: Task) -> Floats | str:
    return _or_reason(learner, lambda: learner.predictions(learner.fit(task).predictor))


def _or_reason(learner: Learner, make: Callable[[], T]) -> T | str:
    """Clones are fitted side by side, and so get a thread each. Nothing about a fit's rows is cached."""
    try:
        with single_threaded() if learner.function is None else nullcontext(), caching(Cache()):
            return make()
    except Exception as error:  # noqa: BLE001 - a failed refit is counted, and too many are an error
        # XGBoost appends its C++ stack trace.
        return f"{type(error).__name__}: {error}".partition("\nStack trace")[0].rstrip(".")


def _described(spec: Spec) -> str:
    if spec.family == "survival":
        return f"the causes {listing(spec.targets)}" if spec.targets else "a survival prediction"
    if not spec.targets:
        return "one number"
    return f"{len(spec.targets)} {'classes' if spec.has_classes else 'outputs'}"
