import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv import ensemble as en
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis, IPCRidge
from sksurv.metrics import as_concordance_index_ipcw_scorer
from sksurv.preprocessing import OneHotEncoder
from sksurv.svm import FastKernelSurvivalSVM, FastSurvivalSVM
from sksurv.tree import SurvivalTree
from sksurv.util import Surv

from pdwidget import Explainer
from tests.datasets import friedman, survival_outcome, untidy
from tests.oracle import area_to, assert_close, assert_exact, relative_hazard, survival_at

X, _ = friedman(90, 5)
y = OUTCOME = survival_outcome(2 * X.x0 - X.x1)
FEW = {"n_estimators": 6, "random_state": 0}
HAZARD = "predict_cumulative_hazard_function"


class OwnCox(CoxPHSurvivalAnalysis):
    def predict(self, X):
        return super().predict(X) / 2


@pytest.mark.parametrize(
    ("model", "route"),
    [
        (SurvivalTree(), "trees"),
        (en.RandomSurvivalForest(**FEW), "trees"),
        (en.ExtraSurvivalTrees(**FEW), "trees"),
        (en.GradientBoostingSurvivalAnalysis(**FEW), "trees"),
        (en.GradientBoostingSurvivalAnalysis(dropout_rate=0.3, **FEW), "trees"),
        (en.ComponentwiseGradientBoostingSurvivalAnalysis(**FEW), "linear"),
        (CoxPHSurvivalAnalysis(), "linear"),
        (CoxnetSurvivalAnalysis(fit_baseline_model=True, n_alphas=5), "linear"),
        (make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()), "linear"),
        (make_pipeline(PCA(3), en.RandomSurvivalForest(**FEW)), "predict"),
        (OwnCox(), "predict"),
    ],
    ids=lambda value: str(value)[:45],
)
def test_every_scale(model, route):
    ex, time = Explainer(model.fit(X, y), X, y), 0.4
    event_times = np.unique(y["time"][y["event"]])
    oracles = {
        "surv": survival_at(model, time),
        "risk": lambda X: 1 - survival_at(model, time)(X),
        "rmst": area_to(model, time),
        "cumhaz": survival_at(model, time, HAZARD, before=0),
        "mortality": lambda X: [f(event_times).sum() for f in getattr(model, HAZARD)(X)],
        "score": model.predict,
    }
    if any(name in str(model) for name in ("Boosting", "CoxPH", "Coxnet")):
        oracles["hazard"] = relative_hazard(model.predict, X)
    assert ex.capabilities.scales == list(oracles)
    for scale, oracle in oracles.items():
        assert_exact(ex, oracle, X, route, features=["x0"], grid=4, scale=scale, time=time)


@pytest.mark.parametrize(
    ("model", "route", "better"),
    [
        (en.RandomSurvivalForest(low_memory=True, **FEW), "trees", "lower"),
        (CoxnetSurvivalAnalysis(n_alphas=5), "linear", "lower"),
        (en.GradientBoostingSurvivalAnalysis(loss="squared", **FEW), "trees", "higher"),
        (en.GradientBoostingSurvivalAnalysis(loss="ipcwls", **FEW), "trees", "higher"),
        (FastSurvivalSVM(random_state=0), "linear", "lower"),
        (FastSurvivalSVM(rank_ratio=0, fit_intercept=True, random_state=0), "linear", "higher"),
        (IPCRidge(), "linear", "higher"),
        (FastKernelSurvivalSVM(random_state=0), "predict", "lower"),
    ],
    ids=lambda value: str(value)[:45],
)
def test_a_model_with_no_curves_gives_its_score(model, route, better):
    y = Surv.from_arrays(OUTCOME["event"], 1 + OUTCOME["time"])
    ex = Explainer(model.fit(X, y), X, y)
    assert_exact(ex, model.predict, X, route)
    name = "Log relative hazard" if isinstance(model, CoxnetSurvivalAnalysis) else "Model score"
    assert ex.curves().label == f"{name} ({better} is better)"
    with pytest.raises(ValueError, match=r"low_memory=False.*fit_baseline_model=True"):
        ex.curves(scale="surv")


@pytest.mark.parametrize(
    "model", [en.RandomSurvivalForest(**FEW), CoxPHSurvivalAnalysis(), OwnCox()], ids=str
)
def test_times_before_between_and_past(model):
    time = np.resize([1, 2, 3, 4, 5, 6, 8, 9.0], len(X))
    y = Surv.from_arrays(time <= 5, time)
    ex = Explainer(model.fit(X, y), X, y)
    assert (ex.curves("x0", time=0.1).to_frame().estimate == 1).all()
    assert_close(ex.curves("x0", time=0.1, scale="rmst").to_frame().estimate, np.full(50, 0.1))
    for at in (5, 7):
        assert_exact(ex, survival_at(model, at), X, ex.curves().route, features=["x0"], time=at)
    with pytest.warns(UserWarning, match="past the model's last time") as caught:
        cut = ex.curves(time=10)
    assert (cut.time, caught[0].filename) == (9, __file__)
    assert "time 9 " in cut.label


def test_default_horizon_on_pbc(pbc):
    X, y = pbc
    model = en.RandomSurvivalForest(**FEW).fit(X, y)
    assert len(X) == 276
    assert Explainer(model, X, y).curves().time == 1788
    assert Explainer(model, X).curves().time == np.median(model.unique_times_)


@pytest.mark.parametrize(
    "outcome",
    [
        Surv.from_arrays(y["event"], y["time"], name_event="dead", name_time="days"),
        y[["time", "event"]],
        pd.DataFrame({"days": y["time"], "dead": y["event"].astype(int)}),
    ],
    ids=["names", "order", "frame"],
)
def test_any_form_of_outcome(outcome):
    model = CoxPHSurvivalAnalysis().fit(X, y)
    found, expected = (
        Explainer(model, X, own).curves(bands=True, refits=3).to_frame() for own in (outcome, y)
    )
    pd.testing.assert_frame_equal(found, expected)


def test_durations_are_refused_because_the_model_knows_no_unit():
    outcome = pd.DataFrame({"dead": y["event"], "after": pd.to_timedelta(y["time"], unit="D")})
    with pytest.raises(TypeError, match="Pass numbers, in the units"):
        Explainer(CoxPHSurvivalAnalysis().fit(X, y), X, outcome).curves()


def test_search_pipeline_levels_and_gaps():
    X, price = untidy(120)
    X["city"] = X.city.fillna("z")
    forest = make_pipeline(OneHotEncoder(), en.RandomSurvivalForest(**FEW))
    search = GridSearchCV(forest, {"randomsurvivalforest__max_depth": [2, 4]}, cv=2)
    search.fit(X, survival_outcome(price / 3))
    assert_exact(Explainer(search, X), survival_at(search.best_estimator_, 0.5), X, "trees", time=0.5)


def test_a_search_that_scores_through_a_wrapper():
    scored = as_concordance_index_ipcw_scorer(make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()), 0.5)
    search = GridSearchCV(scored, {"estimator__coxphsurvivalanalysis__alpha": [0.1, 9]}, cv=2).fit(X, y)
    assert_exact(Explainer(search, X), survival_at(search.best_estimator_, 0.5), X, "linear", time=0.5)


def test_a_function_that_returns_survival_curves():
    model = CoxPHSurvivalAnalysis().fit(X, y)
    ex = Explainer(lambda X: model.predict_survival_function(X), X, y)
    assert ex.capabilities.scales == ["surv", "risk", "rmst"]
    assert_exact(ex, area_to(model, 0.3), X, "predict", features=["x1"], scale="rmst", time=0.3)
    with pytest.raises(ValueError, match="not hazards"):
        Explainer(model.predict_cumulative_hazard_function, X).curves()


def test_many_times_take_bounded_memory(peak_bytes):
    X, _ = friedman(5000, 5)
    y = survival_outcome(2 * X.x0)
    ex = Explainer(CoxPHSurvivalAnalysis().fit(X, y), X, y)
    assert peak_bytes(lambda: ex.curves(scale="rmst")) < 100e6
