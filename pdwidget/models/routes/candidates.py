"""The routes that a model might take. The self-check decides among them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from pdwidget.common.arrays import Floats
from pdwidget.common.scales import Quantity
from pdwidget.data.forms import frames_like
from pdwidget.data.rows import Rows
from pdwidget.models.adapters.wrappers import ROUNDING, Combiner
from pdwidget.models.inputs import through
from pdwidget.models.links import IDENTITY, clipped_logodds
from pdwidget.models.model import Model
from pdwidget.models.predictions import Predictions
from pdwidget.models.query import Query
from pdwidget.models.routes.base import SINGLE_PRECISION, ParsedModel, Route
from pdwidget.models.routes.batched import BatchedRoute, EncodedRoute, WholeRoute
from pdwidget.models.routes.combined import Combination, CombinedRoute
from pdwidget.models.routes.encoding import Cast, Encoding
from pdwidget.models.spec import Spec

MOST_DENSE_COLUMNS = 2_000
Checked = tuple[Spec, Route]


def parsed_routes(model: Model, spec: Spec, probed: Predictions) -> list[Route]:
    """With the final estimator read into arrays."""
    count, sources = model.columnwise(spec.inputs)
    inputs, all_columnwise = replace(spec.inputs, steps=model.steps), count == len(model.steps)
    # Behind a step that mixes columns, parsing a survival model still saves computing every curve.
    if not model.final.is_stock or not (all_columnwise or spec.times is not None):
        return []
    if (parsed := model.final.parse(probed.X)) is None:
        return []
    width = _width(spec, probed)
    if all_columnwise:
        sources = sources if parsed.inputs is None else sources[parsed.inputs]
        route = parsed.route(Encoding(inputs, parsed.cast, sources))
    else:
        route = WholeRoute(inputs, partial(_call_parsed, parsed), width, width, model.thread_safe)
    route.thread_safe, route.tolerance = model.thread_safe, parsed.tolerance
    return [route]


def wrapper_routes(model: Model, spec: Spec, checked: Callable[[Model], Checked]) -> list[Route]:
    """`checked` runs the self-check on a member."""
    wrapper = model.final
    if wrapper.models:
        return [] if model.steps or (route := wrapper.route()) is None else [route]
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
    by_method = {method: _asking(members, own) for method, own in combinations.items() if own}
    if not all(by_method.values()):
        return []
    return [CombinedRoute(routes, partial(_combination, spec, by_method), model.thread_safe)]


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


def _asking(members: Sequence[Checked], combination: Combination[str]) -> Combination[Query] | None:
    """For every output of one of the wrapper's methods."""
    queries, inexact = [], []
    for (spec, route), method in zip(members, combination.asked, strict=True):
        scale = next((own for own in spec.scales if _method(spec, spec.scale(own).quantity) == method), None)
        if scale is None:
            return None
        queries.append(spec.overall(scale=scale))
        inexact.append(scale == "prob" and route.name == "trees" and spec.link is IDENTITY)
    if combination.linear:
        return Combination(queries, combination.function, linear=True)
    return Combination(queries, partial(_with_exact_zeros, combination.function, inexact), linear=False)


def _with_exact_zeros(function: Callable[..., Floats], inexact: list[bool], answers: list[Floats]) -> Floats:
    """A wrapper may divide by a sum of probabilities, or take their logarithm."""
    pairs = zip(answers, inexact, strict=True)
    return function([own * (own > ROUNDING) if is_inexact else own for own, is_inexact in pairs])


def _combination(spec: Spec, by_method: Mapping[Any, Any], query: Query) -> Combination[Query]:
    method = _method(spec, query.quantity)
    whole = by_method[method]

    def function(answers: list[Floats]) -> Floats:
        found = whole.function(answers)
        if spec.has_classes and len(spec.targets) == 2:
            first = int(method == "predict_proba")
            found = np.hstack([found if output else first - found for output in query.outputs])
        else:
            found = found[:, list(query.outputs)]
        return clipped_logodds(found) if query.quantity == "logodds" else found

    return Combination(whole.asked, function, whole.linear and query.quantity != "logodds")


def encoded_routes(model: Model, spec: Spec, probed: Predictions, probes: Rows) -> list[Route]:
    """With the leading column-wise steps run once, and the rest of the model called."""
    count, sources = model.columnwise(spec.inputs)
    if not count:
        return []
    inputs, rest = replace(spec.inputs, steps=model.steps[:count]), Model(model.steps[count:], model.final)
    sample = inputs(probes.frame()) if rest.steps else probed.X
    containers = [frames_like(sample)]
    if sparse.issparse(sample):
        # Dense is faster, where the model reads it alike.
        containers = [None, sparse.csr_matrix] if sample.shape[1] <= MOST_DENSE_COLUMNS else []
    single = getattr(sample, "dtype", None) == np.float32
    encoding = Encoding(inputs, Cast(np.float32 if single else np.float64, takes_infinity=True), sources)
    cells, routes = max(len(sources), _cells_per_row(spec, probed)), list[Route]()
    for container in containers:
        routes.append(EncodedRoute(encoding, partial(_call, rest, spec, container), cells, model.thread_safe))
        if single:
            routes[-1].tolerance = SINGLE_PRECISION
    return routes


def whole_route(model: Model, spec: Spec, probed: Predictions) -> Route:
    """With every batch sent through all of the model. It needs no check."""
    call = partial(_call, model, spec, None)
    return WholeRoute(
        spec.inputs, call, _width(spec, probed), _cells_per_row(spec, probed), model.thread_safe
    )


def _width(spec: Spec, probed: Predictions) -> int:
    return max(np.shape(probed.X)[-1], len(spec.inputs.positions))


def _cells_per_row(spec: Spec, probed: Predictions) -> int:
    return max(_width(spec, probed), 0 if spec.times is None else len(spec.times))


def _call(
    model: Model, spec: Spec, container: Callable[[Floats], Any] | None, X: Any, query: Query
) -> Floats:
    count = X.shape[0]
    X = through(model.steps, container(X) if container else X)
    return spec.read(Predictions(model.final, X, count), query)


def _call_parsed(parsed: ParsedModel, X: Any, query: Query) -> Floats:
    return parsed.predict(parsed.cast(X), query)
