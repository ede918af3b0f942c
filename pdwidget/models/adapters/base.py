"""Any estimator that follows scikit-learn's conventions. Each library's adapter builds on this."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.scales import Family
from pdwidget.data.forms import ArrayForm, Form
from pdwidget.data.table import Table
from pdwidget.models.links import IDENTITY, Link
from pdwidget.models.routes.base import ParsedModel


def as_columns(values: Any) -> Floats:
    """Rows by outputs."""
    array = np.asarray(values, dtype=float)
    return array.reshape(len(array), -1)


class Adapter:
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    @property
    def kind(self) -> str:
        return type(self.estimator).__name__

    @property
    def parts(self) -> list[Any]:
        """If it only hands rows on to another model: any steps on the way, then that model."""
        return []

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
        if count is not None and count != len(table.names):
            raise ValueError(
                f"X has {len(table.names)} columns, but the model was fitted on {count}, and there are no "
                "names to match them by. Pass exactly the model's columns, in its order."
            )
        return table.positions_of(table.names, lambda name: name)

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

    # What it gives

    @property
    def family(self) -> Family | None:
        """None where only the predictions can tell."""
        if any(base.__module__.startswith("sksurv.") for base in type(self.estimator).__mro__):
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
    def link(self) -> Link:
        return IDENTITY

    @property
    def has_margins(self) -> bool:
        return hasattr(self.estimator, "decision_function")

    @property
    def scores_risk(self) -> bool | None:
        return getattr(self.estimator, "_predict_risk_score", True)

    @property
    def event_times(self) -> Bools | None:
        return getattr(self.estimator, "is_event_time_", None)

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

    # What is inside

    def parse(self, sample: Any) -> ParsedModel | None:
        """The model as arrays, for a fast route. `sample` is a few rows as the estimator gets them."""
        return None

    @property
    def has_gains(self) -> bool:
        return False

    def gains(self) -> Floats:
        """The decrease in impurity, by input column. A forest has a row per tree; a booster has one row."""
        raise NotImplementedError

    # How it is fitted again

    has_lost_parameters = False

    def unfitted(self, seed: int) -> tuple[Any, dict[str, Any]]:
        """A copy to fit, and the keywords for its `fit`."""
        return reseeded(self.estimator, seed), {}


class Wrapper(Adapter):
    """It gives the predictions of its `estimator` unchanged."""

    @property
    def parts(self) -> list[Any]:
        return [vars(self.estimator).get("estimator_", self.estimator.estimator)]


def stacked_steps(functions: Any) -> tuple[Floats, Floats]:
    """From scikit-survival's step functions."""
    return functions[0].x, np.array([function.a * function.y + function.b for function in functions])


def reseeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy with its own seed, on one thread, because refits run side by side."""
    from sklearn.base import clone

    copy = clone(estimator)
    changes: dict[str, Any] = {}
    for name, value in copy.get_params().items():
        own_name = name.rpartition("__")[2]
        if own_name == "random_state" and not isinstance(value, str):
            changes[name] = seed
        elif own_name == "n_jobs" and isinstance(value, int):
            changes[name] = 1
    return copy.set_params(**changes) if changes else copy
