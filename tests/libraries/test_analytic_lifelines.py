"""Analytic bands of lifelines' Cox model, against its own summary and against refits."""

import lifelines
import numpy as np
import pytest

from pdwidget import Explainer
from tests.datasets import trial

pytestmark = pytest.mark.filterwarnings("ignore")

df = trial(400)
df["entry"] = df.time * np.linspace(0, 0.5, len(df))
# lifelines' robust errors take no account of tied times.
df["time"] += np.random.default_rng(0).random(len(df)) / 100


def fitted(**options):
    return lifelines.CoxPHFitter().fit(df, "time", "event", formula="age + dose * arm", **options)


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 1e-4),
        ({"strata": ["site"]}, 1e-4),
        ({"entry_col": "entry"}, 1e-4),
        ({"weights_col": "cases"}, 1e-4),
        # These have a t in place of its z, and the clusters a factor for their number.
        ({"robust": True}, 0.01),
        ({"weights_col": "years", "robust": True}, 0.01),
        ({"cluster_col": "patient"}, 0.025),
    ],
    ids=str,
)
def test_a_log_hazard_ratio_has_the_interval_of_the_summary(options, tolerance):
    model = fitted(**options)
    curves = Explainer(model, df).curves(
        "age", grid={"age": [50, 51]}, scale="score", center=True, bands=True
    )
    found, (lower, upper) = curves.to_frame().iloc[1], model.confidence_intervals_.loc["age"]
    assert curves.band.kind == "analytic"
    assert found.upper - found.lower == pytest.approx(upper - lower, rel=tolerance)


def test_survival_by_stratum_has_the_band_of_the_bootstrap():
    ex = Explainer(fitted(strata=["site"]), df)
    found, expected = (
        ex.curves("site", bands=kind, refits=80).to_frame().eval("upper - lower")
        for kind in ("analytic", "bootstrap")
    )
    np.testing.assert_allclose(found, expected, rtol=0.2)
