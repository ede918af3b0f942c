"""How often a 95% band holds the learner's average curve over fresh samples."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pdwidget import Explainer
from pdwidget.common.methods import BANDS
from pdwidget.inference.resampling import draw
from tests.benchmarks.timing import header, row, verdict
from tests.datasets import survival_outcome

ROWS = 300
GRID = {f"x{j}": [0.1, 0.3, 0.5, 0.7, 0.9] for j in range(4)}


def signal(X):
    """A slope, a bend and an interaction. x3 is noise."""
    return 2 * (X.x0 - 0.5) + 4 * (X.x1 - 0.5) ** 2 + 2 * (X.x0 - 0.5) * (X.x2 - 0.5)


def response(X, rng):
    return signal(X) + rng.normal(size=len(X)) / 2


def labels(X, rng):
    return rng.random(len(X)) < expit(signal(X) - 1)


def survival(X, rng):
    return survival_outcome(signal(X), rng)


@dataclass(frozen=True)
class Learner:
    name: str
    model: Callable
    outcome: Callable
    samples: int
    time: float | None = None
    refits: int = 10


LINEAR = Learner("Linear regression", lambda seed: LinearRegression(), response, 300)
FOREST = Learner(
    "Random forest, 25 small trees",
    lambda seed: RandomForestRegressor(25, min_samples_leaf=5, max_features=2, random_state=seed),
    response,
    100,
)
MORE_REFITS = replace(FOREST, name="The same, with 25 refits", refits=25)
DEEP_FOREST = Learner(
    "Random forest, defaults", lambda seed: RandomForestRegressor(random_state=seed), response, 100
)
COX = Learner("Cox model", lambda seed: CoxPHSurvivalAnalysis(), survival, 150, time=0.5)
LOGISTIC = Learner("Logistic regression", lambda seed: LogisticRegression(), labels, 200)


def fresh_explainer(learner, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((ROWS, len(GRID))), columns=list(GRID))
    y = learner.outcome(X, rng)
    return Explainer(learner.model(seed).fit(X, y), X, y, random_state=seed, n_jobs=1)


def curves(ex, learner, **settings):
    lines = ex.curves(list(GRID), grid=GRID, time=learner.time, **settings).lines
    return {
        part: np.array([getattr(line, part) for line in lines]) for part in ("estimate", "lower", "upper")
    }


def average_curve(learner, samples):
    """From other samples than those whose bands are judged."""
    explainers = (fresh_explainer(learner, 1_000_000 + seed) for seed in range(samples))
    return np.mean([curves(ex, learner)["estimate"] for ex in explainers], axis=0)


def coverage(learner, kind, truth, samples, refits):
    """The share of points covered, and its Monte Carlo error. Points of one sample are not independent."""
    shares = []
    for seed in range(samples):
        band = curves(fresh_explainer(learner, seed), learner, bands=kind, refits=refits)
        shares.append(np.mean((band["lower"] <= truth) & (truth <= band["upper"])))
    return np.mean(shares), np.std(shares, ddof=1) / np.sqrt(samples)


def with_fixed_shares(kind, strata, rng):
    """The usual stratified draw, in which each class or event state has the same size every time."""
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    return np.sort(np.concatenate([own[draw(kind, np.zeros(len(own), int), rng)] for own in members]))


def report(learner, *, fixed_shares=False):
    truth = average_curve(learner, 3 * learner.samples)
    with patch("pdwidget.inference.learner.draw", with_fixed_shares) if fixed_shares else nullcontext():
        found = [coverage(learner, kind, truth, learner.samples, learner.refits) for kind in BANDS]
    cells = [f"{100 * share:.1f}% ± {100 * error:.1f}" for share, error in found]
    if fixed_shares:
        row(f"{learner.name}, fixed shares", learner.samples, *cells, "for comparison")
    else:
        holds = all(0.93 <= share <= 0.97 for share, _ in found)
        row(learner.name, learner.samples, *cells, verdict("93-97%", holds))


def main():
    header("Learner", "Samples", *BANDS.values(), "Target")
    for learner in (LINEAR, FOREST, MORE_REFITS, DEEP_FOREST, COX, LOGISTIC):
        report(learner)
    for learner in (COX, LOGISTIC):
        report(learner, fixed_shares=True)
