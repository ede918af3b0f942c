"""
How often the 95% interval of each kind of contrast holds the truth, over fresh samples of 400 rows.

The regressions have the right form, so their truth is the population's own contrast. A forest is biased, so
its truth is its average contrast over other samples.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.special import expit, logit, ndtr
from sklearn.ensemble import RandomForestClassifier
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pdwidget import Explainer
from pdwidget.common.contrasts import CONTRASTS, RATIOS
from tests.benchmarks.timing import header, row, verdict
from tests.datasets import survival_outcome

ROWS, POPULATION, REFITS, HORIZON = 400, 1_000_000, 10, 0.5
VALUES = {"dose": [0.2, 0.6], "arm": [0, 1]}
FORMULA = "y ~ dose + severity + arm * site"
LINKS = {"difference": np.asarray, "ratio": np.log, "odds_ratio": logit}


def patients(rows, rng):
    """Severity confounds the treatment, whose effect differs by site."""
    severity = rng.normal(size=rows)
    arm, site = rng.random(rows) < expit(severity / 2), rng.random(rows) < 0.5
    return pd.DataFrame(
        {"dose": rng.uniform(0, 0.8, rows), "severity": severity, "arm": 1 * arm, "site": 1 * site}
    )


def margin(X):
    return 1.5 * X.dose + X.severity / 2 - 0.7 * X.arm + 0.5 * X.arm * X.site - 0.6


def probability(X):
    return expit(margin(X))


def risk(X):
    return -np.expm1(-HORIZON * np.exp(margin(X)))


def logistic(X, rng):
    rows = X.assign(y=1 * (rng.random(len(X)) < probability(X)))
    return smf.logit(FORMULA, rows).fit(disp=0), rows, None, {}


def visits(X, rng):
    """Four for each patient, who differ only in dose. A Gaussian copula correlates their outcomes."""
    patient = np.arange(len(X)) // 4
    rows = X.iloc[patient].reset_index(drop=True).assign(dose=X.dose, patient=patient)
    uniform = ndtr((rng.normal(size=len(X))[patient] + rng.normal(size=len(X))) / np.sqrt(2))
    rows["y"] = 1 * (uniform < probability(rows))
    return smf.logit(FORMULA, rows).fit(disp=0), rows, None, {"groups": "patient"}


def cox(X, rng):
    y, X = survival_outcome(margin(X), rng), X.assign(both=X.arm * X.site)
    options = {"derived": {"both": lambda rows: rows.arm * rows.site}, "one_hot": False}
    return CoxPHSurvivalAnalysis().fit(X, y), X, y, options


def forest(X, rng):
    y, seed = rng.random(len(X)) < probability(X), rng.integers(2**31)
    return RandomForestClassifier(25, min_samples_leaf=10, random_state=seed).fit(X, y), X, y, {}


@dataclass(frozen=True)
class Learner:
    name: str
    fit: Callable
    mean: Callable | None  # the true prediction
    samples: dict  # by kind of interval
    settings: dict


LEARNERS = [
    Learner("Logistic", logistic, probability, {"analytic": 1000, "bootstrap": 300, "subsample": 300}, {}),
    Learner(
        "Cox",
        cox,
        risk,
        {"analytic": 1000, "bootstrap": 300, "subsample": 300},
        {"scale": "risk", "time": HORIZON},
    ),
    Learner("Random forest", forest, None, {"bootstrap": 200, "subsample": 200}, {}),
    Learner("Logistic, 100 patients", visits, probability, {"analytic": 1000, "bootstrap": 300}, {}),
]


def intervals(learner, seed, bands):
    """Contrast by feature by (all rows, between the sites) by (estimate, lower, upper). Ratios are logged."""
    rng = np.random.default_rng(seed)
    model, X, y, options = learner.fit(patients(ROWS, rng), rng)
    ex, found = Explainer(model, X, y, random_state=seed, n_jobs=1, **options), []
    for kind in CONTRASTS:
        features, values = (["dose", "severity"], None) if kind == "slope" else (list(VALUES), VALUES)
        asked = {"values": values, "contrast": kind, "bands": bands, "refits": REFITS, **learner.settings}
        overall, split = (ex.contrasts(features, by=by, **asked).to_frame() for by in (None, "site"))
        own = np.stack([part[["estimate", "lower", "upper"]] for part in (overall, split[2::3])], axis=1)
        found.append(np.log(own) if kind in RATIOS else own)
    return np.array(found)


def truth(learner):
    if learner.mean is None:
        samples = range(10**6, 10**6 + 3 * max(learner.samples.values()))
        return np.mean([intervals(learner, seed, False)[..., 0] for seed in samples], axis=0)
    population = patients(POPULATION, np.random.default_rng(10**6))

    def contrasts(X):
        means = np.array(
            [[learner.mean(X.assign(**{name: at})).mean() for at in own] for name, own in VALUES.items()]
        )
        slopes = [
            (learner.mean(X.assign(**{name: X[name] + 1e-6})) - learner.mean(X)).mean() * 1e6
            for name in ("dose", "severity")
        ]
        return np.array([*(np.diff(link(means))[:, 0] for link in LINKS.values()), slopes])

    first, second = (contrasts(part) for _, part in population.groupby("site"))
    return np.stack([contrasts(population), second - first], axis=-1)


def report(learner):
    true = truth(learner)
    for bands, samples in learner.samples.items():
        found = np.array([intervals(learner, seed, bands) for seed in range(samples)])
        held = ((found[..., 1] <= true) & (true <= found[..., 2])).mean(axis=2)
        for place, name in enumerate(["All rows", "Between groups"]):
            shares, errors = held[..., place].mean(axis=0), held[..., place].std(axis=0) / np.sqrt(samples)
            cells = [
                f"{100 * share:.1f}% ± {100 * error:.1f}" for share, error in zip(shares, errors, strict=True)
            ]
            holds = ((shares >= 0.93) & (shares <= 0.97)).all()
            row(learner.name, bands, name, samples, *cells, verdict("93-97%", holds))


def main():
    header("Learner", "Interval", "Contrast", "Samples", *CONTRASTS.values(), "Target")
    for learner in LEARNERS:
        report(learner)
