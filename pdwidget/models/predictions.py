"""What a final estimator itself says about some rows. Every other route is held to this."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.lazy import lazy
from pdwidget.common.scales import SCALES, Family, Quantity
from pdwidget.data.outcome import Outcome
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.adapters.function import is_step_functions
from pdwidget.models.links import IDENTITY, Link, Logit, Softmax, clipped_logodds
from pdwidget.models.query import Outputs, Query
from pdwidget.models.routes.base import SINGLE_PRECISION
from pdwidget.models.steps import step_values, step_widths

_NO_CURVES = (
    "This model gives no survival curves. For the other scales, fit a forest with low_memory=False, "
    "Coxnet with fit_baseline_model=True or boosting with loss='coxph', or pass a function that returns "
    "survival functions."
)
_NO_PROBABILITIES = "This model gives no probabilities. CalibratedClassifierCV can add them."


@dataclass(frozen=True, eq=False)
class Nature:
    """What a trial on a few rows showed about an estimator."""

    outputs: Outputs
    link: Link = IDENTITY  # only if its margins do give its predictions that way
    margin_scores: bool = False
    is_event_time: Bools | None = None


class Predictions:
    """Each of the estimator's methods is called at most once."""

    def __init__(self, estimator: Adapter, X: Any, rows: int) -> None:
        self.estimator, self.X, self.rows = estimator, X, rows

    @lazy
    def predictions(self) -> Any:
        predictions = self.estimator.predict(self.X)
        if not hasattr(predictions, "__len__") or len(predictions) != self.rows:
            raise ValueError(
                f"The model must return one prediction for each of the {self.rows:,} rows it gets."
            )
        return predictions

    @lazy
    def numbers(self) -> Floats:
        predictions = self.predictions
        try:
            return as_columns(predictions)
        except (TypeError, ValueError) as error:
            raise TypeError(
                "The model must return numbers. For a classifier, return probabilities."
            ) from error

    @lazy
    def probabilities(self) -> Floats | None:
        return self.estimator.probabilities(self.X)

    @lazy
    def margins(self) -> Floats:
        return self.estimator.margins(self.X)

    @lazy
    def survival(self) -> tuple[Floats, Floats] | None:
        return self.estimator.curves(self.X, "predict_survival_function")

    @lazy
    def hazard(self) -> tuple[Floats, Floats] | None:
        return self.estimator.curves(self.X, "predict_cumulative_hazard_function")

    def on(self, query: Query, nature: Nature) -> Floats:
        """Rows by the query's width."""
        read = {"regression": self._regression, "classification": self._classes, "survival": self._survival}
        return query.transformed(read[nature.outputs.family](query, nature))

    def _through(self, link: Link, query: Query) -> Floats:
        return link.readout(query, self.margins.shape[1])(self.margins.copy())

    def _regression(self, query: Query, nature: Nature) -> Floats:
        return (self.margins if query.quantity == "margin" else self.numbers)[:, list(query.outputs)]

    def _classes(self, query: Query, nature: Nature) -> Floats:
        if query.quantity == "score" and nature.margin_scores:
            return self._through(Logit(), query)
        if query.quantity == "logodds" and nature.link is not IDENTITY:
            return self._through(nature.link, query)
        if "response" not in nature.outputs.quantities or self.probabilities is None:
            labels = np.ravel(self.predictions)
            return np.column_stack([labels == nature.outputs.targets[k] for k in query.outputs]).astype(float)
        shares = self.probabilities[:, list(query.outputs)]
        return clipped_logodds(shares) if query.quantity == "logodds" else shares

    def _survival(self, query: Query, nature: Nature) -> Floats:
        if query.quantity in ("surv", "rmst") and self.survival:
            times, values = self.survival
            if query.quantity == "surv":
                return step_values(times, values, query.times, before=1)
            widths = step_widths(times, query.times)
            return widths[0] + values @ widths[1:]
        if query.quantity in ("cumhaz", "mortality") and self.hazard:
            times, values = self.hazard
            if query.quantity == "cumhaz":
                return step_values(times, values, query.times, before=0)
            return values[:, nature.is_event_time].sum(axis=1, keepdims=True)
        return self.numbers

    def nature(self, outcome: Outcome | None) -> Nature:
        family = self.estimator.family or self._family(outcome)
        if family == "survival":
            return self._survival_nature()
        return self._class_nature(outcome) if family == "classification" else self._regression_nature(outcome)

    def _family(self, outcome: Outcome | None) -> Family:
        """One number per row could be the probability of either class, so it stays a plain prediction."""
        if is_step_functions(self.predictions):
            return "survival"
        if self.numbers.shape[1] == 1:
            return "survival" if outcome and outcome.could_be_survival else "regression"
        are_shares = (self.numbers >= 0).all() and agree(self.numbers.sum(axis=1), np.ones(self.rows))
        return "classification" if are_shares else "regression"

    def _output_names(self, count: int, outcome: Outcome | None) -> list[Hashable]:
        if self.estimator.family is None and isinstance(self.predictions, pd.DataFrame):
            return list(self.predictions.columns.tolist())
        return (
            outcome.names if outcome and outcome.names and len(outcome.names) == count else list(range(count))
        )

    def _linked(self, scale: str, expected: Floats) -> Link:
        link = self.estimator.link
        if link is IDENTITY or not (self.estimator.has_margins and self.estimator.is_stock):
            return IDENTITY
        query = Query(SCALES[scale], tuple(range(expected.shape[1])))
        return link if agree(self._through(link, query), expected) else IDENTITY

    def _regression_nature(self, outcome: Outcome | None) -> Nature:
        count = self.numbers.shape[1]
        link = (
            IDENTITY
            if isinstance(self.estimator.link, Logit | Softmax)
            else self._linked("response", self.numbers)
        )
        quantities: set[Quantity] = (
            {"response", "score"} if link is IDENTITY else {"response", "score", "margin"}
        )
        if self.estimator.only_scores:
            quantities = {"score"}
        targets = self._output_names(count, outcome) if count > 1 else []
        return Nature(Outputs("regression", frozenset(quantities), targets), link)

    def _class_nature(self, outcome: Outcome | None) -> Nature:
        classes, shares = self.estimator.classes, self.probabilities
        count = shares.shape[1] if shares is not None else len(classes or [])
        several_labels = outcome is not None and outcome.frame.shape[1] == count > 1
        if classes is None and outcome and not several_labels and len(outcome.labels) == count:
            named_by_function = self.estimator.family is None and isinstance(self.predictions, pd.DataFrame)
            classes = None if named_by_function else outcome.labels
        exclusive = shares is None or agree(shares.sum(axis=1), np.ones(self.rows))
        has_classes = not several_labels and (exclusive or (classes is not None and count > 2))
        targets = (
            classes
            if classes and has_classes and len(classes) == count
            else self._output_names(count, outcome)
        )
        margin_scores = self.estimator.has_margins and self.margins.shape[1] in (
            count,
            1 if count == 2 else count,
        )
        if shares is None:
            outputs = Outputs(
                "classification", frozenset(["score"]), targets, has_classes, remedy=_NO_PROBABILITIES
            )
            return Nature(outputs, margin_scores=margin_scores)
        outputs = Outputs("classification", frozenset(["response", "logodds", "score"]), targets, has_classes)
        return Nature(outputs, self._linked("prob", shares) if margin_scores else IDENTITY, margin_scores)

    def _survival_nature(self) -> Nature:
        risk = self.estimator.scores_risk
        better: Any = None if risk is None else "lower" if risk else "higher"
        quantities: set[Quantity] = set()
        if not self.survival or (self.estimator.family and hasattr(self.estimator.estimator, "predict")):
            quantities.add("score")
        if not self.survival:
            return Nature(Outputs("survival", frozenset(quantities), [], better=better, remedy=_NO_CURVES))
        quantities |= {"surv", "rmst"}
        is_event_time = self.estimator.event_times
        if self.hazard:
            quantities |= {"cumhaz", "mortality"}
            if is_event_time is None:
                is_event_time = np.diff(self.hazard[1], axis=1, prepend=0).max(axis=0) > 0
        times = np.asarray(self.survival[0], dtype=float)
        outputs = Outputs("survival", frozenset(quantities), [], times=times, better=better)
        return Nature(outputs, is_event_time=is_event_time)


def agree(found: Floats, expected: Floats, tolerance: float = SINGLE_PRECISION) -> bool:
    """Relative to the largest expected value, so that units do not matter."""
    if found.shape != expected.shape or not np.isfinite(expected).all():
        return False
    return bool((np.abs(found - expected) <= tolerance * np.abs(expected).max()).all())
