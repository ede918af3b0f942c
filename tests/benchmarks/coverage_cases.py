"""The simulated studies of the coverage benchmark, and the models that are fitted to them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lightgbm import LGBMRegressor
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from pdwidget import CompetingRisks, Explainer
from tests.datasets import survival_outcome

FEATURES, NOISE = ["x0", "x1", "x2", "x3"], "x3"


def table(rng, rows, group_size):
    X = pd.DataFrame(rng.random((rows, 4)), columns=FEATURES)
    return X.assign(half=X.x0 > 0.5, patient=X.index // group_size, size=0.2 + 3 * X.x2**2)


def signal(X):
    """A slope, a bend and an interaction."""
    return 2 * (X.x0 - 0.5) + 4 * (X.x1 - 0.5) ** 2 + 2 * (X.x0 - 0.5) * (X.x2 - 0.5) + X.get("frailty", 0)


def response(X, rng):
    return signal(X) + rng.normal(size=len(X)) / 2


def labels(X, rng, shift=-1):
    return rng.random(len(X)) < expit(signal(X) + shift)


def survival(X, rng):
    return survival_outcome(signal(X), rng)


def counts(X, rng):
    return rng.poisson(X["size"] * np.exp(signal(X) / 2))


def causes(X, rng):
    hazards = np.c_[np.full(len(X), 0.4), np.exp(signal(X)), np.exp(X.x2 - 1)]
    times = rng.exponential(1 / hazards)
    return pd.DataFrame({"time": times.min(axis=1), "cause": times.argmin(axis=1)})


def plain(learner, *, seeded=False, **parameters):
    def fit(X, y, seed):
        return learner(**parameters, **{"random_state": seed} if seeded else {}).fit(X[FEATURES], y)

    return fit


def by_formula(model, *arguments, terms="x0 + x1 + x2 + x3", fit=None, **options):
    def fitted(X, y, seed):
        return model(f"y ~ {terms}", *arguments, data=X.assign(y=1 * y), **options).fit(**fit or {})

    return fitted


def cause_models(X, y, seed):
    by_cause = {cause: Surv.from_arrays(y.cause == cause, y.time) for cause in (1, 2)}
    return CompetingRisks(
        {cause: CoxPHSurvivalAnalysis().fit(X[FEATURES], own) for cause, own in by_cause.items()}
    )


@dataclass(frozen=True)
class Case:
    name: str
    fit: Callable
    outcome: Callable
    settings: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    features: tuple = tuple(FEATURES)
    rows: int = 300
    group_size: int = 1  # the rows of a group share their x0 and a part of their error
    holds_x: bool = False  # the band is for these very rows of X, so every sample has the same
    has_train: bool = False
    over_time: bool = False
    jumps: bool = False  # as trees do, so that a slope needs a wide step
    has_limit: bool = False  # the truth is what it gives on endless rows, and not its average on so many

    def but(self, what, **changes):
        return replace(self, name=f"{self.name}, {what}", **changes)

    def explainer(self, rng, times_the_rows=1):
        """Of a fresh sample."""
        seed, options = int(rng.integers(2**31)), {"n_jobs": 1, "derived": False, "sample": None}
        if self.holds_x:
            X = table(np.random.default_rng(0), self.rows, self.group_size)
            X = pd.concat([X] * times_the_rows, ignore_index=True)
            X["patient"] = X.index // self.group_size
        else:
            X = table(rng, times_the_rows * self.rows, self.group_size)
        frailty, options = 0, options | {"random_state": seed} | self.options
        if self.group_size > 1:
            X["x0"] = X.x0.to_numpy()[self.group_size * X.patient]
            frailty, options["groups"] = 0.7 * rng.normal(size=len(X))[X.patient], "patient"
        y = self.outcome(X.assign(frailty=frailty), rng)
        model = self.fit(X, y, seed)
        if self.has_train:
            return Explainer(model, table(np.random.default_rng(0), 100, 1), train=(X, y), **options)
        return Explainer(model, X, None if hasattr(model, "cov_params") else y, **options)


QUIET, SMALL = {"disp": 0}, {"n_estimators": 25, "min_samples_leaf": 5, "max_features": 2, "seeded": True}
LINEAR = Case("Linear regression", plain(LinearRegression), response, has_limit=True)
LOGISTIC = Case("Penalised logistic regression", plain(LogisticRegression), labels)
LOGIT = Case("statsmodels logit", by_formula(smf.logit, fit=QUIET), labels, holds_x=True, has_limit=True)
GEE = replace(LOGIT, name="GEE", fit=by_formula(smf.gee, "patient", family=sm.families.Binomial()))
COX = Case("Cox model", plain(CoxPHSurvivalAnalysis), survival, {"time": 0.5}, has_limit=True)
CAUSES = Case("Competing risks", cause_models, causes, {"time": 0.5, "target": 1})
FOREST = Case("Forest of 25 small trees", plain(RandomForestRegressor, **SMALL), response)
VOTES = Case("Classification forest", plain(RandomForestClassifier, **SMALL), labels)
POISSON = Case(
    "Poisson regression, exposure",
    lambda X, y, seed: PoissonRegressor(alpha=0).fit(X[FEATURES], y / X["size"], X["size"]),
    counts,
    options={"exposure": "size"},
)
WEIGHTED = LINEAR.but(
    "weights",
    fit=lambda X, y, seed: LinearRegression().fit(X[FEATURES], y, X["size"]),
    options={"sample_weight": "size"},
)
INTERACTING = by_formula(smf.logit, terms="x0 * x2 + x1 + x3", fit=QUIET)
BY, SAMPLED = {"by": "half"}, {"rows": 1000, "options": {"sample": 200}, "has_limit": False}
SIXTY, TWENTY, CONSTANT = {"group_size": 5}, {"group_size": 15}, {"group_size": 5, "features": ("x0",)}


def in_time(case, what, scale):
    settings = case.settings | {"scale": scale, "time": 3}
    return case.but(f"{what} over time", settings=settings, features=("x0",), over_time=True)


def analytic(samples, *cases):
    return [(case, "analytic", samples, [0]) for case in cases]


def refitted(samples, refits, *cases, kinds=("bootstrap",)):
    return [(case, kind, samples, refits) for case in cases for kind in kinds]


BOTH, SURVIVAL = ("bootstrap", "subsample"), in_time(COX, "survival", "surv")
# Each has a case, a kind of band, a number of samples and the numbers of refits.
RUNS = [
    *analytic(
        600,
        LOGIT,
        LOGIT.but("`by`", fit=INTERACTING, settings=BY, holds_x=False),
        LOGIT.but("200 of 1,000 rows", **SAMPLED),
        LOGIT.but("60 groups", **SIXTY),
        LOGIT.but("20 groups", **TWENTY),
        GEE.but("60 groups", **SIXTY),
        GEE.but("40 groups", group_size=8, rows=320),
        COX,
        COX.but("RMST", settings={"time": 1, "scale": "rmst"}),
        COX.but("`by`", settings=COX.settings | BY),
        COX.but("`train`", has_train=True),
        COX.but("200 of 1,000 rows", **SAMPLED),
        COX.but("60 groups", **SIXTY),
        COX.but("20 groups", **TWENTY),
    ),
    *analytic(3000, LOGIT.but("8% events", outcome=lambda X, rng: labels(X, rng, -3))),
    *analytic(1000, GEE.but("60 groups, x0 alone", **CONSTANT), SURVIVAL, in_time(COX, "RMST", "rmst")),
    *refitted(400, [10, 25], LINEAR, LOGISTIC, LINEAR.but("60 groups", **SIXTY), kinds=BOTH),
    *refitted(150, [200], LOGISTIC),
    *refitted(400, [10], LINEAR.but("200 of 1,000 rows", **SAMPLED), kinds=BOTH),
    *refitted(
        400,
        [10],
        LINEAR.but("20 groups", **TWENTY),
        WEIGHTED,
        LINEAR.but("`train`", has_train=True),
        LOGISTIC.but("ALE", settings={"method": "ale"}),
        LOGISTIC.but("`by`", settings=BY),
        POISSON,
        Case("Lasso", plain(Lasso, alpha=0.005), response),
        SURVIVAL,
        in_time(CAUSES, "incidence", "incidence"),
    ),
    *refitted(300, [10], COX, kinds=BOTH),
    *refitted(200, [10], CAUSES, LOGISTIC.but("nonparametric twins", settings={"method": "nonparametric"})),
    *refitted(200, [10], FOREST, kinds=BOTH),
    *refitted(
        150,
        [10],
        FOREST.but("parametric twins", settings={"method": "parametric"}),
        VOTES.but("`by`", settings=BY),
        Case("LightGBM, 30 rounds", plain(LGBMRegressor, n_estimators=30, n_jobs=1, verbose=-1), response),
        Case("Support vectors", plain(SVR), response),
        Case("Nearest neighbours", plain(KNeighborsRegressor), response, jumps=True),
    ),
    *refitted(60, [25], Case("Forest, defaults", plain(RandomForestRegressor, seeded=True), response)),
]
