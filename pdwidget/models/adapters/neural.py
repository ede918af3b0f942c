"""What PyTorch, Keras and ONNX models have in common: their outputs do not say what they are."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.progress import warn
from pdwidget.common.scales import SCALES, Family
from pdwidget.data.forms import ArrayForm, Form
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter
from pdwidget.models.inputs import ModelInput
from pdwidget.models.links import IDENTITY, Link, Logit, Softmax
from pdwidget.models.query import Query

EXAMINED_ROWS = 1_000
ROUNDING = 1e-5


@dataclass(frozen=True)
class Meaning:
    """`link` takes logits to probabilities. It is the identity where the outputs are probabilities."""

    kind: Literal["values", "classes", "unknown"]
    link: Link = IDENTITY

    def probabilities(self, outputs: Floats) -> Floats:
        count = outputs.shape[1]
        if self.link is IDENTITY:
            return np.hstack([1 - outputs, outputs]) if count == 1 else outputs
        return self.link.readout(Query(SCALES["prob"], tuple(range(max(2, count)))), count)(outputs.copy())


VALUES, PROBABILITIES, UNKNOWN = Meaning("values"), Meaning("classes"), Meaning("unknown")


class Network(Adapter):
    """A subclass has `predict` give rows by outputs."""

    to_probabilities: str  # what a user does to a model whose outputs are logits
    meaning = UNKNOWN
    classes: list[Any] | None = None
    link_is_trusted = True

    def __init__(self, estimator: Any, *, is_stock: bool = False) -> None:
        super().__init__(estimator)  # even a library's own layers can be random, or depend on their batch

    @property
    def members(self) -> list[Any]:
        return []

    def forms(self, table: Table) -> list[Form]:
        return [ArrayForm() if self.column_names is None else Form()]

    def declared(self, outputs: Floats) -> Meaning | None:
        """What the model itself says of its outputs."""
        return None

    def named_classes(self, X: Any, shares: Floats, labels: pd.Series | None) -> list[Any]:
        """The labels of y in sorted order, as encoders number them, unless the predictions contradict it."""
        from scipy.optimize import linear_sum_assignment

        places = list(range(shares.shape[1]))
        if labels is None or len(names := sorted(labels.dropna().unique().tolist())) != len(places):
            return places
        agreement = _indicators(labels, names).T @ (shares - shares.mean(axis=0))
        is_best = linear_sum_assignment(agreement, maximize=True)[1].tolist() == places
        return names if is_best or names == places else places

    def bound(self, table: Table, rows: Rows, outcome: Outcome | None, inputs: ModelInput) -> Adapter:
        rows = _examined(rows, outcome)
        if not (is_finite := np.isfinite(self.predict(inputs(rows.frame()))).all(axis=1)).any():
            raise ValueError("Its outputs are NaN or infinite, as when a column has missing values.")
        rows, network = rows[is_finite], copy(self)
        X, y = inputs(rows.frame()), None if outcome is None else outcome.frame.iloc[rows.positions]
        outputs = self.predict(X)
        network.meaning = self.declared(outputs) or _meaning(outputs, y)
        if network.meaning.kind == "classes":
            column = y.iloc[:, 0] if y is not None and y.shape[1] == 1 else None
            network.classes = self.named_classes(X, network.meaning.probabilities(outputs), column)
        elif network.only_scores:
            evidence = (
                "Pass y, which tells them apart. Otherwise" if y is None else "y does not settle it, so"
            )
            warn(
                f"This {self.kind}'s outputs could be logits or a regression's predictions, and are drawn as "
                f"they are. {evidence} pass {self.to_probabilities} for logits, or a function that calls the "
                "model for a regression."
            )
        return network

    @property
    def family(self) -> Family | None:
        """Values beside a survival y are a score, as those of a function are."""
        if self.meaning.kind == "values":
            return None
        return "classification" if self.meaning.kind == "classes" else "regression"

    @property
    def only_scores(self) -> bool:
        return self.meaning.kind == "unknown"

    @property
    def scores_risk(self) -> bool | None:
        return None

    @property
    def link(self) -> Link:
        return self.meaning.link

    @property
    def has_margins(self) -> bool:
        return self.link is not IDENTITY

    def margins(self, X: Any) -> Floats:
        return np.asarray(self.predict(X))

    def probabilities(self, X: Any) -> Floats:
        return self.meaning.probabilities(self.predict(X))

    def curves(self, X: Any, method: str) -> None:
        return None

    @property
    def why_no_refit(self) -> str:
        return (
            f"This {self.kind} does not hold the code that trained it. Pass refit=, a function "
            "(X, y) -> model that builds and trains a new one."
        )


def _examined(rows: Rows, outcome: Outcome | None) -> Rows:
    """A random sample, with a row of every class however rare."""
    order = np.random.default_rng(0).permutation(len(rows))
    if outcome:
        order = order[
            np.argsort(outcome.frame.iloc[rows.positions[order]].duplicated().to_numpy(), kind="stable")
        ]
    return rows[order[:EXAMINED_ROWS]]


def are_shares(outputs: Floats) -> bool:
    return bool(outputs.min() > -ROUNDING and np.abs(outputs.sum(axis=1) - 1).max() < ROUNDING)


def _indicators(labels: pd.Series, names: list[Any]) -> Floats:
    return np.equal.outer(pd.Index(names).get_indexer(labels), range(len(names))).astype(float)


def _meaning(outputs: Floats, y: pd.DataFrame | None) -> Meaning:
    count, in_unit_range = outputs.shape[1], bool(((outputs >= 0) & (outputs <= 1)).all())
    if count > 1 and are_shares(outputs):
        return PROBABILITIES
    if count > 1 and are_shares(np.exp(np.minimum(outputs, 1))):
        return Meaning("classes", Softmax())
    if y is None:
        return VALUES if in_unit_range else UNKNOWN
    known = y.notna().all(axis=1).to_numpy()
    outputs, y = outputs[known], y[known]
    labels = y.iloc[:, 0].unique().tolist()
    if y.shape[1] == 1 and count > 1 and (len(labels) == count or set(labels) <= set(range(count))):
        return Meaning("classes", Softmax())
    if y.shape[1] == count == 1 and len(labels) == 2:
        truth = _indicators(y.iloc[:, 0], sorted(labels))[:, 1:]
    elif y.shape[1] == count and y.isin([0, 1]).all(axis=None):
        truth = y.to_numpy(float)
    else:
        return VALUES if all(map(pd.api.types.is_numeric_dtype, y.dtypes)) else UNKNOWN
    # A regression on 0 and 1 comes near them as it is. Logits come near them only through their link.
    logits = Meaning("classes", Softmax() if count > 1 and are_shares(truth) else Logit())
    as_they_are, linked = (
        np.mean((own - truth) ** 2) for own in (outputs, logits.probabilities(outputs)[:, -count:])
    )
    if in_unit_range and as_they_are <= linked:
        return PROBABILITIES
    return logits if as_they_are > 2 * linked and linked < 0.25 else UNKNOWN
