"""How the table that a model was fitted on wrote a missing value: as NaN, as None, or as a code like -999."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Ints
from pdwidget.models.adapters import adapter_of
from pdwidget.models.routes.columnwise import MixesColumns, sources


def missing_markers(parts: Sequence[Any], positions: list[int]) -> dict[int, Any]:
    """By position in the table, for the columns where an imputer, an encoder or the model itself tells."""
    markers: dict[int, Any] = {}
    read: set[int] = set()
    for part, inputs in _in_turn(parts, np.array(positions)):
        for position, own in zip(inputs.tolist(), _markers(part, len(inputs)), strict=False):
            # A later step gets changed values, but a None among its levels can only have come from X.
            if len(own) == 1 and (position not in read or own[0] is None):
                markers[position] = own[0]
        read.update(inputs.tolist())
    return markers


def is_code(marker: Any) -> bool:
    """Zero is left as a value, because a sparse table's absent entries are real zeros."""
    return not pd.isna(marker) and marker != 0


def must_be_rewritten(cells: pd.Series, marker: Any) -> bool:
    """Encoders tell None from NaN. A column that holds both is taken to mean both."""
    if not pd.isna(marker) or cells.dtype.kind not in "OU":
        return False
    return cells.dtype != object or len({cell is None for cell in cells[cells.isna()]}) < 2


def _markers(part: Any, count: int) -> list[list[Any]]:
    """For each of its input columns."""
    adapter = adapter_of(part)
    if adapter.is_a("sklearn._BaseEncoder"):
        # It sorts the missing values last. One that got no columns was never fitted.
        return [
            [level for level in levels[-2:] if pd.isna(level)] for levels in vars(part).get("categories_", [])
        ]
    if adapter.is_a("sklearn._BaseImputer", "sklearn.MissingIndicator"):
        return [[] if part.missing_values is pd.NA else [part.missing_values]] * count
    if adapter.is_a("xgboost.XGBModel") and is_code(part.missing):
        return [
            [] if kind == "c" else [part.missing] for kind in part.get_booster().feature_types or "q" * count
        ]
    return []


def _in_turn(steps: Sequence[Any], inputs: Ints) -> Iterator[tuple[Any, Ints]]:
    """Each innermost step, with the position behind each of its inputs, until a step mixes columns."""
    try:
        for step in steps:
            yield from _inside(step, inputs)
            inputs = sources(step, inputs)
    except (MixesColumns, AttributeError, KeyError):
        return


def _inside(step: Any, inputs: Ints) -> Iterator[tuple[Any, Ints]]:
    adapter = adapter_of(step)
    if adapter.is_a("sklearn.Pipeline"):
        yield from _in_turn([inner for _, inner in step.steps], inputs)
    elif adapter.is_a("sklearn.ColumnTransformer"):
        for name, inner, _ in step.transformers_:
            yield from _in_turn([inner], inputs[step._transformer_to_input_indices[name]])
    elif adapter.is_a("sklearn.FeatureUnion"):
        for _, inner in step.transformer_list:
            yield from _in_turn([inner], inputs)
    elif inners := _delegates(step):
        for inner in inners:
            yield from _in_turn([inner], inputs)
    elif not (step is None or isinstance(step, str) or _passes_through(step)):
        yield step, inputs


def _delegates(model: Any) -> list[Any]:
    """The fitted models that get its rows unchanged."""
    adapter = adapter_of(model)
    if adapter.is_a("sklearn._BaseHeterogeneousEnsemble"):
        return list(model.estimators_)
    if adapter.is_a("sklearn.CalibratedClassifierCV"):
        return [own.estimator for own in model.calibrated_classifiers_]
    if adapter.is_a("sklearn.BaseHistGradientBoosting"):
        return [model._preprocessor]
    return [model.regressor_] if adapter.is_a("sklearn.TransformedTargetRegressor") else adapter.parts


def _passes_through(step: Any) -> bool:
    return adapter_of(step).is_a("sklearn.FunctionTransformer") and step.func is None
