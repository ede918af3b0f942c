"""A wrapper takes its members' routes, and gives what its own methods give."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import logit
from sklearn import ensemble as en
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PowerTransformer, StandardScaler
from sklearn.svm import SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

from pdwidget import Explainer
from pdwidget.models.routes import combined
from tests import datasets
from tests.oracle import assert_close, assert_exact

X, y = datasets.friedman(150, 5)
LABELS = {count: pd.qcut(y, count, labels=list("cab")[:count]).astype(str) for count in (2, 3)}
WEIGHTS = np.random.default_rng(0).random(len(X))
SOME = ["x0", "x3"]
FOREST = en.RandomForestRegressor(5, random_state=0)
VOTERS = en.RandomForestClassifier(5, random_state=0)
BOOSTER = LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1)
REGRESSORS = [("forest", FOREST), ("ridge", make_pipeline(StandardScaler(), Ridge()))]
CLASSIFIERS = [("forest", VOTERS), ("booster", BOOSTER)]
BAGS = {"n_estimators": 3, "max_features": 4, "bootstrap_features": True, "random_state": 0}


def logged(model):
    return TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)


def route_of(ex):
    return ex.state.models[0].predictor.route


@pytest.mark.parametrize(
    ("model", "route"),
    [
        (logged(FOREST), "trees"),
        (TransformedTargetRegressor(Ridge(), transformer=PowerTransformer()), "linear"),
        (TransformedTargetRegressor(FOREST, transformer=StandardScaler()), "trees"),
        (en.StackingRegressor(REGRESSORS, SVR(), cv=2), "trees"),
        (en.VotingRegressor([*REGRESSORS, ("none", "drop")], weights=[3, 1, 5]), "trees"),
        (en.StackingRegressor([("none", "drop"), *REGRESSORS], cv=2), "trees"),
        (en.BaggingRegressor(**BAGS), "trees"),
        (en.BaggingRegressor(Ridge(), **BAGS), "linear"),
        (make_pipeline(StandardScaler(), logged(en.VotingRegressor(REGRESSORS))), "trees"),
        (en.StackingRegressor(REGRESSORS, FOREST, cv=2), "predict"),
        (en.StackingRegressor(REGRESSORS, cv=2, passthrough=True), "predict"),
        (make_pipeline(PCA(), logged(FOREST)), "predict"),
    ],
)
def test_regressors(model, route):
    model = clone(model).fit(X, y)
    assert_exact(Explainer(model, X), model.predict, X, route, features=SOME)
    ex = Explainer(model, X, sample_weight=WEIGHTS, inverse=np.square)
    assert_exact(ex, lambda rows: model.predict(rows) ** 2, X, route, features=["x1"], weights=WEIGHTS)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    ("model", "route"),
    [
        (CalibratedClassifierCV(VOTERS, cv=2), "trees"),
        (CalibratedClassifierCV(VOTERS, cv=2, method="isotonic"), "trees"),
        (CalibratedClassifierCV(VOTERS, cv=2, method="temperature"), "trees"),
        (CalibratedClassifierCV(LinearSVC(), cv=2, ensemble=False), "linear"),
        (en.VotingClassifier(CLASSIFIERS, voting="soft", weights=[1, 2]), "trees"),
        (en.StackingClassifier([*CLASSIFIERS, ("margins", LinearSVC())], cv=2), "trees"),
        (en.BaggingClassifier(**BAGS), "trees"),
        (en.BaggingClassifier(LogisticRegression(), **BAGS), "linear"),
        (OneVsRestClassifier(LogisticRegression()), "linear"),
        (OneVsRestClassifier(VOTERS), "trees"),
    ],
)
def test_classifiers(model, route, count):
    model = clone(model).fit(X, LABELS[count])
    ex = Explainer(model, X)

    def first(rows):
        return model.predict_proba(rows)[:, 0]

    def logodds(rows):
        return logit(model.predict_proba(rows)[:, -1].clip(0.001, 0.999))

    def margin(rows):
        return -model.decision_function(rows) if count == 2 else model.decision_function(rows)[:, 0]

    assert_exact(ex, first, X, route, features=["x0"], target="a")
    assert_exact(ex, logodds, X, route, features=["x3"], scale="logodds")
    if hasattr(model, "decision_function"):
        assert_exact(ex, margin, X, route, features=["x0"], target="a", scale="score")


def test_rows_that_no_class_claims():
    model = OneVsRestClassifier(DecisionTreeClassifier(min_samples_leaf=3, random_state=0)).fit(X, LABELS[3])
    assert (model.predict_proba(X.assign(x3=X.x3.min())).sum(axis=1) == 0).any()
    assert_exact(Explainer(model, X), lambda rows: model.predict_proba(rows)[:, 1], X, "trees", target="b")


def test_hard_votes_are_left_to_the_model():
    model = en.VotingClassifier(CLASSIFIERS).fit(X, LABELS[2])
    assert_exact(Explainer(model, X), lambda rows: model.predict(rows) == "c", X, "predict", features=SOME)


def test_several_outputs():
    both = np.column_stack([y, X.x0 * X.x3])
    model = MultiOutputRegressor(XGBRegressor(n_estimators=4, n_jobs=1)).fit(X, both)
    ex = Explainer(model, X)
    assert_exact(ex, lambda rows: model.predict(rows)[:, 1], X, "trees", tolerance=1e-5, target=1)
    flags = (both > np.median(both, axis=0)).astype(int)
    labels, rest = MultiOutputClassifier(VOTERS).fit(X, flags), OneVsRestClassifier(VOTERS).fit(X, flags)
    ex = Explainer(labels, X, flags)
    assert_exact(ex, lambda rows: labels.predict_proba(rows)[0][:, 1], X, "trees", target=0)
    assert_exact(Explainer(rest, X, flags), lambda rows: rest.predict_proba(rows)[:, 0], X, "trees", target=0)


def test_a_slow_member_leaves_the_others_on_their_routes():
    model = en.VotingRegressor([*REGRESSORS, ("near", KNeighborsRegressor())]).fit(X, y)
    assert_exact(ex := Explainer(model, X), model.predict, X, "predict", features=SOME)
    assert [member.name for member in route_of(ex).members] == ["trees", "linear", "predict"]


def test_members_that_encode_text_and_missing_values():
    rows = X.assign(town=np.resize(["a", "b", None], len(X)), x0=X.x0.mask(X.x1 > 0.8))
    encoded = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough"), FOREST
    )
    model = logged(encoded).fit(rows, y + 5 * rows.town.isna())
    assert_exact(Explainer(model, rows), model.predict, rows, "trees", features=["town", "x0"])


def test_blocks_of_rows_and_scattered_cells(monkeypatch):
    monkeypatch.setattr(combined, "BLOCK_CELLS", 50)
    model = logged(en.VotingRegressor(REGRESSORS)).fit(X, y)
    ex, plain = (Explainer(own, X, sample_weight=WEIGHTS) for own in (model, model.predict))
    assert_exact(ex, model.predict, X, "trees", features=SOME, weights=WEIGHTS)
    assert_close(*(own.curves(SOME, method="ale").to_frame().estimate for own in (ex, plain)))


def test_refits_take_the_route_and_do_not_keep_their_models():
    model = CalibratedClassifierCV(VOTERS, cv=2).fit(X, LABELS[2])
    ex = Explainer(model, X, LABELS[2])
    table = ex.curves("x3", bands="bootstrap", refits=6, grid=4).to_frame()
    assert (table.lower < table.upper).all()
    assert b"RandomForestClassifier" not in pickle.dumps(route_of(ex))


def impurity(model):
    return Explainer(model, X).importance("impurity").to_frame().set_index("feature").importance[X.columns]


def test_a_wrapper_has_the_impurity_ranking_of_its_members():
    model = logged(FOREST).fit(X, y)
    assert_close(impurity(model), impurity(model.regressor_))
    model = CalibratedClassifierCV(VOTERS, cv=2).fit(X, LABELS[2])
    folds = [impurity(own.estimator) for own in model.calibrated_classifiers_]
    assert_close(impurity(model), np.mean(folds, axis=0))


def test_bagged_trees_credit_the_columns_that_they_were_given():
    model, expected = en.BaggingRegressor(**BAGS).fit(X, y), np.zeros(X.shape[1])
    for tree, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        np.add.at(expected, columns, tree.tree_.compute_feature_importances(normalize=False) * len(X) / 3)
    assert_close(impurity(model), expected)


def test_members_that_do_not_count_alike_have_no_impurity_ranking():
    both = [("one", FOREST), ("other", FOREST)]
    for model in (en.VotingRegressor(both, weights=[1, 9]), en.StackingRegressor(both, cv=2)):
        with pytest.raises(ValueError, match="needs trees that record it"):
            impurity(model.fit(X, y))
