"""The column-wise steps of skrub, category_encoders and feature-engine, which find their columns by name."""

from collections.abc import Callable, Hashable
from typing import Any

# From a fitted step: for each column that it makes, the one that it comes from. The others keep their names.
Origins = Callable[[Any], dict[Hashable, Hashable]]


def _same_names(step: Any) -> dict[Hashable, Hashable]:
    return {}


def _mapped(step: Any) -> dict[Hashable, Hashable]:
    return {name: own["col"] for own in step.mapping for name in own["mapping"].columns}


def _suffixed(suffixes: Callable[[Any, Hashable], Any]) -> Origins:
    return lambda step: {f"{name}_{end}": name for name in step.variables_ for end in suffixes(step, name)}


def _each(library: str, names: str, origins: Origins = _same_names) -> dict[str, Origins]:
    return {f"{library}.{name}": origins for name in names.split()}


BY_NAME: dict[str, Origins] = {
    **_each("skrub", "TableVectorizer ApplyToEachCol", lambda step: step.output_to_input_),
    **_each(
        "category_encoders",
        "CatBoostEncoder CountEncoder GLMMEncoder JamesSteinEncoder LeaveOneOutEncoder MEstimateEncoder "
        "OrdinalEncoder QuantileEncoder TargetEncoder WOEEncoder",
    ),
    **_each(
        "category_encoders",
        "BackwardDifferenceEncoder BaseNEncoder BinaryEncoder GrayEncoder HelmertEncoder OneHotEncoder "
        "PolynomialEncoder RankHotEncoder SumEncoder",
        _mapped,
    ),
    **_each(
        "feature_engine",
        "ArbitraryNumberImputer CategoricalImputer EndTailImputer MeanMedianImputer "
        "CountFrequencyEncoder DecisionTreeEncoder MeanEncoder OrdinalEncoder RareLabelEncoder WoEEncoder "
        "ArbitraryDiscretiser DecisionTreeDiscretiser EqualFrequencyDiscretiser EqualWidthDiscretiser "
        "GeometricWidthDiscretiser ArbitraryOutlierCapper Winsorizer MatchCategories MeanNormalizationScaler "
        "ArcsinTransformer ArcSinhTransformer BoxCoxTransformer LogCpTransformer LogTransformer "
        "PowerTransformer ReciprocalTransformer YeoJohnsonTransformer "
        "DropConstantFeatures DropCorrelatedFeatures DropDuplicateFeatures DropFeatures DropHighPSIFeatures "
        "MRMR ProbeFeatureSelection RecursiveFeatureAddition RecursiveFeatureElimination "
        "SelectByInformationValue SelectByShuffling SelectBySingleFeaturePerformance "
        "SelectByTargetMeanPerformance SmartCorrelatedSelection",
    ),
    **_each(
        "feature_engine",
        "OneHotEncoder StringSimilarityEncoder",
        _suffixed(lambda step, name: [level or "nan" for level in map(str, step.encoder_dict_[name])]),
    ),
    "feature_engine.AddMissingIndicator": _suffixed(lambda *_: ["na"]),
    "feature_engine.CyclicalFeatures": _suffixed(lambda *_: ["sin", "cos"]),
    "feature_engine.DatetimeFeatures": _suffixed(lambda step, _: step.features_to_extract_),
}

SELECTORS = {"skrub.Cleaner", "skrub.DropCols", "skrub.SelectCols"}

# Only these exact classes are trusted as scikit-learn's are. Others, such as lags, read neighbouring rows.
STOCK = {
    *BY_NAME,
    *SELECTORS,
    "feature_engine.SklearnTransformerWrapper",
    *_each(
        "skrub",
        "ApplyToCols SquashingScaler DatetimeEncoder Drop MinHashEncoder PassThrough SimilarityEncoder "
        "StringEncoder ToCategorical ToDatetime ToFloat",
    ),
}
