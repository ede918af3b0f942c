"""
Random tables, pipelines, models and settings, against brute force. A case depends on its seed alone.

For a long run: SEEDS=5000 pytest tests/models/test_differential.py
"""

import os
from functools import partial

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import logit
from sklearn import ensemble as en
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVR, LinearSVC
from sksurv import ensemble as survival
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pdwidget import Explainer
from pdwidget.models.routes.trees.ensemble import Ensemble, Trees
from tests.datasets import survival_outcome
from tests.oracle import area_to, around, assert_exact, survival_at

FEW = {"n_estimators": [1, 5]}
FOREST = FEW | {"max_depth": [None, 1, 4], "max_features": [1.0, 0.5]}
HISTOGRAM = {"max_iter": [5], "max_bins": [255, 8], "min_samples_leaf": [2, 20]}
XGBOOST = FEW | {"n_jobs": [1], "tree_method": ["hist", "approx"], "num_parallel_tree": [1, 2]}
XGBOOST |= {"booster": ["gbtree", "gbtree", "dart"], "missing": [np.nan, np.nan, 0.0]}
LIGHTGBM = FEW | {"n_jobs": [1], "verbose": [-1], "boosting_type": ["gbdt", "dart"]}
LIGHTGBM |= {"zero_as_missing": [False, True], "min_child_samples": [2, 20]}
CATBOOST = {"iterations": [5], "verbose": [0], "allow_writing_files": [False], "thread_count": [1]}
CATBOOST |= {"depth": [1, 4], "nan_mode": ["Min", "Max"]}
NETWORK = {"hidden_layer_sizes": [[5], [4, 3]], "activation": ["relu", "tanh"], "max_iter": [5]}

# The route, the class, and the choices for each of its parameters.
MODELS = {
    "regression": [
        ("trees", en.RandomForestRegressor, FOREST),
        ("trees", en.ExtraTreesRegressor, FOREST),
        ("trees", en.GradientBoostingRegressor, FEW | {"loss": ["squared_error", "huber", "quantile"]}),
        ("trees", en.HistGradientBoostingRegressor, HISTOGRAM | {"loss": ["squared_error", "gamma"]}),
        ("trees", xgboost.XGBRegressor, XGBOOST | {"objective": ["reg:squarederror", "reg:tweedie"]}),
        ("trees", lightgbm.LGBMRegressor, LIGHTGBM | {"objective": ["regression", "poisson", "l1"]}),
        ("trees", catboost.CatBoostRegressor, CATBOOST | {"loss_function": ["RMSE", "Poisson"]}),
        ("linear", lm.Ridge, {"fit_intercept": [True, False]}),
        ("linear", lm.TweedieRegressor, {"power": [0, 1.5], "max_iter": [10]}),
        ("predict", MLPRegressor, NETWORK),
        ("kernel", SVR, {}),
    ],
    "classification": [
        ("trees", en.RandomForestClassifier, FOREST | {"class_weight": [None, "balanced"]}),
        ("trees", en.GradientBoostingClassifier, FEW),
        ("trees", en.HistGradientBoostingClassifier, HISTOGRAM),
        ("trees", xgboost.XGBClassifier, XGBOOST),
        ("trees", lightgbm.LGBMClassifier, LIGHTGBM),
        ("trees", catboost.CatBoostClassifier, CATBOOST),
        ("linear", lm.LogisticRegression, {"max_iter": [20], "C": [1, 1e4]}),
        ("linear", LinearSVC, {"max_iter": [20]}),
        (None, lm.SGDClassifier, {"loss": ["log_loss", "modified_huber", "hinge"], "max_iter": [5]}),
        ("predict", MLPClassifier, NETWORK),
    ],
    "survival": [
        ("trees", survival.RandomSurvivalForest, FEW | {"min_samples_leaf": [3, 20]}),
        ("trees", survival.GradientBoostingSurvivalAnalysis, FEW | {"dropout_rate": [0.0, 0.3]}),
        ("linear", CoxPHSurvivalAnalysis, {"alpha": [10.0], "ties": ["breslow", "efron"]}),
    ],
}
CASES = [(family, *model) for family, models in MODELS.items() for model in models]
TAKES_LEVELS = ("Hist", "XGB", "LGBM")


def one_of(rng, *options):
    return options[rng.integers(len(options))]


def random_table(rng, most_rows):
    rows = int(rng.integers(70, most_rows))
    makers = [
        lambda: rng.normal(size=rows) * 10.0 ** rng.integers(-3, 3),
        lambda: rng.integers(-3, 9, rows),
        lambda: rng.exponential(size=rows).astype(np.float32),
        lambda: np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
    ]
    numbers = {f"n{j}": makers[rng.integers(4) if j else 0]() for j in range(rng.integers(2, 6))}
    levels = [np.nan, *"abcdefgh"]
    texts = {f"t{j}": rng.choice(np.array(levels[j : rng.integers(4, 9)], object), rows) for j in range(2)}
    X = pd.DataFrame(numbers | texts, index=rng.permutation(rows))
    ranks = X.rank(pct=True).fillna(2)
    signal = ranks @ rng.normal(size=X.shape[1]) + ranks.n0 * (X.t0 == "a") + rng.normal(size=rows) / 10
    signal = ((signal - signal.mean()) / signal.std()).to_numpy()
    return X[list(rng.permutation(X.columns))], signal, list(numbers), list(texts)


def random_preprocessing(rng, numbers, texts, dense):
    scale = one_of(
        rng,
        pre.StandardScaler(),
        pre.RobustScaler(),
        pre.SplineTransformer(n_knots=3),
        pre.KBinsDiscretizer(3, strategy="uniform"),
        pre.QuantileTransformer(n_quantiles=20),
        make_union(pre.MinMaxScaler(), pre.FunctionTransformer(np.tanh)),
    )
    encode = one_of(
        rng,
        pre.OneHotEncoder(),
        pre.OneHotEncoder(drop="first", sparse_output=False),
        pre.OneHotEncoder(max_categories=3),
        pre.OrdinalEncoder(encoded_missing_value=-1),
        pre.TargetEncoder(cv=2, target_type="continuous")
        if not dense
        else pre.OneHotEncoder(drop="if_binary"),
    )
    inner = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), scale), numbers[1:]), remainder="passthrough"
    )
    threshold = 0 if dense else one_of(rng, 0, 1)
    return make_column_transformer((encode, texts), (inner, numbers), sparse_threshold=threshold)


def random_question(rng, family, model, y, scales):
    """Settings, and the brute-force answer to them."""
    if family == "regression":
        answers = {"response": model.predict, "link": lambda X: np.log(model.predict(X))}
        settings = {}
    elif family == "classification":
        settings = {"target": one_of(rng, *model.classes_.tolist())}
        k = model.classes_.tolist().index(settings["target"])

        def margin(X):
            margins = model.decision_function(X)
            return margins[:, k] if margins.ndim == 2 else margins * (2 * k - 1)

        answers = {"prob": lambda X: model.predict_proba(X)[:, k]}
        if hasattr(model, "decision_function"):
            answers["score"] = margin
        elif isinstance(model[-1], en.RandomForestClassifier | MLPClassifier):
            answers["logodds"] = lambda X: logit(answers["prob"](X).clip(0.001, 0.999))
    else:
        settings = {"time": float(np.quantile(y["time"], rng.uniform(0.1, 0.9)))}
        at = partial(survival_at, model, settings["time"])
        answers = {
            "surv": at(),
            "risk": lambda X: 1 - at()(X),
            "rmst": area_to(model, settings["time"]),
            "cumhaz": at("predict_cumulative_hazard_function", before=0),
            "score": model.predict,
        }
    scale = one_of(rng, *(scale for scale in answers if scale in scales))
    return settings | {"scale": scale}, answers[scale]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2 * len(CASES)))))
def test_a_random_case_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    family, route, kind, choices = CASES[seed % len(CASES)]
    X, signal, numbers, texts = random_table(rng, 90 if family == "survival" else 600)
    y = {
        "regression": np.exp(signal / 2),
        "classification": pd.qcut(signal, rng.integers(2, 5), labels=False),
        "survival": survival_outcome(signal, seed),
    }[family]
    final = kind(**{name: one_of(rng, *values) for name, values in choices.items()})
    if "random_state" in final.get_params():
        final.set_params(random_state=seed)
    if kind.__name__.startswith(TAKES_LEVELS) and rng.random() < 0.5:
        X = X.astype(
            {name: pd.CategoricalDtype(rng.permutation(X[name].dropna().unique())) for name in texts}
        )
        model = make_pipeline(final.set_params(enable_categorical=True) if "XGB" in kind.__name__ else final)
    else:
        dense = family == "survival" or kind.__name__.startswith("Hist")
        model = make_pipeline(random_preprocessing(rng, numbers, texts, dense), final)
    model.fit(X, y)

    weights = one_of(rng, None, None, rng.random(len(X)), rng.integers(3, size=len(X)))
    ex = Explainer(model, X, sample_weight=weights, n_jobs=one_of(rng, 1, 2))
    settings, predict = random_question(rng, family, model, y, ex.capabilities.scales)
    taken = ex.state.models[0].predictor.route
    grid = one_of(rng, 2, 5, 5, 70 if family != "survival" else 3)
    # n0 reaches the trees as it is, so its grid can sit on their thresholds.
    if isinstance(parsed := getattr(taken, "parsed", None), Trees) and rng.random() < 0.5:
        (column,) = np.flatnonzero(taken.encoding.sources == X.columns.get_loc("n0"))
        if isinstance(parsed, Ensemble):
            cuts = parsed.structure.cuts[slice(*parsed.structure.cut_start[column : column + 2])]
        else:
            cuts = parsed.splits.border[parsed.splits.column == column]
        grid = {name: X[name].dropna().iloc[:4] for name in numbers}
        grid["n0"] = around([0, *rng.choice(cuts, min(3, len(cuts)))])
    features = ["n0", *rng.choice([*numbers[1:], *texts], 1 if grid == 70 else 2, replace=False).tolist()]
    tolerance = 1e-5 if "XGB" in kind.__name__ else 1e-9
    options = {"features": features, "grid": grid, "weights": weights, "tolerance": tolerance}
    assert_exact(ex, predict, X, route or taken.name, **options, **settings)
