import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn import ensemble as en
from sklearn import linear_model as lm
from sklearn import tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.inspection import partial_dependence
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC, LinearSVC

from pdwidget import Explainer
from tests.datasets import friedman, untidy
from tests.oracle import around, assert_close, assert_exact

X, y = friedman(150, 5)
LABELS = {2: np.where(y > 14, "yes", "no"), 3: np.array(["low", "mid", "high"])[np.digitize(y, [12, 17])]}
FEW = {"n_estimators": 8, "random_state": 0}


@pytest.mark.parametrize(
    ("model", "route"),
    [
        (tree.DecisionTreeRegressor(), "trees"),
        (tree.ExtraTreeRegressor(max_leaf_nodes=20), "trees"),
        (tree.DecisionTreeRegressor(min_samples_split=1000), "trees"),
        (en.RandomForestRegressor(**FEW), "trees"),
        (en.RandomForestRegressor(monotonic_cst=[1, 0, 0, 1, 0], **FEW), "trees"),
        (en.ExtraTreesRegressor(**FEW), "trees"),
        (en.GradientBoostingRegressor(**FEW), "trees"),
        (en.GradientBoostingRegressor(loss="huber", init="zero", **FEW), "trees"),
        (en.GradientBoostingRegressor(n_estimators=200, n_iter_no_change=1, tol=1.0), "trees"),
        (en.GradientBoostingRegressor(init=tree.DecisionTreeRegressor(max_depth=2), **FEW), "predict"),
        (en.HistGradientBoostingRegressor(early_stopping=True, n_iter_no_change=3, tol=1.0), "trees"),
        (en.HistGradientBoostingRegressor(loss="poisson", max_iter=8), "trees"),
        (en.BaggingRegressor(max_features=3, **FEW), "trees"),
        (en.AdaBoostRegressor(**FEW), "predict"),
        (lm.LinearRegression(), "linear"),
        (lm.LassoCV(), "linear"),
        (lm.GammaRegressor(), "linear"),
        (lm.TweedieRegressor(power=0), "linear"),
        (lm.RANSACRegressor(), "predict"),
        (KNeighborsRegressor(), "predict"),
        (GridSearchCV(en.RandomForestRegressor(**FEW), {"max_depth": [2, 4]}, cv=2), "trees"),
        (TransformedTargetRegressor(lm.Ridge(), func=np.log, inverse_func=np.exp), "linear"),
        (en.StackingRegressor([("a", lm.Ridge()), ("b", tree.DecisionTreeRegressor())]), "trees"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_regressors(model, route):
    assert_exact(Explainer(model.fit(X, y), X), model.predict, X, route)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("model", "route"),
    [
        (en.RandomForestClassifier(class_weight="balanced", **FEW), "trees"),
        (en.ExtraTreesClassifier(**FEW), "trees"),
        (en.GradientBoostingClassifier(**FEW), "trees"),
        (en.HistGradientBoostingClassifier(max_iter=8), "trees"),
        (lm.LogisticRegression(), "linear"),
        (LinearDiscriminantAnalysis(), "linear"),
        (lm.SGDClassifier(loss="modified_huber", alpha=0.1, random_state=0), "predict"),
        (CalibratedClassifierCV(SVC(kernel="sigmoid"), cv=2), "predict"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_classifiers(model, route, classes):
    ex = Explainer(model.fit(X, LABELS[classes]), X)
    for k, label in enumerate(model.classes_):
        assert_exact(ex, lambda X, k=k: model.predict_proba(X)[:, k], X, route, features=["x0"], target=label)
    assert ex.curves().target == model.classes_[-1]
    every = ex.curves("x3", target="all").to_frame()
    assert_close(every.groupby("value").estimate.sum(), np.ones(50))


@pytest.mark.parametrize("wrapper", [FixedThresholdClassifier, TunedThresholdClassifierCV])
def test_a_decision_threshold_leaves_the_probabilities_on_the_fast_route(wrapper):
    model = wrapper(lm.LogisticRegression()).fit(X, LABELS[2])
    assert_exact(Explainer(model, X), lambda X: model.predict_proba(X)[:, 1], X, "linear")


def test_equals_scikit_learns_brute_force_on_correlated_features():
    tied = X.assign(x1=X.x0 + X.x1 / 20)
    model = en.RandomForestRegressor(**FEW).fit(tied, y)
    brute, by_node_counts = (
        partial_dependence(model, tied, ["x0"], method=m) for m in ("brute", "recursion")
    )
    curve = Explainer(model, tied).curves("x0", grid={"x0": brute.grid_values[0]}).to_frame()
    assert_close(curve.estimate, brute.average[0])
    assert np.abs(curve.estimate - by_node_counts.average[0]).max() > 0.05


@pytest.mark.parametrize(
    "model",
    [
        lm.LogisticRegression(C=1e4),
        en.GradientBoostingClassifier(loss="exponential", learning_rate=1, **FEW),
        en.HistGradientBoostingClassifier(max_iter=30, learning_rate=1),
    ],
    ids=["logistic", "exponential", "histogram"],
)
def test_a_logit_link_gives_unclipped_logodds(model):
    ex = Explainer(model.fit(X, LABELS[2]), X)
    route = ex.curves().route
    assert_exact(
        ex,
        lambda X: logit(model.predict_proba(X)[:, 0]),
        X,
        route,
        scale="logodds",
        target="no",
        tolerance=1e-5,
    )
    assert_exact(ex, model.decision_function, X, route, scale="score")
    assert np.abs(ex.ice("x3", scale="logodds").to_numpy()).max() > logit(0.999)


def test_other_classifiers_clip_and_transform_each_row_before_the_mean():
    model = en.RandomForestClassifier(**FEW).fit(X, LABELS[2])

    def odds(X):
        p = model.predict_proba(X)[:, 1].clip(0.001, 0.999)
        return p / (1 - p)

    assert_exact(Explainer(model, X), odds, X, "trees", scale="odds")
    assert_exact(Explainer(model, X), lambda X: np.log(odds(X)), X, "trees", scale="logodds")


def test_multiclass_logodds_are_against_the_rest():
    model = lm.LogisticRegression().fit(X, LABELS[3])
    assert_exact(
        Explainer(model, X), lambda X: logit(model.predict_proba(X)[:, 2]), X, "linear", scale="logodds"
    )


def test_link_scale():
    model = lm.PoissonRegressor().fit(X, y)
    assert_exact(Explainer(model, X), lambda X: np.log(model.predict(X)), X, "linear", scale="link")
    with pytest.raises(ValueError, match=r"'link' does not apply.*'response'"):
        Explainer(lm.Ridge().fit(X, y), X).curves(scale="link")


@pytest.mark.parametrize(("model", "route"), [(LinearSVC(), "linear"), (SVC(), "kernel")])
def test_no_probabilities_means_the_score(model, route):
    ex = Explainer(model.fit(X, LABELS[2]), X)
    assert_exact(ex, model.decision_function, X, route)
    assert ex.curves().scale == "score"
    with pytest.raises(ValueError, match="CalibratedClassifierCV"):
        ex.curves(scale="prob")


def test_margins_of_pairs_are_not_taken_for_those_of_classes():
    model = SVC(decision_function_shape="ovo").fit(X, LABELS[3])
    assert_exact(Explainer(model, X), lambda X: model.predict(X) == "mid", X, "predict", target="mid")


@pytest.mark.parametrize(
    ("model", "route"), [(en.RandomForestRegressor(**FEW), "trees"), (lm.Ridge(), "linear")]
)
def test_several_outputs(model, route):
    Y = pd.DataFrame({"a": y, "b": X.x0 - y})
    assert_exact(Explainer(model.fit(X, Y), X, Y), lambda X: model.predict(X)[:, 1], X, route, target="b")


def test_several_labels():
    Y = pd.DataFrame({"a": y > 14, "b": X.x0 > 0.5})
    model = en.RandomForestClassifier(**FEW).fit(X, Y)
    assert_exact(Explainer(model, X, Y), lambda X: model.predict_proba(X)[1][:, 1], X, "predict", target="b")


def test_on_and_beside_thresholds_with_gaps():
    X, y = untidy()
    X = X.drop(columns="city")
    model = en.RandomForestRegressor(**FEW).fit(X, y)
    first = model.estimators_[0].tree_
    grid = {"ratio": [*around(first.threshold[first.feature == 2][:20]), np.nan]}
    assert len(grid["ratio"]) > 64
    assert_exact(Explainer(model, X), model.predict, X, "trees", features=["ratio"], grid=grid)


def test_gaps_that_training_never_had():
    model = en.RandomForestRegressor(**FEW).fit(X, y)
    holed = X.mask(X > 0.9)
    assert_exact(Explainer(model, holed), model.predict, holed, "trees")


def test_histogram_boosting_reorders_and_recodes_levels():
    X, y = untidy()
    model = en.HistGradientBoostingRegressor(max_iter=15, min_samples_leaf=5).fit(X, y)
    assert_exact(Explainer(model, X), model.predict, X, "trees")
    unseen = X.assign(city=X.city.cat.rename_categories({"a": "q"}))
    assert_exact(Explainer(model, unseen), model.predict, unseen, "trees")


def test_histogram_boosting_is_refitted_from_text():
    X, y = untidy()
    model = en.HistGradientBoostingRegressor(max_iter=5).fit(X, y)
    found, expected = (
        Explainer(model, rows, y).curves("size", bands=True, refits=3).to_frame()
        for rows in (X.astype({"city": object}), X)
    )
    pd.testing.assert_frame_equal(found, expected)


def test_the_fast_route_refuses_what_the_model_refuses():
    forest = en.RandomForestRegressor(**FEW).fit(X, y)
    with pytest.raises(ValueError, match="too large for float32"):
        Explainer(forest, X).curves("x0", grid={"x0": [0, 1e39]})
    with pytest.raises(ValueError, match="infinity"):
        Explainer(forest, X.assign(x1=X.x1.where(X.index != 77, np.inf))).curves("x0")
    with pytest.raises(ValueError, match="NaN"):
        Explainer(en.GradientBoostingRegressor(**FEW).fit(X, y), X.mask(X > 0.995)).curves("x0")


def test_histogram_boosting_takes_infinity():
    wild = X.assign(x1=X.x1.where(X.x1 < 0.9, np.inf))
    model = en.HistGradientBoostingRegressor(max_iter=8).fit(wild, y)
    assert_exact(Explainer(model, wild), model.predict, wild, "trees")


def test_a_subclass_is_only_called():
    class Shifted(en.RandomForestRegressor):
        def predict(self, X):
            return super().predict(X) + (X["x0"] > 0.99)

    model = Shifted(**FEW).fit(X, y)
    assert_exact(Explainer(model, X), model.predict, X, "predict")
