"""
Contrasts, diagnostics, what-if, the report and the other analyses, on a small table, a usual one and one ten
times as long.

Each time is from a new `Explainer` or widget, so it includes reading the model, the self-check and the
ranking. A widget is timed until its last picture has been sent. The table has skewed amounts, counts, flags,
text, missing values and repeated visits. To time some rows of the output alone, give words of their names:
`python -m tests.benchmarks.bench_features report diagnostics`.
"""

import sys
import warnings
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from pdwidget import CompetingRisks, Explainer, PDWidget
from pdwidget.widget.views.base import REPORT
from tests.benchmarks.timing import duration, header, row, timed
from tests.widget.peer import Peer

ROWS = [300, 3_000, 30_000]
MOST_SURVIVAL_FOREST_ROWS = 1_500  # it stores a curve over every time in each node
BOOSTER = {"verbose": -1, "n_jobs": 1}
TERMS = "bs(age, 4) + np.log(income) + C(region) + arm * smoker + visits + kg + height + score + dose"


@cache
def cohort(rows):
    """Fifteen features, and a linear predictor."""
    rng = np.random.default_rng(rows)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            "income": rng.lognormal(10, 0.8, rows).round(2),
            "region": pd.Categorical(rng.choice(list("NESWC"), rows, p=[0.4, 0.25, 0.2, 0.1, 0.05])),
            "job": pd.Categorical([f"job {code}" for code in rng.zipf(1.6, rows) % 30]),
            "arm": rng.integers(2, size=rows),
            "smoker": rng.binomial(1, 0.2, rows),
            "visits": rng.negative_binomial(2, 0.3, rows),
            "kg": rng.normal(78, 14, rows).round(1),
            "height": rng.normal(1.72, 0.09, rows).round(2),
            "score": rng.beta(2, 5, rows),
            "dose": rng.choice([0, 2.5, 5, 10, 20], rows),
            "marker": np.where(rng.random(rows) < 0.15, np.nan, rng.gamma(2, 2, rows)),
            "spent": rng.exponential(300, rows) * (rng.random(rows) < 0.3),
            "pressure": rng.normal(130, 15, rows),
            "noise": rng.standard_t(3, rows),
        }
    )
    signal = ((X.age - 50) / 25) ** 2 - 0.4 * np.log(X.income / 2e4) - 0.6 * X.arm * (1 + X.smoker)
    signal += 0.2 * X.region.cat.codes + 0.02 * (X.kg - 78) + 0.05 * X.marker.fillna(4)
    return X, (signal - signal.mean()).to_numpy()


@cache
def problem(name, rows):
    """The model, X, y and options."""
    (X, signal), rng = cohort(rows), np.random.default_rng(1)
    amount, flag = signal + rng.normal(size=rows), (signal + rng.logistic(size=rows) > 0).astype(int)
    numbers = X.assign(region=X.region.cat.codes, job=X.job.cat.codes, marker=X.marker.fillna(4))
    times = rng.exponential(np.column_stack([900 * np.exp(-signal), np.full((rows, 2), [1500, 2000])]))
    cause, days = times.argmin(axis=1), np.ceil(times.min(axis=1))
    patient, years = rng.permutation(rows) // 3, rng.uniform(0.1, 5, rows)
    survival, events = Surv.from_arrays(cause == 0, days), rng.poisson(years * np.exp(signal / 2 - 1))
    match name:
        case "booster":
            return LGBMClassifier(**BOOSTER).fit(X, flag), X, flag, {}
        case "booster of visits":
            return *problem("booster", rows)[:3], {"groups": patient}
        case "logit":
            return smf.logit(f"flag ~ {TERMS}", X.assign(flag=flag)).fit(disp=False), X, flag, {}
        case "logit of visits":
            return *problem("logit", rows)[:3], {"groups": patient}
        case "Cox":
            return CoxPHSurvivalAnalysis().fit(numbers, survival), numbers, survival, {}
        case "survival forest":
            few, forest = slice(MOST_SURVIVAL_FOREST_ROWS), RandomSurvivalForest(50, min_samples_leaf=10)
            return forest.set_params(random_state=0).fit(numbers[few], survival[few]), numbers, survival, {}
        case "forest on dummies":
            wide = pd.get_dummies(X, drop_first=True)
            return _forest().fit(wide, amount), wide, amount, {}
        case "forest on derived columns":
            wide = numbers.assign(age2=X.age**2, log_income=np.log(X.income), arm_age=X.arm * X.age)
            wide["bmi"] = wide.kg / wide.height**2
            options = {"derived": {"bmi": lambda d: d.kg / d.height**2}}
            return _forest().fit(wide, amount), wide, amount, options
        case "Poisson GLM":
            model = smf.glm(f"n ~ {TERMS}", X.assign(n=events), family=sm.families.Poisson(), exposure=years)
            return model.fit(), X, events, {}
        case "Poisson booster":
            model = LGBMRegressor(objective="poisson", **BOOSTER).fit(X, events, init_score=np.log(years))
            return model, X, events, {"exposure": years}
        case "two Cox models":
            fits = [CoxPHSurvivalAnalysis().fit(numbers, Surv.from_arrays(cause == k, days)) for k in (0, 1)]
            y = pd.DataFrame({"cause": (cause + 1) % 3, "time": days})
            return CompetingRisks(dict(enumerate(fits, 1))), numbers, y, {}
        case "five boosters":
            folds = [LGBMClassifier(**BOOSTER).fit(X.iloc[at], flag[at]) for at, _ in KFold(5).split(X)]
            return folds, X, flag, {}


def _forest():
    return RandomForestRegressor(50, min_samples_leaf=5, max_features=0.3, max_samples=0.3, random_state=0)


def curves(**settings):
    return lambda ex: ex.curves(**settings), settings


def contrasts(**settings):
    features = ["age", "income", "region", "arm", "smoker", "kg"]
    return lambda ex: ex.contrasts(features, **settings), {
        "view": "contrasts",
        "features": features,
    } | settings


def over_time(**settings):
    shown = {"features": "arm", "focus": "arm", "over_time": True}
    return lambda ex: ex.over_time("arm", **settings), shown | settings


def diagnostics(**settings):
    return lambda ex: ex.diagnostics(**settings), {"view": "diagnostics"} | settings


def what_if():
    return lambda ex: ex.what_if(ex.rows([7])), {"row": 7}


def report():
    def write(ex):
        with TemporaryDirectory() as folder:
            ex.report(Path(folder, "report.html"))

    return write, None


# By feature and model: the call, and the widget's settings that show the same.
CASES = {
    ("default curves", "booster"): curves(),
    ("contrasts, no intervals", "booster"): contrasts(bands=False),
    ("contrasts, 25 refits", "booster"): contrasts(bands=True, refits=25),
    ("contrasts", "logit"): contrasts(),
    ("contrasts by subgroup", "Cox"): contrasts(by="dose"),
    ("slopes", "logit"): contrasts(contrast="slope"),
    ("slopes, no intervals", "booster"): contrasts(contrast="slope", bands=False),
    ("ratio curves", "Cox"): curves(scale="hazard", contrast="ratio", bands=True),
    ("at", "booster"): curves(at="region"),
    ("over time", "survival forest"): over_time(),
    ("over time with bands", "Cox"): over_time(bands=True),
    ("analytic bands", "logit"): curves(bands=True),
    ("analytic bands", "Cox"): curves(bands=True),
    ("grouped bands", "logit of visits"): curves(bands=True),
    ("grouped bands, 25 refits", "booster of visits"): curves(bands=True),
    ("simultaneous bands", "logit"): curves(bands=True, simultaneous=True),
    ("diagnostics", "booster"): diagnostics(),
    ("diagnostics by misfit", "survival forest"): diagnostics(order="misfit"),
    ("what if", "booster"): what_if(),
    ("what if", "survival forest"): what_if(),
    ("report", "booster"): report(),
    ("report", "Cox"): report(),
    ("dummy groups", "forest on dummies"): curves(),
    ("derived columns", "forest on derived columns"): curves(),
    ("exposure with bands", "Poisson GLM"): curves(bands=True),
    ("exposure", "Poisson booster"): curves(),
    ("competing risks", "two Cox models"): curves(),
    ("competing risks over time", "two Cox models"): over_time(),
    ("list of models", "five boosters"): curves(),
}


def through_explainer(model, rows, call):
    *arguments, options = problem(model, rows)
    call(Explainer(*arguments, **options))


def through_widget(model, rows, settings):
    """With no settings, it saves the report from the Export menu."""
    *arguments, options = problem(model, rows)
    widget = PDWidget(*arguments, **options, **settings or {})
    try:
        peer = Peer(widget)
        assert peer.frame["error"] is None, peer.frame["error"]
        if settings is None:
            reply, _ = peer.fetch(peer.order(REPORT))
            assert "error" not in reply, reply
    finally:
        widget.close()


def main(words=()):
    header("`Explainer` / widget", "Model", *(f"{rows:,} rows" for rows in ROWS))
    for (feature, model), (call, settings) in CASES.items():
        if words and not any(word in f"{feature}, {model}" for word in words):
            continue
        ways = [partial(through_explainer, call=call), partial(through_widget, settings=settings)]
        with warnings.catch_warnings(action="ignore"):
            ways[1](model, ROWS[0])  # imports, and loads the kernels
            cells = []
            for rows in ROWS:
                problem(model, rows)
                seconds = (timed(partial(way, model, rows), most=3, budget=0.5)[0] for way in ways)
                cells.append(" / ".join(map(duration, seconds)))
        row(feature, model, *cells)


if __name__ == "__main__":
    main(sys.argv[1:])
