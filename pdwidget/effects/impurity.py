"""The `impurity` ranking: what the trees gained from splitting on each column."""

from collections.abc import Sequence

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.data.feature import Feature
from pdwidget.data.table import Table
from pdwidget.effects.scores import Scores
from pdwidget.models.adapters.wrappers import Combiner
from pdwidget.models.inputs import ModelInput
from pdwidget.models.mean import Mean
from pdwidget.models.model import Model
from pdwidget.models.routes.candidates import members_of


def _members(model: Model, table: Table, inputs: ModelInput | None = None) -> list[tuple[Model, ModelInput]]:
    """The trees of a list of models are pooled, and so are those of a wrapper whose members count alike."""
    final = model.final
    if isinstance(final, Mean):
        return [member for own in final.models for member in _members(own, table)]
    inputs = inputs or model.inputs(table)[0]
    if isinstance(final, Combiner) and final.is_stock and final.members_count_alike:
        return [member for own in members_of(model, final) for member in _members(own, table, inputs)]
    return [(model, inputs)]


def why_no_impurity(*, models: Sequence[Model], table: Table, **_: object) -> str | None:
    members = [member for model in models for member in _members(model, table)]
    finals = [model.final for model, _ in members]
    for final in finals:
        if not final.has_gains:
            return f"The impurity ranking needs trees that record it. This {final.kind} has none."
    if len(models) > 1 or len({final.kind for final in finals}) > 1:
        return "The impurity ranking needs one model, because each library has its own units."
    if any(model.columnwise(inputs)[0] < len(model.steps) for model, inputs in members):
        return "The impurity ranking needs splits on single columns of X, but a step here mixes columns."
    return None


def impurity_decreases(
    *, models: Sequence[Model], table: Table, features: Sequence[Feature], **_: object
) -> Scores:
    def of_trees(model: Model, inputs: ModelInput) -> Floats:
        sources = model.columnwise(inputs)[1]
        # The gain of a product of two features is shared between them.
        owners = np.array([np.isin(sources, feature.changed) for feature in features])
        return np.asarray(owners / np.maximum(owners.sum(axis=0), 1) @ model.final.gains().T)

    by_tree = np.hstack([of_trees(*member) for member in _members(models[0], table)])
    count = by_tree.shape[1]
    errors = by_tree.std(axis=1, ddof=1) / np.sqrt(count) if count > 1 else by_tree[:, 0] * np.nan
    return Scores(by_tree.mean(axis=1), errors, "Decrease in impurity, or gain, per tree")
