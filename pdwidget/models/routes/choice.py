"""Chooses the fastest route that gives the model's own answers."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pdwidget.common.arrays import Floats
from pdwidget.common.parallel import together
from pdwidget.data.forms import frames_like
from pdwidget.models.adapters.base import Adapter
from pdwidget.models.inputs import through
from pdwidget.models.model import Model
from pdwidget.models.predictions import Nature, Predictions
from pdwidget.models.query import Query
from pdwidget.models.routes.base import EXACT, SINGLE_PRECISION, ParsedModel, Route
from pdwidget.models.routes.batched import EncodedRoute, WholeRoute
from pdwidget.models.routes.encoding import Encoding
from pdwidget.models.routes.matrices import Cast
from pdwidget.models.trial import Trial

log = logging.getLogger("pdwidget")


@dataclass(frozen=True, eq=False)
class _AskModel:
    steps: tuple[Any, ...]
    final: Adapter
    nature: Nature
    container: Callable[[Floats], Any] | None = None

    def __call__(self, rows: Any, query: Query) -> Floats:
        count = rows.shape[0]
        rows = self.container(rows) if self.container else rows
        return Predictions(self.final, through(self.steps, rows), count).on(query, self.nature)


@dataclass(frozen=True, eq=False)
class _AskHead:
    head: ParsedModel

    def __call__(self, rows: Any, query: Query) -> Floats:
        return self.head.predict(self.head.cast(rows), query)


class _Shortcut(NamedTuple):
    route: Route
    on_probes: Callable[[Query], Floats]
    tolerance: float


def choose_route(model: Model, trial: Trial) -> Route:
    times = trial.nature.outputs.times
    width = max(np.shape(trial.answers.X)[-1], len(trial.feed.positions))
    cells_per_row = max(width, 0 if times is None else len(times))
    for shortcuts in (_through_head, _through_encoding):
        try:
            for route, on_probes, tolerance in shortcuts(model, trial, width, cells_per_row):
                if trial.passes(on_probes, tolerance):
                    route.thread_safe = model.thread_safe
                    return route
                log.info("A %s route does not match this %s.", route.name, model.final.kind)
        except Exception:
            # An unknown variant can fail in any way, and the model itself still answers.
            log.info("A shortcut failed on this %s.", model.final.kind, exc_info=True)
    ask = _AskModel(model.steps, model.final, trial.nature)
    return WholeRoute(trial.feed, ask, width, cells_per_row, model.thread_safe)


def _stitched(trial: Trial, encoding: Encoding, fed: Any) -> Floats:
    """The origins are encoded in a call of their own, which shows up a step that depends on its batch."""
    return trial.probes.stitched(encoding.matrix(fed), encoding.frame(trial.probes.origins), encoding.sources)


def _through_head(model: Model, trial: Trial, width: int, cells_per_row: int) -> Iterator[_Shortcut]:
    count, sources = model.columnwise(trial.feed.positions)
    feed, all_columnwise = replace(trial.feed, steps=model.steps), count == len(model.steps)
    # Behind a step that mixes columns, a survival model's head still saves computing every curve.
    if not model.final.is_stock or not (all_columnwise or trial.nature.outputs.times is not None):
        return
    calls = [lambda: model.final.parse(trial.answers.X), lambda: trial.expected]
    head, _ = together(calls, trial.n_jobs if model.thread_safe else 1)
    if not head:
        return
    if all_columnwise:
        encoding = Encoding(feed, head.cast, sources)
        route, matrix = head.route(encoding), _stitched(trial, encoding, trial.answers.X)
    else:
        route = WholeRoute(feed, _AskHead(head), width, width, model.thread_safe)
        matrix = head.cast(trial.answers.X)
    yield _Shortcut(route, partial(head.predict, matrix), head.tolerance)


def _through_encoding(model: Model, trial: Trial, width: int, cells_per_row: int) -> Iterator[_Shortcut]:
    count, sources = model.columnwise(trial.feed.positions)
    if not count:
        return
    feed = replace(trial.feed, steps=model.steps[:count])
    sample = feed(trial.probes.frame.copy())
    containers = [frames_like(sample)]
    if sparse.issparse(sample):
        # Dense is faster, where the model reads it alike and it is not too wide.
        containers = [None, sparse.csr_matrix] if sample.shape[1] <= 2_000 else []
    single = getattr(sample, "dtype", None) == np.float32
    encoding = Encoding(feed, Cast(np.float32 if single else np.float64, takes_infinity=True), sources)
    for container in containers:
        ask = _AskModel(model.steps[count:], model.final, trial.nature, container)
        route = EncodedRoute(encoding, ask, max(len(sources), cells_per_row), model.thread_safe)
        matrix = _stitched(trial, encoding, sample)
        matrix.flags.writeable = False  # as the route's batches are
        yield _Shortcut(route, partial(ask, matrix), SINGLE_PRECISION if single else EXACT)
