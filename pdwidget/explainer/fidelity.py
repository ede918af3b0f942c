"""Holds a surrogate against its black box, on any rows."""

from typing import Any

import numpy as np
import pandas as pd

from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.effects.permutation import concordance
from pdwidget.effects.surrogate import agreement
from pdwidget.effects.surrogate.fitted import Fitted
from pdwidget.explainer.queries import resolved
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.state import ExplainerState
from pdwidget.results.surrogate import Fidelity


def fidelity(state: ExplainerState, fitted: Fitted, target: Any, X: Any, y: Any) -> Fidelity:
    """On the black box's auto scale. Where that is a bare score, the surrogate's is rescaled to it."""
    with state.in_use():
        (query, measure), outputs = resolved(state, Settings(target=target)), state.outputs
        ours = fitted.predict(X, measure.time)
        theirs = state.members[0].fit.predictor.predict(_rows(state, fitted, X), query)[:, 0]
    is_score = query.quantity == "score"
    compared = agreement.rescaled(ours, theirs, outputs.family) if is_score else ours
    outcome = None if y is None else Outcome(y, len(ours))
    scores = [np.nan, np.nan]
    if outputs.family == "survival":
        metric = "concordance"
        if outcome:
            # Survival, and a score that predicts time, fall as the risk rises.
            risks = fitted.predict(X, None), theirs if is_score and outputs.better != "higher" else -theirs
            scores = [concordance(*outcome.survival, None)(risk[:, None]) for risk in risks]
    else:
        metric = "R2" if outputs.family == "regression" else "AUC" if is_score else "log loss"
        if outcome:
            truth = state.response(query.outputs[0], outcome)
            scores = [float(agreement.METRICS[metric](truth, predictions)) for predictions in (ours, theirs)]
    r2, gap = agreement.METRICS["R2"](theirs, compared), np.abs(theirs - compared).max()
    return Fidelity(float(r2), float(gap), measure.name, metric, *scores)


def _rows(state: ExplainerState, fitted: Fitted, X: Any) -> Rows:
    """New rows, laid out as the state's own are."""
    given = fitted.header.select(Table(X), state.positions)
    columns = {position: pd.Series(np.nan, given.index) for position in range(len(state.table.names))}
    for position, (_, cells) in zip(state.positions, given.items(), strict=True):
        dtype = state.table.columns[position].series.dtype
        # Some models read a category's code, and another table may number its levels otherwise.
        if isinstance(dtype, pd.CategoricalDtype) and cells.dropna().isin(dtype.categories).all():
            cells = cells.astype(object).astype(dtype)
        columns[position] = cells
    return Rows.of(pd.DataFrame(columns).set_axis(state.table.frame.columns, axis=1))
