"""
Tries a model on a few rows. That finds what it takes and gives, holds each fast route to the model's own
predictions, and refuses a model whose prediction for a row does not belong to that row.
"""

import logging
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.cache import Cache, caching
from pdwidget.common.lazy import lazy
from pdwidget.common.parallel import on_threads, together
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.sweep import Sweep
from pdwidget.data.table import Table
from pdwidget.models.inputs import ModelInput
from pdwidget.models.links import IDENTITY
from pdwidget.models.model import Model
from pdwidget.models.predictions import Predictions, agree
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query
from pdwidget.models.routes.base import SINGLE_PRECISION, ParsedRoute, Route, SweepRequest
from pdwidget.models.routes.candidates import encoded_routes, parsed_routes, whole_route, wrapper_routes
from pdwidget.models.routes.combined import CombinedRoute
from pdwidget.models.routes.encoding import Encoding
from pdwidget.models.rowwise import Baseline, at_first_and_last_levels
from pdwidget.models.spec import Spec, spec_of

log = logging.getLogger("pdwidget")

BASE_ROWS = 11  # a prime, so that these rows seldom share a mean with all the probes by chance
MOST_PER_COLUMN = 4
LEAST_PROBES, MOST_PROBES = 24, 512  # but each column gets one
SWEPT_COLUMNS = 3
SATURATED = 0.999  # near such a probability, every link gives the same


@dataclass(frozen=True, eq=False)
class Probes:
    """
    `base` is some real rows, with missing values among them. `rows` starts with those, and its row i is the
    base row `origin[i]` with another row's cell in the column `changed[i]`.
    """

    rows: Rows
    base: Rows
    origin: Ints
    changed: Ints

    @classmethod
    def of(cls, table: Table, rows: Rows, positions: list[int], base: Ints, n_jobs: int | None) -> "Probes":
        rng = np.random.default_rng(0)
        each = min(MOST_PER_COLUMN, MOST_PROBES // len(positions))
        donors = rng.integers(len(rows), size=(len(positions), max(each, -(-LEAST_PROBES // len(positions)))))
        missing = on_threads(lambda at: table.columns[at].missing_count, positions, table.column_jobs(n_jobs))
        with_missing = np.flatnonzero(list(missing))
        for place in with_missing:
            donors[place, 0] = np.argmax(pd.isna(rows.cells(positions[place])))
        base = np.append(base, donors[with_missing[:BASE_ROWS], 0])
        origin = np.append(np.arange(len(base)), rng.integers(len(base), size=donors.size))
        changed = np.append(np.full(len(base), -1), np.repeat(positions, donors.shape[1]))
        copies, given = rows[base[origin]], rows.offsets[np.append(base, donors)]
        cells = {
            at: rows.source.columns[at][np.where(changed == at, given, copies.offsets)] for at in positions
        }
        probes = Rows.of(copies.rebuilt(cells))
        return cls(probes, probes[: len(base)], origin, changed)

    def swept(self, encoding: Encoding, encoded: Floats, base: Floats) -> Floats:
        """As a sweep makes them: each an encoded base row, with one column's encoding replaced."""
        return np.where(encoding.sources == self.changed[:, None], encoded, base[self.origin])


class SelfCheck:
    """
    Making one calls the model. `predictor` does the rest, because reading a model's trees takes longer.
    A wrapper's member gets the wrapper's `inputs`.
    """

    def __init__(
        self,
        model: Model,
        table: Table,
        rows: Rows,
        outcome: Outcome | None,
        n_jobs: int | None = 1,
        inputs: ModelInput | None = None,
    ) -> None:
        self.model, self.outcome, self.n_jobs = model, outcome, n_jobs
        self.route_name: str | None = None  # once it has been chosen
        self._table, self._rows, self._inputs = table, rows, inputs
        positions = inputs.positions if inputs else model.first.positions(table)
        pool = np.random.default_rng(1).permutation(len(rows))
        self._probes = Probes.of(table, rows, positions, np.resize(pool, BASE_ROWS), n_jobs)
        self.predictions, self.spec = self._first_call(table, rows)
        if self.spec.family == "classification" and self.spec.link is not IDENTITY:
            self._avoid_saturation(table, rows, pool[:MOST_PROBES])

    def __getstate__(self) -> dict[str, Any]:
        """A worker needs only what `for_refit` reads."""
        return {name: getattr(self, name) for name in ("spec", "_probes", "_parsed_as")}

    def _first_call(self, table: Table, rows: Rows) -> tuple[Predictions, Spec]:
        errors = []
        for inputs in [self._inputs] if self._inputs else self.model.inputs(table):
            try:
                model = self.model.bound(table, rows, self.outcome, inputs)
                own = _called(model, inputs, self._probes.rows)
                spec = spec_of(own, inputs, self.outcome)
                spec.read(own, _queries(spec)[0])
            except Exception as error:  # noqa: BLE001 - a model may raise anything at the wrong kind of table
                errors.append(error)
            else:
                self.model = model
                return own, spec
        raise ValueError(
            f"The model cannot predict on X. {type(errors[0]).__name__}: {errors[0]}"
        ) from errors[0]

    def _avoid_saturation(self, table: Table, rows: Rows, pool: Ints) -> None:
        """If hardly any probe can show a wrong link, start again from the least certain rows."""

        def certainty(own: Predictions) -> Floats:
            return np.max(np.asarray(own.probabilities), axis=1)

        if np.count_nonzero(certainty(self.predictions) < SATURATED) < 3:
            inputs = self.spec.inputs
            base = pool[np.argsort(certainty(_called(self.model, inputs, rows[pool])))[:BASE_ROWS]]
            self._probes = Probes.of(table, rows, inputs.positions, base, self.n_jobs)
            self.predictions, self.spec = self._first_call(table, rows)

    @lazy
    def predictor(self) -> Predictor:
        """Its route has been compared on every quantity."""
        return self._predictor(_queries(self.spec))

    @lazy
    def first_predictor(self) -> Predictor:
        """
        Each of a survival forest's methods takes longer than all its curves. So its other quantities are
        compared when one of them is first asked for.
        """
        if not (self.model.final.scores_mortality and self.model.is_rowwise):
            return self.predictor
        first = _queries(self.spec)[0]
        return replace(self._predictor([first]), for_others=(first.quantity, lambda: self.predictor))

    def _predictor(self, queries: list[Query]) -> Predictor:
        with caching(Cache()):
            route = self._route(queries)
        self.route_name = route.name
        if self.model.is_rowwise:
            return Predictor(route, self.spec, self.n_jobs)
        query = _queries(self.spec)[0]
        first = self.spec.read(self.predictions, query)
        # A combined route has read its members, and would miss a later change to one.
        live = (
            whole_route(self.model, self.spec, self.predictions)
            if isinstance(route, CombinedRoute)
            else route
        )
        baseline = Baseline(partial(live.predict, query=query), self._probes.rows.frame(), first)
        base, positions = self._probes.base, self.spec.inputs.positions
        baseline.require_rowwise(at_first_and_last_levels(base, self._table, self._rows, positions))
        is_fixed = self.model.is_fixed or (isinstance(route, ParsedRoute) and not self.model.steps)
        return Predictor(route, self.spec, self.n_jobs, None if is_fixed else baseline.require_unchanged)

    def why_not_taken(self, sweep: Sweep) -> str | None:
        """The model's own objection to values that X lacks, which a fast route might not share."""
        rows = Rows.of(sweep.applied(self._probes.rows[np.zeros(len(sweep), np.intp)]))
        try:
            found = self.spec.read(_called(self.model, self.spec.inputs, rows), _queries(self.spec)[0])
        except Exception as error:  # noqa: BLE001 - a model may raise anything
            return f"{type(error).__name__}: {error}".partition("\n")[0]
        return None if np.isfinite(found).all() else "Its prediction is NaN or infinite."

    def for_refit(self, refit: Model, table: Table, rows: Rows, outcome: Outcome) -> Predictor:
        """If it is built like the model, which was parsed rightly, one call on the auto scale checks it."""
        try:
            if self._parsed_as == _build(refit):
                own, query = _called(refit, self.spec.inputs, self._probes.rows), _queries(self.spec)[0]
                expected = self.spec.read(own, query)
                for route in parsed_routes(refit, self.spec, own):
                    if route.encoding:
                        matrix = route.encoding.matrix(own.X)
                        swept = self._probes.swept(route.encoding, matrix, matrix)
                        if agree(route.predict_encoded(swept, query), expected, route.tolerance):
                            return Predictor(route, self.spec)
        except Exception:  # such as an encoder that never met a probe's level
            log.debug("A refit needs the whole self-check.", exc_info=True)
        return replace(SelfCheck(refit, table, rows, outcome).predictor, require_unchanged=None)

    @lazy
    def _parsed_as(self) -> list[Any] | None:
        return _build(self.model) if isinstance(self.predictor.route, ParsedRoute) else None

    @lazy
    def _parsed_routes(self) -> list[Route]:
        return parsed_routes(self.model, self.spec, self.predictions)

    def _expected(self, queries: list[Query]) -> dict[Query, Floats]:
        """On the probes, for each quantity that does not repeat another."""
        distinct: dict[Query, Floats] = {}
        for query in queries:
            own = self.spec.read(self.predictions, query)
            if not any(np.array_equal(own, earlier) for earlier in distinct.values()):
                distinct[query] = own
        return distinct

    def _of_member(self, member: Model) -> tuple[Spec, Route]:
        check = SelfCheck(member, self._table, self._rows, None, self.n_jobs, self.spec.inputs)
        return check.spec, check._route(_queries(check.spec))

    def _route(self, queries: list[Query]) -> Route:
        kind, n_jobs = self.model.final.kind, self.n_jobs if self.model.thread_safe else 1
        expect = cache(partial(self._expected, queries))
        for make in (
            lambda: self._parsed_routes,
            partial(wrapper_routes, self.model, self.spec, self._of_member),
            partial(encoded_routes, self.model, self.spec, self.predictions, self._probes.rows),
        ):
            try:
                routes, expected = together([make, expect], n_jobs)
                for route in routes:
                    if self._predicts_alike(route, expected) and self._sweeps_alike(route, expected):
                        return route
                    log.info("A %s route does not match this %s.", route.name, kind)
            except Exception:
                # An unknown variant can fail in any way, and the model itself still answers.
                log.info("A fast route failed on this %s.", kind, exc_info=True)
        return whole_route(self.model, self.spec, self.predictions)

    def _predicts_alike(self, route: Route, expected: dict[Query, Floats]) -> bool:
        probes, encoding = self._probes, route.encoding
        if encoding is None:
            predict = partial(route.predict, probes.rows.frame())
        else:
            is_whole = len(encoding.inputs.steps) == len(self.model.steps)
            matrix = encoding.matrix(self.predictions.X) if is_whole else encoding.rows(probes.rows)
            # The base rows get a call of their own, which shows up a step that depends on its batch.
            swept = probes.swept(encoding, matrix, encoding.rows(probes.base))
            differs = swept != matrix
            if not np.allclose(swept[differs], matrix[differs], SINGLE_PRECISION, atol=0, equal_nan=True):
                return False
            predict = partial(route.predict_encoded, swept)
        return all(agree(predict(query), own, route.tolerance) for query, own in expected.items())

    def _sweeps_alike(self, route: Route, expected: dict[Query, Floats]) -> bool:
        """Runs the code that draws ICE lines and means, on the columns that move the predictions most."""
        probes, (query, own) = self._probes, next(iter(expected.items()))
        by_movement = probes.changed[np.argsort(-np.abs(own - own[probes.origin]).max(axis=1))]
        columns = pd.unique(by_movement[by_movement >= 0])[:SWEPT_COLUMNS].tolist()
        places = [np.flatnonzero(probes.changed == at) for at in columns]
        sweeps = [
            Sweep({at: probes.rows.cells(at)[place]}) for at, place in zip(columns, places, strict=True)
        ]
        ice, sums = (
            route.answer(probes.base, SweepRequest(sweeps, query, summed)) for summed in (False, True)
        )
        found = own.astype(float)
        for cube, place in zip(ice, places, strict=True):
            found[place] = cube[probes.origin[place], np.arange(len(place))]
        totals = np.concatenate(ice, axis=1).sum(axis=0)
        return agree(found, own, route.tolerance) and agree(np.concatenate(sums), totals, route.tolerance)


def _called(model: Model, inputs: ModelInput, rows: Rows) -> Predictions:
    return Predictions(model.final, replace(inputs, steps=model.steps)(rows.frame()), len(rows))


def _queries(spec: Spec) -> list[Query]:
    """The auto scale first. A scale that only transforms another adds nothing."""
    times = () if spec.times is None else tuple(np.quantile(spec.times, [0.3, 0.9]).tolist())
    by_quantity: dict[str, Query] = {}
    for query in (spec.overall(times, scale) for scale in spec.scales):
        by_quantity.setdefault(query.quantity, query)
    return list(by_quantity.values())


def _build(model: Model) -> list[Any]:
    """What two fits must share for one's spec to hold for the other."""
    final = model.final
    kinds = [type(part) for part in (*model.steps, final.estimator, final.link)]
    return [kinds, model.column_names, model.first.column_count, final.classes, final.link is IDENTITY]
