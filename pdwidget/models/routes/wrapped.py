"""The route of a wrapper, such as a calibrated classifier: its own function of its members' routes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.scales import Quantity
from pdwidget.models.adapters.wrappers import ROUNDING, Combination, Combiner
from pdwidget.models.links import IDENTITY, clipped_logodds
from pdwidget.models.model import Model
from pdwidget.models.query import Query
from pdwidget.models.routes.base import Route
from pdwidget.models.routes.batched import BatchedRoute
from pdwidget.models.routes.combined import CombinedRoute, Plan
from pdwidget.models.spec import Derived, Spec

Checked = tuple[Spec, Route]


def wrapper_routes(model: Model, spec: Spec, checked: Callable[[Model], Checked]) -> list[Route]:
    """`checked` runs the self-check on a member."""
    wrapper = model.final
    if isinstance(wrapper, Derived):
        return [] if model.steps else [wrapper.route()]
    if not (isinstance(wrapper, Combiner) and wrapper.is_stock):
        return []
    if model.columnwise(spec.inputs)[0] < len(model.steps):
        return []
    methods = {quantity: _method(spec, quantity) for quantity in spec.quantities}
    combinations = {method: wrapper.combination(method) for method in methods.values() if method}
    if not all(methods.values()) or not all(combinations.values()):
        return []
    members = [checked(own) for own in members_of(model, wrapper)]
    routes = [route for _, route in members]
    if all(isinstance(route, BatchedRoute) for route in routes) and not any(
        Model.of(own).steps for own in wrapper.fitted
    ):
        return []
    plans = {method: _asking(members, own) for method, own in combinations.items() if own}
    if not all(plans.values()):
        return []
    return [CombinedRoute(routes, partial(_plan, spec, plans), model.thread_safe)]


def members_of(model: Model, wrapper: Combiner) -> list[Model]:
    """Each behind every step that its rows pass through."""
    return [
        replace(own, steps=(*model.steps, *wrapper.steps_before(place), *own.steps))
        for place, own in enumerate(map(Model.of, wrapper.fitted))
    ]


def _method(spec: Spec, quantity: Quantity) -> str | None:
    """The one that `Spec.read` calls. None for labels, which a rounding error changes at a tie."""
    if spec.family != "classification":
        return "predict"
    if quantity == "score" and spec.score_is_margin:
        return "decision_function"
    return "predict_proba" if "response" in spec.quantities else None


def _asking(members: Sequence[Checked], combination: Combination) -> Plan | None:
    """For every output of one of the wrapper's methods."""
    queries, inexact = [], []
    for (spec, route), method in zip(members, combination.methods, strict=True):
        scale = next((own for own in spec.scales if _method(spec, spec.scale(own).quantity) == method), None)
        if scale is None:
            return None
        queries.append(spec.overall(scale=scale))
        inexact.append(scale == "prob" and route.name == "trees" and spec.link is IDENTITY)
    if combination.linear:
        return Plan(queries, combination.function, linear=True)
    return Plan(queries, partial(_with_exact_zeros, combination.function, inexact), linear=False)


def _with_exact_zeros(function: Callable[..., Floats], inexact: list[bool], answers: list[Floats]) -> Floats:
    """A wrapper may divide by a sum of probabilities, or take their logarithm."""
    pairs = zip(answers, inexact, strict=True)
    return function([own * (own > ROUNDING) if is_inexact else own for own, is_inexact in pairs])


def _plan(spec: Spec, plans: Mapping[Any, Any], query: Query) -> Plan:
    method = _method(spec, query.quantity)
    whole = plans[method]

    def function(answers: list[Floats]) -> Floats:
        found = whole.function(answers)
        if spec.has_classes and len(spec.targets) == 2:
            first = int(method == "predict_proba")
            found = np.hstack([found if output else first - found for output in query.outputs])
        else:
            found = found[:, list(query.outputs)]
        return clipped_logodds(found) if query.quantity == "logodds" else found

    return Plan(whole.queries, function, whole.linear and query.quantity != "logodds")
