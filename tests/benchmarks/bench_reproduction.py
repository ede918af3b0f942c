"""How often the check that refits reproduce the model refuses right inputs, and how often wrong ones."""

import warnings

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, svm, tree
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.kernel_approximation import Nystroem
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sksurv import ensemble as survival_ensemble
from sksurv import linear_model as survival_linear
from xgboost import XGBClassifier, XGBRegressor

from pdwidget import Explainer
from tests.benchmarks.coverage_cases import labels, response, survival
from tests.benchmarks.timing import header, row, verdict

ROWS, RUNS, WRONG_RUNS = 200, 40, 3
TREES = {"n_estimators": 10}
LIGHT = {"subsample": 0.7, "subsample_freq": 1, "verbose": -1, "n_jobs": 1, **TREES}

LEARNERS = [
    (linear_model.LinearRegression(), response),
    (linear_model.LassoCV(alphas=15, cv=3), response),
    (linear_model.SGDRegressor(max_iter=30), response),
    (linear_model.RANSACRegressor(max_trials=5), response),
    (linear_model.LogisticRegression(), labels),
    (linear_model.LogisticRegression(solver="saga", max_iter=20), labels),
    (svm.SVR(), response),
    (CalibratedClassifierCV(svm.LinearSVC(), cv=2), labels),
    (KNeighborsClassifier(), labels),
    (make_pipeline(Nystroem(n_components=10), linear_model.Ridge()), response),
    (MLPRegressor(hidden_layer_sizes=(8,), max_iter=30, learning_rate_init=0.05), response),
    (tree.DecisionTreeClassifier(), labels),
    (ensemble.RandomForestRegressor(**TREES), response),
    (ensemble.RandomForestClassifier(min_samples_leaf=5, **TREES), labels),
    (ensemble.ExtraTreesRegressor(**TREES), response),
    (ensemble.GradientBoostingRegressor(subsample=0.5, **TREES), response),
    (ensemble.HistGradientBoostingRegressor(max_iter=15, early_stopping=True, n_iter_no_change=2), response),
    (XGBRegressor(subsample=0.7, n_jobs=1, **TREES), response),
    (XGBClassifier(n_jobs=1, **TREES), labels),
    (LGBMRegressor(**LIGHT), response),
    (LGBMClassifier(**LIGHT), labels),
    (CatBoostRegressor(10, depth=3, verbose=0, thread_count=1, allow_writing_files=False), response),
    (survival_linear.CoxPHSurvivalAnalysis(), survival),
    (survival_linear.CoxnetSurvivalAnalysis(alphas=[0.01], fit_baseline_model=True), survival),
    (survival_ensemble.RandomSurvivalForest(5, min_samples_leaf=10), survival),
    (survival_ensemble.GradientBoostingSurvivalAnalysis(n_estimators=5, subsample=0.7), survival),
]


def fitted(learner, X, y, seed, *, keeps_seed):
    """An unseeded model has forgotten its seed, so that the benchmark can be repeated."""
    model = clone(learner)
    if isinstance(model, CatBoostRegressor):
        return model.set_params(random_seed=seed * keeps_seed).fit(X, y)
    names = [name for name in model.get_params() if name.endswith("random_state")]
    model.set_params(**dict.fromkeys(names, seed)).fit(X, y)
    return model if keeps_seed else model.set_params(**dict.fromkeys(names))


def is_refused(learner, outcome, run, fitted_on=slice(ROWS)):
    """The runs take turns: seeded or not, and with the rows in the fit's order or another."""
    rng = np.random.default_rng(run)
    X = pd.DataFrame(rng.random((5 * ROWS, 4))).add_prefix("x")
    y = np.asarray(outcome(X, rng))
    model = fitted(learner, X[fitted_on], y[fitted_on], run, keeps_seed=run % 2 == 0)
    order = rng.permutation(ROWS) if run % 4 < 3 else np.arange(ROWS)
    ex = Explainer(model, X.iloc[order], y[order], random_state=run, n_jobs=1)
    try:
        ex.curves("x0", grid=2, bands=True, refits=2)
    except ValueError as error:
        if "does not reproduce" not in str(error):
            raise
        return True
    return False


def main():
    warnings.simplefilter("ignore")
    header("Learner", f"Right rows refused, of {RUNS}", f"Test rows, of {WRONG_RUNS}", "A fifth of the rows")
    totals = np.zeros(3, int)
    for learner, outcome in LEARNERS:
        cases = [(RUNS, slice(ROWS)), (WRONG_RUNS, slice(ROWS, None)), (WRONG_RUNS, slice(None))]
        found = [sum(is_refused(learner, outcome, run, rows) for run in range(runs)) for runs, rows in cases]
        row(type(learner).__name__, *found)
        totals += found
    shares = totals / len(LEARNERS) / [RUNS, WRONG_RUNS, WRONG_RUNS]
    right, *wrong = (f"{share:.1%}" for share in shares)
    row("All", f"{right} ({verdict('under 1%', shares[0] < 0.01)})", *wrong)
