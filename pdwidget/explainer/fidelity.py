"""Holds a surrogate against its black box, on any rows."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats
from pdwidget.data.dataset import read_dataset
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.effects.surrogate.agreement import agreement, metric_of, score
from pdwidget.effects.surrogate.fitted import FittedSurrogate
from pdwidget.explainer.queries import resolved
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.state import ExplainerState
from pdwidget.results.surrogate import Fidelity


def fidelity(state: ExplainerState, fitted: FittedSurrogate, target: Any, X: Any, y: Any) -> Fidelity:
    """On the black box's auto scale. Where that is a bare score, the surrogate's is rescaled to it."""
    with state.in_use():
        (query, measure), spec = resolved(state, Settings(target=target)), state.spec
        ours = fitted.predict(X, measure.time)
        theirs = state.models[0].predictor.predict(_rows(state, fitted, X), query)[:, 0]
    if query.quantity == "log_hazard":
        theirs, measure = np.log(theirs), replace(measure, title="Log relative hazard")
    is_score = query.quantity in ("score", "log_hazard")
    r2, largest = agreement(ours, theirs, spec.family, is_score=is_score)
    metric, scores = metric_of(spec.family, is_score=is_score), [np.nan, np.nan]
    if y is not None:
        if spec.family == "survival":
            # Survival, and a score that predicts time, fall as the risk rises.
            ours = -ours if fitted.strata and measure.time is not None else fitted.predict(X, None)
            theirs = -theirs if query.scale.timed or (is_score and spec.better == "higher") else theirs
        if state.data.exposure is not None and not isinstance(state.options.exposure, str):
            raise ValueError(
                "y: to score rates on new rows, give the Explainer exposure= as a column's name."
            )
        given = read_dataset(Table(X), y, exposure=state.options.exposure)
        truth = response(state, cast(Outcome, given.observed(state.inverse)), query.outputs[0])
        scores = [score(metric, predictions, *truth) for predictions in (ours, theirs)]
    return Fidelity(r2, largest, measure.name, metric, *scores)


def response(state: ExplainerState, outcome: Outcome, output: int) -> tuple[Floats, Bools | None]:
    """What a surrogate predicts: numbers, 0 and 1, or times with their events."""
    if state.spec.family == "survival":
        event, time = outcome.survival
        return time, event
    return state.response(output, outcome), None


def _rows(state: ExplainerState, fitted: FittedSurrogate, X: Any) -> Rows:
    """New rows, laid out as the state's own are."""
    given = fitted.select(Table(X), state.positions)
    columns = {position: pd.Series(np.nan, given.index) for position in range(len(state.table.names))}
    for position, (_, cells) in zip(state.positions, given.items(), strict=True):
        dtype = state.table.columns[position].series.dtype
        # Some models read a category's code, and another table may number its levels otherwise.
        if isinstance(dtype, pd.CategoricalDtype) and cells.dropna().isin(dtype.categories).all():
            cells = cells.astype(object).astype(dtype)
        columns[position] = cells
    return Rows.of(pd.DataFrame(columns).set_axis(state.table.frame.columns, axis=1))
