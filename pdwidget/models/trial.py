"""A trial of a model on a few rows: it finds what the model takes and gives, and checks each fast route."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.lazy import lazy
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.models.inputs import ModelInput
from pdwidget.models.model import Model
from pdwidget.models.predictions import Nature, Predictions, agree
from pdwidget.models.probes import Probes
from pdwidget.models.query import Outputs, Query


@dataclass(frozen=True, eq=False)
class Trial:
    feed: ModelInput
    probes: Probes
    answers: Predictions
    nature: Nature
    n_jobs: int | None

    @classmethod
    def run(
        cls, model: Model, table: Table, rows: Rows, outcome: Outcome | None, n_jobs: int | None = 1
    ) -> "Trial":
        positions = model.first.positions(table)
        columns = [table.columns[at].series for at in positions]
        types = model.first.column_types(columns) if table.form.named else {}
        probes, errors = Probes.of(table, rows, positions, n_jobs), []
        for form in model.first.forms(table):
            feed = ModelInput(positions, form, types)
            try:
                answers = answers_on(model, feed, probes)
                return cls(feed, probes, answers, answers.nature(outcome), n_jobs)
            except Exception as error:  # noqa: BLE001 - a model may raise anything at the wrong kind of table
                errors.append(error)
        raise ValueError(
            f"The model cannot predict on X. {type(errors[0]).__name__}: {errors[0]}"
        ) from errors[0]

    @lazy
    def expected(self) -> dict[Query, Floats]:
        """The model's own answers on the probes, for each quantity that does not repeat another."""
        distinct: dict[Query, Floats] = {}
        for query in checks(self.nature.outputs):
            own = self.answers.on(query, self.nature)
            if not any(np.array_equal(own, earlier) for earlier in distinct.values()):
                distinct[query] = own
        return distinct

    def passes(self, on_probes: Callable[[Query], Floats], tolerance: float) -> bool:
        return all(agree(on_probes(query), own, tolerance) for query, own in self.expected.items())


def checks(outputs: Outputs) -> list[Query]:
    """The auto scale first. A scale that only transforms another adds nothing."""
    times = () if outputs.times is None else tuple(np.quantile(outputs.times, [0.3, 0.9]).tolist())
    queries = [outputs.overall(times, scale) for scale in outputs.scales]
    return [query for query in queries if not query.scale.transform]


def answers_on(model: Model, feed: ModelInput, probes: Probes) -> Predictions:
    return Predictions(model.final, replace(feed, steps=model.steps)(probes.frame.copy()), len(probes.frame))
