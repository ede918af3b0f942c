"""The `impurity` ranking: what the trees gained from splitting on each column."""

from collections.abc import Sequence

import numpy as np

from pdwidget.data.feature import Feature
from pdwidget.data.table import Table
from pdwidget.effects.scores import Scores
from pdwidget.models.model import Model


def why_no_impurity(*, models: Sequence[Model], table: Table, **_: object) -> str | None:
    for model in models:
        if not model.final.has_gains:
            return f"The impurity ranking needs trees that record it. This {model.final.kind} has none."
    if len(models) > 1:
        return "The impurity ranking needs one model, because each library has its own units."
    if models[0].columnwise(models[0].inputs(table)[0])[0] < len(models[0].steps):
        return "The impurity ranking needs splits on single columns of X, but a step here mixes columns."
    return None


def impurity_decreases(
    *, models: Sequence[Model], table: Table, features: Sequence[Feature], **_: object
) -> Scores:
    (model,) = models
    sources, gains = model.columnwise(model.inputs(table)[0])[1], model.final.gains()
    # The gain of a product of two features is shared between them.
    owners = np.array([np.isin(sources, feature.changed) for feature in features])
    by_tree = owners / np.maximum(owners.sum(axis=0), 1) @ gains.T
    errors = by_tree.std(axis=1, ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else by_tree[:, 0] * np.nan
    return Scores(by_tree.mean(axis=1), errors, "Decrease in impurity, or gain, per tree")
