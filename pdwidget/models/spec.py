"""What a model takes and gives, as found from its predictions on a few rows."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.errors import listing
from pdwidget.common.scales import ALL_CAUSES, SCALES, Family, Quantity, Scale
from pdwidget.data.outcome import Outcome
from pdwidget.data.risk_sets import step_values, step_widths
from pdwidget.models.adapters.base import Adapter, in_row_order
from pdwidget.models.adapters.function import is_step_functions
from pdwidget.models.inputs import ModelInput
from pdwidget.models.links import IDENTITY, Link, Logit, Softmax, clipped_logodds
from pdwidget.models.predictions import Predictions, agree
from pdwidget.models.query import Query

_NO_CURVES = (
    "This model gives no survival curves. For the other scales, fit a forest with low_memory=False, "
    "Coxnet with fit_baseline_model=True or boosting with loss='coxph', or pass a function that returns "
    "survival functions."
)
_NO_PROBABILITIES = "This model gives no probabilities. CalibratedClassifierCV can add them."


@dataclass(frozen=True, eq=False)
class Spec:
    inputs: ModelInput
    family: Family
    quantities: frozenset[Quantity]
    targets: list[Any] = field(default_factory=list)  # the classes, the causes or the outputs
    has_classes: bool = False
    link: Link = IDENTITY  # only if its margins do give its predictions that way
    score_is_margin: bool = False
    times: Floats | None = None
    is_event_time: Bools | None = None
    quantiles: tuple[float, ...] = ()
    better: Literal["higher", "lower"] | None = None  # of a survival model's score
    remedy: str = ""  # how to get the family's other scales
    inverse: Callable[[Floats], Floats] | None = None  # the user's, from the model's output to the response
    auto: str | None = None  # the default scale, if it is not the family's first

    @property
    def scales(self) -> list[str]:
        names = [
            name
            for name, scale in self._scales.items()
            if scale.family in (self.family, None) and scale.quantity in self.quantities
        ]
        return sorted(names, key=lambda name: name != self.auto)

    def targets_on(self, scale: Scale) -> list[Any]:
        """With competing risks, every scale but the incidence is of all the causes together."""
        is_of_all = self.family == "survival" and self.targets and scale.quantity != "incidence"
        return [ALL_CAUSES] if is_of_all else self.targets

    @property
    def _scales(self) -> Mapping[str, Scale]:
        if self.inverse is None:
            return SCALES
        response = replace(SCALES["response"], transform=self.inverse, curved=True)
        return SCALES | {"response": response, "link": replace(SCALES["link"], quantity="response")}

    def scale(self, name: str) -> Scale:
        return self._scales[name]

    def overall(self, times: tuple[float, ...] = (), scale: str | None = None) -> Query:
        """A scale, by default the auto one, on every output. The last of two classes says all there is."""
        chosen = self.scale(scale or self.scales[0])
        count = max(1, len(self.targets_on(chosen)))
        outputs = (1,) if self.has_classes and count == 2 else tuple(range(count))
        return Query(chosen, outputs, times if chosen.timed else ())

    def read(self, own: Predictions, query: Query) -> Floats:
        """Rows by the query's width, from the model's own methods."""
        if isinstance(own.adapter, Composite):
            return own.adapter.answer(own.X, query)
        if query.quantity == "log_hazard":
            return query.transformed(own.adapter.log_hazards(own.X))
        read = {"regression": self._regression, "classification": self._classes, "survival": self._survival}
        return query.transformed(read[self.family](own, query))

    def _regression(self, own: Predictions, query: Query) -> Floats:
        return (own.margins if query.quantity == "margin" else own.numbers)[:, list(query.outputs)]

    def _classes(self, own: Predictions, query: Query) -> Floats:
        if query.quantity == "score" and self.score_is_margin:
            return own.through(Logit(), query)
        if query.quantity == "logodds" and self.link is not IDENTITY:
            return own.through(self.link, query)
        if "response" not in self.quantities or own.probabilities is None:
            labels = np.ravel(in_row_order(own.predictions))
            return np.column_stack([labels == self.targets[k] for k in query.outputs]).astype(float)
        shares = own.probabilities[:, list(query.outputs)]
        return clipped_logodds(shares) if query.quantity == "logodds" else shares

    def _survival(self, own: Predictions, query: Query) -> Floats:
        if query.quantity != "score" and (exact := own.adapter.on_times(own.X, query)) is not None:
            return exact
        if query.quantity in ("surv", "rmst") and own.survival:
            times, values = own.survival
            if query.quantity == "surv":
                return step_values(times, values, query.times, before=1)
            widths = step_widths(times, query.times)
            return widths[0] + values @ widths[1:]
        if query.quantity in ("cumhaz", "mortality") and own.hazard:
            times, values = own.hazard
            if query.quantity == "cumhaz":
                return step_values(times, values, query.times, before=0)
            return values[:, self.is_event_time].sum(axis=1, keepdims=True)
        return own.numbers


class Composite(Adapter):
    """A model that pdwidget makes from others. It states its spec, and answers any query."""

    def spec(self, inputs: ModelInput) -> Spec:
        raise NotImplementedError

    def answer(self, X: Any, query: Query) -> Floats:
        raise NotImplementedError


def spec_of(own: Predictions, inputs: ModelInput, outcome: Outcome | None) -> Spec:
    if isinstance(own.adapter, Composite):
        return own.adapter.spec(inputs)
    family = own.adapter.family or _family(own, outcome)
    if family == "survival":
        spec = _survival_spec(own, inputs)
    else:
        spec = (_class_spec if family == "classification" else _regression_spec)(own, inputs, outcome)
    if not (own.adapter.is_stock and own.adapter.has_proportional_hazards):
        return spec
    # Without curves or a risk score of the library's own, the relative hazard is all that it means.
    is_auto = not (own.survival or own.adapter.has_score)
    return replace(spec, quantities=spec.quantities | {"log_hazard"}, auto="hazard" if is_auto else None)


def _family(own: Predictions, outcome: Outcome | None) -> Family:
    """One number per row could be the probability of either class, so it stays a plain prediction."""
    if is_step_functions(own.predictions):
        return "survival"
    if own.numbers.shape[1] == 1:
        return "survival" if outcome and outcome.could_be_survival else "regression"
    are_shares = (own.numbers >= 0).all() and agree(own.numbers.sum(axis=1), np.ones(own.rows))
    return "classification" if are_shares else "regression"


def _names_its_outputs(own: Predictions) -> bool:
    return own.adapter.family is None and isinstance(own.predictions, pd.DataFrame)


def _output_names(own: Predictions, count: int, outcome: Outcome | None) -> list[Hashable]:
    if _names_its_outputs(own):
        return list(own.predictions.columns.tolist())
    return outcome.names if outcome and outcome.names and len(outcome.names) == count else list(range(count))


def _confirmed_link(own: Predictions, scale: str, expected: Floats) -> Link:
    link = own.adapter.link
    if link is IDENTITY or not (own.adapter.has_margins and own.adapter.link_is_trusted):
        return IDENTITY
    query = Query(SCALES[scale], tuple(range(expected.shape[1])))
    return link if agree(own.through(link, query), expected) else IDENTITY


def _regression_spec(own: Predictions, inputs: ModelInput, outcome: Outcome | None) -> Spec:
    count, is_for_classes = own.numbers.shape[1], isinstance(own.adapter.link, Logit | Softmax)
    link = IDENTITY if is_for_classes else _confirmed_link(own, "response", own.numbers)
    quantities: set[Quantity] = {"score"} if own.adapter.only_scores else {"response", "score"}
    if link is not IDENTITY:
        quantities.add("margin")
    quantiles = tuple(own.adapter.quantiles) if len(own.adapter.quantiles) == count else ()
    targets = list(quantiles or _output_names(own, count, outcome)) if count > 1 else []
    return Spec(inputs, "regression", frozenset(quantities), targets, link=link, quantiles=quantiles)


def _class_spec(own: Predictions, inputs: ModelInput, outcome: Outcome | None) -> Spec:
    classes, shares = own.adapter.classes, own.probabilities
    count = shares.shape[1] if shares is not None else len(classes or [])
    several_labels = outcome is not None and outcome.frame.shape[1] == count > 1
    if classes is None and outcome and not several_labels and len(outcome.labels) == count:
        classes = None if _names_its_outputs(own) else outcome.labels
    exclusive = shares is None or agree(shares.sum(axis=1), np.ones(own.rows))
    has_classes = not several_labels and (exclusive or (classes is not None and count > 2))
    is_named = classes and has_classes and len(classes) == count
    targets = list(classes or []) if is_named else _output_names(own, count, outcome)
    has_margins = own.adapter.has_margins and own.margins.shape[1] in (count, 1 if count == 2 else count)
    spec = Spec(inputs, "classification", frozenset(["score"]), targets, has_classes, IDENTITY, has_margins)
    if shares is None:
        return replace(spec, remedy=_NO_PROBABILITIES)
    link = _confirmed_link(own, "prob", shares) if has_margins else IDENTITY
    return replace(spec, quantities=frozenset(["response", "logodds", "score"]), link=link)


def _survival_spec(own: Predictions, inputs: ModelInput) -> Spec:
    adapter, risk = own.adapter, own.adapter.scores_risk
    better: Any = None if risk is None else "lower" if risk else "higher"
    if not own.survival:
        remedy = adapter.no_curves or _NO_CURVES
        return Spec(inputs, "survival", frozenset(["score"]), better=better, remedy=remedy)
    quantities: set[Quantity] = {"surv", "rmst"}
    times = np.asarray(own.survival[0], dtype=float)
    if adapter.causes:
        return Spec(inputs, "survival", frozenset([*quantities, "incidence"]), adapter.causes, times=times)
    if adapter.has_score:
        quantities.add("score")
    is_event_time = adapter.event_times
    if (adapter.scores_mortality and is_event_time is not None) or own.hazard:
        quantities |= {"cumhaz", "mortality"}
        if is_event_time is None and own.hazard:
            is_event_time = np.diff(own.hazard[1], axis=1, prepend=0).max(axis=0) > 0
    return Spec(
        inputs, "survival", frozenset(quantities), times=times, is_event_time=is_event_time, better=better
    )


def in_common(named: Mapping[Any, Spec], otherwise: str = "cannot share a y axis") -> Spec:
    """The first model's spec, cut to what all of the models give."""
    (first_name, first), *others = named.items()
    for name, other in others:
        if (other.family, other.targets) != (first.family, first.targets):
            kinds = [
                own.family + (f" of {listing(own.targets)}" if own.targets else "") for own in (first, other)
            ]
            raise ValueError(f"model: {first_name!r} ({kinds[0]}) and {name!r} ({kinds[1]}) {otherwise}.")
        timed = [own.times for own in (first, other) if own.times is not None]
        first = replace(
            first,
            quantities=first.quantities & other.quantities,
            times=min(timed, key=lambda times: times[-1]) if len(timed) == 2 else None,
            better=first.better if first.better == other.better else None,
            quantiles=first.quantiles if first.quantiles == other.quantiles else (),
            remedy=first.remedy or other.remedy,
            auto=first.auto or other.auto,
        )
    if not first.scales:
        raise ValueError(f"model: {listing(named)} have no scale in common.")
    return first
