import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, WeibullAFTFitter
from scipy.integrate import simpson

from pdwidget import CompetingRisks, Explainer
from tests.datasets import competing

X, Y = competing(150)
TABLE = pd.concat([X, Y], axis=1).assign(
    one=Y["cause"] == 1, two=Y["cause"] == 2, site=np.resize(["a", "b"], 150)
)


def joined(make, rows=TABLE, **options):
    events = {1: "one", 2: "two"}
    return {
        cause: make().fit(rows, "time", name, formula="first + second", **options)
        for cause, name in events.items()
    }


def test_parametric_hazards_are_integrated():
    models, times = joined(WeibullAFTFitter), 0.8 * np.linspace(1e-4, 1, 2001) ** 3
    rows = TABLE.assign(first=1.0)
    one, two = (own.predict_cumulative_hazard(rows, times=times).to_numpy().T for own in models.values())
    ex, survival = Explainer(CompetingRisks(models), TABLE), np.exp(-one - two)
    for settings, expected in [
        ({"target": 1}, np.trapezoid(survival, one)),
        ({"scale": "surv"}, survival[:, -1]),
        ({"scale": "rmst"}, simpson(survival, x=times)),
    ]:
        found = ex.ice("first", grid={"first": [1.0]}, time=0.8, **settings).iloc[:, 0]
        np.testing.assert_allclose(found, expected, rtol=0, atol=2e-4)


@pytest.mark.filterwarnings("ignore:.*weights")
def test_weights_and_strata_are_those_of_the_fits_in_means_and_refits():
    weighted = TABLE.assign(cases=np.resize([1, 2, 3], 150))
    models = joined(CoxPHFitter, weighted, weights_col="cases", strata="site")
    asked = {"features": "first", "grid": {"first": [-1, 1]}, "time": 0.5, "target": 2}
    found = Explainer(CompetingRisks(models), weighted).curves(**asked, bands=True, refits=20).to_frame()
    times = np.sort(Y["time"][Y["time"] <= 0.5])
    for value, estimate in zip([-1, 1], found["estimate"], strict=True):
        rows, steps = weighted.assign(first=value), []
        for model in models.values():
            hazards = model.predict_cumulative_hazard(rows, times=times)[rows.index]
            steps.append(np.diff(hazards, axis=0, prepend=0))
        before = np.vstack([np.ones(150), np.cumprod(1 - sum(steps), axis=0)[:-1]])
        assert estimate == pytest.approx(
            np.average((before * steps[1]).sum(axis=0), weights=weighted["cases"])
        )
    assert ((found["lower"] < found["estimate"]) & (found["estimate"] < found["upper"])).all()
