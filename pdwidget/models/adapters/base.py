"""What pdwidget asks of a model. The defaults follow scikit-learn's conventions and promise nothing."""

from collections.abc import Hashable, Sequence
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.scales import Family
from pdwidget.data.forms import ArrayForm, Form
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.models.estimators import (
    PASS_REFIT,
    can_clone,
    copied,
    is_a,
    library_of,
    parameters,
    reseeded,
    scaled_penalties,
    why_frozen,
)
from pdwidget.models.inputs import ModelInput
from pdwidget.models.links import IDENTITY, Link
from pdwidget.models.query import Query
from pdwidget.models.recorded import Covariance, Recorded
from pdwidget.models.routes.base import ParsedModel, Route


def in_row_order(values: Any) -> Any:
    """A model gets rows labelled from 0 up. It may return them sorted, as lifelines does by stratum."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    labels = values.index
    # A named index is a column of X, such as an ID, and not those labels.
    if labels.name is None and labels.inferred_type == "integer" and not labels.is_monotonic_increasing:
        order = np.argsort(labels.to_numpy())
        if np.array_equal(labels[order], np.arange(len(labels))):
            return values.iloc[order]
    return values


def as_columns(values: Any) -> Floats:
    """Rows by outputs."""
    array = np.asarray(in_row_order(values), dtype=float)
    return array.reshape(len(array), -1)


class Adapter:
    """
    `is_stock` says that the model predicts with its library's code alone. If not, as with a subclass that
    overrides `predict`, it is only ever called: it is not taken apart, parsed, copied or shared by threads.
    """

    def __init__(self, estimator: Any, *, is_stock: bool = False) -> None:
        self.estimator, self.is_stock = estimator, is_stock

    @property
    def kind(self) -> str:
        return type(self.estimator).__name__

    def is_a(self, *names: str) -> bool:
        return is_a(self.estimator, *names)

    @property
    def is_fitted(self) -> bool:
        return True

    # What its library's own classes can do

    thread_safe = False
    copyable = False
    rowwise = False  # a row's prediction cannot depend on its batch, as it can with a formula's `x.mean()`

    @property
    def can_copy(self) -> bool:
        return self.copyable and self.is_stock

    def copy(self) -> Any:
        """The estimator as it is now, which a later fit of the original leaves alone."""
        return copied(self.estimator)

    # The models inside it

    models: Sequence[Any] = ()  # the whole `Model`s that it joins

    @property
    def parts(self) -> list[Any]:
        """If it only hands rows on to another model: any steps on the way, then that model."""
        return []

    @property
    def members(self) -> list[Any]:
        """The models and steps that it holds, at any depth. It is thread-safe only if they all are."""
        return [value for value in parameters(self.estimator).values() if hasattr(value, "fit")]

    # What it takes

    @property
    def column_names(self) -> list[Hashable] | None:
        names = getattr(self.estimator, "feature_names_in_", None)
        return None if names is None else list(names)

    @property
    def column_count(self) -> int | None:
        return getattr(self.estimator, "n_features_in_", None)

    @staticmethod
    def spelling(name: Hashable) -> str:
        """A column's name as the library stores it."""
        return str(name)

    def positions(self, table: Table) -> list[int]:
        """Where its columns are in the table: by name if it has names, and else all of them, in order."""
        names, count = self.column_names, self.column_count
        if names is not None and table.form.named:
            return table.positions_of(names, self.spelling)
        if count is None:
            return table.positions_of(table.names, lambda name: name)
        if not (found := table.in_order(count)):
            raise ValueError(
                f"X has {len(table.names)} columns, but the model was fitted on {count}, and there are no "
                "names to match them by. Pass exactly the model's columns, in its order."
            )
        return found

    def forms(self, table: Table) -> list[Form]:
        """The kinds of table that it may have been fitted on, the likeliest first."""
        if self.column_names is not None:
            forms = [table.form, Form()] if table.form.named else [Form()]
        elif self.column_count is not None and all(isinstance(name, str) for name in table.names):
            # scikit-learn would have kept such names, had it seen them.
            forms = [ArrayForm(), table.form, Form()] if table.form.named else [table.form]
        else:
            forms = [table.form, Form(), ArrayForm()]
        kinds = [type(form) for form in forms]
        return [form for place, form in enumerate(forms) if kinds.index(type(form)) == place]

    def column_types(self, columns: list[pd.Series]) -> dict[int, Any]:
        """By position, the columns that need another type before the model takes them."""
        return {}

    def recorded(self, table: Table) -> Recorded | None:
        """What it knows about these rows, if it has a formula or keeps its data."""
        return None

    def bound(self, table: Table, rows: Rows, outcome: Outcome | None, inputs: ModelInput) -> "Adapter":
        """Before its first prediction: another adapter, if it has to learn something from the data."""
        return self

    # What it gives

    no_curves = ""  # for an error: how to get survival curves, where the usual advice does not apply

    @property
    def family(self) -> Family | None:
        """None where only the predictions can tell."""
        if any(library_of(base) == "sksurv" for base in type(self.estimator).__mro__):
            return "survival"
        if hasattr(self.estimator, "predict_survival_function"):
            return "survival"
        has_classes = hasattr(self.estimator, "classes_") or hasattr(self.estimator, "predict_proba")
        return "classification" if has_classes else "regression"

    @property
    def classes(self) -> list[Any] | None:
        """None for a model of several labels at once, or one that does not name its classes."""
        classes = getattr(self.estimator, "classes_", None)
        if classes is None or not len(classes) or np.ndim(classes[0]):
            return None
        return list(np.asarray(classes).tolist())

    @property
    def causes(self) -> list[Any]:
        """Of a model of competing risks. `on_times` gives their incidences."""
        return []

    @property
    def quantiles(self) -> list[float]:
        """For a quantile regression, that of each output."""
        return []

    @property
    def link_is_trusted(self) -> bool:
        return self.is_stock

    @property
    def link(self) -> Link:
        return IDENTITY

    @property
    def has_margins(self) -> bool:
        return hasattr(self.estimator, "decision_function")

    @property
    def only_scores(self) -> bool:
        """Whether `predict` gives a score that is no estimate of y."""
        return False

    @property
    def note(self) -> str:
        """For a caption: what its predictions assume."""
        return ""

    @property
    def has_score(self) -> bool:
        """Whether a model with survival curves also gives one number for each row."""
        return self.family is not None and hasattr(self.estimator, "predict")

    @property
    def has_proportional_hazards(self) -> bool:
        return False

    scores_mortality = False

    @property
    def scores_risk(self) -> bool | None:
        return getattr(self.estimator, "_predict_risk_score", True)

    @property
    def event_times(self) -> Bools | None:
        return getattr(self.estimator, "is_event_time_", None)

    def per_unit(self) -> "Adapter":
        """As it predicts with an offset of zero, which most libraries assume when they are given none."""
        return self

    @property
    def default_offset(self) -> float:
        """What its library adds to the margin when it is given no offset."""
        return 0

    def predict(self, X: Any) -> Any:
        return self.estimator.predict(X)

    def probabilities(self, X: Any) -> Floats | None:
        if not hasattr(self.estimator, "predict_proba"):
            return None
        shares = self.estimator.predict_proba(X)
        if isinstance(shares, list) and np.ndim(shares[0]) == 2:
            return np.column_stack([of_label[:, -1] for of_label in shares])
        return as_columns(shares)

    def margins(self, X: Any) -> Floats:
        return as_columns(self.estimator.decision_function(X))

    def log_hazards(self, X: Any) -> Floats:
        """Relative ones, if it has proportional hazards. They are the first of its link's margins."""
        return as_columns(self.predict(X))

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats] | None:
        """The times, and rows by times, from `predict_survival_function` or its like; None if it has none."""
        if not hasattr(self.estimator, method):
            return None
        if hasattr(self.estimator, "unique_times_"):
            return self.estimator.unique_times_, getattr(self.estimator, method)(X, return_array=True)
        functions = getattr(self.estimator, method)(X)
        if isinstance(functions, pd.DataFrame):
            raise TypeError(
                f"{method} gives a table, not scikit-survival's step functions. Pass a function "
                "instead, such as lambda rows: model.predict_survival_function(rows, times=[365]).iloc[0]."
            )
        return stacked_steps(functions)

    def on_times(self, X: Any, query: Query) -> Floats | None:
        """A survival quantity, rows by the query's width, where the model's curves are not step functions."""
        return None

    # What is inside

    def parse(self, sample: Any) -> ParsedModel | None:
        """
        The model as arrays, for a fast route, or None. `sample` is a few rows as the estimator gets them.
        It may raise, and the self-check compares what it returns with the model.
        """
        return None

    def route(self) -> Route | None:
        """Of one that joins whole `models`: through their own routes."""
        return None

    @property
    def covariance(self) -> Covariance | None:
        """Of an unpenalised regression that `parse` reads into a `Linear`."""
        return None

    @property
    def has_gains(self) -> bool:
        return False

    def gains(self) -> Floats:
        """The decrease in impurity, by input column. A forest has a row per tree; a booster has one row."""
        raise NotImplementedError

    # How it is fitted again

    offset_keyword: str | None = None  # of `fit`
    has_lost_parameters = False

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return parameters(self.estimator)

    @property
    def takes_weights(self) -> bool:
        takes = signature(self.estimator.fit).parameters.values()
        return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in takes)

    @property
    def why_no_weights(self) -> str:
        return f"{self.kind}.fit takes no sample_weight, which its refits need. {PASS_REFIT}"

    @property
    def takes_offset(self) -> bool:
        return self.offset_keyword is not None

    @property
    def why_no_refit(self) -> str | None:
        if not can_clone(self.estimator):
            what = "A function" if self.family is None else f"This {self.kind}"
            return f"{what} cannot be fitted again from its parameters. {PASS_REFIT}"
        if self.has_lost_parameters:
            return f"This {self.kind} was read from a file that lacks its parameters. {PASS_REFIT}"
        return why_frozen(self.estimator)

    def for_share(self, share: float) -> "Adapter":
        """
        To fit on this share of the rows. A penalty beside a loss that is summed over rows would shrink that
        fit more than the model's, so it is scaled down with them.
        """
        if not (changes := scaled_penalties(self.estimator, self.hyperparameters, share)):
            return self
        return type(self)(reseeded(self.estimator, None).set_params(**changes), is_stock=self.is_stock)

    def refit(
        self, X: Any, y: Any, *, weights: Floats | None, offset: Floats | None, seed: int | None
    ) -> Any:
        """A new model from the same learner. `offset` is on the link scale. No seed keeps the model's own."""
        model, options = self.unfitted(seed)
        if weights is not None:
            options["sample_weight"] = weights
        if offset is not None:
            options[str(self.offset_keyword)] = offset
        model.fit(X, y, **options)
        return model

    def unfitted(self, seed: int | None) -> tuple[Any, dict[str, Any]]:
        """For the default `refit`: a copy to fit, and the keywords for its `fit`."""
        return reseeded(self.estimator, seed), {}


class Estimator(Adapter):
    """Of scikit-learn, or of a library that is built on it."""

    thread_safe = True
    copyable = True
    rowwise = True

    @property
    def is_fitted(self) -> bool:
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            if hasattr(self.estimator, "fit"):
                check_is_fitted(self.estimator)
        except NotFittedError:
            return False
        return True


class Wrapper(Estimator):
    """It gives the predictions of its `estimator` unchanged."""

    @property
    def parts(self) -> list[Any]:
        return [vars(self.estimator).get("estimator_", self.estimator.estimator)]


def stacked_steps(functions: Any) -> tuple[Floats, Floats]:
    """From scikit-survival's step functions."""
    return functions[0].x, np.array([function.a * function.y + function.b for function in functions])
