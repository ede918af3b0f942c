"""The routes that a model might take. The self-check decides among them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from pdwidget.common.arrays import Floats
from pdwidget.data.forms import frames_like
from pdwidget.data.rows import Rows
from pdwidget.models.inputs import through
from pdwidget.models.model import Model
from pdwidget.models.predictions import Predictions
from pdwidget.models.query import Query
from pdwidget.models.routes.base import SINGLE_PRECISION, ParsedModel, Route
from pdwidget.models.routes.batched import EncodedRoute, WholeRoute
from pdwidget.models.routes.encoding import Encoding
from pdwidget.models.routes.matrices import Cast
from pdwidget.models.spec import Spec

MOST_DENSE_COLUMNS = 2_000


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
