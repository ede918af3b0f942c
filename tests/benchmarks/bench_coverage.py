"""How often a 95% interval holds the learner's average curve over fresh samples."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lightgbm import LGBMRegressor
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, PoissonRegressor
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from pdwidget import CompetingRisks, Explainer
from pdwidget.data.grid import given_grid
from pdwidget.data.groups import groups_of
from pdwidget.explainer.estimates import Estimand
from pdwidget.explainer.queries import resolved
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.uncertainty import draws_of
from pdwidget.inference.contrasts import contrast
from pdwidget.inference.intervals import interval, zero_p_values
from pdwidget.inference.resampling import draw
from tests.benchmarks.timing import header, row, verdict
from tests.datasets import survival_outcome

ROWS, REFITS, GROUP_SIZE = 300, 10, 5
FEATURES, POINTS = ["x0", "x1", "x2", "x3"], np.linspace(0.05, 0.95, 10)
COLUMNS = [
    "Curve",
    "Difference",
    "Ratio",
    "Odds ratio",
    "Between groups",
    "Simultaneous",
    "Simultaneous, centred slope",
    "Flat, not rejected",
]


def table(rng, rows):
    X = pd.DataFrame(rng.random((rows, 4)), columns=FEATURES)
    return X.assign(half=X.x0 > 0.5, patient=X.index // GROUP_SIZE, size=0.2 + 3 * X.x2**2)


def signal(X):
    """A slope, a bend and an interaction. x3 is noise."""
    return 2 * (X.x0 - 0.5) + 4 * (X.x1 - 0.5) ** 2 + 2 * (X.x0 - 0.5) * (X.x2 - 0.5) + X.get("frailty", 0)


def response(X, rng):
    return signal(X) + rng.normal(size=len(X)) / 2


def labels(X, rng):
    return rng.random(len(X)) < expit(signal(X) - 1)


def survival(X, rng):
    return survival_outcome(signal(X), rng)


def counts(X, rng):
    return rng.poisson(X["size"] * np.exp(signal(X) / 2))


def causes(X, rng):
    hazards = np.c_[np.full(len(X), 0.4), np.exp(signal(X)), np.exp(X.x2 - 1)]
    times = rng.exponential(1 / hazards)
    return pd.DataFrame({"time": times.min(axis=1), "cause": times.argmin(axis=1)})


def plain(make):
    return lambda X, y, seed: make(seed).fit(X[FEATURES], y)


def by_formula(fit):
    return lambda X, y, seed: fit("y ~ x0 + x1 + x2 + x3", X.assign(y=1 * y))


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
    samples: dict  # by kind of band
    settings: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    rows: int = ROWS
    holds_x: bool = False  # the band is for these very rows of X, so every sample has the same
    has_train: bool = False
    is_linear: bool = True  # else simultaneous bands are not offered, and their figures show why

    def but(self, what, samples, **changes):
        return replace(self, name=f"{self.name}, {what}", samples=samples, **changes)


BOTH, BOOTSTRAP, ANALYTIC = {"bootstrap": 200, "subsample": 200}, {"bootstrap": 200}, {"analytic": 300}
LINEAR = Case("Linear regression", plain(lambda seed: LinearRegression()), response, BOTH)
LOGISTIC = Case("Logistic regression", plain(lambda seed: LogisticRegression()), labels, BOTH)
COX = Case(
    "Cox model",
    plain(lambda seed: CoxPHSurvivalAnalysis()),
    survival,
    {**ANALYTIC, "bootstrap": 100, "subsample": 100},
    {"time": 0.5},
)
FOREST = Case(
    "Random forest, 25 small trees",
    plain(lambda seed: RandomForestRegressor(25, min_samples_leaf=5, max_features=2, random_state=seed)),
    response,
    {"bootstrap": 100, "subsample": 100},
    is_linear=False,
)
LOGIT = Case(
    "statsmodels logit",
    by_formula(lambda *given: smf.logit(*given).fit(disp=0)),
    labels,
    ANALYTIC,
    holds_x=True,
)
GROUPED, SAMPLED = {"options": {"groups": "patient"}}, {"rows": 1000, "options": {"sample": 200}}

CASES = [
    LINEAR,
    LOGISTIC,
    COX,
    COX.but("RMST", ANALYTIC, settings={"time": 1, "scale": "rmst"}),
    LOGIT,
    Case("Lasso", plain(lambda seed: Lasso(0.005)), response, BOOTSTRAP),
    FOREST,
    Case(
        "Random forest, defaults",
        plain(lambda seed: RandomForestRegressor(random_state=seed)),
        response,
        {"bootstrap": 50},
        is_linear=False,
    ),
    Case(
        "LightGBM, 30 rounds",
        plain(lambda seed: LGBMRegressor(n_estimators=30, n_jobs=1, verbose=-1)),
        response,
        {"bootstrap": 100},
        is_linear=False,
    ),
    LOGISTIC.but("ALE", BOOTSTRAP, settings={"method": "ale"}),
    LOGISTIC.but("`by`", BOOTSTRAP, settings={"by": "half"}),
    COX.but("`by`", ANALYTIC, settings={"time": 0.5, "by": "half"}),
    LINEAR.but(
        "weights",
        BOOTSTRAP,
        fit=lambda X, y, seed: LinearRegression().fit(X[FEATURES], y, X["size"]),
        options={"sample_weight": "size"},
    ),
    LINEAR.but("`train`", BOOTSTRAP, has_train=True),
    COX.but("`train`", ANALYTIC, has_train=True),
    Case(
        "Poisson regression, exposure",
        lambda X, y, seed: PoissonRegressor(alpha=0).fit(X[FEATURES], y / X["size"], X["size"]),
        counts,
        BOOTSTRAP,
        options={"exposure": "size"},
    ),
    Case("Competing risks", cause_models, causes, {"bootstrap": 80}, {"time": 0.5, "target": 1}),
    LINEAR.but("200 of 1,000 rows", BOTH, **SAMPLED),
    COX.but("200 of 1,000 rows", ANALYTIC, **SAMPLED),
    LOGIT.but("200 of 1,000 rows", ANALYTIC, **SAMPLED),
    LINEAR.but("60 groups", BOTH, **GROUPED),
    COX.but("60 groups", ANALYTIC, **GROUPED),
    LOGIT.but("60 groups", ANALYTIC, **GROUPED),
    replace(
        LOGIT,
        name="GEE, 60 groups",
        samples={"analytic": 150},
        fit=by_formula(
            lambda formula, X: smf.gee(formula, "patient", X, family=sm.families.Binomial()).fit()
        ),
        **GROUPED,
    ),
]


def fresh_explainer(case, seed):
    rng = np.random.default_rng([1, seed])
    X = table(np.random.default_rng(0) if case.holds_x else rng, case.rows)
    frailty = 0
    if "groups" in case.options:  # a group shares its x0 and a part of its error
        X["x0"], frailty = X.x0.to_numpy()[GROUP_SIZE * X.patient], 0.7 * rng.normal(size=len(X))[X.patient]
    y = case.outcome(X.assign(frailty=frailty), rng)
    model, options = (
        case.fit(X, y, seed),
        {"random_state": seed, "n_jobs": 1, "derived": False, **case.options},
    )
    if case.has_train:
        return Explainer(model, table(np.random.default_rng(0), 100), train=(X, y), **options)
    return Explainer(model, X, None if case.holds_x else y, **options)


def fresh_draws(case, seed, kind, refits):
    """For each feature. The series are the groups of `by`, if any."""
    settings = Settings(**case.settings)
    with fresh_explainer(case, seed).state.in_use() as state:
        query, _ = resolved(state, settings)
        groups = groups_of(state.table.feature(settings.by)) if settings.by else [None]
        estimands = [Estimand(state.models[0], query, settings.method, group=group) for group in groups]
        grids = [given_grid(state.feature(name), POINTS) for name in FEATURES]
        return draws_of(state, estimands, grids, kind, refits)


def estimands_of(draws):
    """By column of the report. Each contrast is with the first point."""
    later, first = draws.take(points=slice(1, None)), draws.take(points=[0])
    found = {"Curve": draws, "Difference": contrast(later, first)}
    if draws.bounds[0] == 0:
        found["Ratio"] = contrast(later, first, "ratio")
    if draws.bounds == (0, 1):
        found["Odds ratio"] = contrast(later, first, "odds_ratio")
    if len(draws.estimate) > 1:
        found["Between groups"] = contrast(found["Difference"].take([1]), found["Difference"].take([0]))
    return found


def coverage(case, kind, samples, refits=REFITS):
    """By column, an array of samples by features: the share of points, or of whole curves, that is held."""
    judged = [fresh_draws(case, seed, kind, refits) for seed in range(samples)]
    others = (
        [] if kind == "analytic" else [fresh_draws(case, samples + seed, None, 0) for seed in range(samples)]
    )
    held = defaultdict(lambda: np.full((samples, len(FEATURES)), np.nan))
    for place, like in enumerate(judged[0]):
        average = np.mean([own[place].values[:1] for own in judged + others], axis=0)
        truths = {
            name: interval(own, 0.95).estimate
            for name, own in estimands_of(replace(like, values=average)).items()
        }
        for seed, by_feature in enumerate(judged):
            for name, draws in (found := estimands_of(by_feature[place])).items():
                held[name][seed, place] = holds(interval(draws, 0.95), truths[name]).mean()
            whole = interval(found["Curve"], 0.95, simultaneous=True)
            held["Simultaneous"][seed, place] = holds(whole, truths["Curve"]).all(axis=1).mean()
            if FEATURES[place] == "x0":
                whole = interval(found["Difference"], 0.95, simultaneous=True)
                share = holds(whole, truths["Difference"]).all(axis=1).mean()
                held["Simultaneous, centred slope"][seed, place] = share
            if FEATURES[place] == "x3":
                held["Flat, not rejected"][seed, place] = np.mean(
                    ~(zero_p_values(found["Difference"]) < 0.05)
                )
    return dict(held)


def holds(band, truth):
    return (band.lower <= truth) & (truth <= band.upper)


def with_fixed_shares(kind, strata, rng):
    """The usual stratified draw, in which each class has the same size every time."""
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    return np.sort(np.concatenate([own[draw(kind, np.zeros(len(own), int), rng)] for own in members]))


def report(case):
    """± is the simulation's standard error. A figure within two of those of the target has not missed it."""
    for kind, samples in case.samples.items():
        held, cells, missed = coverage(case, kind, samples), dict.fromkeys(COLUMNS, ""), False
        for name, by_feature in held.items():
            shares = 100 * np.nanmean(by_feature, axis=1)
            share, error = shares.mean(), shares.std(ddof=1) / np.sqrt(samples)
            cells[name] = f"{share:.1f} ± {error:.1f}"
            is_offered = case.is_linear or not name.startswith(("Simultaneous", "Flat"))
            # A test may reject less often than its level allows.
            distance = 95 - share if name.startswith("Flat") else abs(share - 95)
            missed |= is_offered and distance > 2 + 2 * error
        by_feature = ", ".join(f"{100 * share:.0f}" for share in held["Curve"].mean(axis=0))
        row(case.name, kind, samples, *cells.values(), by_feature, verdict("93-97%", not missed))


def main():
    warnings.simplefilter("ignore")
    header("Case", "Band", "Samples", *COLUMNS, "Curve, by feature", "Target")
    for case in CASES:
        report(case)
    with patch("pdwidget.inference.learner.draw", with_fixed_shares):
        report(LOGISTIC.but("stratified for comparison", {"bootstrap": 60}))
