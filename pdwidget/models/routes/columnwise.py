"""Recognises preprocessing in which each output column depends on one input column."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Ints
from pdwidget.models.adapters.transformers import BY_NAME, SELECTORS
from pdwidget.models.estimators import class_name, library_of
from pdwidget.models.inputs import MemberColumns


class MixesColumns(Exception):
    """The step mixes columns, or is not known not to."""


def sources(step: Any, inputs: Ints) -> Ints:
    """For each output column of a fitted step, the entry of `inputs` for the column that it comes from."""
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return inputs
    if isinstance(step, MemberColumns):
        return inputs[step.places]
    library, name = _class_of(step)
    if library == "sklearn" and hasattr(step, "get_support"):
        return inputs[step.get_support()]
    if origins := BY_NAME.get(f"{library}.{name}"):
        return by_name(step, inputs, origins(step))
    if (library, name) not in _RULES:
        raise MixesColumns(name)
    return _RULES[library, name](step, inputs)


def used(step: Any, inputs: Ints) -> Ints:
    """The entries of `inputs` that a `ColumnTransformer` does not drop. Any other step may read them all."""
    if _class_of(step) == ("sklearn", "Pipeline"):
        return used(step.steps[0][1], inputs)
    taken = getattr(step, "_transformer_to_input_indices", None)
    if _class_of(step) != ("sklearn", "ColumnTransformer") or taken is None:
        return inputs
    kept = [own for own, inner, _ in step.transformers_ if inner != "drop"]
    return inputs[sorted({at for own in kept for at in taken[own]})]


def _class_of(step: Any) -> tuple[str, str]:
    """Only the exact classes count: a subclass can do anything."""
    return library_of(type(step)), type(step).__name__


def needs_names(step: Any) -> bool:
    return class_name(type(step)) in SELECTORS


def by_name(step: Any, inputs: Ints, origins: Mapping[Any, Any], names: Sequence[Any] = ()) -> Ints:
    position = dict(zip(names or step.feature_names_in_, inputs, strict=False))
    return np.array([position[origins.get(name, name)] for name in step.get_feature_names_out()])


def _on_some_columns(step: Any, inputs: Ints, taken: list[Any], made: list[Any], inner: Any) -> Ints:
    """For a step that runs another on the columns named `taken`, and names its outputs `made`."""
    places = np.array([list(step.feature_names_in_).index(name) for name in taken], np.intp)
    names = [step.feature_names_in_[at] for at in sources(inner, places)] if taken else []
    if len(names) != len(made):
        raise MixesColumns(type(step).__name__)
    return by_name(step, inputs, dict(zip(made, names, strict=True)))


def _applied(step: Any, inputs: Ints) -> Ints:
    if hasattr(step, "output_to_input_"):
        return by_name(step, inputs, step.output_to_input_)
    return _on_some_columns(step, inputs, step.used_inputs_, step.created_outputs_, step.transformer_)


def _wrapped(step: Any, inputs: Ints) -> Ints:
    made = list(step.transformer_.get_feature_names_out(step.variables_))
    return _on_some_columns(step, inputs, step.variables_, made, step.transformer_)


def _one_to_one(step: Any, inputs: Ints) -> Ints:
    return inputs


def _in_equal_shares(count: int, inputs: Ints) -> Ints:
    return np.repeat(inputs, count // len(inputs))


def _imputer(step: Any, inputs: Ints) -> Ints:
    kept = inputs[step.keep_empty_features | ~pd.isna(step.statistics_)]
    return np.concatenate([kept, sources(step.indicator_, inputs)]) if step.add_indicator else kept


def _function(step: Any, inputs: Ints) -> Ints:
    if step.func is None or (isinstance(step.func, np.ufunc) and step.func.nin == 1):
        return inputs
    raise MixesColumns("FunctionTransformer")


def _pipeline(step: Any, inputs: Ints) -> Ints:
    for _, inner in step.steps:
        inputs = sources(inner, inputs)
    return inputs


def _union(step: Any, inputs: Ints) -> Ints:
    return np.concatenate([sources(inner, inputs) for _, inner in step.transformer_list if inner != "drop"])


def _column_transformer(step: Any, inputs: Ints) -> Ints:
    parts = []
    for name, inner, _ in step.transformers_:
        own, outputs = inputs[step._transformer_to_input_indices[name]], step.output_indices_[name]
        if width := outputs.stop - outputs.start:
            # Whatever gets only one column has no other to mix it with.
            parts.append(np.repeat(own[0], width) if len(set(own)) == 1 else sources(inner, own))
    return np.concatenate(parts)


def _survival_one_hot(step: Any, inputs: Ints) -> Ints:
    source = {}
    for name, position in zip(step.feature_names_in_, inputs, strict=True):
        outputs = (
            [f"{name}={level}" for level in step.categories_[name]] if name in step.categories_ else [name]
        )
        source.update(dict.fromkeys(outputs, position))
    return np.array([source[name] for name in step.encoded_columns_])


_ONE_TO_ONE = (
    "Binarizer MaxAbsScaler MinMaxScaler OrdinalEncoder PowerTransformer QuantileTransformer RobustScaler "
    "StandardScaler"
)
_SCIKIT_LEARN: dict[str, Callable[[Any, Ints], Ints]] = {
    **dict.fromkeys(_ONE_TO_ONE.split(), _one_to_one),
    "ColumnTransformer": _column_transformer,
    "FeatureUnion": _union,
    "FrozenEstimator": lambda step, inputs: sources(step.estimator, inputs),
    "FunctionTransformer": _function,
    "KBinsDiscretizer": lambda step, inputs: np.repeat(
        inputs, 1 if step.encode == "ordinal" else step.n_bins_
    ),
    "MissingIndicator": lambda step, inputs: inputs[step.features_],
    "OneHotEncoder": lambda step, inputs: np.repeat(inputs, step._n_features_outs),
    "Pipeline": _pipeline,
    "SimpleImputer": _imputer,
    "SplineTransformer": lambda step, inputs: _in_equal_shares(step.n_features_out_, inputs),
    "TargetEncoder": lambda step, inputs: _in_equal_shares(len(step.encodings_), inputs),
}
_RULES = {("sklearn", name): rule for name, rule in _SCIKIT_LEARN.items()} | {
    ("sksurv", "OneHotEncoder"): _survival_one_hot,
    ("skrub", "ApplyToCols"): _applied,
    ("skrub", "SquashingScaler"): _one_to_one,
    ("feature_engine", "SklearnTransformerWrapper"): _wrapped,
}
